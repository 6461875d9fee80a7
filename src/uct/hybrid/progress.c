/*
 * Progress and sleep, over both engines. A message from the engine that brought the last one costs
 * no poll of the other. While that is RC and nothing waits, progress goes straight to that engine,
 * which lends us the calls in which it finds nothing.
 */
#include "ep.h"
#include "uct/rc/event.h"
#include "uct/ud/rx.h"

#define SKIFF_HYBRID_INTERVAL 128 /* calls for which one busy engine may keep the other waiting */

static unsigned progress_first(uct_iface_h uct_iface);
static unsigned progress_lent(skiff_rc_iface_t *rc, unsigned count);

static void enter_through_hybrid(skiff_hybrid_iface_t *iface)
{
    iface->entry = (skiff_hybrid_engine_t){progress_first, &iface->ud.super.super.super};
    if (iface->rc != NULL) {
        iface->rc->lend_turn = NULL;
    }
}

void skiff_hybrid_hurry(skiff_hybrid_iface_t *iface)
{
    enter_through_hybrid(iface);
    iface->countdown = 1;
    iface->reload = 0;
}

static unsigned poll_second(skiff_hybrid_iface_t *iface, unsigned count)
{
    skiff_hybrid_engine_t second = iface->second;
    unsigned more = second.progress != NULL ? second.progress(second.iface) : 0;

    if (more > count) {
        iface->second = iface->first;
        iface->first = second;
    }
    return count + more;
}

/* A progress call takes one record from a ring, and UD would have to wait for as many calls. */
static unsigned drain_rc(skiff_hybrid_iface_t *iface)
{
    size_t most = iface->rc->config.ring_size / SKIFF_RING_UNIT + SKIFF_RC_MAX_WINDOW;
    unsigned count = 0;

    iface->catching_up = false;
    while (count < most && uct_iface_progress(&iface->rc->super.super.super) != 0) {
        count++;
    }
    return count;
}

static UCS_F_NOINLINE unsigned progress_all(skiff_hybrid_iface_t *iface, unsigned count)
{
    iface->countdown = iface->reload = SKIFF_HYBRID_INTERVAL;
    count = poll_second(iface, count);
    if (ucs_unlikely(iface->catching_up)) {
        count += drain_rc(iface);
    }
    if (ucs_unlikely(atomic_load_explicit(&iface->server.has_replies, memory_order_relaxed))) {
        skiff_ud_lock(&iface->ud);
        skiff_hybrid_server_reply(&iface->server, &iface->ud);
        skiff_ud_unlock(&iface->ud);
        iface->countdown = 1;
    }
    if (ucs_unlikely(!ucs_list_is_empty(&iface->active) ||
                     atomic_load_explicit(&iface->has_failures, memory_order_relaxed))) {
        skiff_hybrid_links_progress(iface);
    }
    if (ucs_unlikely(!ucs_list_is_empty(&iface->ud.waiting))) {
        skiff_ud_eps_dispatch(&iface->ud);
        iface->countdown = 1;
    }
    iface->reload = iface->reload != 0 ? iface->countdown : 0;
    if (iface->reload == SKIFF_HYBRID_INTERVAL && ucs_list_is_empty(&iface->active) &&
        iface->first.progress != skiff_ud_iface_progress) {
        iface->entry = iface->first;
        iface->rc->lend_turn = progress_lent;
    }
    return count;
}

static unsigned progress_lent(skiff_rc_iface_t *rc, unsigned count)
{
    enter_through_hybrid(rc->owner);
    return progress_all(rc->owner, count);
}

static unsigned progress_first(uct_iface_h uct_iface)
{
    skiff_hybrid_iface_t *iface = skiff_hybrid_iface(uct_iface);
    unsigned count = iface->first.progress(iface->first.iface);

    return count != 0 && --iface->countdown != 0 ? count : progress_all(iface, count);
}

unsigned skiff_hybrid_progress(uct_iface_h iface)
{
    return skiff_hybrid_iface(iface)->entry.progress(skiff_hybrid_iface(iface)->entry.iface);
}

/* Such a request waits for something other than us, so no event would say when to retry it. */
static bool has_runnable_request(skiff_hybrid_iface_t *iface)
{
    const skiff_ud_backlog_t *backlog;

    ucs_list_for_each (backlog, &iface->ud.waiting, pending.link) {
        if (backlog->ep != NULL && !skiff_pending_is_empty(&backlog->pending) &&
            skiff_hybrid_ep_readiness(skiff_hybrid_ep(&backlog->ep->super), true) == UCS_OK) {
            return true;
        }
    }
    return false;
}

/* Whatever a link waits for is a completion or a packet of one of the engines. */
ucs_status_t skiff_hybrid_event_arm(uct_iface_h uct_iface, unsigned events)
{
    skiff_hybrid_iface_t *iface = skiff_hybrid_iface(uct_iface);
    ucs_status_t status = UCS_OK;

    if (has_runnable_request(iface) || iface->countdown != iface->reload || iface->has_failures) {
        skiff_hybrid_hurry(iface);
        return UCS_ERR_BUSY;
    }
    if (iface->rc_started) {
        status = skiff_rc_iface_event_arm(&iface->rc->super.super.super, events);
    }
    return status == UCS_OK ? skiff_ud_iface_event_arm(uct_iface, events) : status;
}
