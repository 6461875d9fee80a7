/* Memory regions and their keys, and copies into and out of a region. */
#include "sim.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

/* A key is its slot, then the slot's generation. The local key differs, so a mix-up shows. */
#define SIM_KEY_SHIFT 16
#define SIM_KEY_LOCAL 0x8000U

#define SIM_ACCESS_NEEDS_WRITE (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define SIM_ACCESS_KNOWN                                                                           \
    (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | SIM_ACCESS_NEEDS_WRITE |                    \
     IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE)

#define SIM_ACCESS_ON_EFA (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_OPTIONAL_RANGE)

struct sim_mr {
    struct ibv_mr ibv;
    struct sim_shared_mr *shared;
};

static int registration_check(const void *addr, size_t length, uint64_t iova, unsigned access)
{
    unsigned known = sim_profile()->efa ? SIM_ACCESS_ON_EFA : SIM_ACCESS_KNOWN;

    if (iova != (uintptr_t)addr || (access & ~known) != 0) {
        return EOPNOTSUPP;
    }
    if (length == 0 || iova + length < iova) {
        return sim_rule(EINVAL, "a region cannot be %zu bytes long at %p", length, addr);
    }
    if ((access & SIM_ACCESS_NEEDS_WRITE) != 0 && (access & IBV_ACCESS_LOCAL_WRITE) == 0) {
        return sim_rule(EINVAL, "remote write or atomic access needs local write access too");
    }
    return 0;
}

