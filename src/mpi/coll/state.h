/* What the collectives keep for a communicator, and the tags of their messages. */
#ifndef SKIFF_MPI_STATE_H
#define SKIFF_MPI_STATE_H

#include "mpi/request/schedule.h"

/* The two highest bits of a collective's tag say what the number in the rest counts. */
#define SKIFF_TAG_NUMBERS (1U << (SKIFF_TAG_BITS - 2))

enum skiff_tag_kind {
    SKIFF_TAG_ORDERED,    /* the collectives that all ranks start in one order */
    SKIFF_TAG_PERSISTENT, /* the persistent ones that have been made */
    SKIFF_TAG_INTERNAL,   /* 0 for checkpoints; any other is an MPI_Intercomm_create */
    SKIFF_TAG_USER        /* the tag of MPI_Comm_create_group or MPI_Intercomm_create */
};

/* See pace.h. */
typedef struct {
    size_t lead;      /* the cost of the calls since the last checkpoint */
    size_t limit;     /* a call that brings the lead this far may have to wait */
    unsigned entered; /* checkpoints that this rank has come to */
    unsigned passed;  /* those that it knows all ranks to have come to */
} skiff_pacer_t;

typedef struct {
    skiff_extension_t super;
    uint64_t envelope; /* the communicator's context, and the bit of collectives */
    unsigned started;
    unsigned persistent_count;
    skiff_pacer_t pacer;
    bool may_multicast;        /* the settings and its size allow that */
    unsigned small_bcasts;     /* that could have gone by multicast */
    struct skiff_mcast *mcast; /* NULL until a group would pay */
} skiff_coll_state_t;

SKIFF_COLD skiff_coll_state_t *skiff_coll_state_create(skiff_comm_t *comm);

/* Returns NULL if there is no memory, and then has recorded that cause. */
static inline skiff_coll_state_t *skiff_coll_state(skiff_comm_t *comm)
{
    return ucs_likely(comm->coll != NULL) ? (skiff_coll_state_t *)comm->coll
                                          : skiff_coll_state_create(comm);
}

static inline uint64_t skiff_coll_envelope(const skiff_coll_state_t *state,
                                           enum skiff_tag_kind kind, unsigned number)
{
    return state->envelope | kind * SKIFF_TAG_NUMBERS | number % SKIFF_TAG_NUMBERS;
}

/* The two bits of a user's tag that do not fit are XORed with the highest of the source. */
static inline uint64_t skiff_coll_user_envelope(const skiff_coll_state_t *state, unsigned tag)
{
    return skiff_coll_envelope(state, SKIFF_TAG_USER, tag) |
           skiff_envelope_of_source((int)(tag / SKIFF_TAG_NUMBERS) << (SKIFF_RANK_BITS - 2));
}

/* The envelope of the communicator's next ordered collective. */
static inline uint64_t skiff_coll_next_envelope(skiff_coll_state_t *state)
{
    return skiff_coll_envelope(state, SKIFF_TAG_ORDERED, state->started++);
}

#endif
