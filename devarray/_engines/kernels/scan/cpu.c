// Accumulates (outer, length, inner) views along the middle axis in the CPU shape, a segment at a
// time. Any number of groups; no barriers.
//
// With `totals` it writes only each segment's total. With `out` it writes every running value,
// starting from `carries`, the scanned totals. Both are contiguous (outer, segments, inner).
// COLUMNS takes neighbouring lines together; otherwise a task follows one line.

#define RANK 1
#include "walk.h"

@functions@

#include "combine.h"

#define AT(strides, i) ((strides)[0] * row + (strides)[1] * (i) + (strides)[2] * column)
#if SOURCE_IS_BOOL
#define READ(offset) (ELEMENT)(source[offset] != 0)
#else
#define READ(offset) source[offset]
#endif

// The running value, given the sum of the current short run. Without COMPENSATED there is one run.
#if COMPENSATED
#define RUNNING(run) COMBINE(total, SUBTRACT(run, error))
#else
#define RUNNING(run) (run)
#endif

KERNEL void scan(GLOBAL ELEMENT* out, GLOBAL ELEMENT* totals, GLOBAL const SOURCE* source,
                 GLOBAL const ELEMENT* carries, const i64 seed[2], const i64 shape[3],
                 const i64 out_strides[3], const i64 source_strides[3], i64 segment, i64 segments) {
    UNPACK(ELEMENT, identity, seed);
    const ELEMENT no_error = ZERO;
    const i64 inner = shape[2], bands = (inner + LANES - 1) / LANES;
    FOR_TASKS(task, shape[0] * segments * bands) {
        const i64 part = quotient(task, bands), column = (task - part * bands) * LANES;
        const i64 row = quotient(part, segments), start = (part - row * segments) * segment;
        const i64 end = MIN(start + segment, shape[1]), cell = part * inner + column;
        const int resumes = carries && start > 0;
#if COLUMNS
        const int count = (int)MIN(LANES, inner - column);
        ELEMENT total[LANES], error[LANES];
        FOR_LANES(count) {
            total[lane] = resumes ? carries[cell - inner + lane] : identity;
            error[lane] = no_error;
        }
        for (i64 i = start; i < end; i++) {
            FOR_LANES(count) {
                const ELEMENT value = READ(AT(source_strides, i) + lane * source_strides[2]);
                accumulate(total + lane, error + lane, value);
            }
            if (out) FOR_LANES(count) out[AT(out_strides, i) + lane * out_strides[2]] = total[lane];
        }
        if (totals) FOR_LANES(count) totals[cell + lane] = total[lane];
#else
        ELEMENT total = resumes ? carries[cell - inner] : identity, error = no_error;
        i64 i = start;
#if COMPENSATED
        // Short runs start from zero, so the processor overlaps them instead of waiting on one sum.
        for (; i + SHORT_RUN <= end; i += SHORT_RUN) {
            ELEMENT run = identity;
#pragma unroll
            for (int k = 0; k < SHORT_RUN; k++) {
                run = COMBINE(run, READ(AT(source_strides, i + k)));
                if (out) out[AT(out_strides, i + k)] = RUNNING(run);
            }
            accumulate(&total, &error, run);
        }
#endif
        ELEMENT run = COMPENSATED ? identity : total;
        for (; i < end; i++) {
            run = COMBINE(run, READ(AT(source_strides, i)));
            if (out) out[AT(out_strides, i)] = RUNNING(run);
        }
        total = RUNNING(run);
        if (totals) totals[cell] = total;
#endif
    }
}
