/*
 * Memory that ranks of one host share. It is System V's: that has no limit like /dev/shm's, reaches
 * into containers with user namespaces, and goes with its last user, however the job ends.
 */
#ifndef SKIFF_MPI_SEGMENT_H
#define SKIFF_MPI_SEGMENT_H

#include "mpi/base/error.h"

#define SKIFF_SEGMENT_HEADER 64 /* bytes at its start that are not the caller's */

/* What another rank needs to attach it. */
typedef struct {
    int64_t id;
    uint64_t stamp; /* in another IPC namespace, the same id may be another program's */
} skiff_segment_name_t;

/* It is zeroed, and aligned to a page. */
int skiff_segment_create(size_t size, skiff_segment_name_t *name, void **segment);
int skiff_segment_attach(skiff_segment_name_t name, void **segment);

/* NULL is allowed. */
void skiff_segment_detach(void *segment);

#endif
