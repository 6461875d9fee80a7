# The UCT plugin. It is never unloaded, since UCX keeps pointers into it.

pluginsdir = $(libdir)/ucx
plugins_LTLIBRARIES = src/uct/libuct_skiff.la src/uct/libskiff_loader.la
include_HEADERS += src/uct/skiff.h
src_uct_libuct_skiff_la_SOURCES = \
	src/common/bcast_settings.c \
	src/common/bcast_settings.h \
	src/common/catalog.c \
	src/common/catalog.h \
	src/common/counters.h \
	src/common/deadline.h \
	src/common/job_settings.c \
	src/common/job_settings.h \
	src/common/locked_memory.c \
	src/common/locked_memory.h \
	src/common/range.c \
	src/common/range.h \
	src/common/setting_types.c \
	src/common/setting_types.h \
	src/common/ucx_release.c \
	src/common/ucx_release.h \
	src/uct/hybrid/am.c \
	src/uct/hybrid/cap.c \
	src/uct/hybrid/ep.c \
	src/uct/hybrid/ep.h \
	src/uct/hybrid/fetch.c \
	src/uct/hybrid/fetch.h \
	src/uct/hybrid/flush.c \
	src/uct/hybrid/iface.c \
	src/uct/hybrid/iface.h \
	src/uct/hybrid/link.c \
	src/uct/hybrid/link.h \
	src/uct/hybrid/loopback.c \
	src/uct/hybrid/loopback.h \
	src/uct/hybrid/origin.c \
	src/uct/hybrid/origin.h \
	src/uct/hybrid/progress.c \
	src/uct/hybrid/rma.c \
	src/uct/hybrid/server.c \
	src/uct/hybrid/server.h \
	src/uct/hybrid/settings.c \
	src/uct/hybrid/settings.h \
	src/uct/hybrid/switch.c \
	src/uct/hybrid/switch.h \
	src/uct/hybrid/term.c \
	src/uct/hybrid/wire.h \
	src/uct/mc/ep.c \
	src/uct/mc/iface.c \
	src/uct/mc/iface.h \
	src/uct/mc/member.c \
	src/uct/mc/member.h \
	src/uct/mc/settings.c \
	src/uct/mc/settings.h \
	src/uct/mc/transfer.c \
	src/uct/mc/wire.h \
	src/uct/mlx5/mlx5.h \
	src/uct/plugin.c \
	src/uct/rc/am.c \
	src/uct/rc/atomic.c \
	src/uct/rc/bounce.c \
	src/uct/rc/checksum.h \
	src/uct/rc/close.c \
	src/uct/rc/cm.c \
	src/uct/rc/cm.h \
	src/uct/rc/cm_rdmacm.c \
	src/uct/rc/cm_ud.c \
	src/uct/rc/cm_method.h \
	src/uct/rc/complete.c \
	src/uct/rc/conn.c \
	src/uct/rc/conn.h \
	src/uct/rc/credits.c \
	src/uct/rc/credits.h \
	src/uct/rc/data_path.h \
	src/uct/rc/ep.c \
	src/uct/rc/ep.h \
	src/uct/rc/event.c \
	src/uct/rc/event.h \
	src/uct/rc/fabric.h \
	src/uct/rc/fabric_ib.c \
	src/uct/rc/fabric_iwarp.c \
	src/uct/rc/flush.c \
	src/uct/rc/handshake.c \
	src/uct/rc/handshake.h \
	src/uct/rc/iface.c \
	src/uct/rc/iface.h \
	src/uct/rc/post.h \
	src/uct/rc/progress.c \
	src/uct/rc/qp.c \
	src/uct/rc/qp.h \
	src/uct/rc/queues.c \
	src/uct/rc/ring.h \
	src/uct/rc/ring_pool.c \
	src/uct/rc/ring_pool.h \
	src/uct/rc/rings.c \
	src/uct/rc/rings.h \
	src/uct/rc/rma.c \
	src/uct/rc/rx.c \
	src/uct/rc/rx.h \
	src/uct/rc/settings.c \
	src/uct/rc/settings.h \
	src/uct/rc/srq.c \
	src/uct/rc/tx.c \
	src/uct/rc/tx.h \
	src/uct/rc/tx_state.h \
	src/uct/rc/watch.c \
	src/uct/rc/watch.h \
	src/uct/rc/wire.h \
	src/uct/skiff.h \
	src/uct/ucx_abi.h \
	src/uct/ud/am.c \
	src/uct/ud/backlog.c \
	src/uct/ud/close.c \
	src/uct/ud/ep.c \
	src/uct/ud/ep.h \
	src/uct/ud/hooks.h \
	src/uct/ud/iface.c \
	src/uct/ud/iface.h \
	src/uct/ud/parts.c \
	src/uct/ud/parts.h \
	src/uct/ud/peer.c \
	src/uct/ud/peer.h \
	src/uct/ud/rx.c \
	src/uct/ud/rx.h \
	src/uct/ud/settings.c \
	src/uct/ud/settings.h \
	src/uct/ud/timer.c \
	src/uct/ud/timer.h \
	src/uct/ud/tx.c \
	src/uct/ud/tx.h \
	src/uct/ud/window.c \
	src/uct/ud/window.h \
	src/uct/ud/wire.h \
	src/uct/verbs/address.h \
	src/uct/verbs/atomics.c \
	src/uct/verbs/atomics.h \
	src/uct/verbs/barriers.h \
	src/uct/verbs/base.h \
	src/uct/verbs/buffers.c \
	src/uct/verbs/buffers.h \
	src/uct/verbs/cache_limits.c \
	src/uct/verbs/cq.c \
	src/uct/verbs/cq.h \
	src/uct/verbs/datagram.c \
	src/uct/verbs/datagram.h \
	src/uct/verbs/dispatch.c \
	src/uct/verbs/dispatch.h \
	src/uct/verbs/error.c \
	src/uct/verbs/error.h \
	src/uct/verbs/estimate.c \
	src/uct/verbs/flushes.c \
	src/uct/verbs/flushes.h \
	src/uct/verbs/iface.c \
	src/uct/verbs/iface.h \
	src/uct/verbs/ip.c \
	src/uct/verbs/ip.h \
	src/uct/verbs/listing.c \
	src/uct/verbs/listing.h \
	src/uct/verbs/md.c \
	src/uct/verbs/md.h \
	src/uct/verbs/memh.c \
	src/uct/verbs/memh.h \
	src/uct/verbs/memlock.c \
	src/uct/verbs/memlock.h \
	src/uct/verbs/pending.c \
	src/uct/verbs/pending.h \
	src/uct/verbs/port.c \
	src/uct/verbs/port.h \
	src/uct/verbs/port_settings.c \
	src/uct/verbs/port_settings.h \
	src/uct/verbs/routes.c \
	src/uct/verbs/routes.h \
	src/uct/verbs/totals.c \
	src/uct/verbs/totals.h \
	src/uct/verbs/trial.c \
	src/uct/verbs/trial.h \
	src/uct/verbs/ucx_address.c \
	src/uct/verbs/ucx_address.h \
	src/uct/verbs/udqp.c \
	src/uct/verbs/udqp.h \
	src/uct/verbs/vector.h \
	src/uct/verbs/wakeup.c \
	src/uct/verbs/wakeup.h
