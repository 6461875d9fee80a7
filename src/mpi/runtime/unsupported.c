/* The functions that Skiff leaves out. Programs that mention them load and link; a call fails. */
#include "launcher.h"

#include <stdatomic.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* A parameter of the same name hides it. */
static const MPI_Comm comm = MPI_COMM_SELF;

#define SKIFF_ABSENT_TEXT                                                                          \
    "Skiff does not have this function: its docs/mpi.md lists those that it has"

/* A program that ignores the error is likely to crash later, so each function says so once. */
static int refuse(MPI_Comm owner, const char *function, atomic_flag *told)
{
    if (!skiff_mpi_errors_are_fatal(owner) && !atomic_flag_test_and_set(told)) {
        fprintf(stderr, "skiff: rank %d: %s: " SKIFF_ABSENT_TEXT "\n", skiff_job.rank,
                function + 1);
    }
    skiff_error_record(SKIFF_ABSENT_TEXT);
    return skiff_mpi_raise(owner, MPI_ERR_UNSUPPORTED_OPERATION, function);
}

#define REFUSE()                                                                                   \
    ({                                                                                             \
        static atomic_flag told = ATOMIC_FLAG_INIT;                                                \
        refuse(comm, __func__, &told);                                                             \
    })

#define SKIFF_MPI_ABSENT(name, parameters)                                                         \
    int PMPI_##name parameters                                                                     \
    {                                                                                              \
        return REFUSE();                                                                           \
    }                                                                                              \
    SKIFF_MPI_ALIAS(name)

#include "mpi/skiff/mpi_absent.h"

/* MPICH's own extensions. mpi.h does not declare them, and they read no argument. */
#define EXTENSION(name, result)                                                                    \
    __attribute__((visibility("default"))) int PMPIX_##name(void)                                  \
    {                                                                                              \
        return result;                                                                             \
    }                                                                                              \
    __attribute__((visibility("default"), weak, alias("PMPIX_" #name))) int MPIX_##name(void)
#define ABSENT(name) EXTENSION(name, REFUSE())

ABSENT(Allreduce_enqueue);
ABSENT(Allreduce_enqueue_c);
ABSENT(Async_get_state);
ABSENT(Async_spawn);
ABSENT(Async_start);
ABSENT(Comm_agree);
ABSENT(Comm_create_errhandler_x);
ABSENT(Comm_failure_ack);
ABSENT(Comm_failure_get_acked);
ABSENT(Comm_get_failed);
ABSENT(Comm_get_stream);
ABSENT(Comm_revoke);
ABSENT(Comm_shrink);
ABSENT(Comm_test_threadcomm);
ABSENT(File_create_errhandler_x);
ABSENT(GPU_query_support);
ABSENT(Grequest_class_allocate);
ABSENT(Grequest_class_create);
ABSENT(Grequest_start);
ABSENT(Info_set_hex);
ABSENT(Irecv_enqueue);
ABSENT(Irecv_enqueue_c);
ABSENT(Isend_enqueue);
ABSENT(Isend_enqueue_c);
ABSENT(Op_create_x);
ABSENT(Recv_enqueue);
ABSENT(Recv_enqueue_c);
ABSENT(Request_is_complete);
ABSENT(Send_enqueue);
ABSENT(Send_enqueue_c);
ABSENT(Session_create_errhandler_x);
ABSENT(Start_progress_thread);
ABSENT(Stop_progress_thread);
ABSENT(Stream_comm_create);
ABSENT(Stream_comm_create_multiplex);
ABSENT(Stream_create);
ABSENT(Stream_free);
ABSENT(Stream_irecv);
ABSENT(Stream_irecv_c);
ABSENT(Stream_isend);
ABSENT(Stream_isend_c);
ABSENT(Stream_progress);
ABSENT(Stream_recv);
ABSENT(Stream_recv_c);
ABSENT(Stream_send);
ABSENT(Stream_send_c);
ABSENT(Threadcomm_finish);
ABSENT(Threadcomm_free);
ABSENT(Threadcomm_init);
ABSENT(Threadcomm_start);
ABSENT(Type_iov);
ABSENT(Type_iov_len);
ABSENT(Wait_enqueue);
ABSENT(Waitall_enqueue);
ABSENT(Win_create_errhandler_x);

/* These return an answer in place of an error, and the answer is no. */
EXTENSION(Query_cuda_support, 0);
EXTENSION(Query_hip_support, 0);
EXTENSION(Query_ze_support, 0);

/* Constants that the ABI has as variables. Only the functions above would look at them. */
static int marks[5];

int *const MPI_UNWEIGHTED = &marks[0];
int *const MPI_WEIGHTS_EMPTY = &marks[1];
MPI_Fint *MPI_F_STATUS_IGNORE = &marks[2];
MPI_Fint *MPI_F_STATUSES_IGNORE = &marks[3];
MPI_F08_status *MPI_F08_STATUS_IGNORE = (MPI_F08_status *)&marks[2];
MPI_F08_status *MPI_F08_STATUSES_IGNORE = (MPI_F08_status *)&marks[3];
struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES = (MPI_T_pvar_handle)&marks[4];
