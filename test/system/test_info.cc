// skiff-info, on the simulated device.
#include "shell.h"

namespace
{

class Info : public ShellTest
{
protected:
    // UCX's usual memory hooks take 0.4 s to install, and these tests start it a hundred times.
    static void SetUpTestSuite() { setenv("UCX_MEM_MMAP_HOOK_MODE", "reloc", 1); }
    static void TearDownTestSuite() { unsetenv("UCX_MEM_MMAP_HOOK_MODE"); }

    // What a filter of jq's makes of the command's JSON.
    std::string ask(const std::string &command, const std::string &filter, int status = 0)
    {
        Outcome outcome = run(command + " --json >report");

        EXPECT_EQ(outcome.status, status) << command << "\n" << run("cat report").output;
        EXPECT_EQ(outcome.output, "");
        write("filter", "[" + filter + R"(] | map(tostring) | join(" "))");
        return succeed("jq -j -f filter report");
    }

    // All but memlock's, which is the host's own.
    std::string problems(const std::string &command, int status)
    {
        std::string found = ask(command, R"(.rdma, (.problems[] | select(.subject != "memlock") |
                                                    .cause + " -> " + .remedy))",
                                status);

        EXPECT_EQ(found.find(status == 0 ? "true" : "false"), 0U) << found;
        return found;
    }

    // Preloads C that stands in for what another host would answer.
    std::string with(const std::string &source)
    {
        write("other.c", "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <errno.h>\n"
                         "#include <infiniband/verbs.h>\n" +
                             source);
        succeed("cc -shared -fPIC $(pkg-config --cflags skiff-uct) other.c -o other.so");
        return "LD_PRELOAD=$PWD/other.so ";
    }

    std::string with_port(const std::string &change)
    {
        return with(
            R"(static int (*query)(struct ibv_context *, uint8_t, struct ibv_port_attr *, size_t);
            static int changed(struct ibv_context *context, uint8_t n, struct ibv_port_attr *port, size_t size) {
                int error = query(context, n, port, size);
                )" +
            change + R"(; return error; }
            struct ibv_context *ibv_open_device(struct ibv_device *device) {
                struct ibv_context *context = ((typeof(&ibv_open_device))dlsym(RTLD_NEXT, __func__))(device);
                query = verbs_get_ctx(context)->query_port;
                verbs_get_ctx(context)->query_port = changed;
                return context; })");
    }
};

} // namespace

TEST_F(Info, DescribesEachKindOfDevice)
{
    const std::string filter = R"(.ports[] | .link, .gid_index, .ip, (.transports |
        (.skiff_rc | .works, .placement, .connect), .skiff_ud.works, .skiff_mc.works))";

    EXPECT_EQ(ask("UCX_TLS=skiff_rc skiff-sim --profile minimal skiff-info", filter),
              "InfiniBand 4x EDR 0 127.0.0.1 true unordered ud true true");
    EXPECT_EQ(ask("skiff-sim --profile roce skiff-info", filter),
              "100 GbE, RoCE v2 over IPv4 3 127.0.0.1 true unordered ud true true");
    EXPECT_EQ(ask("skiff-sim --profile iwarp skiff-info", filter),
              "100 GbE, iWARP over IPv4 null 127.0.0.1 true unordered rdmacm false false");
    EXPECT_TRUE(contains(succeed("jq .ports[].transports.skiff_ud.reason report"), "it has no UD"));
    EXPECT_EQ(problems("skiff-sim skiff-info", 0), "true");
#if defined(__x86_64__)
    EXPECT_TRUE(contains(succeed("skiff-sim skiff-info"), "the device promises placement order"));
#endif
}

TEST_F(Info, SaysWhetherAPortHasNativeAtomics)
{
    const std::string filter = ".ports[].transports.skiff_rc.atomics";

    EXPECT_EQ(ask("skiff-sim skiff-info", filter), "true");
    EXPECT_EQ(ask("skiff-sim --profile iwarp skiff-info", filter), "false");
    EXPECT_TRUE(contains(succeed("skiff-sim skiff-info"), "Atomics   native"));
}

