// What the datatype tests share.
#ifndef SKIFF_TEST_DATATYPE_H
#define SKIFF_TEST_DATATYPE_H

#include "world.h"

inline int combiner_of(MPI_Datatype type)
{
    MPI_Count counts[4];

    return ASK(MPI_Type_get_envelope_c, type, &counts[0], &counts[1], &counts[2], &counts[3]);
}

inline void release(MPI_Datatype type)
{
    if (combiner_of(type) != MPI_COMBINER_NAMED) {
        EXPECT_OK(MPI_Type_free(&type));
    }
}

inline std::pair<MPI_Aint, MPI_Aint> bounds(MPI_Datatype type)
{
    MPI_Aint lower = -1;
    MPI_Aint extent = ASK(MPI_Type_get_extent, type, &lower);

    return {lower, extent};
}

#endif
