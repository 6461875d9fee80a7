/*
 * The accumulates, fetch-and-op and compare-and-swap.
 *
 * In general the origin takes the target's mutex, gets the data, applies the operator, puts the
 * result and releases the mutex. Short ones share those steps: see queue.h.
 *
 * But a counter should cost one round trip even while its target computes. So one aligned 64-bit
 * integer is updated by a single atomic, without the mutex. The two ways must never meet on one
 * word. So before an origin first uses a word so, it adds that to the target's range of *words*,
 * under the mutex. Within that range, the mutex's holder updates 64-bit integers by atomics too.
 *
 * MPI asks for atomicity only among operations that have the same basic type, so no other type has
 * to look at the range. Narrower integers cannot use the device's atomics, which write back a whole
 * word, and would undo a store to its other bytes.
 */
#ifndef SKIFF_MPI_ACCUMULATE_H
#define SKIFF_MPI_ACCUMULATE_H

#include "extent.h"
#include "locks.h"

typedef struct {
    skiff_origin_t origin;
    skiff_aim_t aim;
    MPI_Op op; /* MPI_REPLACE for a compare-and-swap */
    bool fetches;
    skiff_origin_t result;
    bool compares;
    const void *compare;
} skiff_accumulate_t;

/* The part of skiff_win_accumulate() that is not inline. */
int skiff_win_accumulate_any(skiff_win_t *win, const skiff_accumulate_t *call, MPI_Request *handle);

static inline bool skiff_element_is_word(enum skiff_element element)
{
    return element == SKIFF_ELEMENT_I64 || element == SKIFF_ELEMENT_U64;
}

/*
 * Starts the atomic for an operator, on a word that is in the target's range. mapped is its address
 * in a local window, and otherwise NULL. old may be NULL. Returns false for an operator that
 * takes more than one atomic.
 */
static UCS_F_ALWAYS_INLINE bool skiff_word_start(skiff_target_t *target, char *mapped,
                                                 skiff_remote_t remote, MPI_Op op,
                                                 const void *operand, const void *compare,
                                                 void *old)
{
    static const uint64_t zero;
    enum skiff_atomic atomic = SKIFF_ATOMIC_ADD;
    uint64_t expected;

    if (compare != NULL) { /* the three buffers need not differ */
        memcpy(&expected, compare, sizeof(expected));
        memmove(old, operand, sizeof(expected));
        operand = &expected;
        atomic = SKIFF_ATOMIC_CSWAP;
    } else if (op == MPI_NO_OP) {
        operand = &zero;
    } else if (op == MPI_REPLACE && old != NULL) {
        atomic = SKIFF_ATOMIC_SWAP;
    } else if (op == MPI_BAND || op == MPI_BOR || op == MPI_BXOR) {
        atomic = op == MPI_BAND  ? SKIFF_ATOMIC_AND
                 : op == MPI_BOR ? SKIFF_ATOMIC_OR
                                 : SKIFF_ATOMIC_XOR;
    } else if (op != MPI_SUM) {
        return false;
    }
    if (mapped != NULL) {
        skiff_atomic_local((uint64_t *)mapped, atomic, operand, old);
    } else {
        target->unflushed |= old == NULL;
        skiff_rma_atomic(remote, atomic, operand, old, &target->batch);
    }
    return true;
}

static inline bool skiff_offsets_hold_word(skiff_offsets_t words, uint64_t offset)
{
    return offset >= words.low && offset + sizeof(uint64_t) <= words.high;
}

static UCS_F_ALWAYS_INLINE bool skiff_origin_is_one(skiff_origin_t origin, MPI_Datatype datatype)
{
    return origin.count == 1 && origin.datatype == datatype &&
           (intptr_t)origin.address >= SKIFF_LOWEST_ADDRESS;
}

/* Whether the call is valid, and for one 64-bit integer. */
static UCS_F_ALWAYS_INLINE bool skiff_accumulate_is_word(const skiff_accumulate_t *call)
{
    MPI_Datatype datatype = call->aim.datatype;

    return call->aim.count == 1 && skiff_type_is_builtin(datatype) &&
           skiff_element_is_word(
               skiff_predefined_types[(unsigned)datatype % SKIFF_PREDEFINED_TYPES].element) &&
           (call->op == MPI_NO_OP ? call->fetches : skiff_origin_is_one(call->origin, datatype)) &&
           (!call->fetches || skiff_origin_is_one(call->result, datatype)) &&
           (!call->compares || call->compare != NULL);
}

/* handle is NULL in the forms that have no request. */
static UCS_F_ALWAYS_INLINE int skiff_win_accumulate(skiff_win_t *win, skiff_accumulate_t call,
                                                    MPI_Request *handle)
{
    skiff_target_t *target;
    size_t offset;

    if (handle == NULL && skiff_accumulate_is_word(&call) &&
        (target = skiff_target_at(win, call.aim.rank, call.aim.disp, sizeof(uint64_t), &offset)) !=
            NULL &&
        skiff_offsets_hold_word(target->words, offset) &&
        (target->memory.address + offset) % sizeof(uint64_t) == 0 &&
        skiff_word_start(target, win->is_local ? target->mapped + offset : NULL,
                         skiff_target_memory(target, offset), call.op, call.origin.address,
                         call.compares ? call.compare : NULL,
                         call.fetches ? (void *)call.result.address : NULL)) {
        return MPI_SUCCESS;
    }

    /* A copy, so that the way above need not build the arguments in memory. */
    return skiff_win_accumulate_any(
        win,
        &(skiff_accumulate_t){{call.origin.address, call.origin.count, call.origin.datatype},
                              {call.aim.rank, call.aim.disp, call.aim.count, call.aim.datatype},
                              call.op,
                              call.fetches,
                              {call.result.address, call.result.count, call.result.datatype},
                              call.compares,
                              call.compare},
        handle);
}

#endif
