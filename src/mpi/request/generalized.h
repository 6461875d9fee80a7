/* Generalized requests, whose work the program does itself. Their callbacks may call MPI. */
#ifndef SKIFF_MPI_GENERALIZED_H
#define SKIFF_MPI_GENERALIZED_H

#include "request.h"

int skiff_generalized_start(skiff_request_callbacks_t callbacks, MPI_Request *handle);

/* MPI_Grequest_complete. It takes a copy of a handle that has been freed, too. */
int skiff_generalized_end(MPI_Request handle);

/* It ignores a handle of any other kind. */
void skiff_generalized_set_fortran(MPI_Request handle);

/* Asks one that has ended for its status, and then frees it unless it is to be kept. */
SKIFF_COLD int skiff_generalized_finish(skiff_request_t *request, MPI_Status *status, bool keep);

int skiff_generalized_cancel(const skiff_request_t *request);

/* Frees it now, or when it ends. */
int skiff_generalized_free(skiff_request_t *request);

#endif
