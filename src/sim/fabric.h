/*
 * The fabric: one memory file that the launcher creates and every process under it maps. It holds
 * what a sender must reach to carry out a work request by itself: the peer's queue pairs, keys,
 * receive queues and completion queues.
 */
#ifndef SKIFF_SIM_FABRIC_H
#define SKIFF_SIM_FABRIC_H

#include "profile.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define SIM_FABRIC_ENV  "SKIFF_SIM_FABRIC"
#define SIM_CACHE_LINE  64
#define SIM_OWN_LINE    _Alignas(SIM_CACHE_LINE)
#define SIM_MAX_PROCS   1024
#define SIM_MAX_OBJECTS 32768 /* of each kind */
#define SIM_GRANULE     (64UL << 10)
#define SIM_FABRIC_SIZE (16UL << 30) /* sparse */

/* Holds the number of the process that has the lock, so that it can be taken from a dead one. */
typedef atomic_uint sim_lock_t;

enum sim_counter {
    SIM_COUNT_POSTS,
    SIM_COUNT_SENDS,
    SIM_COUNT_WRITES,
    SIM_COUNT_READS,
    SIM_COUNT_ATOMICS,
    SIM_COUNT_INLINE,
    SIM_COUNT_RECV_POSTS,
    SIM_COUNT_RECVS,
    SIM_COUNT_SEND_COMPLETIONS,
    SIM_COUNT_RECV_COMPLETIONS,
    SIM_COUNT_BYTES,
    SIM_COUNT_SLOW_COPIES,
    SIM_COUNT_RNR_WAITS,
    SIM_COUNT_THREAD_DOMAIN_QPS,
    SIM_COUNT_RELAXED_REGIONS,
    SIM_COUNT_DOORBELLS,
    SIM_COUNT_BLOCKS,
    SIM_COUNT_SEND_QUEUE_BYTES,
    SIM_COUNT_QPS,
    SIM_COUNT_ADDRESS_HANDLES,
    SIM_COUNT_LAST
};

struct sim_proc {
    SIM_OWN_LINE pid_t pid; /* 0 for a free slot */
    char name[16];
    SIM_OWN_LINE _Atomic uint64_t counters[SIM_COUNT_LAST];
};

enum sim_kind {
    SIM_QP,
    SIM_MR,
    SIM_CQ,
    SIM_RQ,
    SIM_KINDS
};

/* The head of every shared object. */
struct sim_object {
    unsigned owner;      /* process number; 0 for a free slot */
    unsigned index;      /* in its table */
    unsigned generation; /* changes when the object dies, to expose stale keys and events */
    atomic_uint unacked; /* events that the owner has read and not acknowledged */
    void *local;         /* the verbs object, in the owner's address space */
};

/* A descriptor of the owner's. The inode tells whether it is still that pipe. */
struct sim_pipe {
    int fd;
    ino_t inode;
};

struct sim_shared_qp {
    struct sim_object head;
    uint32_t qp_num; /* 0 once destroyed */
    atomic_int state;
    int type;
    struct sim_pipe async;
    uint32_t pd;
    uint32_t send_cq;
    uint32_t recv_cq;
    uint32_t rq;
    bool has_srq;
    atomic_bool must_listen; /* on iWARP: it was called, and has yet to receive */
    uint8_t port;
    uint8_t pkey_index;
    uint8_t mtu;
    uint8_t min_rnr_timer;
    uint8_t max_dest_rd_atomic;
    uint32_t access;
    uint32_t qkey;
    uint32_t dest_qp_num;
    uint32_t rq_psn;
    SIM_OWN_LINE sim_lock_t lock;     /* held by whoever delivers to this queue pair */
    SIM_OWN_LINE atomic_uint retired; /* send requests whose slots a polled completion has freed */
};

struct sim_shared_mr {
    SIM_OWN_LINE struct sim_object head;
    atomic_uint rkey; /* 0 once deregistered */
    uint32_t pd;
    uint32_t access;
    uint64_t address;
    uint64_t length;
    uint64_t shared; /* where its first byte lies in the fabric; 0 if its pages are private */
};

enum sim_arming {
    SIM_DISARMED,
    SIM_ARMED_SOLICITED,
    SIM_ARMED
};

/* The shared half of a completion queue or a receive queue. */
struct sim_shared_queue {
    struct sim_object head;
    uint64_t entries; /* offset in the fabric */
    uint32_t entry_size;
    uint32_t mask;
    uint32_t capacity;
    uint64_t staging; /* of a completion queue: an offset in the fabric */
    struct sim_pipe async;
    struct sim_pipe channel;
    atomic_bool overrun;

