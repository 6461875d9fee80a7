/*
 * The private ABI of UCX 1.16 to 1.23, as far as a transport needs it, and every difference between
 * those releases. UCX does not install these declarations, and changes them without changing its
 * soname. A build therefore suits one minor release, and skiff_ucx_is_usable() checks the running
 * UCX before anything here is used.
 *
 * A struct that UCX allocates may be declared only up to the last field that Skiff touches.
 */
#ifndef SKIFF_UCX_ABI_H
#define SKIFF_UCX_ABI_H

#include <ucp/api/ucp.h>
#include <ucs/algorithm/string_distance.h>
#include <ucs/config/parser.h>
#include <ucs/datastruct/mpool.h>
#include <ucs/datastruct/string_buffer.h>
#include <ucs/sys/sock.h>
#include <ucs/sys/stubs.h>
#include <ucs/type/class.h>
#include <uct/api/uct.h>
#include <uct/api/version.h>

#include <string.h>

#define SKIFF_LIBUCT "libuct.so.0"

#define SKIFF_UCX_SINCE(minor) (UCT_VERNO_MINOR >= (minor))

#if UCT_VERNO_MAJOR != 1 || !SKIFF_UCX_SINCE(16) || SKIFF_UCX_SINCE(24)
#error "Skiff knows the private ABI of UCX 1.16 to 1.23"
#endif

/* Capabilities that only some releases ask about. */
#ifndef UCT_IFACE_FLAG_INTER_NODE
#define UCT_IFACE_FLAG_INTER_NODE 0
#endif
#ifndef UCT_IFACE_FLAG_PUT_AM_ORDER
#define UCT_IFACE_FLAG_PUT_AM_ORDER 0
#endif

/* Before 1.17, UCP's cache uses a registration for any access, whichever it was made for. */
#define SKIFF_UCX_CACHE_TRACKS_ACCESS SKIFF_UCX_SINCE(17)

/* Before 1.17, uct_config_modify() takes a setting's name without its table's prefix. */
#define SKIFF_UCX_MODIFIES_BY_PREFIX SKIFF_UCX_SINCE(17)

/* Before 1.18 this takes a list that is not const. */
#if !SKIFF_UCX_SINCE(18)
#define ucs_list_is_empty(head) ucs_list_is_empty((ucs_list_link_t *)(head))
#endif

/* The members of a ucs_config_parser_t that follow its help function. */
#if SKIFF_UCX_SINCE(17)
#pragma weak ucs_config_doc_nop
#define SKIFF_UCX_PARSER_TAIL(arg) ucs_config_doc_nop, arg
#else
#define SKIFF_UCX_PARSER_TAIL(arg) arg
#endif

/* Whether a release can read the config tables of this build, which the MPI library has too. */
static inline int skiff_ucx_shares_config_layout(unsigned major, unsigned minor)
{
    return major == 1 && minor >= 16 && (minor >= 17) == SKIFF_UCX_SINCE(17);
}

/* An operation that Skiff leaves to one of UCS's stubs, whatever its prototype. */
typedef ucs_status_t (*skiff_ucx_stub_t)(void);

/* Memory domains */

typedef struct {
    uint64_t field_mask;
    uint64_t max_alloc;
    size_t max_reg;
    uint64_t flags;
    uint64_t reg_mem_types;
    uint64_t reg_nonblock_mem_types;
    uint64_t cache_mem_types;
#if SKIFF_UCX_SINCE(18)
    uint64_t gva_mem_types;
#endif
    uint64_t detect_mem_types;
    uint64_t alloc_mem_types;
    uint64_t access_mem_types;
    uint64_t dmabuf_mem_types;
    ucs_linear_func_t reg_cost;
    char component_name[UCT_COMPONENT_NAME_MAX];
    size_t rkey_packed_size;
    ucs_cpu_set_t local_cpus;
    size_t exported_mkey_packed_size;
    char global_id[UCT_MD_GLOBAL_ID_MAX];
    size_t reg_alignment;
} uct_md_attr_v2_t;

#define UCT_MD_MEM_REG_FIELD_FLAGS UCS_BIT(0)

typedef struct {
    uint64_t field_mask;
    uint64_t flags;
} uct_md_mem_reg_params_t;

#define UCT_MD_MEM_DEREG_FIELD_FLAGS     UCS_BIT(1)
#define UCT_MD_MEM_DEREG_FLAG_INVALIDATE UCS_BIT(0)

typedef struct {
    uint64_t field_mask;
    unsigned flags;
    uct_mem_h memh;
} uct_md_mem_dereg_params_t;

