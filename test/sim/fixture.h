// Two connected queue pairs on the simulated device, and what the device has printed.
#ifndef SKIFF_TEST_SIM_FIXTURE_H
#define SKIFF_TEST_SIM_FIXTURE_H

#include "common/random.h"
#include "common/text.h"
#include "common/verbs.h"
#include "common/wait.h"

#include <cstring>

// The errno value with which creating such a QP fails, or 0. cap then has what was granted.
inline int creation_error(Verbs &verbs, ibv_qp_type type, ibv_qp_cap &cap)
{
    ibv_cq *cq = verbs.create_cq();
    ibv_qp_init_attr init = {nullptr, cq, cq, nullptr, cap, type, 0};
    ibv_qp *qp = ibv_create_qp(verbs.pd, &init);

    if (qp == nullptr) {
        return errno;
    }
    cap = init.cap;
    return ibv_destroy_qp(qp);
}

inline int creation_error(Verbs &verbs, ibv_qp_type type, ibv_qp_cap &&cap = {1, 1, 1, 1, 0})
{
    return creation_error(verbs, type, cap);
}

// It fails if the device prints a line that the test has not read.
class QuietTest : public testing::Test
{
protected:
    static constexpr size_t SIZE = 65536;

    void SetUp() override { testing::internal::CaptureStderr(); }
    void TearDown() override { EXPECT_EQ(testing::internal::GetCapturedStderr(), ""); }

    // Since the last call.
    static std::string printed()
    {
        std::string text = testing::internal::GetCapturedStderr();

        testing::internal::CaptureStderr();
        return text;
    }
};

class SimTest : public QuietTest
{
protected:
    void connect(const std::function<void(ibv_qp_attr &)> &change = {})
    {
        verbs.connect(a, b->qp_num, change);
        verbs.connect(b, a->qp_num, change);
    }

    static ibv_send_wr to(ibv_wr_opcode opcode, const ibv_mr *mr, size_t offset = 0)
    {
        return Verbs::request(opcode, Verbs::range(mr, offset, 0).addr, mr->rkey);
    }

    // Posts on a, and waits for the completion.
    ibv_wc_status run(const ibv_send_wr &wr, const ibv_sge &sge)
    {
        EXPECT_EQ(Verbs::post(a, wr, sge), 0);
        return Verbs::await(cq_a).status;
    }

    ibv_wc_status run(const ibv_send_wr &wr, uint32_t length = 8)
    {
        return run(wr, Verbs::range(local, 0, length));
    }

    // A read proves that earlier writes have landed.
    void settle()
    {
        EXPECT_EQ(run(to(IBV_WR_RDMA_READ, remote), Verbs::range(local, SIZE - 8, 8)), 0);
    }

    static void fill(const ibv_mr *mr, const Bytes &bytes)
    {
        memcpy(mr->addr, bytes.data(), bytes.size());
    }

    static Bytes contents(const ibv_mr *mr, size_t offset, size_t length)
    {
        return {Verbs::bytes(mr) + offset, Verbs::bytes(mr) + offset + length};
    }

    Verbs verbs;
    ibv_mr *local = verbs.create_mr(SIZE);
    ibv_mr *remote = verbs.create_mr(SIZE);
    ibv_cq *cq_a = verbs.create_cq();
    ibv_cq *cq_b = verbs.create_cq();
    ibv_qp *a = verbs.create_qp(IBV_QPT_RC, cq_a);
    ibv_qp *b = verbs.create_qp(IBV_QPT_RC, cq_b);
};

#endif
