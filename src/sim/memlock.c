/*
 * The limit on locked memory, as the kernel applies it: every page of every region counts, even
 * where regions overlap, and a process with CAP_IPC_LOCK is exempt.
 */
#include "common/locked_memory.h"
#include "sim.h"

#include <stdlib.h>
#include <sys/resource.h>

#define SIM_NO_MEMLOCK_ENV "SKIFF_SIM_NO_MEMLOCK"

static bool is_waived(void)
{
    const char *value = getenv(SIM_NO_MEMLOCK_ENV);

    return value != NULL && strchr("nN0", value[0]) == NULL;
}

static atomic_size_t locked;

/* This is for a user who cannot raise the limit: the program is told that it has none. */
SIM_EXPORT int getrlimit(__rlimit_resource_t resource, struct rlimit *limit)
{
    if (resource == RLIMIT_MEMLOCK && is_waived()) {
        *limit = (struct rlimit){RLIM_INFINITY, RLIM_INFINITY};
        return 0;
    }
    return prlimit(0, resource, NULL, limit);
}

int sim_memlock_charge(const void *address, size_t length)
{
    static atomic_flag told = ATOMIC_FLAG_INIT;
    size_t size = skiff_locked_size(address, length);
    size_t limit = skiff_locked_limit();

    if (atomic_fetch_add(&locked, size) + size <= limit) {
        return 0;
    }
    locked -= size;
    if (!atomic_flag_test_and_set(&told)) {
        sim_say("regions must fit 'ulimit -l', which is %zu KiB. Where that cannot be raised, set "
                "%s=y",
                limit >> 10, SIM_NO_MEMLOCK_ENV);
    }
    return limit == 0 ? EPERM : ENOMEM;
}

void sim_memlock_refund(const void *address, size_t length)
{
    locked -= skiff_locked_size(address, length);
}

/* In a new child, which inherits no region. */
void sim_memlock_forget(void)
{
    locked = 0;
}
