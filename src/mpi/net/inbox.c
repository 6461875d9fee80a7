#include "inbox.h"

#include "rma.h"

#include <stdlib.h>
#include <sys/param.h>

/* UCP's request lies in front of the inbox, in the same allocation. */
static size_t request_room(void)
{
    return roundup(skiff_net.request_size, _Alignof(skiff_inbox_t));
}

static void received(void *request, ucs_status_t status, const skiff_tag_info_t *info,
                     void *arg UCS_V_UNUSED)
{
    skiff_inbox_t *inbox = request;

    if (status == UCS_OK) {
        inbox->length = info->length;
    } else if (status != UCS_ERR_CANCELED) {
        skiff_rma_abort(status);
    }
    inbox->full = true;
}

void skiff_inbox_empty(skiff_inbox_t *inbox)
{
    ucs_status_t status;

    inbox->full = false;
    status = skiff_tag_recv(skiff_payload(inbox->bytes, inbox->size),
                            (skiff_match_t){inbox->tag, UINT64_MAX}, inbox, received);
    if (status != UCS_OK) {
        skiff_rma_abort(status);
    }
}

int skiff_inbox_open(uint64_t tag, size_t size, skiff_inbox_t **inbox)
{
    char *memory = malloc(request_room() + sizeof(**inbox) + size);

    if (memory == NULL) {
        return skiff_out_of_memory();
    }
    *inbox = (skiff_inbox_t *)(memory + request_room());
    **inbox = (skiff_inbox_t){.size = size, .tag = tag};
    skiff_inbox_empty(*inbox);
    return MPI_SUCCESS;
}

void skiff_inbox_close(skiff_inbox_t *inbox)
{
    if (inbox == NULL) {
        return;
    }
    if (!inbox->full) {
        skiff_tag_cancel(inbox);
    }
    while (!inbox->full) {
        skiff_net_progress_transports();
    }
    free((char *)inbox - request_room());
}
