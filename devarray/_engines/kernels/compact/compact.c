// Keeps the elements, or positions, where a mask is set. One group a segment: `count_kept` counts,
// a scan turns the counts into where each segment's output ends, and `keep` writes it. The CPU shape
// has few segments, so there `keep` adds up the counts before its own.

#if POSITIONS
#define KEPT(i) (i)
#else
#define KEPT(i) source[i]
#endif

#if CPU_SHAPE

#include "flags.h"
#include "prefetch.h"

#define BATCH 64
#define AHEAD (3072 / sizeof(ELEMENT))  // further than a CPU fetches of its own accord

KERNEL void count_kept(GLOBAL i64* counts, GLOBAL const u8* mask, i64 n, i64 segment) {
    i64 i = GROUP_ID * segment;
    const i64 end = MIN(n, i + segment);
    u32 count = 0;
#ifdef PACKED_LANES
    for (; i + RUN <= end; i += RUN) count += COUNT_SET(run_flags(mask + i));
#endif
    for (; i < end; i++) count += mask[i] != 0;
    counts[GROUP_ID] = count;
}

KERNEL void keep(GLOBAL ELEMENT* out, GLOBAL const ELEMENT* source, GLOBAL const u8* mask,
                 GLOBAL const i64* counts, i64 n, i64 segment) {
    i64 i = GROUP_ID * segment, k = 0;
    for (i64 before = 0; before < GROUP_ID; before++) k += counts[before];
    // The bound on `k` holds even if another thread has changed the mask.
    const i64 end = MIN(n, i + segment), out_end = k + counts[GROUP_ID];
    // Where few are kept, only those take a step.
    const bool is_sparse = counts[GROUP_ID] < (end - i) / 16;
    while (is_sparse && i + RUN <= end) {
        i64 places[BATCH + RUN];  // found first, so that their cache lines arrive together
        int found = 0;
        for (; found < BATCH && i + RUN <= end; i += RUN)
            for (u32 flags = run_flags(mask + i); flags; flags &= flags - 1) {
                const i64 place = places[found++] = i + LOWEST_SET(flags);
                if (!POSITIONS) PREFETCH(source + place);
            }
        for (int next = 0; next < found && k < out_end; next++) out[k++] = KEPT(places[next]);
    }
#ifdef PACKED_LANES
    if (PACKED_LANES && !is_sparse) {
        u64 permutations[1 << PACKED_LANES];
        list_permutations(permutations);
        for (; i + RUN <= end && k + RUN <= out_end; i += RUN) {
            const u32 run = run_flags(mask + i);
            for (int line = 0; !POSITIONS && line < RUN; line += 64 / sizeof(ELEMENT))
                PREFETCH(source + i + line + AHEAD);
            PREFETCH(out + k + AHEAD);
            _Pragma("unroll") for (int first = 0; first < RUN; first += MAX(PACKED_LANES, 1)) {
                const u32 flags = run >> first & ((1 << PACKED_LANES) - 1);
                ELEMENT lanes[8];
                _Pragma("unroll") for (int lane = 0; lane < PACKED_LANES; lane++)
                    lanes[lane] = KEPT(i + first + lane);
                pack(out + k, lanes, permutations[flags]);
                k += COUNT_SET(flags);
            }
        }
    }
#endif
    // Every element is written, and the unwanted ones overwritten: no branch to mispredict.
    for (; i < end && k < out_end; i++) {
        out[k] = KEPT(i);
        k += mask[i] != 0;
    }
}

#else

#define RANK 1
#define LANES 16  // bytes of the mask, which are one wide load
#include "group_scan.h"
#include "walk.h"

#define TILE (GROUP_SIZE * LANES)

// Returns a bit for each of this work-item's places in a tile at which the mask is set.
DEVICE u32 own_flags(GLOBAL const u8* mask, i64 tile, i64 end) {
    const int count = (int)MIN(end - tile - LOCAL_ID * LANES, LANES);
    GLOBAL const u8* first = mask + tile + LOCAL_ID * LANES;
    u32 flags = 0;
    if (IS_PACKED(u8, first)) {
        LANE_ARRAY(u8, bytes);
        COPY_PACK(u8, , bytes, GLOBAL, first)
        FOR_LANES(LANES) flags |= (u32)(bytes[lane] != 0) << lane;
    } else
        ROLLED_ON_GPU for (int lane = 0; lane < count; lane++) flags |= (u32)(first[lane] != 0) << lane;
    return flags;
}

KERNEL void count_kept(GLOBAL i64* counts, GLOBAL const u8* mask, i64 n, i64 segment) {
    SHARED u32 sums[GROUP_SCAN_WORDS];
    const i64 end = MIN(n, (GROUP_ID + 1) * segment);
    u32 count = 0, total;
    ROLLED_ON_GPU for (i64 tile = GROUP_ID * segment; tile < end; tile += TILE)
        count += popcount(own_flags(mask, tile, end));
    group_exclusive_sum(count, sums, &total);
    if (LOCAL_ID == 0) counts[GROUP_ID] = total;
}

// `__restrict` lets several elements be loaded before the first is stored.
KERNEL void keep(GLOBAL ELEMENT* __restrict out, GLOBAL const ELEMENT* __restrict source,
                 GLOBAL const u8* mask, GLOBAL const i64* ends, i64 n, i64 segment) {
    SHARED u32 sums[GROUP_SCAN_WORDS];
    SHARED u16 picks[TILE];
    const i64 end = MIN(n, (GROUP_ID + 1) * segment), out_end = ends[GROUP_ID];
    i64 written = GROUP_ID ? ends[GROUP_ID - 1] : 0;
    for (i64 tile = GROUP_ID * segment; tile < end; tile += TILE) {
        const u32 flags = own_flags(mask, tile, end);
        u32 total, slot = group_exclusive_sum(popcount(flags), sums, &total);
        for (int lane = 0; lane < LANES; lane++)
            if (flags >> lane & 1) picks[slot++] = (u16)(LOCAL_ID * LANES + lane);
        BARRIER();  // picks are complete, so the writes below can be coalesced
        const int kept = (int)MIN((i64)total, out_end - written);  // the mask may have changed
        for (int k = LOCAL_ID; k < kept; k += GROUP_SIZE) out[written + k] = KEPT(tile + picks[k]);
        written += kept;  // the next tile's sum has barriers, before it replaces the picks
    }
}

#endif
