// A stable split of each row into the keys that sort before its pivot, with it, and after it.
//
// One group takes a span of a row. `count_sides` counts the first two sides of each span, which
// tells `split` where that span's keys go. A work-item takes ITEMS neighbouring keys of each tile.

#include "group_scan.h"
#include "sorting/keys.h"

#define TILE (GROUP_SIZE * ITEMS)
#define TIE (1 << 16)  // a tile's count of ties is kept above that of its earlier keys

// Marks each of `length` keys 1 if it is before the pivot, TIE if with it, and else 0. Sums them.
DEVICE u32 mark(u32* marks, GLOBAL const key_t* keys, int length, key_t pivot, i64 ordering) {
    u32 sum = 0;
    for (int i = 0; i < length; i++) {
        key_t rank = key_rank(keys[i], ordering);
        sum += marks[i] = (rank < pivot) + (rank == pivot ? TIE : 0);
    }
    return sum;
}

// How many keys this work-item has, if its first would be at `first`.
DEVICE int own_length(i64 first, i64 end) { return (int)MAX(MIN(end - first, ITEMS), 0); }

KERNEL void count_sides(GLOBAL u32* counts, GLOBAL const key_t* keys, GLOBAL const key_t* pivots,
                        i64 n, i64 spans, i64 span_length, i64 ordering) {
    SHARED u32 scan_space[GROUP_SCAN_WORDS];
    i64 row = GROUP_ID / spans, start = GROUP_ID % spans * span_length;
    i64 end = MIN(start + span_length, n);
    key_t pivot = key_rank(pivots[row], ordering);
    u32 earlier = 0, ties = 0, all_earlier, all_ties;
    for (i64 first = start + LOCAL_ID * ITEMS; first < end; first += TILE) {
        u32 marks[ITEMS];
        u32 sum = mark(marks, keys + row * n + first, own_length(first, end), pivot, ordering);
        earlier += sum % TIE;
        ties += sum / TIE;
    }
    group_exclusive_sum(earlier, scan_space, &all_earlier);
    group_exclusive_sum(ties, scan_space, &all_ties);
    if (LOCAL_ID == 0) {
        counts[2 * GROUP_ID] = all_earlier;
        counts[2 * GROUP_ID + 1] = all_ties;
    }
}

// A lone work-item writes every key, and overwrites those of other sides: no branch to mispredict.
#define WRITE_SIDE(out, value)                                                   \
    {                                                                            \
        if (wanted == length)                                                    \
            for (int i = 0; i < length; i++) (out)[i] = value;                   \
        else                                                                     \
            for (i64 i = 0, k = 0; k < wanted; k += marks[i++] == its_mark) (out)[k] = value; \
    }

// Only the first `kept` of each row are written: their `values`, or their `order`. One is null.
KERNEL void split(GLOBAL key_t* values, GLOBAL i64* order, GLOBAL const key_t* keys,
                  GLOBAL const key_t* pivots, GLOBAL const u32* counts, i64 kept, i64 n, i64 spans,
                  i64 span_length, i64 ordering) {
    i64 row = GROUP_ID / spans, start = GROUP_ID % spans * span_length;
    i64 end = MIN(start + span_length, n);
    key_t pivot = key_rank(pivots[row], ordering);
    i64 next_earlier = 0, next_tie = 0, next_later = start;
    for (i64 span = row * spans; span < (row + 1) * spans; span++) {
        i64 earlier = counts[2 * span], ties = counts[2 * span + 1];
        next_earlier += span < GROUP_ID ? earlier : 0;
        next_tie += earlier + (span < GROUP_ID ? ties : 0);
        next_later += span < GROUP_ID ? 0 : earlier + ties;
    }

#if GROUP_SIZE > 1
    SHARED u32 scan_space[GROUP_SCAN_WORDS];
#endif
    for (i64 tile = start; tile < end; tile += TILE) {
        i64 first = tile + LOCAL_ID * ITEMS;
        int length = own_length(first, end);
        GLOBAL const key_t* own = keys + row * n + first;
        u32 marks[ITEMS], before = 0, total = mark(marks, own, length, pivot, ordering);
#if GROUP_SIZE == 1
        const i64 places[] = {next_later, next_earlier, next_tie};
        const int sizes[] = {length - total % TIE - total / TIE, total % TIE, total / TIE};
        for (int side = 0; side < 3; side++) {
            const i64 place = row * kept + places[side];
            const int wanted = (int)MAX(MIN(sizes[side], kept - places[side]), 0);
            const u32 its_mark = side == 2 ? TIE : side;
            if (values) WRITE_SIDE(values + place, own[i])
            if (order) WRITE_SIDE(order + place, first + i)
        }
#else
        before = group_exclusive_sum(total, scan_space, &total);
        i64 earlier = next_earlier + before % TIE, tie = next_tie + before / TIE;
        i64 later = next_later + LOCAL_ID * ITEMS - before % TIE - before / TIE;
        bool keeps_later = later < kept;
        for (int i = 0; i < length; i++) {
            if (!keeps_later && !marks[i]) continue;
            i64 place = marks[i] == 1 ? earlier : marks[i] ? tie : later;
            earlier += marks[i] == 1, tie += marks[i] == TIE, later += !marks[i];
            if (place >= kept) continue;
            if (values) values[row * kept + place] = own[i];
            if (order) order[row * kept + place] = first + i;
        }
#endif
        next_earlier += total % TIE;
        next_tie += total / TIE;
        next_later += TILE - total % TIE - total / TIE;
    }
}
