/*
 * Epochs, and the calls that complete operations.
 *
 * An access epoch lists its targets as they are named or first used, and opens each at its first
 * operation: it connects, waits for the target's post, or takes the lock of MPI_Win_lock_all. So
 * its cost follows the targets that are used, and not the window's ranks.
 */
#ifndef SKIFF_MPI_EPOCHS_H
#define SKIFF_MPI_EPOCHS_H

#include "drain.h"

#include <stdatomic.h>

#define SKIFF_COMPLETIONS_PER_POLL 16

/* Fails unless the access epoch allows that rank, which is in the window. */
int skiff_target_open(skiff_win_t *win, int rank);

/* active.c */
int skiff_win_fence(skiff_win_t *win, int assertions);
int skiff_win_post(skiff_win_t *win, const skiff_group_t *group, int assertions);
int skiff_win_start(skiff_win_t *win, const skiff_group_t *group, int assertions);
int skiff_win_complete(skiff_win_t *win);

/* With a flag it only tests. */
int skiff_win_wait(skiff_win_t *win, int *flag);

/* passive.c */
int skiff_win_lock(skiff_win_t *win, int type, int rank, int assertions);
int skiff_win_unlock(skiff_win_t *win, int rank);
int skiff_win_lock_all(skiff_win_t *win, int assertions);
int skiff_win_unlock_all(skiff_win_t *win);

/* remote asks for completion at the target too. */
int skiff_win_flush_all(skiff_win_t *win, bool remote);

/* The part of skiff_win_flush() for a target that is not open. */
int skiff_win_flush_unopened(const skiff_win_t *win, int rank);

/* For those two files: */
int skiff_assertions_check(int assertions, int allowed);

/* Fails if an access epoch is open. That of a fence only ends: no operation has followed it. */
int skiff_access_begin(skiff_win_t *win, enum skiff_epoch access);
void skiff_access_end(skiff_win_t *win);
void skiff_target_list(skiff_win_t *win, skiff_target_t *target);
void skiff_target_close(skiff_target_t *target);
int skiff_target_await_post(skiff_win_t *win, skiff_target_t *target);
void skiff_targets_complete(skiff_win_t *win, bool remote);

/*
 * Orders the processor's accesses to the window. A program may spin on flushes or MPI_Win_sync,
 * none of which has to wait, so now and then this makes all progress.
 */
static UCS_F_ALWAYS_INLINE void skiff_win_sync(skiff_win_t *win)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (ucs_unlikely(++win->completions % SKIFF_COMPLETIONS_PER_POLL == 0)) {
        skiff_net_test();
    }
}

static UCS_F_ALWAYS_INLINE void skiff_target_start_flush(skiff_target_t *target)
{
    if (target->unflushed) {
        target->unflushed = false;
        skiff_rma_flush(target->memory.ep, &target->batch);
    }
}

static UCS_F_ALWAYS_INLINE void skiff_target_complete(skiff_win_t *win, skiff_target_t *target,
                                                      bool remote)
{
    if (remote) {
        skiff_target_start_flush(target);
    }
    skiff_target_drain(win, target);
    skiff_batch_wait(&target->batch);
    skiff_win_sync(win);
}

static UCS_F_ALWAYS_INLINE int skiff_win_flush(skiff_win_t *win, int rank, bool remote)
{
    if (ucs_unlikely(!skiff_win_has_rank(win, rank) ||
                     win->targets[rank].state != SKIFF_TARGET_OPEN)) {
        return skiff_win_flush_unopened(win, rank);
    }
    skiff_target_complete(win, &win->targets[rank], remote);
    return MPI_SUCCESS;
}

#endif
