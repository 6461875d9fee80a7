#include "datagram.h"

#include "error.h"

#define SKIFF_DATAGRAM_QKEY 0x00736b66 /* "skf" */

ucs_status_t skiff_datagram_init(skiff_datagram_t *datagram, const skiff_port_t *port)
{
    unsigned longest = skiff_udqp_longest_queue(port->md);
    const skiff_udqp_params_t params = {.qkey = SKIFF_DATAGRAM_QKEY,
                                        .sends = ucs_min(longest, SKIFF_DATAGRAM_SENDS),
                                        .receives = ucs_min(longest, SKIFF_DATAGRAM_RECEIVES),
                                        .mtu = SKIFF_UDQP_ANY_MTU,
                                        .starts_small = true};
    ucs_status_t status = skiff_udqp_init(&datagram->udqp, port, &params);

    datagram->port = port;
    datagram->slots = params.sends;
    if (status != UCS_OK || (status = skiff_cq_arm(&datagram->udqp.cq)) != UCS_OK) {
        return status;
    }
    return skiff_region_create(port->md, (size_t)SKIFF_DATAGRAM_SENDS * SKIFF_DATAGRAM_MAX, 0,
                               UCS_LOG_LEVEL_ERROR, "handshakes", &datagram->sends);
}

void skiff_datagram_cleanup(skiff_datagram_t *datagram)
{
    skiff_udqp_cleanup(&datagram->udqp);
    for (unsigned i = 0; i < SKIFF_DATAGRAM_ROUTES; i++) {
        if (datagram->routes[i].ah != NULL) {
            ibv_destroy_ah(datagram->routes[i].ah);
        }
    }
    skiff_region_destroy(datagram->sends);
}

/* A new route takes the place of the one that has been idle longest. NULL comes with errno set. */
static skiff_datagram_route_t *route_get(skiff_datagram_t *datagram, const skiff_address_t *address)
{
    struct ibv_ah_attr attr = skiff_port_route(datagram->port, address);
    skiff_datagram_route_t *oldest = NULL;

    for (unsigned i = 0; i < SKIFF_DATAGRAM_ROUTES; i++) {
        skiff_datagram_route_t *route = &datagram->routes[i];

        if (route->ah != NULL && memcmp(&route->address, address, sizeof(*address)) == 0) {
            return route;
        }
        if (route->sends == 0 && (oldest == NULL || route->last_send < oldest->last_send)) {
            oldest = route;
        }
    }
    assert(oldest != NULL);
    if (oldest->ah != NULL) {
        ibv_destroy_ah(oldest->ah);
    }
    *oldest = (skiff_datagram_route_t){.address = *address,
                                       .ah = ibv_create_ah(datagram->port->md->pd, &attr)};
    return oldest->ah != NULL ? oldest : NULL;
}

int skiff_datagram_send(skiff_datagram_t *datagram, const skiff_address_t *address, uint32_t qp_num,
                        const void *data, size_t length)
{
    unsigned slot = datagram->next_send % datagram->slots;
    char *buffer = (char *)datagram->sends->addr + (size_t)slot * SKIFF_DATAGRAM_MAX;
    struct ibv_sge sge = {(uintptr_t)buffer, length, datagram->sends->lkey};
    struct ibv_send_wr wr = {.wr_id = slot,
                             .sg_list = &sge,
                             .num_sge = 1,
                             .opcode = IBV_WR_SEND,
                             .send_flags = IBV_SEND_SIGNALED,
                             .wr.ud = {.remote_qpn = qp_num, .remote_qkey = SKIFF_DATAGRAM_QKEY}};
    struct ibv_send_wr *bad;
    skiff_datagram_route_t *route;
    int error;

    if (datagram->in_flight[slot] != NULL) {
        return EAGAIN;
    }
    route = route_get(datagram, address);
    if (route == NULL) {
        return errno;
    }

    memcpy(buffer, data, length);
    wr.wr.ud.ah = route->ah;
    error = ibv_post_send(datagram->udqp.qp, &wr, &bad);
    if (error == 0) {
        datagram->in_flight[slot] = route;
        route->sends++;
        route->last_send = ++datagram->next_send;
    }
    return error;
}

void skiff_datagram_drain(skiff_datagram_t *datagram, skiff_datagram_handler_t handler, void *arg)
{
    while (skiff_cq_has_backlog(&datagram->udqp.cq) ||
           skiff_cq_arm(&datagram->udqp.cq) == UCS_ERR_BUSY) {
        struct ibv_wc wc = skiff_cq_take(&datagram->udqp.cq);

        if (wc.status != IBV_WC_SUCCESS && wc.status != IBV_WC_WR_FLUSH_ERR) {
            ucs_error(
                "skiff: a handshake packet on %s ended in %s, and no further connection can be "
                "made; see the kernel's log",
                datagram->port->name, ibv_wc_status_str(wc.status));
        }
        if (wc.wr_id < SKIFF_DATAGRAM_SENDS) {
            datagram->in_flight[wc.wr_id]->sends--;
            datagram->in_flight[wc.wr_id] = NULL;
            continue;
        }
        if (wc.status == IBV_WC_SUCCESS && wc.byte_len >= sizeof(struct ibv_grh)) {
            handler(arg, skiff_udqp_data(&wc), skiff_udqp_length(&wc));
        }
        if (wc.status != IBV_WC_WR_FLUSH_ERR) { /* it would only be flushed again */
            skiff_recv_pool_put(&datagram->udqp.receives, wc.wr_id);
        }
    }
}
