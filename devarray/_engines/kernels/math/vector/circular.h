// The trigonometric functions of a vector, and their inverses.

#ifndef REDUCES_ANY_FLOAT  // see one_lane.h
#define REDUCES_ANY_FLOAT 0
#endif
// Up to here, an angle's remainder is accurate.
#define REDUCIBLE_UP_TO (BITS == 64 ? 0x1p30f : REDUCES_ANY_FLOAT ? INFINITY : 0x1p19f)

// The sine and cosine of what is left of a after the nearest number of quarter turns.
DEVICE WORDS F(quarter_turns)(V a, V* sine, V* cosine) {
#if REDUCES_ANY_FLOAT && BITS == 32
    WORDS turns;
    V x = less_quarter_turns(a, &turns), z = x * x;
#else
    V biased = FMA(a, 1 / HALF_PI_1, ROUNDER), n = biased - ROUNDER;
    V x = FMA(n, -HALF_PI_3, FMA(n, -HALF_PI_2, FMA(n, -HALF_PI_1, a))), z = x * x;
    WORDS turns = TO_WORDS(biased);
#endif
    *sine = a == 0 ? a : FMA(x * z, POLYNOMIAL(z, SIN_TERMS), x);
    *cosine = FMA(z, FMA(z, POLYNOMIAL(z, COS_TERMS), -0.5f), 1);
    return turns;
}

// sin(a + quarters * pi / 2)
DEVICE V F(turned_sine)(V a, U quarters) {
    V sine, cosine;
    WORDS turns = F(quarter_turns)(a, &sine, &cosine) + quarters;
    return F(times_sign_of)((turns & 1) != 0 ? cosine : sine, FROM_WORDS(turns << (BITS - 2)));
}

DEVICE V F(moderate_sin)(V a) { return F(turned_sine)(a, 0); }
DEVICE V F(moderate_cos)(V a) { return F(turned_sine)(a, 1); }
DEVICE V F(moderate_tan)(V a) {
    V sine, cosine;
    MASK is_odd = (F(quarter_turns)(a, &sine, &cosine) & 1) != 0;
    return (is_odd ? -cosine : sine) / (is_odd ? sine : cosine);
}

// Huge angles go to the built-in, whose results for the other lanes may then be wrong.
#ifdef ONE_LANE
#define SPLIT_BY_SIZE(name) \
    DEVICE V F(wide_##name)(V a) { return F(size)(a) > REDUCIBLE_UP_TO ? name(a) : F(moderate_##name)(a); }
#else
#define SPLIT_BY_SIZE(name)                                                       \
    DEVICE V F(wide_##name)(V a) {                                                \
        V result = F(moderate_##name)(a);                                         \
        MASK is_huge = F(size)(a) > REDUCIBLE_UP_TO;                              \
        if (!F(any_lane)(is_huge)) return result;                                 \
        union { V whole; NARROW_VECTOR parts[16 / vec_step(NARROW_VECTOR)]; } u = {a}; \
        for (int k = 0; k < 16 / vec_step(NARROW_VECTOR); k++) u.parts[k] = name(u.parts[k]); \
        return is_huge ? u.whole : result;                                        \
    }
#endif
SPLIT_BY_SIZE(sin) SPLIT_BY_SIZE(cos) SPLIT_BY_SIZE(tan)

DEVICE V F(plus_quarter_turns)(V a, V turns) { return FMA(turns, HALF_PI_1, FMA(turns, HALF_PI_2, a)); }

// The angle is measured from the nearest axis or diagonal.
DEVICE V F(wide_atan2)(V a, V b) {
    V y = F(size)(a), x = F(size)(b);
    MASK is_steep = y > x, is_left = F(times_sign_of)(1, b) < 0;
    V smaller = is_steep ? x : y, larger = is_steep ? y : x;
    MASK is_diagonal = smaller + smaller > larger || (smaller == UNBOUNDED && larger == UNBOUNDED);
    V scale = larger > F(huge) ? (V)0.5f : (V)1;
    V t = (is_diagonal ? (smaller - larger) * scale : smaller) /
          (is_diagonal ? FMA(smaller, scale, larger * scale) : larger);
    t = smaller == larger ? (V)0 : t;  // as two zeros or two infinities are
    V z = t * t, angle = FMA(t * z, POLYNOMIAL(z, ATAN_TERMS), t);
    V turns = is_diagonal ? (V)0.5f : is_steep ? (V)1 : (V)0;
    angle = F(plus_quarter_turns)(is_steep != is_left ? -angle : angle, is_left ? 2 - turns : turns);
    return F(times_sign_of)(angle, a);
}

DEVICE V F(wide_atan)(V a) { return F(wide_atan2)(a, 1); }

// asin x up to x = 1 / 2, and beyond that acos x, which is twice the asin of sqrt((1 - x) / 2).
DEVICE V F(nearer_arc)(V x) {
    MASK is_small = x <= 0.5f;
    V z = is_small ? x * x : FMA(x, -0.5f, 0.5f), t = is_small ? x : 2 * F(root)(z);
    return FMA(t * z, POLYNOMIAL(z, ASIN_TERMS), t);
}

DEVICE V F(wide_asin)(V a) {
    V arc = F(nearer_arc)(F(size)(a));
    return F(times_sign_of)(F(size)(a) <= 0.5f ? arc : F(plus_quarter_turns)(-arc, 1), a);
}

DEVICE V F(wide_acos)(V a) {
    V arc = F(times_sign_of)(F(nearer_arc)(F(size)(a)), a);
    return a > 0.5f ? arc : a < -0.5f ? F(plus_quarter_turns)(arc, 2) : F(plus_quarter_turns)(-arc, 1);
}
