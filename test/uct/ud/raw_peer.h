// Plays peers of a skiff_ud interface in plain verbs, so that a test chooses each packet.
#ifndef SKIFF_TEST_UD_RAW_PEER_H
#define SKIFF_TEST_UD_RAW_PEER_H

#include "common/bytes.h"
#include "common/verbs.h"
#include "uct/node.h"
#include "uct/ud/wire.h"

class RawUdPeer
{
public:
    explicit RawUdPeer(const Node &node);

    Node::Address address() const { return {to_bytes(port), to_bytes(self)}; }

    void send_bytes(const Bytes &packet);
    void send_control(skiff_ud_type type, uint32_t acknowledged = 0, skiff_ud_probe_t probe = {});

    // number counts the data packets from 0.
    void send_data(uint32_t number, const Bytes &payload, uint8_t flags = 0);

    // Skips to the next packet of this type. The node is not progressed.
    Bytes receive(skiff_ud_type type);

    // Who it claims to be, and whom it means.
    skiff_address_t port;
    skiff_ud_iface_addr_t self;
    skiff_ud_iface_addr_t target;
    uint32_t sent = 0; // data packets, as a control packet claims

private:
    static constexpr size_t SLOT = 4200;

    skiff_ud_header_t header(uint8_t type, uint32_t number, uint32_t acknowledged) const;

    Verbs verbs_;
    ibv_mr *incoming_ = verbs_.create_mr(Verbs::QUEUE_LENGTH * SLOT);
    ibv_mr *outgoing_ = verbs_.create_mr(SLOT);
    ibv_ah *ah_ = verbs_.create_ah();
    ibv_qp *receiver_ = verbs_.create_ready_ud(verbs_.create_cq(), SKIFF_UD_QKEY);
    ibv_qp *sender_ = verbs_.create_ready_ud(verbs_.create_cq(), SKIFF_UD_QKEY);
};

#endif
