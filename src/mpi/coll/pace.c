#include "pace.h"

#include "coll.h"
#include "mpi/net/blocking.h"

static skiff_pacer_t *pacer_of(const skiff_schedule_t *schedule)
{
    return &((skiff_coll_state_t *)schedule->comm->coll)->pacer;
}

/* All checkpoints of a communicator have one tag, so one schedule runs them in turn. */
static void checkpoint_passed(skiff_schedule_t *schedule)
{
    skiff_pacer_t *pacer = pacer_of(schedule);

    if (++pacer->passed != pacer->entered) {
        skiff_barrier_steps(schedule);
        skiff_schedule_then(schedule, checkpoint_passed);
    }
}

static int checkpoint_enter(skiff_comm_t *comm, skiff_coll_state_t *state)
{
    skiff_schedule_t *schedule;

    if (state->pacer.entered != state->pacer.passed) {
        state->pacer.entered++;
        return MPI_SUCCESS;
    }
    schedule = skiff_schedule_create(comm, sizeof(*schedule), SKIFF_REQUEST_COLLECTIVE);
    if (schedule == NULL) {
        return MPI_ERR_NO_MEM;
    }
    state->pacer.entered++;
    schedule->envelope = skiff_coll_envelope(state, SKIFF_TAG_INTERNAL, 0);
    skiff_barrier_steps(schedule);
    skiff_schedule_then(schedule, checkpoint_passed);
    skiff_request_abandon(skiff_schedule_launch(schedule), SKIFF_REQUEST_ORPHAN);
    return MPI_SUCCESS;
}

static bool may_start(skiff_schedule_t *schedule)
{
    return (int)(pacer_of(schedule)->passed - ((skiff_coll_t *)schedule)->checkpoint) >= 0;
}

void skiff_pace_check(skiff_coll_t *call)
{
    skiff_pacer_t *pacer = call->pacer;

    if (pacer->lead >= SKIFF_PACE_WINDOW) {
        int error = checkpoint_enter(call->schedule.comm, call->state);

        pacer->lead = 0;
        if (error != MPI_SUCCESS) {
            skiff_schedule_fail(&call->schedule, error);
            return;
        }
    }
    call->checkpoint = pacer->entered - 1;
    skiff_schedule_until(&call->schedule, may_start);

    /* While this call is held back, so are those behind it. */
    pacer->limit = may_start(&call->schedule) ? SKIFF_PACE_WINDOW : 0;
}

void skiff_pace_init_unordered(skiff_coll_t *call)
{
    call->own_pacer = (skiff_pacer_t){.limit = SIZE_MAX};
    call->pacer = &call->own_pacer;
}

void skiff_pace_unordered(skiff_coll_t *call)
{
    if (call->own_pacer.lead >= 2 * SKIFF_PACE_WINDOW) {
        skiff_pace_init_unordered(call);
        skiff_barrier_steps(&call->schedule);
    }
}

void skiff_checkpoints_discard(void)
{
    skiff_blocking_discard(
        (skiff_match_t){SKIFF_COLLECTIVE_BIT | SKIFF_TAG_INTERNAL * SKIFF_TAG_NUMBERS,
                        SKIFF_COLLECTIVE_BIT | (SKIFF_MAX_TAG & ~(SKIFF_TAG_NUMBERS - 1))});
}
