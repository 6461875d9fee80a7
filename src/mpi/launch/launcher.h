/* The job as its launcher tells it, through PMIx. With no launcher, the job is this process. */
#ifndef SKIFF_MPI_LAUNCHER_H
#define SKIFF_MPI_LAUNCHER_H

#include "mpi/base/error.h"

#include <limits.h>

/* What ranks publish for the exchange. */
#define SKIFF_ADDRESS_KEY     "skiff.ucp.address"
#define SKIFF_SETTINGS_KEY    "skiff.settings"
#define SKIFF_TCP_MEETING_KEY "skiff.tcp.meeting"

typedef struct {
    int rank;
    int size;
    int local_size;  /* ranks on this host */
    int application; /* which of the launcher's commands this process runs */
} skiff_job_t;

typedef struct {
    char name[HOST_NAME_MAX + 1];
} skiff_host_t;

typedef enum {
    SKIFF_ALL_HOSTS,
    SKIFF_THIS_HOST,
    SKIFF_OTHER_HOSTS
} skiff_audience_t;

extern skiff_job_t skiff_job;

static inline bool skiff_job_spans_hosts(void)
{
    return skiff_job.size > skiff_job.local_size;
}

int skiff_launcher_init(void);
void skiff_launcher_finalize(void);

/* After the exchange, or a later fence, every rank can look it up. */
int skiff_launcher_publish(const char *key, const void *data, size_t length);

/* The same for only some ranks. A key may have a value for each audience. */
int skiff_launcher_publish_to(skiff_audience_t audience, const char *key, const void *data,
                              size_t length);

/* It may have to ask that rank's host. The caller frees the data. */
int skiff_launcher_lookup(int rank, const char *key, void **data, size_t *length);

skiff_host_t skiff_launcher_host(int rank);

/* The number of this host within the job. Ranks share a host if they have the same. */
int skiff_launcher_node(int *node);

/* Waits for all ranks. Meanwhile it calls work, if given, which returns how much it has done. */
int skiff_launcher_fence(unsigned (*work)(void));

/* The first fence. In a small job it also brings what all ranks have published to each host. */
int skiff_launcher_exchange(unsigned (*work)(void));

/* Prints one line, and ends the whole job. */
void skiff_launcher_abort(int status, const char *format, ...) UCS_F_PRINTF(2, 3) UCS_F_NORETURN;

/* The same for an error whose cause has been recorded, in the MPI function of that name. */
void skiff_launcher_fail(int error, const char *function) UCS_F_NORETURN;

#endif
