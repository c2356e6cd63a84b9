// Around a library's ascending sort, these give it our order and keep every key's bits.
//
// `encode` replaces each key by a stand-in of the same dtype, such that the stand-ins ascend in the
// order wanted; all zeros get the same one, and so do all NaNs. After the sort, `decode` turns
// stand-ins back into keys, which only a descending sort needs. `restore_ties` then writes the
// zeros and NaNs themselves, in input order, over their two runs. A group takes one span.

#include "group_scan.h"
#include "sorting/keys.h"

#define TILE (GROUP_SIZE * ITEMS)

// What a span's tally counts.
#define BEFORE_ZERO 0
#define ZEROS 1
#define NANS 2
#define ALTERED 3  // keys that their stand-ins do not give back
#define TALLY_WORDS 4

DEVICE i64 ascending(i64 ordering) { return ordering & ~(i64)ORDER_DESCENDING; }

// `tallies` may be null, and `stand_ins` may be `keys`.
KERNEL void encode(GLOBAL key_t* stand_ins, GLOBAL u32* tallies, GLOBAL const key_t* keys, i64 n,
                   i64 span_length, i64 ordering) {
    SHARED u32 scan_space[GROUP_SCAN_WORDS];
    u32 tally[TALLY_WORDS] = {0};
    i64 end = MIN((GROUP_ID + 1) * span_length, n);
    for (i64 first = GROUP_ID * span_length + LOCAL_ID; first < end; first += TILE) {
        key_t loaded[ITEMS];  // all loaded before the first store, which might alias them
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            loaded[i] = first + i * GROUP_SIZE < end ? keys[first + i * GROUP_SIZE] : 0;
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            if (first + i * GROUP_SIZE >= end) continue;
            key_t rank = key_rank(loaded[i], ordering);
            stand_ins[first + i * GROUP_SIZE] = key_of_rank(rank, ascending(ordering));
            tally[BEFORE_ZERO] += rank < KEY_SIGN;
            tally[ZEROS] += rank == KEY_SIGN;
            tally[NANS] += rank == LAST_RANK;
            tally[ALTERED] += key_of_rank(rank, ordering) != loaded[i];
        }
    }
    if (!tallies) return;
#pragma unroll
    for (int word = 0; word < TALLY_WORDS; word++) {
        u32 total;
        group_exclusive_sum(tally[word], scan_space, &total);
        if (LOCAL_ID == 0) tallies[GROUP_ID * TALLY_WORDS + word] = total;
    }
}

KERNEL void decode(GLOBAL key_t* values, i64 n, i64 span_length, i64 ordering) {
    i64 end = MIN((GROUP_ID + 1) * span_length, n);
    for (i64 at = GROUP_ID * span_length + LOCAL_ID; at < end; at += GROUP_SIZE)
        values[at] = key_of_rank(key_rank(values[at], ascending(ordering)), ordering);
}

DEVICE u32 sum_tallies(GLOBAL const u32* tallies, int word, i64 first_span, i64 end_span,
                       LOCAL u32* scan_space) {
    u32 share = 0, total;
    for (i64 span = first_span + LOCAL_ID; span < end_span; span += GROUP_SIZE)
        share += tallies[span * TALLY_WORDS + word];
    group_exclusive_sum(share, scan_space, &total);
    return total;
}

KERNEL void restore_ties(GLOBAL key_t* values, GLOBAL const u32* tallies, GLOBAL const key_t* keys,
                         i64 n, i64 span_length, i64 ordering) {
    SHARED u32 scan_space[GROUP_SCAN_WORDS];
    if (tallies[GROUP_ID * TALLY_WORDS + ALTERED] == 0) return;  // for the whole group
    i64 next_zero = sum_tallies(tallies, BEFORE_ZERO, 0, GROUP_COUNT, scan_space);
    next_zero += sum_tallies(tallies, ZEROS, 0, GROUP_ID, scan_space);
    i64 next_nan = n - sum_tallies(tallies, NANS, GROUP_ID, GROUP_COUNT, scan_space);

    i64 end = MIN((GROUP_ID + 1) * span_length, n);
    for (i64 start = GROUP_ID * span_length; start < end; start += TILE) {
        // A work-item takes consecutive keys. It counts zeros in a word's low half, NaNs above.
        i64 first = start + LOCAL_ID * ITEMS, last = MIN(first + ITEMS, end);
        u32 own = 0, total;
        for (i64 at = first; at < last; at++) {
            key_t rank = key_rank(keys[at], ordering);
            own += rank == KEY_SIGN ? 1 : rank == LAST_RANK ? 1 << 16 : 0;
        }
        u32 earlier = group_exclusive_sum(own, scan_space, &total);
        i64 zero_place = next_zero + (earlier & 0xffff), nan_place = next_nan + (earlier >> 16);
        for (i64 at = first; own && at < last; at++) {
            key_t rank = key_rank(keys[at], ordering);
            if (rank == KEY_SIGN) values[zero_place++] = keys[at];
            if (rank == LAST_RANK) values[nan_place++] = keys[at];
        }
        next_zero += total & 0xffff;
        next_nan += total >> 16;
    }
}
