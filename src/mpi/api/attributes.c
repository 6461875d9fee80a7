#include "attributes.h"

#include "mpi/base/codes.h"
#include "mpi/launch/launcher.h"

/* A predefined attribute, as C reads it and as Fortran does. */
typedef struct {
    int keyval;
    bool is_set;
    const void *pointer;
    MPI_Aint integer;
} predefined_t;

static predefined_t predefined_int(int keyval, const int *value)
{
    return (predefined_t){keyval, true, value, *value};
}

/* Fortran's number for each key is one more than C's. Returns NULL for any other key. */
static const predefined_t *predefined_find(const predefined_t *list, size_t count, int keyval)
{
    for (size_t i = 0; i < count; i++) {
        if (keyval == list[i].keyval || keyval == list[i].keyval + 1) {
            return &list[i];
        }
    }
    return NULL;
}

static int predefined_read(const predefined_t *attribute, void **value, int *flag,
                           enum skiff_value_form form)
{
    if (value == NULL) {
        return skiff_null_argument("attribute_val");
    }
    *flag = attribute->is_set;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Fortran's integer travels in a pointer's place
    *value = form == SKIFF_VALUE_POINTER ? (void *)attribute->pointer : (void *)attribute->integer;
    return MPI_SUCCESS;
}

int skiff_comm_get_attribute(skiff_comm_t *comm, int keyval, void **value, int *flag,
                             enum skiff_value_form form)
{
    static const int largest_tag = SKIFF_MAX_TAG;
    static const int no_host = MPI_PROC_NULL;
    static const int all_have_io = MPI_ANY_SOURCE;
    static const int clocks_agree = 0;
    const predefined_t list[] = {predefined_int(MPI_TAG_UB, &largest_tag),
                                 predefined_int(MPI_HOST, &no_host),
                                 predefined_int(MPI_IO, &all_have_io),
                                 predefined_int(MPI_WTIME_IS_GLOBAL, &clocks_agree),
                                 {.keyval = MPI_UNIVERSE_SIZE},
                                 predefined_int(MPI_LASTUSEDCODE, &skiff_last_error_code),
                                 predefined_int(MPI_APPNUM, &skiff_job.application)};
    const predefined_t *predefined = predefined_find(list, ucs_static_array_size(list), keyval);

    if (predefined != NULL) {
        return predefined_read(predefined, value, flag, form);
    }
    return skiff_attribute_get(&skiff_comm_keys, &comm->attributes, keyval, value, flag, form);
}

int skiff_win_get_attribute(skiff_win_t *win, int keyval, void **value, int *flag,
                            enum skiff_value_form form)
{
    const predefined_t list[] = {{MPI_WIN_BASE, true, win->base, (MPI_Aint)win->base},
                                 {MPI_WIN_SIZE, true, &win->size, win->size},
                                 predefined_int(MPI_WIN_DISP_UNIT, &win->disp_unit),
                                 predefined_int(MPI_WIN_CREATE_FLAVOR, &win->flavor),
                                 predefined_int(MPI_WIN_MODEL, &win->model)};
    const predefined_t *predefined = predefined_find(list, ucs_static_array_size(list), keyval);

    if (predefined != NULL) {
        return predefined_read(predefined, value, flag, form);
    }
    return skiff_attribute_get(&skiff_win_keys, &win->attributes, keyval, value, flag, form);
}
