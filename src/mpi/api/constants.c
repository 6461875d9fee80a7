/* Constants that the ABI has as variables, and those that MPICH's Fortran library expects here. */
#include "mpi/mpi.h"

static int marks[5];

int *const MPI_UNWEIGHTED = &marks[0];
int *const MPI_WEIGHTS_EMPTY = &marks[1];
struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES = (MPI_T_pvar_handle)&marks[4];

/* The first call through mpif.h or the mpi module points these two to their common blocks. */
MPI_Fint *MPI_F_STATUS_IGNORE = &marks[2];
MPI_Fint *MPI_F_STATUSES_IGNORE = &marks[3];

#pragma GCC visibility push(default)

/* gfortran's logicals. */
int MPIR_fortran_true = 1;
int MPIR_fortran_false = 0;

/* The mpi_f08 module defines these four too. The loader gives all users the first that it finds. */
MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
int *MPIR_C_MPI_UNWEIGHTED;
int *MPIR_C_MPI_WEIGHTS_EMPTY;

#pragma GCC visibility pop

MPI_F08_status *MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status *MPI_F08_STATUSES_IGNORE = &MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

/* MPICH 4.0's module reads C's values there. An initializer would miss the module's definitions. */
__attribute__((constructor)) static void weights_publish(void)
{
    MPIR_C_MPI_UNWEIGHTED = MPI_UNWEIGHTED;
    MPIR_C_MPI_WEIGHTS_EMPTY = MPI_WEIGHTS_EMPTY;
}
