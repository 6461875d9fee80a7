// Any packets to a group, through skiff_mc and into the broadcast's relay. Under skiff-sim.
#include "common/verbs.h"
#include "input.h"
#include "uct/mc/wire.h"
#include "uct/node.h"

extern "C" {
#include "mpi/coll/mcast/relay.h"
}

namespace
{

constexpr uint64_t GROUP = 1;
constexpr size_t CHUNK = 16;
constexpr size_t MTU = 4096;

// Sends to the first address of the default range, plus the group, as InfiniBand maps it.
class Stranger
{
public:
    Stranger()
    {
        verbs_.route.is_global = 1;
        verbs_.route.dlid = 0xc000 + GROUP;
        verbs_.route.grh.dgid = {
            {0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 0, 0, 0, 0, 0, 0, 239, 192, 0, GROUP}};
        wr_.wr.ud = {verbs_.create_ah(), SKIFF_MC_QP_NUM, SKIFF_MC_QKEY};
    }

    void send(const Bytes &packet)
    {
        std::copy(packet.begin(), packet.end(), Verbs::bytes(mr_));
        Verbs::post(qp_, wr_, Verbs::range(mr_, 0, packet.size()));
        Verbs::await(qp_->send_cq);
    }

private:
    Verbs verbs_;
    ibv_mr *mr_ = verbs_.create_mr(MTU);
    ibv_qp *qp_ = verbs_.create_ready_ud(verbs_.create_cq(), SKIFF_MC_QKEY);
    ibv_send_wr wr_ = Verbs::request(IBV_WR_SEND);
};

bool check_send(void * /*arg*/, skiff_relay_path /*path*/, const skiff_relay_header_t *header,
                const void *data, size_t length)
{
    REQUIRE(header->group == GROUP && length <= CHUNK);
    return Bytes(static_cast<const uint8_t *>(data), static_cast<const uint8_t *>(data) + length)
               .size() == length;
}

void relay_take(skiff_relay_t *relay, bool by_multicast, const Bytes &packet)
{
    skiff_relay_header_t header;

    if (packet.size() >= sizeof(header)) {
        memcpy(&header, packet.data(), sizeof(header));
        skiff_relay_input(relay, by_multicast, &header, packet.data() + sizeof(header),
                          packet.size() - sizeof(header));
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const skiff_relay_ops_t ops = {check_send,
                                          [](void *, skiff_relay_path) { return true; }};
    static Node &node = *new Node("skiff_mc", {});
    static uct_ep_h joined = node.join(GROUP);
    static Stranger &stranger = *new Stranger;
    const Bytes good = to_bytes(skiff_mc_header_t{GROUP, SKIFF_MC_VERSION, Node::AM_ID, {}});
    skiff_relay_t relay;
    Bytes message;

    skiff_relay_init(&relay, &ops, joined, GROUP, CHUNK);
    node.on_message = [&](const Bytes &packet) { relay_take(&relay, true, packet); };
    for (Input input(data, size); !input.empty(); skiff_relay_step(&relay)) {
        auto kind = input.take<uint8_t>();
        uint64_t before = node.counters().send_received;

        if (kind % 4 == 0 && relay.state == SKIFF_RELAY_IDLE) {
            message = Bytes(1 + input.take<uint16_t>() % 3000);
            skiff_relay_begin(&relay, static_cast<skiff_relay_role>(kind / 4 % 3), message.data(),
                              message.size());
        } else if (kind % 4 == 1) {
            relay_take(&relay, false, input.payload(MTU));
        } else {
            stranger.send((kind % 4 == 2 ? good : input.bytes(1)) +
                          input.payload(MTU - good.size()));
            node.progress();
            REQUIRE(kind % 4 != 2 || node.counters().send_received == before + 1);
        }
    }
    skiff_relay_cleanup(&relay);
    return 0;
}
