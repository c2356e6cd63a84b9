// Functions of complex numbers. Included once a dtype, with T, R, F(name), RF(name) and BITS.

DEVICE T F(make)(R re, R im) {
    T z = {re, im};
    return z;
}

DEVICE T F(add)(T a, T b) { return F(make)(a.re + b.re, a.im + b.im); }
DEVICE T F(subtract)(T a, T b) { return F(make)(a.re - b.re, a.im - b.im); }

DEVICE T F(multiply)(T a, T b) {
    return F(make)(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

DEVICE R F(abs)(T a) { return hypot(a.re, a.im); }

DEVICE T F(divide)(T a, T b) {
    R norm = b.re * b.re + b.im * b.im;
    return F(make)((a.re * b.re + a.im * b.im) / norm, (a.im * b.re - a.re * b.im) / norm);
}

DEVICE bool F(isnan)(T a) { return a.re != a.re || a.im != a.im; }

// Complex numbers are ordered by real part, then imaginary part. NaNs are unordered.
DEVICE bool F(less)(T a, T b) {
    return a.re == b.re ? a.im < b.im : a.re < b.re && a.im == a.im && b.im == b.im;
}

DEVICE bool F(less_equal)(T a, T b) { return a.re == b.re ? a.im <= b.im : F(less)(a, b); }
DEVICE T F(maximum)(T a, T b) { return F(isnan)(a) || F(less_equal)(b, a) ? a : b; }
DEVICE T F(minimum)(T a, T b) { return F(isnan)(a) || F(less_equal)(a, b) ? a : b; }
