/*
 * A completion queue with its event channel. Completions pass through a backlog, so that code
 * that must not run callbacks can still look at the device, and leave what it finds for progress.
 */
#ifndef SKIFF_VERBS_CQ_H
#define SKIFF_VERBS_CQ_H

#include "md.h"

#define SKIFF_CQ_BATCH 16

/* Polls and arms a CQ in place of verbs. */
typedef struct skiff_cq_driver {
    int (*poll)(struct skiff_cq_driver *driver, struct ibv_wc *batch);
    void (*arm)(struct skiff_cq_driver *driver, unsigned events_taken);
} skiff_cq_driver_t;

typedef struct {
    struct ibv_cq *cq;
    skiff_cq_driver_t *driver; /* or NULL */
    struct ibv_wc *backlog;    /* those from first to before last have not been taken */
    unsigned first;
    unsigned last;
    unsigned capacity;
    bool broken;
    struct ibv_comp_channel *channel;
    atomic_uint events_taken;
} skiff_cq_t;

typedef struct ibv_cq *skiff_cq_create_t(struct ibv_context *context, unsigned size,
                                         struct ibv_comp_channel *channel);

/*
 * The caller never has more than size requests whose completions it has not taken. If create is
 * NULL, plain verbs makes the CQ.
 */
ucs_status_t skiff_cq_init(skiff_cq_t *cq, skiff_md_t *md, unsigned size,
                           skiff_cq_create_t *create);
void skiff_cq_cleanup(skiff_cq_t *cq);

void skiff_cq_compact(skiff_cq_t *cq);
__attribute__((cold)) void skiff_cq_fail(skiff_cq_t *cq, int error);
void skiff_cq_fetch_all(skiff_cq_t *cq);

/* Whether a completion of that queue pair has come, and has not been taken. */
bool skiff_cq_holds(skiff_cq_t *cq, const struct ibv_qp *qp);

/* Takes the events off the channel. Any thread may. */
void skiff_cq_clear_events(skiff_cq_t *cq);

/* Asks for an event on the channel. Returns UCS_ERR_BUSY if there are completions to take. */
ucs_status_t skiff_cq_arm(skiff_cq_t *cq);

static inline bool skiff_cq_has_events(const skiff_cq_t *cq)
{
    return cq->cq->channel != NULL;
}

static inline bool skiff_cq_has_backlog(const skiff_cq_t *cq)
{
    return cq->first != cq->last;
}

/* Adds a batch from the device to the backlog. */
static UCS_F_ALWAYS_INLINE void skiff_cq_fetch(skiff_cq_t *cq)
{
    int count;

    if (ucs_unlikely(skiff_cq_has_backlog(cq))) {
        skiff_cq_compact(cq);
    } else {
        cq->first = cq->last = 0;
    }
    skiff_assert(cq->last + SKIFF_CQ_BATCH <= cq->capacity);
    count = cq->driver != NULL ? cq->driver->poll(cq->driver, &cq->backlog[cq->last])
                               : ibv_poll_cq(cq->cq, SKIFF_CQ_BATCH, &cq->backlog[cq->last]);
    if (ucs_likely(count >= 0)) {
        cq->last += count;
    } else {
        skiff_cq_fail(cq, count);
    }
}

/* Takes the backlog, or else a batch from verbs. They stay in place until the next fetch. */
static UCS_F_ALWAYS_INLINE unsigned skiff_cq_drain(skiff_cq_t *cq, const struct ibv_wc **first_p)
{
    int count;

    if (ucs_unlikely(skiff_cq_has_backlog(cq))) {
        *first_p = &cq->backlog[cq->first];
        count = (int)(cq->last - cq->first);
        cq->first = cq->last;
        return count;
    }
    *first_p = cq->backlog;
    count = ibv_poll_cq(cq->cq, SKIFF_CQ_BATCH, cq->backlog);
    if (ucs_unlikely(count < 0)) {
        skiff_cq_fail(cq, count);
        return 0;
    }
    return count;
}

/* The completion stays in place only until the next fetch. */
static inline const struct ibv_wc *skiff_cq_next(skiff_cq_t *cq)
{
    return &cq->backlog[cq->first++];
}

static inline struct ibv_wc skiff_cq_take(skiff_cq_t *cq)
{
    return *skiff_cq_next(cq);
}

#endif
