/* Starting and ending the library. */
#ifndef SKIFF_MPI_INIT_H
#define SKIFF_MPI_INIT_H

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    bool initialized;
    bool finalized;
    int thread_level;
    pthread_t main_thread;
} skiff_process_t;

extern skiff_process_t skiff_process;

/* It runs without the lock, since it decides whether there is one. */
int skiff_init(int required, int *provided);
int skiff_finalize(void);

#endif
