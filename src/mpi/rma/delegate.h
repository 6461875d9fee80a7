/*
 * Delegation: a target that is in MPI applies an origin's queue of accumulates itself, in one round
 * trip. The origin sends the queue as a request, and the target answers with the results.
 *
 * An origin must not depend on its target's calls. So if no answer comes in time, it withdraws the
 * request and does the work itself. For each origin, the target's control block has the number of
 * the latest request that has been *settled*, that is, applied or withdrawn. Either side settles a
 * request only while it excludes the other (see locks.h), so exactly one of them applies it.
 *
 * The target answers every request, even a withdrawn one, and the origin sends it no further
 * request until then. So a target that computes costs each origin one time-out and one unread
 * message.
 */
#ifndef SKIFF_MPI_DELEGATE_H
#define SKIFF_MPI_DELEGATE_H

#include "queue.h"

/* The windows that take part, by context. */
extern SKIFF_HIDDEN skiff_win_t *skiff_delegating_windows[SKIFF_CONTEXTS];

/* Offers the target's queue to it, unless that is unlikely to pay. It sets queue->delegated. */
void skiff_delegate_start(skiff_win_t *win, skiff_target_t *target);

/* Returns false if it has withdrawn the request. */
bool skiff_delegate_finish(skiff_win_t *win, skiff_target_t *target, skiff_queue_t *queue);

/* Waits until this rank has the answers to all its requests. */
void skiff_delegate_quiesce(const skiff_win_t *win);

/* For serve.c: */

/* Sends a queue's parcel and the bytes behind it. The send is one of its users meanwhile. */
void skiff_parcel_send(skiff_win_t *win, int rank, enum skiff_parcel_kind kind,
                       skiff_queue_t *queue);

void skiff_delegate_take_answer(const char *bytes, size_t size);

#endif
