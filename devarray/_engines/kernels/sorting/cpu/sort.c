// Stable sorting on a CPU driver, one group to a thread. `sort_rows` alone sorts short rows.
//
// A long row is first cut into buckets that fit a cache, by four launches of equally many groups:
//   survey        finds out whether it is sorted already, and draws the buckets from a sample;
//   label         names every key's bucket, and counts the labels of each chunk;
//   scatter       moves the keys to their buckets in the output;
//   sort_buckets  sorts each bucket there.
// Every decision is taken on the device, so the host never waits.
//
// `positions` and `spare_positions` are null if nobody asks for the order. `keys` is null for a sort
// in place, of `values`.

#include "common.h"
#include "serial.h"
#include "buckets.h"

typedef struct {
    Buckets buckets;
    i64 starts[MOST_BUCKETS + 1];  // of the buckets, in the output
    u32 next_bucket;               // the first that no thread has taken
} Plan;

typedef struct {
    i64 counts[MOST_BUCKETS];
    i64 ascends;  // through the first key of the next chunk
} Chunk;

STATIC_ASSERT(sizeof(Plan) <= PLAN_BYTES);
STATIC_ASSERT(sizeof(Chunk) == CHUNK_BYTES);
STATIC_ASSERT(2 * MOST_BUCKETS <= 1 << DIGIT_BITS);  // `scatter` borrows the cursors

// Each group takes a chunk of the rows, and has one row of each spare array.
KERNEL void sort_rows(GLOBAL const key_t* keys, GLOBAL key_t* values, GLOBAL i64* positions,
                      GLOBAL key_t* spare_keys, GLOBAL i64* spare_positions, GLOBAL Run* pending,
                      GLOBAL Workspace* spaces, i64 rows, i64 length, i64 ordering) {
    Items spare = items_from((Items){spare_keys, spare_positions}, GROUP_ID * length);
    pending += GROUP_ID * (length / LONGEST_LEAF);
    for (i64 row = CHUNK_START(rows), end = CHUNK_END(rows); row < end; row++) {
        Items home = items_from((Items){values, positions}, row * length);
        if (keys) copy_keys(home.keys, keys + row * length, length);
        if (positions)
            for (i64 i = 0; i < length; i++) home.positions[i] = i;
        sort_serially(home, spare, pending, length, ordering, spaces + GROUP_ID);
    }
}

INLINED bool ascends(GLOBAL const key_t* keys, i64 start, i64 last, i64 ordering) {
    for (; start < last; start += BLOCK) {
        key_t descents = 0;
        for (i64 i = start, end = MIN(start + BLOCK, last); i < end; i++)
            descents |= key_rank(keys[i], ordering) > key_rank(keys[i + 1], ordering);
        if (descents) return false;
    }
    return true;
}

INLINED bool all_ascend(GLOBAL const Chunk* chunks) {
    for (i64 chunk = 0; chunk < GROUP_COUNT; chunk++)
        if (!chunks[chunk].ascends) return false;
    return true;
}

// Here `keys` is never null. The sample, of `size` at most n / 2, is sorted in `spare_keys`.
KERNEL void survey(GLOBAL const key_t* keys, GLOBAL key_t* spare_keys, GLOBAL Run* pending,
                   GLOBAL Workspace* spaces, GLOBAL Plan* plan, GLOBAL Chunk* chunks, i64 n,
                   i64 size, i64 ordering) {
    chunks[GROUP_ID].ascends = ascends(keys, CHUNK_START(n), MIN(CHUNK_END(n), n - 1), ordering);
    if (GROUP_ID) return;

    // One key from an irregular place in every stretch, so that no period in the data misleads.
    u64 stretch = MIN(n / size, UINT_MAX);
    for (u64 i = 0; i < size; i++) {
        u64 offset = (i * i * GOLDEN_RATIO >> 32) * stretch >> 32;
        spare_keys[i] = key_rank(keys[i * stretch + offset], ordering);
    }
    sort_serially((Items){spare_keys, 0}, (Items){spare_keys + size, 0}, pending, size, 0, spaces);
    draw_buckets(&plan->buckets, spare_keys, size);
    plan->next_bucket = 0;
}

// `spare_keys` keeps the labels for `scatter`. A sort in place needs it for the keys instead, and
// so labels them twice.
KERNEL void label(GLOBAL const key_t* keys, GLOBAL const key_t* values, GLOBAL key_t* spare_keys,
                  GLOBAL Workspace* spaces, GLOBAL const Plan* plan, GLOBAL Chunk* chunks, i64 n,
                  i64 ordering) {
    if (all_ascend(chunks)) return;
    GLOBAL i64* counts = chunks[GROUP_ID].counts;
    for (i64 bucket = 0; bucket < MOST_BUCKETS; bucket++) counts[bucket] = 0;
    for (i64 start = CHUNK_START(n), end = CHUNK_END(n); start < end; start += BLOCK) {
        i64 length = MIN(end - start, BLOCK);
        GLOBAL u8* labels = keys ? (GLOBAL u8*)spare_keys + start : (GLOBAL u8*)(spaces + GROUP_ID);
        label_keys(labels, (keys ? keys : values) + start, length, &plan->buckets, ordering);
        BY_FOURS for (i64 i = 0; i < length; i++) counts[labels[i]]++;
        if (!keys) copy_keys(spare_keys + start, values + start, length);
    }
}

