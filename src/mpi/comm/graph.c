#include "graph.h"

#include "mpi/base/array.h"

#include <ucs/sys/math.h>

typedef struct {
    skiff_topology_t super;
    int nodes;
    int values[]; /* for each node, where its edges end; and then the edges */
} graph_t;

typedef struct {
    skiff_topology_t super;
    bool is_weighted;
    int weights[]; /* if so, those of the sources and then of the destinations */
} dist_graph_t;

/* Copies as many of the values as the user's array has room for. */
static int values_return(const int *values, int count, int *array, int room)
{
    if (room < 0 || (array == NULL && room != 0 && count != 0)) {
        return skiff_error(MPI_ERR_ARG, "an array is NULL, or its length of %d negative", room);
    }
    skiff_copy(array, values, ucs_min(count, room) * sizeof(int));
    return MPI_SUCCESS;
}

static int graph_missing(void)
{
    return skiff_error(MPI_ERR_TOPOLOGY, "the communicator has no graph: see MPI_Graph_create");
}

/* The number of edges that the nodes before this one have. */
static int edges_before(const int *index, int node)
{
    return node != 0 ? index[node - 1] : 0;
}

static int degree_of(const int *index, int node)
{
    return index[node] - edges_before(index, node);
}

static int graph_check(const skiff_comm_t *comm, int nodes, const int *index, const int *edges)
{
    if (skiff_comm_is_inter(comm)) {
        return skiff_comm_inter_refused();
    }
    if (nodes < 0 || nodes > comm->size) {
        return skiff_error(MPI_ERR_ARG, "a graph on this communicator has 0 to %d nodes, not %d",
                           comm->size, nodes);
    }
    if (nodes != 0 && (index == NULL || (index[nodes - 1] != 0 && edges == NULL))) {
        return skiff_null_argument(index == NULL ? "index" : "edges");
    }
    for (int node = 0; node < nodes; node++) {
        if (index[node] < edges_before(index, node)) {
            return skiff_error(
                MPI_ERR_ARG, "index is a running total of the degrees, but falls at node %d", node);
        }
    }
    for (int i = 0; i < edges_before(index, nodes); i++) {
        if (edges[i] < 0 || edges[i] >= nodes) {
            return skiff_error(MPI_ERR_ARG, "edge %d leads to %d, but the nodes are 0 to %d", i,
                               edges[i], nodes - 1);
        }
    }
    return MPI_SUCCESS;
}

int skiff_graph_map(const skiff_comm_t *comm, int nodes, const int *index, const int *edges,
                    int *rank)
{
    int error = graph_check(comm, nodes, index, edges);

    if (error == MPI_SUCCESS) {
        *rank = comm->rank < nodes ? comm->rank : MPI_UNDEFINED;
    }
    return error;
}

int skiff_graph_shape(const skiff_comm_t *parent, int nodes, const int *index, const int *edges,
                      skiff_shape_t *shape)
{
    int error = graph_check(parent, nodes, index, edges);
    graph_t *graph;
    size_t count;
    int degree;

    if (error != MPI_SUCCESS) {
        return error;
    }
    count = edges_before(index, nodes);
    degree = parent->rank < nodes ? degree_of(index, parent->rank) : 0;
    graph = skiff_shape_init(shape, skiff_group_prefix(parent->group, nodes),
                             (skiff_topology_t){.kind = MPI_GRAPH, degree, degree},
                             sizeof(*graph) + (nodes + count) * sizeof(int));
    if (graph == NULL) {
        return skiff_out_of_memory();
    }
    graph->nodes = nodes;
    skiff_copy(graph->values, index, nodes * sizeof(int));
    skiff_copy(graph->values + nodes, edges, count * sizeof(int));
    for (int i = 0; i < degree; i++) {
        int rank = edges[edges_before(index, parent->rank) + i];

        skiff_topology_sources(&graph->super)[i] = rank;
        skiff_topology_destinations(&graph->super)[i] = rank;
    }
    return MPI_SUCCESS;
}

int skiff_graph_sizes(const skiff_comm_t *comm, int *nodes, int *edges)
{
    const graph_t *graph = skiff_topology_as(comm->topology, MPI_GRAPH);

    if (graph == NULL) {
        return graph_missing();
    }
    *nodes = graph->nodes;
    *edges = edges_before(graph->values, graph->nodes);
    return MPI_SUCCESS;
}

int skiff_graph_get(const skiff_comm_t *comm, int index_room, int edge_room, int *index, int *edges)
{
    const graph_t *graph = skiff_topology_as(comm->topology, MPI_GRAPH);
    int error;

    if (graph == NULL) {
        return graph_missing();
    }
    error = values_return(graph->values, graph->nodes, index, index_room);
    if (error != MPI_SUCCESS) {
        return error;
    }
    return values_return(graph->values + graph->nodes, edges_before(graph->values, graph->nodes),
                         edges, edge_room);
}

