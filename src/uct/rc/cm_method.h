/* Connecting over UD or through RDMA-CM, and the steps that both share. The CM lock is held. */
#ifndef SKIFF_RC_CM_METHOD_H
#define SKIFF_RC_CM_METHOD_H

#include "iface.h"

typedef struct skiff_rc_cm_method {
    /* It fills in the interface's address. After a failure, too, close is called. */
    ucs_status_t (*open)(skiff_rc_iface_t *iface, int *fd_p);
    void (*close)(skiff_rc_iface_t *iface);

    /* Takes in all that has come. The next arrival makes the descriptor readable. */
    void (*drain)(skiff_rc_iface_t *iface);

    /* Starts a handshake, or repeats its last step. Returns false if there was nothing to do. */
    bool (*call)(skiff_rc_conn_t *conn);

    /* The connection has failed, or is going. */
    void (*hang_up)(skiff_rc_conn_t *conn);
} skiff_rc_cm_method_t;

extern const skiff_rc_cm_method_t skiff_rc_by_ud;
extern const skiff_rc_cm_method_t skiff_rc_by_rdmacm;

skiff_rc_conn_t *skiff_rc_cm_find(skiff_rc_cm_t *cm, uint64_t id, uint8_t path);

/* It has no queue pair yet. Endpoints find it only if it is listed. NULL if memory is short. */
skiff_rc_conn_t *skiff_rc_cm_create(skiff_rc_iface_t *iface, const skiff_rc_peer_t *peer,
                                    bool listed);

/* Has progress look at the connection's link and queue pair. */
void skiff_rc_cm_announce(skiff_rc_conn_t *conn);
void skiff_rc_cm_stop_timer(skiff_rc_conn_t *conn);
void skiff_rc_cm_fail(skiff_rc_conn_t *conn, ucs_status_t status, const char *format, ...)
    UCS_F_PRINTF(3, 4);

/* Fails a connection whose peer starts a new one. conn may be NULL. */
void skiff_rc_cm_supersede(skiff_rc_conn_t *conn);

/* Fails a connection that this end could not set up. The cause has been logged. */
void skiff_rc_cm_fail_setup(skiff_rc_conn_t *conn, ucs_status_t status);

/* This interface's hello to the peer of a connection that has its queue pair. */
skiff_rc_hello_t skiff_rc_cm_hello(const skiff_rc_conn_t *conn);

enum skiff_rc_refusal skiff_rc_cm_check_hello(const skiff_rc_cm_t *cm,
                                              const skiff_rc_hello_t *hello);
skiff_rc_hello_t skiff_rc_cm_refusal(const skiff_rc_cm_t *cm, const skiff_rc_hello_t *hello,
                                     enum skiff_rc_refusal why);

/* Fails a connection with the reason that its peer has given. */
void skiff_rc_cm_refused(skiff_rc_conn_t *conn, const skiff_rc_hello_t *hello);

#endif
