#include "switch.h"

static void hold(skiff_switch_t *sw, enum skiff_switch_state state)
{
    sw->state = state;
    sw->ops->hold(sw);
}

static void end_term(skiff_switch_t *sw)
{
    sw->ops->close(sw);
    sw->state = SKIFF_SWITCH_ON_UD;
    sw->peer_offered = false;
    sw->peer_left = false;
}

void skiff_switch_promote(skiff_switch_t *sw)
{
    if (sw->state == SKIFF_SWITCH_ON_UD && !sw->peer_gone && sw->ops->reserve(sw)) {
        sw->state = SKIFF_SWITCH_OFFERING;
    }
}

bool skiff_switch_demote(skiff_switch_t *sw)
{
    return sw->state == SKIFF_SWITCH_ON_RC && !sw->peer_gone &&
           sw->ops->send(sw, SKIFF_SWITCH_SAYS_RETIRE);
}

void skiff_switch_lose_peer(skiff_switch_t *sw)
{
    sw->peer_gone = true;
}

static enum skiff_switch_verdict receive_offer(skiff_switch_t *sw)
{
    if (sw->peer_offered || sw->state == SKIFF_SWITCH_DECLINING) {
        return SKIFF_SWITCH_OUT_OF_TURN;
    }
    skiff_switch_promote(sw);
    if (sw->state == SKIFF_SWITCH_ON_UD) {
        sw->state = SKIFF_SWITCH_DECLINING;
    } else {
        sw->peer_offered = true;
    }
    return SKIFF_SWITCH_TAKEN;
}

/* A term that is over ends here, since the peer's next OFFER may be the very next packet. */
static enum skiff_switch_verdict receive_left(skiff_switch_t *sw)
{
    if (sw->state < SKIFF_SWITCH_OFFERED || sw->peer_left) {
        return SKIFF_SWITCH_OUT_OF_TURN;
    }
    if (!sw->ops->has_caught_up(sw)) {
        return SKIFF_SWITCH_LATER;
    }
    sw->peer_left = true;
    if (!sw->peer_offered || sw->state == SKIFF_SWITCH_LEFT) {
        end_term(sw);
    }
    return SKIFF_SWITCH_TAKEN;
}

enum skiff_switch_verdict skiff_switch_receive(skiff_switch_t *sw,
                                               enum skiff_switch_message message)
{
    switch (message) {
    case SKIFF_SWITCH_SAYS_OFFER:
        return receive_offer(sw);
    case SKIFF_SWITCH_SAYS_LEFT:
        return receive_left(sw);
    default:
        if (sw->state == SKIFF_SWITCH_ON_RC && sw->ops->is_idle(sw)) {
            hold(sw, SKIFF_SWITCH_LEAVING);
        }
        return SKIFF_SWITCH_TAKEN;
    }
}

static bool tell(skiff_switch_t *sw, enum skiff_switch_message message)
{
    return sw->peer_gone || sw->ops->send(sw, message);
}

/* From the start of connecting until this end has a reason to leave. */
static void step_connected(skiff_switch_t *sw)
{
    enum skiff_switch_connection connection = sw->ops->connection(sw);

    if (sw->peer_left || sw->peer_gone || connection == SKIFF_SWITCH_DOWN) {
        hold(sw, SKIFF_SWITCH_LEAVING);
    } else if (sw->state == SKIFF_SWITCH_CONNECTING && connection == SKIFF_SWITCH_UP) {
        hold(sw, SKIFF_SWITCH_ENTERING);
    } else if (sw->state == SKIFF_SWITCH_ENTERING && sw->ops->enter(sw)) {
        sw->state = SKIFF_SWITCH_ON_RC;
    }
}

static void step(skiff_switch_t *sw)
{
    switch (sw->state) {
    case SKIFF_SWITCH_ON_UD:
        break;
    case SKIFF_SWITCH_DECLINING:
        sw->state = tell(sw, SKIFF_SWITCH_SAYS_LEFT) ? SKIFF_SWITCH_ON_UD : sw->state;
        break;
    case SKIFF_SWITCH_OFFERING:
        sw->state = tell(sw, SKIFF_SWITCH_SAYS_OFFER) ? SKIFF_SWITCH_OFFERED : sw->state;
        break;
    case SKIFF_SWITCH_OFFERED:
        if (sw->peer_gone) {
            end_term(sw);
        } else if (sw->peer_offered) {
            sw->state = SKIFF_SWITCH_CONNECTING;
            sw->ops->connect(sw);
        }
        break;
    case SKIFF_SWITCH_LEAVING:
        if (sw->ops->leave(sw) && tell(sw, SKIFF_SWITCH_SAYS_LEFT)) {
            sw->state = SKIFF_SWITCH_LEFT;
        }
        break;
    case SKIFF_SWITCH_LEFT:
        if (sw->peer_left || sw->peer_gone) {
            end_term(sw);
        }
        break;
    default:
        step_connected(sw);
    }
}

bool skiff_switch_advance(skiff_switch_t *sw)
{
    enum skiff_switch_state before;

    do {
        before = sw->state;
        step(sw);
    } while (sw->state != before);
    return before != SKIFF_SWITCH_ON_UD && before != SKIFF_SWITCH_OFFERED &&
           before != SKIFF_SWITCH_ON_RC && before != SKIFF_SWITCH_LEFT;
}
