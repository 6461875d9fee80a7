/* Strings that pass between a program and the library. */
#ifndef SKIFF_MPI_TEXT_H
#define SKIFF_MPI_TEXT_H

#include "error.h"

/* Copies as much of the text as fits, and gives the length of the copy. */
void skiff_text_return(const char *text, size_t capacity, char *string, int *length);

/* Replaces *own by a copy of as much of the name as fits in MPI_MAX_OBJECT_NAME. */
int skiff_name_set(char **own, const char *name);

#endif
