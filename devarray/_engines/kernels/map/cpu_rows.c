// Evaluates an expression on short rows, several to a chunk. Any number of groups; no barriers.

#include "fold.h"
#include "prefetch.h"

@functions@

KERNEL void map(@outputs@ @operands@ const i64 seeds[2 * OPERANDS], i64 chunks,
                const i64 walk[WALK_WORDS], const i64 layouts[LAYOUTS * LAYOUT_WORDS],
                i64 row_length, const i64 steps[LAYOUTS]) {
    const int width = (int)row_length;
    @rows@
    FOR_TASKS(chunk, chunks) {
        i64 at[RANK];
        const int rows = locate(walk, chunk, at), count = rows * width;
        @prepare@
        if (chunks * walk[0] * width >= FETCHED_FROM)  // as in map.c
            PLAIN_LOOP for (int ahead = 0; ahead < count; ahead += LINE_LANES) { @fetch@ }
        FOR_INDEPENDENT_LANES {
            @compute@
        }
        @store@
    }
}
