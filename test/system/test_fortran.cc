// Fortran and C++ programs, on the bindings that MPICH and MVAPICH ship. See test/fortran.
#include "shell.h"

namespace
{

struct Mpich {
    std::string name;
    std::string prefix;   // under SKIFF_TEST_DEPS
    std::string compiler; // a gfortran that can read its modules
    std::string include;
    std::string lib;
    std::string stem; // of its libraries' names
};

void PrintTo(const Mpich &mpich, std::ostream *stream)
{
    *stream << mpich.name;
}

const Mpich MPICHS[] = {
    {"Debian", "debian-mpich/usr", "gfortran", "include/*/mpich", "lib/*-linux-gnu", "mpich"},
    {"Mpich5", "mpich", "$SKIFF_TEST_DEPS/gfortran/bin/*-gfortran", "include", "lib", "mpi"},
    {"Mvapich", "mvapich", "gfortran", "include", "lib", "mpi"}};

class Fortran : public ShellTest
{
protected:
    void SetUp() override
    {
        ShellTest::SetUp();
        succeed(R"sh(cp "$SKIFF_TEST_SOURCE"/test/fortran/* . &&
                     ln -s "$(pkg-config --variable=libdir skiff)" skiff)sh");
    }

    void write_cmake_project() const
    {
        write("main.c", "#include <mpi.h>\nint main(void) { return MPI_Wtime() < 0; }");
        write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.10)
            project(job C Fortran)
            find_package(MPI REQUIRED)
            add_executable(in-c main.c)
            add_executable(in-fortran maximum.f)
            target_link_libraries(in-c MPI::MPI_C)
            target_link_libraries(in-fortran MPI::MPI_Fortran))");
    }

    // Open MPI is further along PATH. This makes it known to pkg-config too, as on Debian.
    const std::string with_open_mpi = R"sh(theirs=$(dirname "$(command -v prterun)")/.. &&
        mkdir -p pc && cp "$theirs/lib/pkgconfig/ompi-fort.pc" pc/mpi-fort.pc &&
        export PKG_CONFIG_PATH=$PWD/pc:$theirs/lib/pkgconfig OMPI_FC=gfortran && )sh";
    const std::string job = " LD_BIND_NOW=1 UCX_TLS=skiff_rc skiff-sim mpiexec -n 3 ";
    const std::string maxima = "Skiff 2\nSkiff 2\nSkiff 2\n";
};

class Bindings : public Fortran, public testing::WithParamInterface<Mpich>
{
protected:
    // Runs it with Skiff's wrappers set to this MPICH, and with its folders in $include and $lib.
    std::string on_mpich(const std::string &command) const
    {
        const Mpich &mpich = GetParam();

        return succeed("export SKIFF_MPICH=$SKIFF_TEST_DEPS/" + mpich.prefix + " SKIFF_FC=$(echo " +
                       mpich.compiler + ") && include=$(echo $SKIFF_MPICH/" + mpich.include +
                       ") lib=$(echo $SKIFF_MPICH/" + mpich.lib + ") stem=" + mpich.stem + " && " +
                       command);
    }

    // As that MPICH's own wrappers link. Debian's is only unpacked, and lacks what it depends on.
    static std::string link_to(const std::string &bindings)
    {
        return " -L$lib -l${stem}" + bindings + " -l$stem -Wl,--allow-shlib-undefined ";
    }

    const std::string run_path = " -Wl,--disable-new-dtags,-rpath,$lib";
};

} // namespace

INSTANTIATE_TEST_SUITE_P(, Bindings, testing::ValuesIn(MPICHS), testing::PrintToStringParamName());

TEST_P(Bindings, NeedNoSymbolThatSkiffLacks)
{
    EXPECT_EQ(on_mpich(R"sh(names() { nm -D -j "$@" | sort -u; } &&
        comm -12 <(names -u $lib/lib${stem}{fort,cxx}.so) <(names --defined-only $lib/lib$stem.so) >needed &&
        grep -qx MPII_Keyval_set_proxy needed && comm -23 needed <(names --defined-only skiff/libmpi.so))sh"),
              "");
}

