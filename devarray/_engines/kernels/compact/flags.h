// Masks as bits, and packing the chosen elements together, for the CPU shape.
// A flag is any byte, at any alignment.

#define RUN 32  // flags at a time

#if defined(POCL_DEVICE_ADDRESS_BITS) && defined(__AVX2__)

#define LOWEST_SET __builtin_ctz
#define COUNT_SET __builtin_popcount
typedef char run_bytes __attribute__((vector_size(32), aligned(1)));
typedef u8 eight_bytes __attribute__((vector_size(8)));
typedef int eight_words __attribute__((vector_size(32), aligned(1), may_alias));

DEVICE u32 run_flags(GLOBAL const u8* mask) {
    return ~(u32)__builtin_ia32_pmovmskb256((run_bytes)(*(GLOBAL const run_bytes*)mask == (char)0));
}

// A vector of elements of one or two words is packed by one permutation of its words.
#define WORDS (sizeof(ELEMENT) / 4)
#define PACKED_LANES (WORDS == 1 ? 8 : WORDS == 2 ? 4 : 0)

// Lists, for each pattern of a vector's flags, the chosen words: a byte each.
DEVICE void list_permutations(u64* permutations) {
    permutations[0] = 0;
    for (u32 flags = 1; flags < 1 << PACKED_LANES; flags++) {
        const u64 lane = LOWEST_SET(flags), later = permutations[flags & (flags - 1)];
        permutations[flags] = WORDS == 1 ? later << 8 | lane : later << 16 | (lane * 0x202 + 0x100);
    }
}

// Writes a whole vector, which starts with the chosen ones of `lanes`.
DEVICE void pack(GLOBAL ELEMENT* out, const ELEMENT* lanes, u64 permutation) {
    const eight_words order = __builtin_convertvector((eight_bytes)permutation, eight_words);
    *(GLOBAL eight_words*)out = __builtin_ia32_permvarsi256(*(const eight_words*)lanes, order);
}

#else

#define LOWEST_SET(bits) popcount(~(bits) & ((bits) - 1))

DEVICE u32 run_flags(GLOBAL const u8* mask) {
    u32 flags = 0;
    _Pragma("unroll") for (int first = 0; first < RUN; first += 8) {
        u64 bytes = 0;
        _Pragma("unroll") for (int n = 0; n < 8; n++) bytes |= (u64)mask[first + n] << 8 * n;
        const u64 low = 0x7f7f7f7f7f7f7f7f, highest = (((bytes & low) + low) | bytes) & ~low;
        flags |= (u32)(highest * 0x0002040810204081 >> 56) << first;
    }
    return flags;
}

#endif
