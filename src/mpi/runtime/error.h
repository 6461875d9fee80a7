/*
 * Errors. A function returns an MPI error class, and whoever finds the fault records what it is.
 * The entry point hands both to the communicator's error handler. Success is 0, so "a ?: b" goes
 * on to b only if a has succeeded.
 */
#ifndef SKIFF_MPI_ERROR_H
#define SKIFF_MPI_ERROR_H

#include "mpi/mpi.h"
#include "threads.h"

#include <ucs/sys/compiler_def.h>
#include <ucs/type/status.h>

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* Follows the definition of PMPI_<name>, and makes MPI_<name> an alias that a tool can replace. */
#define SKIFF_MPI_ALIAS(name)                                                                      \
    extern __typeof__(PMPI_##name) MPI_##name __attribute__((weak, alias("PMPI_" #name)))

/* What an entry point returns. */
#define SKIFF_MPI_RESULT(comm, error) skiff_mpi_result(comm, error, __func__)

/* A whole entry point that is one expression. Its error goes to the handler of comm. */
#define SKIFF_MPI_DEFINE(name, parameters, comm, expression)                                       \
    int PMPI_##name parameters                                                                     \
    {                                                                                              \
        SKIFF_MPI_ENTER;                                                                           \
                                                                                                   \
        return SKIFF_MPI_RESULT(comm, expression);                                                 \
    }                                                                                              \
    SKIFF_MPI_ALIAS(name)

/* Another name for a function of the same file, with the same parameters. */
#define SKIFF_MPI_SYNONYM(name, original)                                                          \
    extern __typeof__(PMPI_##original) PMPI_##name __attribute__((alias("PMPI_" #original)));      \
    SKIFF_MPI_ALIAS(name)

__attribute__((cold)) void skiff_error_record(const char *format, ...) UCS_F_PRINTF(1, 2);

/* Records the cause and the remedy. Its value is the class. */
#define skiff_error(class, ...) (skiff_error_record(__VA_ARGS__), (class))

/* Stores a result through one of the user's pointers. */
#define skiff_answer(pointer, value)                                                               \
    (skiff_check_pointer(pointer, "a result's address") ?: (*(pointer) = (value), MPI_SUCCESS))

/* The same for a count, where the user's variable may be too small for it. */
#define skiff_answer_count(pointer, value)                                                         \
    skiff_answer(pointer,                                                                          \
                 sizeof(*(pointer)) > sizeof(int) || (value) <= INT_MAX ? (value) : MPI_UNDEFINED)

__attribute__((cold)) int skiff_mpi_raise(MPI_Comm comm, int error, const char *function);

bool skiff_mpi_errors_are_fatal(MPI_Comm comm);

/* For an error whose handler is known, though its communicator may have no handle any more. */
int skiff_mpi_handle(MPI_Errhandler handler, MPI_Comm comm, int error, const char *function);

/* The cause of the last error that this thread has raised, if that had this code; else NULL. */
const char *skiff_error_cause(int code);

/* Of a class, or of a code that the user has added. NULL for any other number. */
const char *skiff_error_text(int code);

/* The attribute MPI_LASTUSEDCODE. */
extern int skiff_last_error_code;

static inline int skiff_mpi_result(MPI_Comm comm, int error, const char *function)
{
    return ucs_likely(error == MPI_SUCCESS) ? MPI_SUCCESS : skiff_mpi_raise(comm, error, function);
}

static inline int skiff_check_pointer(const void *pointer, const char *name)
{
    return pointer != NULL ? MPI_SUCCESS : skiff_error(MPI_ERR_ARG, "%s must not be NULL", name);
}

static inline int skiff_check_count(MPI_Count count)
{
    return count >= 0
               ? MPI_SUCCESS
               : skiff_error(MPI_ERR_COUNT, "a count must not be negative, and is %lld", count);
}

/* An empty array may be NULL. */
static inline int skiff_check_array(const void *array, MPI_Count count, const char *name)
{
    return count > 0 ? skiff_check_pointer(array, name) : skiff_check_count(count);
}

static inline int skiff_out_of_memory(void)
{
    return skiff_error(MPI_ERR_NO_MEM, "this process is out of memory");
}

static inline int skiff_check_memory(const void *allocated)
{
    return allocated != NULL ? MPI_SUCCESS : skiff_out_of_memory();
}

static inline int skiff_size_mismatch(void)
{
    return skiff_error(
        MPI_ERR_TRUNCATE,
        "the ranks disagree on the size of the data: give all the same count and type");
}

/* Checks both pointers, and returns a string as MPI does. */
int skiff_string_return(const char *text, size_t capacity, char *string, int *length);

/* Replaces *own by a copy of as much of the name as fits in MPI_MAX_OBJECT_NAME. */
int skiff_name_set(char **own, const char *name);

#endif
