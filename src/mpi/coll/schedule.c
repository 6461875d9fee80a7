#include "coll.h"

#include <stdlib.h>

#define SKIFF_FIRST_STEPS 16

/*
 * Nothing else stops a rank that is faster than the others from filling their memory with messages
 * that they do not expect yet. So a barrier follows each few megabytes, or each thousand calls,
 * and later calls wait for it.
 */
#define SKIFF_MAX_LEAD  (4UL << 20)
#define SKIFF_CALL_COST 4096

/* Where ranks do not know each other's sizes. Longer messages wait for their receiver anyway. */
#define SKIFF_USUAL_SIZE (16UL << 10)

typedef struct skiff_scratch {
    struct skiff_scratch *next;
    max_align_t bytes[];
} scratch_t;

/* A schedule is in one of these, or parked at its communicator's gate. */
static UCS_LIST_HEAD(resting); /* made, and not started; or persistent and inactive */
static UCS_LIST_HEAD(running);
static UCS_LIST_HEAD(spare); /* they keep their room for steps */

static void schedule_move(skiff_schedule_t *schedule, ucs_list_link_t *list)
{
    ucs_list_del(&schedule->link);
    ucs_list_add_tail(list, &schedule->link);
}

int skiff_schedule_create(skiff_comm_t *comm, skiff_schedule_t **schedule_p)
{
    skiff_schedule_t *schedule;
    int error;

    if (ucs_list_is_empty(&spare)) {
        schedule = calloc(1, sizeof(*schedule));
        if (schedule == NULL) {
            return skiff_out_of_memory();
        }
        ucs_list_add_tail(&spare, &schedule->link);
    }
    schedule = ucs_list_tail(&spare, skiff_schedule_t, link);
    *schedule = (skiff_schedule_t){.link = schedule->link,
                                   .comm = comm,
                                   .team = {NULL, comm->size, comm->rank},
                                   .capacity = schedule->capacity,
                                   .steps = schedule->steps};
    error = skiff_request_create(comm, &schedule->request);
    if (error == MPI_SUCCESS) {
        schedule->request->kind = SKIFF_REQUEST_COLLECTIVE;
        schedule->request->schedule = schedule;
        schedule_move(schedule, &resting);
        *schedule_p = schedule;
    }
    return error;
}

int skiff_schedule_create_local(skiff_comm_t *comm, skiff_stage_t stage, const void *context,
                                size_t size, skiff_schedule_t **schedule_p)
{
    skiff_schedule_t *schedule;
    int error = skiff_schedule_create(comm, &schedule);

    if (error != MPI_SUCCESS) {
        return error;
    }
    schedule->request->kind = SKIFF_REQUEST_LOCAL;
    schedule->apart = true;
    schedule->context = skiff_schedule_alloc(schedule, size);
    if (schedule->context != NULL) {
        memcpy(schedule->context, context, size);
    }
    skiff_schedule_stage(schedule, stage);
    *schedule_p = schedule;
    return MPI_SUCCESS;
}

void *skiff_schedule_alloc(skiff_schedule_t *schedule, size_t size)
{
    scratch_t *scratch = malloc(sizeof(*scratch) + size);

    if (scratch == NULL) {
        schedule->error = skiff_out_of_memory();
        return NULL;
    }
    scratch->next = schedule->scratch;
    schedule->scratch = scratch;
    return scratch->bytes;
}

static void scratch_free(skiff_schedule_t *schedule)
{
    while (schedule->scratch != NULL) {
        scratch_t *scratch = schedule->scratch;

        schedule->scratch = scratch->next;
        free(scratch);
    }
}

void skiff_schedule_destroy(skiff_schedule_t *schedule)
{
    scratch_free(schedule);
    skiff_side_close(&schedule->send);
    skiff_side_close(&schedule->recv);
    skiff_reduction_close(&schedule->reduction);
    schedule_move(schedule, &spare);
}

void skiff_schedule_add(skiff_schedule_t *schedule, const skiff_step_t *step)
{
    if (ucs_unlikely(schedule->count == schedule->capacity)) {
        unsigned capacity = schedule->capacity != 0 ? 2 * schedule->capacity : SKIFF_FIRST_STEPS;
        skiff_step_t *steps = reallocarray(schedule->steps, capacity, sizeof(*steps));

        if (steps == NULL) {
            schedule->error = skiff_out_of_memory();
            return;
        }
        schedule->steps = steps;
        schedule->capacity = capacity;
    }
    schedule->steps[schedule->count++] = *step;
}

