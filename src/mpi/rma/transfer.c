#include "transfer.h"

#include "mpi/base/scratch.h"
#include "mpi/request/request.h"

/* A get reads its gaps too, in one transfer, if that is at most so many times its data. */
#define SKIFF_MOST_SPAN 8

/* An operation that has something left to do when its transfers are over. */
typedef struct {
    skiff_batch_t super;
    skiff_target_t *target;   /* whose batch counts it as one */
    skiff_request_t *request; /* or NULL */
    skiff_buffer_t origin;    /* with the size of the data */
    char *packed;             /* the data: in the origin's buffer, or in staged */
    bool unpacks;             /* a get that has to put the data into the origin's buffer */
    skiff_buffer_t spanned;   /* the target's layout in staged, if a get reads its gaps too */
    max_align_t staged[];
} operation_t;

static void operation_done(skiff_batch_t *batch)
{
    operation_t *operation = ucs_derived_of(batch, operation_t);
    size_t size = operation->origin.size;

    if (operation->spanned.type != NULL) {
        skiff_buffer_copy(&operation->spanned, 0, operation->packed, size, true);
        skiff_type_release(operation->spanned.type);
    }
    if (operation->unpacks) {
        skiff_buffer_copy(&operation->origin, 0, operation->packed, size, false);
    }
    if (operation->request != NULL) {
        skiff_request_end(operation->request, UCS_OK);
    }
    skiff_type_release(operation->origin.type);
    skiff_batch_leave(&operation->target->batch);
    skiff_scratch_free(operation);
}

/* The bytes from the first of the data to the last, if one read of them all is the faster; or 0. */
static size_t span_to_read(const skiff_extent_t *extent, bool put)
{
    size_t span = extent->span.high - extent->span.low;

    return put || extent->target->mapped != NULL || extent->win->flavor == MPI_WIN_FLAVOR_DYNAMIC ||
                   skiff_buffer_is_run(&extent->layout) ||
                   span / SKIFF_MOST_SPAN > extent->layout.size
               ? 0
               : span;
}

static int operation_start(operation_t *operation, const skiff_extent_t *extent, size_t span,
                           bool put)
{
    char *room = (char *)operation->staged;
    size_t size = operation->origin.size;

    if (operation->packed == NULL) {
        operation->packed = room + span;
        operation->unpacks = !put;
        if (put) {
            skiff_buffer_copy(&operation->origin, 0, operation->packed, size, true);
        }
    }
    if (span == 0) {
        return skiff_extent_move(extent, 0, operation->packed, size, put, &operation->super);
    }
    operation->spanned = extent->layout;
    operation->spanned.address =
        skiff_address(room, (MPI_Aint)((uintptr_t)extent->layout.address - extent->span.low));
    skiff_type_hold(extent->layout.type);
    skiff_rma_move(skiff_target_memory(extent->target, extent->span.low), room, span, false,
                   &operation->super);
    return MPI_SUCCESS;
}

/* size is that of the side that is read. */
static int operation_run(const skiff_extent_t *extent, const skiff_buffer_t *origin, size_t size,
                         bool put, MPI_Request *handle)
{
    bool is_run = skiff_buffer_is_run(origin);
    size_t span = span_to_read(extent, put);
    operation_t *operation = skiff_scratch_alloc(sizeof(*operation) + span + (is_run ? 0 : size));
    int error;

    if (operation == NULL) {
        return MPI_ERR_NO_MEM;
    }

    /* It counts itself until all its transfers have been started. */
    *operation = (operation_t){.super = {1, operation_done},
                               .target = extent->target,
                               .origin = {origin->address, size, skiff_type_hold(origin->type)},
                               .packed = is_run ? skiff_buffer_run(origin) : NULL};
    extent->target->batch.pending++;
    error = operation_start(operation, extent, span, put);
    extent->target->unflushed |= put && extent->target->mapped == NULL;
    operation->unpacks &= error == MPI_SUCCESS;
    if (error == MPI_SUCCESS && handle != NULL && operation->super.pending > 1) {
        operation->request = skiff_request_create(extent->win->comm, SKIFF_REQUEST_SEND);
        if (operation->request != NULL) {
            operation->request->result = UCS_INPROGRESS;
            *handle = operation->request->handle;
        }
        error = operation->request != NULL ? MPI_SUCCESS : MPI_ERR_NO_MEM;
    }
    skiff_batch_leave(&operation->super);
    return error;
}

int skiff_win_transfer_any(skiff_win_t *win, const skiff_origin_t *origin, const skiff_aim_t *aim,
                           bool put, MPI_Request *handle)
{
    skiff_extent_t extent;
    skiff_buffer_t buffer;
    size_t size;
    size_t room;
    int error = skiff_buffer_check(origin->address, origin->count, origin->datatype, &buffer);

    if (error == MPI_SUCCESS) {
        error = skiff_extent_open(win, aim, &extent);
    }
    if (error != MPI_SUCCESS) {
        return error;
    }
    size = put ? buffer.size : extent.layout.size;
    room = put ? extent.layout.size : buffer.size;
    if (extent.target != NULL && size > room) {
        return skiff_error(MPI_ERR_TRUNCATE,
                           "%zu bytes do not fit in the %s's %zu: check the counts and datatypes",
                           size, put ? "target" : "origin", room);
    }
    if (handle != NULL) {
        *handle = SKIFF_REQUEST_SENT;
    }
    return extent.target != NULL && size != 0 ? operation_run(&extent, &buffer, size, put, handle)
                                              : MPI_SUCCESS;
}
