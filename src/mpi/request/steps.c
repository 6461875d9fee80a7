#include "steps.h"

#include "mpi/net/blocking.h"

#define SKIFF_FIRST_STEPS 16

void skiff_schedule_fail(skiff_schedule_t *schedule, int error)
{
    if (schedule->error == MPI_SUCCESS) {
        schedule->error = error;
        schedule->mode = SKIFF_SCHEDULE_ENDING;
    }
}

static inline void check(skiff_schedule_t *schedule, int error)
{
    if (ucs_unlikely(error != MPI_SUCCESS)) {
        skiff_schedule_fail(schedule, error);
    }
}

static inline bool fits(const skiff_schedule_t *schedule, size_t size, size_t room)
{
    return ucs_likely(size == room) || (schedule->accepts_short && size < room);
}

static inline uint64_t envelope_of(const skiff_schedule_t *schedule, int source)
{
    return schedule->envelope ^ skiff_envelope_of_source(source);
}

static inline skiff_match_t match_of(const skiff_schedule_t *schedule, int source)
{
    return (skiff_match_t){envelope_of(schedule, source), UINT64_MAX};
}

static inline void transfer_add(skiff_schedule_t *schedule, skiff_request_t *request)
{
    request->next = schedule->transfers;
    schedule->transfers = request;
}

/* With UCS_OK, the transfer has had the wrong size. */
static SKIFF_COLD void transfer_failed(skiff_schedule_t *schedule, enum skiff_request_kind kind,
                                       int peer, ucs_status_t result)
{
    if (schedule->error == MPI_SUCCESS) {
        skiff_schedule_fail(schedule,
                            result == UCS_OK || result == UCS_ERR_MESSAGE_TRUNCATED
                                ? skiff_size_mismatch()
                                : skiff_transfer_error(schedule->comm, kind, peer, result));
    }
}

/* Returns NULL after a failure. */
static skiff_request_t *transfer_start(skiff_schedule_t *schedule, const skiff_step_t *step,
                                       size_t size)
{
    skiff_request_t *request = skiff_request_create(
        schedule->comm, step->kind == SKIFF_STEP_SEND ? SKIFF_REQUEST_SEND : SKIFF_REQUEST_RECV);
    skiff_payload_t payload = skiff_payload(step->span.data, size);
    int error;

    if (request == NULL) {
        skiff_schedule_fail(schedule, MPI_ERR_NO_MEM);
        return NULL;
    }
    request->data.payload = payload;
    if (step->kind == SKIFF_STEP_RECV) {
        request->number = step->source;
        skiff_request_recv(request, payload, match_of(schedule, step->source));
        return request;
    }
    error = skiff_request_send(request, step->peer, envelope_of(schedule, step->source), false);
    if (error != MPI_SUCCESS) {
        skiff_schedule_fail(schedule, error);
        skiff_request_free(request);
        return NULL;
    }
    return request;
}

/*
 * After a size was wrong, the other ranks must not wait for this one. Each gets an empty message,
 * which is wrong in turn, and what they send is dropped. Nobody waits for either.
 */
static SKIFF_COLD void step_skip(skiff_schedule_t *schedule, const skiff_step_t *step)
{
    if (schedule->error == MPI_ERR_TRUNCATE && step->kind <= SKIFF_STEP_RECV) {
        skiff_request_t *request = transfer_start(schedule, step, 0);

        if (request != NULL) {
            skiff_request_abandon(request, SKIFF_REQUEST_STRAY);
        }
    }
}

/*
 * A receive that was cancelled has left the user's buffer alone, but its message still comes.
 * Unless that is dropped too, it meets a later communicator with the same context.
 */
static SKIFF_COLD void request_failed(skiff_schedule_t *schedule, const skiff_request_t *request)
{
    transfer_failed(schedule, request->kind, skiff_envelope_source(request->envelope),
                    request->result);
    if (request->kind == SKIFF_REQUEST_RECV && request->result == UCS_ERR_CANCELED) {
        step_skip(schedule, &(skiff_step_t){SKIFF_STEP_RECV, .source = (int)request->number});
    }
}

bool skiff_transfers_reap(skiff_schedule_t *schedule)
{
    skiff_request_t *request;

    while ((request = schedule->transfers) != NULL && request->result != UCS_INPROGRESS) {
        if (request->result != UCS_OK ||
            (request->kind == SKIFF_REQUEST_RECV &&
             !fits(schedule, request->received, request->data.payload.size))) {
            request_failed(schedule, request);
        }
        schedule->transfers = request->next;
        skiff_request_free(request);
    }

    /* After an error, the message for a receive may never come. */
    if (request != NULL && schedule->error != MPI_SUCCESS && request->kind == SKIFF_REQUEST_RECV) {
        skiff_tag_cancel(request);
    }
    return request == NULL;
}

bool skiff_step_try(skiff_schedule_t *schedule, const skiff_step_t *step)
{
    skiff_request_t *request;

    if (ucs_unlikely(schedule->error != MPI_SUCCESS)) {
        step_skip(schedule, step);
        return step->kind != SKIFF_STEP_DUTY || schedule->error != MPI_ERR_TRUNCATE ||
               step->condition(schedule);
    }
    switch (step->kind) {
    case SKIFF_STEP_WAIT:
        return skiff_transfers_reap(schedule) || schedule->error != MPI_SUCCESS;
    case SKIFF_STEP_UNTIL:
        return step->condition(schedule) || schedule->error != MPI_SUCCESS;
    case SKIFF_STEP_DUTY:
        return step->condition(schedule);
    case SKIFF_STEP_REDUCE:
        check(schedule, skiff_reduction_apply(step->reduction, step->span.data, step->left,
                                              step->right, step->span.size));
        return true;
    case SKIFF_STEP_COPY:
        if (fits(schedule, step->from.size, step->span.size)) {
            skiff_copy(step->span.data, step->from.data, step->from.size);
        } else {
            skiff_schedule_fail(schedule, skiff_size_mismatch());
        }
        return true;
    default:
        request = transfer_start(schedule, step, step->span.size);
        if (request != NULL) {
            transfer_add(schedule, request);
        }
        return true;
    }
}

