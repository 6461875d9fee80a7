/* The collectives, each in all its forms. handle is NULL in the blocking one. */
#ifndef SKIFF_MPI_COLLECTIVES_H
#define SKIFF_MPI_COLLECTIVES_H

#include "operands.h"

int skiff_barrier(skiff_comm_t *comm, enum skiff_form form, MPI_Request *handle);
int skiff_bcast(void *buffer, MPI_Count count, MPI_Datatype datatype, int root, skiff_comm_t *comm,
                enum skiff_form form, MPI_Request *handle);
int skiff_gather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                 MPI_Count recvcount, MPI_Datatype recvtype, int root, skiff_comm_t *comm,
                 enum skiff_form form, MPI_Request *handle);
int skiff_gatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                  const skiff_placed_t *recv, int root, skiff_comm_t *comm, enum skiff_form form,
                  MPI_Request *handle);
int skiff_scatter(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                  MPI_Count recvcount, MPI_Datatype recvtype, int root, skiff_comm_t *comm,
                  enum skiff_form form, MPI_Request *handle);
int skiff_scatterv(const skiff_placed_t *send, void *recvbuf, MPI_Count recvcount,
                   MPI_Datatype recvtype, int root, skiff_comm_t *comm, enum skiff_form form,
                   MPI_Request *handle);
int skiff_allgather(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                    MPI_Count recvcount, MPI_Datatype recvtype, skiff_comm_t *comm,
                    enum skiff_form form, MPI_Request *handle);
int skiff_allgatherv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype,
                     const skiff_placed_t *recv, skiff_comm_t *comm, enum skiff_form form,
                     MPI_Request *handle);
int skiff_alltoall(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, skiff_comm_t *comm,
                   enum skiff_form form, MPI_Request *handle);
int skiff_alltoallv(const skiff_placed_t *send, const skiff_placed_t *recv, skiff_comm_t *comm,
                    enum skiff_form form, MPI_Request *handle);
int skiff_alltoallw(const skiff_placed_t *send, const MPI_Datatype *sendtypes,
                    const skiff_placed_t *recv, const MPI_Datatype *recvtypes, skiff_comm_t *comm,
                    enum skiff_form form, MPI_Request *handle);
int skiff_reduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                 MPI_Op op, int root, skiff_comm_t *comm, enum skiff_form form,
                 MPI_Request *handle);
int skiff_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                    MPI_Op op, skiff_comm_t *comm, enum skiff_form form, MPI_Request *handle);
int skiff_reduce_scatter(const void *sendbuf, void *recvbuf, skiff_array_t counts,
                         MPI_Datatype datatype, MPI_Op op, skiff_comm_t *comm, enum skiff_form form,
                         MPI_Request *handle);
int skiff_reduce_scatter_block(const void *sendbuf, void *recvbuf, MPI_Count count,
                               MPI_Datatype datatype, MPI_Op op, skiff_comm_t *comm,
                               enum skiff_form form, MPI_Request *handle);
int skiff_scan(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
               MPI_Op op, skiff_comm_t *comm, enum skiff_form form, MPI_Request *handle);
int skiff_exscan(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                 MPI_Op op, skiff_comm_t *comm, enum skiff_form form, MPI_Request *handle);

#endif
