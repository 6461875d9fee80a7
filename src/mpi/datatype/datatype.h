/* Datatypes: what they are made of, their handles and their lives. */
#ifndef SKIFF_MPI_DATATYPE_H
#define SKIFF_MPI_DATATYPE_H

#include "loop.h"
#include "mpi/base/attributes.h"

#define SKIFF_PREDEFINED_TYPES 128
#define SKIFF_STRUCT_PAIRS     5

/* Of a predefined type that is no struct. */
#define SKIFF_TYPE_SIZE(handle) ((handle) >> 8 & 0xff)

/* What a predefined operator sees in the packed bytes of a datatype. */
enum skiff_element {
    SKIFF_ELEMENT_NONE,
    SKIFF_ELEMENT_BITS,
    SKIFF_ELEMENT_L8, /* logical values */
    SKIFF_ELEMENT_L16,
    SKIFF_ELEMENT_L32,
    SKIFF_ELEMENT_L64,
    SKIFF_ELEMENT_L128,
    SKIFF_ELEMENT_I8,
    SKIFF_ELEMENT_I16,
    SKIFF_ELEMENT_I32,
    SKIFF_ELEMENT_I64,
    SKIFF_ELEMENT_I128,
    SKIFF_ELEMENT_U8,
    SKIFF_ELEMENT_U16,
    SKIFF_ELEMENT_U32,
    SKIFF_ELEMENT_U64,
    SKIFF_ELEMENT_FLOAT,
    SKIFF_ELEMENT_DOUBLE,
    SKIFF_ELEMENT_LONG_DOUBLE,
    SKIFF_ELEMENT_QUAD,
    SKIFF_ELEMENT_FLOAT_COMPLEX,
    SKIFF_ELEMENT_DOUBLE_COMPLEX,
    SKIFF_ELEMENT_LONG_DOUBLE_COMPLEX,
    SKIFF_ELEMENT_QUAD_COMPLEX,
    SKIFF_ELEMENT_SHORT_INT,
    SKIFF_ELEMENT_INT_INT,
    SKIFF_ELEMENT_LONG_INT,
    SKIFF_ELEMENT_FLOAT_INT,
    SKIFF_ELEMENT_DOUBLE_INT,
    SKIFF_ELEMENT_LONG_DOUBLE_INT,
    SKIFF_ELEMENT_FLOAT_FLOAT,
    SKIFF_ELEMENT_DOUBLE_DOUBLE,
    SKIFF_ELEMENTS
};

typedef struct skiff_type skiff_type_t;

/* So many repeats, a stride apart, of a run of items of an older type. */
typedef struct {
    skiff_type_t *type;
    MPI_Aint start;  /* in bytes */
    MPI_Aint stride; /* in bytes */
    MPI_Count length;
    MPI_Count repeats;
} skiff_block_t;

typedef struct {
    MPI_Aint lower;
    MPI_Aint extent;
} skiff_bounds_t;

struct skiff_type {
    MPI_Datatype handle; /* of a predefined one */
    bool committed;
    bool solid;          /* one item is one run of bytes, in the order in which they are sent */
    bool dense;          /* so is any number of items */
    bool resized;        /* its bounds were set, or those of a type in it */
    uint32_t plain_size; /* its size if it is committed, dense and starts at 0; otherwise 0 */
    MPI_Aint size;
    skiff_bounds_t bounds;
    skiff_bounds_t true_bounds;
    MPI_Count element_count;
    enum skiff_element element;
    unsigned alignment;
    const char *name;
    char *given_name;
    skiff_attribute_t *attributes;

    /* A derived type or a pair: */
    skiff_block_t *blocks;
    MPI_Count block_count;

    /* A type that is not dense, once it has been flattened: */
    skiff_loop_t item;   /* one item */
    skiff_loop_t items;  /* any number of items. Its count is not used */
    skiff_loop_t *loops; /* the bodies that this type adds to those of older types */

