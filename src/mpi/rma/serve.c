#include "serve.h"

#include "delegate.h"
#include "locks.h"
#include "mpi/net/inbox.h"

#include <sched.h>

static unsigned serve_progress(void);

static struct {
    skiff_inbox_t *requests;
    skiff_inbox_t *answers;
    unsigned windows;
    skiff_progress_hook_t hook;
} server = {.hook.progress = serve_progress};

static unsigned answer_take(void)
{
    if (!server.answers->full) {
        return 0;
    }
    skiff_delegate_take_answer((const void *)server.answers->bytes, server.answers->length);
    skiff_inbox_empty(server.answers);
    return 1;
}

/*
 * The origin waits for the results, and must not have to wait for this rank's next call. It may be
 * in this loop too, for an answer to this rank.
 */
static void results_hand_over(const skiff_queue_t *answer)
{
    while (answer->users.pending > 1) {
        if (skiff_net_progress_transports() + answer_take() == 0) {
            sched_yield();
        }
    }
}

static void records_apply(const skiff_win_t *win, const skiff_parcel_t *request, size_t length,
                          skiff_queue_t *answer)
{
    SKIFF_FOR_EACH_RECORD (record, request + 1, length - sizeof(*request)) {
        skiff_record_apply(record, (char *)win->base + record->offset,
                           answer->records + answer->length);
        answer->length += record->result != NULL ? record->size : 0;
    }
}

/* Returns false if that has to wait for the lease. The origin may withdraw it until then. */
static bool request_settle(skiff_win_t *win, const skiff_parcel_t *request, size_t length,
                           skiff_queue_t *answer)
{
    volatile uint32_t *settled =
        UCS_PTR_BYTE_OFFSET(win->control, skiff_settled_offset(request->rank));

    if (*settled == request->number) {
        return true;
    }
    if (!skiff_lease_enter(win)) {
        return false;
    }
    if (*settled != request->number) {
        records_apply(win, request, length, answer);
        *settled = request->number;
    }
    skiff_lease_leave(win);
    return true;
}

/* A request can come before this rank has finished making the window. It then waits. */
static unsigned request_serve(void)
{
    const skiff_parcel_t *request = (const void *)server.requests->bytes;
    skiff_win_t *win = skiff_delegating_windows[request->context];
    skiff_queue_t *answer = win != NULL ? skiff_queue_create(request->fetched) : NULL;
    bool settled;

    if (answer == NULL) {
        return 0;
    }
    settled = request_settle(win, request, server.requests->length, answer);
    if (settled) {
        skiff_parcel_send(win, request->rank, SKIFF_PARCEL_ANSWER, answer);
        skiff_inbox_empty(server.requests);
    }
    if (answer->length != 0) {
        results_hand_over(answer);
    }
    skiff_batch_leave(&answer->users);
    return settled;
}

static unsigned serve_progress(void)
{
    unsigned count = answer_take();

    return server.requests->full ? count + request_serve() : count;
}

int skiff_serve_open(void)
{
    int error = MPI_SUCCESS;

    if (server.requests == NULL) {
        error = skiff_inbox_open(skiff_parcel_envelope(SKIFF_PARCEL_REQUEST), SKIFF_MOST_PARCEL,
                                 &server.requests);
    }
    if (error == MPI_SUCCESS && server.answers == NULL) {
        error = skiff_inbox_open(skiff_parcel_envelope(SKIFF_PARCEL_ANSWER), SKIFF_MOST_PARCEL,
                                 &server.answers);
    }
    return error;
}

void skiff_serve_start(skiff_win_t *win)
{
    skiff_delegating_windows[skiff_win_context(win)] = win;
    if (server.windows++ == 0) {
        skiff_net_hook_add(&server.hook);
    }
}

void skiff_serve_stop(skiff_win_t *win)
{
    skiff_win_t **entry = &skiff_delegating_windows[skiff_win_context(win)];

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
    for (unsigned context = 0; server.windows != 0 && context < SKIFF_CONTEXTS; context++) {
        if (skiff_delegating_windows[context] != NULL) {
            skiff_delegate_quiesce(skiff_delegating_windows[context]);
        }
    }
}

void skiff_serve_close(void)
{
    skiff_inbox_close(server.requests);
    skiff_inbox_close(server.answers);
}
