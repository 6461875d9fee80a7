/* Making communicators: the ranks agree on who is in each, and on a context that none of them uses.
 */
#include "comm.h"

#include "mpi/coll/coll.h"

#include <stdlib.h>
#include <string.h>

/* What the ranks of a split tell each other. Each fills in its own part, and all are ORed. */
typedef struct {
    uint32_t contexts[SKIFF_CONTEXT_WORDS];
    uint32_t again; /* a rank could not offer its contexts */
    struct member {
        int color;
        int key;
        int rank;
    } members[];
} split_t;

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;

    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

/* The lowest context that no rank uses. The parts of a split share it: they never talk. */
static int pick_context(const split_t *split, unsigned *context)
{
    for (unsigned word = 0; word < SKIFF_CONTEXT_WORDS; word++) {
        if (split->contexts[word] != UINT32_MAX) {
            *context = word * 32 + __builtin_ctz(~split->contexts[word]);
            return MPI_SUCCESS;
        }
    }
    return skiff_error(MPI_ERR_OTHER, "at most %d communicators can exist at once: free some",
                       SKIFF_CONTEXTS);
}

static int comm_from_split(const skiff_comm_t *parent, split_t *split, int color, MPI_Comm *handle)
{
    skiff_comm_t *comm;
    unsigned context;
    int size = 0;
    int error = pick_context(split, &context);

    if (error != MPI_SUCCESS || color == MPI_UNDEFINED) {
        return error;
    }
    for (int rank = 0; rank < parent->size; rank++) {
        if (split->members[rank].color == color) {
            split->members[size++] = split->members[rank];
        }
    }
    qsort(split->members, size, sizeof(split->members[0]), compare_members);

    comm = calloc(1, sizeof(*comm) + size * sizeof(int));
    error = comm != NULL ? skiff_handle_add(&skiff_comms, comm, handle) : skiff_out_of_memory();
    if (error != MPI_SUCCESS) {
        free(comm);
        return error;
    }
    comm->errhandler = parent->errhandler;
    comm->world_ranks = (int *)(comm + 1);
    for (int rank = 0; rank < size; rank++) {
        comm->world_ranks[rank] = skiff_comm_world_rank(parent, split->members[rank].rank);
        if (split->members[rank].rank == parent->rank) {
            skiff_comm_init(comm, context, rank, size);
        }
    }
    return MPI_SUCCESS;
}

/* A split in some thread, all of whose ranks have entered it. */
typedef struct {
    ucs_list_link_t link;
    uint64_t context; /* its parent's */
} contender_t;

static UCS_LIST_HEAD(contenders);
static bool contexts_on_offer;

static bool may_offer(const contender_t *own)
{
    const contender_t *other;
    bool first = !contexts_on_offer;

    ucs_list_for_each (other, &contenders, link) {
        first &= own->context <= other->context;
    }
    return first;
}

static int split_exchange(skiff_comm_t *parent, split_t *split, size_t size, bool offer)
{
    int error;

    memcpy(split->contexts, skiff_contexts_in_use, sizeof(split->contexts));
    split->again = !offer;
    contexts_on_offer |= offer;
    error = skiff_allreduce(MPI_IN_PLACE, split, (int)(size / sizeof(uint32_t)), MPI_UINT32_T,
                            MPI_BOR, parent);
    contexts_on_offer &= !offer;
    return error;
}

/*
 * Two threads must not pick from the same free contexts, so they take turns, the lowest parent
 * first. None takes a turn before all its ranks are here: one of them may await another split.
 */
static int split_agree(skiff_comm_t *parent, split_t *split, size_t size)
{
    contender_t own = {.context = parent->context};
    int error = split_exchange(parent, split, size, !skiff_threaded);

    ucs_list_add_tail(&contenders, &own.link);
    while (error == MPI_SUCCESS && split->again != 0) {
        if (skiff_threaded) {
            skiff_transport_yield();
        }
        error = split_exchange(parent, split, size, may_offer(&own));
    }
    ucs_list_del(&own.link);
    return error;
}

static int comm_split(skiff_comm_t *parent, int color, int key, MPI_Comm *handle)
{
    size_t size = sizeof(split_t) + parent->size * sizeof(struct member);
    split_t *split;
    int error;

    if (color < 0 && color != MPI_UNDEFINED) {
        return skiff_error(MPI_ERR_ARG, "a color is 0 or more, or MPI_UNDEFINED, not %d", color);
    }
    split = calloc(1, size);
    if (split == NULL) {
        return skiff_out_of_memory();
    }
    split->members[parent->rank] = (struct member){color, key, parent->rank};

    *handle = MPI_COMM_NULL;
    error = split_agree(parent, split, size);
    if (error == MPI_SUCCESS) {
        error = comm_from_split(parent, split, color, handle);
    }
    free(split);
    return error;
}

int PMPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
    SKIFF_MPI_ENTER;
    skiff_comm_t *parent;
    int error = skiff_comm_get_for(comm, newcomm, &parent);

    if (error == MPI_SUCCESS) {
        error = comm_split(parent, color, key, newcomm);
    }
    return SKIFF_MPI_RESULT(comm, error);
}
SKIFF_MPI_ALIAS(Comm_split);
