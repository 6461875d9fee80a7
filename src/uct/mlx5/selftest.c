/* Proves the direct path on the device itself, before any message of the user's depends on it. */
#include "mlx5.h"

#include <poll.h>
#include <sched.h>

#define SKIFF_MLX5_SELFTEST_TIME (2 * SKIFF_SEC)

/* The scratch region has a slot for the source, and one for the target of each step. */
#define SKIFF_MLX5_SLOT 512UL

static const struct step {
    enum ibv_wr_opcode opcode;
    unsigned flags;
    uint32_t length;
} steps[] = {
    {IBV_WR_RDMA_WRITE, IBV_SEND_INLINE, SKIFF_MLX5_BLOCK_INLINE},
    {IBV_WR_RDMA_WRITE, IBV_SEND_INLINE, SKIFF_MLX5_MAX_INLINE},
    {IBV_WR_RDMA_WRITE, 0, SKIFF_MLX5_SLOT},
    {IBV_WR_SEND, IBV_SEND_INLINE, 24}, /* arrives inside its CQE */
    {IBV_WR_RDMA_READ, 0, SKIFF_MLX5_SLOT},
    {IBV_WR_SEND, IBV_SEND_FENCE, 200},
    {IBV_WR_RDMA_READ, IBV_SEND_SIGNALED, 8}, /* must not arrive inside its CQE */
};

#define SKIFF_MLX5_STEPS ucs_static_array_size(steps)

/* No two bytes of an operand are alike, so a wrong byte order shows. */
#define SKIFF_MLX5_FIRST  0x0102030405060708ULL
#define SKIFF_MLX5_ADDEND 0x10203040506070ffULL
#define SKIFF_MLX5_LAST   0xf1e2d3c4b5a69788ULL

/* It lies in the slot behind the steps'. */
typedef struct {
    uint64_t word;
    uint64_t add_reply;
    uint64_t swap_reply;
} atomic_slot_t;

_Static_assert((2 + SKIFF_MLX5_STEPS) * SKIFF_MLX5_SLOT <= SKIFF_MLX5_SELFTEST_SIZE, "they fit");

typedef struct {
    const skiff_mlx5_sq_t *sq;
    skiff_cq_t *cq;
    skiff_mlx5_srq_t *srq;
    const struct ibv_mr *scratch;
    uint64_t posted;
    bool completed;
    size_t next_send; /* the step whose message is to arrive next */
} selftest_t;

static char *target_of(const selftest_t *test, size_t step)
{
    return (char *)test->scratch->addr + (1 + step) * SKIFF_MLX5_SLOT;
}

static void step_post(selftest_t *test, size_t step)
{
    uintptr_t source = (uintptr_t)test->scratch->addr;
    uintptr_t target = (uintptr_t)target_of(test, step);
    bool read = steps[step].opcode == IBV_WR_RDMA_READ;
    struct ibv_sge sge = {read ? target : source, steps[step].length, test->scratch->lkey};
    struct ibv_send_wr wr = {.sg_list = &sge,
                             .num_sge = 1,
                             .opcode = steps[step].opcode,
                             .send_flags = steps[step].flags,
                             .wr.rdma = {read ? source : target, test->scratch->rkey}};

    test->posted += skiff_mlx5_sq_post(test->sq, test->posted, &wr);
}

/* The two replies must not arrive inside a CQE either, so the last one is signalled. */
static void atomics_post(selftest_t *test)
{
    atomic_slot_t *slot = (atomic_slot_t *)target_of(test, SKIFF_MLX5_STEPS);
    struct ibv_sge sge = {(uintptr_t)&slot->add_reply, sizeof(uint64_t), test->scratch->lkey};
    struct ibv_send_wr wr = {.sg_list = &sge,
                             .num_sge = 1,
                             .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
                             .wr.atomic = {.remote_addr = (uintptr_t)&slot->word,
                                           .compare_add = SKIFF_MLX5_ADDEND,
                                           .rkey = test->scratch->rkey}};

    slot->word = SKIFF_MLX5_FIRST;
    test->completed = false;
    test->posted += skiff_mlx5_sq_post(test->sq, test->posted, &wr);
    sge.addr = (uintptr_t)&slot->swap_reply;
    wr.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
    wr.send_flags = IBV_SEND_SIGNALED;
    wr.wr.atomic.compare_add = SKIFF_MLX5_FIRST + SKIFF_MLX5_ADDEND;
    wr.wr.atomic.swap = SKIFF_MLX5_LAST;
    test->posted += skiff_mlx5_sq_post(test->sq, test->posted, &wr);
}

