/*
 * Connecting through RDMA-CM. The queue pairs are our own: librdmacm would make them only in a
 * device context of its own, where the user's memory is not registered.
 */
#include "cm_method.h"
#include "qp.h"
#include "uct/verbs/error.h"
#include "uct/verbs/trial.h"
#include "uct/verbs/wakeup.h"

#include <stdlib.h>

#define SKIFF_RC_RESOLVE_MSEC 2000
#define SKIFF_RC_BACKLOG      1024
#define SKIFF_RC_LISTEN_TRIES 16

#define SKIFF_RC_NO_LISTENER 8 /* InfiniBand's reason for a rejection */

/* One attempt to connect, in either direction. */
typedef struct skiff_rc_call {
    ucs_list_link_t link;
    skiff_rc_conn_t *conn; /* NULL if that has no more use for it */
    struct rdma_cm_id *id;
    struct ibv_qp *qp; /* from our request until its answer */
    bool unsettled;    /* on iWARP, destroying it would block until its next event */
    skiff_rc_request_t request;
    struct rdma_conn_param param;
    bool has_connect_thread;
    pthread_t connect_thread;
    atomic_int connect_error;
} skiff_rc_call_t;

/* An IP address in IPv6's form. */
typedef struct {
    uint8_t bytes[16];
} ip_t;

static ip_t listener_ip(const skiff_rc_listener_t *listener)
{
    size_t length = skiff_rc_listener_size(listener) - offsetof(skiff_rc_listener_t, ip);
    ip_t ip = {{[10] = 0xff, [11] = 0xff}};

    memcpy(ip.bytes + sizeof(ip) - length, listener->ip, length);
    return ip;
}

static skiff_rc_listener_t listener_at(const skiff_sockaddr_t *address, uint16_t port)
{
    skiff_rc_listener_t listener = {.port = port,
                                    .ip_length = address->any.sa_family == AF_INET ? 4 : 16};
    ip_t ip;

    skiff_sockaddr_ip(&address->any, ip.bytes);
    memcpy(listener.ip, ip.bytes + sizeof(ip) - listener.ip_length, listener.ip_length);
    return listener;
}

static skiff_rc_call_t *call_create(skiff_rc_conn_t *conn, struct rdma_cm_id *id)
{
    skiff_rc_call_t *call = malloc(sizeof(*call));

    if (call != NULL) {
        *call = (skiff_rc_call_t){.conn = conn, .id = id};
        id->context = conn->link.call = call;
        ucs_list_add_tail(&conn->iface->cm.rdmacm.calls, &call->link);
    }
    return call;
}

static void call_join(skiff_rc_call_t *call)
{
    if (call->has_connect_thread) {
        pthread_join(call->connect_thread, NULL);
        call->has_connect_thread = false;
    }
}

static void call_destroy(skiff_rc_call_t *call)
{
    if (call->conn != NULL) {
        call->conn->link.call = NULL;
    }
    ucs_list_del(&call->link);
    call_join(call);
    rdma_destroy_id(call->id);
    skiff_rc_qp_destroy(call->qp);
    free(call);
}

static void rdmacm_hang_up(skiff_rc_conn_t *conn)
{
    skiff_rc_call_t *call = conn->link.call;

    if (call != NULL && call->unsettled) {
        call->conn = NULL;
        conn->link.call = NULL;
    } else if (call != NULL) {
        call_destroy(call);
    }
}

/* Unless nobody listens there, the timer calls again until the time is up. */
static void call_fail(skiff_rc_call_t *call, int error)
{
    skiff_rc_conn_t *conn = call->conn;

    call_destroy(call);
    if (conn != NULL && error == ECONNREFUSED) {
        skiff_rc_cm_fail(conn, UCS_ERR_CONNECTION_RESET,
                         "it does not listen at %s, port %u: it has ended or closed its interface, "
                         "or a firewall is in the way",
                         skiff_ip_text(listener_ip(&conn->peer.listener).bytes).text,
                         ntohs(conn->peer.listener.port));
    } else if (conn != NULL) {
        conn->link.error = error;
    }
}

static int id_set_class(struct rdma_cm_id *id, const skiff_port_t *port)
{
    uint8_t tos = port->traffic_class;

    return tos != 0 ? rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos))
                    : 0;
}

