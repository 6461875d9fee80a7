AC_PREREQ([2.69])
AC_INIT([Skiff], [0.4.0], [], [skiff])
AC_CONFIG_SRCDIR([src/uct/plugin.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([dladdr], [dl])

m4_define([ucx_remedy], [Skiff needs UCX 1.16 to 1.23, built without --enable-stats, such as
conda-forge's ucx=1.22. Name it with --with-ucx=DIR, or let contrib/quickstart install it.])
SKIFF_DEPENDENCY([ucx], [UCX], [ucx], [uct/api/uct.h], [-luct -lucs], [uct_query_components],
                 [ucx_remedy])
SKIFF_UCX_ABI([ucx_remedy], [], [])
SKIFF_DEPENDENCY([verbs], [VERBS], [libibverbs], [rdma/rdma_cma.h], [-libverbs -lrdmacm],
                 [ibv_query_qp_data_in_order],
                 [Install rdma-core 36 or later, with the headers of libibverbs and librdmacm, or name
it with --with-verbs=DIR.])
SKIFF_DEPENDENCY([pmix], [PMIX], [pmix], [pmix.h], [-lpmix], [PMIx_Init],
                 [Install PMIx 4 or later with its headers, or name it with --with-pmix=DIR.])
SKIFF_UCX_ABI([It lies in the prefix of verbs or PMIx, and hides the one from --with-ucx.],
              [$VERBS_CPPFLAGS $PMIX_CPPFLAGS], [$VERBS_LIBS $PMIX_LIBS])

SKIFF_FORTRAN

dnl Older releases of rdma-core give XDR as NDR.
skiff_saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$VERBS_CPPFLAGS $CPPFLAGS"
AC_CHECK_MEMBERS([struct ibv_port_attr.active_speed_ex], [], [], [#include <infiniband/verbs.h>])

dnl Only the header is needed. The plugin finds libmlx5 at run time, if the device is an mlx5.
AC_ARG_WITH([mlx5], [AS_HELP_STRING([--without-mlx5], [post through verbs on ConnectX too])])
have_mlx5dv=no
AS_IF([test "$with_mlx5" != no],
      [AC_CHECK_HEADER([infiniband/mlx5dv.h], [have_mlx5dv=yes])])
AS_IF([test "$have_mlx5dv" = yes],
      [AC_DEFINE([HAVE_MLX5DV], [1], [infiniband/mlx5dv.h is there])],
      [test -n "$with_mlx5" && test "$with_mlx5" != no],
      [AC_MSG_ERROR([infiniband/mlx5dv.h was not found. Install rdma-core's headers for mlx5, or drop --with-mlx5.])])
AM_CONDITIONAL([HAVE_MLX5DV], [test "$have_mlx5dv" = yes])
CPPFLAGS=$skiff_saved_CPPFLAGS

AC_ARG_ENABLE([avx2], [AS_HELP_STRING([--disable-avx2], [leave out skiff_rc's data path for AVX2])])
AS_IF([test "$host_cpu" != x86_64], [enable_avx2=no])
AS_IF([test "$enable_avx2" != no],
      [AC_DEFINE([HAVE_AVX2_VARIANT], [1], [the data path is also compiled for AVX2])])
AM_CONDITIONAL([HAVE_AVX2_VARIANT], [test "$enable_avx2" != no])

AC_ARG_ENABLE([assertions],
              [AS_HELP_STRING([--enable-assertions], [check the transports' invariants as they run])])
AS_IF([test "$enable_assertions" = yes],
      [AC_DEFINE([SKIFF_ASSERTIONS], [1], [invariants are checked])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
SKIFF_WARNINGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [SKIFF_WARNINGS="$SKIFF_WARNINGS -Werror"])
AC_SUBST([SKIFF_WARNINGS])

AC_ARG_WITH([gtest], [AS_HELP_STRING([--without-gtest], [shorten 'make check' to a smoke test])])
AS_IF([test "$with_gtest" = no], [have_gtest=unwanted],
      [PKG_CHECK_MODULES([GTEST], [gtest_main], [have_gtest=yes], [have_gtest=no])])
AM_CONDITIONAL([HAVE_GTEST], [test "$have_gtest" = yes])
AM_CONDITIONAL([SMOKE_TEST_ONLY], [test "$have_gtest" = unwanted])
AS_IF([test "$have_gtest" = no], [AC_MSG_WARN([Google Test is missing, and 'make check' needs it])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([direct posting on ConnectX (mlx5dv.h): $have_mlx5dv])
AC_MSG_NOTICE([Fortran bindings for mpifort: ${MPICH_PREFIX:-none, see --with-mpich}])
AC_MSG_NOTICE([the plugin will load into UCX 1.$skiff_ucx_minor.x built without --enable-stats, and no other])
