#include "credits.h"

#include "tx.h"

static unsigned shared_credits(unsigned buffers)
{
    return buffers / 4 * 3;
}

/* In a small job, nobody has to earn the whole window. */
unsigned skiff_rc_credits_first_window(const skiff_rc_iface_t *iface, uint32_t number)
{
    return number <= shared_credits(iface->config.rx_queue_len) / iface->config.window
               ? iface->config.window
               : iface->config.least_window;
}

static void busy_add(skiff_rc_conn_t *conn)
{
    skiff_rc_credits_t *credits = &conn->iface->credits;

    ucs_list_add_head(&credits->busy, &conn->busy.link);
    credits->busy_count++;
    credits->granted += conn->rx.window;
}

void skiff_rc_credits_adopt(skiff_rc_conn_t *conn)
{
    if (conn->rx.window > conn->iface->config.least_window) {
        busy_add(conn);
    }
}

void skiff_rc_credits_forget(skiff_rc_conn_t *conn)
{
    skiff_rc_credits_t *credits = &conn->iface->credits;

    if (!ucs_list_is_empty(&conn->busy.link)) {
        ucs_list_del(&conn->busy.link);
        ucs_list_head_init(&conn->busy.link);
        credits->busy_count--;
        credits->granted -= conn->rx.window;
    }
}

/* The peer learns of it from the next message that it gets. */
static void window_set(skiff_rc_conn_t *conn, unsigned window)
{
    conn->tx.flow.next.credits += window - conn->rx.window;
    conn->iface->credits.granted += window - conn->rx.window;
    conn->rx.window = window;
}

/* While all busy peers are served, each has its credits returned twice in so many receives. */
static bool has_fallen_quiet(const skiff_rc_conn_t *conn)
{
    const skiff_rc_iface_t *iface = conn->iface;

    return conn->busy.returned_at == 0 ||
           iface->counters.send_received - conn->busy.returned_at > 2ULL * iface->credits.granted;
}

static void quiet_peers_retire(skiff_rc_iface_t *iface)
{
    unsigned least = iface->config.least_window;
    skiff_rc_conn_t *conn;
    skiff_rc_conn_t *next;

    ucs_list_for_each_safe (conn, next, &iface->credits.busy, busy.link) {
        bool had_more = conn->rx.window > least;

        if (!has_fallen_quiet(conn)) {
            break;
        }
        window_set(conn, least);
        skiff_rc_credits_forget(conn);
        if (had_more) {
            skiff_rc_tx_owe(conn, SKIFF_RC_CREDIT);
        }
    }
}

/* It at most doubles, and shrinks only by credits that the peer has used. */
static unsigned next_window(const skiff_rc_conn_t *conn)
{
    const skiff_rc_iface_t *iface = conn->iface;
    unsigned shared = shared_credits(iface->srq.count);
    unsigned spare = shared - ucs_min(shared, iface->credits.granted);
    unsigned share = ucs_min(shared / iface->credits.busy_count, iface->config.window);
    unsigned window = conn->rx.window;

    share = ucs_max(share, iface->config.least_window);
    if (window > share) {
        return ucs_max(share, window - window / 2);
    }
    spare = ucs_min(spare, window);
    return ucs_min(share, window + spare);
}

static void window_review(skiff_rc_conn_t *conn)
{
    skiff_rc_iface_t *iface = conn->iface;
    skiff_rc_credits_t *credits = &iface->credits;

    if (ucs_list_is_empty(&conn->busy.link)) {
        busy_add(conn);
    }
    ucs_list_del(&conn->busy.link);
    ucs_list_add_tail(&credits->busy, &conn->busy.link);
    conn->busy.returned_at = iface->counters.send_received;

    if (credits->busy_count * iface->config.window > shared_credits(iface->srq.count)) {
        quiet_peers_retire(iface);
    }
    if (credits->busy_count * iface->config.least_window > shared_credits(iface->srq.count)) {
        skiff_rc_srq_grow(iface);
    }
    window_set(conn, next_window(conn));
}

void skiff_rc_credits_return(skiff_rc_conn_t *conn)
{
    if (conn->iface->config.own_receives == 0) {
        window_review(conn);
    }
    if (conn->tx.flow.next.credits != conn->tx.flow.last.credits) {
        skiff_rc_tx_owe(conn, SKIFF_RC_CREDIT);
    }
}