TEST_F(Info, TheHybridWorksOnEachKindOfDeviceAndAllowsMulticast)
{
    const std::string filter = ".ports[].transports | .skiff.works, .[].allowed";

    // The transports come in this order: skiff_rc, skiff_ud, skiff, skiff_mc.
    EXPECT_EQ(ask("UCX_TLS=skiff,sm,self skiff-sim skiff-info", filter),
              "true false false true true");
    EXPECT_EQ(ask("UCX_TLS=^skiff_mc skiff-sim skiff-info", filter), "true true true true false");
    for (std::string profile : {"iwarp", "efa"}) {
        EXPECT_EQ(
            problems("UCX_TLS=skiff,sm,self skiff-sim --profile " + profile + " skiff-info", 0),
            "true");
    }
}

TEST_F(Info, FollowsTheSettings)
{
    EXPECT_EQ(ask("UCX_SKIFF_GID_INDEX=0 skiff-sim --profile roce skiff-info",
                  ".ports[] | .link, .gid_index"),
              "100 GbE, RoCE v1 0");
    EXPECT_EQ(ask("UCX_SKIFF_RC_FAST_PATH=n UCX_SKIFF_RC_CONNECT=rdmacm UCX_TLS=skiff_ud skiff-sim "
                  "skiff-info",
                  ".ports[].transports.skiff_rc | .works, .allowed, .ring, .placement, .connect"),
              "true false false null rdmacm");
    EXPECT_EQ(ask("UCX_SKIFF_RC_RING_THRESH=100000 skiff-sim skiff-info",
                  ".ports[].transports.skiff_rc.ring"),
              "true");
    EXPECT_EQ(
        problems("UCX_SKIFF_BCAST=tree UCX_SKIFF_UD_SL=1 UCX_TLS=skiff_rc skiff-sim skiff-info", 0),
        "true");
    succeed(
        "UCX_LOG_LEVEL=info skiff-sim skiff-info --json 2>log | jq -e .rdma && grep ring_sent log");
}

TEST_F(Info, ListsPortsThatAreDownAndNeedsOneThatIsUp)
{
    EXPECT_EQ(ask("skiff-sim --device down,2048 --device 1024 skiff-info",
                  ".ports[] | .name, .state, .mtu, .transports.skiff_rc.works"),
              "sim0:1 down null false sim0:2 active 2048 true sim1:1 active 1024 true");
    EXPECT_TRUE(contains(problems("skiff-sim --device down skiff-info", 1),
                         "sim0:1 is down -> If it is meant to be used, check the cable"));
    EXPECT_TRUE(
        contains(problems(with_port("port->state = IBV_PORT_INIT") + "skiff-sim skiff-info", 1),
                 "waits for a subnet manager"));
    EXPECT_TRUE(contains(problems(with_port("port->active_width = 1") + "skiff-sim skiff-info", 0),
                         "sim0:1 runs on one lane"));
}

TEST_F(Info, NamesTheAddressThatMulticastAndIwarpNeed)
{
    EXPECT_TRUE(contains(problems("skiff-sim --no-ip skiff-info", 0),
                         "multicast group: sim0:1 has no IPoIB address"));
    EXPECT_TRUE(contains(problems("skiff-sim --no-ip --profile iwarp skiff-info", 1),
                         "sim0:1 has no IP address"));
}

TEST_F(Info, ATransportThatOpensAndDeliversNothingDoesNotWork)
{
    EXPECT_TRUE(contains(problems("skiff-sim --mcast-loss 100 skiff-info", 0),
                         "skiff_mc on sim0:1 has not delivered a message"));
    EXPECT_EQ(ask("UCX_SKIFF_RC_CONNECT_TIMEOUT=100ms UCX_SKIFF_UD_TIMEOUT=100ms "
                  "UCX_SKIFF_MC_JOIN=direct "
                  "skiff-sim --loss 100 skiff-info",
                  ".ports[].transports[].works", 1),
              "false false false false");
}

TEST_F(Info, SettingsThatWouldStopAJobOrLeaveSkiffOutFail)
{
    for (auto [setting, cause] :
         {std::pair("UCX_TLS=sm,self", "skiff_ud -> Set UCX_TLS=skiff,sm,self,"),
          std::pair("UCX_NET_DEVICES=sim7:1", "'sim7:1' is not available"),
          std::pair("UCX_SKIFF_UD_WINDOW=0", "UCX_SKIFF_UD_WINDOW must be from 1 to 256"),
          std::pair("UCX_SKIFF_BCAST_RADIX=many", "RADIX: 'many'"),
          std::pair("UCX_SKIFF_GID_INDEX=9", "has no GID at UCX_SKIFF_GID_INDEX")}) {
        EXPECT_TRUE(contains(problems(std::string(setting) + " skiff-sim skiff-info", 1), cause));
    }
    EXPECT_TRUE(contains(problems("UCX_TLS=skiff_rc UCX_SKIFF_UD_WINDOW=0 skiff-sim skiff-info", 0),
                         "remove skiff_ud from UCX_TLS"));
    EXPECT_TRUE(contains(problems("UCX_SKIFF_RC_FASTPATH=n skiff-sim skiff-info", 0),
                         "UCX_SKIFF_RC_FAST_PATH"));
}

