/* The predefined datatypes, by the low bits of their handles. */
#include "datatype.h"

#define SIZE(handle)  SKIFF_TYPE_SIZE(handle)
#define INDEX(handle) ((handle) % SKIFF_PREDEFINED_TYPES)

#define COMMON(handle_, name_, element_)                                                           \
    .handle = (handle_), .name = (name_), .element = SKIFF_ELEMENT_##element_, .committed = true

#define DENSE(size_, alignment_)                                                                   \
    .size = (size_), .bounds = {0, size_}, .true_bounds = {0, size_}, .alignment = (alignment_),   \
    .solid = true, .dense = true

#define SCALAR(handle, element)                                                                    \
    [INDEX(handle)] = {COMMON(handle, #handle, element), DENSE(SIZE(handle), SIZE(handle)),        \
                       .element_count = 1}

#define COMPLEX(handle, element)                                                                   \
    [INDEX(handle)] = {COMMON(handle, #handle, element), DENSE(SIZE(handle), SIZE(handle) / 2),    \
                       .element_count = 1}

#define PAIR(first, second, second_at)                                                             \
    .element_count = 2, .block_count = 2, .blocks = (skiff_block_t[])                              \
    {                                                                                              \
        {&skiff_predefined_types[INDEX(first)], 0, 0, 1, 1},                                       \
        {                                                                                          \
            &skiff_predefined_types[INDEX(second)], second_at, 0, 1, 1                             \
        }                                                                                          \
    }

#define TWO(handle, element, half)                                                                 \
    [INDEX(handle)] = {COMMON(handle, #handle, element), DENSE(SIZE(handle), SIZE(half)),          \
                       PAIR(half, half, SIZE(half))}

/* A C struct of a value and an int, each of which takes the room of the larger. */
#define WITH_INT(handle, element, value, room)                                                     \
    [(handle)-MPI_FLOAT_INT] = {COMMON(handle, #handle, element), PAIR(value, MPI_INT, room),      \
                                .size = SIZE(value) + 4,          .bounds = {0, 2 * (room)},       \
                                .true_bounds = {0, (room) + 4},   .alignment = (room),             \
                                .solid = SIZE(value) == (room),   .dense = SIZE(value) == 4}

_Static_assert(sizeof(long) == 8 && sizeof(long double) == 16, "the sizes that the handles hold");

skiff_type_t skiff_predefined_types[SKIFF_PREDEFINED_TYPES] = {
    SCALAR(MPI_CHAR, I8),
    SCALAR(MPI_SIGNED_CHAR, I8),
    SCALAR(MPI_UNSIGNED_CHAR, U8),
    SCALAR(MPI_BYTE, BITS),
    SCALAR(MPI_PACKED, NONE),
    SCALAR(MPI_WCHAR, NONE),
    SCALAR(MPI_SHORT, I16),
    SCALAR(MPI_UNSIGNED_SHORT, U16),
    SCALAR(MPI_INT, I32),
    SCALAR(MPI_UNSIGNED, U32),
    SCALAR(MPI_LONG, I64),
    SCALAR(MPI_UNSIGNED_LONG, U64),
    SCALAR(MPI_LONG_LONG_INT, I64),
    SCALAR(MPI_UNSIGNED_LONG_LONG, U64),
    SCALAR(MPI_FLOAT, FLOAT),
    SCALAR(MPI_DOUBLE, DOUBLE),
    SCALAR(MPI_LONG_DOUBLE, LONG_DOUBLE),
    SCALAR(MPI_INT8_T, I8),
    SCALAR(MPI_INT16_T, I16),
    SCALAR(MPI_INT32_T, I32),
    SCALAR(MPI_INT64_T, I64),
    SCALAR(MPI_UINT8_T, U8),
    SCALAR(MPI_UINT16_T, U16),
    SCALAR(MPI_UINT32_T, U32),
    SCALAR(MPI_UINT64_T, U64),
    SCALAR(MPI_C_BOOL, L8),
    COMPLEX(MPI_C_FLOAT_COMPLEX, FLOAT_COMPLEX),
    COMPLEX(MPI_C_DOUBLE_COMPLEX, DOUBLE_COMPLEX),
    COMPLEX(MPI_C_LONG_DOUBLE_COMPLEX, LONG_DOUBLE_COMPLEX),
    SCALAR(MPI_AINT, I64),
    SCALAR(MPI_OFFSET, I64),
    SCALAR(MPI_COUNT, I64),
    SCALAR(MPI_CXX_BOOL, L8),
    COMPLEX(MPI_CXX_FLOAT_COMPLEX, FLOAT_COMPLEX),
    COMPLEX(MPI_CXX_DOUBLE_COMPLEX, DOUBLE_COMPLEX),
    COMPLEX(MPI_CXX_LONG_DOUBLE_COMPLEX, LONG_DOUBLE_COMPLEX),
    SCALAR(MPIX_C_FLOAT16, NONE),
    SCALAR(MPIX_BFLOAT16, NONE),
    SCALAR(MPI_CHARACTER, I8),
    SCALAR(MPI_INTEGER, I32),
    SCALAR(MPI_INTEGER1, I8),
    SCALAR(MPI_INTEGER2, I16),
    SCALAR(MPI_INTEGER4, I32),
    SCALAR(MPI_INTEGER8, I64),
    SCALAR(MPI_INTEGER16, I128),
    SCALAR(MPI_REAL, FLOAT),
    SCALAR(MPI_REAL2, NONE),
    SCALAR(MPI_REAL4, FLOAT),
    SCALAR(MPI_REAL8, DOUBLE),
    SCALAR(MPI_REAL16, QUAD),
    SCALAR(MPI_DOUBLE_PRECISION, DOUBLE),
    COMPLEX(MPI_COMPLEX, FLOAT_COMPLEX),
    COMPLEX(MPI_COMPLEX4, NONE),
    COMPLEX(MPI_COMPLEX8, FLOAT_COMPLEX),
    COMPLEX(MPI_COMPLEX16, DOUBLE_COMPLEX),
    COMPLEX(MPI_COMPLEX32, QUAD_COMPLEX),
    COMPLEX(MPI_DOUBLE_COMPLEX, DOUBLE_COMPLEX),
    SCALAR(MPI_LOGICAL, L32),
    SCALAR(MPI_LOGICAL1, L8),
    SCALAR(MPI_LOGICAL2, L16),
    SCALAR(MPI_LOGICAL4, L32),
    SCALAR(MPI_LOGICAL8, L64),
    SCALAR(MPI_LOGICAL16, L128),
    TWO(MPI_2INT, INT_INT, MPI_INT),
    TWO(MPI_2INTEGER, INT_INT, MPI_INTEGER),
    TWO(MPI_2REAL, FLOAT_FLOAT, MPI_REAL),
    TWO(MPI_2DOUBLE_PRECISION, DOUBLE_DOUBLE, MPI_DOUBLE_PRECISION),
};

skiff_type_t skiff_struct_pairs[SKIFF_STRUCT_PAIRS] = {
    WITH_INT(MPI_FLOAT_INT, FLOAT_INT, MPI_FLOAT, 4),
    WITH_INT(MPI_DOUBLE_INT, DOUBLE_INT, MPI_DOUBLE, 8),
    WITH_INT(MPI_LONG_INT, LONG_INT, MPI_LONG, 8),
    WITH_INT(MPI_SHORT_INT, SHORT_INT, MPI_SHORT, 4),
    WITH_INT(MPI_LONG_DOUBLE_INT, LONG_DOUBLE_INT, MPI_LONG_DOUBLE, 16),
};

skiff_builtins_t skiff_builtins = {.handles = {-1}}; /* so that 0 is no handle */

/* Programs may ask about datatypes before MPI_Init. */
__attribute__((constructor)) static void predefined_init(void)
{
    static skiff_loop_t pair_loops[SKIFF_STRUCT_PAIRS][4];

    for (size_t i = 0; i < SKIFF_PREDEFINED_TYPES; i++) {
        MPI_Datatype handle = skiff_predefined_types[i].handle;

        if (handle != 0) {
            skiff_builtins.handles[(uint8_t)handle] = handle;
            skiff_builtins.sizes[(uint8_t)handle] = SIZE(handle);
        }
    }
    for (size_t i = 0; i < SKIFF_STRUCT_PAIRS; i++) {
        skiff_struct_pairs[i].loops = pair_loops[i];
        skiff_type_commit(&skiff_struct_pairs[i]);
    }
}

int skiff_type_match_size(int typeclass, int size, MPI_Datatype *handle)
{
    static const MPI_Datatype sized[][6] = {
        [MPI_TYPECLASS_REAL] = {MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16},
        [MPI_TYPECLASS_INTEGER] = {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8,
                                   MPI_INTEGER16},
        [MPI_TYPECLASS_COMPLEX] = {MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32}};

    for (int i = 0; (unsigned)typeclass < ucs_static_array_size(sized) && sized[typeclass][i] != 0;
         i++) {
        if (SIZE(sized[typeclass][i]) == size) {
            *handle = sized[typeclass][i];
            return MPI_SUCCESS;
        }
    }
    return skiff_error(MPI_ERR_ARG, "no datatype of the class %d has %d bytes", typeclass, size);
}

/* The standard lets an implementation have no pairs but the named ones. */
MPI_Datatype skiff_type_of_pair(const skiff_type_t *value, const skiff_type_t *index)
{
    static const MPI_Datatype pairs[] = {MPI_FLOAT_INT, MPI_DOUBLE_INT,      MPI_LONG_INT,
                                         MPI_SHORT_INT, MPI_LONG_DOUBLE_INT, MPI_2INT,
                                         MPI_2INTEGER,  MPI_2REAL,           MPI_2DOUBLE_PRECISION};

    for (size_t i = 0; i < ucs_static_array_size(pairs); i++) {
        const skiff_block_t *blocks = skiff_type_find(pairs[i])->blocks;

        if (blocks[0].type == value && blocks[1].type == index) {
            return pairs[i];
        }
    }
    return MPI_DATATYPE_NULL;
}
