/* Puts and gets, with and without a request. */
#ifndef SKIFF_MPI_RMA_TRANSFER_H
#define SKIFF_MPI_RMA_TRANSFER_H

#include "extent.h"

/* The part of skiff_win_transfer() that is not inline. */
int skiff_win_transfer_any(skiff_win_t *win, const skiff_origin_t *origin, const skiff_aim_t *aim,
                           bool put, MPI_Request *handle);

/* handle is NULL in the forms that have no request. Most calls move one run to an open target. */
static UCS_F_ALWAYS_INLINE int skiff_win_transfer(skiff_win_t *win, skiff_origin_t origin,
                                                  skiff_aim_t aim, bool put, MPI_Request *handle)
{
    void *bytes = (void *)origin.address;
    skiff_target_t *target;
    size_t offset;
    size_t size;

    if (ucs_unlikely(handle != NULL || origin.datatype != aim.datatype ||
                     origin.count != aim.count ||
                     !skiff_buffer_is_plain(bytes, origin.count, origin.datatype, &size) ||
                     (target = skiff_target_at(win, aim.rank, aim.disp, size, &offset)) == NULL)) {
        return skiff_win_transfer_any(win, &(skiff_origin_t){bytes, origin.count, origin.datatype},
                                      &(skiff_aim_t){aim.rank, aim.disp, aim.count, aim.datatype},
                                      put, handle);
    }
    if (target->mapped != NULL) {
        memmove(put ? target->mapped + offset : bytes, put ? bytes : target->mapped + offset, size);
        return MPI_SUCCESS;
    }
    target->unflushed |= put;
    skiff_rma_move(skiff_target_memory(target, offset), bytes, size, put, &target->batch);
    return MPI_SUCCESS;
}

#endif