static int pages_pin(void *addr, size_t length, unsigned access, uint64_t *shared)
{
    int error = sim_memlock_charge(addr, length);

    if (error == 0 && (error = sim_backing_get(addr, length, access, shared)) != 0) {
        sim_memlock_refund(addr, length);
    }
    return error;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned int access)
{
    int error = registration_check(addr, length, iova, access);
    struct sim_mr *mr = error != 0 ? sim_refuse(error) : calloc(1, sizeof(*mr));
    union sim_slot *slot = mr != NULL ? sim_slot_alloc(SIM_MR, mr) : NULL;
    uint32_t key;

    if (slot == NULL) {
        free(mr);
        return NULL;
    }
    error = pages_pin(addr, length, access, &slot->mr.shared);
    if (error != 0) {
        sim_slot_free(&slot->head);
        free(mr);
        return sim_refuse(error);
    }

    sim_firmware_wait();
    key = slot->head.index << SIM_KEY_SHIFT | slot->head.generation % SIM_KEY_LOCAL;
    mr->ibv = (struct ibv_mr){.context = pd->context,
                              .pd = pd,
                              .addr = addr,
                              .length = length,
                              .handle = slot->head.index,
                              .lkey = key | SIM_KEY_LOCAL,
                              .rkey = key};
    mr->shared = &slot->mr;
    slot->mr.pd = pd->handle;
    slot->mr.access = access;
    slot->mr.address = iova;
    slot->mr.length = length;
    slot->mr.rkey = key;
    ((struct sim_pd *)pd)->users++;
    sim_count(SIM_COUNT_RELAXED_REGIONS, (access & IBV_ACCESS_RELAXED_ORDERING) != 0);
    return &mr->ibv;
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                               int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

int ibv_dereg_mr(struct ibv_mr *ibv_mr)
{
    struct sim_mr *mr = (struct sim_mr *)ibv_mr;
    struct sim_pd *pd = sim_pd_base(ibv_mr->pd);
    struct sim_qp *qp;

    /* A sender checks a key and copies under one lock. Passing each lock waits for them all. */
    mr->shared->rkey = 0;
    sim_lock(&pd->lock);
    LIST_FOREACH (qp, &pd->qps, pd_link) {
        sim_lock(&qp->shared->lock);
        sim_unlock(&qp->shared->lock);
    }
    sim_unlock(&pd->lock);

    sim_backing_put(ibv_mr->addr, ibv_mr->length, mr->shared->shared);
    sim_memlock_refund(ibv_mr->addr, ibv_mr->length);
    sim_slot_free(&mr->shared->head);
    ((struct sim_pd *)ibv_mr->pd)->users--;
    free(mr);
    return 0;
}

/* The provider-allocated buffers of rdma-core 65. Here a buffer's handle is its address. */
struct ibv_buf;

SIM_EXPORT void *ibv_alloc_buf(struct ibv_pd *pd, size_t size, struct ibv_buf **buf)
{
    size_t page = getpagesize();

    (void)pd;
    *buf = aligned_alloc(page, (size + page - 1) / page * page);
    return *buf;
}

SIM_EXPORT void ibv_free_buf(struct ibv_buf *buf)
{
    free(buf);
}

SIM_EXPORT struct ibv_mr *ibv_reg_buf_mr(struct ibv_pd *pd, struct ibv_buf *buf, void *addr,
                                         size_t length, int access)
{
    (void)buf;
    return ibv_reg_mr(pd, addr, length, access);
}

/* The device goes by addresses and not by pages, so forking needs no preparation. */
int ibv_fork_init(void)
{
    return 0;
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
    return IBV_FORK_UNNEEDED;
}

const struct sim_shared_mr *sim_mr_of_rkey(uint32_t rkey)
{
    const struct sim_shared_mr *mr = &sim_slot(SIM_MR, rkey >> SIM_KEY_SHIFT)->mr;

    return sim_mr_is_live(mr, rkey) ? mr : NULL;
}

bool sim_lkey_is_live(uint32_t lkey)
{
    return sim_mr_of_rkey(lkey ^ SIM_KEY_LOCAL) != NULL;
}

bool sim_mr_is_live(const struct sim_shared_mr *mr, uint32_t rkey)
{
    return rkey != 0 && mr->rkey == rkey;
}

const struct sim_shared_mr *sim_mr_find(enum sim_key kind, uint32_t pd, const struct ibv_sge *range,
                                        unsigned access)
{
    const struct sim_shared_mr *mr = &sim_slot(SIM_MR, range->lkey >> SIM_KEY_SHIFT)->mr;
    const char *broken;

    if (!sim_mr_is_live(mr, kind == SIM_LKEY ? range->lkey ^ SIM_KEY_LOCAL : range->lkey)) {
        broken = "a key must name a registered region";
    } else if (mr->pd != pd) {
        broken = "a key must belong to the queue pair's protection domain";
    } else if (range->addr < mr->address || range->length > mr->length ||
               range->addr - mr->address > mr->length - range->length) {
        broken = "an access must stay within the bounds of its region";
    } else if ((access & ~mr->access) != 0) {
        broken = "an access needs a right that its region was registered with";
    } else {
        return mr;
    }

    sim_say("%s: %s 0x%x, %u bytes at 0x%" PRIx64 ", access 0x%x", broken,
            kind == SIM_LKEY ? "lkey" : "rkey", range->lkey, range->length, range->addr, access);
    return NULL;
}

/* Makes the widest store of up to a word that the target is aligned for, and returns its size. */
static inline size_t copy_piece(char *to, const char *from, size_t size)
{
    typedef uint32_t half_word __attribute__((aligned(1), may_alias));
    typedef uint64_t word __attribute__((aligned(1), may_alias));

    if (size >= sizeof(word) && (uintptr_t)to % sizeof(word) == 0) {
        *(volatile word *)to = *(const word *)from;
        return sizeof(word);
    }
    if (size >= sizeof(half_word) && (uintptr_t)to % sizeof(half_word) == 0) {
        *(volatile half_word *)to = *(const half_word *)from;
        return sizeof(half_word);
    }
    *(volatile char *)to = *from;
    return 1;
}

/*
 * Stores in ascending order, as a device that promises order must, and memcpy() does not. Every
 * store is aligned, since one that straddled cache lines could show its second half first.
 */
static void copy_ascending(char *to, const char *from, size_t size)
{
    typedef char block __attribute__((vector_size(16), aligned(1), may_alias));
    size_t done = 0;

    while (done < size && (uintptr_t)(to + done) % sizeof(block) != 0) {
        done += copy_piece(to + done, from + done, size - done);
    }
#pragma GCC unroll 4
    for (; size - done >= sizeof(block); done += sizeof(block)) {
        *(volatile block *)(to + done) = *(const block *)(from + done);
    }
    while (done < size) {
        done += copy_piece(to + done, from + done, size - done);
    }
}

static bool copy_by_kernel(const struct sim_shared_mr *mr, uint64_t address, void *data,
                           size_t size, bool write)
{
    /* The kernel copies in no stated order, but it does finish one part before the next. */
    size_t tail = size < sizeof(uint64_t) ? size : sizeof(uint64_t);
    struct iovec local[] = {{data, size - tail}, {(char *)data + size - tail, tail}};
    struct iovec remote = {(void *)(uintptr_t)address, size};
    pid_t pid = sim_fabric->procs[mr->head.owner].pid;
    ssize_t copied = write ? process_vm_writev(pid, local, 2, &remote, 1, 0)
                           : process_vm_readv(pid, local, 2, &remote, 1, 0);

    sim_count(SIM_COUNT_SLOW_COPIES, 1);
    if (copied == (ssize_t)size) {
        return true;
    }
    if (copied >= 0 || errno == EFAULT) {
        sim_say("registered memory must stay mapped: 0x%" PRIx64 " in process %d", address, pid);
    } else if (errno != ESRCH) {
        sim_say("cannot reach the memory of process %d: %s. Allow ptrace between them", pid,
                strerror(errno));
    }
    return false;
}

bool sim_mr_write(const struct sim_shared_mr *mr, uint64_t address, const void *data, size_t size)
{
    if (mr->shared == 0) {
        return copy_by_kernel(mr, address, (void *)data, size, true);
    }
    copy_ascending(sim_at(mr->shared + (address - mr->address)), data, size);
    return true;
}

bool sim_mr_read(const struct sim_shared_mr *mr, uint64_t address, void *data, size_t size)
{
    if (mr->shared == 0) {
        return copy_by_kernel(mr, address, data, size, false);
    }
    memmove(data, sim_at(mr->shared + (address - mr->address)), size);
    return true;
}
