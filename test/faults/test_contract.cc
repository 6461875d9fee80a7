// What UCT promises its callers, on all reliable transports.
#include "fixture.h"

namespace
{

using Contract = FaultTest;

// Sends its message, and then does what a completion callback might.
struct PendingWithSequel : PendingSend {
    PendingWithSequel(uct_ep_h to, Bytes bytes, std::function<void()> then)
        : PendingSend(to, std::move(bytes)), sequel(std::move(then))
    {
        func = [](uct_pending_req_t *request) {
            ucs_status_t status = run(request);

            if (status == UCS_OK) {
                static_cast<PendingWithSequel *>(request)->sequel();
            }
            return status;
        };
    }

    std::function<void()> sequel;
};

// Sends as many of its messages as it can at each call.
struct PendingBatch : PendingSend {
    PendingBatch(uct_ep_h to, size_t first, size_t count)
        : PendingSend(to, {}), next(first), end(first + count)
    {
        func = [](uct_pending_req_t *request) {
            auto *self = static_cast<PendingBatch *>(request);
            ucs_status_t status = UCS_OK;

            while (self->next < self->end &&
                   (status = try_short(self->ep, pattern(16, self->next))) == UCS_OK) {
                self->next++;
            }
            return status;
        };
    }

    size_t next;
    size_t end;
};

} // namespace

TEST_P(Contract, AnUnsupportedOperationSaysSoWhateverItsTypeOfResult)
{
    Node &a = add_small();
    uct_ep_h ep = a.connect(a);
    Bytes data(8);

    EXPECT_EQ(uct_ep_tag_eager_bcopy(ep, 0, 0, pack_bytes, &data, 0), UCS_ERR_UNSUPPORTED);
    EXPECT_EQ(uct_ep_tag_rndv_zcopy(ep, 0, nullptr, 0, nullptr, 0, 0, nullptr),
              UCS_STATUS_PTR(UCS_ERR_UNSUPPORTED));
    EXPECT_EQ(uct_ep_atomic32_post(ep, UCT_ATOMIC_OP_ADD, 1, 0, 0), UCS_ERR_UNSUPPORTED);
    if (GetParam() == "ud") {
        EXPECT_EQ(uct_ep_put_bcopy(ep, pack_bytes, &data, 0, 0), UCS_ERR_UNSUPPORTED);
    }
}

TEST_P(Contract, AMessageMayHaveAsManyPartsAsTheInterfaceSays)
{
    Node &a = add_small();
    uct_ep_h ep = a.connect(a);
    Region local = a.allocate(4096);
    std::vector<uct_iov_t> iov;

    ASSERT_GE(a.attr.cap.am.max_iov, 2U);
    local.fill(pattern(4096, 1));
    while (iov.size() < std::min<size_t>(a.attr.cap.am.max_iov, 20)) {
        iov.push_back(local.iov(10 * iov.size(), 10));
    }
    ASSERT_EQ(retry([&] { return uct_ep_am_short_iov(ep, Node::AM_ID, iov.data(), iov.size()); }),
              UCS_OK);
    EXPECT_EQ(receive(a), local.contents(0, 10 * iov.size()));
}

TEST_P(Contract, AnAlignmentThatMakesNoSenseIsRefused)
{
    auto open = [&](uint64_t fields, size_t alignment) {
        nodes.emplace_back(transport(), Settings{}, [=](uct_iface_params_t &params) {
            params.field_mask |= fields;
            params.am_alignment = alignment;
        });
    };

    for (size_t alignment : {0, 3, 48}) {
        EXPECT_THROW(open(UCT_IFACE_PARAM_FIELD_AM_ALIGNMENT, alignment), UctError);
        EXPECT_TRUE(contains(logged(), "am_alignment must be a power of two"));
    }
    EXPECT_THROW(open(UCT_IFACE_PARAM_FIELD_AM_ALIGN_OFFSET, 0), UctError);
    EXPECT_TRUE(contains(logged(), "give am_alignment too"));
    EXPECT_NO_THROW(
        open(UCT_IFACE_PARAM_FIELD_AM_ALIGNMENT | UCT_IFACE_PARAM_FIELD_AM_ALIGN_OFFSET, 64));
}

