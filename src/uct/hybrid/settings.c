#include "settings.h"

#include "common/range.h"
#include "common/setting_types.h"

#define FIELD(name) offsetof(skiff_hybrid_config_t, name)

ucs_config_field_t skiff_hybrid_config_table[] = {
    {"", "", NULL, FIELD(super), UCS_CONFIG_TYPE_TABLE(uct_iface_config_table)},

    {"MAX_QPS", "64",
     "Most RC queue pairs that an interface has for its peers. All other peers are\n"
     "reached over UD. With 0, all are.",
     FIELD(max_qps), SKIFF_CONFIG_COUNT},

    {"THRESH", "32",
     "A peer is promoted to RC once it is sent so many messages within IDLE. A large\n"
     "transfer counts as one for every 4 KiB.",
     FIELD(threshold), SKIFF_CONFIG_COUNT},

    {"IDLE", "250ms",
     "When a busy peer finds no queue pair free, one is demoted that has had less than\n"
     "a quarter of THRESH for so long. While promotions do not pay, that time grows\n"
     "up to 16 times.",
     FIELD(idle), SKIFF_CONFIG_TIME},

    {0}};

ucs_status_t skiff_hybrid_config_check(const skiff_hybrid_config_t *config)
{
    const skiff_range_t ranges[] = {
        {"SKIFF_HYBRID_THRESH", SKIFF_NUMBER, config->threshold, 1, INT16_MAX,
         "to keep all peers on UD, set UCX_SKIFF_HYBRID_MAX_QPS=0"},
        {"SKIFF_HYBRID_IDLE", SKIFF_SECONDS, config->idle, 1e-3, 60, ""},
    };

    return skiff_settings_in_range(ranges, ucs_static_array_size(ranges)) ? UCS_OK
                                                                          : UCS_ERR_INVALID_PARAM;
}
