#include "node.h"

#include <uct/api/version.h>

#include <algorithm>
#include <sys/mman.h>

namespace
{

void check(ucs_status_t status)
{
    if (status != UCS_OK) {
        throw UctError(status);
    }
}

uct_component_h find_component()
{
    uct_component_h *components;
    uct_component_h found = nullptr;
    unsigned count;

    check(uct_query_components(&components, &count));
    for (unsigned i = 0; i < count; i++) {
        uct_component_attr_t attr = {};

        attr.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME;
        check(uct_component_query(components[i], &attr));
        found = std::string(attr.name) == "skiff" ? components[i] : found;
    }
    uct_release_component_list(components);
    check(found != nullptr ? UCS_OK : UCS_ERR_NO_ELEM);
    return found;
}

uct_md_h open_first_md(uct_component_h component)
{
    uct_component_attr_t attr = {};
    uct_md_config_t *config;
    uct_md_h md;

    attr.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT;
    check(uct_component_query(component, &attr));
    check(attr.md_resource_count != 0 ? UCS_OK : UCS_ERR_NO_DEVICE);

    std::vector<uct_md_resource_desc_t> resources(attr.md_resource_count);
    attr.field_mask = UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES;
    attr.md_resources = resources.data();
    check(uct_component_query(component, &attr));
    check(uct_md_config_read(component, nullptr, nullptr, &config));

    ucs_status_t status = uct_md_open(component, resources[0].md_name, config, &md);
    uct_config_release(config);
    check(status == UCS_OK ? UCS_OK : UCS_ERR_NO_DEVICE); // as UCP takes it
    return md;
}

std::string first_port(uct_md_h md)
{
    uct_tl_resource_desc_t *resources;
    unsigned count;

    check(uct_md_query_tl_resources(md, &resources, &count));

    std::string name = count != 0 ? resources[0].dev_name : "";
    uct_release_tl_resource_list(resources);
    check(count != 0 ? UCS_OK : UCS_ERR_NO_DEVICE);
    return name;
}

ucs_status_t message_arrived(void *arg, void *data, size_t length, unsigned /*flags*/)
{
    auto *node = static_cast<Node *>(arg);
    Bytes message(static_cast<uint8_t *>(data), static_cast<uint8_t *>(data) + length);

    if (node->on_message) {
        node->on_message(message);
    } else {
        node->received.push_back(std::move(message));
    }
    return UCS_OK;
}

ucs_status_t endpoint_failed(void *arg, uct_ep_h ep, ucs_status_t status)
{
    auto *node = static_cast<Node *>(arg);

    node->errors[ep] = status;
    if (node->on_error) {
        node->on_error(ep);
    }
    return UCS_OK;
}

// The hybrid reads its engines' settings from the environment.
class EngineSettings
{
public:
    EngineSettings() = default;
    ~EngineSettings()
    {
        for (const std::string &name : names_) {
            unsetenv(name.c_str());
        }
    }
    EngineSettings(const EngineSettings &) = delete;
    EngineSettings &operator=(const EngineSettings &) = delete;

    void set(const std::string &name, const std::string &value)
    {
        setenv(names_.emplace_back("UCX_SKIFF_" + name).c_str(), value.c_str(), 1);
    }

private:
    std::vector<std::string> names_;
};

// UCX 1.16 takes a name without the transport's prefix, and a port's setting with its own.
void modify(uct_iface_config_t *config, const std::string &prefix, const std::string &name,
            const std::string &value)
{
    auto set = [&](const std::string &key) {
        return uct_config_modify(config, key.c_str(), value.c_str());
    };

    if (UCT_VERNO_MINOR > 16) {
        check(set(prefix + name));
    } else {
        ucs_status_t status = set(name);

        check(status == UCS_ERR_NO_ELEM ? set("SKIFF_" + name) : status);
    }
}

} // namespace

Node::Node(const std::string &transport, const Settings &settings, const Adjuster &adjust)
{
    try {
        open(transport, settings, adjust);
    } catch (...) {
        close();
        throw;
    }
}

Node::~Node()
{
    close();
}