TEST_P(Contract, ACheckWithACompletionIsAcceptedWhileTheEndpointCannotSend)
{
    Node &a = add_small();
    Node &b = add_small();
    uct_ep_h ep = a.connect(b);

    for (bool is_new : {true, false}) {
        Completion check;

        if (!is_new) {
            flood(ep, 16);
        }
        ASSERT_EQ(uct_ep_check(ep, 0, &check), UCS_INPROGRESS);
        uct_ep_pending_purge(
            ep, [](uct_pending_req_t *, void *) { ADD_FAILURE() << "it is not the user's"; },
            nullptr);
        progress_until([&] { return check.done(); });
        EXPECT_EQ(check.status, UCS_OK);
    }

    Completion check;
    flood(ep, 16);
    ASSERT_EQ(uct_ep_check(ep, 0, &check), UCS_INPROGRESS);
    a.disconnect(ep);
    EXPECT_TRUE(check.done());
    EXPECT_EQ(check.status, UCS_ERR_CANCELED);
    progress_until([&] { return uct_iface_flush(a.iface, 0, nullptr) == UCS_OK; });
}

TEST_P(Contract, ASendFromInsideAPendingCallbackOvertakesNoOtherRequest)
{
    Node &a = add_small();
    Node &b = add_small();
    uct_ep_h first = a.connect(b);

    pass(first, b);

    // Only skiff_rc has one queue for all endpoints to a peer.
    for (uct_ep_h ep : {first, is_rc() ? a.connect(b) : first}) {
        size_t count = flood(first, 16);
        PendingSend late(ep, pattern(16, count + 2));
        PendingSend waiting(ep, pattern(16, count + 1));
        PendingWithSequel head(first, pattern(16, count), [&] {
            EXPECT_EQ(try_short(ep, late.message), UCS_ERR_NO_RESOURCE);
            EXPECT_EQ(uct_ep_pending_add(ep, &late, 0), UCS_OK);
        });

        while (uct_ep_pending_add(first, &head, 0) != UCS_OK) { // an acknowledgement has come
            count += try_short(first, pattern(16, count)) == UCS_OK;
            head.message = pattern(16, count);
            waiting.message = pattern(16, count + 1);
            late.message = pattern(16, count + 2);
        }
        ASSERT_EQ(uct_ep_pending_add(ep, &waiting, 0), UCS_OK);
        expect_numbered(b, count + 3, 16);
        ASSERT_EQ(flush(first), UCS_OK);
    }
}

TEST_P(Contract, APendingCallbackThatSendsSeveralMessagesKeepsItsPlace)
{
    Node &a = add_small();
    Node &b = add_small();
    uct_ep_h ep = a.connect(b);

    pass(ep, b);

    PendingBatch batch(ep, 0, 500);
    PendingSend last(ep, pattern(16, 500));
    do {
        ASSERT_EQ(batch.func(&batch), UCS_ERR_NO_RESOURCE);
    } while (uct_ep_pending_add(ep, &batch, 0) != UCS_OK);
    ASSERT_EQ(uct_ep_pending_add(ep, &last, 0), UCS_OK);
    expect_numbered(b, 501, 16);
}

TEST_P(Contract, OneProgressCallDeliversOnlyABatchOfWhatHasPiledUp)
{
    Node &a = add();
    Node &b = add({{"RX_QUEUE_LEN", "auto"}});
    uct_ep_h ep = a.connect(b);
    size_t count = 0;

    pass(ep, b);
    happens_within(300ms, [&] { // meanwhile the receiver computes
        a.progress();
        count += count < 100 && try_short(ep, pattern(16, count)) == UCS_OK;
        return false;
    });
    ASSERT_GT(count, 16U);
    b.progress();
    EXPECT_LE(b.received.size(), 16U);
    expect_numbered(b, count, 16);
}

TEST_P(Contract, APackCallbackMayCallTheInterface)
{
    Node &a = add_small();
    uct_ep_h ep = a.connect(a);
    auto pack = [](void *buffer, void *node) {
        memset(buffer, static_cast<Node *>(node)->counters().send_sent, 8);
        return size_t{8};
    };

    pass(ep, a);
    ASSERT_EQ(uct_ep_am_bcopy(ep, Node::AM_ID, pack, &a, 0), 8);
    EXPECT_EQ(receive(a), Bytes(8, 1));
}

SKIFF_ON_ALL_TRANSPORTS(Contract);
