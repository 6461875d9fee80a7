/*
 * How a transport builds on the UD engine. Beside active messages it sends *service packets*, which
 * share their sequence. Their id is SKIFF_UD_USERS if their loss costs the user an operation, and 0
 * if it does not.
 */
#ifndef SKIFF_UD_HOOKS_H
#define SKIFF_UD_HOOKS_H

#include "peer.h"

#define SKIFF_UD_USERS 1

enum skiff_ud_service {
    SKIFF_UD_SERVED,
    SKIFF_UD_FOR_OWNER, /* it is taken in its turn among the active messages */
    SKIFF_UD_REFUSED    /* the peer has been failed, and the packet is not acknowledged */
};

typedef struct {
    uint8_t wire_version;
    size_t ep_size;

    /*
     * Either thread calls these three, under the lock. The first sees each service packet in order.
     */
    enum skiff_ud_service (*serve)(skiff_ud_iface_t *iface, skiff_ud_peer_t *peer,
                                   const void *payload, size_t length);
    void (*peer_failed)(skiff_ud_iface_t *iface);

    /* The background thread calls it after each poll. It returns whether it needs further ticks. */
    bool (*stand_in)(skiff_ud_iface_t *iface);

    /*
     * The owner calls these two. If the first returns false, delivery stops and later tries again.
     */
    bool (*take)(skiff_ud_iface_t *iface, uint64_t sender, const void *payload, size_t length);
    ucs_status_t (*readiness)(skiff_ud_ep_t *ep); /* for a pending request */
} skiff_ud_hooks_t;

/* length is that of the payload. */
static inline bool skiff_ud_is_service(const skiff_ud_header_t *header, size_t length)
{
    return (header->word & SKIFF_UD_PART) != 0 && length >= sizeof(skiff_ud_part_t) &&
           ((const skiff_ud_part_t *)(header + 1))->total == 0;
}

#endif
