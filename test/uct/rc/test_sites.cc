// What a site or UCP hands to an interface: UCX's own settings, its addresses, and paths.
#include "common/bytes.h"
#include "fixture.h"
#include "raw_peer.h"

#include <fstream>
#include <sys/mman.h>

namespace
{

// It has the environment to itself.
class SiteRouting : public RcTest
{
protected:
    void TearDown() override
    {
        for (const std::string &name : names_) {
            unsetenv(name.c_str());
        }
        RcTest::TearDown();
    }

    void set(const std::string &name, const std::string &value)
    {
        setenv(names_.emplace_back(name).c_str(), value.c_str(), 1);
    }

    bool is_roce() const { return device.port.link_layer == IBV_LINK_LAYER_ETHERNET; }

    // The traffic class of a hello on RoCE, or its service level on InfiniBand.
    unsigned priority(Settings settings = {})
    {
        settings["CONNECT"] = "ud";
        RawPeer peer(add(settings));

        peer.send_hello();
        peer.receive_hello();
        return is_roce() ? peer.last_route.at(21) : peer.last_arrival.sl;
    }

    // What the simulated device shows with --traffic-class.
    unsigned class_in_sysfs() const
    {
        std::ifstream file(std::string(device.context->device->ibdev_path) + "/tc/1/traffic_class");
        std::string label;
        unsigned found = 106;

        getline(file, label, '=') >> found;
        return found;
    }

    // As UCX makes it from RDMA-CM's route: flags, a GID or a LID, and the path's MTU.
    Bytes ucx_address(const Node &node) const
    {
        auto port = from_bytes<skiff_address_t>(node.address.device);
        Bytes address = {0x02, static_cast<uint8_t>(port.lid), static_cast<uint8_t>(port.lid >> 8)};

        if (is_roce()) {
            address = {0x0b};
            address.insert(address.end(), port.gid, port.gid + sizeof(port.gid));
        }
        address.push_back(IBV_MTU_256);
        if (is_roce()) {
            address.push_back(0); // the GID's index
        }
        return address;
    }

private:
    std::vector<std::string> names_;
};

using Paths = RcTest;

} // namespace

TEST_F(SiteRouting, TheTrafficClassIsTheOneThatUcxWouldChoose)
{
    EXPECT_EQ(priority(), is_roce() ? class_in_sysfs() : 0);
}

TEST_F(SiteRouting, UcxsClassAndLevelApplyUnlessSkiffsOwnAreSet)
{
    set("UCX_IB_TRAFFIC_CLASS", "96");
    set("UCX_IB_SL", "5");
    EXPECT_EQ(priority(), is_roce() ? 96U : 5U);
    EXPECT_EQ(priority({{"TRAFFIC_CLASS", "0"}, {"SL", "0"}}), 0U);
}

TEST_F(SiteRouting, UcxsGidAppliesUnlessSkiffsOwnIsSet)
{
    ibv_gid_entry first;

    ASSERT_EQ(ibv_query_gid_ex(device.context, 1, 0, &first, 0), 0);
    set("UCX_IB_GID_INDEX", "0");
    EXPECT_EQ(memcmp(from_bytes<skiff_address_t>(add({{"CONNECT", "ud"}}).address.device).gid,
                     &first.gid, sizeof(first.gid)),
              0);
    EXPECT_THROW(add({{"GID_INDEX", "200"}}), UctError);
    EXPECT_TRUE(contains(logged(), "has no GID at UCX_SKIFF_GID_INDEX"));
}

TEST_F(SiteRouting, UcxsPartitionAppliesUnlessSkiffsOwnIsSet)
{
    __be16 other = 0;

    ibv_query_pkey(device.context, 1, device.port.pkey_tbl_len > 1, &other);
    set("UCX_IB_PKEY", (std::ostringstream() << "0x" << std::hex << be16toh(other)).str());
    EXPECT_EQ(from_bytes<skiff_address_t>(add({{"CONNECT", "ud"}}).address.device).pkey + 0,
              be16toh(other));
    EXPECT_EQ(from_bytes<skiff_address_t>(add({{"PKEY", "0xffff"}}).address.device).pkey + 0,
              0xffff);
}

TEST_F(SiteRouting, AValueOfUcxsThatIsWrongIsRefusedByItsOwnName)
{
    set("UCX_IB_SL", "16");
    EXPECT_THROW(add(), UctError);
    EXPECT_TRUE(contains(logged(), "UCX_IB_SL must be from 0 to 15"));
    set("UCX_IB_SL", "high");
    EXPECT_THROW(add(), UctError);
    EXPECT_TRUE(contains(logged(), "UCX_IB_SL cannot be 'high'"));
}

// The address has another MTU than the port, and both ends of a QP must agree on that.
TEST_F(SiteRouting, AnAddressInUcxsFormatLeadsToThePeer)
{
    Node &a = add();
    Node &b = add();

    pass(a.connect({ucx_address(b), b.address.iface}), b, 8000);
    pass(b.connect(a), a, 8000);
    EXPECT_EQ(b.counters().connections, 1U);
}

TEST_F(SiteRouting, AnAddressInUcxsFormatIsNotReadPastItsEnd)
{
    Node &a = add();
    Bytes address = ucx_address(a);
    size_t page = getpagesize();
    auto *pages = static_cast<uint8_t *>(
        mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    uint8_t *place = pages + page - address.size();

    ASSERT_EQ(mprotect(pages + page, page, PROT_NONE), 0);
    std::copy(address.begin(), address.end(), place);
    EXPECT_TRUE(
        uct_iface_is_reachable(a.iface, reinterpret_cast<uct_device_addr_t *>(place),
                               reinterpret_cast<uct_iface_addr_t *>(a.address.iface.data())));
    munmap(pages, 2 * page);
}

TEST_F(Paths, EachHasAQueuePairOfItsOwnThatBothDirectionsShare)
{
    Node &a = add({{"NUM_PATHS", "3"}});
    Node &b = add({{"NUM_PATHS", "3"}});

    EXPECT_EQ(a.attr.dev_num_paths, 3);
    for (unsigned path = 0; path < 3; path++) {
        uct_ep_h there = a.connect(b.address, path);
        uct_ep_h back = b.connect(a.address, path);

        pass(there, b);
        pass(back, a);
        pass(a.connect(b.address, path), b);
        EXPECT_EQ(a.counters().connections, path + 1);
        EXPECT_EQ(b.counters().connections, path + 1);
    }
}
