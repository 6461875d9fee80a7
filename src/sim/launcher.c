/* skiff-sim: creates a fabric, runs a command on it, and clears up after processes that end. */
#include "fabric.h"

#include <errno.h>
#include <error.h>
#include <getopt.h>
#include <infiniband/verbs.h>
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

#define SIM_LIBRARY     "libskiffsim.so"
#define SIM_REAP_NSEC   20000000
#define SIM_EXIT_USAGE  2
#define SIM_EXIT_FAILED 125 /* as env and timeout do */

static const struct sim_profile profiles[] = {
    {.name = "ib", .promises_order = true, .mtu = IBV_MTU_4096},
    {.name = "roce", .ethernet = true, .mtu = IBV_MTU_1024},
    {.name = "unordered", .late = true, .mtu = IBV_MTU_4096},
};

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
};

static const char usage[] =
    "Usage: skiff-sim [OPTIONS] COMMAND [ARGUMENT...]\n"
    "Runs a command and its children with a simulated verbs device, " SIM_DEVICE_NAME ".\n"
    "\n"
    "  --profile NAME        ib (default): InfiniBand, and it promises placement order\n"
    "                        roce: Ethernet with GIDs, and no promise of order\n"
    "                        unordered: reads sources late, places writes in any order\n"
    "  --counters            print the verb counts of each process when it ends\n"
    "  --loss PERCENT        drop this share of datagrams\n"
    "  --duplicate PERCENT   deliver this share of datagrams twice\n"
    "  --reorder PERCENT     hold this share of datagrams back while later ones pass\n"
    "  --mcast-loss PERCENT  drop this share of a multicast's deliveries\n"
    "  --no-ip               give the device no IP address for RDMA-CM, as without IPoIB\n"
    "  --seed NUMBER         seed the device's random choices (default 1)\n"
    "  --help, --version\n"
    "\n"
    "Times measured on this device are not an adapter's.\n";

static struct sim_profile parse_profile(const char *name)
{
    for (size_t i = 0; i < sizeof(profiles) / sizeof(profiles[0]); i++) {
        if (strcmp(name, profiles[i].name) == 0) {
            return profiles[i];
        }
    }
    error(SIM_EXIT_USAGE, 0, "there is no profile '%s': use ib, roce or unordered", name);
    return profiles[0];
}

static double parse_share(const char *option, const char *text)
{
    char *end;
    double percent = strtod(text, &end);

    if (end == text || (*end != '\0' && strcmp(end, "%") != 0) ||
        !(percent >= 0 && percent <= 100)) {
        error(SIM_EXIT_USAGE, 0, "%s takes a percentage from 0 to 100, not '%s'", option, text);
    }
    return percent / 100;
}

static uint64_t parse_seed(const char *text)
{
    char *end;
    uint64_t seed;

    errno = 0;
    seed = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end != '\0' || errno != 0) {
        error(SIM_EXIT_USAGE, 0, "--seed takes a whole number below 2^64, not '%s'", text);
    }
    return seed;
}

static struct sim_options parse_options(int argc, char **argv)
{
    static const struct option known[] = {{"profile", required_argument, NULL, 'p'},
                                          {"counters", no_argument, NULL, 'c'},
                                          {"loss", required_argument, NULL, 'l'},
                                          {"duplicate", required_argument, NULL, 'd'},
                                          {"reorder", required_argument, NULL, 'r'},
                                          {"mcast-loss", required_argument, NULL, 'm'},
                                          {"no-ip", no_argument, NULL, 'n'},
                                          {"seed", required_argument, NULL, 's'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'v'},
                                          {0}};
    struct sim_options options = {.profile = profiles[0], .seed = 1};
    int option;

    while ((option = getopt_long(argc, argv, "+h", known, NULL)) != -1) {
        switch (option) {
        case 'p':
            options.profile = parse_profile(optarg);
            break;
        case 'c':
            options.counters = true;
            break;
        case 'l':
            options.loss = parse_share("--loss", optarg);
            break;
        case 'd':
            options.duplicate = parse_share("--duplicate", optarg);
            break;
        case 'r':
            options.reorder = parse_share("--reorder", optarg);
            break;
        case 'm':
            options.mcast_loss = parse_share("--mcast-loss", optarg);
            break;
        case 'n':
            options.no_ip = true;
            break;
        case 's':
            options.seed = parse_seed(optarg);
            break;
        case 'h':
            fputs(usage, stdout);
            exit(0);
        case 'v':
            puts("skiff-sim " PACKAGE_VERSION);
            exit(0);
        default:
            error(SIM_EXIT_USAGE, 0, "see 'skiff-sim --help' for the options");
        }
    }
    if (optind == argc) {
        error(SIM_EXIT_USAGE, 0, "name a command to run, as in 'skiff-sim ibv_devinfo'");
    }
    return options;
}

/* The library lies beside an uninstalled launcher, and otherwise where it was installed. */
static const char *library_path(void)
{
    static char beside[PATH_MAX + sizeof("/.libs/" SIM_LIBRARY)];
    const char *path = SIM_LIBRARY_DIR "/" SIM_LIBRARY;
    char self[PATH_MAX];

    if (realpath("/proc/self/exe", self) != NULL) {
        snprintf(beside, sizeof(beside), "%s/.libs/" SIM_LIBRARY, dirname(self));
        path = access(beside, R_OK) == 0 ? beside : path;
    }
    if (access(path, R_OK) != 0) {
        error(SIM_EXIT_FAILED, errno, "run 'make install' again: cannot read %s", path);
    }
    if (strpbrk(path, " :") != NULL) {
        error(SIM_EXIT_FAILED, 0, "LD_PRELOAD cannot name '%s': use a path without ' ' or ':'",
              path);
    }
    return path;
}

static void set_environment(void)
{
    const char *others = getenv("LD_PRELOAD");
    char *preload;
    char fabric[64];

    /* By path, not by descriptor: launchers close the descriptors that they inherit. */
    snprintf(fabric, sizeof(fabric), "/proc/%d/fd/%d", getpid(), sim_fabric_fd);
    if (asprintf(&preload, "%s%s%s", others != NULL ? others : "", others != NULL ? ":" : "",
                 library_path()) < 0 ||
        setenv("LD_PRELOAD", preload, 1) != 0 || setenv(SIM_FABRIC_ENV, fabric, 1) != 0) {
        error(SIM_EXIT_FAILED, errno, "cannot set the environment");
    }
    free(preload);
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
        if (getppid() == launcher) {
            execvp(command[0], command);
        }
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

int main(int argc, char **argv)
{
    static const int awaited[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    struct sim_options options = parse_options(argc, argv);
    int status = sim_fabric_create(&options);
    sigset_t signals;
    sigset_t saved;
    pid_t child;

    if (status != 0) {
        error(SIM_EXIT_FAILED, status,
              "cannot map the device's %lu GiB of sparse memory (see 'ulimit -v' and 'ulimit -f')",
              SIM_FABRIC_SIZE >> 30);
    }
    set_environment();

    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof(awaited) / sizeof(awaited[0]); i++) {
        sigaddset(&signals, awaited[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &saved);
    child = start(&argv[optind], &saved);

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
