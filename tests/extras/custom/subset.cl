// The subset of OpenCL C. A driver compiles it too, as it is, as the reference.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define record(value) (*out++ = (double)(value))
#define SIDE 4

typedef float real;
constant int weights[3] = {1, 2, 1};
constant float2 corners[] = {(float2)(1, -2), (float2)(3.5f, 4)};

int place(void) { return get_local_id(1) * SIDE + get_local_id(0); }
real corner(local const real* tile) { return tile[0] + tile[SIDE * 2 - 1]; }

__kernel __attribute__((reqd_work_group_size(SIDE, 2, 1)))
void everything(global const float4* restrict points, constant int* steps, const real scale,
                ulong big, global double* out, volatile global int* tallies) {
    local real tile[2][SIDE];
    local int count;
    const size_t item = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0)
                        + get_global_id(0);
    out += item * RECORDS;
    if (place() == 0) count = 0;
    tile[get_local_id(1)][get_local_id(0)] = item * scale;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&count, weights[place() % 3]);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    record(count), record(corner(tile[0])), record(tile[1 - get_local_id(1)][2]);
    for (uint axis = 0; axis < 3; axis++) {
        record(get_global_id(axis)), record(get_local_id(axis)), record(get_group_id(axis));
        record(get_local_size(axis)), record(get_num_groups(axis));
    }
    atomic_inc(tallies), atomic_max(tallies + 1, (int)item), atomic_xor(&tallies[2], item * 37);
    atomic_sub(tallies + 3, 2), atomic_min(tallies + 4, -(int)item), atomic_or(tallies + 5, item);

    const float4 p = points[item % 3];
    float4 q = (float4)(p.yx, 1, 2.5f) * 2 - p / (float4)(4);
    q.z += p.s3 + corners[item % 2].y;
    q *= -q;
    const float3 normal = normalize(cross(p.xyz, q.xyz));
    const int2 cell = convert_int2_rtn(fmax(p.xy, -1.5f));
    record(q.x), record(q.z), record(normal.y), record(dot(p, q)), record(distance(p, q));
    record(cell.x), record(cell.y), record(sizeof(float3)), record(length(sqrt(fabs(p))));

    const int n = steps[item % 2];
    record(clamp(n, -2, 2)), record(abs(n)), record(n << 33), record(mul_hi(n, 1 << 30));
    record(popcount(big)), record(clz((uchar)n)), record(mul_hi(big, big) >> 20), record(mad24(n, 3, 1));
    record(convert_uchar_sat(n * 100)), record(convert_short_sat(big)), record(select(1, 2, n < 0));
    record(as_int(p.x)), record(as_float(0x40490fdb)), record(convert_int_rte(p.x * 10));
    float cosine, kept[6] = {0};
    ushort bits[2];
    vstore3(vload3(item % 4, (global const float*)points), 1, kept);
    vstore_half(p.x, 1, (half*)bits);
    record(kept[4]), record(bits[1]), record(vload_half(1, (half*)bits));
    record(mix(p.x, p.y, 0.25f)), record(smoothstep(-3.f, 3.f, p.x)), record(step(0.f, p.y));
    record(sign(p.x)), record(degrees(p.x)), record(sincos(p.x, &cosine)), record(cosine);
    record(rsqrt(fabs(p.x))), record(pown(p.x, 3)), record(M_PI_F), record(mad(p.x, 2.f, 1.f));
}
