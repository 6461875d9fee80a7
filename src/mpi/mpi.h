/*
 * Skiff's MPI library. Types and constants have the values of the MPICH ABI, so that a program
 * built for MPICH or MVAPICH runs unchanged. skiff/mpi_present.h has the functions.
 */
#ifndef MPI_INCLUDED
#define MPI_INCLUDED

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MPI_VERSION    4
#define MPI_SUBVERSION 1

typedef int MPI_Comm;
typedef int MPI_Datatype;
typedef int MPI_Errhandler;
typedef int MPI_Group;
typedef int MPI_Info;
typedef int MPI_Message;
typedef int MPI_Op;
typedef int MPI_Request;
typedef int MPI_Win;
typedef int MPI_Fint;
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

typedef struct {
    MPI_Fint count_lo;
    MPI_Fint count_hi_and_cancelled;
    MPI_Fint MPI_SOURCE;
    MPI_Fint MPI_TAG;
    MPI_Fint MPI_ERROR;
} MPI_F08_status;

typedef void MPI_User_function(void *in, void *inout, int *len, MPI_Datatype *datatype);
typedef void MPI_User_function_c(void *in, void *inout, MPI_Count *len, MPI_Datatype *datatype);
typedef void MPI_Comm_errhandler_function(MPI_Comm *comm, int *code, ...);
typedef int MPI_Copy_function(int handle, int keyval, void *extra, void *in, void *out, int *flag);
typedef int MPI_Delete_function(int handle, int keyval, void *value, void *extra);
typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn, MPI_Handler_function;
typedef MPI_Copy_function MPI_Comm_copy_attr_function, MPI_Type_copy_attr_function;
typedef MPI_Delete_function MPI_Comm_delete_attr_function, MPI_Type_delete_attr_function;
typedef MPI_Copy_function MPI_Win_copy_attr_function;
typedef MPI_Delete_function MPI_Win_delete_attr_function;
typedef MPI_Comm_errhandler_function MPI_Win_errhandler_function, MPI_Win_errhandler_fn;
typedef int MPI_Grequest_query_function(void *, MPI_Status *);
typedef int MPI_Grequest_free_function(void *);
typedef int MPI_Grequest_cancel_function(void *, int);

#pragma GCC visibility push(default)
extern int *const MPI_UNWEIGHTED;
extern int *const MPI_WEIGHTS_EMPTY;
extern MPI_Fint *MPI_F_STATUS_IGNORE;
extern MPI_Fint *MPI_F_STATUSES_IGNORE;
extern MPI_F08_status *MPI_F08_STATUS_IGNORE;
extern MPI_F08_status *MPI_F08_STATUSES_IGNORE;
#pragma GCC visibility pop

#define MPI_COMM_NULL       ((MPI_Comm)0x04000000)
#define MPI_COMM_WORLD      ((MPI_Comm)0x44000000)
#define MPI_COMM_SELF       ((MPI_Comm)0x44000001)
#define MPI_GROUP_NULL      ((MPI_Group)0x08000000)
#define MPI_GROUP_EMPTY     ((MPI_Group)0x48000000)
#define MPI_INFO_NULL       ((MPI_Info)0x1c000000)
#define MPI_INFO_ENV        ((MPI_Info)0x5c000001)
#define MPI_MESSAGE_NULL    ((MPI_Message)0x2c000000)
#define MPI_MESSAGE_NO_PROC ((MPI_Message)0x6c000000)
#define MPI_REQUEST_NULL    ((MPI_Request)0x2c000000)
#define MPI_WIN_NULL        ((MPI_Win)0x20000000)

#define MPI_ERRHANDLER_NULL  ((MPI_Errhandler)0x14000000)
#define MPI_ERRORS_ARE_FATAL ((MPI_Errhandler)0x54000000)
#define MPI_ERRORS_RETURN    ((MPI_Errhandler)0x54000001)
#define MPI_ERRORS_ABORT     ((MPI_Errhandler)0x54000003)

