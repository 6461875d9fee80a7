/* Creating and joining the fabric, and handing out its slots and pages. */
#include "fabric.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SIM_LAUNCHER   1 /* its process number */
#define SIM_FIRST_SLOT 2 /* queue pairs 0 and 1 are special in InfiniBand */
#define SIM_GRANULES   (SIM_FABRIC_SIZE / SIM_GRANULE)

struct sim_fabric *sim_fabric;
int sim_fabric_fd = -1;
unsigned sim_self;

static size_t granules_of(size_t size)
{
    return (size + SIM_GRANULE - 1) / SIM_GRANULE;
}

static bool fabric_map(int fd)
{
    void *base = mmap(NULL, SIM_FABRIC_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (base == MAP_FAILED) {
        close(fd);
        return false;
    }
    madvise(base, SIM_FABRIC_SIZE, MADV_DONTDUMP);
    sim_fabric = base;
    sim_fabric_fd = fd;
    return true;
}

/*
 * A process owns its number by holding a lock on that byte of the file. The kernel drops the lock
 * however the process ends, and does not pass it to a child.
 */
static struct flock proc_byte(unsigned proc)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = proc, .l_len = 1};
}

static bool proc_claim(unsigned proc)
{
    struct flock byte = proc_byte(proc);
    struct sim_proc *slot = &sim_fabric->procs[proc];

    if (fcntl(sim_fabric_fd, F_SETLK, &byte) != 0) {
        return false;
    }
    if (slot->pid != 0) { /* dead, and not reaped yet */
        byte.l_type = F_UNLCK;
        fcntl(sim_fabric_fd, F_SETLK, &byte);
        return false;
    }
    prctl(PR_GET_NAME, slot->name);
    slot->pid = getpid();
    sim_self = proc;
    return true;
}

bool sim_proc_is_alive(unsigned proc)
{
    struct flock byte = proc_byte(proc);

    return proc == sim_self || fcntl(sim_fabric_fd, F_GETLK, &byte) != 0 || byte.l_type != F_UNLCK;
}

/* 'ulimit -f' covers a memory file too, so it is lifted as far as it can be for this one call. */
static bool fabric_set_size(int fd)
{
    sighandler_t handler = signal(SIGXFSZ, SIG_IGN);
    struct rlimit limit;
    int error;

    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    error = ftruncate(fd, SIM_FABRIC_SIZE) == 0 ? 0 : errno;
    setrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, handler);
    errno = error;
    return error == 0;
}

int sim_fabric_create(const struct sim_options *options)
{
    int fd = memfd_create("skiff-sim", MFD_CLOEXEC);

    if (fd < 0 || !fabric_set_size(fd) || !fabric_map(fd)) {
        return errno;
    }
    sim_fabric->layout = sizeof(*sim_fabric);
    sim_fabric->launcher = getpid();
    sim_fabric->options = *options;
    return proc_claim(SIM_LAUNCHER) ? 0 : errno;
}

int sim_fabric_join(const char *path)
{
    if (sim_fabric == NULL) {
        int fd = open(path, O_RDWR | O_CLOEXEC);

        if (fd < 0 || !fabric_map(fd)) {
            return errno;
        }
    }
    if (sim_fabric->layout != sizeof(*sim_fabric)) {
        return EPROTO;
    }

    /* Under Yama, this lets the launcher's other descendants reach our memory. */
    prctl(PR_SET_PTRACER, sim_fabric->launcher);

    /* Numbers go round, so that a lock left by a dead process is not mistaken for a live one's. */
    for (unsigned tries = 0; tries < SIM_MAX_PROCS; tries++) {
        unsigned proc = __atomic_fetch_add(&sim_fabric->next_proc, 1, __ATOMIC_RELAXED);

        if (proc % SIM_MAX_PROCS > SIM_LAUNCHER && proc_claim(proc % SIM_MAX_PROCS)) {
            return 0;
        }
    }
    return EUSERS;
}

void sim_lock_contended(sim_lock_t *lock)
{
    for (unsigned spins = 1;; spins++) {
        unsigned holder = atomic_load_explicit(lock, memory_order_relaxed);

        if (holder != 0 && spins % 2048 != 0) {
            continue;
        }
        if (holder != 0 && sim_proc_is_alive(holder)) {
            syscall(SYS_sched_yield); /* not sched_yield(), which the library stands in for */
        } else if (atomic_compare_exchange_strong(lock, &holder, sim_self)) {
            return;
        }
    }
}

