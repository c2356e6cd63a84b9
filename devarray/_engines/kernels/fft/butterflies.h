// Roots of unity, and transforms of a few numbers held in registers.

#if SINGLE_PRECISION
#define L(literal) literal##f
#define SERIES_TERMS 5
#define FROM_BITS(word) as_float((u32)(word))
#else
#define L(literal) literal
#define SERIES_TERMS 9
#define FROM_BITS(word) as_double(word)
#endif

#ifdef LANES  // a plain hint would have a loop part unrolled, for good, before its radix is known
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("unroll")
#endif
#define UNROLLED(index, first, end) UNROLL for (int index = first; index < (end); index++)
#define LARGEST_RADIX 16

// A value is a complex number, or with LANES one for each lane of two vectors.
#ifdef LANES
typedef PASTE(VECTOR_OF, LANES) part_t;
typedef struct { part_t re, im; } value_t;
// PoCL may call fma out of line, which keeps a loop from becoming vector code.
#pragma OPENCL FP_CONTRACT ON
#define multiply_add(a, b, c) ((a) * (b) + (c))
#else
typedef real_t part_t;
typedef complex_t value_t;
#define multiply_add fma
#endif

DEVICE complex_t number(real_t re, real_t im) {
    complex_t z = {re, im};
    return z;
}

DEVICE value_t make(part_t re, part_t im) {
    value_t z = {re, im};
    return z;
}

DEVICE value_t add(value_t a, value_t b) { return make(a.re + b.re, a.im + b.im); }
DEVICE value_t subtract(value_t a, value_t b) { return make(a.re - b.re, a.im - b.im); }
DEVICE value_t scaled(value_t a, real_t factor) { return make(a.re * factor, a.im * factor); }

DEVICE value_t multiply(value_t a, value_t b) {
    return make(multiply_add(a.re, b.re, -a.im * b.im), multiply_add(a.re, b.im, a.im * b.re));
}

DEVICE value_t turned(value_t a, complex_t w) { return multiply(a, make(w.re, w.im)); }

// Returns exp(-2 pi i turn / order), for 0 <= turn < order. The angle is folded into the first
// octant in exact integers, where a short series is good to the last place or two on any driver.
DEVICE complex_t root(i64 turn, i64 order) {
    i64 eighths = 8 * turn;
    const bool past_half = eighths > 4 * order;
    eighths = past_half ? 8 * order - eighths : eighths;
    const bool past_quarter = eighths > 2 * order;
    eighths = past_quarter ? 4 * order - eighths : eighths;
    const bool past_eighth = eighths > order;
    eighths = past_eighth ? 2 * order - eighths : eighths;

    const real_t angle = (real_t)eighths * (L(0.78539816339744830962) / (real_t)order);
    const real_t square = angle * angle;
    real_t cosine = 1, sinc = 1;
    UNROLLED(step, 0, SERIES_TERMS) {
        const int power = 2 * (SERIES_TERMS - step);
        cosine = multiply_add(square * (L(-1.0) / (power * (power - 1))), cosine, L(1.0));
        sinc = multiply_add(square * (L(-1.0) / (power * (power + 1))), sinc, L(1.0));
    }
    const real_t re = past_eighth ? angle * sinc : cosine, im = past_eighth ? cosine : angle * sinc;
    return number(past_quarter ? -re : re, past_half ? im : -im);
}

// exp(-2 pi i j / 16)
CONSTANT complex_t SIXTEENTH_ROOTS[] = {
    {L(1.0), L(0.0)},
    {L(0.92387953251128675613), L(-0.38268343236508977173)},
    {L(0.7071067811865475244), L(-0.7071067811865475244)},
    {L(0.38268343236508977173), L(-0.92387953251128675613)},
    {L(0.0), L(-1.0)},
    {L(-0.38268343236508977173), L(-0.92387953251128675613)},
    {L(-0.7071067811865475244), L(-0.7071067811865475244)},
    {L(-0.92387953251128675613), L(-0.38268343236508977173)},
};

// exp(-2 pi i j / radix)
CONSTANT complex_t ODD_ROOTS[] = {
    {L(-0.5), L(-0.86602540378443864676)},  // 1/3
    {L(0.3090169943749474241), L(-0.95105651629515357212)},  // 1/5
    {L(-0.8090169943749474241), L(-0.58778525229247312917)},  // 2/5
    {L(0.62348980185873353053), L(-0.78183148246802980871)},  // 1/7
    {L(-0.22252093395631440429), L(-0.97492791218182360702)},  // 2/7
    {L(-0.90096886790241912624), L(-0.43388373911755812048)},  // 3/7
};

DEVICE complex_t odd_root(int turn, int radix) {
    const int pairs = radix / 2, first = pairs * (pairs - 1) / 2;
    const complex_t z = ODD_ROOTS[first + MIN(turn, radix - turn) - 1];
    return number(z.re, turn > pairs ? -z.im : z.im);
}

// Inputs j and radix - j meet conjugate roots, as do the outputs, which halves the products twice.
DEVICE void odd_butterfly(value_t* z, const int radix) {
    value_t sums[LARGEST_RADIX / 2], differences[LARGEST_RADIX / 2];
    const value_t first = z[0];
    UNROLLED(j, 1, radix / 2 + 1) {
        sums[j] = add(z[j], z[radix - j]);
        differences[j] = subtract(z[j], z[radix - j]);
        z[0] = add(z[0], sums[j]);
    }
    UNROLLED(k, 1, radix / 2 + 1) {
        value_t even = first, odd = make(0, 0);
        UNROLLED(j, 1, radix / 2 + 1) {
            const complex_t w = odd_root(j * k % radix, radix);
            even = make(multiply_add(w.re, sums[j].re, even.re), multiply_add(w.re, sums[j].im, even.im));
            odd = make(multiply_add(-w.im, differences[j].im, odd.re), multiply_add(w.im, differences[j].re, odd.im));
        }
        z[k] = add(even, odd);
        z[radix - k] = subtract(even, odd);
    }
}

// Radix-2 Stockham steps, whose shuffles cost nothing once every index is a constant.
DEVICE void power_of_two_butterfly(value_t* z, const int radix) {
    UNROLLED(step, 0, 4) {
        const int done = 1 << step;
        if (done >= radix) continue;
        value_t next[LARGEST_RADIX];
        UNROLLED(j, 0, radix / 2) {
            const int k = j % done, turn = k * 8 / done;
            value_t odd = z[j + radix / 2];
            if (turn == 4) odd = make(odd.im, -odd.re);
            else if (turn != 0) odd = turned(odd, SIXTEENTH_ROOTS[turn]);
            next[2 * j - k] = add(z[j], odd);
            next[2 * j - k + done] = subtract(z[j], odd);
        }
        UNROLLED(j, 0, radix) z[j] = make(next[j].re, next[j].im);
    }
}

DEVICE void butterfly(value_t* z, const int radix) {
    if (radix % 2) odd_butterfly(z, radix);
    else power_of_two_butterfly(z, radix);
}
