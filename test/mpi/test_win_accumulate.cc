// The accumulates, fetch-and-op and compare-and-swap.
#include "window.h"

#include <list>
#include <numeric>

namespace
{

using Accumulates = WindowTest;

// One rank's operations on its neighbour's items, beside the same on a copy.
template <typename Item>
void check_operators(int flavor, MPI_Datatype type, const std::vector<MPI_Op> &ops)
{
    const int count = 12;
    Window<Item> window(flavor, count);
    std::vector<Item> model(count);
    Random random;

    EXPECT_OK(MPI_Win_lock(MPI_LOCK_SHARED, window.next, 0, window.win));
    for (int round = 0; round < scaled_rounds(40); round++) {
        MPI_Op op = round % 5 == 0   ? MPI_REPLACE
                    : round % 7 == 0 ? MPI_NO_OP
                                     : ops[random.between(0, ops.size() - 1)];
        int length = random.percent(60) ? 1 : static_cast<int>(random.between(2, count));
        size_t first = random.between(0, count - length);
        MPI_Aint disp = window.at(window.next, first);
        std::vector<Item> operands(length);
        std::vector<Item> old(model.begin() + first, model.begin() + first + length);
        std::vector<Item> result = old;

        std::generate(operands.begin(), operands.end(),
                      [&] { return static_cast<Item>(random.between(0, 3)); });
        if (op != MPI_NO_OP && random.percent(40)) {
            EXPECT_OK(MPI_Accumulate(operands.data(), length, type, window.next, disp, length, type,
                                     op, window.win));
        } else {
            std::fill(result.begin(), result.end(), 99);
            EXPECT_OK(length == 1 ? MPI_Fetch_and_op(operands.data(), result.data(), type,
                                                     window.next, disp, op, window.win)
                                  : MPI_Get_accumulate(operands.data(), length, type, result.data(),
                                                       length, type, window.next, disp, length,
                                                       type, op, window.win));
        }
        EXPECT_OK(MPI_Win_flush_local(window.next, window.win)); // the order holds with no flush
        EXPECT_TRUE(result == old) << round;
        if (op == MPI_REPLACE) {
            std::copy(operands.begin(), operands.end(), &model[first]);
        } else if (op != MPI_NO_OP) {
            EXPECT_OK(MPI_Reduce_local(operands.data(), &model[first], length, type, op));
        }
    }
    EXPECT_OK(MPI_Win_unlock(window.next, window.win));
    window.settle();
    EXPECT_TRUE(std::equal(model.begin(), model.end(), window.items));
}

// Calls that overlap in every way, with no flush between them, beside the same on a copy.
class Sequence
{
public:
    explicit Sequence(int flavor) : window_(flavor, COUNT) {}

    void run(int calls)
    {
        EXPECT_OK(MPI_Win_lock(MPI_LOCK_SHARED, window_.next, 0, window_.win));
        while (calls-- > 0) {
            add_call();
        }
        EXPECT_OK(MPI_Win_unlock(window_.next, window_.win));
        for (const Call &call : calls_) {
            EXPECT_TRUE(call.result == call.expected);
        }
        calls_.clear();
        window_.settle();
        EXPECT_TRUE(std::equal(model_.begin(), model_.end(), window_.items));
        window_.meet();
    }

private:
    static constexpr size_t COUNT = 5000;

    struct Call {
        std::vector<unsigned> operands;
        std::vector<unsigned> result;
        std::vector<unsigned> expected;
        unsigned compare;
    };

