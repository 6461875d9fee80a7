#include "schedule.h"

#include <stdlib.h>

#define SKIFF_FIRST_STEPS 16

static UCS_LIST_HEAD(running);
static UCS_LIST_HEAD(spare); /* they keep their room for steps */

int skiff_schedule_create(skiff_comm_t *comm, skiff_schedule_t **schedule_p)
{
    skiff_schedule_t *schedule = ucs_list_is_empty(&spare)
                                     ? calloc(1, sizeof(*schedule))
                                     : ucs_list_extract_head(&spare, skiff_schedule_t, link);
    int error;

    if (schedule == NULL) {
        return skiff_out_of_memory();
    }
    *schedule = (skiff_schedule_t){.comm = comm,
                                   .tag = (int)(comm->collectives & SKIFF_MAX_TAG),
                                   .capacity = schedule->capacity,
                                   .steps = schedule->steps};
    error = skiff_request_create(comm, &schedule->request);
    if (error != MPI_SUCCESS) {
        ucs_list_add_head(&spare, &schedule->link);
        return error;
    }
    comm->collectives++;
    schedule->request->kind = SKIFF_REQUEST_COLLECTIVE;
    schedule->request->result = UCS_INPROGRESS;
    *schedule_p = schedule;
    return MPI_SUCCESS;
}

/* A call that was refused does not count, so the rank may repeat it. */
void skiff_schedule_discard(skiff_schedule_t *schedule)
{
    schedule->comm->collectives--;
    skiff_request_free(schedule->request);
    ucs_list_add_head(&spare, &schedule->link);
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

static int transfer_result(const skiff_request_t *request)
{
    if (request->kind == SKIFF_REQUEST_RECV &&
        (request->result == UCS_ERR_MESSAGE_TRUNCATED ||
         (request->result == UCS_OK && request->received != request->data.size))) {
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
            schedule->error = transfer_result(request);
        }
        schedule->transfers = request->next;
        skiff_request_free(request);
    }
    return request == NULL;
}

static int transfer_start(skiff_schedule_t *schedule, const skiff_step_t *step)
{
    ucp_tag_t envelope =
        skiff_envelope(schedule->comm, step->source, schedule->tag) | SKIFF_COLLECTIVE_BIT;
    skiff_request_t *request;
    int error = skiff_request_create(schedule->comm, &request);

    if (error != MPI_SUCCESS) {
        return error;
    }
    request->data.bytes = step->data;
    request->data.size = step->size;
    if (step->kind == SKIFF_STEP_RECV) {
        skiff_request_recv(request, envelope, UINT64_MAX);
    } else if ((error = skiff_request_send(request, step->peer, envelope)) != MPI_SUCCESS) {
        skiff_request_free(request);
        return error;
    }
    request->next = schedule->transfers;
    schedule->transfers = request;
    return MPI_SUCCESS;
}

static int step_run(skiff_schedule_t *schedule, const skiff_step_t *step)
{
    switch (step->kind) {
    case SKIFF_STEP_WAIT:
        return transfers_reap(schedule) ? MPI_SUCCESS : SKIFF_AGAIN;
    case SKIFF_STEP_REDUCE:
        step->reducer(step->data, step->operand, step->size);
        return MPI_SUCCESS;
    case SKIFF_STEP_STAGE:
        return step->stage(schedule);
    default:
        return transfer_start(schedule, step);
    }
}

static void schedule_admit(skiff_schedule_t *schedule)
{
    ucs_list_add_tail(&running, &schedule->link);
    schedule->comm->gate_shut = schedule->is_gate;
}

static void gate_open(skiff_comm_t *comm)
{
    comm->gate_shut = false;
    while (!comm->gate_shut && !ucs_list_is_empty(&comm->parked)) {
        schedule_admit(ucs_list_extract_head(&comm->parked, skiff_schedule_t, link));
    }
}

static void schedule_finish(skiff_schedule_t *schedule)
{
    skiff_request_t *request = schedule->request;

    request->error = schedule->error;
    request->result = schedule->error == MPI_SUCCESS ? UCS_OK : UCS_ERR_IO_ERROR;
    request->received = schedule->error == MPI_SUCCESS ? request->received : 0;
    ucs_list_del(&schedule->link);
    ucs_list_add_head(&spare, &schedule->link);
    if (schedule->is_gate) {
        gate_open(schedule->comm);
    }
    if (!schedule->detached) {
        return;
    }

    /* Other ranks wait for this one, and no call is there to return the error. */
    skiff_mpi_handle(MPI_ERRORS_ARE_FATAL, schedule->error, "MPI_Bcast");
    skiff_request_free(request);
}

/* Returns how far it has come. */
static unsigned schedule_advance(skiff_schedule_t *schedule)
{
    unsigned first = schedule->next;

    while (schedule->error == MPI_SUCCESS && schedule->next < schedule->count) {
        int error = step_run(schedule, &schedule->steps[schedule->next]);

        if (error == SKIFF_AGAIN) {
            return schedule->next - first;
        }
        schedule->error = schedule->error != MPI_SUCCESS ? schedule->error : error;
        schedule->next++;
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

skiff_request_t *skiff_schedule_start(skiff_schedule_t *schedule)
{
    skiff_request_t *request = schedule->request;

    if (schedule->comm->gate_shut) {
        ucs_list_add_tail(&schedule->comm->parked, &schedule->link);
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

    ucs_list_splice_tail(&spare, &running);
    ucs_list_for_each_safe (schedule, next, &spare, link) {
        free(schedule->steps);
        free(schedule);
    }
    ucs_list_head_init(&running);
    ucs_list_head_init(&spare);
    skiff_transport.other_work = NULL;
}
