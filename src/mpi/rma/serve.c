#include "serve.h"

#include "delegate.h"
#include "drain.h"
#include "locks.h"
#include "mpi/launch/launcher.h"

#include <sched.h>
#include <string.h>

static unsigned requests_serve(void);

static struct {
    ucs_list_link_t requests; /* that have yet to be settled */
    unsigned windows;
    bool listens;
    skiff_progress_hook_t hook;
} server = {.requests = UCS_LIST_INITIALIZER(&server.requests, &server.requests),
            .hook.progress = requests_serve};

static void request_take(const char *bytes, size_t size)
{
    size_t length = size - sizeof(skiff_parcel_t);
    skiff_queue_t *request = skiff_queue_create(length);

    if (request == NULL) {
        skiff_launcher_fail(MPI_ERR_NO_MEM, "another rank's accumulate");
    }
    memcpy(&request->parcel, bytes, sizeof(request->parcel));
    memcpy(request->records, bytes + sizeof(request->parcel), length);
    request->length = length;
    ucs_list_add_tail(&server.requests, &request->link);
}

/* The origin is in MPI and waits for the results. It must not have to wait for our next call. */
static void results_hand_over(const skiff_queue_t *answer)
{
    while (answer->users.pending > 1) {
        if (skiff_net_progress_transports() == 0) {
            sched_yield();
        }
    }
}

static void records_apply(const skiff_win_t *win, const skiff_queue_t *request,
                          skiff_queue_t *answer)
{
    SKIFF_FOR_EACH_RECORD (record, request) {
        skiff_record_apply(record, (char *)win->base + record->offset,
                           answer->records + answer->length);
        answer->length += record->result != NULL ? record->size : 0;
    }
}

/* Returns false if that has to wait for the lease. The origin may withdraw it until then. */
static bool request_settle(skiff_win_t *win, const skiff_queue_t *request, skiff_queue_t *answer)
{
    uint32_t number = request->parcel.number;
    volatile uint32_t *settled =
        UCS_PTR_BYTE_OFFSET(win->control, skiff_settled_offset(request->parcel.rank));

    if (*settled == number) {
        return true;
    }
    if (!skiff_lease_enter(win)) {
        return false;
    }
    if (*settled != number) {
        records_apply(win, request, answer);
        *settled = number;
    }
    skiff_lease_leave(win);
    return true;
}

/* Returns false if it has to wait. It may have come before this rank has made its window. */
static bool request_serve(const skiff_queue_t *request)
{
    skiff_win_t *win = skiff_delegating_windows[request->parcel.context];
    skiff_queue_t *answer = win != NULL ? skiff_queue_create(request->parcel.fetched) : NULL;
    bool settled;

    if (answer == NULL) {
        return false;
    }
    settled = request_settle(win, request, answer);
    if (settled) {
        skiff_parcel_send(win, request->parcel.rank, SKIFF_PARCEL_ANSWER, answer);
    }
    if (answer->length != 0) {
        results_hand_over(answer);
    }
    skiff_batch_leave(&answer->users);
    return settled;
}

/* Requests that arrive meanwhile wait for the next poll, so that this one always ends. */
static unsigned requests_serve(void)
{
    const ucs_list_link_t *last = server.requests.prev;
    skiff_queue_t *request;
    skiff_queue_t *next;
    unsigned count = 0;

    ucs_list_for_each_safe (request, next, &server.requests, link) {
        bool is_last = &request->link == last;

        if (request_serve(request)) {
            ucs_list_del(&request->link);
            skiff_batch_leave(&request->users);
            count++;
        }
        if (is_last) {
            break;
        }
    }
    return count;
}

int skiff_serve_open(void)
{
    int error;

    if (server.listens) {
        return MPI_SUCCESS;
    }
    error = skiff_rma_listen(SKIFF_PARCEL_REQUEST, request_take);
    if (error == MPI_SUCCESS) {
        error = skiff_rma_listen(SKIFF_PARCEL_ANSWER, skiff_delegate_take_answer);
    }
    server.listens = error == MPI_SUCCESS;
    return error;
}

void skiff_serve_start(skiff_win_t *win)
{
    skiff_delegating_windows[skiff_envelope_context(win->comm->context)] = win;
    if (server.windows++ == 0) {
        skiff_net_hook_add(&server.hook);
    }
}

void skiff_serve_stop(skiff_win_t *win)
{
    skiff_win_t **entry = &skiff_delegating_windows[skiff_envelope_context(win->comm->context)];

    if (*entry == win) {
        skiff_batch_wait(&win->lease_request);
        *entry = NULL;
        if (--server.windows == 0) {
            skiff_net_hook_remove(&server.hook);
        }
    }
}

void skiff_serve_quiesce(void)
{
    skiff_queues_drain();
    for (unsigned context = 0; server.windows != 0 && context < SKIFF_CONTEXTS; context++) {
        if (skiff_delegating_windows[context] != NULL) {
            skiff_delegate_quiesce(skiff_delegating_windows[context]);
        }
    }
}
