#include "wakeup.h"

#include "error.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

ucs_status_t skiff_fd_set_nonblocking(int fd)
{
    return fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK) == 0
               ? UCS_OK
               : skiff_call_failed(UCS_LOG_LEVEL_ERROR, errno, "make descriptor %d non-blocking",
                                   fd);
}

void skiff_fd_close(int fd)
{
    if (fd >= 0) {
        close(fd);
    }
}

ucs_status_t skiff_background_add(int fd, ucs_async_event_cb_t handler, void *arg)
{
    ucs_status_t status = skiff_fd_set_nonblocking(fd);

    return status != UCS_OK ? status
                            : ucs_async_set_event_handler(UCS_ASYNC_MODE_THREAD_MUTEX, fd,
                                                          UCS_EVENT_SET_EVREAD, handler, arg, NULL);
}

void skiff_background_remove(int fd)
{
    ucs_async_remove_handler(fd, 1);
}

ucs_status_t skiff_event_create(int *fd)
{
    *fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    return *fd >= 0 ? UCS_OK
                    : skiff_call_failed(UCS_LOG_LEVEL_ERROR, errno, "create an event descriptor");
}

ucs_status_t skiff_timer_create(int *fd)
{
    *fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    return *fd >= 0 ? UCS_OK : skiff_call_failed(UCS_LOG_LEVEL_ERROR, errno, "create a timer");
}

void skiff_timer_set(int fd, uint64_t delay)
{
    struct itimerspec when = {.it_value = {(time_t)(delay / SKIFF_SEC), (long)(delay % SKIFF_SEC)}};

    timerfd_settime(fd, 0, &when, NULL);
}
