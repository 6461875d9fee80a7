/* What skiff_mc puts on the wire. docs/wire-datagram.md is the specification. */
#ifndef SKIFF_MC_WIRE_H
#define SKIFF_MC_WIRE_H

#include "uct/verbs/address.h"

#define SKIFF_MC_QKEY    0x01234567 /* RDMA-CM's, which the subnet manager gives the group */
#define SKIFF_MC_QP_NUM  0xffffff
#define SKIFF_MC_VERSION 1

typedef struct {
    uint64_t group;
    uint8_t version;
    uint8_t am_id;
    uint8_t sender[6]; /* random, so that an interface knows its own packets */
} skiff_mc_header_t;

static_assert(sizeof(skiff_mc_header_t) == 16, "wire format");

#endif
