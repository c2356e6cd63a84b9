// What both shapes of matmul share: the arithmetic, and which part of the work a group has.
// The includer defines ROWS and COLUMNS, the size of a tile of the result.

#include "tasks.h"

#if KIND == 'c'
DEVICE sum_t zero(void) {
    sum_t z = {0, 0};
    return z;
}
#else
DEVICE sum_t zero(void) { return 0; }
#endif

DEVICE sum_t multiply_add(sum_t a, sum_t b, sum_t sum) {
#if KIND == 'b'
    return sum | (a & b);
#elif KIND == 'u'
    return sum + 1u * a * b;  // unsigned even for types that C would promote to int
#elif KIND == 'f'
    return fma(a, b, sum);
#else
    sum.re = fma(a.re, b.re, fma(-a.im, b.im, sum.re));
    sum.im = fma(a.re, b.im, fma(a.im, b.re, sum.im));
    return sum;
#endif
}

// The words of `sizes`: an (M, K) matrix times a (K, N) one, with K cut into SPLITS runs of SPAN
// terms, then the operands' strides. The result is a contiguous (batch, SPLITS, M, N) array.
enum { M, N, K, SPAN, SPLITS, A_ROW_STRIDE, A_TERM_STRIDE, B_TERM_STRIDE, B_COLUMN_STRIDE, SIZES };

// One tile and one run of terms: where it starts in each array, and how much of it exists.
typedef struct {
    i64 out, a, b;
    int rows, columns, terms;
} job_t;

// Removes a number's last digit in base `extent`, and returns it.
DEVICE i64 take_digit(i64* number, i64 extent) {
    const i64 rest = quotient(*number, extent), digit = *number - rest * extent;
    *number = rest;
    return digit;
}

// `batch` has the extent and the two operands' strides for each batch axis, fastest first.
DEVICE job_t find_job(i64 group, const i64* sizes, const i64* batch) {
    const i64 column = take_digit(&group, (sizes[N] + COLUMNS - 1) / COLUMNS) * COLUMNS;
    const i64 row = take_digit(&group, (sizes[M] + ROWS - 1) / ROWS) * ROWS;
    job_t job;
    job.out = (group * sizes[M] + row) * sizes[N] + column;
    const i64 term = take_digit(&group, sizes[SPLITS]) * sizes[SPAN];
    job.a = row * sizes[A_ROW_STRIDE] + term * sizes[A_TERM_STRIDE];
    job.b = column * sizes[B_COLUMN_STRIDE] + term * sizes[B_TERM_STRIDE];
    _Pragma("unroll") for (int axis = 0; axis < RANK; axis++) {
        const i64 index = take_digit(&group, batch[3 * axis]);
        job.a += index * batch[3 * axis + 1];
        job.b += index * batch[3 * axis + 2];
    }
    job.rows = (int)MIN(sizes[M] - row, ROWS);
    job.columns = (int)MIN(sizes[N] - column, COLUMNS);
    job.terms = (int)MIN(sizes[K] - term, sizes[SPAN]);
    return job;
}
