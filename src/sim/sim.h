/* The process-local half of the simulated device, and the calls between its files. */
#ifndef SKIFF_SIM_SIM_H
#define SKIFF_SIM_SIM_H

#include "fabric.h"

/* All that verbs.h declares and this library defines is exported, in front of libibverbs. */
#pragma GCC visibility push(default)
#include <infiniband/verbs.h>
#pragma GCC visibility pop

#include <errno.h>
#include <sys/queue.h>

#define SIM_EXPORT __attribute__((visibility("default")))
#define SIM_USEC   1000ULL /* times are in nanoseconds */

/* The attributes that an RC queue pair needs to enter each state. */
#define SIM_RC_INIT (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)
#define SIM_RC_RTR                                                                                 \
    (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |   \
     IBV_QP_MIN_RNR_TIMER)
#define SIM_RC_RTS                                                                                 \
    (IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)

/* Each verbs object is the first member of the struct that extends it. */

struct sim_td {
    struct ibv_td ibv;
    atomic_uint users;
    atomic_bool posting;
    struct sim_doorbell *doorbell; /* once a direct QP has used it */
};

struct sim_pd {
    struct ibv_pd ibv;
    struct sim_pd *base; /* of a parent domain. It lists the queue pairs of both. */
    struct sim_td *td;
    atomic_uint users;
    sim_lock_t lock;
    LIST_HEAD(, sim_qp) qps;
};

struct sim_ah {
    struct ibv_ah ibv;
    struct ibv_ah_attr attr;
    atomic_uint users; /* queued requests */
    uint64_t address_vector[6];
};

struct sim_cq {
    struct ibv_cq ibv;
    struct sim_shared_queue *shared;
    sim_lock_t lock;
    atomic_uint users;
    unsigned cqe_size;
    bool ignores_overrun;
    struct sim_direct_cq *direct; /* see mlx5/mlx5.h */
};

struct sim_rq {
    struct sim_shared_queue *shared;
    sim_lock_t lock;
    uint32_t max_sge;
    uint32_t taken_cache;
    struct sim_direct_rq *direct;
};

struct sim_srq {
    struct ibv_srq ibv;
    struct sim_rq rq;
    atomic_uint users;
};

struct sim_qp {
    struct ibv_qp ibv;
    struct sim_shared_qp *shared;
    struct ibv_qp_attr attr;
    struct sim_rq rq; /* unused with an SRQ */
    bool signal_all;
    bool scatters;   /* short messages into their CQEs, once it is direct */
    unsigned blocks; /* of 64 bytes, that an mlx5 provider would give its send queue */
    struct sim_direct_qp *direct;
    unsigned groups; /* that it is attached to; under their lock */
    LIST_ENTRY(sim_qp) pd_link;

    sim_lock_t lock; /* for the send side, below; taken before any shared lock */
    uint32_t posted;
    uint64_t give_up_at; /* of the request that is being retried; 0 if none is */
    unsigned queued_incomplete;
    unsigned queued_signalled; /* of those */
    unsigned held_count;
    STAILQ_HEAD(, sim_queued) queued;
    STAILQ_HEAD(, sim_open_request) open;
    TAILQ_HEAD(, sim_held) held;
    TAILQ_HEAD(, sim_delayed) delayed;

    bool on_engine; /* under the engine's lock */
    LIST_ENTRY(sim_qp) engine_link;
};

/* A send request on its way through the device. */
struct sim_request {
    const struct ibv_send_wr *wr;
    uint32_t length;
    uint32_t number;       /* of requests posted, or of blocks, up to and with this one */
    uint32_t inline_parts; /* a bit for each part that needs no key */
    bool departed;         /* it has completed already, as on iWARP, and its data is a copy */
    bool is_nop;
};

/* A posted receive, as it lies in a receive queue. */
struct sim_receive {
    atomic_uint number; /* written last: its place in the queue, counted from 1 */
    uint32_t num_sge;
    uint64_t wr_id;
    struct ibv_sge sge[];
};

/* Outcomes beside those of enum ibv_wc_status. */
#define SIM_RETRY (-1) /* the request must be tried again later */
#define SIM_OPEN  (-2) /* it has started, and will complete later */

#define SIM_ANY_OPERATION UINT64_MAX

/* process.c */
int sim_join(void);
uint64_t sim_now(void);
void sim_firmware_wait(void); /* The caller holds no lock. */
uint32_t sim_random(uint32_t bound);
bool sim_chance(double share);
void sim_thread_start(void *(*run)(void *));
void sim_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints the rule that was broken. Its value is result. */
#define sim_rule(result, ...) (sim_say(__VA_ARGS__), (result))

static inline void *sim_refuse(int error)
{
    errno = error;
    return NULL;
}

static inline const struct sim_profile *sim_profile(void)
{
    return &sim_fabric->options.profile;
}

