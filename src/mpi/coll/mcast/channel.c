#include "channel.h"

#include "mpi/base/counters.h"

#include <ucs/datastruct/khash.h>

#include <stdio.h>

KHASH_MAP_INIT_INT64(channels, skiff_channel_t *)

_Static_assert(sizeof(skiff_relay_header_t) == SKIFF_PACKET_HEADER_SIZE, "one header");

static khash_t(channels) channels;
static skiff_channel_t *latest; /* that of the last packet, or NULL */

static inline void channel_input(skiff_channel_t *channel, bool by_multicast,
                                 const skiff_relay_header_t *header, size_t length)
{
    if (ucs_unlikely(header->type == SKIFF_RELAY_PROBE)) {
        channel->heard_probe = true;
    } else if (ucs_likely(channel->relay.ops != NULL)) {
        skiff_relay_input(&channel->relay, by_multicast, header, header + 1,
                          length - sizeof(*header));
    }
}

/* A packet for no channel is left over from one that has closed. */
static UCS_F_NOINLINE void channel_look_up(bool by_multicast, const skiff_relay_header_t *header,
                                           size_t length)
{
    khiter_t slot = kh_get(channels, &channels, header->group);

    if (slot != kh_end(&channels)) {
        latest = kh_value(&channels, slot);
        channel_input(latest, by_multicast, header, length);
    }
}

static void packet_arrived(bool by_multicast, const void *packet, size_t length)
{
    const skiff_relay_header_t *header = packet;

    if (length < sizeof(*header)) {
        return;
    }
    if (latest != NULL && latest->group == header->group) {
        channel_input(latest, by_multicast, header, length);
    } else {
        channel_look_up(by_multicast, header, length);
    }
}

static bool relay_send(void *arg, enum skiff_relay_path path, const skiff_relay_header_t *header,
                       const void *data, size_t length)
{
    skiff_channel_t *channel = arg;
    skiff_packet_t packet = {header, data, length};

    return path == SKIFF_RELAY_GROUP ? skiff_multicast_send(channel->membership, &packet)
                                     : skiff_link_send(channel->links[path], &packet);
}

static bool relay_is_idle(void *arg, enum skiff_relay_path path)
{
    const skiff_channel_t *channel = arg;

    return path == SKIFF_RELAY_GROUP ? skiff_multicast_is_idle(channel->membership)
                                     : skiff_link_is_idle(channel->links[path]);
}

ucs_status_t skiff_channel_open(uint64_t group, skiff_mc_reason_t *reason,
                                skiff_channel_t **channel_p)
{
    skiff_membership_t membership;
    ucs_status_t status = skiff_multicast_join(group, packet_arrived, reason, &membership);
    int result = UCS_KH_PUT_FAILED;
    skiff_channel_t *channel;
    khiter_t slot = 0;

    if (status != UCS_OK) {
        return status;
    }
    channel = calloc(1, sizeof(*channel));
    if (channel != NULL) {
        slot = kh_put(channels, &channels, group, &result);
    }
    if (result == UCS_KH_PUT_FAILED) {
        snprintf(reason->text, sizeof(reason->text), "it is out of memory");
        skiff_multicast_leave(membership);
        free(channel);
        return UCS_ERR_NO_MEMORY;
    }
    channel->group = group;
    channel->membership = membership;
    *channel_p = kh_value(&channels, slot) = channel;
    return UCS_OK;
}

void skiff_channel_close(skiff_channel_t *channel)
{
    skiff_link_destroy(channel->links[SKIFF_RELAY_NEXT]);
    skiff_link_destroy(channel->links[SKIFF_RELAY_PREVIOUS]);
    skiff_mpi_counters.chunks_heard += channel->relay.chunks_heard;
    skiff_mpi_counters.chunks_repaired += channel->relay.chunks_repaired;
    latest = NULL;
    kh_del(channels, &channels, kh_get(channels, &channels, channel->group));
    skiff_multicast_leave(channel->membership);
    skiff_relay_cleanup(&channel->relay);
    free(channel);
}

size_t skiff_channel_max_chunk(void)
{
    return skiff_multicast_max_packet() - sizeof(skiff_relay_header_t);
}

int skiff_channel_link(skiff_channel_t *channel, size_t chunk_size, int next, int previous)
{
    static const skiff_relay_ops_t ops = {relay_send, relay_is_idle};
    size_t max_packet = sizeof(skiff_relay_header_t) + chunk_size;
    int error = skiff_link_create(next, max_packet, &channel->links[SKIFF_RELAY_NEXT]);

    skiff_relay_init(&channel->relay, &ops, channel, channel->group, chunk_size);
    if (error != MPI_SUCCESS) {
        return error;
    }
    return skiff_link_create(previous, max_packet, &channel->links[SKIFF_RELAY_PREVIOUS]);
}

bool skiff_channel_probe(skiff_channel_t *channel)
{
    skiff_relay_header_t header = {.group = channel->group, .type = SKIFF_RELAY_PROBE};

    return relay_send(channel, SKIFF_RELAY_GROUP, &header, NULL, channel->relay.chunk_size);
}

void skiff_channels_finalize(void)
{
    skiff_multicast_finalize();
    kh_destroy_inplace(channels, &channels);
}
