// The MPI library as a build system or a loader sees it: its ABI, its functions and its wrappers.
#include "shell.h"

namespace
{

class MpiInterface : public ShellTest
{
protected:
    void SetUp() override
    {
        ShellTest::SetUp();
        succeed(R"sh(ln -s "$(pkg-config --variable=includedir skiff)" ours &&
            ln -s "$SKIFF_TEST_MPICH/include" theirs && test -f theirs/mpi.h &&
            exports() { nm -D --defined-only "$1/libmpi.so.12" | awk '{ print $3 }' | sort; } &&
            exports "$(pkg-config --variable=libdir skiff)" >ours.names &&
            exports "$SKIFF_TEST_MPICH/lib" >theirs.names)sh");
    }

    const std::string hello = R"(#include <mpi.h>
        #include <stdio.h>
        int main(void) {
            char version[MPI_MAX_LIBRARY_VERSION_STRING];
            int one = 1, sum;
            MPI_Init(NULL, NULL);
            MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            MPI_Get_library_version(version, &one);
            printf("%.5s %d\n", version, sum);
            return MPI_Finalize();
        })";
};

} // namespace

TEST_F(MpiInterface, HasMpichsValuesAndLayouts)
{
    std::string output = succeed(R"sh({
            echo '#include <stddef.h>
                  #include <stdio.h>
                  #define SHOW(x) printf(#x " %ld\n", (long)(x));
                  int main(void) {'
            cc -dM -E ours/mpi.h | sed -n 's/^#define \(MPI_[A-Z0-9_]*\) ..*/SHOW(\1)/p' |
                grep -v '(MPI_\(SUB\)\?VERSION)\|DUP_FN'
            cc -E ours/mpi.h | sed -n 's/^typedef [a-z ]* \(MPI_[A-Za-z_]*\);/SHOW(sizeof(\1))/p'
            printf 'SHOW(offsetof(MPI_Status, %s))\n' count_lo count_hi_and_cancelled MPI_{SOURCE,TAG,ERROR}
            echo 'SHOW(sizeof(MPI_Status)) }'
        } >show.c
        for side in ours theirs; do cc -I$side -include mpi.h show.c -o show-$side || exit; done
        diff <(./show-ours) <(./show-theirs) && ./show-ours | wc -l)sh");

    EXPECT_GT(std::stol(output), 350);
}

TEST_F(MpiInterface, HasEachOfMpichsFunctionsUnderBothNamesAndWithItsPrototype)
{
    std::string output = succeed(
        R"sh(cc -E -P ours/mpi.h | tr -d '\n' | tr ';' '\n' | grep -o '__attribute__((visibility.* P\?MPI_.*)$' |
            sed 's/$/;/' >ours.c &&
        cc -fsyntax-only -Itheirs -DMPICHCONF_H_INCLUDED -include mpi.h ours.c &&
        diff <(grep -o 'P\?MPI_[A-Z][a-z_][a-z_0-9]* *(' ours.c | tr -d ' (' | sort) \
             <(grep '^P\?MPI_.*[a-z]' ours.names) &&
        public() { grep '^P\?MPIX\?_\|^MPIR_Dup_fn$' "$1" | grep -v MPIX_Delete_error; } && # MPICH 4.0's
        diff <(public ours.names) <(public theirs.names) && wc -l <ours.c)sh");

    EXPECT_GE(std::stol(output), 1400);
}

TEST_F(MpiInterface, TheHeaderCompilesAsOldCAndAsCxx)
{
    succeed(
        "cc -std=c89 -pedantic -Wno-long-long -Wall -Wextra -Werror -fsyntax-only ours/mpi.h && "
        "c++ -std=c++98 -Wall -Wextra -Werror -fsyntax-only -xc++ ours/mpi.h");
}

// Calls each function in a process of its own, with MPI_COMM_SELF for every argument.
TEST_F(MpiInterface, TheManualListsExactlyTheFunctionsThatDoNotRefuseByName)
{
    build(R"(char name[100], text[MPI_MAX_ERROR_STRING];
             const long c = MPI_COMM_SELF;
             MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
             while (scanf("%99s", name) == 1) {
                 if (fork() == 0) {
                     int (*call)() = dlsym(RTLD_DEFAULT, name);
                     close(1);
                     close(2);
                     prctl(PR_SET_DUMPABLE, 0);
                     rank = call(c, c, c, c, c, c, c, c, c, c, c, c, c);
                     MPI_Error_string(MPI_ERR_UNSUPPORTED_OPERATION, text, &size);
                     _exit(rank == MPI_ERR_UNSUPPORTED_OPERATION && strstr(text, name) ? 77 : 0);
                 }
                 wait(&rank);
                 if (!WIFEXITED(rank) || WEXITSTATUS(rank) != 77) { puts(name); fflush(stdout); }
             }
             _exit(0); /* a child has finalized, on descriptors that it shared */)",
          "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <string.h>\n#include <sys/prctl.h>\n"
          "#include <sys/wait.h>\n#include <unistd.h>\n");

    std::string output = succeed(R"sh(
        sed -n '/^## Functions/,/^## /{/^|/p}' "$SKIFF_TEST_SOURCE/docs/mpi-functions.md" |
            grep -o '`[A-Z][a-z_0-9]*`+\?' | sed 's/`\(.*\)`+/`\1`\n`\1_c`/' | sed 's/`\(.*\)`/MPI_\1/' |
            sort >listed &&
        grep '^MPI_.*[a-z]' ours.names | UCX_TLS=self UCX_HANDLE_ERRORS=none ./job >answering &&
        diff listed answering && wc -l <listed)sh");
    EXPECT_GE(std::stol(output), 400);
}

