#include "probe.h"

#include "mpi/request/wait.h"
#include "recv.h"

/* Returns NULL only if it may not block. */
static skiff_tag_message_t search(skiff_match_t match, bool block, bool take, MPI_Status *status)
{
    skiff_tag_message_t message;
    skiff_tag_info_t info;
    unsigned idle = 0;

    for (bool has_polled = false; (message = skiff_tag_probe(match, take, &info)) == NULL;
         has_polled = true) {
        if (block) {
            skiff_net_poll(&idle);
        } else if (!has_polled) {
            skiff_net_test();
        } else {
            return NULL;
        }
    }
    skiff_status_set_message(status, info.sender_tag, info.length);
    return message;
}

static int probe_null(int *flag, MPI_Message *message, MPI_Status *status)
{
    skiff_status_set(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    if (flag != NULL) {
        *flag = 1;
    }
    if (message != NULL) {
        *message = MPI_MESSAGE_NO_PROC;
    }
    return MPI_SUCCESS;
}

int skiff_probe(int source, int tag, skiff_comm_t *comm, int *flag, MPI_Message *message,
                MPI_Status *status)
{
    skiff_request_t *holder = NULL;
    skiff_tag_message_t found;
    skiff_match_t match;

    if (!skiff_match_init(&match, comm, source, tag)) {
        int error = skiff_match_check_null(comm, source, tag);

        return error == MPI_SUCCESS ? probe_null(flag, message, status) : error;
    }

    /* It is made first, since a message that has been taken cannot be put back. */
    if (message != NULL && (holder = skiff_request_create(comm, SKIFF_REQUEST_RECV)) == NULL) {
        return MPI_ERR_NO_MEM;
    }
    found = search(match, flag == NULL, holder != NULL, status);
    if (flag != NULL) {
        *flag = found != NULL;
    }
    if (holder != NULL && found != NULL) {
        holder->state = SKIFF_REQUEST_MESSAGE;
        holder->message = found;
        *message = holder->handle;
    } else if (holder != NULL) {
        skiff_request_free(holder);
        *message = MPI_MESSAGE_NULL;
    }
    return MPI_SUCCESS;
}

static int recv_null(MPI_Message *message, MPI_Request *handle, MPI_Status *status)
{
    skiff_comm_t *self = skiff_comm_find(MPI_COMM_SELF);
    skiff_transfer_t nothing = {.peer = MPI_PROC_NULL, .comm = self};

    if (self == NULL) {
        return skiff_comm_invalid(MPI_COMM_SELF);
    }
    *message = MPI_MESSAGE_NULL;
    return skiff_recv_by_request(&nothing, handle != NULL ? SKIFF_NONBLOCKING : SKIFF_BLOCKING,
                                 handle, status);
}

int skiff_recv_message(void *buffer, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
                       MPI_Request *handle, MPI_Status *status)
{
    skiff_request_t *request = skiff_handle_find(&skiff_requests, *message);
    ucs_status_t started;
    int error;

    if (*message == MPI_MESSAGE_NO_PROC) {
        return recv_null(message, handle, status);
    }
    if (request == NULL || request->state != SKIFF_REQUEST_MESSAGE) {
        return skiff_error(MPI_ERR_REQUEST, "0x%x is not a message, or has been received already",
                           *message);
    }
    error = skiff_transfer_open(request, buffer, count, datatype);
    if (error != MPI_SUCCESS) {
        skiff_comm_blame(request->comm, error);
        return error;
    }
    *message = MPI_MESSAGE_NULL;
    request->state = SKIFF_REQUEST_ONE_OFF;
    request->result = UCS_INPROGRESS;
    started = skiff_tag_recv_message(request->data.payload, request->message, request,
                                     skiff_request_received);
    if (started != UCS_OK) {
        request->result = started;
    }
    if (handle != NULL) {
        *handle = request->handle;
        return MPI_SUCCESS;
    }
    return skiff_wait(&(MPI_Request){request->handle}, status);
}
