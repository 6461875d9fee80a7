#include "endpoints.h"

#include "mpi/launch/launcher.h"

#include <ucs/debug/log_def.h>

#include <stdlib.h>
#include <sys/mman.h>

#define SKIFF_MAX_LANES      16
#define SKIFF_MAX_NEIGHBOURS 32 /* in a binomial tree: one for each bit of a rank */

typedef struct {
    int rank;
    skiff_ep_t ep;
} unobserved_t;

skiff_ep_t *skiff_endpoints;

static skiff_lane_observer_t lane_observer;
static bool closing;

/* Those that were made for a meeting. They stay out of the table until the program needs them. */
static unobserved_t unobserved[SKIFF_MAX_NEIGHBOURS];
static unsigned unobserved_count;

static size_t table_size(void)
{
    return skiff_job.size * sizeof(skiff_ep_t);
}

/* Only the pages of the ranks in use take memory. calloc() might clear them all. */
int skiff_endpoints_init(skiff_lane_observer_t observer)
{
    lane_observer = observer;
    skiff_endpoints =
        mmap(NULL, table_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return skiff_endpoints != MAP_FAILED ? MPI_SUCCESS : skiff_out_of_memory();
}

void skiff_endpoint_abort(int rank, ucs_status_t status)
{
    skiff_launcher_abort(MPI_ERR_OTHER, "the connection to rank %d on %s has failed: %s", rank,
                         skiff_launcher_host(rank).name, ucs_status_string(status));
}

/* A message that was reported as sent may be lost, so no error handler could carry on. */
static void connection_failed(void *slot, ucp_ep_h ep, ucs_status_t status)
{
    (void)ep;
    if (!closing) {
        skiff_endpoint_abort((int)((ucp_ep_h *)slot - skiff_endpoints), status);
    }
}

void skiff_endpoint_visit_lanes(int rank, skiff_lane_observer_t observer)
{
    ucp_transport_entry_t lanes[SKIFF_MAX_LANES];
    ucp_ep_attr_t attr = {.field_mask = UCP_EP_ATTR_FIELD_TRANSPORTS,
                          .transports = {lanes, SKIFF_MAX_LANES, sizeof(*lanes)}};

    if (ucp_ep_query(skiff_endpoints[rank], &attr) != UCS_OK) {
        return;
    }
    for (unsigned i = 0; i < attr.transports.num_entries; i++) {
        observer(rank, i, lanes[i].transport_name, lanes[i].device_name);
    }
}

int skiff_endpoint_create(ucp_worker_h worker, int rank, const void *address,
                          ucp_err_handler_cb_t failed, skiff_ep_t *slot)
{
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLER,
                              .address = address,
                              .err_handler = {failed, slot}};
    ucs_status_t status = ucp_ep_create(worker, &params, slot);

    if (status != UCS_OK) {
        return skiff_error(
            MPI_ERR_OTHER,
            "UCX cannot reach rank %d on %s (%s): check that UCX_TLS is the same on all "
            "ranks, and has a transport that leads there",
            rank, skiff_launcher_host(rank).name, ucs_status_string(status));
    }
    return MPI_SUCCESS;
}

static int endpoint_create(int rank)
{
    ucp_address_t *address = NULL;
    int error = rank != skiff_job.rank ? skiff_net_address_of(rank, &address) : MPI_SUCCESS;

    if (error == MPI_SUCCESS) {
        error = skiff_endpoint_create(skiff_net.worker, rank,
                                      address != NULL ? address : skiff_net.address,
                                      connection_failed, &skiff_endpoints[rank]);
    }
    free(address);
    return error;
}

static skiff_ep_t unobserved_find(int rank)
{
    for (unsigned i = 0; i < unobserved_count; i++) {
        if (unobserved[i].rank == rank) {
            return unobserved[i].ep;
        }
    }
    return NULL;
}

int skiff_endpoint_connect(int rank)
{
    int error;

    if (skiff_endpoints[rank] != NULL) {
        return MPI_SUCCESS;
    }
    skiff_endpoints[rank] = unobserved_find(rank);
    error = skiff_endpoints[rank] == NULL ? endpoint_create(rank) : MPI_SUCCESS;
    if (error == MPI_SUCCESS) {
        skiff_endpoint_visit_lanes(rank, lane_observer);
    }
    return error;
}

static ucs_log_func_rc_t log_nothing(const char *file UCS_V_UNUSED, unsigned line UCS_V_UNUSED,
                                     const char *function UCS_V_UNUSED,
                                     ucs_log_level_t level UCS_V_UNUSED,
                                     const ucs_log_component_config_t *component UCS_V_UNUSED,
                                     const char *format UCS_V_UNUSED, va_list args UCS_V_UNUSED)
{
    return UCS_LOG_FUNC_RC_STOP;
}

skiff_ep_t skiff_endpoint_try(int rank)
{
    skiff_ep_t ep = skiff_endpoints[rank] != NULL ? skiff_endpoints[rank] : unobserved_find(rank);

    if (ep != NULL) {
        return ep;
    }
    ucs_log_push_handler(log_nothing);
    if (endpoint_create(rank) == MPI_SUCCESS) {
        ep = skiff_endpoints[rank];
        unobserved[unobserved_count++] = (unobserved_t){rank, ep};
        skiff_endpoints[rank] = NULL;
    }
    ucs_log_pop_handler();
    return ep;
}

static void request_finish(ucs_status_ptr_t request)
{
    unsigned idle = 0;

    if (UCS_PTR_IS_PTR(request)) {
        while (ucp_request_check_status(request) == UCS_INPROGRESS) {
            skiff_net_poll(&idle);
        }
        ucp_request_free(request);
    }
}

void skiff_endpoints_flush(void)
{
    static const ucp_request_param_t defaults = {0};

    request_finish(ucp_worker_flush_nbx(skiff_net.worker, &defaults));
}

/* All close at once. Meanwhile the table holds the request of each. */
static void table_close(skiff_ep_t *table)
{
    static const ucp_request_param_t with_flush = {0};
    void **requests = (void **)table;

    while (skiff_net_progress() != 0) {
    }
    for (int rank = 0; rank < skiff_job.size; rank++) {
        if (table[rank] != NULL) {
            requests[rank] = ucp_ep_close_nbx(table[rank], &with_flush);
        }
    }
    for (int rank = 0; rank < skiff_job.size; rank++) {
        request_finish(requests[rank]);
    }
}

void skiff_endpoints_close_table(skiff_ep_t *table)
{
    table_close(table);
    free(table);
}

void skiff_endpoints_close(void)
{
    closing = true;
    for (unsigned i = 0; i < unobserved_count; i++) {
        skiff_endpoints[unobserved[i].rank] = unobserved[i].ep;
    }
    table_close(skiff_endpoints);
    munmap(skiff_endpoints, table_size());
    skiff_endpoints = NULL;
}
