/*
 * The warning of a job whose messages go over TCP by mistake. Only rank 0 prints, so that there is
 * one: the others leave theirs with the launcher, where it looks after the first and last fences.
 */
#ifndef SKIFF_MPI_TCP_H
#define SKIFF_MPI_TCP_H

/* Complains if this rank has no other way to the other hosts. */
void skiff_tcp_check_transports(void);

/* For a connection that has been made over TCP. */
void skiff_tcp_used(int peer);

/* Before and after a fence that shares data. Each such fence has a key of its own. */
int skiff_tcp_share(const char *key);
void skiff_tcp_collect(const char *key);

#endif
