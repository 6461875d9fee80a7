# The UCT plugin. It is never unloaded, since UCX keeps pointers into it.

pluginsdir = $(libdir)/ucx
plugins_LTLIBRARIES = src/uct/libuct_skiff.la
include_HEADERS += src/uct/skiff.h
src_uct_libuct_skiff_la_SOURCES = \
	src/uct/plugin.c \
	src/uct/rc/am.c \
	src/uct/rc/cm.c \
	src/uct/rc/cm.h \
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
	src/uct/rc/wire.h \
	src/uct/ucx_abi.h \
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
	src/uct/verbs/iface.c \
	src/uct/verbs/iface.h \
	src/uct/verbs/md.c \
	src/uct/verbs/md.h \
	src/uct/verbs/pending.c \
	src/uct/verbs/pending.h \
	src/uct/verbs/port.c \
	src/uct/verbs/port.h \
	src/uct/verbs/udqp.c \
	src/uct/verbs/udqp.h \
	src/uct/verbs/wakeup.c \
	src/uct/verbs/wakeup.h
src_uct_libuct_skiff_la_CPPFLAGS = $(AM_CPPFLAGS) $(VERBS_CPPFLAGS) $(UCX_CPPFLAGS)
src_uct_libuct_skiff_la_LIBADD = $(VERBS_LIBS) $(UCX_LIBS)
src_uct_libuct_skiff_la_LDFLAGS = -version-info 0:0:0 -Wl,-z,nodelete
