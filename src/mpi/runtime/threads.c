#include "threads.h"

#include <pthread.h>

bool skiff_threaded;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void skiff_lock(void)
{
    pthread_mutex_lock(&lock);
}

void skiff_unlock(void)
{
    pthread_mutex_unlock(&lock);
}
