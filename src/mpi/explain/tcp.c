#include "tcp.h"

#include "common/catalog.h"
#include "mpi/base/settings.h"
#include "mpi/launch/launcher.h"
#include "mpi/net/plugin.h"
#include "mpi/net/worker.h"

#include <ucs/datastruct/string_buffer.h>

#include <glob.h>
#include <stdlib.h>
#include <string.h>

static char complaint[MPI_MAX_ERROR_STRING]; /* this rank's */
static bool told;

/* A container may hide the kernel's devices from libibverbs, as does a missing provider. */
static bool kernel_has_device(void)
{
    glob_t devices;
    bool found = glob("/sys/class/infiniband/*", GLOB_NOSORT, NULL, &devices) == 0;

    globfree(&devices);
    return found;
}

static void append_limit(ucs_string_buffer_t *text, const char *name)
{
    skiff_text_t value = skiff_setting_given(name);

    if (value.text[0] != '\0') {
        ucs_string_buffer_appendf(text, " %s=%s", name, value.text);
    }
}

static void append_cause(ucs_string_buffer_t *text)
{
    const char *cause = NULL;

    if (skiff_net.has_rdma) {
        cause = "the peer has no port or transport that this host's can reach. Compare skiff-info "
                "on both hosts, and UCX_TLS on both ranks";
    } else if (!skiff_plugin_is_loaded()) {
        cause = "UCX has not loaded Skiff's plugin. skiff-info says why";
    } else if (skiff_devices_count("skiff") == 0) {
        cause = kernel_has_device() ? "libibverbs cannot use the kernel's device. Install its "
                                      "provider, and in a container pass /dev/infiniband in"
                                    : "the host has no verbs device. See skiff-info";
    } else if (!skiff_plugin_has_port(NULL)) {
        cause = "no port is up and usable. skiff-info says why";
    }
    if (cause != NULL) {
        ucs_string_buffer_appendf(text, "%s", cause);
    } else {
        ucs_string_buffer_appendf(text, "these settings allow no RDMA transport:");
        append_limit(text, "UCX_TLS");
        append_limit(text, "UCX_NET_DEVICES");
    }
}

static bool expects_rdma(void)
{
    skiff_text_t transports = skiff_setting_given("UCX_TLS");

    return (transports.text[0] != '^' && strstr(transports.text, "skiff") != NULL) ||
           skiff_devices_count("skiff") != 0 || skiff_devices_count("ib") != 0 ||
           kernel_has_device();
}

static void warn(const char *text)
{
    fprintf(stderr,
            "skiff: warning: %s. UCX_SKIFF_ON_TCP=error refuses such a job, and "
            "UCX_SKIFF_ON_TCP=ignore accepts it\n",
            text);
    told = true;
}

static void complain(const char *destination)
{
    static bool judged;
    ucs_string_buffer_t text;

    if (judged || told || skiff_job_config.on_tcp == SKIFF_TCP_IGNORE) {
        return;
    }
    judged = true;
    if (!expects_rdma()) {
        return;
    }
    ucs_string_buffer_init_fixed(&text, complaint, sizeof(complaint));
    ucs_string_buffer_appendf(&text,
                              "rank %d on %s reaches %s over TCP, not RDMA: ", skiff_job.rank,
                              skiff_launcher_host(skiff_job.rank).name, destination);
    append_cause(&text);
    if (skiff_job_config.on_tcp == SKIFF_TCP_ERROR) {
        skiff_launcher_abort(MPI_ERR_OTHER, "%s. UCX_SKIFF_ON_TCP=error refuses that", complaint);
    } else if (skiff_job.rank == 0) {
        warn(complaint);
    }
}

void skiff_tcp_check_transports(void)
{
    if (skiff_net.has_tcp && !skiff_net.has_rdma && skiff_job.size > skiff_job.local_size) {
        complain("the other hosts");
    }
}

void skiff_tcp_used(int peer)
{
    skiff_text_t destination;

    snprintf(destination.text, sizeof(destination.text), "rank %d on %s", peer,
             skiff_launcher_host(peer).name);
    complain(destination.text);
}

/* An empty one too: to look up a key that may be missing would wait, or miss other hosts' ranks. */
int skiff_tcp_share(const char *key)
{
    return skiff_launcher_publish(key, complaint, strlen(complaint) + 1);
}

void skiff_tcp_collect(const char *key)
{
    /* It takes a look-up for each rank, which a job that leaves TCP out is spared. */
    if (skiff_job.rank != 0 || !skiff_net.has_tcp || skiff_job_config.on_tcp != SKIFF_TCP_WARN) {
        return;
    }
    for (int rank = 1; rank < skiff_job.size && !told; rank++) {
        char *text = NULL;
        size_t size = 0;

        if (skiff_launcher_lookup(rank, key, (void **)&text, &size) == MPI_SUCCESS && size > 1) {
            warn(text);
        }
        free(text);
    }
}
