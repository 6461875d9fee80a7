/* The send queue: checks a request, runs it now or queues it, and completes it. */
#include "sim.h"

#include <stdlib.h>
#include <string.h>

/* How long a late device sits on a request that no completion is waiting behind. */
#define SIM_UNSIGNALLED_DELAY (100 * SIM_USEC)

struct sim_queued {
    STAILQ_ENTRY(sim_queued) link;
    struct sim_request request;
    struct ibv_send_wr wr;
    struct ibv_sge sge[SIM_MAX_SGE];
    uint64_t due;
    char *copy; /* of its data, if that is inline or has departed */
};

static const struct operation {
    enum ibv_wc_opcode completes_as;
    enum sim_counter counter;
} operations[] = {
    [IBV_WR_RDMA_WRITE] = {IBV_WC_RDMA_WRITE, SIM_COUNT_WRITES},
    [IBV_WR_RDMA_WRITE_WITH_IMM] = {IBV_WC_RDMA_WRITE, SIM_COUNT_WRITES},
    [IBV_WR_SEND] = {IBV_WC_SEND, SIM_COUNT_SENDS},
    [IBV_WR_SEND_WITH_IMM] = {IBV_WC_SEND, SIM_COUNT_SENDS},
    [IBV_WR_RDMA_READ] = {IBV_WC_RDMA_READ, SIM_COUNT_READS},
    [IBV_WR_ATOMIC_CMP_AND_SWP] = {IBV_WC_COMP_SWAP, SIM_COUNT_ATOMICS},
    [IBV_WR_ATOMIC_FETCH_AND_ADD] = {IBV_WC_FETCH_ADD, SIM_COUNT_ATOMICS},
};

static bool is_signalled(const struct sim_qp *qp, const struct ibv_send_wr *wr)
{
    return qp->signal_all || (wr->send_flags & IBV_SEND_SIGNALED) != 0;
}

static bool runs_late(void)
{
    return sim_profile()->late || sim_profile()->iwarp;
}

static int opcode_check(const struct sim_qp *qp, const struct ibv_send_wr *wr)
{
    enum sim_counter kind;

    if (wr->opcode >= sizeof(operations) / sizeof(operations[0])) {
        return sim_rule(EINVAL, "this device has no opcode %d", wr->opcode);
    }
    kind = operations[wr->opcode].counter;
    if (qp->ibv.qp_type == IBV_QPT_UD && (kind != SIM_COUNT_SENDS || wr->wr.ud.ah == NULL)) {
        return sim_rule(EINVAL, "a UD request is a send with an address handle");
    }
    if ((wr->send_flags & IBV_SEND_INLINE) != 0 && kind != SIM_COUNT_SENDS &&
        kind != SIM_COUNT_WRITES) {
        return sim_rule(EINVAL, "only a send or a write can be inline");
    }
    if (sim_profile()->iwarp && wr->opcode != IBV_WR_SEND && wr->opcode != IBV_WR_RDMA_WRITE &&
        (wr->opcode != IBV_WR_RDMA_READ || wr->num_sge != 1)) {
        return sim_rule(EINVAL, "iWARP has no immediate data or atomics, and reads into one part");
    }
    if (sim_profile()->efa) {
        return sim_efa_send_check(qp, wr);
    }
    if (kind != SIM_COUNT_SENDS && kind != SIM_COUNT_WRITES && qp->attr.max_rd_atomic == 0 &&
        qp->shared->state != IBV_QPS_ERR) {
        return sim_rule(EINVAL, "a read or atomic needs max_rd_atomic above 0");
    }
    return 0;
}

static int request_check(const struct sim_qp *qp, struct sim_request *request)
{
    const struct ibv_send_wr *wr = request->wr;
    const struct ibv_qp_cap *cap = &qp->attr.cap;
    int state = atomic_load_explicit(&qp->shared->state, memory_order_relaxed);
    uint64_t length = 0;

    if (qp->direct != NULL || ((struct sim_cq *)qp->ibv.send_cq)->direct != NULL) {
        return sim_rule(EINVAL, "verbs must not post to a QP or CQ that mlx5dv has given out");
    }
    if (state != IBV_QPS_RTS && state != IBV_QPS_ERR) {
        return sim_rule(EINVAL, "a send needs a queue pair in state RTS, and 0x%x is not",
                        qp->ibv.qp_num);
    }
    if (state == IBV_QPS_RTS && qp->shared->must_listen) {
        return sim_rule(EINVAL, "on iWARP the connecting side sends first");
    }
    if ((uint32_t)wr->num_sge > cap->max_send_sge) {
        return sim_rule(EINVAL, "a request on this queue has at most %u parts, not %d",
                        cap->max_send_sge, wr->num_sge);
    }
    for (int i = 0; i < wr->num_sge; i++) {
        length += wr->sg_list[i].length;
    }
    if ((wr->send_flags & IBV_SEND_INLINE) != 0 && length > cap->max_inline_data) {
        return sim_rule(EINVAL, "inline data on this queue is at most %u bytes, not %lu",
                        cap->max_inline_data, length);
    }
    if (qp->posted - atomic_load_explicit(&qp->shared->retired, memory_order_relaxed) >=
        cap->max_send_wr) {
        return sim_rule(ENOMEM,
                        "a send queue must not overrun: all %u slots are in use until a "
                        "completion is polled",
                        cap->max_send_wr);
    }
    request->length = length < UINT32_MAX ? length : UINT32_MAX;
    return opcode_check(qp, wr);
}

