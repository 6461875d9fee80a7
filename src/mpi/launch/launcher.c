#include "launcher.h"

#include "common/catalog.h"
#include "common/job_settings.h"
#include "common/setting_types.h"
#include "mpi/base/codes.h"
#include "roll_call.h"

#include <pmix.h>

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SKIFF_FENCE_NAP_USEC   200
#define SKIFF_ABORT_NAP_USEC   200000
#define SKIFF_ABORT_WAIT_SEC   2
#define SKIFF_SLURM_TREE_WIDTH 128 /* the largest that is allowed for; its default is 50 */
#define SKIFF_FENCE_OPEN       1   /* not a PMIx status: those are 0 or negative */

skiff_job_t skiff_job = {.rank = 0, .size = 1, .local_size = 1};

static pmix_proc_t self;
static bool launched;
static bool has_fenced;

static int check_pmix(pmix_status_t status, const char *action)
{
    return status == PMIX_SUCCESS
               ? MPI_SUCCESS
               : skiff_error(MPI_ERR_OTHER, "cannot %s through PMIx (%s); see the launcher's log",
                             action, PMIx_Error_string(status));
}

static pmix_status_t get(pmix_rank_t rank, const char *key, pmix_value_t **value)
{
    pmix_proc_t proc = self;

    proc.rank = rank;
    return PMIx_Get(&proc, key, NULL, 0, value);
}

static int get_number(pmix_rank_t rank, const char *key, int *number)
{
    pmix_value_t *value;
    int error = check_pmix(get(rank, key, &value), "learn the layout of the job");

    if (error == MPI_SUCCESS) {
        *number = (int)value->data.uint32;
        PMIX_VALUE_RELEASE(value);
    }
    return error;
}

/* Under another kind of launcher, each rank would take itself for a whole job. */
static int check_alone(void)
{
    static const char *const sizes[] = {"PMI_SIZE", "MPIRUN_NPROCS", "SLURM_STEP_NUM_TASKS"};

    for (size_t i = 0; i < ucs_static_array_size(sizes); i++) {
        const char *size = getenv(sizes[i]);

        if (size != NULL && strtol(size, NULL, 10) > 1) {
            return skiff_error(MPI_ERR_OTHER,
                               "%s is %s, but the launcher does not speak PMIx: start the job with "
                               "prterun, or with 'srun --mpi=pmix'",
                               sizes[i], size);
        }
    }
    return MPI_SUCCESS;
}

int skiff_launcher_init(void)
{
    int error;

    if (getenv("PMIX_NAMESPACE") == NULL) {
        return check_alone();
    }
    error = check_pmix(PMIx_Init(&self, NULL, 0), "reach the launcher");
    if (error != MPI_SUCCESS) {
        return error;
    }
    launched = true;
    skiff_job.rank = (int)self.rank;
    get_number(self.rank, PMIX_APPNUM, &skiff_job.application); /* a launcher need not say */
    error = get_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, &skiff_job.size);
    if (error != MPI_SUCCESS) {
        return error;
    }
    return get_number(PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE, &skiff_job.local_size);
}

int skiff_launcher_node(int *node)
{
    *node = 0;
    return launched ? get_number(self.rank, PMIX_NODEID, node) : MPI_SUCCESS;
}

void skiff_launcher_finalize(void)
{
    if (launched) {
        PMIx_Finalize(NULL, 0);
        launched = false;
    }
}

int skiff_launcher_publish_to(skiff_audience_t audience, const char *key, const void *data,
                              size_t length)
{
    static const pmix_scope_t scopes[] = {[SKIFF_ALL_HOSTS] = PMIX_GLOBAL,
                                          [SKIFF_THIS_HOST] = PMIX_LOCAL,
                                          [SKIFF_OTHER_HOSTS] = PMIX_REMOTE};
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)data, length}};

    if (!launched) {
        return MPI_SUCCESS;
    }
    return check_pmix(PMIx_Put(scopes[audience], key, &value), "publish this rank's data");
}

int skiff_launcher_publish(const char *key, const void *data, size_t length)
{
    return skiff_launcher_publish_to(SKIFF_ALL_HOSTS, key, data, length);
}

int skiff_launcher_lookup(int rank, const char *key, void **data, size_t *length)
{
    pmix_value_t *value;
    int error = check_pmix(get(rank, key, &value), "look up a rank's data");

    while (error == MPI_SUCCESS && value->type == PMIX_BOOL) {
        pause(); /* that rank has failed in MPI_Init, and is about to end the job */
    }
    if (error == MPI_SUCCESS) {
        *data = value->data.bo.bytes;
        *length = value->data.bo.size;
        value->data.bo = (pmix_byte_object_t){0};
        PMIX_VALUE_RELEASE(value);
    }
    return error;
}

skiff_host_t skiff_launcher_host(int rank)
{
    skiff_host_t host = {"an unknown host"};
    pmix_value_t *value;

    if (!launched) {
        gethostname(host.name, HOST_NAME_MAX);
    } else if (get(rank, PMIX_HOSTNAME, &value) == PMIX_SUCCESS) {
        snprintf(host.name, sizeof(host.name), "%s", value->data.string);
        PMIX_VALUE_RELEASE(value);
    }
    return host;
}

