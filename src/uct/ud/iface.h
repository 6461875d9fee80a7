/*
 * The skiff_ud interface. Its owner and a background thread take turns under one lock, which is
 * never held while any callback of the user's runs.
 */
#ifndef SKIFF_UD_IFACE_H
#define SKIFF_UD_IFACE_H

#include "hooks.h"
#include "settings.h"
#include "uct/verbs/iface.h"
#include "uct/verbs/udqp.h"

#include <stdatomic.h>

/* A short message fits the smallest MTU. */
#define SKIFF_UD_MAX_SHORT (256 - sizeof(skiff_ud_header_t))

KHASH_TYPE(skiff_ud_assemblies, uint64_t, struct skiff_ud_assembly *)

struct skiff_ud_iface {
    skiff_iface_t super;
    atomic_flag lock; /* not pthread's: a call of that costs more than the lock */
    bool has_news;    /* for the owner, since it last progressed */
    bool broken;
    skiff_ud_iface_addr_t address;
    uint64_t link_key; /* for skiff_ud_sender() */
    skiff_ud_limits_t limits;
    skiff_ud_peers_t peers;
    skiff_counters_t counters;
    const skiff_ud_hooks_t *hooks; /* NULL for skiff_ud itself */
    size_t max_message;
    uint8_t whole_mtu; /* from which a port gets the longest message in one packet */
    char *stage;       /* where a message is packed that may have to go in parts; the owner's */

    struct {
        skiff_send_pool_t buffers;
        unsigned reserve; /* buffers that are kept for peers that hold few */
        uint32_t posted;
        uint32_t end; /* what posted may reach before the queue is full */
        unsigned signal_interval;
        unsigned until_signal;
        struct ibv_send_wr wr;
        struct ibv_send_wr *refused;
        struct ibv_sge sge;
        struct ibv_mr *controls; /* a packet for each slot of the queue, used in turn */
        unsigned last_control;
        skiff_ud_packet_t *abandoned; /* the device may be reading them still */
        unsigned abandoned_count;
        uint32_t abandoned_at; /* what posted was */
        bool packing;          /* the owner counts on the room that it has found */
    } tx;

    struct {
        skiff_ud_packet_t *ready; /* in order and acknowledged, and not yet delivered */
        skiff_ud_packet_t **ready_end;
        skiff_ud_packet_t *spent; /* delivered; the owner's */
        unsigned kept;            /* buffers that are ready, spent or held */
        unsigned stops;           /* deliveries that a hook has cut short; the owner's */
    } rx;

    struct {
        uint8_t busy_calls; /* of progress, in steps that wrap when the clock is due */
        uint32_t swept_at;
        uint32_t interval;
        bool peer_activated;  /* a peer has become active since the last tick */
        bool stopped;         /* the background thread waits for a packet, and does not tick */
        bool serving;         /* it has served a packet, and the next is not to wait for a tick */
        atomic_bool sleeping; /* the owner waits on event_fd */
        int timer_fd;
        int event_fd;
    } timer;

    skiff_ud_ep_t *unreported;               /* endpoints whose error handler has yet to run */
    skiff_ud_ep_t *dead;                     /* reported or cancelled */
    ucs_list_link_t waiting;                 /* the backlogs of endpoints; the owner's */
    khash_t(skiff_ud_assemblies) assemblies; /* by sender; the owner's */
    struct skiff_ud_assembly *kept_assembly; /* one more, outside that table */
    skiff_udqp_t udqp;
    skiff_ud_config_t config; /* but for what UCX parses: that points into freed memory */
};

extern uct_tl_t skiff_ud_tl;

/*
 * The steps of skiff_ud's own opening and closing, for a transport whose interface starts with this
 * one. max_message is 0 for what one packet holds. A failed start has freed the interface.
 */
ucs_status_t skiff_ud_iface_start(skiff_ud_iface_t *iface, const skiff_ud_config_t *config,
                                  const skiff_ud_hooks_t *hooks, size_t max_message);
void skiff_ud_iface_stop(skiff_ud_iface_t *iface);
void skiff_ud_iface_destroy(skiff_ud_iface_t *iface);
ucs_status_t skiff_ud_iface_get_address(uct_iface_h iface, uct_iface_addr_t *address);
skiff_counters_t skiff_ud_iface_counters(skiff_iface_t *iface);

/* An interface locks most of its memory only when it gets its first peer. Under the lock. */
ucs_status_t skiff_ud_iface_grow(skiff_ud_iface_t *iface);

/* close.c: waits up to LINGER for the peers to acknowledge all, and sends each a close packet. */
void skiff_ud_linger(skiff_ud_iface_t *iface);

static inline skiff_ud_iface_t *skiff_ud_iface(uct_iface_h iface)
{
    return ucs_derived_of(iface, skiff_ud_iface_t);
}

static inline bool skiff_ud_try_lock(skiff_ud_iface_t *iface)
{
    return !atomic_flag_test_and_set_explicit(&iface->lock, memory_order_acquire);
}

__attribute__((cold)) void skiff_ud_lock_wait(skiff_ud_iface_t *iface);

static inline void skiff_ud_lock(skiff_ud_iface_t *iface)
{
    if (ucs_unlikely(!skiff_ud_try_lock(iface))) {
        skiff_ud_lock_wait(iface);
    }
}

static inline void skiff_ud_unlock(skiff_ud_iface_t *iface)
{
    atomic_flag_clear_explicit(&iface->lock, memory_order_release);
}

static inline uint32_t skiff_ud_now(void)
{
    return (uint32_t)(skiff_now() / 1000);
}

/* The most that a packet to or from this port carries. */
static inline size_t skiff_ud_max_payload(const skiff_address_t *port)
{
    return skiff_address_mtu(port) - sizeof(skiff_ud_header_t);
}

/* The same for a packet from this interface to that port. */
static inline size_t skiff_ud_payload_to(const skiff_ud_iface_t *iface, const skiff_address_t *port)
{
    const skiff_address_t *own = &iface->super.port.address;

    return skiff_ud_max_payload(port->mtu < own->mtu ? port : own);
}

/* The packets that the longest message to this port takes. */
static inline unsigned skiff_ud_max_parts(const skiff_ud_iface_t *iface,
                                          const skiff_address_t *port)
{
    return ucs_likely(port->mtu >= iface->whole_mtu)
               ? 1
               : ucs_div_round_up(iface->max_message,
                                  skiff_ud_payload_to(iface, port) - sizeof(skiff_ud_part_t));
}

#endif
