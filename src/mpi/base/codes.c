#include "codes.h"

#include "handles.h"
#include "text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CLASS(name, text) [name] = #name ": " text
#define TOOL_CLASS(name)  [name] = #name

static const char *const classes[] = {
    CLASS(MPI_SUCCESS, "no error"),
    CLASS(MPI_ERR_BUFFER, "invalid buffer"),
    CLASS(MPI_ERR_COUNT, "invalid count"),
    CLASS(MPI_ERR_TYPE, "invalid datatype"),
    CLASS(MPI_ERR_TAG, "invalid tag"),
    CLASS(MPI_ERR_COMM, "invalid communicator"),
    CLASS(MPI_ERR_RANK, "invalid rank"),
    CLASS(MPI_ERR_ROOT, "invalid root"),
    CLASS(MPI_ERR_GROUP, "invalid group"),
    CLASS(MPI_ERR_OP, "invalid operator"),
    CLASS(MPI_ERR_TOPOLOGY, "invalid topology"),
    CLASS(MPI_ERR_DIMS, "invalid dimensions"),
    CLASS(MPI_ERR_ARG, "invalid argument"),
    CLASS(MPI_ERR_UNKNOWN, "unknown error"),
    CLASS(MPI_ERR_TRUNCATE, "message truncated"),
    CLASS(MPI_ERR_OTHER, "error"),
    CLASS(MPI_ERR_INTERN, "internal error"),
    CLASS(MPI_ERR_IN_STATUS, "the error is in a status"),
    CLASS(MPI_ERR_PENDING, "request pending"),
    CLASS(MPI_ERR_REQUEST, "invalid request"),
    CLASS(MPI_ERR_NO_MEM, "out of memory"),
    CLASS(MPI_ERR_UNSUPPORTED_OPERATION, "unsupported operation"),
    CLASS(MPI_ERR_ACCESS, "permission denied"),
    CLASS(MPI_ERR_AMODE, "invalid access mode"),
    CLASS(MPI_ERR_BAD_FILE, "invalid file name"),
    CLASS(MPI_ERR_CONVERSION, "data conversion failed"),
    CLASS(MPI_ERR_DUP_DATAREP, "data representation defined already"),
    CLASS(MPI_ERR_FILE_EXISTS, "the file exists"),
    CLASS(MPI_ERR_FILE_IN_USE, "the file is in use"),
    CLASS(MPI_ERR_FILE, "invalid file"),
    CLASS(MPI_ERR_INFO, "invalid info object"),
    CLASS(MPI_ERR_INFO_KEY, "invalid info key"),
    CLASS(MPI_ERR_INFO_VALUE, "invalid info value"),
    CLASS(MPI_ERR_INFO_NOKEY, "no such info key"),
    CLASS(MPI_ERR_IO, "input or output failed"),
    CLASS(MPI_ERR_NAME, "no such service"),
    CLASS(MPI_ERR_NOT_SAME, "the ranks disagree"),
    CLASS(MPI_ERR_NO_SPACE, "no space left"),
    CLASS(MPI_ERR_NO_SUCH_FILE, "no such file"),
    CLASS(MPI_ERR_PORT, "invalid port"),
    CLASS(MPI_ERR_QUOTA, "quota exceeded"),
    CLASS(MPI_ERR_READ_ONLY, "the file is read-only"),
    CLASS(MPI_ERR_SERVICE, "invalid service"),
    CLASS(MPI_ERR_SPAWN, "cannot start processes"),
    CLASS(MPI_ERR_UNSUPPORTED_DATAREP, "unsupported data representation"),
    CLASS(MPI_ERR_WIN, "invalid window"),
    CLASS(MPI_ERR_BASE, "invalid base address"),
    CLASS(MPI_ERR_LOCKTYPE, "invalid lock type"),
    CLASS(MPI_ERR_KEYVAL, "invalid attribute key"),
    CLASS(MPI_ERR_RMA_CONFLICT, "conflicting accesses"),
    CLASS(MPI_ERR_RMA_SYNC, "wrong synchronization"),
    CLASS(MPI_ERR_SIZE, "invalid size"),
    CLASS(MPI_ERR_DISP, "invalid displacement"),
    CLASS(MPI_ERR_ASSERT, "invalid assertion"),
    CLASS(MPI_ERR_RMA_RANGE, "outside the window"),
    CLASS(MPI_ERR_RMA_ATTACH, "cannot attach memory"),
    CLASS(MPI_ERR_RMA_SHARED, "cannot share memory"),
    CLASS(MPI_ERR_RMA_FLAVOR, "wrong kind of window"),
    CLASS(MPI_ERR_SESSION, "invalid session"),
    CLASS(MPI_ERR_PROC_ABORTED, "a process has aborted"),
    CLASS(MPI_ERR_VALUE_TOO_LARGE, "value too large"),
    CLASS(MPI_ERR_ERRHANDLER, "invalid error handler"),
    CLASS(MPI_ERR_ABI, "wrong ABI"),
    TOOL_CLASS(MPI_T_ERR_MEMORY),
    TOOL_CLASS(MPI_T_ERR_NOT_INITIALIZED),
    TOOL_CLASS(MPI_T_ERR_CANNOT_INIT),
    TOOL_CLASS(MPI_T_ERR_INVALID_INDEX),
    TOOL_CLASS(MPI_T_ERR_INVALID_ITEM),
    TOOL_CLASS(MPI_T_ERR_INVALID_HANDLE),
    TOOL_CLASS(MPI_T_ERR_OUT_OF_HANDLES),
    TOOL_CLASS(MPI_T_ERR_OUT_OF_SESSIONS),
    TOOL_CLASS(MPI_T_ERR_INVALID_SESSION),
    TOOL_CLASS(MPI_T_ERR_CVAR_SET_NOT_NOW),
    TOOL_CLASS(MPI_T_ERR_CVAR_SET_NEVER),
    TOOL_CLASS(MPI_T_ERR_PVAR_NO_STARTSTOP),
    TOOL_CLASS(MPI_T_ERR_PVAR_NO_WRITE),
    TOOL_CLASS(MPI_T_ERR_PVAR_NO_ATOMIC),
    TOOL_CLASS(MPI_T_ERR_INVALID_NAME),
    TOOL_CLASS(MPI_T_ERR_INVALID),
    TOOL_CLASS(MPI_T_ERR_NOT_SUPPORTED),
    TOOL_CLASS(MPI_T_ERR_NOT_ACCESSIBLE),
};

