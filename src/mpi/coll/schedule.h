/*
 * A collective algorithm only lists its steps. Running the list is the same for all of them, and
 * for the blocking call as for the nonblocking and persistent ones: every wait advances it.
 */
#ifndef SKIFF_MPI_SCHEDULE_H
#define SKIFF_MPI_SCHEDULE_H

#include "mpi/p2p/request.h"
#include "op.h"
#include "operands.h"

#include <ucs/datastruct/list.h>

/* What a stage answers beside the error classes: call me again, or start from the first step. */
#define SKIFF_AGAIN  (-1)
#define SKIFF_REPEAT (-2)

/* The lower half of the tags numbers the schedules that all ranks start in one order. */
#define SKIFF_TAG_QUARTER     (1 << (SKIFF_TAG_BITS - 2))
#define SKIFF_TAGS_PERSISTENT (2 * SKIFF_TAG_QUARTER)
#define SKIFF_TAGS_TEAM       (3 * SKIFF_TAG_QUARTER)

typedef struct skiff_schedule skiff_schedule_t;

/* A step that is code. It may add steps at the end of the list. */
typedef int (*skiff_stage_t)(skiff_schedule_t *schedule);
typedef void (*skiff_plan_t)(skiff_schedule_t *schedule);

/* Some ranks of a communicator, this one among them. */
typedef struct {
    const int *ranks; /* NULL for all */
    int size;
    int own; /* this rank's index */
} skiff_team_t;

typedef struct {
    enum skiff_step_kind {
        SKIFF_STEP_SEND,
        SKIFF_STEP_RECV, /* exactly that many bytes */
        SKIFF_STEP_WAIT, /* for all the transfers before it */
        SKIFF_STEP_COPY,
        SKIFF_STEP_REDUCE,
        SKIFF_STEP_STAGE
    } kind;
    skiff_span_t span;
    union {
        struct {
            int peer;
            int source; /* in the envelope */
        };
        struct {
            const void *left; /* or what is copied */
            const void *right;
        };
        skiff_stage_t stage;
    };
} skiff_step_t;

struct skiff_schedule {
    ucs_list_link_t link;
    skiff_comm_t *comm;
    skiff_team_t team;
    skiff_request_t *request;   /* completes with the last step */
    skiff_request_t *transfers; /* that have been started */
    skiff_plan_t plan;          /* lists the steps, at each start */
    skiff_plan_t finish;        /* runs at the end, even after an error */
    void *context;              /* for stages */
    struct skiff_scratch *scratch;
    int tag;
    int tag_excess; /* what a team's tag has beyond its quarter */
    int error;
    bool apart; /* it has a tag of its own, and no place in the communicator's order */
    bool persistent;
    bool takes_less; /* a receive may be longer than its message */
    bool detached;   /* nobody waits for its request */
    bool is_gate;    /* the communicator's later schedules start only once it has ended */

    /* The user's arguments. A side that this rank has no use for is not open. */
    bool in_place; /* what it sends is in the side that receives */
    skiff_side_t send;
    skiff_side_t recv;
    skiff_reduction_t reduction;
    int root;
    size_t lead; /* of one that is apart */
    bool paces_itself;
    struct {
        skiff_span_t span;
        unsigned ticket;
        bool wants_multicast;
        bool ends_in_barrier;
    } bcast;

    unsigned next;
    unsigned count;
    unsigned capacity;
    skiff_step_t *steps;
};

int skiff_schedule_create(skiff_comm_t *comm, skiff_schedule_t **schedule);

/* One that concerns no other rank: a single stage, with a copy of its context. */
int skiff_schedule_create_local(skiff_comm_t *comm, skiff_stage_t stage, const void *context,
                                size_t size, skiff_schedule_t **schedule);

/* For one that is not running. Its request stays. */
void skiff_schedule_destroy(skiff_schedule_t *schedule);

/* Runs it as far as it goes. Unless it is persistent it is then gone, but for its request. */
skiff_request_t *skiff_schedule_start(skiff_schedule_t *schedule);
void skiff_schedules_finalize(void);

/*
 * Adds a call to how far a rank may be ahead of the others. Returns whether it must end in a
 * barrier. All ranks give the same size.
 */
