// Direct posting on mlx5, and its absence elsewhere.
#include "fixture.h"

namespace
{

class Direct : public RcTest
{
protected:
    static std::string why_verbs(const Node &node)
    {
        const char *reason = skiff_rc_iface_paths(node.iface).why_verbs;

        return reason != nullptr ? reason : "";
    }
};

using NoMlx5 = Direct;

} // namespace

TEST_F(Direct, IsTheDefault)
{
    Node &a = add();

    pass(a.connect(a), a);
    EXPECT_EQ(why_verbs(a), "");
    EXPECT_EQ(a.counters().direct_connections, 1U);
}

TEST_F(Direct, GivesWayToASettingThatRulesItOutUnlessItIsInsistedOn)
{
    for (const auto &setting : Settings{{"THREAD_DOMAIN", "n"}, {"CONNECT", "rdmacm"}}) {
        Node &a = add({setting});

        pass(a.connect(a), a);
        EXPECT_EQ(a.counters().direct_connections, 0U);
        EXPECT_TRUE(
            contains(why_verbs(a), "UCX_SKIFF_RC_" + setting.first + " is " + setting.second));

        EXPECT_THROW(add({setting, {"DIRECT", "y"}}), UctError);
        EXPECT_TRUE(contains(logged(), why_verbs(a)));
    }
}

TEST_F(Direct, TalksToAnEndThatPostsThroughVerbs)
{
    Node *ends[] = {&add({{"DIRECT", "y"}}), &add({{"DIRECT", "n"}})};

    EXPECT_EQ(why_verbs(*ends[1]), "UCX_SKIFF_RC_DIRECT is n");
    for (size_t from = 0; from < 2; from++) {
        Node &to = *ends[1 - from];
        uct_ep_h ep = ends[from]->connect(to);

        for (size_t length : {8, 24, 25, 200, 1000, 8000}) {
            pass(ep, to, length);
        }
        earn_ring(ep, *ends[from], to);
        for (size_t length : {8, 16, 17, 208, 209, 1000, 8000}) {
            pass(ep, to, length);
        }
    }
}

// The QPs share a doorbell register, and their WQEs of 1 to 4 blocks wrap at every offset.
TEST_F(Direct, PostsToSeveralPeersInTurnThroughShortQueues)
{
    Node &hub = add({{"TX_QUEUE_LEN", "8"}});
    Node *peers[] = {&add(), &add(), &add({{"FAST_PATH", "n"}})};
    uct_ep_h eps[] = {hub.connect(*peers[0]), hub.connect(*peers[1]), hub.connect(*peers[2])};
    std::deque<Bytes> sent[3];
    Random random;

    for (size_t number = 0; number < 3000; number++) {
        size_t peer = random.between(0, 2);

        send(eps[peer], sent[peer].emplace_back(pattern(random.between(8, 230), number)));
    }
    for (size_t peer = 0; peer < 3; peer++) {
        progress_until([&] { return peers[peer]->received.size() == sent[peer].size(); });
        EXPECT_TRUE(peers[peer]->received == sent[peer]);
    }
}

// Each peer leaves CQEs of its messages behind, and each of those holds one of the SRQ's buffers.
TEST_F(Direct, AnSrqOutlastsManyConnectionsThatEndWithMessagesUnread)
{
    Node &hub = add({{"RX_QUEUE_LEN", "32"}, {"WINDOW", "128"}, {"FAST_PATH", "n"}});

    for (int peer = 0; peer < 6; peer++) {
        Node &spoke = add();
        uct_ep_h ep = spoke.connect(hub);

        pass(ep, hub);
        for (size_t number = 0; number < 20; number++) {
            ASSERT_EQ(try_short(ep, pattern(40, number)), UCS_OK);
        }
        remove(spoke);
        expect_numbered(hub, 20, 40);
    }
}

TEST_F(NoMlx5, VerbsPostsAndInsistingOnDirectIsRefusedWithTheReason)
{
    std::string reason = why_verbs(add());

    EXPECT_TRUE(contains(reason, "mlx5"));
    EXPECT_THROW(add({{"DIRECT", "y"}}), UctError);
    EXPECT_TRUE(contains(logged(), reason + ": set UCX_SKIFF_RC_DIRECT=try"));
}
