/* What kind of device sim0 is. */
#ifndef SKIFF_SIM_PROFILE_H
#define SKIFF_SIM_PROFILE_H

#include <stdbool.h>

#define SIM_DEVICE_NAME   "sim0"
#define SIM_PORT          1
#define SIM_LID           1
#define SIM_MAX_SGE       16
#define SIM_MAX_INLINE    512
#define SIM_MAX_WR        16384
#define SIM_MAX_CQE       (1 << 20)
#define SIM_MAX_RD_ATOMIC 16
#define SIM_MAX_MESSAGE   (1U << 30)
#define SIM_GRH_SIZE      40
#define SIM_DEFAULT_GID   3 /* on Ethernet: RoCE v2 over IPv4 */
#define SIM_MAX_GROUPS    64
#define SIM_MAX_MEMBERS   1024 /* of a group */
#define SIM_MULTICAST_QP  0xffffff

struct sim_profile {
    char name[16];
    bool ethernet;
    bool promises_order; /* what ibv_query_qp_data_in_order() answers */
    bool late;           /* runs requests late, and places writes later still, in any order */
    int mtu;             /* enum ibv_mtu */
};

#endif
