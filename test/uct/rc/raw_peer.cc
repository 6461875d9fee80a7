#include "raw_peer.h"

#include "common/bytes.h"
#include "common/wait.h"

#include <cstring>

RawPeer::RawPeer(Node &node) : node_(node)
{
    hello.to_id = from_bytes<skiff_rc_iface_addr_t>(node.address.iface).id;
    hello.from = {0x1d000000 + ud_->qp_num, ud_->qp_num};
    hello.address = from_bytes<skiff_address_t>(node.address.device);
    hello.qp_num = rc_->qp_num;
    hello.segment_size = node.attr.cap.am.max_bcopy;
    hello.probe_address = Verbs::range(incoming_, 0, 0).addr;
    hello.probe_rkey = incoming_->rkey;
    for (size_t slot = 0; slot < Verbs::QUEUE_LENGTH; slot++) {
        Verbs::post_recv(ud_, Verbs::range(incoming_, slot * SLOT, SLOT));
    }
}

Node::Address RawPeer::address() const
{
    return {node_.address.device, to_bytes(hello.from)};
}

ibv_wc_status RawPeer::post(ibv_qp *qp, const ibv_send_wr &wr, const void *data, size_t length)
{
    memcpy(outgoing_->addr, data, length);
    Verbs::post(qp, wr, Verbs::range(outgoing_, 0, length));
    for (;;) {
        ibv_wc wc = Verbs::await(qp->send_cq);

        if (wc.wr_id == wr.wr_id) {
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

    ibv_wc wc = arrivals.front();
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
    return from_bytes<skiff_rc_hello_t>(take(ud_, false), sizeof(ibv_grh));
}

// It never sends the handshake's last packet: its first message has to stand in for that.
void RawPeer::connect()
{
    send_hello();

    skiff_rc_hello_t answer = receive_hello();
    verbs_.connect(rc_, answer.qp_num, [&](ibv_qp_attr &attr) { attr.rq_psn = answer.psn; });
    for (size_t slot = Verbs::QUEUE_LENGTH; slot < 2UL * Verbs::QUEUE_LENGTH; slot++) {
        Verbs::post_recv(rc_, Verbs::range(incoming_, slot * SLOT, SLOT));
    }
}

void RawPeer::send(uint8_t type, const Bytes &payload, uint16_t length)
{
    skiff_rc_header_t header = {};

    header.type = type;
    header.seq = seq++;
    header.length = length != 0 ? length : payload.size();

    Bytes message = to_bytes(header);
    message.insert(message.end(), payload.begin(), payload.end());
    post(rc_, Verbs::request(IBV_WR_SEND), message.data(), message.size());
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

ibv_wc_status RawPeer::write(uint64_t address, uint32_t rkey, const Bytes &data)
{
    return post(rc_, Verbs::request(IBV_WR_RDMA_WRITE, address, rkey), data.data(), data.size());
}
