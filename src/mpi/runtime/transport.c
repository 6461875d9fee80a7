#include "transport.h"

#include "common/catalog.h"
#include "launcher.h"
#include "mpi/comm/comm.h"
#include "mpi/explain/report.h"
#include "mpi/explain/tcp.h"
#include "plugin.h"
#include "settings.h"

#include <ucs/debug/log_def.h>
#include <ucs/sys/math.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/*
 * With a core for each rank a wait spins, but not for ever: a cpuset, or another job, may have
 * taken cores that we cannot see. By then the wait is long, and a system call adds little to it.
 */
#define SKIFF_PATIENCE      4096
#define SKIFF_MAX_LANES     16
#define SKIFF_FIRST_TCP_KEY "skiff.tcp.first"
#define SKIFF_LAST_TCP_KEY  "skiff.tcp.last"
#define SKIFF_ADDRESS_KEY   "skiff.ucp.address"

#define SKIFF_LONGEST_NAP_USEC 10000U

/* A collective on MPI_COMM_SELF sends nothing, so its envelopes are free. */
#define SKIFF_MEETING_TAG(rank) (skiff_envelope(&skiff_comm_self, rank, 0) | SKIFF_COLLECTIVE_BIT)

skiff_transport_t skiff_transport;

static ucp_context_h context;
static ucp_address_t *own_address;
static bool closing;

static int check_ucx(ucs_status_t status, const char *action)
{
    return status == UCS_OK ? MPI_SUCCESS
                            : skiff_error(MPI_ERR_OTHER, "UCX cannot %s (%s); see its lines above",
                                          action, ucs_status_string(status));
}

static ucs_status_t config_limit(ucp_config_t *config, const char *variable, size_t limit)
{
    skiff_text_t value;

    if (limit == SIZE_MAX || skiff_setting_given(variable).text[0] != '\0') {
        return UCS_OK;
    }
    snprintf(value.text, sizeof(value.text), "%zu", limit);
    return ucp_config_modify(config, variable + strlen(UCS_DEFAULT_ENV_PREFIX), value.text);
}

/* Left alone, UCP keeps every buffer registered until the device or 'ulimit -l' refuses one. */
static ucs_status_t context_open(const ucp_params_t *params)
{
    skiff_cache_limits_t limits = skiff_plugin_cache_limits(skiff_job.local_size);
    ucp_config_t *config;
    ucs_status_t status = ucp_config_read(NULL, NULL, &config);

    if (status != UCS_OK) {
        return status;
    }
    status = config_limit(config, "UCX_RCACHE_MAX_REGIONS", limits.regions);
    if (status == UCS_OK) {
        status = config_limit(config, "UCX_RCACHE_MAX_SIZE", limits.bytes);
    }
    if (status == UCS_OK) {
        status = ucp_init(params, config, &context);
    }
    ucp_config_release(config);
    return status;
}

static int context_create(void)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES |
                                         UCP_PARAM_FIELD_ESTIMATED_NUM_EPS |
                                         UCP_PARAM_FIELD_ESTIMATED_NUM_PPN | UCP_PARAM_FIELD_NAME,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_AM,
                           .estimated_num_eps = skiff_job.size,
                           .estimated_num_ppn = skiff_job.local_size, /* who share the adapter */
                           .name = "skiff"};
    ucp_context_attr_t attr = {.field_mask = UCP_ATTR_FIELD_REQUEST_SIZE};
    ucs_status_t status;

    status = context_open(&params);
    if (status == UCS_ERR_NO_DEVICE) {
        return skiff_error(MPI_ERR_OTHER,
                           "UCX has no transport that UCX_TLS and UCX_NET_DEVICES allow. Skiff "
                           "needs a verbs port that is up (see skiff-info); without an adapter, "
                           "run the job under skiff-sim");
    }
    if (status == UCS_OK) {
        status = ucp_context_query(context, &attr);
        skiff_transport.request_size = attr.request_size;
    }
    return check_ucx(status, "start");
}

/* UCP alone knows what UCX_TLS and UCX_NET_DEVICES come to, and it says so only in print. */
static int resources_read(void)
{
    static const char *const rdma[] = {" skiff_rc/", " skiff_ud/", " rc_",  " dc_",
                                       " ud_",       " srd/",      " ugni_"};
    const char *multicast;
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);

    if (stream == NULL) {
        return skiff_out_of_memory();
    }
    ucp_context_print_info(context, stream);
    if (fclose(stream) != 0) {
        free(text);
        return skiff_out_of_memory();
    }
    skiff_transport.shares_memory = strstr(text, " posix/") != NULL ||
                                    strstr(text, " sysv/") != NULL ||
                                    strstr(text, " xpmem/") != NULL;
    for (size_t i = 0; i < ucs_static_array_size(rdma); i++) {
        skiff_transport.has_rdma |= strstr(text, rdma[i]) != NULL;
    }
    skiff_transport.has_tcp = strstr(text, " tcp/") != NULL;
    if (skiff_transport.has_tcp && !skiff_transport.has_rdma &&
        skiff_job.size > skiff_job.local_size) {
        skiff_tcp_foreseen();
    }
    multicast = strstr(text, " skiff_mc/");
    if (multicast != NULL) {
        sscanf(multicast, " skiff_mc/%31s", skiff_transport.multicast_device);
    }
    free(text);
    return MPI_SUCCESS;
}

