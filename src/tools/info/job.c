/* What a rank would meet with this environment. It opens all that it may use, and all at once. */
#include "info.h"

#include "common/catalog.h"

#include <ucp/api/ucp.h>

#include <stdio.h>
#include <stdlib.h>

static const char settings_remedy[] = "Correct the setting, in the environment or in ucx.conf. "
                                      "'ucx_info -f' describes each.";

static char *resources;

/* Reads them all, or UCX would call those of the MPI library unused. */
static bool settings_parse(void)
{
    ucs_config_global_list_entry_t *entry;
    bool valid = true;

    ucs_list_for_each (entry, &ucs_config_global_list, list) {
        bool ours = entry->prefix != NULL && strstr(entry->prefix, "SKIFF_") == entry->prefix;
        void *values = ours ? calloc(1, entry->size) : NULL;

        info_log_start(UCS_LOG_LEVEL_ERROR);
        if (values == NULL) {
            continue;
        }
        if (ucs_config_parser_fill_opts(values, entry, UCS_DEFAULT_ENV_PREFIX, 0) == UCS_OK) {
            ucs_config_parser_release_opts(values, entry->table);
        } else {
            info_problem(
                "settings", info_log_cause(UCS_ERR_INVALID_PARAM).text,
                info_format("It is one of UCX_%s*. %s", entry->prefix, settings_remedy).text);
            valid = false;
        }
        free(values);
    }
    return valid;
}

/* UCP alone knows what UCX_TLS and UCX_NET_DEVICES come to, and it says so only in print. */
static void resources_read(ucp_context_h context)
{
    size_t length;
    FILE *stream = open_memstream(&resources, &length);

    if (stream != NULL) {
        ucp_context_print_info(context, stream);
        fclose(stream);
    }
}

bool info_job_start(void)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    bool valid = settings_parse();
    ucp_context_h context;
    ucp_worker_h worker;
    ucs_status_t status;

    info_log_start(UCS_LOG_LEVEL_WARN);
    status = ucp_init(&params, NULL, &context);
    if (status != UCS_OK) {
        info_problem("settings", info_log_cause(status).text, settings_remedy);
        return false;
    }
    resources_read(context);
    status = ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker);
    if (status == UCS_OK) {
        info_problem("settings", info_log_find("").text, settings_remedy);
        ucp_worker_destroy(worker);
    } else {
        info_problem("job", info_format("a job cannot start: %s", info_log_cause(status).text).text,
                     "Correct that. Each rank opens all that UCX_TLS and UCX_NET_DEVICES allow, so "
                     "naming less there may do too.");
    }
    ucp_cleanup(context);
    return valid && status == UCS_OK;
}

static bool is_listed(const char *transport, const char *port)
{
    return resources != NULL &&
           strstr(resources, info_format(" %s/%s\n", transport, port).text) != NULL;
}

/* To the MPI library, naming the hybrid in UCX_TLS allows skiff_mc too. */
bool info_job_allows(const char *transport, const char *port)
{
    return is_listed(transport, port) ||
           (strcmp(transport, "skiff_mc") == 0 && is_listed("skiff", port) &&
            skiff_setting_given("UCX_TLS").text[0] != '^');
}