TEST_F(MpiInterface, AFunctionThatIsLeftOutCompilesAndThenEndsTheJobWithItsName)
{
    build(R"(MPI_File file;
             MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);)");

    Outcome outcome = run("UCX_TLS=self ./job");
    EXPECT_EQ(outcome.status, 44); // MPI_ERR_UNSUPPORTED_OPERATION
    EXPECT_TRUE(contains(outcome.output, "MPI_File_open: Skiff does not have this function"));
}

TEST_F(MpiInterface, AProgramBuiltForMpichRunsOnSkiffEvenIfItsRpathNamesMpich)
{
    const std::string job = " UCX_TLS=skiff_rc skiff-sim prterun -n 2 ";

    write("job.c", hello);
    succeed(
        R"sh(build() { cc job.c -Itheirs -L"$SKIFF_TEST_MPICH/lib" -lmpi "$@"; } && build -o plain &&
                 build -o fixed -Wl,--disable-new-dtags,-rpath,"$SKIFF_TEST_MPICH/lib")sh");
    EXPECT_EQ(succeed("LD_LIBRARY_PATH=$(pkg-config --variable=libdir skiff)" + job + "./plain"),
              "Skiff 2\nSkiff 2\n");
    EXPECT_EQ(succeed(job + "skiff-preload ./fixed"), "Skiff 2\nSkiff 2\n");
    EXPECT_EQ(succeed("UCX_TLS=skiff_rc skiff-sim skiff-preload ./fixed"), "Skiff 1\n");

    // The simulated device is preloaded too, and must stay.
    for (std::string option : {"-x LD_PRELOAD=", "-genv LD_PRELOAD "}) {
        EXPECT_EQ(succeed("UCX_TLS=skiff_rc skiff-sim mpiexec -n 2 " + option +
                          "$(pkg-config --variable=libdir skiff)/libmpi.so.12 ./fixed"),
                  "Skiff 2\nSkiff 2\n");
    }
}

// These programs want libmpi.so.0, so MVAPICH is loaded as well.
TEST_F(MpiInterface, OsuInMvapichsPrefixRunsOnSkiffAndTheLoaderSaysSo)
{
    std::string output = succeed(R"sh(library=$(pkg-config --variable=libdir skiff)/libmpi.so.12
        osu=$SKIFF_TEST_MPICH/../mvapich/libexec/osu-micro-benchmarks/mpi/pt2pt/osu_latency
        LD_PRELOAD=$library LD_DEBUG=bindings ldd -r "$osu" 2>&1 |
            grep "osu_latency .*\`MPI_Init'" | grep -q "$library" &&
        UCX_LOG_LEVEL=info UCX_TLS=skiff_rc skiff-sim mpiexec -n 2 \
            skiff-preload $osu -c -i 2 -x 1 -m 1:64)sh");

    EXPECT_TRUE(osu_passed(output, 64));
    EXPECT_EQ(values(output, "tree_bcasts").size(), 2U);
}

TEST_F(MpiInterface, MpiccShowsACommandThatWorksAsTyped)
{
    write("a b.c", "#include <mpi.h>\n#include <stdio.h>\nint main(void) { return !puts(WORD) || "
                   "MPI_Wtime() < 0; }");
    EXPECT_EQ(succeed(R"sh(eval "$(mpicc -show '-DWORD="$(x); y"' 'a b.c')" && ./a.out)sh"),
              "$(x); y\n");
    EXPECT_TRUE(contains(succeed("mpicc -show"), " -lmpi\n"));
    EXPECT_FALSE(contains(succeed("mpicc -show -c x.c"), "-lmpi"));
}

TEST_F(MpiInterface, MpiccAnswersMpichsQuestionsWithOptionsThatBuildAProgram)
{
    write("job.c", hello);
    for (std::string steps :
         {"$(mpicc -compile_info) -Werror -c job.c && $(mpicc -link_info job.o)",
          "$(mpicc -compile-info -c job.c) && $(mpicxx -link-info job.o)",
          "cc $(mpicc -show-compile-info) -c job.c && cc job.o $(mpicc -show-link-info)"}) {
        EXPECT_EQ(succeed("rm -f job.o a.out && " + steps + " && UCX_TLS=self ./a.out"),
                  "Skiff 1\n");
    }
    EXPECT_FALSE(contains(succeed("mpicc -compile_info; mpicc -show-compile-info"), "-lmpi"));
    EXPECT_EQ(succeed("mpicc -v 2>/dev/null"),
              "mpicc for Skiff version " + succeed("pkg-config --modversion skiff"));
}

