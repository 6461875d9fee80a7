#include "handshake.h"

#include <string.h>

/*
 * Retransmit intervals, in nanoseconds. The first outlasts a time slice, since the peer's thread
 * may have to wait for one.
 */
#define SKIFF_RC_FIRST_RESEND 10000000ULL
#define SKIFF_RC_LAST_RESEND  250000000ULL

#define SKIFF_RC_24_BITS 0xffffffU

bool skiff_rc_hello_parse(const void *data, size_t length, skiff_rc_hello_t *hello)
{
    memset(hello, 0, sizeof(*hello));
    if (length < SKIFF_RC_HELLO_PREFIX) {
        return false;
    }
    memcpy(hello, data, SKIFF_RC_HELLO_PREFIX);
    if (hello->magic != SKIFF_RC_MAGIC || hello->from.qp_num > SKIFF_RC_24_BITS) {
        return false;
    }
    if (hello->version != SKIFF_RC_WIRE_VERSION) {
        return true;
    }
    if (length < sizeof(*hello)) {
        return false;
    }

    memcpy(hello, data, sizeof(*hello));
    for (size_t i = 0; i < sizeof(hello->host); i++) { /* it will be printed */
        if (hello->host[i] != '\0' && (hello->host[i] <= ' ' || hello->host[i] > '~')) {
            hello->host[i] = '?';
        }
    }
    return hello->refusal != SKIFF_RC_REFUSED_NOTHING ||
           (hello->level <= SKIFF_RC_ESTABLISHED && hello->incarnation != 0 &&
            (hello->level == SKIFF_RC_CREATED) == (hello->to_incarnation == 0) &&
            hello->qp_num <= SKIFF_RC_24_BITS && hello->psn <= SKIFF_RC_24_BITS &&
            hello->window != 0 && hello->window <= SKIFF_RC_MAX_WINDOW && hello->reads != 0);
}

bool skiff_rc_request_parse(const void *data, size_t length, skiff_rc_hello_t *hello)
{
    skiff_rc_request_t request;

    if (length < sizeof(request)) {
        return false;
    }
    memcpy(&request, data, sizeof(request));
    *hello = (skiff_rc_hello_t){.magic = request.magic,
                                .version = request.version,
                                .to_id = request.to_id,
                                .incarnation = request.incarnation,
                                .from = {request.from_id, SKIFF_RC_BY_RDMACM},
                                .address = request.address,
                                .segment_size = request.segment_size,
                                .reads = request.reads,
                                .path = request.path};
    return request.magic == SKIFF_RC_MAGIC && request.incarnation != 0 &&
           (request.reads != 0 || request.version != SKIFF_RC_WIRE_VERSION);
}

void skiff_rc_handshake_init(skiff_rc_handshake_t *handshake, uint32_t incarnation, uint64_t now,
                             uint64_t patience)
{
    *handshake = (skiff_rc_handshake_t){.level = SKIFF_RC_CREATED,
                                        .incarnation = incarnation,
                                        .resend_at = now + SKIFF_RC_FIRST_RESEND,
                                        .interval = SKIFF_RC_FIRST_RESEND,
                                        .deadline = skiff_deadline(now, patience)};
}

void skiff_rc_handshake_describe(const skiff_rc_handshake_t *handshake, skiff_rc_hello_t *hello)
{
    hello->level = handshake->level;
    hello->incarnation = handshake->incarnation;
    hello->to_incarnation = handshake->peer_incarnation;
}

enum skiff_rc_verdict skiff_rc_handshake_judge(const skiff_rc_handshake_t *handshake,
                                               const skiff_rc_hello_t *hello)
{
    bool addressed = handshake != NULL && hello->to_incarnation == handshake->incarnation;
    bool same_peer = handshake != NULL && (handshake->peer_incarnation == 0 ||
                                           handshake->peer_incarnation == hello->incarnation);

    if (hello->refusal != SKIFF_RC_REFUSED_NOTHING) {
        return addressed && handshake->level != SKIFF_RC_ESTABLISHED ? SKIFF_RC_REFUSED
                                                                     : SKIFF_RC_IGNORE;
    }
    if (hello->to_incarnation == 0) {
        if (same_peer) {
            return SKIFF_RC_ADVANCE;
        }
        return handshake == NULL || hello->incarnation > handshake->peer_incarnation
                   ? SKIFF_RC_START
                   : SKIFF_RC_IGNORE;
    }
    if (addressed && same_peer) {
        return SKIFF_RC_ADVANCE;
    }
    return hello->level != SKIFF_RC_ESTABLISHED ? SKIFF_RC_STALE : SKIFF_RC_IGNORE;
}

enum skiff_rc_verdict skiff_rc_handshake_judge_call(const skiff_rc_handshake_t *handshake,
                                                    const skiff_rc_hello_t *request)
{
    if (handshake != NULL && handshake->level == SKIFF_RC_CREATED) {
        return request->from.id > request->to_id ? SKIFF_RC_ADVANCE : SKIFF_RC_IGNORE;
    }
    return handshake == NULL || request->incarnation > handshake->peer_incarnation
               ? SKIFF_RC_START
               : SKIFF_RC_IGNORE;
}

bool skiff_rc_handshake_advance(skiff_rc_handshake_t *handshake, const skiff_rc_hello_t *hello)
{
    handshake->peer_incarnation = hello->incarnation;
    if (hello->level != SKIFF_RC_CREATED) {
        handshake->level = SKIFF_RC_ESTABLISHED;
    } else if (handshake->level == SKIFF_RC_CREATED) {
        handshake->level = SKIFF_RC_CONNECTED;
    }
    return hello->level != SKIFF_RC_ESTABLISHED;
}

enum skiff_rc_timeout skiff_rc_handshake_tick(skiff_rc_handshake_t *handshake, uint64_t now)
{
    bool expired = skiff_deadline_has_passed(&handshake->deadline, now);

    if (handshake->level == SKIFF_RC_ESTABLISHED || now < handshake->resend_at) {
        return SKIFF_RC_WAIT;
    }
    if (expired) {
        return SKIFF_RC_GIVE_UP;
    }
    handshake->interval += handshake->interval / 2;
    if (handshake->interval > SKIFF_RC_LAST_RESEND) {
        handshake->interval = SKIFF_RC_LAST_RESEND;
    }

    /* The clock's low bits serve as jitter, against many ranks that retry in step. */
    handshake->resend_at = now + handshake->interval + now * 1021 % (handshake->interval / 4);
    return SKIFF_RC_RESEND;
}
