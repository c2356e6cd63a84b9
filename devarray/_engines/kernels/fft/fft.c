// Discrete Fourier transforms along the middle axis. Any number of groups; no barriers.
// Scale factors arrive as the bits of a real_t.

#include "butterflies.h"
#include "lines.h"

// Merges `radix` transforms of length `done` into one: this call makes `radix` of its elements.
DEVICE void merge(GLOBAL real_t* to, const i64* to_layout, GLOBAL const real_t* from,
                  const i64* from_layout, i64 index, i64 per_line, i64 done, real_t scale,
                  const int radix) {
    const i64 length = per_line * radix, frequency = index - quotient(index, done) * done;
    complex_t z[LARGEST_RADIX];
    UNROLLED(j, 0, radix) z[j] = load(from, from_layout, index + j * per_line, length);
    if (frequency != 0) {
        UNROLLED(j, 1, radix) z[j] = multiply(z[j], root(j * frequency, done * radix));
    }
    butterfly(z, radix);
    const i64 first = (index - frequency) * radix + frequency;
    UNROLLED(j, 0, radix) store(to, to_layout, first + j * done, length, scaled(z[j], scale));
}

// One pass of Stockham's algorithm, which leaves its output in order. A task is one butterfly.
KERNEL void stockham(GLOBAL real_t* out, const i64 out_layout[LAYOUT_WORDS],
                     GLOBAL const real_t* source, const i64 source_layout[LAYOUT_WORDS],
                     i64 tasks, i64 per_line, i64 inner, i64 done, i64 radix, i64 scale) {
    FOR_TASKS(task, tasks) {
        const place_t place = find_place(task, per_line, inner);
        GLOBAL real_t* to = out + line_start(out_layout, place);
        GLOBAL const real_t* from = source + line_start(source_layout, place);
#define CASE(RADIX)                                                                             \
    case RADIX:                                                                                 \
        merge(to, out_layout, from, source_layout, place.index, per_line, done, FROM_BITS(scale), \
              RADIX);                                                                           \
        break;
        switch ((int)radix) { CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(7) CASE(8) CASE(16) }
    }
}

// Multiplies the first `length` elements of each line by `factors`, and pads it to `per_line`.
KERNEL void modulate(GLOBAL real_t* out, const i64 out_layout[LAYOUT_WORDS],
                     GLOBAL const real_t* source, const i64 source_layout[LAYOUT_WORDS],
                     i64 tasks, i64 per_line, i64 inner, GLOBAL const complex_t* factors,
                     i64 length, i64 scale) {
    FOR_TASKS(task, tasks) {
        const place_t place = find_place(task, per_line, inner);
        complex_t z = make(0, 0);
        if (place.index < length) {
            z = load(source + line_start(source_layout, place), source_layout, place.index, length);
            z = scaled(multiply(z, factors[place.index]), FROM_BITS(scale));
        }
        store(out + line_start(out_layout, place), out_layout, place.index, per_line, z);
    }
}

// Writes exp(-pi i j^2 / length) for -length < j < length, wrapped around `padded` elements.
KERNEL void make_chirp(GLOBAL complex_t* chirp, i64 length, i64 padded) {
    FOR_TASKS(index, padded) {
        const i64 j = MIN(index, padded - index), order = 2 * length;
        // The square, in two steps so that it never leaves 64 bits.
        const i64 turn = ((j * (j >> 20) % order << 20) + j * (j & 0xfffff)) % order;
        chirp[index] = j < length ? root(turn, order) : make(0, 0);
    }
}
