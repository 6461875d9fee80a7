/*
 * The handshake as a state machine over packets and a clock value. Both ends run the same one, so
 * a simultaneous connect is no special case: each answers what it hears with the next level up.
 */
#ifndef SKIFF_RC_HANDSHAKE_H
#define SKIFF_RC_HANDSHAKE_H

#include "common/deadline.h"
#include "wire.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    enum skiff_rc_level level;
    uint32_t incarnation;
    uint32_t peer_incarnation; /* 0 until the peer has been heard */
    uint64_t resend_at;
    uint64_t interval;
    skiff_deadline_t deadline;
} skiff_rc_handshake_t;

/* What a packet means for the connection that is kept for its sender. */
enum skiff_rc_verdict {
    SKIFF_RC_IGNORE,
    SKIFF_RC_ADVANCE, /* it belongs to this connection */
    SKIFF_RC_START,   /* it starts a connection, in place of any that is kept */
    SKIFF_RC_REFUSED, /* the peer refuses this connection */
    SKIFF_RC_STALE    /* its sender waits for a connection that is gone */
};

enum skiff_rc_timeout {
    SKIFF_RC_WAIT,
    SKIFF_RC_RESEND,
    SKIFF_RC_GIVE_UP
};

/* Returns false for bytes that are no hello. Of another version's, only the prefix is filled in. */
bool skiff_rc_hello_parse(const void *data, size_t length, skiff_rc_hello_t *hello);

/* The same for a request through RDMA-CM, which gives a hello of level 0 with no queue pair. */
bool skiff_rc_request_parse(const void *data, size_t length, skiff_rc_hello_t *hello);

void skiff_rc_handshake_init(skiff_rc_handshake_t *handshake, uint32_t incarnation, uint64_t now,
                             uint64_t patience);

/* Writes the state into a packet that is about to be sent. */
void skiff_rc_handshake_describe(const skiff_rc_handshake_t *handshake, skiff_rc_hello_t *hello);

/* handshake is NULL if no connection is kept for the sender. */
enum skiff_rc_verdict skiff_rc_handshake_judge(const skiff_rc_handshake_t *handshake,
                                               const skiff_rc_hello_t *hello);

/* The same for a request through RDMA-CM. Of two that cross, the higher id's goes ahead. */
enum skiff_rc_verdict skiff_rc_handshake_judge_call(const skiff_rc_handshake_t *handshake,
                                                    const skiff_rc_hello_t *request);

/* Processes a hello once the QP is connected to its sender's. Returns whether to reply. */
bool skiff_rc_handshake_advance(skiff_rc_handshake_t *handshake, const skiff_rc_hello_t *hello);

enum skiff_rc_timeout skiff_rc_handshake_tick(skiff_rc_handshake_t *handshake, uint64_t now);

#endif
