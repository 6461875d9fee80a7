#include "extent.h"

#include "dynamic.h"
#include "epochs.h"

/* Each transfer that waits for the device holds a request of UCP's. */
#define SKIFF_MOST_TRANSFERS 512

typedef struct {
    const skiff_extent_t *extent;
    char *packed; /* where the position 0 would be */
    bool put;
    skiff_batch_t *batch;
} move_t;

/* A negative extent lets items lie before the first. Returns false if the offsets overflow. */
static bool span_measure(skiff_extent_t *extent, MPI_Aint disp, MPI_Count count)
{
    const skiff_type_t *type = extent->layout.type;
    __int128 start = (__int128)disp * (MPI_Aint)extent->target->disp_unit;
    __int128 along = (__int128)(count - 1) * type->bounds.extent;
    __int128 low = start + type->true_bounds.lower + (along < 0 ? along : 0);
    __int128 high = low + type->true_bounds.extent + (along < 0 ? -along : along);

    extent->layout.address = (void *)(uintptr_t)start;
    extent->span = (skiff_offsets_t){(uint64_t)low, (uint64_t)high};
    return low >= 0 && high <= LONG_MAX;
}

int skiff_extent_open(skiff_win_t *win, const skiff_aim_t *aim, skiff_extent_t *extent)
{
    bool dynamic = win->flavor == MPI_WIN_FLAVOR_DYNAMIC;
    int error = skiff_buffer_check_layout(aim->count, aim->datatype, &extent->layout);

    extent->win = win;
    extent->target = NULL;
    if (error != MPI_SUCCESS || aim->rank == MPI_PROC_NULL) {
        return error;
    }
    if (!skiff_win_has_rank(win, aim->rank)) {
        return skiff_win_rank_invalid(win, aim->rank);
    }
    if (aim->disp < 0) {
        return skiff_error(MPI_ERR_DISP, "target_disp must not be negative, and is %ld", aim->disp);
    }
    extent->target = &win->targets[aim->rank];
    error = skiff_target_open(win, aim->rank);
    if (error != MPI_SUCCESS || extent->layout.size == 0) {
        return error;
    }
    if (!span_measure(extent, aim->disp, aim->count) ||
        (!dynamic && extent->span.high > extent->target->size)) {
        return skiff_error(
            MPI_ERR_RMA_RANGE,
            "the data would lie from byte %ld to before %ld, and rank %d's window has %zu",
            (long)extent->span.low, (long)extent->span.high, aim->rank, extent->target->size);
    }
    return dynamic ? skiff_regions_update(win, extent->target, extent->span) : MPI_SUCCESS;
}

int skiff_extent_locate(const skiff_extent_t *extent, uint64_t offset, size_t *length,
                        skiff_remote_t *remote)
{
    if (extent->win->flavor == MPI_WIN_FLAVOR_DYNAMIC) {
        return skiff_regions_locate(extent->win, extent->target, offset, length, remote);
    }
    *remote = skiff_target_memory(extent->target, offset);
    return MPI_SUCCESS;
}

static int run_move(uintptr_t offset, size_t position, size_t length, void *arg)
{
    const move_t *move = arg;

    while (length != 0) {
        size_t part = length;
        skiff_remote_t remote;
        int error = skiff_extent_locate(move->extent, offset, &part, &remote);

        if (error != MPI_SUCCESS) {
            return error;
        }
        skiff_rma_move(remote, skiff_address(move->packed, (MPI_Aint)position), part, move->put,
                       move->batch);
        if (move->batch->pending > SKIFF_MOST_TRANSFERS) {
            skiff_batch_spin(move->batch, SKIFF_MOST_TRANSFERS / 2);
        }
        offset += part;
        position += part;
        length -= part;
    }
    return MPI_SUCCESS;
}

int skiff_extent_move(const skiff_extent_t *extent, size_t position, void *packed, size_t length,
                      bool put, skiff_batch_t *batch)
{
    skiff_buffer_t mapped = extent->layout;

    if (extent->target->mapped == NULL) {
        move_t move = {extent, skiff_address(packed, -(MPI_Aint)position), put, batch};

        return skiff_buffer_visit(&extent->layout, position, length, run_move, &move);
    }
    mapped.address = skiff_address(extent->target->mapped, (MPI_Aint)mapped.address);
    skiff_buffer_copy(&mapped, position, packed, length, !put);
    return MPI_SUCCESS;
}
