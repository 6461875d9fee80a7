#include "init.h"

#include "mpi/base/counters.h"
#include "mpi/base/lock.h"
#include "mpi/base/settings.h"
#include "mpi/coll/mcast/channel.h"
#include "mpi/coll/pace.h"
#include "mpi/explain/mvapich.h"
#include "mpi/explain/report.h"
#include "mpi/explain/spelling.h"
#include "mpi/explain/tcp.h"
#include "mpi/launch/launcher.h"
#include "mpi/launch/same_settings.h"
#include "mpi/net/blocking.h"
#include "mpi/net/plugin.h"
#include "mpi/rma/create.h"
#include "mpi/rma/serve.h"

#include <string.h>

skiff_process_t skiff_process;

/* The launcher comes up even after a bad variable, so that the error ends the whole job. */
static int job_join(void)
{
    int bad_variable;
    int error;

    skiff_plugin_load();
    bad_variable = skiff_mvapich_apply();
    error = skiff_launcher_init();
    if (skiff_job.rank == 0) {
        skiff_mvapich_tell_ignored();
        if (skiff_plugin_is_loaded()) { /* or most real names would be unknown */
            skiff_spelling_check();
        }
    }
    if (error == MPI_SUCCESS && skiff_job.size > SKIFF_MAX_RANKS) {
        return skiff_error(MPI_ERR_OTHER, "a job has at most %d ranks, not %d", SKIFF_MAX_RANKS,
                           skiff_job.size);
    }
    return error != MPI_SUCCESS ? error : bad_variable;
}

static void lane_observe(int rank, unsigned lane, const char *transport, const char *device)
{
    skiff_report_lane(transport, device);
    if (lane == 0 && rank != skiff_job.rank && strcmp(transport, "tcp") == 0) {
        skiff_tcp_used(rank);
    }
}

static int addresses_exchange(void)
{
    int error = skiff_endpoints_init(lane_observe);

    if (error == MPI_SUCCESS) {
        error = skiff_tcp_check_transports();
    }
    return error == MPI_SUCCESS ? skiff_launcher_exchange(skiff_net_progress) : error;
}

/* A collective on MPI_COMM_SELF sends nothing, so its envelopes are free. */
static void ranks_meet(void)
{
    skiff_tcp_meet(skiff_comm_self.context | SKIFF_COLLECTIVE_BIT);
}

static int world_open(void)
{
    bool must_meet;
    int error = skiff_tcp_needs_meeting(&must_meet);

    if (error != MPI_SUCCESS) {
        return error;
    }
    skiff_comms_init();
    if (must_meet) {
        ranks_meet();
    }
    return MPI_SUCCESS;
}

int skiff_init(int required, int *provided)
{
    static int (*const steps[])(void) = {
        job_join,           skiff_settings_read,    skiff_settings_publish,
        skiff_net_open,     skiff_blocking_init,    skiff_requests_init,
        addresses_exchange, skiff_settings_compare, world_open};

    if (skiff_process.initialized) {
        return skiff_error(MPI_ERR_OTHER, "MPI can be initialized only once");
    }
    skiff_process.thread_level =
        required < MPI_THREAD_SINGLE ? MPI_THREAD_SINGLE : ucs_min(required, MPI_THREAD_MULTIPLE);
    skiff_process.main_thread = pthread_self();
    for (size_t i = 0; i < ucs_static_array_size(steps); i++) {
        int error = steps[i]();

        if (error != MPI_SUCCESS) {
            skiff_mvapich_tell_origins();
            return error;
        }
    }
    skiff_threaded = skiff_process.thread_level == MPI_THREAD_MULTIPLE;
    skiff_process.unlocked_comms = skiff_threaded ? 0 : SKIFF_MAX_COMMS;
    skiff_process.initialized = true;
    *provided = skiff_process.thread_level;
    return MPI_SUCCESS;
}

/*
 * After the meeting, no rank needs another message. After the first fence, none is in flight. After
 * the second, no rank needs another's progress to close its endpoints.
 */
static int network_leave(void)
{
    int error;

    skiff_serve_quiesce();
    ranks_meet();
    skiff_schedules_stop();
    skiff_endpoints_flush();
    error = skiff_launcher_fence(skiff_net_progress);
    if (error != MPI_SUCCESS) {
        return error;
    }
    skiff_windows_finalize();
    skiff_rma_disconnect();
    skiff_endpoints_close();
    error = skiff_launcher_fence(skiff_net_progress);
    skiff_checkpoints_discard();
    skiff_rma_close();
    skiff_net_close();
    return error;
}

/* Each step may release objects of the kinds behind it. */
static void objects_free(void)
{
    skiff_schedules_finalize();
    skiff_comms_drop_all();
    skiff_requests_finalize();
    skiff_comms_finalize();
    skiff_channels_finalize();
    skiff_groups_finalize();
    skiff_ops_finalize();
    skiff_types_finalize();
    skiff_scratch_finalize();
    skiff_blocking_finalize();
}

/* The callbacks of attributes come first, while all of MPI still works. */
int skiff_finalize(void)
{
    int error = skiff_attributes_clear(&skiff_comm_self.attributes, MPI_COMM_SELF);

    if (error == MPI_SUCCESS) {
        error = skiff_attributes_clear(&skiff_comm_world.attributes, MPI_COMM_WORLD);
    }
    if (error == MPI_SUCCESS) {
        error = network_leave();
    }
    if (error != MPI_SUCCESS) {
        return error;
    }
    objects_free();
    skiff_mpi_counters_log();
    error = skiff_report();
    skiff_launcher_finalize();
    skiff_process.finalized = true;
    return error;
}
