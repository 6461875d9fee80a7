/*
 * Ring framing: where a record goes, and how a receiver knows that all of it has landed. This is
 * plain code over bytes. docs/wire.md has the argument in full.
 *
 * A record starts on a 32-byte boundary. The sender writes only the fields that are named here:
 *
 *   offset       0        4          8              16
 *   ordered:     | header            | payload ...                | marker (4) |
 *   checksum:    |        | ~sum     | header       | payload ... |
 *
 * Both rest on one invariant: the receiver zeroes a record before it acknowledges it. So a byte
 * that has not landed yet reads as 0, and nothing is left of an earlier lap.
 */
#ifndef SKIFF_RC_RING_H
#define SKIFF_RC_RING_H

#include "checksum.h"
#include "uct/verbs/barriers.h"
#include "wire.h"

#include <stdbool.h>
#include <string.h>

#define SKIFF_RING_UNIT     32 /* records start on these boundaries, and positions count them */
#define SKIFF_RING_FRAMING  16 /* the room that a record takes beside its payload */
#define SKIFF_RING_OVERHEAD 12 /* the bytes that are written beside it */
#define SKIFF_RING_ONE_UNIT (SKIFF_RING_UNIT - SKIFF_RING_FRAMING) /* the payload that fits */

#define SKIFF_RING_MIN_SIZE    4096
#define SKIFF_RING_MAX_SIZE    524288 /* so that 16-bit positions and sequence numbers suffice */
#define SKIFF_RING_MIN_PAYLOAD 8
#define SKIFF_RING_MARKER      1

/* Wide vectors have a cost to set up, and pay only for the sum of a longer payload than this. */
#define SKIFF_RING_SHORT_SUM 240

/* The bits of a header that must be as expected: the sequence number, and "an active message". */
#define SKIFF_RING_EXPECTED_BITS 0xe000ffff00000000ULL

/* What both ends know of a ring. */
typedef struct {
    uint16_t mask;       /* its units, less one */
    uint16_t last_start; /* the last unit with room behind it for the longest record */
    uint16_t max_length; /* of a payload */
    bool ordered;        /* the receiving device promises placement order */
} skiff_ring_t;

/* The room that a record takes. */
static inline size_t skiff_ring_record_size(size_t length)
{
    return (length + SKIFF_RING_FRAMING + SKIFF_RING_UNIT - 1) & ~(size_t)(SKIFF_RING_UNIT - 1);
}

/* Where a record's write starts, and how many bytes of it precede the payload. */
static inline size_t skiff_ring_write_offset(bool ordered)
{
    return ordered ? 0 : SKIFF_RING_FRAMING - SKIFF_RING_OVERHEAD;
}

static inline size_t skiff_ring_lead(bool ordered)
{
    return ordered ? sizeof(skiff_rc_header_t) : SKIFF_RING_OVERHEAD;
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
    ring->last_start = (uint16_t)((size - skiff_ring_record_size(max_length)) / SKIFF_RING_UNIT);
    ring->max_length = (uint16_t)max_length;
    ring->ordered = ordered;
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
    return skiff_ring_wrap(ring,
                           (uint16_t)(position + skiff_ring_record_size(length) / SKIFF_RING_UNIT));
}

/* The units that a position may advance by without wrapping, or leading mark by more than lead. */
static inline int skiff_ring_straight(const skiff_ring_t *ring, uint16_t position, uint16_t mark,
                                      int lead)
{
    int to_wrap = ring->last_start - (position & ring->mask);
    int to_lead = lead - (uint16_t)(position - mark);

    if (to_lead < 0) {
        return 0;
    }
    return to_lead < to_wrap ? to_lead : to_wrap;
}

/* The sender's end. It goes by the peer's addresses, so that most records need only an addition. */
typedef struct {
    uint64_t next;  /* where the next record's write starts */
    uint64_t limit; /* next may go so far with no wrap and no further acknowledgement; or 0 */
    uint64_t first; /* where the write of a lap's first record starts; 0 without a ring */
    uint16_t lap;   /* the position of that record, in this lap */
    skiff_ring_t ring;
} skiff_ring_writer_t;

static inline void skiff_ring_writer_seek(skiff_ring_writer_t *writer, uint16_t position,
                                          uint16_t acked)
{
    const skiff_ring_t *ring = &writer->ring;

    writer->lap = position & ~ring->mask;
    writer->next = writer->first + skiff_ring_offset(ring, position);
    writer->limit = writer->next + (size_t)skiff_ring_straight(ring, position, acked, ring->mask) *
                                       SKIFF_RING_UNIT;
}

/* writer->ring is set. Nothing before position is left in the ring. */
static inline void skiff_ring_writer_start(skiff_ring_writer_t *writer, uint64_t address,
                                           uint16_t position)
{
    writer->first = address + skiff_ring_write_offset(writer->ring.ordered);
    skiff_ring_writer_seek(writer, position, position);
}

