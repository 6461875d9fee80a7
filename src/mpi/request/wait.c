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

static inline void status_set_empty(MPI_Status *status)
{
    if (status != MPI_STATUS_IGNORE) {
        skiff_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
        status->MPI_ERROR = MPI_SUCCESS;
    }
}

/* Waits for one request, and then frees it or makes it inactive, unless this is only a peek. */
static UCS_F_ALWAYS_INLINE int complete(MPI_Request *handle, MPI_Status *status, bool peek)
{
    skiff_request_t *request = skiff_request_find(*handle);
    int error;

    if (request == NULL) {
        error = skiff_request_check_empty(*handle);
        if (ucs_likely(error == MPI_SUCCESS)) {
            status_set_empty(status);
        }
        if (ucs_likely(error == MPI_SUCCESS) && !peek) {
            *handle = MPI_REQUEST_NULL;
        }
        return error;
    }
    if (request->state == SKIFF_REQUEST_INACTIVE) {
        status_set_empty(status);
        return MPI_SUCCESS;
    }
    error = skiff_request_await(request, status);
    if (ucs_unlikely(error != MPI_SUCCESS)) {
        skiff_comm_blame(request->comm, error);
    }
    if (!peek && request->state == SKIFF_REQUEST_STARTED) {
        request->state = SKIFF_REQUEST_INACTIVE;
    } else if (!peek) {
        *handle = MPI_REQUEST_NULL;
        skiff_request_free(request);
    }
    return error;
}

int skiff_wait(MPI_Request *handle, MPI_Status *status)
{
    return complete(handle, status, false);
}

static int complete_in(enum skiff_wait_mode mode, MPI_Request *handle, MPI_Status *status)
{
    return mode == SKIFF_PEEK ? complete(handle, status, true) : skiff_wait(handle, status);
}

/* The error fields are written only once one of them has an error to tell. */
static SKIFF_COLD int error_note(MPI_Status *statuses, int index, int error, int so_far)
{
    if (statuses != MPI_STATUSES_IGNORE) {
        for (int earlier = 0; so_far == MPI_SUCCESS && earlier < index; earlier++) {
            statuses[earlier].MPI_ERROR = MPI_SUCCESS;
        }
        statuses[index].MPI_ERROR = error;
    }
    return MPI_ERR_IN_STATUS;
}

/* Completes the requests at these indices, or without indices the first so many. */
static UCS_F_ALWAYS_INLINE int complete_many(int count, MPI_Request *handles, const int *indices,
                                             MPI_Status *statuses, bool peek)
{
    int result = MPI_SUCCESS;

    for (int i = 0; i < count; i++) {
        int error =
            complete(&handles[indices != NULL ? indices[i] : i],
                     statuses != MPI_STATUSES_IGNORE ? &statuses[i] : MPI_STATUS_IGNORE, peek);

        if (ucs_unlikely((error | result) != MPI_SUCCESS)) {
            if (error == MPI_ERR_REQUEST) { /* an argument's fault, not a transfer's */
                return error;
            }
            result = error_note(statuses, i, error, result);
        }
    }
    return result;
}

static inline int lists_check(int count, const MPI_Request *handles, const MPI_Status *statuses)
{
    if (ucs_unlikely(statuses == NULL) && count > 0) {
        return skiff_status_null();
    }
    return skiff_check_array(handles, count, "requests");
}

int skiff_wait_all(int count, MPI_Request *handles, MPI_Status *statuses)
{
    int error = lists_check(count, handles, statuses);

    if (error != MPI_SUCCESS) {
        return error;
    }
    return complete_many(count, handles, NULL, statuses, false);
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
    int error = lists_check(count, handles, statuses);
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
    return complete_many(count, handles, NULL, statuses, mode == SKIFF_PEEK);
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
        status_set_empty(status);
    }
    return found == 1 ? complete_in(mode, &handles[*index], status) : MPI_SUCCESS;
}

int skiff_wait_some(enum skiff_wait_mode mode, int count, MPI_Request *handles, int *outcount,
                    int *indices, MPI_Status *statuses)
{
    int error = lists_check(count, handles, statuses);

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
    return complete_many(*outcount, handles, indices, statuses, mode == SKIFF_PEEK);
}
