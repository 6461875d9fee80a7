/* Registering memory, with a count of it, so that a failure can say what has run out. */
#ifndef SKIFF_VERBS_MEMLOCK_H
#define SKIFF_VERBS_MEMLOCK_H

#include "base.h"

enum skiff_region_owner {
    SKIFF_REGION_TRANSPORT,
    SKIFF_REGION_USER,
    SKIFF_REGION_OWNERS
};

/* These two return what verbs does. */
struct ibv_mr *skiff_memlock_register(enum skiff_region_owner owner, struct ibv_pd *pd,
                                      void *address, size_t length, unsigned access);
int skiff_memlock_deregister(enum skiff_region_owner owner, struct ibv_mr *mr);

/* Counts deregistrations. Until it changes, a registration that has failed would fail again. */
unsigned skiff_memlock_releases(void);

/*
 * Whether so many more bytes of the user's leave a quarter of their room under the limit free.
 * New connections need that: a job can copy its buffers, but cannot do without a QP.
 */
bool skiff_memlock_can_spare(size_t limit, size_t size);

/* So many bytes are about to be registered, perhaps in several steps. */
void skiff_memlock_expect(size_t length);

/*
 * Writes the sentences that follow an ENOMEM in an error line. max_mr is the device's limit if it
 * was a registration that failed, and otherwise 0.
 */
void skiff_memlock_explain(int max_mr, char *text, size_t size);

#endif
