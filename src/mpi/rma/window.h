/*
 * Windows, as plain objects.
 *
 * An origin can do all the work of an operation: locks are words at the target, which it takes with
 * atomics. So where the device has atomics, the target needs to make no call.
 */
#ifndef SKIFF_MPI_WINDOW_H
#define SKIFF_MPI_WINDOW_H

#include "mpi/comm/comm.h"
#include "mpi/net/rma.h"

#include <ucs/sys/math.h>

#define SKIFF_NONCONTIGUOUS_KEY "alloc_shared_noncontig"

/* The offsets from low to before high. */
typedef struct {
    uint64_t low;
    uint64_t high;
} skiff_offsets_t;

/* What each rank keeps for the origins of a window, beside the window's memory. */
typedef struct {
    _Alignas(64) uint64_t lock;    /* of MPI_Win_lock: see locks.h */
    _Alignas(64) uint64_t mutex;   /* held for an accumulate, and to change words */
    skiff_offsets_t words;         /* where accumulates work without the mutex: see accumulate.h */
    _Alignas(64) uint32_t serving; /* the target's processor uses its lease: see locks.h */
} skiff_control_t;

/* Where a window delegates, a number for each origin follows that block: see delegate.h. */
static inline size_t skiff_settled_offset(int origin)
{
    return sizeof(skiff_control_t) + origin * sizeof(uint32_t);
}

enum skiff_target_state {
    SKIFF_TARGET_CLOSED,  /* the access epoch has not listed it */
    SKIFF_TARGET_LISTED,  /* the first operation opens it */
    SKIFF_TARGET_OPENING, /* a thread waits for its post, or its lock */
    SKIFF_TARGET_OPEN
};

/* One rank of a window, as this origin sees it. */
typedef struct {
    enum skiff_target_state state;
    bool unflushed; /* a put, or an atomic with no result, may not have arrived */
    bool connected;
    bool awaits_post;
    bool greeted;        /* it has been sent a request of delegation */
    int lock_type;       /* that this origin holds in its word, or 0 */
    skiff_batch_t batch; /* of the operations that are not complete at the origin */

    size_t size; /* 0 in a dynamic window */
    size_t disp_unit;
    char *mapped; /* its memory, if that is in this process's address space too */
    skiff_remote_t memory;
    skiff_offsets_t words; /* as last read; they only grow */
    uint32_t ticket;       /* with which this origin holds its mutex, or the one after its last */
    bool ends_lease;       /* when this origin releases the mutex */

    struct skiff_queue *queue;   /* accumulates that have yet to be applied, or NULL */
    ucs_list_link_t queue_link;  /* among the targets of all windows that have some */
    struct skiff_queue *request; /* the queue that it has yet to answer, or NULL */
    uint32_t requests;           /* how many it has been sent */

    skiff_control_t *mapped_control; /* if the whole window is local */
    skiff_remote_t control;
    struct skiff_regions *regions; /* what it has attached to a dynamic window, as last read */
    ucs_list_link_t link;          /* unless it is closed */
} skiff_target_t;

/* How this origin has fared with delegation, to any target of a window. */
typedef struct {
    unsigned unanswered;
    uint64_t answers; /* that have come in time, since the last time-out */
    unsigned pause;   /* how many queues are not delegated after that time-out */
    unsigned pause_left;
} skiff_delegation_t;

/* The kind of access epoch. */
enum skiff_epoch {
    SKIFF_EPOCH_NONE,
    SKIFF_EPOCH_FENCE,
    SKIFF_EPOCH_START,
    SKIFF_EPOCH_LOCKS,
    SKIFF_EPOCH_LOCK_ALL
};

typedef struct skiff_win {
    skiff_target_t *targets;
    int ranks;
    enum skiff_epoch access;
    bool unchecked;       /* MPI_Win_lock_all has had MPI_MODE_NOCHECK */
    bool is_local;        /* all of its memory is mapped here, and the processor does its atomics */
    unsigned completions; /* calls that have completed operations; it wraps */
    ucs_list_link_t listed; /* the targets of the access epoch so far */

    /* The messages of an exposure epoch. requests is NULL outside one. */
    struct {
        MPI_Request *requests;
        int count;
    } exposure;

    MPI_Win handle;
    MPI_Errhandler errhandler;
    skiff_attribute_t *attributes;
    char *name;
    skiff_comm_t *comm; /* its own */

    /* The values of the predefined attributes. */
    void *base;
    MPI_Aint size;
    int disp_unit;
    int flavor;
    int model;

    bool contiguous; /* each rank's memory follows that of the rank before it */
    void *allocated; /* memory that is this rank's alone, or NULL */
    void *segment;   /* memory that the ranks of this host share, or NULL */
    skiff_control_t *control;
    struct skiff_attached *attached; /* the regions of a dynamic window */

    /* Unless it is local: */
    bool uses_network;
    skiff_exposed_t exposed;
    skiff_exposed_t exposed_control;
    char *cards; /* how to reach each rank: see cards.h */
    size_t card_size;
    skiff_delegation_t delegation;
    skiff_batch_t lease_request; /* a compare-and-swap of the next two: see locks.h */
    uint64_t lease_expected;
    uint64_t lease_reply;
} skiff_win_t;

extern SKIFF_HIDDEN skiff_handles_t skiff_windows;

/* MPI_Win_shared_query. Memory that cannot be loaded from has the size 0. */
int skiff_win_query(const skiff_win_t *win, int rank, MPI_Aint *size, MPI_Aint *disp_unit,
                    void **base);
int skiff_win_get_hints(const skiff_win_t *win, MPI_Info *info);

/* Returns NULL for a handle that is no window. The next function then gives the error. */
static inline skiff_win_t *skiff_win_find(MPI_Win handle)
{
    return skiff_handle_find(&skiff_windows, handle);
}

static inline int skiff_win_invalid(MPI_Win handle)
{
    return skiff_error(MPI_ERR_WIN, "0x%x is not a window, or has been freed", handle);
}

static inline bool skiff_win_has_rank(const skiff_win_t *win, int rank)
{
    return ucs_likely((unsigned)rank < (unsigned)win->ranks);
}

static inline int skiff_win_rank_invalid(const skiff_win_t *win, int rank)
{
    return skiff_error(MPI_ERR_RANK, "the window has the ranks 0 to %d, not %d", win->ranks - 1,
                       rank);
}

static inline size_t skiff_round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* Whether small accumulates wait in queues, and may be delegated. All ranks agree on it. */
static inline bool skiff_win_delegates(const skiff_win_t *win)
{
    return !win->is_local && win->flavor != MPI_WIN_FLAVOR_DYNAMIC;
}

static inline int skiff_target_rank(const skiff_win_t *win, const skiff_target_t *target)
{
    return (int)(target - win->targets);
}

#endif
