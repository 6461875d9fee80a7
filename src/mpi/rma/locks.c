#include "locks.h"

#include "cards.h"
#include "mpi/launch/launcher.h"

#include <stdatomic.h>
#include <string.h>

/* A lock's word counts its shared holders below this bit. */
#define SKIFF_EXCLUSIVE (1ULL << 32)

/* From the top, a mutex's word has the next ticket, the lease, and the ticket whose turn it is. */
#define SKIFF_TICKET (1ULL << 32)
#define SKIFF_LEASE  (1ULL << 31)
#define SKIFF_TURNS  (SKIFF_LEASE - 1) /* the bits of a ticket that count */

#define SKIFF_LOCK_WORD  offsetof(skiff_control_t, lock)
#define SKIFF_MUTEX_WORD offsetof(skiff_control_t, mutex)

unsigned skiff_mutexes_taken;

// NOLINTNEXTLINE(readability-non-const-parameter): the builtins write the word
static uint64_t word_apply(uint64_t *word, enum skiff_atomic op, uint64_t operand, const void *swap)
{
    uint64_t value;

    switch (op) {
    case SKIFF_ATOMIC_ADD:
        return __atomic_fetch_add(word, operand, __ATOMIC_SEQ_CST);
    case SKIFF_ATOMIC_AND:
        return __atomic_fetch_and(word, operand, __ATOMIC_SEQ_CST);
    case SKIFF_ATOMIC_OR:
        return __atomic_fetch_or(word, operand, __ATOMIC_SEQ_CST);
    case SKIFF_ATOMIC_XOR:
        return __atomic_fetch_xor(word, operand, __ATOMIC_SEQ_CST);
    case SKIFF_ATOMIC_SWAP:
        return __atomic_exchange_n(word, operand, __ATOMIC_SEQ_CST);
    default:
        memcpy(&value, swap, sizeof(value)); // NOLINT(clang-analyzer-core.NonNullParamChecker)
        __atomic_compare_exchange_n(word, &operand, value, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST);
        return operand;
    }
}

void skiff_atomic_local(uint64_t *word, enum skiff_atomic op, const void *operand, void *old)
{
    uint64_t value;

    memcpy(&value, operand, sizeof(value));
    value = word_apply(word, op, value, old);
    if (old != NULL) {
        memcpy(old, &value, sizeof(value));
    }
}

static skiff_remote_t control_at(const skiff_target_t *target, size_t offset)
{
    return (skiff_remote_t){target->control.ep, target->control.key,
                            target->control.address + offset};
}

static UCS_F_ALWAYS_INLINE void control_start(const skiff_win_t *win, const skiff_target_t *target,
                                              size_t offset, enum skiff_atomic op, uint64_t operand,
                                              uint64_t *old, skiff_batch_t *batch)
{
    if (win->is_local) {
        skiff_atomic_local(UCS_PTR_BYTE_OFFSET(target->mapped_control, offset), op, &operand, old);
    } else {
        skiff_rma_atomic(control_at(target, offset), op, &operand, old, batch);
    }
}

/* Returns the word's former value. */
static uint64_t control_fetch(const skiff_win_t *win, const skiff_target_t *target, size_t offset,
                              enum skiff_atomic op, uint64_t operand, uint64_t swap)
{
    skiff_batch_t batch = {0};

    control_start(win, target, offset, op, operand, &swap, &batch);
    skiff_batch_wait(&batch);
    atomic_thread_fence(memory_order_acquire); /* before the processor reads what the word guards */
    return swap;
}

/* The holder may need this process's progress, or its core. */
static void acquire_exclusive(const skiff_win_t *win, const skiff_target_t *target)
{
    unsigned idle = 0;

    while (control_fetch(win, target, SKIFF_LOCK_WORD, SKIFF_ATOMIC_CSWAP, 0, SKIFF_EXCLUSIVE) !=
           0) {
        skiff_net_poll(&idle);
    }
}

/* It stays counted while it waits, so it is next: an exclusive holder needs a word of 0. */
static void acquire_shared(const skiff_win_t *win, const skiff_target_t *target)
{
    unsigned idle = 0;

    for (uint64_t added = 1;
         control_fetch(win, target, SKIFF_LOCK_WORD, SKIFF_ATOMIC_ADD, added, 0) >= SKIFF_EXCLUSIVE;
         added = 0) {
        skiff_net_poll(&idle);
    }
}

static void release(const skiff_win_t *win, const skiff_target_t *target, size_t offset,
                    uint64_t added, skiff_batch_t *batch)
{
    atomic_thread_fence(memory_order_release); /* behind the processor's stores to the window */
    control_start(win, target, offset, SKIFF_ATOMIC_ADD, added, NULL, batch);
}

void skiff_lock_acquire(const skiff_win_t *win, skiff_target_t *target, int type)
{
    if (type == MPI_LOCK_EXCLUSIVE) {
        acquire_exclusive(win, target);
    } else {
        acquire_shared(win, target);
    }
    target->lock_type = type;
}

