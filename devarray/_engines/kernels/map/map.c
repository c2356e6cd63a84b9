// Evaluates an expression at every position. Any number of groups; no barriers.

#include "prefetch.h"
#include "walk.h"

@functions@

KERNEL void map(@outputs@ @operands@ const i64 seeds[2 * OPERANDS], i64 chunks,
                const i64 walk[WALK_WORDS], const i64 layouts[LAYOUTS * LAYOUT_WORDS]) {
    ROLLED_ON_GPU FOR_CHUNKS(chunk, chunks) {
        index_t at[RANK];
        const int count = locate(walk, chunk, at);
        @prepare@
#if CPU_SHAPE && DIRECT
        // A CPU's own fetching stops at each page, which shows once the arrays outgrow its cache.
        if (chunks * walk[0] >= FETCHED_FROM && count >= LANES / 4)
            _Pragma("unroll 1") for (int ahead = 0; ahead < count; ahead += LINE_LANES) { @fetch@ }
#endif
        FOR_INDEPENDENT_LANES {
            @compute@
        }
        @store@
    }
}
