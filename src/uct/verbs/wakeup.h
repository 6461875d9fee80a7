/* Descriptors that wake a thread: timers, and handlers on UCX's background thread. */
#ifndef SKIFF_VERBS_WAKEUP_H
#define SKIFF_VERBS_WAKEUP_H

#include "base.h"

/*
 * Calls handler on UCX's background thread whenever fd is readable, and makes fd non-blocking.
 * No worker's lock is held, so a busy worker does not hold the handler up.
 */
ucs_status_t skiff_background_add(int fd, ucs_async_event_cb_t handler, void *arg);

/* Returns once the handler is not running. */
void skiff_background_remove(int fd);

ucs_status_t skiff_fd_set_nonblocking(int fd);

/* Does nothing for -1. */
void skiff_fd_close(int fd);

ucs_status_t skiff_event_create(int *fd);
ucs_status_t skiff_timer_create(int *fd);

/* Makes fd readable after delay, and not until then. A delay of 0 stops the timer. */
void skiff_timer_set(int fd, uint64_t delay);

#endif
