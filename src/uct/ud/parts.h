/* Puts together the messages that were too long for one packet. It is the owner's. */
#ifndef SKIFF_UD_PARTS_H
#define SKIFF_UD_PARTS_H

#include "iface.h"

/* Takes the parts of each peer in order, and delivers a message with its last. */
void skiff_ud_parts_take(skiff_ud_iface_t *iface, const skiff_ud_header_t *header, size_t length);

/* Drops what peers that are gone have left unfinished. The caller holds the lock. */
void skiff_ud_parts_sweep(skiff_ud_iface_t *iface);

void skiff_ud_parts_cleanup(skiff_ud_iface_t *iface);

#endif