/* A predefined datatype's handle holds its size in the second byte. */
#define MPI_DATATYPE_NULL           ((MPI_Datatype)0x0c000000)
#define MPI_CHAR                    ((MPI_Datatype)0x4c000101)
#define MPI_SIGNED_CHAR             ((MPI_Datatype)0x4c000118)
#define MPI_UNSIGNED_CHAR           ((MPI_Datatype)0x4c000102)
#define MPI_BYTE                    ((MPI_Datatype)0x4c00010d)
#define MPI_PACKED                  ((MPI_Datatype)0x4c00010f)
#define MPI_WCHAR                   ((MPI_Datatype)0x4c00040e)
#define MPI_SHORT                   ((MPI_Datatype)0x4c000203)
#define MPI_UNSIGNED_SHORT          ((MPI_Datatype)0x4c000204)
#define MPI_INT                     ((MPI_Datatype)0x4c000405)
#define MPI_UNSIGNED                ((MPI_Datatype)0x4c000406)
#define MPI_LONG                    ((MPI_Datatype)0x4c000807)
#define MPI_UNSIGNED_LONG           ((MPI_Datatype)0x4c000808)
#define MPI_LONG_LONG_INT           ((MPI_Datatype)0x4c000809)
#define MPI_UNSIGNED_LONG_LONG      ((MPI_Datatype)0x4c000819)
#define MPI_FLOAT                   ((MPI_Datatype)0x4c00040a)
#define MPI_DOUBLE                  ((MPI_Datatype)0x4c00080b)
#define MPI_LONG_DOUBLE             ((MPI_Datatype)0x4c00100c)
#define MPI_INT8_T                  ((MPI_Datatype)0x4c000137)
#define MPI_INT16_T                 ((MPI_Datatype)0x4c000238)
#define MPI_INT32_T                 ((MPI_Datatype)0x4c000439)
#define MPI_INT64_T                 ((MPI_Datatype)0x4c00083a)
#define MPI_UINT8_T                 ((MPI_Datatype)0x4c00013b)
#define MPI_UINT16_T                ((MPI_Datatype)0x4c00023c)
#define MPI_UINT32_T                ((MPI_Datatype)0x4c00043d)
#define MPI_UINT64_T                ((MPI_Datatype)0x4c00083e)
#define MPI_C_BOOL                  ((MPI_Datatype)0x4c00013f)
#define MPI_C_FLOAT_COMPLEX         ((MPI_Datatype)0x4c000840)
#define MPI_C_DOUBLE_COMPLEX        ((MPI_Datatype)0x4c001041)
#define MPI_C_LONG_DOUBLE_COMPLEX   ((MPI_Datatype)0x4c002042)
#define MPI_AINT                    ((MPI_Datatype)0x4c000843)
#define MPI_OFFSET                  ((MPI_Datatype)0x4c000844)
#define MPI_COUNT                   ((MPI_Datatype)0x4c000845)
#define MPI_CXX_BOOL                ((MPI_Datatype)0x4c000133)
#define MPI_CXX_FLOAT_COMPLEX       ((MPI_Datatype)0x4c000834)
#define MPI_CXX_DOUBLE_COMPLEX      ((MPI_Datatype)0x4c001035)
#define MPI_CXX_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x4c002036)
#define MPI_LONG_LONG               MPI_LONG_LONG_INT
#define MPI_C_COMPLEX               MPI_C_FLOAT_COMPLEX

/* MPICH's half-precision types. No predefined operator takes them. */
#define MPIX_C_FLOAT16 ((MPI_Datatype)0x4c000246)
#define MPIX_BFLOAT16  ((MPI_Datatype)0x4c00024c)

