/*
 * An origin's queue of small accumulates for one remote target. They stay there until it is full, a
 * call completes them, or any call waits or tests. They are then applied together and in order: by
 * the target if it is in MPI (delegate.h), and otherwise by the origin (drain.h).
 */
#ifndef SKIFF_MPI_QUEUE_H
#define SKIFF_MPI_QUEUE_H

#include "mpi/datatype/reducers.h"
#include "window.h"

#define SKIFF_MOST_QUEUED_SIZE  16384 /* the sum of the sizes of a queue's records */
#define SKIFF_MOST_QUEUED_COUNT 256

/* One accumulate, on one run of the target's bytes. */
typedef struct {
    uint64_t offset;
    void *result; /* in the origin's address space, or NULL */
    MPI_Op op;
    uint16_t size;
    uint8_t element;
    bool compares;
    char operands[]; /* none for MPI_NO_OP. In a compare-and-swap, the expected value follows */
} skiff_record_t;

/* The header of a request, which has the records, and of its answer, which has the results. */
typedef struct {
    uint32_t context; /* of the window's communicator */
    int rank;         /* of the sender, in the window */
    uint32_t number;  /* in a request: an origin counts those to each target */
    uint32_t fetched; /* in a request: the size of all results */
} skiff_parcel_t;

/* Behind its records, a queue has this much room for each, and room for the bytes that it names. */
#define SKIFF_DRAIN_ROOM 48

/* A target keeps requests and answers in the same struct. */
typedef struct skiff_queue {
    skiff_batch_t users; /* the last one to leave frees it */
    uint32_t room;       /* for its records, and what lies behind them */
    uint32_t length;     /* of its records */
    uint32_t size;       /* the sum of their sizes */
    uint32_t count;
    skiff_win_t *win; /* at the origin */
    bool delegated;
    bool answered;
    uint64_t deadline;    /* for the answer */
    ucs_list_link_t link; /* at the target, among the requests that wait */
    _Alignas(skiff_record_t) skiff_parcel_t parcel;
    char records[];
} skiff_queue_t;

/* Returns NULL if there is no memory. The caller is its one user. */
skiff_queue_t *skiff_queue_create(size_t room);

/* Appends a record. *queue is NULL or can take it, and is made or enlarged as needed. */
int skiff_queue_add(skiff_queue_t **queue, skiff_record_t record, const void *operand,
                    const void *expected);

/* old gets the former bytes if the record fetches. Returns whether it has written the bytes. */
bool skiff_record_apply(const skiff_record_t *record, char *bytes, void *old);

static inline bool skiff_queue_can_take(const skiff_queue_t *queue, size_t size)
{
    return queue->count < SKIFF_MOST_QUEUED_COUNT && queue->size + size <= SKIFF_MOST_QUEUED_SIZE;
}

static inline size_t skiff_record_length(const skiff_record_t *record)
{
    size_t operands = record->op == MPI_NO_OP ? 0 : record->size << record->compares;

    return sizeof(*record) + skiff_round_up(operands, _Alignof(skiff_record_t));
}

#define SKIFF_FOR_EACH_RECORD(record, queue)                                                       \
    for (const skiff_record_t *(record) = (const void *)(queue)->records;                          \
         (const char *)(record) < (queue)->records + (queue)->length;                              \
         (record) = UCS_PTR_BYTE_OFFSET(record, skiff_record_length(record)))

#endif