struct uct_md_config {
    char unused;
};

struct uct_md_ops {
    void (*close)(uct_md_h md);
    ucs_status_t (*query)(uct_md_h md, uct_md_attr_v2_t *attr);
    skiff_ucx_stub_t mem_alloc;
    skiff_ucx_stub_t mem_free;
    skiff_ucx_stub_t mem_advise;
    ucs_status_t (*mem_reg)(uct_md_h md, void *address, size_t length,
                            const uct_md_mem_reg_params_t *params, uct_mem_h *memh_p);
    ucs_status_t (*mem_dereg)(uct_md_h md, const uct_md_mem_dereg_params_t *params);
    skiff_ucx_stub_t mem_query;
    ucs_status_t (*mkey_pack)(uct_md_h md, uct_mem_h memh, void *address, size_t length,
                              const void *params, void *buffer);
    skiff_ucx_stub_t mem_attach;
    skiff_ucx_stub_t detect_memory_type;
    skiff_ucx_stub_t mem_elem_pack; /* this and the next are past the end in older releases */
    skiff_ucx_stub_t mem_elem_release;
};

struct uct_md {
    struct uct_md_ops *ops;
    uct_component_h component;
};

/* Components and transports */

/* The parameters of rkey_unpack that stand before those for its results. */
#if SKIFF_UCX_SINCE(19)
#define SKIFF_UCX_PACKED_RKEY(buffer) const void *buffer, const void *params UCS_V_UNUSED
#else
#define SKIFF_UCX_PACKED_RKEY(buffer) const void *buffer
#endif

struct uct_component {
    char name[UCT_COMPONENT_NAME_MAX];
    ucs_status_t (*query_md_resources)(uct_component_h component,
                                       uct_md_resource_desc_t **resources_p, unsigned *count_p);
    ucs_status_t (*md_open)(uct_component_h component, const char *name,
                            const uct_md_config_t *config, uct_md_h *md_p);
    skiff_ucx_stub_t cm_open;
    ucs_status_t (*rkey_unpack)(uct_component_h component, SKIFF_UCX_PACKED_RKEY(buffer),
                                uct_rkey_t *rkey_p, void **handle_p);
    skiff_ucx_stub_t rkey_ptr;
    skiff_ucx_stub_t rkey_release;
    ucs_status_t (*rkey_compare)(uct_component_h component, uct_rkey_t first, uct_rkey_t second,
                                 const void *params, int *result);
    ucs_config_global_list_entry_t md_config;
    ucs_config_global_list_entry_t cm_config;
    ucs_list_link_t tl_list;
    ucs_list_link_t list;
    uint64_t flags;
    void (*md_vfs_init)(uct_md_h md);
};

typedef struct {
    char name[UCT_DEVICE_NAME_MAX];
    uct_device_type_t type;
    ucs_sys_device_t sys_device;
} uct_tl_device_resource_t;

typedef struct {
    char name[UCT_TL_NAME_MAX];
    ucs_status_t (*query_devices)(uct_md_h md, uct_tl_device_resource_t **devices_p,
                                  unsigned *count_p);
    ucs_status_t (*iface_open)(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                               const uct_iface_config_t *config, uct_iface_h *iface_p);
    ucs_config_global_list_entry_t config;
    ucs_list_link_t list;
} uct_tl_t;

/* Interfaces */

struct uct_iface_config {
    uct_alloc_method_t *alloc_methods;
    size_t alloc_method_count; /* an unsigned, padded */
    int failure_level;
    size_t max_num_eps;
};

/* The parameters of both uct_iface_is_reachable_v2() and uct_ep_is_connected() begin so. */
#define SKIFF_UCX_FIELD_DEVICE_ADDR UCS_BIT(0)
#define SKIFF_UCX_FIELD_IFACE_ADDR  UCS_BIT(1)

typedef struct {
    uint64_t field_mask;
    const uct_device_addr_t *device_addr;
    const uct_iface_addr_t *iface_addr;
} skiff_ucx_peer_params_t;

/* Whether uct_iface_is_reachable_v2() asks if the peer is on this very device. */
static inline int skiff_ucx_asks_for_same_device(const skiff_ucx_peer_params_t *params)
{
    const struct {
        skiff_ucx_peer_params_t super;
        char *info_string;
        size_t info_string_length;
        int scope; /* 0 is the device, and 1 the network */
    } *whole = (__typeof__(whole))params;

    return (params->field_mask & UCS_BIT(4)) != 0 && whole->scope == 0;
}

