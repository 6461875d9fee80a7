// The plugin in stock UCX's tools, and in a UCX that it does not know.
#include "shell.h"

namespace
{

class Plugin : public ShellTest
{
protected:
    // The preloaded source stands in for what another build of UCX would answer.
    void expect_to_stay_out(const std::string &source, const std::string &reason)
    {
        write("other.c", source);

        std::string output = succeed("cc -shared -fPIC other.c -o other.so && "
                                     "LD_PRELOAD=$PWD/other.so skiff-sim ucx_info -d");
        EXPECT_TRUE(contains(output, reason));
        EXPECT_TRUE(contains(output, "Transport: rc_verbs"));
        EXPECT_FALSE(contains(output, "skiff_rc"));
    }

    // The verbs of both ranks, for each message that a longer run adds.
    double per_message(const std::string &counter) const
    {
        return static_cast<double>(sum(longer, counter) - sum(shorter, counter)) / 20000;
    }

    void count_verbs(const std::string &settings, const std::string &profile = "ib")
    {
        std::string command = "UCX_TLS=skiff_rc " + settings + " skiff-sim --counters --profile " +
                              profile + " prterun -n 2 osu_latency -m 8:8 -i ";

        shorter = succeed(command + "1000");
        longer = succeed(command + "11000");
    }

    std::string shorter;
    std::string longer;
};

class UcpAtomics : public ShellTest
{
protected:
    void SetUp() override
    {
        ShellTest::SetUp();
        succeed("cc $SKIFF_TEST_SOURCE/test/system/ucp_atomics.c -o atomics "
                "$(pkg-config --cflags --libs skiff-uct) -lucp");
    }

    // It fails if an update is lost.
    std::string contend(const std::string &settings, const std::string &profile,
                        const std::string &words) const
    {
        return succeed(settings + " skiff-sim --counters --profile " + profile + " ./atomics " +
                       words);
    }

    static constexpr long ROUNDS = 201;
};

} // namespace

TEST_F(Plugin, ShowsItsDeviceAndSettingsInUcxInfo)
{
    EXPECT_TRUE(
        contains(succeed("skiff-sim ucx_info -d | grep -A1 'Transport: skiff_rc'"), "sim0:1"));
    EXPECT_TRUE(contains(succeed("ucx_info -f"), "\nUCX_SKIFF_RC_FAST_PATH=y\n"));
}

TEST_F(Plugin, HasEverySettingAndItsDefaultInTheManual)
{
    EXPECT_EQ(
        succeed(
            R"sh(show() { ucx_info -c | grep ^UCX_SKIFF_ | grep -v 'ALLOC\|FAILURE\|MAX_NUM_EPS'; }
        show >real && [ -s real ] &&
        sed -n 's/^| `\(UCX_SKIFF_[A-Z_]*\)` | `\([^`]*\)`.*/\1=\2/p' \
            "$SKIFF_TEST_SOURCE/docs/settings.md" >documented
        diff <(cut -d= -f1 real | sed -E 's/_.._(GID_INDEX|TRAFFIC_CLASS|SL|PKEY|NUM_PATHS)$/_\1/' | sort -u) <(cut -d= -f1 documented | sort) &&
        diff real <(export $(cat documented); show))sh"),
        "");
}

TEST_F(Plugin, StaysOutOfAnotherVersionOfUcx)
{
    expect_to_stay_out("void ucp_get_version(int *a, int *b, int *c) { *a = 1; *b = 23; *c = 0; }",
                       "is version 1.23.0. Put UCX 1.22 first in LD_LIBRARY_PATH");
}

TEST_F(Plugin, StaysOutOfAUcxWithLargerInterfaces)
{
    expect_to_stay_out(R"(#define _GNU_SOURCE
        #include <dlfcn.h>
        __attribute__((constructor)) static void grow(void) {
            unsigned long *class = dlsym(RTLD_DEFAULT, "uct_base_iface_t_class");
            if (class) class[1] += 8;
        })",
                       "lays out its interfaces differently. Use a UCX 1.22 that was built without "
                       "--enable-stats");
}