static int worker_create(void)
{
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucp_worker_attr_t attr = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    ucs_status_t status = ucp_worker_create(context, &params, &skiff_transport.worker);

    if (status == UCS_OK) {
        status = ucp_worker_query(skiff_transport.worker, &attr);
    }
    if (status != UCS_OK) {
        return check_ucx(status, "open its transports");
    }
    own_address = attr.address;
    return skiff_launcher_publish(SKIFF_ADDRESS_KEY, attr.address, attr.address_length);
}

/* Other ranks may still need answers from this one. */
static unsigned fence_work(void)
{
    unsigned count = ucp_worker_progress(skiff_transport.worker);

    return skiff_transport.other_work != NULL ? count + skiff_transport.other_work() : count;
}

int skiff_transport_init(void)
{
    int error;

    skiff_transport.patience =
        skiff_job.local_size > sysconf(_SC_NPROCESSORS_ONLN) ? 0 : SKIFF_PATIENCE;
    skiff_transport.eps = calloc(skiff_job.size, sizeof(ucp_ep_h));
    if (skiff_transport.eps == NULL) {
        return skiff_out_of_memory();
    }
    if ((error = context_create()) != MPI_SUCCESS || (error = resources_read()) != MPI_SUCCESS ||
        (error = worker_create()) != MPI_SUCCESS) {
        return error;
    }
    error = skiff_tcp_share(SKIFF_FIRST_TCP_KEY) ?: skiff_launcher_fence(true, fence_work);
    if (error == MPI_SUCCESS) {
        skiff_tcp_collect(SKIFF_FIRST_TCP_KEY);
    }
    return error;
}

void skiff_transport_pause(unsigned count, unsigned *idle)
{
    if (skiff_transport.other_work != NULL) {
        count += skiff_transport.other_work();
    }
    *idle = count != 0 ? 0 : *idle + 1;
    if (*idle > skiff_transport.patience || skiff_lock_is_wanted()) {
        skiff_yield();
    }
}

void skiff_transport_test(void)
{
    static unsigned idle; /* a loop of tests is one wait */

    skiff_transport_poll(&idle);
}

void skiff_transport_abort(int rank, ucs_status_t status)
{
    skiff_launcher_abort(MPI_ERR_OTHER, "the connection to rank %d on %s has failed: %s", rank,
                         skiff_launcher_host(rank).name, ucs_status_string(status));
}

/* A message that was reported as sent may be lost, so no error handler could carry on. */
static void connection_failed(void *slot, ucp_ep_h ep, ucs_status_t status)
{
    (void)ep;
    if (!closing) {
        skiff_transport_abort((int)((ucp_ep_h *)slot - skiff_transport.eps), status);
    }
}

/* The first lane carries the small messages. */
static void lanes_note(int rank)
{
    ucp_transport_entry_t lanes[SKIFF_MAX_LANES];
    ucp_ep_attr_t attr = {.field_mask = UCP_EP_ATTR_FIELD_TRANSPORTS,
                          .transports = {lanes, SKIFF_MAX_LANES, sizeof(*lanes)}};

    if (ucp_ep_query(skiff_transport.eps[rank], &attr) != UCS_OK) {
        return;
    }
    for (unsigned i = 0; i < attr.transports.num_entries; i++) {
        skiff_report_lane(lanes[i].transport_name, lanes[i].device_name);
        if (i == 0 && rank != skiff_job.rank && strcmp(lanes[i].transport_name, "tcp") == 0) {
            skiff_tcp_used(rank);
        }
    }
}

static int endpoint_create(int rank)
{
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLER,
                              .err_handler = {connection_failed, &skiff_transport.eps[rank]}};
    void *address = NULL;
    size_t length;
    int error = rank != skiff_job.rank
                    ? skiff_launcher_lookup(rank, SKIFF_ADDRESS_KEY, &address, &length)
                    : MPI_SUCCESS;
    ucs_status_t status;

    if (error != MPI_SUCCESS) {
        return error;
    }
    params.address = address != NULL ? address : own_address;
    status = ucp_ep_create(skiff_transport.worker, &params, &skiff_transport.eps[rank]);
    free(address);
    if (status != UCS_OK) {
        return skiff_error(
            MPI_ERR_OTHER,
            "UCX cannot reach rank %d on %s (%s): check that UCX_TLS is the same on all "
            "ranks, and has a transport that leads there",
            rank, skiff_launcher_host(rank).name, ucs_status_string(status));
    }
    return MPI_SUCCESS;
}

