#include "wait.h"

enum handle_state {
    IDLE, /* null, or persistent and inactive */
    PENDING,
    DONE /* also an invalid handle, whose error completing it then reports */
};

static inline enum handle_state state_of(MPI_Request handle)
{
    const skiff_request_t *request;

    if (handle == MPI_REQUEST_NULL) {
        return IDLE;
    }
    request = skiff_request_find(handle);
    if (request == NULL) {
        return DONE;
    }
    if (request->result == UCS_INPROGRESS) {
        return PENDING;
    }
    return request->state == SKIFF_REQUEST_INACTIVE ? IDLE : DONE;
}

int skiff_request_complete_idle(MPI_Request handle, const skiff_request_t *request,
                                MPI_Status *status)
{
    int error = request == NULL ? skiff_request_check_empty(handle) : MPI_SUCCESS;

    if (error == MPI_SUCCESS) {
        skiff_status_set_empty(status);
    }
    return error;
}

int skiff_wait(MPI_Request *handle, MPI_Status *status)
{
    return skiff_wait_inline(handle, status);
}

static UCS_F_NOINLINE int peek(MPI_Request *handle, MPI_Status *status)
{
    return skiff_request_complete(handle, status, true);
}

static UCS_F_ALWAYS_INLINE int complete_in(enum skiff_wait_mode mode, MPI_Request *handle,
                                           MPI_Status *status)
{
    return mode == SKIFF_PEEK ? peek(handle, status) : skiff_wait(handle, status);
}

/* A list of requests to complete: those at the indices, or without indices the first so many. */
typedef struct {
    enum skiff_wait_mode mode;
    int count;
    MPI_Request *handles;
    const int *indices;
    MPI_Status *statuses;
} list_t;

static inline MPI_Request *list_handle(const list_t *list, int i)
{
    return &list->handles[list->indices != NULL ? list->indices[i] : i];
}

static inline MPI_Status *list_status(const list_t *list, int i)
{
    return list->statuses != MPI_STATUSES_IGNORE ? &list->statuses[i] : MPI_STATUS_IGNORE;
}

/* The error fields are written only if a request has failed, as the one at failed has. */
static SKIFF_COLD int list_complete_failed(list_t list, int failed, int error)
{
    for (int i = 0; i < list.count; i++) {
        if (i > failed) {
            error = complete_in(list.mode, list_handle(&list, i), list_status(&list, i));
        }
        if (i >= failed && error == MPI_ERR_REQUEST) { /* an argument's fault, not a transfer's */
            return error;
        }
        if (list.statuses != MPI_STATUSES_IGNORE) {
            list.statuses[i].MPI_ERROR = i >= failed ? error : MPI_SUCCESS;
        }
    }
    return MPI_ERR_IN_STATUS;
}

static int list_complete(list_t list)
{
    for (int i = 0; i < list.count; i++) {
        int error = complete_in(list.mode, list_handle(&list, i), list_status(&list, i));

        if (ucs_unlikely(error != MPI_SUCCESS)) {
            return list_complete_failed(list, i, error);
        }
    }
    return MPI_SUCCESS;
}

int skiff_wait_all_failed(int count, MPI_Request *handles, MPI_Status *statuses, int failed,
                          int error)
{
    return list_complete_failed((list_t){SKIFF_WAIT, count, handles, NULL, statuses}, failed,
                                error);
}

int skiff_wait_check_lists(int count, const MPI_Request *handles, const MPI_Status *statuses)
{
    if (ucs_unlikely(statuses == NULL) && count > 0) {
        return skiff_status_null();
    }
    return skiff_check_array(handles, count, "requests");
}

int skiff_test(enum skiff_wait_mode mode, MPI_Request *handle, int *flag, MPI_Status *status)
{
    const skiff_request_t *request = skiff_request_find(*handle);

    if (request != NULL && request->result == UCS_INPROGRESS) {
        skiff_net_test();
        if (request->result == UCS_INPROGRESS) {
            *flag = 0;
            return MPI_SUCCESS;
        }
    }
    *flag = 1;
    return complete_in(mode, handle, status);
}

/* The index of the first request in that state, from start on, or count if there is none. */
static int find_state(const MPI_Request *handles, int start, int count, enum handle_state state)
{
    while (start < count && state_of(handles[start]) != state) {
        start++;
    }
    return start;
}

int skiff_test_all(enum skiff_wait_mode mode, int count, MPI_Request *handles, int *flag,
                   MPI_Status *statuses)
{
    int error = skiff_wait_check_lists(count, handles, statuses);
    int pending;

    if (error != MPI_SUCCESS) {
        return error;
    }
    pending = find_state(handles, 0, count, PENDING);
    if (pending < count) {
        skiff_net_test();
        pending = find_state(handles, pending, count, PENDING);
    }
    *flag = pending == count;
    if (pending < count) {
        return MPI_SUCCESS;
    }
    return list_complete((list_t){mode, count, handles, NULL, statuses});
}

/*
 * Lists up to room requests that are done. If it has passed over a pending one it makes progress,
 * even if another is done already: a loop that always has such a one would otherwise starve the
 * rest. Returns how many it has found, or MPI_UNDEFINED if none is active.
 */
static inline int find_done(enum skiff_wait_mode mode, int count, const MPI_Request *handles,
                            int *indices, int room)
{
    unsigned idle = 0;

    for (bool has_polled = false;; has_polled = true) {
        bool has_pending = false;
        int found = 0;

        for (int i = 0; i < count; i++) {
            enum handle_state state = state_of(handles[i]);

            has_pending |= state == PENDING;
            if (state == DONE) {
                indices[found++] = i;
                if (found == room) {
                    break;
                }
            }
        }
        if (!has_pending) {
            return found != 0 ? found : MPI_UNDEFINED;
        }
        if (has_polled && (found != 0 || mode != SKIFF_WAIT)) {
            return found;
        }
        if (mode == SKIFF_WAIT) {
            skiff_net_poll(&idle);
        } else {
            skiff_net_test();
        }
    }
}

int skiff_wait_any(enum skiff_wait_mode mode, int count, MPI_Request *handles, int *index,
                   int *flag, MPI_Status *status)
{
    int error = skiff_check_array(handles, count, "requests");
    int found;

    if (error != MPI_SUCCESS) {
        return error;
    }
    *index = MPI_UNDEFINED;
    found = find_done(mode, count, handles, index, 1);
    *flag = found != 0;
    if (found == MPI_UNDEFINED) {
        skiff_status_set_empty(status);
    }
    return found == 1 ? complete_in(mode, &handles[*index], status) : MPI_SUCCESS;
}

int skiff_wait_some(enum skiff_wait_mode mode, int count, MPI_Request *handles, int *outcount,
                    int *indices, MPI_Status *statuses)
{
    int error = skiff_wait_check_lists(count, handles, statuses);

    if (error == MPI_SUCCESS) {
        error = skiff_check_array(indices, count, "indices");
    }
    if (error != MPI_SUCCESS) {
        return error;
    }
    *outcount = find_done(mode, count, handles, indices, count);
    if (*outcount == MPI_UNDEFINED) {
        return MPI_SUCCESS;
    }
    return list_complete((list_t){mode, *outcount, handles, indices, statuses});
}
