// Philox4x64-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011): four words
// for each value of a 256-bit counter. Any number of groups; no barriers.

#include "tasks.h"

#define MULTIPLIER_0 ((u64)0xD2E7470EE14C6C93)
#define MULTIPLIER_1 ((u64)0xCA5A826395121157)
#define KEY_STEP_0 ((u64)0x9E3779B97F4A7C15)
#define KEY_STEP_1 ((u64)0xBB67AE8584CAA73B)

#if CPU_SHAPE && defined(__SIZEOF_INT128__) && !defined(__SPIR__)
// One instruction, which PoCL's mul_hi is not. No vector has it, so vector code would be slower.
#define HIGH_PRODUCT(a, b) (u64)((unsigned __int128)(a) * (b) >> 64)
#define SCALAR_LOOP _Pragma("clang loop vectorize(disable)")
#else
#define HIGH_PRODUCT(a, b) mul_hi(a, b)
#define SCALAR_LOOP
#endif

KERNEL void random_bits(GLOBAL u64* out, i64 n, const i64 key[2], const i64 counter[4]) {
    SCALAR_LOOP FOR_TASKS(block, (n + 3) / 4) {
        u64 word[4], k0 = key[0], k1 = key[1], carry = block;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            word[i] = (u64)counter[i] + carry;
            carry = word[i] < carry;
        }
#pragma unroll
        for (int round = 0; round < 10; round++, k0 += KEY_STEP_0, k1 += KEY_STEP_1) {
            const u64 first = word[0], third = word[2];
            word[0] = HIGH_PRODUCT(MULTIPLIER_1, third) ^ word[1] ^ k0;
            word[1] = MULTIPLIER_1 * third;
            word[2] = HIGH_PRODUCT(MULTIPLIER_0, first) ^ word[3] ^ k1;
            word[3] = MULTIPLIER_0 * first;
        }
#pragma unroll
        for (int i = 0; i < 4; i++)
            if (4 * block + i < n) out[4 * block + i] = word[i];
    }
}
