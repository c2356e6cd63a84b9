// Sine, cosine and tangent of a vector V, for real.h.

#define IS_MODERATE(a) (a > -4096 && a < 4096)

// A huge or non-finite lane sends PoCL's whole vector through an argument reduction that is wrong
// for small numbers, so the moderate lanes are always computed apart from the others.
#define SPLIT_BY_SIZE(name, moderate, builtin)            \
    DEVICE V F(name)(V a) {                               \
        V result = moderate(IS_MODERATE(a) ? a : (V)0);   \
        if (all(IS_MODERATE(a))) return result;           \
        return IS_MODERATE(a) ? result : builtin(a);      \
    }

#if BITS == 32

// sin(a + quarters * pi / 2) for moderate a, several times faster than PoCL's built-in.
DEVICE V F(turned_sine)(V a, int quarters) {
    V biased = a * (1 / F(half_pi)) + 0x1.8p23f;  // rounds, and leaves the integer in the low bits
    V turns = biased - 0x1.8p23f;
    PASTE(int, F32_LANES) quadrant = PASTE(as_int, F32_LANES)(biased) + quarters;
    // Pi / 2 in pieces of 12 bits, whose products with the 12 bits of turns are exact.
    V x = a - turns * 0x1.922p0f + turns * 0x1.2aep-18f;
    x = x + turns * 0x1.deap-31f - turns * 0x1.184698p-44f;
    V xx = x * x;  // Taylor series, as x is now within pi / 4
    V odd = -1.0f / 6 + xx * (1.0f / 120 + xx * (-1.0f / 5040 + xx * (1.0f / 362880)));
    V even = 1.0f / 24 + xx * (-1.0f / 720 + xx * (1.0f / 40320 + xx * (-1.0f / 3628800)));
    V sine = a == 0 ? a : x + x * xx * odd, cosine = 1 + xx * (xx * even - 0.5f);
    V result = (quadrant & 1) != 0 ? cosine : sine;
    return (quadrant & 2) != 0 ? -result : result;
}

DEVICE V F(moderate_sin)(V a) { return F(turned_sine)(a, 0); }
DEVICE V F(moderate_cos)(V a) { return F(turned_sine)(a, 1); }
SPLIT_BY_SIZE(vector_sin, F(moderate_sin), sin)
SPLIT_BY_SIZE(vector_cos, F(moderate_cos), cos)

#else

SPLIT_BY_SIZE(vector_sin, sin, sin)
SPLIT_BY_SIZE(vector_cos, cos, cos)

#endif

SPLIT_BY_SIZE(vector_tan, tan, tan)

#undef IS_MODERATE
#undef SPLIT_BY_SIZE
