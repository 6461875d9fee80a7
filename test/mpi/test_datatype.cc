// Datatypes, one chosen case at a time. test_datatype_model.cc has the random ones.
#include "datatype.h"

using Datatype = MpiTest;

TEST_F(Datatype, AShortMessageFillsOnlyTheFirstPlacesOfAFreedType)
{
    std::vector<int> got(8, -1);
    int sent[] = {1, 2, 3};
    MPI_Datatype pairs;
    MPI_Request request;

    EXPECT_OK(MPI_Type_vector(3, 2, 3, MPI_INT, &pairs));
    EXPECT_CLASS(MPI_Send(got.data(), 1, pairs, next, 0, MPI_COMM_WORLD),
                 MPI_ERR_TYPE); // uncommitted
    EXPECT_OK(MPI_Type_commit(&pairs));
    EXPECT_OK(MPI_Irecv(got.data(), 1, pairs, previous, 0, MPI_COMM_WORLD, &request));
    EXPECT_OK(MPI_Type_free(&pairs));
    EXPECT_OK(MPI_Send(sent, 3, MPI_INT, next, 0, MPI_COMM_WORLD));
    EXPECT_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    EXPECT_EQ(got, (std::vector<int>{1, 2, -1, 3, -1, -1, -1, -1}));
}

TEST_F(Datatype, ABroadcastLeavesTheGapsAlone)
{
    std::vector<int> data(3, world_rank);
    MPI_Datatype ends;

    EXPECT_OK(MPI_Type_vector(2, 1, 2, MPI_INT, &ends));
    EXPECT_OK(MPI_Type_commit(&ends));
    EXPECT_OK(MPI_Bcast(data.data(), 1, ends, 0, MPI_COMM_WORLD));
    EXPECT_EQ(data, (std::vector<int>{0, world_rank, 0}));
    EXPECT_OK(MPI_Type_free(&ends));
}

TEST_F(Datatype, APredefinedOneHasItsNameAndCannotBeFreed)
{
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Datatype type = MPI_UNSIGNED_LONG;
    int length = 0;

    EXPECT_OK(MPI_Type_get_name(type, name, &length));
    EXPECT_EQ(std::string(name, length), "MPI_UNSIGNED_LONG");
    EXPECT_CLASS(MPI_Type_free(&type), MPI_ERR_TYPE);
}

TEST_F(Datatype, APartOfAnItemHasElementsButNoCount)
{
    const MPI_Datatype members[] = {MPI_INT, MPI_DOUBLE};
    const MPI_Aint starts[] = {0, 8};
    const int lengths[] = {2, 1};
    const int sent[3] = {};
    double got[4];

    for (auto [type, elements] :
         {std::pair(ASK(MPI_Type_create_struct, 2, +lengths, +starts, +members), 2),
          {ASK(MPI_Type_vector, 2, 1, 2, MPI_INT), 3}}) {
        EXPECT_OK(MPI_Type_commit(&type));

        MPI_Status status = ASK(MPI_Sendrecv, +sent, elements, MPI_INT, next, 0, +got, 2, type,
                                previous, 0, MPI_COMM_WORLD);
        EXPECT_EQ(std::tuple(ASK(MPI_Get_count, &status, type),
                             ASK(MPI_Get_elements, &status, type),
                             ASK(MPI_Get_elements_c, &status, type)),
                  std::tuple(MPI_UNDEFINED, elements, elements));
        release(type);
    }
}

TEST_F(Datatype, TheMarkersOfOneMemberBoundAWholeStructureInSkiff)
{
    const MPI_Datatype members[] = {ASK(MPI_Type_create_resized, MPI_INT, -4, 12), MPI_INT};
    const MPI_Aint starts[] = {0, 40};
    const int lengths[] = {1, 1};
    MPI_Datatype type = ASK(MPI_Type_create_struct, 2, +lengths, +starts, +members);

    EXPECT_EQ(bounds(type), std::pair(-4L, 12L));
    release(type);
    release(members[0]);
}

TEST_F(Datatype, OnlyAStructIsPaddedToItsAlignment)
{
    const int lengths[] = {1, 1};
    const MPI_Aint places[] = {0, 12};
    const MPI_Datatype members[] = {MPI_INT, MPI_CHAR};
    MPI_Datatype padded = ASK(MPI_Type_create_struct, 2, lengths, places, members);
    MPI_Datatype odd = ASK(MPI_Type_create_hvector, 2, 1, 9, MPI_INT);
    MPI_Datatype nested = ASK(MPI_Type_create_hvector, 2, 1, 17, padded);

    for (auto [type, extent] : {std::pair(padded, 16), {odd, 13}, {nested, 33}}) {
        MPI_Aint lower;

        EXPECT_EQ(ASK(MPI_Type_get_extent, type, &lower), extent);
        EXPECT_OK(MPI_Type_free(&type));
    }
}

TEST_F(Datatype, AnEmptyOneHasNoExtentAndCountsZeroItems)
{
    MPI_Datatype type = ASK(MPI_Type_contiguous, 0, MPI_INT);
    int values[2] = {};

    EXPECT_OK(MPI_Type_commit(&type));

    MPI_Status status = ASK(MPI_Sendrecv, &values[0], 3, type, next, 0, &values[1], 3, type,
                            previous, 0, MPI_COMM_WORLD);
    EXPECT_EQ(std::tuple(ASK(MPI_Type_size, type), bounds(type).second,
                         ASK(MPI_Get_count, &status, type)),
              std::tuple(0, 0, 0));
    release(type);
}

