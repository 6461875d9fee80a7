/*
 * Ring framing: where a record goes, and how a receiver knows that all of it has landed. Plain
 * code over bytes. docs/wire.md has the argument in full.
 *
 * Both checks rest on one invariant: the receiver zeroes a record before it acknowledges it, so a
 * byte that has not landed yet reads as 0, and nothing is left of an earlier lap.
 *
 *   ordered:    header | payload | header again
 *   any order:  header | ~sum    | payload
 */
#ifndef SKIFF_RC_RING_H
#define SKIFF_RC_RING_H

#include "wire.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define SKIFF_RING_UNIT       32 /* records start on these boundaries, and positions count them */
#define SKIFF_RING_UNIT_WORDS (SKIFF_RING_UNIT / sizeof(uint64_t))
#define SKIFF_RING_FRAMING    16
#define SKIFF_RING_ONE_UNIT                                                                        \
    (SKIFF_RING_UNIT - SKIFF_RING_FRAMING) /* the payload that fits in one */
#define SKIFF_RING_MIN_SIZE    4096
#define SKIFF_RING_MAX_SIZE    524288 /* so that 16-bit positions and sequence numbers suffice */
#define SKIFF_RING_MIN_PAYLOAD 8

#define SKIFF_RING_INLINE static inline __attribute__((always_inline))

/* The bits of a header that must be as expected: the sequence number, and "an active message". */
#define SKIFF_RING_EXPECTED_BITS 0xe000ffff00000000ULL

typedef struct {
    uint16_t mask;       /* its units, less one */
    uint16_t last_start; /* the last unit with room behind it for the longest record */
    uint16_t max_length; /* of a payload */
    uint8_t lead;        /* the words of a record before its payload: 1 if ordered, else 2 */
} skiff_ring_t;

/* The bytes that are written for a payload. */
static inline size_t skiff_ring_record_size(size_t length)
{
    return (length + SKIFF_RING_FRAMING + 7) & ~(size_t)7;
}

static inline size_t skiff_ring_record_units(size_t length)
{
    return (length + SKIFF_RING_FRAMING + SKIFF_RING_UNIT - 1) / SKIFF_RING_UNIT;
}

/* The longest payload that a ring of this size can be set up for. */
static inline size_t skiff_ring_longest(size_t size)
{
    return size / 4 < UINT16_MAX ? size / 4 : UINT16_MAX;
}

static inline bool skiff_ring_init(skiff_ring_t *ring, size_t size, size_t max_length, bool ordered)
{
    if (size < SKIFF_RING_MIN_SIZE || size > SKIFF_RING_MAX_SIZE || (size & (size - 1)) != 0 ||
        max_length < SKIFF_RING_MIN_PAYLOAD || max_length > skiff_ring_longest(size)) {
        return false;
    }
    ring->mask = (uint16_t)(size / SKIFF_RING_UNIT - 1);
    ring->last_start = (uint16_t)(size / SKIFF_RING_UNIT - skiff_ring_record_units(max_length));
    ring->max_length = (uint16_t)max_length;
    ring->lead = ordered ? 1 : 2;
    return true;
}

static inline size_t skiff_ring_offset(const skiff_ring_t *ring, uint16_t position)
{
    return (size_t)(position & ring->mask) * SKIFF_RING_UNIT;
}

/* Where a record goes if the last one has ended here. Both ends know, so no marker is needed. */
static inline uint16_t skiff_ring_wrap(const skiff_ring_t *ring, uint16_t end)
{
    return __builtin_expect((end & ring->mask) > ring->last_start, 0)
               ? (uint16_t)((end | ring->mask) + 1)
               : end;
}

static inline uint16_t skiff_ring_advance(const skiff_ring_t *ring, uint16_t position,
                                          size_t length)
{
    return skiff_ring_wrap(ring, (uint16_t)(position + skiff_ring_record_units(length)));
}

/* Whether the sender may advance to next, given the last position that was acknowledged. */
static inline bool skiff_ring_has_room(const skiff_ring_t *ring, uint16_t next, uint16_t acked)
{
    return (uint16_t)(next - acked) <= ring->mask;
}

/* The units that a position may advance by without wrapping, or leading mark by over lead. */
static inline int skiff_ring_straight(const skiff_ring_t *ring, uint16_t position, uint16_t mark,
                                      int lead)
{
    int to_wrap = ring->last_start - (position & ring->mask);
    int to_lead = lead - (uint16_t)(position - mark);

    return to_lead < 0 ? 0 : to_lead < to_wrap ? to_lead : to_wrap;
}

