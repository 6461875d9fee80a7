/* skiff-info alone: the report on this host. */
#include "info.h"

#include <ucp/api/ucp.h>

#include <arpa/inet.h>
#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

/* Counts the point-to-point transports of all ports. */
typedef struct {
    unsigned working;
    unsigned allowed;
    unsigned broken; /* of those allowed: a job might choose it */
} verdict_t;

static void report_software(bool loaded)
{
    Dl_info libuct = {.dli_fname = "libuct"};
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof(host) - 1);
    dladdr(dlsym(RTLD_NEXT, "uct_query_components"), &libuct);
    info_line("Host", "%s", host);
    info_line("UCX", "%s, %s", ucp_get_version_string(), libuct.dli_fname);
    info_line("Plugin", "%s, %s: %s", PACKAGE_VERSION, info_plugin_path(),
              loaded ? "loads" : "does not load");
    info_json_string("host", host);
    info_json_string("version", PACKAGE_VERSION);
    info_json_string("ucx_version", ucp_get_version_string());
    info_json_string("ucx_library", libuct.dli_fname);
    info_json_string("plugin", info_plugin_path());
    info_json_bool("plugin_loads", loaded);
}

static void report_memlock(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    info_text_t text = {"unlimited"};

    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (limit.rlim_cur != RLIM_INFINITY) {
        text = info_format("%llu KiB", (unsigned long long)limit.rlim_cur >> 10);
        info_problem("memlock",
                     info_format("locked memory is limited to %s, and a rank registers its queues "
                                 "and every large message's buffer",
                                 text.text)
                         .text,
                     limit.rlim_max == RLIM_INFINITY
                         ? "Run 'ulimit -l unlimited' before the job."
                         : "Put '* - memlock unlimited' in /etc/security/limits.conf, and give "
                           "the batch system's service LimitMEMLOCK=infinity.");
    }
    info_line("Memlock", "%s", text.text);
    info_json_number("memlock_bytes",
                     limit.rlim_cur != RLIM_INFINITY ? (double)limit.rlim_cur : INFINITY);
}

static void report_link(const info_port_t *port)
{
    const char *name = port->super.name;
    info_link_t link = info_link_of_port(port);
    info_rates_t rates = info_link_rates(&link);

    info_line("  Link", "%s", info_link_text(&link).text);
    info_line("  MTU", "%u", link.mtu);
    info_json_string("link", info_link_text(&link).text);
    info_json_number("mtu", link.mtu);
    info_json_string("pcie", info_link_pcie_text(&link).text);
    info_json_number("ceiling_mb_s", link.rate != 0 ? rates.ceiling : NAN);
    if (link.pcie_generation != 0) {
        info_line("  PCIe", "%s", info_link_pcie_text(&link).text);
    }
    if (link.rate != 0) {
        info_line("  Ceiling", "%.0f MB/s", rates.ceiling);
    }

    if (rates.pcie < rates.payload) {
        info_problem(name,
                     info_format("PCIe %s holds %s to %.0f of its %.0f MB/s",
                                 info_link_pcie_text(&link).text, name, rates.pcie, rates.payload)
                         .text,
                     "If 'lspci -vv' shows a LnkCap above LnkSta, move the adapter to a faster "
                     "slot.");
    }
    if (link.network == SKIFF_NETWORK_IB && link.width == 1) {
        info_problem(name, info_format("%s runs on one lane", name).text,
                     "A link falls back to that when lanes fail: reseat or replace the cable.");
    }
}

static void report_address(const info_port_t *port)
{
    const skiff_address_t *address = &port->super.address;
    char gid[INET6_ADDRSTRLEN];

    if (!port->super.md->iwarp) {
        inet_ntop(AF_INET6, address->gid, gid, sizeof(gid));
        info_line("  GID", "%s, index %u", gid, port->super.gid_index);
        info_json_string("gid", gid);
        info_json_number("gid_index", port->super.gid_index);
        info_json_number("pkey", address->pkey);
    }
    if (address->network == SKIFF_NETWORK_IB) {
        info_line("  LID", "%u, in partition 0x%04x", address->lid, address->pkey);
        info_json_number("lid", address->lid);
    }
    if (port->no_ip == NULL) {
        info_line("  IP address", "%s%s%s", port->ip.text, *port->netdev != '\0' ? " on " : "",
                  port->netdev);
    } else {
        info_line("  IP address", "none: it %s", port->no_ip);
    }
    info_json_string("ip", port->ip.text);
    info_json_string("netdev", port->netdev);
}

