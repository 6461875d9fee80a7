#include "window.h"

skiff_handles_t skiff_windows = {.kind = 0xa0000000};

int skiff_win_query(const skiff_win_t *win, int rank, MPI_Aint *size, MPI_Aint *disp_unit,
                    void **base)
{
    const skiff_target_t *target;

    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC) {
        return skiff_error(MPI_ERR_RMA_FLAVOR, "a dynamic window has no memory to share");
    }
    if (base == NULL) {
        return skiff_null_argument("baseptr");
    }
    if (rank == MPI_PROC_NULL) { /* the first that has memory */
        for (rank = 0; rank < win->ranks - 1 && win->targets[rank].size == 0; rank++) {
        }
    }
    if (!skiff_win_has_rank(win, rank)) {
        return skiff_win_rank_invalid(win, rank);
    }
    target = &win->targets[rank];
    *size = target->mapped != NULL ? (MPI_Aint)target->size : 0;
    *disp_unit = (MPI_Aint)target->disp_unit;
    *base = target->mapped;
    return MPI_SUCCESS;
}

int skiff_win_get_hints(const skiff_win_t *win, MPI_Info *info)
{
    const char *const hints[] = {SKIFF_NONCONTIGUOUS_KEY, win->contiguous ? "false" : "true", NULL};

    return skiff_info_create(win->flavor == MPI_WIN_FLAVOR_SHARED ? hints : hints + 2, info);
}
