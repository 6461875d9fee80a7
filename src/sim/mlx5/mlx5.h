/*
 * The mlx5dv queues of the connectx profile. A program drives them by stores and loads, so no call
 * reaches the device. A thread in each process looks at the doorbells instead, turns WQEs into
 * requests of the ordinary simulated device, and turns that device's completions into CQEs.
 *
 * An object becomes direct when mlx5dv_init_obj() gives its queues out. Until then it is driven
 * through verbs, as on any other profile.
 */
#ifndef SKIFF_SIM_MLX5_H
#define SKIFF_SIM_MLX5_H

#include "sim/sim.h"

#pragma GCC visibility push(default)
#include <infiniband/mlx5dv.h>
#pragma GCC visibility pop

#include <pthread.h>

#define SIM_BLUEFLAME_SIZE 256 /* of each half of a doorbell register */
#define SIM_MAX_WQE_SIZE   1024
#define SIM_SEGMENT_SIZE   16

/* The wr_id of a direct request holds its WQE's index. A send's has these above it. */
#define SIM_WR_ID_OPCODE_SHIFT 16
#define SIM_WR_ID_SEND         (1ULL << 32)

/* The QPs of a thread domain share a doorbell register. Any other QP has its own. */
struct sim_doorbell {
    uint64_t *halves[2];
    int next_half;     /* that a BlueFlame copy must use; -1 if either will do */
    uint64_t waited;   /* how long a fault has lasted, which may be a post under way; or 0 */
    uint64_t seen_at;  /* when it was last seen */
    struct sim_td *td; /* or NULL */
    LIST_HEAD(, sim_direct_qp) qps;
    LIST_ENTRY(sim_doorbell) link;
};

/* Positions in a send queue count 64-byte blocks. */
struct sim_direct_qp {
    struct sim_qp *qp;
    char *blocks;
    __be32 record[2];
    uint32_t rung;     /* the end of the WQEs that a doorbell has announced */
    uint32_t consumed; /* the end of those that have run */
    struct sim_doorbell *doorbell;
    LIST_ENTRY(sim_direct_qp) link;
};

/* An SRQ is a linked list of WQEs. A QP's own receive queue is a cycle. */
struct sim_direct_rq {
    struct sim_rq *rq;
    struct sim_qp *qp; /* NULL for an SRQ */
    char *wqes;
    unsigned count;
    unsigned stride;
    __be32 *record;
    __be32 srq_record;
    uint16_t fetched;       /* how many WQEs; it wraps, as the doorbell record does */
    uint16_t next;          /* the index of the WQE to fetch next */
    struct ibv_sge *posted; /* by index: the first buffer of a WQE that the device holds */
    bool broken;
    LIST_ENTRY(sim_direct_rq) link;
};

struct sim_direct_cq {
    struct sim_cq *cq;
    char *cqes;
    uint32_t count;
    __be32 record[2];
    uint64_t uar[MLX5_CQ_DOORBELL / sizeof(uint64_t) + 1];
    uint32_t written;
    uint32_t last_solicited; /* the value of written after that CQE */
    unsigned events;
    enum sim_arming armed;
    bool broken;
    LIST_ENTRY(sim_direct_cq) link;
};

/* All direct objects of this process. The lock covers them, and is taken before any other. */
struct sim_mlx5 {
    pthread_mutex_t lock;
    LIST_HEAD(, sim_doorbell) doorbells;
    LIST_HEAD(, sim_direct_rq) rqs;
    LIST_HEAD(, sim_direct_cq) cqs;
};

extern struct sim_mlx5 sim_mlx5;

/* The caller of all the functions below holds that lock. Those that run return whether they did. */

/* thread.c */
void sim_mlx5_start(void);

/* doorbell.c. A new doorbell register is zeroed. NULL means that memory is short. */
struct sim_doorbell *sim_doorbell_attach(struct sim_direct_qp *direct);
void sim_doorbell_detach(struct sim_direct_qp *direct);
void sim_doorbell_look(struct sim_doorbell *doorbell);

/* wqe.c */
void sim_wqe_copy(const struct sim_direct_qp *direct, uint32_t position, void *to, size_t size);
bool sim_wqes_run(struct sim_direct_qp *direct);

/* receive.c */
bool sim_receives_fetch(struct sim_direct_rq *direct);

/* cqe.c */
bool sim_cqes_write(struct sim_direct_cq *direct);

static inline unsigned sim_wqe_segments(const struct mlx5_wqe_ctrl_seg *control)
{
    return be32toh(control->qpn_ds) & 0xff;
}

static inline uint16_t sim_wqe_index(const struct mlx5_wqe_ctrl_seg *control)
{
    return be32toh(control->opmod_idx_opcode) >> 8;
}

static inline unsigned sim_wqe_blocks(const struct mlx5_wqe_ctrl_seg *control)
{
    return (sim_wqe_segments(control) * SIM_SEGMENT_SIZE + MLX5_SEND_WQE_BB - 1) / MLX5_SEND_WQE_BB;
}

#endif
