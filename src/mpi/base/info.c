#include "info.h"

#include "handles.h"
#include "text.h"

#include <ucs/datastruct/list.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct skiff_info {
    ucs_list_link_t entries; /* oldest first */
};

typedef struct {
    ucs_list_link_t link;
    char *value;
    char key[]; /* and then the value */
} entry_t;

static skiff_handles_t infos = {.kind = 0x9c000000};

static entry_t *entry_find(const skiff_info_t *info, const char *key)
{
    entry_t *entry;

    ucs_list_for_each (entry, &info->entries, link) {
        if (strcmp(entry->key, key) == 0) {
            return entry;
        }
    }
    return NULL;
}

static void entry_remove(entry_t *entry)
{
    ucs_list_del(&entry->link);
    free(entry);
}

/* A key that is set again keeps its place. */
static int entry_set(skiff_info_t *info, const char *key, const char *value)
{
    entry_t *entry = malloc(sizeof(*entry) + strlen(key) + strlen(value) + 2);
    entry_t *old = entry_find(info, key);

    if (entry == NULL) {
        return skiff_out_of_memory();
    }
    entry->value = stpcpy(entry->key, key) + 1;
    stpcpy(entry->value, value);
    ucs_list_insert_before(old != NULL ? &old->link : &info->entries, &entry->link);
    if (old != NULL) {
        entry_remove(old);
    }
    return MPI_SUCCESS;
}

static void info_destroy(MPI_Info *handle)
{
    skiff_info_t *info = skiff_handle_find(&infos, *handle);
    entry_t *entry;
    entry_t *next;

    ucs_list_for_each_safe (entry, next, &info->entries, link) {
        free(entry);
    }
    free(info);
    skiff_handle_remove(&infos, *handle);
    *handle = MPI_INFO_NULL;
}

int skiff_info_create(const char *const *pairs, MPI_Info *handle)
{
    skiff_info_t *info;
    int error = skiff_handle_create(&infos, sizeof(*info), (void **)&info, handle);

    if (error != MPI_SUCCESS) {
        return error;
    }
    ucs_list_head_init(&info->entries);
    for (; *pairs != NULL && error == MPI_SUCCESS; pairs += 2) {
        error = entry_set(info, pairs[0], pairs[1]);
    }
    if (error != MPI_SUCCESS) {
        info_destroy(handle);
    }
    return error;
}

/* It has only what is known before MPI_Init too, so that the answer never changes. */
int skiff_info_create_environment(MPI_Info *handle)
{
    return skiff_info_create((const char *[]){"command", program_invocation_name, NULL}, handle);
}

skiff_info_t *skiff_info_find(MPI_Info handle)
{
    static MPI_Info environment = MPI_INFO_NULL;

    if (handle == MPI_INFO_ENV && environment == MPI_INFO_NULL) {
        skiff_info_create_environment(&environment);
    }
    return skiff_handle_find(&infos, handle == MPI_INFO_ENV ? environment : handle);
}

int skiff_info_invalid(MPI_Info handle)
{
    if (handle == MPI_INFO_ENV) {
        return skiff_out_of_memory();
    }
    return skiff_error(MPI_ERR_INFO, "0x%x is not an info object, or has been freed", handle);
}

const char *skiff_info_hint(const skiff_info_t *info, const char *key)
{
    const entry_t *entry = info != NULL ? entry_find(info, key) : NULL;

    return entry != NULL ? entry->value : NULL;
}

int skiff_info_dup(const skiff_info_t *info, MPI_Info *copy)
{
    const entry_t *entry;
    int error = skiff_info_create((const char *[]){NULL}, copy);

    if (error != MPI_SUCCESS) {
        return error;
    }
    ucs_list_for_each (entry, &info->entries, link) {
        error = entry_set(skiff_handle_find(&infos, *copy), entry->key, entry->value);
        if (error != MPI_SUCCESS) {
            info_destroy(copy);
            break;
        }
    }
    return error;
}

int skiff_info_free(MPI_Info *handle)
{
    if (*handle == MPI_INFO_ENV) {
        return skiff_error(MPI_ERR_INFO, "MPI_INFO_ENV cannot be freed");
    }
    if (skiff_info_find(*handle) == NULL) {
        return skiff_info_invalid(*handle);
    }
    info_destroy(handle);
    return MPI_SUCCESS;
}

static bool is_key(const char *key)
{
    return key != NULL && key[0] != '\0' && strlen(key) <= MPI_MAX_INFO_KEY;
}

static int key_invalid(void)
{
    return skiff_error(MPI_ERR_INFO_KEY, "a key has 1 to %d characters", MPI_MAX_INFO_KEY);
}

int skiff_info_set(skiff_info_t *info, const char *key, const char *value)
{
    if (!is_key(key)) {
        return key_invalid();
    }
    if (value == NULL || strlen(value) > MPI_MAX_INFO_VAL) {
        return skiff_error(MPI_ERR_INFO_VALUE, "a value has at most %d characters",
                           MPI_MAX_INFO_VAL);
    }
    return entry_set(info, key, value);
}

int skiff_info_delete(skiff_info_t *info, const char *key)
{
    entry_t *entry;

    if (!is_key(key)) {
        return key_invalid();
    }
    entry = entry_find(info, key);
    if (entry == NULL) {
        return skiff_error(MPI_ERR_INFO_NOKEY, "the key '%s' is not set", key);
    }
    entry_remove(entry);
    return MPI_SUCCESS;
}

int skiff_info_read(const skiff_info_t *info, const char *key, char *value, MPI_Count room,
                    int *length, int *flag)
{
    const entry_t *entry;

    if (!is_key(key)) {
        return key_invalid();
    }
    if (room < 0 || (room > 0 && value == NULL)) {
        return skiff_error(MPI_ERR_ARG, "the value's buffer is NULL, or its length negative");
    }
    entry = entry_find(info, key);
    *flag = entry != NULL;
    if (entry != NULL) {
        *length = snprintf(value, room, "%s", entry->value);
    }
    return MPI_SUCCESS;
}

int skiff_info_count(const skiff_info_t *info)
{
    return (int)ucs_list_length((ucs_list_link_t *)&info->entries);
}

int skiff_info_key(const skiff_info_t *info, int number, char *key)
{
    const entry_t *entry;
    int count = 0;

    ucs_list_for_each (entry, &info->entries, link) {
        if (count++ == number) {
            skiff_text_return(entry->key, MPI_MAX_INFO_KEY + 1, key, &count);
            return MPI_SUCCESS;
        }
    }
    return skiff_error(MPI_ERR_ARG, "there are %d keys, so none has the number %d", count, number);
}
