/* Carries out one send request against its target. The sender's process plays both ends. */
#include "sim.h"

#include <string.h>

#define SIM_RNR_FOREVER 7

static bool returns_data(const struct ibv_send_wr *wr)
{
    return wr->opcode >= IBV_WR_RDMA_READ;
}

static void *sge_data(const struct ibv_sge *sge)
{
    return (void *)(uintptr_t)sge->addr;
}

int sim_local_check(const struct sim_qp *qp, const struct sim_request *request)
{
    const struct ibv_send_wr *wr = request->wr;
    uint32_t limit =
        qp->ibv.qp_type == IBV_QPT_UD ? sim_mtu_bytes(qp->shared) : sim_profile()->max.message;
    unsigned sink = IBV_ACCESS_LOCAL_WRITE | (sim_profile()->iwarp ? IBV_ACCESS_REMOTE_WRITE : 0);

    if (request->length > limit) {
        return sim_rule(IBV_WC_LOC_LEN_ERR, "a message on this queue is at most %u bytes, not %u",
                        limit, request->length);
    }
    for (int i = 0; (wr->send_flags & IBV_SEND_INLINE) == 0 && i < wr->num_sge; i++) {
        if ((request->inline_parts & 1U << i) != 0) {
            continue;
        }
        if (wr->sg_list[i].length == 0) {
            return sim_rule(IBV_WC_LOC_LEN_ERR,
                            "a part must not be empty: some adapters read length 0 as 2 GiB");
        }
        if (sim_mr_find(SIM_LKEY, qp->shared->pd, &wr->sg_list[i], returns_data(wr) ? sink : 0) ==
            NULL) {
            return IBV_WC_LOC_PROT_ERR;
        }
    }
    return IBV_WC_SUCCESS;
}

/* Copies data to an offset in a posted receive, whose keys and length have been checked. */
static bool scatter(const struct ibv_sge *sge, int num_sge, const struct sim_shared_mr *const *mrs,
                    size_t offset, const char *data, size_t size)
{
    for (int i = 0; i < num_sge && size != 0; i++) {
        size_t part;

        if (offset >= sge[i].length) {
            offset -= sge[i].length;
            continue;
        }
        part = sge[i].length - offset < size ? sge[i].length - offset : size;
        if (!sim_mr_write(mrs[i], sge[i].addr + offset, data, part)) {
            return false;
        }
        data += part;
        size -= part;
        offset = 0;
    }
    return true;
}

/* Finds the regions of a posted receive, and returns the status that a message gives it. */
static int receive_check(const struct sim_shared_qp *peer, const struct ibv_sge *sge, int num_sge,
                         size_t length, const struct sim_shared_mr **mrs)
{
    size_t room = 0;

    for (int i = 0; i < num_sge; i++) {
        mrs[i] = sim_mr_find(SIM_LKEY, peer->pd, &sge[i], IBV_ACCESS_LOCAL_WRITE);
        if (mrs[i] == NULL) {
            return IBV_WC_LOC_PROT_ERR;
        }
        room += sge[i].length;
    }
    if (room < length) {
        return sim_rule(IBV_WC_LOC_LEN_ERR, "a message must fit its receive: %zu bytes into %zu",
                        length, room);
    }
    return IBV_WC_SUCCESS;
}

/* Returns the status of the receive. grh is NULL if the message has no global route. */
static int receive_fill(const struct ibv_sge *sge, int num_sge,
                        const struct sim_shared_mr *const *mrs, size_t offset,
                        const struct ibv_send_wr *wr, const uint8_t *grh)
{
    bool copied = grh == NULL || scatter(sge, num_sge, mrs, 0, (const char *)grh, SIM_GRH_SIZE);

    for (int i = 0; copied && i < wr->num_sge; i++) {
        copied =
            scatter(sge, num_sge, mrs, offset, sge_data(&wr->sg_list[i]), wr->sg_list[i].length);
        offset += wr->sg_list[i].length;
    }
    return copied ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR;
}

