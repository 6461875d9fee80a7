/*
 * Tagged transfers of plain bytes that their caller waits for. They need no callback, and most end
 * before any other can begin, so all start with one request whose parameters are made once. Only a
 * wait, which lets other threads in, has to take that request for itself.
 */
#ifndef SKIFF_MPI_BLOCKING_H
#define SKIFF_MPI_BLOCKING_H

#include "tag.h"

typedef struct skiff_blocking {
    ucp_request_param_t param;

    /* For the caller, which so needs to keep nothing in registers across UCP's calls: */
    void *owner;
    void *result;
    size_t size;
    int peer;

    struct skiff_blocking *next;
} skiff_blocking_t;

/* That of the next transfer, and of the latest until it is waited for. */
extern SKIFF_HIDDEN skiff_blocking_t *skiff_blocking;

int skiff_blocking_init(void);
void skiff_blocking_finalize(void);

/*
 * Waits for the latest transfer, which is in progress. Afterwards skiff_blocking is that transfer's
 * again, with the caller's fields.
 */
ucs_status_t skiff_blocking_wait(void);

/* Drops the unexpected messages that match. They must be empty. */
void skiff_blocking_discard(skiff_match_t match);

static inline ucs_status_t skiff_blocking_test(void)
{
    return ucp_request_check_status(skiff_blocking->param.request);
}

static UCS_F_ALWAYS_INLINE ucs_status_t skiff_blocking_send(skiff_ep_t ep, const void *bytes,
                                                            size_t size, uint64_t tag,
                                                            bool synchronous)
{
    return skiff_tag_send(ep, skiff_payload(bytes, size), tag, synchronous, &skiff_blocking->param);
}

/* It polls once: the message has often come already, and lies in the transport. */
static UCS_F_ALWAYS_INLINE ucs_status_t skiff_blocking_recv(void *bytes, size_t size,
                                                            skiff_match_t match)
{
    ucs_status_ptr_t started = ucp_tag_recv_nbx(skiff_net.worker, bytes, size, match.tag,
                                                match.mask, &skiff_blocking->param);

    /* A request's address is positive, and an error negative. */
    if (ucs_unlikely((intptr_t)started <= 0)) {
        return UCS_PTR_RAW_STATUS(started);
    }
    skiff_net_progress();
    return skiff_blocking_test();
}

/* The message of a receive that has ended with UCS_OK, or that was truncated. */
static inline skiff_tag_info_t skiff_blocking_message(void)
{
    skiff_tag_info_t info;

    ucp_tag_recv_request_test(skiff_blocking->param.request, &info);
    return info;
}

#endif