TEST_F(Plugin, CarriesPerftestInLoopback)
{
    EXPECT_TRUE(
        contains(succeed("UCX_TLS=skiff_rc skiff-sim ucx_perftest -l -t tag_lat"), "Final:"));
    for (const char *test :
         {"am_lat", "am_bw -D bcopy -s 5000", "am_bw -D zcopy -s 5000", "put_bw", "get -D zcopy"}) {
        EXPECT_TRUE(contains(
            succeed(std::string("skiff-sim ucx_perftest -l -x skiff_rc -d sim0:1 -n 10000 -t ") +
                    test),
            "Final:"));
    }
}

TEST_F(Plugin, CarriesPerftestsAtomicsThroughVerbsAndDirectly)
{
    for (const char *profile : {"ib", "connectx"}) {
        const std::string perftest =
            std::string("UCX_TLS=skiff_rc skiff-sim --counters --profile ") + profile +
            " ucx_perftest -l -s 8 -n 300 -w 10 -t ";

        for (const char *test : {"add_lat", "add_mr", "fadd", "swap", "cswap"}) {
            EXPECT_GE(sum(succeed(perftest + test + " -x skiff_rc -d sim0:1"), "atomics"), 300)
                << test;
        }
        for (const char *test : {"ucp_add", "ucp_fadd", "ucp_swap", "ucp_cswap"}) {
            EXPECT_GE(sum(succeed(perftest + test), "atomics"), 300) << test;
        }
    }
}

TEST_F(UcpAtomics, Of64BitsAreTheDevicesAndReachATargetThatOnlyPollsItsMemory)
{
    for (const char *profile : {"ib", "roce", "unordered", "minimal", "connectx"}) {
        std::string output = contend("UCX_TLS=skiff_rc", profile, "64 passive");

        EXPECT_GE(sum(output, "atomics"), ROUNDS * 3 * 2) << profile;
    }
    contend("UCX_TLS=skiff_rc UCX_SKIFF_RC_CONNECT=rdmacm", "roce", "64 passive puts");
}

// The processor's atomics are not atomic against the device's.
TEST_F(UcpAtomics, GoThroughTheDeviceBetweenProcessesOfOneHostAndToTheProcessItself)
{
    EXPECT_GE(sum(contend("UCX_TLS=skiff_rc,sm,self", "ib", "64"), "atomics"), ROUNDS * 4 * 2);
}

TEST_F(UcpAtomics, AreAllEmulatedWith32BitsOnIwarpAndInCpuMode)
{
    for (auto [settings, profile, words] :
         {std::tuple("UCX_TLS=skiff_rc", "ib", "32"), std::tuple("UCX_TLS=skiff_rc", "ib", "32 64"),
          std::tuple("UCX_TLS=skiff_rc,sm,self", "ib", "32 64"),
          std::tuple("UCX_TLS=skiff_rc", "iwarp", "64 puts"),
          std::tuple("UCX_TLS=skiff_rc,sm,self UCX_ATOMIC_MODE=cpu", "ib", "64")}) {
        EXPECT_EQ(sum(contend(settings, profile, words), "atomics"), 0) << settings << " " << words;
    }
}

TEST_F(UcpAtomics, AFlushBehindPutsPostsAReadOnlyIfTheDeviceIsNoConnectxAndPromisesNoOrder)
{
    for (const char *profile : {"ib", "connectx"}) {
        EXPECT_LT(sum(contend("UCX_TLS=skiff_rc", profile, "64 passive puts"), "reads"), ROUNDS / 4)
            << profile;
    }
    EXPECT_GE(sum(contend("UCX_TLS=skiff_rc", "unordered", "64 passive puts"), "reads"), ROUNDS);
}

