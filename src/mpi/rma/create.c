#include "create.h"

#include "cards.h"
#include "delegate.h"
#include "drain.h"
#include "dynamic.h"
#include "mpi/base/errhandler.h"
#include "mpi/coll/create.h"
#include "mpi/coll/internal.h"
#include "mpi/launch/launcher.h"
#include "segment.h"
#include "serve.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SKIFF_NO_NODE (-1)

/* What each rank tells all others first. */
typedef struct {
    MPI_Aint size;
    MPI_Aint disp_unit;
    int node; /* the ranks that have the same one share a segment; or SKIFF_NO_NODE */
    int contiguous;
} request_t;

static bool is_allocated(int flavor)
{
    return flavor == MPI_WIN_FLAVOR_ALLOCATE || flavor == MPI_WIN_FLAVOR_SHARED;
}

static void win_destroy(void *object)
{
    skiff_win_t *win = object;

    skiff_serve_stop(win);
    skiff_dynamic_cleanup(win);
    skiff_cards_cleanup(win);
    if (win->segment == NULL) {
        free(win->control);
    }
    skiff_segment_detach(win->segment);
    skiff_errhandler_release(win->errhandler);
    skiff_attributes_drop(&win->attributes);
    skiff_comm_drop(win->comm);
    free(win->exposure.requests);
    free(win->allocated);
    free(win->targets);
    free(win->name);
    free(win);
}

/*
 * All ranks take the largest error and the largest *value. Returns this rank's error, or that one.
 */
static int agree(skiff_comm_t *comm, int error, size_t *value)
{
    long long values[] = {error, error != MPI_SUCCESS ? comm->rank : -1, (long long)*value};
    int failure =
        skiff_comm_allreduce(comm, values, ucs_static_array_size(values), MPI_LONG_LONG, MPI_MAX);

    *value = values[2];
    if (error != MPI_SUCCESS || failure != MPI_SUCCESS || values[0] == MPI_SUCCESS) {
        return error != MPI_SUCCESS ? error : failure;
    }
    return skiff_error((int)values[0], "rank %lld could not make its part of the window",
                       values[1]);
}

static int args_check(const skiff_win_args_t *args)
{
    if (args->size < 0) {
        return skiff_error(MPI_ERR_SIZE, "a window's size must not be negative, and is %ld",
                           args->size);
    }
    if (args->disp_unit < 1) {
        return skiff_error(MPI_ERR_DISP, "disp_unit must be 1 or more, not %ld", args->disp_unit);
    }
    if (args->base == NULL && is_allocated(args->flavor)) {
        return skiff_null_argument("baseptr");
    }
    if (args->base == NULL && args->size != 0) {
        return skiff_error(MPI_ERR_BASE, "a window of %ld bytes cannot be at NULL", args->size);
    }
    return MPI_SUCCESS;
}

/* Where UCX_TLS leaves shared memory out, ranks of one host use the network for windows too. */
static int request_make(const skiff_win_args_t *args, request_t *request)
{
    const char *apart = skiff_info_hint(args->info, SKIFF_NONCONTIGUOUS_KEY);
    bool shared = args->flavor == MPI_WIN_FLAVOR_SHARED;
    int error = args_check(args);

    *request = (request_t){args->size, args->disp_unit, SKIFF_NO_NODE,
                           shared && (apart == NULL || strcmp(apart, "true") != 0)};
    if (error == MPI_SUCCESS &&
        (shared || (args->flavor == MPI_WIN_FLAVOR_ALLOCATE && skiff_net.shares_memory))) {
        error = skiff_launcher_node(&request->node);
    }
    return error;
}

static size_t page_align(size_t size)
{
    return skiff_round_up(size, (size_t)getpagesize());
}

static size_t control_size(const skiff_win_t *win)
{
    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC) {
        return sizeof(skiff_dynamic_control_t);
    }
    return skiff_round_up(skiff_settled_offset(skiff_win_delegates(win) ? win->ranks : 0),
                          _Alignof(skiff_control_t));
}

/*
 * A segment has the control blocks of its ranks, and then their memory. Returns its size, or
 * SIZE_MAX if that is too large. If the window has the segment, the targets get their places in it.
 */
