#include "blocking.h"

#include "mpi/launch/launcher.h"

#include <stdlib.h>

/* Those that no thread has taken form a list from here. */
skiff_blocking_t *skiff_blocking;

/* UCP's request follows it in the same allocation. */
static skiff_blocking_t *blocking_create(void)
{
    skiff_blocking_t *blocking = calloc(1, sizeof(*blocking) + skiff_net.request_size);

    if (blocking != NULL) {
        skiff_tag_param_init(&blocking->param, skiff_payload(NULL, 0),
                             UCS_PTR_BYTE_OFFSET(blocking + 1, skiff_net.request_size));
    }
    return blocking;
}

int skiff_blocking_init(void)
{
    skiff_blocking = blocking_create();
    return skiff_blocking != NULL ? MPI_SUCCESS : skiff_out_of_memory();
}

void skiff_blocking_finalize(void)
{
    while (skiff_blocking != NULL) {
        skiff_blocking_t *blocking = skiff_blocking;

        skiff_blocking = blocking->next;
        free(blocking);
    }
}

ucs_status_t skiff_blocking_wait(void)
{
    skiff_blocking_t *own = skiff_blocking;
    ucs_status_t status;
    unsigned idle = 0;

    /* The transfer cannot be taken back, so without memory there is no way on. */
    if (own->next == NULL && (own->next = blocking_create()) == NULL) {
        skiff_launcher_fail(skiff_out_of_memory(), "a blocking call");
    }
    skiff_blocking = own->next;
    for (;;) {
        unsigned count = skiff_net_progress();

        status = ucp_request_check_status(own->param.request);
        if (status != UCS_INPROGRESS) {
            break;
        }
        skiff_net_pause(count, &idle);
    }
    own->next = skiff_blocking;
    skiff_blocking = own;
    return status;
}

void skiff_blocking_discard(skiff_match_t match)
{
    skiff_tag_info_t info;

    while (skiff_tag_probe(match, false, &info) != NULL) {
        if (skiff_blocking_recv(NULL, 0, match) == UCS_INPROGRESS) {
            skiff_blocking_wait();
        }
    }
}
