/* What kind of device the simulated one is. */
#ifndef SKIFF_SIM_PROFILE_H
#define SKIFF_SIM_PROFILE_H

#include <stdbool.h>

#define SIM_DEVICE_NAME   "sim" /* and a number */
#define SIM_MAX_PORTS     32    /* of all devices together */
#define SIM_MAX_SGE       16
#define SIM_MAX_RD_ATOMIC 16
#define SIM_GRH_SIZE      40
#define SIM_DEFAULT_GID   3 /* on RoCE: v2 over IPv4 */
#define SIM_MAX_GROUPS    64
#define SIM_MAX_MEMBERS   1024 /* of a group */
#define SIM_MULTICAST_QP  0xffffff

/* The speed of a lane, as verbs encodes it. */
enum sim_speed {
    SIM_SPEED_EDR = 32,
    SIM_SPEED_HDR = 64,
    SIM_SPEED_NDR = 128,
    SIM_SPEED_XDR = 256
};

struct sim_limits {
    unsigned sge;
    unsigned inline_data;
    unsigned wr;
    unsigned cqe;
    unsigned message;
};

struct sim_profile {
    char name[16];
    unsigned vendor_id;
    unsigned vendor_part_id;
    bool ethernet;
    bool iwarp;
    bool efa;            /* has only UD, addresses by GID, and has the rules in efa.c */
    bool promises_order; /* what ibv_query_qp_data_in_order() answers */
    bool late;           /* runs requests late, and places writes later still, in any order */
    bool slow_reads;     /* a later request overtakes a read, unless it has a fence */
    bool mlx5;           /* offers the queues of mlx5dv */
    bool thread_domains;
    bool trims_inline; /* grants less inline room than was asked for, and does not refuse */
    bool one_pkey;
    bool no_ud;
    bool no_address_handles; /* although it reports some */
    bool no_srq;
    bool no_rnr_retry; /* a message that finds no receive ends the connection */
    int mtu;           /* enum ibv_mtu */
    struct sim_limits max;
};

/* Its index among all ports, plus 1, is its LID and the last byte of its GIDs and IP address. */
struct sim_port {
    unsigned device;
    unsigned number;
    int mtu;            /* 0 if it is down */
    unsigned mtu_bytes; /* the longest datagram */
    bool broken;        /* it is active, and yet takes no queue pair */
};

#endif
