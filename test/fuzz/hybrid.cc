// Any service packets from a peer that the hybrid knows, while it sends and gets. Under skiff-sim.
#include "input.h"
#include "uct/ud/raw_peer.h"

extern "C" {
#include "uct/hybrid/wire.h"
}

namespace
{

// It names the node's own region, unless the input says otherwise.
Bytes service_packet(Input &input, const Region &region)
{
    auto choice = input.take<uint8_t>();
    skiff_hybrid_header_t header = {static_cast<uint16_t>(choice % 9), 0,
                                    static_cast<uint32_t>(region.rkey),
                                    region.address(8UL * input.take<uint8_t>())};
    size_t usual = header.kind < SKIFF_SWITCH_MESSAGES ? sizeof(skiff_hybrid_notice_t)
                                                       : sizeof(skiff_hybrid_request_t);

    header.rkey += (choice & 0x40) != 0 ? input.take<uint8_t>() : 0;
    return to_bytes(header) +
           ((choice & 0x80) != 0 ? input.payload(2000) : input.bytes(usual - sizeof(header)));
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Node &node = *new Node("skiff", {{"THRESH", "2"},
                                            {"UD_RX_QUEUE_LEN", "64"},
                                            {"UD_TX_BUFS", "64"},
                                            {"UD_TIMEOUT", "100ms"},
                                            {"RC_RX_QUEUE_LEN", "64"}});
    static RawUdPeer &peer = *new RawUdPeer(node);
    static Region region = node.allocate(1 << 17, UCT_MD_MEM_ACCESS_ALL);
    std::deque<Completion> gets;
    Input input(data, size);
    uint32_t number = 0;

    // A new owner of the peer's queue pair, for whom the node forgets the last.
    peer.self.version = SKIFF_HYBRID_WIRE_VERSION;
    peer.self.id += 1ULL << 32;
    peer.self.born += 1 << 20;
    node.on_message = [](const Bytes &) {};

    uct_ep_h ep = node.connect(peer.address());
    while (!input.empty()) {
        auto kind = input.take<uint8_t>();
        uct_iov_t iov = region.iov(0, 1 + input.take<uint8_t>());

        if (kind % 8 == 0) {
            uct_ep_am_short(ep, Node::AM_ID, 0, iov.buffer, iov.length);
        } else if (kind % 8 == 1) {
            Completion &get = gets.emplace_back();

            get.count = uct_ep_get_zcopy(ep, &iov, 1, 4096, 1, &get) == UCS_INPROGRESS;
        } else {
            uint64_t link = skiff_ud_link(peer.self.id, peer.target.id);
            skiff_ud_header_t header = {link | SKIFF_UD_DATA | SKIFF_UD_PART,
                                        SKIFF_UD_FIRST_SEQ + number++,
                                        SKIFF_UD_FIRST_SEQ + input.take<uint8_t>() % 16};

            peer.send_bytes(to_bytes(header) + service_packet(input, region));
        }
        node.progress();
    }
    node.disconnect(ep);
    node.errors.clear();
    for (const Completion &get : gets) {
        REQUIRE(get.done());
    }
    return 0;
}