int sim_receive(const struct sim_qp *qp, struct sim_shared_qp *peer,
                const struct sim_request *request, const struct ibv_ah_attr *address)
{
    const struct ibv_send_wr *wr = request->wr;
    bool datagram = peer->type == IBV_QPT_UD;
    struct ibv_wc wc = {.opcode = IBV_WC_RECV,
                        .byte_len = request->length + (datagram ? SIM_GRH_SIZE : 0),
                        .qp_num = peer->qp_num,
                        .src_qp = qp->ibv.qp_num,
                        .slid = sim_lid(qp->shared->port),
                        .sl = address->sl};
    struct ibv_sge sge[SIM_MAX_SGE];
    const struct sim_shared_mr *mrs[SIM_MAX_SGE];
    uint8_t route[SIM_GRH_SIZE];
    const uint8_t *grh = NULL;
    int num_sge;

    if (!sim_rq_take(peer, &wc.wr_id, sge, &num_sge)) {
        return SIM_RETRY;
    }
    if (wr->opcode != IBV_WR_SEND) {
        wc.wc_flags |= IBV_WC_WITH_IMM;
        wc.imm_data = wr->imm_data;
    }
    if (datagram && sim_profile()->efa) {
        /* EFA reports no route header. In place of a LID it has the number of the receiver's
         * address handle for the sender, or this if there is none. */
        wc.slid = UINT16_MAX;
        wc.sl = 0;
    } else if (datagram && address->is_global) {
        wc.wc_flags |= IBV_WC_GRH;
        sim_grh_build(qp->shared->port, address, route);
        grh = route;
    }
    if (wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM) {
        wc.opcode = IBV_WC_RECV_RDMA_WITH_IMM;
    } else if ((wc.status = receive_check(peer, sge, num_sge, wc.byte_len, mrs)) ==
               IBV_WC_SUCCESS) {
        if (num_sge != 0 && sim_cq_push_message(peer->recv_cq, &wc, &sge[0], grh, request)) {
            return IBV_WC_SUCCESS;
        }
        wc.status = receive_fill(sge, num_sge, mrs, wc.byte_len - request->length, wr, grh);
    }

    sim_cq_push(peer->recv_cq, &wc, 0, wr->send_flags & IBV_SEND_SOLICITED);
    if (wc.status != IBV_WC_SUCCESS) {
        sim_qp_fail(peer);
    }
    return (int)wc.status;
}

bool sim_can_receive(const struct sim_shared_qp *peer, uint32_t qp_num, int type)
{
    int state = atomic_load_explicit(&peer->state, memory_order_relaxed);

    return peer->qp_num == qp_num && peer->type == type &&
           (state == IBV_QPS_RTR || state == IBV_QPS_RTS);
}

static bool patience_is_over(struct sim_qp *qp, uint64_t patience)
{
    uint64_t now = sim_now();

    if (qp->give_up_at == 0) {
        qp->give_up_at = now + patience;
    }
    return now >= qp->give_up_at;
}

/* Returns the reason why the peer would not answer, or NULL. */
static const char *connection_fault(const struct sim_qp *qp, const struct sim_shared_qp *peer)
{
    if (!sim_can_receive(peer, qp->attr.dest_qp_num, IBV_QPT_RC)) {
        return "exist and be in state RTR or RTS";
    }
    if (!sim_profile()->iwarp && !sim_address_names(&qp->attr.ah_attr, peer->port)) {
        return "have the address that was given";
    }
    if (!sim_path_is_open(qp->shared, peer)) {
        return "be in the sender's partition, behind a link that is up";
    }
    if (peer->dest_qp_num != qp->ibv.qp_num) {
        return "be connected to the sender";
    }
    if (peer->rq_psn != qp->attr.sq_psn) {
        return "expect the sender's packet sequence number";
    }
    return peer->mtu != qp->attr.path_mtu ? "have the sender's path MTU" : NULL;
}

static int await_peer(struct sim_qp *qp, const char *fault)
{
    uint64_t patience = (4096ULL << qp->attr.timeout) * (qp->attr.retry_cnt + 1U);

    if (sim_profile()->iwarp) { /* TCP waits for a link, and is reset by a peer that has gone */
        return sim_fabric->link_down ? SIM_RETRY : IBV_WC_WR_FLUSH_ERR;
    }
    if (qp->attr.timeout == 0 || !patience_is_over(qp, patience)) {
        return SIM_RETRY;
    }
    return sim_rule(IBV_WC_RETRY_EXC_ERR, "the peer queue pair 0x%x must %s: retries exceeded",
                    qp->attr.dest_qp_num, fault);
}