TEST_F(Info, SaysWhyThePluginOrADeviceIsMissing)
{
    for (auto [source, cause] :
         {std::pair("void ucp_get_version(int *a, int *b, int *c) { *a = 1; *b = 23; *c = 0; }",
                    "is version 1.23.0. Put UCX 1.22"),
          std::pair(
              "struct ibv_device **ibv_get_device_list(int *count) { errno = ENOSYS; return 0; }",
              "this host has no verbs device -> "),
          std::pair("struct ibv_context *ibv_open_device(struct ibv_device *d) { errno = EACCES; "
                    "return 0; }",
                    "cannot open sim0: Permission denied -> This user must")}) {
        EXPECT_TRUE(contains(problems(with(source) + "skiff-sim skiff-info", 1), cause));
    }
    EXPECT_TRUE(contains(problems("UCX_MODULES=ib skiff-sim skiff-info", 1), "Unset UCX_MODULES"));
}

TEST_F(Info, NamesAnotherPluginThatJobsWouldLoadAndKeepsItsPathText)
{
    EXPECT_TRUE(contains(problems(R"sh(odd=$PWD/$'"a\\ \t\xc3\xa9\xff' && mkdir "$odd" &&
        cp $UCX_PLUGIN_PATH/libuct_skiff.so.0 "$odd" && UCX_PLUGIN_PATH=$odd skiff-sim skiff-info)sh",
                                  0),
                         "/\"a\\ \t\u00e9\ufffd/libuct_skiff.so.0 -> "));
    succeed("iconv -f UTF-8 -t UTF-8 report");
}

TEST_F(Info, ReportsALimitOnLockedMemory)
{
    EXPECT_TRUE(
        contains(ask("ulimit -l 64 && SKIFF_SIM_NO_MEMLOCK=n skiff-sim skiff-info",
                     R"(.memlock_bytes, (.problems[] | select(.subject == "memlock").remedy))"),
                 "65536 Put '* - memlock unlimited' in /etc/security/limits.conf"));
}

TEST_F(Info, LimitTakesQdrFromItsSignallingToTheShareThatWasMeasured)
{
    std::string output = succeed("skiff-info limit --link QDR --measured 3342");

    for (const char *step :
         {"Signalling      5000 MB/s", "Data rate       4000 MB/s", "Payload         3975 MB/s",
          "Ceiling         3975 MB/s", "84.1% of the ceiling"}) {
        EXPECT_TRUE(contains(output, step));
    }
    EXPECT_TRUE(contains(succeed("skiff-info limit --link QDR --measured 6500"), "both ways"));
    EXPECT_EQ(ask("skiff-info limit --link QDR --pcie 2x8 --measured 3342",
                  "(.ceiling_mb_s, .share * 100 | round), .limited_by"),
              "3657 91 pcie");
}

TEST_F(Info, LimitKnowsEachSpeedAndFabric)
{
    for (auto [link, rates] : {std::pair("SDR --width 1 --mtu 256", "313 250 227"),
                               {"ddr", "2500 2000 1987"},
                               {"FDR10", "5156 5000 4968"},
                               {"FDR --mtu 2048", "7031 6818 6733"},
                               {"EDR --width 12 --pcie 3x16", "38672 37500 14301"},
                               {"HDR --width 2x", "13281 12500 12421"},
                               {"NDR --pcie 5x16", "53125 50000 49685"},
                               {"XDR", "106250 100000 99369"},
                               {"1GbE --mtu 1024", "0 125 116"},
                               {"25GbE --fabric roce-v1", "3223 3125 3055"},
                               {"40GbE --fabric iwarp --mtu 1500", "5156 5000 4681"},
                               {"100G --fabric roce-ipv6", "12891 12500 12196"},
                               {"100GbE --width 2", "13281 12500 12255"},
                               {"400GbE --fabric iwarp-ipv6", "53125 50000 49347"}}) {
        EXPECT_EQ(ask(std::string("skiff-info limit --link ") + link,
                      ".signalling_mb_s // 0, .data_rate_mb_s, .ceiling_mb_s | round"),
                  rates)
            << link;
    }
}

