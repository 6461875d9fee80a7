/*
 * Skiff's MPI library. Types and constants have the values of the MPICH ABI, so that a program
 * built for MPICH or MVAPICH runs unchanged. What is declared here is what is implemented.
 */
#ifndef MPI_INCLUDED
#define MPI_INCLUDED

#ifdef __cplusplus
extern "C" {
#endif

#define MPI_VERSION    4
#define MPI_SUBVERSION 1

typedef int MPI_Comm;
typedef int MPI_Datatype;
typedef int MPI_Errhandler;
typedef int MPI_Op;
typedef int MPI_Request;
typedef long MPI_Aint;
typedef long long MPI_Count;
typedef long long MPI_Offset;

typedef struct MPI_Status {
    int count_lo; /* these two are private */
    int count_hi_and_cancelled;
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
} MPI_Status;

#define MPI_COMM_NULL  ((MPI_Comm)0x04000000)
#define MPI_COMM_WORLD ((MPI_Comm)0x44000000)
#define MPI_COMM_SELF  ((MPI_Comm)0x44000001)

#define MPI_REQUEST_NULL ((MPI_Request)0x2c000000)

#define MPI_ERRHANDLER_NULL  ((MPI_Errhandler)0x14000000)
#define MPI_ERRORS_ARE_FATAL ((MPI_Errhandler)0x54000000)
#define MPI_ERRORS_RETURN    ((MPI_Errhandler)0x54000001)
#define MPI_ERRORS_ABORT     ((MPI_Errhandler)0x54000003)

/* A predefined datatype's handle holds its size in the second byte. */
#define MPI_DATATYPE_NULL         ((MPI_Datatype)0x0c000000)
#define MPI_CHAR                  ((MPI_Datatype)0x4c000101)
#define MPI_SIGNED_CHAR           ((MPI_Datatype)0x4c000118)
#define MPI_UNSIGNED_CHAR         ((MPI_Datatype)0x4c000102)
#define MPI_BYTE                  ((MPI_Datatype)0x4c00010d)
#define MPI_PACKED                ((MPI_Datatype)0x4c00010f)
#define MPI_WCHAR                 ((MPI_Datatype)0x4c00040e)
#define MPI_SHORT                 ((MPI_Datatype)0x4c000203)
#define MPI_UNSIGNED_SHORT        ((MPI_Datatype)0x4c000204)
#define MPI_INT                   ((MPI_Datatype)0x4c000405)
#define MPI_UNSIGNED              ((MPI_Datatype)0x4c000406)
#define MPI_LONG                  ((MPI_Datatype)0x4c000807)
#define MPI_UNSIGNED_LONG         ((MPI_Datatype)0x4c000808)
#define MPI_LONG_LONG_INT         ((MPI_Datatype)0x4c000809)
#define MPI_UNSIGNED_LONG_LONG    ((MPI_Datatype)0x4c000819)
#define MPI_FLOAT                 ((MPI_Datatype)0x4c00040a)
#define MPI_DOUBLE                ((MPI_Datatype)0x4c00080b)
#define MPI_LONG_DOUBLE           ((MPI_Datatype)0x4c00100c)
#define MPI_INT8_T                ((MPI_Datatype)0x4c000137)
#define MPI_INT16_T               ((MPI_Datatype)0x4c000238)
#define MPI_INT32_T               ((MPI_Datatype)0x4c000439)
#define MPI_INT64_T               ((MPI_Datatype)0x4c00083a)
#define MPI_UINT8_T               ((MPI_Datatype)0x4c00013b)
#define MPI_UINT16_T              ((MPI_Datatype)0x4c00023c)
#define MPI_UINT32_T              ((MPI_Datatype)0x4c00043d)
#define MPI_UINT64_T              ((MPI_Datatype)0x4c00083e)
#define MPI_C_BOOL                ((MPI_Datatype)0x4c00013f)
#define MPI_C_FLOAT_COMPLEX       ((MPI_Datatype)0x4c000840)
#define MPI_C_DOUBLE_COMPLEX      ((MPI_Datatype)0x4c001041)
#define MPI_C_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x4c002042)
#define MPI_AINT                  ((MPI_Datatype)0x4c000843)
#define MPI_OFFSET                ((MPI_Datatype)0x4c000844)
#define MPI_COUNT                 ((MPI_Datatype)0x4c000845)
#define MPI_2INT                  ((MPI_Datatype)0x4c000816)
#define MPI_LONG_LONG             MPI_LONG_LONG_INT
#define MPI_C_COMPLEX             MPI_C_FLOAT_COMPLEX

#define MPI_OP_NULL ((MPI_Op)0x18000000)
#define MPI_MAX     ((MPI_Op)0x58000001)
#define MPI_MIN     ((MPI_Op)0x58000002)
#define MPI_SUM     ((MPI_Op)0x58000003)
#define MPI_PROD    ((MPI_Op)0x58000004)
#define MPI_LAND    ((MPI_Op)0x58000005)
#define MPI_BAND    ((MPI_Op)0x58000006)
#define MPI_LOR     ((MPI_Op)0x58000007)
#define MPI_BOR     ((MPI_Op)0x58000008)
#define MPI_LXOR    ((MPI_Op)0x58000009)
#define MPI_BXOR    ((MPI_Op)0x5800000a)

#define MPI_PROC_NULL       (-1)
#define MPI_ANY_SOURCE      (-2)
#define MPI_ANY_TAG         (-1)
#define MPI_UNDEFINED       (-32766)
#define MPI_BOTTOM          ((void *)0)
#define MPI_IN_PLACE        ((void *)-1)
#define MPI_STATUS_IGNORE   ((MPI_Status *)1)
#define MPI_STATUSES_IGNORE ((MPI_Status *)1)

#define MPI_THREAD_SINGLE     0
#define MPI_THREAD_FUNNELED   1
#define MPI_THREAD_SERIALIZED 2
#define MPI_THREAD_MULTIPLE   3

#define MPI_MAX_PROCESSOR_NAME         128
#define MPI_MAX_OBJECT_NAME            128
#define MPI_MAX_ERROR_STRING           512
#define MPI_MAX_LIBRARY_VERSION_STRING 8192

#define MPI_SUCCESS                   0
#define MPI_ERR_BUFFER                1
#define MPI_ERR_COUNT                 2
#define MPI_ERR_TYPE                  3
#define MPI_ERR_TAG                   4
#define MPI_ERR_COMM                  5
#define MPI_ERR_RANK                  6
#define MPI_ERR_ROOT                  7
#define MPI_ERR_GROUP                 8
#define MPI_ERR_OP                    9
#define MPI_ERR_TOPOLOGY              10
#define MPI_ERR_DIMS                  11
#define MPI_ERR_ARG                   12
#define MPI_ERR_UNKNOWN               13
#define MPI_ERR_TRUNCATE              14
#define MPI_ERR_OTHER                 15
#define MPI_ERR_INTERN                16
#define MPI_ERR_IN_STATUS             17
#define MPI_ERR_PENDING               18
#define MPI_ERR_REQUEST               19
#define MPI_ERR_NO_MEM                34
#define MPI_ERR_UNSUPPORTED_OPERATION 44
#define MPI_T_ERR_NOT_INITIALIZED     60
#define MPI_T_ERR_INVALID_NAME        73
#define MPI_T_ERR_INVALID             74

/* Each function also has its profiling name. */
#define SKIFF_MPI_DECLARE(result, name, parameters)                                                \
    __attribute__((visibility("default"))) result MPI_##name parameters;                           \
    __attribute__((visibility("default"))) result PMPI_##name parameters

SKIFF_MPI_DECLARE(int, Init, (int *argc, char ***argv));
SKIFF_MPI_DECLARE(int, Init_thread, (int *argc, char ***argv, int required, int *provided));
SKIFF_MPI_DECLARE(int, Initialized, (int *flag));
SKIFF_MPI_DECLARE(int, Finalize, (void));
SKIFF_MPI_DECLARE(int, Finalized, (int *flag));
SKIFF_MPI_DECLARE(int, Abort, (MPI_Comm comm, int errorcode));
SKIFF_MPI_DECLARE(int, Get_library_version, (char *version, int *resultlen));
SKIFF_MPI_DECLARE(int, Get_processor_name, (char *name, int *resultlen));
SKIFF_MPI_DECLARE(int, Error_class, (int errorcode, int *errorclass));
SKIFF_MPI_DECLARE(int, Error_string, (int errorcode, char *string, int *resultlen));
SKIFF_MPI_DECLARE(double, Wtime, (void));

SKIFF_MPI_DECLARE(int, Comm_rank, (MPI_Comm comm, int *rank));
SKIFF_MPI_DECLARE(int, Comm_size, (MPI_Comm comm, int *size));
SKIFF_MPI_DECLARE(int, Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm *newcomm));
SKIFF_MPI_DECLARE(int, Comm_free, (MPI_Comm * comm));
SKIFF_MPI_DECLARE(int, Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler errhandler));

