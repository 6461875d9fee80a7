#include "cm.h"

#include "cm_method.h"
#include "credits.h"
#include "qp.h"
#include "uct/verbs/error.h"
#include "uct/verbs/wakeup.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define SKIFF_RC_CM_TICK (5 * SKIFF_MSEC)

/* Ids are random, so this is as unique as they are. */
static uint64_t peer_key(uint64_t id, uint8_t path)
{
    return id ^ (uint64_t)path << 56;
}

skiff_rc_conn_t *skiff_rc_cm_find(skiff_rc_cm_t *cm, uint64_t id, uint8_t path)
{
    khiter_t slot = kh_get(skiff_rc_peers, &cm->peers, peer_key(id, path));

    return slot != kh_end(&cm->peers) ? kh_value(&cm->peers, slot) : NULL;
}

void skiff_rc_cm_announce(skiff_rc_conn_t *conn)
{
    skiff_rc_cm_t *cm = &conn->iface->cm;

    if (!conn->link.has_news) {
        conn->link.has_news = true;
        ucs_list_add_tail(&cm->news, &conn->link.news_link);
    }
    cm->has_news = true;
    eventfd_write(cm->news_fd, 1);
}

void skiff_rc_cm_stop_timer(skiff_rc_conn_t *conn)
{
    ucs_list_del(&conn->link.timer_link);
    ucs_list_head_init(&conn->link.timer_link);
}

static void cm_unlist(skiff_rc_conn_t *conn)
{
    skiff_rc_cm_t *cm = &conn->iface->cm;

    if (conn->link.listed) {
        uint64_t key = peer_key(conn->peer.iface.id, conn->peer.path);

        kh_del(skiff_rc_peers, &cm->peers, kh_get(skiff_rc_peers, &cm->peers, key));
        conn->link.listed = false;
    }
    skiff_rc_cm_stop_timer(conn);
    cm->method->hang_up(conn);
}

void skiff_rc_cm_fail(skiff_rc_conn_t *conn, ucs_status_t status, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(conn->link.reason, sizeof(conn->link.reason), format, args);
    va_end(args);
    conn->link.status = status;
    cm_unlist(conn);
    skiff_rc_cm_announce(conn);
}

void skiff_rc_cm_supersede(skiff_rc_conn_t *conn)
{
    if (conn != NULL) {
        skiff_rc_cm_fail(conn, UCS_ERR_CONNECTION_RESET,
                         "it has given this connection up for a new one");
    }
}

void skiff_rc_cm_fail_setup(skiff_rc_conn_t *conn, ucs_status_t status)
{
    skiff_rc_cm_fail(conn, status, "this process could not set it up; see the line above");
}

skiff_rc_hello_t skiff_rc_cm_hello(const skiff_rc_conn_t *conn)
{
    skiff_rc_hello_t hello = conn->iface->cm.hello;

    skiff_rc_handshake_describe(&conn->link.handshake, &hello);
    hello.to_id = conn->peer.iface.id;
    hello.qp_num = conn->qp->qp_num & UCS_MASK(24); /* iWARP's may be longer, and is not read */
    hello.psn = conn->psn;
    hello.window = conn->first_window;
    hello.path = conn->peer.path;
    return hello;
}

skiff_rc_hello_t skiff_rc_cm_refusal(const skiff_rc_cm_t *cm, const skiff_rc_hello_t *hello,
                                     enum skiff_rc_refusal why)
{
    skiff_rc_hello_t refusal = cm->hello;

    refusal.refusal = why;
    refusal.from.id = hello->to_id; /* the sender looks its connection up by this */
    refusal.path = hello->path;
    refusal.to_id = hello->from.id;
    refusal.to_incarnation = hello->incarnation;
    return refusal;
}

