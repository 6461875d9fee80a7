/* Finds misspelt settings, and the real names that are nearest to them. */
#ifndef SKIFF_MPI_SPELLING_H
#define SKIFF_MPI_SPELLING_H

#include "common/catalog.h"

/* The search for the real name that is nearest to a typed one. */
typedef struct {
    const char *typed;
    size_t distance;
    skiff_text_t name; /* empty at first */
} skiff_nearest_t;

void skiff_nearest_offer(skiff_nearest_t *nearest, const char *name);

/* Whether someone who has typed that is likely to have meant this name. */
bool skiff_is_misspelling(const char *typed, const char *name);

/* Calls visit with the name of each variable of the environment that starts so, in either case. */
void skiff_environment_visit(const char *start, void (*visit)(const char *name));

/* Prints a line for each UCX_SKIFF_ name, in the environment or a ucx.conf, that is no setting. */
void skiff_spelling_check(void);

#endif
