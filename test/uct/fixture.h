// A few interfaces in one process. A warning or error in UCX's log fails a test that does not ask
// for it.
#ifndef SKIFF_TEST_UCT_FIXTURE_H
#define SKIFF_TEST_UCT_FIXTURE_H

#include "common/text.h"
#include "common/verbs.h"
#include "common/wait.h"
#include "node.h"

#include <list>

using namespace std::chrono_literals;

// One attempt each. They return a status, and UCS_OK in place of a length.
ucs_status_t try_short(uct_ep_h ep, const Bytes &message);
ucs_status_t try_bcopy(uct_ep_h ep, const Bytes &message);

// Sends one message when its turn comes.
struct PendingSend : uct_pending_req_t {
    PendingSend(uct_ep_h to, Bytes bytes)
        : uct_pending_req_t{run, {}}, ep(to), message(std::move(bytes))
    {
    }

    static ucs_status_t run(uct_pending_req_t *request)
    {
        auto *self = static_cast<PendingSend *>(request);

        return try_short(self->ep, self->message);
    }

    uct_ep_h ep;
    Bytes message;
};

// Pack and unpack callbacks whose argument points to Bytes.
size_t pack_bytes(void *buffer, void *bytes);
void unpack_bytes(void *bytes, const void *data, size_t length);

// Of the simulated device.
inline void set_link(bool up)
{
    // NOLINTNEXTLINE(cert-env33-c): it is a command
    ASSERT_EQ(system(up ? "skiff-sim --link up" : "skiff-sim --link down"), 0);
}

class UctTest : public testing::Test
{
protected:
    explicit UctTest(std::string transport) : transport_(std::move(transport)) {}

    void SetUp() override;
    void TearDown() override;

    Node &add(const Settings &settings = {}) { return nodes.emplace_back(transport_, settings); }
    void remove(Node &node);

    // The warnings and errors since the last call.
    static std::string logged();

    void progress();

    void progress_for(std::chrono::milliseconds time)
    {
        happens_within(time, [&] { return progress(), false; });
    }

    template <typename Condition> void progress_until(Condition done)
    {
        wait_until([&] { return done() || (progress(), false); });
    }

    // Repeats an operation while it lacks resources, and returns its last status.
    template <typename Operation> ucs_status_t retry(Operation operation)
    {
        ucs_status_t status = UCS_OK;

        progress_until([&] { return (status = operation()) != UCS_ERR_NO_RESOURCE; });
        return status;
    }

    // Runs an operation that takes a completion to its end.
    ucs_status_t finish(const std::function<ucs_status_t(uct_completion_t *)> &operation);

    void send(uct_ep_h ep, const Bytes &message);
    ucs_status_t flush(uct_ep_h ep);
    Bytes receive(Node &node);

    // Sends a message and receives it.
    void pass(uct_ep_h ep, Node &receiver, size_t length = 16);

    // Sends the messages numbered from 0, with no progress, for as long as they are accepted.
    static size_t flood(uct_ep_h ep, size_t length);
    void expect_numbered(Node &receiver, size_t count, size_t length);

    // As a program does before it sleeps. No other node progresses.
    static void arm(Node &node);
    static bool wakes(Node &node, std::chrono::milliseconds limit = 20s);

    // The node is armed. It looks at its interface only when it has been woken.
    static bool sleeps_until(Node &node, const std::function<bool()> &done);

    const Verbs device; // the one that the nodes use
    std::list<Node> nodes;

private:
    std::string transport_;
    uint64_t passes_ = 0;
};

#endif