int skiff_graph_neighbors(const skiff_comm_t *comm, int node, int room, int *ranks, int *degree)
{
    const graph_t *graph = skiff_topology_as(comm->topology, MPI_GRAPH);

    if (graph == NULL) {
        return graph_missing();
    }
    if (!skiff_comm_has_rank(comm, node)) {
        return skiff_rank_invalid(comm, node, MPI_ERR_RANK);
    }
    *degree = degree_of(graph->values, node);
    return values_return(graph->values + graph->nodes + edges_before(graph->values, node), *degree,
                         ranks, room);
}

static int dist_graph_missing(void)
{
    return skiff_error(MPI_ERR_TOPOLOGY,
                       "the communicator has no distributed graph: see MPI_Dist_graph_create");
}

static int weights_missing(void)
{
    return skiff_error(MPI_ERR_ARG, "edges need an array of weights, or else MPI_UNWEIGHTED");
}

int skiff_edges_check(const skiff_comm_t *comm, skiff_edges_t edges)
{
    if (skiff_comm_is_inter(comm)) {
        return skiff_comm_inter_refused();
    }
    if (edges.count < 0 || (edges.count != 0 && edges.ranks == NULL)) {
        return skiff_error(MPI_ERR_ARG, "a list of ranks is NULL, or its length of %d negative",
                           edges.count);
    }
    if (edges.count != 0 && (edges.weights == NULL || edges.weights == MPI_WEIGHTS_EMPTY)) {
        return weights_missing();
    }
    for (int i = 0; i < edges.count; i++) {
        if (!skiff_comm_has_rank(comm, edges.ranks[i]) && edges.ranks[i] != MPI_PROC_NULL) {
            return skiff_rank_invalid(comm, edges.ranks[i], MPI_ERR_RANK);
        }
        if (edges.weights != MPI_UNWEIGHTED && edges.weights[i] < 0) {
            return skiff_error(MPI_ERR_ARG, "a weight is 0 or more, not %d", edges.weights[i]);
        }
    }
    return MPI_SUCCESS;
}

int skiff_dist_graph_shape(const skiff_comm_t *parent, skiff_edges_t in, skiff_edges_t out,
                           skiff_shape_t *shape)
{
    /* Programs are careless with the weights of a direction that has no edges. */
    bool is_weighted = (in.count == 0 && out.count != 0 ? out : in).weights != MPI_UNWEIGHTED;
    size_t weights = is_weighted ? (size_t)in.count + out.count : 0;
    int error = skiff_edges_check(parent, in);
    dist_graph_t *graph;

    if (error != MPI_SUCCESS || (error = skiff_edges_check(parent, out)) != MPI_SUCCESS) {
        return error;
    }
    if (out.count != 0 && is_weighted != (out.weights != MPI_UNWEIGHTED)) {
        return skiff_error(MPI_ERR_ARG, "give MPI_UNWEIGHTED for both directions, or for neither");
    }
    graph = skiff_shape_init(shape, skiff_group_hold(parent->group),
                             (skiff_topology_t){.kind = MPI_DIST_GRAPH, in.count, out.count},
                             sizeof(*graph) + weights * sizeof(int));
    if (graph == NULL) {
        return skiff_out_of_memory();
    }
    skiff_copy(skiff_topology_sources(&graph->super), in.ranks, in.count * sizeof(int));
    skiff_copy(skiff_topology_destinations(&graph->super), out.ranks, out.count * sizeof(int));
    graph->is_weighted = is_weighted;
    if (is_weighted) {
        skiff_copy(graph->weights, in.weights, in.count * sizeof(int));
        skiff_copy(graph->weights + in.count, out.weights, out.count * sizeof(int));
    }
    return MPI_SUCCESS;
}

int skiff_dist_graph_degrees(const skiff_comm_t *comm, int *indegree, int *outdegree, int *weighted)
{
    const dist_graph_t *graph = skiff_topology_as(comm->topology, MPI_DIST_GRAPH);

    if (graph == NULL) {
        return dist_graph_missing();
    }
    *indegree = graph->super.indegree;
    *outdegree = graph->super.outdegree;
    *weighted = graph->is_weighted;
    return MPI_SUCCESS;
}

/* The count edges from first on, among the sources and then the destinations. */
static int edges_return(const dist_graph_t *graph, int first, int count, skiff_edges_t to)
{
    int error =
        values_return(skiff_topology_sources(&graph->super) + first, count, to.ranks, to.count);

    if (error != MPI_SUCCESS || !graph->is_weighted || to.weights == MPI_UNWEIGHTED) {
        return error;
    }
    return values_return(graph->weights + first, count,
                         to.weights != MPI_WEIGHTS_EMPTY ? to.weights : NULL, to.count);
}

int skiff_dist_graph_neighbors(const skiff_comm_t *comm, skiff_edges_t in, skiff_edges_t out)
{
    const dist_graph_t *graph = skiff_topology_as(comm->topology, MPI_DIST_GRAPH);
    int error;

    if (graph == NULL) {
        return dist_graph_missing();
    }
    error = edges_return(graph, 0, graph->super.indegree, in);
    if (error != MPI_SUCCESS) {
        return error;
    }
    return edges_return(graph, graph->super.indegree, graph->super.outdegree, out);
}
