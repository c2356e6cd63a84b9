// Runs an ElementwiseKernel's statements at every position. Any number of groups; no barriers.
// The walk's first operand is the ramp that gives `i`.

#include "custom.h"

@functions@

// A function, so that `return` ends one element; in a loop, so that `continue` and `break` do too.
DEVICE void element(@parameters@ const i64 i, const i64* seeds) {
    @locals@
    @before@
    do {
        @operation@
    } while (0);
    @after@
}

KERNEL void elementwise(@pointers@ const i64 seeds[SEEDS], i64 chunks,
                        const i64 walk[WALK_WORDS], const i64 layouts[LAYOUTS * LAYOUT_WORDS]) {
    @scalars@
    ROLLED_ON_GPU FOR_CHUNKS(chunk, chunks) {
        index_t at[RANK];
        const int count = locate(walk, chunk, at);
        const i64 first = offset_at(LAYOUT(0) + 1, at);
        @prepare@
        FOR_INDEPENDENT_LANES element(@arguments@ first + lane * INDEX_STEP, seeds);
    }
}