static bool fits(const skiff_schedule_t *schedule, size_t size, size_t room)
{
    return schedule->takes_less ? size <= room : size == room;
}

static int mismatch_stage(skiff_schedule_t *schedule)
{
    (void)schedule;
    return skiff_size_mismatch();
}

void skiff_schedule_copy(skiff_schedule_t *schedule, skiff_span_t to, skiff_span_t from)
{
    if (!fits(schedule, from.size, to.size)) {
        skiff_schedule_stage(schedule, mismatch_stage);
    } else if (to.data != from.data) {
        skiff_schedule_add(
            schedule, &(skiff_step_t){SKIFF_STEP_COPY, {to.data, from.size}, .left = from.data});
    }
}

static int transfer_result(const skiff_schedule_t *schedule, const skiff_request_t *request)
{
    if (request->kind == SKIFF_REQUEST_RECV &&
        (request->result == UCS_ERR_MESSAGE_TRUNCATED ||
         (request->result == UCS_OK && !fits(schedule, request->received, request->data.size)))) {
        return skiff_size_mismatch();
    }
    return request->result == UCS_OK ? MPI_SUCCESS : skiff_request_error(request);
}

/* Frees those that have ended. Returns whether all have. */
static bool transfers_reap(skiff_schedule_t *schedule)
{
    skiff_request_t *request;

    while ((request = schedule->transfers) != NULL && request->result != UCS_INPROGRESS) {
        if (schedule->error == MPI_SUCCESS) {
            schedule->error = transfer_result(schedule, request);
        }
        schedule->transfers = request->next;
        skiff_request_free(request);
    }

    /* After an error its message may never come. */
    if (request != NULL && schedule->error != MPI_SUCCESS && request->kind == SKIFF_REQUEST_RECV) {
        ucp_request_cancel(skiff_transport.worker, request);
    }
    return request == NULL;
}

static int transfer_start(skiff_schedule_t *schedule, const skiff_step_t *step)
{
    ucp_tag_t envelope = skiff_schedule_envelope(schedule, step->source);
    skiff_request_t *request;
    int error = skiff_request_create(schedule->comm, &request);

    if (error != MPI_SUCCESS) {
        return error;
    }
    request->data.bytes = step->span.data;
    request->data.size = step->span.size;
    if (step->kind == SKIFF_STEP_RECV) {
        skiff_request_recv(request, envelope, UINT64_MAX, NULL);
    } else if ((error = skiff_request_send(request, step->peer, envelope, false)) != MPI_SUCCESS) {
        skiff_request_free(request);
        return error;
    }
    request->next = schedule->transfers;
    schedule->transfers = request;
    return MPI_SUCCESS;
}

/*
 * After a size was wrong, the others must not wait for this rank. Each of them gets an empty
 * message, which is wrong in turn, and what they send is dropped. Nobody waits for either.
 */
static void steps_spoil(skiff_schedule_t *schedule)
{
    for (; schedule->next < schedule->count; schedule->next++) {
        skiff_step_t step = schedule->steps[schedule->next];

        step.span.size = 0;
        if ((step.kind == SKIFF_STEP_SEND || step.kind == SKIFF_STEP_RECV) &&
            transfer_start(schedule, &step) == MPI_SUCCESS) {
            skiff_request_t *request = schedule->transfers;

            schedule->transfers = request->next;
            request->life = SKIFF_REQUEST_STRAY;
            skiff_request_let_go(request);
        }
    }
}

static int step_run(skiff_schedule_t *schedule, const skiff_step_t *step)
{
    switch (step->kind) {
    case SKIFF_STEP_WAIT:
        return transfers_reap(schedule) ? MPI_SUCCESS : SKIFF_AGAIN;
    case SKIFF_STEP_REDUCE:
        return skiff_reduction_apply(&schedule->reduction, step->span.data, step->left, step->right,
                                     step->span.size);
    case SKIFF_STEP_COPY:
        skiff_copy(step->span.data, step->left, step->span.size);
        return MPI_SUCCESS;
    case SKIFF_STEP_STAGE:
        return step->stage(schedule);
    default:
        return transfer_start(schedule, step);
    }
}

static void schedule_admit(skiff_schedule_t *schedule)
{
    schedule_move(schedule, &running);
    schedule->comm->gate_shut |= schedule->is_gate;
}

static void gate_open(skiff_comm_t *comm)
{
    comm->gate_shut = false;
    while (!comm->gate_shut && !ucs_list_is_empty(&comm->parked)) {
        schedule_admit(ucs_list_head(&comm->parked, skiff_schedule_t, link));
    }
}

