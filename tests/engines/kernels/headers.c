// Kernels for test_headers.py. Each is one group, with an element for each work-item.

#include "group_scan.h"
#include "tasks.h"

KERNEL void divide(GLOBAL i64* out, GLOBAL const i64* a, GLOBAL const i64* b) {
    out[LOCAL_ID] = quotient(a[LOCAL_ID], b[LOCAL_ID]);
}

KERNEL void sum_before(GLOBAL i64* out, GLOBAL const i64* values) {
    SHARED u32 scan_space[GROUP_SCAN_WORDS];
    i64 total;
    out[LOCAL_ID] = group_exclusive_wide_sum(values[LOCAL_ID], scan_space, &total);
    if (LOCAL_ID == 0) out[GROUP_SIZE] = total;
}
