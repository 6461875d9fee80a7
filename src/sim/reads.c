/*
 * RDMA reads that later requests overtake. Verbs lets a send, a write or an atomic start before an
 * earlier read has ended, unless it has IBV_SEND_FENCE. So on some profiles a read stays open for
 * a while: its buffer is filled only when it ends, with what the target holds by then. The
 * completions behind it wait.
 */
#include "sim.h"

#include <stdlib.h>
#include <string.h>

#define SIM_READ_TIME (50 * SIM_USEC)

/* A read, or a request that has run behind one. */
struct sim_open_request {
    STAILQ_ENTRY(sim_open_request) link;
    struct sim_request request;
    struct ibv_send_wr wr;
    struct ibv_sge sge[SIM_MAX_SGE];
    uint64_t due;
    char data[]; /* of a read: what the target held when it started */
};

static struct sim_open_request *open_create(const struct sim_request *request, size_t size)
{
    struct sim_open_request *open = malloc(sizeof(*open) + size);

    if (open != NULL) {
        *open = (struct sim_open_request){.request = *request, .wr = *request->wr};
        open->request.wr = &open->wr;
        open->wr.sg_list = open->sge;
    }
    return open;
}

int sim_read_start(struct sim_qp *qp, const struct sim_request *request)
{
    int status = sim_local_check(qp, request);
    struct sim_open_request *open;

    if (status != IBV_WC_SUCCESS) {
        return status;
    }
    open = open_create(request, request->length);
    if (open == NULL) {
        return SIM_RETRY;
    }
    open->sge[0] = (struct ibv_sge){(uintptr_t)open->data, request->length, 0};
    open->wr.num_sge = 1;
    status = sim_deliver_checked(qp, &open->request);
    if (status != IBV_WC_SUCCESS) {
        free(open);
        return status;
    }

    for (open->wr.num_sge = 0; open->wr.num_sge < request->wr->num_sge; open->wr.num_sge++) {
        open->sge[open->wr.num_sge] = request->wr->sg_list[open->wr.num_sge];
    }
    open->due = sim_now() + SIM_READ_TIME;
    STAILQ_INSERT_TAIL(&qp->open, open, link);
    return SIM_OPEN;
}

bool sim_reads_hold_completion(struct sim_qp *qp, const struct sim_request *request)
{
    struct sim_open_request *open;

    if (STAILQ_EMPTY(&qp->open)) {
        return false;
    }
    open = open_create(request, 0);
    if (open == NULL) {
        sim_reads_end(qp, UINT64_MAX);
        return false;
    }
    STAILQ_INSERT_TAIL(&qp->open, open, link);
    return true;
}

/* If the target has gone in the meantime, the read has what it found at the start. */
static void read_again(struct sim_qp *qp, struct sim_open_request *open)
{
    struct sim_shared_qp *peer = &sim_slot(SIM_QP, qp->attr.dest_qp_num)->qp;
    const struct sim_shared_mr *mr;
    char *again = malloc(open->request.length + 1);

    sim_held_advance(qp, UINT64_MAX);
    sim_lock(&peer->lock);
    mr = sim_mr_of_rkey(open->wr.wr.rdma.rkey);
    if (again != NULL && mr != NULL && peer->qp_num == qp->attr.dest_qp_num &&
        sim_mr_read(mr, open->wr.wr.rdma.remote_addr, again, open->request.length)) {
        memcpy(open->data, again, open->request.length);
    }
    sim_unlock(&peer->lock);
    free(again);
}

static void read_end(struct sim_qp *qp, struct sim_open_request *open)
{
    const char *data = open->data;

    if (STAILQ_NEXT(open, link) != NULL && open->request.length != 0) {
        read_again(qp, open);
    }
    for (int i = 0; i < open->wr.num_sge; data += open->sge[i++].length) {
        if (sim_lkey_is_live(open->sge[i].lkey)) {
            memcpy((void *)(uintptr_t)open->sge[i].addr, data, open->sge[i].length);
        }
    }
}

void sim_reads_end(struct sim_qp *qp, uint64_t now)
{
    struct sim_open_request *open;

    while ((open = STAILQ_FIRST(&qp->open)) != NULL && open->due <= now) {
        if (open->wr.opcode == IBV_WR_RDMA_READ) {
            read_end(qp, open);
        }
        sim_request_complete(qp, &open->request, IBV_WC_SUCCESS);
        STAILQ_REMOVE_HEAD(&qp->open, link);
        free(open);
    }
}

void sim_reads_discard(struct sim_qp *qp)
{
    struct sim_open_request *open;

    while ((open = STAILQ_FIRST(&qp->open)) != NULL) {
        STAILQ_REMOVE_HEAD(&qp->open, link);
        free(open);
    }
}
