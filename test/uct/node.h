// One Skiff interface on the first verbs device, driven through public UCT calls.
#ifndef SKIFF_TEST_NODE_H
#define SKIFF_TEST_NODE_H

#include "common/random.h"
#include "uct/skiff.h"

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>

// By name, without the transport's prefix. One for only one of the hybrid's engines has RC_ or UD_.
using Settings = std::map<std::string, std::string>;

// A call that fails throws this.
struct UctError : std::runtime_error {
    explicit UctError(ucs_status_t error) : runtime_error(ucs_status_string(error)), status(error)
    {
    }

    ucs_status_t status;
};

struct Completion : uct_completion_t {
    Completion() : uct_completion_t{[](uct_completion_t *) {}, 1, UCS_OK} {}

    bool done() const { return count == 0; }
};

// Registered memory.
struct Region {
    uint8_t *data;
    uct_mem_h memh;
    uct_rkey_t rkey;

    uint64_t address(size_t offset = 0) const { return reinterpret_cast<uintptr_t>(data + offset); }
    uct_iov_t iov(size_t offset, size_t length) const
    {
        return {data + offset, length, memh, 0, 1};
    }
    Bytes contents(size_t offset, size_t length) const
    {
        return {data + offset, data + offset + length};
    }
    void fill(const Bytes &bytes, size_t offset = 0) const
    {
        std::copy(bytes.begin(), bytes.end(), data + offset);
    }
};

class Node
{
public:
    static constexpr uint8_t AM_ID = 31;

    struct Address {
        Bytes device;
        Bytes iface;
    };

    using Adjuster = std::function<void(uct_iface_params_t &)>;

    Node(const std::string &transport, const Settings &settings, const Adjuster &adjust = {});
    ~Node();
    Node(const Node &) = delete;
    Node &operator=(const Node &) = delete;

    uct_ep_h connect(const Address &peer, unsigned path = 0);
    uct_ep_h connect(const Node &peer) { return connect(peer.address); }
    uct_ep_h join(uint64_t group, skiff_mc_reason_t *reason = nullptr);
    void disconnect(uct_ep_h ep);
    Region allocate(size_t size, unsigned access = UCT_MD_MEM_ACCESS_RMA);
    uct_rkey_t key_of(uct_mem_h memh);
    unsigned progress() { return uct_worker_progress(worker_); }
    skiff_counters_t counters() const;

    uct_iface_h iface = nullptr;
    uct_iface_attr_t attr = {};
    uct_md_h md = nullptr;
    Address address;
    std::deque<Bytes> received;
    std::function<void(const Bytes &)> on_message; // instead of received
    std::map<uct_ep_h, ucs_status_t> errors;
    std::function<void(uct_ep_h)> on_error;

private:
    void open(const std::string &transport, const Settings &settings, const Adjuster &adjust);
    void close();

    uct_component_h component_ = nullptr;
    ucs_async_context_t *async_ = nullptr;
    uct_worker_h worker_ = nullptr;
    std::vector<uct_ep_h> eps_;
    std::vector<std::pair<Region, size_t>> regions_;
};

#endif
