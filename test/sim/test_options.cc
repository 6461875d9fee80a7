// The options of skiff-sim. Each test starts a skiff-sim of its own.
#include "fixture.h"

#include <filesystem>
#include <fstream>
#include <sys/wait.h>
#include <thread>

// A test runs twice: first to start skiff-sim, and then inside it.
class Options : public testing::Test
{
protected:
    static bool is_inside() { return getenv("SKIFF_TEST_INSIDE") != nullptr; }

    // Returns what the command printed.
    static std::string shell(const std::string &command, int expected_status = 0)
    {
        // NOLINTNEXTLINE(cert-env33-c): the command line is what is tested.
        FILE *pipe = popen(("exec 2>&1; " + command).c_str(), "r");
        std::string output;

        for (int letter; (letter = fgetc(pipe)) != EOF;) {
            output += static_cast<char>(letter);
        }

        int status = pclose(pipe);
        EXPECT_EQ(WEXITSTATUS(status), expected_status) << command << "\n" << output;
        return output;
    }

    // Inside, SKIFF_TEST_INSIDE holds the options.
    static std::string run_inside(const std::string &options)
    {
        std::string output =
            shell("env -u GTEST_TOTAL_SHARDS -u GTEST_SHARD_INDEX SKIFF_TEST_INSIDE='" + options +
                  "' skiff-sim " + options + " /proc/" + std::to_string(getpid()) +
                  "/exe --gtest_filter=Options." +
                  testing::UnitTest::GetInstance()->current_test_info()->name());

        EXPECT_TRUE(contains(output, " 1 test."));
        return output;
    }

    static int move_to_init(ibv_qp *qp, uint8_t port)
    {
        ibv_qp_attr attr = {};

        attr.qp_state = IBV_QPS_INIT;
        attr.port_num = port;
        return ibv_modify_qp(qp, &attr,
                             IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    }
};

TEST_F(Options, SetupTimeDelaysEachFirmwareCommand)
{
    if (!is_inside()) {
        run_inside("--setup-time 20.5");
        return;
    }

    Verbs verbs;
    ibv_cq *cq = verbs.create_cq();
    ibv_qp_init_attr init = {nullptr, cq, cq, nullptr, {1, 1, 1, 1, 0}, IBV_QPT_RC, 0};
    ibv_qp *qp = nullptr;
    ibv_ah *ah = nullptr;
    auto is_slow = [](const std::function<void()> &call) {
        auto start = std::chrono::steady_clock::now();

        call();
        return std::chrono::steady_clock::now() - start >= std::chrono::microseconds(20500);
    };

    EXPECT_TRUE(is_slow([&] { qp = ibv_create_qp(verbs.pd, &init); }));
    EXPECT_TRUE(is_slow([&] { move_to_init(qp, 1); }));
    EXPECT_TRUE(is_slow([&] { ibv_destroy_qp(qp); }));
    EXPECT_TRUE(is_slow([&] { ah = ibv_create_ah(verbs.pd, &verbs.route); }));
    EXPECT_TRUE(is_slow([&] { ibv_destroy_ah(ah); }));
    EXPECT_TRUE(is_slow([&] { verbs.create_mr(4096); }));
}

TEST_F(Options, SetupTimePassesInManyThreadsAtOnce)
{
    if (!is_inside()) {
        run_inside("--setup-time 100");
        return;
    }

    Verbs verbs;
    ibv_cq *cq = verbs.create_cq();
    std::vector<std::thread> threads(32);
    auto start = std::chrono::steady_clock::now();

    for (std::thread &thread : threads) {
        thread = std::thread([&] {
            ibv_qp_init_attr init = {nullptr, cq, cq, nullptr, {1, 1, 1, 1, 0}, IBV_QPT_RC, 0};
            ibv_qp *qp = ibv_create_qp(verbs.pd, &init);

            EXPECT_EQ(move_to_init(qp, 1), 0);
            ibv_destroy_qp(qp);
        });
    }
    for (std::thread &thread : threads) {
        thread.join();
    }

    // A lock around the sleep of any one of these calls would make it take longer.
    EXPECT_LT(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(3200));
}

TEST_F(Options, CountersEndWithTheQueuePairsAndAddressHandlesCreated)
{
    if (!is_inside()) {
        EXPECT_TRUE(contains(run_inside("--counters"), " qps=2 address_handles=1\n"));
        return;
    }

    Verbs verbs;

    verbs.create_qp(IBV_QPT_RC, verbs.create_cq());
    verbs.create_qp(IBV_QPT_UD, verbs.create_cq());
    verbs.create_ah();
    EXPECT_EQ(creation_error(verbs, IBV_QPT_UC), EOPNOTSUPP);
}

TEST_F(Options, ABrokenPortIsActiveButTakesNoQueuePair)
{
    if (!is_inside()) {
        run_inside("--device broken,1024");
        return;
    }

    Verbs verbs;
    ibv_qp *qp = verbs.create_qp(IBV_QPT_RC, verbs.create_cq());

    EXPECT_EQ(verbs.port.state, IBV_PORT_ACTIVE);
    EXPECT_EQ(verbs.port.active_mtu, IBV_MTU_4096);
    EXPECT_EQ(move_to_init(qp, 1), EIO);
    EXPECT_EQ(move_to_init(qp, 2), 0);
}

TEST_F(Options, ADeviceWithOnlyBrokenPortsCreatesNoQueuePair)
{
    if (!is_inside()) {
        run_inside("--device broken,broken --device 4096");
        return;
    }

    Verbs verbs;

    EXPECT_EQ(creation_error(verbs, IBV_QPT_RC), EIO);
    EXPECT_EQ(creation_error(verbs, IBV_QPT_UD), EIO);
}

TEST_F(Options, ThereMayBe32Devices)
{
    if (!is_inside()) {
        std::string options;

        for (int i = 0; i < 32; i++) {
            options += " --device 4096";
        }
        run_inside(options);
        EXPECT_TRUE(
            contains(shell("skiff-sim --device down" + options + " true", 2), "at most 32 ports"));
        return;
    }

    int count = 0;
    ibv_device **devices = ibv_get_device_list(&count);

    ASSERT_EQ(count, 32);
    for (int i = 0; i < count; i++) {
        EXPECT_EQ(ibv_get_device_name(devices[i]), "sim" + std::to_string(i));
    }
    ibv_free_device_list(devices);
}

TEST_F(Options, PortsReportTheSpeedAndXdrOnlyInTheExtendedField)
{
    const std::pair<std::string, int> speeds[] = {
        {"", 32},
        {"--speed edr", 32},
        {"--speed hdr", 64},
        {"--speed ndr", 128},
#ifdef HAVE_STRUCT_IBV_PORT_ATTR_ACTIVE_SPEED_EX
        {"--speed xdr", 256},
#endif
    };

    for (const auto &[options, speed] : speeds) {
        if (!is_inside()) {
            run_inside(options);
        } else if (options == getenv("SKIFF_TEST_INSIDE")) {
            Verbs verbs;

            EXPECT_EQ(verbs.port.active_width, 2); // 4 lanes
            EXPECT_EQ(verbs.port.active_speed, std::min(speed, 128));
#ifdef HAVE_STRUCT_IBV_PORT_ATTR_ACTIVE_SPEED_EX
            EXPECT_EQ(verbs.port.active_speed_ex, static_cast<unsigned>(speed));
#endif
        }
    }
}

TEST_F(Options, EachPortHasTheTrafficClassInSysfs)
{
    if (!is_inside()) {
        run_inside("--profile roce --device 1024,1024 --traffic-class 106");
        return;
    }

    Verbs verbs;

    for (const char *port : {"1", "2"}) {
        std::ifstream file(std::string(verbs.context->device->ibdev_path) + "/tc/" + port +
                           "/traffic_class");

        EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}), "Global tclass=106\n");
    }
}

