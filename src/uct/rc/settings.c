#include "settings.h"

#include "common/setting_types.h"
#include "uct/verbs/buffers.h"
#include "uct/verbs/error.h"
#include "uct/verbs/trial.h"

#define FIELD(name) offsetof(skiff_rc_config_t, name)

#define SKIFF_RC_LEAST_WINDOW 8
#define SKIFF_RC_BUDGET       16384
#define SKIFF_RC_USUAL_CQ     65536 /* entries, if each connection has its own receives */

/*
 * The longest payloads for which a ring pays. It saves a receive and its completion, and costs the
 * receiver an erase of each byte. A checksum adds a pass over the bytes at both ends, and a receive
 * that Skiff posts and polls directly costs less than one through verbs.
 */
#define SKIFF_RC_RING_PAYS_ORDERED  4096
#define SKIFF_RC_RING_PAYS_CHECKSUM 2048
#define SKIFF_RC_RING_PAYS_DIRECT   1024 /* with a checksum */
#define SKIFF_RC_UCP_HEADERS        32

#define SKIFF_RC_USUAL_TX_QUEUE 256
#define SKIFF_RC_MLX5_TX_QUEUE  128 /* WQEs of the largest size in 32 KiB */

static const char by_device[] = "the device sets the upper limit";

static const char *connect_names[] = {[SKIFF_RC_CONNECT_AUTO] = "auto",
                                      [SKIFF_RC_CONNECT_UD] = "ud",
                                      [SKIFF_RC_CONNECT_RDMACM] = "rdmacm",
                                      NULL};

