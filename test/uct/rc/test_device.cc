// Adapting to the device, and the settings of its port.
#include "common/bytes.h"
#include "fixture.h"
#include "raw_peer.h"

using Adapting = RcTest;
using Routing = RcTest;    // not on iWARP, which has none of it
using Partitions = RcTest; // on the simulated device, which has several

class OwnReceives : public RcTest
{
protected:
    // Only progress frees the place of a refused connection, and an attempt may fail without any.
    void connect_until_admitted(Node &caller, Node &hub)
    {
        wait_until([&] {
            progress_for(20ms);

            uct_ep_h ep = caller.connect(hub);
            return retry([&] { return try_short(ep, pattern(8, 0)); }) == UCS_OK;
        });
        expect_numbered(hub, 1, 8);
        logged();
    }
};

TEST_F(Adapting, TheLimitsThatAreAdvertisedAreWithinTheDevices)
{
    const uct_iface_attr_t &attr = add().attr;

    EXPECT_LT(attr.cap.am.max_bcopy, device.port.max_msg_sz);
    EXPECT_LE(attr.cap.put.max_zcopy, device.port.max_msg_sz);
    EXPECT_LE(attr.cap.put.max_iov, static_cast<size_t>(device.attr.max_sge));
    EXPECT_LE(attr.cap.get.max_iov, static_cast<size_t>(device.attr.max_sge_rd));
    EXPECT_EQ((attr.cap.flags & UCT_IFACE_FLAG_AM_ZCOPY) != 0, device.attr.max_sge > 1);
}

TEST_F(Adapting, ASettingBeyondTheDeviceIsRefusedAndNotCutShort)
{
    EXPECT_THROW(add({{"TX_QUEUE_LEN", std::to_string(device.attr.max_qp_wr + 1)}}), UctError);
    EXPECT_TRUE(contains(logged(), "the device sets the upper limit"));
}

TEST_F(Adapting, GetsBothWaysAtOnceWithPutsBehindThemAllEndWithTheirData)
{
    const size_t length = std::min<size_t>(device.port.max_msg_sz, 65536);
    Node *ends[] = {&add(), &add()};
    Region regions[] = {ends[0]->allocate(42 * length), ends[1]->allocate(42 * length)};
    uct_ep_h eps[] = {ends[0]->connect(*ends[1]), ends[1]->connect(*ends[0])};
    std::deque<Completion> gets(80);
    std::deque<Completion> puts(80);

    regions[0].fill(pattern(length, 0));
    regions[1].fill(pattern(length, 1));
    for (size_t i = 0; i < gets.size(); i++) {
        const Region &far = regions[1 - i % 2];
        uct_iov_t into = regions[i % 2].iov((2 + i / 2) * length, length);
        uct_iov_t from = regions[i % 2].iov(0, 8);

        ASSERT_EQ(UCS_INPROGRESS, retry([&] {
                      return uct_ep_get_zcopy(eps[i % 2], &into, 1, far.address(), far.rkey,
                                              &gets[i]);
                  }));
        ASSERT_EQ(UCS_INPROGRESS, retry([&] {
                      return uct_ep_put_zcopy(eps[i % 2], &from, 1, far.address(length), far.rkey,
                                              &puts[i]);
                  }));
    }
    for (size_t i = 0; i < gets.size(); i++) {
        progress_until([&] { return gets[i].done(); });
        ASSERT_TRUE(regions[i % 2].contents((2 + i / 2) * length, length) ==
                    pattern(length, 1 - i % 2))
            << i;
    }
    progress_until([&] { return puts[78].done() && puts[79].done(); });
}

// The most control messages that can be unread, behind a full window, while nothing is reposted.
TEST_F(OwnReceives, AreNeverAllTakenWhateverTheWindow)
{
    for (const char *window : {"1", "2", "3", "16", "auto"}) {
        Settings settings = {
            {"WINDOW", window}, {"RING_SIZE", "4k"}, {"RING_THRESH", "1"}, {"RING_IDLE", "1ms"}};
        Node *ends[] = {&add(settings), &add(settings)};
        uct_ep_h eps[] = {ends[0]->connect(*ends[1]), ends[1]->connect(*ends[0])};
        Random random;

        for (Node *end : ends) {
            end->on_message = [](const Bytes &) {};
        }
        send(eps[0], Bytes(8));
        for (size_t turn = 0; turn < scaled(3000); turn++) {
            size_t end = random.between(0, 1);

            random.percent(50) ? flood(eps[end], random.percent(50) ? 900 : 2000) : 0;
            for (size_t calls = random.between(0, 30); calls != 0; calls--) {
                ends[end]->progress();
            }
        }
        EXPECT_EQ(flush(eps[0]), UCS_OK);
        EXPECT_EQ(flush(eps[1]), UCS_OK);
    }
}

