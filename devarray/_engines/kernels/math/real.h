// Functions of real floats. Included once a dtype, with T, F(name) and BITS defined.

#if BITS == 32
#define AS_BITS as_uint
#else
#define AS_BITS as_ulong
#endif

DEVICE bool F(signbit)(T a) { return AS_BITS(a) >> (BITS - 1); }
DEVICE bool F(isinf)(T a) { return fabs(a) == (T)INFINITY; }
DEVICE bool F(isfinite)(T a) { return fabs(a) < (T)INFINITY; }

DEVICE T F(remainder)(T a, T b) {
    T rest = fmod(a, b);
    if (rest == 0) return copysign((T)0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

DEVICE T F(floor_divide)(T a, T b) {
    if (b == 0 || !F(isfinite)(a) || !F(isfinite)(b)) return a / b;
    T rest = fmod(a, b);
    T quotient = (a - rest) / b;
    if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
    if (quotient == 0) return copysign((T)0, a / b);
    T below = floor(quotient);
    return quotient - below > 0.5f ? below + 1 : below;
}

#undef AS_BITS
