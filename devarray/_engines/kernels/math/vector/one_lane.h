// F(wide_*) on single numbers, for users' kernels, whose loops only the compiler can vectorise.
// Included after real.h, once a dtype, in place of functions.h and for the same reason.
// ON_ONE_LANE(exp) names that function here, or else the built-in.

#if CPU_SHAPE && defined(POCL_DEVICE_ADDRESS_BITS) && (defined(__FMA__) || defined(__ARM_FEATURE_FMA))
#define ONE_LANE
#define ON_ONE_LANE(name) F(wide_##name)

// A call to the built-in for huge angles would keep a loop scalar, so float32 needs none.
#define REDUCES_ANY_FLOAT HAS_FLOAT64
#if REDUCES_ANY_FLOAT && BITS == 32
// From 2^e up, a float is a multiple of 2^(e - 23), so the bits of 2 / pi from 2^(25 - e) up add
// only whole turns. The next 106 bits leave the remainder of any float up to 2^(e + 21) accurate.
DEVICE f32 less_quarter_turns(f32 a, u32* turns) {
#pragma OPENCL FP_CONTRACT ON
    const f64 x = a, size = F(abs)(a);
    f64 high = 0x1.45f306dc9c883p-1, low = -0x1.6b01ec5417056p-55;
    if (size >= 0x1p44) high = 0x1.b727220a94fe1p-23, low = 0x1.d5f47d4d37703p-78;
    if (size >= 0x1p65) high = 0x1.1054a7f09d5f4p-42, low = 0x1.f534ddc0db629p-96;
    if (size >= 0x1p86) high = 0x1.fc2757d1f534ep-64, low = -0x1.1f924eb53361ep-119;
    if (size >= 0x1p107) high = 0x1.7d1f534ddc0dbp-84, low = 0x1.8a5664f10e41p-138;
    const f64 biased = x * high + 0x1.8p52, n = biased - 0x1.8p52, rest = x * high - n;
    *turns = (u32)as_ulong(biased);
    return (f32)((x * low + rest) * 0x1.921fb54442d18p0);
}
#endif

#define V PASTE(T, _lane)
#include "arithmetic.h"
#include "coefficients.h"
#include "exponential.h"
#include "circular.h"
#include "undefine.h"
#undef V

#else
#define ON_ONE_LANE(name) name
#endif