    /* A derived type: */
    struct skiff_recipe *recipe;
    MPI_Count users; /* its handles, the types built on it, and transfers; 0 if it is predefined */
    unsigned handles;
    unsigned pins;
    MPI_Datatype freed_handle; /* a handle that only the pins keep in the table, or 0 */
    unsigned depth;
};

extern SKIFF_HIDDEN skiff_type_t skiff_predefined_types[SKIFF_PREDEFINED_TYPES];
extern skiff_type_t skiff_struct_pairs[SKIFF_STRUCT_PAIRS];
extern SKIFF_HIDDEN skiff_handles_t skiff_derived_types;

/* The handles that hold their type's size, each at the index of its lowest byte. */
typedef struct {
    MPI_Datatype handles[UINT8_MAX + 1];
    size_t sizes[UINT8_MAX + 1];
} skiff_builtins_t;

extern SKIFF_HIDDEN skiff_builtins_t skiff_builtins;

/* All predefined types are built in, but for the struct pairs. They are dense. */
static inline bool skiff_type_is_builtin(MPI_Datatype handle)
{
    return skiff_builtins.handles[(uint8_t)handle] == handle;
}

/* Returns NULL for a handle that is no datatype. The next function then gives the error. */
static inline skiff_type_t *skiff_type_find(MPI_Datatype handle)
{
    unsigned pair = (unsigned)handle - (unsigned)MPI_FLOAT_INT;

    if (skiff_type_is_builtin(handle)) {
        return &skiff_predefined_types[(unsigned)handle % SKIFF_PREDEFINED_TYPES];
    }
    return pair < SKIFF_STRUCT_PAIRS
               ? &skiff_struct_pairs[pair]
               : (skiff_type_t *)skiff_handle_find(&skiff_derived_types, handle);
}

static inline int skiff_type_invalid(MPI_Datatype handle)
{
    return skiff_error(MPI_ERR_TYPE, "0x%x is not a datatype that Skiff has, or has been freed",
                       handle);
}

int skiff_type_commit(skiff_type_t *type);
int skiff_type_free(MPI_Datatype *handle);
int skiff_type_match_size(int typeclass, int size, MPI_Datatype *handle);
MPI_Datatype skiff_type_of_pair(const skiff_type_t *value, const skiff_type_t *index);
int skiff_type_get_name(MPI_Datatype handle, char *name, int *length);

/* Gives the user one more handle of the type. */
int skiff_type_publish(skiff_type_t *type, MPI_Datatype *handle);

static inline skiff_type_t *skiff_type_hold(skiff_type_t *type)
{
    type->users += type->users != 0;
    return type;
}

void skiff_type_destroy(skiff_type_t *type);

// NOLINTNEXTLINE(misc-no-recursion): as deep as the types are nested, which has a limit
static inline void skiff_type_release(skiff_type_t *type)
{
    if (type->handle == 0 && --type->users == 0) {
        skiff_type_destroy(type);
    }
}

/* Holds its handle as well, which a user's operator is given even after MPI_Type_free. */
skiff_type_t *skiff_type_pin(skiff_type_t *type);
void skiff_type_unpin(skiff_type_t *type);

void skiff_types_finalize(void);

/* Builds its loops, and those of the older types in it. */
int skiff_type_flatten(skiff_type_t *type);

/* Works out its size, bounds and elements from its blocks. */
int skiff_type_measure(skiff_type_t *type, bool is_struct);
int skiff_type_resize(skiff_type_t *type, MPI_Aint lower_bound, MPI_Aint extent);

/* Between packed bytes and basic elements. MPI_UNDEFINED if the bytes end within an element. */
MPI_Count skiff_type_elements_in(const skiff_type_t *type, MPI_Count bytes);
MPI_Count skiff_type_bytes_of(const skiff_type_t *type, MPI_Count elements);

/* Addresses may count from MPI_BOTTOM, which C's arithmetic on pointers does not allow. */
static inline char *skiff_address(const void *base, MPI_Aint offset)
{
    return (char *)((uintptr_t)base + (uintptr_t)offset);
}

#endif
