/* The settings of skiff_rc. */
#ifndef SKIFF_RC_SETTINGS_H
#define SKIFF_RC_SETTINGS_H

#include "ring.h"
#include "uct/verbs/port.h"

#define SKIFF_RC_MAX_INLINE 1024
#define SKIFF_RC_SRQ_PARTS  8 /* the SRQ may grow to so many times its first size */

enum skiff_rc_connect {
    SKIFF_RC_CONNECT_AUTO,
    SKIFF_RC_CONNECT_UD,
    SKIFF_RC_CONNECT_RDMACM
};

typedef struct {
    skiff_port_config_t super;
    enum skiff_rc_connect connect;
    int fast_path;
    size_t ring_size;
    size_t ring_max_length;
    unsigned max_rings;
    unsigned ring_threshold;
    double ring_idle;
    size_t segment_size;
    unsigned long window;
    unsigned long rx_queue_len;
    unsigned long max_peers;
    unsigned long tx_queue_len;
    unsigned tx_buffers;
    size_t tx_inline;
    ucs_ternary_auto_value_t thread_domain;
    ucs_ternary_auto_value_t direct;
    double timeout;
    unsigned retry_count;
    double connect_timeout;
    double linger;

    /* These follow from the device. */
    unsigned own_receives;  /* of each connection; 0 if they share a queue */
    unsigned least_window;  /* that of a quiet peer; the whole, if windows are fixed */
    unsigned most_receives; /* of the shared queue; a multiple of rx_queue_len */
    unsigned budget;        /* send queue slots in use, on all connections */
    unsigned cq_size;
} skiff_rc_config_t;

extern ucs_config_field_t skiff_rc_config_table[];

/* Fills in what is auto. Logs every value that is out of range, or more than the device can do. */
ucs_status_t skiff_rc_config_check(skiff_rc_config_t *config, const skiff_port_t *port, bool mlx5);

/* The shape of a ring that this process grants, under one framing or the other. */
void skiff_rc_config_ring(const skiff_rc_config_t *config, bool ordered, bool direct,
                          skiff_ring_t *ring);

/* Through RDMA-CM a hello is sent on the connection itself, outside all other counts. */
static inline unsigned skiff_rc_config_hellos(const skiff_rc_config_t *config)
{
    return config->connect == SKIFF_RC_CONNECT_RDMACM;
}

static inline size_t skiff_rc_config_receive_size(const skiff_rc_config_t *config)
{
    return sizeof(skiff_rc_header_t) + config->segment_size;
}

#endif
