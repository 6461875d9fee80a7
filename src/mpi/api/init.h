/* Starting and ending the library. */
#ifndef SKIFF_MPI_INIT_H
#define SKIFF_MPI_INIT_H

#include "mpi/base/error.h"

#include <pthread.h>

typedef struct {
    bool initialized;
    bool finalized;
    int thread_level;
    pthread_t main_thread;
    unsigned unlocked_comms; /* SKIFF_MAX_COMMS, or 0 if calls take the lock */
} skiff_process_t;

extern SKIFF_HIDDEN skiff_process_t skiff_process;

/* It runs without the lock, since it decides whether there is one. */
int skiff_init(int required, int *provided);
int skiff_finalize(void);

#endif
