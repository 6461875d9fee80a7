#include "bsend.h"

#include "mpi/request/schedule.h"

#include <stdlib.h>

typedef struct {
    skiff_extension_t super;
    unsigned users; /* its owner, and flushes */
    bool attached;
    void *address;
    MPI_Count size;
    MPI_Count used;
    uint64_t sent;          /* messages, ever */
    skiff_request_t *first; /* the copies that have not been seen to end, oldest first */
    skiff_request_t *last;
} pool_t;

typedef struct {
    skiff_schedule_t super;
    pool_t *pool;
    uint64_t sent;
} flush_t;

static pool_t process_pool = {.users = 1};

static MPI_Count room_for(const skiff_request_t *request)
{
    return (MPI_Count)request->data.payload.size + MPI_BSEND_OVERHEAD;
}

/* Takes the copy behind previous out of the list, or the first if previous is NULL. */
static void copy_remove(pool_t *pool, skiff_request_t *previous)
{
    skiff_request_t **link = previous != NULL ? &previous->next : &pool->first;
    skiff_request_t *request = *link;

    *link = request->next;
    pool->last = pool->last != request ? pool->last : previous;
    pool->used -= room_for(request);
    skiff_request_abandon(request, SKIFF_REQUEST_ORPHAN);
}

/* Only from the front, so that a send costs the same however many are ahead. */
static void reap(pool_t *pool)
{
    while (pool->first != NULL && pool->first->result != UCS_INPROGRESS) {
        copy_remove(pool, NULL);
    }
}

static void pool_release(pool_t *pool)
{
    if (--pool->users == 0) {
        free(pool); // NOLINT(clang-analyzer-unix.Malloc): the process keeps its own
    }
}

/* The communicator has been freed. Its messages go on by themselves. */
static void pool_abandon(skiff_extension_t *extension)
{
    pool_t *pool = (pool_t *)extension;

    while (pool->first != NULL) {
        copy_remove(pool, NULL);
    }
    pool_release(pool);
}

/* Returns NULL if there is no memory. */
static pool_t *pool_of(skiff_comm_t *comm)
{
    pool_t *pool;

    if (comm == NULL) {
        return &process_pool;
    }
    if (comm->p2p == NULL && (pool = malloc(sizeof(*pool))) != NULL) {
        *pool = (pool_t){.super = {pool_abandon}, .users = 1};
        comm->p2p = &pool->super;
    }
    return (pool_t *)comm->p2p;
}

static bool has_room(pool_t *pool, MPI_Count room)
{
    skiff_request_t *previous;

    reap(pool);
    if (pool->address == MPI_BUFFER_AUTOMATIC) {
        return true;
    }
    for (previous = pool->first; room > pool->size - pool->used && previous != pool->last;) {
        if (previous->next->result != UCS_INPROGRESS) {
            copy_remove(pool, previous);
        } else {
            previous = previous->next;
        }
    }
    return room <= pool->size - pool->used;
}

static int room_find(pool_t *pool, MPI_Count room)
{
    if (!pool->attached) {
        return skiff_error(MPI_ERR_BUFFER, "a buffered send needs MPI_Buffer_attach first");
    }
    while (!has_room(pool, room)) {
        if (skiff_net_progress() == 0 && !has_room(pool, room)) {
            return skiff_error(
                MPI_ERR_BUFFER,
                "the message needs %lld bytes of the attached buffer, which has %lld "
                "of its %lld free: attach a larger one, or MPI_BUFFER_AUTOMATIC",
                room, pool->size - pool->used, pool->size);
        }
    }
    return MPI_SUCCESS;
}

int skiff_bsend_start(skiff_request_t *request)
{
    pool_t *own = (pool_t *)request->comm->p2p;
    pool_t *pool = own != NULL && own->attached ? own : &process_pool;
    skiff_request_t *copy;
    int error;

    if (request->kind == SKIFF_REQUEST_PROC_NULL) {
        return MPI_SUCCESS;
    }
    error = room_find(pool, room_for(request));
    if (error != MPI_SUCCESS) {
        return error;
    }
    copy = skiff_request_create(request->comm, SKIFF_REQUEST_SEND);
    if (copy == NULL) {
        return MPI_ERR_NO_MEM;
    }
    error = skiff_data_open(&copy->data, &request->data.buffer, SKIFF_DATA_STAGED);
    if (error == MPI_SUCCESS) {
        skiff_data_copy(&copy->data, copy->data.payload.size, true);
        error = skiff_request_send(copy, skiff_envelope_source(request->envelope),
                                   request->send.envelope, false);
    }
    if (error != MPI_SUCCESS) {
        skiff_request_free(copy);
        return error;
    }
    copy->next = NULL;
    *(pool->first != NULL ? &pool->last->next : &pool->first) = copy;
    pool->last = copy;
    pool->used += room_for(copy);
    copy->number = pool->sent++;
    return MPI_SUCCESS;
}

int skiff_bsend_attach(skiff_comm_t *comm, void *address, MPI_Count size)
{
    pool_t *pool = pool_of(comm);

    if (pool == NULL) {
        return skiff_out_of_memory();
    }
    if (pool->attached) {
        return skiff_error(MPI_ERR_BUFFER, "a buffer is attached already: detach it first");
    }
    if (address != MPI_BUFFER_AUTOMATIC && (size < 0 || (address == NULL && size != 0))) {
        return skiff_error(size < 0 ? MPI_ERR_ARG : MPI_ERR_BUFFER,
                           "the buffer is NULL, or its size negative");
    }
    pool->attached = true;
    pool->address = address;
    pool->size = address != MPI_BUFFER_AUTOMATIC ? size : 0;
    return MPI_SUCCESS;
}

static bool is_flushed(skiff_schedule_t *schedule)
{
    const flush_t *flush = (const flush_t *)schedule;
    pool_t *pool = flush->pool;

    reap(pool);
    return pool->first == NULL || pool->first->number >= flush->sent;
}

static void flush_finish(skiff_schedule_t *schedule)
{
    pool_release(((flush_t *)schedule)->pool);
}

int skiff_bsend_flush(skiff_comm_t *comm, MPI_Request *handle)
{
    pool_t *pool = pool_of(comm);
    flush_t *flush = NULL;

    if (pool != NULL) {
        flush = skiff_schedule_create(comm != NULL ? comm : &skiff_comm_self, sizeof(*flush),
                                      SKIFF_REQUEST_LOCAL);
    }
    if (flush == NULL) {
        return skiff_out_of_memory();
    }
    pool->users++;
    flush->pool = pool;
    flush->sent = pool->sent;
    flush->super.finish = flush_finish;
    skiff_schedule_until(&flush->super, is_flushed);
    return skiff_request_return(skiff_schedule_launch(&flush->super), handle, MPI_STATUS_IGNORE);
}

/* With none attached, it gives a buffer of no size. */
int skiff_bsend_detach(skiff_comm_t *comm, void **address, MPI_Count *size)
{
    pool_t *pool = pool_of(comm);
    int error;

    if (pool == NULL) {
        return skiff_out_of_memory();
    }
    if (address == NULL) {
        return skiff_null_argument("buffer_addr");
    }
    error = skiff_bsend_flush(comm, NULL);
    if (error != MPI_SUCCESS) {
        return error;
    }
    *address = pool->address;
    *size = pool->size;
    pool->attached = false;
    pool->address = NULL;
    pool->size = 0;
    return MPI_SUCCESS;
}
