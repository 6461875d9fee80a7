/*
 * The interface of the hybrid transport, "skiff". It is a UD engine, through which it reaches every
 * peer, and it has an RC engine for the busy ones. docs/hybrid.md has the design.
 */
#ifndef SKIFF_HYBRID_IFACE_H
#define SKIFF_HYBRID_IFACE_H

#include "server.h"
#include "settings.h"
#include "uct/rc/ep.h"
#include "uct/ud/ep.h"

#define SKIFF_HYBRID_UNIT 4096 /* bytes of a transfer that count as one message */

typedef struct skiff_hybrid_link skiff_hybrid_link_t;

KHASH_TYPE(skiff_hybrid_links, uint64_t, skiff_hybrid_link_t *)

typedef struct {
    uct_iface_progress_func_t progress; /* NULL for an RC engine that has not started */
    uct_iface_h iface;
} skiff_hybrid_engine_t;

typedef struct {
    skiff_ud_iface_t ud;
    skiff_hybrid_engine_t entry; /* what progress calls: see progress.c */
    skiff_hybrid_engine_t first; /* the last to have had work */
    skiff_hybrid_engine_t second;
    unsigned countdown; /* calls in which the first has work, until progress does all else */
    unsigned reload;    /* what that was last set to; 0 if there has been news since */

    skiff_rc_iface_t *rc; /* NULL if it could not be started */
    bool rc_started;      /* that takes until the first promotion */
    bool closing;
    bool has_warned;
    bool catching_up;         /* all delivery by UD waits for messages by RC */
    atomic_bool has_failures; /* of a peer, since the links were last looked at */
    unsigned fences;          /* it wraps */

    khash_t(skiff_hybrid_links) by_id;
    ucs_list_link_t links;
    ucs_list_link_t active;

    struct {
        unsigned most;
        unsigned reserved;
        unsigned patience; /* times UCX_SKIFF_HYBRID_IDLE */
        uint64_t adapted_at;
    } cap;

    skiff_hybrid_server_t server;
    ucs_sys_event_set_t *events;
    skiff_counters_t counters; /* its own; of the peers, those that have ended on RC */
    uct_iface_attr_t attr;
    skiff_hybrid_config_t config; /* but for what UCX parses: that points into freed memory */
} skiff_hybrid_iface_t;

enum skiff_hybrid_route {
    SKIFF_HYBRID_LOOK_UP, /* the next operation asks the link */
    SKIFF_HYBRID_BY_UD,
    SKIFF_HYBRID_BY_RC
};

/* A job has very many of these: mind the size. */
typedef struct {
    skiff_ud_ep_t ud;
    uct_ep_h rc;       /* from its first operation in a term on RC until that ends; or NULL */
    int16_t countdown; /* messages by UD until it is seen whether the peer is busy */
    uint16_t since;    /* in milliseconds */
    uint8_t route;
    uint8_t path;
    uint8_t backoff; /* the count is the threshold, doubled so often */
    bool counting : 1;
    bool cancelled : 1;
    bool has_rma : 1; /* it has made a put, a get or an atomic over UD */
} skiff_hybrid_ep_t;

static_assert(sizeof(skiff_hybrid_ep_t) <= 56, "with its peer, 256 bytes of heap");

extern uct_tl_t skiff_hybrid_tl;

/* Returns false if the RC engine cannot run. It has then said so, once. */
bool skiff_hybrid_start_rc(skiff_hybrid_iface_t *iface);

/* progress.c */
unsigned skiff_hybrid_progress(uct_iface_h iface);
ucs_status_t skiff_hybrid_event_arm(uct_iface_h iface, unsigned events);

/* The next progress call does all its work, and the interface cannot be armed before that. */
void skiff_hybrid_hurry(skiff_hybrid_iface_t *iface);

static inline skiff_hybrid_iface_t *skiff_hybrid_iface(uct_iface_h iface)
{
    return ucs_container_of(skiff_ud_iface(iface), skiff_hybrid_iface_t, ud);
}

static inline skiff_hybrid_iface_t *skiff_hybrid_iface_of(skiff_ud_iface_t *ud)
{
    return ucs_container_of(ud, skiff_hybrid_iface_t, ud);
}

static inline skiff_hybrid_ep_t *skiff_hybrid_ep(uct_ep_h ep)
{
    return ucs_container_of(skiff_ud_ep(ep), skiff_hybrid_ep_t, ud);
}

#endif