src_uct_libuct_skiff_la_CPPFLAGS = $(AM_CPPFLAGS) $(VERBS_CPPFLAGS) $(UCX_CPPFLAGS)
src_uct_libuct_skiff_la_CFLAGS = $(AM_CFLAGS) -fno-plt
src_uct_libuct_skiff_la_LIBADD = $(VERBS_LIBS) $(UCX_LIBS)
src_uct_libuct_skiff_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,nodelete

src_uct_libskiff_loader_la_SOURCES = src/common/plugin_loader.c src/common/plugin_loader.h src/uct/loader.c
src_uct_libskiff_loader_la_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CPPFLAGS)
src_uct_libskiff_loader_la_LDFLAGS = -avoid-version

if HAVE_MLX5DV
src_uct_libuct_skiff_la_SOURCES += \
	src/uct/mlx5/cq.c \
	src/uct/mlx5/provider.c \
	src/uct/mlx5/provider.h \
	src/uct/mlx5/selftest.c \
	src/uct/mlx5/sq.c \
	src/uct/mlx5/srq.c \
	src/uct/mlx5/wqe.h
else
src_uct_libuct_skiff_la_SOURCES += src/uct/mlx5/absent.c
endif

# The data path again, for processors with AVX2.
if HAVE_AVX2_VARIANT
noinst_LTLIBRARIES = src/uct/libavx2.la
src_uct_libavx2_la_SOURCES = src/uct/rc/am.c src/uct/rc/progress.c
src_uct_libavx2_la_CPPFLAGS = $(src_uct_libuct_skiff_la_CPPFLAGS) -DSKIFF_FOR_AVX2
src_uct_libavx2_la_CFLAGS = $(src_uct_libuct_skiff_la_CFLAGS) -mavx2
src_uct_libuct_skiff_la_LIBADD += src/uct/libavx2.la
endif
