/* Part of mpi.h: the functions that Skiff has. */

/* Starting and ending */
SKIFF_MPI_DECLARE(int, Init, (int *argc, char ***argv));
SKIFF_MPI_DECLARE(int, Init_thread, (int *argc, char ***argv, int required, int *provided));
SKIFF_MPI_DECLARE(int, Initialized, (int *flag));
SKIFF_MPI_DECLARE(int, Finalize, (void));
SKIFF_MPI_DECLARE(int, Finalized, (int *flag));
SKIFF_MPI_DECLARE(int, Abort, (MPI_Comm comm, int errorcode));
SKIFF_MPI_DECLARE(int, Query_thread, (int *provided));
SKIFF_MPI_DECLARE(int, Is_thread_main, (int *flag));

/* The environment */
SKIFF_MPI_DECLARE(int, Get_version, (int *version, int *subversion));
SKIFF_MPI_DECLARE(int, Get_library_version, (char *version, int *resultlen));
SKIFF_MPI_DECLARE(int, Get_processor_name, (char *name, int *resultlen));
SKIFF_MPI_DECLARE(double, Wtime, (void));
SKIFF_MPI_DECLARE(double, Wtick, (void));
SKIFF_MPI_DECLARE(int, Alloc_mem, (MPI_Aint size, MPI_Info info, void *baseptr));
SKIFF_MPI_DECLARE(int, Free_mem, (void *base));
SKIFF_MPI_DECLARE(int, Pcontrol, (int level, ...));

/* Errors */
SKIFF_MPI_DECLARE(int, Error_class, (int errorcode, int *errorclass));
SKIFF_MPI_DECLARE(int, Error_string, (int errorcode, char *string, int *resultlen));
SKIFF_MPI_DECLARE(int, Add_error_class, (int *errorclass));
SKIFF_MPI_DECLARE(int, Add_error_code, (int errorclass, int *errorcode));
SKIFF_MPI_DECLARE(int, Add_error_string, (int errorcode, const char *string));
SKIFF_MPI_DECLARE(int, Remove_error_class, (int errorclass));
SKIFF_MPI_DECLARE(int, Remove_error_code, (int errorcode));
SKIFF_MPI_DECLARE(int, Remove_error_string, (int errorcode));
SKIFF_MPI_DECLARE(int, Comm_create_errhandler,
                  (MPI_Comm_errhandler_function * comm_errhandler_fn, MPI_Errhandler *errhandler));
SKIFF_MPI_DECLARE(int, Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler errhandler));
SKIFF_MPI_DECLARE(int, Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler *errhandler));
SKIFF_MPI_DECLARE(int, Comm_call_errhandler, (MPI_Comm comm, int errorcode));
SKIFF_MPI_DECLARE(int, Errhandler_free, (MPI_Errhandler * errhandler));

/* Info objects */
SKIFF_MPI_DECLARE(int, Info_create, (MPI_Info * info));
SKIFF_MPI_DECLARE(int, Get_hw_resource_info, (MPI_Info * hw_info));
SKIFF_MPI_DECLARE(int, Info_create_env, (int argc, char *argv[], MPI_Info *info));
SKIFF_MPI_DECLARE(int, Info_dup, (MPI_Info info, MPI_Info *newinfo));
SKIFF_MPI_DECLARE(int, Info_free, (MPI_Info * info));
SKIFF_MPI_DECLARE(int, Info_set, (MPI_Info info, const char *key, const char *value));
SKIFF_MPI_DECLARE(int, Info_delete, (MPI_Info info, const char *key));
SKIFF_MPI_DECLARE(int, Info_get,
                  (MPI_Info info, const char *key, int valuelen, char *value, int *flag));
SKIFF_MPI_DECLARE(int, Info_get_string,
                  (MPI_Info info, const char *key, int *buflen, char *value, int *flag));
SKIFF_MPI_DECLARE(int, Info_get_valuelen,
                  (MPI_Info info, const char *key, int *valuelen, int *flag));
SKIFF_MPI_DECLARE(int, Info_get_nkeys, (MPI_Info info, int *nkeys));
SKIFF_MPI_DECLARE(int, Info_get_nthkey, (MPI_Info info, int n, char *key));

