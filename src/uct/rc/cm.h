/*
 * The connection manager: runs handshakes, on UCX's background thread. It creates and
 * connects queue pairs, and leaves word for the thread that progresses the interface. It touches
 * nothing else that this thread owns, so the data path takes no lock.
 */
#ifndef SKIFF_RC_CM_H
#define SKIFF_RC_CM_H

#include "conn.h"
#include "uct/skiff.h"
#include "uct/verbs/datagram.h"
#include "uct/verbs/ip.h"

#include <rdma/rdma_cma.h>
#include <ucs/datastruct/khash.h>

#include <pthread.h>

KHASH_MAP_INIT_INT64(skiff_rc_peers, skiff_rc_conn_t *)

typedef struct {
    struct rdma_event_channel *channel;
    struct rdma_cm_id *listener;
    skiff_sockaddr_t source;
    skiff_rc_listener_t address;
    struct ibv_mr *hellos; /* the caller's first message: with the whole window, or the least */
    ucs_list_link_t calls;
} skiff_rc_rdmacm_t;

typedef struct {
    atomic_bool has_news;
    const struct skiff_rc_cm_method *method;
    int method_fd;
    skiff_rc_hello_t hello; /* what all of this interface's hellos have in common */
    int timer_fd;
    int news_fd; /* readable after news, for a process that sleeps */

    pthread_mutex_t lock; /* for all below, and each connection's link */
    union {
        skiff_datagram_t datagram;
        skiff_rc_rdmacm_t rdmacm;
    };
    khash_t(skiff_rc_peers) peers;
    ucs_list_link_t unfinished;
    ucs_list_link_t news;
    uint32_t incarnation;
    uint64_t now;  /* the handshakes' clock, which stands still while this process works on them */
    uint64_t busy; /* how long it has stood still */
    unsigned receivers; /* connections that have receives of their own */
    uint64_t resends;
    uint64_t foreign;
} skiff_rc_cm_t;

/* A connection's link at one moment. */
typedef struct {
    skiff_rc_conn_t *conn;
    bool has_qp;
    bool established;
    ucs_status_t status; /* after an error, link.reason does not change */
} skiff_rc_news_t;

/* Sets up what cannot fail, and what the cleanup needs. */
void skiff_rc_cm_init(skiff_rc_cm_t *cm);
ucs_status_t skiff_rc_cm_start(skiff_rc_iface_t *iface);
void skiff_rc_cm_stop(skiff_rc_cm_t *cm);
void skiff_rc_cm_cleanup(skiff_rc_iface_t *iface);

/* skiff_rc_iface_grow(), for a caller that does not hold the lock. */
ucs_status_t skiff_rc_cm_grow(skiff_rc_iface_t *iface);

/* Finds the connection to a peer, or starts one. */
ucs_status_t skiff_rc_cm_connect(skiff_rc_iface_t *iface, const skiff_rc_peer_t *peer,
                                 skiff_rc_conn_t **conn_p);

/* A message has arrived, which ends the handshake even if its last packet was lost. */
void skiff_rc_cm_confirm(skiff_rc_conn_t *conn);

/* Hides the connection from the background thread, so that a new one can take its place. */
void skiff_rc_cm_forget(skiff_rc_conn_t *conn);

bool skiff_rc_cm_next_news(skiff_rc_cm_t *cm, skiff_rc_news_t *news);
void skiff_rc_cm_count(skiff_rc_cm_t *cm, skiff_counters_t *counters);

#endif
