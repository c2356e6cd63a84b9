// The rest of complex.h: exponentials, logarithms, and the trigonometric and hyperbolic functions.
// Signed zeros choose the side of a branch cut, and non-finite arguments follow the standard.

// A product in which an exact zero outweighs an infinity or a NaN.
DEVICE R F(times)(R a, R b) {
    R product = a * b;
    if (product == product) return product;
    return b == 0 ? (a < 0 ? -b : b) : a == 0 ? a : product;
}

// (re cos a.im, im sin a.im) * boost. The boost is a factor kept apart lest re and im overflow.
DEVICE T F(rotate)(T a, R re, R im, R boost) {
    if (a.re != 0 && !RF(isfinite)(a.im)) return F(make)(RF(isinf)(a.re) ? INFINITY : NAN, NAN);
    return F(make)(F(times)(re, cos(a.im)) * boost, F(times)(boost, F(times)(im, sin(a.im))));
}

DEVICE T F(exp)(T a) {
    if (a.re == -(R)INFINITY && !RF(isfinite)(a.im)) return F(make)(0, 0);
    bool is_large = a.re > RF(exp_limit);
    R growth = exp(is_large ? a.re / 2 : a.re);
    return F(rotate)(a, growth, growth, is_large ? growth : 1);
}

DEVICE T F(expm1)(T a) {
    if (!(RF(abs)(a.re) < 1)) return F(subtract)(F(exp)(a), F(make)(1, 0));
    R excess = expm1(a.re), sine = sin(a.im), cosine = cos(a.im);
    R versine = cosine > 0 ? sine * sine / (1 + cosine) : 1 - cosine;  // without cancellation
    R re = excess * cosine - versine;
    return F(make)(re == 0 ? 0 : re, (excess + 1) * sine);
}

DEVICE R F(log_abs)(T a) {
    R larger = F(larger_part)(a), smaller = F(smaller_part)(a);
    if (larger > 0.5f && larger < 2) {
        return log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2;
    }
    R scale = F(moderating_scale)(a);
    R result = log(F(abs)(F(scale)(a, scale)));
    return scale == 1 ? result : result - log(scale);
}

DEVICE T F(log)(T a) { return F(make)(F(log_abs)(a), atan2(a.im, a.re)); }

DEVICE T F(log1p)(T a) {
    T shifted = F(make)(1 + a.re, a.im);
    bool is_small = F(larger_part)(a) < 0.5f;
    R re = is_small ? log1p(a.re * (2 + a.re) + a.im * a.im) / 2 : F(log_abs)(shifted);
    return F(make)(re, atan2(shifted.im, shifted.re));
}

DEVICE T F(whole_power)(T a, int exponent) {
    u32 size = exponent < 0 ? -exponent : exponent;
    T power = a;
    for (int bit = 30 - (int)clz(size); bit >= 0; bit--) {
        power = F(multiply)(power, power);
        if (size >> bit & 1) power = F(multiply)(power, a);
    }
    return exponent < 0 ? F(divide)(F(make)(1, 0), power) : power;
}

// Small whole exponents multiply, as in NumPy, so that 1j ** 2 is exactly -1.
DEVICE T F(pow)(T a, T b) {
    if (F(iszero)(b)) return F(make)(1, 0);
    if (F(iszero)(a)) return b.re > 0 ? F(make)(0, 0) : F(make)(NAN, NAN);
    if (b.im == 0 && RF(abs)(b.re) < 100 && b.re == (R)(int)b.re) {
        T power = F(whole_power)(a, (int)b.re);
        if (!F(isnan)(power)) return power;  // else a product may have overflowed
    }
    return F(exp)(F(multiply)(b, F(log)(a)));
}

// sinh a, or cosh a.
DEVICE T F(hyperbolic)(T a, bool is_sinh) {
    R sinh_x, cosh_x, boost = 1;
    if (RF(abs)(a.re) > RF(exp_limit)) {
        boost = exp(RF(abs)(a.re) / 2);
        cosh_x = boost / 2;
        sinh_x = RF(copysign)(cosh_x, a.re);
    } else {
        sinh_x = sinh(a.re);
        cosh_x = cosh(a.re);
    }
    return F(rotate)(a, is_sinh ? sinh_x : cosh_x, is_sinh ? cosh_x : sinh_x, boost);
}

