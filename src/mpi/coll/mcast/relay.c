#include "relay.h"

#include <stdlib.h>
#include <string.h>

#define SKIFF_RELAY_FIRST_ROUND 0xffffffc0U /* so that a fault in the wrap shows at once */

/* A chunk of a round that has not begun here. */
struct skiff_relay_early {
    struct skiff_relay_early *next;
    skiff_relay_header_t header;
    bool by_multicast;
    size_t length;
    char data[];
};

static bool is_after(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) > 0;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

void skiff_relay_init(skiff_relay_t *relay, const skiff_relay_ops_t *ops, void *arg, uint64_t group,
                      size_t chunk_size)
{
    *relay = (skiff_relay_t){.ops = ops,
                             .arg = arg,
                             .group = group,
                             .header = {.group = group, .type = SKIFF_RELAY_DATA},
                             .chunk_size = chunk_size,
                             .number = SKIFF_RELAY_FIRST_ROUND,
                             .ended_before = SKIFF_RELAY_FIRST_ROUND,
                             .reported = SKIFF_RELAY_FIRST_ROUND - 1,
                             .next_round = SKIFF_RELAY_FIRST_ROUND - 1};
}

static struct skiff_relay_early *early_take(skiff_relay_t *relay, uint32_t round)
{
    struct skiff_relay_early **list = &relay->early[round % SKIFF_RELAY_HORIZON];
    struct skiff_relay_early *early = *list;

    if (early != NULL) {
        *list = early->next;
        relay->early_bytes -= sizeof(*early) + early->length;
    }
    return early;
}

void skiff_relay_cleanup(skiff_relay_t *relay)
{
    for (uint32_t round = 0; round < SKIFF_RELAY_HORIZON; round++) {
        while (relay->early[round] != NULL) {
            free(early_take(relay, round));
        }
    }
}

/* A multicast chunk may be dropped, as the network could have. One that was pushed may not. */
__attribute__((noinline)) static void early_keep(skiff_relay_t *relay, bool by_multicast,
                                                 const skiff_relay_header_t *header,
                                                 const void *data, size_t length)
{
    struct skiff_relay_early **list = &relay->early[header->round % SKIFF_RELAY_HORIZON];
    struct skiff_relay_early *early;

    if (header->round - relay->number >= SKIFF_RELAY_HORIZON ||
        (by_multicast && relay->early_bytes >= SKIFF_RELAY_EARLY_BYTES)) {
        return;
    }
    early = malloc(sizeof(*early) + length);
    if (early == NULL) {
        relay->state = by_multicast ? relay->state : SKIFF_RELAY_NO_MEMORY;
        return;
    }
    *early = (struct skiff_relay_early){*list, *header, by_multicast, length};
    if (length != 0) {
        memcpy(early->data, data, length);
    }
    relay->early_bytes += sizeof(*early) + length;
    *list = early;
}

static size_t chunk_offset(const skiff_relay_t *relay, unsigned chunk)
{
    return relay->round.offset + chunk * relay->chunk_size;
}

static size_t chunk_length(const skiff_relay_t *relay, unsigned chunk)
{
    return chunk + 1 == relay->round.count ? relay->round.last_length : relay->chunk_size;
}

static void note_ended(skiff_relay_t *relay, uint32_t before)
{
    if (is_after(before, relay->ended_before)) {
        relay->ended_before = before;
    }
}

/* A lone chunk is pushed, as if it had been asked for. */
static inline skiff_relay_round_t lone_chunk(size_t offset, size_t length)
{
    return (skiff_relay_round_t){
        .offset = offset, .last_length = length, .count = 1, .all = 1, .asked = 1, .told = true};
}

/* Returns whether the packet is an empty message, which then replaces the one that was expected. */
__attribute__((noinline)) static bool
empty_accept(skiff_relay_t *relay, const skiff_relay_header_t *header, size_t length)
{
    if (header->value != 0 || header->chunk != 0 || length != 0 || relay->round.offset != 0 ||
        relay->round.have != 0) {
        return false;
    }
    relay->header.value = relay->size = 0;
    relay->round = lone_chunk(0, 0);
    return true;
}

