/* What a program reads from a status or writes to one, in terms of a datatype or a language. */
#ifndef SKIFF_MPI_STATUSES_H
#define SKIFF_MPI_STATUSES_H

#include "mpi/datatype/datatype.h"
#include "mpi/request/status.h"

static inline int skiff_status_needed(void)
{
    return skiff_error(MPI_ERR_ARG, "it needs a status, and not NULL or MPI_STATUS_IGNORE");
}

static inline bool skiff_status_is_ignored(const void *status)
{
    return status == MPI_STATUS_IGNORE || status == MPI_F_STATUS_IGNORE ||
           status == MPI_F_STATUSES_IGNORE || status == MPI_F08_STATUS_IGNORE ||
           status == MPI_F08_STATUSES_IGNORE;
}

/* C's status and both of Fortran's are the same five integers. */
static inline int skiff_status_convert(const void *from, void *to)
{
    if (skiff_status_is_ignored(from) || skiff_status_is_ignored(to)) {
        return skiff_status_needed();
    }
    memmove(to, from, sizeof(MPI_Status));
    return MPI_SUCCESS;
}

static inline MPI_Count skiff_status_items(const MPI_Status *status, const skiff_type_t *type)
{
    MPI_Count bytes = skiff_status_bytes(status);
    MPI_Count items = type->size != 0 ? bytes / type->size : 0;

    return items * type->size == bytes ? items : MPI_UNDEFINED;
}

static inline int skiff_status_set_elements(MPI_Status *status, const skiff_type_t *type,
                                            MPI_Count count)
{
    bool cancelled = skiff_status_is_cancelled(status);
    MPI_Count bytes = count >= 0 ? skiff_type_bytes_of(type, count) : MPI_UNDEFINED;

    if (bytes < 0) {
        return skiff_error(MPI_ERR_COUNT, "no message of this datatype has %lld elements", count);
    }
    skiff_status_set(status, status->MPI_SOURCE, status->MPI_TAG, bytes);
    skiff_status_set_cancelled(status, cancelled);
    return MPI_SUCCESS;
}

#endif
