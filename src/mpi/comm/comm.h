/* Communicators, and the UCP tag that holds a message's envelope. */
#ifndef SKIFF_MPI_COMM_H
#define SKIFF_MPI_COMM_H

#include "group.h"
#include "mpi/p2p/buffer.h"
#include "mpi/runtime/attributes.h"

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

#define SKIFF_ORDERING_KEY "mpi_assert_strict_persistent_collective_ordering"

/* An entry point whose expression has the communicator of its parameter comm as object. */
#define SKIFF_COMM_DEFINE(name, parameters, expression)                                            \
    int PMPI_##name parameters                                                                     \
    {                                                                                              \
        SKIFF_MPI_ENTER;                                                                           \
        skiff_comm_t *object;                                                                      \
                                                                                                   \
        return SKIFF_MPI_RESULT(comm, skiff_comm_get(comm, &object) ?: (expression));              \
    }                                                                                              \
    SKIFF_MPI_ALIAS(name)

/* A Cartesian topology. The last dimension varies fastest. */
typedef struct {
    int count;
    struct skiff_dimension {
        int size;
        bool periodic;
    } dimensions[];
} skiff_grid_t;

typedef struct skiff_comm {
    int size; /* 0 until it has a context, and after MPI_Finalize */
    int rank;
    uint64_t context; /* in its place in a tag */
    uint64_t sender;  /* the same with this rank: the envelope of what it sends, but for the tag */
    int *world_ranks; /* its group's */
    unsigned users;   /* its handle, and its requests */
    MPI_Comm handle;  /* MPI_COMM_NULL once it has been freed */
    MPI_Errhandler errhandler;
    bool has_own_errhandler; /* the user has set it */
    skiff_group_t *group;
    skiff_grid_t *grid;
    skiff_attribute_t *attributes;
    char *name;
    skiff_buffer_t buffer;

    unsigned collectives;            /* that have been started */
    unsigned persistent_collectives; /* that have been made */
    bool strict_ordering;            /* the user promises that all ranks start those in one order */
    unsigned small_bcasts;           /* that could have gone by multicast */
    size_t lead[2]; /* how far a rank may be ahead, in bytes: point to point, and by multicast */
    bool gate_shut; /* a schedule is under way that later ones wait for */
    ucs_list_link_t parked;    /* those */
    struct skiff_mcast *mcast; /* NULL until a group would pay */
} skiff_comm_t;

extern SKIFF_HIDDEN skiff_comm_t skiff_comm_world;
extern skiff_comm_t skiff_comm_self;
extern SKIFF_HIDDEN skiff_handles_t skiff_comms;
extern uint32_t skiff_contexts_in_use[SKIFF_CONTEXT_WORDS];

void skiff_comms_init(void);
void skiff_comms_finalize(void);

/* Gives it a handle and the parent's error handler. It can be used once it has been opened. */
int skiff_comm_create(const skiff_comm_t *parent, skiff_group_t *group, skiff_comm_t **comm);
void skiff_comm_open(skiff_comm_t *comm, unsigned context);

/* Takes its handle away. It is destroyed once no request needs it. */
void skiff_comm_drop(skiff_comm_t *comm);
void skiff_comm_destroy(skiff_comm_t *comm);

int skiff_comm_take_hints(skiff_comm_t *comm, MPI_Info info);
__attribute__((cold)) void skiff_comm_explain(MPI_Comm handle);

/* Collective over the parent. A rank that is not in its group gets MPI_COMM_NULL. */
int skiff_comm_derive(skiff_comm_t *parent, skiff_group_t *group, const skiff_grid_t *grid,
                      MPI_Comm *handle);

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
    if (ucs_likely(*comm != NULL && (*comm)->size != 0)) {
        return MPI_SUCCESS;
    }
    skiff_comm_explain(handle);
    return skiff_comm_world.size == 0 ? MPI_ERR_OTHER : MPI_ERR_COMM;
}

/* Also accepts one whose MPI_Comm_idup has not completed, for a call that needs no context. */
static inline int skiff_comm_get_early(MPI_Comm handle, skiff_comm_t **comm)
{
    *comm = skiff_handle_find(&skiff_comms, handle);
    return *comm != NULL ? MPI_SUCCESS : skiff_comm_get(handle, comm);
}

static inline void skiff_comm_release(skiff_comm_t *comm)
{
    if (ucs_unlikely(--comm->users == 0)) {
        skiff_comm_destroy(comm);
    }
}

/* Raises any error on a communicator that the caller holds, and releases it. NULL is for none. */
static inline int skiff_comm_blame(skiff_comm_t *comm, int error, const char *function)
{
    if (ucs_likely(comm == NULL)) {
        return skiff_mpi_result(MPI_COMM_SELF, error, function);
    }
    skiff_mpi_handle(comm->errhandler, comm->handle, error, function);
    skiff_comm_release(comm);
    return error;
}

static inline int skiff_comm_world_rank(const skiff_comm_t *comm, int rank)
{
    return ucs_likely(comm->world_ranks == NULL) ? rank : comm->world_ranks[rank];
}

static inline uint64_t skiff_envelope(const skiff_comm_t *comm, int source, int tag)
{
    return comm->context | (uint64_t)(unsigned)source << SKIFF_TAG_BITS | (unsigned)tag;
}

static inline int skiff_envelope_source(uint64_t envelope)
{
    return (int)((envelope & SKIFF_SOURCE_MASK) >> SKIFF_TAG_BITS);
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

/* Checks the other end of a send or a receive. */
static inline int skiff_comm_check_peer(const skiff_comm_t *comm, int rank, int tag)
{
    return skiff_check_tag(tag)
               ?: rank != MPI_PROC_NULL ? skiff_comm_check_rank(comm, rank, MPI_ERR_RANK)
                                        : MPI_SUCCESS;
}

#endif
