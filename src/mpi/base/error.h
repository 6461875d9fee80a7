/*
 * Errors. A function returns an MPI error class, and whoever finds the fault records its cause.
 * The entry point hands both to an error handler.
 */
#ifndef SKIFF_MPI_ERROR_H
#define SKIFF_MPI_ERROR_H

#include "mpi/mpi.h"

#include <ucs/sys/compiler_def.h>
#include <ucs/type/status.h>

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* For a variable on a hot path: the compiler then reaches it without the global offset table. */
#define SKIFF_HIDDEN __attribute__((visibility("hidden")))
#define SKIFF_COLD   __attribute__((cold))

SKIFF_COLD void skiff_error_record(const char *format, ...) UCS_F_PRINTF(1, 2);

/* Records the cause and the remedy. Its value is the class. */
#define skiff_error(class, ...) (skiff_error_record(__VA_ARGS__), (class))

/* Makes the recorded cause this thread's latest error. Returns it behind the function's name. */
const char *skiff_error_publish(int code, const char *function);

/* The text of this thread's latest error if that had this code, and otherwise NULL. */
const char *skiff_error_cause(int code);

static inline int skiff_null_argument(const char *name)
{
    return skiff_error(MPI_ERR_ARG, "%s must not be NULL", name);
}

static inline int skiff_check_count(MPI_Count count)
{
    if (ucs_unlikely(count < 0)) {
        return skiff_error(MPI_ERR_COUNT, "a count must not be negative, and is %lld", count);
    }
    return MPI_SUCCESS;
}

/* An empty array may be NULL. */
static inline int skiff_check_array(const void *array, MPI_Count count, const char *name)
{
    if (ucs_unlikely(array == NULL) && count > 0) {
        return skiff_null_argument(name);
    }
    return skiff_check_count(count);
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

#endif
