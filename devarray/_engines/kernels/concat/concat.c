// Copies four row-major pieces, side by side, into the rows of `out` from column `first` on.
// `widths` has the length of each one's rows. Any number of groups; no barriers.

#include "tasks.h"

KERNEL void concat(GLOBAL ELEMENT* out, GLOBAL const ELEMENT* a, GLOBAL const ELEMENT* b,
                   GLOBAL const ELEMENT* c, GLOBAL const ELEMENT* d, i64 rows, i64 out_width,
                   i64 first, const i64 widths[4]) {
    const i64 b_first = widths[0], c_first = b_first + widths[1], d_first = c_first + widths[2];
    const i64 width = d_first + widths[3];
    FOR_TASKS(task, rows * width) {
        const i64 row = quotient(task, width), column = task - row * width;
        GLOBAL ELEMENT* target = out + row * out_width + first + column;
        if (column < b_first) *target = a[row * widths[0] + column];
        else if (column < c_first) *target = b[row * widths[1] + column - b_first];
        else if (column < d_first) *target = c[row * widths[2] + column - c_first];
        else *target = d[row * widths[3] + column - d_first];
    }
}
