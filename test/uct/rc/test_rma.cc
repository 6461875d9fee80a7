// Put, get, flush and fence. The ordering tests bite on a device that places writes late.
#include "fixture.h"

namespace
{

class Rma : public RcTest
{
protected:
    static constexpr size_t SIZE = 1 << 20;
    static constexpr size_t ROUNDS = 200;

    void put(const Bytes &data, size_t offset = 0)
    {
        ASSERT_EQ(UCS_OK, retry([&] {
                      return uct_ep_put_short(ep, data.data(), data.size(), remote.address(offset),
                                              remote.rkey);
                  }));
    }

    // After each put and the barrier, a message must find the put's data in place.
    void expect_messages_behind_puts(const std::function<ucs_status_t()> &barrier)
    {
        earn_ring(ep, a, b);

        uint64_t before = a.counters().ring_sent;
        size_t arrived = 0;
        b.on_message = [&](const Bytes &message) {
            EXPECT_EQ(remote.contents(0, message.size()), message) << "it overtook the put";
            arrived++;
        };
        for (size_t round = 1; round <= ROUNDS && !HasFailure(); round++) {
            put(pattern(64, round));
            ASSERT_EQ(barrier(), UCS_OK);
            send(ep, pattern(64, round));
            send(ep, pattern(64, round));
            progress_until([&] { return arrived == 2 * round; });
        }
        EXPECT_GE(a.counters().ring_sent - before, ROUNDS / 2) << "the ring was not in play";
    }

    void expect_puts_in_order(const std::function<ucs_status_t()> &fence)
    {
        for (size_t round = 1; round <= ROUNDS; round++) {
            put(pattern(64, round), 64);
            ASSERT_EQ(fence(), UCS_OK);
            put({static_cast<uint8_t>(round)});
            progress_until([&] { return __atomic_load_n(remote.data, __ATOMIC_ACQUIRE) == round; });
            ASSERT_EQ(remote.contents(64, 64), pattern(64, round));
        }
    }

    Node &a = add();
    Node &b = add({{"RING_IDLE", "1000s"}});
    uct_ep_h ep = a.connect(b);
    Region local = a.allocate(SIZE);
    Region remote = b.allocate(SIZE);
    const size_t longest = std::min(SIZE / 2, a.attr.cap.get.max_zcopy);
};

} // namespace

TEST_F(Rma, CopyingPutsAreVisibleOnceFlushed)
{
    for (size_t length : {0UL, 1UL, 7UL, 220UL, 221UL, 4097UL, a.attr.cap.put.max_bcopy}) {
        Bytes data = pattern(length, length);

        put(data, 3);
        ASSERT_EQ(UCS_OK, retry([&] {
                      ssize_t result = uct_ep_put_bcopy(ep, pack_bytes, &data,
                                                        remote.address(10001), remote.rkey);

                      return result == static_cast<ssize_t>(length)
                                 ? UCS_OK
                                 : static_cast<ucs_status_t>(result);
                  }));
        ASSERT_EQ(flush(ep), UCS_OK);
        EXPECT_EQ(remote.contents(3, length), data);
        EXPECT_EQ(remote.contents(10001, length), data);
        EXPECT_EQ(remote.data[3 + length], 0);
    }
}

// The batches repeat and change, so some flushes find their last put signalled and some do not.
TEST_F(Rma, ShortPutsOfEveryLengthAreThereForAnotherQpOnceFlushed)
{
    auto unpack = [](void *to, const void *data, size_t length) { memcpy(to, data, length); };
    uct_ep_h reader = add().connect(b);
    Bytes model(512 * 256);
    Random random;

    for (size_t length = 1, batch = 1; length < 256;) {
        batch = random.percent(70) ? batch : random.between(1, 5);
        for (size_t end = std::min<size_t>(length + batch, 256); length < end; length++) {
            Bytes data = pattern(length, length);

            put(data, 512 * length + 1);
            std::copy(data.begin(), data.end(), &model[512 * length + 1]);
        }
        ASSERT_EQ(flush(ep), UCS_OK);

        const size_t last = 512 * (length - 1);
        Bytes got(512);
        ASSERT_EQ(UCS_OK, finish([&](uct_completion_t *completion) {
                      return uct_ep_get_bcopy(reader, unpack, got.data(), got.size(),
                                              remote.address(last), remote.rkey, completion);
                  }));
        ASSERT_EQ(got, Bytes(&model[last], &model[last] + got.size()));
    }
    EXPECT_TRUE(remote.contents(0, model.size()) == model);
}

TEST_F(Rma, AStreamOfPutsFarLongerThanTheSendQueueArrivesWhole)
{
    const Bytes data = pattern(8 * 1500, 1);

    for (size_t offset = 0; offset < data.size(); offset += 8) {
        put({&data[offset], &data[offset] + 8}, offset);
    }
    ASSERT_EQ(flush(ep), UCS_OK);
    EXPECT_TRUE(remote.contents(0, data.size()) == data);
}