static bool rdmacm_call(skiff_rc_conn_t *conn)
{
    skiff_rc_iface_t *iface = conn->iface;
    skiff_sockaddr_t from = iface->cm.rdmacm.source;
    skiff_sockaddr_t to =
        skiff_sockaddr(listener_ip(&conn->peer.listener).bytes, conn->peer.listener.port,
                       from.any.sa_family == AF_INET6 ? from.v6.sin6_scope_id : 0);
    struct rdma_cm_id *id = NULL;

    if (conn->link.call != NULL) {
        return false;
    }
    if (rdma_create_id(iface->cm.rdmacm.channel, &id, NULL, RDMA_PS_TCP) != 0 ||
        id_set_class(id, &iface->super.port) != 0 || call_create(conn, id) == NULL) {
        ucs_status_t status =
            skiff_call_failed(UCS_LOG_LEVEL_ERROR, errno,
                              "start a connection through RDMA-CM on %s", iface->super.port.name);

        if (id != NULL) {
            rdma_destroy_id(id);
        }
        skiff_rc_cm_fail_setup(conn, status);
    } else if (rdma_resolve_addr(id, &from.any, &to.any, SKIFF_RC_RESOLVE_MSEC) != 0) {
        call_fail(conn->link.call, errno);
    }
    return true;
}

static void *call_connect_blocking(void *arg)
{
    skiff_rc_call_t *call = arg;

    call->connect_error = rdma_connect(call->id, &call->param) == 0 ? 0 : errno;
    return NULL;
}

static void call_request(skiff_rc_call_t *call)
{
    skiff_rc_conn_t *conn = call->conn;
    const skiff_rc_hello_t *own = &conn->iface->cm.hello;
    ucs_status_t status = skiff_rc_qp_create(conn, &call->qp);
    int error;

    if (status != UCS_OK) {
        skiff_rc_cm_fail_setup(conn, status);
        return;
    }
    call->request = (skiff_rc_request_t){.magic = own->magic,
                                         .version = own->version,
                                         .segment_size = own->segment_size,
                                         .to_id = conn->peer.iface.id,
                                         .from_id = own->from.id,
                                         .incarnation = conn->link.handshake.incarnation,
                                         .address = own->address,
                                         .reads = own->reads,
                                         .path = conn->peer.path};
    call->param =
        skiff_rc_qp_param(conn->iface, call->qp, own->reads, &call->request, sizeof(call->request));

    /* Software iWARP returns only once TCP has connected, or has tried for two minutes. */
    if (conn->iface->super.port.md->iwarp) {
        error = pthread_create(&call->connect_thread, NULL, call_connect_blocking, call);
        call->unsettled = call->has_connect_thread = error == 0;
    } else {
        call_connect_blocking(call);
        error = call->connect_error;
    }
    if (error != 0) {
        call_fail(call, error);
    }
}

/* iWARP lets the called side send only once it has received, so this cannot wait for progress. */
static ucs_status_t conn_send_hello(skiff_rc_conn_t *conn)
{
    const struct ibv_mr *hellos = conn->iface->cm.rdmacm.hellos;
    const skiff_rc_hello_t *first = hellos->addr;
    const skiff_rc_hello_t *hello = first->window == conn->first_window ? first : first + 1;
    struct ibv_sge sge = {(uintptr_t)hello, sizeof(*hello), hellos->lkey};
    struct ibv_send_wr wr = {
        .wr_id = skiff_rc_wr_id(0), .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND};
    struct ibv_send_wr *bad;
    int error = ibv_post_send(conn->qp, &wr, &bad);

    return error == 0 ? UCS_OK
                      : skiff_call_failed(UCS_LOG_LEVEL_ERROR, error, "send a hello on %s",
                                          conn->iface->super.port.name);
}

