// A whole reduction along short rows, in the CPU shape. Any number of groups; no barriers.
//
// A row's blocks are combined into one, and then its neighbours in pairs, three times over: a sum
// has the bits that cpu.c gives it. Rows of up to four elements have their WIDTH compiled in, which
// is otherwise 0. Either way the loops run across the rows of a chunk, so they become vector code.

#include "fold.h"
#include "prefetch.h"

@functions@

#include "absorb.h"

#ifdef __clang__
#define AS_ONE_VECTOR _Pragma("clang loop vectorize(assume_safety) vectorize_width(BLOCK) unroll(disable)")
#else
#define AS_ONE_VECTOR
#endif

// START and TAKE are given a row's terms in order. An index is a column.
#if FIND_INDEX
#define START(term) (term)
#define TAKE_IF(wins, total, place, term, column) \
    {                                             \
        const int takes = wins;                   \
        total = takes ? term : total;             \
        place = takes ? column : place;           \
    }
#define TAKE(total, place, term, column) TAKE_IF(beats(term, total), total, place, term, column)
#define JOIN(total, place, term, column) \
    TAKE_IF(beats(term, total) | (!beats(total, term) & (column < place)), total, place, term, column)
#else
#define START(term) COMBINE(identity, term)
#define TAKE(total, place, term, column) total = COMBINE(total, term);
#define JOIN TAKE
#endif

// Memory would otherwise idle while rows are combined.
#define FETCH_NEXT_CHUNK(offset) { const int ahead = offset; @fetch@ }

#define SLOTS (2 * LANES)  // a row fills over half of a block
#define JOIN_PAIRS(pairs, to, to_places, from, from_places)                              \
    FOR_LANES(pairs) {                                                                   \
        ELEMENT best = from[2 * lane];                                                   \
        const ELEMENT other = from[2 * lane + 1];                                        \
        int place = FIND_INDEX ? from_places[2 * lane] : 0;                              \
        const int other_place = FIND_INDEX ? from_places[2 * lane + 1] : 0;              \
        JOIN(best, place, other, other_place)                                            \
        to[lane] = best;                                                                 \
        if (FIND_INDEX) to_places[lane] = place;                                         \
    }

KERNEL void reduce(GLOBAL ELEMENT* out, GLOBAL i64* out_index, @operands@
                   const i64 seeds[2 * OPERANDS + 2], const i64 walk[WALK_WORDS],
                   const i64 layouts[LAYOUTS * LAYOUT_WORDS], i64 row_length,
                   const i64 steps[LAYOUTS], i64 chunks) {
    UNPACK(ELEMENT, identity, seeds + 2 * OPERANDS);
    const int width = WIDTH ? WIDTH : (int)row_length;
    @rows@
    FOR_TASKS(chunk, chunks) {
        i64 at[RANK];
        const int rows = locate(walk, chunk, at);
        int count = rows * width, places[SLOTS];
        LANE_ARRAY(ELEMENT, terms);
        LANE_ARRAY(ELEMENT, total);
        @prepare@
        FOR_INDEPENDENT_LANES {
            @compute@
            terms[lane] = RESULT;
        }
#if WIDTH
        FOR_LANES(rows) {
            ELEMENT best = START(terms[lane * WIDTH]);
            int place = 0;
            const ELEMENT second = terms[lane * WIDTH + 1];
            TAKE(best, place, second, 1)
#if WIDTH > 2
            ELEMENT rest = terms[lane * WIDTH + 2];
            int rest_place = 2;
#if WIDTH > 3
            const ELEMENT fourth = terms[lane * WIDTH + 3];
            TAKE(rest, rest_place, fourth, 3)
#endif
            TAKE(best, place, rest, rest_place)
#endif
            total[lane] = best;
            if (FIND_INDEX) places[lane] = place;
        }
#else
        ELEMENT slots[SLOTS];
        int other_places[LANES];
        FOR_BLOCK terms[count + k] = identity;
        FOR_ROWS {
            FETCH_NEXT_CHUNK(row * BLOCK)
            AS_ONE_VECTOR for (int k = 0; k < BLOCK; k++) {
                const ELEMENT read = terms[row * width + k], term = k < width ? read : identity;
                slots[row * BLOCK + k] = START(term);
                if (FIND_INDEX) places[row * BLOCK + k] = k;
            }
        }
        PLAIN_LOOP for (int column = BLOCK; column < width; column += BLOCK)
            FOR_ROWS {
                FETCH_NEXT_CHUNK(column * rows + row * BLOCK)
                AS_ONE_VECTOR for (int k = 0; k < BLOCK; k++) {
                    const ELEMENT read = terms[row * width + column + k];
                    const ELEMENT term = k < width - column ? read : identity;
                    ELEMENT best = slots[row * BLOCK + k];
                    int place = FIND_INDEX ? places[row * BLOCK + k] : 0;
                    TAKE(best, place, term, column + k)
                    slots[row * BLOCK + k] = best;
                    if (FIND_INDEX) places[row * BLOCK + k] = place;
                }
            }
        JOIN_PAIRS(4 * rows, terms, other_places, slots, places)
        JOIN_PAIRS(2 * rows, slots, places, terms, other_places)
        JOIN_PAIRS(rows, total, other_places, slots, places)
        if (FIND_INDEX) FOR_LANES(rows) places[lane] = other_places[lane];
#endif
        count = rows;
#if FIND_INDEX
        STORE(i64, places, out_index, LAYOUT(LAYOUTS - 1))
#else
        STORE(ELEMENT, total, out, LAYOUT(LAYOUTS - 1))
#endif
    }
}
