/* How much UCP's registration cache may keep, so that idle buffers never crowd out those in use. */
#include "base.h"
#include "common/locked_memory.h"
#include "uct/skiff.h"

/* For the buffers and queues of one device's interfaces, which are opened after the cache. */
#define SKIFF_TRANSPORT_MEMORY (16UL << 20)

/* Returns 0 for a device that this process cannot open. */
static size_t device_max_regions(struct ibv_device *device)
{
    struct ibv_context *context = ibv_open_device(device);
    struct ibv_device_attr attr;
    size_t regions = 0;

    if (context != NULL) {
        regions = ibv_query_device(context, &attr) == 0 ? attr.max_mr : 0;
        ibv_close_device(context);
    }
    return regions;
}

/* The cache counts bytes and the kernel pages, so a region may be charged two pages more. */
static void fit_locked_memory(skiff_cache_limits_t *limits, size_t devices)
{
    size_t limit = skiff_locked_limit();
    size_t share = limit / devices; /* each device pins a buffer for itself */
    size_t most_regions;

    if (limit != SIZE_MAX) {
        limits->bytes = share > SKIFF_TRANSPORT_MEMORY ? (share - SKIFF_TRANSPORT_MEMORY) / 3 : 0;
        most_regions = limits->bytes / (2UL * getpagesize());
        limits->regions = ucs_min(limits->regions, most_regions);
    }
}

skiff_cache_limits_t skiff_cache_limits(unsigned processes)
{
    skiff_cache_limits_t limits = {SIZE_MAX, SIZE_MAX};
    struct ibv_device **list = ibv_get_device_list(NULL);
    size_t devices = 0;

    if (list == NULL) {
        return limits;
    }
    for (struct ibv_device **device = list; *device != NULL; device++) {
        size_t regions = device_max_regions(*device);

        if (regions != 0) { /* the other half is for rings, and for other jobs */
            limits.regions =
                ucs_min(limits.regions, regions / 2 / (processes != 0 ? processes : 1));
            devices++;
        }
    }
    ibv_free_device_list(list);
    if (devices != 0) {
        fit_locked_memory(&limits, devices);
    }
    return limits;
}
