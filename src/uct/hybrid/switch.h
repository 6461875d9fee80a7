/*
 * Moves the traffic with one peer from UD to RC and back, without reordering it. It makes no verbs
 * call and reads no clock. Its messages go over UD, in order with the active messages there.
 *
 *   ON_UD -> OFFERING -> OFFERED -> CONNECTING -> ENTERING -> ON_RC -> LEAVING -> LEFT -> ON_UD
 *     |                     |            |            |                   ^
 *     +-> DECLINING -> ON_UD <- declined +------------+-------------------+
 *
 * Both ends run the same machine. In each term on RC, each sends one OFFER and then one LEFT. So
 * offers that cross are no special case: each is the answer to the other.
 */
#ifndef SKIFF_HYBRID_SWITCH_H
#define SKIFF_HYBRID_SWITCH_H

#include <stdbool.h>

enum skiff_switch_state {
    SKIFF_SWITCH_ON_UD,
    SKIFF_SWITCH_DECLINING, /* it has no QP for the peer, and has yet to say so */
    SKIFF_SWITCH_OFFERING,  /* it has one, and has yet to say so */
    SKIFF_SWITCH_OFFERED,
    SKIFF_SWITCH_CONNECTING,
    SKIFF_SWITCH_ENTERING, /* sends are held until all on UD has arrived */
    SKIFF_SWITCH_ON_RC,
    SKIFF_SWITCH_LEAVING, /* sends are held until all on RC has arrived */
    SKIFF_SWITCH_LEFT     /* it sends by UD, and receives by RC until the peer has left too */
};

enum skiff_switch_message {
    SKIFF_SWITCH_SAYS_OFFER,  /* I have a QP for you */
    SKIFF_SWITCH_SAYS_LEFT,   /* I send no more by RC. Without an OFFER before it, it declines */
    SKIFF_SWITCH_SAYS_RETIRE, /* I need the QP for another peer: leave, if you are idle too */
    SKIFF_SWITCH_MESSAGES
};

enum skiff_switch_connection {
    SKIFF_SWITCH_PENDING,
    SKIFF_SWITCH_UP,
    SKIFF_SWITCH_DOWN
};

enum skiff_switch_verdict {
    SKIFF_SWITCH_TAKEN,
    SKIFF_SWITCH_LATER, /* nothing of the peer's on UD may be delivered until it has been taken */
    SKIFF_SWITCH_OUT_OF_TURN
};

typedef struct skiff_switch skiff_switch_t;

/* Those that return false have not finished, and are called again. */
typedef struct {
    bool (*reserve)(skiff_switch_t *sw); /* a place under the cap; false if there is none */
    bool (*send)(skiff_switch_t *sw, enum skiff_switch_message message);
    void (*connect)(skiff_switch_t *sw);
    enum skiff_switch_connection (*connection)(skiff_switch_t *sw);
    void (*hold)(skiff_switch_t *sw);  /* the state has become ENTERING or LEAVING */
    bool (*enter)(skiff_switch_t *sw); /* once UD has drained, posts the marker on RC */
    bool (*leave)(skiff_switch_t *sw); /* all on RC has arrived, or has been reported as lost */
    bool (*has_caught_up)(skiff_switch_t *sw); /* all that the peer's LEFT counts is delivered */
    bool (*is_idle)(skiff_switch_t *sw);
    void (*close)(skiff_switch_t *sw); /* undoes reserve and connect */
} skiff_switch_ops_t;

struct skiff_switch {
    const skiff_switch_ops_t *ops;
    enum skiff_switch_state state;
    bool peer_offered;
    bool peer_left;
    bool peer_gone; /* it has failed or closed; that is final */
};

/* After each of these three, the caller advances the switch. */
void skiff_switch_promote(skiff_switch_t *sw);
void skiff_switch_lose_peer(skiff_switch_t *sw);
enum skiff_switch_verdict skiff_switch_receive(skiff_switch_t *sw,
                                               enum skiff_switch_message message);

/* Asks the peer to leave. Returns false if that cannot be said now. */
bool skiff_switch_demote(skiff_switch_t *sw);

/* Goes as far as it can. Returns whether it waits for this end, and so is to be advanced again. */
bool skiff_switch_advance(skiff_switch_t *sw);

static inline bool skiff_switch_holds_sends(const skiff_switch_t *sw)
{
    return sw->state == SKIFF_SWITCH_ENTERING || sw->state == SKIFF_SWITCH_LEAVING;
}

#endif
