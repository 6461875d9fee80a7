// Reduction operators, predefined and the user's.
#include "world.h"

#include <complex>
#include <numeric>

namespace
{

using Operator = MpiTest;
constexpr int OPERANDS = 549; // of any width, they fill unrolled vectors and leave a rest

using Ops = std::vector<MPI_Op>;

template <typename Value, typename Index = int> struct Located {
    Value value;
    Index index;

    bool operator==(const Located &other) const
    {
        return value == other.value && index == other.index;
    }
};

template <typename T> T combine(MPI_Op op, T a, T b)
{
    if (op == MPI_MAX || op == MPI_MIN) {
        return (op == MPI_MAX) == (a > b) ? a : b;
    }
    if constexpr (std::is_integral_v<T>) {
        auto x = static_cast<uint64_t>(a); // NOLINT(*signed-char-misuse,cert-str34-c)
        auto y = static_cast<uint64_t>(b); // NOLINT(*signed-char-misuse,cert-str34-c)
        const std::pair<MPI_Op, uint64_t> results[] = {{MPI_SUM, x + y},
                                                       {MPI_PROD, x * y},
                                                       {MPI_BAND, x & y},
                                                       {MPI_BOR, x | y},
                                                       {MPI_BXOR, x ^ y},
                                                       {MPI_LAND, x != 0 && y != 0},
                                                       {MPI_LOR, x != 0 || y != 0},
                                                       {MPI_LXOR, (x != 0) != (y != 0)}};

        return static_cast<T>(std::find_if(results, results + 7, [&](auto result) {
                                  return result.first == op;
                              })->second);
    } else {
        return op == MPI_SUM ? a + b : a * b;
    }
}

template <typename T> std::complex<T> combine(MPI_Op op, std::complex<T> a, std::complex<T> b)
{
    return op == MPI_SUM ? a + b : a * b;
}

template <typename V, typename I> Located<V, I> combine(MPI_Op op, Located<V, I> a, Located<V, I> b)
{
    if (a.value == b.value) {
        return {a.value, std::min(a.index, b.index)};
    }
    return (op == MPI_MAXLOC) == (a.value > b.value) ? a : b;
}

template <typename T> void assign(T &to, int number, int /*other*/)
{
    to = static_cast<T>(number);
}

template <typename T> void assign(std::complex<T> &to, int number, int other)
{
    to = {static_cast<T>(number), static_cast<T>(other % 2)};
}

template <typename V, typename I> void assign(Located<V, I> &to, int number, int other)
{
    to = {static_cast<V>(number), static_cast<I>(other)};
}

// Small enough that every result is exact and fits. A logical type holds only 0 and 1.
template <typename T> std::vector<T> operands(int rank, bool logical)
{
    std::mt19937 engine(rank + 1);
    std::vector<T> values(OPERANDS);

    for (T &value : values) {
        int number = static_cast<int>(logical    ? engine() % 2
                                      : rank < 3 ? engine() % 9 - 4
                                                 : engine() % 3 - 1);

        assign(value, number, static_cast<int>(engine() % 7));
    }
    return values;
}

const Ops &logical_ops()
{
    static const Ops ops = {MPI_LAND, MPI_LOR, MPI_LXOR};

    return ops;
}

template <typename T> void expect_reduces(const Ops &ops, const std::vector<MPI_Datatype> &types)
{
    bool logical = ops == logical_ops();

    for (size_t i = 0; i < ops.size() * types.size(); i++) {
        MPI_Op op = ops[i % ops.size()];
        MPI_Datatype type = types[i / ops.size()];
        std::vector<T> expected = operands<T>(0, logical);
        std::vector<T> local = expected;
        std::vector<T> global = operands<T>(world_rank, logical);

        // The last operand is no rank's, so that the operator is applied even at one rank.
        EXPECT_OK(MPI_Allreduce(MPI_IN_PLACE, global.data(), OPERANDS, type, op, MPI_COMM_WORLD));
        for (int rank = 1; rank <= world_size; rank++) {
            std::vector<T> more = operands<T>(rank, logical);

            std::transform(more.begin(), more.end(), expected.begin(), expected.begin(),
                           [&](T a, T b) { return combine(op, a, b); });
            EXPECT_OK(MPI_Reduce_local(more.data(), local.data(), OPERANDS, type, op));
        }
        EXPECT_OK(MPI_Reduce_local_c(operands<T>(world_size, logical).data(), global.data(),
                                     OPERANDS, type, op));
        EXPECT_TRUE(local == expected && global == expected) << std::hex << op << " on " << type;
    }
}

MPI_Datatype type_seen;

void append_digit(void *in, void *inout, int *count, MPI_Datatype *type)
{
    type_seen = *type;
    for (int i = 0; i < *count; i++) {
        static_cast<int *>(inout)[i] += 10 * static_cast<int *>(in)[i];
    }
}

} // namespace

