/* Requests: one send or receive in UCP's hands, or a collective, and the wait for it. */
#ifndef SKIFF_MPI_REQUEST_H
#define SKIFF_MPI_REQUEST_H

#include "mpi/comm/comm.h"
#include "mpi/datatype/datatype.h"
#include "mpi/runtime/transport.h"

/* Stands for any send that was over before MPI_Isend returned. */
#define SKIFF_REQUEST_SENT ((MPI_Request)0x6c000001)

/* UCP's own request lies in front of each, in the same allocation. */
typedef struct skiff_request {
    ucs_status_t result; /* UCS_INPROGRESS until UCP is done */
    MPI_Request handle;
    skiff_comm_t *comm; /* NULL while it is free */
    ucp_tag_t envelope; /* of the message received */
    size_t received;
    enum {
        SKIFF_REQUEST_SEND,
        SKIFF_REQUEST_RECV,
        SKIFF_REQUEST_PROC_NULL,
        SKIFF_REQUEST_COLLECTIVE
    } kind;
    enum {
        SKIFF_REQUEST_ONE_OFF,  /* a free one is this too */
        SKIFF_REQUEST_INACTIVE, /* this and the next are persistent */
        SKIFF_REQUEST_STARTED,
        SKIFF_REQUEST_ORPHAN /* its handle has been freed, and it follows once UCP is done */
    } life;
    int error; /* of a collective */
    struct {
        int dest;
        ucp_tag_t envelope;
        ucp_tag_t mask;
    } persistent;
    skiff_data_t data;
    struct skiff_request *next; /* among the free ones, or those of a collective */
} skiff_request_t;

extern skiff_request_t *skiff_free_requests;

/* For a blocking call that needs no more of a request than its result. NULL if threads could vie.
 */
extern skiff_request_t *skiff_lone_request;

int skiff_requests_init(void);
int skiff_requests_grow(void);
void skiff_requests_finalize(void);

/* The request holds no packed copy until the caller opens its data. */
static inline int skiff_request_create(skiff_comm_t *comm, skiff_request_t **request)
{
    int error;

    if (ucs_unlikely(skiff_free_requests == NULL) && (error = skiff_requests_grow()) != 0) {
        return error;
    }
    *request = skiff_free_requests;
    skiff_free_requests = (*request)->next;
    (*request)->comm = comm;
    (*request)->received = 0;
    (*request)->data.packed_type = NULL;
    comm->users++;
    return MPI_SUCCESS;
}

static inline void skiff_request_free(skiff_request_t *request)
{
    skiff_data_close(&request->data, request->received);
    skiff_comm_release(request->comm);
    request->comm = NULL;
    request->next = skiff_free_requests;
    skiff_free_requests = request;
}

/* Makes a request persistent and inactive, and returns its handle. */
static inline MPI_Request skiff_request_keep(skiff_request_t *request)
{
    request->life = SKIFF_REQUEST_INACTIVE;
    request->result = UCS_OK;
    return request->handle;
}

/* Frees one that nobody has waited for, or will. */
void skiff_request_bury(skiff_request_t *request);

/* Gives NULL for a handle that has nothing to wait for. */
int skiff_request_get(MPI_Request handle, skiff_request_t **request);

/* These start the transfer of request->data. One that fails to start is not to be waited for. */
int skiff_request_send(skiff_request_t *request, int dest, ucp_tag_t envelope);

void skiff_request_received(void *request, ucs_status_t result, const ucp_tag_recv_info_t *info,
                            void *unused);

static inline void skiff_request_recv(skiff_request_t *request, ucp_tag_t envelope, ucp_tag_t mask)
{
    ucp_request_param_t param; /* UCP reads only the fields that the mask names */
    ucs_status_ptr_t started;

    param.op_attr_mask =
        UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    param.request = request;
    param.cb.recv = skiff_request_received;
    request->kind = SKIFF_REQUEST_RECV;
    request->result = UCS_INPROGRESS;
    started = ucp_tag_recv_nbx(skiff_transport.worker, request->data.bytes, request->data.size,
                               envelope, mask, &param);
    if (ucs_unlikely(UCS_PTR_IS_ERR(started))) {
        request->result = UCS_PTR_STATUS(started);
    }
}

/* Whether the arguments of a send or receive are valid, and need no special care. */
static UCS_F_ALWAYS_INLINE bool skiff_is_plain(const skiff_type_t *predefined, const void *buf,
                                               int count, const skiff_comm_t *comm, int peer,
                                               int tag)
{
    return predefined != NULL && count >= 0 && buf != NULL && buf != MPI_IN_PLACE &&
           (unsigned)peer < (unsigned)comm->size && (unsigned)tag <= SKIFF_MAX_TAG;
}

static inline int skiff_check_status(const MPI_Status *status)
{
    return ucs_likely(status != NULL)
               ? MPI_SUCCESS
               : skiff_error(MPI_ERR_ARG, "a status must not be NULL: pass MPI_STATUS_IGNORE");
}

void skiff_request_describe(const skiff_request_t *request, MPI_Status *status);
int skiff_request_error(const skiff_request_t *request);

/* Waits for the request. status may be MPI_STATUS_IGNORE. */
static inline int skiff_request_await(skiff_request_t *request, MPI_Status *status)
{
    unsigned idle = 0;
    int error;

    while (request->result == UCS_INPROGRESS) {
        unsigned count = ucp_worker_progress(skiff_transport.worker);

        if (request->result != UCS_INPROGRESS) {
            break;
        }
        skiff_transport_pause(count, &idle);
    }
    error = ucs_likely(request->result == UCS_OK) ? MPI_SUCCESS : skiff_request_error(request);
    if (status != MPI_STATUS_IGNORE) {
        skiff_request_describe(request, status);
    }
    return error;
}

/* The same, and frees it. */
static inline int skiff_request_wait(skiff_request_t *request, MPI_Status *status)
{
    int error = skiff_request_await(request, status);

    skiff_request_free(request);
    return error;
}

#endif
