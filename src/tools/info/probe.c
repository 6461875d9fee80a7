/* Tries a transport for real: opens it, connects it to itself or joins a group, and sends. */
#include "info.h"

#include "uct/skiff.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#define INFO_AM_ID       1
#define INFO_PATIENCE    10 /* seconds */
#define INFO_MC_PATIENCE 2
#define INFO_RING_TRIES  200 /* messages, after which no ring will come */

/* A multicast does not return to its sender, so that takes a second interface. */
typedef struct {
    const info_port_t *port;
    const char *transport;
    ucs_async_context_t *async;
    uct_worker_h worker;
    uct_iface_h ifaces[2];
    uct_ep_h eps[2];
    unsigned received;
    ucs_status_t failure;
} probe_t;

static bool probe_is(const probe_t *probe, const char *transport)
{
    return strcmp(probe->transport, transport) == 0;
}

static ucs_status_t probe_received(void *arg, void *data, size_t length, unsigned flags)
{
    (void)data;
    (void)length;
    (void)flags;
    ((probe_t *)arg)->received++;
    return UCS_OK;
}

static ucs_status_t probe_failed(void *arg, uct_ep_h ep, ucs_status_t status)
{
    (void)ep;
    ((probe_t *)arg)->failure = status;
    return UCS_OK;
}

static bool probe_is_offered(const probe_t *probe)
{
    uct_tl_resource_desc_t *resources;
    bool offered = false;
    unsigned count;

    if (uct_md_query_tl_resources(&probe->port->super.md->super, &resources, &count) == UCS_OK) {
        for (unsigned i = 0; i < count; i++) {
            offered |= probe_is(probe, resources[i].tl_name) &&
                       strcmp(resources[i].dev_name, probe->port->super.name) == 0;
        }
        uct_release_tl_resource_list(resources);
    }
    return offered;
}

