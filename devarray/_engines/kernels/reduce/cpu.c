// One pass of a reduction in the CPU shape. Any number of groups; no barriers.
//
// Chunks are numbered kept-major: `reduced` of them belong to each of `kept` results (or rows of
// results, when the lanes run `across` kept elements). Those are split among `splits` tasks, each
// of which writes a partial result for the next pass.
// A launch takes `tasks` tasks from `first_task` on.

#include "streams.h"
#include "walk.h"

@functions@

#include "neighbours.h"
#include "runs.h"

#if FIND_INDEX
// A compiler makes no vector code of a search among floats, but does of several side by side.
#define SIDE_BY_SIDE 16
#define FOR_RIVALS(first) \
    _Pragma("unroll") for (int rival = 0, lane = (first); rival < SIDE_BY_SIDE; rival++, lane++)
DEVICE ELEMENT better(ELEMENT a, ELEMENT b) { return beats(a, b) ? a : b; }
#endif

KERNEL void reduce(GLOBAL ELEMENT* out, GLOBAL i64* out_index, @operands@
                   const i64 seeds[2 * OPERANDS + 2], i64 first_task, i64 tasks, i64 kept,
                   i64 reduced, i64 splits, i64 split_stride, i64 across, i64 plain_run,
                   const i64 walk[WALK_WORDS], const i64 layouts[LAYOUTS * LAYOUT_WORDS]) {
    UNPACK(ELEMENT, identity, seeds + 2 * OPERANDS);
    FOR_TASKS(number, tasks) {
        const i64 task = first_task + number;
        // Neighbouring tasks read neighbouring memory.
        const i64 slow = quotient(task, across ? kept : splits);
        const i64 fast = task - slow * (across ? kept : splits);
        const i64 result = across ? fast : slow, split = across ? slow : fast;

        i64 at[RANK];
        LANE_ARRAY(ELEMENT, total);
        LANE_ARRAY(extra_t, extra);
        // Along a row, keep one best pair, and look closely at few chunks.
        const int keeps_one = FIND_INDEX && !across;
        FOR_LANES(keeps_one ? 1 : walk[0]) {
            total[lane] = identity;
            extra[lane] = NO_EXTRA;
        }
        START_RUNS(walk[0])
        FOR_SHARE(chunk, reduced, split, splits) {
            const int count = locate(walk, result * reduced + chunk, at);
            @prepare@
            if (kept * reduced * walk[0] >= FETCHED_FROM) { @streams@ }
#if FIND_INDEX
            if (keeps_one) {
                ELEMENT best = total[0];
                int improves = extra[0] == NO_EXTRA;
                FOR_LANES(count) {
                    @compute@
                    improves |= beats(RESULT, best);
                }
                if (!improves) continue;
                int lane = 0;
                best = RESULT;
                if (count < SIDE_BY_SIDE) {
                    for (; lane < count; lane++) best = better(RESULT, best);
                } else {
                    ELEMENT rivals[SIDE_BY_SIDE];
                    FOR_RIVALS(count - SIDE_BY_SIDE) rivals[rival] = RESULT;
                    for (int first = 0; first + SIDE_BY_SIDE < count; first += SIDE_BY_SIDE)
                        FOR_RIVALS(first) rivals[rival] = better(RESULT, rivals[rival]);
                    _Pragma("unroll") for (int apart = SIDE_BY_SIDE / 2; apart; apart /= 2)
                        FOR_RIVALS(0)
                            if (rival < apart) rivals[rival] = better(rivals[rival + apart], rivals[rival]);
                    best = rivals[0];
                }
                int winner = count;
                FOR_LANES(count) winner = MIN(winner, beats(best, RESULT) ? count : lane);
                if (winner == count) continue;  // only if another thread changed the operand
                lane = winner;
                total[0] = best = RESULT;
                extra[0] = RESULT_INDEX;
#if ENDS_EARLY
                if (best != identity) break;
#endif
                continue;
            }
#elif ENDS_EARLY
            if (!across) {
                u8 is_decided = 0;
                FOR_LANES(count) {
                    @compute@
                    is_decided |= RESULT ^ identity;
                }
                if (!is_decided) continue;
                total[0] = !identity;
                break;
            }
#elif COUNTS_FLAGS
            if (!across) {
                u16 found = 0;  // narrow, so that a vector holds many
                FOR_LANES(count) {
                    @compute@
                    found += (u16)RESULT;
                }
                total[0] += found;
                continue;
            }
#endif
            FOR_INDEPENDENT_LANES {
                @compute@
                TAKE_TERM
            }
            END_RUN(walk[0], chunk + 1 == chunk_end)
        }

        int count = locate(walk, result * reduced, at);
        count = keeps_one ? 1 : count;
        while (!across && count > FEW_LANES) {
            const int pairs = count / 2;
            count -= pairs;
            FOR_LANES(pairs) MERGE(total[lane], extra[lane], total[lane + count], extra[lane + count]);
        }
        if (!across) FOR_NEIGHBOURS(count) MERGE(total[lane], extra[lane], total[lane + gap], extra[lane + gap]);
        count = across ? count : 1;
        if (out) STORE(ELEMENT, total, out + split * split_stride, LAYOUT(LAYOUTS - 1))
#if FIND_INDEX
        STORE(i64, extra, out_index + split * split_stride, LAYOUT(LAYOUTS - 1))
#endif
    }
}
