#include "cq.h"

#include "error.h"
#include "wakeup.h"

#include <stdlib.h>

ucs_status_t skiff_cq_init(skiff_cq_t *cq, skiff_md_t *md, unsigned size, skiff_cq_create_t *create)
{
    cq->capacity = size + SKIFF_CQ_BATCH;
    cq->backlog = malloc(cq->capacity * sizeof(*cq->backlog));
    if (cq->backlog != NULL) {
        cq->channel = ibv_create_comp_channel(md->context);
    }
    if (cq->channel != NULL) {
        cq->cq = create != NULL ? create(md->context, size, cq->channel)
                                : ibv_create_cq(md->context, (int)size, NULL, cq->channel, 0);
    }
    if (cq->channel == NULL || cq->cq == NULL) {
        return skiff_call_failed(UCS_LOG_LEVEL_ERROR, errno,
                                 "create a completion queue of %u entries on %s", size, md->name);
    }
    return skiff_fd_set_nonblocking(cq->channel->fd);
}

void skiff_cq_cleanup(skiff_cq_t *cq)
{
    if (cq->cq != NULL) {
        ibv_destroy_cq(cq->cq);
    }
    if (cq->channel != NULL) {
        ibv_destroy_comp_channel(cq->channel);
    }
    free(cq->backlog);
    *cq = (skiff_cq_t){0};
}

void skiff_cq_compact(skiff_cq_t *cq)
{
    memmove(cq->backlog, &cq->backlog[cq->first], (cq->last - cq->first) * sizeof(*cq->backlog));
    cq->last -= cq->first;
    cq->first = 0;
}

void skiff_cq_fail(skiff_cq_t *cq, int error)
{
    if (!cq->broken) {
        ucs_error("skiff: polling %s failed (%d); see the kernel's log",
                  ibv_get_device_name(cq->cq->context->device), error);
        cq->broken = true;
    }
}

void skiff_cq_fetch_all(skiff_cq_t *cq)
{
    unsigned before;

    do {
        before = cq->last - cq->first;
        skiff_cq_fetch(cq);
    } while (cq->last - cq->first != before);
}

bool skiff_cq_holds(skiff_cq_t *cq, const struct ibv_qp *qp)
{
    skiff_cq_fetch_all(cq);
    for (unsigned i = cq->first; i < cq->last; i++) {
        if (cq->backlog[i].qp_num == qp->qp_num) {
            return true;
        }
    }
    return false;
}

void skiff_cq_clear_events(skiff_cq_t *cq)
{
    struct ibv_cq *fired;
    void *context;

    while (ibv_get_cq_event(cq->channel, &fired, &context) == 0) {
        ibv_ack_cq_events(fired, 1);
        cq->events_taken++;
    }
}

ucs_status_t skiff_cq_arm(skiff_cq_t *cq)
{
    int error;

    skiff_cq_clear_events(cq);
    if (cq->driver != NULL) {
        cq->driver->arm(cq->driver, cq->events_taken);
    } else if (skiff_cq_has_events(cq) && (error = ibv_req_notify_cq(cq->cq, 0)) != 0) {
        return skiff_call_failed(UCS_LOG_LEVEL_ERROR, error, "ask for completion events");
    }

    /* A completion that came before the request raises no event, so look once more. */
    skiff_cq_fetch(cq);
    return skiff_cq_has_backlog(cq) ? UCS_ERR_BUSY : UCS_OK;
}
