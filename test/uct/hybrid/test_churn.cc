// Constant promotion and demotion under a cap of 2. SKIFF_TEST_PERCENT scales the counts.
#include "common/bytes.h"
#include "fixture.h"

namespace
{

constexpr size_t NODES = 5;
constexpr size_t SLOT = 8000;

// All that one node does to another. Each operation is numbered, and checked where it ends.
class Pair
{
public:
    Pair(Node &from, Node &to, uint8_t name, const Region &counter)
        : ep(from.connect(to)), name_(name), counter_(counter), local_(from.allocate(2 * SLOT)),
          remote_(to.allocate(SLOT)),
          has_atomics_((from.attr.cap.flags & UCT_IFACE_FLAG_ATOMIC_DEVICE) != 0)
    {
    }

    // A message that finds no resources waits in the pending queue.
    void send(size_t length)
    {
        Bytes message = pattern(length, sent);

        message[0] = name_;
        sent++;
        while (try_short(ep, message) == UCS_ERR_NO_RESOURCE) {
            if (uct_ep_pending_add(ep, &waiting_.emplace_back(ep, message), 0) == UCS_OK) {
                return;
            }
        }
        waiting_.clear(); // none is left, or this one would not have gone
    }

    void take(const Bytes &message)
    {
        Bytes expected = pattern(message.size(), taken++);

        expected[0] = name_;
        if (message != expected) {
            ADD_FAILURE() << "message " << taken - 1 << " of pair " << int{name_} << " is wrong";
            abort(); // it is deep in a callback, and many would follow
        }
    }

    // A put, a fence and a get of the same bytes, one step at each call.
    void step_rma(size_t length)
    {
        if (!put_.done() || !get_.done()) {
            return;
        }
        if (step_ == 0) {
            ASSERT_TRUE(local_.contents(SLOT, length_) == pattern(length_, round_));
            local_.fill(pattern(length_ = length, ++round_));
            step_++;
        }

        uct_iov_t iov = local_.iov(step_ == 1 ? 0 : SLOT, length_);
        Completion &comp = step_ == 1 ? put_ : get_;
        comp.count = 1;
        ucs_status_t status = (step_ == 1 ? uct_ep_put_zcopy : uct_ep_get_zcopy)(
            ep, &iov, 1, remote_.address(), remote_.rkey, &comp);
        comp.count = status == UCS_INPROGRESS;
        if (status != UCS_ERR_NO_RESOURCE) {
            ASSERT_FALSE(UCS_STATUS_IS_ERR(status));
            uct_ep_fence(ep, 0);
            step_ = (step_ + 1) % 3;
        }
    }

    void add_one()
    {
        added += has_atomics_ && uct_ep_atomic64_post(ep, UCT_ATOMIC_OP_ADD, 1, counter_.address(),
                                                      counter_.rkey) == UCS_OK;
    }

    uct_ep_h ep;
    size_t sent = 0;
    size_t taken = 0;
    size_t added = 0;

private:
    struct Done : Completion {
        Done() { count = 0; }
    };

    uint8_t name_;
    Region counter_;
    Region local_;
    Region remote_;
    bool has_atomics_;
    std::list<PendingSend> waiting_;
    Done put_;
    Done get_;
    int step_ = 0;
    size_t length_ = 0;
    uint64_t round_ = 0;
};

class HybridChurn : public HybridTest
{
protected:
    void open(Settings settings)
    {
        settings.insert(
            {{"MAX_QPS", "2"}, {"THRESH", "2"}, {"IDLE", "1ms"}, {"RC_RING_THRESH", "2"}});
        for (size_t i = 0; i < NODES; i++) {
            Node &node = add(settings);

            counters.push_back(node.allocate(8, UCT_MD_MEM_ACCESS_ALL));
            node.on_message = [this](const Bytes &message) {
                pairs.at(message.at(0)).take(message);
            };
        }
        for (Node &from : nodes) {
            for (Node &to : nodes) {
                pairs.emplace_back(from, to, pairs.size(), counters[pairs.size() % NODES]);
            }
        }
    }

