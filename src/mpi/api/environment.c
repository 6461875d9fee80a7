#include "environment.h"

#include "common/setting_types.h"
#include "mpi/base/text.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#define SKIFF_ALLOC_ALIGNMENT 64 /* a cache line */

void skiff_processor_name(char *name, int *length)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, HOST_NAME_MAX);
    skiff_text_return(host, MPI_MAX_PROCESSOR_NAME, name, length);
}

/* Those bindings would pass Open MPI's pointers as handles, and the program would crash later. */
int skiff_check_libraries(void)
{
    if (dlsym(RTLD_DEFAULT, "ompi_init_f") != NULL) {
        return skiff_error(
            MPI_ERR_OTHER,
            "this program is linked to Open MPI's Fortran library, which cannot work "
            "with Skiff: build it with Skiff's mpifort, or for CMake set MPI_HOME to "
            "Skiff's prefix");
    }
    return MPI_SUCCESS;
}

int skiff_alloc_mem(MPI_Aint size, const skiff_info_t *info, void **memory)
{
    const char *wish = skiff_info_hint(info, "mpi_minimum_memory_alignment");
    size_t alignment = 1;

    if (memory == NULL) {
        return skiff_null_argument("baseptr");
    }
    if (size < 0) {
        return skiff_error(MPI_ERR_ARG, "a size must not be negative, and is %ld", size);
    }
    if (wish != NULL &&
        (!skiff_parse_size(wish, &alignment) || __builtin_popcountl(alignment) != 1)) {
        return skiff_error(MPI_ERR_INFO_VALUE, "an alignment is a power of two, not '%s'", wish);
    }
    alignment = alignment > SKIFF_ALLOC_ALIGNMENT ? alignment : SKIFF_ALLOC_ALIGNMENT;
    return posix_memalign(memory, alignment, size) == 0 ? MPI_SUCCESS : skiff_out_of_memory();
}
