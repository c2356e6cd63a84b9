// Distinct keys on a CPU driver, one group to a thread, in either of two ways.
//
// Few distinct keys are tallied in a hash table for each chunk; only they are then sorted. The
// tables give up when they fill, when a probe runs long, or on a NaN. Then all the keys are sorted,
// and their runs described.
//
// The results `indices`, `inverse` and `counts` are null unless asked for.

#include "common.h"

#define GAVE_UP (-1)

typedef struct {
    i64 count;  // 0 in a free slot; after `describe_tallies`, one more than the key's number
    i64 first;  // position
    key_t rank;
} Slot;

STATIC_ASSERT(sizeof(Slot) == SLOT_BYTES);

typedef struct {
    GLOBAL Slot* slots;
    u64 multiplier;
    int bits;
} Table;

// A table with a slot for every rank hashes each to itself.
INLINED Table table_of(GLOBAL const Slot* slots, i64 chunk, i64 bits) {
    u64 multiplier = bits == KEY_BITS ? 1UL << (64 - KEY_BITS) : GOLDEN_RATIO;
    return (Table){(GLOBAL Slot*)slots + (chunk << bits), multiplier, bits};
}

INLINED u64 hash(Table table, key_t rank) { return rank * table.multiplier >> (64 - table.bits); }

// Returns the slot that has `rank`, or the free one that it belongs in, or null.
INLINED GLOBAL Slot* find(Table table, key_t rank) {
    for (u64 first = hash(table, rank), probe = 0; probe < MOST_PROBES; probe++) {
        GLOBAL Slot* slot = table.slots + ((first + probe) & ((1UL << table.bits) - 1));
        if (slot->rank == rank || !slot->count) return slot;
    }
    return 0;
}

// Counts `key`, and appends it to the `size` keys `seen` if new. Returns their new number.
INLINED i64 add(Table table, key_t key, i64 count, i64 position, GLOBAL key_t* seen, i64 size,
                i64 capacity, i64 ordering) {
    key_t rank = key_rank(key, ordering);
    GLOBAL Slot* slot = find(table, rank);
    if (!slot) return GAVE_UP;
    if (slot->count) {
        slot->count += count;
        return size;
    }
    if (size == capacity || key_is_nan(key, ordering)) return GAVE_UP;
    *slot = (Slot){count, position, rank};
    seen[size] = key;
    return size + 1;
}

// Each group has 2^bits `slots`, `capacity` keys `seen`, and one of the `sizes`.
KERNEL void tally(GLOBAL const key_t* keys, GLOBAL Slot* slots, GLOBAL key_t* seen,
                  GLOBAL i64* sizes, i64 n, i64 bits, i64 capacity, i64 ordering) {
    Table table = table_of(slots, GROUP_ID, bits);
    for (i64 i = 0; i < 1L << bits; i++) table.slots[i] = (Slot){0, 0, 0};
    seen += GROUP_ID * capacity;
    i64 size = 0;
    for (i64 i = CHUNK_START(n), end = CHUNK_END(n); i < end && size != GAVE_UP; i++) {
        for (; i < end; i++) {  // nearly every key is known, and in the first slot tried
            key_t rank = key_rank(keys[i], ordering);
            GLOBAL Slot* slot = table.slots + hash(table, rank);
            if (slot->rank != rank || !slot->count) break;
            slot->count++;
        }
        if (i < end) size = add(table, keys[i], 1, i, seen, size, capacity, ordering);
    }
    sizes[GROUP_ID] = size;
}

// One group adds the later chunks' tallies to the first's, in order, so first occurrences win.
KERNEL void merge_tallies(GLOBAL Slot* slots, GLOBAL key_t* seen, GLOBAL i64* sizes, i64 chunks,
                          i64 bits, i64 capacity, i64 ordering) {
    Table merged = table_of(slots, 0, bits);
    i64 size = sizes[0];
    for (i64 chunk = 1; chunk < chunks; chunk++) {
        if (sizes[chunk] == GAVE_UP) size = GAVE_UP;
        for (i64 i = 0; i < sizes[chunk] && size != GAVE_UP; i++) {
            key_t key = seen[chunk * capacity + i];
            Slot slot = *find(table_of(slots, chunk, bits), key_rank(key, ordering));
            size = add(merged, key, slot.count, slot.first, seen, size, capacity, ordering);
        }
    }
    sizes[0] = size;
}

