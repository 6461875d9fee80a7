/* The wait and test families. The error of a request is blamed on its communicator. */
#ifndef SKIFF_MPI_WAIT_H
#define SKIFF_MPI_WAIT_H

#include "handle.h"

enum skiff_wait_mode {
    SKIFF_WAIT,
    SKIFF_TEST,
    SKIFF_PEEK /* MPI_Request_get_status: a test that leaves the requests and handles as they are */
};

int skiff_wait(MPI_Request *handle, MPI_Status *status);
int skiff_wait_all(int count, MPI_Request *handles, MPI_Status *statuses);

/* These two do not take SKIFF_WAIT. */
int skiff_test(enum skiff_wait_mode mode, MPI_Request *handle, int *flag, MPI_Status *status);
int skiff_test_all(enum skiff_wait_mode mode, int count, MPI_Request *handles, int *flag,
                   MPI_Status *statuses);

int skiff_wait_any(enum skiff_wait_mode mode, int count, MPI_Request *handles, int *index,
                   int *flag, MPI_Status *status);
int skiff_wait_some(enum skiff_wait_mode mode, int count, MPI_Request *handles, int *outcount,
                    int *indices, MPI_Status *statuses);

#endif
