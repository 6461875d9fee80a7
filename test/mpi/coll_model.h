// Random collectives in every form, against what each rank can work out alone.
#ifndef SKIFF_TEST_COLL_MODEL_H
#define SKIFF_TEST_COLL_MODEL_H

#include "world.h"

#include <array>
#include <memory>
#include <numeric>

namespace model
{

using Item = std::array<uint32_t, 2>;

// Where the two words of an item lie, in words. The first is two plain MPI_UNSIGNEDs.
inline constexpr struct Layout {
    int places[2];
    int lower;
    int extent;
} LAYOUTS[] = {{{0, 1}, 0, 2}, {{0, 1}, 0, 2}, {{0, 2}, 0, 3}, {{2, 3}, 2, 2}, {{1, -1}, -2, 5}};
constexpr int MARGIN = 4;

// An item stands for x -> item[0] * x + item[1], so composing is associative but not commutative.
inline Item combine(bool commutative, Item a, Item b)
{
    return commutative ? Item{a[0] + b[0], a[1] + b[1]} : Item{a[0] * b[0], a[0] * b[1] + a[1]};
}

template <int LAYOUT, bool COMMUTATIVE, typename Count>
void user_function(void *in, void *inout, Count *count, MPI_Datatype * /*type*/)
{
    auto [first, second] = LAYOUTS[LAYOUT].places;

    for (Count i = 0; i < *count; i++) {
        const uint32_t *a = static_cast<uint32_t *>(in) + i * LAYOUTS[LAYOUT].extent;
        uint32_t *b = static_cast<uint32_t *>(inout) + i * LAYOUTS[LAYOUT].extent;
        Item result = combine(COMMUTATIVE, {a[first], a[second]}, {b[first], b[second]});

        b[first] = result[0];
        b[second] = result[1];
    }
}

template <int LAYOUT> MPI_Op user_op(bool commutative, bool large)
{
    if (large) {
        return ASK(MPI_Op_create_c,
                   commutative ? user_function<LAYOUT, true, MPI_Count>
                               : user_function<LAYOUT, false, MPI_Count>,
                   commutative);
    }
    return ASK(MPI_Op_create,
               commutative ? user_function<LAYOUT, true, int> : user_function<LAYOUT, false, int>,
               commutative);
}

inline MPI_Datatype type_of(int layout)
{
    if (layout == 0) {
        return MPI_UNSIGNED;
    }

    const Layout &shape = LAYOUTS[layout];
    MPI_Datatype words = ASK(MPI_Type_create_indexed_block, 2, 1, +shape.places, MPI_UNSIGNED);
    MPI_Datatype type = ASK(MPI_Type_create_resized, words, 4 * shape.lower, 4 * shape.extent);

    EXPECT_OK(MPI_Type_free(&words));
    EXPECT_OK(MPI_Type_commit(&type));
    return type;
}

inline int up_to(std::mt19937_64 &engine, int most)
{
    return static_cast<int>(engine() % (most + 1));
}

// A send or a receive buffer, with the arguments that describe its blocks.
struct Side {
    enum Spread {
        PACKED,
        SCATTERED,
        MIXED
    };

    struct Block {
        int length;
        int layout;
        int start;
    };

    void arrange(const std::vector<int> &lengths, int layout, Spread spread, std::mt19937_64 &own)
    {
        std::vector<size_t> order(lengths.size());
        int end = 0;

        std::iota(order.begin(), order.end(), 0);
        if (spread != PACKED) {
            std::shuffle(order.begin(), order.end(), own);
        }
        blocks.resize(lengths.size());
        for (size_t block : order) {
            int mine = spread == MIXED ? up_to(own, 4) : layout;

            end += spread == PACKED ? 0 : up_to(own, 2) * LAYOUTS[mine].extent;
            blocks[block] = {lengths[block], mine, end};
            end += lengths[block] * LAYOUTS[mine].extent + (spread == MIXED ? MARGIN : 0);
        }
        for (auto [length, mine, start] : blocks) {
            counts.push_back(mine == 0 ? 2 * length : length);
            displacements.push_back(spread == MIXED ? 4 * start
                                    : mine == 0     ? start
                                                    : start / LAYOUTS[mine].extent);
            types.push_back(type_of(mine));
        }
        words.resize(end + 2 * MARGIN);
    }

