/*
 * A deadline that leaves out the time for which this process was stopped, as by SIGSTOP, a
 * debugger or a batch system's suspension. The monotonic clock runs on through those.
 *
 * Its owner checks it many times before it is due. So a long gap between two checks is taken for a
 * stop, and only an eighth of the time-out is charged for it. It is not free, so that an owner who
 * is merely slow to check still times out. Times are in nanoseconds.
 */
#ifndef SKIFF_DEADLINE_H
#define SKIFF_DEADLINE_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define SKIFF_MSEC 1000000ULL
#define SKIFF_SEC  1000000000ULL

#define SKIFF_DEADLINE_LEAST_CHECKS 8

typedef struct {
    uint64_t timeout;
    uint64_t elapsed;
    uint64_t checked_at;
} skiff_deadline_t;

static inline uint64_t skiff_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SKIFF_SEC + now.tv_nsec;
}

static inline uint64_t skiff_nanoseconds(double seconds)
{
    return (uint64_t)(seconds * SKIFF_SEC);
}

static inline skiff_deadline_t skiff_deadline(uint64_t now, uint64_t timeout)
{
    skiff_deadline_t deadline = {timeout, 0, now};

    return deadline;
}

static inline bool skiff_deadline_has_passed(skiff_deadline_t *deadline, uint64_t now)
{
    uint64_t longest = deadline->timeout / SKIFF_DEADLINE_LEAST_CHECKS + 1;

    if (now > deadline->checked_at) {
        uint64_t gap = now - deadline->checked_at;

        deadline->elapsed += gap < longest ? gap : longest;
        deadline->checked_at = now;
    }
    return deadline->elapsed >= deadline->timeout;
}

#endif