void skiff_rc_cm_refused(skiff_rc_conn_t *conn, const skiff_rc_hello_t *hello)
{
    switch (hello->refusal) {
    case SKIFF_RC_REFUSED_VERSION:
        skiff_rc_cm_fail(
            conn, UCS_ERR_UNREACHABLE,
            "it speaks wire version %u and this process %u: run one Skiff release everywhere",
            hello->version, SKIFF_RC_WIRE_VERSION);
        break;
    case SKIFF_RC_REFUSED_SEGMENT:
        skiff_rc_cm_fail(
            conn, UCS_ERR_UNREACHABLE,
            "its UCX_SKIFF_RC_SEG_SIZE is %u and this process's %u: set the same everywhere",
            hello->segment_size, conn->iface->cm.hello.segment_size);
        break;
    case SKIFF_RC_REFUSED_RESOURCES:
        skiff_rc_cm_fail(conn, UCS_ERR_UNREACHABLE,
                         "it could not set up a queue pair; see its log");
        break;
    default:
        skiff_rc_cm_fail(conn, UCS_ERR_CONNECTION_RESET,
                         "it has closed its interface or this connection");
    }
}

skiff_rc_conn_t *skiff_rc_cm_create(skiff_rc_iface_t *iface, const skiff_rc_peer_t *peer,
                                    bool listed)
{
    skiff_rc_cm_t *cm = &iface->cm;
    skiff_rc_conn_t *conn;

    if (skiff_rc_iface_grow(iface) != UCS_OK) {
        return NULL;
    }
    conn = skiff_rc_conn_create(iface, peer);
    if (conn != NULL && listed) {
        int result;
        khiter_t slot =
            kh_put(skiff_rc_peers, &cm->peers, peer_key(peer->iface.id, peer->path), &result);

        conn->link.listed = result != UCS_KH_PUT_FAILED;
        if (conn->link.listed) {
            kh_value(&cm->peers, slot) = conn;
        }
    }
    if (conn == NULL || conn->link.listed != listed) {
        free(conn);
        skiff_log_call(UCS_LOG_LEVEL_ERROR, ENOMEM, "allocate a connection");
        return NULL;
    }

    /* Unlike the last connection's, should this one be given the same queue pair number. */
    conn->psn = (uint32_t)(cm->hello.from.id + ++cm->incarnation * 0x9e3779ULL) & UCS_MASK(24);
    conn->rx.window = conn->first_window = skiff_rc_credits_first_window(iface, cm->incarnation);
    skiff_rc_handshake_init(&conn->link.handshake, cm->incarnation, cm->now,
                            skiff_nanoseconds(iface->config.connect_timeout));
    if (ucs_list_is_empty(&cm->unfinished)) {
        skiff_timer_set(cm->timer_fd, SKIFF_RC_CM_TICK);
    }
    ucs_list_add_tail(&cm->unfinished, &conn->link.timer_link);
    skiff_rc_cm_announce(conn);
    return conn;
}

enum skiff_rc_refusal skiff_rc_cm_check_hello(const skiff_rc_cm_t *cm,
                                              const skiff_rc_hello_t *hello)
{
    if (hello->to_id != cm->hello.from.id) {
        return SKIFF_RC_REFUSED_STALE;
    }
    if (hello->version != SKIFF_RC_WIRE_VERSION) {
        return SKIFF_RC_REFUSED_VERSION;
    }
    return hello->segment_size != cm->hello.segment_size ? SKIFF_RC_REFUSED_SEGMENT
                                                         : SKIFF_RC_REFUSED_NOTHING;
}

static void cm_give_up(skiff_rc_conn_t *conn)
{
    char cause[80] = "it has ended, the link to it is down";

    if (conn->link.error != 0) {
        snprintf(cause, sizeof(cause), "it cannot be reached (%s)", strerror(conn->link.error));
    }
    skiff_rc_cm_fail(
        conn, UCS_ERR_ENDPOINT_TIMEOUT,
        "no answer within UCX_SKIFF_RC_CONNECT_TIMEOUT (%g s): %s, or " SKIFF_STOPPED_PEER,
        conn->iface->config.connect_timeout, cause);
}

