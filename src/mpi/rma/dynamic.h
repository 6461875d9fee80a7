/*
 * Dynamic windows. A rank lists its regions and their keys in a directory, which origins read by
 * RDMA, under the rank's mutex. An origin keeps what it has read. It reads the directory again when
 * it misses a region, or finds that one has been detached, for which every operation first looks.
 */
#ifndef SKIFF_MPI_DYNAMIC_H
#define SKIFF_MPI_DYNAMIC_H

#include "window.h"

#define SKIFF_MAX_KEY 480 /* bytes; UCP needs about ten for each device */

typedef struct {
    uint64_t detachments;
    uint64_t address;
    uint64_t length;
    char key[SKIFF_MAX_KEY];
} skiff_directory_t;

typedef struct {
    skiff_control_t super;
    skiff_directory_t directory;
} skiff_dynamic_control_t;

int skiff_win_attach(skiff_win_t *win, void *base, MPI_Aint size);
int skiff_win_detach(skiff_win_t *win, const void *base);

/* Reads the target's directory if it has changed in a way that concerns those addresses. */
int skiff_regions_update(const skiff_win_t *win, skiff_target_t *target, skiff_offsets_t span);

/* Finds the region that has an address. *length is cut to the bytes from there on that it has. */
int skiff_regions_locate(const skiff_win_t *win, const skiff_target_t *target, uint64_t address,
                         size_t *length, skiff_remote_t *remote);

void skiff_dynamic_cleanup(skiff_win_t *win);

#endif