static void call_answered(skiff_rc_call_t *call, const skiff_rc_hello_t *hello)
{
    skiff_rc_conn_t *conn = call->conn;
    const skiff_port_t *port = &conn->iface->super.port;
    ucs_status_t status = skiff_rc_qp_assign(conn, call->qp);

    call_join(call);
    call->qp = NULL;
    conn->hello = *hello;
    conn->peer.port = hello->address;
    if (status == UCS_OK && !port->md->iwarp &&
        (status = skiff_rc_qp_connect(conn, call->id)) == UCS_OK && rdma_establish(call->id) != 0) {
        status =
            skiff_call_failed(UCS_LOG_LEVEL_ERROR, errno, "confirm a connection on %s", port->name);
    }
    if (status != UCS_OK || (status = conn_send_hello(conn)) != UCS_OK) {
        skiff_rc_cm_fail_setup(conn, status);
        return;
    }
    skiff_rc_handshake_advance(&conn->link.handshake, hello);
    skiff_rc_cm_stop_timer(conn);
    skiff_rc_cm_announce(conn);
}

/* Any event that follows our request. */
static void call_outcome(skiff_rc_call_t *call, const struct rdma_cm_event *event)
{
    skiff_rc_conn_t *conn = call->conn;
    skiff_rc_hello_t hello;
    bool ours = skiff_rc_hello_parse(event->param.conn.private_data,
                                     event->param.conn.private_data_len, &hello) &&
                hello.from.id == conn->peer.iface.id &&
                hello.to_incarnation == conn->link.handshake.incarnation;
    bool accepted =
        event->event == RDMA_CM_EVENT_CONNECT_RESPONSE || event->event == RDMA_CM_EVENT_ESTABLISHED;

    if (accepted && ours && hello.refusal == SKIFF_RC_REFUSED_NOTHING &&
        skiff_rc_cm_check_hello(&conn->iface->cm, &hello) == SKIFF_RC_REFUSED_NOTHING) {
        call_answered(call, &hello);
        return;
    }

    if (!ours && (accepted || event->status == SKIFF_RC_NO_LISTENER)) {
        call_fail(call, ECONNREFUSED);
    } else if (!ours) {
        call_fail(call, event->status < 0 ? -event->status : ECONNRESET);
    } else {
        call_fail(call, ECONNRESET);
        if (!accepted && hello.refusal != SKIFF_RC_REFUSED_CROSSED) {
            skiff_rc_cm_refused(conn, &hello);
        }
    }
}

/* Progress learns of the end from the completion queue, behind the peer's last messages. */
static void call_ended(skiff_rc_call_t *call)
{
    skiff_rc_conn_t *conn = call->conn;

    skiff_rc_qp_stop(conn->qp);
    rdma_disconnect(call->id);
    if (conn->link.handshake.level != SKIFF_RC_ESTABLISHED) {
        skiff_rc_cm_fail(conn, UCS_ERR_CONNECTION_RESET, "it has hung up; see its log");
    }
}

static void call_event(skiff_rc_call_t *call, const struct rdma_cm_event *event)
{
    call->unsettled = false;
    if (call->conn == NULL) {
        call_destroy(call);
    } else if (call->qp != NULL) {
        call_outcome(call, event);
    } else if (call->conn->qp != NULL) {
        if (event->event == RDMA_CM_EVENT_ESTABLISHED) {
            skiff_rc_cm_stop_timer(call->conn); /* its hello may wait long for our progress */
        } else {
            call_ended(call);
        }
    } else if (event->event == RDMA_CM_EVENT_ROUTE_RESOLVED) {
        call_request(call);
    } else if (event->event != RDMA_CM_EVENT_ADDR_RESOLVED) {
        call_fail(call, event->status < 0 ? -event->status : EHOSTUNREACH);
    } else if (rdma_resolve_route(call->id, SKIFF_RC_RESOLVE_MSEC) != 0) {
        call_fail(call, errno);
    }
}

static void id_refuse(skiff_rc_cm_t *cm, struct rdma_cm_id *id, const skiff_rc_hello_t *hello,
                      enum skiff_rc_refusal why)
{
    skiff_rc_hello_t refusal = skiff_rc_cm_refusal(cm, hello, why);

    rdma_reject(id, &refusal, sizeof(refusal));
}

