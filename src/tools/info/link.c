/* A link, as a port has it or a user describes it, and what is left of its rate at each step. */
#include "info.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define INFO_MB_PER_GBIT  125.0
#define INFO_PCIE_PAYLOAD 256.0 /* the usual Max_Payload_Size */

/*
 * Those of a packet in the middle of a long message: only the first has an RDMA header. Ethernet's
 * 38 bytes are the preamble (8), the header (14), the check sequence (4) and the gap (12).
 */
const info_fabric_t info_fabrics[] = {
    [SKIFF_NETWORK_IB] = {NULL, "InfiniBand", "LRH 8, BTH 12, CRCs 6", 26, 0},
    [SKIFF_NETWORK_ROCE_V1] = {"roce-v1", "RoCE v1", "Ethernet 38, GRH 40, BTH 12, CRC 4", 94, 0},
    [SKIFF_NETWORK_ROCE_IPV4] = {"roce", "RoCE v2 over IPv4",
                                 "Ethernet 38, IP 20, UDP 8, BTH 12, CRC 4", 82, 0},
    [SKIFF_NETWORK_ROCE_IPV6] = {"roce-ipv6", "RoCE v2 over IPv6",
                                 "Ethernet 38, IP 40, UDP 8, BTH 12, CRC 4", 102, 0},
    [SKIFF_NETWORK_IWARP_IPV4] = {"iwarp", "iWARP over IPv4",
                                  "Ethernet 38, IP 20, TCP 20, MPA 6, DDP 14", 98, 60},
    [SKIFF_NETWORK_IWARP_IPV6] = {"iwarp-ipv6", "iWARP over IPv6",
                                  "Ethernet 38, IP 40, TCP 20, MPA 6, DDP 14", 118, 80},
};

static const struct {
    double transfers; /* GT/s of a lane */
    double efficiency;
    unsigned overhead; /* bytes for each packet */
} pcie[INFO_PCIE_GENERATIONS] = {
    {2.5, 8.0 / 10, 24},   {5, 8.0 / 10, 24},     {8, 128.0 / 130, 26},
    {16, 128.0 / 130, 26}, {32, 128.0 / 130, 26}, {64, 236.0 / 256, 16}, /* in flits */
};

/* The number that a file starts with, or 0. */
static double read_number(const char *path)
{
    FILE *file = fopen(path, "re");
    char line[64];
    double number = file != NULL && fgets(line, sizeof(line), file) ? strtod(line, NULL) : 0;

    if (file != NULL) {
        fclose(file);
    }
    return ucs_max(number, 0.0);
}

static double netdev_number(const info_port_t *port, const char *name)
{
    return read_number(info_format("/sys/class/net/%s/%s", port->netdev, name).text);
}

static void read_pcie(info_link_t *link, const char *device)
{
    double transfers = read_number(info_format("%s/device/current_link_speed", device).text);

    link->pcie_width = read_number(info_format("%s/device/current_link_width", device).text);
    for (unsigned i = 0; i < INFO_PCIE_GENERATIONS; i++) {
        if (pcie[i].transfers == transfers && link->pcie_width != 0) {
            link->pcie_generation = i + 1;
        }
    }
}

void info_link_set_lanes(info_link_t *link, const skiff_lane_t *lane, unsigned width)
{
    link->lane = lane;
    link->width = width;
    link->rate = lane != NULL ? lane->signalling * lane->efficiency * width : 0;
}

/* From 10 Gb/s, Ethernet has InfiniBand's lanes. Its rate is named for what encoding leaves. */
void info_link_set_ethernet(info_link_t *link, double rate, unsigned width)
{
    for (unsigned lanes = 8; lanes != 0; lanes /= 2) {
        for (int i = SKIFF_LANE_FDR10; i < SKIFF_LANE_LAST; i++) {
            info_link_set_lanes(link, &skiff_lanes[i], lanes);
            if (fabs(link->rate - rate) < 1e-6 && (width != 0 ? lanes == width : lanes <= 4)) {
                return;
            }
        }
    }
    info_link_set_lanes(link, NULL, 0);
    link->rate = rate;
}

info_link_t info_link_of_port(const info_port_t *port)
{
    const skiff_port_t *verbs = &port->super;
    info_link_t link = {.network = verbs->address.network,
                        .mtu = skiff_address_mtu(&verbs->address)};

    info_link_set_lanes(&link, skiff_port_lane(verbs), skiff_port_width(verbs));
    read_pcie(&link, verbs->md->context->device->ibdev_path);
    if (link.network == SKIFF_NETWORK_IB) {
        link.grh = verbs->address.needs_grh;
        return link;
    }

    /* Verbs calls Ethernet SDR or DDR if it is slow or has no speed, and rounds iWARP's MTU. */
    if (link.lane != NULL && link.lane < &skiff_lanes[SKIFF_LANE_FDR10]) {
        info_link_set_ethernet(&link, netdev_number(port, "speed") / 1000, 0);
    }
    if (verbs->md->iwarp) {
        link.mtu = ucs_max(link.mtu, (unsigned)netdev_number(port, "mtu"));
    }
    return link;
}

info_text_t info_link_text(const info_link_t *link)
{
    const char *fabric = info_fabrics[link->network].name;

    if (link->rate == 0) {
        return info_format("%s of an unknown speed", fabric);
    }
    return link->network == SKIFF_NETWORK_IB
               ? info_format("%s %ux %s", fabric, link->width, link->lane->name)
               : info_format("%.4g GbE, %s", link->rate, fabric);
}

info_text_t info_link_pcie_text(const info_link_t *link)
{
    return link->pcie_generation != 0
               ? info_format("Gen%u x%u", link->pcie_generation, link->pcie_width)
               : (info_text_t){""};
}

info_rates_t info_link_rates(const info_link_t *link)
{
    const info_fabric_t *fabric = &info_fabrics[link->network];
    info_rates_t rates = {
        .data = link->rate * INFO_MB_PER_GBIT,
        .pcie = INFINITY,
        .packet_data = link->mtu - fabric->in_mtu,
        .packet_overhead = fabric->overhead + (link->grh ? sizeof(struct ibv_grh) : 0),
    };

    rates.signalling = link->lane != NULL ? rates.data / link->lane->efficiency : NAN;
    rates.payload = rates.data * rates.packet_data / (rates.packet_data + rates.packet_overhead);
    if (link->pcie_generation != 0) {
        unsigned i = link->pcie_generation - 1;

        rates.pcie = pcie[i].transfers * link->pcie_width * pcie[i].efficiency * INFO_MB_PER_GBIT *
                     INFO_PCIE_PAYLOAD / (INFO_PCIE_PAYLOAD + pcie[i].overhead);
    }
    rates.ceiling = fmin(rates.payload, rates.pcie);
    return rates;
}
