/*
 * MPI_THREAD_MULTIPLE puts one lock around the whole library. A wait releases it for any thread
 * that wants it. It is recursive, since a user's callback may call MPI. At a lower level of
 * threading it is never taken.
 *
 * A thread that waits for the lock polls and yields, as any wait in MPI does. No thread then has to
 * be woken, so a call pays for one atomic instruction where a mutex takes two.
 */
#ifndef SKIFF_MPI_LOCK_H
#define SKIFF_MPI_LOCK_H

#include "error.h"

#include <pthread.h>
#include <stdatomic.h>

/* Holds the lock until the block is left, even by an exception from a C++ error handler. */
#define SKIFF_LOCK_SCOPE                                                                           \
    __attribute__((cleanup(skiff_unlock), unused)) const bool locked_ =                            \
        skiff_threaded && skiff_lock()

extern SKIFF_HIDDEN bool skiff_threaded;
extern SKIFF_HIDDEN _Atomic pthread_t skiff_lock_owner; /* or 0 */

SKIFF_COLD bool skiff_lock_contended(void);
bool skiff_lock_is_wanted(void);

/* Gives up the core, and meanwhile the lock however deeply it is held. */
void skiff_yield(void);

static inline bool skiff_lock_try(void)
{
    pthread_t nobody = 0;

    return atomic_compare_exchange_strong_explicit(&skiff_lock_owner, &nobody, pthread_self(),
                                                   memory_order_acquire, memory_order_relaxed);
}

/* Returns false if this thread holds it already. skiff_unlock() is given that answer. */
static inline bool skiff_lock(void)
{
    return ucs_likely(skiff_lock_try()) || skiff_lock_contended();
}

static inline void skiff_unlock(const bool *locked)
{
    if (*locked) {
        atomic_store_explicit(&skiff_lock_owner, 0, memory_order_release);
    }
}

#endif
