#include "communicators.h"

#include "mpi/base/text.h"
#include "mpi/coll/internal.h"
#include "mpi/comm/group_sets.h"

static int comm_prepare_free(skiff_comm_t *comm, bool disconnect)
{
    int error;

    if (comm == &skiff_comm_world || comm == &skiff_comm_self) {
        return skiff_error(MPI_ERR_COMM, "a predefined communicator cannot be freed");
    }
    error = disconnect ? skiff_comm_barrier(skiff_comm_whole(comm)) : MPI_SUCCESS;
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

_Static_assert(MPI_IDENT < MPI_CONGRUENT && MPI_CONGRUENT < MPI_SIMILAR &&
                   MPI_SIMILAR < MPI_UNEQUAL,
               "a larger result is a larger difference");

int skiff_comm_compare(const skiff_comm_t *a, const skiff_comm_t *b, int *result)
{
    int local = MPI_IDENT;
    int error = skiff_group_compare(a->group, b->group, result);

    if (error == MPI_SUCCESS && (skiff_comm_is_inter(a) || skiff_comm_is_inter(b))) {
        error = skiff_group_compare(a->local_group, b->local_group, &local);
    }
    if (error == MPI_SUCCESS && a != b) {
        *result = ucs_max(*result, local);
        *result = ucs_max(*result, MPI_CONGRUENT);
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