static bool queue_grow(skiff_schedule_t *schedule)
{
    unsigned capacity = schedule->capacity != 0 ? 2 * schedule->capacity : SKIFF_FIRST_STEPS;
    char *steps = skiff_schedule_scratch(schedule, capacity * sizeof(skiff_step_t)).data;

    if (steps == NULL) {
        return false;
    }
    skiff_copy(steps, schedule->steps, schedule->count * sizeof(skiff_step_t));
    schedule->steps = (skiff_step_t *)steps;
    schedule->capacity = capacity;
    return true;
}

void skiff_schedule_step(skiff_schedule_t *schedule, const skiff_step_t *step)
{
    unsigned idle = 0;

    if (schedule->mode != SKIFF_SCHEDULE_QUEUEING && skiff_step_try(schedule, step)) {
        return;
    }
    if (!schedule->is_nonblocking) {
        for (;;) {
            unsigned count = skiff_net_progress();

            if (skiff_step_try(schedule, step)) {
                return;
            }
            skiff_net_pause(count, &idle);
        }
    }
    schedule->mode = SKIFF_SCHEDULE_QUEUEING;
    if (ucs_likely(schedule->count < schedule->capacity) || queue_grow(schedule)) {
        schedule->steps[schedule->count++] = *step;
    }
}

void skiff_schedule_until_later(skiff_schedule_t *schedule, skiff_condition_t condition,
                                enum skiff_step_kind kind)
{
    skiff_schedule_step(schedule, &(skiff_step_t){kind, .condition = condition});
}

static UCS_F_NOINLINE void transfer_step(skiff_schedule_t *schedule, int peer, int source,
                                         skiff_span_t span, enum skiff_step_kind kind)
{
    skiff_schedule_step(schedule, &(skiff_step_t){kind, span, .peer = peer, .source = source});
}

void skiff_schedule_send_as(skiff_schedule_t *schedule, int peer, int source, skiff_span_t span)
{
    skiff_ep_t ep = schedule->comm->eps[(unsigned)peer];
    ucs_status_t status;

    if (ucs_unlikely(!skiff_schedule_runs_at_once(schedule) || ep == NULL ||
                     skiff_free_requests == NULL)) {
        transfer_step(schedule, peer, source, span, SKIFF_STEP_SEND);
        return;
    }
    status = skiff_request_try_send(ep, peer, span.data, span.size, envelope_of(schedule, source),
                                    false);
    if (ucs_unlikely(status != UCS_OK)) {
        transfer_add(schedule, skiff_request_adopt_send(schedule->comm, status));
    }
}

void skiff_schedule_irecv(skiff_schedule_t *schedule, int source, skiff_span_t span)
{
    skiff_request_t *request;

    if (ucs_unlikely(!skiff_schedule_runs_at_once(schedule) || skiff_free_requests == NULL)) {
        transfer_step(schedule, source, source, span, SKIFF_STEP_RECV);
        return;
    }
    request = skiff_request_pop();
    skiff_request_init(request, schedule->comm, SKIFF_REQUEST_RECV, UCS_INPROGRESS);
    request->data.payload.size = span.size;
    request->number = (unsigned)source;
    transfer_add(schedule, request);
    skiff_request_recv(request, skiff_payload(span.data, span.size), match_of(schedule, source));
}

static UCS_F_NOINLINE void recv_nonblocking(skiff_schedule_t *schedule, int source,
                                            skiff_span_t span)
{
    skiff_schedule_irecv(schedule, source, span);
    skiff_schedule_wait(schedule);
}

/* A message that is too long is UCP's error, and none is too short for an empty receive. */
static inline bool recv_fits(const skiff_schedule_t *schedule)
{
    return skiff_blocking->size == 0 ||
           fits(schedule, skiff_blocking_message().length, skiff_blocking->size);
}

static UCS_F_NOINLINE void recv_wait(skiff_schedule_t *schedule, ucs_status_t status)
{
    if (status == UCS_INPROGRESS) {
        status = skiff_blocking_wait();
    }
    if (ucs_unlikely(status != UCS_OK || !recv_fits(schedule))) {
        transfer_failed(schedule, SKIFF_REQUEST_RECV, skiff_blocking->peer, status);
    }
    skiff_schedule_wait(schedule);
}

void skiff_schedule_recv(skiff_schedule_t *schedule, int source, skiff_span_t span)
{
    ucs_status_t status;

    if (ucs_unlikely(schedule->mode != SKIFF_SCHEDULE_BLOCKING)) {
        recv_nonblocking(schedule, source, span);
        return;
    }
    skiff_blocking->peer = source;
    skiff_blocking->size = span.size;
    status = skiff_blocking_recv(span.data, span.size, match_of(schedule, source));
    if (ucs_unlikely(status != UCS_OK || schedule->transfers != NULL)) {
        recv_wait(schedule, status);
    } else if (ucs_unlikely(!recv_fits(schedule))) {
        recv_wait(schedule, UCS_OK);
    }
}