TEST_F(Datatype, ASizeBeyondAnIntIsUndefinedThereAndExactInACount)
{
    constexpr MPI_Count MANY = 3000000000;
    MPI_Datatype row = ASK(MPI_Type_contiguous, 60000, MPI_SHORT);

    for (MPI_Datatype type :
         {ASK(MPI_Type_contiguous_c, MANY, MPI_SHORT), ASK(MPI_Type_vector, 50000, 1, 1, row)}) {
        EXPECT_OK(MPI_Type_commit(&type));
        EXPECT_EQ(std::tuple(ASK(MPI_Type_size, type), ASK(MPI_Type_size_c, type),
                             ASK(MPI_Type_size_x, type), bounds(type).second),
                  std::tuple(MPI_UNDEFINED, 2 * MANY, 2 * MANY, 2 * MANY));
        EXPECT_GE(ASK(MPI_Pack_size_c, 2, type, MPI_COMM_SELF), 4 * MANY);
        release(type);
    }
    release(row);
}

TEST_F(Datatype, AbsoluteAddressesReachSeparateVariablesFromTheBottom)
{
    std::vector<double> real = {world_rank + 0.5, 0};
    int integer = world_rank;
    const MPI_Aint places[] = {ASK(MPI_Get_address, &integer), ASK(MPI_Get_address, &real[0])};
    const MPI_Datatype members[] = {MPI_INT, MPI_DOUBLE};
    const int lengths[] = {1, 1};
    MPI_Datatype type = ASK(MPI_Type_create_struct, 2, +lengths, +places, +members);
    MPI_Aint after = ASK(MPI_Get_address, &real[1]);

    EXPECT_EQ(std::pair(MPI_Aint_add(places[1], 8), MPI_Aint_diff(places[1], after)),
              std::pair(after, -8L));
    EXPECT_OK(MPI_Type_commit(&type));
    EXPECT_OK(MPI_Sendrecv_replace(MPI_BOTTOM, 1, type, next, 0, previous, 0, MPI_COMM_WORLD,
                                   MPI_STATUS_IGNORE));
    EXPECT_EQ(std::pair(integer, real[0]), std::pair(previous, previous + 0.5));
    EXPECT_OK(MPI_Bcast(MPI_BOTTOM, 1, type, 0, MPI_COMM_WORLD));
    EXPECT_EQ(std::pair(integer, real[0]), std::pair(world_size - 1, world_size - 0.5));
    release(type);
}

TEST_F(Datatype, ADerivedOneTellsHowItWasMadeAndHasNoNameUntilItIsGivenOne)
{
    MPI_Datatype type = ASK(MPI_Type_create_hvector, 2, 3, 40, MPI_FLOAT);
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Aint stride = 0;
    int numbers[3];

    EXPECT_EQ(ASK(MPI_Type_get_envelope, type, &numbers[0], &numbers[1], &numbers[2]),
              MPI_COMBINER_HVECTOR);
    EXPECT_EQ(std::tuple(numbers[0], numbers[1], numbers[2]), std::tuple(2, 1, 1));
    EXPECT_EQ(ASK(MPI_Type_get_contents, type, 2, 1, 1, +numbers, &stride), MPI_FLOAT);
    EXPECT_EQ(std::tuple(numbers[0], numbers[1], stride), std::tuple(2, 3, 40));
    EXPECT_EQ(ASK(MPI_Type_get_name, type, +name), 0);
    EXPECT_OK(MPI_Type_set_name(type, "rows"));
    EXPECT_EQ(std::string(name, ASK(MPI_Type_get_name, type, +name)), "rows");
    EXPECT_OK(MPI_Type_free(&type));
    EXPECT_EQ(type, MPI_DATATYPE_NULL);
}

TEST_F(Datatype, AClassAndASizeFindAPredefinedOne)
{
    for (auto [kind, size] : {std::pair(MPI_TYPECLASS_INTEGER, 1),
                              {MPI_TYPECLASS_INTEGER, 2},
                              {MPI_TYPECLASS_INTEGER, 4},
                              {MPI_TYPECLASS_INTEGER, 8},
                              {MPI_TYPECLASS_REAL, 2},
                              {MPI_TYPECLASS_REAL, 4},
                              {MPI_TYPECLASS_REAL, 8},
                              {MPI_TYPECLASS_COMPLEX, 8},
                              {MPI_TYPECLASS_COMPLEX, 16}}) {
        MPI_Datatype type = ASK(MPI_Type_match_size, kind, size);

        EXPECT_EQ(std::pair(ASK(MPI_Type_size, type), combiner_of(type)),
                  std::pair(size, +MPI_COMBINER_NAMED));
    }
}

TEST(NullDatatype, HasItsName)
{
    char name[MPI_MAX_OBJECT_NAME];

    EXPECT_EQ(ASK(MPI_Type_get_name, MPI_DATATYPE_NULL, &name[0]), 17);
    EXPECT_STREQ(name, "MPI_DATATYPE_NULL");
}
