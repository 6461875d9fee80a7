/* The services that need no state: the host's name, its clock, memory, and what else is loaded. */
#ifndef SKIFF_MPI_ENVIRONMENT_H
#define SKIFF_MPI_ENVIRONMENT_H

#include "mpi/base/info.h"

#include <time.h>

void skiff_processor_name(char *name, int *length);

/* Refuses a program that was built with the Fortran bindings of Open MPI. */
int skiff_check_libraries(void);

/* info may be NULL. */
int skiff_alloc_mem(MPI_Aint size, const skiff_info_t *info, void **memory);

static inline double skiff_clock_read(int (*read)(clockid_t, struct timespec *))
{
    struct timespec value;

    read(CLOCK_MONOTONIC, &value);
    return (double)value.tv_sec + 1e-9 * (double)value.tv_nsec;
}

#endif