static void report_paths(const info_probe_t *probe)
{
    if (!probe->ring) {
        info_line("    Ring", "off (see UCX_SKIFF_RC_FAST_PATH), so placement order plays no part");
    } else {
        info_line("    Ring", "on; the device %s",
                  probe->ordered ? "promises placement order"
                                 : "promises no placement order, so each record has a checksum");
    }
    info_line("    Connects", "by %s", probe->connect);
    if (probe->direct) {
        info_line("    Posts",
                  "directly to mlx5's queues; a loopback exchange has proved that path");
    } else {
        info_line("    Posts", "through verbs, since %s", probe->why_verbs.text);
    }
    info_line("    Atomics", "%s",
              probe->atomics ? "native, on 64-bit words"
                             : "none in the device, so UCP emulates them in the target's progress");
    info_json_bool("atomics", probe->atomics);
    info_json_bool("ring", probe->ring);
    info_json_string("placement", !probe->ring ? NULL : probe->ordered ? "ordered" : "unordered");
    info_json_string("connect", probe->connect);
    info_json_string("posting", probe->direct ? "direct" : "verbs");
    info_json_string("posting_reason", probe->why_verbs.text);
}

static void report_transport(const info_port_t *port, const char *transport, verdict_t *verdict)
{
    info_probe_t probe = info_probe(port, transport);
    bool allowed = info_job_allows(transport, port->super.name);

    info_line(info_format("  %s", transport).text, "%s%s",
              !probe.works ? "no: "
              : allowed    ? "works"
                           : "works, but UCX_TLS or UCX_NET_DEVICES leaves it out",
              probe.reason.text);
    info_json_open(transport, '{');
    info_json_bool("works", probe.works);
    info_json_string("reason", probe.reason.text);
    info_json_bool("allowed", allowed);
    if (probe.connect != NULL) {
        report_paths(&probe);
    }
    info_json_close('}');
    verdict->working += probe.works;
    verdict->allowed += allowed;
    verdict->broken += allowed && !probe.works;
}

static void report_port(const info_port_t *port, void *verdict)
{
    info_line("", "\n%s", port->super.name);
    info_line("  State", "%s", info_port_state(port));
    info_json_open(NULL, '{');
    info_json_string("name", port->super.name);
    info_json_string("state", info_port_state(port));
    if (*port->obstacle.text == '\0') {
        report_link(port);
        report_address(port);
    }

    info_json_open("transports", '{');
    report_transport(port, "skiff_rc", verdict);
    report_transport(port, "skiff_ud", verdict);
    report_transport(port, "skiff", verdict); /* after its engines, whose faults it shares */
    report_transport(port, "skiff_mc", &(verdict_t){0}); /* a job does without it */
    info_json_close('}');
    info_json_close('}');
}

int info_check(void)
{
    uct_component_h component = info_plugin_load();
    bool starts = component != NULL && info_job_start();
    verdict_t verdict = {0};
    bool usable;

    info_json_open(NULL, '{');
    report_software(component != NULL);
    report_memlock();
    info_json_open("ports", '[');
    if (component != NULL) {
        info_ports_visit(component, report_port, &verdict);
    }
    info_json_close(']');

    if (starts && verdict.working != 0 && verdict.allowed == 0) {
        info_problem("settings",
                     "UCX_TLS and UCX_NET_DEVICES allow none of skiff, skiff_rc and skiff_ud",
                     "Set UCX_TLS=skiff,sm,self, and unset UCX_NET_DEVICES or name one "
                     "of the ports there.");
    }
    usable = starts && verdict.allowed != 0 && verdict.broken == 0;
    info_problems_print();
    info_line("", "\nRDMA through Skiff %s on this host.", usable ? "works" : "will not work");
    info_json_bool("rdma", usable);
    info_json_close('}');
    return usable ? 0 : INFO_EXIT_NO_RDMA;
}
