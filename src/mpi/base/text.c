#include "text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void skiff_text_return(const char *text, size_t capacity, char *string, int *length)
{
    snprintf(string, capacity, "%s", text);
    *length = (int)strlen(string);
}

int skiff_name_set(char **own, const char *name)
{
    size_t length = strnlen(name, MPI_MAX_OBJECT_NAME - 1);
    char *copy;

    while (length > 0 && name[length - 1] == ' ') { /* the standard drops trailing spaces */
        length--;
    }
    copy = strndup(name, length);
    if (copy == NULL) {
        return skiff_out_of_memory();
    }
    free(*own);
    *own = copy;
    return MPI_SUCCESS;
}
