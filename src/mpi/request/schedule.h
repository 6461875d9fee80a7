/*
 * Schedules: an algorithm issues steps, and is written once for all forms of its call.
 *
 * A step runs as it is issued, for as long as it can. In a blocking schedule a wait spins, so no
 * step is ever stored. In a nonblocking one, the first wait that is not over and all steps behind
 * it are queued, and every wait in the library then advances the queue. So an algorithm must not
 * read what its steps receive. A later stage may: see skiff_schedule_then().
 *
 * Steps return nothing. After an error the rest do no work, and the schedule ends with that error.
 */
#ifndef SKIFF_MPI_SCHEDULE_H
#define SKIFF_MPI_SCHEDULE_H

#include "mpi/base/array.h"
#include "mpi/base/scratch.h"
#include "mpi/datatype/op.h"
#include "request.h"

typedef struct skiff_schedule skiff_schedule_t;

typedef void (*skiff_stage_t)(skiff_schedule_t *schedule);

/* It is called until it returns true, and issues no step. */
typedef bool (*skiff_condition_t)(skiff_schedule_t *schedule);

typedef struct {
    char *data;
    size_t size;
} skiff_span_t;

typedef struct {
    enum skiff_step_kind {
        SKIFF_STEP_SEND,
        SKIFF_STEP_RECV,
        SKIFF_STEP_COPY,
        SKIFF_STEP_REDUCE,
        SKIFF_STEP_WAIT,
        SKIFF_STEP_UNTIL,
        SKIFF_STEP_DUTY
    } kind;
    skiff_span_t span;
    union {
        struct {
            int peer;
            int source; /* in the envelope */
        };
        skiff_span_t from;
        struct {
            const skiff_reduction_t *reduction;
            const void *left;
            const void *right;
        };
        skiff_condition_t condition;
    };
} skiff_step_t;

/* Steps run as they are issued in the first two. */
enum skiff_schedule_mode {
    SKIFF_SCHEDULE_BLOCKING,
    SKIFF_SCHEDULE_EAGER,
    SKIFF_SCHEDULE_QUEUEING,
    SKIFF_SCHEDULE_ENDING /* after an error */
};

struct skiff_schedule {
    skiff_comm_t *comm;
    uint64_t envelope; /* of its messages, to be XORed with a source */

    /* These start as zero, which is blocking mode: */
    skiff_request_t *transfers; /* that are under way */
    skiff_scratch_t *scratch;   /* freed when it ends */
    skiff_stage_t then;
    int error;
    uint8_t mode;
    bool is_nonblocking;
    bool accepts_short; /* a message may be shorter than its receive */
    bool is_persistent; /* its memory outlives its end */

    /* A nonblocking one only: */
    skiff_request_t *request;
    skiff_stage_t finish; /* runs at the end, even after an error. May be NULL */
    ucs_list_link_t link;
    skiff_step_t *steps;
    unsigned next;
    unsigned count;
    unsigned capacity;
};

/*
 * Makes a nonblocking schedule at the start of size bytes, and its request. Returns NULL if there
 * is no memory, and then has recorded that cause.
 */
void *skiff_schedule_create(skiff_comm_t *comm, size_t size, enum skiff_request_kind kind);

/*
 * Follows the last step of a nonblocking schedule, and returns its request. The schedule is freed
 * when it ends, which may be at once. A persistent one is not, and may be given new steps then.
 */
skiff_request_t *skiff_schedule_launch(skiff_schedule_t *schedule);

/* Frees its scratch memory early. For a stage that repeats, before it issues its first step. */
void skiff_schedule_free_scratch(skiff_schedule_t *schedule);

/* After the first, schedules advance no further. The second frees those that have not ended. */
void skiff_schedules_stop(void);
void skiff_schedules_finalize(void);

/* The cause has been recorded. Only the first error counts. */
SKIFF_COLD void skiff_schedule_fail(skiff_schedule_t *schedule, int error);

/* The general forms of the steps below. */
void skiff_schedule_step(skiff_schedule_t *schedule, const skiff_step_t *step);
void skiff_schedule_send_as(skiff_schedule_t *schedule, int peer, int source, skiff_span_t span);
void skiff_schedule_until_later(skiff_schedule_t *schedule, skiff_condition_t condition,
                                enum skiff_step_kind kind);
int skiff_schedule_drain(skiff_schedule_t *schedule);

