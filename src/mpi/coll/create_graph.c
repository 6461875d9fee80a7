/*
 * Makes communicators with graphs. In MPI_Dist_graph_create any rank may name any edge, and both
 * ends must learn of it. A note for each end travels there in log2 rounds, as in Bruck's alltoall.
 * So a rank holds only the notes that pass through it, and nothing for each rank of the job.
 */
#include "create.h"
#include "internal.h"

#include <stdlib.h>

typedef struct {
    int owner; /* the rank that the note is for */
    int is_outgoing;
    int neighbor;
    int weight;
} note_t;

typedef struct {
    note_t *items;
    size_t count;
} notes_t;

int skiff_graph_create(skiff_comm_t *parent, int nodes, const int *index, const int *edges,
                       MPI_Comm *handle)
{
    skiff_shape_t shape;
    int error = skiff_graph_shape(parent, nodes, index, edges, &shape);

    *handle = MPI_COMM_NULL;
    return error == MPI_SUCCESS ? skiff_comm_of_shape(parent, shape, NULL, handle) : error;
}

int skiff_dist_graph_create_adjacent(skiff_comm_t *parent, skiff_edges_t in, skiff_edges_t out,
                                     const skiff_info_t *info, MPI_Comm *handle)
{
    skiff_shape_t shape;
    int error = skiff_dist_graph_shape(parent, in, out, &shape);

    *handle = MPI_COMM_NULL;
    return error == MPI_SUCCESS ? skiff_comm_of_shape(parent, shape, info, handle) : error;
}

/* Also counts the edges. */
static int sources_check(const skiff_comm_t *comm, int count, const int *sources,
                         const int *degrees, skiff_edges_t *edges)
{
    int error = skiff_edges_check(comm, (skiff_edges_t){count, (int *)sources, MPI_UNWEIGHTED});

    if (error != MPI_SUCCESS ||
        (error = skiff_check_array(degrees, count, "degrees")) != MPI_SUCCESS) {
        return error;
    }
    for (int i = 0; i < count; i++) {
        if (degrees[i] < 0 || __builtin_add_overflow(edges->count, degrees[i], &edges->count)) {
            return skiff_error(MPI_ERR_ARG, "a degree of %d is negative or too large", degrees[i]);
        }
    }
    return skiff_edges_check(comm, *edges);
}

static void note_add(notes_t *notes, note_t note)
{
    if (note.owner != MPI_PROC_NULL) {
        notes->items[notes->count++] = note;
    }
}

static int notes_write(int count, const int *sources, const int *degrees, skiff_edges_t edges,
                       notes_t *notes)
{
    notes->items = calloc(2 * (size_t)edges.count + 1, sizeof(note_t));
    if (notes->items == NULL) {
        return skiff_out_of_memory();
    }
    for (int i = 0, edge = 0; i < count; i++) {
        for (int end = edge + degrees[i]; edge < end; edge++) {
            int weight = edges.weights != MPI_UNWEIGHTED ? edges.weights[edge] : 0;

            note_add(notes, (note_t){sources[i], true, edges.ranks[edge], weight});
            note_add(notes, (note_t){edges.ranks[edge], false, sources[i], weight});
        }
    }
    return MPI_SUCCESS;
}

/* Moves the notes whose remaining distance has that bit to the end, and returns how many stay. */
static size_t notes_partition(const skiff_comm_t *comm, notes_t *notes, int bit)
{
    size_t kept = 0;

    for (size_t i = 0; i < notes->count; i++) {
        note_t note = notes->items[i];

        if ((skiff_wrap(note.owner - comm->rank, comm->size) & bit) == 0) {
            notes->items[i] = notes->items[kept];
            notes->items[kept++] = note;
        }
    }
    return kept;
}

static int notes_forward(skiff_comm_t *comm, uint64_t envelope, notes_t *notes, int bit)
{
    skiff_exchange_t exchange = {comm, envelope, skiff_wrap(comm->rank + bit, comm->size),
                                 skiff_wrap(comm->rank - bit, comm->size)};
    size_t kept = notes_partition(comm, notes, bit);
    size_t leaving = notes->count - kept;
    size_t coming;
    note_t *items;
    int error = skiff_exchange(&exchange, &leaving, sizeof(leaving), &coming, sizeof(coming));

    if (error != MPI_SUCCESS) {
        return error;
    }
    items = calloc(kept + coming + 1, sizeof(note_t));
    if (items == NULL) {
        return skiff_out_of_memory();
    }
    skiff_copy(items, notes->items, kept * sizeof(note_t));
    error = skiff_exchange(&exchange, notes->items + kept, leaving * sizeof(note_t), items + kept,
                           coming * sizeof(note_t));
    free(notes->items);
    *notes = (notes_t){items, kept + coming};
    return error;
}

static int notes_deliver(skiff_comm_t *comm, notes_t *notes)
{
    skiff_coll_state_t *state = skiff_coll_state(comm);
    int error = MPI_SUCCESS;

    if (state == NULL) {
        return MPI_ERR_NO_MEM;
    }
    for (int bit = 1; bit < comm->size && error == MPI_SUCCESS; bit *= 2) {
        error = notes_forward(comm, skiff_coll_next_envelope(state), notes, bit);
    }
    return error;
}

/* Both ends then have repeated edges in one order, so a block goes along the edge of its weight. */
static int compare_notes(const void *left, const void *right)
{
    const note_t *a = left;
    const note_t *b = right;

    if (a->is_outgoing != b->is_outgoing) {
        return a->is_outgoing - b->is_outgoing;
    }
    return a->neighbor != b->neighbor ? a->neighbor - b->neighbor : a->weight - b->weight;
}

static int comm_of_notes(skiff_comm_t *parent, const notes_t *notes, bool is_weighted,
                         const skiff_info_t *info, MPI_Comm *handle)
{
    int *ranks = notes->count <= INT_MAX ? calloc(2 * notes->count + 1, sizeof(int)) : NULL;
    int count = (int)notes->count;
    skiff_edges_t in;
    skiff_edges_t out;
    int error;

    if (ranks == NULL) {
        return skiff_out_of_memory();
    }
    qsort(notes->items, count, sizeof(note_t), compare_notes);
    in = (skiff_edges_t){0, ranks, ranks + count};
    for (int i = 0; i < count; i++) {
        in.ranks[i] = notes->items[i].neighbor;
        in.weights[i] = notes->items[i].weight;
        in.count += !notes->items[i].is_outgoing;
    }
    out = (skiff_edges_t){count - in.count, in.ranks + in.count, in.weights + in.count};
    if (!is_weighted) {
        in.weights = out.weights = MPI_UNWEIGHTED;
    }
    error = skiff_dist_graph_create_adjacent(parent, in, out, info, handle);
    free(ranks);
    return error;
}

int skiff_dist_graph_create(skiff_comm_t *parent, int count, const int *sources, const int *degrees,
                            const int *destinations, const int *weights, const skiff_info_t *info,
                            MPI_Comm *handle)
{
    skiff_edges_t edges = {0, (int *)destinations, (int *)weights};
    int error = sources_check(parent, count, sources, degrees, &edges);
    notes_t notes = {NULL, 0};

    *handle = MPI_COMM_NULL;
    if (error == MPI_SUCCESS) {
        error = notes_write(count, sources, degrees, edges, &notes);
    }
    if (error == MPI_SUCCESS) {
        error = notes_deliver(parent, &notes);
    }
    if (error == MPI_SUCCESS) {
        error = comm_of_notes(parent, &notes, weights != MPI_UNWEIGHTED, info, handle);
    }
    free(notes.items);
    return error;
}
