// Transforms of many short lines on a CPU, one in each lane of its vectors. Any number of groups; no
// barriers.
//
// A task copies LANES neighbours of the `width` lines into a panel, takes that through Stockham's
// passes while it is in the cache, and copies it out. A long line takes two launches: folded into
// `width` columns, those are transformed and turned, and then the rows are. Of a real transform's,
// half are the conjugates of the others, so one of the launches takes only the first `taken`.

#include "prefetch.h"

#if SINGLE_PRECISION && defined(__AVX512F__)
#define LANES 16
#define REVERSED sfedcba9876543210
#elif SINGLE_PRECISION || defined(__AVX512F__)
#define LANES 8
#define REVERSED s76543210
#else
#define LANES 4
#define REVERSED s3210
#endif

#include "butterflies.h"
#include "lines.h"

typedef part_t __attribute__((aligned(sizeof(real_t)))) unaligned_t;
#define VECTOR(pointer) (*(GLOBAL unaligned_t*)(pointer))
#define LANE(part) ((GLOBAL real_t*)&(part))[lane]
#define EVENS(a, b) (part_t)((a).even, (b).even)
#define ODDS(a, b) (part_t)((a).odd, (b).odd)

// A processor does not foresee long strides. So a task asks for a quarter of the next four panels.
#define FETCH_LATER_PANELS(place, direction) \
    if ((first / LANES + index) % 4 == 0) UNROLLED(n, 2, 10) PREFETCH((place) + (direction) * n * LANES);

// A struct that is assigned whole is copied in narrower pieces than its vectors.
DEVICE value_t get(GLOBAL const value_t* from) { return make(from->re, from->im); }
DEVICE void put(GLOBAL value_t* to, value_t z) { to->re = z.re, to->im = z.im; }

DEVICE void transpose(part_t* rows) {
    UNROLLED(round, 0, 4) {
        if (1 << round >= LANES) continue;
        part_t next[LANES];
        UNROLLED(n, 0, LANES / 2) {
            next[n] = EVENS(rows[2 * n], rows[2 * n + 1]);
            next[n + LANES / 2] = ODDS(rows[2 * n], rows[2 * n + 1]);
        }
        UNROLLED(n, 0, LANES) rows[n] = next[n];
    }
}

// Names the place of a panel's lines in memory. Of a folded line, lane `first` starts at `first`.
#define FIND_LINES(pointer)                                                                       \
    const bool is_whole = count == LANES, has_pairs = layout[FORM] != REAL;               \
    const bool is_halved = layout[FORM] == HERMITIAN && !is_folded;                               \
    const i64 step = is_folded ? width : 1, stride = layout[STRIDE], whole = length * step;       \
    const i64 apart = is_folded ? 0 : layout[INNER_STRIDE], start = is_folded ? first : 0;        \
    const bool has_dense_lanes = is_whole && (is_folded ? stride : apart) == 1 + has_pairs;       \
    const bool has_dense_lines = is_whole && !is_folded && stride == 1 + has_pairs;               \
    const int stored = is_halved ? length / 2 + 1 : length, per_vector = LANES >> has_pairs;      \
    const real_t sign = layout[CONJUGATED] ? -1 : 1;                                              \
    pointer += first * apart;
#define DROP_IMAGINARY_ENDS panel[0].im = panel[length % 2 ? 0 : length / 2].im = 0;
#define IS_STORED_AS_IT_IS(at) \
    (layout[FORM] != HERMITIAN || is_halved || ((at) > 0 && 2 * ((at) + LANES - 1) < whole))

OUTLINED void load_panel(GLOBAL value_t* panel, GLOBAL const real_t* lines, const i64* layout,
                         i64 is_folded, int length, i64 first, int count, i64 width) {
    FIND_LINES(lines)
    int index = 0;
    for (; has_dense_lines && index + per_vector <= stored; index += per_vector) {
        part_t rows[LANES];
        UNROLLED(lane, 0, LANES) {
            rows[lane] = VECTOR(lines + lane * apart + index * stride);
            PREFETCH(lines + lane * apart + index * stride + 2 * LANES);
        }
        transpose(rows);
        if (has_pairs) UNROLLED(n, 0, LANES / 2) put(panel + index + n, make(rows[2 * n], rows[2 * n + 1] * sign));
        else UNROLLED(n, 0, LANES) put(panel + index + n, make(rows[n], 0));
    }
    for (; index < stored; index++) {
        const i64 at = start + index * step;
        const bool is_reversed = is_folded && is_mirrored(layout, at, whole);
        GLOBAL const real_t* from = lines + (is_reversed ? whole - at - LANES + 1 : at) * stride;
        FETCH_LATER_PANELS(from, is_reversed ? -1 : 1)
        if (has_dense_lanes && !has_pairs)
            put(panel + index, make(VECTOR(from), 0));
        else if (has_dense_lanes && (is_reversed || IS_STORED_AS_IT_IS(at))) {
            const part_t a = VECTOR(from), b = VECTOR(from + LANES);
            const part_t real = EVENS(a, b), imaginary = ODDS(a, b) * sign;
            put(panel + index, is_reversed ? make(real.REVERSED, -imaginary.REVERSED) : make(real, imaginary));
        } else {
            put(panel + index, make(0, 0));
            for (int lane = 0; lane < count; lane++) {
                const complex_t z = load(lines + lane * apart, layout, at + lane * is_folded, whole);
                LANE(panel[index].re) = z.re, LANE(panel[index].im) = z.im;
            }
        }
    }
    if (is_halved) DROP_IMAGINARY_ENDS
    for (; index < length; index++) put(panel + index, make(panel[length - index].re, -panel[length - index].im));
}

