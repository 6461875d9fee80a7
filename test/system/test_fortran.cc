// Fortran and C++ programs, on MPICH's bindings.
