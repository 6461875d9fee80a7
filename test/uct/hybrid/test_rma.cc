// Puts, gets and atomics to peers on UD, and across changes of path.
#include "fixture.h"

#include <algorithm>

namespace
{

constexpr size_t SIZE = 600000;

class HybridRma : public HybridTest
{
protected:
    void open(const Settings &settings)
    {
        a = &add(settings);
        b = &add(settings);
        ep = a->connect(*b);
        local = a->allocate(SIZE);
        remote = b->allocate(SIZE, UCT_MD_MEM_ACCESS_ALL);
    }

    ucs_status_t transfer(bool get, size_t length, uct_completion_t *comp, size_t offset = 0) const
    {
        uct_iov_t iov = local.iov(offset, length);

        return (get ? uct_ep_get_zcopy : uct_ep_put_zcopy)(ep, &iov, 1, remote.address(offset),
                                                           remote.rkey, comp);
    }

    // Only the origin progresses.
    ucs_status_t alone(const std::function<ucs_status_t(uct_completion_t *)> &operation) const
    {
        Completion done;
        ucs_status_t status = UCS_OK;

        wait_until(
            [&] { return a->progress(), (status = operation(&done)) != UCS_ERR_NO_RESOURCE; });
        wait_until([&] { return status != UCS_INPROGRESS || (a->progress(), done.done()); });
        return status == UCS_INPROGRESS ? done.status : status;
    }

    ucs_status_t flush_alone() const
    {
        return alone([&](auto *comp) { return uct_ep_flush(ep, 0, comp); });
    }

    uint64_t fetch(uct_atomic_op_t opcode, uint64_t value) const
    {
        uint64_t old = 0;

        EXPECT_EQ(alone([&](auto *comp) {
                      return uct_ep_atomic64_fetch(ep, opcode, value, &old, remote.address(),
                                                   remote.rkey, comp);
                  }),
                  UCS_OK);
        return old;
    }

    bool has_atomics() const { return (a->attr.cap.flags & UCT_IFACE_FLAG_ATOMIC_DEVICE) != 0; }

    const Settings on_ud = {{"MAX_QPS", "0"}};
    Node *a = nullptr;
    Node *b = nullptr;
    uct_ep_h ep = nullptr;
    Region local = {};
    Region remote = {};
};

} // namespace

TEST_F(HybridRma, PutsAndGetsOfEverySizeEndOverUdWhileTheTargetComputes)
{
    open(on_ud);
    for (size_t length : {1UL, 1000UL, 4064UL, 4065UL, 9000UL, 65536UL, 65537UL, SIZE}) {
        length = std::min(length, a->attr.cap.put.max_zcopy);
        local.fill(pattern(length, length));
        ASSERT_EQ(alone([&](auto *comp) { return transfer(false, length, comp); }), UCS_OK);
        ASSERT_EQ(flush_alone(), UCS_OK);
        ASSERT_TRUE(remote.contents(0, length) == pattern(length, length)) << length;

        remote.fill(pattern(length, 1));
        ASSERT_EQ(alone([&](auto *comp) { return transfer(true, length, comp); }), UCS_OK);
        ASSERT_TRUE(local.contents(0, length) == pattern(length, 1)) << length;
    }
    EXPECT_EQ(a->counters().connections, 0U);
}

TEST_F(HybridRma, BufferedPutsAndGetsTakeAWholeSegment)
{
    open(on_ud);

    Bytes data = pattern(a->attr.cap.put.max_bcopy, 1);
    Bytes got;
    ASSERT_EQ(uct_ep_put_bcopy(ep, pack_bytes, &data, remote.address(3), remote.rkey),
              static_cast<ssize_t>(data.size()));
    ASSERT_EQ(alone([&](auto *comp) {
                  return uct_ep_get_bcopy(ep, unpack_bytes, &got, data.size(), remote.address(3),
                                          remote.rkey, comp);
              }),
              UCS_OK);
    EXPECT_EQ(got, data);
}

TEST_F(HybridRma, EachAtomicWorksOverUd)
{
    uint64_t old = 0;

    open(on_ud);
    if (!has_atomics()) {
        GTEST_SKIP() << "the device has no atomics";
    }
    EXPECT_EQ(uct_ep_atomic64_post(ep, UCT_ATOMIC_OP_ADD, 12, remote.address(), remote.rkey),
              UCS_OK);
    EXPECT_EQ(fetch(UCT_ATOMIC_OP_OR, 3), 12U);
    EXPECT_EQ(fetch(UCT_ATOMIC_OP_AND, 6), 15U);
    EXPECT_EQ(fetch(UCT_ATOMIC_OP_XOR, 5), 6U);
    EXPECT_EQ(fetch(UCT_ATOMIC_OP_SWAP, 40), 3U);
    EXPECT_EQ(alone([&](auto *comp) {
                  return uct_ep_atomic_cswap64(ep, 40, 41, remote.address(), remote.rkey, &old,
                                               comp);
              }),
              UCS_OK);
    EXPECT_EQ(old, 40U);
    EXPECT_EQ(fetch(UCT_ATOMIC_OP_ADD, 0), 41U);
    EXPECT_EQ(uct_ep_atomic64_post(ep, UCT_ATOMIC_OP_ADD, 1, remote.address(4), remote.rkey),
              UCS_ERR_INVALID_PARAM);
    EXPECT_TRUE(contains(logged(), "a multiple of 8"));
}

