/* Statuses, laid out as in MPICH: the count of bytes is split around the cancelled bit. */
#ifndef SKIFF_MPI_STATUS_H
#define SKIFF_MPI_STATUS_H

#include "mpi/base/error.h"
#include "mpi/comm/envelope.h"

#include <string.h>

#define SKIFF_STATUS_CANCELLED 1 /* the lowest bit of the second word */

static inline int skiff_status_null(void)
{
    return skiff_error(MPI_ERR_ARG, "a status must not be NULL: pass MPI_STATUS_IGNORE");
}

/* MPI_ERROR is left alone. */
static inline void skiff_status_set(MPI_Status *status, int source, int tag, size_t bytes)
{
    if (status != MPI_STATUS_IGNORE) {
        status->count_lo = (int)(uint32_t)bytes;
        status->count_hi_and_cancelled = (int)(bytes >> 32 << 1);
        status->MPI_SOURCE = source;
        status->MPI_TAG = tag;
    }
}

static inline void skiff_status_set_message(MPI_Status *status, uint64_t envelope, size_t bytes)
{
    skiff_status_set(status, skiff_envelope_source(envelope), skiff_envelope_tag(envelope), bytes);
}

/* That of a null request. */
static inline void skiff_status_set_empty(MPI_Status *status)
{
    static const MPI_Status empty = {.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG};

    if (status != MPI_STATUS_IGNORE) {
        memcpy(status, &empty, sizeof(empty));
    }
}

static inline MPI_Count skiff_status_bytes(const MPI_Status *status)
{
    return (MPI_Count)((uint32_t)status->count_hi_and_cancelled >> 1) << 32 |
           (uint32_t)status->count_lo;
}

static inline bool skiff_status_is_cancelled(const MPI_Status *status)
{
    return (status->count_hi_and_cancelled & SKIFF_STATUS_CANCELLED) != 0;
}

static inline void skiff_status_set_cancelled(MPI_Status *status, bool cancelled)
{
    status->count_hi_and_cancelled &= ~SKIFF_STATUS_CANCELLED;
    status->count_hi_and_cancelled |= cancelled ? SKIFF_STATUS_CANCELLED : 0;
}

#endif
