#include "rma.h"

#include "mpi/launch/launcher.h"

#include <stdlib.h>

ucp_worker_h skiff_rma_worker;

static unsigned worker_progress(void)
{
    return ucp_worker_progress(skiff_rma_worker);
}

static struct {
    ucp_context_h context;
    ucp_worker_attr_t attr;
    skiff_ep_t *eps; /* by rank in MPI_COMM_WORLD */
    unsigned users;
    bool closing;
    skiff_progress_hook_t hook;
} rma = {.hook.progress = worker_progress};

static int worker_open(void)
{
    int error = skiff_net_open_context(UCP_FEATURE_RMA | UCP_FEATURE_AMO64, &rma.context);

    if (error != MPI_SUCCESS) {
        return error;
    }
    rma.eps = calloc(skiff_job.size, sizeof(skiff_ep_t));
    error = rma.eps != NULL ? skiff_net_open_worker(rma.context, &skiff_rma_worker, &rma.attr)
                            : skiff_out_of_memory();
    if (error != MPI_SUCCESS) {
        free(rma.eps);
        ucp_cleanup(rma.context);
    }
    return error;
}

int skiff_rma_hold(skiff_blob_t *address)
{
    int error = skiff_rma_worker == NULL ? worker_open() : MPI_SUCCESS;

    if (error != MPI_SUCCESS) {
        return error;
    }
    if (rma.users++ == 0) {
        skiff_net_hook_add(&rma.hook);
    }
    *address = (skiff_blob_t){rma.attr.address, rma.attr.address_length};
    return MPI_SUCCESS;
}

void skiff_rma_release(void)
{
    if (--rma.users == 0) {
        skiff_net_hook_remove(&rma.hook);
    }
}

/* It stays a user, since other ranks may need its answers to close their own endpoints. */
void skiff_rma_disconnect(void)
{
    if (skiff_rma_worker != NULL) {
        skiff_rma_hold(&(skiff_blob_t){0});
        rma.closing = true;
        skiff_endpoints_close_table(rma.eps);
    }
}

void skiff_rma_close(void)
{
    if (skiff_rma_worker != NULL) {
        skiff_rma_release();
        ucp_worker_release_address(skiff_rma_worker, rma.attr.address);
        ucp_worker_destroy(skiff_rma_worker);
        ucp_cleanup(rma.context);
    }
}

static void connection_failed(void *slot, ucp_ep_h ep UCS_V_UNUSED, ucs_status_t status)
{
    if (!rma.closing) {
        skiff_endpoint_abort((int)((skiff_ep_t *)slot - rma.eps), status);
    }
}

int skiff_rma_connect(int rank, const void *address, skiff_ep_t *ep)
{
    int error = MPI_SUCCESS;

    if (rma.eps[rank] == NULL) {
        error = skiff_endpoint_create(skiff_rma_worker, rank, address, connection_failed,
                                      &rma.eps[rank]);
    }
    *ep = rma.eps[rank];
    return error;
}

int skiff_rma_expose(void *base, size_t size, skiff_exposed_t *exposed)
{
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                   .address = base,
                                   .length = size};
    ucs_status_t status = UCS_OK;
    void *key;

    *exposed = (skiff_exposed_t){0};
    if (size != 0 && (status = ucp_mem_map(rma.context, &params, &exposed->memh)) == UCS_OK) {
        status = ucp_rkey_pack(rma.context, exposed->memh, &key, &exposed->key.length);
        exposed->key.bytes = status == UCS_OK ? key : NULL;
    }
    if (status != UCS_OK) {
        skiff_rma_hide(exposed);
        return skiff_error(status == UCS_ERR_NO_MEMORY ? MPI_ERR_NO_MEM : MPI_ERR_BASE,
                           "UCX cannot register the %zu bytes at %p (%s); see its lines above",
                           size, base, ucs_status_string(status));
    }
    return MPI_SUCCESS;
}

void skiff_rma_hide(skiff_exposed_t *exposed)
{
    if (exposed->key.bytes != NULL) {
        ucp_rkey_buffer_release((void *)exposed->key.bytes);
    }
    if (exposed->memh != NULL) {
        ucp_mem_unmap(rma.context, exposed->memh);
    }
    *exposed = (skiff_exposed_t){0};
}

int skiff_rkey_unpack(skiff_ep_t ep, const void *packed, skiff_rkey_t *key)
{
    ucs_status_t status = ucp_ep_rkey_unpack(ep, packed, key);

    if (status != UCS_OK) {
        *key = NULL;
        return skiff_error(MPI_ERR_OTHER, "UCX cannot use the key of the target's memory (%s)",
                           ucs_status_string(status));
    }
    return MPI_SUCCESS;
}

void skiff_rkey_destroy(skiff_rkey_t key)
{
    if (key != NULL) {
        ucp_rkey_destroy(key);
    }
}

static ucs_status_t parcel_arrived(void *handler, const void *header UCS_V_UNUSED,
                                   size_t header_length UCS_V_UNUSED, void *data, size_t length,
                                   const ucp_am_recv_param_t *param UCS_V_UNUSED)
{
    ((skiff_parcel_handler_t)handler)(data, length);
    return UCS_OK;
}

int skiff_rma_listen(enum skiff_parcel_kind kind, skiff_parcel_handler_t handler)
{
    ucp_am_handler_param_t param = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = kind,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = parcel_arrived,
        .arg = handler};
    ucs_status_t status = ucp_worker_set_am_recv_handler(skiff_net.worker, &param);

    return status == UCS_OK ? MPI_SUCCESS
                            : skiff_error(MPI_ERR_OTHER, "UCX cannot set a message's handler (%s)",
                                          ucs_status_string(status));
}

void skiff_rma_send(skiff_ep_t ep, enum skiff_parcel_kind kind, const void *bytes, size_t size,
                    skiff_batch_t *batch)
{
    ucp_request_param_t param;

    skiff_batch_param_init(&param, batch);
    param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    param.flags = UCP_AM_SEND_FLAG_EAGER;
    skiff_batch_add(batch, ucp_am_send_nbx(ep, kind, NULL, 0, bytes, size, &param));
}

void skiff_batch_spin(const skiff_batch_t *batch, unsigned most)
{
    unsigned idle = 0;

    while (batch->pending > most) {
        skiff_net_poll(&idle);
    }
}

void skiff_rma_abort(ucs_status_t status)
{
    skiff_launcher_abort(MPI_ERR_OTHER, "a one-sided operation has failed: %s",
                         ucs_status_string(status));
}

void skiff_rma_completed(void *request, ucs_status_t status, void *batch)
{
    if (ucs_unlikely(status != UCS_OK)) {
        skiff_rma_abort(status);
    }
    ucp_request_free(request);
    skiff_batch_leave(batch);
}
