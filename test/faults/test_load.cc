// Many endpoints, many senders and many messages. SKIFF_TEST_PERCENT scales the counts.
#include "calls.h"
#include "fixture.h"

#include <cstring>

namespace
{

// Numbered messages of mixed sizes. All of each is checked, and none needs making afresh.
class Stream
{
public:
    Stream(uct_ep_h ep, uint32_t name, size_t longest)
        : ep_(ep), name_(name), longest_(longest), noise_(pattern(longest + 256, name))
    {
    }

    // Sends up to so many, for as long as they are accepted.
    void push(size_t count)
    {
        for (ssize_t result = 0; count != 0 && result >= 0; count--) {
            size_t length = length_of(sent);

            result = length <= 200 ? ssize_t{uct_ep_am_short(ep_, Node::AM_ID, head(sent),
                                                             &noise_[sent % 256], length)}
                                   : uct_ep_am_bcopy(ep_, Node::AM_ID, pack, this, 0);
            sent += result >= 0;
            if (result < 0 && result != UCS_ERR_NO_RESOURCE) {
                throw UctError(static_cast<ucs_status_t>(result));
            }
        }
    }

    void take(const Bytes &message)
    {
        uint64_t expected = head(taken);

        if (message.size() != 8 + length_of(taken) || memcmp(message.data(), &expected, 8) != 0 ||
            memcmp(message.data() + 8, &noise_[taken % 256], message.size() - 8) != 0) {
            ADD_FAILURE() << "message " << taken << " of stream " << name_ << " is wrong";
            abort(); // it is deep in a callback, and millions would follow
        }
        taken++;
    }

    static uint8_t name_of(const Bytes &message) { return message.at(0); }

    size_t sent = 0;
    size_t taken = 0;

private:
    uint64_t head(size_t number) const { return number << 8 | name_; }

    size_t length_of(size_t number) const
    {
        uint64_t mixed = (number + name_) * 0x9e3779b97f4a7c15 >> 32;

        return mixed / 16 % (mixed % 16 == 0 ? longest_ - 7 : 240);
    }

    static size_t pack(void *buffer, void *arg)
    {
        const auto *self = static_cast<Stream *>(arg);
        uint64_t head = self->head(self->sent);
        size_t length = self->length_of(self->sent);

        memcpy(mempcpy(buffer, &head, 8), &self->noise_[self->sent % 256], length);
        return 8 + length;
    }

    uct_ep_h ep_;
    uint32_t name_;
    size_t longest_;
    Bytes noise_;
};

class Load : public FaultTest
{
protected:
    void stream(Node &from, Node &to)
    {
        streams.emplace_back(from.connect(to), streams.size(), from.attr.cap.am.max_bcopy);
        to.on_message = [this](const Bytes &message) {
            streams.at(Stream::name_of(message)).take(message);
        };
    }

    // Until each stream has carried so many. Only a minute with no arrival counts as a hang.
    void run(size_t each)
    {
        for (size_t taken = 0; taken < each * streams.size();) {
            size_t before = taken;

            wait_until([&] {
                taken = 0;
                for (Stream &stream : streams) {
                    stream.push(std::min(each - stream.sent, random.between(0, 300)));
                    taken += stream.taken;
                }
                for (size_t calls = random.between(1, 40); calls != 0; calls--) {
                    progress();
                }
                return taken != before;
            });
        }
        for (Node &node : nodes) {
            progress_until([&] { return uct_iface_flush(node.iface, 0, nullptr) == UCS_OK; });
        }
    }

    Random random;
    std::deque<Stream> streams;
};

class Churn : public FaultTest
{
protected:
    // Leaves messages, and gets and puts where there are any, under way.
    void stir(uct_ep_h ep, const Region &local, const Region &remote)
    {
        uct_iov_t iov = local.iov(0, SIZE);

        send(ep, Bytes(50));
        try_bcopy(ep, Bytes(900));
        if (is_rc() || is_hybrid()) {
            Completion &get = completions.emplace_back();
            Completion &put = completions.emplace_back();

            get.count = uct_ep_get_zcopy(ep, &iov, 1, remote.address(), remote.rkey, &get) ==
                        UCS_INPROGRESS;
            put.count = uct_ep_put_zcopy(ep, &iov, 1, remote.address(SIZE), remote.rkey, &put) ==
                        UCS_INPROGRESS;
        }
    }

