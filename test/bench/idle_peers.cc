// What idle peers cost an interface of skiff_ud or skiff: heap, and time in a progress call.
// Usage: idle-peers [COUNT]. The peers are played by one queue pair, under as many names.
#include "common/wait.h"
#include "heap.h"
#include "uct/ud/raw_peer.h"

#include <iostream>

namespace
{

constexpr int PROGRESS_CALLS = 100000;

// In nanoseconds.
double progress_time(Node &node)
{
    auto start = std::chrono::steady_clock::now();

    for (int call = 0; call < PROGRESS_CALLS; call++) {
        node.progress();
    }
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
               .count() /
           PROGRESS_CALLS;
}

// The least of many runs, in turn with an interface that has no peer.
void print_progress_times(Node &node, const char *transport)
{
    Node alone(transport, {});
    double times[] = {1e9, 1e9};

    for (int run = 0; run < 100; run++) {
        times[run % 2] = std::min(times[run % 2], progress_time(run % 2 == 0 ? node : alone));
    }
    printf(" %16.1f %13.1f\n", times[0], times[1]);
}

// Each has an endpoint, and has sent and received a message unless it has a port of its own.
void measure(const char *transport, uint32_t count, bool own_ports)
{
    Node node(transport, {{"LINGER", "0"}});
    RawUdPeer peer(node);
    std::mt19937_64 ids(count);
    std::vector<uct_ep_h> eps(count);
    size_t before = heap_in_use();

    node.on_message = [](const Bytes &) {};
    peer.self.version = peer.target.version;
    for (uint32_t i = 0; i < count; i++) {
        uct_ep_params_t params = {};

        peer.self.id = ids() << 8;
        peer.self.qp_num = 0x800000 + i;
        if (own_ports) {
            memcpy(&peer.port.gid[12], &i, sizeof(i));
        }
        params.field_mask =
            UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR;
        params.iface = node.iface;
        params.dev_addr = reinterpret_cast<uct_device_addr_t *>(&peer.port);
        params.iface_addr = reinterpret_cast<uct_iface_addr_t *>(&peer.self);
        if (ucs_status_t status = uct_ep_create(&params, &eps[i]); status != UCS_OK) {
            throw UctError(status);
        }
        if (!own_ports) {
            wait_until([&] {
                return node.progress(), uct_ep_am_short(eps[i], 0, 0, nullptr, 0) == UCS_OK;
            });
            peer.send_data(0, {});
            peer.send_control(SKIFF_UD_ACK, 1);
        }
    }
    wait_until([&] { return node.progress(), uct_iface_flush(node.iface, 0, nullptr) == UCS_OK; });

    double bytes = static_cast<double>(heap_in_use() - before) / count;
    printf("%-9s %9u  %-22s %14.0f", transport, count,
           own_ports ? "a port each, unused" : "one port, have talked", bytes);
    print_progress_times(node, transport);
    std::for_each(eps.begin(), eps.end(), uct_ep_destroy);
}

} // namespace

int main(int argc, char **argv)
{
    char *end = nullptr;
    unsigned long count = argc > 1 ? strtoul(argv[1], &end, 10) : 100000;

    if (count < 1 || count > 4000000 || (end != nullptr && *end != '\0')) {
        std::cerr << "Usage: idle-peers [COUNT], with a count from 1 to 4000000\n";
        return 2;
    }
    try {
        puts("Transport Endpoints  Peers                  Bytes for each  Progress, in ns  With no "
             "peer");
        for (const char *transport : {"skiff_ud", "skiff"}) {
            measure(transport, count, false);
            measure(transport, count, true);
        }
    } catch (const std::exception &error) {
        std::cerr << "idle-peers: " << error.what() << "; without an adapter, use skiff-sim\n";
        return 1;
    }
    return 0;
}
