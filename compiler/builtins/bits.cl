/* cl_khr_extended_bit_ops. */

#define LOW_BITS(type, count) (type)(count < 64 ? (1UL << count) - 1 : ULONG_MAX)

#define BIT_FIELDS(n, type, plain)                                                                           \
    BUILTIN type##n bitfield_insert(type##n base, type##n field, uint offset, uint count) {                  \
        type mask = (type)((ulong)LOW_BITS(u##plain, count) << offset);                                      \
        return base & (type)~mask | field << offset & mask;                                                  \
    }                                                                                                        \
    BUILTIN u##plain##n bitfield_extract_unsigned(type##n base, uint offset, uint count) {                   \
        return as_u##plain##n(base) >> offset & LOW_BITS(u##plain, count);                                   \
    }                                                                                                        \
    BUILTIN plain##n bitfield_extract_signed(type##n base, uint offset, uint count) {                        \
        u##plain sign = count ? (u##plain)(1UL << count - 1) : 0;                                            \
        return as_##plain##n((u##plain##n)((bitfield_extract_unsigned(base, offset, count) ^ sign) - sign)); \
    }                                                                                                        \
    BUILTIN type##n bit_reverse(type##n base) {                                                              \
        return __builtin_elementwise_bitreverse(base);                                                       \
    }

#define BIT_FIELDS_OF(plain) WIDTHS(BIT_FIELDS, plain, plain) WIDTHS(BIT_FIELDS, u##plain, plain)

BIT_FIELDS_OF(char)
BIT_FIELDS_OF(short)
BIT_FIELDS_OF(int)
BIT_FIELDS_OF(long)
