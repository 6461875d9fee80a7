/*
 * Direct access to the queues of an mlx5 (ConnectX) device, through the public mlx5dv interface.
 * Verbs still creates, connects and destroys them. Once a queue has been taken over, verbs must not
 * post to it, poll it or arm it: the provider's indices no longer move.
 *
 * This header needs no mlx5dv.h. In a build without it, absent.c supplies the functions.
 */
#ifndef SKIFF_MLX5_H
#define SKIFF_MLX5_H

#include "uct/verbs/buffers.h"
#include "uct/verbs/cq.h"

/* A send queue is a cycle of 64-byte blocks. A WQE takes one or more, and may wrap. */
#define SKIFF_MLX5_BLOCK        64
#define SKIFF_MLX5_MAX_BLOCKS   4 /* of a WQE of Skiff's: half of a BlueFlame register */
#define SKIFF_MLX5_MAX_WQE      (SKIFF_MLX5_MAX_BLOCKS * SKIFF_MLX5_BLOCK)
#define SKIFF_MLX5_MAX_INLINE   220 /* what that leaves for the data of a write */
#define SKIFF_MLX5_BLOCK_INLINE 28  /* and what one block does */

/* A WQE is made of segments, and one of its first bytes counts them. */
#define SKIFF_MLX5_SEGMENT     16
#define SKIFF_MLX5_AT_SEGMENTS 7

/* A doorbell register, which all the QPs of one thread domain share. It takes no lock. */
typedef struct {
    uintptr_t next_half; /* the two are used in turn */
    uintptr_t half_size;
    bool blueflame; /* the whole WQE is written to it, which saves the device a DMA read */
    void *base;     /* NULL until the first QP has shown it */
    char spill[SKIFF_MLX5_MAX_WQE]; /* where a WQE is built if it might wrap */
} skiff_mlx5_doorbell_t;

/* The caller keeps the producer index, which counts blocks, and sees to it that there is room. */
typedef struct {
    char *blocks;
    uint32_t *record; /* the doorbell record */
    skiff_mlx5_doorbell_t *doorbell;
    uint64_t mask;       /* its blocks, less one */
    uint8_t headers[32]; /* of an unsignalled write. Every WQE starts as a copy. */
} skiff_mlx5_sq_t;

/*
 * An SRQ is a linked list of WQEs, whose tail is never posted. WQE i always points to buffer i, so
 * posting a buffer again only links its WQE behind the tail.
 */
typedef struct {
    char *wqes; /* NULL unless it has been taken over */
    uint32_t *record;
    uint32_t wqe_stride;
    uint16_t tail;
    uint16_t posted; /* it wraps */
    uint32_t buffer_stride;
    uint32_t count; /* of the buffers that have a WQE */
    char *buffers;
} skiff_mlx5_srq_t;

typedef struct {
    skiff_cq_driver_t super;
    char *cqes;
    uint32_t count;
    uint32_t consumed;
    uint32_t *record;
    void *uar;
    uint32_t number;
    const skiff_mlx5_srq_t *srq; /* of all its QPs */
} skiff_mlx5_cq_t;

static inline char *skiff_mlx5_block(const skiff_mlx5_sq_t *sq, uint64_t index)
{
    return sq->blocks + (index & sq->mask) * SKIFF_MLX5_BLOCK;
}

/* Returns NULL if the device's queues can be taken over, and otherwise why not. */
const char *skiff_mlx5_obstacle(const skiff_md_t *md);

/* These two need a device with no obstacle. The CQ has entries of 64 bytes. */
struct ibv_cq *skiff_mlx5_create_cq(struct ibv_context *context, unsigned size,
                                    struct ibv_comp_channel *channel);

/* It is sized only for sends, writes and reads, which halves its send queue. Atomics fit too. */
struct ibv_qp *skiff_mlx5_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init);

/* Each takes over a queue that has not been used, and returns 0 or an errno value. */
int skiff_mlx5_sq_init(skiff_mlx5_sq_t *sq, struct ibv_qp *qp, skiff_mlx5_doorbell_t *doorbell);

/* It posts the region's buffers of this size, but for the tail. The SRQ may grow to most. */
int skiff_mlx5_srq_init(skiff_mlx5_srq_t *srq, struct ibv_srq *verbs, const struct ibv_mr *buffers,
                        unsigned most, size_t size);

/*
 * From then on cq gets its completions from direct. A receive's wr_id is its buffer's address. A
 * send's is odd, and skiff_mlx5_sq_completed() reads it.
 */
int skiff_mlx5_cq_init(skiff_mlx5_cq_t *direct, skiff_cq_t *cq, const skiff_mlx5_srq_t *srq);

/* Sets the key that a write has unless it is given another. */
void skiff_mlx5_sq_set_rkey(skiff_mlx5_sq_t *sq, uint32_t rkey);

/* Posts a send, write, read or atomic at this index, and returns how many blocks it took. */
unsigned skiff_mlx5_sq_post(const skiff_mlx5_sq_t *sq, uint64_t index,
                            const struct ibv_send_wr *wr);

/*
 * The index behind the WQE that a completion is for. No WQE before oldest is outstanding. A CQE
 * names a WQE's first block. The WQE is still in the queue, and gives its own size.
 */
static inline uint64_t skiff_mlx5_sq_completed(const skiff_mlx5_sq_t *sq, uint64_t oldest,
                                               uint64_t wr_id)
{
    uint64_t index = oldest + (uint16_t)(wr_id / 2 - oldest);
    unsigned segments = (uint8_t)skiff_mlx5_block(sq, index)[SKIFF_MLX5_AT_SEGMENTS];

    return index + ucs_div_round_up(segments, SKIFF_MLX5_BLOCK / SKIFF_MLX5_SEGMENT);
}

/* Posts the buffers of a region that lies right behind the earlier ones. */
void skiff_mlx5_srq_add(skiff_mlx5_srq_t *srq, const struct ibv_mr *buffers, size_t size);
void skiff_mlx5_srq_repost(skiff_mlx5_srq_t *srq, uint64_t buffer);

/*
 * selftest.c: tries every kind of WQE, the CQ and its event on a QP that is connected to itself.
 * Returns NULL if all is well, and otherwise what went wrong. A QP that fails may still be busy.
 */
const char *skiff_mlx5_selftest(const skiff_mlx5_sq_t *sq, skiff_cq_t *cq, skiff_mlx5_srq_t *srq,
                                const struct ibv_mr *scratch, bool atomics);

#define SKIFF_MLX5_SELFTEST_SIZE 8192 /* of scratch, which is zeroed and has every access right */

#endif