    void add_call()
    {
        size_t length = random_.percent(60)   ? 1
                        : random_.percent(98) ? random_.between(2, 9)
                                              : random_.between(1000, COUNT - 100);
        unsigned *items = &model_[random_.between(0, random_.percent(70) ? 40 : COUNT - length)];
        MPI_Op op = std::vector<MPI_Op>{MPI_SUM, MPI_SUM, MPI_BXOR, MPI_REPLACE,
                                        MPI_NO_OP}[random_.between(0, 4)];
        MPI_Aint disp = window_.at(window_.next, items - model_.data());
        bool swaps = length == 1 && random_.percent(20);
        bool fetches = swaps || op == MPI_NO_OP || random_.percent(40);
        Call &call = calls_.emplace_back();

        call.operands.resize(length);
        std::generate(call.operands.begin(), call.operands.end(),
                      [&] { return random_.between(1, 1000); });
        call.expected.assign(items, items + (fetches ? length : 0));
        call.result.assign(call.expected.size(), ~0U);
        if (swaps) {
            call.compare = *items + random_.between(0, 1);
            EXPECT_OK(MPI_Compare_and_swap(call.operands.data(), &call.compare, call.result.data(),
                                           MPI_UNSIGNED, window_.next, disp, window_.win));
            op = call.compare == *items ? MPI_REPLACE : MPI_NO_OP;
        } else {
            EXPECT_OK(
                fetches ? MPI_Get_accumulate(call.operands.data(), length, MPI_UNSIGNED,
                                             call.result.data(), length, MPI_UNSIGNED, window_.next,
                                             disp, length, MPI_UNSIGNED, op, window_.win)
                        : MPI_Accumulate(call.operands.data(), length, MPI_UNSIGNED, window_.next,
                                         disp, length, MPI_UNSIGNED, op, window_.win));
        }
        if (op == MPI_REPLACE) {
            std::copy(call.operands.begin(), call.operands.end(), items);
        } else if (op != MPI_NO_OP) {
            EXPECT_OK(MPI_Reduce_local(call.operands.data(), items, length, MPI_UNSIGNED, op));
        }
    }

    Window<unsigned> window_;
    std::vector<unsigned> model_ = std::vector<unsigned>(COUNT);
    std::list<Call> calls_;
    Random random_;
};

// Every rank adds 1 to the first rank's items: one at a time, all at once, and every other one.
template <typename Item> void contend(int flavor, MPI_Datatype type)
{
    const int count = 16;
    const int rounds = scaled_rounds(25);
    Window<Item> window(flavor, count);
    MPI_Datatype alternate = strided(type, count / 2, 1, 2);
    std::vector<Item> ones(count, 1);
    std::vector<Item> old(count);
    std::vector<long> tickets(rounds * window.size);

    EXPECT_OK(MPI_Win_lock_all(0, window.win));
    for (int round = 0; round < rounds; round++) {
        Item ticket;

        EXPECT_OK(MPI_Accumulate(ones.data(), count - 1, type, 0, window.at(0, 1), count - 1, type,
                                 MPI_SUM, window.win));
        EXPECT_OK(MPI_Accumulate(ones.data(), 1, type, 0, window.at(0, 1 + 2 * (round % 4)), 1,
                                 type, MPI_SUM, window.win));
        if ((round + window.rank) % 2 == 0) {
            EXPECT_OK(MPI_Get_accumulate(ones.data(), count / 2, type, old.data(), count / 2, type,
                                         0, window.at(0, 0), 1, alternate, MPI_SUM, window.win));
            EXPECT_OK(MPI_Win_flush(0, window.win));
            ticket = old[0];
        } else {
            EXPECT_OK(MPI_Fetch_and_op(ones.data(), &ticket, type, 0, window.at(0, 0), MPI_SUM,
                                       window.win));
            for (int i = 2; i < count; i += 2) {
                EXPECT_OK(MPI_Accumulate(ones.data(), 1, type, 0, window.at(0, i), 1, type, MPI_SUM,
                                         window.win));
            }
            EXPECT_OK(MPI_Win_flush(0, window.win));
        }
        tickets.at(static_cast<size_t>(ticket))++;
    }
    EXPECT_OK(MPI_Win_unlock_all(window.win));
    EXPECT_OK(MPI_Allreduce(MPI_IN_PLACE, tickets.data(), tickets.size(), MPI_LONG, MPI_SUM,
                            window.comm));
    EXPECT_EQ(std::count(tickets.begin(), tickets.end(), 1), rounds * window.size);
    window.settle();
    for (int i = 1; i < count && window.rank == 0; i++) {
        int more = i % 2 == 0 ? rounds : i < 8 ? (rounds + 3 - i / 2) / 4 : 0;

        EXPECT_EQ(window.items[i], static_cast<Item>((rounds + more) * window.size)) << i;
    }
    EXPECT_OK(MPI_Type_free(&alternate));
}

// A counter that only compare-and-swap raises.
template <typename Item> void swap_up(int flavor, MPI_Datatype type)
{
    const int rounds = scaled_rounds(10);
    Window<Item> window(flavor, 3);
    Item guess = 0;

    EXPECT_OK(MPI_Win_lock_all(0, window.win));
    for (int won = 0; won < rounds;) {
        Item value = guess + 1;
        Item old;

        EXPECT_OK(MPI_Compare_and_swap(&value, &guess, &old, type, 0, window.at(0, 1), window.win));
        EXPECT_OK(MPI_Win_flush(0, window.win));
        won += old == guess;
        guess = old == guess ? value : old;
    }
    EXPECT_OK(MPI_Win_unlock_all(window.win));
    window.settle();
    EXPECT_EQ(
        std::vector<Item>(window.items, window.items + 3),
        (std::vector<Item>{0, static_cast<Item>(window.rank == 0 ? rounds * window.size : 0), 0}));
}

} // namespace