static size_t segment_lay_out(skiff_win_t *win, const request_t *requests, int members)
{
    size_t end = page_align(SKIFF_SEGMENT_HEADER + members * control_size(win));
    char *segment = win->segment;
    int member = 0;

    for (int rank = 0; rank < win->ranks; rank++) {
        skiff_target_t *target = &win->targets[rank];

        if (requests[rank].node != requests[win->comm->rank].node) {
            continue;
        }
        if (segment != NULL) {
            target->mapped = segment + end;
            target->mapped_control =
                (skiff_control_t *)(segment + SKIFF_SEGMENT_HEADER + member++ * control_size(win));
        }
        if (__builtin_add_overflow(end, win->contiguous ? target->size : page_align(target->size),
                                   &end) ||
            end > LONG_MAX) {
            return SIZE_MAX;
        }
    }
    return end;
}

/* A collective, also for the ranks that are in no segment. The first member makes it. */
static int segment_join(skiff_win_t *win, const request_t *requests, int members, int first,
                        skiff_segment_name_t *names)
{
    skiff_segment_name_t name = {-1, 0};
    int error = MPI_SUCCESS;
    int failure;

    if (members > 1 && first == win->comm->rank) {
        error = skiff_segment_create(segment_lay_out(win, requests, members), &name, &win->segment);
    }
    failure = skiff_comm_allgather(win->comm, &name, names, sizeof(name));
    if (error != MPI_SUCCESS || failure != MPI_SUCCESS || members == 1) {
        return error != MPI_SUCCESS ? error : failure;
    }
    if (names[first].id < 0) {
        return skiff_error(MPI_ERR_NO_MEM, "rank %d has found no shared memory for the window",
                           first);
    }
    if (win->segment == NULL) {
        error = skiff_segment_attach(names[first], &win->segment);
    }
    if (error == MPI_SUCCESS) {
        segment_lay_out(win, requests, members);
    }
    return error;
}

/* For a rank that is in no segment. */
static int own_memory_make(skiff_win_t *win, skiff_target_t *own)
{
    own->mapped_control = aligned_alloc(_Alignof(skiff_control_t), control_size(win));
    if (own->mapped_control == NULL) {
        return skiff_out_of_memory();
    }
    memset(own->mapped_control, 0, control_size(win));
    own->mapped = win->base;
    if (is_allocated(win->flavor)) {
        own->mapped = win->allocated = aligned_alloc(getpagesize(), page_align(win->size + 1UL));
        return win->allocated != NULL ? MPI_SUCCESS : skiff_out_of_memory();
    }
    return MPI_SUCCESS;
}

/* A collective. Every rank comes to the same decision on whether the window is local. */
static int memory_make(skiff_win_t *win, const request_t *requests, skiff_segment_name_t *names)
{
    int node = requests[win->comm->rank].node;
    skiff_target_t *own = &win->targets[win->comm->rank];
    bool any_segment = false;
    int error = MPI_SUCCESS;
    int members = 0;
    int first = 0;

    for (int rank = win->ranks - 1; rank >= 0; rank--) {
        win->targets[rank].size = requests[rank].size;
        win->targets[rank].disp_unit = requests[rank].disp_unit;
        win->contiguous |= requests[rank].contiguous != 0;
        any_segment |= requests[rank].node != SKIFF_NO_NODE;
        if (rank == win->comm->rank || (node != SKIFF_NO_NODE && requests[rank].node == node)) {
            members++;
            first = rank;
        }
    }
    win->is_local = members == win->ranks && win->flavor != MPI_WIN_FLAVOR_DYNAMIC;
    if (win->flavor == MPI_WIN_FLAVOR_SHARED && !win->is_local) {
        return skiff_error(MPI_ERR_RMA_SHARED, "the ranks are on several hosts: split the "
                                               "communicator with MPI_COMM_TYPE_SHARED");
    }
    if (any_segment) {
        error = segment_join(win, requests, members, first, names);
    }
    if (error == MPI_SUCCESS && members == 1) {
        error = own_memory_make(win, own);
    }
    for (int rank = 0; rank < win->ranks && win->is_local; rank++) {
        win->targets[rank].memory.address = (uintptr_t)win->targets[rank].mapped;
    }
    win->base = own->mapped;
    win->control = own->mapped_control;
    return error;
}

