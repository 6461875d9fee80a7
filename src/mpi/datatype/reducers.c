/*
 * The compiler vectorizes these loops: for NEON on Arm, and on x86-64 once for each of SSE2, AVX2
 * and AVX-512, of which the loader picks the widest that the processor has. Each element is
 * rounded alone and nothing is fused, so all widths give the same numbers.
 */
#include "reducers.h"

#if defined(__x86_64__)
#define VECTOR        __attribute__((target_clones("avx512f", "avx2", "default")))
#define VECTOR_NO_FMA __attribute__((target_clones("avx2", "default")))
#else
#define VECTOR
#define VECTOR_NO_FMA
#endif
#define SCALAR

#define UNROLLED _Pragma("GCC unroll 4")

/* A result that is one of the operands carries nothing from one iteration to the next. */
#if defined(__clang__)
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep") UNROLLED
#endif

/* Fortran's REAL*16 and COMPLEX*32. */
typedef float quad_t __attribute__((mode(TF)));
typedef _Complex float quad_complex_t __attribute__((mode(TC)));

/* Defines a reducer. The statements set *out from a and b. */
#define REDUCER(targets, name, type, ...)                                                          \
    targets static void name(void *result, const void *left, const void *right, size_t size)       \
    {                                                                                              \
        typedef type loose_t __attribute__((aligned(1)));                                          \
        size_t count = size / sizeof(type);                                                        \
                                                                                                   \
        INDEPENDENT                                                                                \
        for (size_t i = 0; i < count; i++) {                                                       \
            loose_t a = ((const loose_t *)left)[i];                                                \
            loose_t b = ((const loose_t *)right)[i];                                               \
            loose_t *out = (loose_t *)result + i;                                                  \
                                                                                                   \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    }

#define ORDERED(targets, name, type)                                                               \
    REDUCER(targets, max_##name, type, *out = a > b ? a : b)                                       \
    REDUCER(targets, min_##name, type, *out = a < b ? a : b)

/* wide is unsigned for an integer, so that overflow is defined. */
#define ARITHMETIC(targets, name, type, wide)                                                      \
    REDUCER(targets, sum_##name, type, *out = (wide)a + (wide)b)                                   \
    REDUCER(targets, prod_##name, type, *out = (wide)a * (wide)b)

/* Signed and unsigned integers differ only in their order. */
#define INTEGER(targets, bits, signed_type, type, wide)                                            \
    ORDERED(targets, i##bits, signed_type)                                                         \
    ARITHMETIC(targets, bits, type, wide)                                                          \
    REDUCER(targets, land_##bits, type, *out = (a != 0) & (b != 0))                                \
    REDUCER(targets, lor_##bits, type, *out = (a | b) != 0)                                        \
    REDUCER(targets, lxor_##bits, type, *out = (a != 0) ^ (b != 0))

#define REAL(targets, name, type)                                                                  \
    ORDERED(targets, name, type)                                                                   \
    ARITHMETIC(targets, name, type, type)

/* By the textbook's formula, as in Fortran. C's own tests each product for NaN, which is slow. */
#define COMPLEX_PRODUCT(type)                                                                      \
    typedef struct {                                                                               \
        type re, im;                                                                               \
    } type##_complex_t;                                                                            \
    REDUCER(VECTOR_NO_FMA, prod_##type##_complex, type##_complex_t,                                \
            out->re = a.re * b.re - a.im * b.im, out->im = a.re * b.im + a.im * b.re)

/*
 * These set the members one by one, so that padding stays as it is. Without branches the loop can
 * be vectorized. Where it cannot, branches are cheaper.
 */
#define VECTOR_LOCATION(name, pair_type, beats)                                                    \
    REDUCER(VECTOR, name, pair_type,                                                               \
            bool first = (a.value beats b.value) | ((a.value == b.value) & (a.index < b.index));   \
            out->value = first ? a.value : b.value, out->index = first ? a.index : b.index)

#define SCALAR_LOCATION(name, pair_type, beats)                                                    \
    static void name(void *result, const void *left, const void *right, size_t size)               \
    {                                                                                              \
        typedef pair_type loose_t __attribute__((aligned(1)));                                     \
        const loose_t *a = left;                                                                   \
        const loose_t *b = right;                                                                  \
        loose_t *out = result;                                                                     \
        size_t count = size / sizeof(pair_type);                                                   \
                                                                                                   \
        UNROLLED for (size_t i = 0; i < count; i++)                                                \
        {                                                                                          \
            if (a[i].value beats b[i].value ||                                                     \
                (a[i].value beats## = b[i].value && a[i].index < b[i].index)) {                    \
                out[i].value = a[i].value;                                                         \
                out[i].index = a[i].index;                                                         \
            } else {                                                                               \
                out[i].value = b[i].value;                                                         \
                out[i].index = b[i].index;                                                         \
            }                                                                                      \
        }                                                                                          \
    }

#define PAIR(targets, name, value_type, index_type, layout)                                        \
    typedef struct layout {                                                                        \
        value_type value;                                                                          \
        index_type index;                                                                          \
    } name##_t;                                                                                    \
    targets##_LOCATION(minloc_##name, name##_t, <) targets##_LOCATION(maxloc_##name, name##_t, >)

// NOLINTBEGIN(bugprone-macro-parentheses)
REDUCER(VECTOR, band, uint8_t, *out = a & b)
REDUCER(VECTOR, bor, uint8_t, *out = a | b)
REDUCER(VECTOR, bxor, uint8_t, *out = a ^ b)
INTEGER(VECTOR, 8, int8_t, uint8_t, uint32_t)
INTEGER(VECTOR, 16, int16_t, uint16_t, uint32_t)
INTEGER(VECTOR, 32, int32_t, uint32_t, uint32_t)
INTEGER(VECTOR, 64, int64_t, uint64_t, uint64_t)
INTEGER(SCALAR, 128, __int128_t, __uint128_t, __uint128_t)
ORDERED(VECTOR, u8, uint8_t)
ORDERED(VECTOR, u16, uint16_t)
ORDERED(VECTOR, u32, uint32_t)
ORDERED(VECTOR, u64, uint64_t)
REAL(VECTOR, float, float)
REAL(VECTOR, double, double)
REAL(SCALAR, long_double, long double)
REAL(SCALAR, quad, quad_t)
COMPLEX_PRODUCT(float)
COMPLEX_PRODUCT(double)
REDUCER(SCALAR, prod_long_double_complex, long double _Complex, *out = a * b)
REDUCER(SCALAR, prod_quad_complex, quad_complex_t, *out = a * b)
PAIR(VECTOR, int_int, int, int, )
PAIR(VECTOR, float_int, float, int, )
PAIR(VECTOR, float_float, float, float, )
PAIR(VECTOR, double_double, double, double, )
PAIR(SCALAR, short_int, short, int, __attribute__((packed)))
PAIR(SCALAR, long_int, long, int, __attribute__((packed)))
PAIR(SCALAR, double_int, double, int, __attribute__((packed)))
PAIR(SCALAR, long_double_int, long double, int, __attribute__((packed)))
PAIR(SCALAR, padded_short_int, short, int, )
PAIR(SCALAR, padded_long_int, long, int, )
PAIR(SCALAR, padded_double_int, double, int, )
PAIR(SCALAR, padded_long_double_int, long double, int, )
// NOLINTEND(bugprone-macro-parentheses)

#define OP(name)          [MPI_##name - MPI_MAX]
#define BITWISE_OPS       OP(BAND) = band, OP(BOR) = bor, OP(BXOR) = bxor
#define LOGICAL_OPS(bits) OP(LAND) = land_##bits, OP(LOR) = lor_##bits, OP(LXOR) = lxor_##bits
#define NUMBER_OPS(order, arithmetic)                                                              \
    OP(MAX) = max_##order, OP(MIN) = min_##order, OP(SUM) = sum_##arithmetic,                      \
    OP(PROD) = prod_##arithmetic
#define INTEGER_OPS(sign, bits) NUMBER_OPS(sign##bits, bits), LOGICAL_OPS(bits), BITWISE_OPS
#define COMPLEX_OPS(part)       OP(SUM) = sum_##part, OP(PROD) = prod_##part##_complex
#define PAIR_OPS(name)          OP(MINLOC) = minloc_##name, OP(MAXLOC) = maxloc_##name

const skiff_reducer_t skiff_reducers[SKIFF_ELEMENTS][SKIFF_OPS] = {
    [SKIFF_ELEMENT_BITS] = {BITWISE_OPS},
    [SKIFF_ELEMENT_L8] = {LOGICAL_OPS(8)},
    [SKIFF_ELEMENT_L16] = {LOGICAL_OPS(16)},
    [SKIFF_ELEMENT_L32] = {LOGICAL_OPS(32)},
    [SKIFF_ELEMENT_L64] = {LOGICAL_OPS(64)},
    [SKIFF_ELEMENT_L128] = {LOGICAL_OPS(128)},
    [SKIFF_ELEMENT_I8] = {INTEGER_OPS(i, 8)},
    [SKIFF_ELEMENT_I16] = {INTEGER_OPS(i, 16)},
    [SKIFF_ELEMENT_I32] = {INTEGER_OPS(i, 32)},
    [SKIFF_ELEMENT_I64] = {INTEGER_OPS(i, 64)},
    [SKIFF_ELEMENT_I128] = {INTEGER_OPS(i, 128)},
    [SKIFF_ELEMENT_U8] = {INTEGER_OPS(u, 8)},
    [SKIFF_ELEMENT_U16] = {INTEGER_OPS(u, 16)},
    [SKIFF_ELEMENT_U32] = {INTEGER_OPS(u, 32)},
    [SKIFF_ELEMENT_U64] = {INTEGER_OPS(u, 64)},
    [SKIFF_ELEMENT_FLOAT] = {NUMBER_OPS(float, float)},
    [SKIFF_ELEMENT_DOUBLE] = {NUMBER_OPS(double, double)},
    [SKIFF_ELEMENT_LONG_DOUBLE] = {NUMBER_OPS(long_double, long_double)},
    [SKIFF_ELEMENT_QUAD] = {NUMBER_OPS(quad, quad)},
    [SKIFF_ELEMENT_FLOAT_COMPLEX] = {COMPLEX_OPS(float)},
    [SKIFF_ELEMENT_DOUBLE_COMPLEX] = {COMPLEX_OPS(double)},
    [SKIFF_ELEMENT_LONG_DOUBLE_COMPLEX] = {COMPLEX_OPS(long_double)},
    [SKIFF_ELEMENT_QUAD_COMPLEX] = {COMPLEX_OPS(quad)},
    [SKIFF_ELEMENT_SHORT_INT] = {PAIR_OPS(short_int)},
    [SKIFF_ELEMENT_INT_INT] = {PAIR_OPS(int_int)},
    [SKIFF_ELEMENT_LONG_INT] = {PAIR_OPS(long_int)},
    [SKIFF_ELEMENT_FLOAT_INT] = {PAIR_OPS(float_int)},
    [SKIFF_ELEMENT_DOUBLE_INT] = {PAIR_OPS(double_int)},
    [SKIFF_ELEMENT_LONG_DOUBLE_INT] = {PAIR_OPS(long_double_int)},
    [SKIFF_ELEMENT_FLOAT_FLOAT] = {PAIR_OPS(float_float)},
    [SKIFF_ELEMENT_DOUBLE_DOUBLE] = {PAIR_OPS(double_double)},
};

skiff_reducer_t skiff_padded_reducer_find(MPI_Op op, enum skiff_element element)
{
    static const skiff_reducer_t reducers[SKIFF_ELEMENTS][SKIFF_OPS] = {
        [SKIFF_ELEMENT_SHORT_INT] = {PAIR_OPS(padded_short_int)},
        [SKIFF_ELEMENT_LONG_INT] = {PAIR_OPS(padded_long_int)},
        [SKIFF_ELEMENT_DOUBLE_INT] = {PAIR_OPS(padded_double_int)},
        [SKIFF_ELEMENT_LONG_DOUBLE_INT] = {PAIR_OPS(padded_long_double_int)},
    };

    return skiff_reducer_find(op, element) != NULL ? reducers[element][op - MPI_MAX] : NULL;
}
