// The scan's COMBINE. A complex 1 is no identity, as it gives an infinite factor a part that is NaN.
// So products start from 1 + MARK i, which is never multiplied. MARK is a tiny, arbitrary number:
// data often holds 1 + 0i and 1 - 0i, and those must be multiplied.

#if SKIPS_IDENTITY
DEVICE bool is_identity(ELEMENT z) { return z.re == 1 && z.im == MARK; }

DEVICE ELEMENT multiply_factors(ELEMENT a, ELEMENT b) {
    if (is_identity(a)) return b;
    if (is_identity(b)) return a;
    return COMBINE(a, b);
}

#undef COMBINE
#define COMBINE multiply_factors
#endif

#include "accumulate.h"