TEST_P(Accumulates, ApplyEachOperatorInOrder)
{
    const std::vector<MPI_Op> numeric = {MPI_SUM, MPI_MAX, MPI_MIN, MPI_PROD};
    const std::vector<MPI_Op> all = {MPI_SUM, MPI_MAX,  MPI_MIN,  MPI_PROD, MPI_BAND,
                                     MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR,  MPI_LXOR};

    check_operators<long>(GetParam(), MPI_LONG, all);
    check_operators<uint16_t>(GetParam(), MPI_UINT16_T, all);
    check_operators<double>(GetParam(), MPI_DOUBLE, numeric);
}

TEST_P(Accumulates, KeepTheirOrderWhenOneCallCompletesMany)
{
    Sequence sequence(GetParam());

    for (int calls : {1, 2, 3, 10, 40, scaled_rounds(600)}) {
        sequence.run(calls);
    }
}

// There are more of them than wait in one queue, and they go to all ranks.
TEST_P(Accumulates, AreAllCompletedByAFence)
{
    const int count = GetParam() == MPI_WIN_FLAVOR_DYNAMIC ? 5 : 300;
    Window<double> window(GetParam(), count);
    const double half = 0.5;

    for (int epoch = 0; epoch < 2; epoch++) {
        EXPECT_OK(MPI_Win_fence(0, window.win));
        for (int i = 0; i < count * window.size; i++) {
            int target = (window.rank + i) % window.size;

            EXPECT_OK(MPI_Accumulate(&half, 1, MPI_DOUBLE, target,
                                     window.at(target, i / window.size), 1, MPI_DOUBLE, MPI_SUM,
                                     window.win));
        }
    }
    EXPECT_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win));
    EXPECT_EQ(std::count(window.items, window.items + count, window.size), count);
}

