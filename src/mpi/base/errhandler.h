/* Users' error handlers. One keeps its handle for as long as an object or the user has it. */
#ifndef SKIFF_MPI_ERRHANDLER_H
#define SKIFF_MPI_ERRHANDLER_H

#include "error.h"

/* The kinds of object that a handler can be made for, with the numbers of MPICH's C++ library. */
enum skiff_errhandler_kind {
    SKIFF_ERRHANDLER_COMM = 0,
    SKIFF_ERRHANDLER_WIN = 2
};

/*
 * MPICH's libraries for Fortran and C++ wrap a handler in the first. Before 4.3, C++ has a proxy.
 */
typedef void skiff_errhandler_closure_t(int owner, int code, void *state);
typedef void skiff_errhandler_proxy_t(int kind, int *owner, int *code,
                                      MPI_Comm_errhandler_function *function);

/* It has a function or a closure. */
typedef struct {
    enum skiff_errhandler_kind kind;
    MPI_Comm_errhandler_function *function;
    skiff_errhandler_closure_t *closure;
    void *state;
    void (*destructor)(void *state); /* may be NULL */
    bool is_cxx;
} skiff_errhandler_t;

int skiff_errhandler_create(skiff_errhandler_t callback, MPI_Errhandler *handle);
int skiff_errhandler_free(MPI_Errhandler *handle);

/* Makes it the handler of an object of that kind, which keeps its own in *slot. */
int skiff_errhandler_assign(MPI_Errhandler *slot, MPI_Errhandler handle,
                            enum skiff_errhandler_kind kind);

/* The rest do nothing for a predefined one. The first returns the handle. */
MPI_Errhandler skiff_errhandler_hold(MPI_Errhandler handle);
void skiff_errhandler_release(MPI_Errhandler handle);
void skiff_errhandler_set_cxx_proxy(MPI_Errhandler handle, skiff_errhandler_proxy_t *proxy);

/*
 * Returns what the call that has failed is to return. That is the code, but MPI_SUCCESS after a C++
 * handler, because MPICH's C++ library raises any error again that comes back to it.
 */
int skiff_errhandler_call(MPI_Errhandler handle, int owner, int code);

static inline bool skiff_errhandler_is_fatal(MPI_Errhandler handle)
{
    return handle == MPI_ERRORS_ARE_FATAL || handle == MPI_ERRORS_ABORT;
}

#endif
