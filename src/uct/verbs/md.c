#include "md.h"

#include "common/catalog.h"
#include "common/locked_memory.h"
#include "common/setting_types.h"
#include "error.h"
#include "memh.h"
#include "wakeup.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

/* What pinning costs, roughly: a system call and a device command, then a walk over the pages. */
#define SKIFF_REG_OVERHEAD 16e-6
#define SKIFF_REG_PER_BYTE 0.06e-9

#define SKIFF_VENDOR_MELLANOX 0x02c9

typedef struct {
    struct uct_md_config super;
    enum skiff_link link;
    ucs_ternary_auto_value_t relaxed_ordering;
} md_config_t;

static const char *link_names[] = {[SKIFF_LINK_ANY] = "any",
                                   [SKIFF_LINK_INFINIBAND] = "infiniband",
                                   [SKIFF_LINK_ETHERNET] = "ethernet",
                                   NULL};

static ucs_config_field_t md_config_table[] = {
    {"", "", NULL, offsetof(md_config_t, super), UCS_CONFIG_TYPE_TABLE(uct_md_config_table)},

    {"LINK", "any", "The kind of port to use. ethernet is RoCE and iWARP.",
     offsetof(md_config_t, link), SKIFF_CONFIG_ENUM(link_names)},

    {"RELAXED_ORDERING", "auto",
     "Let the adapter write the program's registered buffers in any order, which raises\n"
     "the bandwidth on some hosts. Rings are never registered so. A program that polls\n"
     "the last byte of a put must set n. auto is UCX_IB_PCI_RELAXED_ORDERING, or else y\n"
     "for an NVIDIA adapter in a host with AMD processors.",
     offsetof(md_config_t, relaxed_ordering), SKIFF_CONFIG_BOOL_OR_AUTO},

    {0}};

static void md_async_event(skiff_md_t *md, const struct ibv_async_event *event)
{
    const char *text = ibv_event_type_str(event->event_type);

    switch (event->event_type) {
    case IBV_EVENT_QP_LAST_WQE_REACHED:
        ((skiff_qp_events_t *)event->element.qp->qp_context)->left_srq = true;
        break;
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
        ucs_diag("skiff: %s: queue pair 0x%x: %s", md->name, event->element.qp->qp_num, text);
        break;
    case IBV_EVENT_CQ_ERR:
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_DEVICE_FATAL:
        ucs_error("skiff: %s: %s; see the kernel's log", md->name, text);
        md->failed = true;
        break;
    case IBV_EVENT_PORT_ERR:
        ucs_warn("skiff: %s:%d has gone down", md->name, event->element.port_num);
        break;
    default:
        ucs_debug("skiff: %s: %s", md->name, text);
    }
}

static void md_async_handler(int fd, ucs_event_set_types_t events, void *arg)
{
    skiff_md_t *md = arg;
    struct ibv_async_event event;

    (void)fd;
    (void)events;
    while (ibv_get_async_event(md->context, &event) == 0) {
        md_async_event(md, &event);
        ibv_ack_async_event(&event);
    }
}

static void md_destroy(skiff_md_t *md)
{
    int error = md->pd != NULL ? ibv_dealloc_pd(md->pd) : 0;

    if (error != 0) {
        skiff_log_call(UCS_LOG_LEVEL_WARN, error,
                       "close %s while it has interfaces or registered memory", md->name);
    }
    if (md->context != NULL) {
        ibv_close_device(md->context);
    }
    free(md);
}

static void md_close(uct_md_h uct_md)
{
    skiff_md_t *md = ucs_derived_of(uct_md, skiff_md_t);

    skiff_background_remove(md->context->async_fd);
    md_destroy(md);
}

