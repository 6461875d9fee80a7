#include "error.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char recorded[MPI_MAX_ERROR_STRING - 64];
static _Thread_local char latest_text[MPI_MAX_ERROR_STRING];
static _Thread_local int latest_code;

void skiff_error_record(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(recorded, sizeof(recorded), format, args);
    va_end(args);
}

const char *skiff_error_publish(int code, const char *function)
{
    latest_code = code;
    snprintf(latest_text, sizeof(latest_text), "%s: %s", function, recorded);
    return latest_text;
}

const char *skiff_error_cause(int code)
{
    return code == latest_code && code != MPI_SUCCESS ? latest_text : NULL;
}
