/*
 * UCS takes SIGHUP as it loads, and turns its debug log on at that signal. A program then outlives
 * its terminal or its launcher's hang-up. This gives the signal back, unless the user has asked.
 */
#include "common/catalog.h"
#include "common/ucx_release.h"

#include <ucs/debug/debug.h>

#include <dlfcn.h>
#include <signal.h>

/* If this library was loaded late, the program may have set a handler of its own since. */
static bool is_handled_by_ucs(int signal)
{
    struct sigaction action;
    Dl_info handler;
    Dl_info ucs;

    return sigaction(signal, NULL, &action) == 0 &&
           dladdr((void *)action.sa_handler, &handler) != 0 &&
           dladdr((void *)ucs_debug_disable_signal, &ucs) != 0 &&
           handler.dli_fbase == ucs.dli_fbase;
}

__attribute__((constructor)) static void hangup_restore(void)
{
    /* Another UCX may have other config tables. MPI_Init will say so. */
    if (skiff_ucx_runs_mpi(&(skiff_ucx_mismatch_t){""}) &&
        skiff_setting_given("UCX_DEBUG_SIGNO").text[0] == '\0' && is_handled_by_ucs(SIGHUP)) {
        ucs_debug_disable_signal(SIGHUP);
    }
}
