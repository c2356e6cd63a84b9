// Reducing segments of the rows of (rows, width) values, in an order that the shapes alone decide.
// There are no atomics and no barriers: each task has results of its own.
//
// By codes: each task of `fill_tables` reduces some rows into a table, with a cell for each segment
// and column, and `combine_blocks` merges the tables.
//
// By runs: `combine_blocks` builds a pyramid, each row of which stands for FAN_IN rows of the level
// below. Any run is then a few rows of each level, so the longest takes little more than the rest.
// If there is an `order`, the rows of `values` are read through it.

#include "prefetch.h"
#include "tasks.h"
#include "partials.h"

#if SOURCE_IS_BOOL
#define VALUE(row, column) (TOTAL)(values[(row) * strides[0] + (column) * strides[1]] != 0)
#else
#define VALUE(row, column) values[(row) * strides[0] + (column) * strides[1]]
#endif
#define BLOCKS(rows) (((rows) + FAN_IN - 1) / FAN_IN)

#define ABSORB_VALUES(first, last) \
    for (i64 row = first; row < last; row++) \
    absorb(total, extra, VALUE(order ? order[row] : row, column), NO_EXTRA)
#define ABSORB_PARTIALS(first, last)                                    \
    for (i64 row = first; row < last; row++)                            \
    absorb(total, extra, TOTAL_OF(partials, row * width + column), EXTRA_OF(partials, row * width + column))

#define ADD_TO_TABLE(cell, value)                                                  \
    {                                                                              \
        const i64 at = cell;                                                       \
        TOTAL total = TOTAL_OF(table, at), extra = EXTRA_OF(table, at);            \
        absorb(&total, &extra, value, NO_EXTRA);                                   \
        STORE_PARTIAL(table, at, total, extra)                                     \
    }

#define CODE(row) (codes ? codes[row] : (i64)narrow_codes[row])

// Fetching a large table's cells crowds out the CPU's own fetching of the rows.
#define FILL_COLUMN(codes)                                                                 \
    FOR_SHARE(row, rows, share, count) {                                                   \
        i64 code = codes[row];                                                             \
        if (segments > CACHED_SEGMENTS) {                                                  \
            PREFETCH(codes + row + 4 * ROWS_AHEAD);                                        \
            PREFETCH(values + (row + 4 * ROWS_AHEAD) * strides[0]);                        \
            PREFETCH(table + (i64)codes[MIN(row + ROWS_AHEAD, rows - 1)] * WORDS);         \
        }                                                                                  \
        if ((u64)code >= (u64)segments && (u64)(code += segments) >= (u64)segments) continue; \
        ADD_TO_TABLE(code, VALUE(row, 0))                                                  \
    }

// A task takes a share of the rows, and a band of `lanes` columns. The codes are checked only so
// that no change to them from outside can send a write astray.
KERNEL void fill_tables(GLOBAL TOTAL* tables, GLOBAL const SOURCE* values, GLOBAL const i64* codes,
                        GLOBAL const i32* narrow_codes, i64 rows, i64 width, const i64 strides[2],
                        i64 segments, i64 count, i64 lanes) {
    START(nothing, no_error);
#if IS_SUM
    nothing = 0;  // and not -0, which a segment without rows would keep
#endif
    const i64 bands = (width + lanes - 1) / lanes;
    FOR_TASKS(task, count * bands) {
        const i64 share = quotient(task, bands), first = (task - share * bands) * lanes;
        const i64 last = MIN(first + lanes, width);
        GLOBAL TOTAL* table = tables + share * segments * width * WORDS;
        for (i64 code = 0; code < segments; code++)
            for (i64 column = first; column < last; column++)
                STORE_PARTIAL(table, code * width + column, nothing, no_error)
        if (CPU_SHAPE && width == 1) {
            if (codes)
                FILL_COLUMN(codes)
            else
                FILL_COLUMN(narrow_codes)
            continue;
        }
        FOR_SHARE(row, rows, share, count) {
            const i64 code = CODE(row) + (CODE(row) < 0 ? segments : 0);
            if ((u64)code < (u64)segments)
                for (i64 column = first; column < last; column++)
                    ADD_TO_TABLE(code * width + column, VALUE(row, column))
        }
    }
}