ucs_config_field_t skiff_rc_config_table[] = {
    {"SKIFF_", "", NULL, FIELD(super), UCS_CONFIG_TYPE_TABLE(skiff_port_config_table)},

    {"CONNECT", "auto",
     "How connections are set up. It must be the same in all processes.\n"
     " ud     - by datagrams.\n"
     " rdmacm - through RDMA-CM. The port needs an IP address: on InfiniBand, IPoIB's.\n"
     "          It rules out direct posting.\n"
     " auto   - ud, unless the device has none, as on iWARP.",
     FIELD(connect), SKIFF_CONFIG_ENUM(connect_names)},

    {"FAST_PATH", "y",
     "RDMA-write eager messages into a ring that the receiver polls. With n, this\n"
     "process neither grants a ring nor writes to one.",
     FIELD(fast_path), SKIFF_CONFIG_BOOL},

    {"RING_SIZE", "32k", "Size of each ring that this process grants; a power of two.",
     FIELD(ring_size), SKIFF_CONFIG_SIZE},

    {"RING_MAX_MSG", "auto",
     "Largest active message, with UCP's header, that goes through a ring. No more\n"
     "than a quarter of RING_SIZE is used. auto has room for 4k of data where the device\n"
     "promises placement order. Where each record needs a checksum it has 2k, or 1k\n"
     "with direct posting.",
     FIELD(ring_max_length), SKIFF_CONFIG_SIZE_OR_AUTO},

    {"MAX_RINGS", "32", "Most peers that hold a ring at once. Every progress call polls each ring.",
     FIELD(max_rings), SKIFF_CONFIG_COUNT},

    {"RING_THRESH", "16", "Small messages that a peer must send before it is given a ring.",
     FIELD(ring_threshold), SKIFF_CONFIG_COUNT},

    {"RING_IDLE", "1s", "How long a peer may be quiet before it is asked for its ring.",
     FIELD(ring_idle), SKIFF_CONFIG_TIME},

    {"SEG_SIZE", "auto",
     "Largest active message. It must be the same in all processes. auto is 8256, or\n"
     "all that the device allows.",
     FIELD(segment_size), SKIFF_CONFIG_SIZE_OR_AUTO},

    {"WINDOW", "auto",
     "Unread messages that one peer may have here before it must wait. With a shared\n"
     "receive queue, auto is from 8 to 128: busy peers share that queue equally. Without\n"
     "one it is 32, or all that the device allows.",
     FIELD(window), SKIFF_CONFIG_COUNT_OR_AUTO},

    {"RX_QUEUE_LEN", "auto",
     "Buffers in the shared receive queue. auto is 512, and 512 more for every 48 busy\n"
     "peers, up to 4096 or all that the device allows.",
     FIELD(rx_queue_len), SKIFF_CONFIG_COUNT_OR_AUTO},

    {"MAX_PEERS", "auto",
     "Most connections, where each has its own receives: on iWARP, and on a device with\n"
     "no shared receive queue. auto is what 65,536 completions are enough for.",
     FIELD(max_peers), SKIFF_CONFIG_COUNT_OR_AUTO},

    {"TX_QUEUE_LEN", "auto",
     "Length of each connection's send queue. One request in every quarter of it asks\n"
     "for a completion. auto is 128 on mlx5, and otherwise 256 or all that the device\n"
     "allows.",
     FIELD(tx_queue_len), SKIFF_CONFIG_COUNT_OR_AUTO},

    {"TX_BUFS", "256", "Send buffers, shared by all connections.", FIELD(tx_buffers),
     SKIFF_CONFIG_COUNT},

    {"TX_INLINE", "220", "Inline data to ask the device for. Less is taken if it offers less.",
     FIELD(tx_inline), SKIFF_CONFIG_SIZE},

    {"THREAD_DOMAIN", "try",
     "Put the queue pairs in a thread domain, so that a post takes no lock in the\n"
     "provider. try does so where the device has them, and RDMA-CM is not used.",
     FIELD(thread_domain), SKIFF_CONFIG_TERNARY},

    {"DIRECT", "try",
     "On mlx5 (ConnectX), build WQEs and read CQEs without the verbs library. It needs a\n"
     "thread domain, and is first proved by a loopback exchange. try uses verbs where\n"
     "that cannot be had.",
     FIELD(direct), SKIFF_CONFIG_TERNARY},

    {"TIMEOUT", "1s", "How long the device waits for an acknowledgement before it resends.",
     FIELD(timeout), SKIFF_CONFIG_TIME},

    {"RETRY_COUNT", "6",
     "How often the device resends before the connection fails. Soft-RoCE takes 7 to\n"
     "mean for ever.",
     FIELD(retry_count), SKIFF_CONFIG_COUNT},

    {"CONNECT_TIMEOUT", "20s", "How long a handshake may go unanswered.", FIELD(connect_timeout),
     SKIFF_CONFIG_TIME},

    {"LINGER", "2s",
     "How long closing an interface or an endpoint waits for the device to finish what\n"
     "was sent.",
     FIELD(linger), SKIFF_CONFIG_TIME},

    {0}};

static bool fit_shared_receives(skiff_rc_config_t *config, const struct ibv_device_attr *device)
{
    unsigned longest = ucs_min(device->max_srq_wr, device->max_cqe / 2);
    bool fixed_window = config->window != UCS_ULUNITS_AUTO;
    unsigned parts = config->rx_queue_len == UCS_ULUNITS_AUTO ? SKIFF_RC_SRQ_PARTS : 1;
    const skiff_range_t ranges[] = {
        {"SKIFF_RC_WINDOW", SKIFF_NUMBER,
         skiff_setting_fit(&config->window, SKIFF_RC_MAX_WINDOW, SKIFF_RC_MAX_WINDOW), 1,
         SKIFF_RC_MAX_WINDOW, ""},
        {"SKIFF_RC_RX_QUEUE_LEN", SKIFF_NUMBER,
         skiff_setting_fit(&config->rx_queue_len, 512, longest), 2 * SKIFF_RECV_BATCH, longest,
         by_device},
    };

    if (!skiff_settings_in_range(ranges, ucs_static_array_size(ranges))) {
        return false;
    }
    config->own_receives = 0;
    config->least_window = fixed_window ? config->window : SKIFF_RC_LEAST_WINDOW;
    config->most_receives = ucs_min(parts, longest / config->rx_queue_len) * config->rx_queue_len;
    config->budget = ucs_min(SKIFF_RC_BUDGET, device->max_cqe / 2);
    config->cq_size = config->budget + config->most_receives;
    return true;
}

