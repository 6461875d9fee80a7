#include "window.h"

#include <string.h>

#define SKIFF_UD_FIRST_WINDOW  16
#define SKIFF_UD_LEAST_WINDOW  2
#define SKIFF_UD_REORDERING    2 /* later transmissions that may pass a packet that is not lost */
#define SKIFF_UD_FIRST_TIMEOUT 1000
#define SKIFF_UD_MAX_TIMEOUT   250000

#define SKIFF_UD_LEAST_PROBES 16 /* that a peer leaves unanswered before it is given up */
#define SKIFF_UD_LEAST_FUTILE 64 /* or that it answers, with no data getting through */

static uint32_t smaller(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

void skiff_ud_window_init(skiff_ud_window_t *window, const skiff_ud_limits_t *limits)
{
    *window = (skiff_ud_window_t){.next_seq = SKIFF_UD_FIRST_SEQ,
                                  .expected = SKIFF_UD_FIRST_SEQ,
                                  .recover = SKIFF_UD_FIRST_SEQ,
                                  .size = smaller(SKIFF_UD_FIRST_WINDOW, limits->max_window),
                                  .threshold = limits->max_window};
}

void skiff_ud_window_grow(skiff_ud_window_t *window, const skiff_ud_limits_t *limits,
                          unsigned count)
{
    if (window->size < window->threshold) {
        window->size = smaller(window->size + count, window->threshold);
    } else if ((window->growth += count) >= window->size) {
        window->growth = 0;
        window->size = smaller(window->size + 1, limits->max_window);
    }
}

static void window_back_off(skiff_ud_window_t *window)
{
    if (window->size / 2 >= SKIFF_UD_LEAST_WINDOW) {
        window->size /= 2;
    }
    window->threshold = window->size;
    window->growth = 0;
    window->recover = window->next_seq;
}

static void window_sample(skiff_ud_window_t *window, uint32_t round_trip)
{
    uint32_t sample = 8 * smaller(round_trip, SKIFF_UD_MAX_TIMEOUT) + 1;

    window->round_trip = window->round_trip != 0 ? (7 * window->round_trip + sample) / 8 : sample;
}

/*
 * It has no margin for variance, as TCP's has. A probe that is early costs two small packets, and
 * a peer that computes now and then would stretch that margin, and every recovery with it.
 */
uint32_t skiff_ud_window_timeout(const skiff_ud_window_t *window, const skiff_ud_limits_t *limits)
{
    return limits->min_timeout +
           (window->round_trip != 0 ? window->round_trip / 8 : SKIFF_UD_FIRST_TIMEOUT);
}

/* How many transmissions there have been since the one with this stamp. */
static uint32_t window_age(const skiff_ud_window_t *window, uint32_t stamp)
{
    return window->stamp - stamp;
}

/* Returns the age of the youngest transmission that the control packet shows to have arrived. */
static uint32_t window_mark_arrived(skiff_ud_window_t *window, const skiff_ud_control_t *control)
{
    skiff_ud_packet_t *packet = window->newest;
    uint32_t youngest = UINT32_MAX;

    for (unsigned i = 0; i < window->in_flight; i++) {
        uint32_t bit;

        packet = packet->next;
        bit = packet->seq - control->header.ack;
        if (packet->fate != SKIFF_UD_ARRIVED &&
            ((int32_t)bit < 0 ||
             (bit < SKIFF_UD_MAX_WINDOW && (control->held[bit / 64] >> bit % 64 & 1) != 0))) {
            packet->fate = SKIFF_UD_ARRIVED;
            youngest = smaller(youngest, window_age(window, packet->stamp));
        }
    }
    return youngest;
}

/* Returns whether it has found a loss that the last back-off did not answer. */
static bool window_mark_lost(skiff_ud_window_t *window, uint32_t least_age)
{
    uint32_t answered = window->recover - (window->next_seq - window->in_flight);
    skiff_ud_packet_t *packet = window->newest;
    bool congested = false;

    for (unsigned i = 0; i < window->in_flight; i++) {
        packet = packet->next;
        if (packet->fate == SKIFF_UD_SENT && window_age(window, packet->stamp) >= least_age) {
            packet->fate = SKIFF_UD_LOST;
            congested |= i >= answered || answered > window->in_flight;
        }
    }
    return congested;
}

skiff_ud_news_t skiff_ud_window_read(skiff_ud_window_t *window, const skiff_ud_limits_t *limits,
                                     const skiff_ud_control_t *control, uint32_t now)
{
    uint8_t type = skiff_ud_header_type(&control->header);
    uint32_t least_age = UINT32_MAX;
    skiff_ud_news_t news = {0};
    uint32_t youngest;

    if ((int32_t)(window->next_seq - control->header.ack) < 0) {
        return news;
    }
    youngest = window_mark_arrived(window, control);
    if (youngest != UINT32_MAX) {
        /* If the very last has arrived, no further evidence is on its way. */
        least_age = youngest == 0 ? 1 : youngest + 1 + SKIFF_UD_REORDERING;
    }
    if (type == SKIFF_UD_ECHO) {
        window_sample(window, now - control->probe.time);
        least_age = smaller(least_age, window_age(window, control->probe.stamp));
        window->timing &= !window->peer_is_full;
        window->futile += window->in_flight != 0 && window->futile < SKIFF_UD_LEAST_FUTILE;
    } else if (type == SKIFF_UD_RESUME) {
        window->timing = false;
        least_age = 0;
    }
    window->peer_is_full = type == SKIFF_UD_FULL;
    window->futile = window->peer_is_full ? 0 : window->futile;

    news.acknowledged = skiff_ud_window_ack(window, limits, control->header.ack);

    /* What a receiver dropped for lack of room says nothing of the network. */
    news.backed_off = window_mark_lost(window, least_age) && type != SKIFF_UD_RESUME;
    if (news.backed_off) {
        window_back_off(window);
    }
    return news;
}

skiff_ud_packet_t *skiff_ud_window_next_lost(const skiff_ud_window_t *window,
                                             const skiff_ud_packet_t *after)
{
    uint32_t oldest = window->next_seq - window->in_flight;
    uint32_t end = smaller(window->in_flight, window->size);
    const skiff_ud_packet_t *packet = after != NULL ? after : window->newest;

    for (uint32_t i = after != NULL ? after->seq + 1 - oldest : 0; i < end; i++) {
        if (packet->next->fate == SKIFF_UD_LOST) {
            return packet->next;
        }
        packet = packet->next;
    }
    return NULL;
}

enum skiff_ud_arrival skiff_ud_window_hold(skiff_ud_window_t *window, skiff_ud_packet_t *packet)
{
    int32_t ahead = (int32_t)(packet->seq - window->expected);
    skiff_ud_packet_t **place = &window->held;

    window->owes_ack = true;
    if (ahead < 0) {
        return SKIFF_UD_DUPLICATE;
    }
    if (ahead >= SKIFF_UD_MAX_WINDOW) {
        return SKIFF_UD_TOO_FAR;
    }
    while (*place != NULL && (int32_t)((*place)->seq - packet->seq) < 0) {
        place = &(*place)->next;
    }
    if (*place != NULL && (*place)->seq == packet->seq) {
        return SKIFF_UD_DUPLICATE;
    }
    packet->next = *place;
    *place = packet;
    return SKIFF_UD_HELD;
}

void skiff_ud_window_describe(skiff_ud_window_t *window, skiff_ud_control_t *control)
{
    control->header.ack = window->expected;
    memset(control->held, 0, sizeof(control->held));
    for (const skiff_ud_packet_t *packet = window->held; packet != NULL; packet = packet->next) {
        uint32_t bit = packet->seq - window->expected;

        control->held[bit / 64] |= 1ULL << bit % 64;
    }
    window->owes_ack = false;
}

/*
 * Each retransmit without progress lengthens the interval by a quarter. Doubling it would make
 * recovery from heavy loss very slow.
 */
static uint32_t window_interval(const skiff_ud_window_t *window, const skiff_ud_limits_t *limits)
{
    uint32_t longest = smaller(SKIFF_UD_MAX_TIMEOUT, limits->patience / 2 / SKIFF_UD_LEAST_PROBES);
    uint32_t waited = 0;

    if (window->peer_is_full || window->in_flight == 0 || window->futile == SKIFF_UD_LEAST_FUTILE) {
        waited = window->probed_at - window->stalled_at;
    } else if (window->unanswered != 0) {
        waited = window->probed_at - window->silent_at;
    }
    return smaller(skiff_ud_window_timeout(window, limits) + waited / 4, longest);
}

enum skiff_ud_alarm skiff_ud_window_tick(skiff_ud_window_t *window, const skiff_ud_limits_t *limits,
                                         uint32_t now)
{
    /* After so long a gap this process was stopped, and perhaps the whole job: count afresh. */
    if (!window->timing || now - window->probed_at > 2 * SKIFF_UD_MAX_TIMEOUT) {
        window->probed_at = window->timing ? now - SKIFF_UD_MAX_TIMEOUT : now;
        window->stalled_at = window->probed_at;
        window->timing = true;
        window->unanswered = 0;
        window->futile = 0;
    }
    if (now - window->probed_at < window_interval(window, limits)) {
        return SKIFF_UD_WAIT;
    }

    if (window->unanswered == 0) {
        window->silent_at = now;
    }
    if ((window->unanswered == SKIFF_UD_LEAST_PROBES &&
         now - window->silent_at >= limits->patience) ||
        (window->unanswered == 0 && window->futile == SKIFF_UD_LEAST_FUTILE &&
         now - window->stalled_at >= limits->patience)) {
        return SKIFF_UD_GIVE_UP;
    }
    window->unanswered += window->unanswered < SKIFF_UD_LEAST_PROBES;
    window->probed_at = now;
    return SKIFF_UD_SEND_PROBE;
}
