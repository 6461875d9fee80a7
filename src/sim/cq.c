/*
 * Completion queues. Any process appends under the queue's lock; the owner polls without it.
 *
 * A sender cannot reach a private receive buffer without a system call. So it leaves the message
 * in the queue's staging area, and the poll that returns the completion copies it into place.
 * Verbs promises nothing about the buffer before then.
 */
#include "sim.h"

#include <stdlib.h>
#include <string.h>

#define SIM_STAGING_SIZE (2U << 20)
#define SIM_MAX_STAGED   (64U << 10)

struct sim_completion {
    SIM_OWN_LINE struct ibv_wc wc;
    union {
        uint32_t retires;   /* for a send: how many of its queue's requests are now over */
        uint32_t staged_at; /* for a receive: the position of its message */
    };
    bool is_send; /* an error leaves the opcode undefined */
    bool is_staged;
    bool solicited;
    atomic_uint number; /* written last: its place in the queue, counted from 1 */
};

struct sim_staged {
    struct ibv_sge target;
    char data[];
};

struct sim_shared_queue *sim_queue_create(enum sim_kind kind, void *local, uint32_t capacity,
                                          size_t entry_size)
{
    union sim_slot *slot = sim_slot_alloc(kind, local);
    uint32_t size = sim_power_of_two(capacity);

    if (slot == NULL) {
        return NULL;
    }
    slot->queue.entries = sim_pages_alloc(size * entry_size);
    if (slot->queue.entries == 0) {
        sim_slot_free(&slot->head);
        return NULL;
    }
    slot->queue.entry_size = entry_size;
    slot->queue.mask = size - 1;
    slot->queue.capacity = capacity; /* no more than was asked for, unlike most adapters */
    return &slot->queue;
}

void sim_queue_destroy(struct sim_shared_queue *queue)
{
    sim_events_drain(&queue->head);
    sim_pages_free(queue->entries, (size_t)(queue->mask + 1) * queue->entry_size);
    sim_slot_free(&queue->head);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector)
{
    struct sim_cq *cq;

    if (channel != NULL && sim_profile()->efa) {
        return sim_refuse(EOPNOTSUPP);
    }
    if (cqe < 1 || (unsigned)cqe > sim_profile()->max.cqe || comp_vector != 0) {
        return sim_refuse(sim_rule(EINVAL,
                                   "a completion queue has 1 to %u entries on vector 0, not %d on "
                                   "vector %d",
                                   sim_profile()->max.cqe, cqe, comp_vector));
    }
    cq = calloc(1, sizeof(*cq));
    if (cq == NULL) {
        return NULL;
    }
    cq->shared = sim_queue_create(SIM_CQ, cq, cqe, sizeof(struct sim_completion));
    if (cq->shared == NULL) {
        free(cq);
        return NULL;
    }
    cq->shared->staging = sim_pages_alloc(SIM_STAGING_SIZE);
    if (cq->shared->staging == 0) {
        sim_queue_destroy(cq->shared);
        free(cq);
        return sim_refuse(ENOMEM);
    }
    cq->shared->async = sim_pipe_of(context->async_fd);
    cq->shared->channel = sim_pipe_of(channel != NULL ? channel->fd : -1);
    cq->ibv.context = context;
    cq->ibv.channel = channel;
    cq->ibv.cq_context = cq_context;
    cq->ibv.handle = cq->shared->head.index;
    cq->ibv.cqe = cqe;
    cq->cqe_size = 64;
    if (channel != NULL) {
        __atomic_fetch_add(&channel->refcnt, 1, __ATOMIC_RELAXED);
    }
    return &cq->ibv;
}

int ibv_destroy_cq(struct ibv_cq *ibv_cq)
{
    struct sim_cq *cq = (struct sim_cq *)ibv_cq;

    if (cq->users != 0) {
        return sim_rule(EBUSY, "a completion queue must outlive its queue pairs");
    }
    sim_mlx5_release_cq(cq);
    sim_pages_free(cq->shared->staging, SIM_STAGING_SIZE);
    sim_queue_destroy(cq->shared);
    sim_events_purge(sim_pipe_of(ibv_cq->context->async_fd));
    if (ibv_cq->channel != NULL) {
        sim_events_purge(sim_pipe_of(ibv_cq->channel->fd));
        __atomic_fetch_sub(&ibv_cq->channel->refcnt, 1, __ATOMIC_RELAXED);
    }
    free(cq);
    return 0;
}