/* The least that is not below value. */
static inline uint32_t sim_power_of_two(uint32_t value)
{
    return value <= 1 ? 1 : 2U << (31 - __builtin_clz(value - 1));
}

/* device.c */
struct ibv_device *sim_device(unsigned index);
unsigned sim_device_index(const struct ibv_device *device);

/* port.c. A port goes by its index among all. The first returns -1 if there is none. */
int sim_port_find(const struct ibv_context *context, unsigned number);
bool sim_ports_are_all_broken(const struct ibv_context *context);
int sim_query_port(struct ibv_context *context, uint8_t port_num, struct ibv_port_attr *port_attr,
                   size_t size);
unsigned sim_pkey_count(void);
struct ibv_gid_entry sim_gid(unsigned port, unsigned index);
int sim_address_check(const struct ibv_context *context, const struct ibv_ah_attr *address);
bool sim_address_names(const struct ibv_ah_attr *address, unsigned port);
bool sim_path_is_open(const struct sim_shared_qp *from, const struct sim_shared_qp *to);
void sim_grh_build(unsigned port, const struct ibv_ah_attr *address, uint8_t grh[SIM_GRH_SIZE]);

static inline const struct sim_port *sim_port(unsigned port)
{
    return &sim_fabric->options.ports[port];
}

static inline bool sim_has_lids(void)
{
    return !sim_profile()->ethernet && !sim_profile()->efa;
}

static inline uint16_t sim_lid(unsigned port)
{
    return sim_has_lids() ? port + 1 : 0;
}

static inline uint32_t sim_mtu_bytes(const struct sim_shared_qp *qp)
{
    return sim_port(qp->port)->mtu_bytes;
}

/* efa.c. Each returns 0 or an errno value. */
int sim_efa_size_queues(struct ibv_qp_cap *cap);
int sim_efa_modify_check(const struct ibv_qp_attr *attr, int mask);
int sim_efa_query_check(int mask);
int sim_efa_send_check(const struct sim_qp *qp, const struct ibv_send_wr *wr);

/* event.c */
struct sim_pipe sim_pipe_of(int fd);
void sim_event_raise(const struct sim_object *object, enum sim_kind kind, struct sim_pipe target,
                     int type);
void sim_events_purge(struct sim_pipe own);
void sim_events_drain(struct sim_object *object);

/* domain.c */
struct ibv_pd *sim_alloc_parent_domain(struct ibv_context *context,
                                       struct ibv_parent_domain_init_attr *attr);
struct ibv_td *sim_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr);
int sim_dealloc_td(struct ibv_td *td);

static inline struct sim_pd *sim_pd_base(struct ibv_pd *pd)
{
    return ((struct sim_pd *)pd)->base ?: (struct sim_pd *)pd;
}

/* memory.c */
enum sim_key {
    SIM_LKEY,
    SIM_RKEY
};
/* Returns the region, or NULL after naming the rule that the access breaks. */
const struct sim_shared_mr *sim_mr_find(enum sim_key kind, uint32_t pd, const struct ibv_sge *range,
                                        unsigned access);
const struct sim_shared_mr *sim_mr_of_rkey(uint32_t rkey); /* or NULL */
bool sim_lkey_is_live(uint32_t lkey);
bool sim_mr_is_live(const struct sim_shared_mr *mr, uint32_t rkey);
bool sim_mr_write(const struct sim_shared_mr *mr, uint64_t address, const void *data, size_t size);
bool sim_mr_read(const struct sim_shared_mr *mr, uint64_t address, void *data, size_t size);

/*
 * backing.c. The first returns 0 or an errno value. *offset is where the region's pages now lie in
 * the fabric, or 0 if they have stayed in place.
 */
int sim_backing_get(void *address, size_t length, unsigned access, uint64_t *offset);
void sim_backing_put(void *address, size_t length, uint64_t offset);

/* memlock.c. Charging returns 0 or an errno value. */
int sim_memlock_charge(const void *address, size_t length);
void sim_memlock_refund(const void *address, size_t length);
void sim_memlock_forget(void);

/* cq.c */
struct sim_shared_queue *sim_queue_create(enum sim_kind kind, void *local, uint32_t capacity,
                                          size_t entry_size);
void sim_queue_destroy(struct sim_shared_queue *queue);
void sim_cq_push(uint32_t index, const struct ibv_wc *wc, uint32_t retires, bool solicited);

/* Pushes a receive's completion with its message. Returns false, and does neither, if it cannot. */
bool sim_cq_push_message(uint32_t index, const struct ibv_wc *wc, const struct ibv_sge *buffer,
                         const uint8_t *grh, const struct sim_request *request);
bool sim_cq_take(struct sim_cq *cq, struct ibv_wc *wc, bool *solicited);
int sim_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc);
int sim_req_notify_cq(struct ibv_cq *cq, int solicited_only);

