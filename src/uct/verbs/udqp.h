/* A UD queue pair that is ready for use, with its completion queue and posted receives. */
#ifndef SKIFF_VERBS_UDQP_H
#define SKIFF_VERBS_UDQP_H

#include "buffers.h"
#include "cq.h"
#include "port.h"

/* A packet that is too long for its buffer may fail the queue pair, so this suits any port. */
#define SKIFF_UDQP_ANY_MTU 4096

/* The receives of a QP that has yet to be used. A first burst that overflows them is resent. */
#define SKIFF_UDQP_FIRST_RECEIVES 16

typedef struct {
    uint32_t qkey;
    unsigned sends;
    unsigned receives;
    size_t mtu;
    size_t headroom;      /* for the caller's own use, in front of each receive buffer */
    unsigned max_inline;  /* less is taken if the device offers less */
    bool events_optional; /* the caller can do with a CQ that raises no events, as EFA's */
    bool starts_small;    /* it has only its first receives until skiff_udqp_grow() */
} skiff_udqp_params_t;

typedef struct {
    struct ibv_qp *qp;
    unsigned max_inline;
    skiff_cq_t cq;
    skiff_recv_pool_t receives; /* its region covers all buffers that have been posted */
    skiff_udqp_params_t params;
    void *pages;
    unsigned buffers;        /* that have been posted */
    struct ibv_mr *first_mr; /* once it has grown: receives with this key may still be posted */
} skiff_udqp_t;

static inline unsigned skiff_udqp_longest_queue(const skiff_md_t *md)
{
    return ucs_min(md->attr.max_qp_wr, md->attr.max_cqe / 2);
}

/* udqp starts zeroed. After a failure, too, the caller calls the cleanup, which zeroes it again. */
ucs_status_t skiff_udqp_init(skiff_udqp_t *udqp, const skiff_port_t *port,
                             const skiff_udqp_params_t *params);
void skiff_udqp_cleanup(skiff_udqp_t *udqp);

/* Registers and posts all receives, unless that has been done. */
ucs_status_t skiff_udqp_grow(skiff_udqp_t *udqp, skiff_md_t *md);

/* A receive buffer starts with room for a route header, whether or not the packet had one. */
static inline void *skiff_udqp_data(const struct ibv_wc *wc)
{
    return (struct ibv_grh *)(uintptr_t)wc->wr_id + 1;
}

static inline size_t skiff_udqp_length(const struct ibv_wc *wc)
{
    return wc->byte_len - sizeof(struct ibv_grh);
}

#endif