TEST_P(Bindings, AProgramBuiltForMpichRunsThroughEachFortranInterface)
{
    for (std::string interface : {"-DUSE_MPIF_H", "-DUSE_MPI", "-DUSE_MPI_F08"}) {
        SCOPED_TRACE(interface);
        on_mpich("interface=" + interface + R"sh( && cc $interface -I$include -c from_c.c &&
            $SKIFF_FC $interface -w -fallow-argument-mismatch -I$include -c calls.F90 &&
            gfortran calls.o from_c.o)sh" +
                 run_path + link_to("fort"));
        EXPECT_EQ(on_mpich(job + "skiff-preload ./a.out"), "Skiff\n");

        // The bindings now come before Skiff. Those from conda-forge have a DT_RPATH of their own.
        if (GetParam().name == "Debian") {
            EXPECT_EQ(on_mpich("gfortran calls.o from_c.o" + link_to("fort") +
                               "&& LD_LIBRARY_PATH=skiff:$lib UCX_TLS=self ./a.out"),
                      "Skiff\n");
        }
    }
}

TEST_P(Bindings, AProgramBuiltForMpichRunsThroughTheCxxInterface)
{
    on_mpich("c++ -I$include calls.cpp" + run_path + link_to("cxx"));
    EXPECT_EQ(on_mpich(job + "skiff-preload ./a.out"), "Skiff\n");
}

TEST_P(Bindings, MpifortBuildsProgramsThatGetSkiffAndItsUcx)
{
    EXPECT_EQ(on_mpich("mpif77 -w maximum.f &&" + job + "./a.out"), maxima);
    EXPECT_EQ(succeed(R"sh(ucx() { realpath $(ldd "$1" | awk '/libucp/ { print $3 }'); } &&
                           diff <(ucx a.out) <(ucx skiff/libmpi.so))sh"),
              "");

    write("name.f90", R"(use mpi_f08
        character(MPI_MAX_LIBRARY_VERSION_STRING) :: name
        call MPI_Get_library_version(name, length)
        print '(a)', name(1:5)
        end)");
    EXPECT_EQ(on_mpich("mpifort -c name.f90 && mpif90 name.o && ./a.out"), "Skiff\n");
}

TEST_F(Fortran, CmakeFindsSkiffForBothLanguages)
{
    write_cmake_project();
    succeed(with_open_mpi + "cmake . && make -j 2");
    EXPECT_EQ(succeed(job + "./in-fortran"), maxima);
}

TEST_F(Fortran, WithoutMpichCmakeTakesNoOtherBindings)
{
    write_cmake_project();

    Outcome outcome = run(with_open_mpi + "SKIFF_MPICH= cmake .");
    EXPECT_NE(outcome.status, 0);
    EXPECT_TRUE(contains(outcome.output, "Found MPI_C"));
    EXPECT_TRUE(contains(outcome.output, "Could NOT find MPI_Fortran"));
}

TEST_F(Fortran, AProgramWithOpenMpisBindingsIsToldHowToBuild)
{
    Outcome outcome = run(with_open_mpi + R"sh(gfortran -w -fallow-argument-mismatch maximum.f \
        -I"$theirs/include" -Wl,--no-as-needed,-rpath,"$theirs/lib" "$theirs/lib/libmpi_mpifh.so" \
        $(mpicc -show-link-info) && UCX_TLS=self ./a.out)sh");

    EXPECT_EQ(outcome.status, 15); // MPI_ERR_OTHER
    EXPECT_TRUE(contains(outcome.output, "Open MPI's Fortran library"));
}

TEST_F(Fortran, TheWrappersSayWhatToInstall)
{
    for (std::string command : {"mpifort maximum.f", "mpif90 -show", "mpif77 -c maximum.f"}) {
        Outcome outcome = run("SKIFF_MPICH= " + command);

        EXPECT_EQ(outcome.status, 1);
        EXPECT_TRUE(contains(outcome.output, "Install Debian's libmpich-dev"));
    }
    EXPECT_TRUE(contains(run("SKIFF_FC=gfortran-0 mpifort maximum.f").output,
                         "gfortran-0 was not found. Install it"));
}

TEST_F(Fortran, ConfigureFindsMpichAndRefusesAPrefixWithoutBindings)
{
    const std::string configure = R"sh(deps=$SKIFF_TEST_DEPS &&
        PKG_CONFIG_PATH=$deps/mpich/lib/pkgconfig "$SKIFF_TEST_SOURCE/configure" -C \
            --with-ucx=$deps/ucx --with-verbs=$deps/ucx --disable-dependency-tracking )sh";

    EXPECT_TRUE(
        contains(succeed(configure + "&& make src/tools/mpifort && src/tools/mpifort -show"),
                 "/mpich/include "));

    Outcome outcome = run(configure + "--with-mpich=$deps/ucx");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(contains(outcome.output, "leads to no mpif.h and libmpifort.so"));
}
