#include "flushes.h"

#include <stdlib.h>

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

void skiff_flushes_end_first(ucs_list_link_t *flushes, ucs_status_t status)
{
    skiff_flush_t *flush = ucs_list_extract_head(flushes, skiff_flush_t, link);
    uct_completion_t *comp = flush->comp;

    free(flush);
    skiff_complete(comp, status);
}
