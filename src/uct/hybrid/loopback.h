/*
 * An RC QP that is connected to itself. Through it the device, and not the processor, carries out
 * the puts, gets and atomics that have come over UD. So the device checks their keys, and they are
 * atomic against those of promoted peers. Each call waits for its completion.
 */
#ifndef SKIFF_HYBRID_LOOPBACK_H
#define SKIFF_HYBRID_LOOPBACK_H

#include "uct/verbs/port.h"
#include "wire.h"

/* It starts zeroed but for its port, and is set up when it is first used. */
typedef struct {
    const skiff_port_t *port;
    struct ibv_cq *cq;
    struct ibv_qp *qp;
    struct ibv_mr *scratch;
} skiff_loopback_t;

void skiff_loopback_cleanup(skiff_loopback_t *loopback);

/* Each logs its failure, and then returns false or NULL. header names the target's memory. */
bool skiff_loopback_write(skiff_loopback_t *loopback, const skiff_hybrid_header_t *header,
                          struct ibv_sge data);

/* Returns the bytes, which last until the next call. */
const void *skiff_loopback_read(skiff_loopback_t *loopback, const skiff_hybrid_header_t *header,
                                size_t length);
bool skiff_loopback_atomic(skiff_loopback_t *loopback, const skiff_hybrid_request_t *request,
                           uint64_t *old);

#endif
