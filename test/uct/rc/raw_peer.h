// A peer played by hand in plain verbs, which can say what no real one would.
#ifndef SKIFF_TEST_RAW_PEER_H
#define SKIFF_TEST_RAW_PEER_H

#include "common/verbs.h"
#include "hello.h"
#include "uct/node.h"

class RawPeer
{
public:
    // It talks to this node, and progresses it while it waits for a message.
    explicit RawPeer(Node &node);

    Node::Address address() const;

    void send_datagram(const void *data, size_t length);
    void send_hello() { send_datagram(&hello, sizeof(hello)); }
    skiff_rc_hello_t receive_hello();
    void connect();

    // The header gets the next sequence number, and the payload's length unless it has one.
    void send(uint8_t type, const Bytes &payload = {}, uint16_t length = 0);

    // Skips messages of other types.
    Bytes receive(uint8_t type);

    skiff_rc_grant_t earn_ring();
    ibv_wc_status write(uint64_t address, uint32_t rkey, const Bytes &data);

    skiff_rc_hello_t hello = first_hello();
    uint16_t seq = 0;

private:
    static constexpr uint32_t SLOT = 512;
    static constexpr uint32_t QKEY = 0x00736b66;

    ibv_wc_status post(ibv_qp *qp, const ibv_send_wr &wr, const void *data, size_t length);
    Bytes take(ibv_qp *qp, bool progress);

    Node &node_;
    Verbs verbs_;
    ibv_mr *outgoing_ = verbs_.create_mr(4096);
    ibv_mr *incoming_ = verbs_.create_mr(2UL * Verbs::QUEUE_LENGTH * SLOT);
    ibv_ah *ah_ = verbs_.create_ah();
    ibv_qp *ud_ = verbs_.create_ready_ud(verbs_.create_cq(), QKEY);
    ibv_qp *rc_ = verbs_.create_qp(IBV_QPT_RC, verbs_.create_cq());
    std::map<ibv_qp *, std::deque<ibv_wc>> arrivals_;
};

#endif
