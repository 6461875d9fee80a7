/*
 * The functions beyond the standard that MPICH's libraries for Fortran and C++ call. MPICH fixes
 * their names and parameters, and mpi.h does not declare them.
 */
#include "api.h"
#include "attributes.h"
#include "mpi/base/errhandler.h"
#include "mpi/datatype/op.h"
#include "mpi/request/generalized.h"

#include <dlfcn.h>
#include <string.h>

typedef void destructor_t(void *state);

static int comm_return(int error, MPI_Comm comm, const char *function)
{
    return error == MPI_SUCCESS ? MPI_SUCCESS : skiff_raise(error, comm, function);
}

static int win_return(int error, MPI_Win win, const char *function)
{
    return error == MPI_SUCCESS ? MPI_SUCCESS : skiff_raise_on_win(error, win, function);
}

/* Both libraries wrap their handlers alike, so only the wrapper's file tells the language. */
static bool is_in_cxx_library(skiff_errhandler_closure_t *closure)
{
    Dl_info where;

    return dladdr((void *)closure, &where) != 0 &&
           (strstr(where.dli_fname, "libmpicxx.") != NULL ||
            strstr(where.dli_fname, "libmpichcxx.") != NULL);
}

static int errhandler_create(enum skiff_errhandler_kind kind, skiff_errhandler_closure_t *closure,
                             destructor_t *destructor, void *state, MPI_Errhandler *handle)
{
    skiff_errhandler_t callback = {kind,  NULL,       closure,
                                   state, destructor, is_in_cxx_library(closure)};

    if (closure == NULL || handle == NULL) {
        return skiff_null_argument(closure == NULL ? "errhandler_fn" : "errhandler");
    }
    return skiff_errhandler_create(callback, handle);
}

static int op_create(skiff_op_closure_t *closure, destructor_t *destructor, bool commutes,
                     void *state, MPI_Op *handle)
{
    skiff_op_t op = {
        .closure = closure, .state = state, .convention = SKIFF_OP_CLOSURE, .commutes = commutes};

    if (closure == NULL || handle == NULL) {
        return skiff_null_argument(closure == NULL ? "user_fn" : "op");
    }
    return skiff_op_create(op, destructor, handle);
}

#pragma GCC visibility push(default)

int MPII_Comm_set_attr(MPI_Comm handle, int keyval, void *value, enum skiff_value_form form)
{
    SKIFF_LOCK_SCOPE;
    skiff_comm_t *comm = skiff_comm_find(handle);
    int error = comm == NULL ? skiff_comm_invalid(handle)
                             : skiff_attribute_set(&skiff_comm_keys, &comm->attributes, handle,
                                                   keyval, value, form);

    return comm_return(error, handle, "MPI_Comm_set_attr");
}

int MPII_Comm_get_attr(MPI_Comm handle, int keyval, void **value, int *flag,
                       enum skiff_value_form form)
{
    SKIFF_LOCK_SCOPE;
    skiff_comm_t *comm = skiff_comm_find(handle);
    int error = comm == NULL ? skiff_comm_invalid(handle)
                             : skiff_comm_get_attribute(comm, keyval, value, flag, form);

    return comm_return(error, handle, "MPI_Comm_get_attr");
}

int MPII_Type_set_attr(MPI_Datatype handle, int keyval, void *value, enum skiff_value_form form)
{
    SKIFF_LOCK_SCOPE;
    skiff_type_t *type = skiff_type_find(handle);
    int error = type == NULL ? skiff_type_invalid(handle)
                             : skiff_attribute_set(&skiff_type_keys, &type->attributes, handle,
                                                   keyval, value, form);

    return comm_return(error, MPI_COMM_SELF, "MPI_Type_set_attr");
}

int MPII_Type_get_attr(MPI_Datatype handle, int keyval, void **value, int *flag,
                       enum skiff_value_form form)
{
    SKIFF_LOCK_SCOPE;
    skiff_type_t *type = skiff_type_find(handle);
    int error = type == NULL ? skiff_type_invalid(handle)
                             : skiff_attribute_get(&skiff_type_keys, &type->attributes, keyval,
                                                   value, flag, form);

    return comm_return(error, MPI_COMM_SELF, "MPI_Type_get_attr");
}

