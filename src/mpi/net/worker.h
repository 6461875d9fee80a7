/* UCP's context and worker, and the progress that every wait makes. */
#ifndef SKIFF_MPI_WORKER_H
#define SKIFF_MPI_WORKER_H

#include "mpi/base/error.h"

#include "uct/ucx_abi.h"

#include <ucs/datastruct/list.h>
#include <uct/api/uct_def.h>

/*
 * Work that every poll advances, in addition to UCP's. progress returns how much it has done, and
 * may remove its own entry.
 */
typedef struct {
    ucs_list_link_t link;
    unsigned (*progress)(void);
} skiff_progress_hook_t;

typedef struct {
    ucp_worker_h worker;
    unsigned (*progress)(ucp_worker_h worker); /* UCP's own, while there is no hook */
    ucp_address_t *address;
    ucp_datatype_t stream_type;
    size_t request_size; /* what UCP needs in front of a request */
    ucs_list_link_t hooks;
    void (*between_polls)(void); /* work that may wait itself, as a hook may not; or NULL */
    unsigned spin_limit;         /* idle polls before a wait yields the core */
    bool shares_memory;          /* UCX_TLS allows a transport through shared memory */
    bool has_rdma;               /* it allows one over RDMA, on a port that is up */
    bool has_tcp;
    bool has_multicast;
} skiff_net_t;

extern SKIFF_HIDDEN skiff_net_t skiff_net;

/* Publishes this rank's address too. Other ranks can connect after the launcher's exchange. */
int skiff_net_open(void);
void skiff_net_close(void);

/* The two steps by which that opens UCP, for a further worker. attr gets its address. */
int skiff_net_open_context(uint64_t features, ucp_context_h *context_p);
int skiff_net_open_worker(ucp_context_h ucp, ucp_worker_h *worker_p, ucp_worker_attr_t *attr);

/*
 * Finds that port, or with NULL the first, among those on which the settings allow skiff_mc. If
 * there is none, port is emptied.
 */
bool skiff_net_find_multicast_port(const char *wanted, char port[UCT_DEVICE_NAME_MAX]);

/* Looks up the address that a rank has published. The caller frees it. */
int skiff_net_address_of(int rank, ucp_address_t **address);

/* One step of progress, for a call that does not wait. */
void skiff_net_test(void);

/* Yields to other threads and processes, in a wait whose poll has returned count. *idle starts at
 * 0. */
void skiff_net_pause(unsigned count, unsigned *idle);

/* It does no harm to remove one again. */
void skiff_net_hook_add(skiff_progress_hook_t *hook);
void skiff_net_hook_remove(skiff_progress_hook_t *hook);

/* Polls UCP and runs the hooks. Returns how much they have done. */
static inline unsigned skiff_net_progress(void)
{
    return skiff_net.progress(skiff_net.worker);
}

/* Polls UCP alone. A hook may call this one. */
static inline unsigned skiff_net_progress_transports(void)
{
    return ucp_worker_progress(skiff_net.worker);
}

/* One step of a wait. */
static inline void skiff_net_poll(unsigned *idle)
{
    skiff_net_pause(skiff_net_progress(), idle);
}

#endif
