// A connected peer that writes anything to its ring, and sends anything beside it. Under skiff-sim.
#include "input.h"
#include "uct/rc/raw_peer.h"
#include "uct/rc/record.h"

#include <utility>

namespace
{

constexpr size_t LONGEST = 300;

class Session
{
public:
    explicit Session(Node &node) : node_(node), peer_(node)
    {
        node.on_message = [](const Bytes &) {};
        peer_.timeout = 1;
        peer_.connect();
        peer_.send(SKIFF_RC_AM + Node::AM_ID);
        grant_ = from_bytes<skiff_rc_grant_t>(peer_.receive(SKIFF_RC_GRANT));
        skiff_ring_init(&ring_, grant_.size, grant_.max_length, grant_.ordered != 0);
        node.on_message = [](const Bytes &message) { REQUIRE(message.size() <= LONGEST); };
        ep_ = node.connect(peer_.address());
    }

    ~Session()
    {
        node_.disconnect(ep_);
        node_.errors.clear();
    }

    Session(const Session &) = delete;
    Session &operator=(const Session &) = delete;

    // Returns false once the connection has ended.
    bool step(Input &input)
    {
        auto kind = input.take<uint8_t>();
        auto header = input.take<skiff_rc_header_t>();
        Bytes payload = input.payload(LONGEST);
        bool noisy = kind % 4 == 2 && kind / 16 == 0;
        bool lives = true;

        // Most steps get one field at a time wrong, or the connection would not last.
        header.seq = kind / 16 == 15 ? header.seq : peer_.seq;
        header.length = kind / 16 == 14 ? header.length : payload.size();
        header.type = kind / 16 >= 12 ? header.type : SKIFF_RC_AM + Node::AM_ID;
        switch (kind % 4 == 2 && !noisy ? 1 : kind % 4) {
        case 0:
            peer_.seq++;
            payload = to_bytes(header) + payload;
            payload.resize(kind / 16 == 11 ? 1 + kind / 4 % 4 : payload.size());
            lives = peer_.send_bytes(payload);
            break;
        case 1:
            lives = write_record(header, payload);
            break;
        case 2:
            lives = peer_.write(grant_.address + header.ring_ack % (grant_.size - LONGEST - 8),
                                grant_.rkey, to_bytes(header) + payload);
            break;
        default: // so that acknowledgements and rings from the peer have something to act on
            lives = answers_++ > 20 ||
                    uct_ep_am_short(ep_, Node::AM_ID, 0, nullptr, 0) >= UCS_ERR_NO_RESOURCE;
        }
        node_.progress();

        // A ring that holds noise delivers no more, and the raw peer posts no further receives.
        return lives && !noisy && ++steps_ < 600;
    }

private:
    bool write_record(skiff_rc_header_t header, const Bytes &payload)
    {
        size_t offset =
            skiff_ring_offset(&ring_, position_) + skiff_ring_write_offset(ring_.ordered);

        position_ = skiff_ring_advance(&ring_, position_, payload.size());
        peer_.seq++;
        return peer_.write(grant_.address + offset, grant_.rkey,
                           frame_record(ring_.ordered, header, payload));
    }

    Node &node_;
    RawPeer peer_;
    uct_ep_h ep_ = nullptr;
    skiff_rc_grant_t grant_ = {};
    skiff_ring_t ring_ = {};
    uint16_t position_ = 0;
    unsigned answers_ = 0;
    unsigned steps_ = 0;
};

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Node &node = *new Node("skiff_rc", {{"RING_THRESH", "1"},
                                               {"RING_SIZE", "4k"},
                                               {"RING_MAX_MSG", std::to_string(LONGEST)},
                                               {"SEG_SIZE", std::to_string(LONGEST)},
                                               {"RING_IDLE", "100ms"},
                                               {"RETRY_COUNT", "0"},
                                               {"TIMEOUT", "1ms"},
                                               {"MAX_RINGS", "1000"}});
    static Session *session; // it goes on into the next input, since connecting is slow

    for (Input input(data, size); !input.empty();) {
        session = session != nullptr ? session : new Session(node);
        if (!session->step(input)) {
            delete std::exchange(session, nullptr);
            break;
        }
    }
    return 0;
}
