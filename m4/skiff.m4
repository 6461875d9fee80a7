# SKIFF_DEPENDENCY(option, VARIABLE, pkg-config module, header, libraries, function, remedy)
#
# Adds --with-OPTION=DIR and sets VARIABLE_CPPFLAGS and VARIABLE_LIBS. Without DIR it asks
# pkg-config. The library's folder becomes a run path, so nobody needs LD_LIBRARY_PATH.
# SKIFF_WITH_OPTIONS collects the options, for make distcheck.
AC_DEFUN([SKIFF_DEPENDENCY], [
AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1=DIR], [use the $3 that is installed under DIR])])
AS_CASE([$with_$1],
    [no], [AC_MSG_ERROR([Skiff cannot be built without $3; drop --without-$1])],
    [yes|""], [
        $2_CPPFLAGS=$($PKG_CONFIG --cflags-only-I $3 2>/dev/null)
        skiff_libdir=$($PKG_CONFIG --variable=libdir $3 2>/dev/null)],
    [
        AS_IF([test -f "$with_$1/include/$4"], [],
              [AC_MSG_ERROR([--with-$1=$with_$1 has no include/$4. $7])])
        skiff_root=$(cd "$with_$1" && pwd)
        SKIFF_WITH_OPTIONS="$SKIFF_WITH_OPTIONS --with-$1='$skiff_root'"
        $2_CPPFLAGS="-I$skiff_root/include"
        skiff_libdir=$skiff_root/lib
        for skiff_file in "$skiff_root"/lib64/lib[]m4_bpatsubst([$5], [^-l\([a-z]*\).*], [\1]).so; do
            AS_IF([test -f "$skiff_file"], [skiff_libdir=$skiff_root/lib64])
        done])

dnl Warnings in other projects' headers are not ours to mend.
$2_CPPFLAGS=$(echo " $$2_CPPFLAGS " | sed 's| -I/usr/include | |g; s| -I| -isystem |g')
AS_CASE([$skiff_libdir],
    [""|/lib|/lib64|/usr/lib|/usr/lib64|/lib/$host_cpu-linux-gnu|/usr/lib/$host_cpu-linux-gnu],
    [$2_LIBS="$5"],
    [$2_LIBS="-L$skiff_libdir -Wl,-rpath,$skiff_libdir $5"])

skiff_saved_CPPFLAGS=$CPPFLAGS
skiff_saved_LIBS=$LIBS
CPPFLAGS="$$2_CPPFLAGS $CPPFLAGS"
LIBS="$$2_LIBS $LIBS"
AC_CHECK_HEADER([$4], [], [AC_MSG_ERROR([$4 was not found. $7])])
AC_CHECK_FUNC([$6], [], [AC_MSG_ERROR([$3 is missing or too old: it has no $6. $7])])
CPPFLAGS=$skiff_saved_CPPFLAGS
LIBS=$skiff_saved_LIBS
AC_SUBST([$2_CPPFLAGS])
AC_SUBST([$2_LIBS])
AC_SUBST([SKIFF_WITH_OPTIONS])
])

