/* Connecting by hellos over a UD queue pair. */
#include "cm_method.h"
#include "qp.h"
#include "uct/verbs/error.h"

_Static_assert(sizeof(skiff_rc_hello_t) <= SKIFF_DATAGRAM_MAX, "a hello is one packet");

static bool ud_prepare(skiff_rc_conn_t *conn)
{
    struct ibv_qp *qp;
    ucs_status_t status = skiff_rc_qp_create(conn, &qp);

    if (status != UCS_OK || (status = skiff_rc_qp_assign(conn, qp)) != UCS_OK) {
        skiff_rc_cm_fail_setup(conn, status);
    }
    return status == UCS_OK;
}

static bool ud_call(skiff_rc_conn_t *conn)
{
    skiff_rc_hello_t hello;

    if (conn->qp == NULL && !ud_prepare(conn)) {
        return false;
    }
    hello = skiff_rc_cm_hello(conn);
    conn->link.error = skiff_datagram_send(&conn->iface->cm.datagram, &conn->peer.port,
                                           conn->peer.iface.qp_num, &hello, sizeof(hello));
    return true;
}

static void ud_refuse(skiff_rc_cm_t *cm, const skiff_rc_hello_t *hello, enum skiff_rc_refusal why)
{
    skiff_rc_hello_t refusal = skiff_rc_cm_refusal(cm, hello, why);

    skiff_datagram_send(&cm->datagram, &hello->address, hello->from.qp_num, &refusal,
                        sizeof(refusal));
}

static void ud_advance(skiff_rc_conn_t *conn, const skiff_rc_hello_t *hello)
{
    skiff_rc_handshake_t *handshake = &conn->link.handshake;
    enum skiff_rc_level before = handshake->level;

    if (before == SKIFF_RC_CREATED) {
        ucs_status_t status;

        conn->hello = *hello;
        conn->peer.port = hello->address; /* ours may be RDMA-CM's, with another GID or MTU */
        status = skiff_rc_qp_connect(conn, NULL);
        if (status != UCS_OK && status != UCS_ERR_NO_RESOURCE) {
            ud_refuse(&conn->iface->cm, hello, SKIFF_RC_REFUSED_RESOURCES);
            skiff_rc_cm_fail_setup(conn, status);
        }
        if (status != UCS_OK) {
            return;
        }
    }
    if (skiff_rc_handshake_advance(handshake, hello)) {
        ud_call(conn);
    }
    if (handshake->level == SKIFF_RC_ESTABLISHED && before != SKIFF_RC_ESTABLISHED) {
        skiff_rc_cm_stop_timer(conn);
        skiff_rc_cm_announce(conn);
    }
}

static void ud_accept(skiff_rc_iface_t *iface, skiff_rc_conn_t *old, const skiff_rc_hello_t *hello)
{
    skiff_rc_peer_t peer = {.port = hello->address, .iface = hello->from, .path = hello->path};
    skiff_rc_conn_t *conn;

    skiff_rc_cm_supersede(old);
    conn = skiff_rc_cm_create(iface, &peer, true);
    if (conn != NULL && ud_prepare(conn)) {
        ud_advance(conn, hello);
    } else {
        ud_refuse(&iface->cm, hello, SKIFF_RC_REFUSED_RESOURCES);
    }
}

static void ud_receive(void *arg, const void *data, size_t length)
{
    skiff_rc_iface_t *iface = arg;
    skiff_rc_cm_t *cm = &iface->cm;
    enum skiff_rc_verdict verdict;
    skiff_rc_hello_t hello;
    skiff_rc_conn_t *conn;

    if (!skiff_rc_hello_parse(data, length, &hello) ||
        skiff_port_obstacle(&iface->super.port, &hello.address) != NULL ||
        (hello.refusal != SKIFF_RC_REFUSED_NOTHING && hello.to_id != cm->hello.from.id)) {
        ucs_debug("skiff: %s: dropped a foreign packet of %zu bytes", iface->super.port.name,
                  length);
        cm->foreign++;
        return;
    }
    if (hello.refusal == SKIFF_RC_REFUSED_NOTHING &&
        skiff_rc_cm_check_hello(cm, &hello) != SKIFF_RC_REFUSED_NOTHING) {
        ud_refuse(cm, &hello, skiff_rc_cm_check_hello(cm, &hello));
        return;
    }

    conn = skiff_rc_cm_find(cm, hello.from.id, hello.path);
    verdict = skiff_rc_handshake_judge(conn != NULL ? &conn->link.handshake : NULL, &hello);
    if (verdict == SKIFF_RC_START && iface->peer_enters == NULL) {
        ud_accept(iface, conn, &hello);
    } else if (verdict == SKIFF_RC_STALE) {
        ud_refuse(cm, &hello, SKIFF_RC_REFUSED_STALE);
    } else if (conn != NULL && verdict == SKIFF_RC_ADVANCE) {
        ud_advance(conn, &hello);
    } else if (conn != NULL && verdict == SKIFF_RC_REFUSED) {
        skiff_rc_cm_refused(conn, &hello);
    }
}

static void ud_drain(skiff_rc_iface_t *iface)
{
    skiff_datagram_drain(&iface->cm.datagram, ud_receive, iface);
}

static ucs_status_t ud_open(skiff_rc_iface_t *iface, int *fd_p)
{
    skiff_rc_cm_t *cm = &iface->cm;
    ucs_status_t status = skiff_datagram_init(&cm->datagram, &iface->super.port);

    if (status == UCS_OK) {
        cm->hello.from.qp_num = cm->datagram.udqp.qp->qp_num;
        *fd_p = skiff_datagram_fd(&cm->datagram);
    }
    return status;
}

static void ud_close(skiff_rc_iface_t *iface)
{
    skiff_datagram_cleanup(&iface->cm.datagram);
}

/* The peer learns of it from its next message, or from a new hello. */
static void ud_hang_up(skiff_rc_conn_t *conn)
{
    (void)conn;
}

const skiff_rc_cm_method_t skiff_rc_by_ud = {ud_open, ud_close, ud_drain, ud_call, ud_hang_up};
