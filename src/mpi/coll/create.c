#include "create.h"

#include "context.h"
#include "internal.h"
#include "mpi/comm/group_sets.h"
#include "mpi/launch/launcher.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    skiff_shape_t shape;
    const skiff_info_t *info;
    bool is_duplicate;
    const int *ranks;  /* if only the group takes part: its ranks in the parent */
    unsigned tag;      /* and the user's tag */
    uint64_t envelope; /* not 0 if two groups that share no parent agree in MPI_COMM_WORLD */
} recipe_t;

/* ranks has those of the group's members in the communicator that they agree on. */
static skiff_team_t team_of(const skiff_group_t *group, const int *ranks)
{
    return (skiff_team_t){.ranks = ranks, .size = group->size, .own = group->rank};
}

static skiff_request_t *agreement_start(skiff_comm_t *parent, const recipe_t *recipe,
                                        skiff_comm_t *comm, bool blocking)
{
    const skiff_group_t *group = recipe->shape.group;
    skiff_coll_state_t *state;

    if (comm != NULL && recipe->envelope != 0) {
        group = comm->inter->both.group;
        return skiff_context_agree(&skiff_comm_world, team_of(group, group->world_ranks),
                                   recipe->envelope, comm, blocking);
    }
    parent = skiff_comm_whole(parent);
    state = skiff_coll_state(parent);
    if (state == NULL) {
        return NULL;
    }
    if (recipe->ranks == NULL) {
        return skiff_context_agree(parent, skiff_team_of(parent), skiff_coll_next_envelope(state),
                                   comm, blocking);
    }
    return skiff_context_agree(parent, team_of(group, recipe->ranks),
                               skiff_coll_user_envelope(state, recipe->tag), comm, blocking);
}

/* comm is NULL on a rank that takes part, but is no member. */
static int comm_agree(skiff_comm_t *parent, const recipe_t *recipe, skiff_comm_t *comm,
                      MPI_Request *handle)
{
    skiff_request_t *request = agreement_start(parent, recipe, comm, handle == NULL);
    int error = MPI_SUCCESS;

    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }

    /* After the start, so that a callback that fails here does not leave the others waiting. */
    if (recipe->is_duplicate && comm != NULL) {
        error = skiff_attributes_copy(&parent->attributes, parent->handle, &comm->attributes);
    }
    if (error != MPI_SUCCESS) {
        skiff_request_wait(request, MPI_STATUS_IGNORE);
        return error;
    }
    return skiff_request_return(request, handle, MPI_STATUS_IGNORE);
}

static int comm_make(skiff_comm_t *parent, const recipe_t *recipe, MPI_Comm *handle,
                     MPI_Request *request)
{
    skiff_comm_t *comm;
    int error;

    *handle = MPI_COMM_NULL;
    if (recipe->shape.group->rank == MPI_UNDEFINED ||
        (recipe->shape.remote != NULL && recipe->shape.remote->size == 0)) {
        return comm_agree(parent, recipe, NULL, request);
    }
    error = skiff_comm_create(parent, &recipe->shape, &comm);
    if (error != MPI_SUCCESS) {
        return error;
    }
    error = skiff_comm_set_hints(comm, recipe->info);
    if (error == MPI_SUCCESS) {
        error = comm_agree(parent, recipe, comm, request);
    }
    if (error != MPI_SUCCESS) {
        skiff_attributes_clear(&comm->attributes, comm->handle);
        skiff_comm_drop(comm);
        return error;
    }
    *handle = comm->handle;
    return MPI_SUCCESS;
}

int skiff_comm_of_shape(skiff_comm_t *parent, skiff_shape_t shape, const skiff_info_t *info,
                        MPI_Comm *handle)
{
    int error = comm_make(parent, &(recipe_t){.shape = shape, .info = info}, handle, NULL);

    skiff_shape_release(&shape);
    return error;
}

int skiff_intercomm_of_groups(skiff_comm_t *local, skiff_group_t *remote, uint64_t envelope,
                              MPI_Comm *handle)
{
    recipe_t recipe = {.shape = {local->group, NULL, remote}, .envelope = envelope};

    return comm_make(local, &recipe, handle, NULL);
}

int skiff_comm_dup(skiff_comm_t *parent, const skiff_info_t *info, MPI_Comm *handle,
                   MPI_Request *request)
{
    skiff_group_t *remote = skiff_comm_is_inter(parent) ? parent->group : NULL;
    recipe_t recipe = {.shape = {parent->local_group, parent->topology, remote},
                       .info = info,
                       .is_duplicate = true};

    return comm_make(parent, &recipe, handle, request);
}

/* ranks has the place of each member in the parent. */
static int comm_of_members(skiff_comm_t *parent, skiff_group_t *group, const int *ranks,
                           const int *tag, MPI_Comm *handle)
{
    recipe_t recipe = {.shape = {.group = group}};
    bool is_member = group->rank != MPI_UNDEFINED;

    for (int rank = 0; rank < group->size; rank++) {
        if (ranks[rank] == MPI_UNDEFINED) {
            return skiff_error(MPI_ERR_GROUP, "rank %d of the group is not in the %s", rank,
                               skiff_comm_is_inter(parent) ? "local group" : "communicator");
        }
    }
    if (skiff_comm_is_inter(parent)) {
        return skiff_comm_split(parent, is_member ? 0 : MPI_UNDEFINED, group->rank, NULL, handle);
    }
    if (tag != NULL) {
        recipe.ranks = ranks;
        recipe.tag = *tag;
    }
    return tag == NULL || is_member ? comm_make(parent, &recipe, handle, NULL) : MPI_SUCCESS;
}

