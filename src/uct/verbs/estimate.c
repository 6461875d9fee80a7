/*
 * What a port is good for. With UCX_TLS unset UCP ranks transports by these figures, so none is
 * better than what UCX gives its own on that link: only the processor time is Skiff's to claim.
 */
#include "port.h"

#define SKIFF_8B10B  "8b/10b", 8.0 / 10
#define SKIFF_64B66B "64b/66b", 64.0 / 66
#define SKIFF_FEC    "256b/257b and RS(544,514)", 256.0 / 257 * 514 / 544

/* Verbs does not report latency. */
const skiff_lane_t skiff_lanes[SKIFF_LANE_LAST] = {
    [SKIFF_LANE_SDR] = {"SDR", 2.5, SKIFF_8B10B, 5000e-9},
    [SKIFF_LANE_DDR] = {"DDR", 5, SKIFF_8B10B, 2500e-9},
    [SKIFF_LANE_QDR] = {"QDR", 10, SKIFF_8B10B, 1300e-9},
    [SKIFF_LANE_FDR10] = {"FDR10", 10.3125, SKIFF_64B66B, 700e-9},
    [SKIFF_LANE_FDR] = {"FDR", 14.0625, SKIFF_64B66B, 700e-9},
    [SKIFF_LANE_EDR] = {"EDR", 25.78125, SKIFF_64B66B, 600e-9},
    [SKIFF_LANE_HDR] = {"HDR", 53.125, SKIFF_FEC, 600e-9},
    [SKIFF_LANE_NDR] = {"NDR", 106.25, SKIFF_FEC, 600e-9},
    [SKIFF_LANE_XDR] = {"XDR", 212.5, SKIFF_FEC, 600e-9},
};

/* active_speed has eight bits, so it calls XDR NDR. */
static uint32_t port_speed(const skiff_port_t *port)
{
#ifdef HAVE_STRUCT_IBV_PORT_ATTR_ACTIVE_SPEED_EX
    if (port->attr.active_speed_ex != 0) {
        return port->attr.active_speed_ex;
    }
#endif
    return port->attr.active_speed;
}

const skiff_lane_t *skiff_port_lane(const skiff_port_t *port)
{
    unsigned bit = __builtin_ctz(port_speed(port) | UCS_BIT(SKIFF_LANE_LAST));

    if (bit == SKIFF_LANE_QDR && port->attr.link_layer == IBV_LINK_LAYER_ETHERNET) {
        bit = SKIFF_LANE_FDR10; /* 10 GbE */
    }
    return bit < SKIFF_LANE_LAST ? &skiff_lanes[bit] : NULL;
}

unsigned skiff_port_width(const skiff_port_t *port)
{
    static const unsigned widths[] = {1, 4, 8, 12, 2};
    unsigned bit = __builtin_ctz(port->attr.active_width | UCS_BIT(8));

    return bit < ucs_static_array_size(widths) ? widths[bit] : 1;
}

/* A bond sends all packets of a queue pair through one of its ports. */
unsigned skiff_port_usual_paths(const skiff_port_t *port)
{
    const skiff_lane_t *lane = skiff_port_lane(port);

    if (port->bonded > 1) {
        return ucs_min(port->bonded, SKIFF_MAX_PATHS);
    }
    return lane != NULL && lane >= &skiff_lanes[SKIFF_LANE_NDR] ? 2 : 1;
}

/* The limits on reads are those that UCX assumes. */
double skiff_port_path_bandwidth(const skiff_port_t *port, double bandwidth, bool reads)
{
    const skiff_lane_t *lane = skiff_port_lane(port);

    if (port->bonded > 1) {
        return bandwidth / port->bonded;
    }
    if (reads && lane == &skiff_lanes[SKIFF_LANE_NDR]) {
        return ucs_min(bandwidth * 0.95, 38e9);
    }
    if (reads && lane == &skiff_lanes[SKIFF_LANE_XDR]) {
        return ucs_min(bandwidth * 0.4, 35e9);
    }
    return bandwidth;
}

void skiff_port_estimate(const skiff_port_t *port, uct_iface_attr_t *attr)
{
    const skiff_lane_t *known = skiff_port_lane(port);
    const skiff_lane_t *lane = known != NULL ? known : &skiff_lanes[SKIFF_LANE_SDR];
    bool ethernet = port->attr.link_layer == IBV_LINK_LAYER_ETHERNET;
    double mtu = skiff_address_mtu(&port->address);
    double headers = ethernet ? 102 : 44; /* of a write, with Ethernet's preamble and gap */
    double rate =
        lane->signalling * lane->efficiency * skiff_port_width(port) * port->bonded * 1e9 / 8;

    if (lane >= &skiff_lanes[SKIFF_LANE_NDR]) {
        rate *= 64.0 / 66; /* to claim no more than UCX does */
    }
    attr->bandwidth.shared = ucs_min(rate * mtu / (mtu + headers), port->md->pci_bandwidth);
    attr->dev_num_paths = port->num_paths;
    attr->latency = ucs_linear_func_make(lane->latency + (ethernet ? 200e-9 : 0), 0);
    if (port->md->iwarp) {
        attr->latency.c += 2000e-9; /* for TCP in the adapter */
    }
}
