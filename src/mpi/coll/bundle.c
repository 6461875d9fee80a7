#include "bundle.h"

#include "coll.h"

typedef uint16_t length_t;

#define SKIFF_LARGE_MARK UINT16_MAX /* as a length */
#define SKIFF_MAX_RECORD (sizeof(length_t) + SKIFF_TREE_MAX_BLOCK)

_Static_assert(SKIFF_TREE_MAX_BLOCK < SKIFF_LARGE_MARK, "a length holds any small block");

/* What the stages of a call share. It lies in scratch memory. */
typedef struct skiff_bundle {
    skiff_route_t route;
    int root;
    int base;           /* the team's */
    bool has_own_block; /* the root is in the team */
    bool accepts_short; /* of the blocks. A bundle is shorter than its room in any case */
    const int *order;   /* the root's: the team's index for each place but its own */
    char *records;
} skiff_bundle_t;

static bool is_large(skiff_span_t block)
{
    return block.size > SKIFF_TREE_MAX_BLOCK;
}

static size_t record_size(skiff_span_t block)
{
    return sizeof(length_t) + (is_large(block) ? 0 : block.size);
}

/* Returns the end of the record. */
static char *record_write(char *record, skiff_span_t block)
{
    length_t length = is_large(block) ? SKIFF_LARGE_MARK : block.size;

    memcpy(record, &length, sizeof(length));
    skiff_copy(record + sizeof(length), block.data, record_size(block) - sizeof(length));
    return record + record_size(block);
}

/* Of a large block, the result tells only that it is large. */
static skiff_span_t record_read(char **record)
{
    length_t length;
    skiff_span_t block;

    memcpy(&length, *record, sizeof(length));
    block = (skiff_span_t){*record + sizeof(length), length};
    *record += record_size(block);
    return block;
}

static skiff_span_t records_span(char *first, int count)
{
    char *end = first;

    while (count-- > 0) {
        record_read(&end);
    }
    return (skiff_span_t){first, end - first};
}

static void route_find(skiff_bundle_t *bundle, skiff_schedule_t *schedule, const skiff_team_t *team)
{
    const skiff_hosts_t *hosts = skiff_team_hosts(schedule, team);
    int top = bundle->has_own_block ? bundle->root - team->base : 0;
    skiff_route_t *route = &bundle->route;

    if (schedule->comm->rank != bundle->root) {
        skiff_route_init(route, team, hosts, top);
        route->parent = route->parent != MPI_PROC_NULL ? route->parent : bundle->root;
        return;
    }
    bundle->order = skiff_route_order(schedule, team, hosts, top);
    if (!bundle->has_own_block) {
        *route = (skiff_route_t){MPI_PROC_NULL, 1 + team->size, 1, {{team->base, 1, team->size}}};
    } else if (bundle->order != NULL) {
        skiff_route_init(route, team, hosts, top);
        bundle->order++;
    }
}

/* Sets call->bundle, with room for a record at each place. Returns NULL after an error. */
static skiff_bundle_t *bundle_open(skiff_coll_t *call, const skiff_team_t *team, int root)
{
    skiff_schedule_t *schedule = &call->schedule;
    skiff_bundle_t *bundle =
        (skiff_bundle_t *)skiff_schedule_scratch(schedule, sizeof(*bundle)).data;

    if (bundle == NULL) {
        return NULL;
    }
    bundle->root = root;
    bundle->base = team->base;
    bundle->has_own_block = root >= team->base && root < team->base + team->size;
    bundle->accepts_short = schedule->accepts_short;
    route_find(bundle, schedule, team);
    if (schedule->error != MPI_SUCCESS) {
        return NULL;
    }
    bundle->records = skiff_schedule_scratch(schedule, bundle->route.count * SKIFF_MAX_RECORD).data;
    call->bundle = bundle;
    return bundle->records != NULL ? bundle : NULL;
}

static skiff_span_t room_of(const skiff_bundle_t *bundle, int first, int count)
{
    return (skiff_span_t){bundle->records + first * SKIFF_MAX_RECORD, count * SKIFF_MAX_RECORD};
}

void skiff_bundles_collect(skiff_coll_t *call, const skiff_team_t *team, int root)
{
    const skiff_bundle_t *bundle = bundle_open(call, team, root);

    call->schedule.accepts_short = true;
    for (int i = 0; bundle != NULL && i < bundle->route.branch_count; i++) {
        const skiff_branch_t *branch = &bundle->route.branches[i];

        skiff_schedule_irecv(&call->schedule, branch->rank,
                             room_of(bundle, branch->first, branch->count));
    }
}

/* Moves the children's bundles together, from that address on. Returns their end. */
static char *bundles_join(const skiff_bundle_t *bundle, char *end)
{
    for (int i = 0; i < bundle->route.branch_count; i++) {
        const skiff_branch_t *branch = &bundle->route.branches[i];
        skiff_span_t records = records_span(room_of(bundle, branch->first, 0).data, branch->count);

        memmove(end, records.data, records.size);
        end += records.size;
    }
    return end;
}

