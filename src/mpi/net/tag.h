/*
 * Tagged transfers that end in a callback. UCP matches them and chooses their protocols.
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

/* It names the request and the callback of a send, and may be used for many. */
typedef ucp_request_param_t skiff_send_param_t;

static UCS_F_ALWAYS_INLINE skiff_payload_t skiff_payload(const void *bytes, size_t size)
{
    return (skiff_payload_t){(void *)bytes, size, false};
}

static UCS_F_ALWAYS_INLINE ucs_status_t skiff_tag_status(ucs_status_ptr_t started)
{
    if (ucs_likely(started == NULL)) {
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

static inline void skiff_send_param_init(skiff_send_param_t *param, skiff_payload_t payload,
                                         void *request, skiff_send_callback_t callback)
{
    skiff_tag_param_init(param, payload, request);
    param->op_attr_mask |= UCP_OP_ATTR_FIELD_CALLBACK;
    param->cb.send = callback;
}

/* The callback is called only if this has returned UCS_INPROGRESS. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_tag_send(skiff_ep_t ep, skiff_payload_t payload,
                                                       uint64_t tag, bool synchronous,
                                                       const skiff_send_param_t *param)
{
    if (synchronous) {
        return skiff_tag_status(ucp_tag_send_sync_nbx(ep, payload.bytes, payload.size, tag, param));
    }
    return skiff_tag_status(ucp_tag_send_nbx(ep, payload.bytes, payload.size, tag, param));
}

/* The callback is called unless the receive returns an error, and perhaps before it returns. */
static UCS_F_ALWAYS_INLINE void skiff_recv_param_init(ucp_request_param_t *param,
                                                      skiff_payload_t payload, void *request,
                                                      skiff_recv_callback_t callback)
{
    skiff_tag_param_init(param, payload, request);
    param->op_attr_mask |= UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    param->cb.recv = callback;
}

/* These two return UCS_OK unless the receive could not be started. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_tag_recv(skiff_payload_t payload, skiff_match_t match,
                                                       void *request,
                                                       skiff_recv_callback_t callback)
{
    ucp_request_param_t param;
    ucs_status_ptr_t started;

    skiff_recv_param_init(&param, payload, request, callback);
    started = ucp_tag_recv_nbx(skiff_net.worker, payload.bytes, payload.size, match.tag, match.mask,
                               &param);
    return ucs_unlikely(UCS_PTR_IS_ERR(started)) ? UCS_PTR_RAW_STATUS(started) : UCS_OK;
}

static inline ucs_status_t skiff_tag_recv_message(skiff_payload_t payload,
                                                  skiff_tag_message_t message, void *request,
                                                  skiff_recv_callback_t callback)
{
    ucp_request_param_t param;
    ucs_status_ptr_t started;

    skiff_recv_param_init(&param, payload, request, callback);
    started = ucp_tag_msg_recv_nbx(skiff_net.worker, payload.bytes, payload.size, message, &param);
    return UCS_PTR_IS_ERR(started) ? UCS_PTR_RAW_STATUS(started) : UCS_OK;
}

/* Returns NULL if no message matches. One that is taken is hidden from all other receives. */
static inline skiff_tag_message_t skiff_tag_probe(skiff_match_t match, bool take,
                                                  skiff_tag_info_t *info)
{
    return ucp_tag_probe_nb(skiff_net.worker, match.tag, match.mask, take, info);
}

static inline void skiff_tag_cancel(void *request)
{
    ucp_request_cancel(skiff_net.worker, request);
}

#endif
