# The commands, and the files by which build systems and shells find Skiff.

bin_PROGRAMS += src/tools/skiff-info
src_tools_skiff_info_SOURCES = \
	src/tools/info/check.c \
	src/tools/info/info.h \
	src/tools/info/job.c \
	src/tools/info/limit.c \
	src/tools/info/link.c \
	src/tools/info/log.c \
	src/tools/info/main.c \
	src/tools/info/output.c \
	src/tools/info/plugin.c \
	src/tools/info/ports.c \
	src/tools/info/probe.c \
	src/tools/info/problems.c \
	src/common/catalog.c \
	src/common/locked_memory.c \
	src/common/plugin_loader.c \
	src/common/range.c \
	src/common/setting_types.c \
	src/common/ucx_release.c \
	src/uct/verbs/error.c \
	src/uct/verbs/estimate.c \
	src/uct/verbs/ip.c \
	src/uct/verbs/memlock.c \
	src/uct/verbs/port.c \
	src/uct/verbs/port_settings.c
src_tools_skiff_info_CPPFLAGS = $(src_uct_libuct_skiff_la_CPPFLAGS) -DINFO_PLUGIN_DIR='"$(pluginsdir)"'
src_tools_skiff_info_LDADD = $(VERBS_LIBS) $(UCX_LIBS) -lucp -lm

# Meson tries all three names of the C++ wrapper, and takes the highest version that it finds. With
# one missing here, that would be another MPI's from further along PATH. For the same reason, the
# Fortran wrappers are installed even without MPICH.
bin_SCRIPTS = src/tools/mpicc src/tools/mpicxx src/tools/mpic++ src/tools/mpiCC src/tools/mpiexec \
	src/tools/mpif77 src/tools/mpif90 src/tools/mpifort src/tools/mpirun src/tools/skiff-preload
dist_man_MANS += src/tools/info/skiff-info.1 src/tools/mpicc.1 src/tools/mpicxx.1 src/tools/mpic++.1 \
	src/tools/mpiexec.1 src/tools/mpif77.1 src/tools/mpif90.1 src/tools/mpifort.1 src/tools/mpirun.1 \
	src/tools/skiff-preload.1
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = src/tools/skiff.pc src/tools/skiff-uct.pc
modulefilesdir = $(datadir)/modulefiles
moduledir = $(modulefilesdir)/skiff
module_DATA = src/tools/$(PACKAGE_VERSION)
CLEANFILES += $(bin_SCRIPTS) $(pkgconfig_DATA) $(module_DATA)
EXTRA_DIST += src/tools/find-mpich.sh src/tools/hosts.sh src/tools/modulefile.in src/tools/mpiexec.in \
	src/tools/skiff.pc.in src/tools/skiff-preload.in src/tools/skiff-uct.pc.in src/tools/wrapper.in

fill_in = $(MKDIR_P) $(@D) && sed -e 's|@includedir[@]|$(includedir)|' -e 's|@libdir[@]|$(libdir)|' \
	-e 's|@plugindir[@]|$(pluginsdir)|' -e 's|@version[@]|$(PACKAGE_VERSION)|' -e 's|@name[@]|$(@F)|g'

wrapper_sources = src/tools/wrapper.in src/tools/find-mpich.sh Makefile
fill_in_wrapper = $(fill_in) -e 's|@mpich[@]|$(MPICH_PREFIX)|' -e 's|@fortran_options[@]|$(FORTRAN_OPTIONS)|' \
	-e '/^\. find-mpich\.sh$$/{' -e 'r $(srcdir)/src/tools/find-mpich.sh' -e 'd' -e '}'

src/tools/mpicc: $(wrapper_sources)
	$(AM_V_GEN)$(fill_in_wrapper) -e 's|@variable[@]|SKIFF_CC|' -e 's|@compiler[@]|$(CC)|' \
	    $(srcdir)/src/tools/wrapper.in >$@ && chmod +x $@

src/tools/mpicxx src/tools/mpic++ src/tools/mpiCC: $(wrapper_sources)
	$(AM_V_GEN)$(fill_in_wrapper) -e 's|@variable[@]|SKIFF_CXX|' -e 's|@compiler[@]|$(CXX)|' \
	    $(srcdir)/src/tools/wrapper.in >$@ && chmod +x $@

src/tools/mpifort src/tools/mpif90 src/tools/mpif77: $(wrapper_sources)
	$(AM_V_GEN)$(fill_in_wrapper) -e 's|@variable[@]|SKIFF_FC|' -e 's|@compiler[@]|$(FC)|' \
	    $(srcdir)/src/tools/wrapper.in >$@ && chmod +x $@

src/tools/mpiexec src/tools/mpirun: src/tools/mpiexec.in src/tools/hosts.sh Makefile
	$(AM_V_GEN)$(fill_in) -e '/^\. hosts\.sh$$/{' -e 'r $(srcdir)/src/tools/hosts.sh' -e 'd' -e '}' \
	    $(srcdir)/src/tools/mpiexec.in >$@ && chmod +x $@

src/tools/skiff-preload: src/tools/skiff-preload.in Makefile
	$(AM_V_GEN)$(fill_in) $(srcdir)/src/tools/skiff-preload.in >$@ && chmod +x $@

src/tools/skiff.pc: src/tools/skiff.pc.in Makefile
	$(AM_V_GEN)$(fill_in) $(srcdir)/src/tools/skiff.pc.in >$@

src/tools/skiff-uct.pc: src/tools/skiff-uct.pc.in Makefile
	$(AM_V_GEN)$(fill_in) -e 's|@ucx_cppflags[@]|$(UCX_CPPFLAGS)|' -e 's|@ucx_libs[@]|$(UCX_LIBS)|' \
	    $(srcdir)/src/tools/skiff-uct.pc.in >$@

$(module_DATA): src/tools/modulefile.in Makefile
	$(AM_V_GEN)$(fill_in) -e 's|@prefix[@]|$(prefix)|' -e 's|@bindir[@]|$(bindir)|' \
	    -e 's|@mandir[@]|$(mandir)|' -e 's|@pkgconfigdir[@]|$(pkgconfigdir)|' \
	    -e 's|@ucx_minor[@]|$(UCX_MINOR)|' $(srcdir)/src/tools/modulefile.in >$@