static bool cq_is_full(struct sim_shared_queue *cq, uint32_t count)
{
    if (count - cq->polled_cache == cq->capacity) {
        cq->polled_cache = atomic_load_explicit(&cq->owner_count, memory_order_acquire);
    }
    return count - cq->polled_cache == cq->capacity;
}

/* The caller holds the queue's lock. detail is the entry's retires or staged_at. */
static void cq_append(struct sim_shared_queue *cq, const struct ibv_wc *wc, uint32_t detail,
                      bool is_staged, bool solicited)
{
    struct sim_completion *entry;
    uint32_t count;

    count = atomic_load_explicit(&cq->remote_count, memory_order_relaxed);
    entry = sim_queue_entry(cq, count);
    count += entry->number == count + 1; /* a sender was killed before it could count its entry */
    if (cq_is_full(cq, count)) {
        if (!atomic_exchange(&cq->overrun, true)) {
            sim_say("a completion queue must not overrun: process %d left all %u entries full",
                    sim_fabric->procs[cq->head.owner].pid, cq->capacity);
            sim_event_raise(&cq->head, SIM_CQ, cq->async, IBV_EVENT_CQ_ERR);
        }
        return;
    }

    entry = sim_queue_entry(cq, count);
    entry->wc = *wc;
    entry->retires = detail;
    entry->is_staged = is_staged;
    entry->is_send = (wc->opcode & IBV_WC_RECV) == 0;
    if (wc->status != IBV_WC_SUCCESS) {
        /* Only these fields are defined after an error. Spoil the rest, so that nobody leans on
         * them. */
        entry->wc = (struct ibv_wc){.wr_id = wc->wr_id,
                                    .status = wc->status,
                                    .qp_num = wc->qp_num,
                                    .opcode = (enum ibv_wc_opcode)0x7f,
                                    .byte_len = UINT32_MAX};
        solicited = true;
    }
    entry->solicited = solicited;
    atomic_store_explicit(&entry->number, count + 1, memory_order_release);
    atomic_store_explicit(&cq->remote_count, count + 1, memory_order_relaxed);

    if (cq->armed == SIM_ARMED || (cq->armed == SIM_ARMED_SOLICITED && solicited)) {
        cq->armed = SIM_DISARMED;
        sim_event_raise(&cq->head, SIM_CQ, cq->channel, 0);
    }
}

/* retires counts only for a completion whose opcode is a send's. */
void sim_cq_push(uint32_t index, const struct ibv_wc *wc, uint32_t retires, bool solicited)
{
    struct sim_shared_queue *cq = &sim_slot(SIM_CQ, index)->queue;

    sim_lock(&cq->lock);
    cq_append(cq, wc, retires, false, solicited);
    sim_unlock(&cq->lock);
}

static uint32_t staged_size(uint32_t length)
{
    return (sizeof(struct sim_staged) + length + SIM_CACHE_LINE - 1) & -SIM_CACHE_LINE;
}

static struct sim_staged *staged_at(const struct sim_shared_queue *cq, uint32_t position)
{
    return sim_at(cq->staging + position % SIM_STAGING_SIZE);
}

/* A message never wraps round the end of the area. */
static bool staging_reserve(struct sim_shared_queue *cq, uint32_t size, uint32_t *position)
{
    uint32_t to_end = SIM_STAGING_SIZE - cq->staged % SIM_STAGING_SIZE;

    *position = cq->staged + (size > to_end ? to_end : 0);
    if (*position + size - cq->unstaged_cache > SIM_STAGING_SIZE) {
        cq->unstaged_cache = atomic_load_explicit(&cq->unstaged, memory_order_acquire);
        if (*position + size - cq->unstaged_cache > SIM_STAGING_SIZE) {
            return false;
        }
    }
    cq->staged = *position + size;
    return true;
}

bool sim_cq_push_message(uint32_t index, const struct ibv_wc *wc, const struct ibv_sge *buffer,
                         const uint8_t *grh, const struct sim_request *request)
{
    struct sim_shared_queue *cq = &sim_slot(SIM_CQ, index)->queue;
    const struct ibv_send_wr *wr = request->wr;
    uint32_t length = request->length + (grh != NULL ? SIM_GRH_SIZE : 0);
    struct sim_staged *staged;
    uint32_t position;
    char *end;

    if (wc->byte_len > buffer->length || length > SIM_MAX_STAGED) {
        return false;
    }
    sim_lock(&cq->lock);
    if (!staging_reserve(cq, staged_size(length), &position)) {
        sim_unlock(&cq->lock);
        return false;
    }

    /* A datagram with no route header leaves the room for one as it is. */
    staged = staged_at(cq, position);
    staged->target = (struct ibv_sge){buffer->addr + wc->byte_len - length, length, buffer->lkey};
    end = grh != NULL ? mempcpy(staged->data, grh, SIM_GRH_SIZE) : staged->data;
    for (int i = 0; i < wr->num_sge; i++) {
        if (wr->sg_list[i].length != 0) {
            end = mempcpy(end, (void *)(uintptr_t)wr->sg_list[i].addr, wr->sg_list[i].length);
        }
    }
    cq_append(cq, wc, position, true, wr->send_flags & IBV_SEND_SOLICITED);
    sim_unlock(&cq->lock);
    return true;
}

