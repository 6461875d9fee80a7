/*
 * The warning of a job whose messages go over TCP by mistake. Only rank 0 prints, so that there is
 * one: the others' complaints reach it in a meeting of all ranks.
 */
#ifndef SKIFF_MPI_TCP_H
#define SKIFF_MPI_TCP_H

#include <stdbool.h>
#include <stdint.h>

/* Before the launcher's exchange: complains if this rank has no other way to the other hosts. */
int skiff_tcp_check_transports(void);

/* After it: whether the ranks meet in MPI_Init for such complaints. All get the same answer. */
int skiff_tcp_needs_meeting(bool *needed);

/* For a connection that has been made over TCP. */
void skiff_tcp_used(int peer);

/* skiff_meet_all_ranks(), after which a complaint of any rank has been printed. */
void skiff_tcp_meet(uint64_t first_tag);

#endif
