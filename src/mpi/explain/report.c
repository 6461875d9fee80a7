#include "report.h"

#include "common/catalog.h"
#include "common/counters.h"
#include "conf_files.h"
#include "mpi/base/counters.h"
#include "mpi/base/settings.h"
#include "mpi/launch/launcher.h"
#include "mpi/launch/reduce.h"
#include "mpi/net/multicast.h"
#include "mpi/net/plugin.h"
#include "mpi/net/worker.h"

#include <ucs/datastruct/string_set.h>
#include <ucs/sys/math.h>

#include <dlfcn.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#define SKIFF_REPORT_KEY   "skiff.report"
#define SKIFF_REPORT_LANES 16 /* kinds of them that are listed */

typedef struct {
    struct counts {
        skiff_counters_t hybrid; /* its engines count under the next two */
        skiff_counters_t rc;
        skiff_counters_t ud;
        skiff_counters_t mc;
        skiff_mpi_counters_t mpi;
    } counts;
    unsigned lane_count;
    struct lane {
        char name[UCT_TL_NAME_MAX + UCT_DEVICE_NAME_MAX + sizeof(" on ")];
        unsigned ranks;
    } lanes[SKIFF_REPORT_LANES];
} tally_t;

static tally_t tally;

static struct lane *lane_of(tally_t *sum, const char *name)
{
    struct lane *lane = sum->lanes;

    while (lane < sum->lanes + sum->lane_count && strcmp(lane->name, name) != 0) {
        lane++;
    }
    if (lane == sum->lanes + SKIFF_REPORT_LANES) {
        lane--;
        name = "others";
    } else if (lane == sum->lanes + sum->lane_count) {
        sum->lane_count++;
    }
    snprintf(lane->name, sizeof(lane->name), "%s", name);
    return lane;
}

void skiff_report_lane(const char *transport, const char *device)
{
    struct lane named;

    snprintf(named.name, sizeof(named.name), "%s on %s", transport, device);
    lane_of(&tally, named.name)->ranks = 1;
}

static void tally_add(void *total, const void *part)
{
    const tally_t *other = part;
    tally_t *sum = total;
    uint64_t most_qps = ucs_max(sum->counts.hybrid.most_qps, other->counts.hybrid.most_qps);

    skiff_counters_add(&sum->counts, &other->counts, sizeof(sum->counts));
    sum->counts.hybrid.most_qps = most_qps;
    for (unsigned i = 0; i < other->lane_count; i++) {
        lane_of(sum, other->lanes[i].name)->ranks += other->lanes[i].ranks;
    }
}

typedef struct {
    uint64_t count;
    const char *what;
} item_t;

/* Items of none are left out, unless all is set. */
static void append_items(ucs_string_buffer_t *text, const char *title, const item_t *items,
                         bool all)
{
    const char *separator = "";

    ucs_string_buffer_appendf(text, "  %-15s", title);
    for (; items->what != NULL; items++) {
        if (all || items->count != 0) {
            ucs_string_buffer_appendf(text, "%s%" PRIu64 " %s", separator, items->count,
                                      items->what);
            separator = ", ";
        }
    }
    ucs_string_buffer_appendf(text, "%s\n", *separator == '\0' ? "none" : "");
}

#define LINE(title, all, ...) append_items(text, title, (item_t[]){__VA_ARGS__, {0}}, all)

/* Only Skiff's transports count their messages. */
static void append_messages(ucs_string_buffer_t *text, const struct counts *counts)
{
    const skiff_counters_t *rc = &counts->rc;
    uint64_t rdma = rc->puts + rc->gets + rc->atomics;
    const char *title = "messages:";
    bool has_others = false;

    for (unsigned i = 0; i < tally.lane_count; i++) {
        has_others |= strncmp(tally.lanes[i].name, "skiff", strlen("skiff")) != 0;
    }
    if (rc->ring_sent + rc->send_sent + rdma + counts->ud.send_sent + counts->mc.send_sent != 0) {
        LINE(title, true, {rc->ring_sent, "ring"}, {rc->send_sent, "send/receive"}, {rdma, "RDMA"},
             {counts->ud.send_sent, "UD"}, {counts->mc.send_sent, "multicast"});
        if (has_others) {
            ucs_string_buffer_appendf(text, "  %-15s%s\n", "",
                                      "those on UCX's own transports are not counted");
        }
    } else {
        ucs_string_buffer_appendf(
            text, "  %-15s%s\n", title,
            has_others ? "all on UCX's own transports, which do not count them" : "none");
    }
}

/* On a port that has only RC or only UD, the hybrid has no choice to tell of. */
static void append_paths(ucs_string_buffer_t *text, const skiff_counters_t *hybrid)
{
    if (hybrid->ud_peers + hybrid->rc_peers + hybrid->ring_peers == 0) {
        return;
    }
    LINE("peers:", true, {hybrid->ud_peers, "on UD"}, {hybrid->rc_peers, "on RC"},
         {hybrid->ring_peers, "on RC with a ring"});
    LINE("path changes:", true, {hybrid->promotions, "promotions"},
         {hybrid->demotions, "demotions"},
         {hybrid->most_qps, hybrid->most_qps == 1 ? "queue pair at most on a rank"
                                                  : "queue pairs at most on a rank"});
    if (hybrid->ud_rma != 0) {
        LINE("RDMA over UD:", true, {hybrid->ud_rma, "puts, gets and atomics"});
    }
}

