#include "ucx_release.h"

#include "uct/ucx_abi.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>

typedef void (*ucp_get_version_t)(unsigned *major, unsigned *minor, unsigned *release);

typedef struct {
    const char *libuct; /* its path */
    unsigned major;     /* 0 if the version is not known */
    unsigned minor;
    unsigned release;
    size_t iface_size;
} running_ucx_t;

/*
 * Only libucp knows the version. The plugin is not linked to it: in a program that uses UCT alone,
 * that could bring in the libucp of the UCX that Skiff was built with, and a false answer.
 */
static ucp_get_version_t find_version_function(const char *libuct)
{
    void *function = dlsym(RTLD_DEFAULT, "ucp_get_version");
    char folder[PATH_MAX];
    char path[PATH_MAX];
    void *libucp;

    if (function == NULL) {
        snprintf(folder, sizeof(folder), "%s", libuct);
        snprintf(path, sizeof(path), "%s/libucp.so.0", dirname(folder));
        libucp = dlopen(path, RTLD_LAZY);
        function = libucp != NULL ? dlsym(libucp, "ucp_get_version") : NULL;
    }
    return (ucp_get_version_t)function;
}

static running_ucx_t running_ucx(void)
{
    void *libuct = dlopen(SKIFF_LIBUCT, RTLD_LAZY | RTLD_NOLOAD);
    running_ucx_t ucx = {.libuct = SKIFF_LIBUCT};
    const ucs_class_t *iface_class;
    ucp_get_version_t get_version;
    Dl_info info;

    if (libuct == NULL) {
        return ucx;
    }
    iface_class = dlsym(libuct, "uct_base_iface_t_class");
    if (iface_class != NULL && dladdr(iface_class, &info) != 0) {
        ucx.libuct = info.dli_fname;
        ucx.iface_size = iface_class->size;
    }
    get_version = find_version_function(ucx.libuct);
    if (get_version != NULL) {
        get_version(&ucx.major, &ucx.minor, &ucx.release);
    }
    dlclose(libuct);
    return ucx;
}

static void describe_other_release(const running_ucx_t *ucx, skiff_ucx_mismatch_t *mismatch)
{
    snprintf(mismatch->text, sizeof(mismatch->text),
             "it was built for UCX %d.%d, and the UCX at %.256s is version %u.%u.%u. Put UCX %d.%d "
             "first in LD_LIBRARY_PATH, or build Skiff for another, from 1.16 to 1.23",
             UCT_VERNO_MAJOR, UCT_VERNO_MINOR, ucx->libuct, ucx->major, ucx->minor, ucx->release,
             UCT_VERNO_MAJOR, UCT_VERNO_MINOR);
}

bool skiff_ucx_is_usable(skiff_ucx_mismatch_t *mismatch)
{
    running_ucx_t ucx = running_ucx();

    if (ucx.major == 0) {
        snprintf(mismatch->text, sizeof(mismatch->text),
                 "the UCX at %.256s has no libucp beside it to give its version. Install all of "
                 "UCX %d.%d",
                 ucx.libuct, UCT_VERNO_MAJOR, UCT_VERNO_MINOR);
        return false;
    }
    if (ucx.major != UCT_VERNO_MAJOR || ucx.minor != UCT_VERNO_MINOR) {
        describe_other_release(&ucx, mismatch);
        return false;
    }
    if (ucx.iface_size != sizeof(uct_base_iface_t)) {
        snprintf(mismatch->text, sizeof(mismatch->text),
                 "the UCX at %.256s lays out its interfaces differently. Use a UCX %d.%d that was "
                 "built without --enable-stats",
                 ucx.libuct, UCT_VERNO_MAJOR, UCT_VERNO_MINOR);
        return false;
    }
    return true;
}

bool skiff_ucx_runs_mpi(skiff_ucx_mismatch_t *mismatch)
{
    running_ucx_t ucx = running_ucx();

    describe_other_release(&ucx, mismatch);
    return skiff_ucx_shares_config_layout(ucx.major, ucx.minor);
}
