/*
 * Part of mpi.h: the functions that Skiff leaves out. The library defines each from this list, and
 * each fails with MPI_ERR_UNSUPPORTED_OPERATION. A parameter named comm gets the error.
 */
/* NOLINTBEGIN(misc-unused-parameters) */
SKIFF_MPI_ABSENT(Abi_get_fortran_booleans,
                 (int logical_size, void *logical_true, void *logical_false, int *is_set));
SKIFF_MPI_ABSENT(Abi_get_fortran_info, (MPI_Info * info));
SKIFF_MPI_ABSENT(Abi_get_info, (MPI_Info * info));
SKIFF_MPI_ABSENT(Abi_get_version, (int *abi_major, int *abi_minor));
SKIFF_MPI_ABSENT(Abi_set_fortran_booleans,
                 (int logical_size, void *logical_true, void *logical_false));
SKIFF_MPI_ABSENT(Abi_set_fortran_info, (MPI_Info info));
SKIFF_MPI_ABSENT(Close_port, (const char *port_name));
SKIFF_MPI_ABSENT(Comm_accept, (const char *port_name, MPI_Info info, int root, MPI_Comm comm,
                               MPI_Comm *newcomm));
SKIFF_MPI_ABSENT(Comm_connect, (const char *port_name, MPI_Info info, int root, MPI_Comm comm,
                                MPI_Comm *newcomm));
SKIFF_MPI_ABSENT(Comm_create_from_group, (MPI_Group group, const char *stringtag, MPI_Info info,
                                          MPI_Errhandler errhandler, MPI_Comm *newcomm));
SKIFF_MPI_ABSENT(Comm_join, (int fd, MPI_Comm *intercomm));
SKIFF_MPI_ABSENT(Comm_spawn, (const char *command, char *argv[], int maxprocs, MPI_Info info,
                              int root, MPI_Comm comm, MPI_Comm *intercomm, int errcodes[]));
SKIFF_MPI_ABSENT(Comm_spawn_multiple, (int count, char *commands[], char **argv[],
                                       const int maxprocs[], const MPI_Info info[], int root,
                                       MPI_Comm comm, MPI_Comm *intercomm, int errcodes[]));
SKIFF_MPI_ABSENT(File_call_errhandler, (MPI_File fh, int errorcode));
SKIFF_MPI_ABSENT(File_close, (MPI_File * fh));
SKIFF_MPI_ABSENT(File_create_errhandler,
                 (MPI_File_errhandler_function * file_errhandler_fn, MPI_Errhandler *errhandler));
SKIFF_MPI_ABSENT(File_delete, (const char *filename, MPI_Info info));
SKIFF_MPI_ABSENT(File_get_amode, (MPI_File fh, int *amode));
SKIFF_MPI_ABSENT(File_get_atomicity, (MPI_File fh, int *flag));
SKIFF_MPI_ABSENT(File_get_byte_offset, (MPI_File fh, MPI_Offset offset, MPI_Offset *disp));
SKIFF_MPI_ABSENT(File_get_errhandler, (MPI_File file, MPI_Errhandler *errhandler));
SKIFF_MPI_ABSENT(File_get_group, (MPI_File fh, MPI_Group *group));
SKIFF_MPI_ABSENT(File_get_info, (MPI_File fh, MPI_Info *info_used));
SKIFF_MPI_ABSENT(File_get_position, (MPI_File fh, MPI_Offset *offset));
SKIFF_MPI_ABSENT(File_get_position_shared, (MPI_File fh, MPI_Offset *offset));
SKIFF_MPI_ABSENT(File_get_size, (MPI_File fh, MPI_Offset *size));
SKIFF_MPI_ABSENT(File_get_type_extent, (MPI_File fh, MPI_Datatype datatype, MPI_Aint *extent));
SKIFF_MPI_ABSENT(File_get_type_extent_c, (MPI_File fh, MPI_Datatype datatype, MPI_Count *extent));
SKIFF_MPI_ABSENT(File_get_view, (MPI_File fh, MPI_Offset *disp, MPI_Datatype *etype,
                                 MPI_Datatype *filetype, char *datarep));