TEST_F(Operator, EachAppliesToEveryIntegerTypeThatAllowsIt)
{
    const Ops c = {MPI_MAX, MPI_MIN,  MPI_SUM,  MPI_PROD, MPI_BAND,
                   MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR,  MPI_LXOR};
    const Ops fortran(c.begin(), c.begin() + 7);

    expect_reduces<int8_t>(c, {MPI_SIGNED_CHAR, MPI_INT8_T});
    expect_reduces<int16_t>(c, {MPI_SHORT, MPI_INT16_T});
    expect_reduces<int32_t>(c, {MPI_INT, MPI_INT32_T});
    expect_reduces<int64_t>(c, {MPI_LONG, MPI_LONG_LONG, MPI_INT64_T});
    expect_reduces<uint8_t>(c, {MPI_UNSIGNED_CHAR, MPI_UINT8_T});
    expect_reduces<uint16_t>(c, {MPI_UNSIGNED_SHORT, MPI_UINT16_T});
    expect_reduces<uint32_t>(c, {MPI_UNSIGNED, MPI_UINT32_T});
    expect_reduces<uint64_t>(c, {MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T});
    expect_reduces<int8_t>(fortran, {MPI_INTEGER1});
    expect_reduces<int16_t>(fortran, {MPI_INTEGER2});
    expect_reduces<int32_t>(fortran, {MPI_INTEGER, MPI_INTEGER4});
    expect_reduces<int64_t>(fortran, {MPI_INTEGER8, MPI_AINT, MPI_OFFSET, MPI_COUNT});
    expect_reduces<uint8_t>({MPI_BAND, MPI_BOR, MPI_BXOR}, {MPI_BYTE});
    expect_reduces<uint8_t>(logical_ops(), {MPI_C_BOOL, MPI_CXX_BOOL});
    expect_reduces<int32_t>(logical_ops(), {MPI_LOGICAL});
}

TEST_F(Operator, EachAppliesToEveryRealAndComplexTypeThatAllowsIt)
{
    const Ops real = {MPI_MAX, MPI_MIN, MPI_SUM, MPI_PROD};
    const Ops complex = {MPI_SUM, MPI_PROD};

    expect_reduces<float>(real, {MPI_FLOAT, MPI_REAL, MPI_REAL4});
    expect_reduces<double>(real, {MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8});
    expect_reduces<long double>(real, {MPI_LONG_DOUBLE});
    expect_reduces<std::complex<float>>(
        complex, {MPI_C_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8});
    expect_reduces<std::complex<double>>(
        complex, {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16});
    expect_reduces<std::complex<long double>>(
        complex, {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX});
}

TEST_F(Operator, MinlocAndMaxlocTakeTheLowestIndexOfATieInEveryPairType)
{
    const Ops ops = {MPI_MINLOC, MPI_MAXLOC};

    expect_reduces<Located<short>>(ops, {MPI_SHORT_INT});
    expect_reduces<Located<int>>(ops, {MPI_2INT, MPI_2INTEGER});
    expect_reduces<Located<long>>(ops, {MPI_LONG_INT});
    expect_reduces<Located<float>>(ops, {MPI_FLOAT_INT});
    expect_reduces<Located<double>>(ops, {MPI_DOUBLE_INT});
    expect_reduces<Located<long double>>(ops, {MPI_LONG_DOUBLE_INT});
    expect_reduces<Located<float, float>>(ops, {MPI_2REAL});
    expect_reduces<Located<double, double>>(ops, {MPI_2DOUBLE_PRECISION});
}

