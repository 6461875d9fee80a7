#include "worker.h"

#include "common/catalog.h"
#include "mpi/base/lock.h"
#include "mpi/launch/launcher.h"
#include "plugin.h"
#include "stream.h"

#include <ucs/sys/math.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/*
 * With a core for each rank a wait spins, but not for ever: a cpuset, or another job, may have
 * taken cores that we cannot see.
 */
#define SKIFF_SPIN_LIMIT 4096

/* A message that comes during a yield has to wait for it, so a long wait still mostly polls. */
#define SKIFF_POLLS_PER_YIELD 128U

skiff_net_t skiff_net = {.progress = ucp_worker_progress,
                         .hooks = UCS_LIST_INITIALIZER(&skiff_net.hooks, &skiff_net.hooks)};

static ucp_context_h context;
static char *resources; /* UCP's list of them, as it prints it */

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
static ucs_status_t context_open(const ucp_params_t *params, ucp_context_h *context_p)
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
        status = ucp_init(params, config, context_p);
    }
    ucp_config_release(config);
    return status;
}

int skiff_net_open_context(uint64_t features, ucp_context_h *context_p)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES |
                                         UCP_PARAM_FIELD_ESTIMATED_NUM_EPS |
                                         UCP_PARAM_FIELD_ESTIMATED_NUM_PPN | UCP_PARAM_FIELD_NAME,
                           .features = features,
                           .estimated_num_eps = skiff_job.size,
                           .estimated_num_ppn = skiff_job.local_size, /* who share the adapter */
                           .name = "skiff"};
    ucs_status_t status = context_open(&params, context_p);

    if (status == UCS_ERR_NO_DEVICE) {
        return skiff_error(MPI_ERR_OTHER,
                           "UCX has no transport that UCX_TLS and UCX_NET_DEVICES allow. Skiff "
                           "needs a verbs port that is up (see skiff-info); without an adapter, "
                           "run the job under skiff-sim");
    }
    return check_ucx(status, "start");
}

static int context_create(void)
{
    ucp_context_attr_t attr = {.field_mask = UCP_ATTR_FIELD_REQUEST_SIZE};
    int error = skiff_net_open_context(UCP_FEATURE_TAG | UCP_FEATURE_AM, &context);
    ucs_status_t status;

    if (error != MPI_SUCCESS) {
        return error;
    }
    status = ucp_context_query(context, &attr);
    skiff_net.request_size = attr.request_size;
    if (status == UCS_OK) {
        status = skiff_stream_type_create(&skiff_net.stream_type);
    }
    return check_ucx(status, "start");
}

/* UCP alone knows what UCX_TLS and UCX_NET_DEVICES come to, and it says so only in print. */
static int resources_read(void)
{
    static const char *const rdma[] = {" skiff/", " skiff_rc/", " skiff_ud/", " rc_",
                                       " dc_",    " ud_",       " srd/",      " ugni_"};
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
    skiff_net.shares_memory = strstr(text, " posix/") != NULL || strstr(text, " sysv/") != NULL ||
                              strstr(text, " xpmem/") != NULL;
    for (size_t i = 0; i < ucs_static_array_size(rdma); i++) {
        skiff_net.has_rdma |= strstr(text, rdma[i]) != NULL;
    }
    skiff_net.has_tcp = strstr(text, " tcp/") != NULL;
    resources = text;
    skiff_net.has_multicast = skiff_net_find_multicast_port(NULL, (char[UCT_DEVICE_NAME_MAX]){""});
    return MPI_SUCCESS;
}

/*
 * The hybrid brings skiff_mc along where its port has that, unless UCX_TLS is a list to leave out.
 */
static bool allows_multicast(const char *transport, const char *port)
{
    return strcmp(transport, "skiff_mc") == 0 ||
           (strcmp(transport, "skiff") == 0 && skiff_setting_given("UCX_TLS").text[0] != '^' &&
            skiff_plugin_has_port(port, "skiff_mc"));
}

bool skiff_net_find_multicast_port(const char *wanted, char port[UCT_DEVICE_NAME_MAX])
{
    char transport[UCT_TL_NAME_MAX];

    for (const char *entry = strstr(resources, " skiff"); entry != NULL;
         entry = strstr(entry + 1, " skiff")) {
        if (sscanf(entry, " %9[a-z_]/%31s", transport, port) == 2 &&
            (wanted == NULL || strcmp(port, wanted) == 0) && allows_multicast(transport, port)) {
            return true;
        }
    }
    port[0] = '\0';
    return false;
}

