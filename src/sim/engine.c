/*
 * The part of an adapter that works while its process does not: a thread that retries and runs
 * queued requests. It starts when a request first has to wait. A polling process helps it along.
 */
#include "sim.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define SIM_TICK_USEC  100
#define SIM_IDLE_TICKS 100 /* before it sleeps, so that busy senders need not wake it */

atomic_bool sim_engine_busy;

static struct {
    pthread_mutex_t lock; /* taken before any queue pair's */
    pthread_cond_t wake;
    LIST_HEAD(, sim_qp) qps;
    bool started;
} engine = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

static void engine_unlink(struct sim_qp *qp)
{
    LIST_REMOVE(qp, engine_link);
    qp->on_engine = false;
    sim_engine_busy = !LIST_EMPTY(&engine.qps);
}

static void engine_step(uint64_t now)
{
    struct sim_qp *next;

    for (struct sim_qp *qp = LIST_FIRST(&engine.qps); qp != NULL; qp = next) {
        next = LIST_NEXT(qp, engine_link);
        sim_lock(&qp->lock);
        sim_sq_advance(qp, now);
        if (!sim_sq_has_work(qp)) {
            engine_unlink(qp);
        }
        sim_unlock(&qp->lock);
    }
}

static void *engine_main(void *unused)
{
    (void)unused;
    for (unsigned idle = 0;; usleep(SIM_TICK_USEC)) {
        pthread_mutex_lock(&engine.lock);
        idle = sim_engine_busy ? 0 : idle + 1;
        while (idle > SIM_IDLE_TICKS && !sim_engine_busy) {
            pthread_cond_wait(&engine.wake, &engine.lock);
        }
        engine_step(sim_now());
        pthread_mutex_unlock(&engine.lock);
    }
    return NULL;
}

void sim_engine_add(struct sim_qp *qp)
{
    pthread_mutex_lock(&engine.lock);
    if (!engine.started) {
        sim_thread_start(engine_main);
        engine.started = true;
    }
    if (!qp->on_engine) {
        LIST_INSERT_HEAD(&engine.qps, qp, engine_link);
        qp->on_engine = true;
        sim_engine_busy = true;
        pthread_cond_signal(&engine.wake);
    }
    pthread_mutex_unlock(&engine.lock);
}

void sim_engine_remove(struct sim_qp *qp)
{
    pthread_mutex_lock(&engine.lock);
    if (qp->on_engine) {
        engine_unlink(qp);
    }
    pthread_mutex_unlock(&engine.lock);
}

/* It waits for the lock: the thread may have been preempted by this very caller. */
void sim_engine_assist(void)
{
    pthread_mutex_lock(&engine.lock);
    engine_step(sim_now());
    pthread_mutex_unlock(&engine.lock);
}

/* Ends all that waits only for time to pass. */
void sim_engine_hurry(void)
{
    pthread_mutex_lock(&engine.lock);
    engine_step(UINT64_MAX);
    pthread_mutex_unlock(&engine.lock);
}

/* In a new child, which has no engine thread. */
void sim_engine_forget(void)
{
    pthread_mutex_init(&engine.lock, NULL);
    pthread_cond_init(&engine.wake, NULL);
    LIST_INIT(&engine.qps);
    engine.started = false;
    sim_engine_busy = false;
}

/* Writes that have completed must land even if their process leaves without tidying up. */
__attribute__((destructor)) static void engine_finish(void)
{
    struct timespec limit;
    struct sim_qp *qp;

    /* It does not insist: exit() may come from a signal handler, with either lock held. */
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec++;
    if (pthread_mutex_timedlock(&engine.lock, &limit) != 0) {
        return;
    }
    while ((qp = LIST_FIRST(&engine.qps)) != NULL && sim_trylock(&qp->lock)) {
        sim_sq_discard(qp);
        engine_unlink(qp);
        sim_unlock(&qp->lock);
    }
    pthread_mutex_unlock(&engine.lock);
}
