// What NVRTC predefines, for g++. Nothing is included, so that a kernel compiles in a moment and
// sees no name that it would not see on a GPU.

typedef __SIZE_TYPE__ size_t;

struct Dimensions { unsigned x; };
extern "C" Dimensions threadIdx, blockIdx, blockDim, gridDim;
extern "C" void __syncthreads();
extern "C" unsigned __shfl_sync(unsigned mask, unsigned value, int from);

#define __global__
#define __device__
#define __forceinline__ inline
#define __shared__ static  // one group runs at a time
#define __launch_bounds__(...)

// Lets the scheduler call a kernel, given the address of each argument as cuLaunchKernel is.
struct Argument {
    void* address;
    template <class T> operator T() const { return *(T*)address; }
};

#define BITS_AS(To, name, From) \
    static inline To name(From value) { return __builtin_bit_cast(To, value); }
BITS_AS(float, __int_as_float, int)
BITS_AS(float, __uint_as_float, unsigned)
BITS_AS(unsigned, __float_as_uint, float)
BITS_AS(double, __longlong_as_double, long long)
BITS_AS(long long, __double_as_longlong, double)
#undef BITS_AS

static inline int __popc(unsigned x) { return __builtin_popcount(x); }
static inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
static inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
static inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
static inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
static inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}

// Threads change places only at barriers and shuffles, so plain code is atomic.
#define ATOMIC(T, name, parameters, result) \
    static inline T name parameters { T old = *at; *at = result; return old; }
#define ATOMICS(T)                                                          \
    ATOMIC(T, atomicAdd, (T* at, T value), old + value)                     \
    ATOMIC(T, atomicMin, (T* at, T value), value < old ? value : old)       \
    ATOMIC(T, atomicMax, (T* at, T value), value > old ? value : old)       \
    ATOMIC(T, atomicAnd, (T* at, T value), old & value)                     \
    ATOMIC(T, atomicXor, (T* at, T value), old ^ value)                     \
    ATOMIC(T, atomicExch, (T* at, T value), value)                          \
    ATOMIC(T, atomicOr, (T* at, T value), old | value)                      \
    ATOMIC(T, atomicCAS, (T* at, T expected, T value), old == expected ? value : old)
ATOMICS(int)
ATOMICS(unsigned)
ATOMICS(unsigned long long)
ATOMIC(float, atomicAdd, (float* at, float value), old + value)
#undef ATOMICS
#undef ATOMIC

// The host's C library stands in for CUDA's, so last digits may differ from a GPU's.
#define MATH(name, parameters)                                       \
    extern "C++" float name parameters(float) __asm__(#name "f");    \
    extern "C++" double name parameters(double) __asm__(#name);
#define ONE(T) (T)
#define TWO(T) (T, T)
#define THREE(T) (T, T, T)
#define SCALED(T) (T, int)
#define SPLIT(T) (T, int*)
MATH(acos, ONE) MATH(acosh, ONE) MATH(asin, ONE) MATH(asinh, ONE) MATH(atan, ONE) MATH(atanh, ONE)
MATH(cbrt, ONE) MATH(ceil, ONE) MATH(cos, ONE) MATH(cosh, ONE) MATH(erf, ONE) MATH(erfc, ONE)
MATH(exp, ONE) MATH(exp2, ONE) MATH(expm1, ONE) MATH(fabs, ONE) MATH(floor, ONE) MATH(lgamma, ONE)
MATH(log, ONE) MATH(log10, ONE) MATH(log1p, ONE) MATH(log2, ONE) MATH(rint, ONE) MATH(round, ONE)
MATH(sin, ONE) MATH(sinh, ONE) MATH(sqrt, ONE) MATH(tan, ONE) MATH(tanh, ONE) MATH(tgamma, ONE)
MATH(trunc, ONE) MATH(atan2, TWO) MATH(copysign, TWO) MATH(fmax, TWO) MATH(fmin, TWO)
MATH(fmod, TWO) MATH(hypot, TWO) MATH(nextafter, TWO) MATH(pow, TWO) MATH(fma, THREE)
MATH(ldexp, SCALED) MATH(frexp, SPLIT) MATH(logb, ONE) MATH(remainder, TWO)
#undef MATH
#undef ONE
#undef TWO
#undef THREE
#undef SCALED
#undef SPLIT

#define isnan(x) __builtin_isnan(x)
#define isinf(x) __builtin_isinf(x)
#define isfinite(x) __builtin_isfinite(x)
#define signbit(x) __builtin_signbit(x)
