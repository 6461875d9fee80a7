#include "threads.h"

#include <pthread.h>
#include <stdatomic.h>

bool skiff_threaded;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint waiters;

void skiff_lock(void)
{
    if (pthread_mutex_trylock(&lock) != 0) {
        waiters++;
        pthread_mutex_lock(&lock);
        waiters--;
    }
}

void skiff_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

bool skiff_lock_is_wanted(void)
{
    return waiters != 0;
}
