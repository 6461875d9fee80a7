/*
 * A link: what the hybrid keeps for a peer that is on RC, is changing its path, or owes replies.
 * Other peers have none, and cost only what the UD engine keeps. Only the owner uses a link.
 */
#ifndef SKIFF_HYBRID_LINK_H
#define SKIFF_HYBRID_LINK_H

#include "iface.h"

/* Progress frees a link that has nothing left to do, and nothing else does. */
struct skiff_hybrid_link {
    skiff_switch_t sw;
    skiff_hybrid_iface_t *iface;
    uint64_t id;                  /* the UD engine's for the peer */
    ucs_list_link_t among_all;    /* changes under the lock: the background thread reads it */
    ucs_list_link_t among_active; /* empty unless progress is to advance it */

    /* The background thread pings a peer that is awaited, so that its death is noticed. */
    atomic_bool awaited;
    uint32_t pinged_at;

    /* The term on RC. */
    unsigned reserved;                   /* QPs under the cap */
    unsigned paths;                      /* of eps; 0 until it connects */
    skiff_rc_ep_t *eps[SKIFF_MAX_PATHS]; /* they keep the connections, and flush them */
    skiff_hybrid_notice_t offer;         /* the peer's */
    const skiff_hybrid_notice_t *left;   /* the same, while it is being taken */
    unsigned lacking;                    /* of the messages that it counts */
    skiff_deadline_t catch_up;           /* for the next of those */
    uint32_t last_by_ud;                 /* the sequence number that UD has to pass first */
    bool entered;

    /* See cap.c. */
    uint64_t reviewed_at;
    uint64_t reviewed_traffic;

    /* Gets and atomics over UD, and flushes behind them, in order. See fetch.c. */
    ucs_list_link_t fetches;
    size_t fetching; /* their weight */
    bool fenced;     /* all sends are held until they are over */
};

/* The first returns NULL if there is none, and the second if memory is short. */
skiff_hybrid_link_t *skiff_hybrid_link_find(skiff_hybrid_iface_t *iface, uint64_t id);
skiff_hybrid_link_t *skiff_hybrid_link_get(skiff_hybrid_iface_t *iface, uint64_t id);

/* Has the next progress call advance the link. */
void skiff_hybrid_link_wake(skiff_hybrid_link_t *link);
void skiff_hybrid_links_progress(skiff_hybrid_iface_t *iface);

/* The RC engine has been closed. */
void skiff_hybrid_links_cleanup(skiff_hybrid_iface_t *iface);

/* Takes all endpoints to the peer off their fast paths. */
void skiff_hybrid_link_divert(skiff_hybrid_link_t *link);

/* Fails the peer's endpoints, because an operation of theirs is lost. */
void skiff_hybrid_link_fail(skiff_hybrid_link_t *link, ucs_status_t status);

/* The UD engine's hook: the owner's turn has come for a service packet. */
bool skiff_hybrid_take(skiff_ud_iface_t *ud, uint64_t sender, const void *payload, size_t length);

/* For the background thread, under the lock. Returns whether any peer is awaited. */
bool skiff_hybrid_links_ping(skiff_hybrid_iface_t *iface);

/* term.c: what the switch does to the engines. */
extern const skiff_switch_ops_t skiff_hybrid_switch_ops;

/* Adds the peer to the counters of its path, if it is on RC. */
void skiff_hybrid_link_count(const skiff_hybrid_link_t *link, skiff_counters_t *counters);

/* cap.c: who has a QP. If there is no place, it asks an idle peer for one, and returns false. */
bool skiff_hybrid_cap_reserve(skiff_hybrid_link_t *link);
void skiff_hybrid_cap_release(skiff_hybrid_link_t *link);
bool skiff_hybrid_link_is_idle(skiff_hybrid_link_t *link);

static inline skiff_rc_conn_t *skiff_hybrid_link_conn(const skiff_hybrid_link_t *link,
                                                      unsigned path)
{
    return link->eps[path % link->paths]->conn;
}

#endif
