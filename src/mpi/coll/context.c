/*
 * Each rank offers its free contexts, and an allreduce leaves those that all have. Two agreements
 * in one process must not pick from the same offer, so they take turns, in an order that all ranks
 * share. None takes a turn before all its ranks are here: one of them may await another agreement.
 */
#include "context.h"

#include "coll.h"
#include "mpi/base/lock.h"

#include <string.h>

typedef struct {
    skiff_schedule_t super;
    ucs_list_link_t link;
    skiff_team_t team;
    skiff_reduction_t reduction;
    skiff_comm_t *comm;
    bool contends; /* all its ranks are known to be here */
    struct {
        uint32_t in_use[SKIFF_CONTEXT_WORDS];
        uint32_t again; /* a rank has not had its turn */
    } ballot;
} agreement_t;

static UCS_LIST_HEAD(agreements);
static const agreement_t *on_offer;

static void pick(skiff_schedule_t *schedule);

/* The envelopes give the order of the turns. */
static void offer(agreement_t *own)
{
    skiff_span_t ballot = {(char *)&own->ballot, sizeof(own->ballot)};
    bool is_first = own->contends && on_offer == NULL;
    const agreement_t *other;

    ucs_list_for_each (other, &agreements, link) {
        is_first &= !other->contends || own->super.envelope <= other->super.envelope;
    }
    on_offer = is_first ? own : on_offer;
    own->ballot.again = !is_first;
    memcpy(own->ballot.in_use, skiff_contexts_in_use, sizeof(own->ballot.in_use));
    skiff_allreduce_steps(&own->super, &own->team, &own->reduction, ballot.data, ballot);
    skiff_schedule_then(&own->super, pick);
}

static void pick(skiff_schedule_t *schedule)
{
    agreement_t *own = (agreement_t *)schedule;

    own->contends = true;
    on_offer = on_offer != own ? on_offer : NULL;
    if (own->ballot.again != 0) {
        skiff_schedule_free_scratch(schedule);
        offer(own);
        return;
    }
    for (unsigned word = 0; word < SKIFF_CONTEXT_WORDS; word++) {
        if (own->ballot.in_use[word] != UINT32_MAX) {
            if (own->comm != NULL) {
                skiff_comm_open(own->comm, word * 32 + __builtin_ctz(~own->ballot.in_use[word]));
            }
            return;
        }
    }
    skiff_schedule_fail(schedule, skiff_comms_exhausted());
}

static void withdraw(skiff_schedule_t *schedule)
{
    agreement_t *own = (agreement_t *)schedule;

    on_offer = on_offer != own ? on_offer : NULL;
    ucs_list_del(&own->link);
}

skiff_request_t *skiff_context_agree(skiff_comm_t *parent, skiff_team_t team, uint64_t envelope,
                                     skiff_comm_t *comm, bool blocking)
{
    agreement_t *own = skiff_schedule_create(parent, sizeof(*own), SKIFF_REQUEST_COLLECTIVE);

    if (own == NULL) {
        return NULL;
    }
    own->super.envelope = envelope;
    own->super.finish = withdraw;
    own->team = team;
    own->comm = comm;
    skiff_reduction_init(&own->reduction, MPI_BOR, MPI_UINT32_T);

    /* If no other can come up meanwhile, the first round may be the last. */
    own->contends = blocking && !skiff_threaded && ucs_list_is_empty(&agreements);
    ucs_list_add_tail(&agreements, &own->link);
    offer(own);
    return skiff_schedule_launch(&own->super);
}
