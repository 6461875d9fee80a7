#include "port.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool md_has_device(uct_md_h md, const char *device)
{
    uct_tl_resource_desc_t *resources;
    bool found = false;
    unsigned count;

    if (uct_md_query_tl_resources(md, &resources, &count) == UCS_OK) {
        for (unsigned i = 0; i < count; i++) {
            found |= strcmp(resources[i].dev_name, device) == 0;
        }
        uct_release_tl_resource_list(resources);
    }
    return found;
}

/* Leaves port->md NULL unless this is Skiff's component, and it has the device. */
static void md_open(skiff_mc_port_t *port, uct_component_h component, const char *device)
{
    uct_component_attr_t attr = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};
    uct_md_config_t *config;

    if (uct_component_query(component, &attr) != UCS_OK || strcmp(attr.name, "skiff") != 0) {
        return;
    }
    attr.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT;
    if (uct_component_query(component, &attr) != UCS_OK ||
        uct_md_config_read(component, NULL, NULL, &config) != UCS_OK) {
        return;
    }
    attr.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES;
    attr.md_resources = calloc(attr.md_resource_count, sizeof(*attr.md_resources));
    if (attr.md_resources != NULL && uct_component_query(component, &attr) == UCS_OK) {
        for (unsigned i = 0; i < attr.md_resource_count && port->md == NULL; i++) {
            if (uct_md_open(component, attr.md_resources[i].md_name, config, &port->md) == UCS_OK &&
                !md_has_device(port->md, device)) {
                uct_md_close(port->md);
                port->md = NULL;
            }
        }
    }
    free(attr.md_resources);
    uct_config_release(config);
}

static ucs_status_t iface_open(skiff_mc_port_t *port, const char *device)
{
    uct_iface_params_t params = {.field_mask =
                                     UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE,
                                 .open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
                                 .mode.device = {"skiff_mc", device}};
    uct_iface_config_t *config;
    uct_iface_attr_t attr;
    ucs_status_t status;

    if ((status = ucs_async_context_create(UCS_ASYNC_MODE_POLL, &port->async)) != UCS_OK ||
        (status = uct_worker_create(port->async, UCS_THREAD_MODE_SERIALIZED, &port->worker)) !=
            UCS_OK ||
        (status = uct_md_iface_config_read(port->md, "skiff_mc", NULL, NULL, &config)) != UCS_OK) {
        return status;
    }
    status = uct_iface_open(port->md, port->worker, &params, config, &port->iface);
    uct_config_release(config);
    if (status != UCS_OK) {
        port->iface = NULL;
    } else if ((status = uct_iface_query(port->iface, &attr)) == UCS_OK) {
        port->max_packet = attr.cap.am.max_bcopy;
    }
    return status;
}

ucs_status_t skiff_mc_port_open(skiff_mc_port_t *port, const char *device)
{
    uct_component_h *components;
    unsigned count;
    ucs_status_t status = uct_query_components(&components, &count);

    if (status != UCS_OK) {
        return status;
    }
    for (unsigned i = 0; i < count && port->md == NULL; i++) {
        md_open(port, components[i], device);
    }
    uct_release_component_list(components);

    status = port->md != NULL ? iface_open(port, device) : UCS_ERR_NO_DEVICE;
    if (status != UCS_OK) {
        skiff_mc_port_close(port);
    }
    return status;
}

void skiff_mc_port_close(skiff_mc_port_t *port)
{
    if (port->iface != NULL) {
        uct_iface_close(port->iface);
    }
    if (port->worker != NULL) {
        uct_worker_destroy(port->worker);
    }
    if (port->async != NULL) {
        ucs_async_context_destroy(port->async);
    }
    if (port->md != NULL) {
        uct_md_close(port->md);
    }
    memset(port, 0, sizeof(*port));
}
