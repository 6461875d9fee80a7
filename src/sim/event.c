/* Completion channels and asynchronous events. Both are pipes that any process can write to. */
#include "sim.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

struct sim_event {
    enum sim_kind kind;
    unsigned index;
    unsigned generation;
    int type;
};

struct sim_channel {
    struct ibv_comp_channel ibv;
    int write_fd; /* kept open, or the reader would see the end of the file */
};

struct sim_pipe sim_pipe_of(int fd)
{
    struct stat file = {0};

    fstat(fd, &file);
    return (struct sim_pipe){fd, file.st_ino};
}

void sim_event_raise(const struct sim_object *object, enum sim_kind kind, struct sim_pipe target,
                     int type)
{
    struct sim_event event = {kind, object->index, object->generation, type};
    char path[64];
    struct stat file;
    int pipe_fd;

    snprintf(path, sizeof(path), "/proc/%d/fd/%d", sim_fabric->procs[object->owner].pid, target.fd);
    if (stat(path, &file) != 0 || file.st_ino != target.inode || !S_ISFIFO(file.st_mode)) {
        return; /* the owner has died, or closed the device and used the descriptor again */
    }
    pipe_fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (pipe_fd < 0) {
        sim_say("an event is lost: cannot open %s: %s", path, strerror(errno));
        return;
    }
    if (write(pipe_fd, &event, sizeof(event)) < 0) {
        sim_say("events must be read, and process %d has left thousands unread",
                sim_fabric->procs[object->owner].pid);
    }
    close(pipe_fd);
}

/* Reads the next event whose object still exists, and returns that object. */
static void *event_read(int fd, int *type)
{
    struct sim_event event;
    void *local = NULL;

    while (local == NULL && read(fd, &event, sizeof(event)) == sizeof(event)) {
        struct sim_object *object = &sim_slot(event.kind, event.index)->head;

        sim_lock(&sim_fabric->lock);
        if (object->generation == event.generation) {
            object->unacked++;
            local = object->local;
            *type = event.type;
        }
        sim_unlock(&sim_fabric->lock);
    }
    return local;
}

/* Takes void events out of a pipe, so that it is not readable with nothing to get. */
void sim_events_purge(struct sim_pipe own)
{
    struct sim_event event;
    char path[64];
    int bytes = 0;
    int fd;

    if (ioctl(own.fd, FIONREAD, &bytes) != 0 || bytes == 0 ||
        sim_pipe_of(own.fd).inode != own.inode) {
        return;
    }
    snprintf(path, sizeof(path), "/proc/self/fd/%d", own.fd);
    fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        return;
    }
    for (; bytes > 0 && read(fd, &event, sizeof(event)) == sizeof(event); bytes -= sizeof(event)) {
        if (sim_slot(event.kind, event.index)->head.generation == event.generation &&
            write(fd, &event, sizeof(event)) < 0) {
            sim_say("an event is lost: %s", strerror(errno));
        }
    }
    close(fd);
}

/* Before an object is destroyed: voids its unread events, and waits for the read ones. */
void sim_events_drain(struct sim_object *object)
{
    sim_lock(&sim_fabric->lock);
    object->generation++;
    sim_unlock(&sim_fabric->lock);

    for (unsigned msec = 0; object->unacked != 0; msec++) {
        if (msec == 1000) {
            sim_say("destroying an object blocks until its events are acknowledged; %u are not",
                    object->unacked);
        }
        usleep(1000);
    }
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    struct sim_channel *channel = calloc(1, sizeof(*channel));
    int fds[2];

    if (channel == NULL || pipe2(fds, O_CLOEXEC) != 0) {
        free(channel);
        return NULL;
    }
    channel->ibv.context = context;
    channel->ibv.fd = fds[0];
    channel->write_fd = fds[1];
    return &channel->ibv;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    if (channel->refcnt != 0) {
        return sim_rule(EBUSY, "a completion channel must outlive its completion queues");
    }
    close(channel->fd);
    close(((struct sim_channel *)channel)->write_fd);
    free(channel);
    return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
    int type;
    struct ibv_cq *found = event_read(channel->fd, &type);

    if (found == NULL) {
        return -1;
    }
    *cq = found;
    *cq_context = found->cq_context;
    return 0;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int nevents)
{
    ((struct sim_cq *)cq)->shared->head.unacked -= nevents;
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    int type;
    void *object = event_read(context->async_fd, &type);

    if (object == NULL) {
        return -1;
    }
    sim_mlx5_step(); /* the CQEs that came before the event are there before it is */
    event->event_type = type;
    if (type == IBV_EVENT_CQ_ERR) {
        event->element.cq = object;
    } else {
        event->element.qp = object;
    }
    return 0;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
    if (event->event_type == IBV_EVENT_CQ_ERR) {
        ibv_ack_cq_events(event->element.cq, 1);
    } else {
        ((struct sim_qp *)event->element.qp)->shared->head.unacked--;
    }
}
