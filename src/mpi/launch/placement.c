#include "placement.h"

#include "launcher.h"

#include <pmix.h>
#include <ucs/datastruct/khash.h>

#include <stdio.h>
#include <stdlib.h>

#define SKIFF_NODE_UNKNOWN (-1)

/* Hosts go by their names here, because Slurm tells a rank the node ID of no other host. */
KHASH_MAP_INIT_STR(names, int)

static pmix_status_t get(pmix_rank_t rank, const char *key, const pmix_info_t *options,
                         size_t count, pmix_value_t **value)
{
    pmix_proc_t proc = {.rank = rank};

    snprintf(proc.nspace, sizeof(proc.nspace), "%s", getenv("PMIX_NAMESPACE"));
    return PMIx_Get(&proc, key, options, count, value);
}

/* Returns the number that a list such as "0,8,16" goes on with, or -1 at its end. */
static long list_next(const char **list)
{
    char *end;
    long rank = strtol(*list, &end, 10);

    if (end == *list || rank >= skiff_job.size) {
        return -1;
    }
    *list = end + (*end == ',');
    return rank;
}

static bool list_has(const char *list, int rank)
{
    long next;

    while ((next = list_next(&list)) >= 0 && next != rank) {
    }
    return next == rank;
}

/* Places all ranks on the host of this one. Returns false if the launcher has no list of them. */
static bool peers_place(int rank, const char *name, int *nodes)
{
    const pmix_info_t options[] = {
        {.key = PMIX_OPTIONAL, .value = {.type = PMIX_BOOL, .data.flag = true}},
        {.key = PMIX_NODE_INFO, .value = {.type = PMIX_BOOL, .data.flag = true}},
        {.key = PMIX_HOSTNAME, .value = {.type = PMIX_STRING, .data.string = (char *)name}}};
    pmix_value_t *value;
    const char *list;
    bool is_right;

    if (get(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS, options, ucs_static_array_size(options),
            &value) != PMIX_SUCCESS) {
        return false;
    }

    /* A PMIx that does not know the options gives the list of the caller's own host. */
    list = value->data.string;
    is_right = value->type == PMIX_STRING && list != NULL && list_has(list, rank);
    for (long peer; is_right && (peer = list_next(&list)) >= 0;) {
        nodes[peer] = nodes[rank];
    }
    PMIX_VALUE_RELEASE(value);
    return is_right;
}

/* The caller frees the name. */
static int name_of(int rank, char **name)
{
    pmix_value_t *value;
    pmix_status_t status = get(rank, PMIX_HOSTNAME, NULL, 0, &value);

    if (status != PMIX_SUCCESS) {
        return skiff_error(MPI_ERR_OTHER,
                           "cannot learn the host of rank %d through PMIx (%s); see the "
                           "launcher's log",
                           rank, PMIx_Error_string(status));
    }
    *name = value->data.string;
    value->data.string = NULL;
    PMIX_VALUE_RELEASE(value);
    return MPI_SUCCESS;
}

/* A host's number is its lowest rank. The table keeps the name, if it is a new one. */
static int rank_place(khash_t(names) * names, int rank, int *nodes, bool *has_lists)
{
    char *name = NULL;
    int error = name_of(rank, &name);
    khiter_t slot;
    int result;

    if (error != MPI_SUCCESS) {
        return error;
    }
    slot = kh_put(names, names, name, &result);
    if (result == UCS_KH_PUT_FAILED) {
        free(name);
        return skiff_out_of_memory();
    }
    if (result == UCS_KH_PUT_KEY_PRESENT) {
        nodes[rank] = kh_value(names, slot);
        free(name);
        return MPI_SUCCESS;
    }
    nodes[rank] = kh_value(names, slot) = rank;
    *has_lists = *has_lists && peers_place(rank, name, nodes);
    return MPI_SUCCESS;
}

/* It takes two lookups for each host, or one for each rank if the launcher keeps no lists. */
int skiff_placement_read(int *nodes)
{
    khash_t(names) names = {0};
    bool has_lists = true;
    int error = MPI_SUCCESS;
    const char *name;

    for (int rank = 0; rank < skiff_job.size; rank++) {
        nodes[rank] = skiff_job.local_size == skiff_job.size ? 0 : SKIFF_NODE_UNKNOWN;
    }
    for (int rank = 0; rank < skiff_job.size && error == MPI_SUCCESS; rank++) {
        if (nodes[rank] == SKIFF_NODE_UNKNOWN) {
            error = rank_place(&names, rank, nodes, &has_lists);
        }
    }
    kh_foreach_key(&names, name, free((char *)name));
    kh_destroy_inplace(names, &names);
    return error;
}
