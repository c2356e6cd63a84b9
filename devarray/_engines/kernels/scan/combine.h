// The scan's COMBINE. A complex 1 is no identity, as it gives an infinite factor a part that is NaN.
// So products start from 1 - 0i, which is never multiplied.

#if SKIPS_IDENTITY
DEVICE bool is_identity(ELEMENT z) { return z.re == 1 && z.im == 0 && signbit(z.im); }

DEVICE ELEMENT multiply_factors(ELEMENT a, ELEMENT b) {
    if (is_identity(a)) return b;
    if (is_identity(b)) return a;
    return COMBINE(a, b);
}

#undef COMBINE
#define COMBINE multiply_factors
#endif

#include "accumulate.h"
