#include "flushes.h"

#include <stdlib.h>

typedef struct {
    ucs_list_link_t link;
    uct_completion_t *comp;
    uint64_t mark;
} skiff_flush_t;

ucs_status_t skiff_flushes_add(ucs_list_link_t *flushes, uct_completion_t *comp, uint64_t mark)
{
    skiff_flush_t *flush;

    if (comp != NULL) {
        flush = malloc(sizeof(*flush));
        if (flush == NULL) {
            return UCS_ERR_NO_MEMORY;
        }
        *flush = (skiff_flush_t){.comp = comp, .mark = mark};
        ucs_list_add_tail(flushes, &flush->link);
    }
    return UCS_INPROGRESS;
}

static void end_first(ucs_list_link_t *flushes, ucs_status_t status)
{
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see that extracting moves the head
    skiff_flush_t *flush = ucs_list_extract_head(flushes, skiff_flush_t, link);
    uct_completion_t *comp = flush->comp;

    free(flush);
    skiff_complete(comp, status);
}

void skiff_flushes_progress(ucs_list_link_t *flushes, skiff_flush_status_t *status, void *owner)
{
    while (!ucs_list_is_empty(flushes)) {
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see that extracting moves the head
        ucs_status_t outcome = status(owner, ucs_list_head(flushes, skiff_flush_t, link)->mark);

        if (outcome == UCS_INPROGRESS) {
            break;
        }
        end_first(flushes, outcome);
    }
}

void skiff_flushes_fail(ucs_list_link_t *flushes, ucs_status_t error)
{
    while (!ucs_list_is_empty(flushes)) {
        end_first(flushes, error);
    }
}