static inline void chunk_place(skiff_relay_t *relay, bool by_multicast,
                               const skiff_relay_header_t *header, const void *data, size_t length)
{
    skiff_relay_round_t *round = &relay->round;
    uint64_t bit = 1ULL << header->chunk % SKIFF_RELAY_CHUNKS;

    if ((header->value != relay->size || header->chunk >= round->count ||
         length != chunk_length(relay, header->chunk)) &&
        !empty_accept(relay, header, length)) {
        relay->state = SKIFF_RELAY_MISMATCH;
        return;
    }
    if (!by_multicast) {
        round->relayed |= bit;
    } else {
        round->heard |= bit;
        if (header->chunk == round->count - 1) {
            note_ended(relay, relay->number + 1);
        }
    }
    if ((round->have & bit) == 0) {
        round->have |= bit;
        if (length != 0) {
            memcpy(relay->data + chunk_offset(relay, header->chunk), data, length);
        }
    }
}

/* Reports may pass each other. Each says no less than the one before it. */
static void note_report(skiff_relay_t *relay, uint32_t round, uint64_t lacks)
{
    if (is_after(round, relay->next_round)) {
        relay->next_round = round;
        relay->next_lacks = lacks;
    } else if (round == relay->next_round) {
        relay->next_lacks &= lacks;
    }
}

void skiff_relay_input(skiff_relay_t *relay, bool by_multicast, const skiff_relay_header_t *header,
                       const void *data, size_t length)
{
    if (header->type == SKIFF_RELAY_REPORT && !by_multicast) {
        note_report(relay, header->round, header->value);
    } else if (header->type == SKIFF_RELAY_END && !by_multicast) {
        note_ended(relay, header->round + 1);
    } else if (header->type == SKIFF_RELAY_DATA && !is_after(relay->number, header->round)) {
        if (header->round == relay->number && relay->state == SKIFF_RELAY_BUSY) {
            chunk_place(relay, by_multicast, header, data, length);
        } else {
            note_ended(relay, header->round);
            early_keep(relay, by_multicast, header, data, length);
        }
    }
}

__attribute__((noinline)) static void early_place_all(skiff_relay_t *relay)
{
    struct skiff_relay_early *early;

    while ((early = early_take(relay, relay->number)) != NULL) {
        chunk_place(relay, early->by_multicast, &early->header, early->data, early->length);
        free(early);
    }
}

static inline void round_begin(skiff_relay_t *relay, size_t offset)
{
    skiff_relay_round_t *round = &relay->round;
    size_t left = relay->size - offset;

    *round = lone_chunk(offset, left);
    if (left > relay->chunk_size) {
        unsigned last = smaller(SKIFF_RELAY_CHUNKS - 1, (left - 1) / relay->chunk_size);

        round->last_length = smaller(relay->chunk_size, left - last * relay->chunk_size);
        round->count = last + 1;
        round->all = (2ULL << last) - 1;
        round->asked = 0;
        round->told = false;
    }
    if (relay->role == SKIFF_RELAY_ROOT) {
        round->have = round->all;
    }
    relay->header.round = relay->number;
    note_ended(relay, relay->number);
    if (relay->early[relay->number % SKIFF_RELAY_HORIZON] != NULL) {
        early_place_all(relay);
    }
}

void skiff_relay_begin(skiff_relay_t *relay, enum skiff_relay_role role, void *data, size_t size)
{
    relay->state = SKIFF_RELAY_BUSY;
    relay->role = role;
    relay->data = data;
    relay->header.value = relay->size = size;
    round_begin(relay, 0);
}

static inline bool send_chunk(skiff_relay_t *relay, enum skiff_relay_path path, unsigned chunk)
{
    uintptr_t data = (uintptr_t)relay->data + chunk_offset(relay, chunk); /* NULL if it is empty */

    relay->header.chunk = chunk;
    return relay->ops->send(relay->arg, path, &relay->header, (const void *)data,
                            chunk_length(relay, chunk));
}

static bool send_end(const skiff_relay_t *relay)
{
    skiff_relay_header_t header = {relay->group, 0, relay->number, SKIFF_RELAY_END, 0, 0};

    return relay->ops->send(relay->arg, SKIFF_RELAY_NEXT, &header, NULL, 0);
}

static bool send_report(skiff_relay_t *relay, uint32_t round, uint64_t lacks)
{
    skiff_relay_header_t header = {relay->group, lacks, round, SKIFF_RELAY_REPORT, 0, 0};
    bool sent = relay->ops->send(relay->arg, SKIFF_RELAY_PREVIOUS, &header, NULL, 0);

    relay->reported = sent ? round : relay->reported;
    return sent;
}