int skiff_transport_connect(int rank)
{
    int error = endpoint_create(rank);

    if (error == MPI_SUCCESS) {
        lanes_note(rank);
    }
    return error;
}

/* A rank may wait here for hours, so it sleeps for ever longer while nothing happens. */
static void await_asleep(ucs_status_ptr_t request)
{
    unsigned nap = 0;

    if (!UCS_PTR_IS_PTR(request)) {
        return;
    }
    while (ucp_request_check_status(request) == UCS_INPROGRESS) {
        if (fence_work() != 0) {
            nap = 0;
        } else {
            nap = ucs_min(nap + nap / 8 + 1, SKIFF_LONGEST_NAP_USEC);
            usleep(nap);
        }
    }
    ucp_request_free(request);
}

static ucs_log_func_rc_t log_nothing(const char *file UCS_V_UNUSED, unsigned line UCS_V_UNUSED,
                                     const char *function UCS_V_UNUSED,
                                     ucs_log_level_t level UCS_V_UNUSED,
                                     const ucs_log_component_config_t *component UCS_V_UNUSED,
                                     const char *format UCS_V_UNUSED, va_list args UCS_V_UNUSED)
{
    return UCS_LOG_FUNC_RC_STOP;
}

/* Ranks that cannot reach each other both see that, and leave their meeting to the launcher. */
static bool is_reachable(int rank)
{
    if (skiff_transport.eps[rank] == NULL) {
        ucs_log_push_handler(log_nothing);
        endpoint_create(rank);
        ucs_log_pop_handler();
    }
    return skiff_transport.eps[rank] != NULL;
}

static void meeting_tell(int rank)
{
    static const ucp_request_param_t defaults = {0};

    if (skiff_transport.eps[rank] != NULL) {
        await_asleep(ucp_tag_send_nbx(skiff_transport.eps[rank], NULL, 0,
                                      SKIFF_MEETING_TAG(skiff_job.rank), &defaults));
    }
}

static void meeting_hear(int rank)
{
    static const ucp_request_param_t defaults = {0};

    if (skiff_transport.eps[rank] != NULL) {
        await_asleep(ucp_tag_recv_nbx(skiff_transport.worker, NULL, 0, SKIFF_MEETING_TAG(rank),
                                      UINT64_MAX, &defaults));
    }
}

/*
 * Waits for all ranks, up and down a binomial tree. A launcher's fence would do, but Slurm fails
 * one after five minutes, and a rank may take longer than that to write its results.
 */
static void ranks_meet(void)
{
    int rank = skiff_job.rank;
    int span = 1;

    for (; (rank & span) == 0 && span < skiff_job.size; span *= 2) {
        if (rank + span < skiff_job.size && is_reachable(rank + span)) {
            meeting_hear(rank + span);
        }
    }
    if (rank != 0 && is_reachable(rank - span)) {
        meeting_tell(rank - span);
        meeting_hear(rank - span);
    }
    while ((span /= 2) != 0) {
        if (rank + span < skiff_job.size) {
            meeting_tell(rank + span);
        }
    }
}

static void request_finish(ucs_status_ptr_t request)
{
    skiff_transport_await(request);
    if (UCS_PTR_IS_PTR(request)) {
        ucp_request_free(request);
    }
}

static void endpoints_close(void)
{
    static const ucp_request_param_t flush = {0};

    /* All at once, and the table holds each close's request meanwhile. */
    void **slots = (void **)skiff_transport.eps;

    for (int rank = 0; rank < skiff_job.size; rank++) {
        if (skiff_transport.eps[rank] != NULL) {
            slots[rank] = ucp_ep_close_nbx(skiff_transport.eps[rank], &flush);
        }
    }
    for (int rank = 0; rank < skiff_job.size; rank++) {
        request_finish(slots[rank]);
    }
    free(skiff_transport.eps);
    skiff_transport.eps = NULL;
}

static void worker_flush(void)
{
    static const ucp_request_param_t defaults = {0};

    request_finish(ucp_worker_flush_nbx(skiff_transport.worker, &defaults));
}

/*
 * The first fence says that no rank needs another message; the second, that none is in flight. By
 * the first, each rank's answers to the sends that it has received have reached their senders.
 */
int skiff_transport_finalize(void)
{
    int error;

    ranks_meet();
    worker_flush();
    error = skiff_tcp_share(SKIFF_LAST_TCP_KEY)
                ?: skiff_launcher_fence(skiff_job_config.on_tcp == SKIFF_TCP_WARN, fence_work);
    if (error != MPI_SUCCESS) {
        return error;
    }
    skiff_tcp_collect(SKIFF_LAST_TCP_KEY);
    closing = true;
    skiff_transport.other_work = NULL;
    while (ucp_worker_progress(skiff_transport.worker) != 0) {
    }
    endpoints_close();
    error = skiff_launcher_fence(false, fence_work);
    ucp_worker_release_address(skiff_transport.worker, own_address);
    ucp_worker_destroy(skiff_transport.worker);
    ucp_cleanup(context);
    return error;
}
