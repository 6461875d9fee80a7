#include "locked_memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/*
 * CAP_IPC_LOCK lifts the limit, but not in a user namespace, where capget() reports it all the
 * same. So this asks the kernel to lock a reservation that is one page over the limit. It has no
 * pages to fault in. The calls are raw, since UCX's memory hooks may be running already.
 */
size_t skiff_locked_limit(void)
{
    struct rlimit limit;
    size_t size;
    long trial;

    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        return SIZE_MAX;
    }
    size = limit.rlim_cur + getpagesize();
    trial =
        syscall(SYS_mmap, NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    if (trial == -1) {
        return limit.rlim_cur;
    }
    syscall(SYS_munmap, trial, size);
    return SIZE_MAX;
}
