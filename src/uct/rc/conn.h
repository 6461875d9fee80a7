/*
 * A connection: the one QP between two interfaces on one path. All endpoints to that peer on that
 * path share it, and it receives from the peer whether or not an endpoint leads there. UCP uses a
 * second path only for large messages, and only on links that one QP cannot fill.
 *
 *   NEW ---> CONNECTING ---> READY ---> FAILED ---> (its QP drains, and it is freed)
 *                 |                       ^
 *                 +-----------------------+
 *
 * The background thread makes a connection NEW. Only the thread that progresses moves it on.
 */
#ifndef SKIFF_RC_CONN_H
#define SKIFF_RC_CONN_H

#include "handshake.h"
#include "tx_state.h"

/* How long a failed QP may take to drain. A device that has itself failed completes nothing. */
#define SKIFF_RC_DRAIN_TIME SKIFF_SEC

typedef struct skiff_rc_iface skiff_rc_iface_t;

typedef struct {
    skiff_address_t port;
    skiff_rc_iface_addr_t iface;
    skiff_rc_listener_t listener; /* if we call it through RDMA-CM */
    uint8_t path;
} skiff_rc_peer_t;

/* The receiving end of a ring. The records from tx.flow.next.ring_ack to head await erasing. */
typedef struct {
    char *head;                 /* where the next record will lie */
    char *erase_limit;          /* head may go so far with no wrap, erasing or credit message */
    char *idle_erase;           /* if head is so far, an idle poll erases what has been read */
    skiff_ring_t ring;          /* the shape that a ring for this peer has, or would have */
    struct skiff_rc_conn *next; /* in the interface's list of rings */
    char *base;                 /* NULL without a ring */
    struct skiff_rc_ring_memory *memory;
    bool revoked;
} skiff_rc_reader_t;

/* How much a peer sends, which decides whether it has a ring. Only short messages count. */
typedef struct {
    uint64_t in_period;
    unsigned period;
    unsigned since_ring; /* since it last had one, up to the threshold */
    unsigned quiet_periods;
} skiff_rc_traffic_t;

/* The receiving half. */
typedef struct {
    skiff_rc_header_t expected; /* the next sequence number, as an active message would bear it */
    skiff_rc_header_t last;     /* holds the peer's latest acknowledgements */
    unsigned window;            /* messages by send/receive that the peer may have unread here */
    skiff_rc_reader_t reader;
    skiff_rc_traffic_t traffic;
    skiff_recv_pool_t *receives; /* NULL if it uses the SRQ */
    uint16_t controls;           /* as in the sending half */
    bool awaits_hello;           /* the peer has connected through RDMA-CM, and sends that first */
    bool refused;                /* the peer has broken the protocol, and is not heard any more */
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
    ucs_list_link_t iface_link;
    ucs_list_link_t eps;

    /* Its place among the peers that share the SRQ's credits. */
    struct {
        ucs_list_link_t link; /* empty while it has only the least window */
        uint64_t returned_at; /* the interface's count of receives, at its last credit message */
    } busy;

    /* A flush of the whole interface waits for this request, once wanted is clear. */
    struct {
        bool wanted;
        uint64_t target;
    } flush;

    /* A failure is reported only if it cost the user something: peers may leave at any time. */
    ucs_status_t status;
    bool lost;
    bool ops_fail; /* one of the user's requests has failed, and so do all behind it */
    bool checked;  /* the user has asked whether the peer lives, so its death alone is a loss */
    bool deferred_ended; /* the transport's own operations have left the pending queue */
    bool logged;
    bool peer_closed;
    char reason[200];

    /* For the hello while it connects, and for the drain once it has failed. */
    skiff_deadline_t deadline;
    unsigned silent_timeouts; /* since the last completion; counted on iWARP */

    skiff_rc_peer_t peer;
    skiff_rc_hello_t hello; /* the peer's; fixed once the queue pair is connected */
    uint32_t psn;
    uint8_t first_window; /* in this end's hello */
    skiff_rc_link_t link;
    uint64_t ud_peer; /* the id by which the hybrid knows the peer */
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

/* Sends CLOSE to all peers, waits a while for the device, and frees every connection. */
void skiff_rc_conns_close(skiff_rc_iface_t *iface);

#endif
