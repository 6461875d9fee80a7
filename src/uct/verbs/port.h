/* A port of a device: whether it is usable, its address, how to reach a peer, and its speed. */
#ifndef SKIFF_VERBS_PORT_H
#define SKIFF_VERBS_PORT_H

#include "address.h"
#include "port_settings.h"

typedef struct {
    skiff_md_t *md;
    uint8_t number;
    uint8_t gid_index;
    uint8_t traffic_class;
    uint8_t service_level;
    uint8_t num_paths;
    uint8_t bonded;     /* the ports that it stands for; 1 unless it is a bond */
    bool checks_routes; /* before it is paired with a peer's port */
    uint16_t pkey_index;
    unsigned ifindex; /* of the network interface behind the GID, on RoCE */
    struct ibv_port_attr attr;
    skiff_address_t address;
    char name[UCT_DEVICE_NAME_MAX];
} skiff_port_t;

typedef struct {
    char text[64];
} skiff_address_text_t;

/* The bits of active_speed. */
enum {
    SKIFF_LANE_SDR,
    SKIFF_LANE_DDR,
    SKIFF_LANE_QDR,
    SKIFF_LANE_FDR10,
    SKIFF_LANE_FDR,
    SKIFF_LANE_EDR,
    SKIFF_LANE_HDR,
    SKIFF_LANE_NDR,
    SKIFF_LANE_XDR, /* only in active_speed_ex */
    SKIFF_LANE_LAST
};

typedef struct {
    const char *name;
    double signalling; /* Gb/s */
    const char *encoding;
    double efficiency; /* the share that the encoding leaves */
    double latency;
} skiff_lane_t;

extern const skiff_lane_t skiff_lanes[SKIFF_LANE_LAST];

typedef struct {
    char text[200];
} skiff_port_reason_t;

/* Reads the port's attributes, and returns whether it is up. */
bool skiff_port_query(skiff_port_t *port, skiff_md_t *md, unsigned number);

/* Chooses the port's address. Returns NULL, or else why it has none. */
const char *skiff_port_choose_address(skiff_port_t *port);

/* Applies the settings for the GID and the partition. Returns false if the port lacks either. */
bool skiff_port_select(skiff_port_t *port, const skiff_port_settings_t *settings,
                       skiff_port_reason_t *reason);

/* All of the above, and the other settings. It logs why it fails. */
ucs_status_t skiff_port_init(skiff_port_t *port, skiff_md_t *md, const char *name,
                             const skiff_port_config_t *config);

/* Returns why the port cannot reach that address, or NULL if it can. */
const char *skiff_port_obstacle(const skiff_port_t *port, const skiff_address_t *peer);
struct ibv_ah_attr skiff_port_route(const skiff_port_t *port, const skiff_address_t *peer);
skiff_address_text_t skiff_address_text(const skiff_address_t *address);

/* estimate.c: the kind of the port's lanes, or NULL if it is unknown; and how many it has. */
const skiff_lane_t *skiff_port_lane(const skiff_port_t *port);
unsigned skiff_port_width(const skiff_port_t *port);

/* The queue pairs that it takes to fill the link. */
unsigned skiff_port_usual_paths(const skiff_port_t *port);

/* Sets the latency, the bandwidth and the number of paths. */
void skiff_port_estimate(const skiff_port_t *port, uct_iface_attr_t *attr);

/* What one queue pair can have of the port's bandwidth, for RDMA reads or for other requests. */
double skiff_port_path_bandwidth(const skiff_port_t *port, double bandwidth, bool reads);

#endif
