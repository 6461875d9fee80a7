# Google Test programs. 'make check' runs those that need no launcher; contrib/check runs all.

EXTRA_DIST += test/bench/bcast_calls.c test/bench/collective_calls.c test/bench/heap.h test/bench/message_cost.c \
	test/bench/requests.c test/bench/startup_cost.c test/.clang-tidy test/fortran test/system/ucp_atomics.c \
	test/run test/suites.sh

if HAVE_GTEST

# GCC warns of an unnamed namespace in an included file, as in the joined tests below. The last option
# keeps Clang, which has no such warning, from objecting to the one before it.
AM_CXXFLAGS = -std=gnu++17 $(SKIFF_WARNINGS) -Wno-subobject-linkage -Wno-unknown-warning-option
test_cppflags = $(AM_CPPFLAGS) -I$(top_srcdir)/test $(GTEST_CFLAGS)

check_PROGRAMS = test/bin/unit test/bin/sim test/bin/rc test/bin/datagram test/bin/mpi test/bin/system \
	test/bin/faults test/bin/hybrid test/bin/across test/bin/link-loss test/bin/listener test/bin/idle-peers

# Google Test's headers take most of a test file's compile time. So these programs are each compiled
# from one file, which includes their EXTRA_ sources. Names must differ among those.
test_joined = test/bin/sim.cc test/bin/rc.cc test/bin/datagram.cc test/bin/hybrid.cc test/bin/faults.cc \
	test/bin/mpi.cc test/bin/system.cc
CLEANFILES += $(test_joined)
$(test_joined): test/bin/%.cc: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && printf '#include "%s"\n' $(EXTRA_test_bin_$*_SOURCES) >$@

test_common = test/common/bytes.h test/common/memlock.h test/common/random.h test/common/text.h \
	test/common/wait.h

test_peer_libs = test/libtestpeers.la test/libtestverbs.la
check_LTLIBRARIES = test/libtestuct.la $(test_peer_libs)
test_libtestverbs_la_SOURCES = test/common/verbs.cc test/common/verbs.h
test_libtestverbs_la_CPPFLAGS = $(test_cppflags) $(VERBS_CPPFLAGS)

test_libtestuct_la_SOURCES = test/uct/fixture.cc test/uct/fixture.h
test_libtestpeers_la_SOURCES = \
	test/uct/node.cc \
	test/uct/node.h \
	test/uct/rc/hello.h \
	test/uct/rc/raw_peer.cc \
	test/uct/rc/raw_peer.h \
	test/uct/ud/raw_peer.cc \
	test/uct/ud/raw_peer.h
test_libtestuct_la_CPPFLAGS = $(test_cppflags) $(VERBS_CPPFLAGS) $(UCX_CPPFLAGS)
test_libtestpeers_la_CPPFLAGS = $(test_libtestuct_la_CPPFLAGS)
test_uct_libs = $(check_LTLIBRARIES) src/uct/libuct_skiff.la $(GTEST_LIBS) $(VERBS_LIBS) $(UCX_LIBS)

test_bin_unit_SOURCES = $(test_common) \
	src/mpi/base/error.c \
	src/mpi/coll/mcast/relay.c \
	src/mpi/datatype/flatten.c \
	src/mpi/datatype/loop.c \
	src/mpi/datatype/measure.c \
	src/uct/hybrid/switch.c \
	src/uct/rc/handshake.c \
	src/uct/ud/window.c \
	test/mpi/test_loop.cc \
	test/mpi/test_relay.cc \
	test/uct/hybrid/model.h \
	test/uct/hybrid/test_switch.cc \
	test/uct/rc/record.h \
	test/uct/rc/test_handshake.cc \
	test/uct/rc/test_ring.cc \
	test/uct/ud/test_window.cc
test_bin_unit_CPPFLAGS = $(test_cppflags) $(UCX_CPPFLAGS)
test_bin_unit_LDADD = $(GTEST_LIBS)

test_bin_sim_SOURCES = test/sim/fixture.h
nodist_test_bin_sim_SOURCES = test/bin/sim.cc
EXTRA_test_bin_sim_SOURCES = \
	test/sim/test_fences.cc \
	test/sim/test_memory.cc \
	test/sim/test_multicast.cc \
	test/sim/test_options.cc \
	test/sim/test_profiles.cc \
	test/sim/test_rules.cc \
	test/sim/test_transfers.cc
test_bin_sim_CPPFLAGS = $(test_cppflags) $(VERBS_CPPFLAGS)
test_bin_sim_LDADD = test/libtestverbs.la $(GTEST_LIBS) $(VERBS_LIBS)
if HAVE_MLX5DV
EXTRA_test_bin_sim_SOURCES += test/sim/test_connectx.cc
test_bin_sim_LDADD += -lmlx5
endif