    // Whatever was under way has let go of the buffer and the completions, which are freed.
    void expect_let_go(const Region &local)
    {
        for (const Completion &completion : completions) {
            EXPECT_TRUE(completion.done());
        }
        completions.clear();
        local.fill(Bytes(SIZE));
    }

    // A hub has so many visitors, and must still work after them.
    void serve(size_t visitors)
    {
        Node &hub = add_small(is_rc() ? Settings{{"RING_THRESH", "1"}} : Settings{});
        Region remote = hub.allocate(2 * SIZE);

        hub.on_message = [](const Bytes &) {};
        for (size_t round = 0; round < visitors; round++) {
            Node &visitor = add_small({{"LINGER", round % 2 == 0 ? "0" : "1ms"}});
            uct_ep_h back = hub.connect(visitor);

            visitor.on_message = hub.on_message;
            try_short(back, Bytes(8)); // some go in the handshake
            if (round % 3 != 0) {
                stir(visitor.connect(hub), visitor.allocate(SIZE), remote);
                flood(back, 200);
            }
            remove(visitor);
            completions.clear();
            hub.progress();
            hub.disconnect(back);
        }

        Node &last = add_small();
        ASSERT_EQ((send(last.connect(hub), Bytes(8)), flush(last.connect(hub))), UCS_OK);
        nodes.clear();
        logged(); // of what was cut short
    }

    static constexpr size_t SIZE = 8192;
    std::list<Completion> completions;
};

using Soak = Load;

} // namespace

TEST_P(Load, SixtyThreeSendersFloodOneReceiver)
{
    Node &receiver = add();

    while (streams.size() < 63) {
        stream(add_small(), receiver);
    }
    run(scaled(2000));
}

// Its faults are the device's options, and a link that drops now and then.
TEST_P(Soak, TenMillionMessagesAreNeitherLostNorRepeatedNorReordered)
{
    const Settings settings =
        is_rc() ? Settings{{"MAX_RINGS", "1"}, {"RING_IDLE", "4ms"}} : Settings{};
    Node *ends[] = {&add(settings), &add(settings), &add(settings)};
    size_t each = scaled(10000000) / 4;

    stream(*ends[0], *ends[1]);
    stream(*ends[1], *ends[0]);
    stream(*ends[2], *ends[0]);
    stream(*ends[2], *ends[1]);
    for (size_t part = 1; part <= 5; part++) {
        set_link(false);
        for (Stream &stream : streams) {
            stream.push(each / 5);
        }
        set_link(true);
        run(each * part / 5);
    }
    for (const Stream &stream : streams) {
        EXPECT_EQ(stream.taken, each);
    }
}

TEST_P(Churn, EndpointsGoWithTrafficInFlight)
{
    Node &a = add();
    Node &b = add();
    Region local = a.allocate(SIZE);
    Region remote = b.allocate(2 * SIZE);
    uct_ep_h lasting = a.connect(b);

    b.on_message = [](const Bytes &) {};
    remote.fill(Bytes(SIZE, 1));
    for (size_t round = 0; round < scaled(5000); round++) {
        uct_ep_h ep = a.connect(b);

        stir(ep, local, remote);
        a.disconnect(ep);
        expect_let_go(local);
        ASSERT_EQ(flush(lasting), UCS_OK);
        send(lasting, Bytes(8));
        ASSERT_EQ(flush(lasting), UCS_OK);
        ASSERT_TRUE(local.contents(0, SIZE) == Bytes(SIZE)) << "a get has landed late";
    }
}

// A visitor that goes in mid-handshake has its place for CONNECT_TIMEOUT, so each hub gets only
// 100.
TEST_P(Churn, InterfacesGoWithTrafficInFlightBothWays)
{
    Holdings before;

    serve(1);
    before = holdings();
    for (size_t left = scaled(2000); left != 0; left -= std::min<size_t>(left, 100)) {
        serve(std::min<size_t>(left, 100));
    }
    expect_no_leak(before);
}

SKIFF_ON_ALL_TRANSPORTS(Load);
SKIFF_ON_ALL_TRANSPORTS(Soak);
SKIFF_ON_ALL_TRANSPORTS(Churn);