    template <typename Source>
    static void put(std::vector<uint32_t> &to, Block block, Source source)
    {
        auto [length, layout, start] = block;
        uint32_t *word = &to[MARGIN + start];

        for (int i = 0; i < length; i++, word += LAYOUTS[layout].extent) {
            Item item = source(i);

            word[LAYOUTS[layout].places[0]] = item[0];
            word[LAYOUTS[layout].places[1]] = item[1];
        }
    }

    void free_types()
    {
        for (MPI_Datatype &type : types) {
            if (type != MPI_UNSIGNED && type != MPI_DATATYPE_NULL) {
                EXPECT_OK(MPI_Type_free(&type));
            }
        }
    }

    std::vector<Block> blocks;
    std::vector<uint32_t> words;
    std::vector<uint32_t> expected;
    std::vector<MPI_Datatype> types;
    Numbers counts;
    Numbers displacements;
};

// clang-format off
enum Kind {
    BARRIER, BCAST, GATHER, GATHERV, SCATTER, SCATTERV, ALLGATHER, ALLGATHERV, ALLTOALL, ALLTOALLV,
    ALLTOALLW, REDUCE, ALLREDUCE, SCAN, EXSCAN, REDUCE_SCATTER_BLOCK, REDUCE_SCATTER, KINDS
};
enum Form { BLOCKING, NONBLOCKING, PERSISTENT };
// clang-format on

#define FORMS(Name, name)                                                                          \
    std::make_tuple(MPI_##Name, MPI_I##name, MPI_##Name##_init),                                   \
        std::make_tuple(MPI_##Name##_c, MPI_I##name##_c, MPI_##Name##_init_c)

// One collective. The seed decides all that the ranks must agree on.
class Call
{
public:
    Call(Kind kind, Form form, MPI_Comm comm, uint64_t seed, bool any_layout)
        : kind_(kind), form_(form), comm_(comm), seed_(seed), any_layout_(any_layout),
          shared_(seed), own_(seed + 1 + world_rank)
    {
    }

    virtual ~Call() = default;

    // Fills the buffers with new data, and works out what they must hold afterwards.
    void prepare()
    {
        seed_++;
        for (Side *side : {&send_, &receive_}) {
            std::fill(side->words.begin(), side->words.end(), 0xeeee0000 + world_rank);
        }
        for (int to = 0; to < static_cast<int>(send_.blocks.size()); to++) {
            auto source = [&](int i) { return sent(to, i); };

            Side::put(send_.words, send_.blocks[to], source);
            if (in_place_ && !is({SCATTER, SCATTERV})) {
                Side::put(receive_.words,
                          kind_ >= REDUCE ? send_.blocks[to]
                                          : receive_.blocks[gathers() ? rank_ : to],
                          source);
            }
        }
        send_.expected = send_.words;
        receive_.expected = receive_.words;
        for (int from = 0; from < static_cast<int>(receive_.blocks.size()); from++) {
            if (receives(from)) {
                Side::put(receive_.expected, receive_.blocks[from],
                          [&](int i) { return result(from, i); });
            }
        }
    }

    // Calls the collective. What it was given may be freed at once.
    void issue()
    {
        void *in = in_place_ && !is({SCATTER, SCATTERV}) ? MPI_IN_PLACE : &send_.words[MARGIN];
        void *out = in_place_ && is({SCATTER, SCATTERV}) ? MPI_IN_PLACE : &receive_.words[MARGIN];

        SCOPED_TRACE(description());
        EXPECT_OK(kind_ >= REDUCE ? reduce(in, out) : move(in, out));
        if (up_to(own_, 1) == 0) {
            release();
        }
    }

    void check()
    {
        if (in_place_ && kind_ >= REDUCE_SCATTER_BLOCK) { // the rest of the input is undefined now
            Side::Block rest = receive_.blocks[0];

            rest.start = rest.length * LAYOUTS[rest.layout].extent;
            rest.length = -rest.length;
            for (Side::Block block : send_.blocks) {
                rest.length += block.length;
            }
            Side::put(receive_.words, rest, [](int) { return Item{}; });
            Side::put(receive_.expected, rest, [](int) { return Item{}; });
        }
        EXPECT_TRUE(send_.words == send_.expected) << description();
        EXPECT_TRUE(receive_.words == receive_.expected ||
                    (kind_ == EXSCAN && rank_ == 0 && !in_place_))
            << description();
    }

    void release()
    {
        if (kind_ != ALLTOALLW || request == MPI_REQUEST_NULL) { // its arrays must stay as they are
            send_.free_types();
            receive_.free_types();
        }
        if (op_ != MPI_SUM && op_ != MPI_OP_NULL) {
            EXPECT_OK(MPI_Op_free(&op_));
        }
    }

    MPI_Request request = MPI_REQUEST_NULL;

protected:
    // Item i of a block that this rank sends, and of one that it receives.
    virtual Item sent(int block, int i) const = 0;
    virtual Item result(int block, int i) const = 0;
    virtual bool receives(int block) const = 0;

    bool is(std::initializer_list<Kind> kinds) const
    {
        return std::count(kinds.begin(), kinds.end(), kind_) != 0;
    }
    bool gathers() const { return is({GATHER, GATHERV, ALLGATHER, ALLGATHERV}); }
    bool exchanges() const { return is({ALLTOALL, ALLTOALLV, ALLTOALLW}); }

    bool scatters() const { return is({SCATTER, SCATTERV, REDUCE_SCATTER_BLOCK, REDUCE_SCATTER}); }
    bool varies() const
    {
        return is({GATHERV, SCATTERV, ALLGATHERV, ALLTOALLV, ALLTOALLW, REDUCE_SCATTER});
    }

    // Draws the lengths of so many blocks, for a call among so many ranks.
    void draw_lengths(size_t count, int ranks)
    {
        int share = up_to(shared_, 99);
        int most = share < 55 ? 4 : share < 70 ? 2 * ranks : share < 94 ? 1000 : 60000;

        most /= most > 1000 && !is({BCAST, REDUCE, ALLREDUCE, SCAN, EXSCAN}) ? ranks : 1;
        lengths_.assign(count, up_to(shared_, most));
        for (int &length : lengths_) {
            length = !varies() ? length : up_to(shared_, 4) == 0 ? 0 : up_to(shared_, most);
        }
    }

    // With those beyond it, MPICH misplaces the temporary buffers of this reduction.
    int last_portable_layout() const
    {
        if (form_ == PERSISTENT || (form_ == BLOCKING && is({REDUCE, ALLREDUCE}))) {
            return 2;
        }
        return kind_ >= REDUCE_SCATTER_BLOCK ? 3 : 4;
    }

    // The lists have the lengths of this rank's blocks.
    void arrange(const std::vector<int> &sent, const std::vector<int> &received)
    {
        constexpr MPI_Op (*USER_OPS[])(bool, bool) = {user_op<1>, user_op<2>, user_op<3>,
                                                      user_op<4>};
        Side::Spread spread = kind_ == ALLTOALLW                    ? Side::MIXED
                              : varies() && kind_ != REDUCE_SCATTER ? Side::SCATTERED
                                                                    : Side::PACKED;
        int layout =
            std::max(up_to(shared_, (any_layout_ ? 4 : last_portable_layout()) + 2) - 2, 0);
        // MPICH cuts a long Allgatherv into pieces by each rank's own receive type.
        bool alike = kind_ >= REDUCE || (!any_layout_ && kind_ == ALLGATHERV &&
                                         *std::max_element(lengths_.begin(), lengths_.end()) > 500);

        send_.arrange(sent, kind_ >= REDUCE ? layout : up_to(own_, 4),
                      exchanges() || scatters() ? spread : Side::PACKED, own_);
        receive_.arrange(received, alike ? layout : up_to(own_, 4),
                         exchanges() || gathers() ? spread : Side::PACKED, own_);
        if (kind_ >= REDUCE && in_place_) {
            receive_.words.resize(send_.words.size());
        }
        if (kind_ >= REDUCE && layout != 0) {
            commutative_ = up_to(shared_, 2) == 0;
            op_ = USER_OPS[layout - 1](commutative_, up_to(shared_, 1) == 0);
        }
    }

    Item item(int origin, int i) const
    {
        uint64_t bits = (seed_ + 1000003ULL * origin + i) * 0x9e3779b97f4a7c15;

        return {static_cast<uint32_t>(bits >> 32) | 1, static_cast<uint32_t>(bits >> 11)};
    }

    std::string description() const
    {
        return (testing::Message()
                << "kind " << kind_ << ", form " << form_ << ", large " << large_ << ", root "
                << root_ << " of " << size_ << ", in place " << in_place_ << ", commutative "
                << commutative_ << ", layouts " << send_.blocks[0].layout << " and "
                << receive_.blocks[0].layout << ", length " << lengths_[0])
            .GetString();
    }

    template <typename Small, typename Large, typename... Arguments>
    int in_form(Small small, Large large, const Arguments &...arguments)
    {
        auto call = [&](auto forms) {
            return form_ == BLOCKING ? std::get<0>(forms)(arguments..., comm_)
                   : form_ == NONBLOCKING
                       ? std::get<1>(forms)(arguments..., comm_, &request)
                       : std::get<2>(forms)(arguments..., comm_, MPI_INFO_NULL, &request);
        };

        return large_ ? call(large) : call(small);
    }

    virtual int move(void *in, void *out)
    {
        auto barrier = std::make_tuple(MPI_Barrier, MPI_Ibarrier, MPI_Barrier_init);
        const Side &s = send_;
        const Side &r = receive_;
        int sent = s.counts.at(0);
        int received = r.counts.at(0);

        switch (kind_) {
        case BARRIER:
            return in_form(barrier, barrier);
        case BCAST:
            return in_form(FORMS(Bcast, bcast), out, received, r.types[0], root_);
        case GATHER:
            return in_form(FORMS(Gather, gather), in, sent, s.types[0], out, received, r.types[0],
                           root_);
        case GATHERV:
            return in_form(FORMS(Gatherv, gatherv), in, sent, s.types[0], out, r.counts,
                           r.displacements, r.types[0], root_);
        case SCATTER:
            return in_form(FORMS(Scatter, scatter), in, sent, s.types[0], out, received, r.types[0],
                           root_);
        case SCATTERV:
            return in_form(FORMS(Scatterv, scatterv), in, s.counts, s.displacements, s.types[0],
                           out, received, r.types[0], root_);
        case ALLGATHER:
            return in_form(FORMS(Allgather, allgather), in, sent, s.types[0], out, received,
                           r.types[0]);
        case ALLGATHERV:
            return in_form(FORMS(Allgatherv, allgatherv), in, sent, s.types[0], out, r.counts,
                           r.displacements, r.types[0]);
        case ALLTOALL:
            return in_form(FORMS(Alltoall, alltoall), in, sent, s.types[0], out, received,
                           r.types[0]);
        case ALLTOALLV:
            return in_form(FORMS(Alltoallv, alltoallv), in, s.counts, s.displacements, s.types[0],
                           out, r.counts, r.displacements, r.types[0]);
        default:
            return in_form(FORMS(Alltoallw, alltoallw), in, s.counts, s.displacements,
                           s.types.data(), out, r.counts, r.displacements, r.types.data());
        }
    }

    int reduce(void *in, void *out)
    {
        MPI_Datatype type = send_.types[0];
        int count = send_.counts.at(0);

        switch (kind_) {
        case REDUCE:
            return in_form(FORMS(Reduce, reduce), in, out, count, type, op_, root_);
        case ALLREDUCE:
            return in_form(FORMS(Allreduce, allreduce), in, out, count, type, op_);
        case SCAN:
            return in_form(FORMS(Scan, scan), in, out, count, type, op_);
        case EXSCAN:
            return in_form(FORMS(Exscan, exscan), in, out, count, type, op_);
        case REDUCE_SCATTER_BLOCK:
            return in_form(FORMS(Reduce_scatter_block, reduce_scatter_block), in, out, count, type,
                           op_);
        default:
            return in_form(FORMS(Reduce_scatter, reduce_scatter), in, out, send_.counts, type, op_);
        }
    }

    Kind kind_;
    Form form_;
    MPI_Comm comm_;
    uint64_t seed_;
    bool any_layout_;
    std::mt19937_64 shared_;
    std::mt19937_64 own_;
    int rank_ = ASK(MPI_Comm_rank, comm_);
    int size_ = ASK(MPI_Comm_size, comm_);
    int root_ = up_to(shared_, size_ - 1);
    bool large_ = up_to(shared_, 2) == 0;
    bool in_place_ = false;
    bool commutative_ = true;
    MPI_Op op_ = MPI_SUM;
    std::vector<int> lengths_;
    Side send_;
    Side receive_;
};

class Fixture : public MpiTest
{
protected:
    using Calls = std::vector<std::unique_ptr<Call>>;

    virtual std::unique_ptr<Call> draw_one(Form form) = 0;

    Calls draw(int count, Form form)
    {
        Calls calls(count);

        std::generate(calls.begin(), calls.end(), [&] { return draw_one(form); });
        return calls;
    }

    // An order that differs from rank to rank.
    std::vector<Call *> shuffled(Calls &calls)
    {
        std::vector<Call *> order;

        for (auto &call : calls) {
            order.push_back(call.get());
        }
        std::shuffle(order.begin(), order.end(), std::mt19937_64(random.engine()() + world_rank));
        return order;
    }

    void run_blocking(int count)
    {
        for (auto &call : draw(count, BLOCKING)) {
            call->prepare();
            call->issue();
            call->check();
            call->release();
        }
    }

    void run_nonblocking(int blocking_meanwhile)
    {
        Calls calls = draw(8, NONBLOCKING);

        for (auto &call : calls) {
            call->prepare();
            call->issue();
        }
        run_blocking(blocking_meanwhile);
        for (Call *call : shuffled(calls)) {
            EXPECT_OK(MPI_Wait(&call->request, MPI_STATUS_IGNORE));
            EXPECT_EQ(call->request, MPI_REQUEST_NULL);
            call->check();
            call->release();
        }
    }

    void run_persistent()
    {
        Calls calls = draw(8, PERSISTENT);

        std::for_each(calls.begin(), calls.end(), std::mem_fn(&Call::issue));
        for (int start = 0; start < 3; start++) {
            for (Call *call : shuffled(calls)) {
                call->prepare();
                EXPECT_OK(MPI_Start(&call->request));
            }
            run_blocking(start % 2);
            for (Call *call : shuffled(calls)) {
                EXPECT_OK(MPI_Wait(&call->request, MPI_STATUS_IGNORE));
                call->check();
            }
        }
        for (Call *call : shuffled(calls)) {
            EXPECT_OK(MPI_Request_free(&call->request));
            call->release();
        }
    }

    void run_every_form(int rounds)
    {
        for (int round = scaled_rounds(rounds); round > 0; round--) {
            run_nonblocking(KINDS);
            run_persistent();
        }
    }

    Random random;
    bool any_layout = false;
};

constexpr int LEAD_CALLS = 400;

// The one rank that leads starts all calls before any other begins. Its last must not complete.
template <typename Start> void expect_bounded_lead(bool leads, Start start)
{
    std::vector<MPI_Request> requests(LEAD_CALLS);

    if (!leads) {
        EXPECT_OK(MPI_Barrier(MPI_COMM_WORLD));
    }
    for (int call = 0; call < LEAD_CALLS; call++) {
        EXPECT_OK(start(call, &requests[call]));
    }
    for (int test = 0, done = 0; leads && world_size > 1 && test < 1000; test++) {
        EXPECT_OK(MPI_Test(&requests.back(), &done, MPI_STATUS_IGNORE));
        EXPECT_FALSE(done);
    }
    if (leads) {
        EXPECT_OK(MPI_Barrier(MPI_COMM_WORLD));
    }
    EXPECT_OK(MPI_Waitall(LEAD_CALLS, requests.data(), MPI_STATUSES_IGNORE));
}

} // namespace model

#endif