static ucs_status_t md_query(uct_md_h uct_md, uct_md_attr_v2_t *attr)
{
    uct_md_base_md_query(attr);
    attr->flags = UCT_MD_FLAG_REG | UCT_MD_FLAG_NEED_MEMH | UCT_MD_FLAG_NEED_RKEY;
    attr->max_reg = ucs_derived_of(uct_md, skiff_md_t)->attr.max_mr_size;
    attr->reg_mem_types = UCS_BIT(UCS_MEMORY_TYPE_HOST);
    attr->cache_mem_types = UCS_BIT(UCS_MEMORY_TYPE_HOST);
    attr->access_mem_types = UCS_BIT(UCS_MEMORY_TYPE_HOST);
    attr->reg_cost = ucs_linear_func_make(SKIFF_REG_OVERHEAD, SKIFF_REG_PER_BYTE);
    attr->rkey_packed_size = sizeof(skiff_packed_key_t);
    return UCS_OK;
}

static struct uct_md_ops md_ops = {
    .close = md_close,
    .query = md_query,
    .mem_alloc = ucs_empty_function_return_unsupported,
    .mem_free = ucs_empty_function_return_unsupported,
    .mem_advise = ucs_empty_function_return_unsupported,
    .mem_reg = skiff_md_mem_reg,
    .mem_dereg = skiff_md_mem_dereg,
    .mem_query = ucs_empty_function_return_unsupported,
    .mkey_pack = skiff_md_mkey_pack,
    .mem_attach = ucs_empty_function_return_unsupported,
    .detect_memory_type = ucs_empty_function_return_unsupported,
    .mem_elem_pack = ucs_empty_function_return_unsupported,
    .mem_elem_release = ucs_empty_function_return_unsupported,
};

/* A device whose name is too long for a memory domain goes by its place in the list. */
static uct_md_resource_desc_t md_resource(struct ibv_device **devices, int index)
{
    uct_md_resource_desc_t resource = {0};

    if (snprintf(resource.md_name, UCT_MD_NAME_MAX, "%s", ibv_get_device_name(devices[index])) >=
        UCT_MD_NAME_MAX) {
        snprintf(resource.md_name, UCT_MD_NAME_MAX, "verbs#%u", (uint16_t)index);
    }
    return resource;
}

static bool settings_are_well_formed;

static void settings_check(void)
{
    skiff_text_t malformed = skiff_settings_find_malformed();

    settings_are_well_formed = malformed.text[0] == '\0';
    if (!settings_are_well_formed) {
        ucs_error("skiff: %s", malformed.text);
    }
}

bool skiff_settings_are_well_formed(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, settings_check);
    return settings_are_well_formed;
}

static ucs_status_t component_query_mds(uct_component_h component,
                                        uct_md_resource_desc_t **resources_p, unsigned *count_p)
{
    int count = 0;
    struct ibv_device **devices = ibv_get_device_list(&count);

    (void)component;
    *resources_p = NULL;
    *count_p = 0;
    if (devices == NULL) {
        ucs_debug("skiff: no verbs devices: %s", strerror(errno));
        return UCS_OK;
    }

    if (count != 0) { /* here, before UCX reads the settings */
        skiff_settings_are_well_formed();
    }
    *resources_p = ucs_calloc(count + 1, sizeof(**resources_p), "skiff memory domains");
    for (int i = 0; *resources_p != NULL && i < count; i++) {
        (*resources_p)[(*count_p)++] = md_resource(devices, i);
    }
    ibv_free_device_list(devices);
    return *resources_p != NULL ? UCS_OK : UCS_ERR_NO_MEMORY;
}