TEST_F(OwnReceives, OnePeerTooManyIsRefusedWithTheRemedyAndFitsOnceAnotherHasLeft)
{
    Node &hub = add({{"MAX_PEERS", "1"}});
    Node &first = add();
    Node &second = add();
    uct_ep_h ep = second.connect(hub);

    pass(first.connect(hub), hub);
    EXPECT_EQ(retry([&] { return try_short(ep, Bytes(8)); }), UCS_ERR_UNREACHABLE);
    progress_until([&] { return second.errors.count(ep) == 1; });
    EXPECT_TRUE(contains(logged(), "UCX_SKIFF_RC_MAX_PEERS allows (1): raise it"));

    remove(first);
    connect_until_admitted(second, hub);
}

TEST_F(OwnReceives, APeerThatHasDiedInSilenceGivesUpItsPlace)
{
    Node &hub = add({{"MAX_PEERS", "1"}, {"TIMEOUT", "100ms"}, {"RETRY_COUNT", "3"}});
    Node &next = add({{"MAX_PEERS", "1"}});
    auto dead = std::make_unique<RawPeer>(hub);

    dead->connect();
    dead->send(SKIFF_RC_AM + Node::AM_ID);
    receive(hub);
    progress_for(50ms); // past the probe of unused connections that its own arrival brings
    dead.reset();
    connect_until_admitted(next, hub);
}

TEST_F(Routing, TheRoutableGidIsChosenAndAnEmptyEntryRefused)
{
    EXPECT_EQ(from_bytes<skiff_address_t>(add().address.device).network,
              device.route.is_global != 0 ? SKIFF_NETWORK_ROCE_IPV4 : SKIFF_NETWORK_IB);
    EXPECT_THROW(add({{"GID_INDEX", "200"}}), UctError);
    EXPECT_TRUE(contains(logged(), "has no GID at UCX_SKIFF_GID_INDEX"));
}

TEST_F(Routing, EveryGidCanBeForcedAndCarriesMessages)
{
    ibv_gid_entry entry;

    for (int index = 0; ibv_query_gid_ex(device.context, 1, index, &entry, 0) == 0; index++) {
        Node &a = add({{"GID_INDEX", std::to_string(index)}, {"CONNECT", "ud"}});

        EXPECT_EQ(memcmp(from_bytes<skiff_address_t>(a.address.device).gid, &entry.gid, 16), 0);
        pass(a.connect(a), a);
    }
}

TEST_F(Routing, TheTrafficClassAndServiceLevelAreOnThePackets)
{
    RawPeer peer(add({{"TRAFFIC_CLASS", "104"}, {"SL", "3"}, {"CONNECT", "ud"}}));

    peer.send_hello();
    peer.receive_hello();
    if (device.port.link_layer == IBV_LINK_LAYER_ETHERNET) {
        EXPECT_EQ(peer.last_route.at(21), 104); // in the IPv4 header
    } else {
        EXPECT_EQ(peer.last_arrival.sl, 3);
    }
}

TEST_F(Routing, ValuesOutOfRangeAreRefusedByName)
{
    for (const auto &setting :
         Settings{{"TRAFFIC_CLASS", "256"}, {"SL", "16"}, {"PKEY", "0x10000"}}) {
        EXPECT_THROW(add({setting}), UctError);
        EXPECT_TRUE(contains(logged(), "UCX_SKIFF_" + setting.first + " must be from "));
    }
    EXPECT_THROW(add({{"PKEY", "0x8777"}}), UctError);
    EXPECT_TRUE(contains(logged(), "is not in the partition UCX_SKIFF_PKEY=0x8777"));
}

TEST_F(Partitions, MembersOfOneTalkAndOthersAreToldWhyNot)
{
    Node &a = add({{"PKEY", "0x8001"}, {"CONNECT", "ud"}});
    Node &b = add({{"PKEY", "0x1"}, {"CONNECT", "ud"}});
    Node &limited = add({{"PKEY", "0x2"}, {"CONNECT", "ud"}});

    pass(a.connect(b), b);
    EXPECT_THROW(a.connect(add()), UctError);
    EXPECT_TRUE(contains(logged(), "different partitions"));
    EXPECT_THROW(limited.connect(limited), UctError);
    EXPECT_TRUE(contains(logged(), "neither is a full member"));
}
