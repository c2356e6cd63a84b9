// The subset of CUDA C++. g++ compiles it too, as the reference. `record` keeps a real number.

#define SQUARE(x) ((x) * (x))
#define JOIN(a, b) a##b
#define APPLY(f, ...) f(__VA_ARGS__)
#define ALIAS SQUARE
#if defined(SQUARE) && !defined JOINT && (1 << 3) == 8
#define CHOSEN 1
#elif 1
#define CHOSEN 2
#else
#error never
#endif
#define GONE
#undef GONE
#ifndef GONE
#define OPTIONAL(a) (1 a)
#endif
#define record(value) (*out++ = (double)(value))

constexpr int LENGTH = 2 + 1;
__constant__ float table[2][LENGTH] = {{1, 2.5f, 3}, {4, 5, 6e1f}};
__constant__ int flat[2][2] = {1, 2, 3, 4};
__device__ float unmarked[] = {7, 8};
const complex<float> corners[] = {complex<float>(1, -2), {3, 4}, 5};
enum Colour { RED, GREEN = 5, BLUE };
typedef struct { float weight; int counts[2]; } Tally;
struct Point { short x; double y; };
using wide = unsigned long long;

__device__ int which(int) { return 1; }
__device__ int which(float) { return 2; }
__device__ int which(double) { return 3; }
__device__ int which(long long) { return 4; }
template <typename U> __device__ int which(const U* p) { return 5; }
template <typename U> __device__ U largest(const U* values, int count) {
    U best = values[0];
    for (int k = 1; k < count; ++k) best = max(best, values[k]);
    return best;
}
template <int N, class U> __device__ U times(U a, int more = LENGTH) { return N * a + more; }
template <class U> __device__ U doubled(U a) { return a + a; }
template <class U> __device__ complex<U> doubled(complex<U> a) { return a * U(3); }
template <> __device__ short doubled(short own) { return own + 1; }
template <> __device__ complex<double> doubled<double>(complex<double> z) { return z * 5.0; }
template <class U, int N> __device__ int tag(const U& a) { return 1; }
template <> __device__ int tag<int, 2>(const int& b) { return b; }
template <> __device__ int tag<complex<float>, 2>(const complex<float>&) { return 3; }
template <class U> __device__ auto narrow(U a) {
    if constexpr (sizeof(U) == 4) return a % 3; else return a / 3;
}
inline __device__ void exchange(float& a, float& b) noexcept { float kept = a; a = b; b = kept; }
__device__ Point moved(Point p, const Tally* by) { p.x += by->counts[1]; return p; }

__device__ double* of_integers(int n, double* out) {
    unsigned char byte = 250;
    byte += n;
    bool flag = n;
    flag += 2;
    wide big = 0xffffffffffffffffULL;
    record(byte), record(flag), record(big >> 40), record(n / -2), record(n % -3), record(-n / 2u);
    record(-1 < 1u), record(-1 < 1L), record(n * 3000000000), record(0x80000000 > -1), record(017);
    record(byte << 4), record(~byte), record(!n), record(n and not flag), record('a' + '\n');
    record(sizeof(Point)), record(sizeof table), record(sizeof(byte + byte)), record(BLUE + CHOSEN);
    record(which(byte)), record(which(1.f)), record(which(n * 1.0)), record(which(1LL));
    record(which(&n)), record(APPLY(times<3>, n)), record(ALIAS(n + 1)), record(JOIN(fl, ag));
    record(narrow(n)), record(narrow(n * 1.0)), record(abs(-n)), record(flat[1][n & 1]);
    record(std::numeric_limits<short>::max()), record(INT_MIN), record(n > 0 ? 1 : 2.5);
    record(times<2>(n, 1)), record(std::max<int>(2.5, 1));
    int at = 0, slots[4] = {8, 9};
    slots[at++] /= n - 5;
    record(slots[0]), record(at), record(slots[3]), record(at++), record(--at);
    switch (n) {
    case LENGTH: at = 10; break;
    case 7: at += 20;
    default: at += 300;
    }
    do { if (++at % 2) continue; else if (at > 330) break; } while (true);
    while (at) { if (at < 325) goto done; at -= 4; }
done:
    record(at);
    return out;
}

