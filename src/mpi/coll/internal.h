/*
 * Blocking collectives for the library's own use, on an intracommunicator. They take their place
 * in its order of collectives, and trust their arguments.
 */
#ifndef SKIFF_MPI_INTERNAL_H
#define SKIFF_MPI_INTERNAL_H

#include "team.h"

/* A rank to send to and one to receive from, and the envelope that keeps their messages apart. */
typedef struct {
    skiff_comm_t *comm;
    uint64_t envelope;
    int to;
    int from;
} skiff_exchange_t;

int skiff_comm_barrier(skiff_comm_t *comm);
int skiff_comm_bcast(skiff_comm_t *comm, void *data, size_t size, int root);

/* Each rank gives size bytes. own may be this rank's place in all. */
int skiff_comm_allgather(skiff_comm_t *comm, const void *own, void *all, size_t size);

/* In place. The datatype is predefined, and has no gaps. */
int skiff_comm_allreduce(skiff_comm_t *comm, void *values, int count, MPI_Datatype datatype,
                         MPI_Op op);

/* This one concerns only the ranks that it names. The sizes at both ends must agree. */
int skiff_exchange(const skiff_exchange_t *exchange, const void *out, size_t out_size, void *in,
                   size_t in_size);

#endif