void skiff_lock_release(const skiff_win_t *win, skiff_target_t *target)
{
    if (target->lock_type != 0) {
        release(win, target, SKIFF_LOCK_WORD,
                -(target->lock_type == MPI_LOCK_EXCLUSIVE ? SKIFF_EXCLUSIVE : 1), &target->batch);
        target->lock_type = 0;
    }
}

static uint32_t next_ticket(uint64_t word)
{
    return word / SKIFF_TICKET & SKIFF_TURNS;
}

static void lease_wait_out(const skiff_win_t *win, const skiff_target_t *target)
{
    unsigned idle = 0;
    uint32_t serving;

    /* A get may go by another adapter. This atomic's read makes the ticket's write land first. */
    control_fetch(win, target, SKIFF_MUTEX_WORD, SKIFF_ATOMIC_ADD, 0, 0);
    for (;;) {
        skiff_control_move(win, target, offsetof(skiff_control_t, serving), &serving,
                           sizeof(serving), false);
        if (serving == 0) {
            break;
        }
        skiff_net_poll(&idle);
    }
    atomic_thread_fence(memory_order_acquire);
}

bool skiff_mutex_acquire(const skiff_win_t *win, skiff_target_t *target)
{
    uint32_t expected = target->ticket;
    unsigned idle = 0;
    uint32_t ticket;
    uint64_t word;

    skiff_mutexes_taken++;
    word = control_fetch(win, target, SKIFF_MUTEX_WORD, SKIFF_ATOMIC_ADD, SKIFF_TICKET, 0);
    ticket = next_ticket(word);
    while ((word & SKIFF_TURNS) != ticket) {
        skiff_net_poll(&idle);
        word = control_fetch(win, target, SKIFF_MUTEX_WORD, SKIFF_ATOMIC_ADD, 0, 0);
    }
    target->ticket = ticket;
    target->ends_lease = (word & SKIFF_LEASE) != 0;
    if (target->ends_lease) {
        lease_wait_out(win, target);
        return false;
    }
    return ticket == expected;
}

/* It adds the difference between two turns, so one that wraps carries nothing into the lease. */
void skiff_mutex_release(const skiff_win_t *win, skiff_target_t *target)
{
    uint64_t turn = target->ticket;
    skiff_batch_t batch = {0};

    target->ticket = (turn + 1) & SKIFF_TURNS;
    release(win, target, SKIFF_MUTEX_WORD,
            target->ticket - turn - (target->ends_lease ? SKIFF_LEASE : 0), &batch);
    skiff_batch_wait(&batch);
    skiff_mutexes_taken--;
}

/* If the word has changed meanwhile, the compare-and-swap does nothing. */
static void lease_ask(skiff_win_t *win, uint64_t word)
{
    skiff_target_t *own = &win->targets[win->comm->rank];
    int error = skiff_target_connect(win, own);

    if (error != MPI_SUCCESS) {
        skiff_launcher_fail(error, "an accumulate");
    }
    win->lease_reply = word | SKIFF_LEASE;
    win->lease_expected = word;
    skiff_rma_atomic(control_at(own, SKIFF_MUTEX_WORD), SKIFF_ATOMIC_CSWAP, &win->lease_expected,
                     &win->lease_reply, &win->lease_request);
}

/* Orders all of the processor's accesses as a device sees them, which C11 does not on Arm. */
static void device_fence(void)
{
#ifdef __aarch64__
    __asm__ volatile("dmb osh" ::: "memory");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

bool skiff_lease_enter(skiff_win_t *win)
{
    skiff_control_t *control = win->control;
    uint64_t word = __atomic_load_n(&control->mutex, __ATOMIC_RELAXED);

    if (next_ticket(word) != (word & SKIFF_TURNS)) {
        return false;
    }
    if ((word & SKIFF_LEASE) == 0) {
        if (win->lease_request.pending == 0) {
            lease_ask(win, word);
        }
        return false;
    }
    __atomic_store_n(&control->serving, 1, __ATOMIC_RELAXED);
    device_fence();
    if (__atomic_load_n(&control->mutex, __ATOMIC_ACQUIRE) != word) {
        skiff_lease_leave(win);
        return false;
    }
    return true;
}

void skiff_lease_leave(const skiff_win_t *win)
{
    device_fence();
    __atomic_store_n(&win->control->serving, 0, __ATOMIC_RELAXED);
}

void skiff_control_move(const skiff_win_t *win, const skiff_target_t *target, size_t offset,
                        void *bytes, size_t size, bool put)
{
    skiff_batch_t batch = {0};

    if (win->is_local) {
        char *place = (char *)target->mapped_control + offset;

        memcpy(put ? place : bytes, put ? bytes : place, size);
        return;
    }
    skiff_rma_move(control_at(target, offset), bytes, size, put, &batch);
    if (put) {
        skiff_rma_flush(target->control.ep, &batch);
    }
    skiff_batch_wait(&batch);
}
