#include "dynamic.h"

#include "cards.h"
#include "locks.h"
#include "mpi/base/array.h"

#include <stdlib.h>

#define SKIFF_FIRST_DIRECTORY 4096 /* bytes */

/* A directory is a series of these, in the order of their addresses. */
typedef struct {
    uint64_t base;
    uint64_t size;
    uint64_t length;         /* of the entry, with its key and padding */
    skiff_exposed_t exposed; /* for the owner alone */
    skiff_rkey_t unpacked;   /* for an origin alone, in its copy. It is NULL until it is used */
    char key[];
} entry_t;

/* This rank's own directory. */
struct skiff_attached {
    skiff_exposed_t exposed;
    size_t capacity;
    char entries[];
};

/* An origin's copy of a target's. */
struct skiff_regions {
    uint64_t detachments;
    char *entries;
    size_t count;
    entry_t *index[];
};

static skiff_directory_t *own_directory(const skiff_win_t *win)
{
    return &((skiff_dynamic_control_t *)win->control)->directory;
}

static entry_t *entry_at(char *entries, size_t offset)
{
    return (entry_t *)(entries + offset);
}

/* The offset of the first of this rank's entries that starts at the address or ends behind it. */
static size_t own_entry_find(const skiff_win_t *win, uint64_t address)
{
    size_t offset = 0;

    while (offset < own_directory(win)->length) {
        const entry_t *entry = entry_at(win->attached->entries, offset);

        if (entry->base == address || entry->base + entry->size > address) {
            break;
        }
        offset += entry->length;
    }
    return offset;
}

static void attached_free(struct skiff_attached *attached)
{
    if (attached != NULL) {
        skiff_rma_hide(&attached->exposed);
        free(attached);
    }
}

/* Moves the directory if it has no room for so many bytes. The mutex is held. */
static int directory_reserve(skiff_win_t *win, size_t length)
{
    skiff_directory_t *directory = own_directory(win);
    size_t capacity = ucs_max(2 * length, (size_t)SKIFF_FIRST_DIRECTORY);
    struct skiff_attached *larger;
    int error;

    if (win->attached != NULL && length <= win->attached->capacity) {
        return MPI_SUCCESS;
    }
    larger = calloc(1, sizeof(*larger) + capacity);
    if (larger == NULL) {
        return skiff_out_of_memory();
    }
    larger->capacity = capacity;
    error = skiff_rma_expose(larger->entries, capacity, &larger->exposed);
    if (error == MPI_SUCCESS && larger->exposed.key.length > SKIFF_MAX_KEY) {
        error = skiff_error(MPI_ERR_RMA_ATTACH, "a dynamic window cannot have keys for so many "
                                                "devices: choose fewer with UCX_NET_DEVICES");
    }
    if (error != MPI_SUCCESS) {
        attached_free(larger);
        return error;
    }
    if (win->attached != NULL) {
        memcpy(larger->entries, win->attached->entries, directory->length);
    }
    attached_free(win->attached);
    win->attached = larger;
    directory->address = (uintptr_t)larger->entries;
    memcpy(directory->key, larger->exposed.key.bytes, larger->exposed.key.length);
    return MPI_SUCCESS;
}

static int directory_insert(skiff_win_t *win, const entry_t *model)
{
    skiff_directory_t *directory = own_directory(win);
    size_t offset = own_entry_find(win, model->base);
    int error = directory_reserve(win, directory->length + model->length);
    entry_t *entry;

    if (error != MPI_SUCCESS) {
        return error;
    }
    entry = entry_at(win->attached->entries, offset);
    if (offset < directory->length && model->size != 0 && entry->size != 0 &&
        entry->base < model->base + model->size) {
        return skiff_error(MPI_ERR_RMA_ATTACH,
                           "the memory overlaps that at %p, which is attached already",
                           (void *)entry->base);
    }
    memmove((char *)entry + model->length, entry, directory->length - offset);
    *entry = *model;
    skiff_copy(entry->key, model->exposed.key.bytes, model->exposed.key.length);
    directory->length += model->length;
    return MPI_SUCCESS;
}

/* Returns this rank as a target, with its mutex held. */
static int own_directory_lock(skiff_win_t *win, skiff_target_t **own)
{
    int error;

    if (win->flavor != MPI_WIN_FLAVOR_DYNAMIC) {
        return skiff_error(MPI_ERR_RMA_FLAVOR,
                           "only a window of MPI_Win_create_dynamic has attached memory");
    }
    *own = &win->targets[win->comm->rank];
    error = skiff_target_connect(win, *own);
    if (error == MPI_SUCCESS) {
        skiff_mutex_acquire(win, *own);
    }
    return error;
}

int skiff_win_attach(skiff_win_t *win, void *base, MPI_Aint size)
{
    entry_t entry = {.base = (uintptr_t)base, .size = size};
    skiff_target_t *own;
    int error;

    if (size < 0 || (base == NULL && size != 0)) {
        return skiff_error(size < 0 ? MPI_ERR_SIZE : MPI_ERR_BASE,
                           "%ld bytes at %p cannot be attached", size, base);
    }
    error = own_directory_lock(win, &own);
    if (error != MPI_SUCCESS) {
        return error;
    }
    error = skiff_rma_expose(base, size, &entry.exposed);
    if (error == MPI_SUCCESS) {
        entry.length = skiff_round_up(sizeof(entry) + entry.exposed.key.length, sizeof(uint64_t));
        error = directory_insert(win, &entry);
    }
    if (error != MPI_SUCCESS) {
        skiff_rma_hide(&entry.exposed);
    }
    skiff_mutex_release(win, own);
    return error;
}