void skiff_bundle_pass_up(skiff_coll_t *call)
{
    const skiff_bundle_t *bundle = call->bundle;
    char *end = bundles_join(bundle, record_write(bundle->records, call->send.first));

    call->schedule.accepts_short = bundle->accepts_short;
    skiff_schedule_send(&call->schedule, bundle->route.parent,
                        (skiff_span_t){bundle->records, end - bundle->records});
}

void skiff_bundle_send_large(skiff_coll_t *call, int root)
{
    if (is_large(call->send.first)) {
        skiff_schedule_send(&call->schedule, root, call->send.first);
    }
}

/* The root's counts may be too large, so only the records tell which blocks are still to come. */
void skiff_bundles_unpack(skiff_coll_t *call)
{
    skiff_schedule_t *schedule = &call->schedule;
    const skiff_bundle_t *bundle = call->bundle;

    schedule->accepts_short = bundle->accepts_short;
    for (int i = 0; i < bundle->route.branch_count; i++) {
        const skiff_branch_t *branch = &bundle->route.branches[i];
        char *record = room_of(bundle, branch->first, 0).data;

        for (int place = branch->first; place < branch->first + branch->count; place++) {
            int index = bundle->order[place - 1];
            skiff_span_t block = record_read(&record);

            if (is_large(block)) {
                skiff_schedule_irecv(schedule, bundle->base + index,
                                     skiff_side_block(&call->recv, index));
            } else {
                skiff_schedule_copy(schedule, skiff_side_block(&call->recv, index), block);
            }
        }
    }
}

static void gather_end(skiff_schedule_t *schedule)
{
    skiff_coll_t *call = (skiff_coll_t *)schedule;
    const skiff_bundle_t *bundle = call->bundle;

    if (schedule->comm->rank != bundle->root) {
        skiff_bundle_pass_up(call);
        skiff_bundle_send_large(call, bundle->root);
        return;
    }
    skiff_bundles_unpack(call);
    if (bundle->has_own_block && !call->in_place) {
        skiff_schedule_copy(schedule, skiff_side_block(&call->recv, call->root), call->send.first);
    }
}

void skiff_bundled_gather(skiff_coll_t *call, const skiff_team_t *team, int root)
{
    skiff_bundles_collect(call, team, root);
    skiff_schedule_then(&call->schedule, gather_end);
}

/* The records are those of the places behind this rank's own. */
static void bundles_pass_down(skiff_schedule_t *schedule, const skiff_route_t *route, char *records)
{
    skiff_span_t bundles[ucs_static_array_size(route->branches)];
    int count = 0;

    for (; count < route->branch_count; count++) {
        bundles[count] = records_span(records, route->branches[count].count);
        records += bundles[count].size;
    }
    while (count-- > 0) {
        skiff_schedule_send(schedule, route->branches[count].rank, bundles[count]);
    }
}

static void scatter_from_root(skiff_coll_t *call, const skiff_bundle_t *bundle)
{
    skiff_schedule_t *schedule = &call->schedule;
    char *end = bundle->records;
    int sent = 0;

    for (int i = 0; i < bundle->route.count - 1; i++) {
        end = record_write(end, skiff_side_block(&call->send, bundle->order[i]));
    }
    bundles_pass_down(schedule, &bundle->route, bundle->records);
    for (int i = 0; i < bundle->route.count - 1; i++) {
        skiff_span_t block = skiff_side_block(&call->send, bundle->order[i]);

        if (is_large(block)) {
            skiff_schedule_send(schedule, bundle->base + bundle->order[i], block);
            if (++sent % SKIFF_MAX_IN_FLIGHT == 0) {
                skiff_schedule_wait(schedule);
            }
        }
    }
    if (bundle->has_own_block && !call->in_place) {
        skiff_schedule_copy(schedule, call->recv.first, skiff_side_block(&call->send, call->root));
    }
}

/* The children come first, so that they are served even if this rank's block does not fit. */
static void scatter_end(skiff_schedule_t *schedule)
{
    skiff_coll_t *call = (skiff_coll_t *)schedule;
    const skiff_bundle_t *bundle = call->bundle;
    char *records = bundle->records;
    skiff_span_t own = record_read(&records);

    schedule->accepts_short = bundle->accepts_short;
    bundles_pass_down(schedule, &bundle->route, records);
    if (is_large(own)) {
        skiff_schedule_recv(schedule, bundle->root, call->recv.first);
    } else {
        skiff_schedule_copy(schedule, call->recv.first, own);
    }
}

void skiff_bundled_scatter(skiff_coll_t *call, const skiff_team_t *team, int root)
{
    skiff_schedule_t *schedule = &call->schedule;
    const skiff_bundle_t *bundle = bundle_open(call, team, root);

    if (bundle == NULL) {
        return;
    }
    if (schedule->comm->rank == root) {
        scatter_from_root(call, bundle);
        return;
    }
    schedule->accepts_short = true;
    skiff_schedule_recv(schedule, bundle->route.parent, room_of(bundle, 0, bundle->route.count));
    skiff_schedule_then(schedule, scatter_end);
}
