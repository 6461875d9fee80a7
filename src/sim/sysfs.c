/* A temporary folder that stands in for the devices' folder in sysfs. */
#include "sysfs.h"

#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char root[PATH_MAX];
static pid_t launcher;
static pid_t remover;
static int lifeline; /* the write end of a pipe, which only the launcher holds */

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info;
    (void)type;
    (void)place;
    remove(path);
    return 0;
}

static void remove_after_launcher(int pipe_fd)
{
    sigset_t all;
    char byte;

    /* In a session of its own, it outlives a signal to the launcher's process group. */
    setsid();
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    while (read(pipe_fd, &byte, 1) > 0) {
    }
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    _exit(0);
}

static void await_removal(void)
{
    if (getpid() == launcher) { /* and not a child whose command could not be run */
        close(lifeline);
        waitpid(remover, NULL, 0);
    }
}

/* Another process removes the folder, since a launcher that is killed cannot. */
static void start_remover(void)
{
    int fds[2];

    if (pipe2(fds, O_CLOEXEC) != 0 || (remover = fork()) < 0) {
        int cause = errno;

        rmdir(root);
        error(SIM_EXIT_FAILED, cause, "cannot start the process that removes %s", root);
    }
    if (remover == 0) {
        close(fds[1]);
        remove_after_launcher(fds[0]);
    }
    close(fds[0]);
    lifeline = fds[1];
    launcher = getpid();
    atexit(await_removal);
}

/* Creates the folder if it is missing. */
static int enter_folder(int parent, const char *name)
{
    int fd;

    if (mkdirat(parent, name, 0700) != 0 && errno != EEXIST) {
        error(SIM_EXIT_FAILED, errno, "choose another TMPDIR: cannot create a folder in %s", root);
    }
    fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        error(SIM_EXIT_FAILED, errno, "choose another TMPDIR: cannot open a folder in %s", root);
    }
    return fd;
}

static void write_traffic_class(int classes, unsigned number, int traffic_class)
{
    char name[16];
    int port;
    int file;

    snprintf(name, sizeof(name), "%u", number);
    port = enter_folder(classes, name);
    file = openat(port, "traffic_class", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || dprintf(file, "Global tclass=%d\n", traffic_class) < 0 || close(file) != 0) {
        error(SIM_EXIT_FAILED, errno, "choose another TMPDIR: cannot write a file in %s", root);
    }
    close(port);
}

int sim_sysfs_create(const struct sim_options *options, int traffic_class)
{
    const char *parent = getenv("TMPDIR");
    int top;
    int device;
    int classes;

    if (parent == NULL || *parent == '\0') {
        parent = "/tmp";
    }
    snprintf(root, sizeof(root), "%s/skiff-sim-XXXXXX", parent);
    if (mkdtemp(root) == NULL) {
        error(SIM_EXIT_FAILED, errno, "choose another TMPDIR: cannot create a folder in %s",
              parent);
    }
    start_remover();

    /* UCX looks for a PCI device up to three levels higher, and must not find a stranger's file. */
    top = enter_folder(AT_FDCWD, root);
    close(enter_folder(top, "class"));
    close(enter_folder(top, "class/infiniband"));
    device = enter_folder(top, "class/infiniband/sim");
    classes = enter_folder(device, "tc");
    for (unsigned i = 0; i < options->port_count; i++) {
        write_traffic_class(classes, options->ports[i].number, traffic_class);
    }
    close(classes);
    close(top);
    return device;
}
