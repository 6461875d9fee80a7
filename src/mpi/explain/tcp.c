#include "tcp.h"

#include "common/catalog.h"
#include "mpi/base/settings.h"
#include "mpi/launch/launcher.h"
#include "mpi/net/meeting.h"
#include "mpi/net/plugin.h"
#include "mpi/net/worker.h"

#include <ucs/datastruct/string_buffer.h>

#include <glob.h>
#include <stdlib.h>
#include <string.h>

static skiff_note_t complaint; /* until it has been passed on */
static bool told;
static bool wants_meeting; /* on rank 0 */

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
    } else if (!skiff_plugin_has_port(NULL, NULL)) {
        cause = "no port is up and usable. skiff-info says why";
    }
    if (cause != NULL) {
        ucs_string_buffer_appendf(text, "%s", cause);
    } else {
        ucs_string_buffer_appendf(text, "these settings allow no RDMA transport:");
        append_limit(text, "UCX_TLS");
        append_limit(text, "UCX_NET_DEVICES");
        ucs_string_buffer_appendf(text,
                                  ". Use UCX_TLS=skiff,sm,self, on a port that skiff-info lists");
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
    ucs_string_buffer_init_fixed(&text, complaint.text, sizeof(complaint.text));
    ucs_string_buffer_appendf(&text,
                              "rank %d on %s reaches %s over TCP, not RDMA: ", skiff_job.rank,
                              skiff_launcher_host(skiff_job.rank).name, destination);
    append_cause(&text);
    if (skiff_job_config.on_tcp == SKIFF_TCP_ERROR) {
        skiff_launcher_abort(MPI_ERR_OTHER, "%s. UCX_SKIFF_ON_TCP=error refuses that",
                             complaint.text);
    } else if (skiff_job.rank == 0) {
        warn(complaint.text);
    }
}

/*
 * Rank 0 decides on the meeting. A job that leaves TCP out, or has had its warning, is spared it.
 */
int skiff_tcp_check_transports(void)
{
    if (!skiff_job_spans_hosts()) {
        return MPI_SUCCESS;
    }
    if (skiff_net.has_tcp && !skiff_net.has_rdma) {
        complain("the other hosts");
    }
    if (skiff_job.rank != 0) {
        return MPI_SUCCESS;
    }
    wants_meeting = skiff_net.has_tcp && skiff_job_config.on_tcp == SKIFF_TCP_WARN && !told;
    return skiff_launcher_publish(SKIFF_TCP_MEETING_KEY, &wants_meeting, sizeof(wants_meeting));
}

int skiff_tcp_needs_meeting(bool *needed)
{
    bool *decision;
    size_t size;
    int error;

    *needed = wants_meeting;
    if (!skiff_job_spans_hosts() || skiff_job.rank == 0) {
        return MPI_SUCCESS;
    }
    error = skiff_launcher_lookup(0, SKIFF_TCP_MEETING_KEY, (void **)&decision, &size);
    if (error == MPI_SUCCESS) {
        *needed = *decision;
        free(decision);
    }
    return error;
}

void skiff_tcp_used(int peer)
{
    skiff_text_t destination;

    snprintf(destination.text, sizeof(destination.text), "rank %d on %s", peer,
             skiff_launcher_host(peer).name);
    complain(destination.text);
}

void skiff_tcp_meet(uint64_t first_tag)
{
    skiff_meet_all_ranks(first_tag, &complaint);
    if (complaint.text[0] != '\0' && !told) {
        warn(complaint.text);
    }
}