void sim_request_complete(struct sim_qp *qp, const struct sim_request *request, int status)
{
    const struct ibv_send_wr *wr = request->wr;

    if (status != IBV_WC_SUCCESS || is_signalled(qp, wr)) {
        struct ibv_wc wc = {.wr_id = wr->wr_id,
                            .status = status,
                            .opcode = operations[wr->opcode].completes_as,
                            .byte_len = request->length,
                            .qp_num = qp->ibv.qp_num};

        sim_cq_push(qp->shared->send_cq, &wc, request->number, false);
    }
}

void sim_request_fail(struct sim_qp *qp, const struct sim_request *request, int status)
{
    sim_reads_end(qp, UINT64_MAX);
    if (!request->departed) {
        sim_request_complete(qp, request, status);
    }
    sim_lock(&qp->shared->lock);
    sim_qp_fail(qp->shared);
    sim_unlock(&qp->shared->lock);
}

static int request_start(struct sim_qp *qp, const struct sim_request *request)
{
    if (atomic_load_explicit(&qp->shared->state, memory_order_relaxed) == IBV_QPS_ERR) {
        return IBV_WC_WR_FLUSH_ERR;
    }
    if ((request->wr->send_flags & IBV_SEND_FENCE) != 0) {
        sim_reads_end(qp, UINT64_MAX);
    }
    if (request->is_nop) {
        return IBV_WC_SUCCESS;
    }
    return request->wr->opcode == IBV_WR_RDMA_READ && sim_profile()->slow_reads
               ? sim_read_start(qp, request)
               : sim_deliver(qp, request);
}

bool sim_request_run(struct sim_qp *qp, const struct sim_request *request)
{
    int status = request_start(qp, request);

    if (status == SIM_RETRY) {
        return false;
    }
    qp->give_up_at = 0;
    if (status != IBV_WC_SUCCESS && status != SIM_OPEN) {
        sim_request_fail(qp, request, status);
    } else if (status == IBV_WC_SUCCESS && !request->departed &&
               !sim_reads_hold_completion(qp, request)) {
        sim_request_complete(qp, request, status);
    }
    return true;
}

void sim_request_count(const struct sim_request *request)
{
    const struct ibv_send_wr *wr = request->wr;

    sim_count(operations[wr->opcode].counter, !request->is_nop);
    sim_count(SIM_COUNT_INLINE,
              (wr->send_flags & IBV_SEND_INLINE) != 0 || request->inline_parts != 0);
    sim_count(SIM_COUNT_BYTES, request->length);
}

static bool queued_copy_data(struct sim_queued *queued)
{
    char *end = queued->copy = malloc(queued->request.length + 1);

    for (int i = 0; end != NULL && i < queued->wr.num_sge; i++) {
        struct ibv_sge *sge = &queued->sge[i];

        if (sge->length != 0) {
            end = mempcpy(end, (void *)(uintptr_t)sge->addr, sge->length);
            sge->addr = (uintptr_t)end - sge->length;
        }
    }
    return end != NULL;
}

/* On iWARP a send or a write is complete once TCP has it, and yet may never arrive. */
static bool may_depart(const struct sim_qp *qp, const struct sim_request *request)
{
    return sim_profile()->iwarp && request->wr->opcode != IBV_WR_RDMA_READ &&
           qp->queued_incomplete == 0 && qp->shared->state == IBV_QPS_RTS &&
           sim_local_check(qp, request) == IBV_WC_SUCCESS;
}