TEST_F(HybridRma, AFenceKeepsAPutBehindAGetAndAFlushWaitsForBoth)
{
    const uint64_t word = 0;
    Completion got;

    open(on_ud);

    size_t length = std::min(SIZE, a->attr.cap.get.max_zcopy);
    remote.fill(Bytes(length, 7));
    ASSERT_EQ(transfer(true, length, &got), UCS_INPROGRESS);
    uct_ep_fence(ep, 0);
    ASSERT_EQ(retry([&] {
                  return uct_ep_put_short(ep, &word, sizeof(word), remote.address(length - 8),
                                          remote.rkey);
              }),
              UCS_OK);
    ASSERT_EQ(flush(ep), UCS_OK);
    EXPECT_TRUE(got.done());
    EXPECT_TRUE(local.contents(0, length) == Bytes(length, 7));
    EXPECT_EQ(remote.contents(length - 8, 8), Bytes(8));
}

TEST_F(HybridRma, LargeTransfersGetTheirPeerPromotedAndGoOnByRc)
{
    open({});

    size_t length = std::min(SIZE, a->attr.cap.get.max_zcopy);
    for (uint64_t round = 0; a->counters().gets < 3; round++) {
        remote.fill(pattern(length, round));
        ASSERT_EQ(finish([&](auto *comp) { return transfer(true, length, comp); }), UCS_OK);
        ASSERT_TRUE(local.contents(0, length) == pattern(length, round));
    }
    EXPECT_GT(a->counters().ud_rma, 0U);
}

TEST_F(HybridRma, AStreamOfPutsThatKeepsItsWindowFullIsPromotedToo)
{
    std::deque<Completion> puts;

    open({{"UD_WINDOW", "4"}});
    progress_until([&] {
        ucs_status_t status = transfer(false, 8000, &puts.emplace_back());

        puts.back().count = status == UCS_INPROGRESS;
        return a->counters().puts != 0;
    });
    ASSERT_EQ(flush(ep), UCS_OK);
    EXPECT_TRUE(std::all_of(puts.begin(), puts.end(), [](auto &put) { return put.done(); }));
}

TEST_F(HybridRma, ABadKeyFailsBothEndsWithItsCauseAndWritesNothing)
{
    for (bool get : {false, true}) {
        open(on_ud);
        local.fill(Bytes(64, 1));
        remote.rkey ^= 0x7700;
        finish([&](auto *comp) { return transfer(get, 64, comp); });
        EXPECT_NE(flush(ep), UCS_OK);
        progress_until([&] { return a->errors.count(ep) == 1; });
        EXPECT_TRUE(contains(logged(), "a peer's access to"));
        EXPECT_EQ(remote.contents(0, 64), Bytes(64));
        nodes.clear();
        logged();
    }
}

TEST_F(HybridRma, ACancellingFlushWaitsForGetsAndDestroyingEndsThemAtOnce)
{
    Completion first;
    Completion second;
    Bytes got;

    open(on_ud);
    ASSERT_EQ(uct_ep_get_bcopy(ep, unpack_bytes, &got, 8, remote.address(), remote.rkey, &first),
              UCS_INPROGRESS);
    EXPECT_EQ(finish([&](auto *comp) { return uct_ep_flush(ep, UCT_FLUSH_FLAG_CANCEL, comp); }),
              UCS_OK);
    EXPECT_TRUE(first.done());
    EXPECT_EQ(try_short(ep, Bytes(8)), UCS_ERR_CANCELED);

    ep = a->connect(*b);
    got.clear();
    ASSERT_EQ(uct_ep_get_bcopy(ep, unpack_bytes, &got, 8, remote.address(), remote.rkey, &second),
              UCS_INPROGRESS);
    a->disconnect(ep);
    EXPECT_EQ(second.status, UCS_ERR_CANCELED);
    progress_until([&] { return uct_iface_flush(a->iface, 0, nullptr) == UCS_OK; });
    EXPECT_TRUE(got.empty());
}
