/* The tool interface, which programs ask for their MPI's variables. Skiff's are all UCX's. */
#ifndef SKIFF_MPI_TOOL_H
#define SKIFF_MPI_TOOL_H

int skiff_tool_init(int required, int *provided);
int skiff_tool_finalize(void);

/* There are no variables and no categories to count or to find. */
int skiff_tool_count(int *number);
int skiff_tool_find(const char *name, const int *index);

#endif