TEST_F(Operator, ASumThatRoundsHasTheSameBitsOnEveryRank)
{
    std::mt19937_64 engine(Random().engine()() + world_rank);

    for (int count : {1, 7, 600, 40001}) {
        std::vector<double> sums(count);

        for (double &value : sums) {
            value =
                std::ldexp(static_cast<double>(engine()) - 9e18, static_cast<int>(engine() % 30));
        }
        EXPECT_OK(
            MPI_Allreduce(MPI_IN_PLACE, sums.data(), count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD));

        std::vector<double> first = sums;
        EXPECT_OK(MPI_Bcast(first.data(), count, MPI_DOUBLE, 0, MPI_COMM_WORLD));
        EXPECT_EQ(memcmp(first.data(), sums.data(), count * sizeof(double)), 0) << count;
    }
}

TEST_F(Operator, AUsersOwnGetsItsOperandsInOrderWithTheirTypeAndSaysIfItCommutes)
{
    for (int commutes : {0, 1}) {
        MPI_Op op = ASK(MPI_Op_create, append_digit, commutes);
        const int in[] = {1, 2};
        int inout[] = {3, 4};

        EXPECT_OK(MPI_Reduce_local(in, inout, 2, MPI_INT32_T, op));
        EXPECT_EQ(std::tuple(inout[0], inout[1], type_seen, ASK(MPI_Op_commutative, op)),
                  std::tuple(13, 24, MPI_INT32_T, commutes));
        EXPECT_OK(MPI_Op_free(&op));
        EXPECT_EQ(op, MPI_OP_NULL);
    }
    EXPECT_EQ(ASK(MPI_Op_commutative, MPI_MAXLOC), 1);
}

// Affine maps compose associatively, and do not commute. The largest count takes several segments.
TEST_F(Operator, ThatDoesNotCommuteKeepsItsOrderInALargeReductionToAnyRoot)
{
    using Map = std::pair<uint32_t, uint32_t>;
    static const auto compose = [](Map a, Map b) {
        return Map{a.first * b.first, a.second * b.first + b.second};
    };
    auto map_of = [](uint32_t rank, uint32_t i) { return Map{2 * (rank + i) + 3, rank ^ i}; };
    MPI_User_function *function = [](void *in, void *inout, int *count, MPI_Datatype *) {
        auto *maps = static_cast<Map *>(inout);

        std::transform(static_cast<Map *>(in), static_cast<Map *>(in) + *count, maps, maps,
                       compose);
    };
    MPI_Op op = ASK(MPI_Op_create, function, 0);

    for (int root = -1; root < std::min(world_size, 4); root++) {
        int count = root < 1 && scaled(100) >= 30 ? 600001 : 9001;
        bool in_place = root % 2 == 0 && root == world_rank;
        std::vector<Map> own(count);
        std::vector<Map> expected(count, Map{1, 0});
        std::vector<Map> result(count);

        for (int i = 0; i < count; i++) {
            (in_place ? result : own)[i] = map_of(world_rank, i);
            for (int rank = 0; rank < world_size; rank++) {
                expected[i] = compose(expected[i], map_of(rank, i));
            }
        }
        EXPECT_OK(
            root < 0 ? MPI_Allreduce(own.data(), result.data(), count, MPI_2INT, op, MPI_COMM_WORLD)
                     : MPI_Reduce(in_place ? MPI_IN_PLACE : own.data(), result.data(), count,
                                  MPI_2INT, op, root, MPI_COMM_WORLD));
        EXPECT_TRUE(result == expected || (root >= 0 && root != world_rank)) << root;
    }
    EXPECT_OK(MPI_Op_free(&op));
}

TEST_F(Operator, ALargeSumReachesTheLastRankSegmentBySegment)
{
    size_t count = scaled(100) >= 30 ? 2500001 : 25001;
    std::vector<unsigned> own(count);
    std::vector<unsigned> sums(count);
    int root = world_size - 1;
    size_t wrong = 0;

    std::iota(own.begin(), own.end(), world_rank);
    EXPECT_OK(
        MPI_Reduce(own.data(), sums.data(), count, MPI_UNSIGNED, MPI_SUM, root, MPI_COMM_WORLD));
    for (size_t i = 0; i < count && world_rank == root; i++) {
        wrong += sums[i] != i * world_size + world_size * root / 2;
    }
    EXPECT_EQ(wrong, 0U);
}