int MPII_Win_set_attr(MPI_Win handle, int keyval, void *value, enum skiff_value_form form)
{
    SKIFF_LOCK_SCOPE;
    skiff_win_t *win = skiff_win_find(handle);
    int error = win == NULL ? skiff_win_invalid(handle)
                            : skiff_attribute_set(&skiff_win_keys, &win->attributes, handle, keyval,
                                                  value, form);

    return win_return(error, handle, "MPI_Win_set_attr");
}

int MPII_Win_get_attr(MPI_Win handle, int keyval, void **value, int *flag,
                      enum skiff_value_form form)
{
    SKIFF_LOCK_SCOPE;
    skiff_win_t *win = skiff_win_find(handle);
    int error = win == NULL ? skiff_win_invalid(handle)
                            : skiff_win_get_attribute(win, keyval, value, flag, form);

    return win_return(error, handle, "MPI_Win_get_attr");
}

/*
 * Each of these four follows the standard call that has made the object, even if that has failed.
 */
void MPII_Keyval_set_proxy(int keyval, skiff_copy_proxy_t *copy, skiff_delete_proxy_t *delete_fn)
{
    SKIFF_LOCK_SCOPE;

    skiff_key_set_proxies(keyval, copy, delete_fn);
}

void MPII_Grequest_set_lang_f77(MPI_Request request)
{
    SKIFF_LOCK_SCOPE;

    skiff_generalized_set_fortran(request);
}

void MPII_Op_set_cxx(MPI_Op op, skiff_op_proxy_t *proxy)
{
    SKIFF_LOCK_SCOPE;

    skiff_op_set_proxy(op, proxy);
}

void MPII_Errhandler_set_cxx(MPI_Errhandler errhandler, skiff_errhandler_proxy_t *proxy)
{
    SKIFF_LOCK_SCOPE;

    skiff_errhandler_set_cxx_proxy(errhandler, proxy);
}

int PMPIX_Op_create_x(skiff_op_closure_t *user_fn, destructor_t *destructor, int commute,
                      void *state, MPI_Op *op)
{
    SKIFF_LOCK_SCOPE;
    int error = op_create(user_fn, destructor, commute != 0, state, op);

    return comm_return(error, MPI_COMM_SELF, "MPIX_Op_create_x");
}

int PMPIX_Comm_create_errhandler_x(skiff_errhandler_closure_t *errhandler_fn,
                                   destructor_t *destructor, void *state,
                                   MPI_Errhandler *errhandler)
{
    SKIFF_LOCK_SCOPE;
    int error =
        errhandler_create(SKIFF_ERRHANDLER_COMM, errhandler_fn, destructor, state, errhandler);

    return comm_return(error, MPI_COMM_SELF, "MPIX_Comm_create_errhandler_x");
}

int PMPIX_Win_create_errhandler_x(skiff_errhandler_closure_t *errhandler_fn,
                                  destructor_t *destructor, void *state, MPI_Errhandler *errhandler)
{
    SKIFF_LOCK_SCOPE;
    int error =
        errhandler_create(SKIFF_ERRHANDLER_WIN, errhandler_fn, destructor, state, errhandler);

    return comm_return(error, MPI_COMM_SELF, "MPIX_Win_create_errhandler_x");
}

/* MPICH 4.0's names for three functions that MPI 4.1 has since adopted. */
int PMPIX_Delete_error_class(int errorclass)
{
    return PMPI_Remove_error_class(errorclass);
}

int PMPIX_Delete_error_code(int errorcode)
{
    return PMPI_Remove_error_code(errorcode);
}

int PMPIX_Delete_error_string(int errorcode)
{
    return PMPI_Remove_error_string(errorcode);
}

/* The names without the P are weak, so that a profiling tool can replace them. */
__typeof__(PMPIX_Op_create_x) MPIX_Op_create_x __attribute__((weak, alias("PMPIX_Op_create_x")));
__typeof__(PMPIX_Comm_create_errhandler_x) MPIX_Comm_create_errhandler_x
    __attribute__((weak, alias("PMPIX_Comm_create_errhandler_x")));
__typeof__(PMPIX_Win_create_errhandler_x) MPIX_Win_create_errhandler_x
    __attribute__((weak, alias("PMPIX_Win_create_errhandler_x")));
int MPIX_Delete_error_class(int) __attribute__((weak, alias("PMPIX_Delete_error_class")));
int MPIX_Delete_error_code(int) __attribute__((weak, alias("PMPIX_Delete_error_code")));
int MPIX_Delete_error_string(int) __attribute__((weak, alias("PMPIX_Delete_error_string")));

#pragma GCC visibility pop