bool skiff_schedule_pace(skiff_schedule_t *schedule, size_t *lead, size_t size);

/* If either finds no memory, the schedule ends with that error and takes no further step. */
void skiff_schedule_add(skiff_schedule_t *schedule, const skiff_step_t *step);
void *skiff_schedule_alloc(skiff_schedule_t *schedule, size_t size); /* until it ends */

/* The two may overlap. It stands for a message to itself, so their sizes must agree. */
void skiff_schedule_copy(skiff_schedule_t *schedule, skiff_span_t to, skiff_span_t from);

static inline void skiff_schedule_set_apart(skiff_schedule_t *schedule, int quarter,
                                            unsigned number)
{
    schedule->apart = true;
    schedule->tag = quarter + (int)(number % SKIFF_TAG_QUARTER);
    schedule->tag_excess = (int)(number / SKIFF_TAG_QUARTER % 4);
}

/* The excess of the tag turns the two highest bits of the source. */
static inline uint64_t skiff_schedule_envelope(const skiff_schedule_t *schedule, int source)
{
    return skiff_envelope(schedule->comm, source ^ schedule->tag_excess << (SKIFF_RANK_BITS - 2),
                          schedule->tag) |
           SKIFF_COLLECTIVE_BIT;
}

static inline int skiff_schedule_run(skiff_schedule_t *schedule)
{
    return skiff_request_wait(skiff_schedule_start(schedule), MPI_STATUS_IGNORE);
}

static inline skiff_span_t skiff_schedule_scratch(skiff_schedule_t *schedule, size_t size)
{
    return (skiff_span_t){skiff_schedule_alloc(schedule, size), size};
}

static inline void skiff_schedule_wait(skiff_schedule_t *schedule)
{
    skiff_schedule_add(schedule, &(skiff_step_t){.kind = SKIFF_STEP_WAIT});
}

static inline void skiff_schedule_transfer(skiff_schedule_t *schedule, enum skiff_step_kind kind,
                                           int peer, skiff_span_t span)
{
    int source = kind == SKIFF_STEP_SEND ? schedule->comm->rank : peer;

    skiff_schedule_add(schedule, &(skiff_step_t){kind, span, .peer = peer, .source = source});
}

/* An empty block is no message, so ranks with nothing to say make no connection. */
static inline void skiff_schedule_block(skiff_schedule_t *schedule, enum skiff_step_kind kind,
                                        int peer, skiff_span_t span)
{
    if (span.size != 0) {
        skiff_schedule_transfer(schedule, kind, peer, span);
    }
}

static inline void skiff_schedule_send(skiff_schedule_t *schedule, int peer, skiff_span_t span)
{
    skiff_schedule_transfer(schedule, SKIFF_STEP_SEND, peer, span);
}

/* Also waits for all that has been started. */
static inline void skiff_schedule_recv(skiff_schedule_t *schedule, int peer, skiff_span_t span)
{
    skiff_schedule_transfer(schedule, SKIFF_STEP_RECV, peer, span);
    skiff_schedule_wait(schedule);
}

/*
 * The same two, for a rank's one message from whoever has the data. Its envelope names the
 * receiver, so ranks that disagree on the size, and thus on the tree, still meet and can tell.
 */
static inline void skiff_schedule_give(skiff_schedule_t *schedule, int peer, skiff_span_t span)
{
    skiff_schedule_add(schedule,
                       &(skiff_step_t){SKIFF_STEP_SEND, span, .peer = peer, .source = peer});
}

static inline void skiff_schedule_take(skiff_schedule_t *schedule, skiff_span_t span)
{
    skiff_schedule_recv(schedule, schedule->comm->rank, span);
}

/* As skiff_reduction_apply(). */
static inline void skiff_schedule_reduce(skiff_schedule_t *schedule, skiff_span_t result,
                                         skiff_span_t left, skiff_span_t right)
{
    skiff_schedule_add(schedule, &(skiff_step_t){SKIFF_STEP_REDUCE, result, .left = left.data,
                                                 .right = right.data});
}

static inline void skiff_schedule_stage(skiff_schedule_t *schedule, skiff_stage_t stage)
{
    skiff_schedule_add(schedule, &(skiff_step_t){.kind = SKIFF_STEP_STAGE, .stage = stage});
}

#endif
