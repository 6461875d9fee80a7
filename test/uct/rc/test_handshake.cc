// The handshake's state machine, over a network that loses, repeats and reorders.
#include "common/random.h"
#include "hello.h"

extern "C" {
#include "uct/rc/handshake.h"
}

#include <gtest/gtest.h>

#include <optional>

namespace
{

constexpr uint64_t MSEC = 1000000;
constexpr uint64_t PATIENCE = 600000 * MSEC;

struct End {
    std::optional<skiff_rc_handshake_t> state;
    std::vector<skiff_rc_hello_t> inbox;
    uint32_t connections = 0;

    void start(uint64_t now)
    {
        skiff_rc_handshake_init(&state.emplace(), ++connections, now, PATIENCE);
    }

    skiff_rc_hello_t hello() const
    {
        skiff_rc_hello_t packet = first_hello();

        skiff_rc_handshake_describe(&state.value(), &packet);
        return packet;
    }

    skiff_rc_verdict judge(const skiff_rc_hello_t &packet) const
    {
        return skiff_rc_handshake_judge(state ? &*state : nullptr, &packet);
    }

    // Returns whether it answers.
    bool take(const skiff_rc_hello_t &packet, uint64_t now)
    {
        skiff_rc_hello_t parsed;

        EXPECT_TRUE(skiff_rc_hello_parse(&packet, sizeof(packet), &parsed));
        if (judge(parsed) == SKIFF_RC_START) {
            start(now);
        }
        EXPECT_EQ(judge(parsed), SKIFF_RC_ADVANCE);
        return skiff_rc_handshake_advance(&state.value(), &parsed);
    }

    int level() const { return state ? state->level : -1; }
};

void step(End &end, End &peer, Random &random, unsigned loss, uint64_t now)
{
    bool sends = end.state && skiff_rc_handshake_tick(&*end.state, now) == SKIFF_RC_RESEND;

    if (!end.inbox.empty() && random.percent(40)) {
        auto packet =
            end.inbox.begin() + static_cast<long>(random.between(0, end.inbox.size() - 1));

        sends |= end.take(*packet, now);
        if (!random.percent(30)) {
            end.inbox.erase(packet);
        }
    }
    if (sends && !random.percent(loss)) {
        peer.inbox.push_back(end.hello());
    }
}

} // namespace

TEST(Handshake, EndsInOneConnectionWhoeverStartsAndWhateverIsLost)
{
    Random random;

    for (int round = 0; round < 2000; round++) {
        unsigned loss = random.between(0, 80);
        uint64_t second_starts = random.between(0, 40) * MSEC;
        End a;
        End b;

        a.start(0);
        for (uint64_t now = 0;
             a.level() != SKIFF_RC_ESTABLISHED || b.level() != SKIFF_RC_ESTABLISHED ||
             !a.inbox.empty() || !b.inbox.empty();
             now += 2 * MSEC) {
            if (!b.state && now >= second_starts && round % 2 == 0) {
                b.start(now);
            }
            step(a, b, random, loss, now);
            step(b, a, random, loss, now);
            ASSERT_LT(now, PATIENCE) << "round " << round;

            // Nobody sends to a queue pair that cannot receive yet.
            ASSERT_TRUE(a.level() != SKIFF_RC_ESTABLISHED || b.level() >= SKIFF_RC_CONNECTED);
            ASSERT_TRUE(b.level() != SKIFF_RC_ESTABLISHED || a.level() >= SKIFF_RC_CONNECTED);
        }
        ASSERT_EQ(a.connections + b.connections, 2U);
    }
}

TEST(Handshake, ANewerConnectionReplacesAnOlderOneButNotTheReverse)
{
    End a;
    End b;

    a.start(0);
    skiff_rc_hello_t old_hello = a.hello();
    b.take(old_hello, 0);
    skiff_rc_hello_t old_answer = b.hello();

    a.start(0);
    EXPECT_EQ(a.judge(old_answer), SKIFF_RC_STALE);
    EXPECT_EQ(b.judge(a.hello()), SKIFF_RC_START);
    b.take(a.hello(), 0);
    EXPECT_EQ(b.judge(old_hello), SKIFF_RC_IGNORE);
}

