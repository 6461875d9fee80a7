// The UD window, between two ends on a network of the test's own, with a clock of its own.
#include "common/random.h"

extern "C" {
#include "uct/ud/window.h"
}

#include <gtest/gtest.h>

#include <deque>
#include <functional>
#include <list>
#include <map>

namespace
{

constexpr skiff_ud_limits_t LIMITS = {128, 100, 20000000};
constexpr uint32_t SECOND = 1000000;

struct Packet {
    skiff_ud_control_t wire; // of a data packet, only the header
    uint64_t number;         // its payload

    bool is_data() const { return (wire.header.word & SKIFF_UD_DATA) != 0; }
};

struct Buffer : skiff_ud_packet_t {
    Packet packet;
};

// Does with a window what the transport does, and counts.
struct End {
    End() { skiff_ud_window_init(&window, &LIMITS); }
    End(const End &) = delete;
    End &operator=(const End &) = delete;

    ~End()
    {
        release(skiff_ud_window_ack(&window, &LIMITS, window.next_seq));
        release(window.held);
    }

    static void release(skiff_ud_packet_t *list)
    {
        while (list != nullptr) {
            delete static_cast<Buffer *>(std::exchange(list, list->next));
        }
    }

    void control(skiff_ud_type type, skiff_ud_probe_t probe = {})
    {
        Packet packet = {{{type, 0, 0}, probe, {}}, 0};

        skiff_ud_window_describe(&window, &packet.wire);
        controls++;
        transmit(packet);
    }

    void send(uint32_t now)
    {
        auto *buffer = new Buffer{{}, {{{SKIFF_UD_DATA, 0, 0}, {}, {}}, sent++}};

        if (skiff_ud_window_send(&window, buffer, &buffer->packet.wire.header)) {
            buffer->packet.wire.header.word |= SKIFF_UD_ASK;
        }
        transmit(buffer->packet);
        if (window.next_seq % SKIFF_UD_PROBE_INTERVAL == 0) {
            control(SKIFF_UD_PROBE, skiff_ud_window_probe(&window, now));
        }
    }

    void receive_data(const Packet &packet)
    {
        auto *buffer = new Buffer{{}, packet};

        buffer->seq = packet.wire.header.seq;
        if (!skiff_ud_window_is_next(&window, buffer->seq)) {
            if (skiff_ud_window_hold(&window, buffer) != SKIFF_UD_HELD) {
                delete buffer;
            }
            control(SKIFF_UD_ACK);
            return;
        }
        while (buffer != nullptr) {
            misordered += buffer->packet.number != delivered++;
            delete buffer;
            buffer = static_cast<Buffer *>(skiff_ud_window_accept(&window));
        }
        if ((packet.wire.header.word & SKIFF_UD_ASK) != 0) {
            control(SKIFF_UD_ACK);
        }
    }

    void receive(const Packet &packet, uint32_t now)
    {
        if (packet.is_data() || packet.wire.header.word == SKIFF_UD_PROBE) {
            release(skiff_ud_window_ack(&window, &LIMITS, packet.wire.header.ack));
            if (!packet.is_data()) {
                control(full ? SKIFF_UD_FULL : SKIFF_UD_ECHO, packet.wire.probe);
            } else if (!full) {
                receive_data(packet);
            }
            return;
        }

        skiff_ud_news_t news = skiff_ud_window_read(&window, &LIMITS, &packet.wire, now);
        release(news.acknowledged);
        backoffs += news.backed_off;
        for (skiff_ud_packet_t *lost = nullptr;
             (lost = skiff_ud_window_next_lost(&window, lost)) != nullptr; resent++) {
            static_cast<Buffer *>(lost)->packet.wire.header.word |= SKIFF_UD_ASK;
            skiff_ud_window_stamp(&window, lost);
            transmit(static_cast<Buffer *>(lost)->packet);
        }
    }

    void tick(uint32_t now)
    {
        while (sent < to_send && skiff_ud_window_has_room(&window)) {
            send(now);
        }
        owed_since = window.owes_ack ? owed_since : now;
        if (window.owes_ack && now - owed_since >= 30) {
            control(SKIFF_UD_ACK);
        }
        if (skiff_ud_window_awaits(&window)) {
            skiff_ud_alarm alarm = skiff_ud_window_tick(&window, &LIMITS, now);

            gave_up |= alarm == SKIFF_UD_GIVE_UP;
            if (alarm == SKIFF_UD_SEND_PROBE) {
                timeouts++;
                control(SKIFF_UD_PROBE, skiff_ud_window_probe(&window, now));
            }
        }
    }

    bool is_done() const { return sent == to_send && window.in_flight == 0; }

    skiff_ud_window_t window = {};
    std::function<void(const Packet &)> transmit;
    uint64_t to_send = 0;
    uint64_t sent = 0;
    uint64_t delivered = 0;
    uint64_t misordered = 0;
    uint64_t resent = 0;
    uint64_t controls = 0;
    uint64_t timeouts = 0;
    uint64_t backoffs = 0;
    uint32_t owed_since = 0;
    bool full = false;
    bool gave_up = false;
};

class Window : public testing::Test
{
protected:
    Window() { connect(a, b); }