static inline bool skiff_ring_is_ordered(const skiff_ring_t *ring)
{
    return ring->lead == 1;
}

/* The sum of the words, less what their high halves add to it, is the sum of the low halves. */
SKIFF_RING_INLINE uint64_t skiff_ring_sum_halves(const uint64_t *words, size_t count)
{
    typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
    typedef uint64_t word __attribute__((may_alias));
    const pair *next = (const pair *)words;
    const pair *end = next + count / 2;
    pair wholes = {count % 2 != 0 ? *(const word *)end : 0, 0};
    pair highs = wholes >> 32;
    uint64_t high;

    for (const pair *blocks_end = next + count / 8 * 4; next != blocks_end; next += 4) {
        wholes += next[0] + next[1] + next[2] + next[3];
        highs += (next[0] >> 32) + (next[1] >> 32) + (next[2] >> 32) + (next[3] >> 32);
    }
    for (; next != end; next++) {
        wholes += *next;
        highs += *next >> 32;
    }
    high = highs[0] + highs[1];
    return wholes[0] + wholes[1] - (high << 32) + high;
}

/*
 * Adds up a record's header and payload, in halves of words so that nothing overflows. A missing
 * byte can only lower this sum, and so raise its complement; a missing byte of the stored
 * complement can only lower that. The two are equal only when nothing is missing.
 */
SKIFF_RING_INLINE uint64_t skiff_ring_sum(uint64_t header, const uint64_t *payload, size_t length)
{
    typedef uint32_t half __attribute__((may_alias));
    const half *halves = (const half *)payload;
    uint64_t sum = (header >> 32) + (uint32_t)header;

    if (__builtin_expect(length <= SKIFF_RING_ONE_UNIT, 1)) { /* the rest of the unit is zeros */
        return sum + halves[0] + halves[1] + halves[2] + halves[3];
    }
    return sum + skiff_ring_sum_halves(payload, (length + 7) / 8);
}

/* Frames the payload that lies in record. There must be 16 bytes to spare behind the payload. */
SKIFF_RING_INLINE void skiff_ring_frame(bool ordered, uint64_t *record, uint64_t header,
                                        size_t length)
{
    record[0] = header;
    if (ordered) {
        memset((char *)&record[1] + length, 0, sizeof(uint64_t));
        record[skiff_ring_record_size(length) / 8 - 1] = header;
    } else {
        memset((char *)&record[2] + length, 0, SKIFF_RING_ONE_UNIT);
        record[1] = ~skiff_ring_sum(header, &record[2], length);
    }
}

static inline void skiff_ring_seal(const skiff_ring_t *ring, uint64_t *record,
                                   skiff_rc_header_t header)
{
    skiff_ring_frame(skiff_ring_is_ordered(ring), record, header.word, header.length);
}

/* Later loads see what the device wrote before the bytes just read. It is outside Arm's inner
 * domain. */
static inline void skiff_ring_load_fence(void)
{
#if defined(__aarch64__)
    __asm__ volatile("dmb oshld" ::: "memory");
#else
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
}

/* Returns the payload of the active message with the number of expected, once all of it is there.
 */
SKIFF_RING_INLINE uint64_t *skiff_ring_landed(const skiff_ring_t *ring, uint64_t *record,
                                              skiff_rc_header_t expected, skiff_rc_header_t *header)
{
    uint64_t word = __atomic_load_n(record, __ATOMIC_RELAXED);
    size_t length = (uint16_t)word;
    uint64_t *payload;

    if ((word & SKIFF_RING_EXPECTED_BITS) != expected.word || (uint16_t)word > ring->max_length) {
        return NULL;
    }
    skiff_ring_load_fence();
    if (skiff_ring_is_ordered(ring)) {
        /* The type is a header's last byte. Having seen it, we have the true length. */
        payload = &record[1];
        if (__atomic_load_n(&payload[(length + 7) / 8], __ATOMIC_RELAXED) != word) {
            return NULL;
        }
    } else {
        payload = &record[2];
        if (__atomic_load_n(&record[1], __ATOMIC_RELAXED) !=
            ~skiff_ring_sum(word, payload, length)) {
            return NULL;
        }
    }
    skiff_ring_load_fence(); /* the payload is read after the check */
    header->word = word;
    return payload;
}

#endif
