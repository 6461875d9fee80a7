/* Broadcast by point-to-point messages: down a k-nomial tree, or scattered and then gathered. */
#include "coll.h"
#include "mpi/base/counters.h"
#include "mpi/base/settings.h"

/* Beyond this, a parent's time to send outweighs the hops that a wide tree saves. */
#define SKIFF_WIDE_TREE_MAX_SIZE 4096

static inline unsigned radix_for(skiff_span_t span)
{
    return span.size <= SKIFF_WIDE_TREE_MAX_SIZE ? skiff_bcast_config.radix : 2;
}

static inline int rank_after(const skiff_team_t *team, unsigned distance)
{
    unsigned index = team->own + distance;

    return skiff_team_member(team,
                             (int)(index < (unsigned)team->size ? index : index - team->size));
}

/* Sends to the children that have children of their own, those with the most below them first. */
static void subtrees_send(skiff_schedule_t *schedule, const skiff_team_t *team, skiff_span_t span,
                          unsigned radix, unsigned end)
{
    unsigned step = radix;

    while (step * radix < end) {
        step *= radix;
    }
    for (; step > 1; end = step, step /= radix) {
        for (unsigned distance = step; distance < end; distance += step) {
            skiff_bcast_send(schedule, rank_after(team, distance), span);
        }
    }
}

/* Returns how many places this rank's subtree has. */
static UCS_F_ALWAYS_INLINE unsigned subtree_size(const skiff_team_t *team, unsigned radix, int root)
{
    unsigned place = team->own - root + (team->own < root ? team->size : 0);
    unsigned size = 1;

    for (unsigned rest = place; rest % radix == 0; rest /= radix) {
        size *= radix;
    }
    return ucs_min(size, team->size - place);
}

/*
 * The message is cut into a block for each place in a binomial tree, and each rank first gets those
 * of its subtree. No rank sends or receives more than twice the message, however many there are.
 */
static UCS_F_NOINLINE void scatter_allgather(skiff_schedule_t *schedule, const skiff_team_t *team,
                                             skiff_span_t span, int root)
{
    skiff_blocks_t blocks = {span, team->size, (span.size - 1) / team->size + 1, NULL};
    skiff_tree_t tree = skiff_tree(team, root);

    if (tree.place != 0) {
        skiff_bcast_recv(schedule, skiff_blocks_run(&blocks, tree.place, tree.span));
    }
    for (int distance = tree.span / 2; distance > 0; distance /= 2) {
        if (tree.place + distance < team->size) {
            skiff_bcast_send(schedule, skiff_team_rank(team, distance),
                             skiff_blocks_run(&blocks, tree.place + distance, distance));
        }
    }
    skiff_allgather_scattered_steps(schedule, team, tree.place, &blocks);
}

static inline bool is_scattered(skiff_span_t span, int ranks)
{
    return ucs_unlikely(span.size >= skiff_bcast_config.scatter_min_size) &&
           span.size >= (size_t)ranks && ranks > 2;
}

static void down_tree(skiff_schedule_t *schedule, const skiff_team_t *team, skiff_span_t span,
                      int root)
{
    unsigned radix = radix_for(span);
    unsigned end = team->size;

    if (team->own != root) {
        end = subtree_size(team, radix, root);
        skiff_bcast_recv(schedule, span);
    }
    if (end > radix) {
        subtrees_send(schedule, team, span, radix, end);
        end = radix;
    }
    for (unsigned distance = 1; distance < end; distance++) {
        skiff_bcast_send(schedule, rank_after(team, distance), span);
    }
}

static UCS_F_NOINLINE void by_host(skiff_schedule_t *schedule, const skiff_team_t *team,
                                   const skiff_hosts_t *hosts, skiff_span_t span, int root)
{
    skiff_tiers_t tiers = skiff_tiers(team, hosts, root);

    if (tiers.leads) {
        down_tree(schedule, &tiers.leaders, span, tiers.root_host);
    }
    down_tree(schedule, &tiers.local, span, tiers.local_root);
}

/* A message that is scattered ignores the hosts, so that all their ranks share the copying. */
void skiff_tree_bcast_steps(skiff_schedule_t *schedule, const skiff_team_t *team, skiff_span_t span,
                            int root)
{
    const skiff_hosts_t *hosts = skiff_team_hosts(schedule, team);

    if (is_scattered(span, team->size)) {
        scatter_allgather(schedule, team, span, root);
    } else if (hosts != NULL) {
        by_host(schedule, team, hosts, span, root);
    } else {
        down_tree(schedule, team, span, root);
    }
}

/* The tree has one level, so all other ranks are the root's children. */
static UCS_F_NOINLINE void flat_send(skiff_coll_t *call)
{
    for (int rank = call->schedule.comm->size; rank-- > 0;) {
        if (rank != call->root) {
            skiff_bcast_send(&call->schedule, rank, call->recv.first);
        }
    }
}

static UCS_F_NOINLINE void any_rank(skiff_coll_t *call)
{
    skiff_team_t team = skiff_team_of(call->schedule.comm);

    skiff_tree_bcast_steps(&call->schedule, &team, call->recv.first, call->root);
}

static inline bool has_one_level(const skiff_comm_t *comm, skiff_span_t span)
{
    return comm->size <= 2 || ((unsigned)comm->size <= radix_for(span) &&
                               !is_scattered(span, comm->size) && skiff_is_flat(comm));
}

/* A small team needs no arithmetic on its tree. */
void skiff_tree_bcast_all(skiff_coll_t *call)
{
    const skiff_comm_t *comm = call->schedule.comm;
    skiff_span_t span = call->recv.first;

    skiff_mpi_counters.tree_bcasts++;
    if (!has_one_level(comm, span)) {
        any_rank(call);
    } else if (comm->rank == call->root) {
        flat_send(call);
    } else {
        skiff_bcast_recv(&call->schedule, span);
    }
}