DEVICE T F(sinh)(T a) { return F(hyperbolic)(a, true); }
DEVICE T F(cosh)(T a) { return F(hyperbolic)(a, false); }

DEVICE T F(tanh)(T a) {
    R sign = RF(copysign)(1, a.re);
    if (RF(isinf)(a.re)) return F(make)(sign, RF(copysign)(0, a.im));
    if (!RF(isfinite)(a.im)) return F(make)(a.re == 0 ? a.re : NAN, NAN);
    R sinh_x = sinh(a.re), cos_y = cos(a.im), twist = sin(a.im) * cos_y;
    if (RF(abs)(a.re) > 20) return F(make)(sign, twist / sinh_x / sinh_x);
    R norm = sinh_x * sinh_x + cos_y * cos_y;
    return F(make)(sinh_x * RF(sqrt)(1 + sinh_x * sinh_x) / norm, a.im == 0 ? a.im : twist / norm);
}

// Whether 1 is lost beside the number, or it is infinite.
DEVICE bool F(is_far)(T a) { return F(larger_part)(a) > 1 / RF(epsilon) || F(isinf)(a); }

// asin a, or acos a, by W. Kahan's products of square roots, which never cancel.
DEVICE T F(arc)(T a, bool is_asin) {
    if (a.re == 0 && a.im != a.im) return F(make)(is_asin ? a.re : RF(half_pi), a.im);
    R cosine, im;  // the real part of asin has this cosine and the sine a.re, up to one factor
    if (F(is_far)(a)) {
        cosine = RF(abs)(a.im);
        im = F(log_abs)(a) + RF(ln_2);
    } else {
        T below = F(sqrt)(F(make)(1 - a.re, -a.im)), above = F(sqrt)(F(make)(1 + a.re, a.im));
        cosine = below.re * above.re - below.im * above.im;
        im = asinh(below.re * above.im - below.im * above.re);
    }
    im = RF(copysign)(im, a.im);
    return is_asin ? F(make)(atan2(a.re, cosine), im) : F(make)(atan2(cosine, a.re), -im);
}

DEVICE T F(asin)(T a) { return F(arc)(a, true); }
DEVICE T F(acos)(T a) { return F(arc)(a, false); }

DEVICE T F(acosh)(T a) {
    T angle = F(acos)(a);
    return F(make)(RF(abs)(angle.im), RF(copysign)(angle.re, a.im));
}

DEVICE T F(atanh)(T a) {
    R x = RF(abs)(a.re), y = a.im;
    if (x == 0 && y != y) return a;
    R re, im = y != y ? y : RF(copysign)(RF(half_pi), y);
    if (F(isinf)(a)) {
        re = 0;
    } else if (F(is_far)(a)) {
        T inverse = F(divide)(F(make)(1, 0), a);
        re = inverse.re;
        im += inverse.im;
    } else {
        bool is_at_pole = x == 1 && RF(abs)(y) < RF(epsilon);  // where y * y may underflow
        re = is_at_pole ? (RF(ln_2) - log(RF(abs)(y))) / 2
                        : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
        im = atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2;
    }
    return F(make)(RF(copysign)(re, a.re), im);
}

// Exchanging the parts before and after turns an odd hyperbolic function into its circular twin.
DEVICE T F(swap)(T a) { return F(make)(a.im, a.re); }
DEVICE T F(sin)(T a) { return F(swap)(F(sinh)(F(swap)(a))); }
DEVICE T F(tan)(T a) { return F(swap)(F(tanh)(F(swap)(a))); }
DEVICE T F(atan)(T a) { return F(swap)(F(atanh)(F(swap)(a))); }
DEVICE T F(asinh)(T a) { return F(swap)(F(asin)(F(swap)(a))); }
DEVICE T F(cos)(T a) { return F(cosh)(F(make)(-a.im, a.re)); }
