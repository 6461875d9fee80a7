/*
 * Each rank offers its free contexts, and an allreduce leaves those that all have. Two agreements
 * in one process must not pick from the same offer, so they take turns, in an order that all ranks
 * share. None takes a turn before all its ranks are here: one of them may await another agreement.
 */
#include "context.h"

#include "mpi/coll/coll.h"

#include <string.h>

typedef struct {
    ucs_list_link_t link;
    skiff_comm_t *comm;
    uint64_t order;
    bool contends;
    struct {
        uint32_t in_use[SKIFF_CONTEXT_WORDS];
        uint32_t again; /* a rank has not had its turn */
    } ballot;
} agreement_t;

static UCS_LIST_HEAD(agreements);
static const agreement_t *on_offer;

static int offer(skiff_schedule_t *schedule)
{
    agreement_t *own = schedule->context;
    bool first = own->contends && on_offer == NULL;
    const agreement_t *other;

    own->order = skiff_schedule_envelope(schedule, 0);
    ucs_list_for_each (other, &agreements, link) {
        first &= !other->contends || own->order <= other->order;
    }
    on_offer = first ? own : on_offer;
    own->ballot.again = !first;
    memcpy(own->ballot.in_use, skiff_contexts_in_use, sizeof(own->ballot.in_use));
    return MPI_SUCCESS;
}

static int pick(skiff_schedule_t *schedule)
{
    agreement_t *own = schedule->context;

    own->contends = true;
    on_offer = on_offer != own ? on_offer : NULL;
    if (own->ballot.again != 0) {
        return SKIFF_REPEAT;
    }
    for (unsigned word = 0; word < SKIFF_CONTEXT_WORDS; word++) {
        if (own->ballot.in_use[word] != UINT32_MAX) {
            if (own->comm != NULL) {
                skiff_comm_open(own->comm, word * 32 + __builtin_ctz(~own->ballot.in_use[word]));
            }
            return MPI_SUCCESS;
        }
    }
    return skiff_error(MPI_ERR_OTHER, "at most %d communicators can exist at once: free some",
                       SKIFF_CONTEXTS);
}

static void withdraw(skiff_schedule_t *schedule)
{
    agreement_t *own = schedule->context;

    on_offer = on_offer != own ? on_offer : NULL;
    ucs_list_del(&own->link);
}

skiff_request_t *skiff_context_agree(skiff_schedule_t *schedule, skiff_comm_t *comm, bool blocking)
{
    agreement_t *own = skiff_schedule_alloc(schedule, sizeof(*own));

    if (own != NULL) {
        /* If no other can come up meanwhile, the first round may be the last. */
        own->contends = blocking && !skiff_threaded && ucs_list_is_empty(&agreements);
        own->order = 0;
        own->comm = comm;
        ucs_list_add_tail(&agreements, &own->link);
        schedule->context = own;
        schedule->finish = withdraw;
        skiff_schedule_stage(schedule, offer);
        skiff_allreduce_ints_schedule(schedule, MPI_BOR, &own->ballot, sizeof(own->ballot));
        skiff_schedule_stage(schedule, pick);
    }
    return skiff_schedule_start(schedule);
}
