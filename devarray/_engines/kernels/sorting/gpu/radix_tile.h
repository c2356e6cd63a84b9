// Sorting one tile in local memory by four bits of its ranks, stably and without atomics.
//
// A work-item takes ITEMS consecutive keys. There are at most 15, so it can count them in the 16
// nibbles of one register. A sum over those counts, ordered by nibble value and then by work-item,
// gives every key its place. The counts of values v and v + 8 share a word, and are summed at once.

#define TILE (GROUP_SIZE * ITEMS)
#define COUNTER_ROWS 8
#define PADDED(index) ((index) + ((index) >> 5))  // spreads strided accesses over the banks
#define COUNTER_WORDS PADDED(COUNTER_ROWS * GROUP_SIZE)

DEVICE void sum_counters(LOCAL u32* counters, LOCAL u32* scan_space) {
    u32 own[COUNTER_ROWS], sum = 0, total;
#pragma unroll
    for (int i = 0; i < COUNTER_ROWS; i++) {
        own[i] = sum;
        sum += counters[PADDED(LOCAL_ID * COUNTER_ROWS + i)];
    }
    u32 before = group_exclusive_sum(sum, scan_space, &total);
    before += total << 16;  // the upper halves come after all the lower ones
#pragma unroll
    for (int i = 0; i < COUNTER_ROWS; i++)
        counters[PADDED(LOCAL_ID * COUNTER_ROWS + i)] = before + own[i];
}

// Sort by bits [bit, bit + 4) of the digit at `shift`. `origins` move along if `tracked`.
DEVICE void sort_tile_by_nibble(LOCAL key_t* tile, LOCAL u16* origins, bool tracked, int shift,
                                int bit, i64 ordering, LOCAL u32* counters,
                                LOCAL u32* scan_space) {
    key_t keys[ITEMS];
    u32 notes[ITEMS];  // a key's origin, how many before it here share its nibble, and the nibble
    u64 counts = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        int at = LOCAL_ID * ITEMS + i;
        keys[i] = tile[at];
        u32 nibble = digit_of(keys[i], shift, ordering) >> bit & 15;
        u32 earlier = (u32)(counts >> 4 * nibble) & 15;
        notes[i] = (tracked ? (u32)origins[at] << 8 : 0) | earlier << 4 | nibble;
        counts += (u64)1 << 4 * nibble;
    }
#pragma unroll
    for (int row = 0; row < COUNTER_ROWS; row++) {
        u32 lower = (u32)counts >> 4 * row & 15, upper = (u32)(counts >> 32) >> 4 * row & 15;
        counters[PADDED(row * GROUP_SIZE + LOCAL_ID)] = upper << 16 | lower;
    }
    BARRIER();  // the counts are written, and the tile is in registers
    sum_counters(counters, scan_space);
    BARRIER();  // the sums are written
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        u32 sums = counters[PADDED((notes[i] & 7) * GROUP_SIZE + LOCAL_ID)];
        u32 place = (notes[i] & 8 ? sums >> 16 : sums & 0xffff) + (notes[i] >> 4 & 15);
        tile[place] = keys[i];
        if (tracked) origins[place] = notes[i] >> 8;
    }
    BARRIER();  // the tile is whole again
}
