// A partial result: a TOTAL, and with WORDS of 2 an `extra` one that keeps it exact or in range.
//
// A COMPENSATED sum's extra is its rounding error so far. A SCALED product's is a power of two.
// They are two variables, not a struct, for Mesa's sake: see dialect.h.

@functions@

#if COMPENSATED

#define NO_EXTRA (-(TOTAL)0)  // which the compiler need not add

// An infinite sum has no error to add, and adding one of 0 would turn a sum of -0 into 0.
DEVICE bool counts(TOTAL error) { return error != 0 && error - error == 0; }

DEVICE void absorb(TOTAL* total, TOTAL* extra, TOTAL value, TOTAL its_extra) {
    const TOTAL sum = *total + value, taken = sum - *total;  // Knuth's two-sum
    const TOTAL error = *extra + (((*total - (sum - taken)) + (value - taken)) + its_extra);
    *total = sum;
    *extra = error;
    if (sizeof(TOTAL) == 4 && counts(error)) {  // or many errors' own sum would go astray
        *total = sum + error;
        *extra = error - (*total - sum);
    }
}

DEVICE OUT finished(TOTAL total, TOTAL extra) { return counts(extra) ? total + extra : total; }

#elif SCALED

#if IS_COMPLEX
#define FOR_PARTS(x, function, argument) (x).re = function((x).re, argument), (x).im = function((x).im, argument)
#define SIZE_OF(x) MAX(fabs((x).re), fabs((x).im))
#define EXPONENT(extra) (extra).re
DEVICE TOTAL no_extra(void) {
    const TOTAL zero = {0, 0};
    return zero;
}
#define NO_EXTRA no_extra()
#else
#define FOR_PARTS(x, function, argument) (x) = function(x, argument)
#define SIZE_OF(x) fabs(x)
#define EXPONENT(extra) (extra)
#define NO_EXTRA 0
#endif

// Brings a number near enough to 1 that a product of two stays in range, and returns by how much.
DEVICE int rescale(TOTAL* x) {
    const PART size = SIZE_OF(*x);
    int exponent = 0;
    if (size > 0 && size < INFINITY && (size < 1e-15f || size > 1e15f)) {
        frexp(size, &exponent);
        FOR_PARTS(*x, ldexp, -exponent);
    }
    return exponent;
}

DEVICE void absorb(TOTAL* total, TOTAL* extra, TOTAL value, TOTAL its_extra) {
    const int exponent = rescale(total) + rescale(&value);
    EXPONENT(*extra) += EXPONENT(its_extra) + exponent;
    *total = COMBINE(*total, value);
}

DEVICE OUT finished(TOTAL total, TOTAL extra) {
    FOR_PARTS(total, ldexp, (int)MAX(-4096, MIN(EXPONENT(extra), 4096)));
    return total;
}

#else

#define NO_EXTRA identity

DEVICE void absorb(TOTAL* total, TOTAL* extra, TOTAL value, TOTAL its_extra) {
    *total = COMBINE(*total, value);
}

DEVICE OUT finished(TOTAL total, TOTAL extra) { return total; }

#endif

#define START(total, extra)          \
    const TOTAL identity = IDENTITY; \
    TOTAL total = identity, extra = NO_EXTRA

// Stored partial results are WORDS apart.
#define TOTAL_OF(partials, n) (partials)[(n) * WORDS]
#define EXTRA_OF(partials, n) (partials)[(n) * WORDS + WORDS - 1]
#define STORE_PARTIAL(partials, n, total, extra) \
    {                                            \
        if (WORDS > 1) EXTRA_OF(partials, n) = extra; \
        TOTAL_OF(partials, n) = total;           \
    }
