/*
 * A datatype's layout as nested strided loops, and the copy between that layout and packed bytes.
 *
 * The copy keeps no state. It finds any packed offset by a division or a binary search at each
 * level, so it can stop and resume at any byte, and costs only what the bytes that it moves do.
 */
#ifndef SKIFF_MPI_LOOP_H
#define SKIFF_MPI_LOOP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each iteration is either one run of bytes, or the loops of the body in turn. */
typedef struct skiff_loop {
    intptr_t offset; /* of the first iteration, from the iteration of the loop around it */
    intptr_t stride;
    size_t count;
    size_t size;     /* packed bytes of one iteration */
    size_t position; /* packed bytes before it, in the body that it is part of */
    const struct skiff_loop *body;
    size_t body_length;
    bool is_run;   /* it has no body, and a count of 1 */
    bool is_short; /* its body is only a few runs */
} skiff_loop_t;

/* Moves length packed bytes, from the packed offset position on. They must lie within the loop. */
void skiff_loop_copy(const skiff_loop_t *loop, uintptr_t base, size_t position, char *packed,
                     size_t length, bool pack);

/* Gets one run of bytes and its packed offset. A result other than 0 ends the visit. */
typedef int (*skiff_run_visitor_t)(uintptr_t address, size_t position, size_t length, void *arg);

/* Visits the runs that the same copy would touch, in order. Returns the visitor's last result. */
int skiff_loop_visit(const skiff_loop_t *loop, uintptr_t base, size_t position, size_t length,
                     skiff_run_visitor_t visit, void *arg);

#endif
