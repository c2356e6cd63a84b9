// float16 and bfloat16, held as their bits, so that no driver needs to know of either.
// Conversions round once, to the nearest and ties to even. They select instead of branching, which
// lets a CPU's compiler vectorise them.

typedef u16 f16;
typedef u16 bf16;

#define HALF_SIGN 0x8000
#define HALF_SIZE 0x7fff
#define INFINITY_f16 0x7c00
#define INFINITY_bf16 0x7f80

#ifdef __CUDA_ARCH__
DEVICE f32 f16_to_f32(f16 a) {
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(a));
    return wide;
}
DEVICE f16 f32_to_f16(f32 a) {
    f16 narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(a));
    return narrow;
}
#elif CPU_SHAPE && defined(POCL_DEVICE_ADDRESS_BITS) && defined(__F16C__)
// The mask changes nothing, but hides where the float came from. Otherwise LLVM 14 moves what
// follows into half precision, which it then computes an element at a time.
DEVICE f32 f16_to_f32(f16 a) {
    return as_float(as_uint(__builtin_load_halff((half*)&a)) & 0xffffe000);
}
DEVICE f16 f32_to_f16(f32 a) {
    f16 narrow;
    __builtin_store_halff(a, (half*)&narrow);
    return narrow;
}
#else
// Neither of these meets a subnormal float32 that matters, since a device may take one for zero.
DEVICE f32 f16_to_f32(f16 a) {
    const u32 size = a & HALF_SIZE, bias = size < INFINITY_f16 ? 127 - 15 : 255 - 31;
    const u32 subnormal = as_uint((f32)(i32)size * 0x1p-24f), other = (size << 13) + (bias << 23);
    return as_float((u32)(a & HALF_SIGN) << 16 | (size < 0x400 ? subnormal : other));
}
DEVICE f16 f32_to_f16(f32 a) {
    const u32 size = as_uint(a) & 0x7fffffff;
    // The last place of 0.5 is that of the subnormals, so adding it rounds to one of them.
    const u32 subnormal = as_uint(as_float(size) + 0.5f) - as_uint(0.5f);
    const u32 normal = (size - ((127 - 15) << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    const u32 number = size < (127 - 14) << 23 ? subnormal : MIN(normal, INFINITY_f16);
    const u32 nan = INFINITY_f16 | 0x200 | (size >> 13 & 0x3ff);
    return (f16)((as_uint(a) >> 16 & HALF_SIGN) | (size > 0x7f800000 ? nan : number));
}
#endif

DEVICE f32 bf16_to_f32(bf16 a) { return as_float((u32)a << 16); }
DEVICE bf16 f32_to_bf16(f32 a) {
    const u32 bits = as_uint(a), number = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return (bf16)((bits & 0x7fffffff) > 0x7f800000 ? bits >> 16 | 0x40 : number);
}

// These cut a number down to a float32, and set its last bit if anything was lost. Rounding that
// to a half then gives what rounding the number itself would.
#if HAS_FLOAT64
DEVICE f32 f64_to_odd(f64 a) {
    const f32 nearest = (f32)a;
    const int is_above = (f64)nearest > a, is_below = (f64)nearest < a;
    const u32 went_outwards = a < 0 ? is_below : is_above;
    return as_float((as_uint(nearest) - went_outwards) | (u32)(is_above | is_below));
}
#endif
DEVICE f32 u64_to_odd(u64 a) {
    const u64 last_place = (u64)1 << MAX(40 - (int)clz(a), 0), lost = a & (last_place - 1);
    return (f32)((a - lost) | (lost ? last_place : 0));
}
DEVICE f32 i64_to_odd(i64 a) { return a < 0 ? -u64_to_odd(0 - (u64)a) : u64_to_odd((u64)a); }

// The bits as an integer that ascends with the number. Both zeros give 0.
DEVICE int half_rank(u16 a) { return a & HALF_SIGN ? -(a & HALF_SIZE) : a; }

DEVICE u16 half_nextafter(u16 a, u16 b, int infinity) {
    const int from = half_rank(a), to = half_rank(b);
    const int stepped = from == 0 ? (b & HALF_SIGN) | 1 : (from < to) == (from > 0) ? a + 1 : a - 1;
    const int has_nan = MAX(a & HALF_SIZE, b & HALF_SIZE) > infinity;
    return (u16)(has_nan ? HALF_SIZE : from == to ? b : stepped);
}

// NumPy steps a float16 upwards, and any other float away from zero.
DEVICE f16 spacing_f16(f16 a) {
    const f32 step = f16_to_f32(half_nextafter(a, INFINITY_f16, INFINITY_f16)) - f16_to_f32(a);
    return (a & HALF_SIZE) == INFINITY_f16 ? (f16)HALF_SIZE : f32_to_f16(step);
}
DEVICE bf16 spacing_bf16(bf16 a) {
    const bf16 next = half_nextafter(a, (a & HALF_SIGN) | INFINITY_bf16, INFINITY_bf16);
    return f32_to_bf16(bf16_to_f32(next) - bf16_to_f32(a));
}