/* A receive is posted for every message that may come, beside the share that awaits reposting. */
static bool fit_own_receives(skiff_rc_config_t *config, const struct ibv_device_attr *device)
{
    int room = ucs_min(device->max_qp_wr, device->max_cqe / 2);
    int posted = room / SKIFF_RECV_SHARE * (SKIFF_RECV_SHARE - 1);
    int widest = ucs_min(posted - SKIFF_RC_MAX_CONTROL, SKIFF_RC_MAX_WINDOW);
    skiff_range_t range = {
        "SKIFF_RC_WINDOW", SKIFF_NUMBER, skiff_setting_fit(&config->window, 32, widest), 1, widest,
        by_device};
    unsigned each;
    unsigned most;

    if (!skiff_settings_in_range(&range, 1)) {
        return false;
    }
    config->least_window = config->window;
    config->own_receives = ucs_div_round_up(
        (config->window + SKIFF_RC_MAX_CONTROL) * SKIFF_RECV_SHARE, SKIFF_RECV_SHARE - 1);
    config->budget = ucs_min(SKIFF_RC_BUDGET, device->max_cqe / 4);
    each = config->own_receives + skiff_rc_config_hellos(config);
    most = (device->max_cqe - config->budget) / each;
    range =
        (skiff_range_t){"SKIFF_RC_MAX_PEERS",
                        SKIFF_NUMBER,
                        skiff_setting_fit(&config->max_peers,
                                          (SKIFF_RC_USUAL_CQ - 1 - config->budget) / each, most),
                        1,
                        most,
                        "the device and UCX_SKIFF_RC_WINDOW set the upper limit"};
    config->cq_size = config->budget + config->max_peers * each;
    return skiff_settings_in_range(&range, 1);
}

/* Windows may add up to more than a shared queue only if the device waits for a receive. */
static bool can_share_receives(const skiff_md_t *md)
{
    return !md->iwarp && md->attr.max_srq != 0 &&
           (md->attr.device_cap_flags & IBV_DEVICE_RC_RNR_NAK_GEN) != 0;
}

static bool fit_connect(skiff_rc_config_t *config, const skiff_port_t *port)
{
    if (config->connect == SKIFF_RC_CONNECT_AUTO) {
        config->connect = skiff_port_has_ud(port) ? SKIFF_RC_CONNECT_UD : SKIFF_RC_CONNECT_RDMACM;
    } else if (config->connect == SKIFF_RC_CONNECT_UD && !skiff_port_has_ud(port)) {
        ucs_error("skiff: UCX_SKIFF_RC_CONNECT=ud needs datagrams, and %s has none: use auto",
                  port->md->name);
        return false;
    }
    return true;
}

