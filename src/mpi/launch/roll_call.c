#include "roll_call.h"

#include "launcher.h"

#include <ucs/sys/math.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SKIFF_PRESENT_KEY       "skiff.present"
#define SKIFF_RETRY_NAP_USEC    10000
#define SKIFF_SLURM_TIMEOUT_SEC 300

/* On one host, Slurm sees the fence only when all ranks have entered it. */
bool skiff_roll_call_is_needed(void)
{
    return getenv("SLURM_PMIX_MAPPING_SERV") != NULL && skiff_job_spans_hosts();
}

/* Slurm reports the time-out of a look-up as PMIX_ERROR. */
static bool is_timeout(pmix_status_t status)
{
    return status == PMIX_ERROR || status == PMIX_ERR_TIMEOUT || status == PMIX_ERR_NOT_FOUND;
}

/* A look-up on this host times out much sooner than Slurm's, and that is not worth a line. */
static bool is_overdue(time_t start)
{
    const char *given = getenv("SLURM_PMIX_TIMEOUT");
    long seconds = given != NULL ? strtol(given, NULL, 10) : 0;

    return time(NULL) - start >= (seconds > 0 ? seconds : SKIFF_SLURM_TIMEOUT_SEC);
}

/* The wait has no end if a rank has died before MPI_Init, and Slurm lets the others run on. */
static void tell_of_wait(int first, int last)
{
    char whom[sizeof(skiff_host_t) + 64];

    if (first == last) {
        snprintf(whom, sizeof(whom), "rank %d on %s", first, skiff_launcher_host(first).name);
    } else {
        snprintf(whom, sizeof(whom), "one of the ranks %d to %d", first, last);
    }
    fprintf(stderr,
            "skiff: rank %d: MPI_Init still waits for %s. To end a job when a rank dies, use "
            "'srun --kill-on-bad-exit'\n",
            skiff_job.rank, whom);
}

/*
 * The first rank answers for all up to the last. Its host holds a look-up until it has committed.
 */
static pmix_status_t wait_for(const pmix_proc_t *self, int first, int last, bool tell)
{
    time_t start = time(NULL);
    pmix_proc_t proc = *self;
    pmix_value_t *value;
    pmix_status_t status;

    proc.rank = first;
    while (is_timeout(status = PMIx_Get(&proc, SKIFF_PRESENT_KEY, NULL, 0, &value))) {
        if (tell && is_overdue(start)) {
            tell_of_wait(first, last);
            tell = false;
        }
        usleep(SKIFF_RETRY_NAP_USEC);
    }
    if (status == PMIX_SUCCESS) {
        PMIX_VALUE_RELEASE(value);
    }
    return status;
}

/* A rank commits after its children in a binomial tree, so rank 0's commit stands for all. */
pmix_status_t skiff_roll_call(const pmix_proc_t *self)
{
    pmix_value_t present = {.type = PMIX_BOOL, .data.flag = true};
    int rank = skiff_job.rank;
    int last = skiff_job.size - 1;
    pmix_status_t status;

    for (int span = 1; (rank & span) == 0 && rank + span <= last; span *= 2) {
        status = wait_for(self, rank + span, ucs_min(rank + 2 * span - 1, last), true);
        if (status != PMIX_SUCCESS) {
            return status;
        }
    }
    status = PMIx_Put(PMIX_GLOBAL, SKIFF_PRESENT_KEY, &present);
    if (status == PMIX_SUCCESS) {
        status = PMIx_Commit();
    }
    if (status != PMIX_SUCCESS || rank == 0) {
        return status;
    }
    return wait_for(self, 0, last, rank == last);
}
