/*
 * Checks the pages under a new region, and shares them with peers where that cannot be noticed.
 *
 * Peers reach a region with plain stores only if its pages lie in the fabric's file. Such pages no
 * longer behave as private memory under mremap(), madvise() or fork(), so a private page is never
 * moved. Only a shared anonymous mapping is, and only if it is empty and marked MADV_DONTFORK:
 * then nothing is lost by the move, and no child expects to share it.
 */
#include "sim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SIM_PROT_RW (PROT_READ | PROT_WRITE)

/* An entry of /proc/self/maps or /proc/self/smaps. */
struct mapping {
    uintptr_t start;
    uintptr_t end;
    uint64_t offset;
    ino_t inode;
    int prot;
    bool shared_anonymous;
};

static bool mapping_parse(const char *line, struct mapping *mapping)
{
    char rights[5];

    // NOLINTNEXTLINE(cert-err34-c): the kernel writes these numbers
    if (sscanf(line, "%lx-%lx %4s %lx %*x:%*x %lu", &mapping->start, &mapping->end, rights,
               &mapping->offset, &mapping->inode) != 5) {
        return false;
    }
    mapping->prot = (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0);
    mapping->shared_anonymous = rights[3] == 's' && strstr(line, " /dev/zero (deleted)") != NULL;
    return true;
}

/*
 * Gives the mapping that holds start, with the rights that all of [start, end) has. Returns false
 * if the range has a hole.
 */
static bool mapping_find(uintptr_t start, uintptr_t end, struct mapping *first)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    uintptr_t covered = start;
    struct mapping next;
    char *line = NULL;
    size_t size = 0;

    *first = (struct mapping){0};
    while (maps != NULL && covered < end && getline(&line, &size, maps) > 0) {
        if (mapping_parse(line, &next) && next.start <= covered && next.end > covered) {
            if (covered == start) {
                *first = next;
            }
            first->prot &= next.prot;
            covered = next.end;
        }
    }
    free(line);
    if (maps != NULL) {
        fclose(maps);
    }
    return covered >= end;
}

static bool mapping_is_kept_from_children(const struct mapping *mapping)
{
    FILE *smaps = fopen("/proc/self/smaps", "re");
    struct mapping current = {0};
    struct mapping next;
    bool kept = false;
    char *line = NULL;
    size_t size = 0;

    while (smaps != NULL && current.start <= mapping->start && getline(&line, &size, smaps) > 0) {
        if (mapping_parse(line, &next)) {
            current = next;
        } else if (current.start == mapping->start && strstr(line, "VmFlags:") == line) {
            kept = strstr(line, " dc") != NULL;
        }
    }
    free(line);
    if (smaps != NULL) {
        fclose(smaps);
    }
    return kept;
}

static bool pages_are_empty(void *address, size_t length)
{
    size_t pages = length / getpagesize();
    unsigned char *resident = malloc(pages);
    bool empty = resident != NULL && mincore(address, length, resident) == 0;

    for (size_t i = 0; empty && i < pages; i++) {
        empty = (resident[i] & 1) == 0;
    }
    free(resident);
    return empty;
}

/* Raw system calls: a registration cache that hooks mmap() must not see the region go away. */
static bool pages_replace(void *address, size_t length, int flags, int fd, uint64_t offset)
{
    return syscall(SYS_mmap, address, length, SIM_PROT_RW, flags | MAP_SHARED | MAP_FIXED, fd,
                   offset) != -1 &&
           syscall(SYS_madvise, address, length, MADV_DONTFORK) == 0;
}

static uint64_t pages_move_to_fabric(void *address, size_t length)
{
    uint64_t offset = sim_pages_alloc(length);

    if (offset != 0 && !pages_replace(address, length, 0, sim_fabric_fd, offset)) {
        sim_pages_free(offset, length);
        return 0;
    }
    return offset;
}

int sim_backing_get(void *address, size_t length, unsigned access, uint64_t *offset)
{
    uintptr_t start = (uintptr_t)address;
    struct mapping mapping;

    *offset = 0;
    if (!mapping_find(start, start + length, &mapping)) {
        return sim_rule(EFAULT, "a region must be mapped: %zu bytes at %p", length, address);
    }
    if ((mapping.prot & ((access & IBV_ACCESS_LOCAL_WRITE) != 0 ? PROT_WRITE : PROT_READ)) == 0) {
        return EFAULT; /* no line: trying is how a library learns that a buffer is read-only */
    }
    if (mapping.shared_anonymous && mapping.prot == SIM_PROT_RW && mapping.start == start &&
        mapping.end == start + length && pages_are_empty(address, length) &&
        mapping_is_kept_from_children(&mapping)) {
        *offset = pages_move_to_fabric(address, length);
    }
    return 0;
}

void sim_backing_put(void *address, size_t length, uint64_t offset)
{
    uintptr_t start = (uintptr_t)address;
    struct mapping mapping;
    struct stat fabric;

    /* If the program has changed the mapping, it keeps the fabric's pages until it ends. */
    if (offset != 0 && fstat(sim_fabric_fd, &fabric) == 0 &&
        mapping_find(start, start + length, &mapping) && mapping.inode == fabric.st_ino &&
        mapping.offset == offset && mapping.end == start + length && mapping.prot == SIM_PROT_RW &&
        pages_replace(address, length, MAP_ANONYMOUS, -1, 0)) {
        memcpy(address, sim_at(offset), length);
        sim_pages_free(offset, length);
    }
}
