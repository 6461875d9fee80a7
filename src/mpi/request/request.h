/* Requests: one send or receive in UCP's hands, a schedule of them, or the program's own work. */
#ifndef SKIFF_MPI_REQUEST_H
#define SKIFF_MPI_REQUEST_H

#include "data.h"
#include "mpi/comm/comm.h"
#include "status.h"

/* The handle of any send that was over before MPI_Isend returned. */
#define SKIFF_REQUEST_SENT ((MPI_Request)0x6c000001)

/* The result of a schedule that has failed. UCP never gives it. */
#define SKIFF_SCHEDULE_FAILED UCS_ERR_LAST

/* That of a generalized one. It is not UCS_OK, so the wait for a message pays no test for it. */
#define SKIFF_GENERALIZED_ENDED (UCS_ERR_LAST - 1)

/* The three forms of an operation. */
enum skiff_form {
    SKIFF_BLOCKING,
    SKIFF_NONBLOCKING,
    SKIFF_PERSISTENT
};

enum skiff_request_kind {
    SKIFF_REQUEST_SEND,
    SKIFF_REQUEST_RECV,
    SKIFF_REQUEST_PROC_NULL,
    SKIFF_REQUEST_COLLECTIVE,
    SKIFF_REQUEST_LOCAL, /* a schedule that is no collective */
    SKIFF_REQUEST_GENERALIZED
};

/* The user has a handle of the request in the first three states only. */
enum skiff_request_state {
    SKIFF_REQUEST_ONE_OFF,  /* it is freed by the wait for it */
    SKIFF_REQUEST_STARTED,  /* persistent */
    SKIFF_REQUEST_INACTIVE, /* persistent */
    SKIFF_REQUEST_FREE,
    SKIFF_REQUEST_MESSAGE, /* it holds what a matched probe has found */
    SKIFF_REQUEST_ORPHAN,  /* it is freed when it ends, and an error then ends the job */
    SKIFF_REQUEST_STRAY    /* it is freed when it ends, and its result does not matter */
};

typedef struct skiff_request skiff_request_t;

/* What a persistent request does. After a start that has failed, it stays inactive. */
typedef struct {
    int (*start)(skiff_request_t *request);
    void (*destroy)(skiff_request_t *request); /* may be NULL */
} skiff_request_ops_t;

/* What a program gives to MPI_Grequest_start. */
typedef struct {
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *free;
    MPI_Grequest_cancel_function *cancel;
    void *state;
    bool is_fortran; /* the three are subroutines */
} skiff_request_callbacks_t;

/* UCP's own request lies in front of each, in the same allocation. */
struct skiff_request {
    ucs_status_t result; /* UCS_INPROGRESS until it has ended */
    MPI_Request handle;
    enum skiff_request_kind kind;
    enum skiff_request_state state;
    skiff_comm_t *comm;    /* held */
    skiff_request_t *next; /* among the free ones, or in a list of its owner's */
    uint64_t envelope;     /* of the message received. For a send, its source is the destination */
    size_t received;
    skiff_data_t data;
    int error; /* of a schedule */
    const skiff_request_ops_t *ops;
    union {
        struct {
            uint64_t envelope;
            bool synchronous;
        } send;
        skiff_match_t match;
        skiff_tag_message_t message;
        struct skiff_schedule *schedule;
        skiff_request_callbacks_t callbacks;
        uint64_t number; /* for its owner to use */
    };
};

extern SKIFF_HIDDEN skiff_handles_t skiff_requests;
extern SKIFF_HIDDEN skiff_request_t *skiff_free_requests;

/* The next send that has no request yet is given this one, which is in no list. */
typedef struct {
    skiff_send_param_t param;
    int dest;
} skiff_spare_request_t;

extern SKIFF_HIDDEN skiff_spare_request_t skiff_spare_request;

int skiff_requests_init(void);

/* Adds a free request. Returns false if there is no memory, and then has recorded that cause. */
bool skiff_requests_grow(void);
void skiff_requests_finalize(void);

/* Frees one that nobody will wait for, now or when it ends. state says what an error then does. */
void skiff_request_abandon(skiff_request_t *request, enum skiff_request_state state);

/* Sets the result, which may free the request. */
void skiff_request_end(skiff_request_t *request, ucs_status_t result);

/* UCP's callbacks. */
void skiff_request_sent(void *request, ucs_status_t result, void *unused);
void skiff_request_received(void *request, ucs_status_t result, const skiff_tag_info_t *info,
                            void *unused);

/* Starts to send request->data. If that fails, the request has not been started. */
int skiff_request_send(skiff_request_t *request, int dest, uint64_t envelope, bool synchronous);

/* For a send by skiff_request_try_send() that has returned another status than UCS_OK. */
skiff_request_t *skiff_request_adopt_send(skiff_comm_t *comm, ucs_status_t status);

/* The error for a result other than UCS_OK. That of a cancelled receive is no error. */
SKIFF_COLD int skiff_request_error(const skiff_request_t *request);

