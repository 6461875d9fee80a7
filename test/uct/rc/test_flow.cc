// Flow control, and the pending requests that wait on it.
#include "fixture.h"

#include <fstream>
#include <malloc.h>

namespace
{

using Flow = RcPathTest;

// The heap in use, and the address space, which also counts what is mapped and registered.
std::pair<size_t, size_t> memory_in_use()
{
    size_t pages = 0;

    std::ifstream("/proc/self/statm") >> pages;
    return {mallinfo2().uordblks, pages * getpagesize()};
}

} // namespace

TEST_P(Flow, ASenderStopsAtTheWindowOfAReceiverThatDoesNotRead)
{
    Node &a = add();
    Node &b = add({{"WINDOW", "20"}});
    uct_ep_h ep = a.connect(b);
    size_t count = 0;

    EXPECT_FALSE(happens_within(200ms, [&] {
        a.progress();
        count += try_short(ep, pattern(100, count)) == UCS_OK;
        return count > 20;
    }));
    for (; count < 20; count++) { // on a slow device
        wait_until([&] { return a.progress(), try_short(ep, pattern(100, count)) == UCS_OK; });
    }
    EXPECT_EQ(try_short(ep, Bytes(100)), UCS_ERR_NO_RESOURCE);
    expect_numbered(b, 20, 100);
    pass(ep, b);
}

TEST_P(Flow, AFloodAtASlowReceiverNeitherFailsNorGrowsMemory)
{
    Node &a = add();
    Node &b = add({{"RING_IDLE", "1000s"}});
    uct_ep_h ep = a.connect(b);
    size_t sent = 0;
    size_t arrived = 0;
    auto length = [](size_t number) { return number % 4 == 0 ? 5000 : 50; };
    auto flood_until = [&](size_t total) {
        size_t turn = 0;

        wait_until([&] {
            while (sent < total && try_short(ep, pattern(length(sent), sent)) == UCS_OK) {
                sent++;
            }
            a.progress();
            if (++turn % 20 == 0) {
                b.progress();
            }
            return arrived == total;
        });
    };

    b.on_message = [&](const Bytes &message) {
        EXPECT_TRUE(message == pattern(length(arrived), arrived)) << arrived;
        arrived++;
    };
    flood_until(2000);

    auto before = memory_in_use();
    flood_until(12000); // 13 MB
    EXPECT_LT(memory_in_use().first, before.first + 200000);
#ifndef __SANITIZE_ADDRESS__ // whose quarantine maps more and more
    EXPECT_LT(memory_in_use().second, before.second + 1000000);
#endif
}

TEST_P(Flow, SendersWhoseWindowsExceedTheSharedQueueAllGetThrough)
{
    Node &hub = add(short_of_receives());
    std::vector<uct_ep_h> eps;
    std::map<size_t, size_t> arrived; // by length, which tells the senders apart

    for (int i = 0; i < 5; i++) {
        eps.push_back(add().connect(hub));
    }
    hub.on_message = [&](const Bytes &message) {
        EXPECT_EQ(message, pattern(message.size(), arrived[message.size()]++));
    };
    for (size_t number = 0; number < 300; number++) {
        for (size_t i = 0; i < eps.size(); i++) {
            send(eps[i], pattern(300 + i, number));
        }
    }
    for (size_t i = 0; i < eps.size(); i++) {
        progress_until([&] { return arrived[300 + i] == 300; });
    }
}

