/*
 * Builds WQEs in a send queue, and rings its doorbell. All fields are big-endian.
 *
 *   offset    0          16               32        36
 *   write:    | control  | remote address | length  | inline data ...
 *   send:     | control  | length, at 16  | inline data, at 20 ...
 *   atomic:   | control  | remote address | swap or add, compare | the reply's buffer, at 48
 *
 * Data that is not inline has a 16-byte segment for each buffer, in place of the length.
 */
#ifndef SKIFF_MLX5_WQE_H
#define SKIFF_MLX5_WQE_H

#include "provider.h"
#include "uct/verbs/barriers.h"
#include "uct/verbs/vector.h"

/* Where the fields of the control and remote address segments lie. */
enum {
    SKIFF_MLX5_AT_INDEX = 1,
    SKIFF_MLX5_AT_OPCODE = 3,
    SKIFF_MLX5_AT_FLAGS = offsetof(struct mlx5_wqe_ctrl_seg, fm_ce_se),
    SKIFF_MLX5_AT_ADDRESS = SKIFF_MLX5_SEGMENT + offsetof(struct mlx5_wqe_raddr_seg, raddr),
    SKIFF_MLX5_AT_RKEY = SKIFF_MLX5_SEGMENT + offsetof(struct mlx5_wqe_raddr_seg, rkey),
    SKIFF_MLX5_AT_SWAP_ADD =
        2 * SKIFF_MLX5_SEGMENT + offsetof(struct mlx5_wqe_atomic_seg, swap_add),
    SKIFF_MLX5_AT_COMPARE = 2 * SKIFF_MLX5_SEGMENT + offsetof(struct mlx5_wqe_atomic_seg, compare)
};

SKIFF_INLINE size_t skiff_mlx5_blocks(bool one_block, size_t size)
{
    return one_block ? 1 : (size + SKIFF_MLX5_BLOCK - 1) / SKIFF_MLX5_BLOCK;
}

/*
 * Starts the WQE with this index, and returns where it is to be built. That is not in the queue if
 * it may have several blocks, and so might wrap.
 */
SKIFF_INLINE char *skiff_mlx5_wqe_open(const skiff_mlx5_sq_t *sq, uint64_t index, bool one_block,
                                       uint8_t opcode)
{
    typedef uint16_t index_t __attribute__((aligned(1), may_alias));
    char *wqe = one_block || ucs_likely((~index & sq->mask) >= SKIFF_MLX5_MAX_BLOCKS - 1)
                    ? skiff_mlx5_block(sq, index)
                    : sq->doorbell->spill;

    ((skiff_pair_t *)wqe)[0] = ((const skiff_pair_t *)sq->headers)[0];
    if (!__builtin_constant_p(opcode) || opcode != MLX5_OPCODE_SEND) {
        ((skiff_pair_t *)wqe)[1] = ((const skiff_pair_t *)sq->headers)[1];
    }
    *(index_t *)(wqe + SKIFF_MLX5_AT_INDEX) = htobe16((uint16_t)index);
    if (!__builtin_constant_p(opcode) || opcode != MLX5_OPCODE_RDMA_WRITE) {
        wqe[SKIFF_MLX5_AT_OPCODE] = (char)opcode;
    }
    return wqe;
}

SKIFF_INLINE uint8_t skiff_mlx5_opcode(enum ibv_wr_opcode opcode)
{
    switch (opcode) {
    case IBV_WR_SEND:
        return MLX5_OPCODE_SEND;
    case IBV_WR_RDMA_READ:
        return MLX5_OPCODE_RDMA_READ;
    case IBV_WR_ATOMIC_CMP_AND_SWP:
        return MLX5_OPCODE_ATOMIC_CS;
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
        return MLX5_OPCODE_ATOMIC_FA;
    default:
        return MLX5_OPCODE_RDMA_WRITE;
    }
}

SKIFF_INLINE bool skiff_mlx5_is_atomic(uint8_t opcode)
{
    return opcode == MLX5_OPCODE_ATOMIC_CS || opcode == MLX5_OPCODE_ATOMIC_FA;
}

