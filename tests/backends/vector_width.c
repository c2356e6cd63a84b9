// For test_pocl.py: the bits in each vector that built-ins are given, and in the target's registers.

KERNEL void widths(GLOBAL i64* out) {
    out[0] = 8 * sizeof(f32_vector);
    out[1] = 8 * sizeof(f64_vector);
#ifdef __AVX512F__
    out[2] = 512;
#else
    out[2] = 256;
#endif
}