/* Fortran's. */
#define MPI_CHARACTER        ((MPI_Datatype)0x4c00011a)
#define MPI_INTEGER          ((MPI_Datatype)0x4c00041b)
#define MPI_INTEGER1         ((MPI_Datatype)0x4c00012d)
#define MPI_INTEGER2         ((MPI_Datatype)0x4c00022f)
#define MPI_INTEGER4         ((MPI_Datatype)0x4c000430)
#define MPI_INTEGER8         ((MPI_Datatype)0x4c000831)
#define MPI_INTEGER16        ((MPI_Datatype)0x4c001032)
#define MPI_REAL             ((MPI_Datatype)0x4c00041c)
#define MPI_REAL2            ((MPI_Datatype)0x4c000226)
#define MPI_REAL4            ((MPI_Datatype)0x4c000427)
#define MPI_REAL8            ((MPI_Datatype)0x4c000829)
#define MPI_REAL16           ((MPI_Datatype)0x4c00102b)
#define MPI_DOUBLE_PRECISION ((MPI_Datatype)0x4c00081f)
#define MPI_COMPLEX          ((MPI_Datatype)0x4c00081e)
#define MPI_COMPLEX8         ((MPI_Datatype)0x4c000828)
#define MPI_COMPLEX16        ((MPI_Datatype)0x4c00102a)
#define MPI_COMPLEX32        ((MPI_Datatype)0x4c00202c)
#define MPI_COMPLEX4         ((MPI_Datatype)0x4c00042e)
#define MPI_DOUBLE_COMPLEX   ((MPI_Datatype)0x4c001022)
#define MPI_LOGICAL          ((MPI_Datatype)0x4c00041d)
#define MPI_LOGICAL1         ((MPI_Datatype)0x4c000147)
#define MPI_LOGICAL2         ((MPI_Datatype)0x4c000248)
#define MPI_LOGICAL4         ((MPI_Datatype)0x4c000449)
#define MPI_LOGICAL8         ((MPI_Datatype)0x4c00084a)
#define MPI_LOGICAL16        ((MPI_Datatype)0x4c00104b)

/* The pairs. The first five are C structs, and their handles hold no size. */
#define MPI_FLOAT_INT         ((MPI_Datatype)0x8c000000)
#define MPI_DOUBLE_INT        ((MPI_Datatype)0x8c000001)
#define MPI_LONG_INT          ((MPI_Datatype)0x8c000002)
#define MPI_SHORT_INT         ((MPI_Datatype)0x8c000003)
#define MPI_LONG_DOUBLE_INT   ((MPI_Datatype)0x8c000004)
#define MPI_2INT              ((MPI_Datatype)0x4c000816)
#define MPI_2INTEGER          ((MPI_Datatype)0x4c000820)
#define MPI_2REAL             ((MPI_Datatype)0x4c000821)
#define MPI_2DOUBLE_PRECISION ((MPI_Datatype)0x4c001023)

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
#define MPI_MINLOC  ((MPI_Op)0x5800000b)
#define MPI_MAXLOC  ((MPI_Op)0x5800000c)
#define MPI_REPLACE ((MPI_Op)0x5800000d)
#define MPI_NO_OP   ((MPI_Op)0x5800000e)

#define MPI_PROC_NULL        (-1)
#define MPI_ANY_SOURCE       (-2)
#define MPI_ROOT             (-3)
#define MPI_ANY_TAG          (-1)
#define MPI_UNDEFINED        (-32766)
#define MPI_BSEND_OVERHEAD   96
#define MPI_BOTTOM           ((void *)0)
#define MPI_IN_PLACE         ((void *)-1)
#define MPI_BUFFER_AUTOMATIC ((void *)-2)
#define MPI_STATUS_IGNORE    ((MPI_Status *)1)
#define MPI_STATUSES_IGNORE  ((MPI_Status *)1)

#define MPI_THREAD_SINGLE     0
#define MPI_THREAD_FUNNELED   1
#define MPI_THREAD_SERIALIZED 2
#define MPI_THREAD_MULTIPLE   3

#define MPI_IDENT     0
#define MPI_CONGRUENT 1
#define MPI_SIMILAR   2
#define MPI_UNEQUAL   3

#define MPI_COMM_TYPE_SHARED          1
#define MPI_COMM_TYPE_HW_GUIDED       2
#define MPI_COMM_TYPE_HW_UNGUIDED     3
#define MPI_COMM_TYPE_RESOURCE_GUIDED 4
#define MPI_GRAPH                     1
#define MPI_CART                      2
#define MPI_DIST_GRAPH                3

#define MPI_ORDER_C           56
#define MPI_ORDER_FORTRAN     57
#define MPI_TYPECLASS_REAL    1
#define MPI_TYPECLASS_INTEGER 2
#define MPI_TYPECLASS_COMPLEX 3

