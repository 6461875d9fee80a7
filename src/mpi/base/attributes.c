#include "attributes.h"

#include "codes.h"

#include <stdlib.h>

/* It keeps its handle until the last attribute with it has gone. */
typedef struct {
    skiff_handles_t *table;
    int handle;
    unsigned users;
    bool freed;
    MPI_Copy_function *copy;
    MPI_Delete_function *delete;
    void *extra;
    skiff_copy_proxy_t *copy_proxy; /* both are NULL if the callbacks are C's */
    skiff_delete_proxy_t *delete_proxy;
} keyval_t;

typedef struct {
    void *bits;
    enum skiff_value_form form;
} value_t;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "an integer of either width must start where the bits of a value do");

struct skiff_attribute {
    skiff_attribute_t *next;
    keyval_t *key;
    value_t value;
};

skiff_handles_t skiff_comm_keys = {.kind = 0xa4400000};
skiff_handles_t skiff_type_keys = {.kind = 0xe4c00000};
skiff_handles_t skiff_win_keys = {.kind = 0xa6000000};

int MPIR_Dup_fn(int handle, int keyval, void *extra, void *in, void *out, int *flag)
{
    (void)handle;
    (void)keyval;
    (void)extra;
    *(void **)out = in;
    *flag = 1;
    return MPI_SUCCESS;
}

int skiff_key_create(skiff_handles_t *keys, MPI_Copy_function *copy, MPI_Delete_function *delete_fn,
                     int *keyval, void *extra)
{
    keyval_t *key;
    int error = skiff_handle_create(keys, sizeof(*key), (void **)&key, keyval);

    if (error == MPI_SUCCESS) {
        *key = (keyval_t){keys, *keyval, 1, false, copy, delete_fn, extra, NULL, NULL};
    }
    return error;
}

static int key_invalid(int keyval)
{
    return skiff_error(
        MPI_ERR_KEYVAL,
        "0x%x is not a key that the program made for this kind of object, or has been freed",
        keyval);
}

static void key_release(keyval_t *key)
{
    if (--key->users == 0) {
        skiff_handle_remove(key->table, key->handle);
        free(key);
    }
}

int skiff_key_free(const skiff_handles_t *keys, int *keyval)
{
    keyval_t *key = skiff_handle_find(keys, *keyval);

    if (key == NULL) {
        return key_invalid(*keyval);
    }
    if (!key->freed) { /* a callback may free it again, through the copy that it is given */
        key->freed = true;
        key_release(key);
    }
    *keyval = MPI_KEYVAL_INVALID;
    return MPI_SUCCESS;
}

void skiff_key_set_proxies(int keyval, skiff_copy_proxy_t *copy, skiff_delete_proxy_t *delete_fn)
{
    const skiff_handles_t *tables[] = {&skiff_comm_keys, &skiff_type_keys, &skiff_win_keys};

    for (size_t i = 0; i < ucs_static_array_size(tables); i++) {
        keyval_t *key = skiff_handle_find(tables[i], keyval);

        if (key != NULL) {
            key->copy_proxy = copy;
            key->delete_proxy = delete_fn;
        }
    }
}

static void *value_for_c(value_t *value)
{
    return value->form == SKIFF_VALUE_POINTER ? value->bits : (void *)&value->bits;
}

/* Returns the link that points to the key's attribute, or the NULL link that ends the list. */
static skiff_attribute_t **attribute_find(skiff_attribute_t **list, const keyval_t *key)
{
    while (*list != NULL && (*list)->key != key) {
        list = &(*list)->next;
    }
    return list;
}

static int attribute_insert(skiff_attribute_t **place, keyval_t *key, value_t value)
{
    skiff_attribute_t *attribute = malloc(sizeof(*attribute));

    if (attribute == NULL) {
        return skiff_out_of_memory();
    }
    *attribute = (skiff_attribute_t){*place, key, value};
    *place = attribute;
    key->users++;
    return MPI_SUCCESS;
}

static void attribute_remove(skiff_attribute_t **place)
{
    skiff_attribute_t *attribute = *place;

    if (attribute != NULL) {
        *place = attribute->next;
        key_release(attribute->key);
        free(attribute);
    }
}

static int delete_callback_run(const keyval_t *key, int owner, value_t value)
{
    int code =
        key->delete_proxy != NULL
            ? key->delete_proxy(key->delete, owner, key->handle, value.form, value.bits, key->extra)
            : key->delete (owner, key->handle, value_for_c(&value), key->extra);

    return skiff_code_of_callback(code, "an attribute's");
}

