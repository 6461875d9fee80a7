/* Drives the direct queues: a thread that polls them, and skiff_sim_step(). */
#include "mlx5.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The thread naps for an eighth of the time that it has been idle, within these bounds. */
#define SIM_SHORTEST_NAP (10 * SIM_USEC)
#define SIM_LONGEST_NAP  (1000 * SIM_USEC)

struct sim_mlx5 sim_mlx5 = {.lock = PTHREAD_MUTEX_INITIALIZER};
static atomic_bool started;

static void nap(uint64_t time)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)time}, NULL);
}

/* Returns whether there was any work. *unsettled says that a doorbell has to be looked at again. */
static bool step(bool *unsettled)
{
    struct sim_doorbell *doorbell;
    struct sim_direct_qp *qp;
    struct sim_direct_rq *rq;
    struct sim_direct_cq *cq;
    bool worked = false;

    *unsettled = false;
    pthread_mutex_lock(&sim_mlx5.lock);

    /* A receive that was posted before a send must be there when the answer comes. */
    LIST_FOREACH (doorbell, &sim_mlx5.doorbells, link) {
        sim_doorbell_look(doorbell);
        *unsettled |= doorbell->waited != 0;
    }
    LIST_FOREACH (rq, &sim_mlx5.rqs, link) {
        worked |= sim_receives_fetch(rq);
    }
    LIST_FOREACH (doorbell, &sim_mlx5.doorbells, link) {
        LIST_FOREACH (qp, &doorbell->qps, link) {
            worked |= sim_wqes_run(qp);
        }
    }
    LIST_FOREACH (cq, &sim_mlx5.cqs, link) {
        worked |= sim_cqes_write(cq);
    }
    pthread_mutex_unlock(&sim_mlx5.lock);
    return worked;
}

static void *thread_main(void *unused)
{
    uint64_t idle = 0;
    bool unsettled;

    (void)unused;
    prctl(PR_SET_TIMERSLACK, 1);
    for (;;) {
        uint64_t time;

        idle = step(&unsettled) ? 0 : idle;
        time = idle / 8 < SIM_SHORTEST_NAP ? SIM_SHORTEST_NAP : idle / 8;
        nap(time);
        idle += time < SIM_LONGEST_NAP ? time : 0;
    }
    return NULL;
}

void sim_mlx5_start(void)
{
    if (!started) {
        sim_thread_start(thread_main);
        started = true;
    }
}

void sim_mlx5_step(void)
{
    bool unsettled;

    step(&unsettled);
}

/*
 * Carries out all that this process has posted, and reports all that has arrived for it. A program
 * that counts instructions calls it, so that no call that it counts has to wait for the thread.
 */
SIM_EXPORT void skiff_sim_step(void)
{
    bool unsettled;

    for (step(&unsettled); unsettled; step(&unsettled)) {
        nap(SIM_LONGEST_NAP);
    }
    if (sim_engine_busy) {
        sim_engine_hurry();
        step(&unsettled);
    }
}

/* A program that yields is waiting, most likely for the device, and so does its work at once. */
SIM_EXPORT int sched_yield(void)
{
    bool unsettled;

    return started && step(&unsettled) ? 0 : (int)syscall(SYS_sched_yield);
}

void sim_mlx5_forget(void)
{
    sim_mlx5 = (struct sim_mlx5){.lock = PTHREAD_MUTEX_INITIALIZER};
    started = false;
}
