#include "queue.h"

#include "mpi/base/scratch.h"

#include <string.h>

/* Each target of an epoch may have a queue, so one starts small. */
#define SKIFF_FIRST_ROOM (512 - sizeof(skiff_queue_t))

static void queue_free(skiff_batch_t *users)
{
    skiff_scratch_free(ucs_container_of(users, skiff_queue_t, users));
}

skiff_queue_t *skiff_queue_create(size_t room)
{
    skiff_queue_t *queue = skiff_scratch_alloc(sizeof(*queue) + room);

    if (queue != NULL) {
        *queue = (skiff_queue_t){.users = {1, queue_free}, .room = room};
    }
    return queue;
}

static skiff_queue_t *queue_enlarge(skiff_queue_t *old, size_t room)
{
    skiff_queue_t *queue = skiff_queue_create(room);

    if (queue != NULL) {
        memcpy(queue, old, sizeof(*old) + old->length);
        queue->room = room;
        skiff_batch_leave(&old->users);
    }
    return queue;
}

/* It includes the room for the drain, so that no call that completes operations can fail. */
static size_t room_in_use(const skiff_queue_t *queue)
{
    return queue->length + queue->size + queue->count * SKIFF_DRAIN_ROOM;
}

int skiff_queue_add(skiff_queue_t **queue_p, skiff_record_t record, const void *operand,
                    const void *expected)
{
    size_t length = skiff_record_length(&record);
    size_t room = length + record.size + SKIFF_DRAIN_ROOM;
    skiff_queue_t *queue = *queue_p;
    skiff_record_t *place;

    if (queue == NULL) {
        queue = skiff_queue_create(ucs_max(room, SKIFF_FIRST_ROOM));
    } else if (room_in_use(queue) + room > queue->room) {
        queue = queue_enlarge(queue, 2 * (room_in_use(queue) + room));
    }
    if (queue == NULL) {
        return MPI_ERR_NO_MEM;
    }
    *queue_p = queue;
    place = (skiff_record_t *)(queue->records + queue->length);
    memset(UCS_PTR_BYTE_OFFSET(place, length - sizeof(uint64_t)), 0,
           sizeof(uint64_t)); /* padding */
    *place = record;
    if (record.op != MPI_NO_OP) {
        memcpy(place->operands, operand, record.size);
    }
    if (record.compares) {
        memcpy(place->operands + record.size, expected, record.size);
    }
    queue->length += length;
    queue->size += record.size;
    queue->count++;
    queue->parcel.fetched += record.result != NULL ? record.size : 0;
    return MPI_SUCCESS;
}

bool skiff_record_apply(const skiff_record_t *record, char *bytes, void *old)
{
    size_t size = record->size;

    if (record->result != NULL) {
        memmove(old, bytes, size);
    }
    if (record->op == MPI_NO_OP ||
        (record->compares && memcmp(bytes, record->operands + size, size) != 0)) {
        return false;
    }
    if (record->op == MPI_REPLACE) {
        memcpy(bytes, record->operands, size);
    } else {
        skiff_reducer_find(record->op, record->element)(bytes, record->operands, bytes, size);
    }
    return true;
}