static void schedule_finish(skiff_schedule_t *schedule)
{
    skiff_request_t *request = schedule->request;
    bool detached = schedule->detached;

    request->error = schedule->error;
    if (schedule->error == MPI_SUCCESS) {
        skiff_side_unpack(&schedule->recv);
    }
    if (schedule->finish != NULL) {
        schedule->finish(schedule);
    }
    if (schedule->is_gate) {
        gate_open(schedule->comm);
    }
    if (schedule->persistent) {
        scratch_free(schedule);
        schedule->error = MPI_SUCCESS;
        schedule->next = schedule->count = 0;
        schedule_move(schedule, &resting);
    } else {
        skiff_schedule_destroy(schedule);
    }

    /* Other ranks wait for this one, and no call is there to return the error. */
    if (detached) {
        skiff_mpi_handle(MPI_ERRORS_ARE_FATAL, MPI_COMM_NULL, request->error, "MPI_Bcast");
        request->life = SKIFF_REQUEST_ORPHAN;
    }
    skiff_request_end(request, request->error == MPI_SUCCESS ? UCS_OK : SKIFF_SCHEDULE_FAILED);
}

/* Returns how far it has come. */
static unsigned schedule_advance(skiff_schedule_t *schedule)
{
    unsigned first = schedule->next;

    while (schedule->error == MPI_SUCCESS && schedule->next < schedule->count) {
        int error = step_run(schedule, &schedule->steps[schedule->next]);

        if (error == SKIFF_REPEAT) {
            schedule->next = 0;
            return 0;
        }
        if (error == SKIFF_AGAIN && schedule->error == MPI_SUCCESS) {
            return schedule->next - first;
        }
        schedule->error = schedule->error ?: error;
        schedule->next++;
    }
    if (schedule->error == MPI_ERR_TRUNCATE) {
        steps_spoil(schedule);
    }
    if (!transfers_reap(schedule)) {
        return schedule->next - first;
    }
    schedule_finish(schedule);
    return 1;
}

static unsigned schedules_advance(void)
{
    skiff_schedule_t *schedule;
    skiff_schedule_t *next;
    unsigned count = 0;

    ucs_list_for_each_safe (schedule, next, &running, link) {
        count += schedule_advance(schedule);
    }
    if (ucs_list_is_empty(&running)) {
        skiff_transport.other_work = NULL;
    }
    return count;
}

bool skiff_schedule_pace(skiff_schedule_t *schedule, size_t *lead, size_t size)
{
    lead = schedule->apart ? &schedule->lead : lead;
    *lead += size + SKIFF_CALL_COST;
    schedule->is_gate = *lead >= SKIFF_MAX_LEAD && !schedule->apart;
    if (*lead < SKIFF_MAX_LEAD) {
        return false;
    }
    *lead = 0;
    return true;
}

skiff_request_t *skiff_schedule_start(skiff_schedule_t *schedule)
{
    skiff_request_t *request = schedule->request;

    request->result = UCS_INPROGRESS;
    if (schedule->plan != NULL) {
        skiff_side_pack(schedule->in_place ? &schedule->recv : &schedule->send);
        schedule->plan(schedule);
        if (!schedule->paces_itself &&
            skiff_schedule_pace(schedule, &schedule->comm->lead[0], SKIFF_USUAL_SIZE)) {
            skiff_schedule_wait(schedule);
            skiff_barrier_schedule(schedule, schedule->team);
        }
    }

    /* Only now, since a plan may start a schedule of its own. */
    if (!schedule->apart) {
        schedule->tag = (int)(schedule->comm->collectives++ % SKIFF_TAGS_PERSISTENT);
    }
    if (!schedule->apart && schedule->comm->gate_shut) {
        schedule_move(schedule, &schedule->comm->parked);
        return request;
    }
    schedule_admit(schedule);
    schedule_advance(schedule);
    skiff_transport.other_work = ucs_list_is_empty(&running) ? NULL : schedules_advance;
    return request;
}

void skiff_schedules_finalize(void)
{
    skiff_schedule_t *schedule;
    skiff_schedule_t *next;

    ucs_list_splice_tail(&resting, &running);
    ucs_list_for_each_safe (schedule, next, &resting, link) {
        skiff_schedule_destroy(schedule);
    }
    ucs_list_for_each_safe (schedule, next, &spare, link) {
        free(schedule->steps);
        free(schedule);
    }
    ucs_list_head_init(&running);
    ucs_list_head_init(&spare);
    skiff_transport.other_work = NULL;
}
