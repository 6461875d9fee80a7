#include "op.h"

#include "buffer.h"
#include "mpi/base/array.h"
#include "mpi/base/scratch.h"

#include <ucs/sys/math.h>

#include <stdlib.h>

#define SKIFF_UNPACK_ROOM 65536 /* for the items that a user's operator gets at once */

typedef struct user_op {
    skiff_op_t op;
    void (*destructor)(void *state);
    struct user_op *next; /* among the retired ones */
} user_op_t;

static skiff_handles_t user_ops = {.kind = 0x98000000};
static user_op_t *retired_ops; /* they have been freed, and their destructors have yet to run */

static void op_retire(void *object)
{
    user_op_t *own = object;

    if (own->destructor == NULL) {
        free(own);
        return;
    }
    own->next = retired_ops;
    retired_ops = own;
}

static void retired_ops_destroy(void)
{
    while (retired_ops != NULL) {
        user_op_t *own = retired_ops;

        retired_ops = own->next;
        own->destructor(own->op.state);
        free(own);
    }
}

void skiff_ops_finalize(void)
{
    skiff_handles_clear(&user_ops, op_retire);
    retired_ops_destroy();
}

static bool is_predefined(MPI_Op handle)
{
    return handle >= MPI_MAX && handle <= MPI_NO_OP;
}

static int op_invalid(MPI_Op handle)
{
    return skiff_error(MPI_ERR_OP, "0x%x is not an operator, or has been freed", handle);
}

int skiff_op_create(skiff_op_t op, void (*destructor)(void *state), MPI_Op *handle)
{
    user_op_t *own;
    int error = skiff_handle_create(&user_ops, sizeof(*own), (void **)&own, handle);

    if (error == MPI_SUCCESS) {
        *own = (user_op_t){.op = op, .destructor = destructor};
    }
    return error;
}

void skiff_op_set_proxy(MPI_Op handle, skiff_op_proxy_t *proxy)
{
    user_op_t *own = skiff_handle_find(&user_ops, handle);

    if (own != NULL) {
        own->op.convention = SKIFF_OP_PROXY;
        own->op.proxy = proxy;
    }
}

int skiff_op_free(MPI_Op *handle, bool (*is_reducing)(void))
{
    user_op_t *own = skiff_handle_find(&user_ops, *handle);

    if (is_predefined(*handle)) {
        return skiff_error(MPI_ERR_OP, "a predefined operator cannot be freed");
    }
    if (own == NULL) {
        return op_invalid(*handle);
    }
    skiff_handle_remove(&user_ops, *handle);
    *handle = MPI_OP_NULL;
    op_retire(own);
    if (retired_ops != NULL && !is_reducing()) {
        retired_ops_destroy();
    }
    return MPI_SUCCESS;
}

int skiff_op_commutes(MPI_Op handle, int *commutes)
{
    const user_op_t *own = skiff_handle_find(&user_ops, handle);

    if (own == NULL && !is_predefined(handle)) {
        return op_invalid(handle);
    }
    *commutes = own != NULL ? own->op.commutes : handle <= MPI_MAXLOC;
    return MPI_SUCCESS;
}

int skiff_reduction_init_user(skiff_reduction_t *reduction, MPI_Op op, MPI_Datatype datatype)
{
    const user_op_t *own = skiff_handle_find(&user_ops, op);
    const skiff_type_t *type = reduction->type;

    if (is_predefined(op)) {
        return skiff_error(MPI_ERR_OP, "the operator 0x%x is not defined for %s: see MPI_Op_create",
                           op, type->recipe == NULL ? type->name : "this datatype");
    }
    if (own == NULL) {
        return op_invalid(op);
    }
    reduction->op = own->op;
    reduction->datatype = datatype;
    return MPI_SUCCESS;
}

/* Fortran's and C++'s operators count in an int, even behind a closure. */
static inline void user_call_small(const skiff_op_t *op, void *in, void *inout, int count,
                                   MPI_Datatype datatype)
{
    if (op->convention == SKIFF_OP_SMALL) {
        op->small(in, inout, &count, &datatype);
    } else if (op->convention == SKIFF_OP_CLOSURE) {
        op->closure(in, inout, count, datatype, op->state);
    } else {
        op->proxy(in, inout, count, datatype, op->small);
    }
}

static void user_call(const skiff_reduction_t *reduction, const void *in, void *inout,
                      MPI_Count count)
{
    MPI_Datatype datatype = reduction->datatype;

    if (reduction->op.convention == SKIFF_OP_LARGE) {
        reduction->op.large((void *)in, inout, &count, &datatype);
        return;
    }
    for (MPI_Count done = 0; done < count; done += INT_MAX) {
        MPI_Aint offset = done * reduction->type->bounds.extent;
        int length = (int)ucs_min(count - done, (MPI_Count)INT_MAX);

        user_call_small(&reduction->op, skiff_address(in, offset), skiff_address(inout, offset),
                        length, datatype);
    }
}

/*
 * The user's function wants the items as the type lays them out, and aligned. It may copy a whole
 * struct, so the room covers the extent as well as the data.
 */