// Open MPI's wrappers are further along PATH. Meson would ask pkg-config for Open MPI first.
TEST_F(MpiInterface, MesonFindsSkiffAndItsVersionForCAndCxx)
{
    write("job.c", hello);
    write("job.cpp", hello);
    write("meson.build", R"(project('job', 'c', 'cpp')
        foreach language : ['c', 'cpp']
            mpi = dependency('mpi', language: language, method: 'config-tool')
            message(language + ' has ' + mpi.version())
            executable('by-' + language, 'job.' + language, dependencies: mpi)
        endforeach)");

    std::string output = succeed("meson setup out && ninja -C out");
    for (std::string language : {"c", "cpp"}) {
        EXPECT_TRUE(
            contains(output, language + " has " + succeed("pkg-config --modversion skiff")));
        EXPECT_EQ(succeed("UCX_TLS=sm,self mpirun -np 2 out/by-" + language), "Skiff 2\nSkiff 2\n");
    }
}

TEST_F(MpiInterface, MpicxxPkgConfigAndCmakeEachBuildAProgramThatMpiexecRuns)
{
    write("job.c", hello);
    write("job.cc", "#include <string>\nstd::string needs_the_library(40, 'x');\n" + hello);
    write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.10)
        project(job C CXX)
        find_package(MPI 4.1 REQUIRED)
        add_executable(by-cmake job.c)
        add_executable(by-cmake-cxx job.cc)
        target_link_libraries(by-cmake MPI::MPI_C)
        target_link_libraries(by-cmake-cxx MPI::MPI_CXX))");
    succeed("mpicxx job.cc -o by-mpicxx && cc job.c -o by-pkg-config $(pkg-config --cflags --libs "
            "skiff) && "
            "cmake . && make -j 2");
    for (std::string program : {"mpicxx", "pkg-config", "cmake", "cmake-cxx"}) {
        EXPECT_EQ(succeed("UCX_TLS=sm,self mpiexec -n 2 ./by-" + program), "Skiff 2\nSkiff 2\n");
    }
}

TEST_F(MpiInterface, AnExceptionFromAnErrorHandlerLeavesTheLibraryFreeForOtherThreads)
{
    write("job.cc", R"(#include <mpi.h>
        #include <thread>
        void thrower(MPI_Comm *, int *code, ...) { throw *code; }
        int main() {
            MPI_Errhandler handler;
            int value = 0;
            MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &value);
            MPI_Comm_create_errhandler(thrower, &handler);
            MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
            try { MPI_Send(&value, 1, MPI_INT, 9, 0, MPI_COMM_WORLD); } catch (int code) { value = code; }
            std::thread([] { MPI_Barrier(MPI_COMM_WORLD); }).join();
            return MPI_Finalize() + value;
        })");
    EXPECT_EQ(run("mpicxx -pthread job.cc && UCX_TLS=self ./a.out").status, 6); // MPI_ERR_RANK
}

TEST_F(MpiInterface, StockMpichRunsOsuOverSkiffRc)
{
    std::string output = succeed(R"sh(ln -s "$SKIFF_TEST_MPICH/lib/libmpi.so.12" libmpi.so.0 &&
        cp "$(command -v osu_latency)" . &&
        LD_LIBRARY_PATH=$PWD:$SKIFF_TEST_MPICH/lib UCX_LOG_LEVEL=info UCX_TLS=skiff_rc MPIR_CVAR_NOLOCAL=1 \
        MPIR_CVAR_CH4_NETMOD=ucx skiff-sim "$SKIFF_TEST_MPICH/bin/mpiexec" -n 2 ./osu_latency -c -i 2 -x 1 -m 1:65536)sh");

    EXPECT_TRUE(osu_passed(output, 65536));
    EXPECT_GT(sum(output, "ring_sent"), 0);
    EXPECT_FALSE(contains(output, "tree_bcasts"));
}

// No package has OSU built for Open MPI.
TEST_F(MpiInterface, StockOpenMpiRunsAProgramOverSkiffRc)
{
    write("job.c", hello);

    std::string output = succeed(R"sh(theirs=$(dirname "$(command -v prterun)") &&
        OMPI_CC=cc "$theirs/mpicc" job.c -o job &&
        UCX_LOG_LEVEL=info UCX_TLS=skiff_rc skiff-sim "$theirs/mpirun" --allow-run-as-root -n 2 \
            --mca pml ucx --mca btl self --mca pml_ucx_tls any --mca pml_ucx_devices any ./job)sh");
    EXPECT_TRUE(contains(output, "Open  2\n"));
    EXPECT_GT(sum(output, "send_received"), 0);
}
