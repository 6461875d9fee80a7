#include "attributes.h"

#include "mpi/base/codes.h"
#include "mpi/launch/launcher.h"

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
