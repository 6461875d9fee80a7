/* skiff-sim: creates a fabric, runs a command on it, and clears up after processes that end. */
#include "options.h"
#include "sysfs.h"

#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIM_LIBRARY   "libskiffsim.so"
#define SIM_REAP_NSEC 20000000

static const char *const counter_names[SIM_COUNT_LAST] = {
    [SIM_COUNT_POSTS] = "posts",
    [SIM_COUNT_SENDS] = "sends",
    [SIM_COUNT_WRITES] = "writes",
    [SIM_COUNT_READS] = "reads",
    [SIM_COUNT_ATOMICS] = "atomics",
    [SIM_COUNT_INLINE] = "inline",
    [SIM_COUNT_RECV_POSTS] = "recv_posts",
    [SIM_COUNT_RECVS] = "recvs",
    [SIM_COUNT_SEND_COMPLETIONS] = "send_completions",
    [SIM_COUNT_RECV_COMPLETIONS] = "recv_completions",
    [SIM_COUNT_BYTES] = "bytes",
    [SIM_COUNT_SLOW_COPIES] = "slow_copies",
    [SIM_COUNT_RNR_WAITS] = "rnr_waits",
    [SIM_COUNT_THREAD_DOMAIN_QPS] = "thread_domain_qps",
    [SIM_COUNT_RELAXED_REGIONS] = "relaxed_regions",
    [SIM_COUNT_DOORBELLS] = "doorbells",
    [SIM_COUNT_BLOCKS] = "wqe_blocks",
    [SIM_COUNT_SEND_QUEUE_BYTES] = "send_queue_bytes",
    [SIM_COUNT_QPS] = "qps",
    [SIM_COUNT_ADDRESS_HANDLES] = "address_handles",
};

/* Finds one of the device's files: below an uninstalled launcher, or where it was installed. */
static char *file_path(const char *build_folder, const char *name)
{
    char self[PATH_MAX];
    char *path;

    if (realpath("/proc/self/exe", self) != NULL &&
        asprintf(&path, "%s/%s/%s", dirname(self), build_folder, name) >= 0) {
        if (access(path, R_OK) == 0) {
            return path;
        }
        free(path);
    }
    if (asprintf(&path, SIM_LIBRARY_DIR "/%s", name) < 0 || access(path, R_OK) != 0) {
        error(SIM_EXIT_FAILED, errno, "run 'make install' again: cannot read %s/%s",
              SIM_LIBRARY_DIR, name);
    }
    return path;
}

/* UCX takes a device for a ConnectX by the PCI id in its sysfs folder. */
static void offer_sysfs(void)
{
    char *path = file_path("mlx5", "connectx");
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0) {
        error(SIM_EXIT_FAILED, errno, "run 'make install' again: cannot open %s", path);
    }
    snprintf(sim_fabric->sysfs_path, sizeof(sim_fabric->sysfs_path),
             "/proc/%d/fd/%d/infiniband/sim", getpid(), fd);
    free(path);
}

static void offer_traffic_class(const struct sim_command *command)
{
    snprintf(sim_fabric->sysfs_path, sizeof(sim_fabric->sysfs_path), "/proc/%d/fd/%d", getpid(),
             sim_sysfs_create(&command->options, command->traffic_class));
}

static void set_environment(void)
{
    const char *others = getenv("LD_PRELOAD");
    char *library = file_path(".libs", SIM_LIBRARY);
    char *preload;
    char fabric[64];

    if (strpbrk(library, " :") != NULL) {
        error(SIM_EXIT_FAILED, 0, "LD_PRELOAD cannot name '%s': use a path without ' ' or ':'",
              library);
    }

    /* By path, not by descriptor: launchers close the descriptors that they inherit. */
    snprintf(fabric, sizeof(fabric), "/proc/%d/fd/%d", getpid(), sim_fabric_fd);
    if (asprintf(&preload, "%s%s%s", others != NULL ? others : "", others != NULL ? ":" : "",
                 library) < 0 ||
        setenv("LD_PRELOAD", preload, 1) != 0 || setenv(SIM_FABRIC_ENV, fabric, 1) != 0) {
        error(SIM_EXIT_FAILED, errno, "cannot set the environment");
    }
    free(preload);
    free(library);
}

