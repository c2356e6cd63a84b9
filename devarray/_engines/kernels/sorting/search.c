// Binary searches without branches. A work-item makes LANES of them in step, so that their loads
// overlap: every search of one haystack takes the same number of halvings.

#include "sorting/elements.h"

#define CLOSE_SHARE 64  // needles are close if they lie within one part in so many of the haystack

DEVICE bool goes_after(rank_t needle, element_t straw, i64 ordering, bool right) {
    rank_t rank = element_rank(straw, ordering);
    return right ? !rank_precedes(needle, rank) : rank_precedes(rank, needle);
}

// It writes either each needle's insertion point, or whether it is `found`. The other is null.
KERNEL void search(GLOBAL i64* points, GLOBAL u8* found, GLOBAL const element_t* haystack,
                   GLOBAL const element_t* needles, i64 length, i64 n, i64 span_length,
                   i64 ordering, i64 right) {
    i64 end = MIN((GROUP_ID + 1) * span_length, n), latest = -1, window = 0;
    for (i64 first = GROUP_ID * span_length + LOCAL_ID; first < end; first += LANES * GROUP_SIZE) {
        rank_t ranks[LANES];
        i64 places[LANES];
        for (int lane = 0; lane < LANES; lane++) {
            ranks[lane] = element_rank(needles[MIN(first + lane * GROUP_SIZE, end - 1)], ordering);
            places[lane] = 0;
        }
        // Needles that ascend mostly fall in a window after the last ones, if those fell close.
        bool is_known = CPU_SHAPE && latest > 0 && latest + window <= length;
        if (is_known) {
            const element_t before = haystack[latest - 1], after = haystack[latest + window - 1];
            for (int lane = 0; lane < LANES; lane++)
                is_known &= goes_after(ranks[lane], before, ordering, right) &
                            !goes_after(ranks[lane], after, ordering, right);
            for (int lane = 0; lane < LANES; lane++) places[lane] = is_known ? latest : 0;
        }
        // The answer is among the `candidates` positions that begin at a lane's place.
        for (i64 candidates = is_known ? window : length + 1; candidates > 1; candidates -= candidates >> 1) {
            i64 step = candidates >> 1;
            GLOBAL const element_t* probes = haystack + step - 1;
            // Apart from the loads, the comparisons can be vectorised.
            element_t straws[LANES];
            for (int lane = 0; lane < LANES; lane++) straws[lane] = probes[places[lane]];
            for (int lane = 0; lane < LANES; lane++)
                places[lane] += goes_after(ranks[lane], straws[lane], ordering, right) ? step : 0;
        }
        const i64 spread = places[LANES - 1] - places[0];
        latest = spread >= 0 && spread < length / CLOSE_SHARE + 1 ? places[LANES - 1] : -1;
        window = 2 * spread + 2;
        for (int lane = 0; points && lane < LANES; lane++)
            if (first + lane * GROUP_SIZE < end) points[first + lane * GROUP_SIZE] = places[lane];
        for (int lane = 0; found && lane < LANES; lane++) {
            element_t straw = haystack[MIN(places[lane], length - 1)];
            bool ties = (places[lane] < length) & goes_after(ranks[lane], straw, ordering, true);
            if (first + lane * GROUP_SIZE < end)
                found[first + lane * GROUP_SIZE] = ties & !element_is_nan(straw, ordering);
        }
    }
}
