// What the MPI tests share. Each of them works at any number of ranks, one included.
#ifndef SKIFF_TEST_WORLD_H
#define SKIFF_TEST_WORLD_H

#include "common/random.h"

#include <gtest/gtest.h>
#include <mpi.h>

extern int world_rank;
extern int world_size;
extern int thread_level;

#define EXPECT_OK(call) EXPECT_EQ(call, MPI_SUCCESS)

class MpiTest : public testing::Test
{
protected:
    // Wildcards in one test must not match the messages of the next.
    void TearDown() override { EXPECT_OK(MPI_Barrier(MPI_COMM_WORLD)); }

    const int next = (world_rank + 1) % world_size;
    const int previous = (world_rank + world_size - 1) % world_size;
};

#endif
