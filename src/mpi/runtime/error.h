/*
 * Errors. A function returns an MPI error class, and whoever finds the fault records what it is.
 * The entry point hands both to the communicator's error handler.
 */
#ifndef SKIFF_MPI_ERROR_H
#define SKIFF_MPI_ERROR_H

#include "mpi/mpi.h"
#include "threads.h"

#include <ucs/sys/compiler_def.h>
#include <ucs/type/status.h>

#include <stdbool.h>
#include <stddef.h>

/* Follows the definition of PMPI_<name>, and makes MPI_<name> an alias that a tool can replace. */
#define SKIFF_MPI_ALIAS(name)                                                                      \
    extern __typeof__(PMPI_##name) MPI_##name __attribute__((weak, alias("PMPI_" #name)))

/* What an entry point returns. */
#define SKIFF_MPI_RESULT(comm, error) skiff_mpi_result(comm, error, __func__)

__attribute__((cold)) void skiff_error_record(const char *format, ...) UCS_F_PRINTF(1, 2);

/* Records the cause and the remedy. Its value is the class. */
#define skiff_error(class, ...) (skiff_error_record(__VA_ARGS__), (class))

__attribute__((cold)) int skiff_mpi_raise(MPI_Comm comm, int error, const char *function);

/* For an error whose handler is known, though its communicator may have no handle any more. */
int skiff_mpi_handle(MPI_Errhandler handler, int error, const char *function);

static inline int skiff_mpi_result(MPI_Comm comm, int error, const char *function)
{
    return ucs_likely(error == MPI_SUCCESS) ? MPI_SUCCESS : skiff_mpi_raise(comm, error, function);
}

static inline int skiff_check_pointer(const void *pointer, const char *name)
{
    return pointer != NULL ? MPI_SUCCESS : skiff_error(MPI_ERR_ARG, "%s must not be NULL", name);
}

static inline int skiff_out_of_memory(void)
{
    return skiff_error(MPI_ERR_NO_MEM, "this process is out of memory");
}

static inline int skiff_size_mismatch(void)
{
    return skiff_error(
        MPI_ERR_TRUNCATE,
        "the ranks disagree on the size of the data: give all the same count and type");
}

/* Checks both pointers, and returns a string as MPI does. */
int skiff_string_return(const char *text, size_t capacity, char *string, int *length);

#endif
