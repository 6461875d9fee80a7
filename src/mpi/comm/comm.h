/* Communicators, and the UCP tag that holds a message's envelope. */
#ifndef SKIFF_MPI_COMM_H
#define SKIFF_MPI_COMM_H

#include "mpi/runtime/handles.h"

#include <ucs/datastruct/list.h>

#include <stdint.h>

/* From the top: the context, one bit for collectives, the source's rank, and the tag. */
#define SKIFF_TAG_BITS       28
#define SKIFF_RANK_BITS      22
#define SKIFF_MAX_TAG        ((1 << SKIFF_TAG_BITS) - 1)
#define SKIFF_MAX_RANKS      (1 << SKIFF_RANK_BITS)
#define SKIFF_SOURCE_MASK    ((SKIFF_MAX_RANKS - 1ULL) << SKIFF_TAG_BITS)
#define SKIFF_COLLECTIVE_BIT (1ULL << (SKIFF_TAG_BITS + SKIFF_RANK_BITS))
#define SKIFF_CONTEXT_SHIFT  (SKIFF_TAG_BITS + SKIFF_RANK_BITS + 1)
#define SKIFF_CONTEXTS       (1 << (64 - SKIFF_CONTEXT_SHIFT))
#define SKIFF_CONTEXT_WORDS  (SKIFF_CONTEXTS / 32)

typedef struct {
    int size; /* 0 outside MPI_Init and MPI_Finalize */
    int rank;
    uint64_t context; /* in its place in a tag */
    int *world_ranks; /* NULL where they are the ranks themselves */
    unsigned users;   /* its handle, and its requests */
    unsigned collectives;
    MPI_Errhandler errhandler;
    unsigned small_bcasts;  /* that could have gone by multicast */
    size_t bcast_lead[2];   /* how far a root may be ahead, in bytes: by tree, and by multicast */
    bool gate_shut;         /* a schedule is under way that later ones wait for */
    ucs_list_link_t parked; /* those */
    struct skiff_mcast *mcast; /* NULL until a group would pay */
} skiff_comm_t;

extern skiff_comm_t skiff_comm_world;
extern skiff_comm_t skiff_comm_self;
extern skiff_handles_t skiff_comms;
extern uint32_t skiff_contexts_in_use[SKIFF_CONTEXT_WORDS];

void skiff_comm_init(skiff_comm_t *comm, unsigned context, int rank, int size);
void skiff_comms_init(void);
void skiff_comms_finalize(void);
void skiff_comm_destroy(skiff_comm_t *comm);

static inline skiff_comm_t *skiff_comm_find(MPI_Comm handle)
{
    if (ucs_likely(handle == MPI_COMM_WORLD)) {
        return &skiff_comm_world;
    }
    return handle == MPI_COMM_SELF ? &skiff_comm_self : skiff_handle_find(&skiff_comms, handle);
}

static inline int skiff_comm_get(MPI_Comm handle, skiff_comm_t **comm)
{
    *comm = skiff_comm_find(handle);
    if (ucs_unlikely(skiff_comm_world.size == 0)) {
        return skiff_error(MPI_ERR_OTHER, "call it between MPI_Init and MPI_Finalize");
    }
    return ucs_likely(*comm != NULL)
               ? MPI_SUCCESS
               : skiff_error(MPI_ERR_COMM, "0x%x is not a communicator, or has been freed", handle);
}

/* Checks a communicator, and the pointer through which the call answers. */
static inline int skiff_comm_get_for(MPI_Comm handle, const void *result, skiff_comm_t **comm)
{
    int error = skiff_comm_get(handle, comm);

    return error != MPI_SUCCESS ? error : skiff_check_pointer(result, "the result's address");
}

static inline void skiff_comm_release(skiff_comm_t *comm)
{
    if (ucs_unlikely(--comm->users == 0)) {
        skiff_comm_destroy(comm);
    }
}

static inline int skiff_comm_world_rank(const skiff_comm_t *comm, int rank)
{
    return ucs_likely(comm->world_ranks == NULL) ? rank : comm->world_ranks[rank];
}

static inline uint64_t skiff_envelope(const skiff_comm_t *comm, int source, int tag)
{
    return comm->context | (uint64_t)(unsigned)source << SKIFF_TAG_BITS | (unsigned)tag;
}

static inline int skiff_check_tag(int tag)
{
    return ucs_likely((unsigned)tag <= SKIFF_MAX_TAG)
               ? MPI_SUCCESS
               : skiff_error(MPI_ERR_TAG, "a tag is from 0 to %d, not %d", SKIFF_MAX_TAG, tag);
}

/* class is MPI_ERR_RANK or MPI_ERR_ROOT. */
static inline int skiff_comm_check_rank(const skiff_comm_t *comm, int rank, int class)
{
    return ucs_likely((unsigned)rank < (unsigned)comm->size)
               ? MPI_SUCCESS
               : skiff_error(class, "the communicator has the ranks 0 to %d, not %d",
                             comm->size - 1, rank);
}

#endif
