C     A program in fixed form and in Fortran alone. It sends buffers of
C     two types, and prints the library's name and the highest rank.
      SUBROUTINE LARGER(A, B, N, TYPE)
      INTEGER N, TYPE, A(N), B(N)
      B = MAX(A, B)
      END

      PROGRAM MAXIMUM
      INCLUDE 'mpif.h'
      EXTERNAL LARGER
      CHARACTER*(MPI_MAX_LIBRARY_VERSION_STRING) NAME
      INTEGER RANK, TOP, OP, LENGTH, IERR
      CALL MPI_INIT(IERR)
      CALL MPI_COMM_RANK(MPI_COMM_WORLD, RANK, IERR)
      CALL MPI_OP_CREATE(LARGER, .TRUE., OP, IERR)
      CALL MPI_REDUCE(RANK, TOP, 1, MPI_INTEGER, OP, 0,
     &                MPI_COMM_WORLD, IERR)
      CALL MPI_GET_LIBRARY_VERSION(NAME, LENGTH, IERR)
      CALL MPI_BCAST(TOP, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, IERR)
      CALL MPI_BCAST(NAME, 5, MPI_CHARACTER, 0, MPI_COMM_WORLD, IERR)
      PRINT '(A, I2)', NAME(1:5), TOP
      CALL MPI_FINALIZE(IERR)
      END
