/* The verbs side of a connection: its queue pair, and its receives if they are its own. */
#ifndef SKIFF_RC_QP_H
#define SKIFF_RC_QP_H

#include "iface.h"

/* The attributes that each of the two changes of state takes. */
#define SKIFF_RC_TO_RTR                                                                            \
    (IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |                \
     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define SKIFF_RC_TO_RTS                                                                            \
    (IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |         \
     IBV_QP_MAX_QP_RD_ATOMIC)

/* Sets up the thread domain of all the queue pairs, if they are to have one. */
ucs_status_t skiff_rc_qp_domain_init(skiff_rc_iface_t *iface);
void skiff_rc_qp_domain_cleanup(skiff_rc_iface_t *iface);

/* Finds out how much inline data a request can have. */
ucs_status_t skiff_rc_qp_find_limits(skiff_rc_iface_t *iface);

/* RDMA reads and atomics that a peer may have outstanding here, and those that we may at a peer. */
uint8_t skiff_rc_qp_reads(const skiff_rc_iface_t *iface);
uint8_t skiff_rc_qp_depth(const skiff_rc_iface_t *iface, uint8_t peer_reads);

/* Nothing is posted to it yet, so any thread may destroy it again. *qp_p is NULL on failure. */
ucs_status_t skiff_rc_qp_create(const skiff_rc_conn_t *conn, struct ibv_qp **qp_p);
void skiff_rc_qp_destroy(struct ibv_qp *qp);

/* Returns a QP that is connected to itself, or NULL with errno set. */
struct ibv_qp *skiff_rc_qp_create_loopback(const skiff_rc_iface_t *iface);

/* Makes it the connection's for good, even on failure. Both are under the manager's lock. */
ucs_status_t skiff_rc_qp_assign(skiff_rc_conn_t *conn, struct ibv_qp *qp);
void skiff_rc_qp_release(skiff_rc_conn_t *conn);

/*
 * Connects to the other end of id or, if that is NULL, to the queue pair in conn->hello. The latter
 * may answer UCS_ERR_NO_RESOURCE, and can then be tried again.
 */
ucs_status_t skiff_rc_qp_connect(skiff_rc_conn_t *conn, struct rdma_cm_id *id);
struct rdma_conn_param skiff_rc_qp_param(const skiff_rc_iface_t *iface, const struct ibv_qp *qp,
                                         uint8_t peer_reads, const void *data, size_t length);

/* All that is posted ends with an error. Any thread may. */
void skiff_rc_qp_stop(struct ibv_qp *qp);

#endif
