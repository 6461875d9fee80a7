/* The skiff_mc interface that all of this process's groups share, opened through public UCT. */
#ifndef SKIFF_MPI_PORT_H
#define SKIFF_MPI_PORT_H

#include "uct/skiff.h"

typedef struct {
    uct_iface_h iface;
    size_t max_packet;
    uct_md_h md;
    uct_worker_h worker;
    ucs_async_context_t *async;
} skiff_mc_port_t;

/* device is a name such as mlx5_0:1. A failure leaves port zeroed. */
ucs_status_t skiff_mc_port_open(skiff_mc_port_t *port, const char *device);
void skiff_mc_port_close(skiff_mc_port_t *port);

#endif