static ucs_status_t conn_accept(skiff_rc_conn_t *conn, struct rdma_cm_id *id,
                                const skiff_rc_hello_t *request)
{
    struct rdma_conn_param param;
    skiff_rc_hello_t hello;
    struct ibv_qp *qp;
    ucs_status_t status = skiff_rc_qp_create(conn, &qp);

    conn->hello = *request;
    conn->rx.awaits_hello = true;
    if (status != UCS_OK || (status = skiff_rc_qp_assign(conn, qp)) != UCS_OK ||
        (status = skiff_rc_qp_connect(conn, id)) != UCS_OK) {
        return status;
    }
    skiff_rc_handshake_advance(&conn->link.handshake, request);
    skiff_rc_cm_announce(conn);
    hello = skiff_rc_cm_hello(conn);
    param = skiff_rc_qp_param(conn->iface, qp, request->reads, &hello, sizeof(hello));
    return rdma_accept(id, &param) == 0
               ? UCS_OK
               : skiff_call_failed(UCS_LOG_LEVEL_WARN, errno, "accept a connection from %s on %s",
                                   skiff_address_text(&request->address).text,
                                   conn->iface->super.port.name);
}

/* Returns the connection that is to take the request, or NULL with a reason. */
static skiff_rc_conn_t *request_admit(skiff_rc_iface_t *iface, const skiff_rc_hello_t *request,
                                      enum skiff_rc_refusal *why)
{
    skiff_rc_peer_t peer = {
        .port = request->address, .iface = request->from, .path = request->path};
    bool own = request->from.id == iface->cm.hello.from.id; /* it needs a second queue pair */
    skiff_rc_conn_t *old =
        own ? NULL : skiff_rc_cm_find(&iface->cm, request->from.id, request->path);

    *why = skiff_rc_cm_check_hello(&iface->cm, request);
    if (*why != SKIFF_RC_REFUSED_NOTHING) {
        return NULL;
    }
    switch (skiff_rc_handshake_judge_call(old != NULL ? &old->link.handshake : NULL, request)) {
    case SKIFF_RC_ADVANCE:
        if (old != NULL) {
            rdmacm_hang_up(old);
        }
        return old;
    case SKIFF_RC_START:
        skiff_rc_cm_supersede(old);
        *why = SKIFF_RC_REFUSED_RESOURCES;
        return skiff_rc_cm_create(iface, &peer, !own);
    default:
        *why = SKIFF_RC_REFUSED_CROSSED;
        return NULL;
    }
}

static void request_take(skiff_rc_iface_t *iface, const struct rdma_cm_event *event)
{
    enum skiff_rc_refusal why;
    skiff_rc_hello_t request;
    skiff_rc_conn_t *conn;
    ucs_status_t status;

    if (!skiff_rc_request_parse(event->param.conn.private_data, event->param.conn.private_data_len,
                                &request) ||
        (request.version == SKIFF_RC_WIRE_VERSION &&
         skiff_port_obstacle(&iface->super.port, &request.address) != NULL)) {
        ucs_debug("skiff: %s: rejected a foreign request", iface->super.port.name);
        iface->cm.foreign++;
        rdma_reject(event->id, NULL, 0);
    } else if ((conn = request_admit(iface, &request, &why)) == NULL) {
        id_refuse(&iface->cm, event->id, &request, why);
    } else {
        status = call_create(conn, event->id) != NULL
                     ? conn_accept(conn, event->id, &request)
                     : skiff_call_failed(UCS_LOG_LEVEL_ERROR, errno, "accept a connection");
        if (status == UCS_OK) {
            conn->link.call->unsettled = iface->super.port.md->iwarp;
            return;
        }
        id_refuse(&iface->cm, event->id, &request, SKIFF_RC_REFUSED_RESOURCES);
        if (conn->link.call == NULL) {
            rdma_destroy_id(event->id);
        }
        skiff_rc_cm_fail_setup(conn, status);
        return;
    }
    rdma_destroy_id(event->id);
}

static void rdmacm_drain(skiff_rc_iface_t *iface)
{
    struct rdma_cm_event *taken;
    skiff_rc_call_t *call;
    skiff_rc_call_t *next;

    ucs_list_for_each_safe (call, next, &iface->cm.rdmacm.calls, link) {
        if (call->connect_error != 0) {
            call_fail(call, call->connect_error);
        }
    }
    while (rdma_get_cm_event(iface->cm.rdmacm.channel, &taken) == 0) {
        struct rdma_cm_event event = *taken;
        struct rdma_conn_param *param = &event.param.conn;
        char data[UINT8_MAX];

        /* A copy, since an identifier cannot be destroyed before its event is acknowledged. */
        param->private_data_len = param->private_data != NULL ? param->private_data_len : 0;
        if (param->private_data_len != 0) {
            param->private_data = memcpy(data, param->private_data, param->private_data_len);
        }
        rdma_ack_cm_event(taken);

        if (event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
            request_take(iface, &event);
        } else if (event.id == iface->cm.rdmacm.listener) {
            ucs_warn("skiff: %s may accept no more connections: %s", iface->super.port.name,
                     rdma_event_str(event.event));
        } else if (event.event != RDMA_CM_EVENT_ADDR_CHANGE &&
                   event.event != RDMA_CM_EVENT_TIMEWAIT_EXIT) {
            call_event(event.id->context, &event);
        }
    }
}