/* Runs on PMIx's thread. */
static void fence_done(pmix_status_t status, void *result)
{
    atomic_store((atomic_int *)result, status);
}

/* Commits what this rank has published, and enters the fence. */
static pmix_status_t fence_open(bool share, atomic_int *result)
{
    static pmix_info_t collect = {.key = PMIX_COLLECT_DATA, .value.type = PMIX_BOOL};
    pmix_status_t status;

    status = !has_fenced && skiff_roll_call_is_needed() ? skiff_roll_call(&self) : PMIx_Commit();
    if (status != PMIX_SUCCESS) {
        return status;
    }
    collect.value.data.flag = share;
    return PMIx_Fence_nb(NULL, 0, &collect, 1, fence_done, result);
}

static int fence(bool share, unsigned (*work)(void))
{
    atomic_int result = SKIFF_FENCE_OPEN;
    pmix_status_t status = launched ? fence_open(share, &result) : PMIX_OPERATION_SUCCEEDED;

    has_fenced = true;
    if (status == PMIX_SUCCESS) {
        while ((status = result) == SKIFF_FENCE_OPEN) {
            if (work == NULL || work() == 0) { /* the launcher's threads need the core */
                usleep(SKIFF_FENCE_NAP_USEC);
            }
        }
    }
    if (status == PMIX_ERR_INVALID_ARG) {
        return skiff_error(MPI_ERR_OTHER, "the ranks have asked PMIx for different fences: set the "
                                          "same UCX_SKIFF_COLLECT_MAX_RANKS everywhere");
    }
    return check_pmix(status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status,
                      "wait for the other ranks");
}

/*
 * In Slurm 22.05, a fence without data does not wait for other hosts if the job has fewer of them
 * than TreeWidth. One that collects takes Slurm's ring and does wait, and in so small a job it
 * costs little. SLURM_PMIX_FENCE chooses the algorithm whatever is collected.
 */
static bool fence_needs_data(void)
{
    const char *hosts = getenv("SLURM_STEP_NUM_NODES");

    return skiff_roll_call_is_needed() && getenv("SLURM_PMIX_FENCE") == NULL && hosts != NULL &&
           strtol(hosts, NULL, 10) < SKIFF_SLURM_TREE_WIDTH;
}

int skiff_launcher_fence(unsigned (*work)(void))
{
    return fence(fence_needs_data(), work);
}

/* A rank that has failed before it could read its settings must still ask for the same fence. */
int skiff_launcher_exchange(unsigned (*work)(void))
{
    size_t most;

    if (!skiff_parse_size(skiff_setting_given("UCX_SKIFF_COLLECT_MAX_RANKS").text, &most)) {
        most = SKIFF_COLLECT_MAX_RANKS;
    }
    return fence((size_t)skiff_job.size <= most, work);
}

/*
 * If several ranks end while a fence is open, PMIx's server completes that fence more than once,
 * and the launcher crashes. So a rank that fails in MPI_Init first joins the others' fence. No
 * later one opens until all ranks have met in MPI_Finalize. The rank leaves a mark under each key,
 * or another's look-up would stay open in the launcher.
 */
static void exchange_as_failed(void)
{
    static const char *const keys[] = {SKIFF_ADDRESS_KEY, SKIFF_SETTINGS_KEY,
                                       SKIFF_TCP_MEETING_KEY};
    pmix_value_t failed = {.type = PMIX_BOOL, .data.flag = true};

    for (size_t i = 0; i < ucs_static_array_size(keys); i++) {
        PMIx_Put(PMIX_GLOBAL, keys[i], &failed);
    }
    skiff_launcher_exchange(NULL);
}

/*
 * prterun may hang if it ends a rank that waits for a look-up on another host, so those get a
 * moment to finish. It may also hang if this rank exits while the daemons are ending the job.
 */
static void job_abort(int status, const char *line)
{
    if (!has_fenced) {
        exchange_as_failed();
    }
    if (skiff_job_spans_hosts()) {
        usleep(SKIFF_ABORT_NAP_USEC);
    }
    if (PMIx_Abort(status, line, NULL, 0) == PMIX_SUCCESS && skiff_job_spans_hosts()) {
        sleep(SKIFF_ABORT_WAIT_SEC);
    }
}

void skiff_launcher_abort(int status, const char *format, ...)
{
    char line[2 * MPI_MAX_ERROR_STRING];
    va_list args;

    va_start(args, format);
    vsnprintf(line, sizeof(line), format, args);
    va_end(args);
    fprintf(stderr, "skiff: rank %d: %s\n", skiff_job.rank, line);
    fflush(NULL);

    /* A status such as 256 must not pass for success. */
    status = status != 0 && status % 256 == 0 ? EXIT_FAILURE : status;
    if (launched) {
        job_abort(status, line);
    }
    _exit(status);
}

void skiff_launcher_fail(int error, const char *function)
{
    const char *text = skiff_code_text(error);

    skiff_launcher_abort(error, "%s (%s)", skiff_error_publish(error, function),
                         text != NULL ? text : "not an error code");
}
