#include "error.h"

#include "errhandler.h"
#include "launcher.h"
#include "mpi/comm/comm.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char detail[MPI_MAX_ERROR_STRING - 64];
static _Thread_local char last_cause[MPI_MAX_ERROR_STRING];
static _Thread_local int last_code;

void skiff_error_record(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(detail, sizeof(detail), format, args);
    va_end(args);
}

const char *skiff_error_cause(int code)
{
    return code == last_code && code != MPI_SUCCESS ? last_cause : NULL;
}

int skiff_mpi_handle(MPI_Errhandler handler, MPI_Comm comm, int error, const char *function)
{
    if (error == MPI_SUCCESS) {
        return error;
    }
    last_code = error;
    snprintf(last_cause, sizeof(last_cause), "%s: %s", function + (function[0] == 'P'), detail);
    if (handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_ABORT) {
        skiff_launcher_abort(error, "%s (%s)", last_cause,
                             skiff_error_text(error) ?: "not an error code");
    }
    if (handler != MPI_ERRORS_RETURN) {
        skiff_errhandler_call(handler, comm, error);
    }
    return error;
}

/* An error that belongs to no communicator goes to MPI_COMM_SELF; before MPI 4, to the world. */
static const skiff_comm_t *error_owner(MPI_Comm comm)
{
    const skiff_comm_t *owner = skiff_comm_find(comm) ?: &skiff_comm_self;

    return owner == &skiff_comm_self && !owner->has_own_errhandler ? &skiff_comm_world : owner;
}

bool skiff_mpi_errors_are_fatal(MPI_Comm comm)
{
    SKIFF_MPI_ENTER;
    MPI_Errhandler handler = error_owner(comm)->errhandler;

    return handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_ABORT;
}

int skiff_mpi_raise(MPI_Comm comm, int error, const char *function)
{
    SKIFF_MPI_ENTER;
    const skiff_comm_t *owner = error_owner(comm);

    return skiff_mpi_handle(owner->errhandler, owner->handle, error, function);
}

int skiff_string_return(const char *text, size_t capacity, char *string, int *length)
{
    if (string == NULL || length == NULL) {
        return skiff_error(MPI_ERR_ARG, "the string and its length must not be NULL");
    }
    snprintf(string, capacity, "%s", text);
    *length = (int)strlen(string);
    return MPI_SUCCESS;
}

int skiff_name_set(char **own, const char *name)
{
    char *copy;
    size_t length;

    if (name == NULL) {
        return skiff_check_pointer(name, "the name");
    }
    length = strnlen(name, MPI_MAX_OBJECT_NAME - 1);
    while (length > 0 && name[length - 1] == ' ') { /* they are no part of a name */
        length--;
    }
    copy = strndup(name, length);
    if (copy != NULL) {
        free(*own);
        *own = copy;
    }
    return skiff_check_memory(copy);
}
