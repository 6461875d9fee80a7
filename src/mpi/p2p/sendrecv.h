/* A send and a receive as one operation. */
#ifndef SKIFF_MPI_SENDRECV_H
#define SKIFF_MPI_SENDRECV_H

#include "transfer.h"

/* The mode is SKIFF_STANDARD or SKIFF_FROM_COPY. handle is NULL in the blocking form. */
int skiff_sendrecv(const skiff_transfer_t *send, enum skiff_send_mode mode,
                   const skiff_transfer_t *recv, MPI_Request *handle, MPI_Status *status);

#endif