# SKIFF_UCX_ABI(remedy, CPPFLAGS, LIBS)
#
# Refuses a UCX that the plugin would refuse when it loads; see src/common/ucx_release.c. The flags are
# those that come before UCX's in the build, since their prefixes may hold another UCX.
AC_DEFUN([SKIFF_UCX_ABI], [
skiff_saved_CPPFLAGS=$CPPFLAGS
skiff_saved_LIBS=$LIBS
CPPFLAGS="-I$srcdir/src $2 $UCX_CPPFLAGS $CPPFLAGS"
LIBS="$3 $UCX_LIBS $LIBS"

AC_MSG_CHECKING([the version of UCX])
AC_COMPUTE_INT([skiff_ucx_major], [UCP_API_MAJOR], [#include <ucp/api/ucp_version.h>])
AC_COMPUTE_INT([skiff_ucx_minor], [UCP_API_MINOR], [#include <ucp/api/ucp_version.h>])
AC_MSG_RESULT([$skiff_ucx_major.$skiff_ucx_minor])
AC_SUBST([UCX_MINOR], [$skiff_ucx_minor])
AS_IF([test "$skiff_ucx_major" -ne 1 || test "$skiff_ucx_minor" -lt 16 || test "$skiff_ucx_minor" -gt 23],
      [AC_MSG_ERROR([this is UCX $skiff_ucx_major.$skiff_ucx_minor. $1])])

AC_MSG_CHECKING([whether UCX has the private ABI that Skiff declares])
AC_RUN_IFELSE(
    [AC_LANG_PROGRAM([#include "uct/ucx_abi.h"],
                     [uct_release_component_list(NULL);
                      return uct_base_iface_t_class.size != sizeof(uct_base_iface_t);])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([this UCX lays out its interfaces differently. $1])],
    [AC_MSG_RESULT([checked when the plugin loads])])

CPPFLAGS=$skiff_saved_CPPFLAGS
LIBS=$skiff_saved_LIBS
])

# SKIFF_FORTRAN
#
# Adds --with-mpich=DIR, and sets MPICH_PREFIX, FC and FORTRAN_OPTIONS. Only mpifort uses them, so
# Skiff builds without either MPICH or a Fortran compiler.
AC_DEFUN([SKIFF_FORTRAN], [
AC_ARG_WITH([mpich], [AS_HELP_STRING([--with-mpich=DIR],
            [take the Fortran bindings from the MPICH or MVAPICH that is installed under DIR])])
AC_ARG_VAR([FC], [the Fortran compiler that mpifort runs; gfortran by default])
: "${FC:=gfortran}"
. "$srcdir/src/tools/find-mpich.sh"

AC_MSG_CHECKING([for MPICH's Fortran bindings])
MPICH_PREFIX=
AS_CASE([$with_mpich],
    [no], [],
    [yes|""], [
        skiff_file=$(command -v mpichversion)
        for skiff_root in "$($PKG_CONFIG --variable=prefix mpich 2>/dev/null)" \
                          "${skiff_file%/bin/mpichversion}" /usr/local /usr; do
            AS_IF([find_mpich "$skiff_root"], [MPICH_PREFIX=$skiff_root; break])
        done],
    [AS_IF([find_mpich "$with_mpich"], [
        MPICH_PREFIX=$(cd "$with_mpich" && pwd)
        SKIFF_WITH_OPTIONS="$SKIFF_WITH_OPTIONS --with-mpich='$MPICH_PREFIX'"])])
AC_MSG_RESULT([${MPICH_PREFIX:-no}])
AS_IF([test -z "$MPICH_PREFIX" && test "${with_mpich:-no}" != no],
      [AC_MSG_ERROR([--with-mpich=$with_mpich leads to no mpif.h and libmpifort.so. Install Debian's
libmpich-dev or conda-forge's mpich and name its prefix, or drop the option.])])

dnl Without the option, gfortran 10 and later refuse a file that sends buffers of two types.
FORTRAN_OPTIONS=-fallow-argument-mismatch
echo end >conftest.f90
AS_IF([$FC -c conftest.f90 >&AS_MESSAGE_LOG_FD 2>&1], [
    $FC $FORTRAN_OPTIONS -c conftest.f90 >&AS_MESSAGE_LOG_FD 2>&1 || FORTRAN_OPTIONS=
    printf 'use mpi\nend\n' >conftest.f90
    AS_IF([test -n "$MPICH_PREFIX" && ! $FC -I"$mpich_includedir" -c conftest.f90 >&AS_MESSAGE_LOG_FD 2>&1],
          [AC_MSG_WARN([$FC cannot read the modules in $mpich_includedir, so only mpif.h will
work. Set FC to the compiler that built that MPICH.])])])
rm -f conftest.f90 conftest.$ac_objext
AC_SUBST([MPICH_PREFIX])
AC_SUBST([FORTRAN_OPTIONS])
])
