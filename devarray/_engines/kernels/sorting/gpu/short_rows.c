// A stable merge sort of rows that fit in local memory, as many to a group as there is room for.
//
// A *bundle* is one row, or several so short that one work-item holds them all. It is shared among
// `lanes` work-items, ITEMS consecutive keys each. They sort those in registers, and then merge
// runs of doubling width; in each round a work-item finds by bisection where its ITEMS results
// begin in the two runs. Only ranks and their origins move. Keys are fetched by origin at the end.

#include "sorting/keys.h"

#define TILE (GROUP_SIZE * ITEMS)

// Odd-even transposition, which is stable. Bit i of `linked` lets items i and i + 1 trade places.
DEVICE void sort_registers(key_t* ranks, int* origins, u32 linked) {
#pragma unroll
    for (int round = 0; round < ITEMS; round++) {
#pragma unroll
        for (int pair = 0; pair < ITEMS / 2; pair++) {
            int i = 2 * pair + (round & 1);
            key_t first = ranks[i], second = ranks[i + 1];
            int first_origin = origins[i], second_origin = origins[i + 1];
            bool swap = (second < first) & (linked >> i);
            ranks[i] = swap ? second : first;
            ranks[i + 1] = swap ? first : second;
            origins[i] = swap ? second_origin : first_origin;
            origins[i + 1] = swap ? first_origin : second_origin;
        }
    }
}

// Of the first `taken` results of merging [left, middle) with [middle, end), how many come from
// the left. Ties go to the left.
DEVICE int left_share(LOCAL const key_t* tile, int left, int middle, int end, int taken) {
    int low = MAX(0, taken - (end - middle)), high = MIN(taken, middle - left);
    while (low < high) {
        int guess = (low + high) >> 1;
        if (tile[left + guess] <= tile[middle + taken - 1 - guess]) low = guess + 1;
        else high = guess;
    }
    return low;
}

// `values` or `order` may be null, and `values` may be `keys`.
KERNEL void sort_short_rows(GLOBAL key_t* values, GLOBAL i64* order, GLOBAL const key_t* keys,
                            i64 n, i64 row_length, i64 bundle_length, i64 lanes, i64 group_length,
                            i64 ordering) {
    // Merging looks one place past a run that is used up, and ignores what it finds.
    SHARED key_t tile[TILE + 1];
    SHARED u16 tile_origins[TILE];

    i64 start = GROUP_ID * group_length;
    int size = (int)MIN(n - start, group_length), length = MAX((int)row_length, 1);
    for (int at = LOCAL_ID; at <= size; at += GROUP_SIZE)
        tile[at] = at < size ? key_rank(keys[start + at], ordering) : 0;
    BARRIER();

    int bundle = LOCAL_ID / MAX((int)lanes, 1), lane = LOCAL_ID - bundle * (int)lanes;
    int bundle_start = bundle * (int)bundle_length;
    int bundle_end = MIN(bundle_start + (int)bundle_length, size);
    int first = bundle_start + lane * ITEMS;
    int held = MIN(bundle_end - first, ITEMS);  // not positive for a work-item left over

    key_t ranks[ITEMS];
    int origins[ITEMS];
    u32 linked = held > 1 ? (1u << (held - 1)) - 1 : 0;
    for (int row_end = length; row_end < ITEMS; row_end += length) linked &= ~(1u << (row_end - 1));
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        ranks[i] = i < held ? tile[first + i] : 0;
        origins[i] = first + i;
    }
    sort_registers(ranks, origins, linked);

    for (int run_lanes = 1;; run_lanes *= 2) {
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            if (i < held) {
                tile[first + i] = ranks[i];
                tile_origins[first + i] = origins[i];
            }
        }
        BARRIER();  // the runs are whole
        if (run_lanes >= lanes) break;

        if (held > 0) {
            int left = bundle_start + (lane & -(2 * run_lanes)) * ITEMS;
            int middle = MIN(left + run_lanes * ITEMS, bundle_end);
            int end = MIN(middle + run_lanes * ITEMS, bundle_end);
            int share = left_share(tile, left, middle, end, first - left);
            int right = middle + first - left - share;
            left += share;
            key_t left_rank = tile[left], right_rank = tile[right];
#pragma unroll
            for (int i = 0; i < ITEMS; i++) {
                bool from_left = (right >= end) | ((left < middle) & (left_rank <= right_rank));
                int from = MIN(from_left ? left : right, end - 1);
                ranks[i] = from_left ? left_rank : right_rank;
                origins[i] = tile_origins[from];
                key_t next = tile[from + 1];
                left_rank = from_left ? next : left_rank;
                right_rank = from_left ? right_rank : next;
                left += from_left;
                right += !from_left;
            }
        }
        BARRIER();  // nobody reads the old runs any more
    }

    for (int at = LOCAL_ID; values && at < size; at += GROUP_SIZE) tile[at] = keys[start + at];
    BARRIER();
    for (int at = LOCAL_ID; at < size; at += GROUP_SIZE) {
        if (values) values[start + at] = tile[tile_origins[at]];
        if (order) order[start + at] = tile_origins[at] % length;
    }
}