void Node::open(const std::string &transport, const Settings &settings, const Adjuster &adjust)
{
    uct_iface_params_t params = {};
    uct_iface_config_t *config;
    std::string prefix = transport == "skiff" ? "skiff_hybrid_" : transport + "_";
    EngineSettings engines;

    std::transform(prefix.begin(), prefix.end(), prefix.begin(), toupper);
    component_ = find_component();
    md = open_first_md(component_);
    check(ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &async_));
    check(uct_worker_create(async_, UCS_THREAD_MODE_SINGLE, &worker_));

    std::string port = first_port(md);
    params.field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE |
                        UCT_IFACE_PARAM_FIELD_ERR_HANDLER | UCT_IFACE_PARAM_FIELD_ERR_HANDLER_ARG;
    params.open_mode = UCT_IFACE_OPEN_MODE_DEVICE;
    params.mode.device = {transport.c_str(), port.c_str()};
    params.err_handler = endpoint_failed;
    params.err_handler_arg = this;
    if (adjust) {
        adjust(params);
    }

    check(uct_md_iface_config_read(md, transport.c_str(), nullptr, nullptr, &config));
    std::unique_ptr<uct_iface_config_t, void (*)(void *)> owner(config, uct_config_release);
    for (const auto &[name, value] : settings) {
        if (name.find("RC_") == 0 || name.find("UD_") == 0) {
            engines.set(name, value);
        } else if (transport == "skiff" && name != "MAX_QPS" && name != "THRESH" &&
                   name != "IDLE") {
            engines.set("RC_" + name, value);
            engines.set("UD_" + name, value);
        } else {
            modify(config, prefix, name, value);
        }
    }
    check(uct_iface_open(md, worker_, &params, config, &iface));

    check(uct_iface_query(iface, &attr));
    address = {Bytes(attr.device_addr_len), Bytes(attr.iface_addr_len)};
    check(uct_iface_get_device_address(
        iface, reinterpret_cast<uct_device_addr_t *>(address.device.data())));
    if (attr.iface_addr_len != 0) {
        check(uct_iface_get_address(iface,
                                    reinterpret_cast<uct_iface_addr_t *>(address.iface.data())));
    }
    check(uct_iface_set_am_handler(iface, AM_ID, message_arrived, this, 0));
    uct_iface_progress_enable(iface, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
}

void Node::close()
{
    while (!eps_.empty()) {
        disconnect(eps_.back());
    }
    if (iface != nullptr) {
        uct_iface_close(iface);
    }
    for (const auto &[region, size] : regions_) {
        uct_md_mem_dereg(md, region.memh);
        munmap(region.data, size);
    }
    if (worker_ != nullptr) {
        uct_worker_destroy(worker_);
    }
    if (async_ != nullptr) {
        ucs_async_context_destroy(async_);
    }
    if (md != nullptr) {
        uct_md_close(md);
    }
}

uct_ep_h Node::connect(const Address &peer, unsigned path)
{
    uct_ep_params_t params = {};
    uct_ep_h ep;

    params.field_mask = UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR |
                        UCT_EP_PARAM_FIELD_IFACE_ADDR | UCT_EP_PARAM_FIELD_PATH_INDEX;
    params.path_index = path;
    params.iface = iface;
    params.dev_addr = reinterpret_cast<const uct_device_addr_t *>(peer.device.data());
    params.iface_addr = reinterpret_cast<const uct_iface_addr_t *>(peer.iface.data());
    check(uct_ep_create(&params, &ep));
    eps_.push_back(ep);
    return ep;
}

uct_ep_h Node::join(uint64_t group, skiff_mc_reason_t *reason)
{
    uct_ep_h ep;

    check(skiff_mc_join(iface, group, reason, &ep));
    eps_.push_back(ep);
    return ep;
}

void Node::disconnect(uct_ep_h ep)
{
    eps_.erase(std::find(eps_.rbegin(), eps_.rend(), ep).base() - 1);
    uct_ep_destroy(ep);
}

Region Node::allocate(size_t size, unsigned access)
{
    void *pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    Region region = {static_cast<uint8_t *>(pages), nullptr, 0};

    if (ucs_status_t status = uct_md_mem_reg(md, pages, size, access, &region.memh)) {
        munmap(pages, size);
        throw UctError(status);
    }
    region.rkey = key_of(region.memh);
    regions_.emplace_back(region, size);
    return region;
}

uct_rkey_t Node::key_of(uct_mem_h memh)
{
    uct_rkey_bundle_t key;
    uint64_t packed;

    check(uct_md_mkey_pack(md, memh, &packed));
    check(uct_rkey_unpack(component_, &packed, &key));
    check(uct_rkey_release(component_, &key)); // a verbs key is only a number
    return key.rkey;
}

skiff_counters_t Node::counters() const
{
    skiff_counters_t counters;

    check(skiff_iface_counters(iface, &counters, sizeof(counters)));
    return counters;
}
