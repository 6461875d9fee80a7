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
	src/common/range.c \
	src/common/range.h \
	src/common/setting_types.c \
	src/mpi/coll/allgather.c \
	src/mpi/coll/allreduce.c \
	src/mpi/coll/alltoall.c \
	src/mpi/coll/barrier.c \
	src/mpi/coll/bcast.c \
	src/mpi/coll/bcast_tree.c \
	src/mpi/coll/calls.c \
	src/mpi/coll/coll.h \
	src/mpi/coll/gather.c \
	src/mpi/coll/op.c \
	src/mpi/coll/op.h \
	src/mpi/coll/operands.c \
	src/mpi/coll/operands.h \
	src/mpi/coll/reduce.c \
	src/mpi/coll/reducers.c \
	src/mpi/coll/schedule.c \
	src/mpi/coll/schedule.h \
	src/mpi/comm/cart.c \
	src/mpi/comm/comm.c \
	src/mpi/comm/comm.h \
	src/mpi/comm/context.c \
	src/mpi/comm/context.h \
	src/mpi/comm/create.c \
	src/mpi/comm/dims.c \
	src/mpi/comm/group.c \
	src/mpi/comm/group.h \
	src/mpi/datatype/construct.c \
	src/mpi/datatype/data.c \
	src/mpi/datatype/data.h \
	src/mpi/datatype/datatype.c \
	src/mpi/datatype/datatype.h \
	src/mpi/datatype/measure.c \
	src/mpi/datatype/pack.c \
	src/mpi/datatype/predefined.c \
	src/mpi/explain/mvapich.c \
	src/mpi/explain/mvapich.h \
	src/mpi/explain/report.c \
	src/mpi/explain/report.h \
	src/mpi/explain/spelling.c \
	src/mpi/explain/spelling.h \
	src/mpi/explain/tcp.c \
	src/mpi/explain/tcp.h \
	src/mpi/mcast/bcast.c \
	src/mpi/mcast/channel.c \
	src/mpi/mcast/channel.h \
	src/mpi/mcast/join.c \
	src/mpi/mcast/mcast.h \
	src/mpi/mcast/nodes.c \
	src/mpi/mcast/nodes.h \
	src/mpi/mcast/port.c \
	src/mpi/mcast/port.h \
	src/mpi/mcast/relay.c \
	src/mpi/mcast/relay.h \
	src/mpi/p2p/buffer.c \
	src/mpi/p2p/buffer.h \
	src/mpi/p2p/control.c \
	src/mpi/p2p/plain.c \
	src/mpi/p2p/plain.h \
	src/mpi/p2p/probe.c \
	src/mpi/p2p/recv.c \
	src/mpi/p2p/request.c \
	src/mpi/p2p/request.h \
	src/mpi/p2p/send.c \
	src/mpi/p2p/sendrecv.c \
	src/mpi/p2p/status.c \
	src/mpi/p2p/status.h \
	src/mpi/p2p/wait.c \
	src/mpi/runtime/array.h \
	src/mpi/runtime/attributes.c \
	src/mpi/runtime/attributes.h \
	src/mpi/runtime/codes.c \
	src/mpi/runtime/counters.c \
	src/mpi/runtime/counters.h \
	src/mpi/runtime/environment.c \
	src/mpi/runtime/errhandler.c \
	src/mpi/runtime/errhandler.h \
	src/mpi/runtime/error.c \
	src/mpi/runtime/error.h \
	src/mpi/runtime/handles.c \
	src/mpi/runtime/handles.h \
	src/mpi/runtime/info.c \
	src/mpi/runtime/info.h \
	src/mpi/runtime/init.c \
	src/mpi/runtime/launcher.c \
	src/mpi/runtime/launcher.h \
	src/mpi/runtime/plugin.c \
	src/mpi/runtime/plugin.h \
	src/mpi/runtime/settings.c \
	src/mpi/runtime/settings.h \
	src/mpi/runtime/signals.c \
	src/mpi/runtime/threads.c \
	src/mpi/runtime/threads.h \
	src/mpi/runtime/tool.c \
	src/mpi/runtime/transport.c \
	src/mpi/runtime/transport.h \
	src/mpi/runtime/unsupported.c
src_mpi_libmpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(PMIX_CPPFLAGS) $(UCX_CPPFLAGS)

# A C++ program's error handler may throw through the library, which must then let go of its lock.
src_mpi_libmpi_la_CFLAGS = $(AM_CFLAGS) -fexceptions -fno-plt -ftree-vectorize
src_mpi_libmpi_la_LIBADD = $(PMIX_LIBS) $(UCX_LIBS) -lucp
src_mpi_libmpi_la_LDFLAGS = -version-info 12:0:0

mpi_aliases = libmpich.so.12 libmpi.so.0

install-exec-hook:
	for name in $(mpi_aliases); do ln -sf libmpi.so.12 "$(DESTDIR)$(libdir)/$$name" || exit; done

uninstall-hook:
	for name in $(mpi_aliases); do rm -f "$(DESTDIR)$(libdir)/$$name"; done