    void carry(End &to, const Packet &packet)
    {
        for (uint32_t delay : fate(to, packet)) {
            flying.emplace(elapsed + delay, std::pair(&to, packet));
        }
    }

    void connect(End &one, End &other)
    {
        one.transmit = [&](const Packet &packet) { carry(other, packet); };
        other.transmit = [&](const Packet &packet) { carry(one, packet); };
        ends.push_back(&one);
        ends.push_back(&other);
    }

    uint32_t now() const { return static_cast<uint32_t>(elapsed) - 1024; } // it soon wraps

    void step(uint32_t length = 1)
    {
        elapsed += length;
        while (!flying.empty() && flying.begin()->first <= elapsed) {
            auto [to, packet] = flying.extract(flying.begin()).mapped();

            to->receive(packet, now());
        }
        for (End *end : ends) {
            end->tick(now());
        }
    }

    // Until all is acknowledged. It also checks what was delivered.
    void finish()
    {
        uint64_t limit = elapsed + 30ULL * SECOND;

        while (!std::all_of(ends.begin(), ends.end(), std::mem_fn(&End::is_done))) {
            step(flying.empty() ? 32 - elapsed % 32 : 1);
            ASSERT_LT(elapsed, limit);
        }
        for (size_t i = 0; i < ends.size(); i++) {
            EXPECT_EQ(ends[i]->delivered, ends[i ^ 1]->to_send);
            EXPECT_EQ(ends[i]->misordered, 0U);
            EXPECT_FALSE(ends[i]->gave_up);
        }
    }

    // Loses the first transmission of these messages of a's.
    void lose(std::vector<uint64_t> numbers)
    {
        fate = [this, numbers](End &to, const Packet &packet) mutable {
            auto found = std::find(numbers.begin(), numbers.end(), packet.number);

            if (&to != &b || !packet.is_data() || found == numbers.end()) {
                return Delays{5};
            }
            numbers.erase(found);
            return Delays{};
        };
    }

    // Each is a copy that arrives.
    using Delays = std::vector<uint32_t>;
    std::function<Delays(End &, const Packet &)> fate = [](End &, const Packet &) {
        return Delays{5};
    };

    End a;
    End b;
    std::vector<End *> ends;
    std::multimap<uint64_t, std::pair<End *, Packet>> flying;
    uint64_t elapsed = 0;
};

} // namespace

TEST_F(Window, DeliversAllOnceAndInOrderUnderAnyLossRepetitionAndDelay)
{
    Random random;

    a.window.stamp = b.window.stamp = UINT32_MAX - 1000;
    for (int spell = 0; spell < 60 && !HasFailure(); spell++) {
        unsigned loss = random.between(0, 50);
        unsigned repeats = random.between(0, 30);
        size_t jitter = 1U << random.between(0, 9);

        fate = [&](End &, const Packet &) {
            Delays delays(random.percent(loss) ? 0 : 1 + random.percent(repeats));

            std::generate(delays.begin(), delays.end(), [&] { return random.between(1, jitter); });
            return delays;
        };
        a.to_send += random.between(0, 600);
        b.to_send += random.between(0, 600);
        finish();
    }
    EXPECT_GT(a.resent, 0U);
}

TEST_F(Window, RecoversFromALossOnEitherSideOfTheWrap)
{
    uint64_t first_after_wrap = 0U - SKIFF_UD_FIRST_SEQ;

    lose({first_after_wrap - 1, first_after_wrap, first_after_wrap + 2});
    a.to_send = 1000;
    finish();
    EXPECT_LT(a.window.next_seq, 1000U);
    EXPECT_EQ(a.resent, 3U);
}

TEST_F(Window, WithoutLossOpensFullyAndResendsNothing)
{
    a.to_send = 10000;
    finish();
    EXPECT_EQ(a.window.size, LIMITS.max_window);
    EXPECT_EQ(a.resent + a.timeouts + a.backoffs, 0U);
    EXPECT_LT(b.controls, a.to_send / 10);
}

TEST_F(Window, AcknowledgementsRideOnTheDataOfAPingPong)
{
    for (a.to_send = 1; b.delivered < 200; step()) {
        b.to_send = b.delivered;
        a.to_send = a.delivered + 1;
    }
    EXPECT_EQ(a.controls + b.controls, 0U);
    EXPECT_LE(a.window.in_flight, 1);
}

TEST_F(Window, ResendsOnlyWhatWasLostAndWaitsForNoTimeout)
{
    lose({500, 503, 510});
    a.to_send = 2000;
    finish();
    EXPECT_EQ(a.resent, 3U);
    EXPECT_EQ(a.timeouts, 0U);
    EXPECT_EQ(a.backoffs, 1U);
}