static ucs_status_t md_open_device(skiff_md_t *md, struct ibv_device *device)
{
    char buffer[PATH_MAX];
    const char *sysfs_path = ucs_topo_resolve_sysfs_path(device->ibdev_path, buffer);
    int error;

    /* Before Linux 5.12, a fork would leave the device with the child's copy of a page. */
    if (ibv_is_fork_initialized() == IBV_FORK_DISABLED && ibv_fork_init() != 0) {
        ucs_diag("skiff: memory was registered before Skiff started, so fork() is not safe: set "
                 "RDMAV_FORK_SAFE=1");
    }

    /* Only a diagnostic: in a container, devices that belong to others are listed too. */
    md->context = ibv_open_device(device);
    if (md->context == NULL) {
        return skiff_call_failed(UCS_LOG_LEVEL_DIAG, errno, "open %s", ibv_get_device_name(device));
    }
    md->name = ibv_get_device_name(md->context->device);
    md->iwarp = device->transport_type == IBV_TRANSPORT_IWARP;
    md->sys_device = ucs_topo_get_sysfs_dev(md->name, sysfs_path, 10);
    md->pci_bandwidth = ucs_topo_get_pci_bw(md->name, sysfs_path);

    error = ibv_query_device(md->context, &md->attr);
    if (error != 0) {
        return skiff_call_failed(UCS_LOG_LEVEL_ERROR, error, "query %s", md->name);
    }
    md->pd = ibv_alloc_pd(md->context);
    if (md->pd == NULL) {
        return skiff_call_failed(UCS_LOG_LEVEL_ERROR, errno, "create a protection domain on %s",
                                 md->name);
    }
    return skiff_background_add(md->context->async_fd, md_async_handler, md);
}

static bool processor_is_amd(void)
{
#ifdef __x86_64__
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

/* As UCX chooses. A value of UCX's setting that is malformed is for UCX to report. */
static bool md_relaxes_ordering(const skiff_md_t *md, ucs_ternary_auto_value_t setting)
{
    if (setting == UCS_AUTO && !md->iwarp) {
        skiff_config_read_bool_or_auto(skiff_setting_given("UCX_IB_PCI_RELAXED_ORDERING").text,
                                       &setting, NULL);
    }
    return setting == UCS_AUTO ? md->attr.vendor_id == SKIFF_VENDOR_MELLANOX && processor_is_amd()
                               : setting != UCS_NO;
}

static ucs_status_t component_md_open(uct_component_h component, const char *name,
                                      const uct_md_config_t *config, uct_md_h *md_p)
{
    skiff_md_t *md = calloc(1, sizeof(*md));
    ucs_status_t status = UCS_ERR_NO_DEVICE;
    struct ibv_device **devices;

    if (md == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    devices = ibv_get_device_list(NULL);
    if (devices != NULL) {
        for (int i = 0; devices[i] != NULL && md->context == NULL; i++) {
            if (strcmp(md_resource(devices, i).md_name, name) == 0) {
                status = md_open_device(md, devices[i]);
            }
        }
        ibv_free_device_list(devices);
    }
    if (status != UCS_OK) {
        md_destroy(md);
        return status;
    }

    md->link = ucs_derived_of(config, const md_config_t)->link;
    md->relaxed_ordering =
        md_relaxes_ordering(md, ucs_derived_of(config, const md_config_t)->relaxed_ordering);
    md->locked_limit = skiff_locked_limit();
    md->super.ops = &md_ops;
    md->super.component = component;
    *md_p = &md->super;
    return UCS_OK;
}

struct uct_component skiff_component = {
    .name = "skiff",
    .query_md_resources = component_query_mds,
    .md_open = component_md_open,
    .cm_open = ucs_empty_function_return_unsupported,
    .rkey_unpack = skiff_rkey_unpack,
    .rkey_ptr = ucs_empty_function_return_unsupported,
    .rkey_release = ucs_empty_function_return_success,
    .rkey_compare = uct_base_rkey_compare,
    .md_config = {.name = "Skiff memory domain",
                  .prefix = "SKIFF_",
                  .table = md_config_table,
                  .size = sizeof(md_config_t)},
    .cm_config = UCS_CONFIG_EMPTY_GLOBAL_LIST_ENTRY,
    .tl_list = UCS_LIST_INITIALIZER(&skiff_component.tl_list, &skiff_component.tl_list),
    .md_vfs_init = (void (*)(uct_md_h))ucs_empty_function,
};
