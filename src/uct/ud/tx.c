#include "tx.h"

#include "uct/verbs/error.h"

/* A signalled request's wr_id has the count of posts on top, and a resent packet's offset below. */
#define SKIFF_UD_WR_RESENT 2

#define SKIFF_UD_ROUTE_TRIES 7 /* at least, however long they take */

void skiff_ud_tx_init(skiff_ud_iface_t *iface)
{
    iface->tx.reserve = iface->config.tx_buffers / 4;
    iface->tx.end = iface->config.tx_queue_len;
    iface->tx.signal_interval =
        skiff_md_signals_all(iface->super.port.md) ? 1 : iface->config.tx_queue_len / 4;
    iface->tx.until_signal = iface->tx.signal_interval;
    iface->tx.wr = (struct ibv_send_wr){.wr_id = SKIFF_UD_WR_SEND,
                                        .sg_list = &iface->tx.sge,
                                        .num_sge = 1,
                                        .opcode = IBV_WR_SEND,
                                        .wr.ud.remote_qkey = SKIFF_UD_QKEY};
}

ucs_status_t skiff_ud_tx_register(skiff_ud_iface_t *iface)
{
    const skiff_port_t *port = &iface->super.port;
    ucs_status_t status = UCS_OK;

    if (iface->tx.controls == NULL) {
        status =
            skiff_region_create(port->md, iface->config.tx_queue_len * sizeof(skiff_ud_control_t),
                                0, UCS_LOG_LEVEL_ERROR, "acknowledgements", &iface->tx.controls);
    }
    if (status == UCS_OK) {
        status =
            skiff_send_pool_init(&iface->tx.buffers, port->md, iface->config.tx_buffers,
                                 sizeof(skiff_ud_packet_t) + skiff_address_mtu(&port->address), 0);
    }
    if (status == UCS_OK) {
        iface->tx.sge.lkey = iface->tx.buffers.mr->lkey;
    }
    return status;
}

void skiff_ud_tx_cleanup(skiff_ud_iface_t *iface)
{
    skiff_region_destroy(iface->tx.controls);
    skiff_region_destroy(iface->tx.buffers.mr);
}

