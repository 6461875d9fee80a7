/* The entry point: checks that this is the UCX whose private ABI Skiff has, and registers. */
#include "common/bcast_settings.h"
#include "common/catalog.h"
#include "common/job_settings.h"
#include "common/ucx_release.h"
#include "hybrid/iface.h"
#include "mc/iface.h"
#include "rc/iface.h"
#include "ud/iface.h"
#include "verbs/md.h"

#include <stdio.h>

/* UCX_PLUGIN_PATH and LD_PRELOAD may lead to two copies of the plugin. The first one stays. */
static bool is_registered(void)
{
    ucs_config_global_list_entry_t *entry;

    ucs_list_for_each (entry, &ucs_config_global_list, list) {
        if (entry->prefix != NULL && strcmp(entry->prefix, skiff_rc_tl.config.prefix) == 0) {
            return true;
        }
    }
    return false;
}

static ucs_status_t plugin_register(void)
{
    skiff_ucx_mismatch_t mismatch;

    if (!skiff_ucx_is_usable(&mismatch)) {
        /* Not through UCX's log, whose macros read a struct that may have changed as well. */
        fprintf(stderr, "Skiff stays out: %s.\n", mismatch.text);
        return UCS_ERR_UNSUPPORTED;
    }
    if (is_registered()) {
        return UCS_OK;
    }
    uct_component_register(&skiff_component);
    uct_tl_register(&skiff_component, &skiff_rc_tl);
    uct_tl_register(&skiff_component, &skiff_ud_tl);
    uct_tl_register(&skiff_component, &skiff_mc_tl);
    uct_tl_register(&skiff_component, &skiff_hybrid_tl);
    ucs_list_add_tail(&ucs_config_global_list, &skiff_bcast_config_entry.list);
    ucs_list_add_tail(&ucs_config_global_list, &skiff_job_config_entry.list);

    /* A UCX before 1.22 would warn that this variable is unused, though Skiff's loader reads it. */
    skiff_setting_given("UCX_PLUGIN_PATH");
    return UCS_OK;
}

/*
 * UCX and Skiff's own loader call this by name, perhaps both. The library is never unloaded, so
 * nothing is unregistered.
 */
__attribute__((visibility("default"))) ucs_status_t ucs_module_global_init(void)
{
    static ucs_status_t status = UCS_INPROGRESS;

    if (status == UCS_INPROGRESS) {
        status = plugin_register();
    }
    return status;
}