TEST_F(Window, FindsALostLastPacketByTimeout)
{
    lose({9});
    a.to_send = 10;
    finish();
    EXPECT_EQ(std::pair(a.resent, a.timeouts), std::pair(1UL, 1UL));
}

TEST_F(Window, TheTimeoutFollowsTheRoundTripUpAndDown)
{
    for (uint32_t delay : {5, 3000, 20}) {
        fate = [=](End &, const Packet &) { return Delays{delay}; };
        a.to_send += 20000;
        finish();
        EXPECT_GT(skiff_ud_window_timeout(&a.window, &LIMITS), 2 * delay * 9 / 10);
        EXPECT_LT(skiff_ud_window_timeout(&a.window, &LIMITS), 3 * delay + 2 * LIMITS.min_timeout);
    }
    EXPECT_EQ(a.resent + a.backoffs, 0U); // though it timed out when the delay grew
    EXPECT_GT(a.timeouts, 0U);
}

// The receivers share a port that takes a packet each microsecond, and has room for 200.
TEST_F(Window, BacksOffUnderIncast)
{
    std::list<End> senders(16);
    std::list<End> receivers;
    uint64_t port_free_at = 0;
    uint64_t resent = 0;

    for (End &sender : senders) {
        connect(sender, receivers.emplace_back());
        sender.to_send = 3000;
    }
    fate = [&](End &to, const Packet &) {
        port_free_at = std::max(port_free_at, elapsed);
        if (to.to_send != 0) {
            return Delays{5};
        }
        return port_free_at - elapsed >= 200
                   ? Delays{}
                   : Delays{static_cast<uint32_t>(++port_free_at - elapsed)};
    };
    finish();
    for (const End &sender : senders) {
        resent += sender.resent;
        EXPECT_GT(sender.backoffs, 0U);
    }
    EXPECT_LT(resent, 16 * 3000 / 20);
    EXPECT_LT(elapsed, 16 * 3000 * 3 / 2);
}

TEST_F(Window, GivesUpASilentPeerAfterItsPatienceAndNotBefore)
{
    fate = [](End &, const Packet &) { return Delays{}; };
    for (a.to_send = 1; !a.gave_up; step(1000)) {
        ASSERT_LT(elapsed, LIMITS.patience + SECOND);
    }
    EXPECT_GE(elapsed, LIMITS.patience);
    EXPECT_LT(a.timeouts, 200U);
}

TEST_F(Window, WaitsForHoursOnAPeerThatIsFullAndResendsNothingMeanwhile)
{
    b.full = true;
    for (a.to_send = 100; elapsed < 2ULL * 3600 * SECOND;) {
        step(SECOND / 10);
    }
    EXPECT_EQ(a.resent, 0U);
    EXPECT_LE(a.timeouts, 2 * 3600 * 4U);
    b.full = false;
    finish();
}

TEST_F(Window, GivesUpAPeerThatAnswersWhenNoDataGetsThrough)
{
    fate = [](End &, const Packet &packet) { return packet.is_data() ? Delays{} : Delays{5}; };
    for (a.to_send = 1; !a.gave_up; step(200)) {
        ASSERT_LT(elapsed, LIMITS.patience + SECOND);
    }
    EXPECT_GE(elapsed, LIMITS.patience);
    EXPECT_LT(a.resent, 200U);
}

TEST_F(Window, AReceiverThatAwaitsAMissingPacketProbesLessAndLessOften)
{
    fate = [](End &, const Packet &packet) {
        return packet.is_data() && packet.number == 0 ? Delays{} : Delays{5};
    };
    for (a.to_send = 2; elapsed < 5 * SECOND;) {
        step(100);
    }
    EXPECT_NE(b.window.held, nullptr);
    EXPECT_LT(b.timeouts, 100U);
}

TEST_F(Window, ALinkThatReturnsJustInTimeLosesNothing)
{
    fate = [&](End &, const Packet &) {
        return elapsed < LIMITS.patience - SECOND / 3 ? Delays{} : Delays{5};
    };
    a.to_send = 100;
    finish();
}

TEST_F(Window, TimeInWhichThisProcessWasStoppedDoesNotCountAgainstThePeer)
{
    fate = [](End &, const Packet &) { return Delays{}; };
    a.to_send = 1;
    while (elapsed < SECOND) {
        step(1000);
    }
    step(600 * SECOND);
    step(2000);
    fate = [](End &, const Packet &) { return Delays{5}; };
    finish();
}

TEST_F(Window, IgnoresAnAcknowledgementOfWhatWasNeverSent)
{
    Packet forged = {{{SKIFF_UD_ACK, 0, SKIFF_UD_FIRST_SEQ + 4}, {}, {}}, 0};

    lose({0, 1, 2});
    a.to_send = 3;
    step();
    a.receive(forged, now());
    EXPECT_EQ(a.window.in_flight, 3);
    finish();
}