TEST(Handshake, ARefusalCountsOnlyForTheUnfinishedConnectionThatItNames)
{
    skiff_rc_hello_t refusal = first_hello();
    End a;

    refusal.refusal = SKIFF_RC_REFUSED_STALE;
    refusal.to_incarnation = 2;
    EXPECT_EQ(a.judge(refusal), SKIFF_RC_IGNORE);
    a.start(0);
    EXPECT_EQ(a.judge(refusal), SKIFF_RC_IGNORE);
    a.start(0);
    EXPECT_EQ(a.judge(refusal), SKIFF_RC_REFUSED);
    a.state.value().level = SKIFF_RC_ESTABLISHED;
    EXPECT_EQ(a.judge(refusal), SKIFF_RC_IGNORE);
}

TEST(Handshake, BacksOffAndGivesUpWhenItsPatienceIsOver)
{
    skiff_rc_handshake_t state;
    skiff_rc_timeout outcome;
    unsigned resends = 0;
    uint64_t now = 0;

    skiff_rc_handshake_init(&state, 1, 0, 5000 * MSEC);
    while ((outcome = skiff_rc_handshake_tick(&state, now += MSEC)) != SKIFF_RC_GIVE_UP) {
        resends += outcome == SKIFF_RC_RESEND;
        ASSERT_LT(now, 5400 * MSEC);
    }
    EXPECT_GE(now, 5000 * MSEC);
    EXPECT_GT(resends, 15U);
    EXPECT_LT(resends, 40U);
}

TEST(Hello, IsRefusedWhenCutShortOrOutOfRange)
{
    const skiff_rc_hello_t good = first_hello();
    skiff_rc_hello_t parsed;

    for (size_t length = 0; length <= sizeof(good); length++) {
        EXPECT_EQ(skiff_rc_hello_parse(&good, length, &parsed), length == sizeof(good));
    }
    for (auto spoil : {+[](skiff_rc_hello_t &hello) { hello.magic++; },
                       +[](skiff_rc_hello_t &hello) { hello.level = 3; },
                       +[](skiff_rc_hello_t &hello) { hello.level = SKIFF_RC_CONNECTED; },
                       +[](skiff_rc_hello_t &hello) { hello.incarnation = 0; },
                       +[](skiff_rc_hello_t &hello) { hello.window = 0; },
                       +[](skiff_rc_hello_t &hello) { hello.window++; },
                       +[](skiff_rc_hello_t &hello) { hello.reads = 0; },
                       +[](skiff_rc_hello_t &hello) { hello.qp_num = 1 << 24; }}) {
        skiff_rc_hello_t bad = good;

        spoil(bad);
        EXPECT_FALSE(skiff_rc_hello_parse(&bad, sizeof(bad), &parsed));
    }
}

TEST(Hello, OfAnotherVersionNeedsOnlyItsPrefix)
{
    skiff_rc_hello_t hello = first_hello();
    skiff_rc_hello_t parsed;

    hello.version = 9;
    ASSERT_TRUE(skiff_rc_hello_parse(&hello, SKIFF_RC_HELLO_PREFIX, &parsed));
    EXPECT_EQ(+parsed.version, 9);
}

TEST(Hello, CannotPutControlCharactersInALog)
{
    skiff_rc_hello_t hello = first_hello();
    skiff_rc_hello_t parsed;

    snprintf(hello.host, sizeof(hello.host), "a\n\033b");
    ASSERT_TRUE(skiff_rc_hello_parse(&hello, sizeof(hello), &parsed));
    EXPECT_STREQ(parsed.host, "a??b");
}

TEST(Deadline, ChargesAtMostAnEighthOfItsTimeOutForAStopOfAnyLength)
{
    skiff_deadline_t deadline = skiff_deadline(5, 8 * SKIFF_SEC);
    uint64_t now = 5 + 3600 * SKIFF_SEC;
    uint64_t resumed = now;

    while (!skiff_deadline_has_passed(&deadline, now)) {
        now += SKIFF_MSEC;
    }
    EXPECT_EQ(now - resumed, 7 * SKIFF_SEC);
}