SKIFF_MPI_ABSENT(File_iread,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iread_all,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iread_all_c, (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                                    MPI_Request *request));
SKIFF_MPI_ABSENT(File_iread_at, (MPI_File fh, MPI_Offset offset, void *buf, int count,
                                 MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iread_at_all, (MPI_File fh, MPI_Offset offset, void *buf, int count,
                                     MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iread_at_all_c, (MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                                       MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iread_at_c, (MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                                   MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iread_c, (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                                MPI_Request *request));
SKIFF_MPI_ABSENT(File_iread_shared,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iread_shared_c, (MPI_File fh, void *buf, MPI_Count count,
                                       MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iwrite, (MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
                               MPI_Request *request));
SKIFF_MPI_ABSENT(File_iwrite_all, (MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
                                   MPI_Request *request));
SKIFF_MPI_ABSENT(File_iwrite_all_c, (MPI_File fh, const void *buf, MPI_Count count,
                                     MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iwrite_at, (MPI_File fh, MPI_Offset offset, const void *buf, int count,
                                  MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iwrite_at_all, (MPI_File fh, MPI_Offset offset, const void *buf, int count,
                                      MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iwrite_at_all_c,
                 (MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                  MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iwrite_at_c, (MPI_File fh, MPI_Offset offset, const void *buf,
                                    MPI_Count count, MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iwrite_c, (MPI_File fh, const void *buf, MPI_Count count,
                                 MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iwrite_shared, (MPI_File fh, const void *buf, int count,
                                      MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_iwrite_shared_c, (MPI_File fh, const void *buf, MPI_Count count,
                                        MPI_Datatype datatype, MPI_Request *request));
SKIFF_MPI_ABSENT(File_open,
                 (MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh));
SKIFF_MPI_ABSENT(File_preallocate, (MPI_File fh, MPI_Offset size));
SKIFF_MPI_ABSENT(File_read,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_read_all,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_read_all_begin, (MPI_File fh, void *buf, int count, MPI_Datatype datatype));
SKIFF_MPI_ABSENT(File_read_all_begin_c,
                 (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype));
SKIFF_MPI_ABSENT(File_read_all_c, (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                                   MPI_Status *status));
SKIFF_MPI_ABSENT(File_read_all_end, (MPI_File fh, void *buf, MPI_Status *status));
SKIFF_MPI_ABSENT(File_read_at, (MPI_File fh, MPI_Offset offset, void *buf, int count,
                                MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_read_at_all, (MPI_File fh, MPI_Offset offset, void *buf, int count,
                                    MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_read_at_all_begin,
                 (MPI_File fh, MPI_Offset offset, void *buf, int count, MPI_Datatype datatype));
SKIFF_MPI_ABSENT(File_read_at_all_begin_c, (MPI_File fh, MPI_Offset offset, void *buf,
                                            MPI_Count count, MPI_Datatype datatype));
SKIFF_MPI_ABSENT(File_read_at_all_c, (MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                                      MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_read_at_all_end, (MPI_File fh, void *buf, MPI_Status *status));
SKIFF_MPI_ABSENT(File_read_at_c, (MPI_File fh, MPI_Offset offset, void *buf, MPI_Count count,
                                  MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_read_c, (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype,
                               MPI_Status *status));
SKIFF_MPI_ABSENT(File_read_ordered,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_read_ordered_begin,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype));
SKIFF_MPI_ABSENT(File_read_ordered_begin_c,
                 (MPI_File fh, void *buf, MPI_Count count, MPI_Datatype datatype));
SKIFF_MPI_ABSENT(File_read_ordered_c, (MPI_File fh, void *buf, MPI_Count count,
                                       MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_read_ordered_end, (MPI_File fh, void *buf, MPI_Status *status));
SKIFF_MPI_ABSENT(File_read_shared,
                 (MPI_File fh, void *buf, int count, MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_read_shared_c, (MPI_File fh, void *buf, MPI_Count count,
                                      MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_seek, (MPI_File fh, MPI_Offset offset, int whence));
SKIFF_MPI_ABSENT(File_seek_shared, (MPI_File fh, MPI_Offset offset, int whence));
SKIFF_MPI_ABSENT(File_set_atomicity, (MPI_File fh, int flag));
SKIFF_MPI_ABSENT(File_set_errhandler, (MPI_File file, MPI_Errhandler errhandler));
SKIFF_MPI_ABSENT(File_set_info, (MPI_File fh, MPI_Info info));
SKIFF_MPI_ABSENT(File_set_size, (MPI_File fh, MPI_Offset size));
SKIFF_MPI_ABSENT(File_set_view, (MPI_File fh, MPI_Offset disp, MPI_Datatype etype,
                                 MPI_Datatype filetype, const char *datarep, MPI_Info info));
SKIFF_MPI_ABSENT(File_sync, (MPI_File fh));
SKIFF_MPI_ABSENT(File_write, (MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
                              MPI_Status *status));
SKIFF_MPI_ABSENT(File_write_all, (MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
                                  MPI_Status *status));
SKIFF_MPI_ABSENT(File_write_all_begin,
                 (MPI_File fh, const void *buf, int count, MPI_Datatype datatype));
SKIFF_MPI_ABSENT(File_write_all_begin_c,
                 (MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype));
SKIFF_MPI_ABSENT(File_write_all_c, (MPI_File fh, const void *buf, MPI_Count count,
                                    MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_write_all_end, (MPI_File fh, const void *buf, MPI_Status *status));
SKIFF_MPI_ABSENT(File_write_at, (MPI_File fh, MPI_Offset offset, const void *buf, int count,
                                 MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_write_at_all, (MPI_File fh, MPI_Offset offset, const void *buf, int count,
                                     MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_write_at_all_begin, (MPI_File fh, MPI_Offset offset, const void *buf,
                                           int count, MPI_Datatype datatype));
SKIFF_MPI_ABSENT(File_write_at_all_begin_c, (MPI_File fh, MPI_Offset offset, const void *buf,
                                             MPI_Count count, MPI_Datatype datatype));
SKIFF_MPI_ABSENT(File_write_at_all_c, (MPI_File fh, MPI_Offset offset, const void *buf,
                                       MPI_Count count, MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_write_at_all_end, (MPI_File fh, const void *buf, MPI_Status *status));
SKIFF_MPI_ABSENT(File_write_at_c, (MPI_File fh, MPI_Offset offset, const void *buf, MPI_Count count,
                                   MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_write_c, (MPI_File fh, const void *buf, MPI_Count count,
                                MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_write_ordered, (MPI_File fh, const void *buf, int count,
                                      MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_write_ordered_begin,
                 (MPI_File fh, const void *buf, int count, MPI_Datatype datatype));
SKIFF_MPI_ABSENT(File_write_ordered_begin_c,
                 (MPI_File fh, const void *buf, MPI_Count count, MPI_Datatype datatype));
SKIFF_MPI_ABSENT(File_write_ordered_c, (MPI_File fh, const void *buf, MPI_Count count,
                                        MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(File_write_ordered_end, (MPI_File fh, const void *buf, MPI_Status *status));
SKIFF_MPI_ABSENT(File_write_shared, (MPI_File fh, const void *buf, int count, MPI_Datatype datatype,
                                     MPI_Status *status));
SKIFF_MPI_ABSENT(File_write_shared_c, (MPI_File fh, const void *buf, MPI_Count count,
                                       MPI_Datatype datatype, MPI_Status *status));
SKIFF_MPI_ABSENT(Group_from_session_pset,
                 (MPI_Session session, const char *pset_name, MPI_Group *newgroup));
SKIFF_MPI_ABSENT(Intercomm_create_from_groups,
                 (MPI_Group local_group, int local_leader, MPI_Group remote_group,
                  int remote_leader, const char *stringtag, MPI_Info info,
                  MPI_Errhandler errhandler, MPI_Comm *newintercomm));
SKIFF_MPI_ABSENT(Lookup_name, (const char *service_name, MPI_Info info, char *port_name));
SKIFF_MPI_ABSENT(Open_port, (MPI_Info info, char *port_name));
SKIFF_MPI_ABSENT(Pack_external,
                 (const char *datarep, const void *inbuf, int incount, MPI_Datatype datatype,
                  void *outbuf, MPI_Aint outsize, MPI_Aint *position));
SKIFF_MPI_ABSENT(Pack_external_c,
                 (const char *datarep, const void *inbuf, MPI_Count incount, MPI_Datatype datatype,
                  void *outbuf, MPI_Count outsize, MPI_Count *position));
SKIFF_MPI_ABSENT(Pack_external_size,
                 (const char *datarep, int incount, MPI_Datatype datatype, MPI_Aint *size));
SKIFF_MPI_ABSENT(Pack_external_size_c,
                 (const char *datarep, MPI_Count incount, MPI_Datatype datatype, MPI_Count *size));
SKIFF_MPI_ABSENT(Parrived, (MPI_Request request, int partition, int *flag));
SKIFF_MPI_ABSENT(Pready, (int partition, MPI_Request request));
SKIFF_MPI_ABSENT(Pready_list, (int length, const int partitions[], MPI_Request request));
SKIFF_MPI_ABSENT(Pready_range, (int partition_low, int partition_high, MPI_Request request));
SKIFF_MPI_ABSENT(Precv_init,
                 (void *buf, int partitions, MPI_Count count, MPI_Datatype datatype, int dest,
                  int tag, MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_ABSENT(Psend_init,
                 (const void *buf, int partitions, MPI_Count count, MPI_Datatype datatype, int dest,
                  int tag, MPI_Comm comm, MPI_Info info, MPI_Request *request));
SKIFF_MPI_ABSENT(Publish_name, (const char *service_name, MPI_Info info, const char *port_name));
SKIFF_MPI_ABSENT(Register_datarep,
                 (const char *datarep, MPI_Datarep_conversion_function *read_conversion_fn,
                  MPI_Datarep_conversion_function *write_conversion_fn,
                  MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state));
SKIFF_MPI_ABSENT(Register_datarep_c,
                 (const char *datarep, MPI_Datarep_conversion_function_c *read_conversion_fn,
                  MPI_Datarep_conversion_function_c *write_conversion_fn,
                  MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state));
SKIFF_MPI_ABSENT(Session_attach_buffer, (MPI_Session session, void *buffer, int size));
SKIFF_MPI_ABSENT(Session_attach_buffer_c, (MPI_Session session, void *buffer, MPI_Count size));
SKIFF_MPI_ABSENT(Session_call_errhandler, (MPI_Session session, int errorcode));
SKIFF_MPI_ABSENT(Session_create_errhandler,
                 (MPI_Session_errhandler_function * session_errhandler_fn,
                  MPI_Errhandler *errhandler));
SKIFF_MPI_ABSENT(Session_detach_buffer, (MPI_Session session, void *buffer_addr, int *size));
SKIFF_MPI_ABSENT(Session_detach_buffer_c,
                 (MPI_Session session, void *buffer_addr, MPI_Count *size));
SKIFF_MPI_ABSENT(Session_finalize, (MPI_Session * session));
SKIFF_MPI_ABSENT(Session_flush_buffer, (MPI_Session session));
SKIFF_MPI_ABSENT(Session_get_errhandler, (MPI_Session session, MPI_Errhandler *errhandler));
SKIFF_MPI_ABSENT(Session_get_info, (MPI_Session session, MPI_Info *info_used));
SKIFF_MPI_ABSENT(Session_get_nth_pset,
                 (MPI_Session session, MPI_Info info, int n, int *pset_len, char *pset_name));
SKIFF_MPI_ABSENT(Session_get_num_psets, (MPI_Session session, MPI_Info info, int *npset_names));
SKIFF_MPI_ABSENT(Session_get_pset_info,
                 (MPI_Session session, const char *pset_name, MPI_Info *info));
SKIFF_MPI_ABSENT(Session_iflush_buffer, (MPI_Session session, MPI_Request *request));
SKIFF_MPI_ABSENT(Session_init, (MPI_Info info, MPI_Errhandler errhandler, MPI_Session *session));
SKIFF_MPI_ABSENT(Session_set_errhandler, (MPI_Session session, MPI_Errhandler errhandler));
SKIFF_MPI_ABSENT(T_category_changed, (int *update_number));
SKIFF_MPI_ABSENT(T_category_get_categories, (int cat_index, int len, int indices[]));
SKIFF_MPI_ABSENT(T_category_get_cvars, (int cat_index, int len, int indices[]));
SKIFF_MPI_ABSENT(T_category_get_events, (int cat_index, int len, int indices[]));
SKIFF_MPI_ABSENT(T_category_get_index, (const char *name, int *cat_index));
SKIFF_MPI_ABSENT(T_category_get_info,
                 (int cat_index, char *name, int *name_len, char *desc, int *desc_len,
                  int *num_cvars, int *num_pvars, int *num_categories));
SKIFF_MPI_ABSENT(T_category_get_num_events, (int cat_index, int *num_events));
SKIFF_MPI_ABSENT(T_category_get_pvars, (int cat_index, int len, int indices[]));
SKIFF_MPI_ABSENT(T_cvar_get_info,
                 (int cvar_index, char *name, int *name_len, int *verbosity, MPI_Datatype *datatype,
                  MPI_T_enum *enumtype, char *desc, int *desc_len, int *bind, int *scope));
SKIFF_MPI_ABSENT(T_cvar_handle_alloc,
                 (int cvar_index, void *obj_handle, MPI_T_cvar_handle *handle, int *count));
SKIFF_MPI_ABSENT(T_cvar_handle_free, (MPI_T_cvar_handle * handle));
SKIFF_MPI_ABSENT(T_cvar_read, (MPI_T_cvar_handle handle, void *buf));
SKIFF_MPI_ABSENT(T_cvar_write, (MPI_T_cvar_handle handle, const void *buf));
SKIFF_MPI_ABSENT(T_enum_get_info, (MPI_T_enum enumtype, int *num, char *name, int *name_len));
SKIFF_MPI_ABSENT(T_enum_get_item,
                 (MPI_T_enum enumtype, int index, int *value, char *name, int *name_len));
SKIFF_MPI_ABSENT(T_event_callback_get_info, (MPI_T_event_registration event_registration,
                                             MPI_T_cb_safety cb_safety, MPI_Info *info_used));
SKIFF_MPI_ABSENT(T_event_callback_set_info, (MPI_T_event_registration event_registration,
                                             MPI_T_cb_safety cb_safety, MPI_Info info));
SKIFF_MPI_ABSENT(T_event_copy, (MPI_T_event_instance event_instance, void *buffer));
SKIFF_MPI_ABSENT(T_event_get_index, (const char *name, int *event_index));
SKIFF_MPI_ABSENT(T_event_get_info,
                 (int event_index, char *name, int *name_len, int *verbosity,
                  MPI_Datatype datatypes[], MPI_Aint displacements[], int *num_elements,
                  MPI_T_enum *enumtype, MPI_Info *info, char *desc, int *desc_len, int *bind));
SKIFF_MPI_ABSENT(T_event_get_num, (int *num_events));
SKIFF_MPI_ABSENT(T_event_get_source, (MPI_T_event_instance event_instance, int *source_index));
SKIFF_MPI_ABSENT(T_event_get_timestamp,
                 (MPI_T_event_instance event_instance, MPI_Count *event_timestamp));
SKIFF_MPI_ABSENT(T_event_handle_alloc, (int event_index, void *obj_handle, MPI_Info info,
                                        MPI_T_event_registration *event_registration));
SKIFF_MPI_ABSENT(T_event_handle_free, (MPI_T_event_registration event_registration, void *user_data,
                                       MPI_T_event_free_cb_function free_cb_function));
SKIFF_MPI_ABSENT(T_event_handle_get_info,
                 (MPI_T_event_registration event_registration, MPI_Info *info_used));
SKIFF_MPI_ABSENT(T_event_handle_set_info,
                 (MPI_T_event_registration event_registration, MPI_Info info));
SKIFF_MPI_ABSENT(T_event_read,
                 (MPI_T_event_instance event_instance, int element_index, void *buffer));
SKIFF_MPI_ABSENT(T_event_register_callback,
                 (MPI_T_event_registration event_registration, MPI_T_cb_safety cb_safety,
                  MPI_Info info, void *user_data, MPI_T_event_cb_function event_cb_function));
SKIFF_MPI_ABSENT(T_event_set_dropped_handler,
                 (MPI_T_event_registration event_registration,
                  MPI_T_event_dropped_cb_function dropped_cb_function));
SKIFF_MPI_ABSENT(T_pvar_get_info,
                 (int pvar_index, char *name, int *name_len, int *verbosity, int *var_class,
                  MPI_Datatype *datatype, MPI_T_enum *enumtype, char *desc, int *desc_len,
                  int *bind, int *readonly, int *continuous, int *atomic));
SKIFF_MPI_ABSENT(T_pvar_handle_alloc, (MPI_T_pvar_session session, int pvar_index, void *obj_handle,
                                       MPI_T_pvar_handle *handle, int *count));
SKIFF_MPI_ABSENT(T_pvar_handle_free, (MPI_T_pvar_session session, MPI_T_pvar_handle *handle));
SKIFF_MPI_ABSENT(T_pvar_read, (MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf));
SKIFF_MPI_ABSENT(T_pvar_readreset,
                 (MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf));
SKIFF_MPI_ABSENT(T_pvar_reset, (MPI_T_pvar_session session, MPI_T_pvar_handle handle));
SKIFF_MPI_ABSENT(T_pvar_session_create, (MPI_T_pvar_session * session));
SKIFF_MPI_ABSENT(T_pvar_session_free, (MPI_T_pvar_session * session));
SKIFF_MPI_ABSENT(T_pvar_start, (MPI_T_pvar_session session, MPI_T_pvar_handle handle));
SKIFF_MPI_ABSENT(T_pvar_stop, (MPI_T_pvar_session session, MPI_T_pvar_handle handle));
SKIFF_MPI_ABSENT(T_pvar_write,
                 (MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *buf));
SKIFF_MPI_ABSENT(T_source_get_info,
                 (int source_index, char *name, int *name_len, char *desc, int *desc_len,
                  MPI_T_source_order *ordering, MPI_Count *ticks_per_second, MPI_Count *max_ticks,
                  MPI_Info *info));
SKIFF_MPI_ABSENT(T_source_get_num, (int *num_sources));
SKIFF_MPI_ABSENT(T_source_get_timestamp, (int source_index, MPI_Count *timestamp));
SKIFF_MPI_ABSENT(Unpack_external,
                 (const char datarep[], const void *inbuf, MPI_Aint insize, MPI_Aint *position,
                  void *outbuf, int outcount, MPI_Datatype datatype));
SKIFF_MPI_ABSENT(Unpack_external_c,
                 (const char datarep[], const void *inbuf, MPI_Count insize, MPI_Count *position,
                  void *outbuf, MPI_Count outcount, MPI_Datatype datatype));
SKIFF_MPI_ABSENT(Unpublish_name, (const char *service_name, MPI_Info info, const char *port_name));
/* NOLINTEND(misc-unused-parameters) */
