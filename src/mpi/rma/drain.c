/*
 * If the target does not apply a queue, the origin does. It reads the bytes while it asks for the
 * mutex, applies the records to its copy, and writes back what has changed. That takes two round
 * trips for any number of records, or more if another has held the mutex since this origin did.
 * Records that touch or overlap share one transfer.
 */
#include "drain.h"

#include "delegate.h"
#include "extent.h"
#include "locks.h"
#include "mpi/base/counters.h"

#include <stdlib.h>

/* What one record names. */
typedef struct {
    skiff_offsets_t span;
    char *copy;
    bool moves; /* in the next transfers */
} piece_t;

_Static_assert(sizeof(piece_t) + sizeof(piece_t *) <= SKIFF_DRAIN_ROOM, "the queue has room");

static UCS_LIST_HEAD(queued_targets);
static unsigned drains_under_way;

static int pieces_compare(const void *left, const void *right)
{
    uint64_t first = (*(piece_t *const *)left)->span.low;
    uint64_t second = (*(piece_t *const *)right)->span.low;

    return (first > second) - (first < second);
}

/* Lays the copies out so that they touch and overlap as their spans do. */
static void pieces_place(piece_t *const *sorted, size_t count, char *room)
{
    uint64_t high = 0; /* the offset that room stands for */

    for (size_t i = 0; i < count; i++) {
        piece_t *piece = sorted[i];

        high = ucs_max(high, piece->span.low);
        piece->copy = room - (high - piece->span.low);
        if (piece->span.high > high) {
            room += piece->span.high - high;
            high = piece->span.high;
        }
    }
}

static void pieces_move(const skiff_target_t *target, piece_t *const *sorted, size_t count,
                        bool put, skiff_batch_t *batch)
{
    for (size_t i = 0; i < count;) {
        const piece_t *first = sorted[i++];
        uint64_t high = first->span.high;

        if (!first->moves) {
            continue;
        }
        for (; i < count && sorted[i]->span.low <= high; i++) {
            high = sorted[i]->moves ? ucs_max(high, sorted[i]->span.high) : high;
        }
        skiff_rma_move(skiff_target_memory(target, first->span.low), first->copy,
                       high - first->span.low, put, batch);
    }
}

/* Bytes that no record changes are not written: a program may poll a word that its owner stores. */
static void apply_remotely(const skiff_win_t *win, skiff_target_t *target, skiff_queue_t *queue)
{
    size_t count = queue->count;
    piece_t *pieces = (piece_t *)(queue->records + queue->length);
    piece_t **sorted = (piece_t **)(pieces + count);
    skiff_batch_t batch = {0};
    bool changed = false;
    size_t i = 0;

    SKIFF_FOR_EACH_RECORD (record, queue) {
        pieces[i] = (piece_t){{record->offset, record->offset + record->size}, .moves = true};
        sorted[i] = &pieces[i];
        i++;
    }
    qsort(sorted, count, sizeof(piece_t *), pieces_compare);
    pieces_place(sorted, count, (char *)(sorted + count));
    pieces_move(target, sorted, count, false, &batch);
    if (!skiff_update_begin(win, target)) { /* another has had the mutex, so the copy is stale */
        skiff_batch_wait(&batch);
        pieces_move(target, sorted, count, false, &batch);
    }
    skiff_batch_wait(&batch);
    SKIFF_FOR_EACH_RECORD (record, queue) {
        pieces->moves = skiff_record_apply(record, pieces->copy, record->result);
        changed |= pieces++->moves;
    }
    if (changed) {
        pieces_move(target, sorted, count, true, &batch);
        skiff_rma_flush(target->memory.ep, &batch);
        skiff_batch_wait(&batch);
    }
    skiff_update_end(win, target);
}

/* It follows skiff_delegate_start(). */
static void drain_finish(skiff_win_t *win, skiff_target_t *target)
{
    skiff_queue_t *queue = target->queue;

    target->queue = NULL; /* a wait lets in other threads */
    ucs_list_del(&target->queue_link);
    if (ucs_list_is_empty(&queued_targets)) {
        skiff_net.between_polls = NULL;
    }
    drains_under_way++;
    if (queue->delegated && skiff_delegate_finish(win, target, queue)) {
        skiff_mpi_counters.applied_by_target += queue->count;
    } else {
        skiff_mpi_counters.applied_by_origin += queue->count;
        apply_remotely(win, target, queue);
    }
    drains_under_way--;
    skiff_batch_leave(&queue->users);
}

void skiff_queue_drain(skiff_win_t *win, skiff_target_t *target)
{
    skiff_delegate_start(win, target);
    drain_finish(win, target);
}

/* All requests leave before the first answer is waited for. */
void skiff_queues_drain(void)
{
    skiff_target_t *target;

    ucs_list_for_each (target, &queued_targets, queue_link) {
        skiff_delegate_start(target->queue->win, target);
    }
    while (!ucs_list_is_empty(&queued_targets)) {
        target = ucs_list_head(&queued_targets, skiff_target_t, queue_link);
        drain_finish(target->queue->win, target);
    }
}

/* A program may wait for a rank that waits for one of its accumulates, with no flush between. */
static void drain_between_polls(void)
{
    if (drains_under_way == 0 && skiff_mutexes_taken == 0) {
        skiff_queues_drain();
    }
}

void skiff_queue_schedule(skiff_win_t *win, skiff_target_t *target)
{
    target->queue->win = win;
    ucs_list_add_tail(&queued_targets, &target->queue_link);
    skiff_net.between_polls = drain_between_polls;
}
