/* How the kernel counts registered memory against 'ulimit -l'. */
#ifndef SKIFF_LOCKED_MEMORY_H
#define SKIFF_LOCKED_MEMORY_H

#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

/* The bytes that a region is charged for: all the pages that it touches. */
static inline size_t skiff_locked_size(const void *address, size_t length)
{
    size_t page = getpagesize();

    return ((uintptr_t)address % page + length + page - 1) / page * page;
}

/* The limit in bytes, or SIZE_MAX if this process has none. */
size_t skiff_locked_limit(void);

#endif
