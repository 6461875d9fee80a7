/*
 * MPI_THREAD_MULTIPLE puts one lock around the whole library. A wait releases it for any thread
 * that wants it. It is recursive, since a user's callback may call MPI. At a lower level of
 * threading it is never taken.
 */
#ifndef SKIFF_MPI_LOCK_H
#define SKIFF_MPI_LOCK_H

#include "error.h"

/* Holds the lock until the block is left, even by an exception from a C++ error handler. */
#define SKIFF_LOCK_SCOPE                                                                           \
    __attribute__((cleanup(skiff_unlock), unused)) const bool locked_ = skiff_lock()

extern SKIFF_HIDDEN bool skiff_threaded;

/* Returns whether it has taken the lock. The other function is given that answer. */
bool skiff_lock(void);
void skiff_unlock(const bool *locked);

bool skiff_lock_is_wanted(void);

/* Gives up the core, and meanwhile the lock however deeply it is held. */
void skiff_yield(void);

#endif