static void peer_break(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
{
    skiff_ud_peer_fail(iface, peer, UCS_ERR_IO_ERROR);
}

void skiff_ud_break(skiff_ud_iface_t *iface)
{
    iface->broken = true;
    skiff_ud_peers_visit(iface, peer_break);
}

void skiff_ud_tx_refused(skiff_ud_iface_t *iface, int error)
{
    skiff_log_call(UCS_LOG_LEVEL_ERROR, error, "post a packet on %s", iface->super.port.name);
    skiff_ud_break(iface);
}

int skiff_ud_tx_post_signalled(skiff_ud_iface_t *iface, const skiff_ud_packet_t *resent)
{
    struct ibv_send_wr wr = iface->tx.wr;
    struct ibv_send_wr *bad;

    wr.send_flags |= IBV_SEND_SIGNALED;
    wr.wr_id |= (uint64_t)iface->tx.posted << 32;
    if (resent != NULL) {
        wr.wr_id |=
            ((uintptr_t)resent - (uintptr_t)iface->tx.buffers.mr->addr) | SKIFF_UD_WR_RESENT;
    }
    iface->tx.until_signal = iface->tx.signal_interval;
    return ibv_post_send(iface->udqp.qp, &wr, &bad);
}

void skiff_ud_tx_complete(skiff_ud_iface_t *iface, uint64_t wr_id)
{
    size_t offset = (uint32_t)wr_id & ~(SKIFF_UD_WR_SEND | SKIFF_UD_WR_RESENT);
    skiff_ud_packet_t *packet = UCS_PTR_BYTE_OFFSET(iface->tx.buffers.mr->addr, offset);

    /* Where every send is signalled, the completions may come in any order. */
    iface->tx.end = iface->tx.signal_interval == 1
                        ? iface->tx.end + 1
                        : (uint32_t)(wr_id >> 32) + iface->config.tx_queue_len;
    if ((wr_id & SKIFF_UD_WR_RESENT) != 0 && --packet->resends == 0 && packet->acknowledged) {
        packet->acknowledged = false;
        skiff_send_pool_put(&iface->tx.buffers, packet);
    }
    if (iface->tx.abandoned != NULL && (int32_t)((wr_id >> 32) - iface->tx.abandoned_at) > 0) {
        skiff_ud_tx_release(iface, iface->tx.abandoned);
        iface->tx.abandoned = NULL;
        iface->tx.abandoned_count = 0;
    }
}

void skiff_ud_tx_abandon(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer, skiff_ud_packet_t *list)
{
    if (list == NULL) {
        return;
    }
    while (list != NULL) {
        skiff_ud_packet_t *packet = list;

        list = packet->next;
        packet->next = iface->tx.abandoned;
        iface->tx.abandoned = packet;
        iface->tx.abandoned_count++;
    }
    iface->tx.abandoned_at = iface->tx.posted;
    iface->tx.until_signal = 1; /* this, or the next packet if there is no slot */
    skiff_ud_tx_control(iface, peer, SKIFF_UD_RESET, NULL);
}

/*
 * On Ethernet an address handle needs the neighbour's MAC, and when a large job starts the answer
 * may be lost. mlx4's provider asks by itself, and then leaves errno at whatever it last met.
 */
static bool route_error_may_pass(const skiff_port_t *port, int error)
{
    return error == ETIMEDOUT || error == EHOSTUNREACH ||
           (port->attr.link_layer == IBV_LINK_LAYER_ETHERNET && error != EINVAL &&
            error != EOPNOTSUPP && error != ENOMEM && error != ENETUNREACH);
}

static bool route_make(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
{
    const skiff_port_t *port = &iface->super.port;
    struct ibv_ah_attr attr = skiff_port_route(port, &peer->route->address);
    int error;

    peer->route->ah = ibv_create_ah(port->md->pd, &attr);
    if (peer->route->ah != NULL) {
        return true;
    }
    error = errno;
    peer->since = peer->unroutable != 0 ? peer->since : skiff_ud_now();
    peer->unroutable += peer->unroutable < SKIFF_UD_ROUTE_TRIES;
    iface->has_news = true; /* so that what is pending tries again */
    if (!route_error_may_pass(port, error) ||
        (peer->unroutable == SKIFF_UD_ROUTE_TRIES &&
         skiff_ud_now() - peer->since >= iface->limits.patience)) {
        skiff_log_call(UCS_LOG_LEVEL_ERROR, error,
                       "find a route from %s to %s (check the link, and UCX_SKIFF_GID_INDEX)",
                       port->name, skiff_address_text(&peer->route->address).text);
        skiff_ud_peer_fail(iface, peer, UCS_ERR_UNREACHABLE);
    }
    return false;
}

bool skiff_ud_tx_control(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer, enum skiff_ud_type type,
                         const skiff_ud_probe_t *probe)
{
    skiff_ud_control_t *control = iface->tx.controls->addr;
    int error;

    if (!skiff_ud_tx_has_slot(iface) || iface->broken ||
        (peer->route->ah == NULL && (peer->status != UCS_OK || !route_make(iface, peer)))) {
        return false;
    }
    iface->tx.last_control = (iface->tx.last_control + 1) % iface->config.tx_queue_len;
    control += iface->tx.last_control;
    *control =
        (skiff_ud_control_t){.header = {.word = skiff_ud_link(iface->address.id, peer->id) | type,
                                        .seq = peer->window.next_seq}};
    if (probe != NULL) {
        control->probe = *probe;
    }
    skiff_ud_window_describe(&peer->window, control);
    if (type == SKIFF_UD_HELLO) {
        control->from.iface = iface->address;
        control->from.port = iface->super.port.address;
    }

    skiff_ud_tx_prepare(iface, peer, control, sizeof(*control));
    iface->tx.sge.lkey = iface->tx.controls->lkey;
    error =
        type == SKIFF_UD_CLOSE ? skiff_ud_tx_post_signalled(iface, NULL) : skiff_ud_tx_post(iface);
    iface->tx.sge.lkey = iface->tx.buffers.mr->lkey;
    iface->counters.control_sent++;
    if (error != 0) {
        skiff_ud_tx_refused(iface, error);
    }
    return error == 0;
}

bool skiff_ud_tx_probe(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
{
    skiff_ud_probe_t probe = skiff_ud_window_probe(&peer->window, skiff_ud_now());

    return skiff_ud_tx_control(iface, peer, peer->knows_us ? SKIFF_UD_PROBE : SKIFF_UD_HELLO,
                               &probe);
}

void skiff_ud_tx_open(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
{
    if (iface->broken) {
        peer_break(iface, peer);
    } else if (peer->status == UCS_OK) {
        peer->open = skiff_ud_tx_probe(iface, peer);
    }
}

/* What finds no slot now is resent after the next probe. */
void skiff_ud_tx_resend_lost(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer)
{
    skiff_ud_packet_t *packet = NULL;

    while (skiff_ud_tx_has_slot(iface) &&
           (packet = skiff_ud_window_next_lost(&peer->window, packet)) != NULL) {
        int error;

        /* One byte changes, so a request that is still reading sees a good packet either way. */
        skiff_ud_tx_header(packet)->word |= SKIFF_UD_ASK;
        skiff_ud_window_stamp(&peer->window, packet);
        skiff_ud_tx_prepare(iface, peer, skiff_ud_tx_header(packet), packet->length);
        error = skiff_ud_tx_post_signalled(iface, packet);
        if (error != 0) {
            skiff_ud_tx_refused(iface, error);
            return;
        }
        packet->resends++;
        iface->counters.ud_resent++;
    }
}
