/* Constants that the ABI has as variables. Only functions that Skiff leaves out would read them. */
#include "mpi/mpi.h"

static int marks[5];

int *const MPI_UNWEIGHTED = &marks[0];
int *const MPI_WEIGHTS_EMPTY = &marks[1];
MPI_Fint *MPI_F_STATUS_IGNORE = &marks[2];
MPI_Fint *MPI_F_STATUSES_IGNORE = &marks[3];
MPI_F08_status *MPI_F08_STATUS_IGNORE = (MPI_F08_status *)&marks[2];
MPI_F08_status *MPI_F08_STATUSES_IGNORE = (MPI_F08_status *)&marks[3];
struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES = (MPI_T_pvar_handle)&marks[4];