// Finds where each bucket ends in the output, and where this group's share of it begins.
INLINED void lay_out(GLOBAL i64* cursors, GLOBAL i64* ends, GLOBAL const Chunk* chunks) {
    for (i64 bucket = 0, total = 0; bucket < MOST_BUCKETS; bucket++) {
        for (i64 chunk = 0; chunk < GROUP_COUNT; chunk++) {
            if (chunk == GROUP_ID) cursors[bucket] = total;
            total += chunks[chunk].counts[bucket];
        }
        ends[bucket] = total;
    }
}

// Whether each bucket is empty, or its limit tells the bits of all its keys.
INLINED bool limits_tell_all(GLOBAL const Buckets* buckets, GLOBAL const i64* ends, i64 ordering) {
    for (i64 bucket = 0, start = 0; bucket < MOST_BUCKETS; start = ends[bucket++]) {
        if (ends[bucket] == start) continue;
        if (!holds_one_rank(buckets, bucket)) return false;
        if (rank_is_shared(buckets->limits[bucket], ordering)) return false;
    }
    return true;
}

KERNEL void scatter(GLOBAL const key_t* keys, GLOBAL key_t* values, GLOBAL i64* positions,
                    GLOBAL const key_t* spare_keys, GLOBAL Workspace* spaces, GLOBAL Plan* plan,
                    GLOBAL const Chunk* chunks, i64 n, i64 ordering) {
    i64 start = CHUNK_START(n), end = CHUNK_END(n);
    if (all_ascend(chunks)) {
        if (keys) copy_keys(values + start, keys + start, end - start);
        if (positions)
            for (i64 i = start; i < end; i++) positions[i] = i;
        return;
    }

    GLOBAL Workspace* space = spaces + GROUP_ID;
    GLOBAL i64 *cursors = space->cursors, *ends = cursors + MOST_BUCKETS;
    lay_out(cursors, ends, chunks);
    if (!GROUP_ID) {
        plan->starts[0] = 0;
        for (i64 bucket = 0; bucket < MOST_BUCKETS; bucket++) plan->starts[bucket + 1] = ends[bucket];
    }
    if (!positions && limits_tell_all(&plan->buckets, ends, ordering)) {
        for (i64 bucket = 0; start < end; bucket++) {
            key_t key = key_of_rank(plan->buckets.limits[bucket], ordering);
            for (i64 stop = MIN(ends[bucket], end); start < stop; start++) values[start] = key;
        }
        return;
    }

    for (; start < end; start += BLOCK) {
        i64 length = MIN(end - start, BLOCK), places[BLOCK];
        GLOBAL const key_t* block = (keys ? keys : spare_keys) + start;
        GLOBAL u8* labels = keys ? (GLOBAL u8*)spare_keys + start : (GLOBAL u8*)space;
        if (!keys) label_keys(labels, block, length, &plan->buckets, ordering);
        BY_FOURS for (i64 i = 0; i < length; i++) places[i] = cursors[labels[i]]++;
        place_keys(values, places, block, length);
        if (!positions) continue;
        BY_FOURS for (i64 i = 0; i < length; i++) place_position(positions + places[i], start + i);
    }
}

// The groups take buckets until none is left.
KERNEL void sort_buckets(GLOBAL key_t* values, GLOBAL i64* positions, GLOBAL key_t* spare_keys,
                         GLOBAL i64* spare_positions, GLOBAL Run* pending, GLOBAL Workspace* spaces,
                         GLOBAL Plan* plan, GLOBAL const Chunk* chunks, i64 ordering) {
    if (all_ascend(chunks)) return;
    Items home = {values, positions}, spare = {spare_keys, spare_positions};
    i64 room_start = 0, room = 0;
    for (u32 bucket; (bucket = atomic_add(&plan->next_bucket, 1)) < MOST_BUCKETS;) {
        i64 start = plan->starts[bucket], length = plan->starts[bucket + 1] - start;
        if (length < 2 || holds_one_rank(&plan->buckets, bucket)) continue;
        if (length > room) {  // or else an earlier bucket's spare room, still in the cache, will do
            room_start = start;
            room = length;
        }
        sort_serially(items_from(home, start), items_from(spare, room_start),
                      pending + start / LONGEST_LEAF, length, ordering, spaces + GROUP_ID);
    }
}
