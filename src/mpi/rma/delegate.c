/* The origin's side of delegation. */
#include "delegate.h"

#include "common/deadline.h"
#include "locks.h"
#include "mpi/base/counters.h"
#include "mpi/base/settings.h"
#include "mpi/launch/launcher.h"

#include <string.h>

/*
 * It takes about this many answers to save the time that one time-out costs. If a time-out comes
 * sooner, delegation pauses for this many queues, and for twice as many after each further one.
 */
#define SKIFF_PAYING_ANSWERS 32U
#define SKIFF_LONGEST_PAUSE  4096U

skiff_win_t *skiff_delegating_windows[SKIFF_CONTEXTS];

void skiff_parcel_send(skiff_win_t *win, int rank, enum skiff_parcel_kind kind,
                       skiff_queue_t *queue)
{
    skiff_comm_t *comm = win->comm;
    int error = comm->eps[rank] == NULL ? skiff_comm_connect(comm, rank) : MPI_SUCCESS;

    if (error != MPI_SUCCESS) {
        skiff_launcher_fail(error, "an accumulate");
    }
    queue->parcel.context = skiff_envelope_context(win->comm->context);
    queue->parcel.rank = comm->rank;
    skiff_rma_send(comm->eps[rank], kind, &queue->parcel, sizeof(queue->parcel) + queue->length,
                   &queue->users);
}

/* The queue is kept until the answer has come. */
static void request_send(skiff_win_t *win, skiff_target_t *target, skiff_queue_t *queue)
{
    queue->users.pending++;
    target->request = queue;
    win->delegation.unanswered++;
    skiff_parcel_send(win, skiff_target_rank(win, target), SKIFF_PARCEL_REQUEST, queue);
}

/*
 * A first message waits for its connection, which takes longer than any time-out. So that one is
 * empty and is not waited for. Its number is 0, which counts as settled.
 */
static void target_greet(skiff_win_t *win, skiff_target_t *target)
{
    skiff_queue_t *empty = skiff_queue_create(0);

    if (empty != NULL) {
        target->greeted = true;
        request_send(win, target, empty);
        skiff_batch_leave(&empty->users);
    }
}

void skiff_delegate_start(skiff_win_t *win, skiff_target_t *target)
{
    skiff_queue_t *queue = target->queue;

    if (target->request != NULL || skiff_job_config.accumulate_timeout == 0) {
        return;
    }
    if (win->delegation.pause_left != 0) {
        win->delegation.pause_left--;
    } else if (!target->greeted) {
        target_greet(win, target);
    } else {
        queue->delegated = true;
        queue->parcel.number = ++target->requests;
        request_send(win, target, queue);
        queue->deadline = skiff_now() + skiff_nanoseconds(skiff_job_config.accumulate_timeout);
    }
}

/* The answer to a withdrawn request has no results. */
void skiff_delegate_take_answer(const char *bytes, size_t size)
{
    const char *results = bytes + sizeof(skiff_parcel_t);
    skiff_target_t *target;
    skiff_parcel_t answer;
    skiff_queue_t *queue;
    skiff_win_t *win;

    memcpy(&answer, bytes, sizeof(answer));
    win = skiff_delegating_windows[answer.context];
    target = &win->targets[answer.rank];
    queue = target->request;
    if (size > sizeof(answer)) {
        SKIFF_FOR_EACH_RECORD (record, queue) {
            if (record->result != NULL) {
                memcpy(record->result, results, record->size);
                results += record->size;
            }
        }
    }
    queue->answered = true;
    target->request = NULL;
    win->delegation.unanswered--;
    skiff_batch_leave(&queue->users);
}

/* Its answer may be waiting behind the others that are due, and one poll may not deliver all. */
static bool answer_comes_in_time(const skiff_queue_t *queue, unsigned others)
{
    unsigned idle = 0;

    while (!queue->answered) {
        unsigned count = skiff_net_progress();

        if (!queue->answered && skiff_now() >= queue->deadline && (count == 0 || others-- == 0)) {
            return false;
        }
        skiff_net_pause(count, &idle);
    }
    return true;
}

/* Returns false if the target has applied it first. */
static bool request_withdraw(const skiff_win_t *win, skiff_target_t *target, skiff_queue_t *queue)
{
    size_t offset = skiff_settled_offset(win->comm->rank);
    uint32_t settled;
    bool withdraws;

    skiff_mutex_acquire(win, target);
    skiff_control_move(win, target, offset, &settled, sizeof(settled), false);

    /* Once it has been answered, another thread's later request may have overwritten the number. */
    withdraws = settled != queue->parcel.number && !queue->answered;
    if (withdraws) {
        settled = queue->parcel.number;
        skiff_control_move(win, target, offset, &settled, sizeof(settled), true);
    }
    skiff_mutex_release(win, target);
    return withdraws;
}

static void pause_after_timeout(skiff_delegation_t *delegation)
{
    unsigned longer = ucs_max(2 * delegation->pause, SKIFF_PAYING_ANSWERS);

    if (delegation->pause_left != 0) { /* several targets of one flush count as one time-out */
        return;
    }
    delegation->pause =
        delegation->answers >= SKIFF_PAYING_ANSWERS ? 0 : ucs_min(longer, SKIFF_LONGEST_PAUSE);
    delegation->pause_left = delegation->pause;
    delegation->answers = 0;
}

bool skiff_delegate_finish(skiff_win_t *win, skiff_target_t *target, skiff_queue_t *queue)
{
    unsigned idle = 0;

    if (answer_comes_in_time(queue, win->delegation.unanswered)) {
        win->delegation.answers++;
        return true;
    }
    skiff_mpi_counters.delegation_timeouts++;
    pause_after_timeout(&win->delegation);
    if (request_withdraw(win, target, queue)) {
        return false;
    }

    /* The target stays in MPI until it has sent the results. */
    while (queue->parcel.fetched != 0 && !queue->answered) {
        skiff_net_poll(&idle);
    }
    return true;
}

void skiff_delegate_quiesce(const skiff_win_t *win)
{
    unsigned idle = 0;

    while (win->delegation.unanswered != 0) {
        skiff_net_poll(&idle);
    }
}
