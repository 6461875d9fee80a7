/*
 * Doorbell registers. A WQE runs only once a doorbell has announced it, and the doorbell, the
 * BlueFlame copy and the doorbell record must all agree with the WQE in the queue.
 *
 * The device sees a register only when it looks, and a poster writes the two halves in turn. If
 * one half is new, there has been one doorbell, and it is checked. If both are, others may have
 * been overwritten, so all that the doorbell records show counts as announced. Without BlueFlame
 * every doorbell goes to the same word, so that holds after each one.
 */
#include "mlx5.h"

#include <stdlib.h>
#include <string.h>

/* A fault may be a post that is only half done. It counts once it has lasted this long. */
#define SIM_DOORBELL_PATIENCE (2000000 * SIM_USEC)

/* More time between two looks means that the whole process was stopped. */
#define SIM_LONGEST_GAP (10000 * SIM_USEC)

/* Stands in a half's second word, where only a BlueFlame copy writes. No control segment has it. */
#define SIM_NO_COPY UINT64_MAX

static struct sim_doorbell *doorbell_create(struct sim_td *td)
{
    struct sim_doorbell *doorbell = calloc(1, sizeof(*doorbell));
    char *halves = aligned_alloc(2UL * SIM_BLUEFLAME_SIZE, 2UL * SIM_BLUEFLAME_SIZE);

    if (doorbell == NULL || halves == NULL) {
        free(doorbell);
        free(halves);
        return NULL;
    }
    for (size_t half = 0; half < 2; half++) {
        doorbell->halves[half] = memset(halves + half * SIM_BLUEFLAME_SIZE, 0, SIM_BLUEFLAME_SIZE);
        doorbell->halves[half][1] = SIM_NO_COPY;
    }
    doorbell->td = td;
    LIST_INSERT_HEAD(&sim_mlx5.doorbells, doorbell, link);
    return doorbell;
}

static void doorbell_destroy(struct sim_doorbell *doorbell)
{
    LIST_REMOVE(doorbell, link);
    free(doorbell->halves[0]);
    free(doorbell);
}

struct sim_doorbell *sim_doorbell_attach(struct sim_direct_qp *direct)
{
    struct sim_td *td = ((struct sim_pd *)direct->qp->ibv.pd)->td;
    struct sim_doorbell *doorbell = td != NULL ? td->doorbell : NULL;

    if (doorbell == NULL && (doorbell = doorbell_create(td)) == NULL) {
        return NULL;
    }
    if (td != NULL) {
        td->doorbell = doorbell;
    }
    if (LIST_EMPTY(&doorbell->qps)) {
        doorbell->next_half = -1;
    }
    LIST_INSERT_HEAD(&doorbell->qps, direct, link);
    return doorbell;
}

void sim_doorbell_detach(struct sim_direct_qp *direct)
{
    LIST_REMOVE(direct, link);
    if (direct->doorbell->td == NULL) {
        doorbell_destroy(direct->doorbell);
    }
}

void sim_mlx5_release_td(struct sim_td *td)
{
    if (td->doorbell != NULL) {
        pthread_mutex_lock(&sim_mlx5.lock);
        doorbell_destroy(td->doorbell);
        pthread_mutex_unlock(&sim_mlx5.lock);
    }
}

static uint64_t half_read(const struct sim_doorbell *doorbell, int half)
{
    return __atomic_load_n(doorbell->halves[half], __ATOMIC_ACQUIRE);
}

