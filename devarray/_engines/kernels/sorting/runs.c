// The results of `unique`, from sorted elements: each run of equal ones is one distinct value.
//
// A group takes one span, a tile of GROUP_SIZE * ITEMS at a time. `count_runs` tells the host how
// large the results are, and tells each group of `describe_runs` where its share of them begins.

#include "group_scan.h"
#include "sorting/elements.h"

#define TILE (GROUP_SIZE * ITEMS)

DEVICE bool same_run(GLOBAL const element_t* sorted, i64 earlier, i64 later, i64 ordering) {
    element_t a = sorted[earlier], b = sorted[later];
    return !rank_precedes(element_rank(a, ordering), element_rank(b, ordering)) &&
           !element_is_nan(b, ordering);
}

DEVICE bool begins_run(GLOBAL const element_t* sorted, i64 at, i64 ordering) {
    return at == 0 || !same_run(sorted, at - 1, at, ordering);
}

// Where the run that holds `inside` ends, in time logarithmic in what is left of it.
DEVICE i64 run_end(GLOBAL const element_t* sorted, i64 inside, i64 n, i64 ordering) {
    i64 step = 1;
    for (; inside + step < n && same_run(sorted, inside, inside + step, ordering); step *= 2)
        inside += step;
    while (step >>= 1)
        if (inside + step < n && same_run(sorted, inside, inside + step, ordering)) inside += step;
    return inside + 1;
}

KERNEL void count_runs(GLOBAL u32* span_runs, GLOBAL const element_t* sorted, i64 n,
                       i64 span_length, i64 ordering) {
    SHARED u32 scan_space[GROUP_SCAN_WORDS];
    i64 end = MIN((GROUP_ID + 1) * span_length, n);
    u32 runs = 0, total;
    for (i64 at = GROUP_ID * span_length + LOCAL_ID; at < end; at += GROUP_SIZE)
        runs += begins_run(sorted, at, ordering);
    group_exclusive_sum(runs, scan_space, &total);
    if (LOCAL_ID == 0) span_runs[GROUP_ID] = total;
}

// `indices`, `inverse` and `counts` may be null, and `order` too when the first two are.
KERNEL void describe_runs(GLOBAL element_t* values, GLOBAL i64* indices, GLOBAL i64* inverse,
                          GLOBAL i64* counts, GLOBAL const element_t* sorted,
                          GLOBAL const i64* order, GLOBAL const u32* span_runs, i64 n,
                          i64 span_length, i64 ordering) {
    SHARED u32 scan_space[GROUP_SCAN_WORDS];
    SHARED u16 begun[TILE];  // whether a run begins at each place; then how many have, so far
    SHARED u16 heads[TILE];  // where each run begins

    i64 share = 0, runs_before;
    for (i64 span = LOCAL_ID; span < GROUP_ID; span += GROUP_SIZE) share += span_runs[span];
    group_exclusive_wide_sum(share, scan_space, &runs_before);

    i64 end = MIN((GROUP_ID + 1) * span_length, n);
    for (i64 start = GROUP_ID * span_length; start < end; start += TILE) {
        int size = (int)MIN(end - start, TILE);
        for (int at = LOCAL_ID; at < TILE; at += GROUP_SIZE)
            begun[at] = at < size && begins_run(sorted, start + at, ordering);
        BARRIER();  // from here a work-item takes consecutive places

        u32 own_runs = 0, runs;
        for (int i = 0; i < ITEMS; i++) own_runs += begun[LOCAL_ID * ITEMS + i];
        u32 next_run = group_exclusive_sum(own_runs, scan_space, &runs);
        for (int i = 0; i < ITEMS; i++) {
            int at = LOCAL_ID * ITEMS + i;
            if (begun[at]) heads[next_run++] = at;
            begun[at] = next_run;
        }
        BARRIER();  // from here neighbours write neighbouring results

        for (u32 run = LOCAL_ID; run < runs; run += GROUP_SIZE) {
            i64 head = start + heads[run];
            values[runs_before + run] = sorted[head];
            if (indices) indices[runs_before + run] = order[head];
            if (counts) {
                i64 stop = run + 1 < runs ? start + heads[run + 1]
                                          : run_end(sorted, start + size - 1, n, ordering);
                counts[runs_before + run] = stop - head;
            }
        }
        // The next tile overwrites only places of `begun` that the same work-item reads here.
        for (int at = LOCAL_ID; inverse && at < size; at += GROUP_SIZE)
            inverse[order[start + at]] = runs_before + begun[at] - 1;
        runs_before += runs;
    }
}