/* The bytes that precede a WQE's data segments. */
SKIFF_INLINE size_t skiff_mlx5_wqe_headers(uint8_t opcode)
{
    return sizeof(struct mlx5_wqe_ctrl_seg) +
           (opcode != MLX5_OPCODE_SEND ? sizeof(struct mlx5_wqe_raddr_seg) : 0) +
           (skiff_mlx5_is_atomic(opcode) ? sizeof(struct mlx5_wqe_atomic_seg) : 0);
}

SKIFF_INLINE void skiff_mlx5_set_address(char *wqe, uint64_t address)
{
    *(skiff_word_t *)(wqe + SKIFF_MLX5_AT_ADDRESS) = htobe64(address);
}

SKIFF_INLINE void skiff_mlx5_set_rkey(char *wqe, uint32_t rkey)
{
    *(skiff_half_t *)(wqe + SKIFF_MLX5_AT_RKEY) = htobe32(rkey);
}

SKIFF_INLINE size_t skiff_mlx5_inline_offset(uint8_t opcode)
{
    return skiff_mlx5_wqe_headers(opcode) + sizeof(struct mlx5_wqe_inl_data_seg);
}

/* Sets the length of the inline data, and returns the WQE's size. */
SKIFF_INLINE size_t skiff_mlx5_set_inline(char *wqe, uint8_t opcode, size_t length)
{
    *(skiff_half_t *)(wqe + skiff_mlx5_wqe_headers(opcode)) = htobe32(length | MLX5_INLINE_SEG);
    return skiff_mlx5_inline_offset(opcode) + length;
}

/* Sets a data segment, and returns the WQE's size if that is its last. The length must not be 0. */
SKIFF_INLINE size_t skiff_mlx5_set_pointer(char *wqe, size_t offset, const struct ibv_sge *sge)
{
    skiff_assert(sge->length != 0); /* the device would read that as 2 GiB */
    *(skiff_word_t *)(wqe + offset) = htobe64((uint64_t)sge->length << 32 | sge->lkey);
    *(skiff_word_t *)(wqe + offset + sizeof(uint64_t)) = htobe64(sge->addr);
    return offset + sizeof(struct mlx5_wqe_data_seg);
}

/*
 * Each store is volatile, so that the block goes out whole, once, and in ascending order. They have
 * 16 bytes whatever the processor could do, since those are the stores that the self-test proves.
 */
SKIFF_INLINE void skiff_mlx5_copy_block(char *to, const char *from)
{
    typedef uint64_t aligned_t __attribute__((vector_size(16), may_alias));

#pragma GCC unroll 4
    for (size_t i = 0; i < SKIFF_MLX5_BLOCK / sizeof(aligned_t); i++) {
        ((volatile aligned_t *)to)[i] = ((const skiff_pair_t *)from)[i];
    }
}

SKIFF_INLINE void skiff_mlx5_ring(skiff_mlx5_doorbell_t *doorbell, const char *wqe, size_t blocks)
{
    char *half = (char *)doorbell->next_half;

    skiff_barrier_mmio();
    if (ucs_likely(doorbell->blueflame)) {
        const char *end = wqe + blocks * SKIFF_MLX5_BLOCK;

        do {
            skiff_mlx5_copy_block(half, wqe);
            half += SKIFF_MLX5_BLOCK;
            wqe += SKIFF_MLX5_BLOCK;
        } while (wqe != end);
    } else {
        *(volatile uint64_t *)half = *(const skiff_word_t *)wqe;
    }
    skiff_barrier_mmio();
    doorbell->next_half ^= doorbell->half_size;
}

/* Hands a WQE of this size to the device, and returns how many blocks it took. */
SKIFF_INLINE unsigned skiff_mlx5_wqe_post(const skiff_mlx5_sq_t *sq, uint64_t index, char *wqe,
                                          bool one_block, size_t size)
{
    size_t blocks = skiff_mlx5_blocks(one_block, size);

    wqe[SKIFF_MLX5_AT_SEGMENTS] = (char)ucs_div_round_up(size, SKIFF_MLX5_SEGMENT);
    if (!one_block && ucs_unlikely(wqe == sq->doorbell->spill)) {
        for (size_t i = 0; i < blocks; i++) {
            skiff_mlx5_copy_block(skiff_mlx5_block(sq, index + i), wqe + i * SKIFF_MLX5_BLOCK);
        }
    }

    skiff_barrier_to_device();
    *(volatile uint32_t *)sq->record = htobe32((uint16_t)(index + blocks));
    skiff_mlx5_ring(sq->doorbell, wqe, blocks);
    return blocks;
}

