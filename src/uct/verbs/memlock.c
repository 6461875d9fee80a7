#include "memlock.h"

#include "common/locked_memory.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* The most that one queue pins. A provider does not say how much a failed call has asked for. */
#define SKIFF_QUEUE_MEMORY (2UL << 20)

static struct {
    atomic_size_t bytes;
    atomic_size_t regions;
} held[SKIFF_REGION_OWNERS];

static atomic_uint releases;
static _Thread_local size_t expected; /* the total that this thread is heading for */

static size_t held_bytes(void)
{
    return held[SKIFF_REGION_TRANSPORT].bytes + held[SKIFF_REGION_USER].bytes;
}

void skiff_memlock_expect(size_t length)
{
    expected = held_bytes() + length;
}

struct ibv_mr *skiff_memlock_register(enum skiff_region_owner owner, struct ibv_pd *pd,
                                      void *address, size_t length, unsigned access)
{
    size_t size = skiff_locked_size(address, length);
    size_t total = held_bytes() + size;
    struct ibv_mr *mr = ibv_reg_mr(pd, address, length, access);

    if (mr != NULL) {
        held[owner].bytes += size;
        held[owner].regions++;
    }
    expected = ucs_max(expected, total);
    return mr;
}

int skiff_memlock_deregister(enum skiff_region_owner owner, struct ibv_mr *mr)
{
    size_t size = skiff_locked_size(mr->addr, mr->length);
    int error = ibv_dereg_mr(mr);

    if (error == 0) {
        held[owner].bytes -= size;
        held[owner].regions--;
        releases++;
    }
    expected = 0;
    return error;
}

unsigned skiff_memlock_releases(void)
{
    return releases;
}

bool skiff_memlock_can_spare(size_t limit, size_t size)
{
    size_t own = held[SKIFF_REGION_TRANSPORT].bytes;

    if (limit > own && held[SKIFF_REGION_USER].bytes + size <= (limit - own) / 4 * 3) {
        return true;
    }
    expected = own + (held[SKIFF_REGION_USER].bytes + size) / 3 * 4;
    return false;
}

/* The kernel's count includes the queues, and what other libraries have registered. */
static size_t pinned_bytes(void)
{
    static const char key[] = "VmPin:";
    FILE *status = fopen("/proc/self/status", "re");
    size_t pinned = 0;
    char line[128];

    while (status != NULL && fgets(line, sizeof(line), status) != NULL) {
        if (strncmp(line, key, strlen(key)) == 0) {
            pinned = strtoul(line + strlen(key), NULL, 10) << 10;
        }
    }
    if (status != NULL) {
        fclose(status);
    }
    return pinned;
}

void skiff_memlock_explain(int max_mr, char *text, size_t size)
{
    size_t limit = skiff_locked_limit();
    size_t counted = held_bytes();
    size_t pinned = pinned_bytes();
    size_t need = ucs_max(counted, pinned) + (expected > counted ? expected - counted : 0);
    size_t buffers = held[SKIFF_REGION_USER].regions;
    size_t used;

    if (need + (max_mr != 0 ? 0 : SKIFF_QUEUE_MEMORY) > limit) {
        snprintf(text, size,
                 ". Locked memory is limited to %zu KiB, and this process needs over %zu KiB: "
                 "raise it with 'ulimit -l unlimited', or memlock in /etc/security/limits.conf",
                 limit >> 10, need >> 10);
    } else if (max_mr != 0) {
        snprintf(text, size,
                 ". The device or the host has no room for another memory region: this process "
                 "holds %zu, and all on the host share the device's %d",
                 buffers + held[SKIFF_REGION_TRANSPORT].regions, max_mr);
    } else {
        *text = '\0';
        return;
    }
    used = strlen(text);
    if (buffers != 0) {
        snprintf(text + used, size - used,
                 ". %zu of the program's buffers are registered (%zu KiB). UCP keeps idle ones so, "
                 "up to UCX_RCACHE_MAX_REGIONS and UCX_RCACHE_MAX_SIZE: lower those",
                 buffers, (size_t)held[SKIFF_REGION_USER].bytes >> 10);
    }
}
