// One pass of a reduction down the columns of short rows, in the CPU shape. Any number of groups;
// no barriers. Tasks are as in cpu.c. Each place in a chunk has a total, and a column's are merged
// at the end.

#include "fold.h"

@functions@

#include "runs.h"

KERNEL void reduce(GLOBAL ELEMENT* out, GLOBAL i64* out_index, @operands@
                   const i64 seeds[2 * OPERANDS + 2], const i64 walk[WALK_WORDS],
                   const i64 layouts[LAYOUTS * LAYOUT_WORDS], i64 row_length,
                   const i64 steps[LAYOUTS], i64 kept, i64 reduced, i64 splits, i64 split_stride,
                   i64 plain_run) {
    UNPACK(ELEMENT, identity, seeds + 2 * OPERANDS);
    const int width = (int)row_length;
    @rows@
    FOR_TASKS(task, kept * splits) {
        const i64 split = quotient(task, kept), result = task - split * kept;
        i64 at[RANK];
        LANE_ARRAY(ELEMENT, total);
        LANE_ARRAY(extra_t, extra);
        FOR_LANES(walk[0] * width) {
            total[lane] = identity;
            extra[lane] = NO_EXTRA;
        }
        START_RUNS(walk[0] * width)
        FOR_SHARE(chunk, reduced, split, splits) {
            const int rows = locate(walk, result * reduced + chunk, at), count = rows * width;
            @prepare@
            FOR_INDEPENDENT_LANES {
                @compute@
                TAKE_TERM
            }
            END_RUN(walk[0] * width, chunk + 1 == chunk_end)
        }

        for (int rows = locate(walk, result * reduced, at); rows > 1;) {
            const int pairs = rows / 2, apart = (rows -= pairs) * width;
            FOR_LANES(pairs * width) MERGE(total[lane], extra[lane], total[lane + apart], extra[lane + apart]);
        }
        const i64 first = split * split_stride + offset_at(LAYOUT(LAYOUTS - 1) + 1, at);
        FOR_COLUMNS(1) {
            if (out) out[first + column * steps[LAYOUTS - 1]] = total[column];
#if FIND_INDEX
            out_index[first + column * steps[LAYOUTS - 1]] = extra[column];
#endif
        }
    }
}
