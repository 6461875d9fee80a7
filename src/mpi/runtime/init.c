/* Starting and ending the library, and what it says about itself. */
#include "counters.h"
#include "launcher.h"
#include "mpi/coll/schedule.h"
#include "mpi/comm/comm.h"
#include "mpi/datatype/datatype.h"
#include "mpi/p2p/request.h"
#include "settings.h"
#include "transport.h"

#include <limits.h>
#include <time.h>
#include <unistd.h>

static bool initialized;
static bool finalized;

static int start(bool threaded)
{
    int error;

    if (initialized) {
        return skiff_error(MPI_ERR_OTHER, "MPI can be initialized only once");
    }
    skiff_threaded = threaded;
    error = skiff_launcher_init();
    if (error == MPI_SUCCESS && skiff_job.size > SKIFF_MAX_RANKS) {
        error = skiff_error(MPI_ERR_OTHER, "a job has at most %d ranks, not %d", SKIFF_MAX_RANKS,
                            skiff_job.size);
    }
    if (error == MPI_SUCCESS && (error = skiff_settings_read()) == MPI_SUCCESS &&
        (error = skiff_transport_init()) == MPI_SUCCESS &&
        (error = skiff_settings_compare()) == MPI_SUCCESS &&
        (error = skiff_requests_init()) == MPI_SUCCESS) {
        skiff_comms_init();
        initialized = true;
    }
    return error;
}

int PMPI_Init(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, start(false));
}
SKIFF_MPI_ALIAS(Init);

int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    int error = skiff_check_pointer(provided, "provided");

    (void)argc;
    (void)argv;
    if (error == MPI_SUCCESS) {
        *provided = required < MPI_THREAD_MULTIPLE ? required : MPI_THREAD_MULTIPLE;
        error = start(*provided == MPI_THREAD_MULTIPLE);
    }
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, error);
}
SKIFF_MPI_ALIAS(Init_thread);

int PMPI_Finalize(void)
{
    SKIFF_MPI_ENTER;
    skiff_comm_t *world;
    int error = skiff_comm_get(MPI_COMM_WORLD, &world);

    if (error == MPI_SUCCESS && (error = skiff_transport_finalize()) == MPI_SUCCESS) {
        skiff_mpi_counters_log();
        skiff_schedules_finalize();
        skiff_requests_finalize();
        skiff_types_finalize();
        skiff_comms_finalize();
        skiff_launcher_finalize();
        finalized = true;
    }
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, error);
}
SKIFF_MPI_ALIAS(Finalize);

static int flag_return(bool value, int *flag)
{
    int error = skiff_check_pointer(flag, "flag");

    if (error == MPI_SUCCESS) {
        *flag = value;
    }
    return error;
}

int PMPI_Initialized(int *flag)
{
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, flag_return(initialized, flag));
}
SKIFF_MPI_ALIAS(Initialized);

int PMPI_Finalized(int *flag)
{
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, flag_return(finalized, flag));
}
SKIFF_MPI_ALIAS(Finalized);

int PMPI_Abort(MPI_Comm comm, int errorcode)
{
    (void)comm;
    skiff_launcher_abort(errorcode, "MPI_Abort was called with the code %d", errorcode);
}
SKIFF_MPI_ALIAS(Abort);

int PMPI_Get_library_version(char *version, int *resultlen)
{
    return SKIFF_MPI_RESULT(MPI_COMM_SELF, skiff_string_return("Skiff " PACKAGE_VERSION,
                                                               MPI_MAX_LIBRARY_VERSION_STRING,
                                                               version, resultlen));
}
SKIFF_MPI_ALIAS(Get_library_version);

int PMPI_Get_processor_name(char *name, int *resultlen)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, HOST_NAME_MAX);
    return SKIFF_MPI_RESULT(MPI_COMM_SELF,
                            skiff_string_return(host, MPI_MAX_PROCESSOR_NAME, name, resultlen));
}
SKIFF_MPI_ALIAS(Get_processor_name);

double PMPI_Wtime(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
SKIFF_MPI_ALIAS(Wtime);
