// Distributed arrays, Fortran's kinds, pairs and half precision.
#include "datatype.h"

#include <numeric>

namespace
{

using DatatypeKinds = MpiTest;

struct Distribution {
    std::vector<int> sizes, distributions, lengths, processes;
    int order;

    // The rank that owns the item at that place in memory.
    int owner(int place) const
    {
        int dimensions = static_cast<int>(sizes.size());
        std::vector<int> index(dimensions);
        int rank = 0;

        for (int i = 0; i < dimensions; i++) {
            int d = order == MPI_ORDER_FORTRAN ? i : dimensions - 1 - i;

            index[d] = place % sizes[d];
            place /= sizes[d];
        }
        for (int d = 0; d < dimensions; d++) {
            int usual = distributions[d] == MPI_DISTRIBUTE_CYCLIC
                            ? 1
                            : (sizes[d] + processes[d] - 1) / processes[d];
            int length = lengths[d] == MPI_DISTRIBUTE_DFLT_DARG ? usual : lengths[d];

            rank = rank * processes[d] + index[d] / length % processes[d];
        }
        return rank;
    }
};

Distribution random_grid(Random &random)
{
    Distribution grid;

    grid.order = random.percent(50) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    for (size_t d = random.between(1, 3); d != 0; d--) {
        int distribution =
            static_cast<int>(random.between(MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_NONE));
        int size = static_cast<int>(random.between(1, 11));
        int processes =
            distribution == MPI_DISTRIBUTE_NONE ? 1 : static_cast<int>(random.between(1, 3));
        int least = distribution == MPI_DISTRIBUTE_BLOCK ? (size + processes - 1) / processes : 1;

        grid.sizes.push_back(size);
        grid.distributions.push_back(distribution);
        grid.processes.push_back(processes);
        grid.lengths.push_back(distribution == MPI_DISTRIBUTE_NONE || random.percent(40)
                                   ? MPI_DISTRIBUTE_DFLT_DARG
                                   : static_cast<int>(random.between(least, least + 3)));
    }
    return grid;
}

int size_of(MPI_Datatype type)
{
    return ASK(MPI_Type_size, type);
}

int product(const std::vector<int> &numbers)
{
    return std::accumulate(numbers.begin(), numbers.end(), 1, std::multiplies<>());
}

} // namespace

TEST_F(DatatypeKinds, ADistributedArrayHasTheItemsThatItsProcessOwns)
{
    Random random;

    for (int round = 0; round < scaled_rounds(200); round++) {
        Distribution grid = random_grid(random);
        int rank = static_cast<int>(random.between(0, product(grid.processes) - 1));
        std::vector<int> array(product(grid.sizes));
        std::vector<int> packed(array.size());
        std::vector<int> expected;
        int position = 0;
        MPI_Datatype type =
            ASK(MPI_Type_create_darray, product(grid.processes), rank,
                static_cast<int>(grid.sizes.size()), grid.sizes.data(), grid.distributions.data(),
                grid.lengths.data(), grid.processes.data(), grid.order, MPI_INT);

        std::iota(array.begin(), array.end(), 0);
        std::copy_if(array.begin(), array.end(), std::back_inserter(expected),
                     [&](int place) { return grid.owner(place) == rank; });
        EXPECT_OK(MPI_Type_commit(&type));
        EXPECT_EQ(bounds(type), std::make_pair(0L, static_cast<long>(array.size() * sizeof(int))))
            << round;
        EXPECT_OK(MPI_Pack(array.data(), 1, type, packed.data(), packed.size() * sizeof(int),
                           &position, MPI_COMM_SELF));
        packed.resize(position / sizeof(int));
        EXPECT_EQ(packed, expected) << round;
        release(type);
    }
}

TEST_F(DatatypeKinds, ADistributedArrayGivesItsArgumentsBack)
{
    const int size = 10, distribution = MPI_DISTRIBUTE_CYCLIC, length = 2, processes = 3;
    MPI_Datatype type = ASK(MPI_Type_create_darray, 3, 1, 1, &size, &distribution, &length,
                            &processes, MPI_ORDER_C, MPI_INT);
    std::vector<int> integers(8);

    EXPECT_EQ(combiner_of(type), MPI_COMBINER_DARRAY);
    EXPECT_EQ(ASK(MPI_Type_get_contents, type, 8, 0, 1, integers.data(), nullptr), MPI_INT);
    EXPECT_EQ(integers,
              (std::vector<int>{3, 1, 1, size, distribution, length, processes, MPI_ORDER_C}));
    release(type);
}

