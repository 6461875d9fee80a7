#include "cart.h"

typedef struct {
    int size;
    bool periodic;
} dimension_t;

typedef struct {
    skiff_topology_t super;
    int count;
    dimension_t dimensions[];
} grid_t;

/* Returns NULL if it has none. */
static const grid_t *grid_of(const skiff_comm_t *comm)
{
    return skiff_topology_as(comm->topology, MPI_CART);
}

static int grid_missing(void)
{
    return skiff_error(MPI_ERR_TOPOLOGY, "the communicator has no grid: see MPI_Cart_create");
}

/* Whether the array has, or has room for, a value for each of count dimensions. */
static bool has_room(const int *values, int room, int count)
{
    return count == 0 || (values != NULL && room >= count);
}

static int array_invalid(int count)
{
    return skiff_error(MPI_ERR_ARG, "an array needs a place for each of %d dimensions", count);
}

/* An empty grid, with room for so many dimensions. */
static grid_t *shape_create(skiff_shape_t *shape, int dimensions, skiff_group_t *group)
{
    return skiff_shape_init(shape, group,
                            (skiff_topology_t){.kind = MPI_CART, 2 * dimensions, 2 * dimensions},
                            sizeof(grid_t) + dimensions * sizeof(dimension_t));
}

/* How far apart neighbours in a dimension are, in ranks. */
static int grid_stride(const grid_t *grid, int dimension)
{
    int stride = 1;

    while (++dimension < grid->count) {
        stride *= grid->dimensions[dimension].size;
    }
    return stride;
}

static int grid_coordinate(const grid_t *grid, int rank, int dimension)
{
    return rank / grid_stride(grid, dimension) % grid->dimensions[dimension].size;
}

/* Gives -1 past an edge. */
static int wrap(dimension_t dimension, MPI_Count coordinate)
{
    if (dimension.periodic) {
        return (int)((coordinate % dimension.size + dimension.size) % dimension.size);
    }
    return coordinate >= 0 && coordinate < dimension.size ? (int)coordinate : -1;
}

static int neighbour(const grid_t *grid, int rank, int dimension, MPI_Count distance)
{
    int own = grid_coordinate(grid, rank, dimension);
    int other = wrap(grid->dimensions[dimension], own + distance);

    return other < 0 ? MPI_PROC_NULL : rank + (other - own) * grid_stride(grid, dimension);
}

/* Each dimension has its neighbour in the negative direction, and then the other. */
static void neighbours_list(const grid_t *grid, int rank)
{
    for (int i = 0; rank != MPI_UNDEFINED && i < 2 * grid->count; i++) {
        int other = neighbour(grid, rank, i / 2, i % 2 == 0 ? -1 : 1);

        skiff_topology_sources(&grid->super)[i] = other;
        skiff_topology_destinations(&grid->super)[i] = other;
    }
}

static int cells_count(const skiff_comm_t *comm, int ndims, const int *sizes, const int *periods,
                       int *cells)
{
    if (skiff_comm_is_inter(comm)) {
        return skiff_comm_inter_refused();
    }
    if (ndims < 0) {
        return skiff_error(MPI_ERR_DIMS, "a grid cannot have %d dimensions", ndims);
    }
    if (!has_room(sizes, ndims, ndims) || !has_room(periods, ndims, ndims)) {
        return array_invalid(ndims);
    }
    *cells = 1;
    for (int i = 0; i < ndims; i++) {
        if (sizes[i] < 1) {
            return skiff_error(MPI_ERR_DIMS, "dimension %d cannot have %d places", i, sizes[i]);
        }
        if (sizes[i] > comm->size / *cells) {
            return skiff_error(MPI_ERR_ARG,
                               "the grid has more places than the communicator's %d ranks",
                               comm->size);
        }
        *cells *= sizes[i];
    }
    return MPI_SUCCESS;
}

int skiff_cart_shape(const skiff_comm_t *parent, int ndims, const int *sizes, const int *periods,
                     skiff_shape_t *shape)
{
    grid_t *grid;
    int cells = 0;
    int error = cells_count(parent, ndims, sizes, periods, &cells);

    if (error != MPI_SUCCESS) {
        return error;
    }
    grid = shape_create(shape, ndims, skiff_group_prefix(parent->group, cells));
    if (grid == NULL) {
        return skiff_out_of_memory();
    }
    for (int i = 0; i < ndims; i++) {
        grid->dimensions[grid->count++] = (dimension_t){sizes[i], periods[i] != 0};
    }
    neighbours_list(grid, shape->group->rank);
    return MPI_SUCCESS;
}

