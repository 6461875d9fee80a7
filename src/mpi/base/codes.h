/* Error classes and their texts, and the classes and codes that a program adds. */
#ifndef SKIFF_MPI_CODES_H
#define SKIFF_MPI_CODES_H

#include "error.h"

/* The attribute MPI_LASTUSEDCODE. */
extern int skiff_last_error_code;

/* Returns NULL for a number that is neither a class nor an added code. */
const char *skiff_code_text(int code);

/* The error of a call whose callback has returned that code. owner is as in "a request's". */
int skiff_code_of_callback(int code, const char *owner);

int skiff_code_class(int code, int *class);
int skiff_code_describe(int code, char *string, int *length);
int skiff_code_add_class(int *class);
int skiff_code_add(int class, int *code);
int skiff_code_set_text(int code, const char *text);
int skiff_code_remove(int code, bool is_class);

#endif
