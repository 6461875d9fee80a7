/* The datatypes of Fortran's SELECTED_INT_KIND and SELECTED_REAL_KIND. */
#ifndef SKIFF_MPI_KINDS_H
#define SKIFF_MPI_KINDS_H

#include "datatype.h"

/*
 * combiner is one of the three MPI_COMBINER_F90_. An integer has no precision: give MPI_UNDEFINED.
 */
int skiff_type_of_kind(int combiner, int precision, int range, MPI_Datatype *handle);

#endif