/* The same for a transfer with that rank that has no request. */
SKIFF_COLD int skiff_transfer_error(const skiff_comm_t *comm, enum skiff_request_kind kind,
                                    int peer, ucs_status_t result);

/* Makes progress until it has ended. count is what a first poll of UCP has returned. */
void skiff_request_spin(const skiff_request_t *request, unsigned count);

/* These two take the first free request off its list, which is not empty, and put one back. */
static inline skiff_request_t *skiff_request_pop(void)
{
    skiff_request_t *request = skiff_free_requests;

    skiff_free_requests = request->next;
    return request;
}

static inline void skiff_request_push(skiff_request_t *request)
{
    request->next = skiff_free_requests;
    skiff_free_requests = request;
}

static inline void skiff_request_init(skiff_request_t *request, skiff_comm_t *comm,
                                      enum skiff_request_kind kind, ucs_status_t result)
{
    request->result = result;
    request->kind = kind;
    request->state = SKIFF_REQUEST_ONE_OFF;
    request->comm = skiff_comm_hold(comm);
}

/* It has not been started. Returns NULL if there is no memory, and then has recorded that cause. */
static inline skiff_request_t *skiff_request_create(skiff_comm_t *comm,
                                                    enum skiff_request_kind kind)
{
    skiff_request_t *request;

    if (ucs_unlikely(skiff_free_requests == NULL) && !skiff_requests_grow()) {
        return NULL;
    }
    request = skiff_request_pop();
    skiff_request_init(request, comm, kind, UCS_OK);
    return request;
}

static inline void skiff_request_free(skiff_request_t *request)
{
    request->state = SKIFF_REQUEST_FREE;
    skiff_request_push(request);
    skiff_data_close(&request->data);
    skiff_comm_release(request->comm);
}

/* Makes it persistent and inactive, and returns its handle. */
static inline MPI_Request skiff_request_keep(skiff_request_t *request,
                                             const skiff_request_ops_t *ops)
{
    request->state = SKIFF_REQUEST_INACTIVE;
    request->ops = ops;
    return request->handle;
}

/* Most sends are over at once, and then need no request. There must be a free one all the same. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_request_try_send(skiff_ep_t ep, int dest,
                                                               const void *bytes, size_t size,
                                                               uint64_t envelope, bool synchronous)
{
    skiff_spare_request.dest = dest;
    return skiff_tag_send(ep, skiff_payload(bytes, size), envelope, synchronous,
                          &skiff_spare_request.param);
}

/* Starts to receive into request->data, whose payload is given again. */
static UCS_F_ALWAYS_INLINE void skiff_request_recv(skiff_request_t *request,
                                                   skiff_payload_t payload, skiff_match_t match)
{
    ucs_status_t status;

    request->result = UCS_INPROGRESS;
    status = skiff_tag_recv(payload, match, request, skiff_request_received);
    if (ucs_unlikely(status != UCS_OK)) {
        request->result = status;
    }
}

/* For one that has ended. status may be MPI_STATUS_IGNORE. */
static inline void skiff_request_describe(const skiff_request_t *request, MPI_Status *status)
{
    if (status == MPI_STATUS_IGNORE) {
        return;
    }
    if (ucs_unlikely(request->kind != SKIFF_REQUEST_RECV)) {
        skiff_status_set(status,
                         request->kind == SKIFF_REQUEST_PROC_NULL ? MPI_PROC_NULL : MPI_ANY_SOURCE,
                         MPI_ANY_TAG, 0);
    } else if (ucs_likely(request->result != UCS_ERR_CANCELED)) {
        skiff_status_set_message(status, request->envelope, request->received);
    } else {
        skiff_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
        skiff_status_set_cancelled(status, true);
    }
}

static UCS_F_ALWAYS_INLINE void skiff_request_await_end(const skiff_request_t *request)
{
    if (request->result == UCS_INPROGRESS) {
        unsigned count = skiff_net_progress();

        if (request->result == UCS_INPROGRESS) {
            skiff_request_spin(request, count);
        }
    }
}

/* Waits for it, and returns its error. */
static inline int skiff_request_await(const skiff_request_t *request, MPI_Status *status)
{
    skiff_request_await_end(request);
    skiff_request_describe(request, status);
    return ucs_likely(request->result == UCS_OK) ? MPI_SUCCESS : skiff_request_error(request);
}

/* The same, and frees it. */
static inline int skiff_request_wait(skiff_request_t *request, MPI_Status *status)
{
    int error = skiff_request_await(request, status);

    skiff_request_free(request);
    return error;
}

/*
 * Ends a call that has started a request. It stores the request's handle, or waits for the request
 * if handle is NULL.
 */
static inline int skiff_request_return(skiff_request_t *request, MPI_Request *handle,
                                       MPI_Status *status)
{
    if (handle == NULL) {
        return skiff_request_wait(request, status);
    }
    *handle = request->handle;
    return MPI_SUCCESS;
}

#endif
