// Functions of complex numbers. Included once a dtype, with T, R, F(name) and RF(name) defined.
// No intermediate overflows or underflows unless the result does, products aside.

DEVICE T F(make)(R re, R im) {
    T z = {re, im};
    return z;
}

DEVICE T F(scale)(T a, R factor) { return F(make)(a.re * factor, a.im * factor); }
DEVICE T F(add)(T a, T b) { return F(make)(a.re + b.re, a.im + b.im); }
DEVICE T F(subtract)(T a, T b) { return F(make)(a.re - b.re, a.im - b.im); }

DEVICE T F(multiply)(T a, T b) {
    return F(make)(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

DEVICE bool F(iszero)(T a) { return a.re == 0 && a.im == 0; }
DEVICE bool F(isnan)(T a) { return a.re != a.re || a.im != a.im; }
DEVICE bool F(isinf)(T a) { return RF(isinf)(a.re) || RF(isinf)(a.im); }
DEVICE bool F(isfinite)(T a) { return RF(isfinite)(a.re) && RF(isfinite)(a.im); }

// Complex numbers are ordered by real part, then imaginary part. NaNs are unordered.
DEVICE bool F(less)(T a, T b) {
    return a.re == b.re ? a.im < b.im : a.re < b.re && a.im == a.im && b.im == b.im;
}

DEVICE bool F(less_equal)(T a, T b) { return a.re == b.re ? a.im <= b.im : F(less)(a, b); }
DEVICE T F(maximum)(T a, T b) { return F(isnan)(a) || F(less_equal)(b, a) ? a : b; }
DEVICE T F(minimum)(T a, T b) { return F(isnan)(a) || F(less_equal)(a, b) ? a : b; }

// Whether a number is nearer the real axis than the imaginary one.
DEVICE bool F(is_flat)(T a) { return RF(abs)(a.re) >= RF(abs)(a.im); }
DEVICE R F(larger_part)(T a) { return RF(abs)(F(is_flat)(a) ? a.re : a.im); }
DEVICE R F(smaller_part)(T a) { return RF(abs)(F(is_flat)(a) ? a.im : a.re); }

// An even power of two that moves a number away from both ends of the range.
DEVICE R F(moderating_scale)(T a) {
    R size = F(larger_part)(a);
    return size > RF(huge) ? (R)0.0625f : size < RF(tiny) ? 1 / (RF(epsilon) * RF(epsilon)) : 1;
}

DEVICE R F(abs)(T a) {
    R larger = F(larger_part)(a), ratio = F(smaller_part)(a) / larger;
    R length = larger * RF(sqrt)(1 + ratio * ratio);
    return F(isinf)(a) ? (R)INFINITY : F(iszero)(a) ? 0 : length;
}

DEVICE T F(sign)(T a) {
    if (F(iszero)(a)) return F(make)(0, 0);
    if (F(isnan)(a) || RF(isinf)(F(smaller_part)(a))) return F(make)(NAN, NAN);
    if (RF(isinf)(a.re)) return F(make)(RF(sign)(a.re), 0);
    if (RF(isinf)(a.im)) return F(make)(0, RF(sign)(a.im));
    a = F(scale)(a, F(moderating_scale)(a));
    R length = F(abs)(a);
    return F(make)(a.re / length, a.im / length);
}

// Smith's method, which divides through by the divisor's larger part instead of squaring it.
DEVICE T F(divide)(T a, T b) {
    R a_scale = F(moderating_scale)(a), b_scale = F(moderating_scale)(b);
    a = F(scale)(a, a_scale);
    b = F(scale)(b, b_scale);
    bool is_flat = F(is_flat)(b);
    R larger = is_flat ? b.re : b.im, smaller = is_flat ? b.im : b.re;
    R ratio = smaller / larger;
    R re = is_flat ? a.re + a.im * ratio : a.re * ratio + a.im;
    R im = is_flat ? a.im - a.re * ratio : a.im * ratio - a.re;
    R inverse = 1 / (larger + smaller * ratio);
    if (F(iszero)(b)) return F(scale)(a, INFINITY);
    return F(scale)(F(make)(re * inverse, im * inverse), b_scale / a_scale);
}

DEVICE T F(sqrt)(T a) {
    if (RF(isinf)(a.im)) return F(make)(INFINITY, a.im);
    if (F(iszero)(a)) return F(make)(0, a.im);
    R scale = F(moderating_scale)(a);
    R unscale = scale < 1 ? 4 : scale > 1 ? RF(epsilon) : 1;
    T z = F(scale)(a, scale);
    R larger = RF(sqrt)((RF(abs)(z.re) + F(abs)(z)) / 2) * unscale;
    R smaller = RF(abs)(a.im) / (2 * larger);
    if (a.re < 0) return F(make)(smaller, RF(copysign)(larger, a.im));
    return F(make)(larger, RF(copysign)(smaller, a.im));
}

#include "transcendental.h"