static void append_counts(ucs_string_buffer_t *text, const struct counts *counts)
{
    const skiff_counters_t *rc = &counts->rc;

    append_paths(text, &counts->hybrid);
    LINE("queue pairs:", false, {rc->connections - rc->rdmacm_connections, "connected over UD"},
         {rc->rdmacm_connections, "connected through RDMA-CM"});
    LINE("posting:", false, {rc->direct_connections, "queue pairs directly (mlx5)"},
         {rc->connections - rc->direct_connections, "queue pairs through verbs"});
    append_messages(text, counts);
    LINE("ring bypassed:", false, {rc->ring_off, "as it is turned off"},
         {rc->ring_absent, "with no ring granted"}, {rc->ring_too_long, "as too long"},
         {rc->ring_full, "as it was full"}, {rc->ring_behind_put, "behind a put"});
    LINE("broadcasts:", false, {counts->mpi.mcast_bcasts, "calls by multicast"},
         {counts->mpi.tree_bcasts, "calls by tree"});
    LINE("resent:", false, {rc->handshake_resends, "handshake packets"},
         {counts->ud.ud_resent, "UD packets"},
         {counts->mpi.chunks_repaired, "multicast chunks repaired"});
}

typedef struct {
    const char *name;
    const char *value;
    bool found;
} search_t;

static void match_line(const skiff_conf_line_t *line, void *arg)
{
    search_t *search = arg;

    search->found |= line->is_users && strcmp(line->name, search->name) == 0 &&
                     strcmp(line->value, search->value) == 0;
}

/* UCX comes with a ucx.conf of its own, which changes settings for some processors. */
static bool is_set_by_user(const char *name, const char *value)
{
    search_t search = {name, value, getenv(name) != NULL};

    if (!search.found) {
        skiff_conf_files_visit(match_line, &search);
    }
    return search.found;
}

/* The environment module names the folder beside this library, where it looks in any case. */
static bool is_own_plugin_folder(const char *name, const char *value)
{
    char library[PATH_MAX];
    char folder[PATH_MAX];
    Dl_info info;

    return strcmp(name, "UCX_PLUGIN_PATH") == 0 && dladdr((void *)skiff_report, &info) != 0 &&
           realpath(info.dli_fname, library) != NULL && realpath(value, folder) != NULL &&
           strcmp(strrchr(folder, '/'), "/ucx") == 0 &&
           strcmp(dirname(folder), dirname(library)) == 0;
}

static void note_if_changed(const char *name, const ucs_config_field_t *field, void *changed)
{
    skiff_text_t given = skiff_setting_given(name);
    bool differs = strcmp(skiff_setting_normalize(field, given.text).text,
                          skiff_setting_normalize(field, "").text) != 0;

    if (differs && is_set_by_user(name, given.text) && !is_own_plugin_folder(name, given.text)) {
        ucs_string_set_addf(changed, "%s=%s", name, given.text);
    }
}

static void print(void)
{
    ucs_string_buffer_t text = UCS_STRING_BUFFER_INITIALIZER;
    ucs_string_set_t changed;

    ucs_string_buffer_appendf(&text, "skiff: report of %d rank%s\n  %-15s%s", skiff_job.size,
                              skiff_job.size == 1 ? "" : "s",
                              "transports:", tally.lane_count == 0 ? "none" : "");
    for (unsigned i = 0; i < tally.lane_count; i++) {
        ucs_string_buffer_appendf(&text, "%s%s (%u rank%s)", i != 0 ? ", " : "",
                                  tally.lanes[i].name, tally.lanes[i].ranks,
                                  tally.lanes[i].ranks == 1 ? "" : "s");
    }
    ucs_string_buffer_appendf(&text, "\n");
    append_counts(&text, &tally.counts);

    ucs_string_set_init(&changed);
    skiff_catalog_visit(UCS_DEFAULT_ENV_PREFIX, note_if_changed, &changed);
    ucs_string_buffer_appendf(&text, "  %-15s", "settings:");
    ucs_string_set_print_sorted(&changed, &text, " ");
    ucs_string_set_cleanup(&changed);

    fflush(stdout);
    fprintf(stderr, "%s\n", ucs_string_buffer_cstr(&text));
    ucs_string_buffer_cleanup(&text);
}

int skiff_report(void)
{
    int error;

    if (!skiff_job_config.report) {
        return MPI_SUCCESS;
    }
    tally.counts = (struct counts){
        skiff_plugin_counters("skiff"), skiff_plugin_counters("skiff_rc"),
        skiff_plugin_counters("skiff_ud"), skiff_plugin_counters("skiff_mc"), skiff_mpi_counters};
    if (skiff_mpi_counters.mcast_bcasts != 0 && tally.counts.mc.mc_joins != 0) {
        skiff_report_lane("skiff_mc", skiff_multicast_port());
    }
    error = skiff_launcher_reduce(SKIFF_REPORT_KEY, &tally, sizeof(tally), tally_add);
    if (error == MPI_SUCCESS && skiff_job.rank == 0) {
        print();
    }
    return error;
}
