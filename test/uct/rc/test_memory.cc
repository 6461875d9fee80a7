// Memory handles whose pages are read-only, or for which there is no room under the limit.
#include "common/memlock.h"
#include "fixture.h"

#include <sys/mman.h>

namespace
{

class Handles : public RcTest
{
protected:
    static constexpr size_t SIZE = 1 << 20;

    // As UCP's rendezvous registers a buffer.
    static constexpr unsigned RENDEZVOUS = UCT_MD_MEM_ACCESS_RMA | UCT_MD_MEM_FLAG_HIDE_ERRORS;

    void SetUp() override
    {
        RcTest::SetUp();
        remote.fill(pattern(SIZE, 1));
        pass(ep, b);
    }

    void TearDown() override
    {
        restore_locked_memory();
        if (local.memh != nullptr) {
            EXPECT_EQ(uct_md_mem_dereg(a.md, local.memh), UCS_OK);
        }
        munmap(local.data, SIZE);
        RcTest::TearDown();
    }

    void register_local(unsigned flags)
    {
        ASSERT_EQ(uct_md_mem_reg(a.md, local.data, SIZE, flags, &local.memh), UCS_OK);
    }

    void register_without_room(unsigned flags)
    {
        limit_locked_memory(SIZE);
        register_local(flags);
        logged(); // the first in a process gets a warning
    }

    void protect(size_t offset, int rights) const
    {
        ASSERT_EQ(mprotect(local.data + offset, SIZE - offset, rights), 0);
    }

    // In parts as long as the device takes.
    ucs_status_t transfer(decltype(&uct_ep_get_zcopy) operation, size_t offset, size_t length)
    {
        ucs_status_t status = UCS_OK;

        for (size_t end = offset + length; offset < end && status == UCS_OK; offset += most) {
            uct_iov_t iov = local.iov(offset, std::min(most, end - offset));

            status = finish([&](uct_completion_t *completion) {
                return operation(ep, &iov, 1, remote.address(offset), remote.rkey, completion);
            });
        }
        return status;
    }

    void expect_get(size_t offset, size_t length)
    {
        ASSERT_EQ(transfer(uct_ep_get_zcopy, offset, length), UCS_OK);
        EXPECT_TRUE(local.contents(offset, length) == remote.contents(offset, length));
    }

    Node &a = add({{"RX_QUEUE_LEN", "64"}, {"TX_BUFS", "16"}});
    Node &b = add({{"RX_QUEUE_LEN", "64"}, {"TX_BUFS", "16"}});
    uct_ep_h ep = a.connect(b);
    size_t most = std::min(SIZE, a.attr.cap.get.max_zcopy);
    Region remote = b.allocate(SIZE);
    Region local = {static_cast<uint8_t *>(mmap(nullptr, SIZE, PROT_READ | PROT_WRITE,
                                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
                    nullptr, 0};
};

} // namespace

TEST_F(Handles, OneThatWasReadOnlyIsUpgradedWhenItIsFirstWrittenThrough)
{
    local.fill(pattern(SIZE, 2));
    protect(0, PROT_READ);
    register_local(RENDEZVOUS);
    ASSERT_EQ(transfer(uct_ep_put_zcopy, 0, 5000), UCS_OK);
    ASSERT_EQ(flush(ep), UCS_OK);
    EXPECT_EQ(remote.contents(0, 5000), local.contents(0, 5000));

    protect(0, PROT_READ | PROT_WRITE);
    expect_get(SIZE - most, most);
    EXPECT_EQ(a.counters().gets, 1U); // it was not copied in segments
}

TEST_F(Handles, OneThatIsStillPartlyReadOnlyReceivesIntoTheRest)
{
    protect(0, PROT_READ);
    register_local(RENDEZVOUS);
    protect(SIZE / 2, PROT_READ | PROT_WRITE);
    expect_get(SIZE / 2 + 3, 100000);
}

TEST_F(Handles, OneWithNoRoomIsCopiedAndNothingOvertakesIt)
{
    register_without_room(UCT_MD_MEM_ACCESS_LOCAL_READ | UCT_MD_MEM_ACCESS_LOCAL_WRITE);
    expect_get(1, SIZE - 1);

    uct_iov_t iov = local.iov(0, most);
    bool whole = false;
    Completion put;

    local.fill(pattern(SIZE, 3));
    b.on_message = [&](const Bytes &) {
        whole = remote.contents(0, most) == local.contents(0, most);
    };
    ASSERT_EQ(uct_ep_put_zcopy(ep, &iov, 1, remote.address(), remote.rkey, &put), UCS_INPROGRESS);
    send(ep, Bytes(8));
    progress_until([&] { return b.counters().send_received == 2 && put.done(); });
    EXPECT_TRUE(whole);
    EXPECT_EQ(put.status, UCS_OK);

    b.on_message = nullptr;
    iov = local.iov(0, 5000);
    ASSERT_EQ(UCS_OK, finish([&](uct_completion_t *completion) {
                  return uct_ep_am_zcopy(ep, Node::AM_ID, nullptr, 0, &iov, 1, 0, completion);
              }));
    EXPECT_EQ(receive(b), local.contents(0, 5000));
}

TEST_F(Handles, OneWithNoRoomIsRegisteredOnceThereIsSome)
{
    register_without_room(RENDEZVOUS);
    restore_locked_memory();
    remove(add());
    expect_get(0, most);
    EXPECT_EQ(a.counters().gets, 1U);
}

TEST_F(Handles, ACopyThatIsUnderWayEndsWithItsEndpoint)
{
    register_without_room(RENDEZVOUS);
    for (bool cancel : {true, false}) {
        uct_ep_h other = a.connect(b);
        uct_iov_t iov = local.iov(0, most);
        Completion put;

        ASSERT_EQ(UCS_INPROGRESS, retry([&] {
                      return uct_ep_put_zcopy(other, &iov, 1, remote.address(), remote.rkey, &put);
                  }));
        if (cancel) {
            EXPECT_EQ(uct_ep_flush(other, UCT_FLUSH_FLAG_CANCEL, nullptr), UCS_OK);
        } else {
            a.disconnect(other);
        }
        EXPECT_TRUE(put.done());
        EXPECT_EQ(put.status, UCS_ERR_CANCELED);
        pass(ep, b);
    }
}

TEST_F(Handles, OneThatMustBeRegisteredIsRefusedWithTheCachesSettings)
{
    limit_locked_memory(SIZE);
    EXPECT_EQ(uct_md_mem_reg(a.md, local.data, SIZE, UCT_MD_MEM_ACCESS_ALL, &local.memh),
              UCS_ERR_NO_MEMORY);

    std::string log = logged();
    EXPECT_TRUE(contains(log, "Locked memory is limited to 1024 KiB"));
    EXPECT_TRUE(contains(log, "UCX_RCACHE_MAX_REGIONS and UCX_RCACHE_MAX_SIZE"));
}
