#include "lock.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

bool skiff_threaded;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint waiters;

/* A thread finds itself here only if it holds the mutex, so the accesses need no order. */
static _Atomic pthread_t owner;

static inline void acquire(pthread_t self)
{
    if (ucs_unlikely(pthread_mutex_trylock(&mutex) != 0)) {
        waiters++;
        pthread_mutex_lock(&mutex);
        waiters--;
    }
    atomic_store_explicit(&owner, self, memory_order_relaxed);
}

static inline void release(void)
{
    atomic_store_explicit(&owner, 0, memory_order_relaxed);
    pthread_mutex_unlock(&mutex);
}

bool skiff_lock(void)
{
    pthread_t self = pthread_self();

    if (!skiff_threaded || atomic_load_explicit(&owner, memory_order_relaxed) == self) {
        return false;
    }
    acquire(self);
    return true;
}

void skiff_unlock(const bool *locked)
{
    if (*locked) {
        release();
    }
}

bool skiff_lock_is_wanted(void)
{
    return waiters != 0;
}

void skiff_yield(void)
{
    if (!skiff_threaded) {
        sched_yield();
        return;
    }
    release();
    sched_yield();
    acquire(pthread_self());
}