#define UCT_PERF_ATTR_FIELD_OPERATION UCS_BIT(0)
#define UCT_PERF_ATTR_FIELD_BANDWIDTH UCS_BIT(8)
#define UCT_PERF_ATTR_FIELD_LATENCY   UCS_BIT(SKIFF_UCX_SINCE(19) ? 10 : 9)

typedef struct {
    uint64_t field_mask;
    enum {
        UCT_EP_OP_AM_SHORT,
        UCT_EP_OP_AM_BCOPY,
        UCT_EP_OP_AM_ZCOPY,
        UCT_EP_OP_PUT_SHORT,
        UCT_EP_OP_PUT_BCOPY,
        UCT_EP_OP_PUT_ZCOPY,
        UCT_EP_OP_GET_SHORT,
        UCT_EP_OP_GET_BCOPY,
        UCT_EP_OP_GET_ZCOPY
    } operation; /* among others */
    ucs_memory_type_t memory_types[2];
    ucs_sys_device_t sys_devices[2];
    double overheads[3];
    uct_ppn_bandwidth_t bandwidth;
#if SKIFF_UCX_SINCE(19)
    uct_ppn_bandwidth_t path_bandwidth;
#endif
    ucs_linear_func_t latency;
} uct_perf_attr_t;

/* Returns where the bandwidth of one path goes, or NULL if the caller does not ask for it. */
static inline uct_ppn_bandwidth_t *skiff_ucx_path_bandwidth(uct_perf_attr_t *attr)
{
#if SKIFF_UCX_SINCE(19)
    return (attr->field_mask & UCS_BIT(9)) ? &attr->path_bandwidth : NULL;
#else
    (void)attr;
    return NULL;
#endif
}

#define SKIFF_UCX_HAS_IFACE_QUERY_V2 (UCT_VERNO_MINOR == 20 || SKIFF_UCX_SINCE(22))

typedef struct {
#if SKIFF_UCX_HAS_IFACE_QUERY_V2
    ucs_status_t (*iface_query_v2)(uct_iface_h iface, void *attr);
#endif
    ucs_status_t (*iface_estimate_perf)(uct_iface_h iface, uct_perf_attr_t *attr);
    void (*iface_vfs_refresh)(uct_iface_h iface);
#if UCT_VERNO_MINOR == 20
    skiff_ucx_stub_t iface_mem_element_pack;
#endif
    skiff_ucx_stub_t ep_query;
    skiff_ucx_stub_t ep_invalidate;
    skiff_ucx_stub_t ep_connect_to_ep_v2;
    int (*iface_is_reachable_v2)(uct_iface_h iface, const skiff_ucx_peer_params_t *params);
    int (*ep_is_connected)(uct_ep_h ep, const skiff_ucx_peer_params_t *params);
    skiff_ucx_stub_t ep_get_device_ep; /* this and the rest are past the end in older releases */
    skiff_ucx_stub_t ep_put_sgl_zcopy;
    skiff_ucx_stub_t ep_get_sgl_zcopy;
    skiff_ucx_stub_t ep_outstanding_purge;
} uct_iface_internal_ops_t;

typedef struct {
    uct_am_callback_t cb;
    void *arg;
    uint32_t flags;
} uct_am_handler_t;

typedef struct {
    uct_iface_t super;
    uct_iface_internal_ops_t *internal_ops;
    uct_md_h md;
    uct_worker_h worker;
    uct_am_handler_t am[UCT_AM_ID_MAX];
    uint64_t opaque[11]; /* the tracer, the error handler, progress state and settings */
} uct_base_iface_t;

_Static_assert(sizeof(uct_base_iface_t) == 1280, "the base interface without --enable-stats");

/*
 * Public functions that are newer than UCX 1.9. These references are weak, so that Skiff's
 * libraries load with a UCX that lacks one, and can say what is wrong.
 */
#pragma weak ucp_am_send_nbx
#pragma weak ucp_ep_query
#pragma weak ucp_tag_msg_recv_nbx
#pragma weak ucp_worker_set_am_recv_handler
#pragma weak ucs_config_sprintf_ternary_auto
#pragma weak ucs_mpool_params_reset
#pragma weak ucs_netif_bond_ad_num_ports
#pragma weak ucs_string_buffer_init_fixed
#pragma weak ucs_string_buffer_length
#pragma weak ucs_string_distance
#pragma weak ucs_topo_get_pci_bw
#pragma weak ucs_topo_get_sysfs_dev
#pragma weak ucs_topo_resolve_sysfs_path