static void cm_tick(skiff_rc_cm_t *cm)
{
    skiff_rc_conn_t *conn;
    skiff_rc_conn_t *next;

    ucs_list_for_each_safe (conn, next, &cm->unfinished, link.timer_link) {
        switch (skiff_rc_handshake_tick(&conn->link.handshake, cm->now)) {
        case SKIFF_RC_RESEND:
            cm->resends += cm->method->call(conn);
            break;
        case SKIFF_RC_GIVE_UP:
            cm_give_up(conn);
            break;
        case SKIFF_RC_WAIT:
            break;
        }
    }
    skiff_timer_set(cm->timer_fd, ucs_list_is_empty(&cm->unfinished) ? 0 : SKIFF_RC_CM_TICK);
}

/*
 * Setting up a QP takes an adapter's firmware milliseconds, and all ranks of a host queue for it.
 * While this process is busy so, its peers are likely to be too, and their answers lie unread. So
 * that time counts neither towards a retransmit nor towards the time-out.
 */
static void cm_enter(skiff_rc_cm_t *cm)
{
    pthread_mutex_lock(&cm->lock);
    cm->now = skiff_now() - cm->busy;
}

static void cm_leave(skiff_rc_cm_t *cm)
{
    cm->busy = skiff_now() - cm->now;
    pthread_mutex_unlock(&cm->lock);
}

static void cm_handler(int fd, ucs_event_set_types_t events, void *arg)
{
    skiff_rc_iface_t *iface = arg;
    skiff_rc_cm_t *cm = &iface->cm;

    (void)events;
    cm_enter(cm);
    cm->method->drain(iface);
    if (fd == cm->timer_fd) {
        cm_tick(cm);
    }
    cm_leave(cm);
}

void skiff_rc_cm_init(skiff_rc_cm_t *cm)
{
    pthread_mutex_init(&cm->lock, NULL);
    ucs_list_head_init(&cm->unfinished);
    ucs_list_head_init(&cm->news);
    cm->timer_fd = -1;
    cm->news_fd = -1;
}

static ucs_status_t cm_prepare_hello(skiff_rc_iface_t *iface)
{
    char host[HOST_NAME_MAX + 1] = "";
    uint64_t id;
    ucs_status_t status = skiff_draw_id(&id);

    if (status != UCS_OK) {
        return status;
    }
    iface->cm.hello = (skiff_rc_hello_t){.magic = SKIFF_RC_MAGIC,
                                         .version = SKIFF_RC_WIRE_VERSION,
                                         .from = {id, SKIFF_RC_BY_RDMACM},
                                         .address = iface->super.port.address,
                                         .probe_rkey = iface->tx.probe->rkey,
                                         .probe_address = (uintptr_t)iface->tx.probe->addr,
                                         .segment_size = iface->config.segment_size,
                                         .window = iface->config.window,
                                         .reads = skiff_rc_qp_reads(iface),
                                         .wants_rings = iface->config.fast_path,
                                         .pid = getpid()};
    gethostname(host, HOST_NAME_MAX);
    memcpy(iface->cm.hello.host, host, sizeof(iface->cm.hello.host));
    return UCS_OK;
}

ucs_status_t skiff_rc_cm_start(skiff_rc_iface_t *iface)
{
    skiff_rc_cm_t *cm = &iface->cm;
    ucs_status_t status;

    if ((status = skiff_event_create(&cm->news_fd)) != UCS_OK ||
        (status = skiff_timer_create(&cm->timer_fd)) != UCS_OK ||
        (status = cm_prepare_hello(iface)) != UCS_OK) {
        return status;
    }
    cm->method =
        iface->config.connect == SKIFF_RC_CONNECT_UD ? &skiff_rc_by_ud : &skiff_rc_by_rdmacm;
    if ((status = cm->method->open(iface, &cm->method_fd)) != UCS_OK ||
        (status = skiff_background_add(cm->timer_fd, cm_handler, iface)) != UCS_OK) {
        return status;
    }
    status = skiff_background_add(cm->method_fd, cm_handler, iface);
    if (status != UCS_OK) {
        skiff_background_remove(cm->timer_fd);
    }
    return status;
}

