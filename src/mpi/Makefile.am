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
	src/common/ucx_release.c \
	src/mpi/api/api.h \
	src/mpi/api/collectives.h \
	src/mpi/api/communicators.c \
	src/mpi/api/communicators.h \
	src/mpi/api/constants.c \
	src/mpi/api/environment.c \
	src/mpi/api/environment.h \
	src/mpi/api/init.c \
	src/mpi/api/init.h \
	src/mpi/api/operands.c \
	src/mpi/api/operands.h \
	src/mpi/api/raise.c \
	src/mpi/api/raise.h \
	src/mpi/api/statuses.h \
	src/mpi/api/tool.c \
	src/mpi/api/tool.h \
	src/mpi/base/array.h \
	src/mpi/base/attributes.c \
	src/mpi/base/attributes.h \
	src/mpi/base/codes.c \
	src/mpi/base/codes.h \
	src/mpi/base/counters.c \
	src/mpi/base/counters.h \
	src/mpi/base/errhandler.c \
	src/mpi/base/errhandler.h \
	src/mpi/base/error.c \
	src/mpi/base/error.h \
	src/mpi/base/handles.c \
	src/mpi/base/handles.h \
	src/mpi/base/info.c \
	src/mpi/base/info.h \
	src/mpi/base/lock.c \
	src/mpi/base/lock.h \
	src/mpi/base/scratch.c \
	src/mpi/base/scratch.h \
	src/mpi/base/settings.c \
	src/mpi/base/settings.h \
	src/mpi/base/text.c \
	src/mpi/base/text.h \
	src/mpi/coll/allgather.c \
	src/mpi/coll/allreduce.c \
	src/mpi/coll/alltoall.c \
	src/mpi/coll/barrier.c \
	src/mpi/coll/bcast.c \
	src/mpi/coll/bcast_tree.c \
	src/mpi/coll/call.c \
	src/mpi/coll/call.h \
	src/mpi/coll/coll.h \
	src/mpi/coll/context.c \
	src/mpi/coll/context.h \
	src/mpi/coll/create.c \
	src/mpi/coll/create.h \
	src/mpi/coll/gather.c \
	src/mpi/coll/mcast/bcast.c \
	src/mpi/coll/mcast/channel.c \
	src/mpi/coll/mcast/channel.h \
	src/mpi/coll/mcast/join.c \
	src/mpi/coll/mcast/mcast.h \
	src/mpi/coll/mcast/nodes.c \
	src/mpi/coll/mcast/nodes.h \
	src/mpi/coll/mcast/relay.c \
	src/mpi/coll/mcast/relay.h \
	src/mpi/coll/pace.c \
	src/mpi/coll/pace.h \
	src/mpi/coll/reduce.c \
	src/mpi/coll/reduce_scatter.c \
	src/mpi/coll/scan.c \
	src/mpi/coll/state.c \
	src/mpi/coll/state.h \
	src/mpi/coll/team.h \
	src/mpi/comm/cart.c \
	src/mpi/comm/cart.h \
	src/mpi/comm/comm.c \
	src/mpi/comm/comm.h \
	src/mpi/comm/dims.c \
	src/mpi/comm/envelope.h \
	src/mpi/comm/group.c \
	src/mpi/comm/group.h \
	src/mpi/comm/group_sets.c \
	src/mpi/comm/group_sets.h \
	src/mpi/datatype/buffer.c \
	src/mpi/datatype/buffer.h \
	src/mpi/datatype/construct.c \
	src/mpi/datatype/construct.h \
	src/mpi/datatype/datatype.c \
	src/mpi/datatype/datatype.h \
	src/mpi/datatype/flatten.c \
	src/mpi/datatype/loop.c \
	src/mpi/datatype/loop.h \
	src/mpi/datatype/measure.c \
	src/mpi/datatype/op.c \
	src/mpi/datatype/op.h \
	src/mpi/datatype/predefined.c \
	src/mpi/datatype/recipe.c \
	src/mpi/datatype/recipe.h \
	src/mpi/datatype/reducers.c \
	src/mpi/datatype/reducers.h \
	src/mpi/explain/conf_files.c \
	src/mpi/explain/conf_files.h \
	src/mpi/explain/mvapich.c \
	src/mpi/explain/mvapich.h \
	src/mpi/explain/report.c \
	src/mpi/explain/report.h \
	src/mpi/explain/spelling.c \
	src/mpi/explain/spelling.h \
	src/mpi/explain/tcp.c \
	src/mpi/explain/tcp.h \
	src/mpi/launch/launcher.c \
	src/mpi/launch/launcher.h \
	src/mpi/launch/roll_call.c \
	src/mpi/launch/roll_call.h \
	src/mpi/launch/same_settings.c \
	src/mpi/launch/same_settings.h \
	src/mpi/launch/signals.c \
	src/mpi/net/blocking.c \
	src/mpi/net/blocking.h \
	src/mpi/net/endpoints.c \
	src/mpi/net/endpoints.h \
	src/mpi/net/meeting.c \
	src/mpi/net/meeting.h \
	src/mpi/net/multicast.c \
	src/mpi/net/multicast.h \
	src/mpi/net/plugin.c \
	src/mpi/net/plugin.h \
	src/mpi/net/stream.c \
	src/mpi/net/stream.h \
	src/mpi/net/tag.h \
	src/mpi/net/worker.c \
	src/mpi/net/worker.h \
	src/mpi/p2p/bsend.c \
	src/mpi/p2p/bsend.h \
	src/mpi/p2p/probe.c \
	src/mpi/p2p/probe.h \
	src/mpi/p2p/recv.c \
	src/mpi/p2p/recv.h \
	src/mpi/p2p/send.c \
	src/mpi/p2p/send.h \
	src/mpi/p2p/sendrecv.c \
	src/mpi/p2p/sendrecv.h \
	src/mpi/p2p/transfer.h \
	src/mpi/request/data.c \
	src/mpi/request/data.h \
	src/mpi/request/handle.c \
	src/mpi/request/handle.h \
	src/mpi/request/request.c \
	src/mpi/request/request.h \
	src/mpi/request/schedule.c \
	src/mpi/request/schedule.h \
	src/mpi/request/status.h \
	src/mpi/request/steps.c \
	src/mpi/request/steps.h \
	src/mpi/request/wait.c \
	src/mpi/request/wait.h