/* Sends */
SKIFF_MPI_DECLARE(int, Send,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Send_c,
                  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Bsend,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Bsend_c,
                  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Ssend,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Ssend_c,
                  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Rsend,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Rsend_c,
                  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Isend,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Isend_c,
                  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ibsend,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ibsend_c,
                  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Issend,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Issend_c,
                  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Irsend,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Irsend_c,
                  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Send_init,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Send_init_c,
                  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Bsend_init,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Bsend_init_c,
                  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ssend_init,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ssend_init_c,
                  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Rsend_init,
                  (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Rsend_init_c,
                  (const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   MPI_Comm comm, MPI_Request *request));

/* Buffers for sends */
SKIFF_MPI_DECLARE(int, Buffer_attach, (void *buffer, int size));
SKIFF_MPI_DECLARE(int, Buffer_attach_c, (void *buffer, MPI_Count size));
SKIFF_MPI_DECLARE(int, Buffer_detach, (void *buffer_addr, int *size));
SKIFF_MPI_DECLARE(int, Buffer_detach_c, (void *buffer_addr, MPI_Count *size));
SKIFF_MPI_DECLARE(int, Buffer_flush, (void));
SKIFF_MPI_DECLARE(int, Buffer_iflush, (MPI_Request * request));
SKIFF_MPI_DECLARE(int, Comm_attach_buffer, (MPI_Comm comm, void *buffer, int size));
SKIFF_MPI_DECLARE(int, Comm_attach_buffer_c, (MPI_Comm comm, void *buffer, MPI_Count size));
SKIFF_MPI_DECLARE(int, Comm_detach_buffer, (MPI_Comm comm, void *buffer_addr, int *size));
SKIFF_MPI_DECLARE(int, Comm_detach_buffer_c, (MPI_Comm comm, void *buffer_addr, MPI_Count *size));
SKIFF_MPI_DECLARE(int, Comm_flush_buffer, (MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Comm_iflush_buffer, (MPI_Comm comm, MPI_Request *request));

/* Receives and probes */
SKIFF_MPI_DECLARE(int, Recv,
                  (void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                   MPI_Status *status));
SKIFF_MPI_DECLARE(int, Recv_c,
                  (void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                   MPI_Comm comm, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Irecv,
                  (void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Irecv_c,
                  (void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Recv_init,
                  (void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Recv_init_c,
                  (void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Sendrecv,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                   void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                   MPI_Comm comm, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Sendrecv_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
                   int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                   int source, int recvtag, MPI_Comm comm, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Isendrecv,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag,
                   void *recvbuf, int recvcount, MPI_Datatype recvtype, int source, int recvtag,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Isendrecv_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
                   int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                   int source, int recvtag, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Sendrecv_replace,
                  (void *buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source,
                   int recvtag, MPI_Comm comm, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Sendrecv_replace_c,
                  (void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag,
                   int source, int recvtag, MPI_Comm comm, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Isendrecv_replace,
                  (void *buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source,
                   int recvtag, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Isendrecv_replace_c,
                  (void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag,
                   int source, int recvtag, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Probe, (int source, int tag, MPI_Comm comm, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Iprobe, (int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Mprobe,
                  (int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Improbe,
                  (int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                   MPI_Status *status));
SKIFF_MPI_DECLARE(int, Mrecv,
                  (void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
                   MPI_Status *status));
SKIFF_MPI_DECLARE(int, Mrecv_c,
                  (void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
                   MPI_Status *status));
SKIFF_MPI_DECLARE(int, Imrecv,
                  (void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Imrecv_c,
                  (void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
                   MPI_Request *request));

/* Requests */
SKIFF_MPI_DECLARE(int, Wait, (MPI_Request * request, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Waitall, (int count, MPI_Request requests[], MPI_Status *statuses));
SKIFF_MPI_DECLARE(int, Waitany,
                  (int count, MPI_Request requests[], int *index, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Waitsome,
                  (int count, MPI_Request requests[], int *outcount, int indices[],
                   MPI_Status *statuses));
SKIFF_MPI_DECLARE(int, Test, (MPI_Request * request, int *flag, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Testall,
                  (int count, MPI_Request requests[], int *flag, MPI_Status *statuses));
SKIFF_MPI_DECLARE(int, Testany,
                  (int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Testsome,
                  (int count, MPI_Request requests[], int *outcount, int indices[],
                   MPI_Status *statuses));
SKIFF_MPI_DECLARE(int, Request_get_status, (MPI_Request request, int *flag, MPI_Status *status));
SKIFF_MPI_DECLARE(int, Request_get_status_all,
                  (int count, const MPI_Request requests[], int *flag, MPI_Status *statuses));
SKIFF_MPI_DECLARE(int, Request_get_status_any,
                  (int count, const MPI_Request requests[], int *index, int *flag,
                   MPI_Status *status));
SKIFF_MPI_DECLARE(int, Request_get_status_some,
                  (int count, const MPI_Request requests[], int *outcount, int indices[],
                   MPI_Status *statuses));
SKIFF_MPI_DECLARE(int, Start, (MPI_Request * request));
SKIFF_MPI_DECLARE(int, Startall, (int count, MPI_Request requests[]));
SKIFF_MPI_DECLARE(int, Cancel, (MPI_Request * request));
SKIFF_MPI_DECLARE(int, Request_free, (MPI_Request * request));
SKIFF_MPI_DECLARE(int, Grequest_complete, (MPI_Request request));
SKIFF_MPI_DECLARE(int, Grequest_start,
                  (MPI_Grequest_query_function * query_fn, MPI_Grequest_free_function *free_fn,
                   MPI_Grequest_cancel_function *cancel_fn, void *extra_state,
                   MPI_Request *request));

/* Statuses */
SKIFF_MPI_DECLARE(int, Get_count, (const MPI_Status *status, MPI_Datatype datatype, int *count));
SKIFF_MPI_DECLARE(int, Get_count_c,
                  (const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count));
SKIFF_MPI_DECLARE(int, Get_elements, (const MPI_Status *status, MPI_Datatype datatype, int *count));
SKIFF_MPI_DECLARE(int, Get_elements_c,
                  (const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count));
SKIFF_MPI_DECLARE(int, Get_elements_x,
                  (const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count));
SKIFF_MPI_DECLARE(int, Test_cancelled, (const MPI_Status *status, int *flag));
SKIFF_MPI_DECLARE(int, Status_get_source, (const MPI_Status *status, int *source));
SKIFF_MPI_DECLARE(int, Status_get_tag, (const MPI_Status *status, int *tag));
SKIFF_MPI_DECLARE(int, Status_get_error, (const MPI_Status *status, int *error));
SKIFF_MPI_DECLARE(int, Status_set_source, (MPI_Status * status, int source));
SKIFF_MPI_DECLARE(int, Status_set_tag, (MPI_Status * status, int tag));
SKIFF_MPI_DECLARE(int, Status_set_error, (MPI_Status * status, int error));
SKIFF_MPI_DECLARE(int, Status_set_cancelled, (MPI_Status * status, int flag));
SKIFF_MPI_DECLARE(int, Status_set_elements,
                  (MPI_Status * status, MPI_Datatype datatype, int count));
SKIFF_MPI_DECLARE(int, Status_set_elements_c,
                  (MPI_Status * status, MPI_Datatype datatype, MPI_Count count));
SKIFF_MPI_DECLARE(int, Status_set_elements_x,
                  (MPI_Status * status, MPI_Datatype datatype, MPI_Count count));
SKIFF_MPI_DECLARE(int, Status_c2f, (const MPI_Status *c_status, MPI_Fint *f_status));
SKIFF_MPI_DECLARE(int, Status_c2f08, (const MPI_Status *c_status, MPI_F08_status *f08_status));
SKIFF_MPI_DECLARE(int, Status_f082c, (const MPI_F08_status *f08_status, MPI_Status *c_status));
SKIFF_MPI_DECLARE(int, Status_f082f, (const MPI_F08_status *f08_status, MPI_Fint *f_status));
SKIFF_MPI_DECLARE(int, Status_f2c, (const MPI_Fint *f_status, MPI_Status *c_status));
SKIFF_MPI_DECLARE(int, Status_f2f08, (const MPI_Fint *f_status, MPI_F08_status *f08_status));

/* Collectives */
SKIFF_MPI_DECLARE(int, Barrier, (MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Ibarrier, (MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Barrier_init, (MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Bcast,
                  (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Bcast_c,
                  (void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Ibcast,
                  (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ibcast_c,
                  (void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Bcast_init,
                  (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
                   MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Bcast_init_c,
                  (void *buffer, MPI_Count count, MPI_Datatype datatype, int root, MPI_Comm comm,
                   MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Gather,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Gather_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Igather,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Igather_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Gather_init,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Gather_init_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                   MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Gatherv,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Gatherv_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                   int root, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Igatherv,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Igatherv_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                   int root, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Gatherv_init,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                   MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Gatherv_init_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                   int root, MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Scatter,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Scatter_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Iscatter,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Iscatter_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Scatter_init,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Scatter_init_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                   MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Scatterv,
                  (const void *sendbuf, const int sendcounts[], const int displs[],
                   MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                   int root, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Scatterv_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
                   MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                   int root, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Iscatterv,
                  (const void *sendbuf, const int sendcounts[], const int displs[],
                   MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                   int root, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Iscatterv_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
                   MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                   int root, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Scatterv_init,
                  (const void *sendbuf, const int sendcounts[], const int displs[],
                   MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                   int root, MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Scatterv_init_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
                   MPI_Datatype sendtype, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
                   int root, MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Allgather,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Allgather_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Iallgather,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Iallgather_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Allgather_init,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Allgather_init_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Allgatherv,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Allgatherv_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Iallgatherv,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Iallgatherv_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Allgatherv_init,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm,
                   MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Allgatherv_init_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                   MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Alltoall,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Alltoall_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Ialltoall,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ialltoall_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Alltoall_init,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Alltoall_init_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Alltoallv,
                  (const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Alltoallv_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
                   const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Ialltoallv,
                  (const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ialltoallv_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
                   const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Alltoallv_init,
                  (const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Alltoallv_init_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
                   const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Alltoallw,
                  (const void *sendbuf, const int sendcounts[], const int sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                   const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Alltoallw_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
                   const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Ialltoallw,
                  (const void *sendbuf, const int sendcounts[], const int sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                   const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ialltoallw_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
                   const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Alltoallw_init,
                  (const void *sendbuf, const int sendcounts[], const int sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                   const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                   MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Alltoallw_init_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
                   const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                   MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Reduce,
                  (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   int root, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Reduce_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, int root, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Ireduce,
                  (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   int root, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ireduce_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, int root, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Reduce_init,
                  (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   int root, MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Reduce_init_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, int root, MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Allreduce,
                  (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Allreduce_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Iallreduce,
                  (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Iallreduce_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Allreduce_init,
                  (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Allreduce_init_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Reduce_scatter,
                  (const void *sendbuf, void *recvbuf, const int recvcounts[],
                   MPI_Datatype datatype, MPI_Op op, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Reduce_scatter_c,
                  (const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[],
                   MPI_Datatype datatype, MPI_Op op, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Ireduce_scatter,
                  (const void *sendbuf, void *recvbuf, const int recvcounts[],
                   MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ireduce_scatter_c,
                  (const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[],
                   MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Reduce_scatter_init,
                  (const void *sendbuf, void *recvbuf, const int recvcounts[],
                   MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Reduce_scatter_init_c,
                  (const void *sendbuf, void *recvbuf, const MPI_Count recvcounts[],
                   MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Reduce_scatter_block,
                  (const void *sendbuf, void *recvbuf, int recvcount, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Reduce_scatter_block_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count recvcount, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Ireduce_scatter_block,
                  (const void *sendbuf, void *recvbuf, int recvcount, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ireduce_scatter_block_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count recvcount, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Reduce_scatter_block_init,
                  (const void *sendbuf, void *recvbuf, int recvcount, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Reduce_scatter_block_init_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count recvcount, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Scan,
                  (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Scan_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Iscan,
                  (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Iscan_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Scan_init,
                  (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Scan_init_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Exscan,
                  (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Exscan_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Iexscan,
                  (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Iexscan_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Exscan_init,
                  (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Exscan_init_c,
                  (const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request *request));

/* Operators */
SKIFF_MPI_DECLARE(int, Op_create, (MPI_User_function * user_fn, int commute, MPI_Op *op));
SKIFF_MPI_DECLARE(int, Op_create_c, (MPI_User_function_c * user_fn, int commute, MPI_Op *op));
SKIFF_MPI_DECLARE(int, Op_free, (MPI_Op * op));
SKIFF_MPI_DECLARE(int, Op_commutative, (MPI_Op op, int *commute));
SKIFF_MPI_DECLARE(int, Reduce_local,
                  (const void *inbuf, void *inoutbuf, int count, MPI_Datatype datatype, MPI_Op op));
SKIFF_MPI_DECLARE(int, Reduce_local_c,
                  (const void *inbuf, void *inoutbuf, MPI_Count count, MPI_Datatype datatype,
                   MPI_Op op));

/* Making datatypes */
SKIFF_MPI_DECLARE(int, Type_contiguous, (int count, MPI_Datatype oldtype, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_contiguous_c,
                  (MPI_Count count, MPI_Datatype oldtype, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_vector,
                  (int count, int blocklength, int stride, MPI_Datatype oldtype,
                   MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_vector_c,
                  (MPI_Count count, MPI_Count blocklength, MPI_Count stride, MPI_Datatype oldtype,
                   MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_hvector,
                  (int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
                   MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_hvector_c,
                  (MPI_Count count, MPI_Count blocklength, MPI_Count stride, MPI_Datatype oldtype,
                   MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_indexed,
                  (int count, const int blocklengths[], const int displacements[],
                   MPI_Datatype oldtype, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_indexed_c,
                  (MPI_Count count, const MPI_Count blocklengths[], const MPI_Count displacements[],
                   MPI_Datatype oldtype, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_hindexed,
                  (int count, const int blocklengths[], const MPI_Aint displacements[],
                   MPI_Datatype oldtype, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_hindexed_c,
                  (MPI_Count count, const MPI_Count blocklengths[], const MPI_Count displacements[],
                   MPI_Datatype oldtype, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_indexed_block,
                  (int count, int blocklength, const int displacements[], MPI_Datatype oldtype,
                   MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_indexed_block_c,
                  (MPI_Count count, MPI_Count blocklength, const MPI_Count displacements[],
                   MPI_Datatype oldtype, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_hindexed_block,
                  (int count, int blocklength, const MPI_Aint displacements[], MPI_Datatype oldtype,
                   MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_hindexed_block_c,
                  (MPI_Count count, MPI_Count blocklength, const MPI_Count displacements[],
                   MPI_Datatype oldtype, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_struct,
                  (int count, const int blocklengths[], const MPI_Aint displacements[],
                   const MPI_Datatype types[], MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_struct_c,
                  (MPI_Count count, const MPI_Count blocklengths[], const MPI_Count displacements[],
                   const MPI_Datatype types[], MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_subarray,
                  (int ndims, const int sizes[], const int subsizes[], const int starts[],
                   int order, MPI_Datatype oldtype, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_subarray_c,
                  (int ndims, const MPI_Count sizes[], const MPI_Count subsizes[],
                   const MPI_Count starts[], int order, MPI_Datatype oldtype,
                   MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_resized,
                  (MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_resized_c,
                  (MPI_Datatype oldtype, MPI_Count lb, MPI_Count extent, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_dup, (MPI_Datatype oldtype, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_commit, (MPI_Datatype * datatype));
SKIFF_MPI_DECLARE(int, Type_free, (MPI_Datatype * datatype));
SKIFF_MPI_DECLARE(int, Type_create_darray,
                  (int size, int rank, int ndims, const int gsizes[], const int distribs[],
                   const int dargs[], const int psizes[], int order, MPI_Datatype oldtype,
                   MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_darray_c,
                  (int size, int rank, int ndims, const MPI_Count gsizes[], const int distribs[],
                   const int dargs[], const int psizes[], int order, MPI_Datatype oldtype,
                   MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_f90_complex, (int p, int r, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_f90_integer, (int r, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_create_f90_real, (int p, int r, MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_get_value_index,
                  (MPI_Datatype value_type, MPI_Datatype index_type, MPI_Datatype *pair_type));

/* Using datatypes */
SKIFF_MPI_DECLARE(int, Type_size, (MPI_Datatype datatype, int *size));
SKIFF_MPI_DECLARE(int, Type_size_c, (MPI_Datatype datatype, MPI_Count *size));
SKIFF_MPI_DECLARE(int, Type_size_x, (MPI_Datatype datatype, MPI_Count *size));
SKIFF_MPI_DECLARE(int, Type_get_extent, (MPI_Datatype datatype, MPI_Aint *lb, MPI_Aint *extent));
SKIFF_MPI_DECLARE(int, Type_get_extent_c,
                  (MPI_Datatype datatype, MPI_Count *lb, MPI_Count *extent));
SKIFF_MPI_DECLARE(int, Type_get_extent_x,
                  (MPI_Datatype datatype, MPI_Count *lb, MPI_Count *extent));
SKIFF_MPI_DECLARE(int, Type_get_true_extent,
                  (MPI_Datatype datatype, MPI_Aint *true_lb, MPI_Aint *true_extent));
SKIFF_MPI_DECLARE(int, Type_get_true_extent_c,
                  (MPI_Datatype datatype, MPI_Count *true_lb, MPI_Count *true_extent));
SKIFF_MPI_DECLARE(int, Type_get_true_extent_x,
                  (MPI_Datatype datatype, MPI_Count *true_lb, MPI_Count *true_extent));
SKIFF_MPI_DECLARE(int, Type_get_envelope,
                  (MPI_Datatype datatype, int *num_integers, int *num_addresses, int *num_datatypes,
                   int *combiner));
SKIFF_MPI_DECLARE(int, Type_get_envelope_c,
                  (MPI_Datatype datatype, MPI_Count *num_integers, MPI_Count *num_addresses,
                   MPI_Count *num_large_counts, MPI_Count *num_datatypes, int *combiner));
SKIFF_MPI_DECLARE(int, Type_get_contents,
                  (MPI_Datatype datatype, int max_integers, int max_addresses, int max_datatypes,
                   int integers[], MPI_Aint addresses[], MPI_Datatype datatypes[]));
SKIFF_MPI_DECLARE(int, Type_get_contents_c,
                  (MPI_Datatype datatype, MPI_Count max_integers, MPI_Count max_addresses,
                   MPI_Count max_large_counts, MPI_Count max_datatypes, int integers[],
                   MPI_Aint addresses[], MPI_Count large_counts[], MPI_Datatype datatypes[]));
SKIFF_MPI_DECLARE(int, Type_get_name, (MPI_Datatype datatype, char *type_name, int *resultlen));
SKIFF_MPI_DECLARE(int, Type_set_name, (MPI_Datatype datatype, const char *type_name));
SKIFF_MPI_DECLARE(int, Type_match_size, (int typeclass, int size, MPI_Datatype *datatype));
SKIFF_MPI_DECLARE(int, Get_address, (const void *location, MPI_Aint *address));
SKIFF_MPI_DECLARE(MPI_Aint, Aint_add, (MPI_Aint base, MPI_Aint disp));
SKIFF_MPI_DECLARE(MPI_Aint, Aint_diff, (MPI_Aint addr1, MPI_Aint addr2));
SKIFF_MPI_DECLARE(int, Pack,
                  (const void *inbuf, int incount, MPI_Datatype datatype, void *outbuf, int outsize,
                   int *position, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Pack_c,
                  (const void *inbuf, MPI_Count incount, MPI_Datatype datatype, void *outbuf,
                   MPI_Count outsize, MPI_Count *position, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Unpack,
                  (const void *inbuf, int insize, int *position, void *outbuf, int outcount,
                   MPI_Datatype datatype, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Unpack_c,
                  (const void *inbuf, MPI_Count insize, MPI_Count *position, void *outbuf,
                   MPI_Count outcount, MPI_Datatype datatype, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Pack_size, (int incount, MPI_Datatype datatype, MPI_Comm comm, int *size));
SKIFF_MPI_DECLARE(int, Pack_size_c,
                  (MPI_Count incount, MPI_Datatype datatype, MPI_Comm comm, MPI_Count *size));

/* Communicators */
SKIFF_MPI_DECLARE(int, Comm_rank, (MPI_Comm comm, int *rank));
SKIFF_MPI_DECLARE(int, Comm_size, (MPI_Comm comm, int *size));
SKIFF_MPI_DECLARE(int, Comm_group, (MPI_Comm comm, MPI_Group *group));
SKIFF_MPI_DECLARE(int, Comm_compare, (MPI_Comm comm1, MPI_Comm comm2, int *result));
SKIFF_MPI_DECLARE(int, Comm_test_inter, (MPI_Comm comm, int *flag));
SKIFF_MPI_DECLARE(int, Comm_get_parent, (MPI_Comm * parent));
SKIFF_MPI_DECLARE(int, Comm_get_name, (MPI_Comm comm, char *comm_name, int *resultlen));
SKIFF_MPI_DECLARE(int, Comm_set_name, (MPI_Comm comm, const char *comm_name));
SKIFF_MPI_DECLARE(int, Comm_get_info, (MPI_Comm comm, MPI_Info *info_used));
SKIFF_MPI_DECLARE(int, Comm_set_info, (MPI_Comm comm, MPI_Info info));
SKIFF_MPI_DECLARE(int, Comm_disconnect, (MPI_Comm * comm));
SKIFF_MPI_DECLARE(int, Comm_dup, (MPI_Comm comm, MPI_Comm *newcomm));
SKIFF_MPI_DECLARE(int, Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm));
SKIFF_MPI_DECLARE(int, Comm_idup, (MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Comm_idup_with_info,
                  (MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm *newcomm));
SKIFF_MPI_DECLARE(int, Comm_split_type,
                  (MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm));
SKIFF_MPI_DECLARE(int, Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm));
SKIFF_MPI_DECLARE(int, Comm_create_group,
                  (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm));
SKIFF_MPI_DECLARE(int, Comm_free, (MPI_Comm * comm));

/* Intercommunicators */
SKIFF_MPI_DECLARE(int, Comm_remote_group, (MPI_Comm comm, MPI_Group *group));
SKIFF_MPI_DECLARE(int, Comm_remote_size, (MPI_Comm comm, int *size));
SKIFF_MPI_DECLARE(int, Intercomm_create,
                  (MPI_Comm comm, int local_leader, MPI_Comm peer_comm, int remote_leader, int tag,
                   MPI_Comm *newintercomm));
SKIFF_MPI_DECLARE(int, Intercomm_merge, (MPI_Comm comm, int high, MPI_Comm *newintracomm));

/* Groups */
SKIFF_MPI_DECLARE(int, Group_size, (MPI_Group group, int *size));
SKIFF_MPI_DECLARE(int, Group_rank, (MPI_Group group, int *rank));
SKIFF_MPI_DECLARE(int, Group_translate_ranks,
                  (MPI_Group group1, int n, const int ranks1[], MPI_Group group2, int ranks2[]));
SKIFF_MPI_DECLARE(int, Group_compare, (MPI_Group group1, MPI_Group group2, int *result));
SKIFF_MPI_DECLARE(int, Group_union, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));
SKIFF_MPI_DECLARE(int, Group_intersection,
                  (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));
SKIFF_MPI_DECLARE(int, Group_difference, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));
SKIFF_MPI_DECLARE(int, Group_incl,
                  (MPI_Group group, int n, const int ranks[], MPI_Group *newgroup));
SKIFF_MPI_DECLARE(int, Group_excl,
                  (MPI_Group group, int n, const int ranks[], MPI_Group *newgroup));
SKIFF_MPI_DECLARE(int, Group_range_incl,
                  (MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup));
SKIFF_MPI_DECLARE(int, Group_range_excl,
                  (MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup));
SKIFF_MPI_DECLARE(int, Group_free, (MPI_Group * group));

/* Attributes */
SKIFF_MPI_DECLARE(int, Comm_create_keyval,
                  (MPI_Comm_copy_attr_function * copy_fn, MPI_Comm_delete_attr_function *delete_fn,
                   int *keyval, void *extra_state));
SKIFF_MPI_DECLARE(int, Comm_free_keyval, (int *keyval));
SKIFF_MPI_DECLARE(int, Comm_set_attr, (MPI_Comm comm, int keyval, void *attribute_val));
SKIFF_MPI_DECLARE(int, Comm_get_attr, (MPI_Comm comm, int keyval, void *attribute_val, int *flag));
SKIFF_MPI_DECLARE(int, Comm_delete_attr, (MPI_Comm comm, int keyval));
SKIFF_MPI_DECLARE(int, Type_create_keyval,
                  (MPI_Type_copy_attr_function * copy_fn, MPI_Type_delete_attr_function *delete_fn,
                   int *keyval, void *extra_state));
SKIFF_MPI_DECLARE(int, Type_free_keyval, (int *keyval));
SKIFF_MPI_DECLARE(int, Type_set_attr, (MPI_Datatype datatype, int keyval, void *attribute_val));
SKIFF_MPI_DECLARE(int, Type_get_attr,
                  (MPI_Datatype datatype, int keyval, void *attribute_val, int *flag));
SKIFF_MPI_DECLARE(int, Type_delete_attr, (MPI_Datatype datatype, int keyval));

/* Cartesian grids */
SKIFF_MPI_DECLARE(int, Dims_create, (int nnodes, int ndims, int dims[]));
SKIFF_MPI_DECLARE(int, Cart_create,
                  (MPI_Comm comm_old, int ndims, const int dims[], const int periods[], int reorder,
                   MPI_Comm *comm_cart));
SKIFF_MPI_DECLARE(int, Cart_sub, (MPI_Comm comm, const int remain_dims[], MPI_Comm *newcomm));
SKIFF_MPI_DECLARE(int, Cart_map,
                  (MPI_Comm comm, int ndims, const int dims[], const int periods[], int *newrank));
SKIFF_MPI_DECLARE(int, Cart_get,
                  (MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[]));
SKIFF_MPI_DECLARE(int, Cartdim_get, (MPI_Comm comm, int *ndims));
SKIFF_MPI_DECLARE(int, Cart_rank, (MPI_Comm comm, const int coords[], int *rank));
SKIFF_MPI_DECLARE(int, Cart_coords, (MPI_Comm comm, int rank, int maxdims, int coords[]));
SKIFF_MPI_DECLARE(int, Cart_shift,
                  (MPI_Comm comm, int direction, int disp, int *rank_source, int *rank_dest));
SKIFF_MPI_DECLARE(int, Topo_test, (MPI_Comm comm, int *status));

/* Graphs */
SKIFF_MPI_DECLARE(int, Dist_graph_create,
                  (MPI_Comm comm, int n, const int sources[], const int degrees[],
                   const int destinations[], const int weights[], MPI_Info info, int reorder,
                   MPI_Comm *comm_dist_graph));
SKIFF_MPI_DECLARE(int, Dist_graph_create_adjacent,
                  (MPI_Comm comm, int indegree, const int sources[], const int sourceweights[],
                   int outdegree, const int destinations[], const int destweights[], MPI_Info info,
                   int reorder, MPI_Comm *comm_dist_graph));
SKIFF_MPI_DECLARE(int, Dist_graph_neighbors,
                  (MPI_Comm comm, int maxindegree, int sources[], int sourceweights[],
                   int maxoutdegree, int destinations[], int destweights[]));
SKIFF_MPI_DECLARE(int, Dist_graph_neighbors_count,
                  (MPI_Comm comm, int *indegree, int *outdegree, int *weighted));
SKIFF_MPI_DECLARE(int, Graph_create,
                  (MPI_Comm comm, int nnodes, const int index[], const int edges[], int reorder,
                   MPI_Comm *comm_graph));
SKIFF_MPI_DECLARE(int, Graph_get,
                  (MPI_Comm comm, int maxindex, int maxedges, int index[], int edges[]));
SKIFF_MPI_DECLARE(int, Graph_map,
                  (MPI_Comm comm, int nnodes, const int index[], const int edges[], int *newrank));
SKIFF_MPI_DECLARE(int, Graph_neighbors,
                  (MPI_Comm comm, int rank, int maxneighbors, int neighbors[]));
SKIFF_MPI_DECLARE(int, Graph_neighbors_count, (MPI_Comm comm, int rank, int *nneighbors));
SKIFF_MPI_DECLARE(int, Graphdims_get, (MPI_Comm comm, int *nnodes, int *nedges));

/* Neighbourhood collectives */
SKIFF_MPI_DECLARE(int, Ineighbor_allgather,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ineighbor_allgather_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ineighbor_allgatherv,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ineighbor_allgatherv_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                   MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ineighbor_alltoall,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ineighbor_alltoall_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ineighbor_alltoallv,
                  (const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ineighbor_alltoallv_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
                   const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ineighbor_alltoallw,
                  (const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                   const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Ineighbor_alltoallw_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
                   const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Neighbor_allgather,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Neighbor_allgather_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Neighbor_allgather_init,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Neighbor_allgather_init_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Neighbor_allgatherv,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Neighbor_allgatherv_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                   MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Neighbor_allgatherv_init,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm,
                   MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Neighbor_allgatherv_init_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
                   MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Neighbor_alltoall,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Neighbor_alltoall_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Neighbor_alltoall_init,
                  (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Neighbor_alltoall_init_c,
                  (const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void *recvbuf,
                   MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Neighbor_alltoallv,
                  (const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Neighbor_alltoallv_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
                   const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Neighbor_alltoallv_init,
                  (const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Neighbor_alltoallv_init_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const MPI_Count recvcounts[],
                   const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                   MPI_Request *request));
SKIFF_MPI_DECLARE(int, Neighbor_alltoallw,
                  (const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                   const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Neighbor_alltoallw_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
                   const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm));
SKIFF_MPI_DECLARE(int, Neighbor_alltoallw_init,
                  (const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                   const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                   MPI_Info info, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Neighbor_alltoallw_init_c,
                  (const void *sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
                   const MPI_Datatype sendtypes[], void *recvbuf, const MPI_Count recvcounts[],
                   const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                   MPI_Info info, MPI_Request *request));

/* Windows */
SKIFF_MPI_DECLARE(int, Win_allocate,
                  (MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr,
                   MPI_Win *win));
SKIFF_MPI_DECLARE(int, Win_allocate_c,
                  (MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr,
                   MPI_Win *win));
SKIFF_MPI_DECLARE(int, Win_allocate_shared,
                  (MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr,
                   MPI_Win *win));
SKIFF_MPI_DECLARE(int, Win_allocate_shared_c,
                  (MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr,
                   MPI_Win *win));
SKIFF_MPI_DECLARE(int, Win_attach, (MPI_Win win, void *base, MPI_Aint size));
SKIFF_MPI_DECLARE(int, Win_call_errhandler, (MPI_Win win, int errorcode));
SKIFF_MPI_DECLARE(int, Win_complete, (MPI_Win win));
SKIFF_MPI_DECLARE(int, Win_create,
                  (void *base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm,
                   MPI_Win *win));
SKIFF_MPI_DECLARE(int, Win_create_c,
                  (void *base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
                   MPI_Win *win));
SKIFF_MPI_DECLARE(int, Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win *win));
SKIFF_MPI_DECLARE(int, Win_create_errhandler,
                  (MPI_Win_errhandler_function * win_errhandler_fn, MPI_Errhandler *errhandler));
SKIFF_MPI_DECLARE(int, Win_create_keyval,
                  (MPI_Win_copy_attr_function * win_copy_attr_fn,
                   MPI_Win_delete_attr_function *win_delete_attr_fn, int *win_keyval,
                   void *extra_state));
SKIFF_MPI_DECLARE(int, Win_delete_attr, (MPI_Win win, int win_keyval));
SKIFF_MPI_DECLARE(int, Win_detach, (MPI_Win win, const void *base));
SKIFF_MPI_DECLARE(int, Win_fence, (int assert, MPI_Win win));
SKIFF_MPI_DECLARE(int, Win_flush, (int rank, MPI_Win win));
SKIFF_MPI_DECLARE(int, Win_flush_all, (MPI_Win win));
SKIFF_MPI_DECLARE(int, Win_flush_local, (int rank, MPI_Win win));
SKIFF_MPI_DECLARE(int, Win_flush_local_all, (MPI_Win win));
SKIFF_MPI_DECLARE(int, Win_free, (MPI_Win * win));
SKIFF_MPI_DECLARE(int, Win_free_keyval, (int *win_keyval));
SKIFF_MPI_DECLARE(int, Win_get_attr, (MPI_Win win, int win_keyval, void *attribute_val, int *flag));
SKIFF_MPI_DECLARE(int, Win_get_errhandler, (MPI_Win win, MPI_Errhandler *errhandler));
SKIFF_MPI_DECLARE(int, Win_get_group, (MPI_Win win, MPI_Group *group));
SKIFF_MPI_DECLARE(int, Win_get_info, (MPI_Win win, MPI_Info *info_used));
SKIFF_MPI_DECLARE(int, Win_get_name, (MPI_Win win, char *win_name, int *resultlen));
SKIFF_MPI_DECLARE(int, Win_lock, (int lock_type, int rank, int assert, MPI_Win win));
SKIFF_MPI_DECLARE(int, Win_lock_all, (int assert, MPI_Win win));
SKIFF_MPI_DECLARE(int, Win_post, (MPI_Group group, int assert, MPI_Win win));
SKIFF_MPI_DECLARE(int, Win_set_attr, (MPI_Win win, int win_keyval, void *attribute_val));
SKIFF_MPI_DECLARE(int, Win_set_errhandler, (MPI_Win win, MPI_Errhandler errhandler));
SKIFF_MPI_DECLARE(int, Win_set_info, (MPI_Win win, MPI_Info info));
SKIFF_MPI_DECLARE(int, Win_set_name, (MPI_Win win, const char *win_name));
SKIFF_MPI_DECLARE(int, Win_shared_query,
                  (MPI_Win win, int rank, MPI_Aint *size, int *disp_unit, void *baseptr));
SKIFF_MPI_DECLARE(int, Win_shared_query_c,
                  (MPI_Win win, int rank, MPI_Aint *size, MPI_Aint *disp_unit, void *baseptr));
SKIFF_MPI_DECLARE(int, Win_start, (MPI_Group group, int assert, MPI_Win win));
SKIFF_MPI_DECLARE(int, Win_sync, (MPI_Win win));
SKIFF_MPI_DECLARE(int, Win_test, (MPI_Win win, int *flag));
SKIFF_MPI_DECLARE(int, Win_unlock, (int rank, MPI_Win win));
SKIFF_MPI_DECLARE(int, Win_unlock_all, (MPI_Win win));
SKIFF_MPI_DECLARE(int, Win_wait, (MPI_Win win));

/* One-sided transfers */
SKIFF_MPI_DECLARE(int, Accumulate,
                  (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                   int target_rank, MPI_Aint target_disp, int target_count,
                   MPI_Datatype target_datatype, MPI_Op op, MPI_Win win));
SKIFF_MPI_DECLARE(int, Accumulate_c,
                  (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                   int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                   MPI_Datatype target_datatype, MPI_Op op, MPI_Win win));
SKIFF_MPI_DECLARE(int, Compare_and_swap,
                  (const void *origin_addr, const void *compare_addr, void *result_addr,
                   MPI_Datatype datatype, int target_rank, MPI_Aint target_disp, MPI_Win win));
SKIFF_MPI_DECLARE(int, Fetch_and_op,
                  (const void *origin_addr, void *result_addr, MPI_Datatype datatype,
                   int target_rank, MPI_Aint target_disp, MPI_Op op, MPI_Win win));
SKIFF_MPI_DECLARE(int, Get,
                  (void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                   int target_rank, MPI_Aint target_disp, int target_count,
                   MPI_Datatype target_datatype, MPI_Win win));
SKIFF_MPI_DECLARE(int, Get_accumulate,
                  (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                   void *result_addr, int result_count, MPI_Datatype result_datatype,
                   int target_rank, MPI_Aint target_disp, int target_count,
                   MPI_Datatype target_datatype, MPI_Op op, MPI_Win win));
SKIFF_MPI_DECLARE(int, Get_accumulate_c,
                  (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                   void *result_addr, MPI_Count result_count, MPI_Datatype result_datatype,
                   int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                   MPI_Datatype target_datatype, MPI_Op op, MPI_Win win));
SKIFF_MPI_DECLARE(int, Get_c,
                  (void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                   int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                   MPI_Datatype target_datatype, MPI_Win win));
SKIFF_MPI_DECLARE(int, Put,
                  (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                   int target_rank, MPI_Aint target_disp, int target_count,
                   MPI_Datatype target_datatype, MPI_Win win));
SKIFF_MPI_DECLARE(int, Put_c,
                  (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                   int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                   MPI_Datatype target_datatype, MPI_Win win));
SKIFF_MPI_DECLARE(int, Raccumulate,
                  (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                   int target_rank, MPI_Aint target_disp, int target_count,
                   MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Raccumulate_c,
                  (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                   int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                   MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Rget,
                  (void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                   int target_rank, MPI_Aint target_disp, int target_count,
                   MPI_Datatype target_datatype, MPI_Win win, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Rget_accumulate,
                  (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                   void *result_addr, int result_count, MPI_Datatype result_datatype,
                   int target_rank, MPI_Aint target_disp, int target_count,
                   MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Rget_accumulate_c,
                  (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                   void *result_addr, MPI_Count result_count, MPI_Datatype result_datatype,
                   int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                   MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Rget_c,
                  (void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                   int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                   MPI_Datatype target_datatype, MPI_Win win, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Rput,
                  (const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
                   int target_rank, MPI_Aint target_disp, int target_count,
                   MPI_Datatype target_datatype, MPI_Win win, MPI_Request *request));
SKIFF_MPI_DECLARE(int, Rput_c,
                  (const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                   int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                   MPI_Datatype target_datatype, MPI_Win win, MPI_Request *request));

/* MPI-1's names */
SKIFF_MPI_DECLARE(int, Address, (void *location, MPI_Aint *address));
SKIFF_MPI_DECLARE(int, Attr_put, (MPI_Comm comm, int keyval, void *attribute_val));
SKIFF_MPI_DECLARE(int, Attr_get, (MPI_Comm comm, int keyval, void *attribute_val, int *flag));
SKIFF_MPI_DECLARE(int, Attr_delete, (MPI_Comm comm, int keyval));
SKIFF_MPI_DECLARE(int, Keyval_create,
                  (MPI_Copy_function * copy_fn, MPI_Delete_function *delete_fn, int *keyval,
                   void *extra_state));
SKIFF_MPI_DECLARE(int, Keyval_free, (int *keyval));
SKIFF_MPI_DECLARE(int, Errhandler_create,
                  (MPI_Comm_errhandler_function * comm_errhandler_fn, MPI_Errhandler *errhandler));
SKIFF_MPI_DECLARE(int, Errhandler_set, (MPI_Comm comm, MPI_Errhandler errhandler));
SKIFF_MPI_DECLARE(int, Errhandler_get, (MPI_Comm comm, MPI_Errhandler *errhandler));
SKIFF_MPI_DECLARE(int, Type_hvector,
                  (int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
                   MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_hindexed,
                  (int count, int blocklengths[], MPI_Aint displacements[], MPI_Datatype oldtype,
                   MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_struct,
                  (int count, int blocklengths[], MPI_Aint displacements[], MPI_Datatype types[],
                   MPI_Datatype *newtype));
SKIFF_MPI_DECLARE(int, Type_extent, (MPI_Datatype datatype, MPI_Aint *extent));
SKIFF_MPI_DECLARE(int, Type_lb, (MPI_Datatype datatype, MPI_Aint *displacement));
SKIFF_MPI_DECLARE(int, Type_ub, (MPI_Datatype datatype, MPI_Aint *displacement));

/* The tool interface, which has no variables */
SKIFF_MPI_DECLARE(int, T_init_thread, (int required, int *provided));
SKIFF_MPI_DECLARE(int, T_finalize, (void));
SKIFF_MPI_DECLARE(int, T_cvar_get_num, (int *number));
SKIFF_MPI_DECLARE(int, T_cvar_get_index, (const char *name, int *index));
SKIFF_MPI_DECLARE(int, T_pvar_get_num, (int *number));
SKIFF_MPI_DECLARE(int, T_pvar_get_index, (const char *name, int var_class, int *index));
SKIFF_MPI_DECLARE(int, T_category_get_num, (int *number));

/* Handles as integers */
#define SKIFF_MPI_DECLARE_CONVERSIONS(name, type)                                                  \
    SKIFF_MPI_DECLARE(MPI_Fint, name##_c2f, (type handle));                                        \
    SKIFF_MPI_DECLARE(type, name##_f2c, (MPI_Fint handle));                                        \
    SKIFF_MPI_DECLARE(int, name##_toint, (type handle));                                           \
    SKIFF_MPI_DECLARE(type, name##_fromint, (int handle))

SKIFF_MPI_DECLARE_CONVERSIONS(Comm, MPI_Comm);
SKIFF_MPI_DECLARE_CONVERSIONS(Errhandler, MPI_Errhandler);
SKIFF_MPI_DECLARE_CONVERSIONS(File, MPI_File);
SKIFF_MPI_DECLARE_CONVERSIONS(Group, MPI_Group);
SKIFF_MPI_DECLARE_CONVERSIONS(Info, MPI_Info);
SKIFF_MPI_DECLARE_CONVERSIONS(Message, MPI_Message);
SKIFF_MPI_DECLARE_CONVERSIONS(Op, MPI_Op);
SKIFF_MPI_DECLARE_CONVERSIONS(Request, MPI_Request);
SKIFF_MPI_DECLARE_CONVERSIONS(Session, MPI_Session);
SKIFF_MPI_DECLARE_CONVERSIONS(Type, MPI_Datatype);
SKIFF_MPI_DECLARE_CONVERSIONS(Win, MPI_Win);
