#include "raw_peer.h"

#include "common/bytes.h"
#include "common/wait.h"

#include <cstring>
#include <system_error>

namespace
{

void check(int result, const char *what)
{
    if (result != 0) {
        throw std::system_error(errno, std::generic_category(), what);
    }
}

} // namespace

RawPeer::RawPeer(Node &node) : node_(node)
{
    static uint64_t count;
    skiff_rc_iface_addr_t target;

    memcpy(&target, node.address.iface.data(), sizeof(target));
    hello.to_id = target.id;
    hello.from = {0x1d000000 + count++, SKIFF_RC_BY_RDMACM};
    hello.address = from_bytes<skiff_address_t>(node.address.device);
    hello.segment_size = node.attr.cap.am.max_bcopy;
    hello.probe_address = Verbs::range(incoming_, 0, 0).addr;
    hello.probe_rkey = incoming_->rkey;
    if (calls_rdmacm(node)) {
        channel_ = rdma_create_event_channel();
        return;
    }

    ah_ = verbs_.create_ah();
    ud_ = verbs_.create_ready_ud(verbs_.create_cq(), QKEY);
    rc_ = verbs_.create_qp(IBV_QPT_RC, verbs_.create_cq());
    hello.from.qp_num = ud_->qp_num;
    hello.qp_num = rc_->qp_num;
    for (size_t slot = 0; slot < Verbs::QUEUE_LENGTH; slot++) {
        Verbs::post_recv(ud_, Verbs::range(incoming_, slot * SLOT, SLOT));
    }
}

RawPeer::~RawPeer()
{
    if (id_ != nullptr) {
        rdma_destroy_id(id_);
    }
    if (channel_ != nullptr) {
        rdma_destroy_event_channel(channel_);
    }
}

Node::Address RawPeer::address() const
{
    Bytes iface = to_bytes(hello.from);

    iface.resize(iface.size() + sizeof(skiff_rc_listener_t)); // it does not listen
    return {node_.address.device, iface};
}

ibv_wc_status RawPeer::post(ibv_qp *qp, const ibv_send_wr &wr, const void *data, size_t length)
{
    memcpy(outgoing_->addr, data, length);
    if (Verbs::post(qp, wr, Verbs::range(outgoing_, 0, length)) != 0) {
        return IBV_WC_GENERAL_ERR;
    }
    for (;;) {
        ibv_wc wc = Verbs::await(qp->send_cq);

        if (wc.wr_id == wr.wr_id) {
            return wc.status;
        }
        if (wc.status != IBV_WC_SUCCESS) { // not every device ends what is posted afterwards
            return wc.status;
        }
        arrivals_[qp].push_back(wc);
    }
}

Bytes RawPeer::take(ibv_qp *qp, bool progress)
{
    std::deque<ibv_wc> &arrivals = arrivals_[qp];

    wait_until([&] {
        if (std::optional<ibv_wc> wc = Verbs::poll(qp->recv_cq)) {
            arrivals.push_back(*wc);
        }
        if (progress) {
            node_.progress();
        }
        return !arrivals.empty();
    });

    ibv_wc wc = last_arrival = arrivals.front();
    arrivals.pop_front();
    if (wc.status != IBV_WC_SUCCESS) {
        throw std::runtime_error(ibv_wc_status_str(wc.status));
    }
    auto *data = reinterpret_cast<uint8_t *>(wc.wr_id);
    return {data, data + wc.byte_len};
}

void RawPeer::send_datagram(const void *data, size_t length)
{
    ibv_send_wr wr = Verbs::request(IBV_WR_SEND);

    wr.wr.ud = {ah_, from_bytes<skiff_rc_iface_addr_t>(node_.address.iface).qp_num, QKEY};
    post(ud_, wr, data, length);
}

skiff_rc_hello_t RawPeer::receive_hello()
{
    last_route = take(ud_, false);
    return from_bytes<skiff_rc_hello_t>(last_route, sizeof(ibv_grh));
}

void RawPeer::post_receives()
{
    for (size_t slot = Verbs::QUEUE_LENGTH; slot < 2UL * Verbs::QUEUE_LENGTH; slot++) {
        Verbs::post_recv(rc_, Verbs::range(incoming_, slot * SLOT, SLOT));
    }
}

skiff_rc_request_t RawPeer::request() const
{
    return {hello.magic,
            hello.version,
            static_cast<uint16_t>(hello.segment_size),
            hello.to_id,
            hello.from.id,
            hello.incarnation,
            hello.address,
            hello.reads,
            hello.path,
            {}};
}

