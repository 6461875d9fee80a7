/* The ucx.conf files that UCX reads. */
#ifndef SKIFF_MPI_CONF_FILES_H
#define SKIFF_MPI_CONF_FILES_H

#include <stdbool.h>

typedef struct {
    const char *path;
    bool is_users; /* or the file is the host's, or has come with UCX */
    const char *name;
    const char *value;
} skiff_conf_line_t;

typedef void (*skiff_conf_visitor_t)(const skiff_conf_line_t *line, void *arg);

/* Visits each NAME=VALUE of each file once, whether or not its section applies to this host. */
void skiff_conf_files_visit(skiff_conf_visitor_t visit, void *arg);

#endif
