/*
 * One call of a collective, in any form. The caller fills it in on its stack, and gives it to
 * skiff_coll_run() with the algorithm's plan. A failure on the way is kept in the schedule, and
 * returned then. Such a call has started nothing, so the rank may repeat it.
 */
#ifndef SKIFF_MPI_CALL_H
#define SKIFF_MPI_CALL_H

#include "state.h"

typedef struct skiff_coll skiff_coll_t;

/* Issues the steps of an algorithm. A persistent call runs it at each start. */
typedef void (*skiff_plan_t)(skiff_coll_t *call);

/* What this rank sends or receives, as packed bytes: one block, or a block for each rank. */
typedef struct {
    skiff_span_t first;   /* blocks of equal size follow this one */
    skiff_span_t *blocks; /* or else, all of them */
} skiff_side_t;

enum skiff_access {
    SKIFF_READS = 1,
    SKIFF_WRITES = 2
};

/* A packed copy of a buffer that has gaps. It pins the buffer's type. */
typedef struct skiff_staging {
    struct skiff_staging *next;
    skiff_buffer_t buffer;
    unsigned access;
    max_align_t bytes[];
} skiff_staging_t;

struct skiff_coll {
    skiff_schedule_t schedule;
    skiff_coll_state_t *state;
    skiff_pacer_t *pacer;
    skiff_staging_t *stagings;

    /* The arguments. Those that the call or this rank does not have are not set. */
    skiff_side_t send;
    skiff_side_t recv;
    skiff_reduction_t reduction;
    int root;
    bool in_place; /* this rank's own block is where it belongs already. Not set for a reduction */

    unsigned checkpoint;         /* that a call which is held back waits for */
    unsigned ticket;             /* its turn at the multicast group */
    struct skiff_bundle *bundle; /* see bundle.h */

    max_align_t small[4]; /* see skiff_coll_scratch() */

    /* A blocking one only, which stays where it is: room for the blocks of each side, if few. */
    skiff_span_t few_blocks[2][16];

    /* A persistent one only: */
    skiff_plan_t plan;
    skiff_scratch_t *kept; /* the scratch memory of its arguments */
    skiff_pacer_t own_pacer;
};

/* Gives the data of a checked buffer, which is a packed copy if the buffer has gaps. */
skiff_span_t skiff_coll_stage(skiff_coll_t *call, const skiff_buffer_t *buffer, unsigned access);

/* Keeps a derived type and its handle until the call ends. */
void skiff_coll_pin(skiff_coll_t *call, skiff_type_t *type);

/* The part of skiff_coll_run() that is not inline. */
int skiff_coll_submit(skiff_coll_t *call, skiff_plan_t plan, enum skiff_form form,
                      MPI_Request *handle);

static inline void skiff_coll_init(skiff_coll_t *call, skiff_comm_t *comm)
{
    skiff_schedule_begin(&call->schedule, comm);
    call->stagings = NULL;
}

static UCS_F_ALWAYS_INLINE int skiff_coll_run_blocking(skiff_coll_t *call, skiff_plan_t plan)
{
    call->state = (skiff_coll_state_t *)call->schedule.comm->coll;
    call->pacer = &call->state->pacer;
    call->schedule.envelope = skiff_coll_next_envelope(call->state);
    plan(call);
    return skiff_schedule_end(&call->schedule);
}

/* handle is NULL in the blocking form. */
static UCS_F_ALWAYS_INLINE int skiff_coll_run(skiff_coll_t *call, skiff_plan_t plan,
                                              enum skiff_form form, MPI_Request *handle)
{
    if (ucs_unlikely(form != SKIFF_BLOCKING || call->schedule.error != MPI_SUCCESS ||
                     call->stagings != NULL || call->schedule.comm->coll == NULL)) {
        return skiff_coll_submit(call, plan, form, handle);
    }
    return skiff_coll_run_blocking(call, plan);
}

/* As skiff_schedule_scratch(), but cheaper for a few bytes. Each call gives the same few. */
static inline skiff_span_t skiff_coll_scratch(skiff_coll_t *call, size_t size)
{
    return size <= sizeof(call->small) ? (skiff_span_t){(char *)call->small, size}
                                       : skiff_schedule_scratch(&call->schedule, size);
}

static inline skiff_span_t skiff_span_part(skiff_span_t span, size_t offset, size_t size)
{
    return (skiff_span_t){skiff_address(span.data, (MPI_Aint)offset), size};
}

static inline skiff_span_t skiff_side_block(const skiff_side_t *side, int index)
{
    return side->blocks != NULL
               ? side->blocks[index]
               : skiff_span_part(side->first, index * side->first.size, side->first.size);
}

/* All of count blocks that lie one behind the other. */
static inline skiff_span_t skiff_side_run(const skiff_side_t *side, int count)
{
    skiff_span_t last;

    if (side->blocks == NULL) {
        return (skiff_span_t){side->first.data, count * side->first.size};
    }
    last = side->blocks[count - 1];
    return (skiff_span_t){side->blocks[0].data,
                          (uintptr_t)last.data - (uintptr_t)side->blocks[0].data + last.size};
}

#endif
