#include "tag.h"

ucs_status_t skiff_tag_wait(void *request)
{
    unsigned idle = 0;

    for (;;) {
        unsigned count = skiff_net_progress();
        ucs_status_t status = skiff_tag_test(request);

        if (status != UCS_INPROGRESS) {
            return status;
        }
        skiff_net_pause(count, &idle);
    }
}

void skiff_tag_discard(skiff_match_t match)
{
    skiff_stack_request_t stack;
    skiff_tag_message_t message;
    skiff_tag_info_t info;

    while ((message = skiff_tag_probe(match, true, &info)) != NULL) {
        if (skiff_tag_recv_message(skiff_payload(NULL, 0), message, stack.request, NULL) ==
            UCS_INPROGRESS) {
            skiff_tag_wait(stack.request);
        }
    }
}