// Combines each FAN_IN rows of `values`, or else of `partials`, into one of `out` or of `above`.
KERNEL void combine_blocks(GLOBAL OUT* out, GLOBAL TOTAL* above, GLOBAL const SOURCE* values,
                           GLOBAL const i64* order, GLOBAL const TOTAL* partials, i64 rows,
                           i64 width, const i64 strides[2]) {
    FOR_TASKS(task, BLOCKS(rows) * width) {
        const i64 block = rows <= FAN_IN ? 0 : width == 1 ? task : quotient(task, width);
        const i64 column = task - block * width;
        const i64 first = block * FAN_IN, last = MIN(first + FAN_IN, rows);
        START(own_total, own_extra);
        TOTAL *total = &own_total, *extra = &own_extra;
        if (values)
            ABSORB_VALUES(first, last);
        else
            ABSORB_PARTIALS(first, last);
        if (out)
            out[task] = finished(own_total, own_extra);
        else
            STORE_PARTIAL(above, task, own_total, own_extra)
    }
}

// `partials` is the pyramid: its levels one after another, from the lowest.
DEVICE void absorb_range(TOTAL* total, TOTAL* extra, GLOBAL const SOURCE* values,
                         GLOBAL const i64* order, GLOBAL const TOTAL* partials, i64 rows, i64 width,
                         const i64* strides, i64 column, i64 first, i64 last) {
    const TOTAL identity = IDENTITY;
    for (int level = 0; first < last; level++) {
        // The whole blocks between `up` and `down` are left to the next level.
        const i64 up = last - first <= FAN_IN ? last : BLOCKS(first) * FAN_IN;
        const i64 down = MAX(up, last / FAN_IN * FAN_IN);
        if (level) {
            ABSORB_PARTIALS(first, up);
            ABSORB_PARTIALS(down, last);
            partials += rows * width * WORDS;
        } else {
            ABSORB_VALUES(first, up);
            ABSORB_VALUES(down, last);
        }
        rows = BLOCKS(rows);
        first = up / FAN_IN;
        last = down / FAN_IN;
    }
}

KERNEL void reduce_runs(GLOBAL OUT* out, GLOBAL const SOURCE* values, GLOBAL const i64* order,
                        GLOBAL const TOTAL* pyramid, GLOBAL const i64* starts, i64 rows, i64 width,
                        const i64 strides[2], i64 runs) {
    FOR_TASKS(task, runs * width) {
        const i64 run = width == 1 ? task : quotient(task, width), first = starts[run];
        const i64 last = run + 1 < runs ? MAX(starts[run + 1], first + 1) : rows;
        START(total, extra);
        absorb_range(&total, &extra, values, order, pyramid, rows, width, strides,
                     task - run * width, first, last);
        out[task] = finished(total, extra);
    }
}

#if IS_SUM
// A task takes `stretch` rows of a column, starting from what its first row's run holds before it.
KERNEL void running_sums(GLOBAL OUT* out, GLOBAL const SOURCE* values, GLOBAL const TOTAL* pyramid,
                         GLOBAL const i64* starts, i64 rows, i64 width, const i64 strides[2],
                         i64 runs, i64 stretch) {
    FOR_TASKS(task, (rows + stretch - 1) / stretch * width) {
        const i64 part = quotient(task, width), column = task - part * width, first = part * stretch;
        i64 run = 0;
        for (i64 span = runs; span > 1; span -= span / 2)
            run += starts[run + span / 2] <= first ? span / 2 : 0;
        START(total, extra);
        absorb_range(&total, &extra, values, 0, pyramid, rows, width, strides, column, starts[run],
                     first);
        for (i64 row = first, last = MIN(first + stretch, rows); row < last; row++) {
            if (run + 1 < runs && starts[run + 1] == row) {
                run++;
                total = identity;
                extra = NO_EXTRA;
            }
            absorb(&total, &extra, VALUE(row, column), NO_EXTRA);
            out[row * width + column] = finished(total, extra);
        }
    }
}
#endif
