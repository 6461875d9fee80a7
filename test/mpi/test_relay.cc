// The broadcast's repair, among leaders on a network of the test's own. It needs no MPI.
#include "common/random.h"

extern "C" {
#include "mpi/coll/mcast/relay.h"
}

#include <gtest/gtest.h>

#include <deque>
#include <optional>

namespace
{

constexpr size_t CHUNK = 16;

struct Packet {
    skiff_relay_header_t header;
    Bytes data;
    bool by_multicast;
};

struct RelayCall {
    size_t root;
    size_t size;
    bool is_void = false; // the root sends an empty message instead
};

// Percentages.
struct Weather {
    unsigned loss;
    unsigned repeats;
    unsigned reordering;
    unsigned stalls; // of link packets, which then move only while both ends are in a call
};

class Ring;

struct Leader {
    Ring *ring;
    size_t place;
    skiff_relay_t relay;
    std::deque<Packet> inbox;
    std::optional<Packet> stalled[2]; // by path
    Bytes buffer;
    size_t calls_done;
    bool in_call;
    size_t packets_sent;
    size_t bytes_sent;
};

class Ring
{
public:
    Ring(Random &dice, size_t count, Weather conditions)
        : leaders(count), weather(conditions), random_(dice)
    {
        static const skiff_relay_ops_t ops = {send, is_idle};

        for (size_t place = 0; place < count; place++) {
            leaders[place].ring = this;
            leaders[place].place = place;
            skiff_relay_init(&leaders[place].relay, &ops, &leaders[place], 7, CHUNK);
        }
    }

    ~Ring()
    {
        for (Leader &leader : leaders) {
            skiff_relay_cleanup(&leader.relay);
        }
    }

    Ring(const Ring &) = delete;
    Ring &operator=(const Ring &) = delete;

    // What a leader does in one turn of a wait. Between calls it does nothing at all.
    void turn(Leader &leader)
    {
        if (!leader.in_call && leader.calls_done == calls.size()) {
            return;
        }
        if (!leader.in_call) {
            begin(leader, calls[leader.calls_done]);
        }
        listen(leader);
        for (auto path : {SKIFF_RELAY_NEXT, SKIFF_RELAY_PREVIOUS}) {
            if (leader.stalled[path] && neighbour(leader, path).in_call) {
                post(neighbour(leader, path), *std::exchange(leader.stalled[path], std::nullopt));
            }
        }
        if (skiff_relay_step(&leader.relay) == SKIFF_RELAY_IDLE) {
            RelayCall call = calls[leader.calls_done];

            wrong += call.is_void ? leader.relay.size != 0
                                  : leader.buffer != pattern(call.size, leader.calls_done);
            leader.calls_done++;
            leader.in_call = false;
        }
    }

    static void listen(Leader &leader)
    {
        for (const Packet &packet : std::exchange(leader.inbox, {})) {
            skiff_relay_input(&leader.relay, packet.by_multicast, &packet.header,
                              packet.data.data(), packet.data.size());
        }
    }

    // Those that have made all calls are gone, so this fails if one of them is still needed.
    testing::AssertionResult finishes()
    {
        std::vector<unsigned> pace(leaders.size());

        std::generate(pace.begin(), pace.end(), [&] { return 100U >> random_.between(0, 4); });
        for (size_t left = 20000 * (calls.size() - leaders[0].calls_done + 1); left != 0; left--) {
            bool all_done = true;

            for (Leader &leader : leaders) {
                if (random_.percent(pace[leader.place])) {
                    turn(leader);
                }
                all_done &= leader.calls_done == calls.size();
            }
            if (all_done) {
                return testing::AssertionResult(wrong == 0) << wrong << " results are wrong";
            }
        }
        return testing::AssertionFailure() << "a leader is stranded";
    }

    std::vector<Leader> leaders;
    std::vector<RelayCall> calls;
    Weather weather;
    size_t wrong = 0;

private:
    Leader &neighbour(const Leader &leader, skiff_relay_path path)
    {
        return leaders[(leader.place + (path == SKIFF_RELAY_NEXT ? 1 : leaders.size() - 1)) %
                       leaders.size()];
    }

