// Distributed arrays, Fortran's kinds, pairs and half precision.
