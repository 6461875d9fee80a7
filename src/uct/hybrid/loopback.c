#include "loopback.h"

#include "uct/rc/qp.h"
#include "uct/verbs/atomics.h"
#include "uct/verbs/buffers.h"
#include "uct/verbs/error.h"

#include <inttypes.h>
#include <sched.h>

#define SKIFF_LOOPBACK_DEPTH        2
#define SKIFF_LOOPBACK_TIMEOUT_CODE 18 /* a second */
#define SKIFF_LOOPBACK_RETRIES      6
#define SKIFF_LOOPBACK_PATIENCE     (10 * SKIFF_SEC) /* with a device that has itself failed */
#define SKIFF_LOOPBACK_SPINS        256 /* polls before it yields to a device in software */

static int qp_connect(struct ibv_qp *qp, const skiff_port_t *port)
{
    struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT,
                               .port_num = port->number,
                               .pkey_index = port->pkey_index,
                               .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                                                  skiff_md_atomic_access(port->md),
                               .ah_attr = skiff_port_route(port, &port->address),
                               .path_mtu = port->address.mtu,
                               .dest_qp_num = qp->qp_num,
                               .max_dest_rd_atomic = 1,
                               .max_rd_atomic = 1,
                               .timeout = SKIFF_LOOPBACK_TIMEOUT_CODE,
                               .retry_cnt = SKIFF_LOOPBACK_RETRIES};
    int error = ibv_modify_qp(qp, &attr,
                              IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS);

    if (error == 0) {
        attr.qp_state = IBV_QPS_RTR;
        error = ibv_modify_qp(qp, &attr, SKIFF_RC_TO_RTR);
    }
    if (error == 0) {
        attr.qp_state = IBV_QPS_RTS;
        error = ibv_modify_qp(qp, &attr, SKIFF_RC_TO_RTS);
    }
    return error;
}

void skiff_loopback_cleanup(skiff_loopback_t *loopback)
{
    if (loopback->qp != NULL) {
        ibv_destroy_qp(loopback->qp);
    }
    if (loopback->cq != NULL) {
        ibv_destroy_cq(loopback->cq);
    }
    skiff_region_destroy(loopback->scratch);
    *loopback = (skiff_loopback_t){.port = loopback->port};
}

static bool loopback_open(skiff_loopback_t *loopback)
{
    skiff_md_t *md = loopback->port->md;
    struct ibv_qp_init_attr init = {.qp_type = IBV_QPT_RC,
                                    .cap = {.max_send_wr = SKIFF_LOOPBACK_DEPTH,
                                            .max_recv_wr = 1,
                                            .max_send_sge = 1,
                                            .max_recv_sge = 1}};
    int error;

    if (loopback->qp != NULL) {
        return true;
    }
    if (skiff_region_create(md, SKIFF_HYBRID_MAX_GET,
                            IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ, UCS_LOG_LEVEL_ERROR,
                            "gets over UD", &loopback->scratch) != UCS_OK) {
        return false;
    }
    init.send_cq = init.recv_cq = loopback->cq =
        ibv_create_cq(md->context, SKIFF_LOOPBACK_DEPTH, NULL, NULL, 0);
    loopback->qp = loopback->cq != NULL ? ibv_create_qp(md->pd, &init) : NULL;
    error = loopback->qp != NULL ? qp_connect(loopback->qp, loopback->port) : errno;
    if (loopback->qp == NULL || error != 0) {
        skiff_log_call(UCS_LOG_LEVEL_ERROR, error, "connect a QP to itself on %s",
                       loopback->port->name);
        skiff_loopback_cleanup(loopback);
        return false;
    }
    return true;
}

static enum ibv_wc_status await_completion(struct ibv_cq *cq)
{
    skiff_deadline_t deadline = {0};
    struct ibv_wc wc;
    int count;

    for (unsigned polls = 1; (count = ibv_poll_cq(cq, 1, &wc)) == 0; polls++) {
        if (polls == SKIFF_LOOPBACK_SPINS) {
            deadline = skiff_deadline(skiff_now(), SKIFF_LOOPBACK_PATIENCE);
        } else if (polls > SKIFF_LOOPBACK_SPINS) {
            if (skiff_deadline_has_passed(&deadline, skiff_now())) {
                return IBV_WC_RESP_TIMEOUT_ERR;
            }
            sched_yield();
        }
    }
    return count == 1 ? wc.status : IBV_WC_FATAL_ERR;
}