test_bin_rc_SOURCES = test/uct/rc/fixture.h
nodist_test_bin_rc_SOURCES = test/bin/rc.cc
EXTRA_test_bin_rc_SOURCES = \
	test/uct/rc/test_am.cc \
	test/uct/rc/test_atomics.cc \
	test/uct/rc/test_close.cc \
	test/uct/rc/test_connect.cc \
	test/uct/rc/test_credits.cc \
	test/uct/rc/test_device.cc \
	test/uct/rc/test_direct.cc \
	test/uct/rc/test_events.cc \
	test/uct/rc/test_fast_path.cc \
	test/uct/rc/test_flow.cc \
	test/uct/rc/test_memory.cc \
	test/uct/rc/test_rdmacm.cc \
	test/uct/rc/test_rma.cc \
	test/uct/rc/test_settings.cc \
	test/uct/rc/test_sites.cc
test_bin_rc_CPPFLAGS = $(test_libtestuct_la_CPPFLAGS)
test_bin_rc_LDADD = $(test_uct_libs)
test_bin_rc_LDFLAGS = -no-install

nodist_test_bin_datagram_SOURCES = test/bin/datagram.cc
EXTRA_test_bin_datagram_SOURCES = \
	test/uct/mc/test_groups.cc \
	test/uct/ud/test_faults.cc \
	test/uct/ud/test_messages.cc
test_bin_datagram_CPPFLAGS = $(test_libtestuct_la_CPPFLAGS)
test_bin_datagram_LDADD = $(test_uct_libs)
test_bin_datagram_LDFLAGS = -no-install

test_bin_hybrid_SOURCES = test/uct/hybrid/fixture.h
nodist_test_bin_hybrid_SOURCES = test/bin/hybrid.cc
EXTRA_test_bin_hybrid_SOURCES = \
	test/uct/hybrid/test_churn.cc \
	test/uct/hybrid/test_paths.cc \
	test/uct/hybrid/test_rma.cc
test_bin_hybrid_CPPFLAGS = $(test_libtestuct_la_CPPFLAGS)
test_bin_hybrid_LDADD = $(test_uct_libs)
test_bin_hybrid_LDFLAGS = -no-install

test_bin_faults_SOURCES = test/faults/calls.cc test/faults/calls.h test/faults/fixture.h
nodist_test_bin_faults_SOURCES = test/bin/faults.cc
EXTRA_test_bin_faults_SOURCES = \
	test/faults/test_contract.cc \
	test/faults/test_killed.cc \
	test/faults/test_link.cc \
	test/faults/test_load.cc \
	test/faults/test_paths.cc \
	test/faults/test_resources.cc
test_bin_faults_CPPFLAGS = $(test_libtestuct_la_CPPFLAGS)
test_bin_faults_LDADD = $(test_uct_libs) -lucp
test_bin_faults_LDFLAGS = -no-install -export-dynamic

test_bin_across_SOURCES = test/mpi/main.cc test/mpi/test_across.cc
test_bin_across_CPPFLAGS = -I$(top_srcdir)/src/mpi $(test_libtestuct_la_CPPFLAGS)
test_bin_across_LDADD = src/mpi/libmpi.la $(test_uct_libs)
test_bin_across_LDFLAGS = -no-install

test_bin_link_loss_SOURCES = test/system/link_loss.c
test_bin_link_loss_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/src/mpi
test_bin_link_loss_LDADD = src/mpi/libmpi.la
test_bin_link_loss_LDFLAGS = -no-install

test_bin_listener_SOURCES = test/system/listener.c
test_bin_listener_CPPFLAGS = $(AM_CPPFLAGS) $(UCX_CPPFLAGS)
test_bin_listener_LDADD = $(UCX_LIBS) -lucp
test_bin_listener_LDFLAGS = -no-install

test_bin_idle_peers_SOURCES = test/bench/idle_peers.cc
test_bin_idle_peers_CPPFLAGS = $(test_libtestuct_la_CPPFLAGS)
test_bin_idle_peers_LDADD = $(test_uct_libs)
test_bin_idle_peers_LDFLAGS = -no-install

test_bin_mpi_SOURCES = \
	test/mpi/coll_model.h \
	test/mpi/datatype.h \
	test/mpi/main.cc \
	test/mpi/window.h \
	test/mpi/world.h
nodist_test_bin_mpi_SOURCES = test/bin/mpi.cc
EXTRA_test_bin_mpi_SOURCES = \
	test/mpi/test_attr.cc \
	test/mpi/test_bcast.cc \
	test/mpi/test_coll.cc \
	test/mpi/test_coll_model.cc \
	test/mpi/test_comm.cc \
	test/mpi/test_datatype.cc \
	test/mpi/test_datatype_kinds.cc \
	test/mpi/test_datatype_model.cc \
	test/mpi/test_generalized.cc \
	test/mpi/test_group.cc \
	test/mpi/test_intercomm.cc \
	test/mpi/test_intercomm_coll.cc \
	test/mpi/test_lead.cc \
	test/mpi/test_memory.cc \
	test/mpi/test_neighbors.cc \
	test/mpi/test_op.cc \
	test/mpi/test_p2p.cc \
	test/mpi/test_persistent.cc \
	test/mpi/test_request.cc \
	test/mpi/test_runtime.cc \
	test/mpi/test_threads.cc \
	test/mpi/test_topology.cc \
	test/mpi/test_win.cc \
	test/mpi/test_win_accumulate.cc \
	test/mpi/test_win_epochs.cc