TEST_F(Info, LimitReadsALivePort)
{
    const std::string sim = "skiff-sim --device down,2048 --device 1024 skiff-info limit ";
    const std::string filter = ".device, .link, (.ceiling_mb_s | round)";

    EXPECT_EQ(ask(sim, filter), "sim0:2 InfiniBand 4x EDR 12343");
    EXPECT_EQ(ask(sim + "--device sim1:1", filter), "sim1:1 InfiniBand 4x EDR 12190");
    EXPECT_EQ(ask(sim + "--device sim1 --mtu 4096", filter), "sim1:1 InfiniBand 4x EDR 12421");
    EXPECT_EQ(ask(with_port("port->active_speed = 128; port->active_speed_ex = 256") + sim, filter),
              "sim0:2 InfiniBand 4x XDR 98746");
    EXPECT_EQ(ask(with_port("port->active_speed = port->active_speed_ex = 4") +
                      "skiff-sim --profile roce skiff-info limit",
                  filter),
              "sim0:1 40 GbE, RoCE v2 over IPv4 4629");

    Outcome outcome = run(sim + "--device sim0:1");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(contains(outcome.output, "sim0:1 is down"));

    // What the kernel answers for an interface that has no speed, as the loopback has none.
    outcome = run(with_port("port->active_speed = port->active_speed_ex = 1") +
                  "skiff-sim --profile roce skiff-info limit");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(contains(outcome.output, "name one with --link"));
}

TEST_F(Info, ASlotThatIsSlowerThanTheLinkSetsTheCeiling)
{
    std::string slot = with(R"(struct ibv_context *ibv_open_device(struct ibv_device *device) {
        strcpy(device->ibdev_path, "adapter");
        return ((typeof(&ibv_open_device))dlsym(RTLD_NEXT, __func__))(device); })");

    succeed("mkdir -p adapter/device && cd adapter/device && "
            "echo '8.0 GT/s PCIe' >current_link_speed && echo 8 >current_link_width");
    EXPECT_EQ(ask(slot + "skiff-sim skiff-info limit", ".pcie, (.ceiling_mb_s | round)"),
              "Gen3 x8 7151");
    EXPECT_TRUE(contains(problems(slot + "skiff-sim skiff-info", 0),
                         "PCIe Gen3 x8 holds sim0:1 to 7151 of its 12421 MB/s"));
}

TEST_F(Info, RefusesBadInputWithWhatItTakes)
{
    for (auto [arguments, remedy] : {std::pair("limits", "skiff-info --help"),
                                     {"--jsn", "skiff-info --help"},
                                     {"--link QDR", "of 'skiff-info limit'"},
                                     {"limit QDR", "skiff-info --help"},
                                     {"limit --link QRD", "use SDR, DDR, QDR"},
                                     {"limit --link 40", "from 1GbE"},
                                     {"limit --link QDR --device sim0:1", "only one"},
                                     {"limit --device mlx5_0:1", "this host has sim0:1"},
                                     {"limit --width 3", "1, 2, 4, 8 or 12"},
                                     {"limit --link 25GbE --width 4", "drop --width"},
                                     {"limit --link 25GbE --mtu 1500", "RoCE has 1024"},
                                     {"limit --link 25GbE --fabric iwarp --mtu 60", "from 576"},
                                     {"limit --link 25GbE --fabric tcp", "use roce"},
                                     {"limit --fabric roce", "is for Ethernet"},
                                     {"limit --pcie 3", "as in 3x8"},
                                     {"limit --pcie 7x8", "from 1 to 6"},
                                     {"limit --measured nan", "such as 3342"},
                                     {"limit --measured -1", "such as 3342"},
                                     {"limit --measured 3,342", "such as 3342"},
                                     {"limit >/dev/full", "cannot write"}}) {
        Outcome outcome = run(std::string("skiff-sim skiff-info ") + arguments);

        EXPECT_EQ(outcome.status, 2) << arguments;
        EXPECT_TRUE(contains(outcome.output, remedy));
    }
}
