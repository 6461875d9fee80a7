/* Epochs in which the target takes part. They use empty messages on the window's communicator. */
#include "epochs.h"
#include "mpi/coll/internal.h"
#include "mpi/comm/group_sets.h"
#include "mpi/p2p/recv.h"
#include "mpi/p2p/send.h"
#include "mpi/request/wait.h"

#include <stdlib.h>

enum {
    SKIFF_TAG_POST,
    SKIFF_TAG_COMPLETE
};

int skiff_win_fence(skiff_win_t *win, int assertions)
{
    int error = skiff_assertions_check(assertions, MPI_MODE_NOSTORE | MPI_MODE_NOPUT |
                                                       MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED);

    if (error == MPI_SUCCESS && win->access != SKIFF_EPOCH_FENCE) {
        error = skiff_access_begin(win, SKIFF_EPOCH_FENCE);
    }
    if (error != MPI_SUCCESS) {
        return error;
    }
    skiff_targets_complete(win, true);
    if (assertions & MPI_MODE_NOSUCCEED) {
        skiff_access_end(win);
    }
    return skiff_comm_barrier(win->comm);
}

/* The window's rank of each member. The caller frees them. */
static int ranks_find(const skiff_win_t *win, const skiff_group_t *group, int **ranks)
{
    *ranks = skiff_group_locate(group, win->comm->group);
    if (*ranks == NULL) {
        return skiff_out_of_memory();
    }
    for (int i = 0; i < group->size; i++) {
        if ((*ranks)[i] == MPI_UNDEFINED) {
            return skiff_error(MPI_ERR_GROUP, "rank %d of the group is not in the window", i);
        }
    }
    return MPI_SUCCESS;
}

static int exposure_add(skiff_win_t *win, int rank, bool notify)
{
    MPI_Request *requests = win->exposure.requests;
    int error = skiff_recv(NULL, 0, MPI_BYTE, rank, SKIFF_TAG_COMPLETE, win->comm,
                           SKIFF_NONBLOCKING, &requests[win->exposure.count], MPI_STATUS_IGNORE);

    win->exposure.count += error == MPI_SUCCESS;
    if (error == MPI_SUCCESS && notify) {
        error = skiff_send(NULL, 0, MPI_BYTE, rank, SKIFF_TAG_POST, win->comm, SKIFF_STANDARD,
                           SKIFF_NONBLOCKING, &requests[win->exposure.count]);
        win->exposure.count += error == MPI_SUCCESS;
    }
    return error;
}

int skiff_win_post(skiff_win_t *win, const skiff_group_t *group, int assertions)
{
    int error =
        skiff_assertions_check(assertions, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);
    int *ranks = NULL;

    if (win->exposure.requests != NULL) {
        return skiff_error(MPI_ERR_RMA_SYNC,
                           "the window is exposed already: call MPI_Win_wait first");
    }
    if (error == MPI_SUCCESS) {
        error = ranks_find(win, group, &ranks);
    }
    if (error == MPI_SUCCESS) {
        win->exposure.count = 0;
        win->exposure.requests = calloc(2 * group->size + 1, sizeof(MPI_Request));
        error = win->exposure.requests != NULL ? MPI_SUCCESS : skiff_out_of_memory();
    }
    atomic_thread_fence(memory_order_seq_cst);
    for (int i = 0; i < group->size && error == MPI_SUCCESS; i++) {
        error = exposure_add(win, ranks[i], (assertions & MPI_MODE_NOCHECK) == 0);
    }
    free(ranks);
    return error;
}

int skiff_win_wait(skiff_win_t *win, int *flag)
{
    MPI_Request *requests = win->exposure.requests;
    int count = win->exposure.count;
    int error;

    if (requests == NULL) {
        return skiff_error(MPI_ERR_RMA_SYNC, "the window is not exposed: call MPI_Win_post first");
    }
    error = flag != NULL ? skiff_test_all(SKIFF_TEST, count, requests, flag, MPI_STATUSES_IGNORE)
                         : skiff_wait_all(count, requests, MPI_STATUSES_IGNORE);
    if (error == MPI_SUCCESS && (flag == NULL || *flag)) {
        atomic_thread_fence(memory_order_seq_cst);
        win->exposure.requests = NULL;
        free(requests);
    }
    return error;
}

int skiff_win_start(skiff_win_t *win, const skiff_group_t *group, int assertions)
{
    int error = skiff_assertions_check(assertions, MPI_MODE_NOCHECK);
    int *ranks = NULL;

    if (error == MPI_SUCCESS) {
        error = ranks_find(win, group, &ranks);
    }
    if (error == MPI_SUCCESS) {
        error = skiff_access_begin(win, SKIFF_EPOCH_START);
    }
    for (int i = 0; i < group->size && error == MPI_SUCCESS; i++) {
        skiff_target_list(win, &win->targets[ranks[i]]);
        win->targets[ranks[i]].awaits_post = (assertions & MPI_MODE_NOCHECK) == 0;
    }

    /* The program may load from shared memory and store to it with no further call. */
    for (int i = 0; i < group->size && error == MPI_SUCCESS && win->flavor == MPI_WIN_FLAVOR_SHARED;
         i++) {
        error = skiff_target_open(win, ranks[i]);
    }
    free(ranks);
    return error;
}

int skiff_target_await_post(skiff_win_t *win, skiff_target_t *target)
{
    if (!target->awaits_post) {
        return MPI_SUCCESS;
    }
    target->awaits_post = false;
    return skiff_recv(NULL, 0, MPI_BYTE, skiff_target_rank(win, target), SKIFF_TAG_POST, win->comm,
                      SKIFF_BLOCKING, NULL, MPI_STATUS_IGNORE);
}

static int target_notify(skiff_win_t *win, skiff_target_t *target)
{
    return skiff_send(NULL, 0, MPI_BYTE, skiff_target_rank(win, target), SKIFF_TAG_COMPLETE,
                      win->comm, SKIFF_STANDARD, SKIFF_BLOCKING, NULL);
}

/* No target has to wait for another's post, so all are told before the posts that are left are
 * taken. */
int skiff_win_complete(skiff_win_t *win)
{
    skiff_target_t *target;
    int error = MPI_SUCCESS;

    if (win->access != SKIFF_EPOCH_START) {
        return skiff_error(MPI_ERR_RMA_SYNC,
                           "there is no epoch to complete: call MPI_Win_start first");
    }
    skiff_targets_complete(win, true);
    ucs_list_for_each (target, &win->listed, link) {
        error = error == MPI_SUCCESS ? target_notify(win, target) : error;
    }
    ucs_list_for_each (target, &win->listed, link) {
        error = error == MPI_SUCCESS ? skiff_target_await_post(win, target) : error;
    }
    skiff_access_end(win);
    return error;
}
