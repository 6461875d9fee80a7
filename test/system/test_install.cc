// The ways to build Skiff, each from a fresh copy of the source, and what they install.
#include "shell.h"

namespace
{

// As a user who has not sourced anything.
const std::string fresh = "env -i PATH=/usr/bin:/bin HOME=$PWD ";

class Install : public ShellTest
{
protected:
    void SetUp() override
    {
        ShellTest::SetUp();
        succeed(
            R"(cp -r "$SKIFF_TEST_SOURCE"/{autogen.sh,configure.ac,Makefile.am,contrib,m4,src,test} .)");
    }
};

class Dist : public ShellTest
{
protected:
    // In that folder, with a site's own dependencies.
    void configure(const std::string &source, const std::string &prefix)
    {
        succeed(R"sh(site=$SKIFF_TEST_SOURCE/build/deps/ucx && prefix=$PWD/)sh" + prefix +
                " && cd " + source + " && " + fresh +
                R"sh(./configure --prefix=$prefix --with-ucx=$site --with-verbs=$site CFLAGS=-O0 \
                --with-pmix=$(pkg-config --variable=prefix pmix))sh");
    }

    // OSU looks for libmpi relative to itself. Of the environment, only prterun's is kept.
    void expect_to_run(const std::string &prefix)
    {
        std::string output = succeed("prefix=$PWD/" + prefix + R"sh( &&
            deps=$SKIFF_TEST_SOURCE/build/deps && osu=libexec/osu-micro-benchmarks/mpi/pt2pt &&
            mkdir -p $prefix/$osu && cp $deps/mvapich/$osu/osu_latency $prefix/$osu &&
            env -i HOME=$PWD PATH=$prefix/bin:$prefix/$osu:$deps/ucx/bin:/usr/bin:/bin \
                $(env | grep ^PRTE_) UCX_TLS=skiff_rc skiff-sim sh -ec 'skiff-info
                ldd $(command -v osu_latency)
                UCX_LOG_LEVEL=info mpiexec -n 2 osu_latency -c -i 20 -x 1 -m 1:65536')sh");

        EXPECT_TRUE(contains(output, prefix + "/lib/ucx/libuct_skiff.so.0: loads"));
        EXPECT_TRUE(contains(output, "libmpi.so.0 => " + (folder / prefix).string()));
        EXPECT_TRUE(osu_passed(output, 65536));
        EXPECT_GT(sum(output, "ring_received"), 0);
    }
};

// What contrib/check has installed, under ./prefix.
class Installed : public ShellTest
{
protected:
    void SetUp() override
    {
        ShellTest::SetUp();
        succeed(R"sh(ln -s "$(pkg-config --variable=libdir skiff)/.." prefix)sh");
    }
};

} // namespace

TEST_F(Install, QuickstartSaysHowToGetConda)
{
    Outcome outcome = run(R"sh(mkdir tools && ln -s $(type -P bash cat dirname env mkdir) tools &&
                               PATH=$PWD/tools contrib/quickstart)sh");

    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(contains(outcome.output, "Micromamba Installation"));
}

TEST_F(Install, QuickstartNamesItsDeviceRunsBothBenchmarksAndLeavesAnEnvironment)
{
    std::string output =
        succeed(R"(mkdir build && ln -s "$SKIFF_TEST_SOURCE/build/deps" build && )" + fresh +
                "env CFLAGS=-O0 contrib/quickstart");

    EXPECT_TRUE(contains(output, "using the simulated device") ||
                contains(output, "using the verbs device"))
        << output;
    EXPECT_TRUE(contains(output, "\n4194304 "));
    EXPECT_TRUE(contains(output, "Broadcast Latency"));
    EXPECT_TRUE(contains(succeed(fresh + "sh -c '. build/env.sh && UCX_TLS=skiff_rc skiff-sim "
                                         "prterun -n 2 osu_latency -c -i 5 -m 8:8'"),
                         "Pass"));

    // With a device at hand, it does not start a simulated one.
    output = succeed(fresh + "build/install/bin/skiff-sim contrib/quickstart");
    EXPECT_TRUE(contains(output, "using the verbs device sim0:1"));
    EXPECT_FALSE(contains(output, "skiff-sim prterun"));
}

// The repository is made of the files as they are, so that uncommitted changes count.
TEST_F(Dist, ACloneMakesATarballThatInstallsAndRunsOsuWithTheSourcesGone)
{
    succeed(R"sh(git init -q --bare origin.git && (export GIT_DIR=$PWD/origin.git &&
        cd "$SKIFF_TEST_SOURCE" && git --work-tree=. add -A &&
        git --work-tree=. -c user.name=test -c user.email=test@localhost commit -q -m test) &&
        git clone -q file://$PWD/origin.git clone && clone/autogen.sh)sh");
    configure("clone", "unused");

    std::string output =
        succeed(fresh + "make -C clone -j 2 distcheck "
                        "DISTCHECK_CONFIGURE_FLAGS='--without-gtest --without-mlx5 CFLAGS=-O0'");
    EXPECT_TRUE(contains(output, "\n5 passed, 0 failed"));
    EXPECT_EQ(
        succeed(
            R"sh(mkdir tarball && tar -xf clone/skiff-*.tar.gz -C tarball --strip-components=1 &&
        git -C clone --work-tree=../tarball ls-files --deleted -- m4 src test)sh"),
        "");
    configure("tarball", "from-tarball");
    succeed(fresh + "make -C tarball -j 2 install");

    // Git ignores all that a build leaves among the sources.
    EXPECT_EQ(succeed("git -C clone status --short && "
                      "git -C clone --work-tree=../tarball ls-files --others --exclude-standard"),
              "");

    succeed("rm -rf origin.git clone tarball");
    expect_to_run("from-tarball");

    Outcome outcome = run("rm from-tarball/lib/ucx/* && from-tarball/bin/skiff-info");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(contains(outcome.output, "run 'make install' again"));
}

TEST_F(Installed, EachCommandHasAVersionAndAManPageWithAllTheOptionsOfItsHelp)
{
    std::string version = succeed("pkg-config --modversion skiff");

    ASSERT_TRUE(std::filesystem::exists(folder / "prefix/bin/skiff-info"));
    for (const auto &file : std::filesystem::directory_iterator(folder / "prefix/bin")) {
        std::string command = "command=" + file.path().filename().string() + " && ";

        SCOPED_TRACE(command);
        EXPECT_TRUE(contains(succeed(command + "$command --version"), " " + version));
        EXPECT_EQ(succeed(command + R"sh(
            $command --help | sed '/^prterun (PRRTE)/,$d' >help && grep -qi "^usage: $command" help &&
            LC_ALL=C MANWIDTH=1000 man --warnings -M prefix/share/man $command >page &&
            for option in $(grep -Eo -- '(^| )--?[a-zA-Z][a-z-]*' help); do
                grep -qw -- $option page || echo $option is not in the page
            done)sh"),
                  "");
    }
}

TEST_F(Installed, TheWrappersVersionsStartWithThoseOfWhatTheyWrap)
{
    EXPECT_EQ(succeed("SKIFF_CC=cc mpicc --version | sed '$d'"), succeed("cc --version"));
    EXPECT_EQ(succeed("mpiexec --version | sed '$d'"), succeed("prterun --version"));
    EXPECT_NE(run("SKIFF_CC=false mpicc --version").status, 0);

    succeed("ln -s $(type -P bash) .");
    EXPECT_TRUE(contains(succeed(fresh + "PATH=$PWD prefix/bin/mpiexec --version"), "(Skiff)"));

    Outcome outcome = run(fresh + "PATH=$PWD prefix/bin/mpiexec -n 1 true");
    EXPECT_EQ(outcome.status, 127);
    EXPECT_TRUE(contains(outcome.output, "prterun is not on PATH"));
}

TEST_F(Installed, TheLibrariesExportOnlyTheirPublicSymbols)
{
    auto exports = [](const std::string &library) {
        return "nm -D --defined-only -j prefix/lib/" + library + " | LC_ALL=C sort | ";
    };

    EXPECT_EQ(succeed(exports("ucx/libuct_skiff.so") + "xargs"),
              "skiff_cache_limits skiff_closed_counters skiff_iface_counters skiff_rc_iface_paths "
              "ucs_module_global_init\n");
    EXPECT_EQ(succeed(exports("libmpi.so") + "grep -Ev '^(P?MPIX?|MPII)_' | xargs"),
              "MPIR_C_MPI_UNWEIGHTED MPIR_C_MPI_WEIGHTS_EMPTY MPIR_Dup_fn "
              "MPIR_F08_MPI_STATUSES_IGNORE_OBJ MPIR_F08_MPI_STATUS_IGNORE_OBJ MPIR_fortran_false "
              "MPIR_fortran_true\n");
    EXPECT_EQ(succeed(exports("skiff/libskiffsim.so") + "grep -Ev '^(_?ibv|rdma)_' | xargs"),
              "__xstat access getrlimit mlx5dv_create_cq mlx5dv_create_qp mlx5dv_init_obj "
              "mlx5dv_is_supported mlx5dv_query_device sched_yield skiff_sim_step stat\n");
}

TEST_F(Installed, PkgConfigBuildsAUctProgramAndNamesThePluginsFolder)
{
    write("uct.c", R"(#include <skiff.h>
        #include <stdio.h>
        int main(void) {
            uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};
            uct_iface_t foreign = {0};
            uct_component_h *components;
            skiff_counters_t counters;
            unsigned count;
            uct_query_components(&components, &count);
            while (count-- > 0 && uct_component_query(components[count], &attr) == UCS_OK) {
                printf("<%s>", attr.name);
            }
            return skiff_iface_counters(&foreign, &counters, sizeof(counters)) != UCS_ERR_UNSUPPORTED;
        })");
    EXPECT_TRUE(
        contains(succeed("cc uct.c $(pkg-config --cflags --libs skiff-uct) && " + fresh +
                         "UCX_PLUGIN_PATH=$(pkg-config --variable=plugindir skiff-uct) ./a.out"),
                 "<skiff>"));
}

TEST_F(Installed, TheEnvironmentModuleSetsUpAllOfItAndUnloads)
{
    write("session", R"sh(. /usr/share/modules/init/bash && set -e
        module use "$PWD/prefix/share/modulefiles"
        module load skiff
        man -w skiff-info
        man -w | grep /usr/share/man
        pkg-config --exists skiff skiff-uct
        echo "forwarded: $PRTE_MCA_prte_fwd_environment"
        skiff-sim "$1" -d | grep -m 1 skiff_rc
        ls "${LD_LIBRARY_PATH%%:*}/libmpich.so.12" "$MPI_HOME/bin/mpicc"
        module unload skiff
        echo "left: $(command -v skiff-info)${UCX_PLUGIN_PATH-}.")sh");

    std::string output = succeed(fresh + "bash session $(command -v ucx_info)");
    EXPECT_TRUE(contains(output, "forwarded: 1\n"));
    EXPECT_TRUE(contains(output, "left: .\n"));
}
