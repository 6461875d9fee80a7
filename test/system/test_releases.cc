// Skiff with a UCX that loads no plugins, and with another UCX than it was built for.
#include "shell.h"

#include <sstream>

namespace
{

const std::string documented_line =
    "export LD_PRELOAD=$SKIFF_TEST_PREFIX/lib/ucx/libskiff_loader.so UCX_TLS=skiff_rc && ";

// contrib/check runs these with the build for an older release on PATH.
class OlderUcx : public ShellTest
{
protected:
    // The commands build job.c with another MPI library, and run it.
    void expect_job_on_skiff(const std::string &commands) const
    {
        write("job.c", R"(#include <mpi.h>
            int main(void) {
                int one = 1, all = 2;

                MPI_Init(0, 0);
                for (int i = 0; i < 100 && all == 2; i++)
                    MPI_Allreduce(&one, &all, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
                return MPI_Finalize() + (all != 2);
            })");
        EXPECT_GT(
            sum(succeed(documented_line + "export UCX_LOG_LEVEL=info && " + commands), "ring_sent"),
            0);
    }
};

// These run with the build for 1.22.
class OtherUcx : public ShellTest
{
protected:
    static std::string libraries_of(const std::string &release)
    {
        return "$SKIFF_TEST_DEPS/bare-ucx-" + release + "/lib";
    }

    static int lines_with(const std::string &output, const std::string &text)
    {
        std::istringstream lines(output);
        int count = 0;

        for (std::string line; std::getline(lines, line);) {
            count += line.find(text) != std::string::npos;
        }
        return count;
    }
};

} // namespace

TEST_F(OlderUcx, AnMpiJobFindsThePluginByItself)
{
    EXPECT_GT(sum(succeed("UCX_TLS=skiff_rc UCX_LOG_LEVEL=info skiff-sim prterun -n 2 osu_latency "
                          "-m 8:8 -i 100"),
                  "ring_sent"),
              0);
    EXPECT_TRUE(contains(succeed("skiff-sim skiff-info"), "RDMA through Skiff works"));
}

TEST_F(OlderUcx, ThePluginPathDrawsNoWarningFromAnMpiJob)
{
    succeed("UCX_PLUGIN_PATH=$SKIFF_TEST_PREFIX/lib/ucx UCX_TLS=skiff_rc "
            "skiff-sim prterun -n 2 osu_hello");
}

TEST_F(OlderUcx, OneLineBringsThePluginIntoUcxsTools)
{
    EXPECT_FALSE(contains(succeed("skiff-sim ucx_info -d"), "skiff_rc"));
    EXPECT_TRUE(contains(succeed(documented_line + "skiff-sim ucx_info -d"), "skiff_rc"));
    EXPECT_TRUE(contains(succeed(documented_line + "ucx_info -c"), "UCX_SKIFF_RC_FAST_PATH=y"));
    for (const char *test : {"tag_lat", "ucp_put_bw -s 100000", "am_lat -x skiff_rc -d sim0:1"}) {
        EXPECT_TRUE(contains(
            succeed(documented_line + "skiff-sim ucx_perftest -l -n 1000 -w 10 -t " + test),
            "Final:"));
    }
}

TEST_F(OlderUcx, OneLineBringsThePluginIntoOpenMpi)
{
    expect_job_on_skiff(R"sh(theirs=$(dirname "$(command -v prterun)") &&
        OMPI_CC=cc "$theirs/mpicc" job.c &&
        skiff-sim "$theirs/mpirun" --allow-run-as-root -n 2 --mca pml ucx --mca btl self \
            --mca pml_ucx_tls any --mca pml_ucx_devices any ./a.out)sh");
}

TEST_F(OlderUcx, OneLineBringsThePluginIntoMpich)
{
    if (!contains(succeed("$SKIFF_TEST_MPICH/bin/mpichversion | grep Device"), "ucx")) {
        GTEST_SKIP() << "conda-forge has no MPICH that was built on this UCX";
    }
    expect_job_on_skiff(R"sh(theirs=$SKIFF_TEST_MPICH/bin && MPICH_CC=cc "$theirs/mpicc" job.c &&
        MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_CH4_NETMOD=ucx skiff-sim "$theirs/mpiexec" -n 2 ./a.out)sh");
}

TEST_F(OtherUcx, ThePluginSaysInOneLineThatItStaysOut)
{
    for (std::string release : {"1.13", "1.16", "1.20"}) {
        std::string output =
            succeed("LD_PRELOAD=$UCX_PLUGIN_PATH/libskiff_loader.so LD_BIND_NOW=1 " +
                    libraries_of(release) + "/../bin/ucx_info -d");

        EXPECT_EQ(lines_with(output, "Skiff"), 1) << output;
        EXPECT_TRUE(contains(output, "Skiff stays out: it was built for UCX 1.22, and the UCX at"));
        EXPECT_TRUE(contains(output, "is version " + release + "."));
        EXPECT_TRUE(contains(output, "Transport: self"));
    }
}

TEST_F(OtherUcx, AJobGoesOnWithoutThePluginIfTheLibraryCanWork)
{
    build("");

    Outcome outcome = run(
        "env -u UCX_PLUGIN_PATH UCX_TLS=self LD_LIBRARY_PATH=" + libraries_of("1.20") + " ./job");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(lines_with(outcome.output, "Skiff"), 1); // UCP adds a warning of its own
    EXPECT_TRUE(contains(outcome.output, "Skiff stays out: it was built for UCX 1.22"));
}

TEST_F(OtherUcx, AJobEndsWithOneLineIfTheLibraryCannot)
{
    build("");
    for (std::string release : {"1.13", "1.16"}) {
        Outcome outcome = run("LD_LIBRARY_PATH=" + libraries_of(release) + " ./job");

        EXPECT_EQ(outcome.status, 1);
        EXPECT_EQ(lines_with(outcome.output, ""), 1) << outcome.output;
        EXPECT_TRUE(contains(outcome.output, "Skiff cannot start: it was built for UCX 1.22"));
    }
}

TEST_F(OtherUcx, SkiffInfoNamesBothReleases)
{
    for (std::string release : {"1.13", "1.16", "1.20"}) {
        Outcome outcome =
            run("LD_LIBRARY_PATH=" + libraries_of(release) + " skiff-info | tr -s ' \\n' ' '");

        EXPECT_TRUE(contains(outcome.output, "built for UCX 1.22"));
        EXPECT_TRUE(contains(outcome.output, "is version " + release + "."));
    }
}

TEST_F(OtherUcx, TwoCopiesOfThePluginRegisterOnce)
{
    EXPECT_EQ(lines_with(succeed("cp $UCX_PLUGIN_PATH/{libskiff_loader.so,libuct_skiff.so.0} . && "
                                 "LD_PRELOAD=$PWD/libskiff_loader.so skiff-sim ucx_info -d"),
                         "Transport: skiff_rc"),
              1);
}
