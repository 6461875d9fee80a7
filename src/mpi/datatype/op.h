/* Reduction operators. They work on packed bytes, so no algorithm needs to know a datatype. */
#ifndef SKIFF_MPI_OP_H
#define SKIFF_MPI_OP_H

#include "reducers.h"

/* A user's operator has one of the two functions, and a predefined one neither. */
typedef struct {
    MPI_User_function *small;
    MPI_User_function_c *large;
    bool commutes;
} skiff_op_t;

/* An operator for a type. It outlives the operator's handle, but does not hold the type. */
typedef struct {
    skiff_reducer_t reducer; /* NULL for a user's operator, and only then are the last two set */
    skiff_type_t *type;
    skiff_op_t op;
    MPI_Datatype datatype;
} skiff_reduction_t;

int skiff_op_create(skiff_op_t op, MPI_Op *handle);
int skiff_op_free(MPI_Op *handle);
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