static bool fit_the_rest(skiff_rc_config_t *config, const skiff_port_t *port, bool mlx5)
{
    static const char ring_off[] = "to do without rings, set UCX_SKIFF_RC_FAST_PATH=n";
    unsigned longest_queue = port->md->attr.max_qp_wr - skiff_rc_config_hellos(config);
    unsigned usual_queue =
        mlx5 ? SKIFF_RC_MLX5_TX_QUEUE - skiff_rc_config_hellos(config) : SKIFF_RC_USUAL_TX_QUEUE;
    size_t ring_max = config->ring_max_length != UCS_MEMUNITS_AUTO ? config->ring_max_length
                                                                   : SKIFF_RC_RING_PAYS_ORDERED;
    unsigned largest = ucs_min(port->attr.max_msg_sz / 8 * 8 - SKIFF_RING_FRAMING, UINT16_MAX);
    const skiff_range_t ranges[] = {
        {"SKIFF_RC_RING_SIZE", SKIFF_BYTES, (double)config->ring_size, SKIFF_RING_MIN_SIZE,
         SKIFF_RING_MAX_SIZE, ring_off},
        {"SKIFF_RC_RING_MAX_MSG", SKIFF_BYTES, (double)ring_max, SKIFF_RING_MIN_PAYLOAD, 32768,
         ring_off},
        {"SKIFF_RC_MAX_RINGS", SKIFF_NUMBER, config->max_rings, 1, 4096, ring_off},
        {"SKIFF_RC_RING_THRESH", SKIFF_NUMBER, config->ring_threshold, 1, 1e6, ring_off},
        {"SKIFF_RC_RING_IDLE", SKIFF_SECONDS, config->ring_idle, 1e-3, 1e6, ""},
        {"SKIFF_RC_SEG_SIZE", SKIFF_BYTES, skiff_setting_fit(&config->segment_size, 8256, largest),
         256, largest, largest < UINT16_MAX ? by_device : ""},
        {"SKIFF_RC_TX_QUEUE_LEN", SKIFF_NUMBER,
         skiff_setting_fit(&config->tx_queue_len, usual_queue, longest_queue), 8, longest_queue,
         by_device},
        {"SKIFF_RC_TX_BUFS", SKIFF_NUMBER, config->tx_buffers, 2, 65536, ""},
        {"SKIFF_RC_TX_INLINE", SKIFF_BYTES, (double)config->tx_inline, 0, SKIFF_RC_MAX_INLINE, ""},
        {"SKIFF_RC_TIMEOUT", SKIFF_SECONDS, config->timeout, 1e-5, 3600, ""},
        {"SKIFF_RC_RETRY_COUNT", SKIFF_NUMBER, config->retry_count, 0, 7, ""},
        {"SKIFF_RC_CONNECT_TIMEOUT", SKIFF_SECONDS, config->connect_timeout, 1e-2, 1e6, ""},
        {"SKIFF_RC_LINGER", SKIFF_SECONDS, config->linger, 0, 1e6, ""},
    };
    bool valid = skiff_settings_in_range(ranges, ucs_static_array_size(ranges));

    if (valid && !ucs_is_pow2(config->ring_size)) {
        ucs_error("skiff: UCX_SKIFF_RC_RING_SIZE must be a power of two, such as 32k, not %zu",
                  config->ring_size);
        valid = false;
    }
    return valid;
}

ucs_status_t skiff_rc_config_check(skiff_rc_config_t *config, const skiff_port_t *port, bool mlx5)
{
    bool valid = fit_connect(config, port);

    valid &= fit_the_rest(config, port, mlx5);
    valid &= (can_share_receives(port->md) ? fit_shared_receives
                                           : fit_own_receives)(config, &port->md->attr);
    return valid ? UCS_OK : UCS_ERR_INVALID_PARAM;
}

static size_t ring_pays_up_to(bool ordered, bool direct)
{
    if (ordered) {
        return SKIFF_RC_RING_PAYS_ORDERED;
    }
    return direct ? SKIFF_RC_RING_PAYS_DIRECT : SKIFF_RC_RING_PAYS_CHECKSUM;
}

void skiff_rc_config_ring(const skiff_rc_config_t *config, bool ordered, bool direct,
                          skiff_ring_t *ring)
{
    size_t longest = config->ring_max_length;

    if (longest == UCS_MEMUNITS_AUTO) {
        longest = ring_pays_up_to(ordered, direct) + SKIFF_RC_UCP_HEADERS;
    }
    longest = ucs_min(longest, skiff_ring_longest(config->ring_size));
    skiff_ring_init(ring, config->ring_size, longest, ordered);
}