/* A doorbell that has been written over this one in the meantime stays for the next look. */
static void half_clear(struct sim_doorbell *doorbell, int half, uint64_t word)
{
    __atomic_store_n(&doorbell->halves[half][1], SIM_NO_COPY, __ATOMIC_RELAXED);
    __atomic_compare_exchange_n(doorbell->halves[half], &word, 0, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
    sim_count(SIM_COUNT_DOORBELLS, 1);
}

/* The end of the WQEs that the doorbell record shows. It holds only the low 16 bits. */
static uint32_t record_read(const struct sim_direct_qp *direct)
{
    uint32_t record = be32toh(__atomic_load_n(&direct->record[MLX5_SND_DBR], __ATOMIC_ACQUIRE));

    return direct->rung + (uint16_t)(record - direct->rung);
}

static bool copy_matches(const struct sim_direct_qp *direct, const uint64_t *half, size_t size)
{
    char wqe[SIM_BLUEFLAME_SIZE];

    if (size > sizeof(wqe)) {
        return false;
    }
    sim_wqe_copy(direct, sim_wqe_index((const void *)half), wqe, size);
    return memcmp(wqe, half, size) == 0;
}

/* Returns the rule that a lone doorbell for this QP breaks, or NULL after taking its WQEs in. */
static const char *doorbell_take(struct sim_direct_qp *direct, int half, uint64_t word)
{
    struct sim_doorbell *doorbell = direct->doorbell;
    struct mlx5_wqe_ctrl_seg control = {0};
    uint32_t recorded = record_read(direct);
    int16_t lead;
    uint64_t queued;

    memcpy(&control, &word, sizeof(word));
    lead = (int16_t)(sim_wqe_index(&control) - direct->rung);
    if (lead < 0) { /* its doorbell record was seen first, when both halves were new */
        return NULL;
    }
    if (lead + sim_wqe_blocks(&control) > recorded - direct->rung) {
        return "the doorbell record must cover a WQE before its doorbell rings";
    }
    sim_wqe_copy(direct, direct->rung + lead, &queued, sizeof(queued));
    if (queued != word) {
        return "a doorbell must be the first 8 bytes of the WQE that it names";
    }
    if (__atomic_load_n(&doorbell->halves[half][1], __ATOMIC_ACQUIRE) != SIM_NO_COPY) {
        if (!copy_matches(direct, doorbell->halves[half],
                          (size_t)sim_wqe_segments(&control) * SIM_SEGMENT_SIZE)) {
            return "a BlueFlame copy must be the whole WQE as it lies in the queue";
        }
        if (doorbell->next_half == !half) {
            return "BlueFlame copies must go to the two halves of the register in turn";
        }
    }
    direct->rung += lead + sim_wqe_blocks(&control);
    return NULL;
}

/* Returns whether the fault has lasted long enough to count. The QP has then failed. */
static bool fault_stands(struct sim_direct_qp *direct, const char *rule)
{
    struct sim_doorbell *doorbell = direct->doorbell;
    struct sim_qp *qp = direct->qp;
    uint64_t now = sim_now();

    doorbell->waited += now - doorbell->seen_at < SIM_LONGEST_GAP ? now - doorbell->seen_at + 1 : 1;
    doorbell->seen_at = now;
    if (doorbell->waited < SIM_DOORBELL_PATIENCE) {
        return false;
    }
    sim_say("%s: QP 0x%x fails", rule, qp->ibv.qp_num);
    sim_lock(&qp->shared->lock);
    sim_qp_fail(qp->shared);
    sim_unlock(&qp->shared->lock);
    direct->rung = record_read(direct);
    return true;
}

static void take_all_records(struct sim_doorbell *doorbell)
{
    struct sim_direct_qp *direct;

    LIST_FOREACH (direct, &doorbell->qps, link) {
        direct->rung = record_read(direct);
    }
}

static void look_at_one(struct sim_doorbell *doorbell, int half, uint64_t word)
{
    uint32_t qp_num = be32toh(word >> 32) >> 8;
    struct sim_direct_qp *direct;
    const char *broken;

    /* A doorbell for no QP here may be that of one which has just been destroyed. */
    LIST_FOREACH (direct, &doorbell->qps, link) {
        if (direct->qp->ibv.qp_num == qp_num &&
            (broken = doorbell_take(direct, half, word)) != NULL && !fault_stands(direct, broken)) {
            return;
        }
    }
    half_clear(doorbell, half, word);
    if (sim_fabric->options.no_blueflame) {
        take_all_records(doorbell);
    }
    doorbell->next_half = !half;
    doorbell->waited = 0;
}

static void look_at_none(struct sim_doorbell *doorbell)
{
    struct sim_direct_qp *direct;

    LIST_FOREACH (direct, &doorbell->qps, link) {
        if (record_read(direct) != direct->rung &&
            !fault_stands(direct, "a doorbell must follow the doorbell record, in the QP's own "
                                  "register")) {
            return;
        }
    }
    doorbell->waited = 0;
}

void sim_doorbell_look(struct sim_doorbell *doorbell)
{
    uint64_t words[2];

    do { /* the two as they were at one moment */
        words[0] = half_read(doorbell, 0);
        words[1] = half_read(doorbell, 1);
    } while (words[0] != half_read(doorbell, 0));

    if (words[0] == 0 && words[1] == 0) {
        look_at_none(doorbell);
    } else if (words[0] == 0 || words[1] == 0) {
        look_at_one(doorbell, words[0] == 0, words[0] | words[1]);
    } else {
        half_clear(doorbell, 0, words[0]);
        half_clear(doorbell, 1, words[1]);
        take_all_records(doorbell);
        doorbell->next_half = -1;
        doorbell->waited = 0;
    }
}
