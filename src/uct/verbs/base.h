/* What every part of the plugin takes for granted: UCX, verbs, a clock and a few small helpers. */
#ifndef SKIFF_VERBS_BASE_H
#define SKIFF_VERBS_BASE_H

#include "common/deadline.h"
#include "uct/ucx_abi.h"

#include <infiniband/verbs.h>
#include <ucs/debug/log_def.h>
#include <ucs/sys/math.h>
#include <ucs/sys/stubs.h>

#include <assert.h>
#include <stdbool.h>
#include <string.h>

#define SKIFF_CACHE_LINE 64

/* For Skiff's own invariants, never for what a user or a peer does. See --enable-assertions. */
#ifdef SKIFF_ASSERTIONS
#define skiff_assert(condition) assert(condition)
#else
#define skiff_assert(condition) ((void)(0 && (condition)))
#endif

#define skiff_align_up(value, unit) (((value) + (unit)-1) / (unit) * (unit))

/* Verbs has no query for the inline limit: the way to ask is to try less until it succeeds. */
static inline unsigned skiff_inline_step_down(unsigned refused)
{
    return (refused - 1) / 16 * 16;
}

static inline void skiff_complete(uct_completion_t *comp, ucs_status_t status)
{
    uct_completion_update_status(comp, status);
    if (--comp->count == 0) {
        comp->func(comp);
    }
}

static inline size_t skiff_iov_length(const uct_iov_t *iov)
{
    return iov->length * iov->count;
}

static inline size_t skiff_iov_total(const uct_iov_t *iov, size_t count)
{
    size_t length = 0;

    for (size_t i = 0; i < count; i++) {
        length += skiff_iov_length(&iov[i]);
    }
    return length;
}

static inline void skiff_iov_copy(char *to, const uct_iov_t *iov, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (skiff_iov_length(&iov[i]) != 0) {
            to = mempcpy(to, iov[i].buffer, skiff_iov_length(&iov[i]));
        }
    }
}

/* For a few words, a call to memcpy() and the registers that it costs outweigh the copy. */
static UCS_F_ALWAYS_INLINE void skiff_copy_short(char *to, const char *from, size_t length)
{
    if (length == 8) {
        memcpy(to, from, 8);
    } else if (length >= 16) {
        for (size_t done = 0; done < length - 16; done += 16) {
            memcpy(to + done, from + done, 16);
            ucs_compiler_fence(); /* or the compiler turns the loop back into a call */
        }
        memcpy(to + length - 16, from + length - 16, 16);
    } else if (length > 8) {
        memcpy(to, from, 8);
        memcpy(to + length - 8, from + length - 8, 8);
    } else if (length >= 4) {
        memcpy(to, from, 4);
        memcpy(to + length - 4, from + length - 4, 4);
    } else if (length != 0) {
        to[0] = from[0];
        to[length / 2] = from[length / 2];
        to[length - 1] = from[length - 1];
    }
}

#endif