__device__ double* of_reals(float x, const float* given, double* out) {
    float own[] = {x, -x, 9};
    record(largest(own, 3)), record(largest(given, 2)), record(largest(table[1], LENGTH));
    exchange(own[0], own[2]);
    const float* either;
    either = given + 1;
    auto& third = own[2];
    third *= 2;
    float zero{}, copied{x}, made(3);
    record(own[0] + own[2]), record(*either), record(either - given), record(zero + copied + made);
    record(x * 0.1 - x * 0.1f), record(int(-x)), record(static_cast<long long>(x * 1e10));
    record((float(3) + 1) / 8), record(sqrt(2)), record(pow(x, 2)), record(pow(x, 1.5));
    record(exp(x)), record(logf(x)), record(atan2(x, 2)), record(fmod(-x, 2.0)), record(round(-x));
    record(floor(-x)), record(rint(x)), record(erf(x / 4)), record(fmin(x, NAN)), record(M_PI);
    record(isnan(NAN)), record(isinf(x / zero)), record(signbit(-zero)), record(ldexp(x, 3));
    record(lround(x)), record(fma(x, x, 1.f)), record(doubled(x)), record(copysign(2, -x));
    float sine = 1, cosine = 2, whole;
    std::swap(sine, cosine);
    assert(sine == 2 && "swapped");
    record(sine - cosine), record(remainder(x + 1, 2.f)), record(logb(x)), record(round(x - 2));
    record((std::is_same<decltype(x), float>::value)), record(std::is_integral_v<double>);
    record(INT32_MIN), record(UINT8_MAX > -1), record(UINT64_MAX), record(INT16_MAX * CHAR_BIT);
    int exponent;
    sincosf(x, &sine, &cosine);
    record(sine - cosine), record(frexp(x, &exponent)), record(exponent), record(modf(x, &whole));
    union { float real; unsigned bits; } both;
    both.real = x;
    Tally tally = {1.5f, {2, 3}};
    Point point = moved(Point{4, 0.25}, &tally);
    record(both.bits), record(point.x + point.y + tally.weight);
    return out;
}

__device__ double* of_complex(float x, double* out) {
    complex<float> z(x, -1), unset;
    thrust::complex<double> w = z;
    z += 2.f;
    z *= z;
    w = -conj(w) / complex<double>(1, 2) - 1.0;
    unset.imag(x);
    record(z.real()), record(imag(z)), record(w.real()), record(w.imag()), record(unset.real());
    record(unset.imag()), record(abs(z)), record(arg(z)), record(norm(w)), record(z == z);
    record(exp(w).imag()), record(sqrt(w).real()), record(pow(w, 1.5).imag());
    record((2.f * complex<float>(INFINITY, x)).imag()), record((w / 3.0).real());
    record(doubled(short(x))), record(doubled(int(x))), record(doubled(w).imag());
    record((tag<int, 2>(9))), record((tag<int, 3>(9))), record((tag<complex<float>, 2>(z)));
    record(unmarked[int(x) - 1]), record(corners[int(x) - 2].imag()), record(corners[2].real());
    record(thrust::polar(2.0, 0.5).imag()), record(doubled(z).real());
    return out;
}

extern "C" {
__device__ float corner(const float row[], float square[][2]) { return *++row + square[1][1]; }
}
template <class U> __device__ int counted(U a) {
    static_assert(sizeof(U) > 1, "not (a byte");
    int count = 0;
    if constexpr (sizeof(U) == 4) for (int k = 0; k < 2; k++) if (a) count += a % 4; else count--;
    else if constexpr (sizeof(U) == 2) { count = ~a; }
    else do count += 5; while (count < a);
    return count;
}

__device__ double* of_pointers(int n, const float* given, double* out) {
    constexpr int HALF = -7 / 2;
    int pair[max(HALF, 2)] = {HALF, -7 % 2};
    int *first = pair, *none = nullptr, **handle = &first;
    const int* second = 1 + pair;
    record(*(n > 3 ? first : second)), record(first < second), record(0 == none), record(!first);
    record((size_t)second - (size_t)first), ++*handle, record(*first), record(sizeof pair);
    float square[2][2] = {1, 2, 3, 4};
    struct Point point = {1, 2};
    const double& kept = n;
    { int n = 1; record(n); }
    if (n++ < 0) record(1); else record(kept);
    record(corner(given, square)), record(square[0][1]++), record(square[0][1]), record(--point.y);
    record(counted(n + 1)), record(counted(short(n))), record(counted(n * 1.0)), record(OPTIONAL());
    record(isnan(nan(""))), record(static_cast<complex<float>>(n).real()), record(HALF < 0 ? 1 : 2);
    return out;
}

__device__ int everything(int n, const float* given, double* start) {
    double* out = of_reals(given[0], given, of_integers(n, start));
    return of_pointers(n, given, of_complex(given[0], out)) - start;
}
