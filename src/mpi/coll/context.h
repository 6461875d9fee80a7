/* The ranks agree on a context that none of them uses. The parts of a split share it. */
#ifndef SKIFF_MPI_CONTEXT_H
#define SKIFF_MPI_CONTEXT_H

#include "team.h"

/*
 * Starts the agreement, which opens comm unless that is NULL. blocking says that the caller waits
 * at once. Returns NULL if there is no memory, and then has recorded that cause.
 */
skiff_request_t *skiff_context_agree(skiff_comm_t *parent, skiff_team_t team, uint64_t envelope,
                                     skiff_comm_t *comm, bool blocking);

#endif