    void begin(Leader &leader, RelayCall call)
    {
        bool is_root = call.root == leader.place;
        bool is_last = call.root == neighbour(leader, SKIFF_RELAY_NEXT).place;

        leader.buffer = is_root ? pattern(call.size, leader.calls_done) : Bytes(call.size);
        leader.in_call = true;
        skiff_relay_begin(&leader.relay,
                          is_root   ? SKIFF_RELAY_ROOT
                          : is_last ? SKIFF_RELAY_LAST
                                    : SKIFF_RELAY_MEMBER,
                          leader.buffer.data(), is_root && call.is_void ? 0 : call.size);
    }

    void post(Leader &to, const Packet &packet)
    {
        size_t passed =
            random_.percent(weather.reordering) ? random_.between(0, to.inbox.size()) : 0;

        to.inbox.insert(to.inbox.end() - passed, packet);
    }

    // A copy may also turn up many rounds later.
    void multicast(const Leader &from, const Packet &packet)
    {
        for (Leader &to : leaders) {
            if (&to != &from && !random_.percent(weather.loss)) {
                post(to, packet);
            }
            if (&to != &from && random_.percent(weather.repeats)) {
                late_.emplace_back(&to, packet);
            }
        }
        while (!late_.empty() && random_.percent(50)) {
            std::swap(late_[random_.between(0, late_.size() - 1)], late_.back());
            post(*late_.back().first, late_.back().second);
            late_.pop_back();
        }
    }

    static bool send(void *arg, skiff_relay_path path, const skiff_relay_header_t *header,
                     const void *data, size_t length)
    {
        Leader &from = *static_cast<Leader *>(arg);
        Ring &ring = *from.ring;
        const auto *bytes = static_cast<const uint8_t *>(data);
        Packet packet = {*header, {bytes, bytes + length}, path == SKIFF_RELAY_GROUP};

        if (!is_idle(arg, path)) {
            return false;
        }
        from.packets_sent++;
        from.bytes_sent += sizeof(*header) + length;
        if (packet.by_multicast) {
            ring.multicast(from, packet);
        } else if (ring.random_.percent(ring.weather.stalls)) {
            from.stalled[path] = packet;
        } else {
            ring.post(ring.neighbour(from, path), packet);
        }
        return true;
    }

    static bool is_idle(void *arg, skiff_relay_path path)
    {
        Leader &leader = *static_cast<Leader *>(arg);

        return path == SKIFF_RELAY_GROUP
                   ? !leader.ring->random_.percent(leader.ring->weather.stalls / 2)
                   : !leader.stalled[path];
    }

    Random &random_;
    std::vector<std::pair<Leader *, Packet>> late_;
};

size_t any_size(Random &random)
{
    const size_t limits[] = {CHUNK, CHUNK, 4 * CHUNK, 3UL * SKIFF_RELAY_CHUNKS * CHUNK};

    return random.percent(10) ? CHUNK << random.between(0, 7)
                              : random.between(0, limits[random.between(0, 3)]);
}

} // namespace

TEST(Relay, IsRightInAnyWeatherAndNoLeaderThatHasReturnedIsNeededAgain)
{
    Random random;
    const unsigned shares[] = {0, 1, 10, 50, 100};

    for (int trial = 0; trial < 150; trial++) {
        auto share = [&] { return shares[random.between(0, 4)]; };
        Ring ring(random, random.between(2, 7), {share(), share() / 4, share(), share()});
        unsigned root_changes = share();
        bool small = random.percent(40);
        size_t root = 0;

        for (int spell = 0; spell < 6; spell++) {
            for (size_t left = random.percent(50) ? 1 : random.between(1, small ? 100 : 8);
                 left != 0; left--) {
                root = random.percent(root_changes) ? random.between(0, ring.leaders.size() - 1)
                                                    : root;
                ring.calls.push_back({root, small ? CHUNK : any_size(random), random.percent(10)});
            }
            ASSERT_TRUE(ring.finishes()) << "trial " << trial << ", spell " << spell;
        }
    }
}

