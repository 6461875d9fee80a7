/*
 * What active and passive epochs share: the list of targets, opening one, and completing them all.
 */
#include "epochs.h"

#include "cards.h"
#include "locks.h"

int skiff_assertions_check(int assertions, int allowed)
{
    if ((assertions & ~allowed) != 0) {
        return skiff_error(MPI_ERR_ASSERT,
                           "this call does not take the assertion %d: 0 is always valid",
                           assertions & ~allowed);
    }
    return MPI_SUCCESS;
}

void skiff_target_list(skiff_win_t *win, skiff_target_t *target)
{
    target->state = SKIFF_TARGET_LISTED;
    ucs_list_add_tail(&win->listed, &target->link);
}

void skiff_target_close(skiff_target_t *target)
{
    target->state = SKIFF_TARGET_CLOSED;
    ucs_list_del(&target->link);
}

void skiff_access_end(skiff_win_t *win)
{
    while (!ucs_list_is_empty(&win->listed)) {
        skiff_target_close(ucs_list_head(&win->listed, skiff_target_t, link));
    }
    win->access = SKIFF_EPOCH_NONE;
}

static bool has_incomplete_target(const skiff_win_t *win, bool remote)
{
    const skiff_target_t *target;

    ucs_list_for_each (target, &win->listed, link) {
        if (target->batch.pending != 0 || target->queue != NULL || (remote && target->unflushed)) {
            return true;
        }
    }
    return false;
}

int skiff_access_begin(skiff_win_t *win, enum skiff_epoch access)
{
    static const char *const ends[] = {[SKIFF_EPOCH_FENCE] = "MPI_Win_fence",
                                       [SKIFF_EPOCH_START] = "MPI_Win_complete",
                                       [SKIFF_EPOCH_LOCKS] = "MPI_Win_unlock",
                                       [SKIFF_EPOCH_LOCK_ALL] = "MPI_Win_unlock_all"};

    if (win->access > SKIFF_EPOCH_FENCE || has_incomplete_target(win, true)) {
        return skiff_error(MPI_ERR_RMA_SYNC,
                           "the window is in an access epoch: end it with %s first",
                           ends[win->access]);
    }
    skiff_access_end(win);
    win->access = access;
    return MPI_SUCCESS;
}

/* A wait lets other threads change the list, so each look at it starts afresh. */
void skiff_targets_complete(skiff_win_t *win, bool remote)
{
    skiff_target_t *target;
    unsigned idle = 0;

    if (remote) {
        ucs_list_for_each (target, &win->listed, link) {
            skiff_target_start_flush(target);
        }
    }
    skiff_queues_drain();
    while (has_incomplete_target(win, false)) {
        skiff_net_poll(&idle);
    }
    skiff_win_sync(win);
}

static int target_prepare(skiff_win_t *win, skiff_target_t *target)
{
    int error = skiff_target_connect(win, target);

    if (error == MPI_SUCCESS) {
        error = skiff_target_await_post(win, target);
    }
    if (error == MPI_SUCCESS && win->access == SKIFF_EPOCH_LOCK_ALL && !win->unchecked) {
        skiff_lock_acquire(win, target, MPI_LOCK_SHARED);
    }
    return error;
}

int skiff_target_open(skiff_win_t *win, int rank)
{
    skiff_target_t *target = &win->targets[rank];
    int error = MPI_SUCCESS;
    unsigned idle = 0;

    while (target->state == SKIFF_TARGET_OPENING) {
        skiff_net_poll(&idle);
    }
    if (target->state == SKIFF_TARGET_CLOSED) {
        if (win->access != SKIFF_EPOCH_FENCE && win->access != SKIFF_EPOCH_LOCK_ALL) {
            return skiff_error(MPI_ERR_RMA_SYNC,
                               "no access epoch has rank %d: call MPI_Win_fence, MPI_Win_start or "
                               "MPI_Win_lock first",
                               rank);
        }
        skiff_target_list(win, target);
    }
    if (target->state == SKIFF_TARGET_LISTED) {
        target->state = SKIFF_TARGET_OPENING;
        error = target_prepare(win, target);
        target->state = error == MPI_SUCCESS ? SKIFF_TARGET_OPEN : SKIFF_TARGET_LISTED;
    }
    return error;
}
