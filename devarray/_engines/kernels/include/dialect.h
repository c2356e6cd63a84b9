// The few names through which one kernel source compiles as OpenCL C 1.2 and as CUDA C++.
// Where OpenCL has a name for something, kernels use it, and the CUDA half supplies it.

#ifdef __OPENCL_VERSION__

#if HAS_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
// Results must not depend on what a compiler fuses. Kernels that want fma() call it.
#pragma OPENCL FP_CONTRACT OFF

typedef char i8;
typedef uchar u8;
typedef long i64;
typedef ulong u64;

// The vectors that built-ins are given. PoCL 3.0 picks its built-ins by the CPU's features, but
// compiles for the model that its LLVM knows: a Zen 3, on a Zen 4. Where the two disagree about
// AVX-512, a call on more than 256 bits crashes or returns the wrong lanes.
#if defined(BUILT_INS_USE_AVX512) && !defined(__AVX512F__)
#define F32_LANES 8
#else
#define F32_LANES 16
#endif
// Even where they agree, PoCL's pow on 512 bits of doubles can be wrong, and its fmod can hang.
// Builds with LLVM 15 fail and one with 19 passes, on the same source, so no release is trusted.
#ifdef BUILT_INS_USE_AVX512
#define F64_LANES 4
#else
#define F64_LANES 16
#endif
#define f32_vector PASTE(float, F32_LANES)
#define f64_vector PASTE(double, F64_LANES)

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#ifdef __SPIR__
#define DEVICE static inline  // Oclgrind cannot run what forced inlining makes of a returned struct
#else
// On PoCL 3.0, a SHARED array given to a function left out of line becomes one for all groups.
#define DEVICE static inline __attribute__((always_inline))
#endif
#define OUTLINED static __attribute__((noinline))  // compiled once, however often it is called
#define GLOBAL __global
#define CONSTANT __constant
#define BY_VALUE const

#if SERIAL
// A group is one work-item on a CPU, and source.py moves each kernel's body to a function of its
// own. Only that body can name GROUP_ID and GROUP_COUNT.
#define GROUP_PARAMETERS i64 group_id, i64 group_count
#define GROUP_ARGUMENTS get_group_id(0), get_num_groups(0)
#define LOCAL
#define SHARED
#define LOCAL_ID 0
#define GROUP_ID group_id
#define GROUP_COUNT group_count
#define BARRIER()
#else
#ifdef POCL_DEVICE_ADDRESS_BITS
// Rather than keep a value across a barrier, PoCL 7 loads it again, though it may have been
// overwritten by then. It does not repeat a volatile load.
#define LOCAL volatile __local
#else
#define LOCAL __local  // qualifies a pointer into a group's memory
#endif
#define SHARED LOCAL  // declares an array in a group's memory, at the top of a kernel
#define LOCAL_ID ((int)get_local_id(0))
#define GROUP_ID ((i64)get_group_id(0))
#define GROUP_COUNT ((i64)get_num_groups(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#endif

#else

typedef signed char i8;
typedef unsigned char u8;
typedef long long i64;
typedef unsigned long long u64;

#ifdef MOST_REGISTERS  // for each thread, so that enough groups share a multiprocessor's 2^16
#define LAUNCH_BOUNDS __launch_bounds__(GROUP_SIZE, MIN(16, 65536 / (GROUP_SIZE * MOST_REGISTERS)))
#else
#define LAUNCH_BOUNDS __launch_bounds__(GROUP_SIZE)
#endif
#define KERNEL extern "C" __global__ LAUNCH_BOUNDS
#define DEVICE static __device__ __forceinline__
#define OUTLINED static __device__ __attribute__((noinline))
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define CONSTANT static __device__ const
#if __CUDA_ARCH__ >= 700
#define BY_VALUE const __grid_constant__  // taking its address does not copy it for each thread
#else
#define BY_VALUE const
#endif

#define LOCAL_ID ((int)threadIdx.x)
#define GROUP_ID ((i64)blockIdx.x)
#define GROUP_COUNT ((i64)gridDim.x)
#define BARRIER() __syncthreads()

#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define as_float(bits) __uint_as_float(bits)
#define as_uint(value) __float_as_uint(value)
#if HAS_FLOAT64
#define as_double(bits) __longlong_as_double((i64)(bits))
#define as_ulong(value) ((u64)__double_as_longlong(value))
#endif

// Atomics are on 32-bit integers only, as in core OpenCL.
#define atomic_add atomicAdd
#define atomic_min atomicMin
#define atomic_or atomicOr
#define atomic_cmpxchg atomicCAS

DEVICE unsigned popcount(unsigned x) { return __popc(x); }
DEVICE u64 popcount(u64 x) { return __popcll(x); }
DEVICE unsigned clz(unsigned x) { return __clz((int)x); }
DEVICE u64 clz(u64 x) { return __clzll((i64)x); }
DEVICE unsigned mul_hi(unsigned a, unsigned b) { return __umulhi(a, b); }
DEVICE u64 mul_hi(u64 a, u64 b) { return __umul64hi(a, b); }

#endif

// Mesa forgets what a struct held if it is copied and then written again with no branch between,
// as a temporary is in an unrolled loop. So elements of two parts are vectors, except for the CPU
// compilers that vectorise loops, which they do only over structs. Views are aligned for either.
#if !defined(__OPENCL_VERSION__) || \
    (CPU_SHAPE && (defined(POCL_DEVICE_ADDRESS_BITS) || defined(__INTEL_LLVM_COMPILER)))
#define PAIR(part, vector) struct { part re, im; }
#else
#define PAIR(part, vector) vector
#define re lo
#define im hi
#endif

typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef float f32;
#if CPU_SHAPE && defined(POCL_DEVICE_ADDRESS_BITS) && defined(__x86_64__)
// A function would take two plain floats as a vector, and a loop that has one is not vectorised.
typedef struct { union { f32 re; u32 passed_as_integer; }; f32 im; } c64;
#else
typedef PAIR(f32, float2) c64;
#endif
#if HAS_FLOAT64
typedef double f64;
typedef PAIR(f64, double2) c128;
#endif
typedef PAIR(u32, uint2) u32_pair;
typedef PAIR(u64, ulong2) u64_pair;
typedef u64_pair u128;  // for moving 16-byte elements

#define GLOBAL_ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)
#define GLOBAL_SIZE (GROUP_COUNT * GROUP_SIZE)

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