int skiff_cart_map(const skiff_comm_t *comm, int ndims, const int *sizes, const int *periods,
                   int *rank)
{
    int cells = 0;
    int error = cells_count(comm, ndims, sizes, periods, &cells);

    if (error == MPI_SUCCESS) {
        *rank = comm->rank < cells ? comm->rank : MPI_UNDEFINED;
    }
    return error;
}

static bool share_subgrid(const grid_t *grid, const int *kept, int rank, int other)
{
    for (int i = 0; i < grid->count; i++) {
        if (kept[i] == 0 && grid_coordinate(grid, rank, i) != grid_coordinate(grid, other, i)) {
            return false;
        }
    }
    return true;
}

int skiff_cart_sub_shape(const skiff_comm_t *parent, const int *kept, skiff_shape_t *shape)
{
    const grid_t *whole = grid_of(parent);
    grid_t *grid;
    int dimensions = 0;
    int cells = 1;

    if (whole == NULL) {
        return grid_missing();
    }
    if (!has_room(kept, whole->count, whole->count)) {
        return array_invalid(whole->count);
    }
    for (int i = 0; i < whole->count; i++) {
        dimensions += kept[i] != 0;
        cells *= kept[i] != 0 ? whole->dimensions[i].size : 1;
    }
    grid = shape_create(shape, dimensions, skiff_group_create(cells));
    if (grid == NULL) {
        return skiff_out_of_memory();
    }
    for (int i = 0; i < whole->count; i++) {
        if (kept[i] != 0) {
            grid->dimensions[grid->count++] = whole->dimensions[i];
        }
    }
    for (int rank = 0; rank < parent->size; rank++) {
        if (share_subgrid(whole, kept, rank, parent->rank)) {
            skiff_group_add(shape->group, skiff_group_world_rank(parent->group, rank));
        }
    }
    neighbours_list(grid, shape->group->rank);
    return MPI_SUCCESS;
}

int skiff_cart_ndims(const skiff_comm_t *comm, int *ndims)
{
    const grid_t *grid = grid_of(comm);

    if (grid == NULL) {
        return grid_missing();
    }
    *ndims = grid->count;
    return MPI_SUCCESS;
}

int skiff_cart_coordinates(const skiff_comm_t *comm, int rank, int room, int *coordinates)
{
    const grid_t *grid = grid_of(comm);

    if (grid == NULL) {
        return grid_missing();
    }
    if (!skiff_comm_has_rank(comm, rank)) {
        return skiff_rank_invalid(comm, rank, MPI_ERR_RANK);
    }
    if (!has_room(coordinates, room, grid->count)) {
        return array_invalid(grid->count);
    }
    for (int i = 0; i < grid->count; i++) {
        coordinates[i] = grid_coordinate(grid, rank, i);
    }
    return MPI_SUCCESS;
}

int skiff_cart_get(const skiff_comm_t *comm, int room, int *sizes, int *periods, int *coordinates)
{
    const grid_t *grid = grid_of(comm);

    if (grid == NULL) {
        return grid_missing();
    }
    if (!has_room(sizes, room, grid->count) || !has_room(periods, room, grid->count)) {
        return array_invalid(grid->count);
    }
    for (int i = 0; i < grid->count; i++) {
        sizes[i] = grid->dimensions[i].size;
        periods[i] = grid->dimensions[i].periodic;
    }
    return skiff_cart_coordinates(comm, comm->rank, room, coordinates);
}

int skiff_cart_rank(const skiff_comm_t *comm, const int *coordinates, int *rank)
{
    const grid_t *grid = grid_of(comm);
    int cell = 0;

    if (grid == NULL) {
        return grid_missing();
    }
    if (!has_room(coordinates, grid->count, grid->count)) {
        return array_invalid(grid->count);
    }
    for (int i = 0; i < grid->count; i++) {
        int coordinate = wrap(grid->dimensions[i], coordinates[i]);

        if (coordinate < 0) {
            return skiff_error(MPI_ERR_ARG, "dimension %d is not periodic, and has no place %d", i,
                               coordinates[i]);
        }
        cell = cell * grid->dimensions[i].size + coordinate;
    }
    *rank = cell;
    return MPI_SUCCESS;
}

int skiff_cart_shift(const skiff_comm_t *comm, int dimension, int distance, int *source, int *dest)
{
    const grid_t *grid = grid_of(comm);

    if (grid == NULL) {
        return grid_missing();
    }
    if (dimension < 0 || dimension >= grid->count) {
        return skiff_error(MPI_ERR_ARG, "the grid has no dimension %d", dimension);
    }
    *source = neighbour(grid, comm->rank, dimension, -(MPI_Count)distance);
    *dest = neighbour(grid, comm->rank, dimension, distance);
    return MPI_SUCCESS;
}