/* The collective steps. requests and names have room for all ranks. */
static int win_build(skiff_win_t *win, const request_t *request, request_t *requests,
                     skiff_segment_name_t *names)
{
    size_t card_size = 0;
    int error = skiff_comm_allgather(win->comm, request, requests, sizeof(*request));

    if (error == MPI_SUCCESS) {
        error = memory_make(win, requests, names);
    }
    if (error == MPI_SUCCESS && !win->is_local) {
        error = skiff_card_prepare(win, control_size(win));
        card_size = skiff_card_size(win);
    }
    if (error == MPI_SUCCESS && skiff_win_delegates(win)) {
        error = skiff_serve_open();
    }
    error = agree(win->comm, error, &card_size);
    return error == MPI_SUCCESS && !win->is_local ? skiff_cards_exchange(win, card_size) : error;
}

static int win_start(skiff_win_t *win, const skiff_win_args_t *args)
{
    request_t *requests = calloc(win->ranks, sizeof(*requests));
    skiff_segment_name_t *names = calloc(win->ranks, sizeof(*names));
    request_t request;
    int error = request_make(args, &request);

    win->targets = calloc(win->ranks, sizeof(*win->targets));
    if (requests == NULL || names == NULL || win->targets == NULL) {
        error = skiff_out_of_memory();
    }
    if (error == MPI_SUCCESS) {
        error = skiff_handle_add(&skiff_windows, win, &win->handle);
    }
    error = agree(win->comm, error, &(size_t){0});
    if (error == MPI_SUCCESS) {
        error = win_build(win, &request, requests, names);
    }
    free(requests);
    free(names);
    return error;
}

int skiff_win_create(skiff_comm_t *parent, const skiff_win_args_t *args, MPI_Win *handle)
{
    skiff_win_t *win;
    MPI_Comm comm;
    int error;

    if (skiff_comm_is_inter(parent)) {
        return skiff_error(MPI_ERR_COMM,
                           "a window needs an intracommunicator: see MPI_Intercomm_merge");
    }
    win = malloc(sizeof(*win));
    error = win != NULL ? skiff_comm_of_group(parent, parent->group, NULL, &comm)
                        : skiff_out_of_memory();
    if (error != MPI_SUCCESS) {
        free(win);
        return error;
    }
    *win = (skiff_win_t){.ranks = parent->size,
                         .errhandler = MPI_ERRORS_ARE_FATAL,
                         .comm = skiff_comm_find_any(comm),
                         .base = args->flavor == MPI_WIN_FLAVOR_CREATE ? args->base : NULL,
                         .size = args->size,
                         .disp_unit =
                             args->disp_unit <= INT_MAX ? (int)args->disp_unit : MPI_UNDEFINED,
                         .flavor = args->flavor,
                         .model = MPI_WIN_UNIFIED};
    ucs_list_head_init(&win->listed);
    error = win_start(win, args);
    if (error != MPI_SUCCESS) {
        if (win->handle != 0) {
            skiff_handle_remove(&skiff_windows, win->handle);
        }
        win_destroy(win);
        return error;
    }
    if (is_allocated(args->flavor)) {
        *(void **)args->base = win->base;
    }
    if (skiff_win_delegates(win)) {
        skiff_serve_start(win);
    }
    *handle = win->handle;
    return MPI_SUCCESS;
}

/* The release of a lock may still be on its way, and must arrive before its word is unmapped. */
static int win_quiesce(skiff_win_t *win)
{
    skiff_batch_t flushes = {0};

    skiff_queues_drain();
    skiff_delegate_quiesce(win);
    for (int rank = 0; rank < win->ranks; rank++) {
        if (win->targets[rank].connected) {
            skiff_rma_flush(win->targets[rank].control.ep, &flushes);
        }
    }
    skiff_batch_wait(&flushes);
    for (int rank = 0; rank < win->ranks; rank++) {
        skiff_batch_wait(&win->targets[rank].batch);
    }
    return skiff_comm_barrier(win->comm);
}

int skiff_win_free(skiff_win_t *win)
{
    int error;

    if (win->access > SKIFF_EPOCH_FENCE || win->exposure.requests != NULL) {
        return skiff_error(MPI_ERR_RMA_SYNC, "the window is in an epoch: end that first");
    }
    error = skiff_attributes_clear(&win->attributes, win->handle);
    if (error == MPI_SUCCESS) {
        error = win_quiesce(win);
    }
    if (error == MPI_SUCCESS) {
        skiff_handle_remove(&skiff_windows, win->handle);
        win_destroy(win);
    }
    return error;
}

void skiff_windows_finalize(void)
{
    skiff_handles_clear(&skiff_windows, win_destroy);
}
