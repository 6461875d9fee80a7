/* Comparing groups, and making new ones from their members. */
#ifndef SKIFF_MPI_GROUP_SETS_H
#define SKIFF_MPI_GROUP_SETS_H

#include "group.h"

/* Gives MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int skiff_group_compare(const skiff_group_t *a, const skiff_group_t *b, int *result);

/* The rank in other of each member, or MPI_UNDEFINED. The caller frees it. NULL without memory. */
int *skiff_group_locate(const skiff_group_t *group, const skiff_group_t *other);

int skiff_group_translate(const skiff_group_t *from, int count, const int *ranks,
                          const skiff_group_t *to, int *result);

int skiff_group_union(const skiff_group_t *a, const skiff_group_t *b, MPI_Group *handle);
int skiff_group_intersection(const skiff_group_t *a, const skiff_group_t *b, MPI_Group *handle);
int skiff_group_difference(const skiff_group_t *a, const skiff_group_t *b, MPI_Group *handle);

/* The list has count ranks, or count ranges of three numbers each. */
int skiff_group_select(const skiff_group_t *group, int count, const int *list, bool has_ranges,
                       bool include, MPI_Group *handle);

#endif
