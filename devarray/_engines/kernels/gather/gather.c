// Moves elements between a strided array and positions in a table. Any number of groups; no
// barriers. The layouts are those of the strided array, the indices, and the rest of the table.
//
// On a GPU the lanes run either IN_ROWS of the table or along the indices. With DENSE, those and the
// strided array are known to lie side by side.
//
// An ORDERED scatter has a power of two of work-items. Each reads all the indices in order, and
// writes only to the stripes of the table that it owns, so of repeated indices the last wins.

#include "walk.h"

#if SCATTER
#define MOVE(strided, indexed) to[indexed] = from[strided]
#else
#define MOVE(strided, indexed) to[strided] = from[indexed]
#endif

#define FROM_START(index) ((index_t)(index) + ((index_t)(index) < 0 ? (index_t)length : 0))
#define PLACE(index) (FROM_START(index) * (index_t)stride)

#if ORDERED
#define FOR_OWN_CHUNKS for (i64 chunk = 0; chunk < chunks; chunk++)
#define OWNS(indexed) ((((indexed) >> STRIPE_BITS) & (GLOBAL_SIZE - 1)) == GLOBAL_ID)
#else
#define FOR_OWN_CHUNKS FOR_TASKS(chunk, chunks)
#define OWNS(indexed) 1
#endif

// In a scatter, an index below -length marks an element to be left alone.
KERNEL void move(GLOBAL ELEMENT* to, GLOBAL const ELEMENT* from, GLOBAL const INDEX* indices,
                 i64 length, i64 stride, i64 chunks, const i64 walk[WALK_WORDS],
                 const i64 layouts[3 * LAYOUT_WORDS]) {
#if !CPU_SHAPE && !ORDERED
    ROLLED_ON_GPU FOR_CHUNKS(chunk, chunks) {
        index_t at[RANK];
        const int count = locate(walk, chunk, at);
        const index_t strided_step = DENSE ? 1 : (index_t)LAYOUT(0)[0];
        const index_t pick_step = DENSE ? !IN_ROWS : (index_t)LAYOUT(1)[0];
        const index_t rest_step = DENSE ? IN_ROWS : (index_t)LAYOUT(2)[0];
        GLOBAL const INDEX* pick = indices + offset_at(LAYOUT(1) + 1, at);
        LANE_ARRAY(ELEMENT, held);
        LANE_ARRAY(INDEX, picks);
#if SCATTER
        GLOBAL const ELEMENT* strided = from + offset_at(LAYOUT(0) + 1, at);
        GLOBAL ELEMENT* table = to + offset_at(LAYOUT(2) + 1, at);
        LOAD_STRIDED(ELEMENT, held, strided, strided_step)
        if (IN_ROWS) {
            if (*pick < -length) continue;
            table += PLACE(*pick);
            STORE_STRIDED(ELEMENT, held, table, rest_step)
        } else {
            LOAD_STRIDED(INDEX, picks, pick, pick_step)
            FOR_LANES(count) if (picks[lane] >= -length) table[PLACE(picks[lane])] = held[lane];
        }
#else
        GLOBAL ELEMENT* strided = to + offset_at(LAYOUT(0) + 1, at);
        GLOBAL const ELEMENT* table = from + offset_at(LAYOUT(2) + 1, at);
        if (IN_ROWS) {
            table += PLACE(*pick);
            LOAD_STRIDED(ELEMENT, held, table, rest_step)
        } else {
            LOAD_STRIDED(INDEX, picks, pick, pick_step)
            FOR_LOADED_LANES held[lane] = table[PLACE(picks[lane])];
        }
        STORE_STRIDED(ELEMENT, held, strided, strided_step)
#endif
    }
#else
    FOR_OWN_CHUNKS {
        i64 at[RANK];
        const int count = locate(walk, chunk, at);
        const i64 strided = offset_at(LAYOUT(0) + 1, at), strided_step = LAYOUT(0)[0];
        const i64 pick = offset_at(LAYOUT(1) + 1, at), pick_step = LAYOUT(1)[0];
        const i64 rest = offset_at(LAYOUT(2) + 1, at), rest_step = LAYOUT(2)[0];
        if (pick_step == 0 && strided_step == 1 && rest_step == 1) {
            const i64 index = FROM_START(indices[pick]);
            if (index >= 0 && OWNS(rest + index * stride))
                FOR_LANES(count) MOVE(strided + lane, rest + index * stride + lane);
        } else if (SCATTER && pick_step == 0 && strided_step == 0 && rest_step == 1) {
            const i64 index = FROM_START(indices[pick]);
            const ELEMENT value = from[strided];
            if (index >= 0 && OWNS(rest + index * stride))
                FOR_LANES(count) to[rest + index * stride + lane] = value;
        } else {
#if ORDERED && CPU_SHAPE
            // Listing its own lanes first leaves a work-item no branch to mispredict.
            int own = 0, lanes[LANES];
            i64 places[LANES];
            FOR_LANES(count) {
                const i64 index = indices[pick + lane * pick_step];
                const i64 place = rest + lane * rest_step + PLACE(index);
                lanes[own] = lane;
                places[own] = place;
                own += OWNS(place);
            }
            FOR_LANES(own) MOVE(strided + lanes[lane] * strided_step, places[lane]);
#else
            FOR_LANES(count) {
                const i64 index = FROM_START(indices[pick + lane * pick_step]);
                if (index >= 0 && OWNS(rest + lane * rest_step + index * stride))
                    MOVE(strided + lane * strided_step, rest + lane * rest_step + index * stride);
            }
#endif
        }
    }
#endif
}
