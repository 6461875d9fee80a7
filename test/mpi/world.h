// What the MPI tests share. Each of them works at any number of ranks, one included.
// A test of more than the standard requires, or of what MPICH gets wrong, ends in InSkiff.
#ifndef SKIFF_TEST_WORLD_H
#define SKIFF_TEST_WORLD_H

#include "common/random.h"

#include <gtest/gtest.h>
#include <mpi.h>

#include <algorithm>
#include <cstring>
#include <numeric>

extern int world_rank;
extern int world_size;
extern int thread_level;

void expect_class(int code, int expected, const char *call, const char *file, int line);

#define EXPECT_CLASS(call, expected) expect_class(call, expected, #call, __FILE__, __LINE__)
#define EXPECT_OK(call)              expect_class(call, MPI_SUCCESS, #call, __FILE__, __LINE__)

template <typename... Parameters, typename... Arguments>
auto last_output(const char *name, const char *file, int line, int (*function)(Parameters...),
                 const Arguments &...arguments)
{
    std::remove_pointer_t<std::tuple_element_t<sizeof...(Arguments), std::tuple<Parameters...>>>
        output;

    memset(&output, 0x55, sizeof(output));
    expect_class(function(arguments..., &output), MPI_SUCCESS, name, file, line);
    return output;
}

// What a call that must succeed leaves in its last argument, which is left out here.
#define ASK(function, ...) last_output(#function, __FILE__, __LINE__, function, ##__VA_ARGS__)

inline int scaled_rounds(size_t count)
{
    return static_cast<int>(std::max<size_t>(scaled(count), 3));
}

inline std::tuple<int, int, int> source_tag_and_count(const MPI_Status &status, MPI_Datatype type)
{
    return {status.MPI_SOURCE, status.MPI_TAG, ASK(MPI_Get_count, &status, type)};
}

// The world ranks of a group's members. It frees the group.
inline std::vector<int> world_ranks_of(MPI_Group group)
{
    MPI_Group world = ASK(MPI_Comm_group, MPI_COMM_WORLD);
    std::vector<int> ranks(ASK(MPI_Group_size, group));

    for (int rank = 0; rank < static_cast<int>(ranks.size()); rank++) {
        ranks[rank] = ASK(MPI_Group_translate_ranks, group, 1, &rank, world);
    }
    EXPECT_OK(MPI_Group_free(&group));
    EXPECT_OK(MPI_Group_free(&world));
    return ranks;
}

// An intercommunicator between the first so many ranks of an order of the world, and the rest.
inline MPI_Comm intercomm_of(const std::vector<int> &order, int first)
{
    int place = std::find(order.begin(), order.end(), world_rank) - order.begin();
    MPI_Comm local = ASK(MPI_Comm_split, MPI_COMM_WORLD, place < first, place);

    // One group is led by its last rank, and the other by its first.
    MPI_Comm inter = ASK(MPI_Intercomm_create, local, place < first ? first - 1 : 0, MPI_COMM_WORLD,
                         order[place < first ? first : first - 1], 17);

    EXPECT_OK(MPI_Comm_free(&local));
    return inter;
}

inline std::vector<int> shuffled_world(Random &random)
{
    std::vector<int> order(world_size);

    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random.engine());
    return order;
}

// An array argument, as wide as the call that takes it wants.
class Numbers
{
public:
    void push_back(MPI_Count number)
    {
        ints_.push_back(static_cast<int>(number));
        counts_.push_back(number);
        addresses_.push_back(number);
    }

    int at(size_t index) const { return ints_.at(index); }

    template <typename Number> operator const Number *() const
    {
        if constexpr (std::is_same_v<Number, int>) {
            return ints_.data();
        } else if constexpr (std::is_same_v<Number, MPI_Count>) {
            return counts_.data();
        } else {
            return addresses_.data();
        }
    }

private:
    std::vector<int> ints_;
    std::vector<MPI_Count> counts_;
    std::vector<MPI_Aint> addresses_;
};

class MpiTest : public testing::Test
{
protected:
    // Wildcards in one test must not match the messages of the next.
    void TearDown() override { EXPECT_OK(MPI_Barrier(MPI_COMM_WORLD)); }

    const int next = (world_rank + 1) % world_size;
    const int previous = (world_rank + world_size - 1) % world_size;
};

#endif