test_bin_mpi_CPPFLAGS = $(test_cppflags) -I$(top_srcdir)/src/mpi
test_bin_mpi_LDADD = src/mpi/libmpi.la $(GTEST_LIBS)
test_bin_mpi_LDFLAGS = -no-install

test_bin_system_SOURCES = test/system/shell.cc test/system/shell.h
nodist_test_bin_system_SOURCES = test/bin/system.cc
EXTRA_test_bin_system_SOURCES = \
	test/system/test_adapters.cc \
	test/system/test_bcast.cc \
	test/system/test_by_host.cc \
	test/system/test_connectx.cc \
	test/system/test_explain.cc \
	test/system/test_fabrics.cc \
	test/system/test_fortran.cc \
	test/system/test_guest_sites.cc \
	test/system/test_guests.cc \
	test/system/test_hybrid.cc \
	test/system/test_info.cc \
	test/system/test_install.cc \
	test/system/test_interface.cc \
	test/system/test_job.cc \
	test/system/test_memory.cc \
	test/system/test_mpiexec.cc \
	test/system/test_one_sided.cc \
	test/system/test_osu.cc \
	test/system/test_plugin.cc \
	test/system/test_python.cc \
	test/system/test_releases.cc \
	test/system/test_sim.cc \
	test/system/test_slurm.cc \
	test/system/test_startup.cc \
	test/system/test_time.cc
test_bin_system_CPPFLAGS = $(test_cppflags)
test_bin_system_LDADD = $(GTEST_LIBS)

# contrib/scale-cost builds this one.
EXTRA_PROGRAMS = test/bin/rc-peers $(fuzz_programs)
test_bin_rc_peers_SOURCES = test/bench/rc_peers.cc
test_bin_rc_peers_CPPFLAGS = $(test_libtestuct_la_CPPFLAGS)
test_bin_rc_peers_LDADD = $(test_uct_libs)
test_bin_rc_peers_LDFLAGS = -no-install

# contrib/fuzz builds these, with clang.
fuzz_programs = test/bin/fuzz-handshake test/bin/fuzz-ring test/bin/fuzz-ud test/bin/fuzz-multicast \
	test/bin/fuzz-switch test/bin/fuzz-hybrid
CLEANFILES += $(EXTRA_PROGRAMS)
fuzz_libs = $(test_peer_libs) src/uct/libuct_skiff.la $(VERBS_LIBS) $(UCX_LIBS)
fuzz_ldflags = -no-install -fsanitize=fuzzer

test_bin_fuzz_handshake_SOURCES = src/uct/rc/handshake.c test/fuzz/handshake.cc test/fuzz/input.h
test_bin_fuzz_handshake_CPPFLAGS = $(test_cppflags)
test_bin_fuzz_handshake_LDFLAGS = $(fuzz_ldflags)

test_bin_fuzz_ring_SOURCES = test/fuzz/ring.cc
test_bin_fuzz_ring_CPPFLAGS = $(test_libtestuct_la_CPPFLAGS)
test_bin_fuzz_ring_LDADD = $(fuzz_libs)
test_bin_fuzz_ring_LDFLAGS = $(fuzz_ldflags)

test_bin_fuzz_ud_SOURCES = test/fuzz/ud.cc
test_bin_fuzz_ud_CPPFLAGS = $(test_libtestuct_la_CPPFLAGS)
test_bin_fuzz_ud_LDADD = $(fuzz_libs)
test_bin_fuzz_ud_LDFLAGS = $(fuzz_ldflags)

test_bin_fuzz_switch_SOURCES = src/uct/hybrid/switch.c test/fuzz/switch.cc
test_bin_fuzz_switch_CPPFLAGS = $(test_cppflags)
test_bin_fuzz_switch_LDFLAGS = $(fuzz_ldflags)

test_bin_fuzz_hybrid_SOURCES = test/fuzz/hybrid.cc
test_bin_fuzz_hybrid_CPPFLAGS = $(test_libtestuct_la_CPPFLAGS)
test_bin_fuzz_hybrid_LDADD = $(fuzz_libs)
test_bin_fuzz_hybrid_LDFLAGS = $(fuzz_ldflags)

test_bin_fuzz_multicast_SOURCES = src/mpi/coll/mcast/relay.c test/fuzz/multicast.cc
test_bin_fuzz_multicast_CPPFLAGS = $(test_libtestuct_la_CPPFLAGS)
test_bin_fuzz_multicast_LDADD = $(fuzz_libs)
test_bin_fuzz_multicast_LDFLAGS = $(fuzz_ldflags)

.PHONY: check-programs fuzzers
fuzzers: $(fuzz_programs)
check-programs: $(check_PROGRAMS)

check-local: $(check_PROGRAMS)
	$(top_srcdir)/test/run $(SUITE_PREFIX)

else
if SMOKE_TEST_ONLY

check-local:
	$(top_srcdir)/test/run --smoke

else

check-local:
	@echo "The tests need Google Test: install it (libgtest-dev on Debian), and configure again."
	@echo "With --without-gtest, they are only a smoke test."
	@false

endif
endif

clean-local:
	rm -rf test/logs