/* If the region has gone since, its memory may have too. */
static void message_unstage(struct sim_shared_queue *cq, uint32_t position)
{
    const struct sim_staged *staged = staged_at(cq, position);

    if (sim_lkey_is_live(staged->target.lkey)) {
        memcpy((void *)(uintptr_t)staged->target.addr, staged->data, staged->target.length);
    }
    atomic_store_explicit(&cq->unstaged, position + staged_size(staged->target.length),
                          memory_order_release);
}

static struct sim_completion *cq_peek(const struct sim_shared_queue *cq)
{
    uint32_t count = atomic_load_explicit(&cq->owner_count, memory_order_relaxed);
    struct sim_completion *entry = sim_queue_entry(cq, count);

    return atomic_load_explicit(&entry->number, memory_order_acquire) == count + 1 ? entry : NULL;
}

static void entry_take(struct sim_cq *cq, const struct sim_completion *entry, struct ibv_wc *wc)
{
    struct sim_shared_qp *qp = &sim_slot(SIM_QP, entry->wc.qp_num)->qp;

    if (entry->is_send && qp->qp_num == entry->wc.qp_num &&
        (int32_t)(entry->retires - qp->retired) > 0) {
        atomic_store_explicit(&qp->retired, entry->retires, memory_order_relaxed);
    }
    if (entry->is_staged) {
        message_unstage(cq->shared, entry->staged_at);
    }
    sim_count(entry->is_send ? SIM_COUNT_SEND_COMPLETIONS : SIM_COUNT_RECV_COMPLETIONS, 1);
    *wc = entry->wc;
    atomic_store_explicit(&cq->shared->owner_count, entry->number, memory_order_release);
}

/* For a direct CQ, which has only one reader. */
bool sim_cq_take(struct sim_cq *cq, struct ibv_wc *wc, bool *solicited)
{
    const struct sim_completion *entry = cq_peek(cq->shared);

    if (entry != NULL) {
        *solicited = entry->solicited;
        entry_take(cq, entry, wc);
    }
    return entry != NULL;
}

int sim_poll_cq(struct ibv_cq *ibv_cq, int count, struct ibv_wc *wc)
{
    struct sim_cq *cq = (struct sim_cq *)ibv_cq;
    struct sim_completion *entry;
    int polled = 0;

    if (cq->direct != NULL) {
        return sim_rule(-EINVAL, "verbs must not poll a CQ that mlx5dv has given out");
    }
    if (atomic_load_explicit(&sim_engine_busy, memory_order_relaxed)) {
        sim_engine_assist();
    }
    if (atomic_load_explicit(&cq->shared->overrun, memory_order_relaxed)) {
        return -EOVERFLOW;
    }
    if (cq_peek(cq->shared) == NULL) {
        return 0;
    }

    sim_lock(&cq->lock);
    while (polled < count && (entry = cq_peek(cq->shared)) != NULL) {
        entry_take(cq, entry, &wc[polled++]);
    }
    sim_unlock(&cq->lock);
    return polled;
}

/* Completions that are already queued raise no event: verbs promises none. */
int sim_req_notify_cq(struct ibv_cq *ibv_cq, int solicited_only)
{
    struct sim_shared_queue *cq = ((struct sim_cq *)ibv_cq)->shared;

    if (solicited_only && sim_profile()->efa) {
        return EOPNOTSUPP;
    }
    if (((struct sim_cq *)ibv_cq)->direct != NULL) {
        sim_mlx5_arm_by_verbs((struct sim_cq *)ibv_cq, solicited_only);
    } else if (ibv_cq->channel != NULL) {
        sim_lock(&cq->lock);
        cq->armed = solicited_only && cq->armed != SIM_ARMED ? SIM_ARMED_SOLICITED : SIM_ARMED;
        sim_unlock(&cq->lock);
    }
    return 0;
}
