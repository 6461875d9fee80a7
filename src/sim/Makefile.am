# The simulated verbs device and its launcher.

bin_PROGRAMS += src/sim/skiff-sim
dist_man_MANS += src/sim/skiff-sim.1
src_sim_skiff_sim_SOURCES = \
	src/sim/fabric.c \
	src/sim/launcher.c \
	src/sim/options.c \
	src/sim/options.h \
	src/sim/sysfs.c \
	src/sim/sysfs.h
src_sim_skiff_sim_CPPFLAGS = $(AM_CPPFLAGS) $(VERBS_CPPFLAGS) -DSIM_LIBRARY_DIR='"$(pkglibdir)"'

pkglib_LTLIBRARIES = src/sim/libskiffsim.la
src_sim_libskiffsim_la_SOURCES = \
	src/common/locked_memory.c \
	src/sim/backing.c \
	src/sim/cm.c \
	src/sim/cm.h \
	src/sim/cm_event.c \
	src/sim/connect.c \
	src/sim/cq.c \
	src/sim/datagram.c \
	src/sim/deliver.c \
	src/sim/device.c \
	src/sim/device_node.c \
	src/sim/domain.c \
	src/sim/efa.c \
	src/sim/engine.c \
	src/sim/event.c \
	src/sim/fabric.c \
	src/sim/fabric.h \
	src/sim/group.c \
	src/sim/held.c \
	src/sim/memlock.c \
	src/sim/memory.c \
	src/sim/port.c \
	src/sim/process.c \
	src/sim/profile.h \
	src/sim/qp.c \
	src/sim/reads.c \
	src/sim/recv.c \
	src/sim/send.c \
	src/sim/sim.h \
	src/sim/unsupported.c
src_sim_libskiffsim_la_CPPFLAGS = $(AM_CPPFLAGS) $(VERBS_CPPFLAGS)
src_sim_libskiffsim_la_LDFLAGS = -module -avoid-version -Wl,-Bsymbolic-functions

if HAVE_MLX5DV
src_sim_libskiffsim_la_SOURCES += \
	src/sim/mlx5/cqe.c \
	src/sim/mlx5/doorbell.c \
	src/sim/mlx5/mlx5.h \
	src/sim/mlx5/objects.c \
	src/sim/mlx5/receive.c \
	src/sim/mlx5/thread.c \
	src/sim/mlx5/wqe.c
else
src_sim_libskiffsim_la_SOURCES += src/sim/mlx5/absent.c
endif

# What sysfs has for a ConnectX-5: its PCI id, two levels above the verbs device.
sim_sysfs = src/sim/mlx5/connectx
connectxdir = $(pkglibdir)/connectx
connectx_DATA = $(sim_sysfs)/vendor $(sim_sysfs)/device
connectx_verbsdir = $(connectxdir)/infiniband
connectx_verbs_DATA = $(sim_sysfs)/infiniband/sim
CLEANFILES += $(connectx_DATA) $(connectx_verbs_DATA)

$(sim_sysfs)/vendor:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && echo 0x15b3 >$@
$(sim_sysfs)/device:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && echo 0x1017 >$@
$(sim_sysfs)/infiniband/sim:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && : >$@
