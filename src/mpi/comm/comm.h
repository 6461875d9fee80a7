/* Communicators, as plain objects. Making one is a collective: see coll/create.h. */
#ifndef SKIFF_MPI_COMM_H
#define SKIFF_MPI_COMM_H

#include "envelope.h"
#include "mpi/base/attributes.h"
#include "mpi/base/info.h"
#include "topology.h"

/* Some may have a handle and no context yet, so there are more handles than contexts. */
#define SKIFF_MAX_COMMS (2 * SKIFF_CONTEXTS)

/* State that a higher layer keeps for a communicator. It starts with this. */
typedef struct skiff_extension {
    void (*release)(struct skiff_extension *extension);
} skiff_extension_t;

/*
 * In an intercommunicator, size, eps and group are those of the remote group, whose ranks a send or
 * a receive names. So point-to-point calls need not tell the two kinds apart.
 */
typedef struct skiff_comm {
    int size; /* 0 until it has a context */
    int rank;
    skiff_ep_t *eps;           /* its group's */
    uint64_t context;          /* in its place in an envelope */
    uint64_t sender;           /* the envelope of what this rank sends, but for the tag */
    unsigned users;            /* its handle, and the operations that are under way */
    MPI_Comm handle;           /* MPI_COMM_NULL once it has been freed */
    skiff_extension_t *coll;   /* released when it is destroyed */
    skiff_extension_t *p2p;    /* released when its handle is freed */
    struct skiff_inter *inter; /* NULL for an intracommunicator */
    skiff_group_t *group;
    skiff_group_t *local_group; /* the same, unless this is an intercommunicator */
    struct skiff_comm *owner;   /* the intercommunicator that it is a part of, while that exists */
    skiff_group_t *sides[2];    /* in such a part: the local group and the remote one */
    skiff_topology_t *topology;
    skiff_attribute_t *attributes;
    char *name;
    MPI_Errhandler errhandler;
    bool has_own_errhandler; /* the user has set it */
    bool strict_ordering;    /* the hint that all ranks start persistent collectives in one order */
} skiff_comm_t;

/*
 * The collectives of an intercommunicator run on an intracommunicator of both groups, which has the
 * same context and no handle. One group follows the other there, in an order that both agree on.
 */
typedef struct skiff_inter {
    skiff_comm_t both;
    const int *local; /* the rank among both of each member */
    const int *remote;
    int local_size;
    int remote_size;
    int ranks[]; /* 0, 1, 2 and so on: the two lists are parts of it */
} skiff_inter_t;

extern skiff_comm_t skiff_comm_world;
extern skiff_comm_t skiff_comm_self;
extern uint32_t skiff_contexts_in_use[SKIFF_CONTEXT_WORDS];

/* Those that have both a handle and a context. The handles count up from MPI_COMM_WORLD. */
extern SKIFF_HIDDEN skiff_comm_t *skiff_open_comms[SKIFF_MAX_COMMS];

void skiff_comms_init(void);

/* The first frees the users' handles, and the second all that is left. */
void skiff_comms_drop_all(void);
void skiff_comms_finalize(void);

/* Gives it a handle and the parent's error handler. It can be used once it has been opened. */
int skiff_comm_create(const skiff_comm_t *parent, const skiff_shape_t *shape, skiff_comm_t **comm);
void skiff_comm_open(skiff_comm_t *comm, unsigned context);
SKIFF_COLD int skiff_comms_exhausted(void);

/* Takes its handle away. It is destroyed once no operation needs it. */
void skiff_comm_drop(skiff_comm_t *comm);
void skiff_comm_destroy(skiff_comm_t *comm);

/* Also finds one whose MPI_Comm_idup has not completed, and the predefined ones at any time. */
skiff_comm_t *skiff_comm_find_any(MPI_Comm handle);
SKIFF_COLD int skiff_comm_invalid(MPI_Comm handle);

/* The errors of a call that is only for the other kind of communicator. */
SKIFF_COLD int skiff_comm_inter_refused(void);
SKIFF_COLD int skiff_comm_intra_refused(void);

/* Fills in comm->eps[rank]. */
SKIFF_COLD int skiff_comm_connect(skiff_comm_t *comm, int rank);

/* info may be NULL. */
int skiff_comm_set_hints(skiff_comm_t *comm, const skiff_info_t *info);
int skiff_comm_get_hints(const skiff_comm_t *comm, MPI_Info *info);

/*
 * For a call that names no communicator, such as MPI_Wait. The first holds the one whose handler is
 * to get this error, unless the call has blamed one already. The second passes it on, or NULL.
 */
SKIFF_COLD void skiff_comm_blame(skiff_comm_t *comm, int error);
skiff_comm_t *skiff_comm_take_blamed(int *error);

/* Returns NULL for a handle that cannot be used. skiff_comm_invalid() then gives the error. */
static inline skiff_comm_t *skiff_comm_find(MPI_Comm handle)
{
    unsigned index = (unsigned)handle - MPI_COMM_WORLD;

    return ucs_likely(index < SKIFF_MAX_COMMS) ? skiff_open_comms[index] : NULL;
}

static inline skiff_comm_t *skiff_comm_hold(skiff_comm_t *comm)
{
    comm->users++;
    return comm;
}

static inline void skiff_comm_release(skiff_comm_t *comm)
{
    if (ucs_unlikely(--comm->users == 0)) {
        skiff_comm_destroy(comm);
    }
}

static inline bool skiff_comm_is_inter(const skiff_comm_t *comm)
{
    return ucs_unlikely(comm->inter != NULL);
}

/* The intracommunicator of all the ranks that take part in its collectives. */
static inline skiff_comm_t *skiff_comm_whole(skiff_comm_t *comm)
{
    return skiff_comm_is_inter(comm) ? &comm->inter->both : comm;
}

static inline bool skiff_comm_has_rank(const skiff_comm_t *comm, int rank)
{
    return ucs_likely((unsigned)rank < (unsigned)comm->size);
}

/* class is MPI_ERR_RANK or MPI_ERR_ROOT. */
static inline int skiff_rank_invalid(const skiff_comm_t *comm, int rank, int class)
{
    return skiff_error(class, "the %s has the ranks 0 to %d, not %d",
                       skiff_comm_is_inter(comm) ? "remote group" : "communicator", comm->size - 1,
                       rank);
}

static inline bool skiff_is_tag(int tag)
{
    return ucs_likely((unsigned)tag <= SKIFF_MAX_TAG);
}

static inline int skiff_tag_invalid(int tag)
{
    return skiff_error(MPI_ERR_TAG, "a tag is from 0 to %d, not %d", SKIFF_MAX_TAG, tag);
}

#endif
