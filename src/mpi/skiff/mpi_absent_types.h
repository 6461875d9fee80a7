/*
 * Part of mpi.h: the types and constants of the parts of MPI that Skiff leaves out, so that a
 * source that mentions them still compiles.
 */
typedef int MPI_Session;
typedef struct ADIOI_FileD *MPI_File; /* the tags of these structs are in C++ programs' symbols */
typedef struct MPIR_T_enum_s *MPI_T_enum;
typedef struct MPIR_T_cvar_handle_s *MPI_T_cvar_handle;
typedef struct MPIR_T_pvar_handle_s *MPI_T_pvar_handle;
typedef struct MPIR_T_pvar_session_s *MPI_T_pvar_session;
typedef struct MPIR_T_event_registration_s *MPI_T_event_registration;
typedef struct MPIR_T_event_instance_s *MPI_T_event_instance;
typedef int MPI_T_cb_safety;
typedef int MPI_T_source_order;

typedef MPI_Comm_errhandler_function MPI_Session_errhandler_function;
typedef void MPI_File_errhandler_function(MPI_File *, int *, ...);
typedef MPI_File_errhandler_function MPI_File_errhandler_fn;
typedef int MPI_Datarep_extent_function(MPI_Datatype, MPI_Aint *, void *);
typedef int MPI_Datarep_conversion_function(void *, MPI_Datatype, int, void *, MPI_Offset, void *);
typedef int MPI_Datarep_conversion_function_c(void *, MPI_Datatype, MPI_Count, void *, MPI_Offset,
                                              void *);
typedef void MPI_T_event_cb_function(MPI_T_event_instance, MPI_T_event_registration,
                                     MPI_T_cb_safety, void *);
typedef void MPI_T_event_free_cb_function(MPI_T_event_registration, MPI_T_cb_safety, void *);
typedef void MPI_T_event_dropped_cb_function(MPI_Count, MPI_T_event_registration, int,
                                             MPI_T_cb_safety, void *);

#pragma GCC visibility push(default)
extern struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES;
#pragma GCC visibility pop

#define MPI_SESSION_NULL         ((MPI_Session)0x38000000)
#define MPI_FILE_NULL            ((MPI_File)0)
#define MPI_T_ENUM_NULL          ((MPI_T_enum)0)
#define MPI_T_CVAR_HANDLE_NULL   ((MPI_T_cvar_handle)0)
#define MPI_T_PVAR_HANDLE_NULL   ((MPI_T_pvar_handle)0)
#define MPI_T_PVAR_SESSION_NULL  ((MPI_T_pvar_session)0)
#define MPI_ARGV_NULL            ((char **)0)
#define MPI_ARGVS_NULL           ((char ***)0)
#define MPI_ERRCODES_IGNORE      ((int *)0)
#define MPI_CONVERSION_FN_NULL   ((MPI_Datarep_conversion_function *)0)
#define MPI_CONVERSION_FN_NULL_C ((MPI_Datarep_conversion_function_c *)0)

#define MPI_MODE_RDONLY          2
#define MPI_MODE_RDWR            8
#define MPI_MODE_WRONLY          4
#define MPI_MODE_CREATE          1
#define MPI_MODE_EXCL            64
#define MPI_MODE_DELETE_ON_CLOSE 16
#define MPI_MODE_UNIQUE_OPEN     32
#define MPI_MODE_APPEND          128
#define MPI_MODE_SEQUENTIAL      256
#define MPI_SEEK_SET             600
#define MPI_SEEK_CUR             602
#define MPI_SEEK_END             604
#define MPI_DISPLACEMENT_CURRENT ((MPI_Offset)-54278278)

#define MPI_T_VERBOSITY_USER_BASIC         221
#define MPI_T_VERBOSITY_USER_DETAIL        222
#define MPI_T_VERBOSITY_USER_ALL           223
#define MPI_T_VERBOSITY_TUNER_BASIC        224
#define MPI_T_VERBOSITY_TUNER_DETAIL       225
#define MPI_T_VERBOSITY_TUNER_ALL          226
#define MPI_T_VERBOSITY_MPIDEV_BASIC       227
#define MPI_T_VERBOSITY_MPIDEV_DETAIL      228
#define MPI_T_VERBOSITY_MPIDEV_ALL         229
#define MPI_T_BIND_NO_OBJECT               9700
#define MPI_T_BIND_MPI_COMM                9701
#define MPI_T_BIND_MPI_DATATYPE            9702
#define MPI_T_BIND_MPI_ERRHANDLER          9703
#define MPI_T_BIND_MPI_FILE                9704
#define MPI_T_BIND_MPI_GROUP               9705
#define MPI_T_BIND_MPI_OP                  9706
#define MPI_T_BIND_MPI_REQUEST             9707
#define MPI_T_BIND_MPI_WIN                 9708
#define MPI_T_BIND_MPI_MESSAGE             9709
#define MPI_T_BIND_MPI_INFO                9710
#define MPI_T_BIND_MPI_SESSION             9711
#define MPI_T_SCOPE_CONSTANT               60438
#define MPI_T_SCOPE_READONLY               60439
#define MPI_T_SCOPE_LOCAL                  60440
#define MPI_T_SCOPE_GROUP                  60441
#define MPI_T_SCOPE_GROUP_EQ               60442
#define MPI_T_SCOPE_ALL                    60443
#define MPI_T_SCOPE_ALL_EQ                 60444
#define MPI_T_PVAR_CLASS_STATE             240
#define MPI_T_PVAR_CLASS_LEVEL             241
#define MPI_T_PVAR_CLASS_SIZE              242
#define MPI_T_PVAR_CLASS_PERCENTAGE        243
#define MPI_T_PVAR_CLASS_HIGHWATERMARK     244
#define MPI_T_PVAR_CLASS_LOWWATERMARK      245
#define MPI_T_PVAR_CLASS_COUNTER           246
#define MPI_T_PVAR_CLASS_AGGREGATE         247
#define MPI_T_PVAR_CLASS_TIMER             248
#define MPI_T_PVAR_CLASS_GENERIC           249
#define MPI_T_CB_REQUIRE_NONE              0
#define MPI_T_CB_REQUIRE_MPI_RESTRICTED    1
#define MPI_T_CB_REQUIRE_THREAD_SAFE       2
#define MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE 3
#define MPI_T_SOURCE_ORDERED               0
#define MPI_T_SOURCE_UNORDERED             1