/* Returns 0 or an errno value. RDMA-CM may pick a port that a TCP socket has, which iWARP minds. */
static int rdmacm_listen(skiff_rc_rdmacm_t *rdmacm, const skiff_port_t *port)
{
    int error = EADDRINUSE;

    for (int tries = 0; tries < SKIFF_RC_LISTEN_TRIES && error == EADDRINUSE; tries++) {
        struct rdma_cm_id *id;

        if (rdma_create_id(rdmacm->channel, &id, NULL, RDMA_PS_TCP) != 0) {
            return errno;
        }
        if (id_set_class(id, port) == 0 && rdma_bind_addr(id, &rdmacm->source.any) == 0 &&
            rdma_listen(id, SKIFF_RC_BACKLOG) == 0) {
            rdmacm->listener = id;
            return 0;
        }
        error = errno;
        rdma_destroy_id(id);
    }
    return error;
}

static ucs_status_t rdmacm_open(skiff_rc_iface_t *iface, int *fd_p)
{
    const skiff_port_t *port = &iface->super.port;
    skiff_rc_rdmacm_t *rdmacm = &iface->cm.rdmacm;
    const char *obstacle = skiff_port_find_ip(port, &rdmacm->source);
    skiff_rc_hello_t *hello;
    ucs_status_t status;
    int error;

    ucs_list_head_init(&rdmacm->calls);
    if (obstacle != NULL) {
        ucs_error("skiff: %s %s%s", port->name, obstacle,
                  skiff_port_has_ud(port) ? ", or set UCX_SKIFF_RC_CONNECT=ud" : "");
        return UCS_ERR_INVALID_ADDR;
    }
    rdmacm->channel = rdma_create_event_channel();
    error = rdmacm->channel != NULL ? rdmacm_listen(rdmacm, port) : errno;
    if (rdmacm->channel == NULL || error != 0) {
        return skiff_call_failed(UCS_LOG_LEVEL_ERROR, error, "listen through RDMA-CM on %s",
                                 port->name);
    }
    rdmacm->address = listener_at(&rdmacm->source, rdma_get_src_port(rdmacm->listener));
    *fd_p = rdmacm->channel->fd;

    status = skiff_region_create(port->md, 2 * sizeof(*hello), 0, UCS_LOG_LEVEL_ERROR, "handshakes",
                                 &rdmacm->hellos);
    if (status != UCS_OK) {
        return status;
    }
    hello = rdmacm->hellos->addr;
    *hello = iface->cm.hello;
    hello->incarnation = 1;
    hello[1] = hello[0];
    hello[1].window = iface->config.least_window;
    return skiff_fd_set_nonblocking(*fd_p);
}

static void rdmacm_close(skiff_rc_iface_t *iface)
{
    skiff_rc_rdmacm_t *rdmacm = &iface->cm.rdmacm;
    skiff_rc_call_t *call;
    skiff_rc_call_t *next;

    /* First, since that answers the calls of a peer that is waiting here for ours to end. */
    if (rdmacm->listener != NULL) {
        rdma_destroy_id(rdmacm->listener);
    }
    ucs_list_for_each_safe (call, next, &rdmacm->calls, link) {
        if (call->has_connect_thread) {
            pthread_cancel(call->connect_thread);
        }
        call_destroy(call);
    }
    if (rdmacm->channel != NULL) {
        rdma_destroy_event_channel(rdmacm->channel);
    }
    skiff_region_destroy(rdmacm->hellos);
}

const skiff_rc_cm_method_t skiff_rc_by_rdmacm = {rdmacm_open, rdmacm_close, rdmacm_drain,
                                                 rdmacm_call, rdmacm_hang_up};