TEST_F(DatatypeKinds, ADistributionThatDoesNotFitIsRefusedInSkiff)
{
    auto create = [](int ranks, int rank, int size, int distribution, int length, int processes) {
        MPI_Datatype type;

        return MPI_Type_create_darray(ranks, rank, 1, &size, &distribution, &length, &processes,
                                      MPI_ORDER_C, MPI_INT, &type);
    };

    EXPECT_CLASS(create(3, 0, 10, MPI_DISTRIBUTE_BLOCK, 3, 3), MPI_ERR_ARG);
    EXPECT_CLASS(create(3, 0, 10, MPI_DISTRIBUTE_CYCLIC, 0, 3), MPI_ERR_ARG);
    EXPECT_CLASS(create(3, 3, 10, MPI_DISTRIBUTE_CYCLIC, 1, 3), MPI_ERR_ARG);
    EXPECT_CLASS(create(3, 0, 10, MPI_DISTRIBUTE_CYCLIC, 1, 2), MPI_ERR_ARG);
    EXPECT_CLASS(create(0, 0, 10, MPI_DISTRIBUTE_CYCLIC, 1, 0), MPI_ERR_ARG);
    EXPECT_CLASS(create(3, 0, 10, MPI_DISTRIBUTE_NONE, 1, 3), MPI_ERR_ARG);
    EXPECT_CLASS(create(3, 0, 10, 0, 1, 3), MPI_ERR_ARG);
}

TEST_F(DatatypeKinds, OfFortranHaveTheSmallestSizeThatIsEnoughAndCanBeReduced)
{
    MPI_Datatype real = ASK(MPI_Type_create_f90_real, 10, MPI_UNDEFINED);
    int arguments[2];
    double value = 1.5;

    EXPECT_EQ(size_of(ASK(MPI_Type_create_f90_integer, 4)), 2);
    EXPECT_EQ(size_of(ASK(MPI_Type_create_f90_integer, 10)), 8);
    EXPECT_EQ(size_of(ASK(MPI_Type_create_f90_real, 6, 37)), 4);
    EXPECT_EQ(size_of(ASK(MPI_Type_create_f90_complex, 6, 38)), 16);
    EXPECT_EQ(ASK(MPI_Type_create_f90_real, 10, MPI_UNDEFINED), real);
    EXPECT_EQ(combiner_of(real), MPI_COMBINER_F90_REAL);
    EXPECT_OK(MPI_Type_get_contents(real, 2, 0, 0, arguments, nullptr, nullptr));
    EXPECT_EQ(std::make_pair(arguments[0], arguments[1]), std::make_pair(10, MPI_UNDEFINED));
    EXPECT_OK(MPI_Allreduce(MPI_IN_PLACE, &value, 1, real, MPI_SUM, MPI_COMM_WORLD));
    EXPECT_EQ(value, 1.5 * world_size);
}

TEST_F(DatatypeKinds, OfFortranCannotBeFreedAndHaveLimitsInSkiff)
{
    MPI_Datatype type = ASK(MPI_Type_create_f90_real, 33, 4931);

    EXPECT_EQ(ASK(MPI_Type_size, type), 16);
    EXPECT_CLASS(MPI_Type_free(&type), MPI_ERR_TYPE);
    EXPECT_CLASS(MPI_Type_create_f90_real(34, 1, &type), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Type_create_f90_integer(39, &type), MPI_ERR_ARG);
    EXPECT_CLASS(MPI_Type_create_f90_complex(MPI_UNDEFINED, MPI_UNDEFINED, &type), MPI_ERR_ARG);
}

TEST_F(DatatypeKinds, AValueAndAnIndexGiveTheirNamedPair)
{
    EXPECT_EQ(ASK(MPI_Type_get_value_index, MPI_DOUBLE, MPI_INT), MPI_DOUBLE_INT);
    EXPECT_EQ(ASK(MPI_Type_get_value_index, MPI_INT, MPI_INT), MPI_2INT);
    EXPECT_EQ(ASK(MPI_Type_get_value_index, MPI_FLOAT, MPI_BYTE), MPI_DATATYPE_NULL);
}

TEST_F(DatatypeKinds, OfHalfPrecisionTravelAsData)
{
    for (MPI_Datatype type : {MPIX_C_FLOAT16, MPIX_BFLOAT16}) {
        std::vector<uint16_t> values(3, world_rank == 0 ? 0x3c01 : 0);

        EXPECT_EQ(ASK(MPI_Type_size, type), 2);
        EXPECT_OK(MPI_Bcast(values.data(), 2, type, 0, MPI_COMM_WORLD));
        EXPECT_EQ(values, (std::vector<uint16_t>{0x3c01, 0x3c01, values[2]}));
        EXPECT_EQ(values[2], world_rank == 0 ? 0x3c01 : 0);
    }
}
