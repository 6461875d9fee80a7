#include "segment.h"

#include "common/deadline.h"

#include <errno.h>
#include <string.h>
#include <sys/shm.h>

static void *segment_map(int id)
{
    void *segment = shmat(id, NULL, 0);

    return (intptr_t)segment != -1 ? segment : NULL;
}

/* Linux lets others attach a segment that has been marked for removal. */
int skiff_segment_create(size_t size, skiff_segment_name_t *name, void **segment)
{
    int id = shmget(IPC_PRIVATE, size, IPC_CREAT | 0600);
    int error;

    *segment = id >= 0 ? segment_map(id) : NULL;
    error = errno;
    if (id >= 0) {
        shmctl(id, IPC_RMID, NULL);
    }
    if (*segment == NULL) {
        return skiff_error(MPI_ERR_NO_MEM,
                           "the host has no %zu bytes of shared memory (%s): see 'ipcs -l'", size,
                           strerror(error));
    }
    *name = (skiff_segment_name_t){id, skiff_now()};
    *(uint64_t *)*segment = name->stamp;
    return MPI_SUCCESS;
}

int skiff_segment_attach(skiff_segment_name_t name, void **segment)
{
    *segment = segment_map((int)name.id);
    if (*segment == NULL || *(const uint64_t *)*segment != name.stamp) {
        return skiff_error(MPI_ERR_RMA_SHARED,
                           "this rank cannot attach the memory of another on its host: if they are "
                           "in containers, give those one IPC namespace");
    }
    return MPI_SUCCESS;
}

void skiff_segment_detach(void *segment)
{
    if (segment != NULL) {
        shmdt(segment);
    }
}