static inline void *sim_queue_entry(const struct sim_shared_queue *queue, uint32_t count)
{
    return sim_at(queue->entries + (uint64_t)(count & queue->mask) * queue->entry_size);
}

/* recv.c */
int sim_rq_create(struct sim_rq *rq, uint32_t max_wr, uint32_t max_sge);
/* Takes the next receive of qp, whose lock the caller holds. sge has room for SIM_MAX_SGE. */
bool sim_rq_take(const struct sim_shared_qp *qp, uint64_t *wr_id, struct ibv_sge *sge,
                 int *num_sge);
int sim_rq_append(struct sim_rq *rq, const struct ibv_recv_wr *wr);
void sim_rq_flush(const struct sim_shared_qp *qp);
void sim_rq_flush_if_failed(struct sim_qp *qp);
int sim_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int sim_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

static inline const struct sim_rq *sim_qp_rq(const struct sim_qp *qp)
{
    return qp->ibv.srq != NULL ? &((struct sim_srq *)qp->ibv.srq)->rq : &qp->rq;
}

/* qp.c. operations is a mask of enum ibv_qp_create_send_ops_flags. */
struct ibv_qp *sim_qp_create(struct ibv_pd *pd, struct ibv_qp_init_attr *init, uint64_t operations);
/* The caller holds the queue pair's shared lock. */
void sim_qp_fail(struct sim_shared_qp *qp);

/* send.c. The caller of all but the first holds the queue pair's local lock. */
int sim_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
/* Returns false if the request has to wait. */
bool sim_request_run(struct sim_qp *qp, const struct sim_request *request);
void sim_request_complete(struct sim_qp *qp, const struct sim_request *request, int status);
void sim_request_fail(struct sim_qp *qp, const struct sim_request *request, int status);
void sim_request_count(const struct sim_request *request);
bool sim_sq_has_work(const struct sim_qp *qp);
void sim_sq_advance(struct sim_qp *qp, uint64_t now);
void sim_sq_discard(struct sim_qp *qp);

/* reads.c. The caller holds the queue pair's local lock. */
int sim_read_start(struct sim_qp *qp, const struct sim_request *request);
/* Returns false if no read is open, and the request may complete at once. */
bool sim_reads_hold_completion(struct sim_qp *qp, const struct sim_request *request);
void sim_reads_end(struct sim_qp *qp, uint64_t now);
void sim_reads_discard(struct sim_qp *qp);

/* deliver.c. These three return an enum ibv_wc_status, or SIM_RETRY. */
int sim_local_check(const struct sim_qp *qp, const struct sim_request *request);
int sim_deliver(struct sim_qp *qp, const struct sim_request *request);
/* For a request that has passed the local check. */
int sim_deliver_checked(struct sim_qp *qp, const struct sim_request *request);
bool sim_can_receive(const struct sim_shared_qp *peer, uint32_t qp_num, int type);
/* Uses up one of the peer's receives. Returns its status, or SIM_RETRY if none is posted. */
int sim_receive(const struct sim_qp *qp, struct sim_shared_qp *peer,
                const struct sim_request *request, const struct ibv_ah_attr *address);

/* datagram.c. The caller holds the queue pair's local lock. */
void sim_datagram_send(struct sim_qp *qp, const struct sim_request *request);
void sim_datagrams_advance(struct sim_qp *qp, uint64_t now);

/* group.c. members has room for SIM_MAX_MEMBERS. */
unsigned sim_group_members(const struct ibv_ah_attr *address, uint32_t *members);

/* held.c. The caller holds the local lock of qp and, but for the last, its peer's shared lock. */
bool sim_held_add(struct sim_qp *qp, const struct sim_shared_mr *mr,
                  const struct sim_request *request);
void sim_held_place_all(struct sim_qp *qp);
void sim_held_advance(struct sim_qp *qp, uint64_t now);

/* engine.c */
extern atomic_bool sim_engine_busy;
void sim_engine_add(struct sim_qp *qp);
void sim_engine_remove(struct sim_qp *qp);
void sim_engine_assist(void);
void sim_engine_hurry(void);
void sim_engine_forget(void);

/* mlx5/. Each does nothing for an object that is not direct. The caller holds no lock. */
void sim_mlx5_step(void);
void sim_mlx5_arm_by_verbs(struct sim_cq *cq, bool solicited_only);
void sim_mlx5_reset_qp(struct sim_qp *qp);
void sim_mlx5_release_qp(struct sim_qp *qp);
void sim_mlx5_release_srq(struct sim_srq *srq);
void sim_mlx5_release_cq(struct sim_cq *cq);
void sim_mlx5_release_td(struct sim_td *td);
void sim_mlx5_forget(void);

#endif
