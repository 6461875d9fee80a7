/* The skiff_rc interface: what all connections on one port of one worker share. */
#ifndef SKIFF_RC_IFACE_H
#define SKIFF_RC_IFACE_H

#include "cm.h"
#include "conn.h"
#include "fabric.h"
#include "ring_pool.h"
#include "settings.h"
#include "uct/verbs/iface.h"

#define SKIFF_RC_MAX_SGE    6
#define SKIFF_RC_MAX_AM_IOV (SKIFF_RC_MAX_SGE - 1) /* the header takes one */

KHASH_MAP_INIT_INT(skiff_rc_qps, skiff_rc_conn_t *)

/* Which peers have a ring here, and which should. */
typedef struct {
    skiff_rc_conn_t *first; /* of a list of the connections that have one */
    unsigned count;
    unsigned period;
    skiff_rc_conn_t *busiest;    /* in this period, of the peers that have no ring */
    skiff_rc_conn_t *next_owner; /* gets the next ring that comes back */
    unsigned holdoff;            /* short messages to let pass before the next grant */
    unsigned backoff;            /* what the next sleep sets holdoff to */
} skiff_rc_rings_t;

/* The peers that have more than the least window of the SRQ's credits, or are about to. */
typedef struct {
    ucs_list_link_t busy; /* the one whose credits were returned last is at the tail */
    unsigned busy_count;
    unsigned granted; /* the sum of their windows */
} skiff_rc_credits_t;

/* The SRQ's buffers. Each part has UCX_SKIFF_RC_RX_QUEUE_LEN of them. */
typedef struct {
    char *buffers;
    unsigned count; /* in the parts so far */
    unsigned most;
    struct ibv_mr *parts[SKIFF_RC_SRQ_PARTS];
    struct ibv_mr *trial; /* the first few again, which a direct SRQ has posted with this key */
} skiff_rc_srq_t;

/* What the send queues of all connections share. */
typedef struct {
    /*
     * The CQ must have room for every slot in use, since after an error each request completes.
     * spare_slots is what is left of the first half of that room, and goes negative in the second.
     */
    int spare_slots;
    int reserve_slots;        /* the second half */
    unsigned queue_slots;     /* of each send queue */
    unsigned request_slots;   /* the most that one request takes */
    uint64_t past_signal;     /* slots that may go unsignalled behind the last signalled request */
    uint64_t past_completion; /* and behind the last completed one, so that the queue has room */
    unsigned qp_inline;       /* the inline data that a QP is created for */
    unsigned max_inline;      /* and that a request may have */
    unsigned max_sge;
    unsigned fence_epoch;
    skiff_send_pool_t buffers;
    unsigned scarce_buffers;
    struct ibv_sge sge;    /* has their key */
    struct ibv_send_wr wr; /* is prepared for a transfer from one of them */
    struct skiff_rc_op *free_ops;
    struct ibv_mr *probe;
    uint64_t stage[SKIFF_RC_MAX_INLINE / 8 + 2]; /* where an inline message is built for verbs */
} skiff_rc_iface_tx_t;

struct skiff_rc_iface {
    skiff_iface_t super;
    skiff_rc_rings_t rings;
    unsigned cq_countdown;     /* progress calls until the CQ is polled; 1 while any is scheduled */
    ucs_list_link_t scheduled; /* the pending queues of connections that have work to retry */
    bool retry_due;            /* retry it even though nothing has arrived */
    bool direct;               /* it drives its mlx5 queues itself */
    bool atomics;              /* its device has them */
    const skiff_rc_fabric_t *fabric;
    skiff_cq_t cq;
    skiff_counters_t counters; /* but for those that are sums of others */
    skiff_rc_iface_tx_t tx;
    ucs_list_link_t flushes; /* of the whole interface */

    skiff_recv_pool_t receives; /* unused if each connection has its own */
    skiff_rc_credits_t credits;
    skiff_rc_srq_t srq;

    struct {
        skiff_mlx5_doorbell_t doorbell;
        skiff_mlx5_cq_t cq;
        skiff_mlx5_srq_t srq;
        bool is_device;     /* so its QPs can be made with smaller send queues */
        char obstacle[160]; /* why the interface is not direct */
    } mlx5;