// A token goes round the ranks, and no origin flushes. Each waits in another kind of call.
TEST_P(Accumulates, ArriveWhileTheirOriginWaitsForSomethingElseInSkiff)
{
    Window<int> window(GetParam(), 1);
    const volatile int *token = window.items;
    const int rounds[] = {1, 2, 3, 4};

    EXPECT_OK(MPI_Win_lock_all(0, window.win));
    for (const int &round : rounds) {
        auto await_token = [&] {
            while (*token != round) {
                EXPECT_OK(round == 1 ? MPI_Win_sync(window.win)
                                     : MPI_Win_flush(window.rank, window.win));
            }
        };

        if (window.rank != 0) {
            await_token();
        }
        EXPECT_OK(MPI_Accumulate(&round, 1, MPI_INT, window.next, window.at(window.next, 0), 1,
                                 MPI_INT, MPI_REPLACE, window.win));
        if (round == 3) {
            window.meet();
        }
        while (round == 4 && *token != round) {
            int found;

            EXPECT_OK(MPI_Iprobe(MPI_ANY_SOURCE, 0, window.comm, &found, MPI_STATUS_IGNORE));
        }
        await_token();
        window.meet();
    }
    EXPECT_OK(MPI_Win_unlock_all(window.win));
    EXPECT_EQ(*token, 4);
}

TEST_P(Accumulates, StayAtomicUnderContentionWhateverTheirTypeAndSize)
{
    contend<long>(GetParam(), MPI_LONG);
    contend<int>(GetParam(), MPI_INT);
    contend<double>(GetParam(), MPI_DOUBLE);
}

TEST_P(Accumulates, ByCompareAndSwapLoseNoUpdate)
{
    swap_up<long>(GetParam(), MPI_LONG);
    swap_up<int>(GetParam(), MPI_INT);
    swap_up<uint8_t>(GetParam(), MPI_UINT8_T);
}

// A counter lies in the middle of the array, and the data takes several pieces.
TEST_P(Accumulates, OfALargeArrayFetchAndAddEveryItem)
{
    const int count = 70000;
    Window<long> window(GetParam(), count);
    std::vector<long> values(count);
    std::vector<long> old(count, -1);
    MPI_Aint start = window.at(window.next, 0);
    MPI_Request request;
    long zero = 0;
    long ignored;

    std::iota(values.begin(), values.end(), 1);
    EXPECT_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, window.next, 0, window.win));
    EXPECT_OK(MPI_Raccumulate(values.data(), count, MPI_LONG, window.next, start, count, MPI_LONG,
                              MPI_SUM, window.win, &request));
    EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT_OK(MPI_Fetch_and_op(&zero, &ignored, MPI_LONG, window.next,
                               window.at(window.next, 40000), MPI_SUM, window.win));
    EXPECT_OK(MPI_Rget_accumulate(values.data(), count, MPI_LONG, old.data(), count, MPI_LONG,
                                  window.next, start, count, MPI_LONG, MPI_SUM, window.win,
                                  &request));
    EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT_TRUE(old == values);
    EXPECT_OK(MPI_Win_unlock(window.next, window.win));
    window.settle();
    EXPECT_TRUE(std::equal(values.begin(), values.end(), window.items,
                           [](long value, long item) { return item == 2 * value; }));
}

TEST_P(Accumulates, TakePairsWithPaddingAndDerivedTypesAtEveryEnd)
{
    struct Pair {
        double value;
        int index;
    };
    Window<Pair> window(GetParam(), 6);
    MPI_Datatype alternate = strided(MPI_DOUBLE_INT, 3, 1, 2);
    std::vector<Pair> own(5, {1.0 + window.rank % 2, window.rank});
    std::vector<Pair> old(5, {-1, -1});

    EXPECT_OK(MPI_Win_fence(0, window.win));
    EXPECT_OK(MPI_Accumulate(own.data(), 1, alternate, 0, window.at(0, 1), 1, alternate, MPI_MAXLOC,
                             window.win));
    EXPECT_OK(MPI_Win_fence(0, window.win));
    EXPECT_OK(MPI_Get_accumulate(nullptr, 0, MPI_DOUBLE_INT, old.data(), 1, alternate, 0,
                                 window.at(0, 1), 3, MPI_DOUBLE_INT, MPI_NO_OP, window.win));
    EXPECT_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win));
    for (int i : {0, 4}) {
        EXPECT_EQ(old[i].value, window.size > 1 ? 2 : 1);
        EXPECT_EQ(old[i].index, window.size > 1 ? 1 : 0);
    }
    EXPECT_EQ(old[1].index, -1);
    EXPECT_EQ(old[2].value, 0);
    EXPECT_OK(MPI_Type_free(&alternate));
}