static int await_receive(struct sim_qp *qp, struct sim_shared_qp *peer)
{
    /* The timer's codes step through 10, 20, 30, 40, 60, 80 us and so on, and 0 stands for 32. */
    unsigned code = peer->min_rnr_timer != 0 ? peer->min_rnr_timer : 32;
    uint64_t interval = code == 1 ? 10 : (code % 2 != 0 ? 15ULL : 10ULL) << code / 2;

    if (sim_profile()->no_rnr_retry) {
        sim_qp_fail(peer);
        return sim_rule(IBV_WC_RNR_RETRY_EXC_ERR,
                        "on this device a message needs a receive that is posted already");
    }
    sim_count(SIM_COUNT_RNR_WAITS, qp->give_up_at == 0);
    if (!patience_is_over(qp, interval * SIM_USEC * qp->attr.rnr_retry) ||
        qp->attr.rnr_retry == SIM_RNR_FOREVER) {
        return SIM_RETRY;
    }
    return sim_rule(IBV_WC_RNR_RETRY_EXC_ERR,
                    "a message needs a posted receive, and queue pair 0x%x had none in %u retries",
                    peer->qp_num, qp->attr.rnr_retry);
}

static int rc_receive(struct sim_qp *qp, struct sim_shared_qp *peer,
                      const struct sim_request *request)
{
    switch (sim_receive(qp, peer, request, &qp->attr.ah_attr)) {
    case IBV_WC_SUCCESS:
        return IBV_WC_SUCCESS;
    case SIM_RETRY:
        return await_receive(qp, peer);
    case IBV_WC_LOC_LEN_ERR:
        return IBV_WC_REM_INV_REQ_ERR;
    default:
        return IBV_WC_REM_OP_ERR;
    }
}

/* A request that its target refuses ends the connection at both ends. */
static int refuse(struct sim_shared_qp *peer, int status)
{
    sim_event_raise(&peer->head, SIM_QP, peer->async,
                    status == IBV_WC_REM_ACCESS_ERR ? IBV_EVENT_QP_ACCESS_ERR
                                                    : IBV_EVENT_QP_REQ_ERR);
    sim_qp_fail(peer);
    return status;
}

static int remote_check(struct sim_shared_qp *peer, struct ibv_sge range, unsigned access,
                        const struct sim_shared_mr **mr)
{
    if ((peer->access & access) == 0) {
        return refuse(peer, sim_rule(IBV_WC_REM_ACCESS_ERR,
                                     "an access needs a right that the peer queue pair grants: "
                                     "0x%x is not in its qp_access_flags 0x%x",
                                     access, peer->access));
    }
    if (access != IBV_ACCESS_REMOTE_WRITE && peer->max_dest_rd_atomic == 0) {
        return refuse(peer, sim_rule(IBV_WC_REM_INV_REQ_ERR,
                                     "a read or atomic needs max_dest_rd_atomic above 0"));
    }
    /* The key of an empty access is not looked at. */
    if (range.length != 0 && (*mr = sim_mr_find(SIM_RKEY, peer->pd, &range, access)) == NULL) {
        return refuse(peer, IBV_WC_REM_ACCESS_ERR);
    }
    return IBV_WC_SUCCESS;
}

static int rc_transfer(struct sim_qp *qp, struct sim_shared_qp *peer,
                       const struct sim_request *request)
{
    const struct ibv_send_wr *wr = request->wr;
    struct ibv_sge range = {wr->wr.rdma.remote_addr, request->length, wr->wr.rdma.rkey};
    bool read = returns_data(wr);
    const struct sim_shared_mr *mr = NULL;
    int status =
        remote_check(peer, range, read ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE, &mr);

    if (status != IBV_WC_SUCCESS || mr == NULL ||
        (wr->opcode == IBV_WR_RDMA_WRITE && sim_profile()->late && sim_held_add(qp, mr, request))) {
        return status;
    }
    for (int i = 0; i < wr->num_sge; i++) {
        const struct ibv_sge *sge = &wr->sg_list[i];

        if (!(read ? sim_mr_read(mr, range.addr, sge_data(sge), sge->length)
                   : sim_mr_write(mr, range.addr, sge_data(sge), sge->length))) {
            return refuse(peer, IBV_WC_REM_ACCESS_ERR);
        }
        range.addr += sge->length;
    }
    return IBV_WC_SUCCESS;
}

