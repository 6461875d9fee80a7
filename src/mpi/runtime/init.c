/* Starting and ending the library. */
#include "counters.h"
#include "launcher.h"
#include "mpi/coll/schedule.h"
#include "mpi/explain/mvapich.h"
#include "mpi/explain/report.h"
#include "mpi/explain/spelling.h"
#include "mpi/p2p/plain.h"
#include "plugin.h"
#include "settings.h"

#include <ucs/sys/math.h>

#include <pthread.h>

static bool initialized;
static bool finalized;
static int thread_level;
static pthread_t main_thread;

static int check_size(void)
{
    return skiff_job.size <= SKIFF_MAX_RANKS
               ? MPI_SUCCESS
               : skiff_error(MPI_ERR_OTHER, "a job has at most %d ranks, not %d", SKIFF_MAX_RANKS,
                             skiff_job.size);
}

/* The launcher comes up even after a bad variable, so that the error ends the whole job. */
static int join(void)
{
    int bad_variable;
    int error;

    skiff_plugin_load();
    bad_variable = skiff_mvapich_apply();
    error = skiff_launcher_init() ?: bad_variable ?: check_size();
    if (skiff_job.rank == 0) {
        skiff_mvapich_tell_ignored();
        if (skiff_plugin_component() != NULL) { /* or most real names would be unknown */
            skiff_spelling_check();
        }
    }
    return error;
}

/* It runs without the lock, since it decides whether there is one. */
static int start(int level)
{
    int error;

    if (initialized) {
        return skiff_error(MPI_ERR_OTHER, "MPI can be initialized only once");
    }
    thread_level =
        level < MPI_THREAD_SINGLE ? MPI_THREAD_SINGLE : ucs_min(level, MPI_THREAD_MULTIPLE);
    main_thread = pthread_self();
    skiff_threaded = thread_level == MPI_THREAD_MULTIPLE;
    error = join() ?: skiff_settings_read()
        ?: skiff_transport_init() ?: skiff_settings_compare() ?: skiff_plain_init();
    if (error == MPI_SUCCESS) {
        skiff_comms_init();
        initialized = true;
    } else {
        skiff_mvapich_tell_origins();
    }
    return error;
}

int PMPI_Init(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, start(MPI_THREAD_SINGLE));
}
SKIFF_MPI_ALIAS(Init);

int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    (void)argc;
    (void)argv;
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, start(required) ?: skiff_answer(provided, thread_level));
}
SKIFF_MPI_ALIAS(Init_thread);

/* The callbacks of attributes come first, while all of MPI still works. */
static int end(void)
{
    skiff_comm_t *world;
    int error = skiff_comm_get(MPI_COMM_WORLD, &world)
                    ?: skiff_attributes_clear(&skiff_comm_self.attributes, MPI_COMM_SELF)
                    ?: skiff_attributes_clear(&world->attributes, MPI_COMM_WORLD)
                    ?: skiff_transport_finalize();

    if (error != MPI_SUCCESS) {
        return error;
    }
    skiff_mpi_counters_log();
    skiff_schedules_finalize();
    skiff_requests_finalize();
    skiff_plain_finalize();
    skiff_comms_finalize();
    skiff_groups_finalize();
    skiff_ops_finalize();
    skiff_types_finalize();
    error = skiff_report();
    skiff_launcher_finalize();
    finalized = true;
    return error;
}

SKIFF_MPI_DEFINE(Finalize, (void), MPI_COMM_SELF, end());

/* Any thread may ask at any time, so these two take no lock. */
int PMPI_Initialized(int *flag)
{
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, skiff_answer(flag, initialized));
}
SKIFF_MPI_ALIAS(Initialized);

int PMPI_Finalized(int *flag)
{
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, skiff_answer(flag, finalized));
}
SKIFF_MPI_ALIAS(Finalized);

SKIFF_MPI_DEFINE(Query_thread, (int *provided), MPI_COMM_SELF,
                 skiff_answer(provided, thread_level));
SKIFF_MPI_DEFINE(Is_thread_main, (int *flag), MPI_COMM_SELF,
                 skiff_answer(flag, pthread_equal(pthread_self(), main_thread) != 0));

int PMPI_Abort(MPI_Comm comm, int errorcode)
{
    (void)comm;
    skiff_launcher_abort(errorcode, "MPI_Abort was called with the code %d", errorcode);
}
SKIFF_MPI_ALIAS(Abort);