    /* The senders' side: they fill a completion queue and empty a receive queue. */
    SIM_OWN_LINE sim_lock_t lock;
    atomic_uint remote_count;
    uint32_t polled_cache;
    uint32_t staged; /* bytes ever put into the staging area */
    uint32_t unstaged_cache;
    enum sim_arming armed;

    SIM_OWN_LINE atomic_uint owner_count;
    atomic_uint unstaged;
};

union sim_slot {
    struct sim_object head;
    struct sim_shared_qp qp;
    struct sim_shared_mr mr;
    struct sim_shared_queue queue;
};

struct sim_options {
    struct sim_profile profile;
    struct sim_port ports[SIM_MAX_PORTS];
    unsigned port_count;
    bool counters;
    bool no_ip;
    bool no_blueflame;
    double loss; /* shares of datagrams, from 0 to 1 */
    double duplicate;
    double reorder;
    double mcast_loss; /* of a multicast's deliveries */
    uint64_t seed;
    uint64_t setup_time; /* of a firmware command, in nanoseconds */
    enum sim_speed speed;
};

struct sim_group {
    uint8_t gid[16];
    uint16_t lid;
    unsigned count;
    uint32_t members[SIM_MAX_MEMBERS]; /* queue pair numbers */
};

struct sim_fabric {
    uint64_t layout; /* sizeof(struct sim_fabric), against a library from another build */
    pid_t launcher;
    char sysfs_path[64]; /* of the verbs device; empty if it has none */
    struct sim_options options;
    atomic_bool link_down;
    atomic_uint next_cm_port;

    SIM_OWN_LINE sim_lock_t atomics_lock;
    SIM_OWN_LINE sim_lock_t groups_lock;
    struct sim_group groups[SIM_MAX_GROUPS];

    SIM_OWN_LINE sim_lock_t lock; /* for all below */
    uint32_t next_pd;
    unsigned next_proc;
    unsigned next_slot[SIM_KINDS];
    unsigned used_slots[SIM_KINDS];
    size_t next_granule;
    struct sim_proc procs[SIM_MAX_PROCS];
    uint16_t granule_owner[SIM_FABRIC_SIZE / SIM_GRANULE];
    union sim_slot slots[SIM_KINDS][SIM_MAX_OBJECTS];
};

extern struct sim_fabric *sim_fabric;
extern int sim_fabric_fd;
extern unsigned sim_self; /* this process's number; 0 until it has joined */

/* The launcher's side. These and sim_fabric_join() return 0 or an errno value. */
int sim_fabric_create(const struct sim_options *options);
bool sim_proc_is_alive(unsigned proc);
void sim_proc_reap(unsigned proc);

int sim_fabric_join(const char *path);

/* Both set errno and return NULL or 0 when the fabric is full. What they return is zeroed. */
union sim_slot *sim_slot_alloc(enum sim_kind kind, void *local);
uint64_t sim_pages_alloc(size_t size);
void sim_slot_free(struct sim_object *object);
void sim_pages_free(uint64_t offset, size_t size);

/* The caller holds the groups' lock. Returns whether it was a member. */
bool sim_group_remove(struct sim_group *group, uint32_t qp_num);

void sim_lock_contended(sim_lock_t *lock);

static inline bool sim_trylock(sim_lock_t *lock)
{
    unsigned unlocked = 0;

    return atomic_compare_exchange_strong(lock, &unlocked, sim_self);
}

static inline void sim_lock(sim_lock_t *lock)
{
    if (!sim_trylock(lock)) {
        sim_lock_contended(lock);
    }
}

static inline void sim_unlock(sim_lock_t *lock)
{
    atomic_store_explicit(lock, 0, memory_order_release);
}

static inline union sim_slot *sim_slot(enum sim_kind kind, unsigned index)
{
    return &sim_fabric->slots[kind][index % SIM_MAX_OBJECTS];
}

static inline void *sim_at(uint64_t offset)
{
    return (char *)sim_fabric + offset;
}

static inline void sim_count(enum sim_counter counter, uint64_t amount)
{
    if (sim_fabric->options.counters) {
        atomic_fetch_add_explicit(&sim_fabric->procs[sim_self].counters[counter], amount,
                                  memory_order_relaxed);
    }
}

#endif
