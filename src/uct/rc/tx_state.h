/*
 * The sending half of a connection, split by job.
 *
 * A request takes one slot of the send queue under verbs, and one for each 64-byte block when it is
 * posted directly. Slots are counted from the start of the connection, and a request's number is
 * the count that includes it. The numbers have 64 bits and never wrap, and 0 means "none".
 */
#ifndef SKIFF_RC_TX_STATE_H
#define SKIFF_RC_TX_STATE_H

#include "ring.h"
#include "uct/mlx5/mlx5.h"
#include "uct/verbs/pending.h"

#include <sys/queue.h>

/*
 * The conditions under which an active message has to pass every check. Each is set, by
 * skiff_rc_tx_set_condition(), and cleared where it changes. Nothing else knows of the fast path.
 */
enum skiff_rc_condition {
    SKIFF_RC_NOT_READY = UCS_BIT(0), /* the connection is not up yet, or has failed */
    SKIFF_RC_SCHEDULED = UCS_BIT(1), /* it has pending requests, or other work to retry */
    SKIFF_RC_READING = UCS_BIT(2), /* a read or an atomic is outstanding, for a fence to wait for */
    SKIFF_RC_AFTER_PUT = UCS_BIT(3), /* a put has no send behind it, so the ring must not be used */
    SKIFF_RC_NO_INLINE = UCS_BIT(4)  /* the device or the ring has no room for a short message */
};

/* Room in the send queue, and signalling. */
typedef struct {
    uint64_t posted;
    uint64_t clear_end;       /* unsignalled_end as of the last post, or 0 if a condition holds */
    uint64_t unsignalled_end; /* while posted is below this, a request has room and needs no CQE */
    uint64_t signalled;       /* the last request that will have a CQE */
    uint64_t reported;        /* the highest that has had one */
    uint64_t completed;       /* all up to this one have given their slots back */
    uint64_t last_control;
    uint64_t user_before_control; /* the user's last request before last_control */
} skiff_rc_sq_t;

/* Sequence numbers, credits and control messages. */
typedef struct {
    skiff_rc_header_t next; /* as an empty active message with id 0 would bear it now */
    skiff_rc_header_t last; /* as last sent */
    uint8_t credits_needed; /* what the peer's credits must have reached for the next send */
    bool closed;            /* the close message has been sent */
    bool muted;             /* it sends no control message but that one: its peer's QP may go */
    uint16_t controls;      /* the sequence numbers that control messages have taken */
    unsigned owed;          /* control messages to send: a bit for each type */
    uint64_t probe_at;      /* when to ask whether a peer that withholds credit still lives */
} skiff_rc_flow_t;

/* What an inline message needs. It is built in the WQE, or else posted by a prepared request. */
typedef struct {
    unsigned max_inline_payload; /* behind am_short()'s header, on the present route */
    unsigned max_ring_payload;   /* the same for a record in the ring; 0 without one */
    uint32_t ring_rkey;
    uint64_t *no_ring_counter; /* says why a message that is short enough has no ring */
    union {
        skiff_mlx5_sq_t mlx5;
        struct {
            struct ibv_sge sge;
            struct ibv_send_wr wr;
            struct ibv_send_wr *refused;
        } verbs;
    };
} skiff_rc_poster_t;

/* What fences and flushes need to know of earlier requests. An atomic is a read and a put. */
typedef struct {
    uint64_t last_read;
    uint64_t last_rma;
    uint64_t last_send;  /* of an active message */
    uint64_t arrived;    /* no request up to this one can be lost without an error completion */
    unsigned reads;      /* outstanding, if the fabric counts them */
    unsigned read_limit; /* nothing is posted while so many are; 0 during an atomic's loop */
    unsigned fence_epoch;
    unsigned puts;        /* since the last flush that had any to wait for */
    unsigned batch;       /* what puts had come to then, if a completion was all that it needed */
    bool puts_need_read;  /* on this device, a put's completion is not enough for a flush */
    bool put_before_read; /* a put has no read behind it, so it may not be visible yet */
    bool flush_reads;     /* and a flush has to post that read */
    bool fence_puts;      /* the next put must wait until earlier ones are visible */
    bool fence_next;      /* the next request carries a fence */
} skiff_rc_order_t;

/* What outstanding requests hold until they complete. Both lists are in the order of posting. */
typedef struct {
    ucs_list_link_t ops;
    STAILQ_HEAD(, skiff_rc_buffer) buffers; /* of the requests that have no operation */
    unsigned buffer_count;                  /* in both lists */
    unsigned unsignalled_buffers; /* of those, the ones behind the last signalled request */
} skiff_rc_held_t;

/* An atomic that verbs lacks: compare-and-swap, repeated until the word was as expected. */
typedef struct {
    struct skiff_rc_op *op; /* NULL unless one is under way */
    uint64_t address;
    uint64_t expected; /* afterwards, the word's new value: the next loop's first guess */
    uint64_t operand;
    uint32_t rkey;
    uct_atomic_op_t opcode;
} skiff_rc_loop_t;

typedef struct {
    unsigned conditions;
    skiff_rc_sq_t sq;
    skiff_rc_flow_t flow;
    skiff_ring_writer_t ring; /* without a ring, its max_length is what one would take */
    skiff_rc_poster_t poster;
    skiff_rc_order_t order;
    skiff_rc_held_t held;
    skiff_pending_t pending;
    skiff_rc_loop_t loop;
    uint64_t zero_copy_bytes; /* of all its puts and gets */
} skiff_rc_tx_t;

#endif