static int rc_atomic(struct sim_shared_qp *peer, const struct sim_request *request)
{
    const struct ibv_send_wr *wr = request->wr;
    struct ibv_sge range = {wr->wr.atomic.remote_addr, sizeof(uint64_t), wr->wr.atomic.rkey};
    const struct sim_shared_mr *mr = NULL;
    uint64_t old;
    bool done;
    int status;

    if (wr->num_sge != 1 || request->length != sizeof(old) || range.addr % sizeof(old) != 0) {
        return refuse(peer, sim_rule(IBV_WC_REM_INV_REQ_ERR, "an atomic takes 8 aligned bytes"));
    }
    status = remote_check(peer, range, IBV_ACCESS_REMOTE_ATOMIC, &mr);
    if (status != IBV_WC_SUCCESS) {
        return status;
    }

    sim_lock(&sim_fabric->atomics_lock);
    done = sim_mr_read(mr, range.addr, &old, sizeof(old));
    if (done && wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        done = sim_mr_write(mr, range.addr, &(uint64_t){old + wr->wr.atomic.compare_add}, 8);
    } else if (done && old == wr->wr.atomic.compare_add) {
        done = sim_mr_write(mr, range.addr, &wr->wr.atomic.swap, 8);
    }
    sim_unlock(&sim_fabric->atomics_lock);

    if (!done) {
        return refuse(peer, IBV_WC_REM_ACCESS_ERR);
    }
    memcpy(sge_data(wr->sg_list), &old, sizeof(old));
    return IBV_WC_SUCCESS;
}

/* On PCIe a write with relaxed ordering may pass earlier ones, and an atomic ends in a write. */
static bool passes_writes(const struct ibv_send_wr *wr)
{
    const struct sim_shared_mr *mr =
        wr->opcode > IBV_WR_RDMA_READ ? sim_mr_of_rkey(wr->wr.atomic.rkey) : NULL;

    return mr != NULL && (mr->access & IBV_ACCESS_RELAXED_ORDERING) != 0;
}

static int deliver_reliably(struct sim_qp *qp, struct sim_shared_qp *peer,
                            const struct sim_request *request)
{
    const char *fault = connection_fault(qp, peer);
    int status;

    if (fault != NULL) {
        return await_peer(qp, fault);
    }
    if (peer->must_listen) {
        peer->must_listen = false;
    }
    if (request->wr->opcode == IBV_WR_RDMA_WRITE) {
        return rc_transfer(qp, peer, request);
    }

    /* A receive's completion, or data sent back, proves that the writes before it have landed. */
    if (qp->held_count != 0 && !passes_writes(request->wr)) {
        sim_held_place_all(qp);
    }
    switch (request->wr->opcode) {
    case IBV_WR_RDMA_READ:
        return rc_transfer(qp, peer, request);
    case IBV_WR_RDMA_WRITE_WITH_IMM:
        status = rc_transfer(qp, peer, request);
        return status == IBV_WC_SUCCESS ? rc_receive(qp, peer, request) : status;
    case IBV_WR_SEND:
    case IBV_WR_SEND_WITH_IMM:
        return rc_receive(qp, peer, request);
    default:
        return rc_atomic(peer, request);
    }
}

int sim_deliver(struct sim_qp *qp, const struct sim_request *request)
{
    int status = request->departed ? IBV_WC_SUCCESS : sim_local_check(qp, request);

    return status == IBV_WC_SUCCESS ? sim_deliver_checked(qp, request) : status;
}

int sim_deliver_checked(struct sim_qp *qp, const struct sim_request *request)
{
    struct sim_shared_qp *peer = &sim_slot(SIM_QP, qp->attr.dest_qp_num)->qp;
    int status;

    if (qp->ibv.qp_type == IBV_QPT_UD) {
        sim_datagram_send(qp, request);
        return IBV_WC_SUCCESS;
    }
    sim_lock(&peer->lock);
    status = deliver_reliably(qp, peer, request);
    sim_unlock(&peer->lock);
    return status;
}
