/* What calls.F90 asks of C. It is compiled with the same options. */
#include <mpi.h>

#ifdef USE_MPI_F08
typedef MPI_F08_status fortran_status_t;
#else
typedef MPI_Fint fortran_status_t;
#endif

int c_tag_of_(const fortran_status_t *fortran)
{
    MPI_Status status;

#ifdef USE_MPI_F08
    MPI_Status_f082c(fortran, &status);
#else
    MPI_Status_f2c(fortran, &status);
#endif
    return status.MPI_TAG;
}

int c_ignores_(const fortran_status_t *status, const fortran_status_t *statuses)
{
#ifdef USE_MPI_F08
    return status == MPI_F08_STATUS_IGNORE && statuses == MPI_F08_STATUSES_IGNORE;
#else
    return status == MPI_F_STATUS_IGNORE && statuses == MPI_F_STATUSES_IGNORE;
#endif
}

int c_key_(void)
{
    int key;

    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, 0);
    return key;
}

MPI_Aint c_set_pointer_(const MPI_Fint *comm, const MPI_Fint *key)
{
    static int target;

    MPI_Comm_set_attr(MPI_Comm_f2c(*comm), *key, &target);
    return (MPI_Aint)&target;
}

static void *attribute(MPI_Fint comm, int key)
{
    void *value;
    int flag;

    MPI_Comm_get_attr(MPI_Comm_f2c(comm), key, &value, &flag);
    return value;
}

int c_int_attribute_(const MPI_Fint *comm, const MPI_Fint *key)
{
    return *(int *)attribute(*comm, *key);
}

MPI_Aint c_address_attribute_(const MPI_Fint *comm, const MPI_Fint *key)
{
    return *(MPI_Aint *)attribute(*comm, *key);
}