TEST_P(Flow, StalledReceiversDoNotHoldUpAHealthyOne)
{
    Node &a = add({{"TX_BUFS", "64"}});
    Node &healthy = add();
    uct_ep_h ep = a.connect(healthy);
    std::vector<std::pair<Node *, uct_ep_h>> stalled;

    for (int i = 0; i < 3; i++) {
        Node &node = add({{"RX_QUEUE_LEN", "32"}});

        stalled.emplace_back(&node, a.connect(node));
        pass(stalled.back().second, node);
    }
    for (auto [node, stalled_ep] : stalled) {
        happens_within(100ms,
                       [&, to = stalled_ep] { return flood(to, 5000), a.progress(), false; });
    }
    for (size_t number = 0; number < 200; number++) {
        wait_until([&] { return a.progress(), try_short(ep, pattern(5000, number)) == UCS_OK; });
        wait_until([&] { return healthy.progress(), healthy.received.size() == number + 1; });
    }
    progress_until([&] { return uct_iface_flush(a.iface, 0, nullptr) == UCS_OK; });
}

TEST_P(Flow, PendingRequestsRunInOrderAndNothingOvertakesThem)
{
    Node &a = add();
    Node &b = add();
    uct_ep_h ep = a.connect(b);
    std::deque<PendingSend> requests;
    Random random;
    size_t direct = 0;

    for (size_t number = 0; number < 5000; number++) {
        if (try_short(ep, pattern(40, number)) == UCS_OK) {
            direct++;
        } else {
            ASSERT_EQ(uct_ep_pending_add(ep, &requests.emplace_back(ep, pattern(40, number)), 0),
                      UCS_OK);
        }
        if (number % 1000 == 300) {
            progress_until([&] { return b.received.size() == number + 1; });
        } else if (number % 1000 > 800 && random.percent(20)) {
            progress();
        }
    }
    expect_numbered(b, 5000, 40);
    EXPECT_GT(direct, shares_receives() ? 200U : 20U);
    EXPECT_GT(requests.size(), 200U);
}

TEST_P(Flow, AFlushWaitsBehindPendingRequests)
{
    Node &a = add();
    Node &b = add({{"WINDOW", "1"}});
    uct_ep_h ep = a.connect(b);
    PendingSend request(ep, pattern(8, 1));

    EXPECT_EQ(uct_ep_flush(ep, 0, nullptr), UCS_OK);
    send(ep, pattern(8, 0));
    ASSERT_EQ(uct_ep_pending_add(ep, &request, 0), UCS_OK);
    EXPECT_EQ(uct_ep_flush(ep, 0, nullptr), UCS_ERR_NO_RESOURCE);
    EXPECT_EQ(uct_iface_flush(a.iface, 0, nullptr), UCS_INPROGRESS);
    ASSERT_EQ(flush(ep), UCS_OK);
    wait_until([&] { return b.progress(), b.received.size() == 2; });
}

TEST_P(Flow, ARequestIsNotQueuedWhileItCouldBeSent)
{
    Node &a = add();
    Node &b = add();
    PendingSend request(a.connect(b), Bytes(8));

    pass(request.ep, b);
    EXPECT_EQ(uct_ep_pending_add(request.ep, &request, 0), UCS_ERR_BUSY);
}

TEST_P(Flow, APurgeTakesOnlyItsOwnEndpointsRequests)
{
    Node &a = add();
    Node &b = add({{"WINDOW", "1"}});
    uct_ep_h eps[] = {a.connect(b), a.connect(b)};
    std::deque<PendingSend> requests;
    std::vector<uct_pending_req_t *> purged;

    send(eps[0], pattern(8, 0));
    for (size_t i = 0; i < 4; i++) {
        requests.emplace_back(eps[i % 2], pattern(8, 1 + i / 2));
        ASSERT_EQ(uct_ep_pending_add(eps[i % 2], &requests.back(), 0), UCS_OK);
    }
    uct_ep_pending_purge(
        eps[0],
        [](uct_pending_req_t *request, void *list) {
            static_cast<decltype(purged) *>(list)->push_back(request);
        },
        &purged);
    EXPECT_EQ(purged, (std::vector<uct_pending_req_t *>{&requests[0], &requests[2]}));
    expect_numbered(b, 3, 8);
    pass(eps[0], b);
}

SKIFF_ON_BOTH_PATHS(Flow);