union sim_slot *sim_slot_alloc(enum sim_kind kind, void *local)
{
    union sim_slot *found = NULL;

    sim_lock(&sim_fabric->lock);
    for (unsigned tries = 0; tries < SIM_MAX_OBJECTS && found == NULL; tries++) {
        unsigned index = sim_fabric->next_slot[kind]++ % SIM_MAX_OBJECTS;
        union sim_slot *slot = sim_slot(kind, index);
        struct sim_object head = {
            .owner = sim_self, .index = index, .generation = slot->head.generation, .local = local};

        if (index >= SIM_FIRST_SLOT && slot->head.owner == 0) {
            memset(slot, 0, sizeof(*slot));
            slot->head = head;
            if (index >= sim_fabric->used_slots[kind]) {
                sim_fabric->used_slots[kind] = index + 1;
            }
            found = slot;
        }
    }
    sim_unlock(&sim_fabric->lock);
    if (found == NULL) {
        errno = ENOMEM;
    }
    return found;
}

void sim_slot_free(struct sim_object *object)
{
    sim_lock(&sim_fabric->lock);
    object->generation++;
    object->owner = 0;
    sim_unlock(&sim_fabric->lock);
}

static void granules_set_owner(size_t first, size_t count, unsigned owner)
{
    for (size_t i = first; i < first + count; i++) {
        sim_fabric->granule_owner[i] = (uint16_t)owner;
    }
}

uint64_t sim_pages_alloc(size_t size)
{
    size_t reserved = granules_of(sizeof(*sim_fabric));
    size_t needed = granules_of(size);
    size_t run = 0;
    size_t next = 0;

    sim_lock(&sim_fabric->lock);
    for (size_t tries = 0; tries < 2 * SIM_GRANULES && run < needed; tries++) {
        size_t granule = sim_fabric->next_granule++ % SIM_GRANULES;

        run = granule >= reserved && sim_fabric->granule_owner[granule] == 0 ? run + 1 : 0;
        next = granule + 1;
    }
    if (run == needed) {
        granules_set_owner(next - run, run, sim_self);
    }
    sim_unlock(&sim_fabric->lock);

    if (run < needed) {
        errno = ENOMEM;
        return 0;
    }
    return (next - run) * SIM_GRANULE;
}

void sim_pages_free(uint64_t offset, size_t size)
{
    fallocate(sim_fabric_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
              (off_t)(granules_of(size) * SIM_GRANULE));
    sim_lock(&sim_fabric->lock);
    granules_set_owner(offset / SIM_GRANULE, granules_of(size), 0);
    sim_unlock(&sim_fabric->lock);
}

bool sim_group_remove(struct sim_group *group, uint32_t qp_num)
{
    for (unsigned i = 0; i < group->count; i++) {
        if (group->members[i] == qp_num) {
            group->members[i] = group->members[--group->count];
            return true;
        }
    }
    return false;
}

static void qp_reap(struct sim_shared_qp *qp)
{
    sim_lock(&sim_fabric->groups_lock);
    for (unsigned i = 0; i < SIM_MAX_GROUPS; i++) {
        sim_group_remove(&sim_fabric->groups[i], qp->qp_num);
    }
    sim_unlock(&sim_fabric->groups_lock);

    sim_lock(&qp->lock);
    qp->qp_num = 0;
    sim_unlock(&qp->lock);
}

/* Frees what a dead process held. Queue pairs go first: senders reach the rest through them. */
void sim_proc_reap(unsigned proc)
{
    for (enum sim_kind kind = SIM_QP; kind < SIM_KINDS; kind++) {
        for (unsigned index = 0; index < sim_fabric->used_slots[kind]; index++) {
            union sim_slot *slot = sim_slot(kind, index);

            if (slot->head.owner != proc) {
                continue;
            }
            if (kind == SIM_QP) {
                qp_reap(&slot->qp);
            } else if (kind == SIM_MR) {
                slot->mr.rkey = 0;
            }
            sim_slot_free(&slot->head);
        }
    }
    for (size_t granule = 0; granule < SIM_GRANULES; granule++) {
        if (sim_fabric->granule_owner[granule] == proc) {
            sim_pages_free(granule * SIM_GRANULE, SIM_GRANULE);
        }
    }
    memset(sim_fabric->procs[proc].counters, 0, sizeof(sim_fabric->procs[proc].counters));
    __atomic_store_n(&sim_fabric->procs[proc].pid, 0, __ATOMIC_RELEASE);
}
