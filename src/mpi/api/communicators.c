#include "communicators.h"

#include "collectives.h"
#include "mpi/base/codes.h"
#include "mpi/base/errhandler.h"
#include "mpi/base/text.h"
#include "mpi/comm/group_sets.h"
#include "mpi/launch/launcher.h"

static int comm_prepare_free(skiff_comm_t *comm, bool disconnect)
{
    int error;

    if (comm == &skiff_comm_world || comm == &skiff_comm_self) {
        return skiff_error(MPI_ERR_COMM, "a predefined communicator cannot be freed");
    }
    error = disconnect ? skiff_barrier(comm, SKIFF_BLOCKING, NULL) : MPI_SUCCESS;
    return error == MPI_SUCCESS ? skiff_attributes_clear(&comm->attributes, comm->handle) : error;
}

int skiff_comm_free(MPI_Comm *handle, bool disconnect)
{
    skiff_comm_t *comm = skiff_comm_find(*handle);
    int error;

    if (comm == NULL) {
        return skiff_comm_invalid(*handle);
    }
    error = comm_prepare_free(comm, disconnect);
    if (error == MPI_SUCCESS) {
        skiff_comm_drop(comm);
        *handle = MPI_COMM_NULL;
    } else if (comm != &skiff_comm_self) { /* whose errors are raised there anyway */
        skiff_comm_blame(comm, error);
    }
    return error;
}

int skiff_comm_compare(const skiff_comm_t *a, const skiff_comm_t *b, int *result)
{
    int error = skiff_group_compare(a->group, b->group, result);

    if (error == MPI_SUCCESS && *result == MPI_IDENT && a != b) {
        *result = MPI_CONGRUENT;
    }
    return error;
}

int skiff_comm_get_name(MPI_Comm handle, char *name, int *length)
{
    const skiff_comm_t *comm = skiff_comm_find(handle);
    const char *text = "";

    if (handle == MPI_COMM_NULL) {
        text = "MPI_COMM_NULL";
    } else if (comm == NULL) {
        return skiff_comm_invalid(handle);
    } else if (comm->name != NULL) {
        text = comm->name;
    } else if (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF) {
        text = handle == MPI_COMM_WORLD ? "MPI_COMM_WORLD" : "MPI_COMM_SELF";
    }
    skiff_text_return(text, MPI_MAX_OBJECT_NAME, name, length);
    return MPI_SUCCESS;
}

/* Returns whether the key is predefined. *value is NULL for one that has no value. */
static bool predefined_find(int keyval, const int **value)
{
    static const int largest_tag = SKIFF_MAX_TAG;
    static const int no_host = MPI_PROC_NULL;
    static const int all_have_io = MPI_ANY_SOURCE;
    static const int clocks_agree = 0;
    static const struct {
        int keyval;
        const int *value;
    } predefined[] = {{MPI_TAG_UB, &largest_tag},
                      {MPI_HOST, &no_host},
                      {MPI_IO, &all_have_io},
                      {MPI_WTIME_IS_GLOBAL, &clocks_agree},
                      {MPI_UNIVERSE_SIZE, NULL},
                      {MPI_LASTUSEDCODE, &skiff_last_error_code},
                      {MPI_APPNUM, &skiff_job.application}};

    for (size_t i = 0; i < ucs_static_array_size(predefined); i++) {
        if (predefined[i].keyval == keyval) {
            *value = predefined[i].value;
            return true;
        }
    }
    return false;
}

int skiff_comm_get_attribute(skiff_comm_t *comm, int keyval, void **value, int *flag)
{
    const int *predefined;

    if (!predefined_find(keyval, &predefined)) {
        return skiff_attribute_get(&skiff_comm_keys, &comm->attributes, keyval, value, flag);
    }
    if (value == NULL) {
        return skiff_null_argument("attribute_val");
    }
    *flag = predefined != NULL;
    *value = (void *)predefined;
    return MPI_SUCCESS;
}

int skiff_comm_set_errhandler(MPI_Comm handle, MPI_Errhandler errhandler)
{
    skiff_comm_t *comm = skiff_comm_find_any(handle);
    int error;

    if (comm == NULL || skiff_comm_find(MPI_COMM_WORLD) == NULL) {
        return skiff_comm_invalid(handle);
    }
    error = skiff_errhandler_check(errhandler);
    if (error != MPI_SUCCESS) {
        return error;
    }
    skiff_errhandler_hold(errhandler);
    skiff_errhandler_release(comm->errhandler);
    comm->errhandler = errhandler;
    comm->has_own_errhandler = true;
    return MPI_SUCCESS;
}
