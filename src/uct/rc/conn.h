/*
 * A connection: the one queue pair between two interfaces. All endpoints to that peer share it,
 * and it receives from the peer whether or not an endpoint leads there.
 */
#ifndef SKIFF_RC_CONN_H
#define SKIFF_RC_CONN_H

#include "handshake.h"
#include "ring.h"
#include "uct/verbs/buffers.h"
#include "uct/verbs/pending.h"

#include <sys/queue.h>

/* How long a failed QP may take to drain. A device that has itself failed completes nothing. */
#define SKIFF_RC_DRAIN_TIME SKIFF_SEC

typedef struct skiff_rc_iface skiff_rc_iface_t;

typedef struct {
    skiff_address_t port;
    skiff_rc_iface_addr_t iface;
    skiff_rc_listener_t listener; /* if we call it through RDMA-CM */
} skiff_rc_peer_t;

/*
 * The low bits of a wr_id say what the request was, since a failed completion has no opcode. The
 * rest is the request's number. A receive's wr_id is a buffer's address, whose low bits are 0.
 */
enum skiff_rc_kind {
    SKIFF_RC_KIND_RECV,
    SKIFF_RC_KIND_QUICK, /* an active message that has no number: it is never signalled */
    SKIFF_RC_KIND_AM,    /* its failure is a loss, unless the peer's goodbye says otherwise */
    SKIFF_RC_KIND_RMA,
    SKIFF_RC_KIND_CONTROL,
    SKIFF_RC_KINDS = 8
};

/* The sending half. Work requests are numbered from 1 as they are posted; the numbers wrap. */
typedef struct {
    /*
     * Small messages that may go to the ring with no check but those against quick_max and
     * quick_end. They are counted as posted in advance; see skiff_rc_tx_settle().
     */
    unsigned quick;
    unsigned quick_sends; /* without a ring, those that may go by send/receive */
    unsigned quick_max;   /* of either: the length behind am_short's header, which is 8 or more */
    size_t quick_end; /* the position that they may reach: within the ring's room, and this lap */
    uint64_t quick_origin;  /* the address that position 0 has, seen from this lap */
    skiff_rc_header_t next; /* the sequence number and the acknowledgements to send next */
    skiff_rc_header_t last; /* as last sent */
    skiff_ring_t ring;
    uint16_t ring_position;
    uint64_t ring_address; /* 0 without a ring */
    struct ibv_sge quick_sge;
    struct ibv_send_wr quick_wr;
    struct ibv_send_wr *refused;
    uint64_t *quick_reason; /* the counter that says why a quick send takes no ring */

    uint32_t posted;
    uint32_t signalled; /* the last request that will make a completion */
    uint32_t completed;
    uint32_t last_read;
    uint32_t last_control;
    uint32_t last_user;    /* the user's last request before last_control */
    uint32_t flush_target; /* what a flush of the interface waits for, once flush_wanted is clear */
    bool flush_wanted;
    uint64_t probe_at;     /* when to ask whether a peer that withholds credit still lives */
    unsigned buffers;      /* held by its requests */
    unsigned idle_buffers; /* of those, the ones behind the last signalled request */
    unsigned owed;         /* control messages to send: a bit for each type */
    unsigned fence_epoch;
    uint16_t controls;    /* of the sequence numbers, those that control messages have taken */
    uint8_t sends;        /* active messages by send/receive, against the peer's send_ack */
    bool put_before_send; /* a put has no send behind it, so the ring must not be used */
    bool put_before_read; /* a put has no read behind it, so it may not be visible yet */
    bool fence_puts;      /* the next put must wait until earlier ones are visible */
    bool fence_reads;     /* the next request must wait for earlier reads */
    bool closed;          /* the goodbye has been sent */
    bool broken;          /* one of the user's requests has failed, and so do all behind it */

    /* Counted only on iWARP; see tx.h. */
    unsigned reads;      /* outstanding */
    unsigned read_limit; /* nothing is posted while so many are */
    uint32_t confirmed;  /* the last read that has completed */
    uint32_t overtaker;  /* the last request that has completed while a read had not */
    bool overtaken;
    uint32_t last_rma;
    bool rma_unconfirmed;
    bool rma_before_am; /* no active message by send has followed it */
    unsigned silence;   /* time-outs since the last completion */

    ucs_list_link_t ops;
    STAILQ_HEAD(, skiff_rc_buffer) held; /* by requests that have no operation */
    skiff_pending_t pending;
} skiff_rc_tx_t;