#define MPI_COMBINER_NAMED            1
#define MPI_COMBINER_DUP              2
#define MPI_COMBINER_CONTIGUOUS       3
#define MPI_COMBINER_VECTOR           4
#define MPI_COMBINER_HVECTOR_INTEGER  5
#define MPI_COMBINER_HVECTOR          6
#define MPI_COMBINER_INDEXED          7
#define MPI_COMBINER_HINDEXED_INTEGER 8
#define MPI_COMBINER_HINDEXED         9
#define MPI_COMBINER_INDEXED_BLOCK    10
#define MPI_COMBINER_STRUCT_INTEGER   11
#define MPI_COMBINER_STRUCT           12
#define MPI_COMBINER_SUBARRAY         13
#define MPI_COMBINER_DARRAY           14
#define MPI_COMBINER_F90_REAL         15
#define MPI_COMBINER_F90_COMPLEX      16
#define MPI_COMBINER_F90_INTEGER      17
#define MPI_COMBINER_RESIZED          18
#define MPI_COMBINER_HINDEXED_BLOCK   19
#define MPI_COMBINER_VALUE_INDEX      20

#define MPI_DISTRIBUTE_BLOCK     121
#define MPI_DISTRIBUTE_CYCLIC    122
#define MPI_DISTRIBUTE_NONE      123
#define MPI_DISTRIBUTE_DFLT_DARG (-49767)

#define MPI_F_STATUS_SIZE 5
#define MPI_F_SOURCE      2
#define MPI_F_TAG         3
#define MPI_F_ERROR       4

#define MPI_WIN_BASE            0x66000001
#define MPI_WIN_SIZE            0x66000003
#define MPI_WIN_DISP_UNIT       0x66000005
#define MPI_WIN_CREATE_FLAVOR   0x66000007
#define MPI_WIN_MODEL           0x66000009
#define MPI_WIN_FLAVOR_CREATE   1
#define MPI_WIN_FLAVOR_ALLOCATE 2
#define MPI_WIN_FLAVOR_DYNAMIC  3
#define MPI_WIN_FLAVOR_SHARED   4
#define MPI_WIN_SEPARATE        1
#define MPI_WIN_UNIFIED         2
#define MPI_LOCK_EXCLUSIVE      234
#define MPI_LOCK_SHARED         235

#define MPI_MODE_NOCHECK   1024
#define MPI_MODE_NOSTORE   2048
#define MPI_MODE_NOPUT     4096
#define MPI_MODE_NOPRECEDE 8192
#define MPI_MODE_NOSUCCEED 16384

#define MPI_KEYVAL_INVALID  0x24000000
#define MPI_TAG_UB          0x64400001
#define MPI_HOST            0x64400003
#define MPI_IO              0x64400005
#define MPI_WTIME_IS_GLOBAL 0x64400007
#define MPI_UNIVERSE_SIZE   0x64400009
#define MPI_LASTUSEDCODE    0x6440000b
#define MPI_APPNUM          0x6440000d

/* The ABI fixes this name. */
__attribute__((visibility("default"))) MPI_Copy_function MPIR_Dup_fn;

#define MPI_DUP_FN              MPIR_Dup_fn
#define MPI_NULL_COPY_FN        ((MPI_Copy_function *)0)
#define MPI_NULL_DELETE_FN      ((MPI_Delete_function *)0)
#define MPI_COMM_DUP_FN         MPI_DUP_FN
#define MPI_COMM_NULL_COPY_FN   MPI_NULL_COPY_FN
#define MPI_COMM_NULL_DELETE_FN MPI_NULL_DELETE_FN
#define MPI_TYPE_DUP_FN         MPI_DUP_FN
#define MPI_TYPE_NULL_COPY_FN   MPI_NULL_COPY_FN
#define MPI_TYPE_NULL_DELETE_FN MPI_NULL_DELETE_FN
#define MPI_WIN_DUP_FN          MPI_DUP_FN
#define MPI_WIN_NULL_COPY_FN    MPI_NULL_COPY_FN
#define MPI_WIN_NULL_DELETE_FN  MPI_NULL_DELETE_FN

