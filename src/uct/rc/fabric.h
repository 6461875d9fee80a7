/* Where InfiniBand and RoCE on one side, and iWARP on the other, differ in what RC promises. */
#ifndef SKIFF_RC_FABRIC_H
#define SKIFF_RC_FABRIC_H

#include "conn.h"

typedef struct {
    size_t max_rma;     /* the longest put or get */
    size_t min_read;    /* the shortest read that is safe; a shorter get is widened */
    size_t probe_size;  /* of the read that flushes a connection */
    size_t signal_size; /* a request from a send buffer is signalled if it has this many bytes */

    /* Whether a request that does not arrive always ends in an error completion. */
    bool reports_losses;

    /* Whether order.reads counts the reads that are outstanding. */
    bool counts_reads;

    /* The connection has come up. It sets order.arrived and order.read_limit. */
    void (*start)(skiff_rc_conn_t *conn);

    /* Has the next request wait for all earlier reads. */
    void (*fence_reads)(skiff_rc_conn_t *conn);

    /* Takes the completion of a request, and returns the number up to which all are now over. */
    uint64_t (*complete)(skiff_rc_conn_t *conn, const struct ibv_wc *wc, uint64_t number);

    /* Whether this error of a post means that the peer has hung up. */
    bool (*is_reset)(int error);

    /* Checks that need a clock, and whether a sleeping process has to be woken for them. */
    void (*watch)(skiff_rc_iface_t *iface, uint64_t now);
    bool (*needs_watch)(const skiff_rc_iface_t *iface);
} skiff_rc_fabric_t;

extern const skiff_rc_fabric_t skiff_rc_infiniband; /* and RoCE */
extern const skiff_rc_fabric_t skiff_rc_iwarp;

#endif
