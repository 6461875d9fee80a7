#include "port_settings.h"

#include "common/catalog.h"
#include "common/range.h"
#include "common/setting_types.h"

#define FIELD(name) offsetof(skiff_port_config_t, name)

ucs_config_field_t skiff_port_config_table[] = {
    {"", "", NULL, FIELD(super), UCS_CONFIG_TYPE_TABLE(uct_iface_config_table)},

    {"GID_INDEX", "auto",
     "Entry of the port's GID table to send from. auto is UCX_IB_GID_INDEX, or else\n"
     "prefers RoCE v2 with a routable address, IPv4 before IPv6.",
     FIELD(gid_index), SKIFF_CONFIG_COUNT_OR_AUTO},

    {"TRAFFIC_CLASS", "auto",
     "Traffic class of all packets. On RoCE v2 and iWARP it is IP's type of service,\n"
     "four times the DSCP. auto is UCX_IB_TRAFFIC_CLASS. Without that, RoCE v2 has the\n"
     "port's class in sysfs, or else 106, and other fabrics have 0.",
     FIELD(traffic_class), SKIFF_CONFIG_COUNT_OR_AUTO},

    {"SL", "auto",
     "Service level. On RoCE it is the priority within a VLAN. auto is UCX_IB_SL, or\n"
     "else 0. With 0, a connection through RDMA-CM has the level of its route.",
     FIELD(service_level), SKIFF_CONFIG_COUNT_OR_AUTO},

    {"PKEY", "auto",
     "Partition key, such as 0x8001. auto is UCX_IB_PKEY, or else the port's first key\n"
     "with full membership.",
     FIELD(pkey), SKIFF_CONFIG_HEX_OR_AUTO},

    {"NUM_PATHS", "auto",
     "Queue pairs to each peer over which UCP may spread a large message. auto is\n"
     "UCX_IB_NUM_PATHS, or else one for each port of a bond, 2 on NDR and XDR, and 1 on\n"
     "all other links.",
     FIELD(num_paths), SKIFF_CONFIG_COUNT_OR_AUTO},

    {0}};

static unsigned long pkey_as_count(unsigned pkey)
{
    return pkey != UCS_HEXUNITS_AUTO ? pkey : UCS_ULUNITS_AUTO;
}

/*
 * Takes the value of UCX's variable, unless the setting has one. Returns false if it is malformed.
 */
static bool setting_inherit(skiff_port_setting_t *setting, const char *variable)
{
    skiff_text_t given = skiff_setting_given(variable);

    if (skiff_port_setting_is_given(*setting) || given.text[0] == '\0') {
        return true;
    }
    setting->name = variable + strlen(UCS_DEFAULT_ENV_PREFIX);
    if (!skiff_config_read_count_or_auto(given.text, &setting->value, NULL)) {
        ucs_error("skiff: %s cannot be '%s': it takes auto, or a number such as 3 or 0x8001",
                  variable, given.text);
        return false;
    }
    return true;
}

static skiff_range_t setting_range(skiff_port_setting_t setting, double min, double max,
                                   const char *hint)
{
    double value = skiff_port_setting_is_given(setting) ? (double)setting.value : min;

    return (skiff_range_t){setting.name, SKIFF_NUMBER, value, min, max, hint};
}

static bool settings_are_in_range(const skiff_port_settings_t *settings)
{
    const skiff_range_t ranges[] = {
        setting_range(settings->traffic_class, 0, UINT8_MAX, "it is four times the DSCP"),
        setting_range(settings->service_level, 0, 15, ""),
        setting_range(settings->pkey, 1, UINT16_MAX, "that is 0x1 to 0xffff"),
        setting_range(settings->num_paths, 1, SKIFF_MAX_PATHS, ""),
    };

    return skiff_settings_in_range(ranges, ucs_static_array_size(ranges));
}

bool skiff_port_settings_read(skiff_port_settings_t *settings, const skiff_md_t *md,
                              const skiff_port_config_t *config)
{
    *settings =
        (skiff_port_settings_t){.gid_index = {config->gid_index, "SKIFF_GID_INDEX"},
                                .traffic_class = {config->traffic_class, "SKIFF_TRAFFIC_CLASS"},
                                .service_level = {config->service_level, "SKIFF_SL"},
                                .pkey = {pkey_as_count(config->pkey), "SKIFF_PKEY"},
                                .num_paths = {config->num_paths, "SKIFF_NUM_PATHS"}};

    /* UCX has no transport for iWARP, so its settings are not meant for such a port. */
    if (!md->iwarp && !(setting_inherit(&settings->gid_index, "UCX_IB_GID_INDEX") &&
                        setting_inherit(&settings->traffic_class, "UCX_IB_TRAFFIC_CLASS") &&
                        setting_inherit(&settings->service_level, "UCX_IB_SL") &&
                        setting_inherit(&settings->pkey, "UCX_IB_PKEY") &&
                        setting_inherit(&settings->num_paths, "UCX_IB_NUM_PATHS"))) {
        return false;
    }

    /* UCX takes any number there, and UCP uses no more paths than UCX_MAX_RNDV_RAILS. */
    if (skiff_port_setting_is_inherited(settings->num_paths) &&
        skiff_port_setting_is_given(settings->num_paths)) {
        settings->num_paths.value = ucs_min(settings->num_paths.value, SKIFF_MAX_PATHS);
    }
    return settings_are_in_range(settings);
}

bool skiff_site_selects_ports(void)
{
    return skiff_setting_given("UCX_IB_GID_INDEX").text[0] != '\0' ||
           skiff_setting_given("UCX_IB_PKEY").text[0] != '\0';
}
