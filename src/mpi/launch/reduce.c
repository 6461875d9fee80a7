#include "reduce.h"

#include "launcher.h"

#include <ucs/sys/math.h>

#include <stdlib.h>

/* Each level of the tree costs a fence, and each child a look-up. */
#define SKIFF_REDUCE_RADIX 16

typedef struct {
    const char *key;
    void *data;
    size_t size;
    skiff_combine_t combine;
} reduction_t;

static int child_add(const reduction_t *reduction, int child)
{
    void *part = NULL;
    size_t size = 0;
    int error = skiff_launcher_lookup(child, reduction->key, &part, &size);

    if (error == MPI_SUCCESS && size != reduction->size) {
        error = skiff_error(MPI_ERR_OTHER, "rank %d has another Skiff release: run one everywhere",
                            child);
    }
    if (error == MPI_SUCCESS) {
        reduction->combine(reduction->data, part);
    }
    free(part);
    return error;
}

/* Each rank that is a multiple of span stands for so many ranks, and the first of a group leads. */
static int level_reduce(const reduction_t *reduction, int span)
{
    int place = skiff_job.rank % (span * SKIFF_REDUCE_RADIX);
    int end = ucs_min(skiff_job.rank + span * SKIFF_REDUCE_RADIX, skiff_job.size);
    int error = MPI_SUCCESS;

    if (place != 0 && place % span == 0) {
        error = skiff_launcher_publish(reduction->key, reduction->data, reduction->size);
    }
    if (error == MPI_SUCCESS) {
        error = skiff_launcher_fence(NULL);
    }
    if (place != 0) {
        return error;
    }
    for (int child = skiff_job.rank + span; child < end && error == MPI_SUCCESS; child += span) {
        error = child_add(reduction, child);
    }
    return error;
}

int skiff_launcher_reduce(const char *key, void *data, size_t size, skiff_combine_t combine)
{
    const reduction_t reduction = {key, data, size, combine};

    for (int span = 1; span < skiff_job.size; span *= SKIFF_REDUCE_RADIX) {
        int error = level_reduce(&reduction, span);

        if (error != MPI_SUCCESS) {
            return error;
        }
    }
    /* Under Slurm, a host answers no look-up once its ranks have ended. */
    return skiff_launcher_fence(NULL);
}