static int user_call_unpacked(const skiff_reduction_t *reduction, char *result, const char *left,
                              const char *right, MPI_Count count)
{
    const skiff_type_t *type = reduction->type;
    MPI_Aint extent = type->bounds.extent;
    MPI_Count batch =
        extent != 0 ? ucs_min(count, (MPI_Count)(SKIFF_UNPACK_ROOM / labs(extent) + 1)) : 1;
    MPI_Aint low = ucs_min(type->bounds.lower, type->true_bounds.lower);
    MPI_Aint high =
        ucs_max(type->bounds.lower + extent, type->true_bounds.lower + type->true_bounds.extent);
    MPI_Aint alignment = _Alignof(max_align_t);
    size_t room;
    char *memory;

    *(extent < 0 ? &low : &high) += (batch - 1) * extent;
    low &= -alignment;
    room = (high - low + alignment - 1) & -alignment;
    memory = room <= LONG_MAX ? skiff_scratch_alloc(2 * room) : NULL;
    if (memory == NULL) {
        return skiff_out_of_memory();
    }
    for (MPI_Count done = 0; done < count; done += batch) {
        MPI_Count items = ucs_min(batch, count - done);
        size_t offset = done * type->size;
        skiff_buffer_t in = {skiff_address(memory, -low), items * type->size, reduction->type};
        skiff_buffer_t inout = {skiff_address(memory + room, -low), in.size, reduction->type};

        skiff_buffer_copy(&in, 0, (char *)left + offset, in.size, false);
        skiff_buffer_copy(&inout, 0, (char *)right + offset, in.size, false);
        user_call(reduction, in.address, inout.address, items);
        skiff_buffer_copy(&inout, 0, result + offset, in.size, true);
    }
    skiff_scratch_free(memory);
    return MPI_SUCCESS;
}

int skiff_reduction_apply_user(const skiff_reduction_t *reduction, void *result, const void *left,
                               const void *right, size_t size)
{
    const skiff_type_t *type = reduction->type;
    void *inout = result == left ? (void *)right : result;

    if (size == 0) {
        return MPI_SUCCESS;
    }
    if (!type->dense) {
        return user_call_unpacked(reduction, result, left, right, (MPI_Count)size / type->size);
    }
    skiff_copy(inout, right, size);
    user_call(reduction, skiff_address(left, -type->true_bounds.lower),
              skiff_address(inout, -type->true_bounds.lower), (MPI_Count)size / type->size);
    skiff_copy(result, inout, size);
    return MPI_SUCCESS;
}

/* Goes through two small packed buffers. Their size is a multiple of that of any element. */
static void reduce_packed(skiff_reducer_t reducer, const skiff_buffer_t *in,
                          const skiff_buffer_t *inout)
{
    char left[30 * 128];
    char right[sizeof(left)];

    for (size_t done = 0; done < in->size; done += sizeof(left)) {
        size_t size = ucs_min(sizeof(left), in->size - done);

        skiff_buffer_copy(in, done, left, size, true);
        skiff_buffer_copy(inout, done, right, size, true);
        reducer(right, left, right, size);
        skiff_buffer_copy(inout, done, right, size, false);
    }
}

static int reduce_any_layout(const skiff_reduction_t *reduction, const void *inbuf, void *inoutbuf,
                             MPI_Count count, MPI_Datatype datatype, MPI_Op op)
{
    skiff_buffer_t in;
    skiff_buffer_t inout;
    int error = skiff_buffer_check(inbuf, count, datatype, &in);

    if (error == MPI_SUCCESS) {
        error = skiff_buffer_check(inoutbuf, count, datatype, &inout);
    }
    if (error != MPI_SUCCESS || in.size == 0) {
        return error;
    }
    if (reduction->reducer == NULL) {
        user_call(reduction, inbuf, inoutbuf, count);
    } else if (skiff_buffer_is_run(&in)) {
        reduction->reducer(skiff_buffer_run(&inout), skiff_buffer_run(&in),
                           skiff_buffer_run(&inout), in.size);
    } else if (in.type->recipe == NULL) {
        skiff_padded_reducer_find(op, in.type->element)(inoutbuf, inbuf, inoutbuf,
                                                        count * in.type->bounds.extent);
    } else {
        reduce_packed(reduction->reducer, &in, &inout);
    }
    return MPI_SUCCESS;
}

int skiff_reduce_local(const void *inbuf, void *inoutbuf, MPI_Count count, MPI_Datatype datatype,
                       MPI_Op op)
{
    skiff_reduction_t reduction;
    size_t size;
    int error = skiff_reduction_init(&reduction, op, datatype);

    if (error != MPI_SUCCESS) {
        return error;
    }
    if (reduction.reducer != NULL && skiff_buffer_is_plain(inbuf, count, datatype, &size) &&
        skiff_buffer_is_plain(inoutbuf, count, datatype, &size)) {
        reduction.reducer(inoutbuf, inbuf, inoutbuf, size);
        return MPI_SUCCESS;
    }
    return reduce_any_layout(&reduction, inbuf, inoutbuf, count, datatype, op);
}
