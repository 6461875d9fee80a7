#include "verbs.h"

#include "wait.h"

#include <cerrno>
#include <sys/mman.h>
#include <system_error>

namespace
{

template <typename T> T *created(T *object, const char *what)
{
    if (object == nullptr) {
        throw std::system_error(errno, std::generic_category(), what);
    }
    return object;
}

void modify(ibv_qp *qp, ibv_qp_attr attr, ibv_qp_state state, int mask)
{
    attr.qp_state = state;
    if (int error = ibv_modify_qp(qp, &attr, mask | IBV_QP_STATE); error != 0) {
        throw std::system_error(error, std::generic_category(), "ibv_modify_qp");
    }
}

} // namespace

Verbs::Verbs()
{
    ibv_device **devices = created(ibv_get_device_list(nullptr), "ibv_get_device_list");

    context = created(ibv_open_device(created(devices[0], "a verbs device")), "ibv_open_device");
    ibv_free_device_list(devices);
    pd = created(ibv_alloc_pd(context), "ibv_alloc_pd");
    ibv_query_device(context, &attr);
    iwarp = context->device->transport_type == IBV_TRANSPORT_IWARP;
    ibv_query_port(context, 1, &port);

    route.port_num = 1;
    route.dlid = port.lid;
    route.is_global = port.link_layer == IBV_LINK_LAYER_ETHERNET;
    route.grh.hop_limit = 1;
    for (int index = 0; index < port.gid_tbl_len && index < 16; index++) {
        ibv_gid_entry entry;

        if (ibv_query_gid_ex(context, 1, index, &entry, 0) == 0) {
            route.grh.sgid_index = index;
            route.grh.dgid = entry.gid;
        }
    }
}

Verbs::~Verbs()
{
    for (; !cleanups_.empty(); cleanups_.pop_back()) {
        cleanups_.back()();
    }
    ibv_dealloc_pd(pd);
    ibv_close_device(context);
}

ibv_cq *Verbs::create_cq(int size, ibv_comp_channel *channel)
{
    ibv_cq *cq = created(ibv_create_cq(context, size, nullptr, channel, 0), "ibv_create_cq");

    defer([cq] { ibv_destroy_cq(cq); });
    return cq;
}

ibv_qp *Verbs::create_qp(ibv_qp_type type, ibv_cq *cq, ibv_srq *srq)
{
    ibv_qp_init_attr init = {};

    init.send_cq = init.recv_cq = cq;
    init.srq = srq;
    init.qp_type = type;
    init.cap = attr.max_sge > 1 ? ibv_qp_cap{QUEUE_LENGTH, QUEUE_LENGTH, 2, 2, 64}
                                : ibv_qp_cap{QUEUE_LENGTH, QUEUE_LENGTH, 1, 1, 0};

    ibv_qp *qp = created(ibv_create_qp(pd, &init), "ibv_create_qp");
    defer([qp] { ibv_destroy_qp(qp); });
    return qp;
}

ibv_qp *Verbs::create_ready_ud(ibv_cq *cq, uint32_t qkey)
{
    ibv_qp *qp = create_qp(IBV_QPT_UD, cq);
    ibv_qp_attr next = {};

    next.port_num = 1;
    next.qkey = qkey;
    modify(qp, next, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
    modify(qp, next, IBV_QPS_RTR, 0);
    modify(qp, next, IBV_QPS_RTS, IBV_QP_SQ_PSN);
    return qp;
}

ibv_ah *Verbs::create_ah()
{
    ibv_ah *ah = created(ibv_create_ah(pd, &route), "ibv_create_ah");

    defer([ah] { ibv_destroy_ah(ah); });
    return ah;
}

ibv_mr *Verbs::create_mr(size_t size, unsigned access)
{
    void *pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    madvise(pages, size, MADV_DONTFORK); // as the transport's rings are

    ibv_mr *mr =
        created(ibv_reg_mr(pd, pages, size, iwarp ? access & ~IBV_ACCESS_REMOTE_ATOMIC : access),
                "ibv_reg_mr");

    defer([=] {
        ibv_dereg_mr(mr);
        munmap(pages, size);
    });
    return mr;
}

void Verbs::connect(ibv_qp *qp, uint32_t peer, const std::function<void(ibv_qp_attr &)> &change)
{
    ibv_qp_attr next = {};

    next.port_num = 1;
    next.qp_access_flags = ALL_ACCESS & ~IBV_ACCESS_LOCAL_WRITE;
    next.ah_attr = route;
    next.path_mtu = port.active_mtu;
    next.dest_qp_num = peer;
    next.max_rd_atomic = next.max_dest_rd_atomic = 1;
    next.min_rnr_timer = 1;
    next.timeout = 18;
    next.retry_cnt = next.rnr_retry = 7;
    if (change) {
        change(next);
    }
    modify(qp, next, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    modify(qp, next, IBV_QPS_RTR,
           IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
               IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    modify(qp, next, IBV_QPS_RTS,
           IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
               IBV_QP_MAX_QP_RD_ATOMIC);
}

ibv_sge Verbs::range(const ibv_mr *mr, size_t offset, uint32_t length)
{
    return {reinterpret_cast<uintptr_t>(mr->addr) + offset, length, mr->lkey};
}

ibv_send_wr Verbs::request(ibv_wr_opcode opcode, uint64_t address, uint32_t rkey)
{
    ibv_send_wr wr = {};

    wr.opcode = opcode;
    wr.send_flags = IBV_SEND_SIGNALED;
    wr.wr.rdma = {address, rkey};
    return wr;
}

int Verbs::post(ibv_qp *qp, ibv_send_wr wr, ibv_sge sge)
{
    ibv_send_wr *bad;

    wr.sg_list = &sge;
    wr.num_sge = 1;
    return ibv_post_send(qp, &wr, &bad);
}

int Verbs::post_recv(ibv_qp *qp, ibv_sge sge)
{
    ibv_recv_wr wr = {sge.addr, nullptr, &sge, 1};
    ibv_recv_wr *bad;

    return ibv_post_recv(qp, &wr, &bad);
}

std::optional<ibv_wc> Verbs::poll(ibv_cq *cq)
{
    ibv_wc wc;

    return ibv_poll_cq(cq, 1, &wc) == 1 ? std::optional(wc) : std::nullopt;
}

ibv_wc Verbs::await(ibv_cq *cq)
{
    ibv_wc wc = {};

    wait_until([&] { return ibv_poll_cq(cq, 1, &wc) == 1; });
    return wc;
}
