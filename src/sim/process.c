/* What the device keeps for a whole process: its place on the fabric, a clock, dice and a voice. */
#include "sim.h"

#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t join_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t dice;

/* A child cannot use its parent's verbs objects. It joins afresh if it opens the device. */
static void forget_parent(void)
{
    sim_memlock_forget();
    sim_engine_forget();
    sim_mlx5_forget();
    sim_self = 0;
}

int sim_join(void)
{
    const char *path = getenv(SIM_FABRIC_ENV);
    int error = 0;

    if (path == NULL) {
        return sim_rule(ENODEV, "%s is not set: start the command with skiff-sim", SIM_FABRIC_ENV);
    }

    pthread_mutex_lock(&join_lock);
    if (sim_self == 0) {
        if (sim_fabric == NULL) {
            pthread_atfork(NULL, NULL, forget_parent);
        }
        error = sim_fabric_join(path);
        if (error == 0) {
            dice = sim_fabric->options.seed * SIM_MAX_PROCS + sim_self;
        }
    }
    pthread_mutex_unlock(&join_lock);

    if (error != 0) {
        sim_say("cannot join the device at %s: %s. It takes at most %d processes, on the host of "
                "a skiff-sim that is still running",
                path, strerror(error), SIM_MAX_PROCS - 2);
    }
    return error;
}

uint64_t sim_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void sim_firmware_wait(void)
{
    uint64_t time = sim_fabric->options.setup_time;
    struct timespec left = {.tv_sec = time / 1000000000, .tv_nsec = time % 1000000000};

    /* A signal does not cut a firmware command short. */
    while (time != 0 && clock_nanosleep(CLOCK_MONOTONIC, 0, &left, &left) == EINTR) {
    }
}

/* A counter through the SplitMix64 mixer: any thread may draw, and a seed repeats the draws. */
uint32_t sim_random(uint32_t bound)
{
    uint64_t x = atomic_fetch_add(&dice, 0x9e3779b97f4a7c15);

    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return (uint32_t)((x >> 32) * bound >> 32);
}

bool sim_chance(double share)
{
    return share > 0 && sim_random(UINT32_MAX) < share * UINT32_MAX;
}

/* The thread takes none of the program's signals. */
void sim_thread_start(void *(*run)(void *))
{
    sigset_t all;
    sigset_t saved;
    pthread_t thread;
    int error;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    error = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (error != 0) {
        sim_say("cannot start the device's thread, so requests may stall: %s. Raise 'ulimit -u'",
                strerror(error));
    } else {
        pthread_detach(thread);
    }
}

void sim_say(const char *format, ...)
{
    char rule[400];
    va_list args;

    va_start(args, format);
    vsnprintf(rule, sizeof(rule), format, args);
    va_end(args);
    dprintf(STDERR_FILENO, "skiff-sim[%d]: %s\n", getpid(), rule);
}