    struct {
        struct ibv_td *thread;
        struct ibv_pd *parent; /* or NULL, and then the QPs have the provider's locks */
    } domain;

    struct {
        ucs_sys_event_set_t *set;
        int timer_fd; /* wakes a sleeping process for what raises no event */
        bool timer_set;
    } events;

    struct {
        unsigned countdown; /* polls of the CQ until the clock is read */
        uint64_t next_ring_review;
        uint64_t next_watch;
        uint64_t next_timeout;
    } timers;

    khash_t(skiff_rc_qps) by_qp;
    skiff_rc_conn_t *recent; /* the last to be found there; or NULL */
    uint32_t recent_qp_num;
    ucs_list_link_t conns;
    ucs_list_link_t failed;   /* the connections that are not in conns */
    unsigned sweep_countdown; /* new connections until the old ones are probed */
    skiff_rc_config_t config; /* but for what UCX parses: that points into freed memory */
    skiff_rc_ring_pool_t ring_pool;
    skiff_rc_cm_t cm;

    /* Set if it works for the hybrid, which then starts every connection at both ends. */
    void (*peer_enters)(skiff_rc_conn_t *conn);
    void (*conn_fails)(skiff_rc_conn_t *conn); /* whether or not anything is lost */
    void *owner;

    /* If it is set, progress ends in this when it has found nothing, and now and then when busy. */
    unsigned (*lend_turn)(skiff_rc_iface_t *iface, unsigned count);
};

extern uct_tl_t skiff_rc_tl;

/*
 * Opening, in two steps. After the first it can be queried, and holds nothing of the device's. It
 * is destroyed if the second fails or is never taken, and otherwise closed.
 */
ucs_status_t skiff_rc_iface_create(uct_md_h md, uct_worker_h worker,
                                   const uct_iface_params_t *params,
                                   const skiff_rc_config_t *config, skiff_rc_iface_t **iface_p);
ucs_status_t skiff_rc_iface_start(skiff_rc_iface_t *iface);
void skiff_rc_iface_destroy(skiff_rc_iface_t *iface);

/*
 * An interface locks most of its memory only for its first connection. Either thread calls this,
 * under the connection manager's lock: until there is a connection, progress uses none of the
 * memory.
 */
ucs_status_t skiff_rc_iface_grow(skiff_rc_iface_t *iface);

ucs_status_t skiff_rc_iface_estimate(uct_iface_h iface, uct_perf_attr_t *attr);

static inline skiff_rc_iface_t *skiff_rc_iface(uct_iface_h iface)
{
    return ucs_derived_of(iface, skiff_rc_iface_t);
}

/* queues.c: opens the CQ and the SRQ, and decides between verbs and direct posting. */
ucs_status_t skiff_rc_queues_open(skiff_rc_iface_t *iface);
void skiff_rc_queues_close(skiff_rc_iface_t *iface);

/* srq.c. After a failure, too, the caller closes it. */
ucs_status_t skiff_rc_srq_open(skiff_rc_iface_t *iface);
void skiff_rc_srq_close(skiff_rc_iface_t *iface);

/* Posts the first part's buffers, unless that has been done or there is no SRQ. */
ucs_status_t skiff_rc_srq_fill(skiff_rc_iface_t *iface);

/* Adds a part's buffers, if the SRQ has room and they can be registered. */
void skiff_rc_srq_grow(skiff_rc_iface_t *iface);

/* Gives a receive buffer back to the SRQ. */
static inline void skiff_rc_srq_repost(skiff_rc_iface_t *iface, uint64_t buffer)
{
    if (iface->direct) {
        skiff_mlx5_srq_repost(&iface->mlx5.srq, buffer);
    } else {
        skiff_recv_pool_put(&iface->receives, buffer);
    }
}

/*
 * A receive's wr_id is its buffer's address. A send request's is odd, and holds its number. That is
 * 0 for those that are never signalled: an inline active message, and the hello through RDMA-CM.
 */
static inline bool skiff_rc_is_receive(uint64_t wr_id)
{
    return wr_id % 2 == 0;
}

static inline uint64_t skiff_rc_wr_id(uint64_t number)
{
    return number * 2 + 1;
}

#endif