TEST_F(Rma, ZeroCopyPutsAndGetsGatherAndScatter)
{
    for (size_t length : {0UL, 1UL, 100UL, 5000UL, longest}) {
        Bytes data = pattern(length, length);
        std::vector<uct_iov_t> from = {local.iov(0, length / 2),
                                       local.iov(length / 2, length - length / 2)};
        std::vector<uct_iov_t> into = {local.iov(SIZE / 2, length / 3), local.iov(0, 0),
                                       local.iov(SIZE / 2 + length / 3, length - length / 3)};

        from = from.size() <= a.attr.cap.put.max_iov ? from : std::vector{local.iov(0, length)};
        into =
            into.size() <= a.attr.cap.get.max_iov ? into : std::vector{local.iov(SIZE / 2, length)};
        local.fill(data);
        ASSERT_EQ(UCS_OK, finish([&](uct_completion_t *completion) {
                      return uct_ep_put_zcopy(ep, from.data(), from.size(), remote.address(1),
                                              remote.rkey, completion);
                  }));
        ASSERT_EQ(UCS_OK, finish([&](uct_completion_t *completion) {
                      return uct_ep_get_zcopy(ep, into.data(), into.size(), remote.address(1),
                                              remote.rkey, completion);
                  }));
        EXPECT_TRUE(remote.contents(1, length) == data) << length;
        EXPECT_TRUE(local.contents(SIZE / 2, length) == data) << length;
    }
    EXPECT_EQ(a.counters().puts, 4U);
    EXPECT_EQ(a.counters().gets, 4U);
}

TEST_F(Rma, BufferedGetsWithoutCompletionsEndWithAFlush)
{
    std::vector<Bytes> results(600); // more than there are buffers

    remote.fill(pattern(2000, 1));
    for (size_t i = 0; i < results.size(); i++) {
        ASSERT_EQ(UCS_INPROGRESS, retry([&] {
                      return uct_ep_get_bcopy(ep, unpack_bytes, &results[i], i + 1,
                                              remote.address(i), remote.rkey, nullptr);
                  }));
    }
    ASSERT_EQ(flush(ep), UCS_OK);
    for (size_t i = 0; i < results.size(); i++) {
        ASSERT_EQ(results[i], remote.contents(i, i + 1));
    }
}

TEST_F(Rma, AFlushedPutIsVisibleThoughItsTargetNeverProgresses)
{
    for (size_t round = 1; round <= ROUNDS; round++) {
        Bytes data = pattern(64, round);

        wait_until([&] {
            return a.progress(),
                   uct_ep_put_short(ep, data.data(), 64, remote.address(), remote.rkey) == UCS_OK;
        });
        wait_until([&] {
            return a.progress(), (round % 2 == 0 ? uct_ep_flush(ep, 0, nullptr)
                                                 : uct_iface_flush(a.iface, 0, nullptr)) == UCS_OK;
        });
        ASSERT_EQ(remote.contents(0, 64), data);
    }
}

TEST_F(Rma, AnInterfaceFlushCompletesOnceForAllItsConnections)
{
    Node &c = add();
    Region other = c.allocate(4096);
    uct_ep_h second = a.connect(c);
    Completion completion;

    pass(second, c);
    put({1});
    ASSERT_EQ(uct_ep_put_short(second, "\2", 1, other.address(), other.rkey), UCS_OK);
    ASSERT_EQ(uct_iface_flush(a.iface, 0, &completion), UCS_INPROGRESS);
    progress_until([&] { return try_short(ep, Bytes(8)), completion.done(); }); // under traffic
    EXPECT_EQ(remote.data[0] + other.data[0], 3);
    EXPECT_EQ(completion.status, UCS_OK);
}

TEST_F(Rma, ARingRecordNeverOvertakesAFencedPut)
{
    expect_messages_behind_puts([&] { return uct_ep_fence(ep, 0); });
}

TEST_F(Rma, ARingRecordNeverOvertakesAFlushedPut)
{
    expect_messages_behind_puts([&] { return flush(ep); });
}

TEST_F(Rma, ARingRecordNeverOvertakesAnyPutAsTheInterfaceClaims)
{
#ifdef UCT_IFACE_FLAG_PUT_AM_ORDER // older releases of UCX take it for granted
    EXPECT_NE(a.attr.cap.flags & UCT_IFACE_FLAG_PUT_AM_ORDER, 0U);
#endif
    expect_messages_behind_puts([] { return UCS_OK; });
}

TEST_F(Rma, AnEndpointFenceOrdersPuts)
{
    expect_puts_in_order([&] { return uct_ep_fence(ep, 0); });
}

TEST_F(Rma, AnInterfaceFenceOrdersPuts)
{
    expect_puts_in_order([&] { return uct_iface_fence(a.iface, 0); });
}

