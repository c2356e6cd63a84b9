// Functions of real floats. Included once a dtype, with T, F(name) and BITS defined.

#if BITS == 32
#define LITERAL(digits) digits##f
#define TO_BITS as_uint
#define FROM_BITS as_float
#define SIGN_BIT 0x80000000u
CONSTANT T F(epsilon) = 0x1p-23f;
CONSTANT T F(huge) = 0x1p124f;  // sums of a few numbers below this cannot overflow
CONSTANT T F(tiny) = 0x1p-102f;  // rounding errors of numbers above this cannot underflow
CONSTANT T F(exp_limit) = 88;  // exp is finite below this
#else
#define LITERAL(digits) digits
#define TO_BITS as_ulong
#define FROM_BITS as_double
#define SIGN_BIT ((u64)1 << 63)
CONSTANT T F(epsilon) = 0x1p-52;
CONSTANT T F(huge) = 0x1p1020;
CONSTANT T F(tiny) = 0x1p-969;
CONSTANT T F(exp_limit) = 709;
#endif

CONSTANT T F(half_pi) = LITERAL(1.57079632679489661923);
CONSTANT T F(ln_2) = LITERAL(0.693147180559945309417);
CONSTANT T F(log2_e) = LITERAL(1.44269504088896340736);
CONSTANT T F(log10_e) = LITERAL(0.434294481903251827651);

// These avoid the built-ins, which some drivers do not inline and so cannot vectorise.
DEVICE bool F(signbit)(T a) { return TO_BITS(a) >= SIGN_BIT; }
DEVICE T F(abs)(T a) { return FROM_BITS(TO_BITS(a) & ~SIGN_BIT); }
DEVICE T F(copysign)(T a, T b) { return FROM_BITS(TO_BITS(F(abs)(a)) | (TO_BITS(b) & SIGN_BIT)); }
DEVICE bool F(isinf)(T a) { return F(abs)(a) == (T)INFINITY; }
DEVICE bool F(isfinite)(T a) { return F(abs)(a) < (T)INFINITY; }

DEVICE T F(sign)(T a) { return a != a ? a : (T)((a > 0) - (a < 0)); }

#define V T
#define L F
#define ALL(condition) (condition)
#include "lanewise.h"

#if CPU_SHAPE

#if BITS == 32
#define V float16
#else
#define V double16
#endif
#define L(name) F(name##16)
#define ALL(condition) all(condition)

// A huge or non-finite lane sends PoCL's whole vector through an argument reduction that is wrong
// for small numbers, so the small lanes are computed apart from the others.
#define IS_MODERATE(a) (a > -0x1p20f && a < 0x1p20f)
#define TRIGONOMETRIC(name)                            \
    DEVICE V F(name##16)(V a) {                        \
        V result = name(IS_MODERATE(a) ? a : (V)0);    \
        if (all(IS_MODERATE(a))) return result;        \
        return IS_MODERATE(a) ? result : name(a);      \
    }
TRIGONOMETRIC(sin)
TRIGONOMETRIC(cos)
TRIGONOMETRIC(tan)
#undef IS_MODERATE
#undef TRIGONOMETRIC

#include "lanewise.h"

#endif

#undef LITERAL
#undef TO_BITS
#undef FROM_BITS
#undef SIGN_BIT