int skiff_comm_of_group(skiff_comm_t *parent, skiff_group_t *group, const int *tag,
                        MPI_Comm *handle)
{
    int *ranks;
    int error;

    *handle = MPI_COMM_NULL;
    if (tag != NULL && skiff_comm_is_inter(parent)) {
        return skiff_comm_inter_refused();
    }
    if (tag != NULL && !skiff_is_tag(*tag)) {
        return skiff_tag_invalid(*tag);
    }
    ranks = skiff_group_locate(group, parent->local_group);
    if (ranks == NULL) {
        return skiff_out_of_memory();
    }
    error = comm_of_members(parent, group, ranks, tag, handle);
    free(ranks);
    return error;
}

typedef struct {
    int color;
    int key;
    int rank;
} member_t;

static int compare_members(const void *left, const void *right)
{
    const member_t *a = left;
    const member_t *b = right;

    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

/* Returns NULL if there is no memory. */
static skiff_group_t *group_of_color(const skiff_group_t *parent, member_t *members, int color)
{
    skiff_group_t *group;
    int size = 0;

    for (int rank = 0; rank < parent->size && color != MPI_UNDEFINED; rank++) {
        if (members[rank].color == color) {
            members[size++] = members[rank];
        }
    }
    qsort(members, size, sizeof(members[0]), compare_members);
    group = skiff_group_create(size);
    for (int rank = 0; rank < size && group != NULL; rank++) {
        skiff_group_add(group, skiff_group_world_rank(parent, members[rank].rank));
    }
    return group;
}

/* members has an entry for each rank of the whole parent. Returns false if there is no memory. */
static bool shape_of_color(const skiff_comm_t *parent, member_t *members, int color,
                           skiff_shape_t *shape)
{
    const skiff_inter_t *inter = parent->inter;

    if (inter == NULL) {
        shape->group = group_of_color(parent->group, members, color);
        return shape->group != NULL;
    }
    shape->group = group_of_color(parent->local_group, members + inter->local[0], color);
    shape->remote = group_of_color(parent->group, members + inter->remote[0], color);
    return shape->group != NULL && shape->remote != NULL;
}

int skiff_comm_split(skiff_comm_t *parent, int color, int key, const skiff_info_t *info,
                     MPI_Comm *handle)
{
    skiff_comm_t *whole = skiff_comm_whole(parent);
    member_t own = {color, key, parent->rank};
    skiff_shape_t shape = {0};
    member_t *members;
    int error;

    if (color < 0 && color != MPI_UNDEFINED) {
        return skiff_error(MPI_ERR_ARG, "a color is 0 or more, or MPI_UNDEFINED, not %d", color);
    }
    members = calloc(whole->size, sizeof(*members));
    if (members == NULL) {
        return skiff_out_of_memory();
    }
    error = skiff_comm_allgather(whole, &own, members, sizeof(own));
    if (error == MPI_SUCCESS && !shape_of_color(parent, members, color, &shape)) {
        skiff_shape_release(&shape);
        error = skiff_out_of_memory();
    }
    free(members);
    return error == MPI_SUCCESS ? skiff_comm_of_shape(parent, shape, info, handle) : error;
}

/* The host is the only resource that Skiff knows. For any other, the answer is MPI_COMM_NULL. */
int skiff_comm_split_type(skiff_comm_t *parent, int type, int key, const skiff_info_t *info,
                          MPI_Comm *handle)
{
    bool guided = type == MPI_COMM_TYPE_HW_GUIDED || type == MPI_COMM_TYPE_RESOURCE_GUIDED;
    const char *resource = skiff_info_hint(info, "mpi_hw_resource_type");
    int color = MPI_UNDEFINED;
    int error = MPI_SUCCESS;

    if (type == MPI_COMM_TYPE_SHARED ||
        (guided && resource != NULL && strcmp(resource, "mpi_shared_memory") == 0)) {
        error = skiff_launcher_node(&color);
    } else if (!guided && type != MPI_COMM_TYPE_HW_UNGUIDED && type != MPI_UNDEFINED) {
        error = skiff_error(MPI_ERR_ARG, "%d is not a type to split by", type);
    }
    return error == MPI_SUCCESS ? skiff_comm_split(parent, color, key, info, handle) : error;
}

int skiff_cart_create(skiff_comm_t *parent, int ndims, const int *sizes, const int *periods,
                      MPI_Comm *handle)
{
    skiff_shape_t shape;
    int error = skiff_cart_shape(parent, ndims, sizes, periods, &shape);

    *handle = MPI_COMM_NULL;
    return error == MPI_SUCCESS ? skiff_comm_of_shape(parent, shape, NULL, handle) : error;
}

int skiff_cart_sub(skiff_comm_t *parent, const int *kept, MPI_Comm *handle)
{
    skiff_shape_t shape;
    int error = skiff_cart_sub_shape(parent, kept, &shape);

    return error == MPI_SUCCESS ? skiff_comm_of_shape(parent, shape, NULL, handle) : error;
}