TEST_F(Rma, APutBehindAFenceSendsWhatTheGetBeforeItFetched)
{
    uct_iov_t iov = local.iov(0, longest);

    remote.fill(pattern(longest, 1));
    ASSERT_EQ(UCS_INPROGRESS, retry([&] {
                  return uct_ep_get_zcopy(ep, &iov, 1, remote.address(), remote.rkey, nullptr);
              }));
    ASSERT_EQ(uct_ep_fence(ep, 0), UCS_OK);
    ASSERT_EQ(UCS_INPROGRESS, retry([&] {
                  return uct_ep_put_zcopy(ep, &iov, 1, remote.address(SIZE / 2), remote.rkey,
                                          nullptr);
              }));
    ASSERT_EQ(flush(ep), UCS_OK);
    EXPECT_TRUE(remote.contents(SIZE / 2, longest) == pattern(longest, 1));
}

TEST_F(Rma, TooManyBuffersOrBytesAreRefused)
{
    std::vector<uct_iov_t> iov(a.attr.cap.put.max_iov + 1, local.iov(0, 8));
    uct_iov_t huge = local.iov(0, a.attr.cap.get.max_zcopy + 1);

    EXPECT_EQ(uct_ep_put_zcopy(ep, iov.data(), iov.size(), remote.address(), remote.rkey, nullptr),
              UCS_ERR_INVALID_PARAM);
    EXPECT_TRUE(contains(logged(), "the number of buffers"));
    EXPECT_EQ(uct_ep_get_zcopy(ep, &huge, 1, remote.address(), remote.rkey, nullptr),
              UCS_ERR_INVALID_PARAM);
    EXPECT_TRUE(contains(logged(), "length is"));
}

// On iWARP such a get reads more than it was asked for. The regions start at many alignments.
TEST_F(Rma, AShortGetOfAWholeRegionReturnsOnlyItsBytes)
{
    remote.fill(pattern(SIZE, 1));
    for (size_t length : {1UL, 8UL, 31UL, 32UL, 33UL}) {
        for (size_t offset : {0UL, 1UL, 40UL, 63UL, 4095UL, SIZE - length}) {
            uct_iov_t iov = local.iov(1, length);
            uct_mem_h memh = nullptr;
            Bytes got;

            ASSERT_EQ(
                uct_md_mem_reg(b.md, remote.data + offset, length, UCT_MD_MEM_ACCESS_RMA, &memh),
                UCS_OK);

            uct_rkey_t rkey = b.key_of(memh);
            ASSERT_EQ(UCS_OK, finish([&](uct_completion_t *completion) {
                          return uct_ep_get_bcopy(ep, unpack_bytes, &got, length,
                                                  remote.address(offset), rkey, completion);
                      }));
            EXPECT_EQ(got, remote.contents(offset, length)) << length << " at " << offset;

            Bytes expected(256);
            local.fill(expected);
            std::copy(got.begin(), got.end(), &expected[1]);
            ASSERT_EQ(UCS_OK, finish([&](uct_completion_t *completion) {
                          return uct_ep_get_zcopy(ep, &iov, 1, remote.address(offset), rkey,
                                                  completion);
                      }));
            EXPECT_EQ(local.contents(0, expected.size()), expected) << length << " at " << offset;
            EXPECT_EQ(uct_md_mem_dereg(b.md, memh), UCS_OK);
        }
    }
}

TEST_F(Rma, AGetOutsideItsRegionFailsWithACauseAndLaterWorkReconnects)
{
    uct_iov_t iov = local.iov(0, 64);

    EXPECT_EQ(UCS_ERR_CONNECTION_RESET, finish([&](uct_completion_t *completion) {
                  return uct_ep_get_zcopy(ep, &iov, 1, remote.address(SIZE), remote.rkey,
                                          completion);
              }));
    progress_until([&] { return a.errors.count(ep) == 1; });
    EXPECT_TRUE(contains(logged(), device.iwarp
                                       ? "has failed"
                                       : "remote access error: check that the remote buffer"));
    EXPECT_EQ(try_short(ep, Bytes(8)), UCS_ERR_CONNECTION_RESET);
    pass(a.connect(b), b);
}

TEST_F(Rma, ReadOnlyMemoryCanBeRegisteredAndSent)
{
    static const uint8_t constant[8192] = {1, 2, 3};
    uct_iov_t iov = {const_cast<uint8_t *>(constant), sizeof(constant), nullptr, 0, 1};

    ASSERT_EQ(uct_md_mem_reg(a.md, iov.buffer, iov.length, UCT_MD_MEM_ACCESS_RMA, &iov.memh),
              UCS_OK);
    EXPECT_EQ(UCS_OK, finish([&](uct_completion_t *completion) {
                  return uct_ep_put_zcopy(ep, &iov, 1, remote.address(), remote.rkey, completion);
              }));
    EXPECT_EQ(flush(ep), UCS_OK);
    EXPECT_EQ(remote.contents(0, sizeof(constant)), Bytes(constant, constant + sizeof(constant)));
    EXPECT_EQ(uct_md_mem_dereg(a.md, iov.memh), UCS_OK);
}
