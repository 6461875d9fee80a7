#include "settings.h"

#include "common/setting_types.h"
#include "uct/verbs/error.h"
#include "uct/verbs/udqp.h"

#include <arpa/inet.h>
#include <stdlib.h>

#define FIELD(name) offsetof(skiff_mc_config_t, name)

static const char *join_names[] = {[SKIFF_MC_JOIN_AUTO] = "auto",
                                   [SKIFF_MC_JOIN_RDMACM] = "rdmacm",
                                   [SKIFF_MC_JOIN_DIRECT] = "direct",
                                   NULL};

ucs_config_field_t skiff_mc_config_table[] = {
    {"SKIFF_", "", NULL, FIELD(super), UCS_CONFIG_TYPE_TABLE(skiff_port_config_table)},

    {"JOIN", "auto",
     "How to join a group.\n"
     " rdmacm - through RDMA-CM. On InfiniBand, the port needs an IPoIB address.\n"
     " direct - attach, and join at the IP level. Only on Ethernet.\n"
     " auto   - rdmacm, and on Ethernet direct if that fails.",
     FIELD(join), SKIFF_CONFIG_ENUM(join_names)},

    {"GROUPS", "239.192.0.0/14",
     "The IPv4 multicast addresses that groups are spread over. It must be the same\n"
     "in all processes.",
     FIELD(groups), UCS_CONFIG_TYPE_STRING},

    {"RX_QUEUE_LEN", "auto",
     "Receive buffers, of 4 KiB each. What finds none is lost. auto is 512, or all\n"
     "that the device allows.",
     FIELD(rx_queue_len), SKIFF_CONFIG_COUNT_OR_AUTO},

    {"TX_QUEUE_LEN", "auto",
     "Length of the send queue, with a buffer for each entry. auto is 128, or all\n"
     "that the device allows.",
     FIELD(tx_queue_len), SKIFF_CONFIG_COUNT_OR_AUTO},

    {0}};

static bool range_parse(char *setting, skiff_mc_range_t *range)
{
    const char *text = ucs_strtrim(setting);
    size_t length = strcspn(text, "/");
    char address[INET_ADDRSTRLEN] = "";
    unsigned long prefix = 32;
    char *end = "";
    struct in_addr ip;

    if (text[length] == '/') {
        prefix = strtoul(&text[length + 1], &end, 10);
    }
    memcpy(address, text, length < sizeof(address) ? length : 0);
    if (inet_pton(AF_INET, address, &ip) != 1 || !IN_MULTICAST(ntohl(ip.s_addr)) || *end != '\0' ||
        prefix < 8 || prefix > 32) {
        ucs_error("skiff: UCX_SKIFF_MC_GROUPS must be an IPv4 multicast address with a prefix "
                  "length from 8 to 32, such as 239.192.0.0/14, not '%s'",
                  text);
        return false;
    }
    range->count = 1U << (32 - prefix);
    range->first = ntohl(ip.s_addr) & -range->count;
    return true;
}

ucs_status_t skiff_mc_config_check(skiff_mc_config_t *config, const skiff_md_t *md,
                                   skiff_mc_range_t *range)
{
    static const char by_device[] = "the device sets the upper limit";
    unsigned longest_queue = skiff_udqp_longest_queue(md);
    const skiff_range_t ranges[] = {
        {"SKIFF_MC_RX_QUEUE_LEN", SKIFF_NUMBER,
         skiff_setting_fit(&config->rx_queue_len, 512, longest_queue), 2 * SKIFF_RECV_BATCH,
         longest_queue, by_device},
        {"SKIFF_MC_TX_QUEUE_LEN", SKIFF_NUMBER,
         skiff_setting_fit(&config->tx_queue_len, 128, longest_queue), 1, longest_queue, by_device},
    };
    bool valid = skiff_settings_in_range(ranges, ucs_static_array_size(ranges));

    return range_parse(config->groups, range) && valid ? UCS_OK : UCS_ERR_INVALID_PARAM;
}
