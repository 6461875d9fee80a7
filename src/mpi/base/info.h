/* Info objects. They may be used before MPI_Init and after MPI_Finalize. */
#ifndef SKIFF_MPI_INFO_H
#define SKIFF_MPI_INFO_H

#include "error.h"

typedef struct skiff_info skiff_info_t;

/* Returns NULL for a handle that is no info object. The next function then gives the error. */
skiff_info_t *skiff_info_find(MPI_Info handle);
SKIFF_COLD int skiff_info_invalid(MPI_Info handle);

/* pairs is keys and values in turn, and ends with NULL. */
int skiff_info_create(const char *const *pairs, MPI_Info *handle);
int skiff_info_create_environment(MPI_Info *handle);
int skiff_info_dup(const skiff_info_t *info, MPI_Info *copy);
int skiff_info_free(MPI_Info *handle);

int skiff_info_set(skiff_info_t *info, const char *key, const char *value);
int skiff_info_delete(skiff_info_t *info, const char *key);

/* room counts the final null, and *length does not. A missing key sets only *flag. */
int skiff_info_read(const skiff_info_t *info, const char *key, char *value, MPI_Count room,
                    int *length, int *flag);
int skiff_info_count(const skiff_info_t *info);
int skiff_info_key(const skiff_info_t *info, int number, char *key);

/* The value of a hint, or NULL. info is NULL where the user has given MPI_INFO_NULL. */
const char *skiff_info_hint(const skiff_info_t *info, const char *key);

#endif
