// Walking strided operands in chunks. A chunk is up to LANES neighbours along one axis, held in
// private arrays; walk.py numbers the chunks, and decides which axis that is.
//
// The CPU shape gives each work-item a contiguous run of long chunks, and its loops over lanes
// become vector code. The GPU shape deals short chunks out in turn, so that access is coalesced.

#include "tasks.h"

// A walk is: lanes a chunk, the lane axis's length, the extents of the chunks' axes (fastest
// first), and how far along the lane axis a step on each of them goes.
#define WALK_WORDS (2 + 2 * RANK)
// An operand's layout is its stride between lanes, then its stride along each of the chunks' axes.
#define LAYOUT_WORDS (1 + RANK)
#define LAYOUT(n) (layouts + (n) * LAYOUT_WORDS)

#define FOR_AXES _Pragma("unroll") for (int axis = 0; axis < RANK; axis++)
#if CPU_SHAPE
#define FOR_LANES(count) for (int lane = 0; lane < (count); lane++)
#else
#define FOR_LANES(count) _Pragma("unroll") for (int lane = 0; lane < LANES; lane++) if (lane < (count))
#endif

// Where a loop reads and writes global memory DIRECTly, the compiler cannot see that an output is
// either the very same elements as an operand or apart from it.
#if DIRECT && defined(__clang__)
#define FOR_INDEPENDENT_LANES _Pragma("clang loop vectorize(assume_safety) interleave_count(2)") FOR_LANES(count)
#else
#define FOR_INDEPENDENT_LANES FOR_LANES(count)
#endif

DEVICE i64 offset_at(const i64* strides, const i64* at) {
    i64 offset = 0;
    FOR_AXES offset += at[axis] * strides[axis];
    return offset;
}

// Finds a chunk's coordinates, and returns how many lanes it has.
DEVICE int locate(const i64* walk, i64 chunk, i64* at) {
    FOR_AXES {
        const i64 extent = walk[2 + axis];
        const i64 rest = chunk < extent ? 0 : quotient(chunk, extent);
        at[axis] = chunk - rest * extent;
        chunk = rest;
    }
    return (int)MIN(walk[0], walk[1] - offset_at(walk + 2 + RANK, at));
}

#if CPU_SHAPE
#define COPY_DENSE(T, TO_SPACE, to, FROM_SPACE, from, memory) FOR_LANES(count) (to)[lane] = (from)[lane];
#define LANE_ARRAY(T, name) T name[LANES] __attribute__((aligned(16 * MIN(sizeof(T), 8))))
#else
#define PACK_BYTES(T) MIN(16, LANES * sizeof(T))
// One wide access, where the chunk is whole and aligned.
#define COPY_DENSE(T, TO_SPACE, to, FROM_SPACE, from, memory)                                 \
    if (count == LANES && (size_t)(memory) % PACK_BYTES(T) == 0) {                            \
        typedef struct __attribute__((aligned(PACK_BYTES(T)), may_alias)) { T at[LANES]; } pack; \
        *(TO_SPACE pack*)(to) = *(FROM_SPACE const pack*)(from);                              \
    } else                                                                                    \
        FOR_LANES(count) (to)[lane] = (from)[lane];
#define LANE_ARRAY(T, name) T name[LANES] __attribute__((aligned(16)))
#endif

// Declares `name` with the value whose bits are in two words.
#define UNPACK(T, name, words)                          \
    union { i64 bits[2]; T value; } name##_bits;        \
    name##_bits.bits[0] = (words)[0];                   \
    name##_bits.bits[1] = (words)[1];                   \
    const T name = name##_bits.value

// An operand without memory is a scalar, given by its seed: so `x + 1` and `x + y` are one kernel.
#define LOAD(T, lanes, pointer, layout, seed)                                 \
    {                                                                         \
        const i64 stride = (layout)[0];                                       \
        GLOBAL const T* first = pointer + offset_at((layout) + 1, at);        \
        if (!pointer || stride == 0) {                                        \
            UNPACK(T, scalar, seed);                                          \
            const T value = pointer ? *first : scalar;                        \
            FOR_LANES(count) lanes[lane] = value;                             \
        } else if (stride == 1) {                                             \
            COPY_DENSE(T, , lanes, GLOBAL, first, first)                      \
        } else                                                                \
            FOR_LANES(count) lanes[lane] = first[lane * stride];              \
    }

// An int64 operand without memory is a ramp that starts at its seed.
#define LOAD_INDEX(T, lanes, pointer, layout, seed)                           \
    if (pointer) LOAD(T, lanes, pointer, layout, seed) else {                 \
        const i64 start = (seed)[0] + offset_at((layout) + 1, at);            \
        FOR_LANES(count) lanes[lane] = start + lane * (layout)[0];            \
    }

#define STORE(T, lanes, pointer, layout)                                      \
    {                                                                         \
        const i64 stride = (layout)[0];                                       \
        GLOBAL T* first = (pointer) + offset_at((layout) + 1, at);            \
        if (stride == 1) {                                                    \
            COPY_DENSE(T, GLOBAL, first, , lanes, first)                      \
        } else                                                                \
            FOR_LANES(count) first[lane * stride] = lanes[lane];              \
    }

// Pads lanes to whole vectors, so that a vector function never meets uninitialised values.
#define PAD_VECTOR(V, lanes) for (int lane = count; lane % vec_step(V); lane++) lanes[lane] = 1;
#define VECTOR(V, lanes) ((V*)(lanes))[vector]  // PoCL does not inline its vector loads
#define FOR_VECTORS(V) for (int vector = 0; vector * vec_step(V) < count; vector++)