/* The receiving half. The records from tx.next.ring_ack up to head are read, and not yet erased. */
typedef struct {
    skiff_rc_header_t expected; /* the next sequence number, as an active message would bear it */
    skiff_rc_header_t last;     /* holds the peer's latest acknowledgements */
    skiff_ring_t ring;
    uint64_t *head;       /* where the next record will lie */
    uint64_t *calm_until; /* head may go so far with no wrap, erasing or credit message */
    uint64_t *erase_from; /* if head is so far, an idle poll erases what has been read */
    char *ring_base;      /* NULL without a ring */
    struct skiff_rc_conn *next_holder;
    uint64_t traffic; /* small messages in this period */
    struct ibv_mr *ring_mr;
    skiff_recv_pool_t *receives; /* NULL if it uses the shared queue */
    unsigned period;
    unsigned heard; /* small messages since it last had a ring, up to the threshold */
    unsigned quiet_periods;
    uint16_t controls; /* as in the sending half */
    bool revoked;
    bool awaits_hello; /* the peer has called through RDMA-CM, and that is its first message */
    bool refused;      /* the peer has broken the protocol, and nothing more of it is taken */
} skiff_rc_rx_t;

/* What the background thread works on. All of it is under the connection manager's lock. */
typedef struct {
    skiff_rc_handshake_t handshake;
    ucs_status_t status;
    char reason[200];
    int error;                  /* an errno value: what the last attempt ran into */
    struct skiff_rc_call *call; /* through RDMA-CM */
    bool listed;                /* in the table of peers */
    bool has_news;              /* on the list for the progress thread */
    ucs_list_link_t news_link;
    ucs_list_link_t timer_link; /* until it is established */
} skiff_rc_link_t;

typedef struct skiff_rc_conn {
    skiff_rc_rx_t rx;
    struct ibv_qp *qp; /* the background thread's until indexed; NULL once it has drained */
    skiff_rc_tx_t tx;

    skiff_rc_iface_t *iface;
    enum {
        SKIFF_RC_CONN_NEW, /* progress has not heard of it */
        SKIFF_RC_CONN_CONNECTING,
        SKIFF_RC_CONN_READY,
        SKIFF_RC_CONN_FAILED
    } state;
    bool indexed; /* by the number of its queue pair */
    bool waiting; /* on the interface's list of connections with work to retry */
    ucs_list_link_t waiting_link;
    ucs_list_link_t iface_link;
    ucs_list_link_t eps;

    /* A failure is reported only if it cost the user something: peers may leave at any time. */
    ucs_status_t status;
    bool lost;
    bool checked; /* the user has asked whether the peer lives, so its death alone is a loss */
    bool logged;
    bool peer_closed;
    char reason[200];
    skiff_deadline_t
        deadline; /* for the hello while it connects, and for the drain once it fails */

    skiff_rc_peer_t peer;
    skiff_rc_hello_t hello; /* the peer's; fixed once the queue pair is connected */
    uint32_t psn;
    skiff_rc_link_t link;
} skiff_rc_conn_t;

typedef struct {
    char text[160];
} skiff_rc_peer_name_t;

/* Any thread may call this one. It returns NULL if memory is short, and free() undoes it. */
skiff_rc_conn_t *skiff_rc_conn_create(skiff_rc_iface_t *iface, const skiff_rc_peer_t *peer);
skiff_rc_peer_name_t skiff_rc_conn_peer_name(const skiff_rc_conn_t *conn);

/* Learns what the background thread has done. Returns how many connections had news. */
unsigned skiff_rc_conns_update(skiff_rc_iface_t *iface);
skiff_rc_conn_t *skiff_rc_conn_find(skiff_rc_iface_t *iface, uint32_t qp_num);

/* Stops the connection. It runs no callback and frees nothing, so it is safe anywhere. */
void skiff_rc_conn_fail(skiff_rc_conn_t *conn, ucs_status_t status, const char *format, ...)
    UCS_F_PRINTF(3, 4);

/* Notes that a failure has cost the user an operation, and returns the failure's status. */
ucs_status_t skiff_rc_conn_lose(skiff_rc_conn_t *conn);

/* Has progress come back to the connection's control messages, pending requests and errors. */
void skiff_rc_conn_schedule(skiff_rc_conn_t *conn);
unsigned skiff_rc_conns_dispatch(skiff_rc_iface_t *iface);

/* close.c: frees what failed connections no longer need. */
void skiff_rc_conns_reap(skiff_rc_iface_t *iface, uint64_t now);

/* Says goodbye to all peers, waits a while for the device, and frees every connection. */
void skiff_rc_conns_close(skiff_rc_iface_t *iface);

#endif