std::pair<rdma_cm_event_type, Bytes> RawPeer::next_event()
{
    rdma_cm_event *event;

    check(rdma_get_cm_event(channel_, &event), "rdma_get_cm_event");

    const auto *data = static_cast<const uint8_t *>(event->param.conn.private_data);
    std::pair result(event->event, Bytes(data, data + event->param.conn.private_data_len));
    rdma_ack_cm_event(event);
    return result;
}

void RawPeer::enter(ibv_qp_state state)
{
    ibv_qp_attr attr = {};
    int mask;

    attr.qp_state = state;
    check(rdma_init_qp_attr(id_, &attr, &mask), "rdma_init_qp_attr");
    attr.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
    check(ibv_modify_qp(rc_, &attr, mask), "ibv_modify_qp");
}

Bytes RawPeer::call(const Bytes &data)
{
    Bytes address = node_.address.iface;

    address.resize(sizeof(skiff_rc_iface_addr_t) + sizeof(skiff_rc_listener_t));
    auto listener = from_bytes<skiff_rc_listener_t>(address, sizeof(skiff_rc_iface_addr_t));
    sockaddr_in to = {AF_INET, listener.port, {}, {}};

    if (id_ != nullptr) {
        rdma_destroy_id(id_);
    }
    memcpy(&to.sin_addr, listener.ip, sizeof(to.sin_addr));
    check(rdma_create_id(channel_, &id_, nullptr, RDMA_PS_TCP), "rdma_create_id");
    do {
        check(rdma_resolve_addr(id_, nullptr, reinterpret_cast<sockaddr *>(&to), 9000), "resolve");
    } while (next_event().first != RDMA_CM_EVENT_ADDR_RESOLVED);
    check(rdma_resolve_route(id_, 9000), "rdma_resolve_route");
    next_event();

    rc_ = verbs_.create_qp(IBV_QPT_RC, verbs_.create_cq());
    enter(IBV_QPS_INIT);

    rdma_conn_param param = {data.data(), static_cast<uint8_t>(data.size()), 1, 1, 0, 7, 7, 0,
                             rc_->qp_num};
    check(rdma_connect(id_, &param), "rdma_connect");

    auto [event, answer] = next_event();
    accepted = event != RDMA_CM_EVENT_REJECTED;
    if (accepted) {
        post_receives();
        memcpy(&answer_, answer.data(), sizeof(answer_));
    }
    if (event == RDMA_CM_EVENT_CONNECT_RESPONSE) {
        enter(IBV_QPS_RTR);
        enter(IBV_QPS_RTS);
        check(rdma_establish(id_), "rdma_establish");
    } else if (accepted) {
        // Software iWARP answers just before it listens, and overlooks what comes in between until
        // more comes. Skiff's own calls go on to probe, but this peer does not.
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    return answer;
}

// Over UD it never sends the handshake's last packet: its first message has to stand in for that.
void RawPeer::connect()
{
    if (channel_ != nullptr) {
        call(to_bytes(request()));
        send_bytes(to_bytes(hello));
        return;
    }
    send_hello();
    answer_ = receive_hello();
    verbs_.connect(rc_, answer_.qp_num, [&](ibv_qp_attr &attr) {
        attr.rq_psn = answer_.psn;
        attr.timeout = timeout;
    });
    post_receives();
}

bool RawPeer::send_bytes(const Bytes &message)
{
    return post(rc_, Verbs::request(IBV_WR_SEND), message.data(), message.size()) == IBV_WC_SUCCESS;
}

void RawPeer::send(uint8_t type, const Bytes &payload, uint16_t length)
{
    skiff_rc_header_t header = {};

    header.type = type;
    header.seq = seq++;
    header.length = length != 0 ? length : payload.size();

    Bytes message = to_bytes(header);
    message.insert(message.end(), payload.begin(), payload.end());
    send_bytes(message);
}

Bytes RawPeer::receive(uint8_t type)
{
    for (;;) {
        Bytes message = take(rc_, true);

        if (message.at(offsetof(skiff_rc_header_t, type)) == type) {
            return {message.begin() + sizeof(skiff_rc_header_t), message.end()};
        }
    }
}

skiff_rc_grant_t RawPeer::earn_ring()
{
    for (int i = 0; i < 16; i++) {
        send(SKIFF_RC_AM + Node::AM_ID);
    }
    return from_bytes<skiff_rc_grant_t>(receive(SKIFF_RC_GRANT));
}

// On iWARP only the read behind it shows what became of the write.
bool RawPeer::write(uint64_t address, uint32_t rkey, const Bytes &data)
{
    return post(rc_, Verbs::request(IBV_WR_RDMA_WRITE, address, rkey), data.data(), data.size()) ==
               IBV_WC_SUCCESS &&
           post(rc_, Verbs::request(IBV_WR_RDMA_READ, answer_.probe_address, answer_.probe_rkey),
                &seq, sizeof(seq)) == IBV_WC_SUCCESS;
}
