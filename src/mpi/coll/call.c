#include "call.h"

#include "coll.h"

static skiff_staging_t *staging_add(skiff_coll_t *call, const skiff_buffer_t *buffer,
                                    unsigned access)
{
    skiff_staging_t *staging = skiff_scratch_alloc(sizeof(*staging) + buffer->size);

    if (staging == NULL) {
        skiff_schedule_fail(&call->schedule, MPI_ERR_NO_MEM);
        return NULL;
    }
    *staging = (skiff_staging_t){call->stagings, *buffer, access};
    skiff_type_pin(buffer->type);
    call->stagings = staging;
    return staging;
}

skiff_span_t skiff_coll_stage(skiff_coll_t *call, const skiff_buffer_t *buffer, unsigned access)
{
    skiff_staging_t *staging;

    if (skiff_buffer_is_run(buffer)) {
        return (skiff_span_t){skiff_buffer_run(buffer), buffer->size};
    }
    staging = staging_add(call, buffer, access);
    return (skiff_span_t){staging != NULL ? (char *)staging->bytes : NULL, buffer->size};
}

void skiff_coll_pin(skiff_coll_t *call, skiff_type_t *type)
{
    staging_add(call, &(skiff_buffer_t){NULL, 0, type}, 0);
}

/* Packs the buffers that the call reads, or unpacks those that it writes. */
static inline void stagings_copy(const skiff_coll_t *call, enum skiff_access access)
{
    for (skiff_staging_t *staging = call->stagings; staging != NULL; staging = staging->next) {
        if ((staging->access & access) != 0) {
            skiff_buffer_copy(&staging->buffer, 0, staging->bytes, staging->buffer.size,
                              access == SKIFF_READS);
        }
    }
}

static inline void stagings_free(skiff_coll_t *call)
{
    while (call->stagings != NULL) {
        skiff_staging_t *staging = call->stagings;

        call->stagings = staging->next;
        skiff_type_unpin(staging->buffer.type);
        skiff_scratch_free(staging);
    }
}

static void call_finish(skiff_schedule_t *schedule)
{
    skiff_coll_t *call = (skiff_coll_t *)schedule;

    if (schedule->error == MPI_SUCCESS) {
        stagings_copy(call, SKIFF_WRITES);
    }
    if (!schedule->is_persistent) {
        stagings_free(call);
    }
}

static skiff_request_t *call_start(skiff_coll_t *call, skiff_plan_t plan)
{
    if (call->pacer == &call->state->pacer) {
        call->schedule.envelope = skiff_coll_next_envelope(call->state);
    } else {
        skiff_pace_unordered(call);
    }
    stagings_copy(call, SKIFF_READS);
    plan(call);
    return skiff_schedule_launch(&call->schedule);
}

static int persistent_start(skiff_request_t *request)
{
    skiff_coll_t *call = (skiff_coll_t *)request->schedule;

    call_start(call, call->plan);
    return MPI_SUCCESS;
}

static void persistent_destroy(skiff_request_t *request)
{
    skiff_coll_t *call = (skiff_coll_t *)request->schedule;

    stagings_free(call);
    skiff_scratch_put_list(&call->kept);
    skiff_scratch_free(call);
}

/* Ranks may start persistent ones in different orders, unless the user has promised not to. */
static MPI_Request call_keep(skiff_coll_t *call, skiff_plan_t plan)
{
    static const skiff_request_ops_t ops = {persistent_start, persistent_destroy};

    call->plan = plan;
    call->kept = call->schedule.scratch;
    call->schedule.scratch = NULL;
    call->schedule.is_persistent = true;
    if (!call->schedule.comm->strict_ordering) {
        call->schedule.envelope =
            skiff_coll_envelope(call->state, SKIFF_TAG_PERSISTENT, call->state->persistent_count++);
        skiff_pace_init_unordered(call);
    }
    return skiff_request_keep(call->schedule.request, &ops);
}

/* Moves the call off the caller's stack. Returns NULL if there is no memory. */
static skiff_coll_t *call_move(const skiff_coll_t *from, skiff_coll_state_t *state)
{
    skiff_coll_t *call =
        skiff_schedule_create(from->schedule.comm, sizeof(*call), SKIFF_REQUEST_COLLECTIVE);

    if (call != NULL) {
        call->schedule.scratch = from->schedule.scratch;
        call->schedule.finish = call_finish;
        call->state = state;
        call->pacer = &state->pacer;
        memcpy(&call->stagings, &from->stagings,
               offsetof(skiff_coll_t, checkpoint) - offsetof(skiff_coll_t, stagings));
    }
    return call;
}

static SKIFF_COLD int call_refuse(skiff_coll_t *call)
{
    skiff_schedule_fail(&call->schedule, MPI_ERR_NO_MEM); /* unless an argument was at fault */
    stagings_free(call);
    return skiff_schedule_end(&call->schedule);
}

int skiff_coll_submit(skiff_coll_t *call, skiff_plan_t plan, enum skiff_form form,
                      MPI_Request *handle)
{
    skiff_coll_state_t *state = skiff_coll_state(call->schedule.comm);
    skiff_coll_t *moved;

    if (state == NULL || call->schedule.error != MPI_SUCCESS) {
        return call_refuse(call);
    }
    if (form == SKIFF_BLOCKING) {
        stagings_copy(call, SKIFF_READS);
        skiff_coll_run_blocking(call, plan);
        call_finish(&call->schedule);
        return call->schedule.error;
    }
    moved = call_move(call, state);
    if (moved == NULL) {
        return call_refuse(call);
    }
    *handle = form == SKIFF_PERSISTENT ? call_keep(moved, plan) : call_start(moved, plan)->handle;
    return MPI_SUCCESS;
}
