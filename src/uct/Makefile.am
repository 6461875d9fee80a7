# The UCT plugin. It is never unloaded, since UCX keeps pointers into it.

pluginsdir = $(libdir)/ucx
plugins_LTLIBRARIES = src/uct/libuct_skiff.la
include_HEADERS += src/uct/skiff.h
src_uct_libuct_skiff_la_SOURCES = \
	src/common/bcast_settings.c \
	src/common/bcast_settings.h \
	src/common/counters.h \
	src/common/job_settings.c \
	src/common/job_settings.h \
	src/common/range.c \
	src/common/range.h \
	src/uct/mc/ep.c \
	src/uct/mc/iface.c \
	src/uct/mc/iface.h \
	src/uct/mc/member.c \
	src/uct/mc/member.h \
	src/uct/mc/settings.c \
	src/uct/mc/settings.h \
	src/uct/mc/transfer.c \
	src/uct/mc/wire.h \
	src/uct/plugin.c \
	src/uct/rc/am.c \
	src/uct/rc/close.c \
	src/uct/rc/cm.c \
	src/uct/rc/cm.h \
	src/uct/rc/cm_rdmacm.c \
	src/uct/rc/cm_ud.c \
	src/uct/rc/cm_way.h \
	src/uct/rc/complete.c \
	src/uct/rc/conn.c \
	src/uct/rc/conn.h \
	src/uct/rc/ep.c \
	src/uct/rc/ep.h \
	src/uct/rc/event.c \
	src/uct/rc/event.h \
	src/uct/rc/flush.c \
	src/uct/rc/handshake.c \
	src/uct/rc/handshake.h \
	src/uct/rc/iface.c \
	src/uct/rc/iface.h \
	src/uct/rc/post.h \
	src/uct/rc/qp.c \
	src/uct/rc/qp.h \
	src/uct/rc/ring.h \
	src/uct/rc/rings.c \
	src/uct/rc/rings.h \
	src/uct/rc/rma.c \
	src/uct/rc/rx.c \
	src/uct/rc/rx.h \
	src/uct/rc/settings.c \
	src/uct/rc/settings.h \
	src/uct/rc/tx.c \
	src/uct/rc/tx.h \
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
	src/uct/verbs/base.h \
	src/uct/verbs/buffers.c \
	src/uct/verbs/buffers.h \
	src/uct/verbs/cq.c \
	src/uct/verbs/cq.h \
	src/uct/verbs/datagram.c \
	src/uct/verbs/datagram.h \
	src/uct/verbs/error.c \
	src/uct/verbs/error.h \
	src/uct/verbs/estimate.c \
	src/uct/verbs/flushes.c \
	src/uct/verbs/flushes.h \
	src/uct/verbs/iface.c \
	src/uct/verbs/iface.h \
	src/uct/verbs/ip.c \
	src/uct/verbs/ip.h \
	src/uct/verbs/md.c \
	src/uct/verbs/md.h \
	src/uct/verbs/memlock.c \
	src/uct/verbs/memlock.h \
	src/uct/verbs/pending.c \
	src/uct/verbs/pending.h \
	src/uct/verbs/port.c \
	src/uct/verbs/port.h \
	src/uct/verbs/totals.c \
	src/uct/verbs/totals.h \
	src/uct/verbs/udqp.c \
	src/uct/verbs/udqp.h \
	src/uct/verbs/wakeup.c \
	src/uct/verbs/wakeup.h
src_uct_libuct_skiff_la_CPPFLAGS = $(AM_CPPFLAGS) $(VERBS_CPPFLAGS) $(UCX_CPPFLAGS)
src_uct_libuct_skiff_la_CFLAGS = $(AM_CFLAGS) -fno-plt
src_uct_libuct_skiff_la_LIBADD = $(VERBS_LIBS) $(UCX_LIBS)
src_uct_libuct_skiff_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,nodelete