/*
 * Without DEVX there are no indirect keys. UCX 1.22's rc_mlx5 still adds such a key's offset to the
 * address of every atomic and fenced put, which then lands up to 2 KiB off, unless it is told.
 */
static void deny_indirect_keys(void)
{
    if (setenv("UCX_IB_INDIRECT_ATOMIC", "n", 0) != 0) {
        error(SIM_EXIT_FAILED, errno, "cannot set the environment");
    }
}

static pid_t start(char **command, const sigset_t *mask)
{
    pid_t launcher = getpid();
    pid_t child = fork();

    if (child < 0) {
        error(SIM_EXIT_FAILED, errno, "cannot fork");
    }
    if (child == 0) {
        /* A signal that it can catch lets a launcher such as prterun end its own children. */
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        sigprocmask(SIG_SETMASK, mask, NULL);
        if (getppid() != launcher) {
            _exit(SIM_EXIT_FAILED);
        }
        execvp(command[0], command);
        error(errno == ENOENT ? 127 : 126, errno, "cannot run '%s'", command[0]);
    }
    return child;
}

static void print_counters(const struct sim_proc *proc)
{
    char line[1024];
    int used =
        snprintf(line, sizeof(line), "skiff-sim: counters of %.16s[%d]:", proc->name, proc->pid);

    for (int i = 0; i < SIM_COUNT_LAST; i++) {
        used += snprintf(line + used, sizeof(line) - used, " %s=%" PRIu64, counter_names[i],
                         (uint64_t)proc->counters[i]);
    }
    fprintf(stderr, "%s\n", line);
}

static void reap(void)
{
    for (unsigned proc = 0; proc < SIM_MAX_PROCS; proc++) {
        if (sim_fabric->procs[proc].pid != 0 && !sim_proc_is_alive(proc)) {
            if (sim_fabric->options.counters) {
                print_counters(&sim_fabric->procs[proc]);
            }
            sim_proc_reap(proc);
        }
    }
}

static int set_link(enum sim_link link)
{
    const char *path = getenv(SIM_FABRIC_ENV);
    int status = path != NULL ? sim_fabric_join(path) : 0;

    if (path == NULL || status != 0) {
        error(SIM_EXIT_FAILED, status, "--link must run inside the command of another skiff-sim");
    }
    sim_fabric->link_down = link == SIM_LINK_DOWN;
    return 0;
}

int main(int argc, char **argv)
{
    static const int awaited[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    struct sim_command command = sim_command_parse(argc, argv);
    int status;
    sigset_t signals;
    sigset_t saved;
    pid_t child;

    if (command.link != SIM_LINK_UNCHANGED) {
        return set_link(command.link);
    }
    status = sim_fabric_create(&command.options);
    if (status != 0) {
        error(SIM_EXIT_FAILED, status,
              "raise 'ulimit -%c': cannot create the device's %lu GiB of sparse memory",
              status == EFBIG ? 'f' : 'v', SIM_FABRIC_SIZE >> 30);
    }
    set_environment();
    if (command.options.profile.mlx5) {
        offer_sysfs();
        deny_indirect_keys();
    }
    if (command.traffic_class >= 0) {
        offer_traffic_class(&command);
    }

    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof(awaited) / sizeof(awaited[0]); i++) {
        sigaddset(&signals, awaited[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &saved);
    child = start(command.words, &saved);

    while (waitpid(child, &status, WNOHANG) != child) {
        siginfo_t info;
        int number = sigtimedwait(&signals, &info, &(struct timespec){.tv_nsec = SIM_REAP_NSEC});

        /* What the terminal sends has reached the command already. */
        if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL) {
            kill(child, number);
        }
        reap();
    }
    reap();
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
