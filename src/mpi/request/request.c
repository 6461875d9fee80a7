#include "request.h"

#include "mpi/launch/launcher.h"

#include <stdlib.h>

/* A request keeps its handle for good, so starting and ending one touches no table. */
skiff_handles_t skiff_requests = {.kind = 0xac000000};
skiff_request_t *skiff_free_requests;
skiff_spare_request_t skiff_spare_request;

static size_t header_room(void)
{
    size_t unit = _Alignof(max_align_t);

    return (skiff_net.request_size + unit - 1) / unit * unit;
}

bool skiff_requests_grow(void)
{
    char *memory = calloc(1, header_room() + sizeof(skiff_request_t));
    skiff_request_t *request;

    if (memory == NULL) {
        skiff_out_of_memory();
        return false;
    }
    request = (skiff_request_t *)(memory + header_room());
    if (skiff_handle_add(&skiff_requests, request, &request->handle) != MPI_SUCCESS) {
        free(memory);
        return false;
    }
    request->state = SKIFF_REQUEST_FREE;
    skiff_request_push(request);
    return true;
}

static void spare_renew(void)
{
    skiff_send_param_init(&skiff_spare_request.param, skiff_payload(NULL, 0), skiff_request_pop(),
                          skiff_request_sent);
}

int skiff_requests_init(void)
{
    if (!skiff_requests_grow()) {
        return MPI_ERR_NO_MEM;
    }
    spare_renew();
    return skiff_requests_grow() ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

skiff_request_t *skiff_request_adopt_send(skiff_comm_t *comm, ucs_status_t status)
{
    skiff_request_t *request = skiff_spare_request.param.request;

    spare_renew();
    skiff_request_init(request, comm, SKIFF_REQUEST_SEND, status);
    request->envelope = skiff_envelope_of_source(skiff_spare_request.dest);
    return request;
}

static void persistent_destroy(skiff_request_t *request)
{
    if ((request->state == SKIFF_REQUEST_STARTED || request->state == SKIFF_REQUEST_INACTIVE) &&
        request->ops->destroy != NULL) {
        request->ops->destroy(request);
    }
}

static void request_destroy(void *object)
{
    skiff_request_t *request = object;

    if (request->state != SKIFF_REQUEST_FREE) {
        persistent_destroy(request);
        skiff_request_free(request);
    }
    free((char *)request - header_room());
}

void skiff_requests_finalize(void)
{
    skiff_handles_clear(&skiff_requests, request_destroy);
    skiff_free_requests = NULL;
}

/* No call is left to return its error. UCP cancels what is still posted when it ends. */
static void abandoned_free(skiff_request_t *request)
{
    if (request->state == SKIFF_REQUEST_ORPHAN && request->result != UCS_OK &&
        request->result != UCS_ERR_CANCELED) {
        skiff_launcher_fail(skiff_request_error(request), request->kind == SKIFF_REQUEST_COLLECTIVE
                                                              ? "a collective"
                                                              : "MPI_Request_free");
    }
    skiff_request_free(request);
}

void skiff_request_abandon(skiff_request_t *request, enum skiff_request_state state)
{
    bool is_reported = request->state == SKIFF_REQUEST_INACTIVE;

    persistent_destroy(request);
    request->state = is_reported ? SKIFF_REQUEST_STRAY : state;
    if (request->result != UCS_INPROGRESS) {
        abandoned_free(request);
    }
}

void skiff_request_end(skiff_request_t *request, ucs_status_t result)
{
    request->result = result;
    if (ucs_unlikely(request->state >= SKIFF_REQUEST_ORPHAN)) {
        abandoned_free(request);
    }
}

void skiff_request_sent(void *request, ucs_status_t result, void *unused UCS_V_UNUSED)
{
    skiff_request_end(request, result);
}

int skiff_request_send(skiff_request_t *request, int dest, uint64_t envelope, bool synchronous)
{
    skiff_comm_t *comm = request->comm;
    skiff_send_param_t param;

    if (ucs_unlikely(comm->eps[dest] == NULL)) {
        int error = skiff_comm_connect(comm, dest);

        if (error != MPI_SUCCESS) {
            return error;
        }
    }
    request->envelope = skiff_envelope_of_source(dest);
    skiff_send_param_init(&param, request->data.payload, request, skiff_request_sent);
    request->result =
        skiff_tag_send(comm->eps[dest], request->data.payload, envelope, synchronous, &param);
    return MPI_SUCCESS;
}

static UCS_F_NOINLINE void receive_end(skiff_request_t *request, ucs_status_t result)
{
    if (result != UCS_OK) {
        request->received = 0;
    }
    skiff_data_copy(&request->data, request->received, false);
    skiff_request_end(request, result);
}

void skiff_request_received(void *arg, ucs_status_t result, const skiff_tag_info_t *info,
                            void *unused UCS_V_UNUSED)
{
    skiff_request_t *request = arg;

    request->envelope = info->sender_tag;
    request->received = info->length;
    request->result = result;
    if (ucs_unlikely(result != UCS_OK || request->data.path == SKIFF_DATA_STAGED ||
                     request->state >= SKIFF_REQUEST_ORPHAN)) {
        receive_end(request, result);
    }
}

void skiff_request_spin(const skiff_request_t *request, unsigned count)
{
    unsigned idle = 0;

    do {
        skiff_net_pause(count, &idle);
        count = request->result == UCS_INPROGRESS ? skiff_net_progress() : 0;
    } while (request->result == UCS_INPROGRESS);
}

int skiff_transfer_error(const skiff_comm_t *comm, enum skiff_request_kind kind, int peer,
                         ucs_status_t result)
{
    if (result == UCS_ERR_MESSAGE_TRUNCATED) {
        return skiff_error(
            MPI_ERR_TRUNCATE,
            "the message from rank %d is longer than the buffer: give a larger count", peer);
    }
    peer = skiff_group_world_rank(comm->group, peer < comm->size ? peer : 0);
    return skiff_error(MPI_ERR_OTHER, "a %s rank %d on %s has failed (%s); see the lines above",
                       kind == SKIFF_REQUEST_SEND ? "send to" : "receive from", peer,
                       skiff_launcher_host(peer).name, ucs_status_string(result));
}

int skiff_request_error(const skiff_request_t *request)
{
    /* Another thread may have found the fault, and then this one has not recorded its cause. */
    if (request->result == SKIFF_SCHEDULE_FAILED) {
        return request->error == MPI_ERR_TRUNCATE && request->kind == SKIFF_REQUEST_COLLECTIVE
                   ? skiff_size_mismatch()
                   : request->error;
    }
    if (request->result == UCS_ERR_CANCELED && request->kind == SKIFF_REQUEST_RECV) {
        return MPI_SUCCESS;
    }
    return skiff_transfer_error(request->comm, request->kind,
                                skiff_envelope_source(request->envelope), request->result);
}