/* A receive expects exactly that many bytes. The second then waits for all transfers. */
void skiff_schedule_irecv(skiff_schedule_t *schedule, int source, skiff_span_t span);
void skiff_schedule_recv(skiff_schedule_t *schedule, int source, skiff_span_t span);

/* Starts a blocking schedule, in memory of the caller's. */
static inline void skiff_schedule_begin(skiff_schedule_t *schedule, skiff_comm_t *comm)
{
    schedule->comm = comm;
    memset(&schedule->transfers, 0,
           offsetof(skiff_schedule_t, request) - offsetof(skiff_schedule_t, transfers));
}

/* Follows its last step, and returns its error. */
static inline int skiff_schedule_end(skiff_schedule_t *schedule)
{
    uintptr_t left = (uintptr_t)schedule->transfers | (uintptr_t)schedule->then |
                     (uintptr_t)schedule->scratch | (unsigned)schedule->error;

    return ucs_likely(left == 0) ? MPI_SUCCESS : skiff_schedule_drain(schedule);
}

static inline bool skiff_schedule_runs_at_once(const skiff_schedule_t *schedule)
{
    return ucs_likely(schedule->mode <= SKIFF_SCHEDULE_EAGER);
}

/* It lasts until the schedule ends. If there is no memory, it is NULL and the schedule fails. */
static inline skiff_span_t skiff_schedule_scratch(skiff_schedule_t *schedule, size_t size)
{
    skiff_scratch_t *scratch = skiff_scratch_get(size);

    if (ucs_unlikely(scratch == NULL)) {
        skiff_schedule_fail(schedule, MPI_ERR_NO_MEM);
        return (skiff_span_t){NULL, size};
    }
    scratch->next = schedule->scratch;
    schedule->scratch = scratch;
    return (skiff_span_t){(char *)scratch->bytes, size};
}

static inline void skiff_schedule_send(skiff_schedule_t *schedule, int peer, skiff_span_t span)
{
    skiff_schedule_send_as(schedule, peer, schedule->comm->rank, span);
}

/* Waits for all the transfers that have been started. */
static inline void skiff_schedule_wait(skiff_schedule_t *schedule)
{
    static const skiff_step_t wait = {.kind = SKIFF_STEP_WAIT};

    if (schedule->transfers != NULL || !skiff_schedule_runs_at_once(schedule)) {
        skiff_schedule_step(schedule, &wait);
    }
}

static inline void skiff_schedule_until(skiff_schedule_t *schedule, skiff_condition_t condition)
{
    if (!skiff_schedule_runs_at_once(schedule) || !condition(schedule)) {
        skiff_schedule_until_later(schedule, condition, SKIFF_STEP_UNTIL);
    }
}

/* The same for a condition that does work for other ranks. It goes on after MPI_ERR_TRUNCATE. */
static inline void skiff_schedule_duty(skiff_schedule_t *schedule, skiff_condition_t condition)
{
    if (!skiff_schedule_runs_at_once(schedule) || !condition(schedule)) {
        skiff_schedule_until_later(schedule, condition, SKIFF_STEP_DUTY);
    }
}

/* The stage runs once all steps so far are over, and may issue more. None may follow this one. */
static inline void skiff_schedule_then(skiff_schedule_t *schedule, skiff_stage_t stage)
{
    schedule->then = stage;
}

/* The two may overlap. It stands for a message to this rank itself, so their sizes must agree. */
static inline void skiff_schedule_copy(skiff_schedule_t *schedule, skiff_span_t to,
                                       skiff_span_t from)
{
    if (skiff_schedule_runs_at_once(schedule) && ucs_likely(to.size == from.size)) {
        skiff_copy(to.data, from.data, from.size);
    } else {
        skiff_schedule_step(schedule, &(skiff_step_t){SKIFF_STEP_COPY, to, .from = from});
    }
}

/* As skiff_reduction_apply(). The reduction must last until the schedule ends. */
static inline void skiff_schedule_reduce(skiff_schedule_t *schedule,
                                         const skiff_reduction_t *reduction, skiff_span_t result,
                                         const void *left, const void *right)
{
    if (skiff_schedule_runs_at_once(schedule) && ucs_likely(reduction->reducer != NULL)) {
        reduction->reducer(result.data, left, right, result.size);
    } else {
        skiff_schedule_step(schedule,
                            &(skiff_step_t){SKIFF_STEP_REDUCE, result, .reduction = reduction,
                                            .left = left, .right = right});
    }
}

#endif
