# The MPI library. Programs built for MPICH or MVAPICH know it by two other names.

lib_LTLIBRARIES = src/mpi/libmpi.la
include_HEADERS += src/mpi/mpi.h
pkginclude_HEADERS = \
	src/mpi/skiff/mpi_absent.h \
	src/mpi/skiff/mpi_absent_types.h \
	src/mpi/skiff/mpi_present.h
src_mpi_libmpi_la_SOURCES = \
	src/common/bcast_settings.c \
	src/common/bcast_settings.h \
	src/common/catalog.c \
	src/common/counters.h \
	src/common/job_settings.c \
	src/common/job_settings.h \
	src/common/plugin_loader.c \
	src/common/range.c \
	src/common/range.h \
	src/common/setting_types.c \
	src/common/ucx_release.c
include src/mpi/api/sources.am
include src/mpi/base/sources.am
include src/mpi/coll/sources.am
include src/mpi/comm/sources.am
include src/mpi/datatype/sources.am
include src/mpi/explain/sources.am
include src/mpi/launch/sources.am
include src/mpi/net/sources.am
include src/mpi/p2p/sources.am
include src/mpi/request/sources.am
include src/mpi/rma/sources.am
nodist_src_mpi_libmpi_la_SOURCES = src/mpi/api/entries.c
src_mpi_libmpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(PMIX_CPPFLAGS) $(UCX_CPPFLAGS)

# A C++ program's error handler may throw through the library, which must then release its lock.
# No operator may fuse a multiplication and an addition, which only some ranks' processors might do.
src_mpi_libmpi_la_CFLAGS = $(AM_CFLAGS) -fexceptions -fno-plt -ftree-vectorize -fno-tree-slp-vectorize -ffp-contract=off
src_mpi_libmpi_la_LIBADD = $(PMIX_LIBS) $(UCX_LIBS) -lucp
src_mpi_libmpi_la_LDFLAGS = -version-info 12:0:0

mpi_api = $(srcdir)/src/mpi/api
mpi_entries = \
	$(mpi_api)/entries/attributes.def \
	$(mpi_api)/entries/collectives.def \
	$(mpi_api)/entries/communicators.def \
	$(mpi_api)/entries/datatypes.def \
	$(mpi_api)/entries/environment.def \
	$(mpi_api)/entries/errors.def \
	$(mpi_api)/entries/mpich.def \
	$(mpi_api)/entries/operators.def \
	$(mpi_api)/entries/p2p.def \
	$(mpi_api)/entries/requests.def \
	$(mpi_api)/entries/topologies.def \
	$(mpi_api)/entries/windows.def
EXTRA_DIST += src/mpi/api/entries.awk $(mpi_entries)
CLEANFILES += src/mpi/api/entries.c

src/mpi/api/entries.c: $(mpi_api)/entries.awk $(mpi_entries) $(srcdir)/src/mpi/mpi.h \
		$(pkginclude_HEADERS) $(top_srcdir)/configure.ac
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) -E $(srcdir)/src/mpi/mpi.h >$@.i && \
		$(AWK) -f $(mpi_api)/entries.awk $@.i $(mpi_entries) >$@.tmp && rm $@.i && mv $@.tmp $@

mpi_aliases = libmpich.so.12 libmpi.so.0

install-exec-hook:
	for name in $(mpi_aliases); do ln -sf libmpi.so.12 "$(DESTDIR)$(libdir)/$$name" || exit; done

uninstall-hook:
	for name in $(mpi_aliases); do rm -f "$(DESTDIR)$(libdir)/$$name"; done