TEST_F(Options, TheSysfsFolderIsRemovedEvenAfterAKill)
{
    std::string folder = testing::TempDir() + "skiff-test-XXXXXX";

    ASSERT_NE(mkdtemp(folder.data()), nullptr);

    std::string sim = "TMPDIR=" + folder + " skiff-sim --profile roce --traffic-class 0 ";
    EXPECT_TRUE(contains(shell(sim + "ls " + folder), "skiff-sim-"));
    EXPECT_TRUE(std::filesystem::is_empty(folder));
    shell(sim + "sh -c 'kill -9 $PPID'; exit $?", 128 + SIGKILL);
    wait_until([&] { return std::filesystem::is_empty(folder); });
    std::filesystem::remove(folder);
    EXPECT_TRUE(contains(shell(sim + "true", 125), "choose another TMPDIR"));
}

TEST_F(Options, ABadValueIsRefusedWithTheRemedy)
{
    const std::pair<std::string, std::string> cases[] = {
        {"--profile opa", "iwarp, hfi1, qedr or efa"},
        {"--profile efa --device 4096,4096", "repeat --device"},
        {"--device broke", "a port is broken, 256"},
        {"--setup-time -1", "from 0 to 60000"},
        {"--setup-time 5ms", "from 0 to 60000"},
        {"--setup-time nan", "from 0 to 60000"},
        {"--speed fdr", "edr, hdr, ndr or xdr"},
        {"--profile roce --traffic-class 256", "from 0 to 255"},
        {"--traffic-class 106", "add --profile roce"}};

    for (const auto &[options, remedy] : cases) {
        EXPECT_TRUE(contains(shell("skiff-sim " + options + " true", 2), remedy));
    }
}
