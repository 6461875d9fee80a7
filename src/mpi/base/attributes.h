/* Attributes of communicators, datatypes and windows, and their keys. Callbacks may call MPI. */
#ifndef SKIFF_MPI_ATTRIBUTES_H
#define SKIFF_MPI_ATTRIBUTES_H

#include "handles.h"

/* An object has a list of them, newest first. Below, owner is that object's handle. */
typedef struct skiff_attribute skiff_attribute_t;

/*
 * What a caller gives or wants as a value, with MPICH's numbers. C has a pointer. Fortran has an
 * integer, which travels in a pointer's place. C reads Fortran's value as a pointer to that
 * integer, and Fortran reads C's as an address.
 */
enum skiff_value_form {
    SKIFF_VALUE_POINTER = 0,
    SKIFF_VALUE_AINT = 1,
    SKIFF_VALUE_INT = 3
};

/* MPICH's libraries for Fortran and C++ call the callbacks of their keys through these. */
typedef int skiff_copy_proxy_t(MPI_Copy_function *copy, int owner, int keyval, void *extra,
                               enum skiff_value_form form, void *value, void **copied, int *flag);
typedef int skiff_delete_proxy_t(MPI_Delete_function *delete_fn, int owner, int keyval,
                                 enum skiff_value_form form, void *value, void *extra);

/* The keys of each kind of object. */
extern skiff_handles_t skiff_comm_keys;
extern skiff_handles_t skiff_type_keys;
extern skiff_handles_t skiff_win_keys;

int skiff_key_create(skiff_handles_t *keys, MPI_Copy_function *copy, MPI_Delete_function *delete_fn,
                     int *keyval, void *extra);
int skiff_key_free(const skiff_handles_t *keys, int *keyval);

/* For a key of any kind. It ignores a number that is no key. */
void skiff_key_set_proxies(int keyval, skiff_copy_proxy_t *copy, skiff_delete_proxy_t *delete_fn);

int skiff_attribute_set(const skiff_handles_t *keys, skiff_attribute_t **list, int owner,
                        int keyval, void *value, enum skiff_value_form form);
int skiff_attribute_get(const skiff_handles_t *keys, skiff_attribute_t **list, int keyval,
                        void **value, int *flag, enum skiff_value_form form);
int skiff_attribute_delete(const skiff_handles_t *keys, skiff_attribute_t **list, int owner,
                           int keyval);

int skiff_attributes_copy(skiff_attribute_t *const *list, int owner, skiff_attribute_t **copies);

/* Stops at a callback that fails, and leaves that attribute. */
int skiff_attributes_clear(skiff_attribute_t **list, int owner);

/* Calls no callback. */
void skiff_attributes_drop(skiff_attribute_t **list);

#endif
