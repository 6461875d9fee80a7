#include "event.h"

#include "rings.h"
#include "rx.h"
#include "uct/verbs/wakeup.h"
#include "watch.h"

#include <sys/eventfd.h>

/* The longest that a ring record lies unseen by a sleeper. */
#define SKIFF_RC_RING_WATCH SKIFF_MSEC

ucs_status_t skiff_rc_events_init(skiff_rc_iface_t *iface)
{
    ucs_status_t status = skiff_timer_create(&iface->events.timer_fd);
    const int fds[] = {iface->events.timer_fd, iface->cq.channel->fd, iface->cm.news_fd};

    if (status == UCS_OK) {
        status = ucs_event_set_create(&iface->events.set);
    }
    for (size_t i = 0; status == UCS_OK && i < ucs_static_array_size(fds); i++) {
        status = ucs_event_set_add(iface->events.set, fds[i], UCS_EVENT_SET_EVREAD, NULL);
    }
    return status;
}

void skiff_rc_events_cleanup(skiff_rc_iface_t *iface)
{
    if (iface->events.set != NULL) {
        ucs_event_set_cleanup(iface->events.set);
    }
    skiff_fd_close(iface->events.timer_fd);
}

ucs_status_t skiff_rc_iface_event_fd_get(uct_iface_h iface, int *fd_p)
{
    return ucs_event_set_fd_get(skiff_rc_iface(iface)->events.set, fd_p);
}

/*
 * An RDMA write raises no event, and a sender cannot know that we are about to sleep. So every
 * ring is asked back, and until the last has come, a timer wakes the sleeper to poll. Refusing to
 * arm until then would spin for as long as a sender chose to compute.
 */
static void set_alarm(skiff_rc_iface_t *iface)
{
    uint64_t delay = iface->rings.count != 0 ? SKIFF_RC_RING_WATCH : skiff_rc_watch_delay(iface);

    if (delay != 0 || iface->events.timer_set) {
        skiff_timer_set(iface->events.timer_fd, delay);
        iface->events.timer_set = delay != 0;
    }
}

static bool rings_have_record(const skiff_rc_iface_t *iface)
{
    bool landed = false;

    for (const skiff_rc_conn_t *conn = iface->rings.first; conn != NULL;
         conn = conn->rx.reader.next) {
        landed |= skiff_rc_rx_ring_has_record(conn);
    }
    return landed;
}

/* Any completion wakes the sleeper: one that waits to send needs the credits that it receives. */
ucs_status_t skiff_rc_iface_event_arm(uct_iface_h uct_iface, unsigned events)
{
    skiff_rc_iface_t *iface = skiff_rc_iface(uct_iface);
    eventfd_t news;

    (void)events;
    eventfd_read(iface->cm.news_fd, &news);
    skiff_rc_rings_suspend(iface);
    set_alarm(iface);
    if (rings_have_record(iface) || iface->cm.has_news || iface->retry_due) {
        return UCS_ERR_BUSY;
    }

    /* A sleeper seldom looks at the clock, and must not keep the rings of peers that have left. */
    iface->timers.countdown = 1;
    return skiff_cq_arm(&iface->cq);
}
