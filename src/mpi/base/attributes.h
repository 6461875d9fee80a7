/* Attributes of communicators and of datatypes, and their keys. The callbacks may call MPI. */
#ifndef SKIFF_MPI_ATTRIBUTES_H
#define SKIFF_MPI_ATTRIBUTES_H

#include "handles.h"

/* An object has a list of them, newest first. Below, owner is that object's handle. */
typedef struct skiff_attribute skiff_attribute_t;

/* The keys of each kind of object. */
extern skiff_handles_t skiff_comm_keys;
extern skiff_handles_t skiff_type_keys;

int skiff_key_create(skiff_handles_t *keys, MPI_Copy_function *copy, MPI_Delete_function *delete_fn,
                     int *keyval, void *extra);
int skiff_key_free(const skiff_handles_t *keys, int *keyval);

int skiff_attribute_set(const skiff_handles_t *keys, skiff_attribute_t **list, int owner,
                        int keyval, void *value);
int skiff_attribute_get(const skiff_handles_t *keys, skiff_attribute_t **list, int keyval,
                        void **value, int *flag);
int skiff_attribute_delete(const skiff_handles_t *keys, skiff_attribute_t **list, int owner,
                           int keyval);

int skiff_attributes_copy(skiff_attribute_t *const *list, int owner, skiff_attribute_t **copies);

/* Stops at a callback that fails, and leaves that attribute. */
int skiff_attributes_clear(skiff_attribute_t **list, int owner);

/* Calls no callback. */
void skiff_attributes_drop(skiff_attribute_t **list);

#endif
