#include "tool.h"

#include "mpi/base/error.h"

#include <stdatomic.h>

static atomic_int users;

int skiff_tool_init(int required, int *provided)
{
    if (provided == NULL) {
        return MPI_T_ERR_INVALID;
    }
    *provided = required;
    users++;
    return MPI_SUCCESS;
}

int skiff_tool_finalize(void)
{
    if (users == 0) {
        return MPI_T_ERR_NOT_INITIALIZED;
    }
    users--;
    return MPI_SUCCESS;
}

int skiff_tool_count(int *number)
{
    if (users == 0 || number == NULL) {
        return users == 0 ? MPI_T_ERR_NOT_INITIALIZED : MPI_T_ERR_INVALID;
    }
    *number = 0;
    return MPI_SUCCESS;
}

int skiff_tool_find(const char *name, const int *index)
{
    if (users == 0) {
        return MPI_T_ERR_NOT_INITIALIZED;
    }
    return name != NULL && index != NULL ? MPI_T_ERR_INVALID_NAME : MPI_T_ERR_INVALID;
}
