// Puts this thread under a limit on locked memory, even if it is root's.
#ifndef SKIFF_TEST_MEMLOCK_H
#define SKIFF_TEST_MEMLOCK_H

#include <gtest/gtest.h>

#include <linux/capability.h>
#include <optional>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace memlock
{

struct Saved {
    rlimit limit;
    bool was_waived; // on the simulated device
};

inline std::optional<Saved> saved;
constexpr char WAIVER[] = "SKIFF_SIM_NO_MEMLOCK";

inline void set_exempt(bool exempt)
{
    __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    __user_cap_data_struct sets[2];

    ASSERT_EQ(syscall(SYS_capget, &header, sets), 0);

    // The kernel refuses commands on a device that was opened under other credentials. So tests on
    // a real device start without the capability, and then nothing is changed here.
    if ((sets[0].permitted & 1U << CAP_IPC_LOCK) != 0) {
        sets[0].effective &= ~(1U << CAP_IPC_LOCK);
        sets[0].effective |= exempt ? 1U << CAP_IPC_LOCK : 0;
        ASSERT_EQ(syscall(SYS_capset, &header, sets), 0);
    }
}

} // namespace memlock

inline void limit_locked_memory(size_t bytes)
{
    if (!memlock::saved) {
        memlock::saved = {{}, getenv(memlock::WAIVER) != nullptr};
        unsetenv(memlock::WAIVER);
        getrlimit(RLIMIT_MEMLOCK, &memlock::saved->limit);
    }
    rlimit low = {bytes, memlock::saved->limit.rlim_max};

    ASSERT_EQ(setrlimit(RLIMIT_MEMLOCK, &low), 0);
    memlock::set_exempt(false);
}

inline void restore_locked_memory()
{
    if (memlock::saved) {
        setrlimit(RLIMIT_MEMLOCK, &memlock::saved->limit);
        memlock::set_exempt(true);
        if (memlock::saved->was_waived) {
            setenv(memlock::WAIVER, "y", 1);
        }
        memlock::saved.reset();
    }
}

#endif
