/* Atomics on a target's words, and the two locks in its control block. The target is connected. */
#ifndef SKIFF_MPI_LOCKS_H
#define SKIFF_MPI_LOCKS_H

#include "mpi/base/lock.h"
#include "window.h"

/* As skiff_rma_atomic(), by the processor. */
void skiff_atomic_local(uint64_t *word, enum skiff_atomic op, const void *operand, void *old);

/* The lock of MPI_Win_lock. type is MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE. */
void skiff_lock_acquire(const skiff_win_t *win, skiff_target_t *target, int type);

/* The caller has flushed the target, and waits for its batch afterwards. */
void skiff_lock_release(const skiff_win_t *win, skiff_target_t *target);

/*
 * Origins get the mutex in the order of their tickets. It is held only within one call, so its
 * holder never leaves others waiting while it computes. Acquiring it returns true if nobody has
 * held it since this origin last released it.
 */
bool skiff_mutex_acquire(const skiff_win_t *win, skiff_target_t *target);
void skiff_mutex_release(const skiff_win_t *win, skiff_target_t *target);

/* Those that this process holds or waits for. A thread must never take a second. */
extern SKIFF_HIDDEN unsigned skiff_mutexes_taken;

/*
 * A processor's atomics are not atomic against the device's, so a target cannot take its own mutex
 * cheaply. Instead it gets a *lease*: a bit in the mutex's word, which it sets through the device
 * while no origin has a ticket. As long as that stays so, the target may act as the holder.
 *
 * To do that it sets `serving`, and then looks at the word. An origin takes its ticket, and then,
 * if the word has the bit, waits until `serving` is clear. So at least one of them sees the other.
 * The origin's release ends the lease, and origins pay nothing for a target that has none.
 *
 * Entering does not wait. If it returns false, it has asked for the lease where that is possible.
 */
bool skiff_lease_enter(skiff_win_t *win);
void skiff_lease_leave(const skiff_win_t *win);

/* Reads or writes bytes of the control block, and waits until that has been done. */
void skiff_control_move(const skiff_win_t *win, const skiff_target_t *target, size_t offset,
                        void *bytes, size_t size, bool put);

/* Under an exclusive lock, only another thread of this process could be in an accumulate. */
static inline bool skiff_update_needs_mutex(const skiff_target_t *target)
{
    return target->lock_type != MPI_LOCK_EXCLUSIVE || skiff_threaded;
}

/* These two enclose an accumulate. The first returns what skiff_mutex_acquire() does. */
static inline bool skiff_update_begin(const skiff_win_t *win, skiff_target_t *target)
{
    return !skiff_update_needs_mutex(target) || skiff_mutex_acquire(win, target);
}

static inline void skiff_update_end(const skiff_win_t *win, skiff_target_t *target)
{
    if (skiff_update_needs_mutex(target)) {
        skiff_mutex_release(win, target);
    }
}

#endif
