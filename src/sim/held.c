/*
 * Writes that have completed at the sender and are not yet in the target's memory. Each lands in
 * pieces, in random order, from a random moment on. The only orders kept are that a write lands
 * before a later send, read or atomic runs, and before a later write to the same bytes. An atomic
 * on a relaxed-ordered region does not wait.
 */
#include "sim.h"

#include <stdlib.h>
#include <string.h>

#define SIM_MAX_HELD    64
#define SIM_MAX_HOLD    (300 * SIM_USEC)
#define SIM_PIECES      256 /* so a small write lands byte by byte */
#define SIM_SLOW_PIECES 8   /* where each piece costs a system call */

struct sim_held {
    TAILQ_ENTRY(sim_held) link;
    const struct sim_shared_mr *mr;
    uint32_t rkey;
    uint64_t address;
    uint32_t length;
    uint32_t piece_size;
    unsigned pieces_left;
    uint8_t pieces[SIM_PIECES];
    uint64_t due;
    char data[];
};

static void held_place(struct sim_qp *qp, struct sim_held *held, unsigned count)
{
    /* A write to a region that has gone is lost: its sender has been told that it succeeded. */
    while (count-- > 0) {
        unsigned pick = sim_random(held->pieces_left);
        uint32_t offset = held->pieces[pick] * held->piece_size;
        uint32_t rest = held->length - offset;

        held->pieces[pick] = held->pieces[--held->pieces_left];
        if (sim_mr_is_live(held->mr, held->rkey)) {
            sim_mr_write(held->mr, held->address + offset, held->data + offset,
                         rest < held->piece_size ? rest : held->piece_size);
        }
    }
    if (held->pieces_left == 0) {
        TAILQ_REMOVE(&qp->held, held, link);
        qp->held_count--;
        free(held);
    }
}

static void make_room(struct sim_qp *qp, uint64_t address, uint32_t length)
{
    struct sim_held *next;

    for (struct sim_held *held = TAILQ_FIRST(&qp->held); held != NULL; held = next) {
        next = TAILQ_NEXT(held, link);
        if (qp->held_count >= SIM_MAX_HELD ||
            (held->address < address + length && address < held->address + held->length)) {
            held_place(qp, held, held->pieces_left);
        }
    }
}

/* Returns false if there is no memory to hold the write in. It may then be placed at once. */
bool sim_held_add(struct sim_qp *qp, const struct sim_shared_mr *mr,
                  const struct sim_request *request)
{
    const struct ibv_send_wr *wr = request->wr;
    unsigned most = mr->shared != 0 ? SIM_PIECES : SIM_SLOW_PIECES;
    struct sim_held *held = malloc(sizeof(*held) + request->length);

    make_room(qp, wr->wr.rdma.remote_addr, request->length);
    if (held == NULL) {
        return false;
    }

    held->mr = mr;
    held->rkey = wr->wr.rdma.rkey;
    held->address = wr->wr.rdma.remote_addr;
    held->length = 0;
    for (int i = 0; i < wr->num_sge; i++) {
        if (wr->sg_list[i].length != 0) {
            memcpy(held->data + held->length, (void *)(uintptr_t)wr->sg_list[i].addr,
                   wr->sg_list[i].length);
            held->length += wr->sg_list[i].length;
        }
    }
    held->piece_size = (request->length + most - 1) / most;
    held->pieces_left = (request->length + held->piece_size - 1) / held->piece_size;
    for (unsigned i = 0; i < held->pieces_left; i++) {
        held->pieces[i] = (uint8_t)i;
    }
    held->due = sim_chance(0.5) ? 0 : sim_now() + sim_random(SIM_MAX_HOLD);
    TAILQ_INSERT_TAIL(&qp->held, held, link);
    qp->held_count++;
    return true;
}

void sim_held_place_all(struct sim_qp *qp)
{
    struct sim_held *next;

    for (struct sim_held *held = TAILQ_FIRST(&qp->held); held != NULL; held = next) {
        next = TAILQ_NEXT(held, link);
        held_place(qp, held, held->pieces_left);
    }
}

/* Places a part of each write that is due; all of each if now is UINT64_MAX. */
void sim_held_advance(struct sim_qp *qp, uint64_t now)
{
    struct sim_shared_qp *peer = &sim_slot(SIM_QP, qp->attr.dest_qp_num)->qp;
    struct sim_held *next;

    if (qp->held_count == 0) {
        return;
    }
    sim_lock(&peer->lock);
    for (struct sim_held *held = TAILQ_FIRST(&qp->held); held != NULL; held = next) {
        next = TAILQ_NEXT(held, link);
        if (peer->qp_num != qp->attr.dest_qp_num || peer->state == IBV_QPS_RESET) {
            held->rkey = 0; /* nothing lands once its queue pair is gone */
        }
        if (held->due <= now) {
            held_place(qp, held,
                       now == UINT64_MAX ? held->pieces_left : 1 + sim_random(held->pieces_left));
        }
    }
    sim_unlock(&peer->lock);
}