TEST(Relay, RepairsExactlyWhatMulticastDidNotBring)
{
    Random random;

    for (unsigned loss : {0, 100}) {
        Ring ring(random, 4, {loss, 0, 0, 0});

        ring.calls = {{0, 1}, {0, 100 * CHUNK}};
        ASSERT_TRUE(ring.finishes());
        EXPECT_EQ(ring.leaders[2].relay.chunks_heard, loss == 0 ? 101U : 0U);
        EXPECT_EQ(ring.leaders[2].relay.chunks_repaired, loss == 0 ? 0U : 101U);
    }
}

TEST(Relay, WithoutLossTheRootSendsTheSameToAnyNumberOfLeaders)
{
    Random random;

    for (size_t count : {4, 16, 64}) {
        Ring ring(random, count, {});

        ring.calls = {{0, 8}, {0, 10 * CHUNK}};
        while (ring.leaders.back().calls_done < 2 || ring.leaders[0].calls_done < 2) {
            for (Leader &leader : ring.leaders) {
                ring.turn(leader);
            }
        }

        // The small one and its copy; then the chunks, and word of their end.
        EXPECT_EQ(ring.leaders[0].packets_sent, 2 + 10 + 1U);
        EXPECT_EQ(ring.leaders[0].bytes_sent, 13 * sizeof(skiff_relay_header_t) + 16 + 10 * CHUNK);
    }
}

TEST(Relay, ALeaderThatHearsASmallMessageWaitsForNoOther)
{
    Random random;
    Ring ring(random, 8, {});

    ring.calls = {{0, 8}};
    ring.turn(ring.leaders[0]);
    ring.turn(ring.leaders[5]);
    EXPECT_EQ(ring.leaders[0].calls_done + ring.leaders[5].calls_done, 2U);
    EXPECT_TRUE(ring.finishes());
}

// The last leader only listens, as a rank does that waits for something else.
TEST(Relay, ARootThatRunsAheadIsHeldBackAndWhatIsKeptForLaterIsBounded)
{
    Random random;
    Ring ring(random, 12, {});
    Leader &late = ring.leaders.back();

    ring.calls.assign(2000, {0, CHUNK});
    for (int turn = 0; turn < 3000; turn++) {
        std::for_each(&ring.leaders[0], &late, [&](Leader &leader) { ring.turn(leader); });
        Ring::listen(late);
    }
    EXPECT_GT(ring.leaders[0].calls_done, size_t{SKIFF_RELAY_HORIZON});
    EXPECT_LE(ring.leaders[0].calls_done, 11U * (SKIFF_RELAY_WINDOW + 1));
    EXPECT_LT(late.relay.early_bytes,
              (SKIFF_RELAY_HORIZON + SKIFF_RELAY_WINDOW + 1) * (48 + CHUNK));
    EXPECT_TRUE(ring.finishes());
}

TEST(Relay, KeepsNoMoreEarlyMulticastThanItsLimit)
{
    Random random;
    Ring ring(random, 2, {});
    skiff_relay_t &relay = ring.leaders[1].relay;
    skiff_relay_header_t header = {7, 4000, relay.number + 1, SKIFF_RELAY_DATA, 0, 0};
    Bytes data(4000);

    for (int copy = 0; copy < 1000; copy++) {
        skiff_relay_input(&relay, true, &header, data.data(), data.size());
    }
    EXPECT_NEAR(relay.early_bytes, SKIFF_RELAY_EARLY_BYTES, 5000);
}

TEST(Relay, AMessageOfAnotherSizeOrAMalformedChunkIsAnErrorAndWritesNothing)
{
    const std::tuple<uint64_t, uint8_t, size_t> cases[] = {
        {CHUNK + 5, 0, CHUNK}, {CHUNK + 4, 2, CHUNK}, {CHUNK + 4, 64, CHUNK}, {CHUNK + 4, 1, 5}};
    Random random;

    for (auto [size, chunk, length] : cases) {
        Ring ring(random, 2, {});
        Leader &leader = ring.leaders[1];

        ring.calls = {{0, CHUNK + 4}};
        leader.inbox = {
            {{7, size, leader.relay.number, SKIFF_RELAY_DATA, chunk, 0}, Bytes(length, 1), true}};
        ring.turn(leader);
        EXPECT_EQ(leader.relay.state, SKIFF_RELAY_MISMATCH);
        EXPECT_EQ(leader.buffer, Bytes(CHUNK + 4));
    }
}