/* The callback may change the list, and free the key. */
static int attribute_delete(skiff_attribute_t **list, int owner, keyval_t *key)
{
    const skiff_attribute_t *attribute = *attribute_find(list, key);
    int error = MPI_SUCCESS;

    key->users++;
    if (attribute != NULL && key->delete != NULL) {
        error = delete_callback_run(key, owner, attribute->value);
    }
    if (error == MPI_SUCCESS) {
        attribute_remove(attribute_find(list, key));
    }
    key_release(key); // NOLINT(clang-analyzer-unix.Malloc): the count above has kept it
    return error;
}

int skiff_attribute_delete(const skiff_handles_t *keys, skiff_attribute_t **list, int owner,
                           int keyval)
{
    keyval_t *key = skiff_handle_find(keys, keyval);

    return key != NULL ? attribute_delete(list, owner, key) : key_invalid(keyval);
}

int skiff_attribute_set(const skiff_handles_t *keys, skiff_attribute_t **list, int owner,
                        int keyval, void *value, enum skiff_value_form form)
{
    keyval_t *key = skiff_handle_find(keys, keyval);
    int error;

    if (key == NULL) {
        return key_invalid(keyval);
    }
    key->users++;
    // NOLINTBEGIN(clang-analyzer-unix.Malloc): the line above keeps the key
    error = attribute_delete(list, owner, key);
    if (error == MPI_SUCCESS) {
        error = attribute_insert(list, key, (value_t){value, form});
    }
    key_release(key);
    // NOLINTEND(clang-analyzer-unix.Malloc)
    return error;
}

int skiff_attribute_get(const skiff_handles_t *keys, skiff_attribute_t **list, int keyval,
                        void **value, int *flag, enum skiff_value_form form)
{
    const keyval_t *key = skiff_handle_find(keys, keyval);
    skiff_attribute_t *attribute;

    if (key == NULL) {
        return key_invalid(keyval);
    }
    attribute = *attribute_find(list, key);
    *flag = attribute != NULL;
    if (attribute == NULL) {
        return MPI_SUCCESS;
    }
    if (value == NULL) {
        return skiff_null_argument("attribute_val");
    }
    *value = form == SKIFF_VALUE_POINTER ? value_for_c(&attribute->value) : attribute->value.bits;
    return MPI_SUCCESS;
}

/* A C callback that returns the pointer which it was given has copied the value, in any form. */
static int copy_callback_run(const keyval_t *key, int owner, value_t *value, int *keep)
{
    void *copied = NULL;
    int code;

    if (key->copy_proxy != NULL) {
        code = key->copy_proxy(key->copy, owner, key->handle, key->extra, value->form, value->bits,
                               &copied, keep);
        value->bits = copied;
    } else {
        code = key->copy(owner, key->handle, key->extra, value_for_c(value), &copied, keep);
        if (copied != value_for_c(value)) {
            *value = (value_t){copied, SKIFF_VALUE_POINTER};
        }
    }
    return skiff_code_of_callback(code, "an attribute's");
}

static int attribute_copy(const skiff_attribute_t *original, int owner, skiff_attribute_t **copies)
{
    value_t value = original->value;
    int keep = 0;
    int error = copy_callback_run(original->key, owner, &value, &keep);

    return error == MPI_SUCCESS && keep != 0 ? attribute_insert(copies, original->key, value)
                                             : error;
}

/* It works on a copy of the list, since a callback may change the original. */
int skiff_attributes_copy(skiff_attribute_t *const *list, int owner, skiff_attribute_t **copies)
{
    skiff_attribute_t *originals = NULL; /* oldest first */
    int error = MPI_SUCCESS;

    for (const skiff_attribute_t *each = *list; each != NULL && error == MPI_SUCCESS;
         each = each->next) {
        error = attribute_insert(&originals, each->key, each->value);
    }
    for (; originals != NULL; attribute_remove(&originals)) {
        if (error == MPI_SUCCESS && originals->key->copy != NULL) {
            error = attribute_copy(originals, owner, copies);
        }
    }
    return error;
}

int skiff_attributes_clear(skiff_attribute_t **list, int owner)
{
    int error = MPI_SUCCESS;

    while (*list != NULL && error == MPI_SUCCESS) {
        error = attribute_delete(list, owner, (*list)->key);
    }
    return error;
}

void skiff_attributes_drop(skiff_attribute_t **list)
{
    while (*list != NULL) {
        attribute_remove(list);
    }
}