static size_t send_from(size_t step)
{
    while (step < SKIFF_MLX5_STEPS && steps[step].opcode != IBV_WR_SEND) {
        step++;
    }
    return step;
}

/* A message is copied to its step's target. These functions return what went wrong, or NULL. */
static const char *completion_take(selftest_t *test, const struct ibv_wc *wc)
{
    if (wc->status != IBV_WC_SUCCESS) {
        return ibv_wc_status_str(wc->status);
    }
    if (wc->wr_id % 2 != 0) {
        test->completed = skiff_mlx5_sq_completed(test->sq, 0, wc->wr_id) == test->posted;
        return test->completed ? NULL : "a CQE named the wrong WQE";
    }
    if (test->next_send == SKIFF_MLX5_STEPS || wc->byte_len != steps[test->next_send].length) {
        return "a message arrived with the wrong length";
    }
    memcpy(target_of(test, test->next_send), (void *)(uintptr_t)wc->wr_id, wc->byte_len);
    skiff_mlx5_srq_repost(test->srq, wc->wr_id);
    test->next_send = send_from(test->next_send + 1);
    return NULL;
}

static const char *completions_await(selftest_t *test)
{
    skiff_deadline_t deadline = skiff_deadline(skiff_now(), SKIFF_MLX5_SELFTEST_TIME);
    struct pollfd event = {.fd = test->cq->channel->fd, .events = POLLIN};
    const char *fault = NULL;

    while (fault == NULL) {
        bool done = test->completed && test->next_send == SKIFF_MLX5_STEPS;

        if (done && poll(&event, 1, 0) == 1) {
            break;
        }
        if (skiff_deadline_has_passed(&deadline, skiff_now())) {
            return done ? "the CQ raised no event" : "the device did not complete the WQEs in 2 s";
        }
        sched_yield();
        for (skiff_cq_fetch(test->cq); fault == NULL && skiff_cq_has_backlog(test->cq);) {
            fault = completion_take(test, skiff_cq_next(test->cq));
        }
    }
    return fault;
}

static const char *atomics_try(selftest_t *test)
{
    const atomic_slot_t *slot = (const atomic_slot_t *)target_of(test, SKIFF_MLX5_STEPS);
    const char *fault;

    atomics_post(test);
    fault = completions_await(test);
    if (fault == NULL && (slot->add_reply != SKIFF_MLX5_FIRST ||
                          slot->swap_reply != SKIFF_MLX5_FIRST + SKIFF_MLX5_ADDEND ||
                          slot->word != SKIFF_MLX5_LAST)) {
        return "an atomic gave the wrong value";
    }
    return fault;
}

const char *skiff_mlx5_selftest(const skiff_mlx5_sq_t *sq, skiff_cq_t *cq, skiff_mlx5_srq_t *srq,
                                const struct ibv_mr *scratch, bool atomics)
{
    selftest_t test = {sq, cq, srq, scratch, .next_send = send_from(0)};
    uint8_t *source = scratch->addr;
    const char *fault;

    for (size_t i = 0; i < SKIFF_MLX5_SLOT; i++) {
        source[i] = 1 + i % 251;
    }
    if (skiff_cq_arm(cq) != UCS_OK) {
        return "an unused CQ had a CQE";
    }
    for (size_t step = 0; step < SKIFF_MLX5_STEPS; step++) {
        step_post(&test, step);
    }
    fault = completions_await(&test);
    if (fault == NULL && atomics) {
        fault = atomics_try(&test);
    }
    skiff_cq_clear_events(cq);
    for (size_t step = 0; fault == NULL && step < SKIFF_MLX5_STEPS; step++) {
        if (memcmp(target_of(&test, step), source, steps[step].length) != 0) {
            fault = "the wrong bytes arrived";
        }
    }
    return fault;
}
