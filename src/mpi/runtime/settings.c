#include "settings.h"

#include "common/catalog.h"
#include "common/range.h"
#include "launcher.h"

#include <ucs/datastruct/string_buffer.h>

#include <stdlib.h>
#include <string.h>

#define SKIFF_SETTINGS_KEY "skiff.settings"
#define SKIFF_MAX_RADIX    64

skiff_bcast_config_t skiff_bcast_config;
skiff_job_config_t skiff_job_config;

UCS_CONFIG_REGISTER_TABLE_ENTRY(&skiff_bcast_config_entry, &ucs_config_global_list)
UCS_CONFIG_REGISTER_TABLE_ENTRY(&skiff_job_config_entry, &ucs_config_global_list)

/* Those that skiff_rc needs to agree on are compared as it connects, where auto is known. */
static void visit_common(skiff_catalog_visitor_t visit, void *arg)
{
    static const char *const starts[] = {"UCX_SKIFF_BCAST", "UCX_SKIFF_REPORT", "UCX_SKIFF_ON_TCP",
                                         "UCX_SKIFF_MC_GROUPS"};

    for (size_t i = 0; i < ucs_static_array_size(starts); i++) {
        skiff_catalog_visit(starts[i], visit, arg);
    }
}

static skiff_text_t value_of(const char *name, const ucs_config_field_t *field)
{
    return skiff_setting_normalize(field, skiff_setting_given(name).text);
}

static void append_setting(const char *name, const ucs_config_field_t *field, void *text)
{
    ucs_string_buffer_appendf(text, "\n%s=%s", name, value_of(name, field).text);
}

static int publish(void)
{
    ucs_string_buffer_t text = UCS_STRING_BUFFER_INITIALIZER;
    int error;

    visit_common(append_setting, &text);
    error = skiff_launcher_publish(SKIFF_SETTINGS_KEY, ucs_string_buffer_cstr(&text),
                                   ucs_string_buffer_length(&text) + 1);
    ucs_string_buffer_cleanup(&text);
    return error;
}

static bool are_in_range(const skiff_bcast_config_t *config)
{
    const skiff_range_t ranges[] = {
        {"SKIFF_BCAST_MCAST_MIN_NODES", SKIFF_NUMBER, config->mcast_min_nodes, 2, 1e9,
         "to do without multicast, set UCX_SKIFF_BCAST=tree"},
        {"SKIFF_BCAST_PROBE_TIME", SKIFF_SECONDS, config->probe_time, 1e-3, 60, ""},
        {"SKIFF_BCAST_RADIX", SKIFF_NUMBER, config->radix, 2, SKIFF_MAX_RADIX, ""}};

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
    if (!are_in_range(&skiff_bcast_config)) {
        return skiff_error(MPI_ERR_OTHER, "a setting is out of range; see UCX's line above");
    }
    return skiff_job.rank == 0 ? publish() : MPI_SUCCESS;
}

typedef struct {
    char *first; /* rank 0's settings */
    int error;
} comparison_t;

static void compare_setting(const char *name, const ucs_config_field_t *field, void *arg)
{
    comparison_t *comparison = arg;
    skiff_text_t own = value_of(name, field);
    skiff_text_t start;
    const char *first;
    int length;

    snprintf(start.text, sizeof(start.text), "\n%s=", name);
    first = strstr(comparison->first, start.text);
    if (first == NULL) { /* it has no plugin */
        return;
    }
    first += strlen(start.text);
    length = (int)strcspn(first, "\n");
    if (strncmp(own.text, first, length) != 0 || own.text[length] != '\0') {
        comparison->error =
            skiff_error(MPI_ERR_OTHER,
                        "%s is %s here and %.*s on rank 0: set the same everywhere. prterun passes "
                        "it on only with PRTE_MCA_prte_fwd_environment=1",
                        name, own.text, length, first);
    }
}

int skiff_settings_compare(void)
{
    comparison_t comparison = {0};
    size_t size = 0;

    if (skiff_job.rank == 0) {
        return MPI_SUCCESS;
    }
    comparison.error =
        skiff_launcher_lookup(0, SKIFF_SETTINGS_KEY, (void **)&comparison.first, &size);
    if (comparison.error != MPI_SUCCESS) {
        return comparison.error;
    }
    if (size == 0 || comparison.first[0] != '\n' || comparison.first[size - 1] != '\0') {
        comparison.error =
            skiff_error(MPI_ERR_OTHER, "rank 0 has another Skiff release: run one everywhere");
    } else {
        visit_common(compare_setting, &comparison);
    }
    free(comparison.first);
    return comparison.error;
}
