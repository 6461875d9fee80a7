#include "lock.h"

#include <sched.h>

/* A call that does not wait holds the lock for about so many reads of it. */
#define SKIFF_LOCK_SPINS 256

bool skiff_threaded;
_Atomic pthread_t skiff_lock_owner;

static atomic_uint waiters;

bool skiff_lock_contended(void)
{
    if (pthread_equal(skiff_lock_owner, pthread_self())) {
        return false;
    }
    waiters++;
    for (unsigned spins = 0; skiff_lock_owner != 0 || !skiff_lock_try(); spins++) {
        if (spins >= SKIFF_LOCK_SPINS) {
            sched_yield();
        }
    }
    waiters--;
    return true;
}

bool skiff_lock_is_wanted(void)
{
    return waiters != 0;
}

void skiff_yield(void)
{
    bool locked = skiff_threaded;

    skiff_unlock(&locked);
    sched_yield();
    if (locked) {
        skiff_lock();
    }
}
