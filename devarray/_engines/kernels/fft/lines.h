// Reading and writing the lines of an (outer, length, inner) array as complex numbers, whatever
// form they are stored in. Real transforms and inverses then need no passes of their own.

#include "tasks.h"

// The words of a layout. Its strides count real numbers.
enum { OUTER_STRIDE, STRIDE, INNER_STRIDE, FORM, CONJUGATED, LAYOUT_WORDS };
enum { COMPLEX, REAL, HERMITIAN };

typedef struct { i64 outer, index, inner; } place_t;

// Tasks are numbered in row-major order, so that neighbours touch neighbouring memory.
DEVICE place_t find_place(i64 task, i64 per_line, i64 inner) {
    const i64 row = quotient(task, inner), outer = quotient(row, per_line);
    const place_t place = {outer, row - outer * per_line, task - row * inner};
    return place;
}

DEVICE i64 line_start(const i64* layout, place_t place) {
    return place.outer * layout[OUTER_STRIDE] + place.inner * layout[INNER_STRIDE];
}

// A Hermitian line's first and middle elements are their own conjugates.
DEVICE bool is_real(const i64* layout, i64 index, i64 length) {
    return (layout[FORM] == REAL) |
           ((layout[FORM] == HERMITIAN) & ((index == 0) | (2 * index == length)));
}

DEVICE bool is_mirrored(const i64* layout, i64 index, i64 length) {
    return (layout[FORM] == HERMITIAN) & (2 * index > length);
}

DEVICE complex_t load(GLOBAL const real_t* line, const i64* layout, i64 index, i64 length) {
    const bool mirrored = is_mirrored(layout, index, length);
    GLOBAL const real_t* parts = line + (mirrored ? length - index : index) * layout[STRIDE];
    const real_t im = parts[layout[FORM] != REAL];
    const real_t signed_im = mirrored != (layout[CONJUGATED] != 0) ? -im : im;
    return number(parts[0], is_real(layout, index, length) ? 0 : signed_im);
}

DEVICE void store(GLOBAL real_t* line, const i64* layout, i64 index, i64 length, complex_t z) {
    if (is_mirrored(layout, index, length)) return;
    GLOBAL real_t* parts = line + index * layout[STRIDE];
    const real_t im = layout[CONJUGATED] ? -z.im : z.im;
    parts[0] = z.re;
    if (layout[FORM] != REAL) parts[1] = is_real(layout, index, length) ? 0 : im;
}
