#include "state.h"

#include "coll.h"
#include "mcast/mcast.h"

#include <stdlib.h>

static void state_release(skiff_extension_t *extension)
{
    skiff_coll_state_t *state = (skiff_coll_state_t *)extension;

    skiff_mcast_destroy(state->mcast);
    free(state);
}

skiff_coll_state_t *skiff_coll_state_create(skiff_comm_t *comm)
{
    skiff_coll_state_t *state = malloc(sizeof(*state));

    if (state == NULL) {
        skiff_out_of_memory();
        return NULL;
    }
    *state = (skiff_coll_state_t){.super = {state_release},
                                  .envelope = comm->context | SKIFF_COLLECTIVE_BIT,
                                  .pacer = {.limit = SKIFF_PACE_WINDOW},
                                  .may_multicast = skiff_bcast_may_multicast(comm)};
    comm->coll = &state->super;
    return state;
}