static int request_queue(struct sim_qp *qp, const struct sim_request *request)
{
    const struct ibv_send_wr *wr = request->wr;
    struct sim_queued *queued = calloc(1, sizeof(*queued));
    bool departs = may_depart(qp, request);

    if (queued == NULL) {
        return ENOMEM;
    }
    queued->request = *request;
    queued->request.wr = &queued->wr;
    queued->request.departed = departs;
    queued->wr = *wr;
    queued->wr.sg_list = queued->sge;
    queued->due = runs_late() ? sim_now() + SIM_UNSIGNALLED_DELAY : 0;
    for (int i = 0; i < wr->num_sge; i++) {
        queued->sge[i] = wr->sg_list[i];
    }
    if ((departs || (wr->send_flags & IBV_SEND_INLINE) != 0) && !queued_copy_data(queued)) {
        free(queued);
        return ENOMEM;
    }
    if (departs) {
        sim_request_complete(qp, request, IBV_WC_SUCCESS);
    }
    if (qp->ibv.qp_type == IBV_QPT_UD) {
        ((struct sim_ah *)wr->wr.ud.ah)->users++;
    }
    qp->queued_incomplete += !departs;
    qp->queued_signalled += !departs && is_signalled(qp, wr);
    STAILQ_INSERT_TAIL(&qp->queued, queued, link);
    return 0;
}

static void request_dequeue(struct sim_qp *qp)
{
    struct sim_queued *queued = STAILQ_FIRST(&qp->queued);

    STAILQ_REMOVE_HEAD(&qp->queued, link);
    qp->queued_incomplete -= !queued->request.departed;
    qp->queued_signalled -= !queued->request.departed && is_signalled(qp, &queued->wr);
    if (qp->ibv.qp_type == IBV_QPT_UD) {
        ((struct sim_ah *)queued->wr.wr.ud.ah)->users--;
    }
    free(queued->copy);
    free(queued);
}

static int request_post(struct sim_qp *qp, const struct ibv_send_wr *wr)
{
    struct sim_request request = {.wr = wr, .number = qp->posted + 1};
    int error = request_check(qp, &request);

    if (error == 0 &&
        (runs_late() || !STAILQ_EMPTY(&qp->queued) || !sim_request_run(qp, &request))) {
        error = request_queue(qp, &request);
    }
    if (error == 0) {
        qp->posted++;
        sim_request_count(&request);
    }
    return error;
}

int sim_post_send(struct ibv_qp *ibv_qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
    struct sim_qp *qp = (struct sim_qp *)ibv_qp;
    struct sim_td *td = ((struct sim_pd *)ibv_qp->pd)->td;
    bool waits;
    int error = 0;

    /* The domain only adds this check, which may miss a race. It makes no post here cheaper. */
    if (td != NULL) {
        if (atomic_load_explicit(&td->posting, memory_order_relaxed)) {
            *bad_wr = wr;
            return sim_rule(EBUSY, "two threads must not post in one thread domain at once");
        }
        atomic_store_explicit(&td->posting, true, memory_order_relaxed);
    }

    sim_count(SIM_COUNT_POSTS, 1);
    sim_lock(&qp->lock);
    while (wr != NULL && (error = request_post(qp, wr)) == 0) {
        wr = wr->next;
    }
    waits = sim_sq_has_work(qp);
    sim_unlock(&qp->lock);

    if (td != NULL) {
        atomic_store_explicit(&td->posting, false, memory_order_relaxed);
    }
    if (waits) {
        sim_engine_add(qp);
    }
    if (error != 0) {
        *bad_wr = wr;
    }
    return error;
}

bool sim_sq_has_work(const struct sim_qp *qp)
{
    return !STAILQ_EMPTY(&qp->queued) || !STAILQ_EMPTY(&qp->open) || qp->held_count != 0 ||
           !TAILQ_EMPTY(&qp->delayed);
}

/* Runs what is due. */
void sim_sq_advance(struct sim_qp *qp, uint64_t now)
{
    struct sim_queued *queued;

    while ((queued = STAILQ_FIRST(&qp->queued)) != NULL &&
           (qp->queued_signalled != 0 || queued->due <= now) &&
           sim_request_run(qp, &queued->request)) {
        request_dequeue(qp);
    }
    sim_reads_end(qp, now);
    sim_held_advance(qp, now);
    sim_datagrams_advance(qp, now);
}

/* Requests that have not run are lost. Writes that have run are on their way, and land. */
void sim_sq_discard(struct sim_qp *qp)
{
    while (!STAILQ_EMPTY(&qp->queued)) {
        request_dequeue(qp);
    }
    sim_reads_discard(qp);
    sim_held_advance(qp, UINT64_MAX);
    sim_datagrams_advance(qp, UINT64_MAX);
    qp->give_up_at = 0;
    qp->shared->retired = qp->posted;
}
