// Chunks of several short rows, for the CPU shape; folding.py plans them. The walk's lanes are the
// `rows` of a chunk, and its `count` elements lie row after row in the private arrays. `steps` has
// each layout's stride within a row.

#include "walk.h"

#ifdef __clang__
#define PLAIN_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#else
#define PLAIN_LOOP
#endif
#define FOR_ROWS PLAIN_LOOP for (int row = 0; row < rows; row++)
#define FOR_COLUMNS(step) PLAIN_LOOP for (int column = 0; column < width; column += (step))
#define FOR_BLOCK _Pragma("unroll") for (int k = 0; k < BLOCK; k++)

// All are read before any is written, so that the compiler may move them as one vector.
#define SET_BLOCK(T, to, value)         \
    {                                   \
        T block[BLOCK];                 \
        FOR_BLOCK block[k] = value;     \
        FOR_BLOCK (to)[k] = block[k];   \
    }

// A row's last block runs on into the next row, which is written later. LANES has one to spare.
#define FILL_ROWS(T, lanes, value)                                                        \
    if (width <= BLOCK) {                                                                 \
        const int column = 0;                                                             \
        FOR_ROWS SET_BLOCK(T, lanes + row * width, value)                                 \
    } else                                                                                \
        FOR_ROWS FOR_COLUMNS(BLOCK) SET_BLOCK(T, lanes + row * width + column, value)

// These touch no memory beyond a row, so its last block runs back over the one before.
#define COPY_ROWS(T, to, to_down, to_step, from, from_down, from_step)                    \
    if (width >= BLOCK && (to_step) == 1 && (from_step) == 1)                             \
        FOR_ROWS FOR_COLUMNS(BLOCK) {                                                     \
            const int start = MIN(column, width - BLOCK);                                 \
            SET_BLOCK(T, to + row * (to_down) + start, (from + row * (from_down) + start)[k]) \
        }                                                                                 \
    else                                                                                  \
        FOR_COLUMNS(1) FOR_ROWS                                                           \
            to[row * (to_down) + column * (to_step)] = from[row * (from_down) + column * (from_step)];

#define LOAD_ROWS(T, lanes, pointer, n)                                                   \
    {                                                                                     \
        GLOBAL const T* first = pointer + offset_at(LAYOUT(n) + 1, at);                   \
        const i64 down = LAYOUT(n)[0], step = steps[n];                                   \
        COPY_ROWS(T, lanes, width, 1, first, down, step)                                  \
    }
#define STORE_ROWS(T, lanes, pointer, n)                                                  \
    {                                                                                     \
        GLOBAL T* first = pointer + offset_at(LAYOUT(n) + 1, at);                         \
        const i64 down = LAYOUT(n)[0], step = steps[n];                                   \
        COPY_ROWS(T, first, down, step, lanes, width, 1)                                  \
    }

// The same row throughout a chunk. Its array is declared once, so that most chunks find it filled.
#define DECLARE_ROW(T, lanes) LANE_ARRAY(T, lanes); i64 lanes##_offset = 0; int lanes##_rows = 0;
#define LOAD_ROW(T, lanes, pointer, n)                                                    \
    if (rows != lanes##_rows || offset_at(LAYOUT(n) + 1, at) != lanes##_offset) {         \
        lanes##_rows = rows;                                                              \
        lanes##_offset = offset_at(LAYOUT(n) + 1, at);                                    \
        GLOBAL const T* first = pointer + lanes##_offset;                                 \
        T one[WIDEST + BLOCK];                                                            \
        FOR_COLUMNS(BLOCK) SET_BLOCK(T, one + column, first[MIN(column + k, width - 1) * steps[n]]) \
        FILL_ROWS(T, lanes, (one + column)[k])                                            \
    }

// One value for each row.
#define LOAD_COLUMN(T, lanes, pointer, n)                                                 \
    {                                                                                     \
        GLOBAL const T* first = pointer + offset_at(LAYOUT(n) + 1, at);                   \
        const i64 down = LAYOUT(n)[0];                                                    \
        FILL_ROWS(T, lanes, first[row * down])                                            \
    }

#define LOAD_RAMPS(lanes, seed, n)                                                        \
    {                                                                                     \
        const i64 first = *(seed) + offset_at(LAYOUT(n) + 1, at);                         \
        const i64 down = LAYOUT(n)[0], step = steps[n];                                   \
        FILL_ROWS(i64, lanes, first + row * down + column * step + k * step)              \
    }