#define MPI_MAX_PROCESSOR_NAME         128
#define MPI_MAX_LIBRARY_VERSION_STRING 8192
#define MPI_MAX_ERROR_STRING           512
#define MPI_MAX_PORT_NAME              256
#define MPI_MAX_OBJECT_NAME            128
#define MPI_MAX_STRINGTAG_LEN          256
#define MPI_MAX_PSET_NAME_LEN          256
#define MPI_MAX_INFO_KEY               255
#define MPI_MAX_INFO_VAL               1024
#define MPI_MAX_DATAREP_STRING         128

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
#define MPI_ERR_ACCESS                20
#define MPI_ERR_AMODE                 21
#define MPI_ERR_BAD_FILE              22
#define MPI_ERR_CONVERSION            23
#define MPI_ERR_DUP_DATAREP           24
#define MPI_ERR_FILE_EXISTS           25
#define MPI_ERR_FILE_IN_USE           26
#define MPI_ERR_FILE                  27
#define MPI_ERR_INFO                  28
#define MPI_ERR_INFO_KEY              29
#define MPI_ERR_INFO_VALUE            30
#define MPI_ERR_INFO_NOKEY            31
#define MPI_ERR_IO                    32
#define MPI_ERR_NAME                  33
#define MPI_ERR_NO_MEM                34
#define MPI_ERR_NOT_SAME              35
#define MPI_ERR_NO_SPACE              36
#define MPI_ERR_NO_SUCH_FILE          37
#define MPI_ERR_PORT                  38
#define MPI_ERR_QUOTA                 39
#define MPI_ERR_READ_ONLY             40
#define MPI_ERR_SERVICE               41
#define MPI_ERR_SPAWN                 42
#define MPI_ERR_UNSUPPORTED_DATAREP   43
#define MPI_ERR_UNSUPPORTED_OPERATION 44
#define MPI_ERR_WIN                   45
#define MPI_ERR_BASE                  46
#define MPI_ERR_LOCKTYPE              47
#define MPI_ERR_KEYVAL                48
#define MPI_ERR_RMA_CONFLICT          49
#define MPI_ERR_RMA_SYNC              50
#define MPI_ERR_SIZE                  51
#define MPI_ERR_DISP                  52
#define MPI_ERR_ASSERT                53
#define MPI_ERR_RMA_RANGE             55
#define MPI_ERR_RMA_ATTACH            56
#define MPI_ERR_RMA_SHARED            57
#define MPI_ERR_RMA_FLAVOR            58
#define MPI_T_ERR_MEMORY              59
#define MPI_T_ERR_NOT_INITIALIZED     60
#define MPI_T_ERR_CANNOT_INIT         61
#define MPI_T_ERR_INVALID_INDEX       62
#define MPI_T_ERR_INVALID_ITEM        63
#define MPI_T_ERR_INVALID_HANDLE      64
#define MPI_T_ERR_OUT_OF_HANDLES      65
#define MPI_T_ERR_OUT_OF_SESSIONS     66
#define MPI_T_ERR_INVALID_SESSION     67
#define MPI_T_ERR_CVAR_SET_NOT_NOW    68
#define MPI_T_ERR_CVAR_SET_NEVER      69
#define MPI_T_ERR_PVAR_NO_STARTSTOP   70
#define MPI_T_ERR_PVAR_NO_WRITE       71
#define MPI_T_ERR_PVAR_NO_ATOMIC      72
#define MPI_T_ERR_INVALID_NAME        73
#define MPI_T_ERR_INVALID             74
#define MPI_ERR_SESSION               75
#define MPI_ERR_PROC_ABORTED          76
#define MPI_ERR_VALUE_TOO_LARGE       77
#define MPI_T_ERR_NOT_SUPPORTED       78
#define MPI_T_ERR_NOT_ACCESSIBLE      79
#define MPI_ERR_ERRHANDLER            80
#define MPI_ERR_ABI                   81
#define MPI_ERR_LASTCODE              0x3fffffff

/* Each function also has its profiling name. */
#define SKIFF_MPI_DECLARE(result, name, parameters)                                                \
    __attribute__((visibility("default"))) result MPI_##name parameters;                           \
    __attribute__((visibility("default"))) result PMPI_##name parameters

#include "skiff/mpi_absent_types.h"
#include "skiff/mpi_present.h"

#define SKIFF_MPI_ABSENT(name, parameters) SKIFF_MPI_DECLARE(int, name, parameters)
#include "skiff/mpi_absent.h"
#undef SKIFF_MPI_ABSENT

#ifdef __cplusplus
}
#endif

#endif