TEST_F(UcpAtomics, WithRelaxedOrderingAFlushReadsUnlessThePutsHadTheStrictKeyOfAtomics)
{
    const std::string relaxed = "UCX_TLS=skiff_rc UCX_SKIFF_RELAXED_ORDERING=y";

    EXPECT_LT(sum(contend(relaxed, "connectx", "64 passive puts"), "reads"), ROUNDS / 4);
    EXPECT_GE(sum(contend(relaxed, "connectx", "passive puts"), "reads"), ROUNDS);
}

TEST_F(Plugin, CarriesPerftestOverUdInLoopback)
{
    for (const char *test : {"am_lat", "am_bw", "am_bw -D bcopy -s 4000"}) {
        EXPECT_TRUE(contains(
            succeed(std::string("skiff-sim ucx_perftest -l -x skiff_ud -d sim0:1 -n 10000 -t ") +
                    test),
            "Final:"));
    }
}

TEST_F(Plugin, OverUdASmallMessageIsOneInlineSendWithNoAcknowledgementOfItsOwn)
{
    count_verbs("UCX_TLS=skiff_ud UCX_SKIFF_UD_MIN_TIMEOUT=100ms");
    EXPECT_NEAR(per_message("sends"), 1, 0.1);
    EXPECT_NEAR(per_message("inline"), 1, 0.1);
    EXPECT_EQ(sum(longer, "slow_copies"), 0);
}

TEST_F(Plugin, UcpNeverPicksMulticastForPointToPoint)
{
    const std::string job = " UCX_LOG_LEVEL=info skiff-sim prterun -n 2 osu_latency -m 1:1 -i 10";

    EXPECT_FALSE(contains(succeed("UCX_TLS=skiff_mc,skiff_ud" + job), "skiff_mc/"));
    EXPECT_TRUE(contains(run("UCX_TLS=skiff_mc" + job).output, "UCX cannot reach rank"));
}

TEST_F(Plugin, ASmallMessageIsOneInlineWriteAndNoReceiveHoweverItsConnectionWasMade)
{
    for (auto [way, profile] :
         {std::pair("ud", "ib"), std::pair("rdmacm", "ib"), std::pair("auto", "iwarp")}) {
        SCOPED_TRACE(std::string(way) + " on " + profile);
        count_verbs(std::string("UCX_SKIFF_RC_CONNECT=") + way, profile);
        EXPECT_NEAR(per_message("posts"), 1, 0.01);
        EXPECT_NEAR(per_message("writes"), 1, 0.01);
        EXPECT_NEAR(per_message("inline"), 1, 0.01);
        EXPECT_NEAR(per_message("recvs"), 0, 0.01);
        EXPECT_NEAR(per_message("recv_completions"), 0, 0.01);
        EXPECT_LT(per_message("send_completions"), 1.0 / 32);
        EXPECT_EQ(sum(longer, "slow_copies"), 0);
    }
}

TEST_F(Plugin, WithTheRingOffASmallMessageIsOneSendAndOneReceive)
{
    count_verbs("UCX_SKIFF_RC_FAST_PATH=n");
    EXPECT_EQ(sum(longer, "writes"), 0);
    EXPECT_NEAR(per_message("sends"), 1, 0.01);
    EXPECT_NEAR(per_message("recv_completions"), 1, 0.01);
}

TEST_F(Plugin, AMisspeltSettingIsNotPassedOverInSilence)
{
    Outcome outcome =
        run("UCX_SKIFF_RC_FASTPATH=n UCX_TLS=skiff_rc skiff-sim prterun -n 2 osu_latency -m 1:1");

    EXPECT_TRUE(contains(outcome.output, "UCX_SKIFF_RC_FASTPATH (maybe: UCX_SKIFF_RC_FAST_PATH?)"));
}

TEST_F(Plugin, ConfigureSaysWhichUcxItNeeds)
{
    Outcome outcome = run(R"(mkdir empty && "$SKIFF_TEST_SOURCE/configure" --with-ucx=$PWD/empty)");

    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(
        contains(outcome.output, "Skiff needs UCX 1.16 to 1.23, built without --enable-stats"));
}