typedef struct {
    int class;      /* its own number, if it is one */
    unsigned codes; /* of a class */
    char text[MPI_MAX_ERROR_STRING];
} added_t;

static skiff_handles_t added = {.kind = MPI_ERR_LASTCODE + 1};

int skiff_last_error_code = MPI_ERR_LASTCODE;

const char *skiff_code_text(int code)
{
    const added_t *own = skiff_handle_find(&added, code);

    if ((unsigned)code < ucs_static_array_size(classes)) {
        return classes[code];
    }
    if (code == MPI_ERR_LASTCODE) {
        return "MPI_ERR_LASTCODE";
    }
    return own != NULL ? own->text : NULL;
}

static int code_invalid(int code)
{
    return skiff_error(MPI_ERR_ARG, "%d is not an error code", code);
}

static int class_of(int code)
{
    const added_t *own = skiff_handle_find(&added, code);

    return own != NULL ? own->class : code;
}

int skiff_code_of_callback(int code, const char *owner)
{
    if (code == MPI_SUCCESS) {
        return MPI_SUCCESS;
    }
    return skiff_error(skiff_code_text(code) != NULL ? code : MPI_ERR_OTHER,
                       "%s callback has returned %d", owner, code);
}

int skiff_code_class(int code, int *class)
{
    if (skiff_code_text(code) == NULL) {
        return code_invalid(code);
    }
    *class = class_of(code);
    return MPI_SUCCESS;
}

/* Skiff's codes are the classes themselves, so only the latest error can be told in full. */
int skiff_code_describe(int code, char *string, int *length)
{
    const char *cause = code <= MPI_ERR_LASTCODE ? skiff_error_cause(code) : NULL;
    const char *text = skiff_code_text(code);
    char both[2 * MPI_MAX_ERROR_STRING];

    if (text == NULL) {
        return code_invalid(code);
    }
    if (cause != NULL) {
        snprintf(both, sizeof(both), "%s; %s", text, cause);
        text = both;
    }
    skiff_text_return(text, MPI_MAX_ERROR_STRING, string, length);
    return MPI_SUCCESS;
}

int skiff_code_add_class(int *class)
{
    added_t *own;
    int error = skiff_handle_create(&added, sizeof(*own), (void **)&own, class);

    if (error != MPI_SUCCESS) {
        return error;
    }
    own->class = *class;
    if (*class > skiff_last_error_code) {
        skiff_last_error_code = *class;
    }
    return MPI_SUCCESS;
}

int skiff_code_add(int class, int *code)
{
    added_t *parent = skiff_handle_find(&added, class);
    added_t *own;
    int error;

    if (class == MPI_SUCCESS || class_of(class) != class || skiff_code_text(class) == NULL) {
        return skiff_error(MPI_ERR_ARG, "%d is not a class of errors", class);
    }
    error = skiff_code_add_class(code);
    if (error != MPI_SUCCESS) {
        return error;
    }
    own = skiff_handle_find(&added, *code);
    own->class = class;
    if (parent != NULL) {
        parent->codes++;
    }
    return MPI_SUCCESS;
}

int skiff_code_set_text(int code, const char *text)
{
    added_t *own = skiff_handle_find(&added, code);

    if (own == NULL) {
        return skiff_error(MPI_ERR_ARG, "%d is not a class or code that the program added", code);
    }
    if (strlen(text) >= sizeof(own->text)) {
        return skiff_error(MPI_ERR_ARG, "give a string shorter than MPI_MAX_ERROR_STRING");
    }
    snprintf(own->text, sizeof(own->text), "%s", text);
    return MPI_SUCCESS;
}

int skiff_code_remove(int code, bool is_class)
{
    added_t *own = skiff_handle_find(&added, code);
    added_t *parent;

    if (own == NULL || (own->class == code) != is_class) {
        return skiff_error(MPI_ERR_ARG, "%d is not a %s that the program added", code,
                           is_class ? "class" : "code");
    }
    if (own->codes != 0 || own->text[0] != '\0') {
        return skiff_error(MPI_ERR_ARG, "remove its codes and its string first");
    }
    skiff_handle_remove(&added, code);
    parent = skiff_handle_find(&added, own->class);
    if (parent != NULL) {
        parent->codes--;
    }
    free(own);
    return MPI_SUCCESS;
}
