/* An endpoint for each rank of the job, made when it is first needed. */
#ifndef SKIFF_MPI_ENDPOINTS_H
#define SKIFF_MPI_ENDPOINTS_H

#include "worker.h"

typedef ucp_ep_h skiff_ep_t;

/* Hears of each lane of a new endpoint. Lane 0 carries the small messages. */
typedef void (*skiff_lane_observer_t)(int rank, unsigned lane, const char *transport,
                                      const char *device);

/* By rank in MPI_COMM_WORLD. Each is NULL until it has been connected. */
extern skiff_ep_t *skiff_endpoints;

int skiff_endpoints_init(skiff_lane_observer_t observer);

/* Does nothing if the endpoint exists. */
int skiff_endpoint_connect(int rank);

/*
 * An endpoint to a neighbour in the meeting's tree, or NULL if UCX cannot reach it. This prints
 * nothing, and the observer hears of the endpoint only once it is connected as above.
 */
skiff_ep_t skiff_endpoint_try(int rank);

/* The endpoint exists. */
void skiff_endpoint_visit_lanes(int rank, skiff_lane_observer_t observer);

/* Ends the job, since the connection to that rank has failed. */
void skiff_endpoint_abort(int rank, ucs_status_t status) UCS_F_NORETURN;

/* Waits until all that has been sent has arrived. */
void skiff_endpoints_flush(void);
void skiff_endpoints_close(void);

/* For another worker's table of endpoints. failed is given the slot. Closing frees the table. */
int skiff_endpoint_create(ucp_worker_h worker, int rank, const void *address,
                          ucp_err_handler_cb_t failed, skiff_ep_t *slot);
void skiff_endpoints_close_table(skiff_ep_t *table);

#endif
