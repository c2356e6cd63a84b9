// Compilers keep to half of AVX-512's width, which suits loops that wait for memory. This is for
// those that compute more than they load. LINE_LANES of their largest values fill a vector.

#if DIRECT && defined(__clang__) && defined(__AVX512F__)
#undef FOR_INDEPENDENT_LANES
#define FOR_INDEPENDENT_LANES \
    _Pragma("clang loop vectorize(assume_safety) vectorize_width(LINE_LANES) interleave_count(2)") \
    FOR_LANES(count)
#endif
