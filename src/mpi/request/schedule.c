#include "steps.h"

/* Stages that one advance runs. Some repeat until another schedule has moved on. */
#define SKIFF_MAX_STAGES 4

static unsigned schedules_advance(void);

static UCS_LIST_HEAD(running);
static skiff_progress_hook_t hook = {UCS_LIST_INITIALIZER(&hook.link, &hook.link),
                                     schedules_advance};

static void stage_run(skiff_schedule_t *schedule)
{
    skiff_stage_t stage = schedule->then;

    schedule->then = NULL;
    stage(schedule);
}

static UCS_F_NOINLINE void steps_finish(skiff_schedule_t *schedule)
{
    unsigned idle = 0;

    for (;;) {
        while (schedule->transfers != NULL && !skiff_transfers_reap(schedule)) {
            skiff_net_poll(&idle);
        }
        if (schedule->then == NULL || schedule->error != MPI_SUCCESS) {
            return;
        }
        stage_run(schedule);
    }
}

int skiff_schedule_drain(skiff_schedule_t *schedule)
{
    if (schedule->transfers != NULL || schedule->then != NULL) {
        steps_finish(schedule);
    }
    skiff_scratch_put_list(&schedule->scratch);
    return schedule->error;
}

static void schedule_reset(skiff_schedule_t *schedule)
{
    schedule->then = NULL;
    schedule->error = MPI_SUCCESS;
    schedule->mode = SKIFF_SCHEDULE_EAGER;
    schedule->next = schedule->count = schedule->capacity = 0;
}

void *skiff_schedule_create(skiff_comm_t *comm, size_t size, enum skiff_request_kind kind)
{
    skiff_schedule_t *schedule = skiff_scratch_alloc(size);
    skiff_request_t *request;

    if (schedule == NULL) {
        return NULL;
    }
    request = skiff_request_create(comm, kind);
    if (request == NULL) {
        skiff_scratch_free(schedule);
        return NULL;
    }
    skiff_schedule_begin(schedule, comm);
    schedule_reset(schedule);
    schedule->is_nonblocking = true;
    schedule->request = request;
    schedule->finish = NULL;
    request->schedule = schedule;
    return schedule;
}

void skiff_schedule_free_scratch(skiff_schedule_t *schedule)
{
    skiff_scratch_put_list(&schedule->scratch);
    schedule->capacity = 0; /* the queue of steps was part of it */
}

static void schedule_close(skiff_schedule_t *schedule)
{
    if (schedule->finish != NULL) {
        schedule->finish(schedule);
    }
    skiff_scratch_put_list(&schedule->scratch);
    if (schedule->is_persistent) {
        schedule_reset(schedule);
    } else {
        skiff_scratch_free(schedule);
    }
}

static void schedule_complete(skiff_schedule_t *schedule)
{
    skiff_request_t *request = schedule->request;

    request->error = schedule->error;
    schedule_close(schedule);
    skiff_request_end(request, request->error == MPI_SUCCESS ? UCS_OK : SKIFF_SCHEDULE_FAILED);
}

/* Returns whether it has ended. */
static bool schedule_advance(skiff_schedule_t *schedule)
{
    for (unsigned stages = 0; stages < SKIFF_MAX_STAGES; stages++) {
        for (; schedule->next < schedule->count; schedule->next++) {
            if (!skiff_step_try(schedule, &schedule->steps[schedule->next])) {
                return false;
            }
        }
        if (schedule->transfers != NULL && !skiff_transfers_reap(schedule)) {
            return false;
        }
        if (schedule->then == NULL || schedule->error != MPI_SUCCESS) {
            return true;
        }
        schedule->mode = SKIFF_SCHEDULE_EAGER;
        schedule->next = schedule->count = 0;
        stage_run(schedule);
    }
    return false;
}

static unsigned schedules_advance(void)
{
    skiff_schedule_t *schedule;
    skiff_schedule_t *next;
    unsigned ended = 0;

    ucs_list_for_each_safe (schedule, next, &running, link) {
        if (schedule_advance(schedule)) {
            ucs_list_del(&schedule->link);
            schedule_complete(schedule);
            ended++;
        }
    }
    if (ucs_list_is_empty(&running)) {
        skiff_net_hook_remove(&hook);
    }
    return ended;
}

skiff_request_t *skiff_schedule_launch(skiff_schedule_t *schedule)
{
    skiff_request_t *request = schedule->request;

    /* One that has begun to queue its steps has only just found that it must wait. */
    if (schedule->mode != SKIFF_SCHEDULE_QUEUEING && schedule_advance(schedule)) {
        schedule_complete(schedule);
        return request;
    }
    if (ucs_list_is_empty(&running)) {
        skiff_net_hook_add(&hook);
    }
    ucs_list_add_tail(&running, &schedule->link);
    request->result = UCS_INPROGRESS;
    return request;
}

void skiff_schedules_stop(void)
{
    skiff_net_hook_remove(&hook);
}

void skiff_schedules_finalize(void)
{
    while (!ucs_list_is_empty(&running)) {
        skiff_schedule_t *schedule = ucs_list_extract_head(&running, skiff_schedule_t, link);

        skiff_schedule_fail(schedule, MPI_ERR_PENDING);
        schedule_close(schedule);
    }
}