/* The three duties below each return whether they are done. This one is the root's. */
static bool multicast(skiff_relay_t *relay)
{
    skiff_relay_round_t *round = &relay->round;

    while (round->multicast < round->count &&
           send_chunk(relay, SKIFF_RELAY_GROUP, round->multicast)) {
        round->multicast++;
    }
    if (round->multicast < round->count) {
        return false;
    }

    /* Word of the end takes another queue, and must not overtake the chunks. */
    if (round->count > 1 && relay->ops->is_idle(relay->arg, SKIFF_RELAY_GROUP)) {
        note_ended(relay, relay->number + 1);
    }
    return true;
}

static bool has_ended(const skiff_relay_t *relay)
{
    return is_after(relay->ended_before, relay->number) ||
           (relay->role != SKIFF_RELAY_ROOT && relay->round.have == relay->round.all);
}

static bool serve_next(skiff_relay_t *relay)
{
    skiff_relay_round_t *round = &relay->round;
    uint64_t wanted = relay->next_lacks & round->all;
    uint64_t ready;

    if (is_after(relay->next_round, relay->number)) {
        return true;
    }
    if (relay->next_round != relay->number) {
        if (round->count > 1) {
            round->end_sent = round->end_sent || (has_ended(relay) && send_end(relay));
            return false;
        }
        if (relay->number - relay->next_round > SKIFF_RELAY_WINDOW) {
            return false;
        }
        wanted = 1;
    }

    while ((ready = wanted & round->have & ~round->served) != 0 &&
           send_chunk(relay, SKIFF_RELAY_NEXT, __builtin_ctzll(ready))) {
        round->served |= ready & -ready;
    }
    return wanted == 0 ||
           ((wanted & ~round->served) == 0 && relay->ops->is_idle(relay->arg, SKIFF_RELAY_NEXT));
}

/*
 * The previous leader may be stuck on a chunk that only our progress would let through. So we stay
 * until all that it is to send has come, or word that it need not is on its way.
 */
static bool settle_previous(skiff_relay_t *relay)
{
    skiff_relay_round_t *round = &relay->round;
    uint64_t lacks = round->all & ~round->have;
    bool all_relayed = round->asked != 0 && (round->asked & ~round->relayed) == 0;

    if (lacks == 0 && !all_relayed) {
        round->cleared = round->cleared || send_report(relay, relay->number, 0);
        return round->cleared && relay->ops->is_idle(relay->arg, SKIFF_RELAY_PREVIOUS);
    }
    if (!round->told && has_ended(relay) && send_report(relay, relay->number, lacks)) {
        round->told = true;
        round->asked = lacks;
    }
    if (relay->number - relay->reported > SKIFF_RELAY_WINDOW / 2) {
        send_report(relay, relay->number - 1, 0);
    }
    return lacks == 0;
}

static void round_end(skiff_relay_t *relay)
{
    const skiff_relay_round_t *round = &relay->round;
    size_t offset = chunk_offset(relay, round->count);

    /* A root reports nothing. That its round has arrived says as much. */
    if (relay->role == SKIFF_RELAY_ROOT) {
        relay->reported = relay->number;
    } else {
        unsigned heard = round->heard == round->all ? round->count
                                                    : (unsigned)__builtin_popcountll(round->heard);

        relay->chunks_heard += heard;
        relay->chunks_repaired += round->count - heard;
    }
    if (relay->role == SKIFF_RELAY_LAST) {
        note_report(relay, relay->number, 0);
    }

    relay->number++;
    if (offset < relay->size) {
        round_begin(relay, offset);
    } else {
        relay->state = SKIFF_RELAY_IDLE;
    }
}

/* A leader attends to each of its duties, whether or not the others are done. */
static inline bool duties_are_done(skiff_relay_t *relay)
{
    bool done;

    switch (relay->role) {
    case SKIFF_RELAY_ROOT:
        done = multicast(relay);
        return serve_next(relay) && done;
    case SKIFF_RELAY_MEMBER:
        done = serve_next(relay);
        return settle_previous(relay) && done;
    default:
        return settle_previous(relay);
    }
}

__attribute__((flatten)) enum skiff_relay_state skiff_relay_step(skiff_relay_t *relay)
{
    while (relay->state == SKIFF_RELAY_BUSY && duties_are_done(relay)) {
        round_end(relay);
    }
    return relay->state;
}