void skiff_rc_cm_stop(skiff_rc_cm_t *cm)
{
    skiff_background_remove(cm->method_fd);
    skiff_background_remove(cm->timer_fd);
}

void skiff_rc_cm_cleanup(skiff_rc_iface_t *iface)
{
    skiff_rc_cm_t *cm = &iface->cm;

    if (cm->method != NULL) {
        cm->method->close(iface);
    }
    skiff_fd_close(cm->timer_fd);
    skiff_fd_close(cm->news_fd);
    kh_destroy_inplace(skiff_rc_peers, &cm->peers);
    pthread_mutex_destroy(&cm->lock);
}

static void cm_call(skiff_rc_conn_t *conn)
{
    const skiff_rc_cm_method_t *method = conn->iface->cm.method;
    bool by_ud = conn->peer.iface.qp_num != SKIFF_RC_BY_RDMACM;

    if (by_ud == (method == &skiff_rc_by_ud)) {
        method->call(conn);
    } else {
        skiff_rc_cm_fail(
            conn, UCS_ERR_UNREACHABLE,
            "its UCX_SKIFF_RC_CONNECT is %s and this process's %s: set the same everywhere",
            by_ud ? "ud" : "rdmacm", by_ud ? "rdmacm" : "ud");
    }
}

ucs_status_t skiff_rc_cm_grow(skiff_rc_iface_t *iface)
{
    ucs_status_t status;

    cm_enter(&iface->cm);
    status = skiff_rc_iface_grow(iface);
    cm_leave(&iface->cm);
    return status;
}

ucs_status_t skiff_rc_cm_connect(skiff_rc_iface_t *iface, const skiff_rc_peer_t *peer,
                                 skiff_rc_conn_t **conn_p)
{
    cm_enter(&iface->cm);
    *conn_p = skiff_rc_cm_find(&iface->cm, peer->iface.id, peer->path);
    if (*conn_p == NULL && (*conn_p = skiff_rc_cm_create(iface, peer, true)) != NULL) {
        cm_call(*conn_p);
    }
    cm_leave(&iface->cm);
    return *conn_p != NULL ? UCS_OK : UCS_ERR_NO_MEMORY;
}

void skiff_rc_cm_confirm(skiff_rc_conn_t *conn)
{
    pthread_mutex_lock(&conn->iface->cm.lock);
    conn->link.handshake.level = SKIFF_RC_ESTABLISHED;
    skiff_rc_cm_stop_timer(conn);
    skiff_rc_cm_announce(conn);
    pthread_mutex_unlock(&conn->iface->cm.lock);
}

void skiff_rc_cm_forget(skiff_rc_conn_t *conn)
{
    pthread_mutex_lock(&conn->iface->cm.lock);
    cm_unlist(conn);
    if (conn->link.has_news) {
        ucs_list_del(&conn->link.news_link);
        conn->link.has_news = false;
    }
    pthread_mutex_unlock(&conn->iface->cm.lock);
}

bool skiff_rc_cm_next_news(skiff_rc_cm_t *cm, skiff_rc_news_t *news)
{
    skiff_rc_conn_t *conn = NULL;

    pthread_mutex_lock(&cm->lock);
    if (!ucs_list_is_empty(&cm->news)) {
        conn = ucs_list_extract_head(&cm->news, skiff_rc_conn_t, link.news_link);
        conn->link.has_news = false;
        *news = (skiff_rc_news_t){conn, conn->qp != NULL,
                                  conn->link.handshake.level == SKIFF_RC_ESTABLISHED,
                                  conn->link.status};
    }
    cm->has_news = !ucs_list_is_empty(&cm->news);
    pthread_mutex_unlock(&cm->lock);
    return conn != NULL;
}

void skiff_rc_cm_count(skiff_rc_cm_t *cm, skiff_counters_t *counters)
{
    pthread_mutex_lock(&cm->lock);
    counters->handshake_resends = cm->resends;
    counters->foreign_dropped = cm->foreign;
    pthread_mutex_unlock(&cm->lock);
}
