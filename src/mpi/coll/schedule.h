/*
 * A collective algorithm only lists its steps. Running the list is the same for all of them, and
 * for the blocking call as for the nonblocking one: every wait in the library advances it.
 */
#ifndef SKIFF_MPI_SCHEDULE_H
#define SKIFF_MPI_SCHEDULE_H

#include "mpi/p2p/request.h"
#include "op.h"

#include <ucs/datastruct/list.h>

/* What a stage answers, beside the error classes, to be called again. */
#define SKIFF_AGAIN (-1)

typedef struct skiff_schedule skiff_schedule_t;

/* A step that is code. It may add steps at the end of the list. */
typedef int (*skiff_stage_t)(skiff_schedule_t *schedule);

typedef struct {
    enum skiff_step_kind {
        SKIFF_STEP_SEND,
        SKIFF_STEP_RECV,
        SKIFF_STEP_WAIT, /* for all the transfers before it */
        SKIFF_STEP_REDUCE,
        SKIFF_STEP_STAGE
    } kind;
    int peer;
    int source; /* in the envelope */
    void *data;
    size_t size;
    const void *operand; /* is folded into data */
    union {
        skiff_reducer_t reducer;
        skiff_stage_t stage;
    };
} skiff_step_t;

struct skiff_schedule {
    ucs_list_link_t link;
    skiff_comm_t *comm;
    skiff_request_t *request;   /* completes with the last step; it may hold the user's data */
    skiff_request_t *transfers; /* that have been started */
    int tag;
    int error;
    bool detached; /* nobody waits for its request */
    bool is_gate;  /* the communicator's later schedules start only once it has ended */
    struct {
        int root;
        unsigned ticket;
        bool wants_multicast;
    } bcast; /* for its stages */
    unsigned next;
    unsigned count;
    unsigned capacity;
    skiff_step_t *steps;
};

/* All ranks must create theirs in the same order. Each is then started, or discarded. */
int skiff_schedule_create(skiff_comm_t *comm, skiff_schedule_t **schedule);
void skiff_schedule_discard(skiff_schedule_t *schedule);

/* Runs it as far as it goes. From here on it is gone, but for the request that this returns. */
skiff_request_t *skiff_schedule_start(skiff_schedule_t *schedule);
void skiff_schedules_finalize(void);

/* A step that finds no memory ends the schedule with that error. */
void skiff_schedule_add(skiff_schedule_t *schedule, const skiff_step_t *step);

static inline int skiff_schedule_run(skiff_schedule_t *schedule)
{
    return skiff_request_wait(skiff_schedule_start(schedule), MPI_STATUS_IGNORE);
}

static inline void skiff_schedule_transfer(skiff_schedule_t *schedule, enum skiff_step_kind kind,
                                           int peer, int source, const void *data, size_t size)
{
    skiff_schedule_add(
        schedule,
        &(skiff_step_t){
            .kind = kind, .peer = peer, .source = source, .data = (void *)data, .size = size});
}

static inline void skiff_schedule_wait(skiff_schedule_t *schedule)
{
    skiff_schedule_add(schedule, &(skiff_step_t){.kind = SKIFF_STEP_WAIT});
}

static inline void skiff_schedule_send(skiff_schedule_t *schedule, int peer, const void *data,
                                       size_t size)
{
    skiff_schedule_transfer(schedule, SKIFF_STEP_SEND, peer, schedule->comm->rank, data, size);
}

/* Receives exactly size bytes, and waits for all that has been started. */
static inline void skiff_schedule_recv(skiff_schedule_t *schedule, int peer, void *data,
                                       size_t size)
{
    skiff_schedule_transfer(schedule, SKIFF_STEP_RECV, peer, peer, data, size);
    skiff_schedule_wait(schedule);
}

/*
 * The same two, for a rank's one message from whoever has the data. Its envelope names the
 * receiver, so ranks that disagree on the size, and thus on the tree, still meet and can tell.
 */
static inline void skiff_schedule_give(skiff_schedule_t *schedule, int peer, const void *data,
                                       size_t size)
{
    skiff_schedule_transfer(schedule, SKIFF_STEP_SEND, peer, peer, data, size);
}

static inline void skiff_schedule_take(skiff_schedule_t *schedule, void *data, size_t size)
{
    skiff_schedule_recv(schedule, schedule->comm->rank, data, size);
}

static inline void skiff_schedule_reduce(skiff_schedule_t *schedule, skiff_reducer_t reducer,
                                         void *data, const void *operand, size_t size)
{
    skiff_schedule_add(schedule, &(skiff_step_t){.kind = SKIFF_STEP_REDUCE,
                                                 .data = data,
                                                 .size = size,
                                                 .operand = operand,
                                                 .reducer = reducer});
}

static inline void skiff_schedule_stage(skiff_schedule_t *schedule, skiff_stage_t stage)
{
    skiff_schedule_add(schedule, &(skiff_step_t){.kind = SKIFF_STEP_STAGE, .stage = stage});
}

#endif