static int directory_remove(skiff_win_t *win, const void *base)
{
    skiff_directory_t *directory = own_directory(win);
    size_t offset = own_entry_find(win, (uintptr_t)base);
    entry_t *entry = offset < directory->length ? entry_at(win->attached->entries, offset) : NULL;

    if (entry == NULL || entry->base != (uintptr_t)base) {
        return skiff_error(MPI_ERR_ARG, "no attached memory starts at %p", base);
    }
    skiff_rma_hide(&entry->exposed);
    directory->length -= entry->length;
    directory->detachments++;
    memmove(entry, (char *)entry + entry->length, directory->length - offset);
    return MPI_SUCCESS;
}

int skiff_win_detach(skiff_win_t *win, const void *base)
{
    skiff_target_t *own;
    int error = own_directory_lock(win, &own);

    if (error == MPI_SUCCESS) {
        error = directory_remove(win, base);
        skiff_mutex_release(win, own);
    }
    return error;
}

static void regions_free(struct skiff_regions *regions)
{
    if (regions != NULL) {
        for (size_t i = 0; i < regions->count; i++) {
            skiff_rkey_destroy(regions->index[i]->unpacked);
        }
        free(regions->entries);
        free(regions);
    }
}

static int regions_fetch(const skiff_target_t *target, const skiff_directory_t *directory,
                         struct skiff_regions *regions)
{
    skiff_remote_t remote = {target->control.ep, NULL, directory->address};
    skiff_batch_t batch = {0};
    int error = directory->length != 0 ? skiff_rkey_unpack(remote.ep, directory->key, &remote.key)
                                       : MPI_SUCCESS;

    if (remote.key == NULL) {
        return error;
    }
    skiff_rma_move(remote, regions->entries, directory->length, false, &batch);
    skiff_batch_wait(&batch);
    skiff_rkey_destroy(remote.key);
    for (size_t offset = 0; offset < directory->length;
         offset += entry_at(regions->entries, offset)->length) {
        if (entry_at(regions->entries, offset)->size != 0) {
            regions->index[regions->count++] = entry_at(regions->entries, offset);
        }
    }
    return MPI_SUCCESS;
}

/* The mutex is held. The old keys go only once no operation has them. */
static int regions_read(const skiff_win_t *win, skiff_target_t *target)
{
    skiff_directory_t directory;
    struct skiff_regions *regions;
    int error;

    skiff_control_move(win, target, offsetof(skiff_dynamic_control_t, directory), &directory,
                       sizeof(directory), false);
    regions = calloc(1, sizeof(*regions) + directory.length / sizeof(entry_t) * sizeof(entry_t *));
    if (regions == NULL || (regions->entries = malloc(directory.length + 1)) == NULL) {
        free(regions);
        return skiff_out_of_memory();
    }
    regions->detachments = directory.detachments;
    error = regions_fetch(target, &directory, regions);
    skiff_batch_wait(&target->batch);
    regions_free(target->regions);
    target->regions = regions;
    return error;
}

static int entry_compare(const void *key, const void *member)
{
    const entry_t *entry = *(entry_t *const *)member;
    uint64_t address = *(const uint64_t *)key;

    return address < entry->base ? -1 : address - entry->base >= entry->size;
}

static entry_t *regions_find(const struct skiff_regions *regions, uint64_t address)
{
    entry_t *const *found =
        bsearch(&address, regions->index, regions->count, sizeof(entry_t *), entry_compare);

    return found != NULL ? *found : NULL;
}

/*
 * A datatype that spans several regions always has the directory read: its gaps may hide a new one.
 */
int skiff_regions_update(const skiff_win_t *win, skiff_target_t *target, skiff_offsets_t span)
{
    const entry_t *entry = target->regions != NULL ? regions_find(target->regions, span.low) : NULL;
    uint64_t detachments;
    int error;

    if (entry != NULL && span.high - entry->base <= entry->size) {
        skiff_control_move(win, target, offsetof(skiff_dynamic_control_t, directory.detachments),
                           &detachments, sizeof(detachments), false);
        if (detachments == target->regions->detachments) {
            return MPI_SUCCESS;
        }
    }
    skiff_mutex_acquire(win, target);
    error = regions_read(win, target);
    skiff_mutex_release(win, target);
    return error;
}

int skiff_regions_locate(const skiff_win_t *win, const skiff_target_t *target, uint64_t address,
                         size_t *length, skiff_remote_t *remote)
{
    entry_t *entry = regions_find(target->regions, address);
    int error = MPI_SUCCESS;

    if (entry == NULL) {
        return skiff_error(MPI_ERR_RMA_RANGE,
                           "rank %d has no memory attached at %p: see MPI_Win_attach",
                           skiff_target_rank(win, target), (void *)address);
    }
    if (entry->unpacked == NULL) {
        error = skiff_rkey_unpack(target->control.ep, entry->key, &entry->unpacked);
    }
    *length = ucs_min(*length, entry->base + entry->size - address);
    *remote = (skiff_remote_t){target->control.ep, entry->unpacked, address};
    return error;
}

void skiff_dynamic_cleanup(skiff_win_t *win)
{
    if (win->flavor != MPI_WIN_FLAVOR_DYNAMIC || !win->uses_network) {
        return;
    }
    for (int rank = 0; rank < win->ranks; rank++) {
        regions_free(win->targets[rank].regions);
    }
    for (size_t offset = 0; offset < own_directory(win)->length;
         offset += entry_at(win->attached->entries, offset)->length) {
        skiff_rma_hide(&entry_at(win->attached->entries, offset)->exposed);
    }
    attached_free(win->attached);
}
