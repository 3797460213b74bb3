/* libclc turns these into LLVM intrinsics that need a C library on the CPU and crash the PTX back end. */

#define NATIVE(width)                                                                                        \
    NATIVE_UNARY(float##width, cos)                                                                          \
    NATIVE_UNARY(float##width, exp)                                                                          \
    NATIVE_UNARY(float##width, exp2)                                                                         \
    NATIVE_UNARY(float##width, exp10)                                                                        \
    NATIVE_UNARY(float##width, log)                                                                          \
    NATIVE_UNARY(float##width, log2)                                                                         \
    NATIVE_UNARY(float##width, log10)                                                                        \
    NATIVE_UNARY(float##width, sin)                                                                          \
    NATIVE_UNARY(float##width, tan)                                                                          \
    BUILTIN float##width native_powr(float##width x, float##width y) {                                       \
        return powr(x, y);                                                                                   \
    }

#define NATIVE_UNARY(type, name)                                                                             \
    BUILTIN type native_##name(type x) {                                                                     \
        return name(x);                                                                                      \
    }

NATIVE()
NATIVE(2)
NATIVE(3)
NATIVE(4)
NATIVE(8)
NATIVE(16)
