/*
 * The windows of the peers that share an SRQ. Were they to add up to more than its buffers, senders
 * would meet RNR NAKs, each of which stalls a QP for most of a millisecond.
 *
 * So three quarters of the buffers are shared equally among the busy peers, and the SRQ grows when
 * there are too many for each to have the least window. The last quarter serves control messages,
 * and the quiet peers, which have the least window and are not counted.
 */
#ifndef SKIFF_RC_CREDITS_H
#define SKIFF_RC_CREDITS_H

#include "iface.h"

/* The window of the interface's connection with this number, from 1. Any thread may ask. */
unsigned skiff_rc_credits_first_window(const skiff_rc_iface_t *iface, uint32_t number);

/* Progress has heard of a connection, or is about to free it. */
void skiff_rc_credits_adopt(skiff_rc_conn_t *conn);
void skiff_rc_credits_forget(skiff_rc_conn_t *conn);

/* Whether half of the window has been consumed, and no message has carried the credits back. */
static inline bool skiff_rc_credits_are_due(const skiff_rc_conn_t *conn)
{
    return (uint8_t)(conn->tx.flow.next.credits - conn->tx.flow.last.credits) * 2U >=
           conn->rx.window;
}

/* Sends them in a message of their own. The peer is busy, so its window moves towards its share. */
void skiff_rc_credits_return(skiff_rc_conn_t *conn);

#endif