SKIFF_MPI_DECLARE(int, Type_contiguous, (int count, MPI_Datatype oldtype, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_vector,
                  (int count, int blocklength, int stride, MPI_Datatype oldtype,
                   MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_indexed,
                  (int count, const int blocklengths[], const int displacements[],
                   MPI_Datatype oldtype, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_commit, (MPI_Datatype * datatype));
SKIFF_MPI_DECLARE(int, Type_free, (MPI_Datatype * datatype));
SKIFF_MPI_DECLARE(int, Type_size, (MPI_Datatype datatype, int *size));
SKIFF_MPI_DECLARE(int, Type_get_name, (MPI_Datatype datatype, char *name, int *resultlen));
SKIFF_MPI_DECLARE(int, Get_address, (const void *location, MPI_Aint *address));

SKIFF_MPI_DECLARE(int, Send,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Recv,
                  (void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                   MPI_Status *status));
SKIFF_MPI_DECLARE(int, Isend,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Irecv,
                  (void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Send_init,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Recv_init,
                  (void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Start, (MPI_Request * request));
SKIFF_MPI_DECLARE(int, Startall, (int count, MPI_Request requests[]));
SKIFF_MPI_DECLARE(int, Request_free, (MPI_Request * request));
SKIFF_MPI_DECLARE(int, Wait, (MPI_Request * request, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Waitall, (int count, MPI_Request requests[], MPI_Status *statuses));
SKIFF_MPI_DECLARE(int, Test, (MPI_Request * request, int *flag, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Get_count, (const MPI_Status *status, MPI_Datatype datatype, int *count));

SKIFF_MPI_DECLARE(int, Barrier, (MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Bcast,
                  (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Ibcast,
                  (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Reduce,
                  (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   int root, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Allreduce,
                  (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm));

SKIFF_MPI_DECLARE(int, T_init_thread, (int required, int *provided));
SKIFF_MPI_DECLARE(int, T_finalize, (void));
SKIFF_MPI_DECLARE(int, T_cvar_get_index, (const char *name, int *cvar_index));

#ifdef __cplusplus
}
#endif

#endif