nodist_src_mpi_libmpi_la_SOURCES = src/mpi/api/entries.c
src_mpi_libmpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(PMIX_CPPFLAGS) $(UCX_CPPFLAGS)

# A C++ program's error handler may throw through the library, which must then release its lock.
# No operator may fuse a multiplication and an addition, which only some ranks' processors might do.
src_mpi_libmpi_la_CFLAGS = $(AM_CFLAGS) -fexceptions -fno-plt -ftree-vectorize -fno-tree-slp-vectorize -ffp-contract=off
src_mpi_libmpi_la_LIBADD = $(PMIX_LIBS) $(UCX_LIBS) -lucp
src_mpi_libmpi_la_LDFLAGS = -version-info 12:0:0

mpi_api = $(srcdir)/src/mpi/api
EXTRA_DIST += src/mpi/api/entries.awk src/mpi/api/entries.def
CLEANFILES += src/mpi/api/entries.c

src/mpi/api/entries.c: $(mpi_api)/entries.awk $(mpi_api)/entries.def $(srcdir)/src/mpi/mpi.h \
		$(pkginclude_HEADERS) $(top_srcdir)/configure.ac
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) -E $(srcdir)/src/mpi/mpi.h >$@.i && \
		$(AWK) -f $(mpi_api)/entries.awk $@.i $(mpi_api)/entries.def >$@.tmp && rm $@.i && mv $@.tmp $@

mpi_aliases = libmpich.so.12 libmpi.so.0

install-exec-hook:
	for name in $(mpi_aliases); do ln -sf libmpi.so.12 "$(DESTDIR)$(libdir)/$$name" || exit; done

uninstall-hook:
	for name in $(mpi_aliases); do rm -f "$(DESTDIR)$(libdir)/$$name"; done