/* What UCX exports and does not declare. These are weak for the same reason. */
#define SKIFF_UCX_PRIVATE __attribute__((weak, visibility("default")))

SKIFF_UCX_PRIVATE extern ucs_class_t uct_base_iface_t_class;
SKIFF_UCX_PRIVATE extern ucs_config_field_t uct_iface_config_table[];
SKIFF_UCX_PRIVATE extern ucs_config_field_t uct_md_config_table[];

SKIFF_UCX_PRIVATE void *ucs_calloc(size_t count, size_t size, const char *name);
SKIFF_UCX_PRIVATE void uct_component_register(uct_component_h component);
SKIFF_UCX_PRIVATE void uct_tl_register(uct_component_h component, uct_tl_t *tl);
SKIFF_UCX_PRIVATE ucs_status_t uct_base_rkey_compare(uct_component_h component, uct_rkey_t first,
                                                     uct_rkey_t second, const void *params,
                                                     int *result);
SKIFF_UCX_PRIVATE ucs_status_t uct_base_iface_t_init(uct_base_iface_t *self, ucs_class_t *cls,
                                                     int *init_count, uct_iface_ops_t *ops,
                                                     uct_iface_internal_ops_t *internal_ops,
                                                     uct_md_h md, uct_worker_h worker,
                                                     const uct_iface_params_t *params,
                                                     const uct_iface_config_t *config);
SKIFF_UCX_PRIVATE void uct_base_iface_query(uct_base_iface_t *iface, uct_iface_attr_t *attr);
SKIFF_UCX_PRIVATE ucs_status_t uct_iface_base_query_v2(uct_iface_h iface, void *attr);
SKIFF_UCX_PRIVATE ucs_status_t uct_base_iface_estimate_perf(uct_iface_h iface,
                                                            uct_perf_attr_t *attr);
SKIFF_UCX_PRIVATE void uct_base_iface_progress_enable(uct_iface_h iface, unsigned flags);
SKIFF_UCX_PRIVATE void uct_base_iface_progress_disable(uct_iface_h iface, unsigned flags);
SKIFF_UCX_PRIVATE int uct_base_iface_is_reachable(uct_iface_h iface,
                                                  const uct_device_addr_t *device_addr,
                                                  const uct_iface_addr_t *iface_addr);
SKIFF_UCX_PRIVATE ucs_status_t uct_iface_handle_ep_err(uct_iface_h iface, uct_ep_h ep,
                                                       ucs_status_t status);

/* Sets what a memory domain has in common with all others. UCX has zeroed the attributes. */
#if SKIFF_UCX_SINCE(17)
SKIFF_UCX_PRIVATE void uct_md_base_md_query(uct_md_attr_v2_t *attr);
#else
static inline void uct_md_base_md_query(uct_md_attr_v2_t *attr)
{
    memset(&attr->local_cpus, 0xff, sizeof(attr->local_cpus));
    attr->reg_alignment = 1;
}
#endif

/* Tells the caller of uct_iface_is_reachable_v2() why a peer is not. */
#if SKIFF_UCX_SINCE(18)
SKIFF_UCX_PRIVATE void uct_iface_fill_info_str_buf(const skiff_ucx_peer_params_t *params,
                                                   const char *format, ...) UCS_F_PRINTF(2, 3);
#else
#define uct_iface_fill_info_str_buf(params, ...) ucs_debug(__VA_ARGS__)
#endif

/* All the internal operations but those for estimates, reachability and uct_ep_is_connected(). */
static inline uct_iface_internal_ops_t skiff_ucx_default_internal_ops(void)
{
    return (uct_iface_internal_ops_t)
    {
#if SKIFF_UCX_HAS_IFACE_QUERY_V2
        .iface_query_v2 = uct_iface_base_query_v2,
#endif
        .iface_vfs_refresh = (void (*)(uct_iface_h))ucs_empty_function,
#if UCT_VERNO_MINOR == 20
        .iface_mem_element_pack = ucs_empty_function_return_unsupported,
#endif
        .ep_query = ucs_empty_function_return_unsupported,
        .ep_invalidate = ucs_empty_function_return_unsupported,
        .ep_connect_to_ep_v2 = ucs_empty_function_return_unsupported,
        .ep_get_device_ep = ucs_empty_function_return_unsupported,
        .ep_put_sgl_zcopy = ucs_empty_function_return_unsupported,
        .ep_get_sgl_zcopy = ucs_empty_function_return_unsupported,
        .ep_outstanding_purge = ucs_empty_function_return_unsupported,
    };
}

#endif
