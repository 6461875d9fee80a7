#include "settings.h"

#include "launcher.h"

#include <stdlib.h>
#include <string.h>

#define SKIFF_SETTINGS_KEY "skiff.settings"
#define SKIFF_MAX_RADIX    64

skiff_bcast_config_t skiff_bcast_config;

static int check_range(const char *name, double value, double min, double max)
{
    return value >= min && value <= max
               ? MPI_SUCCESS
               : skiff_error(MPI_ERR_OTHER, "UCX_SKIFF_%s must be from %.10g to %.10g, not %.10g",
                             name, min, max, value);
}

/* So that UCX can name the setting that is nearest to a misspelt one. */
UCS_CONFIG_REGISTER_TABLE_ENTRY(&skiff_bcast_config_entry, &ucs_config_global_list)

int skiff_settings_read(void)
{
    skiff_bcast_config_t *config = &skiff_bcast_config;
    int error;

    if (ucs_config_parser_fill_opts(config, &skiff_bcast_config_entry, UCS_DEFAULT_ENV_PREFIX, 0) !=
        UCS_OK) {
        return skiff_error(MPI_ERR_OTHER, "a setting is malformed; see UCX's line above");
    }
    if ((error = check_range("BCAST_MCAST_MIN_NODES", config->mcast_min_nodes, 2, 1e9)) != 0 ||
        (error = check_range("BCAST_PROBE_TIME", config->probe_time, 1e-3, 60)) != 0 ||
        (error = check_range("BCAST_RADIX", config->radix, 2, SKIFF_MAX_RADIX)) != 0) {
        return error;
    }
    return skiff_job.rank == 0 ? skiff_launcher_publish(SKIFF_SETTINGS_KEY, config, sizeof(*config))
                               : MPI_SUCCESS;
}

static int compare_field(const ucs_config_field_t *field, const void *first)
{
    const void *own = UCS_PTR_BYTE_OFFSET(&skiff_bcast_config, field->offset);
    char values[2][64];

    field->parser.write(values[0], sizeof(values[0]), own, field->parser.arg);
    field->parser.write(values[1], sizeof(values[1]), UCS_PTR_BYTE_OFFSET(first, field->offset),
                        field->parser.arg);
    return strcmp(values[0], values[1]) == 0
               ? MPI_SUCCESS
               : skiff_error(MPI_ERR_OTHER,
                             "UCX_SKIFF_%s is %s here and %s on rank 0: set the same everywhere. "
                             "prterun passes it on only with PRTE_MCA_prte_fwd_environment=1",
                             field->name, values[0], values[1]);
}

int skiff_settings_compare(void)
{
    void *first = NULL;
    size_t size = 0;
    int error;

    if (skiff_job.rank == 0) {
        return MPI_SUCCESS;
    }
    error = skiff_launcher_lookup(0, SKIFF_SETTINGS_KEY, &first, &size);
    if (error == MPI_SUCCESS && size != sizeof(skiff_bcast_config)) {
        error = skiff_error(MPI_ERR_OTHER, "rank 0 has another Skiff release: run one everywhere");
    }
    for (const ucs_config_field_t *field = skiff_bcast_config_entry.table;
         error == MPI_SUCCESS && field->name != NULL; field++) {
        error = compare_field(field, first);
    }
    free(first);
    return error;
}
