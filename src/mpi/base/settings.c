#include "settings.h"

#include "common/catalog.h"
#include "common/range.h"

#define SKIFF_MAX_RADIX 64

skiff_bcast_config_t skiff_bcast_config;
skiff_job_config_t skiff_job_config;

UCS_CONFIG_REGISTER_TABLE_ENTRY(&skiff_bcast_config_entry, &ucs_config_global_list)
UCS_CONFIG_REGISTER_TABLE_ENTRY(&skiff_job_config_entry, &ucs_config_global_list)

static bool are_in_range(void)
{
    const skiff_bcast_config_t *config = &skiff_bcast_config;
    const skiff_range_t ranges[] = {
        {"SKIFF_BCAST_MCAST_MIN_NODES", SKIFF_NUMBER, config->mcast_min_nodes, 2, 1e9,
         "to do without multicast, set UCX_SKIFF_BCAST=tree"},
        {"SKIFF_BCAST_PROBE_TIME", SKIFF_SECONDS, config->probe_time, 1e-3, 60, ""},
        {"SKIFF_BCAST_RADIX", SKIFF_NUMBER, config->radix, 2, SKIFF_MAX_RADIX, ""},
        {"SKIFF_ACCUMULATE_TIMEOUT", SKIFF_SECONDS, skiff_job_config.accumulate_timeout, 0, 60,
         ""}};

    return skiff_settings_in_range(ranges, ucs_static_array_size(ranges));
}

int skiff_settings_read(void)
{
    skiff_text_t malformed = skiff_settings_find_malformed();

    /* UCX would go on without a device whose setting is bad. */
    if (malformed.text[0] != '\0') {
        return skiff_error(MPI_ERR_OTHER, "%s", malformed.text);
    }
    if (ucs_config_parser_fill_opts(&skiff_bcast_config, &skiff_bcast_config_entry,
                                    UCS_DEFAULT_ENV_PREFIX, 0) != UCS_OK ||
        ucs_config_parser_fill_opts(&skiff_job_config, &skiff_job_config_entry,
                                    UCS_DEFAULT_ENV_PREFIX, 0) != UCS_OK) {
        return skiff_error(MPI_ERR_OTHER, "a setting is malformed; see UCX's line above");
    }
    if (!are_in_range()) {
        return skiff_error(MPI_ERR_OTHER, "a setting is out of range; see UCX's line above");
    }
    return MPI_SUCCESS;
}
