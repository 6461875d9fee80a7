#include "same_settings.h"

#include "common/catalog.h"
#include "launcher.h"

#include <ucs/datastruct/string_buffer.h>

#include <stdlib.h>
#include <string.h>

/* Those that skiff_rc needs to agree on are compared as it connects, where auto is known. */
static void visit_common(skiff_catalog_visitor_t visit, void *arg)
{
    static const char *const starts[] = {"UCX_SKIFF_BCAST", "UCX_SKIFF_REPORT", "UCX_SKIFF_ON_TCP",
                                         "UCX_SKIFF_MC_GROUPS", "UCX_SKIFF_COLLECT_MAX_RANKS"};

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

int skiff_settings_publish(void)
{
    ucs_string_buffer_t text = UCS_STRING_BUFFER_INITIALIZER;
    int error;

    if (skiff_job.rank != 0) {
        return MPI_SUCCESS;
    }
    visit_common(append_setting, &text);
    error = skiff_launcher_publish(SKIFF_SETTINGS_KEY, ucs_string_buffer_cstr(&text),
                                   ucs_string_buffer_length(&text) + 1);
    ucs_string_buffer_cleanup(&text);
    return error;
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
