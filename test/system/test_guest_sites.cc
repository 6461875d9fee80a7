// What sites do with the kernel's RoCE: rails on separate subnets, bonds, and UCP's listeners.
// These run on the first of two guests.
#include "shell.h"

namespace
{

class RoceGuestsWithRails : public ShellTest
{
protected:
    // Each rail is a tunnel to the other guest, so a packet on one never reaches the other rail.
    void add_rail(int node, int device, int subnet) const
    {
        std::string rail = "rail" + std::to_string(subnet);

        on(node, "ip link add " + rail + " type vxlan id " + std::to_string(subnet) +
                     " dstport 4789 dev br0 remote 192.0.2." + std::to_string(2 - node) +
                     " && ip address add 10." + std::to_string(subnet) + ".0." +
                     std::to_string(node + 1) + "/24 dev " + rail + " && ip link set " + rail +
                     " up && rdma link add rxe" + std::to_string(device) + " type rxe netdev " +
                     rail);
    }

    void on(int node, const std::string &command) const
    {
        EXPECT_EQ(succeed("/softrdma/rsh node" + std::to_string(node) + " 'PATH=$PATH:/usr/sbin; " +
                          command + " && echo done'"),
                  "done\n");
    }

    // The guests number their devices in opposite orders, so like numbers have no link.
    void SetUp() override
    {
        ShellTest::SetUp();
        for (int node : {0, 1}) {
            add_rail(node, 1, 1 + node);
            add_rail(node, 2, 2 - node);
        }
    }

    void TearDown() override
    {
        for (int node : {0, 1}) {
            on(node, "rdma link delete rxe1 && rdma link delete rxe2 && ip link delete rail1 && "
                     "ip link delete rail2");
        }
        ShellTest::TearDown();
    }
};

class RoceGuestsWithABond : public ShellTest
{
protected:
    void TearDown() override
    {
        run("rdma link delete rxe1; for link in near far near1 near2; do ip link delete $link; "
            "done");
        ShellTest::TearDown();
    }
};

class RoceGuestsWithAListener : public ShellTest
{
protected:
    // The server is on this guest, and the client on the other.
    std::string converse(const std::string &settings)
    {
        std::string program = "env " + settings +
                              " UCX_LOG_LEVEL=info UCX_PLUGIN_PATH=$UCX_PLUGIN_PATH timeout 60 "
                              "$SKIFF_TEST_BIN/listener ";
        std::string place = " 192.0.2.1 " + std::to_string(port_++);
        std::string output =
            succeed(program + "server" + place + " >out 2>&1 &\n" +
                    "while kill -0 $! && ! grep -q listening out; do sleep 0.2; done\n" +
                    "/softrdma/rsh node1 " + program + "client" + place + "; wait; cat out");

        EXPECT_TRUE(contains(output, "server is done"));
        EXPECT_TRUE(contains(output, "client is done"));
        return output;
    }

private:
    static inline int port_ = 13337;
};

} // namespace

TEST_F(RoceGuestsWithRails, PairOnlyPortsThatHaveARouteAndUseBothRails)
{
    std::string output =
        succeed("UCX_TLS=skiff_rc UCX_NET_DEVICES=rxe1:1,rxe2:1 UCX_LOG_LEVEL=info "
                "UCX_RNDV_THRESH=32k prterun -n 2 osu_latency -c -i 1 -x 1 -u 1 "
                "-m 1:131072");

    EXPECT_TRUE(osu_passed(output, 131072));
    EXPECT_EQ(values(output, "connections"), (std::vector<long>{1, 1, 1, 1}));
    EXPECT_TRUE(osu_passed(succeed("UCX_TLS=skiff_ud UCX_NET_DEVICES=rxe1:1,rxe2:1 prterun -n 2 "
                                   "osu_latency -c -i 1 -x 1 -u 1 -m 1:8192"),
                           8192));
}

TEST_F(RoceGuestsWithRails, SayAtOnceThatThereIsNoRouteBetweenTheOnlyPortsAllowed)
{
    Outcome outcome =
        run("UCX_TLS=skiff_rc UCX_NET_DEVICES=rxe1:1 prterun -n 2 osu_latency -m 1:1");

    EXPECT_NE(outcome.status, 0);
    EXPECT_TRUE(contains(outcome.output, "network interface has no route there"));
}

// Both ends of the bond's two links are in this guest.
TEST_F(RoceGuestsWithABond, HaveAPathForEachOfItsPorts)
{
    std::string output = succeed(R"(set -e
        for end in near far; do ip link add $end type bond mode 802.3ad miimon 100 lacp_rate fast; done
        for link in 1 2; do
            ip link add near$link type veth peer name far$link
            ip link set near$link master near
            ip link set far$link master far
        done
        ip link set far up
        ip link set near up
        ip address add 10.3.0.1/24 dev near
        rdma link add rxe1 type rxe netdev near
        until grep -qx 2 /sys/class/net/near/bonding/ad_num_ports; do sleep 0.2; done
        ucx_info -d | awk '/Transport:/ { tl = $3 } /Device:/ { port = $3 }
                           /num paths:/ && tl == "skiff_rc" { print port, $NF }' | sort)");

    EXPECT_EQ(output, "rxe0:1 1\nrxe1:1 2\n");
}

TEST_F(RoceGuestsWithAListener, TalkOverSkiffAfterMeetingThroughRdmacm)
{
    std::string rc = converse("UCX_SOCKADDR_TLS_PRIORITY=rdmacm UCX_TLS=skiff_rc");
    std::string twice = converse(
        "UCX_SOCKADDR_TLS_PRIORITY=rdmacm UCX_TLS=skiff_rc,skiff_ud UCX_SKIFF_RC_CONNECT=rdmacm");
    std::string ud = converse("UCX_SOCKADDR_TLS_PRIORITY=rdmacm UCX_TLS=skiff_ud");

    EXPECT_EQ(values(rc, "connections"), (std::vector<long>{1, 1}));
    EXPECT_GE(sum(rc, "send_received"), 20);
    EXPECT_GE(sum(twice, "send_received"), 10);
    EXPECT_GE(sum(ud, "ud_received"), 20);
}

TEST_F(RoceGuestsWithAListener, TalkOverSkiffAfterMeetingThroughTcp)
{
    std::string output =
        converse("UCX_SOCKADDR_TLS_PRIORITY=tcp UCX_TLS=skiff_rc,tcp UCX_TCP_BRIDGE_ENABLE=y");

    EXPECT_TRUE(contains(output, "client has a lane on skiff_rc"));
    EXPECT_EQ(values(output, "connections"), (std::vector<long>{1, 1}));
    EXPECT_GE(sum(output, "send_received"), 10);
}
