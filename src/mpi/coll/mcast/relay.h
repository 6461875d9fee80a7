/*
 * Makes multicast reliable with no timer. The leaders form a ring, and each sees to it that the
 * next has the message, over a reliable link. docs/broadcast.md has the protocol and its arguments.
 *
 * This is plain code over bytes. A message goes in rounds of up to 64 chunks, one round at a time.
 */
#ifndef SKIFF_MPI_RELAY_H
#define SKIFF_MPI_RELAY_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SKIFF_RELAY_CHUNKS      64          /* in a round */
#define SKIFF_RELAY_WINDOW      32          /* rounds that may be pushed beyond the last report */
#define SKIFF_RELAY_HORIZON     256         /* rounds ahead for which a chunk is kept */
#define SKIFF_RELAY_EARLY_BYTES (1UL << 20) /* of multicast chunks; more are dropped */

enum skiff_relay_type {
    SKIFF_RELAY_DATA,   /* value: the size of the whole message */
    SKIFF_RELAY_END,    /* this round's multicast is over */
    SKIFF_RELAY_REPORT, /* earlier rounds are done. value: this round's missing chunks */
    SKIFF_RELAY_PROBE   /* of a new group; the relay passes it over */
};

/* It is read where it lies in a packet. */
typedef struct __attribute__((packed)) {
    uint64_t group;
    uint64_t value;
    uint32_t round;
    uint8_t type;
    uint8_t chunk;
    uint16_t reserved;
} skiff_relay_header_t;

static_assert(sizeof(skiff_relay_header_t) == 24, "wire format");

enum skiff_relay_path {
    SKIFF_RELAY_NEXT,
    SKIFF_RELAY_PREVIOUS,
    SKIFF_RELAY_GROUP
};

typedef struct {
    /* Copies the packet, or returns false if the path is busy. */
    bool (*send)(void *arg, enum skiff_relay_path path, const skiff_relay_header_t *header,
                 const void *data, size_t length);

    /* Whether all that was sent will go on its way with no further help from this process. */
    bool (*is_idle)(void *arg, enum skiff_relay_path path);
} skiff_relay_ops_t;

enum skiff_relay_role {
    SKIFF_RELAY_MEMBER,
    SKIFF_RELAY_ROOT,
    SKIFF_RELAY_LAST /* the next leader is the root */
};

enum skiff_relay_state {
    SKIFF_RELAY_IDLE,
    SKIFF_RELAY_BUSY,
    SKIFF_RELAY_MISMATCH, /* the root's message has another size. This and the next are final */
    SKIFF_RELAY_NO_MEMORY
};

/* Each mask has a bit for each chunk. */
typedef struct {
    size_t offset;      /* in the message */
    size_t last_length; /* of its last chunk */
    unsigned count;
    unsigned multicast; /* chunks that the root has sent */
    uint64_t all;
    uint64_t have;
    uint64_t heard;   /* by multicast */
    uint64_t relayed; /* by the previous leader */
    uint64_t asked;   /* of it */
    uint64_t served;  /* to the next */
    bool told;        /* the previous leader knows what it is to send, or soon will */
    bool cleared;     /* it has been sent word that nothing is lacking */
    bool end_sent;
} skiff_relay_round_t;

typedef struct {
    const skiff_relay_ops_t *ops;
    void *arg;
    uint64_t group;
    size_t chunk_size;

    enum skiff_relay_state state;
    enum skiff_relay_role role;
    char *data;
    size_t size;
    uint32_t number; /* of the round under way, or of the next; it wraps */
    skiff_relay_round_t round;
    skiff_relay_header_t header; /* of the round's chunks */

    uint32_t ended_before; /* the multicast of all earlier rounds is over */
    uint32_t reported;     /* the latest round that the previous leader knows us to have reached */
    uint32_t next_round;   /* the next leader's latest report */
    uint64_t next_lacks;

    uint64_t chunks_heard;
    uint64_t chunks_repaired;
    size_t early_bytes;
    struct skiff_relay_early *early[SKIFF_RELAY_HORIZON];
} skiff_relay_t;

void skiff_relay_init(skiff_relay_t *relay, const skiff_relay_ops_t *ops, void *arg, uint64_t group,
                      size_t chunk_size);
void skiff_relay_cleanup(skiff_relay_t *relay);

/*
 * Starts on the next message. The relay is idle. An empty message from the root is no mismatch,
 * whatever size was expected: it is passed on, and relay->size is then 0.
 */
void skiff_relay_begin(skiff_relay_t *relay, enum skiff_relay_role role, void *data, size_t size);

/* Takes a packet in, at any time. It sends nothing. */
void skiff_relay_input(skiff_relay_t *relay, bool by_multicast, const skiff_relay_header_t *header,
                       const void *data, size_t length);

/* Sends what it can. Once it is idle again, nobody needs this process for that message. */
enum skiff_relay_state skiff_relay_step(skiff_relay_t *relay);

/* Whether it has every chunk of the round that is under way. */
static inline bool skiff_relay_has_round(const skiff_relay_t *relay)
{
    return relay->round.have == relay->round.all;
}

/* Whether it has the round's only chunk, but has not seen the previous leader's push of it. */
static inline bool skiff_relay_would_report(const skiff_relay_t *relay)
{
    return relay->round.all == 1 && (relay->round.have & ~relay->round.relayed) != 0;
}

#endif