TEST_P(Accumulates, OfIntegersThatAreNotAlignedAreAtomicTooInSkiff)
{
    const int rounds = scaled_rounds(10);
    Window<uint8_t> window(GetParam(), 32);
    long one = 1;
    long sum;

    EXPECT_OK(MPI_Win_lock_all(0, window.win));
    for (int round = 0; round < rounds; round++) {
        for (int offset : {0, 11, 24}) {
            EXPECT_OK(MPI_Accumulate(&one, 1, MPI_LONG, 0, window.at(0, offset), 1, MPI_LONG,
                                     MPI_SUM, window.win));
        }
    }
    EXPECT_OK(MPI_Win_unlock_all(window.win));
    window.settle();
    for (int offset : {0, 11, 24}) {
        memcpy(&sum, window.items + offset, sizeof(sum));
        EXPECT_EQ(sum, window.rank == 0 ? rounds * window.size : 0);
    }
}

TEST_P(Accumulates, ThatAreWrongAreRefusedInSkiff)
{
    Window<long> window(GetParam(), 2);
    MPI_Op own = ASK(
        MPI_Op_create, [](void *, void *, int *, MPI_Datatype *) {}, 1);
    MPI_Aint start = window.at(0, 0);
    long values[2] = {1, 1};
    long old;
    auto accumulate = [&](int count, MPI_Datatype type, MPI_Datatype target_type, MPI_Op op) {
        return MPI_Accumulate(values, count, type, 0, start, 1, target_type, op, window.win);
    };

    EXPECT_CLASS(accumulate(1, MPI_LONG, MPI_LONG, MPI_SUM), MPI_ERR_RMA_SYNC);
    EXPECT_OK(MPI_Win_lock_all(0, window.win));
    EXPECT_OK(MPI_Fetch_and_op(nullptr, &old, MPI_LONG, 0, start, MPI_NO_OP, window.win));
    EXPECT_CLASS(accumulate(1, MPI_LONG, MPI_LONG, own), MPI_ERR_OP);
    EXPECT_CLASS(accumulate(1, MPI_LONG, MPI_LONG, MPI_NO_OP), MPI_ERR_OP);
    EXPECT_CLASS(accumulate(1, MPI_DOUBLE, MPI_DOUBLE, MPI_BAND), MPI_ERR_OP);
    EXPECT_CLASS(accumulate(1, MPI_DOUBLE, MPI_LONG, MPI_SUM), MPI_ERR_TYPE);
    EXPECT_CLASS(accumulate(2, MPI_LONG, MPI_LONG, MPI_SUM), MPI_ERR_TRUNCATE);
    EXPECT_CLASS(MPI_Fetch_and_op(values, nullptr, MPI_LONG, 0, start, MPI_SUM, window.win),
                 MPI_ERR_BUFFER);
    EXPECT_CLASS(MPI_Fetch_and_op(values, &old, MPI_LONG, 0, window.at(0, 2), MPI_SUM, window.win),
                 MPI_ERR_RMA_RANGE);
    EXPECT_CLASS(MPI_Compare_and_swap(values, values, &old, MPI_DOUBLE, 0, start, window.win),
                 MPI_ERR_TYPE);
    EXPECT_CLASS(MPI_Compare_and_swap(values, nullptr, &old, MPI_LONG, 0, start, window.win),
                 MPI_ERR_ARG);
    EXPECT_OK(MPI_Win_unlock_all(window.win));
    window.settle();
    EXPECT_EQ(window.items[0], 0);
    EXPECT_OK(MPI_Op_free(&own));
}

SKIFF_ON_ALL_FLAVORS(Accumulates);