OUTLINED void store_panel(GLOBAL value_t* panel, GLOBAL real_t* lines, const i64* layout,
                          i64 is_folded, int length, i64 first, int count, i64 width, real_t scale) {
    FIND_LINES(lines)
    int index = 0;
    for (; has_dense_lines && index + per_vector <= stored; index += per_vector) {
        part_t rows[LANES];
        if (has_pairs)
            UNROLLED(n, 0, LANES / 2) rows[2 * n] = panel[index + n].re, rows[2 * n + 1] = panel[index + n].im * sign;
        else
            UNROLLED(n, 0, LANES) rows[n] = panel[index + n].re;
        transpose(rows);
        UNROLLED(lane, 0, LANES) {
            VECTOR(lines + lane * apart + index * stride) = rows[lane] * scale;
            PREFETCH(lines + lane * apart + index * stride + 2 * LANES);
        }
    }
    for (; index < stored; index++) {
        const i64 at = start + index * step;
        const bool is_reversed = is_folded && is_mirrored(layout, at, whole);
        GLOBAL real_t* to = lines + (is_reversed ? whole - at - LANES + 1 : at) * stride;
        FETCH_LATER_PANELS(to, is_reversed ? -1 : 1)
        value_t z = make(panel[index].re * scale, panel[index].im * (scale * sign));
        if (has_dense_lanes && !has_pairs)
            VECTOR(to) = z.re;
        else if (has_dense_lanes && (is_reversed || IS_STORED_AS_IT_IS(at))) {
            if (is_reversed) z = make(z.re.REVERSED, -z.im.REVERSED);
            part_t a, b;
            a.even = z.re.lo, a.odd = z.im.lo, b.even = z.re.hi, b.odd = z.im.hi;
            VECTOR(to) = a, VECTOR(to + LANES) = b;
        } else
            for (int lane = 0; lane < count; lane++) {
                const i64 place = at + lane * is_folded, mirror = is_mirrored(layout, place, whole);
                const real_t real = LANE(panel[index].re) * scale, imaginary = LANE(panel[index].im) * scale;
                store(lines + lane * apart, layout, mirror ? whole - place : place, whole,
                      number(real, mirror ? -imaginary : imaginary));
            }
    }
}

// Merges transforms of length `done`, `radix` at a time.
DEVICE void merge(GLOBAL value_t* to, GLOBAL const value_t* from, GLOBAL const complex_t* roots,
                  int length, int done, const int radix) {
    const int apart = length / radix, merges = apart / done;
    for (int n = 0; n < merges; n++)
        for (int frequency = 0; frequency < done; frequency++) {
            value_t z[LARGEST_RADIX];
            UNROLLED(j, 0, radix) z[j] = get(from + n * done + frequency + j * apart);
            if (frequency != 0) {
                UNROLLED(j, 1, radix) z[j] = turned(z[j], roots[j * frequency * merges]);
            }
            butterfly(z, radix);
            UNROLLED(j, 0, radix) put(to + (n * radix + j) * done + frequency, z[j]);
        }
}

// Writes the first powers of a root of unity.
OUTLINED void find_powers(GLOBAL complex_t* powers, int count, i64 turn, i64 order) {
    for (int n = 0; n < count; n++) powers[n] = root(n * turn, order);
}

// `radices` has four bits for each pass. Each group has room in `scratch` for four panels.
KERNEL void transform(GLOBAL real_t* out, const i64 out_layout[LAYOUT_WORDS],
                      GLOBAL const real_t* source, const i64 source_layout[LAYOUT_WORDS],
                      GLOBAL u8* scratch, i64 outer, i64 length, i64 width, i64 taken,
                      i64 radices, i64 folds_source, i64 folds_out, i64 scale) {
    GLOBAL value_t *panel = (GLOBAL value_t*)scratch + GROUP_ID * 4 * length, *spare = panel + length;
    GLOBAL value_t* lane_turns = spare + length;
    GLOBAL complex_t *roots = (GLOBAL complex_t*)(lane_turns + length), *turns = roots + length;
    find_powers(roots, length, 1, length);
    for (int lane = 0; folds_source && lane < LANES; lane++) {
        find_powers(turns, length, lane, length * width);
        for (int n = 0; n < length; n++) LANE(lane_turns[n].re) = turns[n].re, LANE(lane_turns[n].im) = turns[n].im;
    }

    const int kept = source_layout[FORM] == REAL ? length / 2 + 1 : length;
    const i64 panels = (taken + LANES - 1) / LANES;
    FOR_TASKS(task, outer * panels) {
        const i64 line = quotient(task, panels), first = (task - line * panels) * LANES;
        const int count = MIN(taken - first, LANES);
        load_panel(panel, source + line * source_layout[OUTER_STRIDE], source_layout, folds_source,
                   length, first, count, width);
        int done = 1;
        for (i64 left = radices; left; done *= left & 15, left >>= 4) {
#define CASE(RADIX) case RADIX: merge(spare, panel, roots, length, done, RADIX); break;
            switch (left & 15) { CASE(2) CASE(3) CASE(4) CASE(5) CASE(7) CASE(8) }
            GLOBAL value_t* merged = spare;
            spare = panel, panel = merged;
        }
        if (folds_source) {
            find_powers(turns, kept, first, length * width);
            for (int n = 1; n < kept; n++)
                put(panel + n, multiply(get(panel + n), turned(get(lane_turns + n), turns[n])));
        } else if (out_layout[FORM] == HERMITIAN && !folds_out)
            DROP_IMAGINARY_ENDS
        store_panel(panel, out + line * out_layout[OUTER_STRIDE], out_layout, folds_out,
                    folds_source ? kept : length, first, count, width, FROM_BITS(scale));
    }
}