/* The control segment's flags for those of an ibv_send_wr. */
SKIFF_INLINE char skiff_mlx5_flags(unsigned send_flags)
{
    return (char)(((send_flags & IBV_SEND_SIGNALED) != 0 ? MLX5_WQE_CTRL_CQ_UPDATE : 0) |
                  ((send_flags & IBV_SEND_FENCE) != 0 ? MLX5_WQE_CTRL_FENCE : 0));
}

SKIFF_INLINE void skiff_mlx5_set_atomic(char *wqe, uint8_t opcode, const struct ibv_send_wr *wr)
{
    bool adds = opcode == MLX5_OPCODE_ATOMIC_FA;

    skiff_mlx5_set_address(wqe, wr->wr.atomic.remote_addr);
    skiff_mlx5_set_rkey(wqe, wr->wr.atomic.rkey);
    *(skiff_word_t *)(wqe + SKIFF_MLX5_AT_SWAP_ADD) =
        htobe64(adds ? wr->wr.atomic.compare_add : wr->wr.atomic.swap);
    *(skiff_word_t *)(wqe + SKIFF_MLX5_AT_COMPARE) = adds ? 0 : htobe64(wr->wr.atomic.compare_add);
}

/* Starts the WQE for any request, up to its data. */
SKIFF_INLINE char *skiff_mlx5_wqe_open_for(const skiff_mlx5_sq_t *sq, uint64_t index,
                                           bool one_block, uint8_t opcode,
                                           const struct ibv_send_wr *wr)
{
    char *wqe = skiff_mlx5_wqe_open(sq, index, one_block, opcode);

    wqe[SKIFF_MLX5_AT_FLAGS] = skiff_mlx5_flags(wr->send_flags);
    if (skiff_mlx5_is_atomic(opcode)) {
        skiff_mlx5_set_atomic(wqe, opcode, wr);
    } else if (opcode != MLX5_OPCODE_SEND) {
        skiff_mlx5_set_address(wqe, wr->wr.rdma.remote_addr);
        skiff_mlx5_set_rkey(wqe, wr->wr.rdma.rkey);
    }
    return wqe;
}

/* What skiff_mlx5_sq_post() does, for a request of one buffer that is not inline. */
SKIFF_INLINE unsigned skiff_mlx5_post_pointer(const skiff_mlx5_sq_t *sq, uint64_t index,
                                              const struct ibv_send_wr *wr)
{
    uint8_t opcode = skiff_mlx5_opcode(wr->opcode);
    char *wqe = skiff_mlx5_wqe_open_for(sq, index, true, opcode, wr);

    return skiff_mlx5_wqe_post(
        sq, index, wqe, true,
        skiff_mlx5_set_pointer(wqe, skiff_mlx5_wqe_headers(opcode), wr->sg_list));
}

/* The same for an inline write. one_block says that it is short enough for that. */
SKIFF_INLINE unsigned skiff_mlx5_post_inline_write(const skiff_mlx5_sq_t *sq, uint64_t index,
                                                   bool one_block, const struct ibv_send_wr *wr)
{
    char *wqe = skiff_mlx5_wqe_open_for(sq, index, one_block, MLX5_OPCODE_RDMA_WRITE, wr);
    size_t length = wr->sg_list->length;

    skiff_copy_short(wqe + skiff_mlx5_inline_offset(MLX5_OPCODE_RDMA_WRITE),
                     (const char *)(uintptr_t)wr->sg_list->addr, length);
    return skiff_mlx5_wqe_post(sq, index, wqe, one_block,
                               skiff_mlx5_set_inline(wqe, MLX5_OPCODE_RDMA_WRITE, length));
}

#endif
