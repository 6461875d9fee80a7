/* Reduction operators. They work on packed bytes, so no algorithm needs to know a datatype. */
#ifndef SKIFF_MPI_OP_H
#define SKIFF_MPI_OP_H

#include "reducers.h"

/*
 * MPICH's libraries for Fortran and C++ wrap an operator in the first. Before 4.3, C++ has a proxy.
 */
typedef void skiff_op_closure_t(void *in, void *inout, MPI_Count count, MPI_Datatype datatype,
                                void *state);
typedef void skiff_op_proxy_t(void *in, void *inout, int count, MPI_Datatype datatype,
                              MPI_User_function *function);

enum skiff_op_convention {
    SKIFF_OP_SMALL,
    SKIFF_OP_LARGE,
    SKIFF_OP_CLOSURE, /* with state */
    SKIFF_OP_PROXY    /* with small */
};

/* A user's operator. */
typedef struct {
    union {
        MPI_User_function *small;
        MPI_User_function_c *large;
        skiff_op_closure_t *closure;
    };
    union {
        void *state;
        skiff_op_proxy_t *proxy;
    };
    enum skiff_op_convention convention;
    bool commutes;
} skiff_op_t;

/* An operator for a type. It outlives the operator's handle, but does not hold the type. */
typedef struct {
    skiff_reducer_t reducer; /* NULL for a user's operator, and only then are the last two set */
    skiff_type_t *type;
    skiff_op_t op;
    MPI_Datatype datatype;
} skiff_reduction_t;

/* The destructor is for a closure's state, and may be NULL. */
int skiff_op_create(skiff_op_t op, void (*destructor)(void *state), MPI_Op *handle);

/* It ignores a handle that is no user's operator. */
void skiff_op_set_proxy(MPI_Op handle, skiff_op_proxy_t *proxy);

/*
 * A reduction may still use the state of an operator that has been freed. So destructors wait for a
 * later call of this function at which is_reducing() says that there is no reduction.
 */
int skiff_op_free(MPI_Op *handle, bool (*is_reducing)(void));
int skiff_op_commutes(MPI_Op handle, int *commutes);
void skiff_ops_finalize(void);

int skiff_reduce_local(const void *inbuf, void *inoutbuf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Op op);

/* The parts of the two functions below that are not for a predefined operator. */
int skiff_reduction_init_user(skiff_reduction_t *reduction, MPI_Op op, MPI_Datatype datatype);
int skiff_reduction_apply_user(const skiff_reduction_t *reduction, void *result, const void *left,
                               const void *right, size_t size);

static inline int skiff_reduction_init(skiff_reduction_t *reduction, MPI_Op op,
                                       MPI_Datatype datatype)
{
    reduction->type = skiff_type_find(datatype);
    if (ucs_unlikely(reduction->type == NULL)) {
        return skiff_type_invalid(datatype);
    }
    reduction->reducer = skiff_reducer_find(op, reduction->type->element);
    if (ucs_unlikely(reduction->reducer == NULL)) {
        return skiff_reduction_init_user(reduction, op, datatype);
    }
    return MPI_SUCCESS;
}

static inline bool skiff_reduction_commutes(const skiff_reduction_t *reduction)
{
    return reduction->reducer != NULL || reduction->op.commutes;
}

/*
 * left comes from the lower ranks. result may be either operand. If it is left, then right may be
 * overwritten too.
 */
static inline int skiff_reduction_apply(const skiff_reduction_t *reduction, void *result,
                                        const void *left, const void *right, size_t size)
{
    if (ucs_unlikely(reduction->reducer == NULL)) {
        return skiff_reduction_apply_user(reduction, result, left, right, size);
    }
    reduction->reducer(result, left, right, size);
    return MPI_SUCCESS;
}

#endif
