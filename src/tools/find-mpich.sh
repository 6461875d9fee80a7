# shellcheck shell=sh
# configure and mpifort share this.

# find_mpich PREFIX: looks for the Fortran bindings of MPICH or MVAPICH, in their own layout or in
# Debian's. Sets mpich_includedir, mpich_libdir and mpich_library.
find_mpich() {
    [ -n "$1" ] || return 1
    for mpich_includedir in "$1"/include/*-linux-gnu/mpich "$1/include"; do
        [ -f "$mpich_includedir/mpif.h" ] || continue
        for mpich_libdir in "$1/lib" "$1/lib64" "$1"/lib/*-linux-gnu; do
            for mpich_library in mpifort mpichfort; do
                [ ! -f "$mpich_libdir/lib$mpich_library.so" ] || return 0
            done
        done
    done
    return 1
}
