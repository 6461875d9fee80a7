#include "settings.h"

#include "common/setting_types.h"
#include "uct/verbs/error.h"
#include "uct/verbs/udqp.h"
#include "wire.h"

#define FIELD(name) offsetof(skiff_ud_config_t, name)

static const char *mtu_names[] = {"auto", "256", "512", "1024", "2048", "4096", NULL};

ucs_config_field_t skiff_ud_config_table[] = {
    {"SKIFF_", "", NULL, FIELD(super), UCS_CONFIG_TYPE_TABLE(skiff_port_config_table)},

    {"MTU", "auto", "Largest packet, if a switch on the way takes less than the port's MTU.",
     FIELD(mtu), SKIFF_CONFIG_ENUM(mtu_names)},

    {"WINDOW", "128", "Most packets that may be on their way to one peer. Loss makes it fewer.",
     FIELD(window), SKIFF_CONFIG_COUNT},

    {"RX_QUEUE_LEN", "auto",
     "Receive buffers, of 4 KiB each. Half of them may hold packets that wait for\n"
     "an earlier one, or for the program to call progress. auto is 1024, or all that\n"
     "the device allows.",
     FIELD(rx_queue_len), SKIFF_CONFIG_COUNT_OR_AUTO},

    {"TX_QUEUE_LEN", "auto",
     "Length of the send queue. One request in every quarter of it asks for a\n"
     "completion. auto is 256, or all that the device allows.",
     FIELD(tx_queue_len), SKIFF_CONFIG_COUNT_OR_AUTO},

    {"TX_BUFS", "512",
     "Send buffers, shared by all peers. A packet has one until it is acknowledged.",
     FIELD(tx_buffers), SKIFF_CONFIG_COUNT},

    {"TX_INLINE", "188", "Inline data to ask the device for. Less is taken if it offers less.",
     FIELD(tx_inline), SKIFF_CONFIG_SIZE},

    {"MIN_TIMEOUT", "100us",
     "Added to the measured round trip, to give the wait before a peer is asked what\n"
     "has arrived.",
     FIELD(min_timeout), SKIFF_CONFIG_TIME},

    {"TICK", "4ms",
     "How often a background thread resends and acknowledges for a program that\n"
     "computes. It sleeps while there is no traffic.",
     FIELD(tick), SKIFF_CONFIG_TIME},

    {"TIMEOUT", "20s", "How long a peer may leave every probe unanswered before it counts as dead.",
     FIELD(timeout), SKIFF_CONFIG_TIME},

    {"LINGER", "2s", "How long closing an interface waits for what was sent to be acknowledged.",
     FIELD(linger), SKIFF_CONFIG_TIME},

    {0}};

ucs_status_t skiff_ud_config_check(skiff_ud_config_t *config, const skiff_md_t *md)
{
    static const char by_device[] = "the device sets the upper limit";
    unsigned longest_queue = skiff_udqp_longest_queue(md);
    const skiff_range_t ranges[] = {
        {"SKIFF_UD_WINDOW", SKIFF_NUMBER, config->window, 1, SKIFF_UD_MAX_WINDOW, ""},
        {"SKIFF_UD_RX_QUEUE_LEN", SKIFF_NUMBER,
         skiff_setting_fit(&config->rx_queue_len, 1024, longest_queue), 64, longest_queue,
         by_device},
        {"SKIFF_UD_TX_QUEUE_LEN", SKIFF_NUMBER,
         skiff_setting_fit(&config->tx_queue_len, 256, longest_queue), 8, longest_queue, by_device},
        {"SKIFF_UD_TX_BUFS", SKIFF_NUMBER, config->tx_buffers, 2, 65536, ""},
        {"SKIFF_UD_TX_INLINE", SKIFF_BYTES, (double)config->tx_inline, 0, 1024, ""},
        {"SKIFF_UD_MIN_TIMEOUT", SKIFF_SECONDS, config->min_timeout, 1e-5, 0.1, ""},
        {"SKIFF_UD_TICK", SKIFF_SECONDS, config->tick, 1e-4, 0.1, ""},
        {"SKIFF_UD_TIMEOUT", SKIFF_SECONDS, config->timeout, 0.1, 3600, ""},
        {"SKIFF_UD_LINGER", SKIFF_SECONDS, config->linger, 0, 1e6, ""},
    };

    return skiff_settings_in_range(ranges, ucs_static_array_size(ranges)) ? UCS_OK
                                                                          : UCS_ERR_INVALID_PARAM;
}
