#include "fixture.h"

#include <ucs/debug/log_def.h>

#include <cstring>
#include <mutex>
#include <poll.h>
#include <utility>

namespace
{

std::mutex log_lock;
std::string log_text;

ucs_log_func_rc_t keep_log(const char * /*file*/, unsigned /*line*/, const char * /*function*/,
                           ucs_log_level_t level, const ucs_log_component_config_t * /*config*/,
                           const char *format, va_list args)
{
    char line[1024];

    if (level != UCS_LOG_LEVEL_ERROR && level != UCS_LOG_LEVEL_WARN) {
        return UCS_LOG_FUNC_RC_CONTINUE;
    }
    vsnprintf(line, sizeof(line), format, args);

    std::lock_guard guard(log_lock);
    log_text += std::string(line) + "\n";
    return UCS_LOG_FUNC_RC_STOP;
}

} // namespace

ucs_status_t try_short(uct_ep_h ep, const Bytes &message)
{
    uint64_t header;

    memcpy(&header, message.data(), sizeof(header));
    return uct_ep_am_short(ep, Node::AM_ID, header, message.data() + sizeof(header),
                           message.size() - sizeof(header));
}

ucs_status_t try_bcopy(uct_ep_h ep, const Bytes &message)
{
    ssize_t result = uct_ep_am_bcopy(ep, Node::AM_ID, pack_bytes, const_cast<Bytes *>(&message), 0);

    EXPECT_TRUE(result < 0 || static_cast<size_t>(result) == message.size());
    return result < 0 ? static_cast<ucs_status_t>(result) : UCS_OK;
}

void unpack_bytes(void *bytes, const void *data, size_t length)
{
    const auto *first = static_cast<const uint8_t *>(data);

    static_cast<Bytes *>(bytes)->assign(first, first + length);
}

size_t pack_bytes(void *buffer, void *bytes)
{
    const Bytes &source = *static_cast<Bytes *>(bytes);

    std::copy(source.begin(), source.end(), static_cast<uint8_t *>(buffer));
    return source.size();
}

void UctTest::SetUp()
{
    ucs_log_push_handler(keep_log);
}

void UctTest::TearDown()
{
    nodes.clear();
    ucs_log_pop_handler();
    EXPECT_EQ(logged(), "");
}

void UctTest::remove(Node &node)
{
    nodes.remove_if([&](const Node &other) { return &other == &node; });
}

std::string UctTest::logged()
{
    std::lock_guard guard(log_lock);

    return std::exchange(log_text, "");
}

void UctTest::progress()
{
    for (Node &node : nodes) {
        node.progress();
    }
}

ucs_status_t UctTest::finish(const std::function<ucs_status_t(uct_completion_t *)> &operation)
{
    Completion completion;
    ucs_status_t status = retry([&] { return operation(&completion); });

    if (status != UCS_INPROGRESS) {
        return status;
    }
    progress_until([&] { return completion.done(); });
    return completion.status;
}

void UctTest::send(uct_ep_h ep, const Bytes &message)
{
    ucs_status_t status = retry(
        [&] { return (message.size() >= sizeof(uint64_t) ? try_short : try_bcopy)(ep, message); });

    if (status != UCS_OK) {
        throw UctError(status);
    }
}

ucs_status_t UctTest::flush(uct_ep_h ep)
{
    return finish([ep](uct_completion_t *completion) { return uct_ep_flush(ep, 0, completion); });
}

Bytes UctTest::receive(Node &node)
{
    progress_until([&] { return !node.received.empty(); });

    Bytes message = std::move(node.received.front());
    node.received.pop_front();
    return message;
}

void UctTest::pass(uct_ep_h ep, Node &receiver, size_t length)
{
    Bytes message = pattern(length, ++passes_);

    send(ep, message);
    EXPECT_EQ(receive(receiver), message);
}

size_t UctTest::flood(uct_ep_h ep, size_t length)
{
    size_t count = 0;

    while (try_short(ep, pattern(length, count)) == UCS_OK) {
        if (++count == 100000) {
            throw std::runtime_error("nothing stops the flood");
        }
    }
    return count;
}

void UctTest::expect_numbered(Node &receiver, size_t count, size_t length)
{
    for (size_t number = 0; number < count; number++) {
        ASSERT_EQ(receive(receiver), pattern(length, number)) << "message " << number;
    }
}

void UctTest::arm(Node &node)
{
    wait_until([&] {
        return node.progress() == 0 &&
               uct_iface_event_arm(node.iface, UCT_EVENT_RECV | UCT_EVENT_SEND_COMP) == UCS_OK;
    });
}

bool UctTest::wakes(Node &node, std::chrono::milliseconds limit)
{
    pollfd event = {-1, POLLIN, 0};

    EXPECT_EQ(uct_iface_event_fd_get(node.iface, &event.fd), UCS_OK);
    return poll(&event, 1, static_cast<int>(limit.count())) == 1;
}

bool UctTest::sleeps_until(Node &node, const std::function<bool()> &done)
{
    while (!done()) {
        if (!wakes(node)) {
            return false;
        }
        arm(node);
    }
    return true;
}
