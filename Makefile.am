ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src
AM_CFLAGS = -std=gnu11 -fvisibility=hidden $(SKIFF_WARNINGS)

bin_PROGRAMS =
dist_man_MANS =
include_HEADERS =
CLEANFILES =
AM_DISTCHECK_CONFIGURE_FLAGS = $(SKIFF_WITH_OPTIONS)
EXTRA_DIST = .clang-format .clang-tidy .gitignore LICENSE NEWS README.md autogen.sh contrib docs

include src/sim/Makefile.am
include src/uct/Makefile.am
include src/mpi/Makefile.am
include src/tools/Makefile.am
include src/tools/bench/Makefile.am
include test/Makefile.am

# The version reaches these as a compiler option, which make does not track.
$(src_sim_skiff_sim_OBJECTS) $(src_sim_libskiffsim_la_OBJECTS) $(src_tools_skiff_info_OBJECTS): $(top_srcdir)/configure.ac
