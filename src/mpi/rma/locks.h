/* Atomics on a target's words, and the two locks in its control block. The target is connected. */
#ifndef SKIFF_MPI_LOCKS_H
#define SKIFF_MPI_LOCKS_H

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

/* Reads or writes bytes of the control block, and waits until that has been done. */
void skiff_control_move(const skiff_win_t *win, const skiff_target_t *target, size_t offset,
                        void *bytes, size_t size, bool put);

#endif