int skiff_net_open_worker(ucp_context_h ucp, ucp_worker_h *worker_p, ucp_worker_attr_t *attr)
{
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucp_worker_h worker;
    ucs_status_t status = ucp_worker_create(ucp, &params, &worker);

    attr->field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS;
    if (status == UCS_OK && (status = ucp_worker_query(worker, attr)) != UCS_OK) {
        ucp_worker_destroy(worker);
    }
    *worker_p = status == UCS_OK ? worker : NULL;
    return check_ucx(status, "open its transports");
}

/* Other hosts have no use for the transports through shared memory. */
static int network_address_publish(void)
{
    ucp_worker_attr_t attr = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS |
                                            UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS,
                              .address_flags = UCP_WORKER_ADDRESS_FLAG_NET_ONLY};
    int error = check_ucx(ucp_worker_query(skiff_net.worker, &attr), "pack its address");

    if (error == MPI_SUCCESS) {
        error = skiff_launcher_publish_to(SKIFF_OTHER_HOSTS, SKIFF_ADDRESS_KEY, attr.address,
                                          attr.address_length);
        ucp_worker_release_address(skiff_net.worker, attr.address);
    }
    return error;
}

static int worker_create(void)
{
    ucp_worker_attr_t attr;
    int error = skiff_net_open_worker(context, &skiff_net.worker, &attr);

    if (error != MPI_SUCCESS) {
        return error;
    }
    skiff_net.address = attr.address;
    error = skiff_launcher_publish_to(SKIFF_THIS_HOST, SKIFF_ADDRESS_KEY, attr.address,
                                      attr.address_length);
    if (error != MPI_SUCCESS || !skiff_job_spans_hosts()) {
        return error;
    }
    return network_address_publish();
}

int skiff_net_open(void)
{
    int error;

    skiff_net.spin_limit =
        skiff_job.local_size > sysconf(_SC_NPROCESSORS_ONLN) ? 0 : SKIFF_SPIN_LIMIT;
    error = context_create();
    if (error != MPI_SUCCESS) {
        return error;
    }
    error = resources_read();
    if (error != MPI_SUCCESS) {
        return error;
    }
    return worker_create();
}

void skiff_net_close(void)
{
    ucp_worker_release_address(skiff_net.worker, skiff_net.address);
    ucp_worker_destroy(skiff_net.worker);
    ucp_dt_destroy(skiff_net.stream_type);
    ucp_cleanup(context);
    free(resources);
}

int skiff_net_address_of(int rank, ucp_address_t **address)
{
    size_t length;

    return skiff_launcher_lookup(rank, SKIFF_ADDRESS_KEY, (void **)address, &length);
}

static unsigned progress_with_hooks(ucp_worker_h worker)
{
    unsigned count = ucp_worker_progress(worker);
    skiff_progress_hook_t *hook;
    skiff_progress_hook_t *next;

    ucs_list_for_each_safe (hook, next, &skiff_net.hooks, link) {
        count += hook->progress();
    }
    return count;
}

void skiff_net_hook_add(skiff_progress_hook_t *hook)
{
    ucs_list_add_tail(&skiff_net.hooks, &hook->link);
    skiff_net.progress = progress_with_hooks;
}

void skiff_net_hook_remove(skiff_progress_hook_t *hook)
{
    ucs_list_del(&hook->link);
    ucs_list_head_init(&hook->link);
    if (ucs_list_is_empty(&skiff_net.hooks)) {
        skiff_net.progress = ucp_worker_progress;
    }
}

void skiff_net_pause(unsigned count, unsigned *idle)
{
    if (ucs_unlikely(skiff_net.between_polls != NULL)) {
        skiff_net.between_polls();
    }
    *idle = count != 0 ? 0 : *idle + 1;
    if (*idle > skiff_net.spin_limit || skiff_lock_is_wanted()) {
        *idle -= ucs_min(*idle, SKIFF_POLLS_PER_YIELD);
        skiff_yield();
    }
}

void skiff_net_test(void)
{
    static unsigned idle; /* a loop of tests is one wait */

    skiff_net_poll(&idle);
}
