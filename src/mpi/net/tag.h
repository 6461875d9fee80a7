/*
 * Tagged transfers. UCP matches them and chooses their protocols.
 *
 * The caller supplies each request: an address with skiff_net.request_size free bytes in front of
 * it. UCP reads only those fields of its parameters that their mask names, so no others are set.
 */
#ifndef SKIFF_MPI_TAG_H
#define SKIFF_MPI_TAG_H

#include "endpoints.h"
#include "stream.h"

typedef ucp_tag_recv_info_t skiff_tag_info_t;
typedef ucp_tag_message_h skiff_tag_message_t;
typedef ucp_send_nbx_callback_t skiff_send_callback_t;
typedef ucp_tag_recv_nbx_callback_t skiff_recv_callback_t;

/* What is sent, or where it is received. */
typedef struct {
    void *bytes; /* or a skiff_stream_t */
    size_t size;
    bool is_stream;
} skiff_payload_t;

/* A receive matches a message whose tag has the same bits where the mask is set. */
typedef struct {
    uint64_t tag;
    uint64_t mask;
} skiff_match_t;

/* Room on the stack for the request of a blocking call. */
typedef struct {
    _Alignas(max_align_t) char room[SKIFF_UCP_REQUEST_ROOM];
    char request[1];
} skiff_stack_request_t;

/* Waits for a request that has no callback. */
ucs_status_t skiff_tag_wait(void *request);

/* Drops the unexpected messages that match. They must be empty. */
void skiff_tag_discard(skiff_match_t match);

static UCS_F_ALWAYS_INLINE skiff_payload_t skiff_payload(const void *bytes, size_t size)
{
    return (skiff_payload_t){(void *)bytes, size, false};
}

static UCS_F_ALWAYS_INLINE ucs_status_t skiff_tag_status(ucs_status_ptr_t started)
{
    if (started == NULL) {
        return UCS_OK;
    }
    return ucs_unlikely(UCS_PTR_IS_ERR(started)) ? UCS_PTR_RAW_STATUS(started) : UCS_INPROGRESS;
}

static UCS_F_ALWAYS_INLINE void skiff_tag_param_init(ucp_request_param_t *param,
                                                     skiff_payload_t payload, void *request)
{
    param->op_attr_mask = UCP_OP_ATTR_FIELD_REQUEST;
    param->request = request;
    if (payload.is_stream) {
        param->op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        param->datatype = skiff_net.stream_type;
    }
}

/* The callback may be NULL. It is called only if this has returned UCS_INPROGRESS. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_tag_send(skiff_ep_t ep, skiff_payload_t payload,
                                                       uint64_t tag, bool synchronous,
                                                       void *request,
                                                       skiff_send_callback_t callback)
{
    ucp_request_param_t param;

    skiff_tag_param_init(&param, payload, request);
    if (callback != NULL) {
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_CALLBACK;
        param.cb.send = callback;
    }
    if (synchronous) {
        return skiff_tag_status(
            ucp_tag_send_sync_nbx(ep, payload.bytes, payload.size, tag, &param));
    }
    return skiff_tag_status(ucp_tag_send_nbx(ep, payload.bytes, payload.size, tag, &param));
}

/* If there is a callback, it is called unless this returns an error, and perhaps at once. */
static UCS_F_ALWAYS_INLINE void skiff_tag_recv_param_init(ucp_request_param_t *param,
                                                          skiff_payload_t payload, void *request,
                                                          skiff_recv_callback_t callback)
{
    skiff_tag_param_init(param, payload, request);
    if (callback != NULL) {
        param->op_attr_mask |= UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
        param->cb.recv = callback;
    }
}

static UCS_F_ALWAYS_INLINE ucs_status_t skiff_tag_recv(skiff_payload_t payload, skiff_match_t match,
                                                       void *request,
                                                       skiff_recv_callback_t callback)
{
    ucp_request_param_t param;

    skiff_tag_recv_param_init(&param, payload, request, callback);
    return skiff_tag_status(ucp_tag_recv_nbx(skiff_net.worker, payload.bytes, payload.size,
                                             match.tag, match.mask, &param));
}

static inline ucs_status_t skiff_tag_recv_message(skiff_payload_t payload,
                                                  skiff_tag_message_t message, void *request,
                                                  skiff_recv_callback_t callback)
{
    ucp_request_param_t param;

    skiff_tag_recv_param_init(&param, payload, request, callback);
    return skiff_tag_status(
        ucp_tag_msg_recv_nbx(skiff_net.worker, payload.bytes, payload.size, message, &param));
}

/* Returns NULL if no message matches. One that is taken is hidden from all other receives. */
static inline skiff_tag_message_t skiff_tag_probe(skiff_match_t match, bool take,
                                                  skiff_tag_info_t *info)
{
    return ucp_tag_probe_nb(skiff_net.worker, match.tag, match.mask, take, info);
}

/* These two are for a request that has no callback. The second also describes the message. */
static inline ucs_status_t skiff_tag_test(void *request)
{
    return ucp_request_check_status(request);
}

static inline ucs_status_t skiff_tag_recv_test(void *request, skiff_tag_info_t *info)
{
    return ucp_tag_recv_request_test(request, info);
}

/* Waits for such a receive, whose start has returned that status, which is no error. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_tag_recv_wait(void *request, ucs_status_t status,
                                                            skiff_tag_info_t *info)
{
    /* The message has often come already, and lies in the transport. */
    if (status == UCS_INPROGRESS) {
        skiff_net_progress();
    }
    while (ucs_unlikely((status = skiff_tag_recv_test(request, info)) == UCS_INPROGRESS)) {
        skiff_tag_wait(request);
    }
    return status;
}

static inline void skiff_tag_cancel(void *request)
{
    ucp_request_cancel(skiff_net.worker, request);
}

#endif
