#include "sendrecv.h"

#include "mpi/request/schedule.h"
#include "recv.h"
#include "send.h"

typedef struct {
    skiff_request_t *send;
    skiff_request_t *recv;
} pair_t;

typedef struct {
    skiff_schedule_t super;
    pair_t pair;
} exchange_t;

/* The send starts first: it packs a buffer that the receive may replace, and only it can fail. */
static int pair_start(const skiff_transfer_t *send, enum skiff_send_mode mode,
                      const skiff_transfer_t *recv, pair_t *pair)
{
    int error = skiff_recv_prepare(recv, &pair->recv);

    if (error != MPI_SUCCESS) {
        return error;
    }
    error =
        skiff_send_prepare(send, recv->peer != MPI_PROC_NULL ? mode : SKIFF_STANDARD, &pair->send);
    if (error == MPI_SUCCESS && (error = skiff_send_start(pair->send)) != MPI_SUCCESS) {
        skiff_request_free(pair->send);
    }
    if (error != MPI_SUCCESS) {
        skiff_request_free(pair->recv);
        return error;
    }
    return skiff_recv_start(pair->recv);
}

static int pair_wait(const pair_t *pair, MPI_Status *status)
{
    int send_error = skiff_request_wait(pair->send, MPI_STATUS_IGNORE);
    int recv_error = skiff_request_wait(pair->recv, status);

    return recv_error != MPI_SUCCESS ? recv_error : send_error;
}

/* The schedule's request ends up as if it had been the receive. */
static bool exchange_is_over(skiff_schedule_t *schedule)
{
    const pair_t *pair = &((exchange_t *)schedule)->pair;
    int error;

    if (pair->send->result == UCS_INPROGRESS || pair->recv->result == UCS_INPROGRESS) {
        return false;
    }
    schedule->request->kind = pair->recv->kind;
    schedule->request->envelope = pair->recv->envelope;
    schedule->request->received = pair->recv->received;
    error = pair_wait(pair, MPI_STATUS_IGNORE);
    if (error != MPI_SUCCESS) {
        skiff_schedule_fail(schedule, error);
    }
    return true;
}

int skiff_sendrecv(const skiff_transfer_t *send, enum skiff_send_mode mode,
                   const skiff_transfer_t *recv, MPI_Request *handle, MPI_Status *status)
{
    exchange_t *exchange;
    pair_t pair;
    int error = pair_start(send, mode, recv, &pair);

    if (error != MPI_SUCCESS) {
        return error;
    }
    if (handle == NULL) {
        return pair_wait(&pair, status);
    }
    exchange = skiff_schedule_create(recv->comm, sizeof(*exchange), SKIFF_REQUEST_LOCAL);
    if (exchange == NULL) {
        skiff_request_abandon(pair.send, SKIFF_REQUEST_ORPHAN);
        skiff_request_abandon(pair.recv, SKIFF_REQUEST_ORPHAN);
        return MPI_ERR_NO_MEM;
    }
    exchange->pair = pair;
    skiff_schedule_until(&exchange->super, exchange_is_over);
    *handle = skiff_schedule_launch(&exchange->super)->handle;
    return MPI_SUCCESS;
}
