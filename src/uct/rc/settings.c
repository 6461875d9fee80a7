#include "settings.h"

#include "ring.h"
#include "uct/verbs/buffers.h"
#include "uct/verbs/error.h"

#define FIELD(name) offsetof(skiff_rc_config_t, name)

ucs_config_field_t skiff_rc_config_table[] = {
    {"SKIFF_", "", NULL, FIELD(super), UCS_CONFIG_TYPE_TABLE(skiff_port_config_table)},

    {"FAST_PATH", "y",
     "RDMA-write eager messages into a ring that the receiver polls. With n, this\n"
     "process neither grants a ring nor writes to one.",
     FIELD(fast_path), UCS_CONFIG_TYPE_BOOL},

    {"RING_SIZE", "32k", "Size of each ring that this process grants; a power of two.",
     FIELD(ring_size), UCS_CONFIG_TYPE_MEMUNITS},

    {"RING_MAX_MSG", "4k",
     "Largest active message, with UCP's header, that goes through a ring. No more\n"
     "than a quarter of RING_SIZE is used.",
     FIELD(ring_max_length), UCS_CONFIG_TYPE_MEMUNITS},

    {"MAX_RINGS", "32", "Most peers that hold a ring at once. Every progress call polls each ring.",
     FIELD(max_rings), UCS_CONFIG_TYPE_UINT},

    {"RING_THRESH", "16", "Small messages that a peer must send before it is given a ring.",
     FIELD(ring_threshold), UCS_CONFIG_TYPE_UINT},

    {"RING_IDLE", "1s", "How long a peer may be quiet before it is asked for its ring.",
     FIELD(ring_idle), UCS_CONFIG_TYPE_TIME},

    {"SEG_SIZE", "8256", "Largest active message. It must be the same in all processes.",
     FIELD(segment_size), UCS_CONFIG_TYPE_MEMUNITS},

    {"WINDOW", "128",
     "Messages that one peer may have in the shared receive queue before it must wait.",
     FIELD(window), UCS_CONFIG_TYPE_UINT},

    {"RX_QUEUE_LEN", "512", "Buffers in the shared receive queue.", FIELD(rx_queue_len),
     UCS_CONFIG_TYPE_UINT},

    {"TX_QUEUE_LEN", "256",
     "Length of each connection's send queue. One request in every quarter of it asks\n"
     "for a completion.",
     FIELD(tx_queue_len), UCS_CONFIG_TYPE_UINT},

    {"TX_BUFS", "256", "Send buffers, shared by all connections.", FIELD(tx_buffers),
     UCS_CONFIG_TYPE_UINT},

    {"TX_INLINE", "220", "Inline data to ask the device for. Less is taken if it offers less.",
     FIELD(tx_inline), UCS_CONFIG_TYPE_MEMUNITS},

    {"TIMEOUT", "1s", "How long the device waits for an acknowledgement before it resends.",
     FIELD(timeout), UCS_CONFIG_TYPE_TIME},

    {"RETRY_COUNT", "7", "How often the device resends before the connection fails.",
     FIELD(retry_count), UCS_CONFIG_TYPE_UINT},

    {"CONNECT_TIMEOUT", "20s", "How long a handshake may go unanswered.", FIELD(connect_timeout),
     UCS_CONFIG_TYPE_TIME},

    {"LINGER", "2s",
     "How long closing an interface or an endpoint waits for the device to finish what\n"
     "was sent.",
     FIELD(linger), UCS_CONFIG_TYPE_TIME},

    {0}};

ucs_status_t skiff_rc_config_check(const skiff_rc_config_t *config,
                                   const struct ibv_device_attr *device)
{
    static const char ring_off[] = "to do without rings, set UCX_SKIFF_RC_FAST_PATH=n";
    static const char seconds[] = "the limits are in seconds";
    const skiff_range_t ranges[] = {
        {"SKIFF_RC_RING_SIZE", (double)config->ring_size, SKIFF_RING_MIN_SIZE, SKIFF_RING_MAX_SIZE,
         ring_off},
        {"SKIFF_RC_RING_MAX_MSG", (double)config->ring_max_length, SKIFF_RING_MIN_PAYLOAD, 32768,
         ring_off},
        {"SKIFF_RC_MAX_RINGS", config->max_rings, 1, 4096, ring_off},
        {"SKIFF_RC_RING_THRESH", config->ring_threshold, 1, 1e6, ring_off},
        {"SKIFF_RC_RING_IDLE", config->ring_idle, 1e-3, 1e6, seconds},
        {"SKIFF_RC_SEG_SIZE", (double)config->segment_size, 256, 65535, ""},
        {"SKIFF_RC_WINDOW", config->window, 1, SKIFF_RC_MAX_WINDOW, ""},
        {"SKIFF_RC_RX_QUEUE_LEN", config->rx_queue_len, 2 * SKIFF_RECV_BATCH,
         ucs_min(device->max_srq_wr, device->max_cqe / 2.0), "the device sets the upper limit"},
        {"SKIFF_RC_TX_QUEUE_LEN", config->tx_queue_len, 8, device->max_qp_wr,
         "the device sets the upper limit"},
        {"SKIFF_RC_TX_BUFS", config->tx_buffers, 2, 65536, ""},
        {"SKIFF_RC_TX_INLINE", (double)config->tx_inline, 0, SKIFF_RC_MAX_INLINE, ""},
        {"SKIFF_RC_TIMEOUT", config->timeout, 1e-5, 3600, seconds},
        {"SKIFF_RC_RETRY_COUNT", config->retry_count, 0, 7, ""},
        {"SKIFF_RC_CONNECT_TIMEOUT", config->connect_timeout, 1e-2, 1e6, seconds},
        {"SKIFF_RC_LINGER", config->linger, 0, 1e6, seconds},
    };
    bool valid = skiff_settings_in_range(ranges, ucs_static_array_size(ranges));

    if (valid && !ucs_is_pow2(config->ring_size)) {
        ucs_error("skiff: UCX_SKIFF_RC_RING_SIZE must be a power of two, such as 32k, not %zu",
                  config->ring_size);
        valid = false;
    }
    return valid ? UCS_OK : UCS_ERR_INVALID_PARAM;
}