/* The last request is signalled. After an error the QP is of no use, so the next call makes
 * another. */
static bool run(skiff_loopback_t *loopback, struct ibv_send_wr *wr,
                const skiff_hybrid_header_t *header)
{
    struct ibv_send_wr *bad;
    enum ibv_wc_status status = ibv_post_send(loopback->qp, wr, &bad) == 0
                                    ? await_completion(loopback->cq)
                                    : IBV_WC_LOC_QP_OP_ERR;

    if (status != IBV_WC_SUCCESS) {
        ucs_error("skiff: a peer's access to 0x%" PRIx64 " with the key 0x%x on %s ended in %s: %s",
                  header->address, header->rkey, loopback->port->name, ibv_wc_status_str(status),
                  skiff_wc_advice(status));
        skiff_loopback_cleanup(loopback);
    }
    return status == IBV_WC_SUCCESS;
}

static struct ibv_sge scratch_sge(const skiff_loopback_t *loopback, size_t length)
{
    return (struct ibv_sge){(uintptr_t)loopback->scratch->addr, length, loopback->scratch->lkey};
}

static struct ibv_send_wr read_request(struct ibv_sge *sge, uint64_t address, uint32_t rkey)
{
    return (struct ibv_send_wr){.sg_list = sge,
                                .num_sge = 1,
                                .opcode = IBV_WR_RDMA_READ,
                                .send_flags = IBV_SEND_SIGNALED,
                                .wr.rdma = {address, rkey}};
}

/* Only a read behind the write shows that the data is visible. */
bool skiff_loopback_write(skiff_loopback_t *loopback, const skiff_hybrid_header_t *header,
                          struct ibv_sge data)
{
    struct ibv_send_wr read;
    struct ibv_send_wr write = {.next = &read,
                                .sg_list = &data,
                                .num_sge = 1,
                                .opcode = IBV_WR_RDMA_WRITE,
                                .wr.rdma = {header->address, header->rkey}};
    struct ibv_sge word;

    if (!loopback_open(loopback)) {
        return false;
    }
    word = scratch_sge(loopback, sizeof(uint64_t));
    read = read_request(&word, word.addr + word.length, loopback->scratch->rkey);
    return run(loopback, &write, header);
}

const void *skiff_loopback_read(skiff_loopback_t *loopback, const skiff_hybrid_header_t *header,
                                size_t length)
{
    struct ibv_send_wr read;
    struct ibv_sge sge;

    if (!loopback_open(loopback)) {
        return NULL;
    }
    sge = scratch_sge(loopback, length);
    read = read_request(&sge, header->address, header->rkey);
    return run(loopback, &read, header) ? loopback->scratch->addr : NULL;
}

static bool run_atomic(skiff_loopback_t *loopback, const skiff_hybrid_header_t *header,
                       enum ibv_wr_opcode opcode, uint64_t compare_add, uint64_t swap,
                       uint64_t *old)
{
    struct ibv_sge sge = scratch_sge(loopback, sizeof(*old));
    struct ibv_send_wr wr = {.sg_list = &sge,
                             .num_sge = 1,
                             .opcode = opcode,
                             .send_flags = IBV_SEND_SIGNALED,
                             .wr.atomic = {header->address, compare_add, swap, header->rkey}};

    if (!run(loopback, &wr, header)) {
        return false;
    }
    memcpy(old, loopback->scratch->addr, sizeof(*old));
    return true;
}

bool skiff_loopback_atomic(skiff_loopback_t *loopback, const skiff_hybrid_request_t *request,
                           uint64_t *old)
{
    const skiff_hybrid_header_t *header = &request->header;
    uint64_t expected;
    bool works;

    if (!loopback_open(loopback)) {
        return false;
    }
    if (request->opcode == UCT_ATOMIC_OP_ADD) {
        return run_atomic(loopback, header, IBV_WR_ATOMIC_FETCH_AND_ADD, request->operand, 0, old);
    }
    if (request->opcode == UCT_ATOMIC_OP_CSWAP) {
        return run_atomic(loopback, header, IBV_WR_ATOMIC_CMP_AND_SWP, request->compare,
                          request->operand, old);
    }
    *old = 0;
    do {
        expected = *old;
        works = run_atomic(loopback, header, IBV_WR_ATOMIC_CMP_AND_SWP, expected,
                           skiff_atomic_apply(request->opcode, expected, request->operand), old);
    } while (works && *old != expected);
    return works;
}