// One group. `values` are the distinct keys, sorted.
KERNEL void describe_tallies(GLOBAL const key_t* values, GLOBAL i64* indices, GLOBAL i64* counts,
                             GLOBAL Slot* slots, i64 size, i64 bits, i64 ordering) {
    for (i64 i = 0; i < size; i++) {
        GLOBAL Slot* slot = find(table_of(slots, 0, bits), key_rank(values[i], ordering));
        if (indices) indices[i] = slot->first;
        if (counts) counts[i] = slot->count;
        slot->count = i + 1;
    }
}

KERNEL void look_up(GLOBAL const key_t* keys, GLOBAL i64* inverse, GLOBAL const Slot* slots, i64 n,
                    i64 bits, i64 ordering) {
    Table table = table_of(slots, 0, bits);
    for (i64 i = CHUNK_START(n), end = CHUNK_END(n); i < end; i++) {
        key_t rank = key_rank(keys[i], ordering);
        GLOBAL const Slot* slot = table.slots + hash(table, rank);
        inverse[i] = (slot->rank == rank ? slot : find(table, rank))->count - 1;
    }
}

// Whether a sorted key, other than the very first, begins a run.
INLINED bool is_head(GLOBAL const key_t* key, i64 ordering) {
    if (!orders_floats(ordering)) return key[0] != key[-1];
    bool zeros = !(key_t)((key[0] | key[-1]) << 1);
    return ((key[0] != key[-1]) & !zeros) | key_is_nan(key[0], ordering);
}

// Writes for each chunk of `sorted` how many runs begin there, and where the last of them does.
KERNEL void count_runs(GLOBAL const key_t* sorted, GLOBAL i64* sizes, GLOBAL i64* last_heads, i64 n,
                       i64 ordering) {
    i64 start = MAX(CHUNK_START(n), 1), end = CHUNK_END(n), size = 0;
    for (i64 i = start; i < end; i++) size += is_head(sorted + i, ordering);
    i64 last = size ? end - 1 : 0;
    while (size && !is_head(sorted + last, ordering)) last--;
    sizes[GROUP_ID] = size + !GROUP_ID;
    last_heads[GROUP_ID] = last;
}

// `order` is needed only for `indices` and `inverse`. Each head writes the count of the run before.
KERNEL void describe_runs(GLOBAL const key_t* sorted, GLOBAL const i64* order,
                          GLOBAL const i64* sizes, GLOBAL const i64* last_heads,
                          GLOBAL key_t* values, GLOBAL i64* indices, GLOBAL i64* inverse,
                          GLOBAL i64* counts, i64 n, i64 ordering) {
    i64 runs = 0, last_head = 0;
    for (i64 chunk = 0; chunk < GROUP_ID; chunk++) {
        runs += sizes[chunk];
        last_head = MAX(last_head, last_heads[chunk]);
    }
    for (i64 start = CHUNK_START(n), end = CHUNK_END(n); start < end; start += BLOCK) {
        i64 length = MIN(end - start, BLOCK), heads[BLOCK], found = 0;
        u8 begins[BLOCK];
        begins[0] = !start || is_head(sorted + start, ordering);
        for (i64 i = 1; i < length; i++) begins[i] = is_head(sorted + start + i, ordering);
        BY_FOURS for (i64 i = 0; i < length; i++) {
            heads[found] = start + i;
            found += begins[i];
        }

        BY_FOURS for (i64 i = 0; i < found; i++) values[runs + i] = sorted[heads[i]];
        if (indices)
            for (i64 i = 0; i < found; i++) indices[runs + i] = order[heads[i]];
        if (counts)
            for (i64 i = !runs; i < found; last_head = heads[i++])
                counts[runs + i - 1] = heads[i] - last_head;
        if (inverse)
            for (i64 i = 0, run = runs - 1; i < length; i++) {
                run += begins[i];
                inverse[order[start + i]] = run;
            }
        runs += found;
    }
    if (counts && GROUP_ID == GROUP_COUNT - 1) counts[runs - 1] = n - last_head;
}