    // A few pairs are busy, and any other sends now and then. Nodes progress at their own pace.
    void run_phase()
    {
        const size_t busy[] = {random.between(0, pairs.size() - 1),
                               random.between(0, pairs.size() - 1)};

        for (size_t step = random.between(50, 1000); step != 0 && !HasFailure(); step--) {
            Pair &pair =
                pairs[random.percent(98) ? busy[step % 2] : random.between(0, pairs.size() - 1)];

            if (random.percent(70) && pair.sent - pair.taken < 300) {
                pair.send(random.between(8, random.percent(90) ? 200 : SLOT));
            } else if (random.percent(50)) {
                pair.step_rma(random.between(1, SLOT));
            } else {
                pair.add_one();
            }
            for (Node &node : nodes) {
                if (random.percent(40)) {
                    node.progress();
                }
            }
        }
    }

    uint64_t total(uint64_t skiff_counters_t::*counter) const
    {
        uint64_t sum = 0;

        for (const Node &node : nodes) {
            sum += node.counters().*counter;
        }
        return sum;
    }

    Random random;
    std::vector<Region> counters;
    std::deque<Pair> pairs;
};

} // namespace

TEST_F(HybridChurn, SoakLosesAndReordersNothing)
{
    std::vector<uint64_t> added(NODES);

    open({});
    wait_until([&] { return run_phase(), total(&skiff_counters_t::demotions) >= 10; });
    for (size_t phase = 0; phase < scaled(2000) && !HasFailure(); phase++) {
        run_phase();
    }
    for (size_t i = 0; i < pairs.size(); i++) {
        progress_until([&] { return pairs[i].taken == pairs[i].sent; });
        ASSERT_EQ(flush(pairs[i].ep), UCS_OK);
        added[i % NODES] += pairs[i].added;
    }
    for (size_t i = 0; i < NODES; i++) {
        EXPECT_EQ(from_bytes<uint64_t>(counters[i].contents(0, 8)), added[i]);
    }
    for (const Node &node : nodes) {
        EXPECT_LE(node.counters().most_qps, 2U);
    }
    printf("%lu promotions, %lu demotions\n", total(&skiff_counters_t::promotions),
           total(&skiff_counters_t::demotions));
    nodes.clear(); // before the pairs, whose requests they might still hold
}

// The link goes down for good after ever more steps, so the failure meets each state of the switch.
TEST_F(HybridChurn, OnSimAPeerThatFallsSilentInTheMiddleOfAChangeIsReportedOnce)
{
    const Settings impatient = {{"THRESH", "1"},        {"MAX_QPS", "1"},   {"IDLE", "1ms"},
                                {"RC_TIMEOUT", "10ms"}, {"RC_LINGER", "0"}, {"UD_TIMEOUT", "150ms"},
                                {"UD_LINGER", "0"}};

    for (int steps = 0; steps < 16; steps++) {
        Node &a = add(impatient);
        Node *peers[] = {&add(impatient), &add(impatient)};
        uct_ep_h eps[] = {a.connect(*peers[0]), a.connect(*peers[1])};
        Region region = peers[0]->allocate(64);
        int reports = 0;

        a.on_error = [&](uct_ep_h) { reports++; };
        if (steps % 2 != 0) {
            promote(eps[0], a, *peers[0]);
            std::this_thread::sleep_for(5ms);
        }
        for (int i = 0; i < steps; i++) {
            try_short(eps[1], Bytes(8));
            progress();
        }
        set_link(false);
        for (uct_ep_h ep : eps) {
            ucs_status_t status = retry(
                [&] { return uct_ep_put_short(ep, &steps, 4, region.address(), region.rkey); });

            EXPECT_NE(status == UCS_OK ? flush(ep) : status, UCS_OK) << steps;
        }
        progress_until([&] { return a.errors.size() == 2; });
        progress_for(20ms);
        EXPECT_EQ(reports, 2);
        nodes.clear();
        set_link(true);
        EXPECT_NE(logged(), "");
    }
}
