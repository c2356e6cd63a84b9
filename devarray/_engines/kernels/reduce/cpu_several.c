// One pass of several reductions over the same operands, in the CPU shape. The tasks are those of
// cpu.c, and each reduction takes its terms in the order that it would there.
// EACH applies a macro to every reduction's number.

#include "neighbours.h"
#include "streams.h"
#include "walk.h"

@functions@

#define IDENTITY(n) UNPACK(ELEMENT_##n, identity##n, seeds + 2 * OPERANDS + 2 * n);
#define START(n)                            \
    LANE_ARRAY(ELEMENT_##n, total##n);      \
    LANE_ARRAY(ELEMENT_##n, extra##n);      \
    LANE_ARRAY(ELEMENT_##n, run##n);        \
    FOR_LANES(walk[0]) total##n[lane] = extra##n[lane] = run##n[lane] = identity##n;
#define TAKE(n)                                                               \
    if (COMPENSATED_##n) run##n[lane] = COMBINE_##n(run##n[lane], RESULT_##n); \
    else accumulate_##n(&total##n[lane], &extra##n[lane], RESULT_##n);
#define END_RUN(n)                                                        \
    if (COMPENSATED_##n) FOR_LANES(walk[0]) {                             \
        accumulate_##n(&total##n[lane], &extra##n[lane], run##n[lane]);   \
        run##n[lane] = identity##n;                                       \
    }
#define FOLD(n) FOR_LANES(pairs) total##n[lane] = COMBINE_##n(total##n[lane], total##n[lane + count]);
#define JOIN(n) total##n[lane] = COMBINE_##n(total##n[lane], total##n[lane + gap]);
#define FINISH(n) STORE(ELEMENT_##n, total##n, out##n + split * split_stride, LAYOUT(LAYOUTS - 1))

KERNEL void reduce(@outputs@ @operands@ const i64 seeds[2 * OPERANDS + 2 * REDUCTIONS], i64 tasks,
                   i64 kept, i64 reduced, i64 splits, i64 split_stride, i64 across, i64 plain_run,
                   const i64 walk[WALK_WORDS], const i64 layouts[LAYOUTS * LAYOUT_WORDS]) {
    EACH(IDENTITY)
    FOR_TASKS(task, tasks) {
        const i64 slow = quotient(task, across ? kept : splits);
        const i64 fast = task - slow * (across ? kept : splits);
        const i64 result = across ? fast : slow, split = across ? slow : fast;

        i64 at[RANK];
        int run_length = 0;
        EACH(START)
        FOR_SHARE(chunk, reduced, split, splits) {
            const int count = locate(walk, result * reduced + chunk, at);
            @prepare@
            if (kept * reduced * walk[0] >= FETCHED_FROM) { @streams@ }
            FOR_INDEPENDENT_LANES {
                @compute@
                EACH(TAKE)
            }
            if (++run_length == plain_run || chunk + 1 == chunk_end) {
                run_length = 0;
                EACH(END_RUN)
            }
        }

        int count = locate(walk, result * reduced, at);
        while (!across && count > FEW_LANES) {
            const int pairs = count / 2;
            count -= pairs;
            EACH(FOLD)
        }
        if (!across) FOR_NEIGHBOURS(count) { EACH(JOIN) }
        count = across ? count : 1;
        EACH(FINISH)
    }
}
