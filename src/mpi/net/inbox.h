/* A receive that stays posted for the library's own messages, and holds one of them at a time. */
#ifndef SKIFF_MPI_INBOX_H
#define SKIFF_MPI_INBOX_H

#include "tag.h"

typedef struct {
    bool full; /* bytes has a message. Later ones wait in UCP until it has been emptied */
    size_t length;
    size_t size;
    uint64_t tag;
    max_align_t bytes[];
} skiff_inbox_t;

/* size is that of the longest message. A failure of a receive ends the job. */
int skiff_inbox_open(uint64_t tag, size_t size, skiff_inbox_t **inbox);
void skiff_inbox_empty(skiff_inbox_t *inbox);

/* No further message may be on its way. NULL is allowed. */
void skiff_inbox_close(skiff_inbox_t *inbox);

#endif
