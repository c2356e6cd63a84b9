// A stable merge of neighbouring sorted runs of `width` elements, within each row of `length`.
//
// A work-item writes `share` consecutive results, and finds by bisection where their merge begins.

#include "sorting/elements.h"

// Of the first `taken` results of merging [left, middle) with [middle, end), how many come from
// the left. Ties go to the left.
DEVICE i64 taken_from_left(GLOBAL const element_t* source, i64 left, i64 middle, i64 end, i64 taken,
                           i64 ordering) {
    i64 low = MAX(0, taken - (end - middle)), high = MIN(taken, middle - left);
    while (low < high) {
        i64 guess = (low + high) >> 1;
        rank_t on_left = element_rank(source[left + guess], ordering);
        rank_t on_right = element_rank(source[middle + taken - 1 - guess], ordering);
        if (rank_precedes(on_right, on_left)) high = guess;
        else low = guess + 1;
    }
    return low;
}

KERNEL void merge_runs(GLOBAL element_t* __restrict target, GLOBAL const element_t* source,
                       i64 width, i64 length, i64 n, i64 share, i64 ordering) {
    i64 at = GLOBAL_ID * share, stop = MIN(at + share, n);
    while (at < stop) {
        i64 row_start = at - at % MAX(length, 1);
        i64 start = at - (at - row_start) % MAX(2 * width, 1);
        i64 middle = MIN(start + width, row_start + length);
        i64 end = MIN(middle + width, row_start + length);
        i64 left = start + taken_from_left(source, start, middle, end, at - start, ordering);
        i64 right = middle + at - left;
        for (; at < stop && left < middle && right < end; at++) {
            i64 from_right = rank_precedes(element_rank(source[right], ordering),
                                           element_rank(source[left], ordering));
            target[at] = source[left + ((right - left) & -from_right)];
            right += from_right;
            left += 1 - from_right;
        }
        for (i64 rest = left < middle ? left : right; at < MIN(stop, end); at++)
            target[at] = source[rest++];
    }
}
