/* What the library says about itself and the host, and the services that need no state. */
#include "common/setting_types.h"
#include "info.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SKIFF_ALLOC_ALIGNMENT 64 /* a cache line */

SKIFF_MPI_DEFINE(Get_version, (int *version, int *subversion), MPI_COMM_SELF,
                 skiff_answer(version, MPI_VERSION) ?: skiff_answer(subversion, MPI_SUBVERSION));

SKIFF_MPI_DEFINE(Get_library_version, (char *version, int *resultlen), MPI_COMM_SELF,
                 skiff_string_return("Skiff " PACKAGE_VERSION, MPI_MAX_LIBRARY_VERSION_STRING,
                                     version, resultlen));

int PMPI_Get_processor_name(char *name, int *resultlen)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, HOST_NAME_MAX);
    return SKIFF_MPI_RESULT(MPI_COMM_SELF,
                            skiff_string_return(host, MPI_MAX_PROCESSOR_NAME, name, resultlen));
}
SKIFF_MPI_ALIAS(Get_processor_name);

static double clock_read(int (*read)(clockid_t, struct timespec *))
{
    struct timespec value;

    read(CLOCK_MONOTONIC, &value);
    return (double)value.tv_sec + 1e-9 * (double)value.tv_nsec;
}

double PMPI_Wtime(void)
{
    return clock_read(clock_gettime);
}
SKIFF_MPI_ALIAS(Wtime);

double PMPI_Wtick(void)
{
    return clock_read(clock_getres);
}
SKIFF_MPI_ALIAS(Wtick);

static int memory_allocate(MPI_Aint size, MPI_Info info, void **memory)
{
    const char *wish;
    int error = skiff_check_pointer(memory, "baseptr")
                    ?: skiff_info_find(info, "mpi_minimum_memory_alignment", &wish);
    size_t alignment = 1;

    if (error != MPI_SUCCESS || size < 0) {
        return error ?: skiff_error(MPI_ERR_ARG, "a size must not be negative, and is %ld", size);
    }
    if (wish != NULL &&
        (!skiff_parse_size(wish, &alignment) || __builtin_popcountl(alignment) != 1)) {
        return skiff_error(MPI_ERR_INFO_VALUE, "an alignment is a power of two, not '%s'", wish);
    }
    alignment = alignment > SKIFF_ALLOC_ALIGNMENT ? alignment : SKIFF_ALLOC_ALIGNMENT;
    return posix_memalign(memory, alignment, size) == 0 ? MPI_SUCCESS : skiff_out_of_memory();
}

SKIFF_MPI_DEFINE(Alloc_mem, (MPI_Aint size, MPI_Info info, void *baseptr), MPI_COMM_SELF,
                 memory_allocate(size, info, baseptr));

int PMPI_Free_mem(void *base)
{
    free(base);
    return MPI_SUCCESS;
}
SKIFF_MPI_ALIAS(Free_mem);

/* The standard has it do nothing: it is there for a tool to replace. */
int PMPI_Pcontrol(int level, ...)
{
    (void)level;
    return MPI_SUCCESS;
}
SKIFF_MPI_ALIAS(Pcontrol);

#define CONVERSION(name, result, argument, value)                                                  \
    result PMPI_##name(argument handle)                                                            \
    {                                                                                              \
        (void)handle;                                                                              \
        return value;                                                                              \
    }                                                                                              \
    SKIFF_MPI_ALIAS(name)

#define CONVERSIONS(name)                                                                          \
    CONVERSION(name##_c2f, int, int, handle);                                                      \
    SKIFF_MPI_SYNONYM(name##_f2c, name##_c2f);                                                     \
    SKIFF_MPI_SYNONYM(name##_toint, name##_c2f);                                                   \
    SKIFF_MPI_SYNONYM(name##_fromint, name##_c2f)

CONVERSIONS(Comm);
CONVERSIONS(Errhandler);
CONVERSIONS(Group);
CONVERSIONS(Info);
CONVERSIONS(Message);
CONVERSIONS(Op);
CONVERSIONS(Request);
CONVERSIONS(Session);
CONVERSIONS(Type);
CONVERSIONS(Win);

/* The null handle is the only file. */
CONVERSION(File_c2f, int, MPI_File, 0);
CONVERSION(File_f2c, MPI_File, int, MPI_FILE_NULL);
SKIFF_MPI_SYNONYM(File_toint, File_c2f);
SKIFF_MPI_SYNONYM(File_fromint, File_f2c);
