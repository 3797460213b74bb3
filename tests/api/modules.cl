// il.c builds these from source and from the SPIR-V that Clang makes of them, and compares what they write.
// Each work-item has a row of `out`.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

#define KERNEL(name) kernel void name(global uint *out, global const uint *in)
#define BEGIN                                                                                                \
    uint id = get_global_id(0), a = in[id], b = in[id + 1];                                                  \
    out += 64 * id
#define PUT(value) *out++ = (uint)(value)
#define PUT_LONG(value) PUT(value), PUT((ulong)(value) >> 32)
#define PUT_FLOAT(value) PUT(as_uint(value))

KERNEL(integers) {
    BEGIN;
    int x = a, y = b | 1;
    long wide = upsample(x, b);
    PUT(x / y), PUT(x % y), PUT(a / (b | 1)), PUT(a % 77), PUT(x >> b), PUT(a >> b), PUT(a << b), PUT(~a ^ b);
    PUT(x < y), PUT(a < b), PUT((char)a * (short)b), PUT(min(x, y)), PUT(min(a, b)), PUT(abs(x));
    PUT(mul_hi(x, y)), PUT(mul_hi(a, b)), PUT(add_sat(x, y)), PUT(rhadd(a, b)), PUT(rotate(a, b)),
        PUT(clz(a));
    PUT(popcount(a)), PUT(clamp(x, -1000, 1000)), PUT(convert_uchar_sat(x)), PUT_LONG(wide / 12345);
}

KERNEL(reals) {
    BEGIN;
    float x = (int)a / 0x1p28f, y = (b | 1) / 0x1p30f, whole;
    double z = (double)x * y;
    int exponent;
    PUT_FLOAT(x * y + x), PUT_FLOAT(x / y), PUT_FLOAT(-x), PUT_FLOAT(fma(x, y, 1)), PUT_FLOAT(sqrt(y));
    PUT_FLOAT(sin(x)), PUT_FLOAT(pown(x, 3)), PUT_FLOAT(fract(x, &whole)), PUT_FLOAT(whole);
    PUT_FLOAT(frexp(x, &exponent)), PUT(exponent), PUT_FLOAT(fmod(x, y)), PUT_FLOAT(clamp(x, -1.0f, 1.0f));
    PUT_LONG(as_ulong(exp(z))), PUT_FLOAT((float)z), PUT(as_ushort((half)x)), PUT((int)x), PUT(x >= y);
    PUT(convert_int_rtp(x)), PUT_FLOAT(convert_float_rtz(a)), PUT(isnan(as_float(a))), PUT(signbit(x));
    PUT(isnormal(as_float(a << 8))), PUT(isfinite(as_float(a | 0x7f000000)));
}

KERNEL(vectors) {
    BEGIN;
    uint4 v = vload4(0, in + id);
    float3 f = convert_float3(v.zyx % 100);
    uchar8 bytes = as_uchar8(v.xy);
    v.yw = v.xx + 5;
    v[a % 4] = v[b % 4] + 1;
    vstore4(v, 0, out), out += 4;
    vstore3(as_uint3(cross(f, f.yzx + 1)), 0, out), out += 3;
    vstore4(shuffle(v, v.wzyx), 0, out), out += 4;
    vstore4(select(v, ~v, v > b), 0, out), out += 4;
    vstore_half2_rtz(f.xy / 7, 0, (global half *)out++);
    PUT_FLOAT(vload_half(1, (global half *)(out - 1))), PUT_FLOAT(dot(f, f)), PUT(as_uint(bytes.odd));
}

typedef struct {
    char tag;
    long values[3];
    struct __attribute__((packed)) {
        char small;
        int odd;
    } inner;
} record;

constant record table[] = {{1, {2, 3, 4}, {5, 6}}, {7, {8, 9, 10}, {11, 12}}};

static record changed(record given, uint by) {
    given.values[by % 3] += by;
    given.inner.odd ^= by;
    return given;
}

KERNEL(records) {
    BEGIN;
    record first = table[a & 1], second = changed(first, b);
    PUT(first.values[b % 3]), PUT_LONG(second.values[b % 3]), PUT(second.inner.odd), PUT(second.tag);
    uint squares[8] = {0};
    for (uint i = 0; i < a % 8; i++)
        squares[i] = i * i;
    PUT(squares[b % 8]);
}

KERNEL(control) {
    BEGIN;
    uint sum = 0;
    for (uint i = 0; i < 20 && sum < a; i++) {
        switch ((b >> i) % 5) {
        case 0:
        case 3: sum += i; break;
        case 1: continue;
        default: sum = sum * 3 + 1;
        }
        sum++;
    }
    PUT(sum);
}

KERNEL(groups) {
    BEGIN;
    local uint shared[64];
    local atomic_uint count;
    uint own = get_local_id(0);
    if (!own)
        atomic_store(&count, 0);
    event_t copied = async_work_group_copy(shared, in + 64 * get_group_id(0), 64, 0);
    wait_group_events(1, &copied);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_max(&count, a);
    barrier(CLK_LOCAL_MEM_FENCE);
    PUT(shared[63 - own]), PUT(atomic_load(&count)), PUT(get_num_groups(0)), PUT(get_work_dim());
    PUT(work_group_reduce_add(a)), PUT(work_group_scan_exclusive_min((int)a)),
        PUT(work_group_any(a % 50 == 0));
    PUT(work_group_broadcast(a, 5)), PUT(sub_group_scan_inclusive_max(b)), PUT(sub_group_broadcast(a, 3));
    PUT(sub_group_shuffle_xor(a, 1)), PUT(get_sub_group_id()), PUT(get_sub_group_local_id());
    if (a & 1) {
        PUT(sub_group_ballot(b & 1).x), PUT(sub_group_non_uniform_reduce_mul(b | 1)), PUT(sub_group_elect());
        PUT(sub_group_non_uniform_scan_exclusive_min((short)b)), PUT(sub_group_clustered_reduce_xor(b, 4));
    }
}

kernel __attribute__((reqd_work_group_size(4, 2, 1))) void pictures(read_only image2d_t from,
                                                                    write_only image2d_t to) {
    const sampler_t wrapping = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    uint4 colour =
        read_imageui(from, wrapping, (float2)(at.x + 1.5f, at.y + 0.5f) / (float2)(get_image_width(from), 2));
    write_imageui(to, at, colour + 1);
}
