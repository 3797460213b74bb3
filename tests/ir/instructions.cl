// A built-in that has an instruction uses it.
#define ONE(name, to, from, value)                                                                           \
    kernel void name(global to *out, global const from *in) {                                                \
        from x = in[0], y = in[1];                                                                           \
        *out = value;                                                                                        \
    }

// PTX-LABEL: .entry k_store_halves
// PTX-DAG: cvt.rn.f16.f32
// PTX-DAG: cvt.rz.f16.f32
// PTX-DAG: cvt.rp.f16.f32
// PTX-DAG: cvt.rm.f16.f64
// PTX-DAG: cvt.rn.f16.f64
// PTX-NOT: {{selp|bra}}
kernel void store_halves(global half *out, float single, double wide) {
    vstore_half_rte(single, 0, out);
    vstore_half_rtz(single, 2, out);
    vstore_half_rtp(single, 4, out);
    vstore_half_rtn(wide, 6, out);
    vstore_half(wide, 8, out);
}

// PTX-LABEL: .entry k_move_halves
// PTX: ld.global.{{v2.b32|v4.b16|b64}}
// PTX: cvt.f32.f16
// PTX: st.global.{{v2.b32|v4.b16|b64}}
kernel void move_halves(global half *data) {
    vstorea_half4_rte(vloada_half4(0, data) * 3, 1, data);
}

// PTX-LABEL: .entry k_to_byte
// PTX: cvt.rni.u8.f32
// PTX-NOT: {{selp|min|max}}
ONE(to_byte, uchar, float, convert_uchar_sat_rte(x))

// PTX-LABEL: .entry k_to_int
// PTX: cvt.rmi.s32.f32
// PTX-NOT: {{selp|cvt}}
ONE(to_int, int, float, convert_int_sat_rtn(x))

// And a test for NaN.
// PTX-LABEL: .entry k_to_long
// PTX: cvt.rpi.u64.f64
// PTX-NOT: cvt
ONE(to_long, ulong, double, convert_ulong_rtp(x))

// PTX-LABEL: .entry k_to_float
// PTX: cvt.rz.f32.s64
// PTX-NOT: {{selp|cvt}}
ONE(to_float, float, long, convert_float_rtz(x))

// PTX-LABEL: .entry k_narrow
// PTX-COUNT-2: cvt.rp.f32.f64
// PTX-NOT: {{selp|cvt}}
ONE(narrow, float2, double2, convert_float2_rtp(x))

// PTX-LABEL: .entry k_high
// PTX: mul.hi.s64
// PTX-NOT: mul
ONE(high, long, long, mul_hi(x, y))

// PTX-LABEL: .entry k_short_product
// PTX-NOT: {{bfe|shl}}
// PTX: mad.lo.s32
ONE(short_product, int, int, mad24(x, y, 5))

// PTX-LABEL: .entry k_saturated
// PTX: add.sat.s32
ONE(saturated, int, int, add_sat(x, y))

// PTX-LABEL: .entry k_apart
// PTX: sad.s32
ONE(apart, uint, int, abs_diff(x, y))

// PTX-LABEL: .entry k_rotated
// PTX: shf.l.wrap.b32
ONE(rotated, uint, uint, rotate(x, y))

// The driver gets these two wrong for -32768.
// PTX-LABEL: .entry k_negate_shorts
// PTX-NOT: {{(abs|neg)\.s16}}
// PTX: ret;
ONE(negate_shorts, long, short, (short)abs(x) + ((short)-x > y))