/* Takes room for a record, if it lies within the limit. *address is where its write starts. */
SKIFF_INLINE bool skiff_ring_try_reserve(skiff_ring_writer_t *writer, size_t length,
                                         uint64_t *address)
{
    uint64_t end = writer->next + skiff_ring_record_size(length);

    if (__builtin_expect(end > writer->limit, 0)) {
        return false;
    }
    *address = writer->next;
    writer->next = end;
    return true;
}

/* The same beyond the limit. It returns false if the ring is full, by the last acknowledgement. */
static inline bool skiff_ring_reserve(skiff_ring_writer_t *writer, size_t length, uint16_t acked,
                                      uint64_t *address)
{
    uint16_t position = (uint16_t)(writer->lap + (writer->next - writer->first) / SKIFF_RING_UNIT);
    uint16_t end = skiff_ring_advance(&writer->ring, position, length);

    if ((uint16_t)(end - acked) > writer->ring.mask) {
        return false;
    }
    *address = writer->next;
    skiff_ring_writer_seek(writer, end, acked);
    return true;
}

/*
 * The sum of the bytes of a record's header and payload. Zeros follow the payload to the end of its
 * unit. A missing byte can only lower this sum, and so raise its complement; a missing byte of the
 * stored complement can only lower that. The two are equal only when nothing is missing.
 */
SKIFF_INLINE uint32_t skiff_ring_sum(uint64_t header, const char *payload, size_t length)
{
    skiff_pair_t sum =
        skiff_sum_pair((skiff_pair_t){header, 0}) + skiff_sum_pair(*(const skiff_pair_t *)payload);

    if (__builtin_expect(length <= SKIFF_RING_ONE_UNIT, 1)) {
        return skiff_sum_total(sum);
    }
    sum = length <= SKIFF_RING_SHORT_SUM
              ? skiff_sum_short(sum, payload + SKIFF_RING_ONE_UNIT, payload + length)
              : skiff_sum_long(sum, payload + SKIFF_RING_ONE_UNIT,
                               skiff_ring_record_size(length) - SKIFF_RING_UNIT);
    return skiff_sum_total(sum);
}

/* Puts the framing round a payload. sum is not used if the ring is ordered. */
SKIFF_INLINE void skiff_ring_frame(bool ordered, char *payload, uint64_t header, size_t length,
                                   uint32_t sum)
{
    *(skiff_word_t *)(payload - sizeof(header)) = header;
    if (ordered) {
        *(skiff_half_t *)(payload + length) = SKIFF_RING_MARKER;
    } else {
        *(skiff_half_t *)(payload - SKIFF_RING_OVERHEAD) = ~sum;
    }
}

/* The same for a payload that has not been added up. There must be a unit to spare behind it. */
SKIFF_INLINE void skiff_ring_seal(bool ordered, char *payload, skiff_rc_header_t header)
{
    if (ordered) {
        skiff_ring_frame(true, payload, header.word, header.length, 0);
    } else {
        memset(payload + header.length, 0, SKIFF_RING_UNIT);
        skiff_ring_frame(false, payload, header.word, header.length,
                         skiff_ring_sum(header.word, payload, header.length));
    }
}

static inline char *skiff_ring_payload(bool ordered, char *record)
{
    return record + skiff_ring_write_offset(ordered) + skiff_ring_lead(ordered);
}

/* Reads a record's header, and returns whether it starts the expected active message. */
SKIFF_INLINE bool skiff_ring_has_begun(const skiff_ring_t *ring, bool ordered, char *record,
                                       skiff_rc_header_t expected, skiff_rc_header_t *header)
{
    header->word =
        __atomic_load_n((uint64_t *)skiff_ring_payload(ordered, record) - 1, __ATOMIC_RELAXED);
    return (header->word & SKIFF_RING_EXPECTED_BITS) == expected.word &&
           header->length <= ring->max_length;
}

/* Returns whether all of a record that has begun has landed. Only then may its payload be read. */
SKIFF_INLINE bool skiff_ring_is_whole(bool ordered, char *record, skiff_rc_header_t header)
{
    const char *payload = skiff_ring_payload(ordered, record);
    bool whole;

    skiff_barrier_from_device();
    if (ordered) { /* the type is the header's last byte, so the length is the true one */
        whole = *(const volatile char *)(payload + header.length) != 0;
    } else {
        whole = *(const volatile uint32_t *)(payload - SKIFF_RING_OVERHEAD) ==
                ~skiff_ring_sum(header.word, payload, header.length);
    }
    skiff_barrier_from_device();
    return whole;
}

/* Returns the payload of the message with the number of expected, once all of it has landed. */
SKIFF_INLINE char *skiff_ring_landed(const skiff_ring_t *ring, char *record,
                                     skiff_rc_header_t expected, skiff_rc_header_t *header)
{
    if (!skiff_ring_has_begun(ring, ring->ordered, record, expected, header) ||
        !skiff_ring_is_whole(ring->ordered, record, *header)) {
        return NULL;
    }
    return skiff_ring_payload(ring->ordered, record);
}

#endif