static ucs_status_t probe_open(probe_t *probe, uct_iface_h *iface_p)
{
    uct_md_h md = &probe->port->super.md->super;
    uct_iface_params_t params = {
        .field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE |
                      UCT_IFACE_PARAM_FIELD_ERR_HANDLER | UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG,
        .open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
        .mode.device = {probe->transport, probe->port->super.name},
        .err_handler = probe_failed,
        .err_handler_arg = probe};
    uct_iface_config_t *config;
    uct_iface_h iface;
    ucs_status_t status = uct_md_iface_config_read(md, probe->transport, NULL, NULL, &config);

    if (status != UCS_OK) {
        return status;
    }
    if (probe_is(probe, "skiff_rc")) { /* a ring at once, however long a job would wait for one */
        uct_config_modify(
            config, SKIFF_UCX_MODIFIES_BY_PREFIX ? "SKIFF_RC_RING_THRESH" : "RING_THRESH", "1");
    }
    status = uct_iface_open(md, probe->worker, &params, config, &iface);
    uct_config_release(config);
    if (status != UCS_OK) {
        return status;
    }
    *iface_p = iface;
    uct_iface_progress_enable(iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    return uct_iface_set_am_handler(iface, INFO_AM_ID, probe_received, probe, 0);
}

static ucs_status_t probe_connect(probe_t *probe)
{
    char addresses[2][UINT8_MAX]; /* UCP's formats take no longer ones */
    uct_ep_params_t params = {.field_mask = UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR |
                                            UCT_EP_PARAM_FIELD_IFACE_ADDR,
                              .dev_addr = (uct_device_addr_t *)addresses[0],
                              .iface_addr = (uct_iface_addr_t *)addresses[1]};
    ucs_status_t status = probe_open(probe, &probe->ifaces[0]);

    if (status != UCS_OK) {
        return status;
    }
    params.iface = probe->ifaces[0];
    uct_iface_get_device_address(params.iface, (uct_device_addr_t *)addresses[0]);
    uct_iface_get_address(params.iface, (uct_iface_addr_t *)addresses[1]);
    return uct_ep_create(&params, &probe->eps[0]);
}

static ucs_status_t probe_join(probe_t *probe)
{
    uint64_t group = skiff_now() ^ ((uint64_t)getpid() << 40);
    ucs_status_t status = UCS_OK;

    for (int i = 0; i < 2 && status == UCS_OK; i++) {
        status = probe_open(probe, &probe->ifaces[i]);
        if (status == UCS_OK) {
            status = skiff_mc_join(probe->ifaces[i], group, NULL, &probe->eps[i]);
        }
    }
    return status;
}

/* UCX has loaded the plugin, and keeps its symbols out of the global scope. */
static void *plugin_function(const probe_t *probe, const char *name)
{
    Dl_info plugin;

    dladdr((void *)probe->ifaces[0]->ops.iface_close, &plugin);
    return dlsym(dlopen(plugin.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name);
}

static skiff_rc_paths_t probe_paths(const probe_t *probe)
{
    __typeof__(skiff_rc_iface_paths) *paths = plugin_function(probe, "skiff_rc_iface_paths");

    return paths(probe->ifaces[0]);
}

static bool probe_has_used_ring(const probe_t *probe)
{
    __typeof__(skiff_iface_counters) *count = plugin_function(probe, "skiff_iface_counters");
    skiff_counters_t counters;

    return count(probe->ifaces[0], &counters, sizeof(counters)) == UCS_OK &&
           counters.ring_received != 0;
}

static bool probe_is_done(const probe_t *probe)
{
    if (probe_is(probe, "skiff_rc") && probe_paths(probe).fast_path) {
        return probe_has_used_ring(probe) || probe->received >= INFO_RING_TRIES;
    }
    return probe->received != 0;
}

static ucs_status_t probe_send(probe_t *probe, unsigned seconds)
{
    skiff_deadline_t deadline = skiff_deadline(skiff_now(), seconds * SKIFF_SEC);

    while (!probe_is_done(probe) && probe->failure == UCS_OK) {
        ucs_status_t status = uct_ep_am_short(probe->eps[0], INFO_AM_ID, 0, "", 0);

        if (status != UCS_OK && status != UCS_ERR_NO_RESOURCE) {
            probe->failure = status;
        } else if (skiff_deadline_has_passed(&deadline, skiff_now())) {
            ucs_error("%s on %s has not delivered a message to this host in %u s", probe->transport,
                      probe->port->super.name, seconds);
            probe->failure = UCS_ERR_TIMED_OUT;
        }
        for (uint64_t next = skiff_now() + SKIFF_MSEC; skiff_now() < next;) {
            uct_worker_progress(probe->worker);
        }
    }
    return probe->failure;
}

static ucs_status_t probe_run(probe_t *probe)
{
    bool multicast = probe_is(probe, "skiff_mc");
    ucs_status_t status;

    if ((status = ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &probe->async)) !=
            UCS_OK ||
        (status = uct_worker_create(probe->async, UCS_THREAD_MODE_SINGLE, &probe->worker)) !=
            UCS_OK ||
        (status = multicast ? probe_join(probe) : probe_connect(probe)) != UCS_OK) {
        return status;
    }
    return probe_send(probe, multicast ? INFO_MC_PATIENCE : INFO_PATIENCE);
}

static void probe_cleanup(probe_t *probe)
{
    for (int i = 0; i < 2; i++) {
        if (probe->eps[i] != NULL) {
            uct_ep_destroy(probe->eps[i]);
        }
        if (probe->ifaces[i] != NULL) {
            uct_iface_close(probe->ifaces[i]);
        }
    }
    if (probe->worker != NULL) {
        uct_worker_destroy(probe->worker);
    }
    if (probe->async != NULL) {
        ucs_async_context_destroy(probe->async);
    }
}

/* A device promises placement order only for a queue pair that is connected, as this one is. */
static void describe_connection(const probe_t *probe, info_probe_t *result)
{
    skiff_rc_paths_t paths = probe_paths(probe);
    uct_iface_attr_t attr;

    result->atomics = uct_iface_query(probe->ifaces[0], &attr) == UCS_OK &&
                      (attr.cap.flags & UCT_IFACE_FLAG_ATOMIC_DEVICE) != 0;
    result->connect = paths.rdmacm ? "rdmacm" : "ud";
    result->ring = probe_has_used_ring(probe);
    result->ordered = paths.ordered;
    result->direct = paths.why_verbs == NULL;
    result->why_verbs = info_format("%s", result->direct ? "" : paths.why_verbs);
}

info_probe_t info_probe(const info_port_t *port, const char *transport)
{
    probe_t probe = {.port = port, .transport = transport};
    info_probe_t result = {0};
    info_text_t remedy;
    ucs_status_t status;

    info_log_start(UCS_LOG_LEVEL_DIAG);
    if (!probe_is_offered(&probe)) { /* by the device's nature, or for a problem that is noted */
        result.reason = info_log_find(info_format("%s ", transport).text);
        result.reason = *result.reason.text != '\0' ? result.reason : port->obstacle;
        return result;
    }

    info_log_start(UCS_LOG_LEVEL_WARN);
    status = probe_run(&probe);
    result.works = status == UCS_OK;
    if (!result.works) {
        result.reason = info_log_cause(status);
    } else if (probe_is(&probe, "skiff_rc")) {
        describe_connection(&probe, &result);
    }
    remedy = probe_is(&probe, "skiff_mc")
                 ? info_format(
                       "Correct that, or set UCX_SKIFF_BCAST=tree: broadcasts then go down a tree.")
                 : info_format("Correct that, or remove %s from UCX_TLS, or %s from "
                               "UCX_NET_DEVICES.",
                               transport, port->super.name);
    info_problem(port->super.name, (result.works ? info_log_find("") : result.reason).text,
                 remedy.text);
    probe_cleanup(&probe);
    return result;
}
