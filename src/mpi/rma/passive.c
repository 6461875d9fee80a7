/* Epochs in which the target takes no part. */
#include "cards.h"
#include "epochs.h"
#include "locks.h"

static int not_locked(int rank)
{
    return skiff_error(MPI_ERR_RMA_SYNC, "rank %d is not locked: call MPI_Win_lock first", rank);
}

static int lock_check(const skiff_win_t *win, int type, int rank, int assertions)
{
    if (type != MPI_LOCK_SHARED && type != MPI_LOCK_EXCLUSIVE) {
        return skiff_error(MPI_ERR_LOCKTYPE,
                           "a lock is MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE, not %d", type);
    }
    if (rank != MPI_PROC_NULL && !skiff_win_has_rank(win, rank)) {
        return skiff_win_rank_invalid(win, rank);
    }
    return skiff_assertions_check(assertions, MPI_MODE_NOCHECK);
}

int skiff_win_lock(skiff_win_t *win, int type, int rank, int assertions)
{
    int error = lock_check(win, type, rank, assertions);
    skiff_target_t *target;

    if (error != MPI_SUCCESS || rank == MPI_PROC_NULL) {
        return error;
    }
    target = &win->targets[rank];
    error = skiff_target_connect(win, target);
    if (error == MPI_SUCCESS && win->access != SKIFF_EPOCH_LOCKS) {
        error = skiff_access_begin(win, SKIFF_EPOCH_LOCKS);
    }
    if (error != MPI_SUCCESS) {
        return error;
    }
    if (target->state != SKIFF_TARGET_CLOSED) {
        return skiff_error(MPI_ERR_RMA_SYNC, "rank %d is locked already: call MPI_Win_unlock first",
                           rank);
    }
    skiff_target_list(win, target);
    if ((assertions & MPI_MODE_NOCHECK) == 0) {
        target->state = SKIFF_TARGET_OPENING;
        skiff_lock_acquire(win, target, type);
    }
    target->state = SKIFF_TARGET_OPEN;
    return MPI_SUCCESS;
}

int skiff_win_unlock(skiff_win_t *win, int rank)
{
    skiff_target_t *target;

    if (!skiff_win_has_rank(win, rank)) {
        return rank == MPI_PROC_NULL ? MPI_SUCCESS : skiff_win_rank_invalid(win, rank);
    }
    target = &win->targets[rank];
    if (win->access != SKIFF_EPOCH_LOCKS || target->state != SKIFF_TARGET_OPEN) {
        return not_locked(rank);
    }
    skiff_target_complete(win, target, true);
    skiff_lock_release(win, target);
    skiff_batch_wait(&target->batch);
    skiff_target_close(target);
    if (ucs_list_is_empty(&win->listed)) {
        win->access = SKIFF_EPOCH_NONE;
    }
    return MPI_SUCCESS;
}

/* Memory that the program can load from and store to is locked at once. */
int skiff_win_lock_all(skiff_win_t *win, int assertions)
{
    bool shared = win->flavor == MPI_WIN_FLAVOR_SHARED;
    int error = skiff_assertions_check(assertions, MPI_MODE_NOCHECK);

    if (error == MPI_SUCCESS) {
        error = skiff_access_begin(win, SKIFF_EPOCH_LOCK_ALL);
    }
    if (error != MPI_SUCCESS) {
        return error;
    }
    win->unchecked = (assertions & MPI_MODE_NOCHECK) != 0;
    if (!shared) {
        return skiff_target_open(win, win->comm->rank);
    }
    for (int rank = 0; rank < win->ranks && error == MPI_SUCCESS; rank++) {
        error = skiff_target_open(win, rank);
    }
    return error;
}

int skiff_win_unlock_all(skiff_win_t *win)
{
    skiff_target_t *target;

    if (win->access != SKIFF_EPOCH_LOCK_ALL) {
        return skiff_error(MPI_ERR_RMA_SYNC,
                           "the window is not locked: call MPI_Win_lock_all first");
    }
    skiff_targets_complete(win, true);
    ucs_list_for_each (target, &win->listed, link) {
        skiff_lock_release(win, target);
    }
    skiff_targets_complete(win, false);
    skiff_access_end(win);
    return MPI_SUCCESS;
}

int skiff_win_flush_all(skiff_win_t *win, bool remote)
{
    if (win->access == SKIFF_EPOCH_NONE) {
        return skiff_error(MPI_ERR_RMA_SYNC,
                           "no rank is locked: call MPI_Win_lock or MPI_Win_lock_all first");
    }
    skiff_targets_complete(win, remote);
    return MPI_SUCCESS;
}

int skiff_win_flush_unopened(const skiff_win_t *win, int rank)
{
    if (!skiff_win_has_rank(win, rank)) {
        return rank == MPI_PROC_NULL ? MPI_SUCCESS : skiff_win_rank_invalid(win, rank);
    }
    if (win->access != SKIFF_EPOCH_LOCK_ALL) {
        return not_locked(rank);
    }
    skiff_net_test();
    return MPI_SUCCESS;
}
