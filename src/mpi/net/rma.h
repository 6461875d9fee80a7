/*
 * Puts, gets and atomics. They have a UCP context and a worker of their own, which the first window
 * that needs them opens. So a program with no such window pays nothing, and the flush of an
 * endpoint never waits for messages. A failure ends the job, as that of any connection does.
 */
#ifndef SKIFF_MPI_RMA_H
#define SKIFF_MPI_RMA_H

#include "endpoints.h"

typedef ucp_rkey_h skiff_rkey_t;

/* Bytes that another rank needs, to reach this worker or some memory. */
typedef struct {
    const void *bytes;
    size_t length;
} skiff_blob_t;

/* Memory that other ranks may access. It is all zeros for a size of 0. */
typedef struct {
    ucp_mem_h memh;
    skiff_blob_t key;
} skiff_exposed_t;

/* Transfers that are waited for together. */
typedef struct skiff_batch {
    unsigned pending;
    void (*done)(struct skiff_batch *batch); /* when pending falls to 0; it may be NULL */
} skiff_batch_t;

/* Memory of another rank's. */
typedef struct {
    skiff_ep_t ep;
    skiff_rkey_t key;
    uint64_t address;
} skiff_remote_t;

enum skiff_atomic {
    SKIFF_ATOMIC_ADD = UCP_ATOMIC_OP_ADD,
    SKIFF_ATOMIC_AND = UCP_ATOMIC_OP_AND,
    SKIFF_ATOMIC_OR = UCP_ATOMIC_OP_OR,
    SKIFF_ATOMIC_XOR = UCP_ATOMIC_OP_XOR,
    SKIFF_ATOMIC_SWAP = UCP_ATOMIC_OP_SWAP,
    SKIFF_ATOMIC_CSWAP = UCP_ATOMIC_OP_CSWAP
};

extern SKIFF_HIDDEN ucp_worker_h skiff_rma_worker;

/* Every wait polls the worker while it has a user. Where UCP emulates an operation, it must. */
int skiff_rma_hold(skiff_blob_t *address);
void skiff_rma_release(void);

/* The two steps of MPI_Finalize, with a fence between them. No key is left. */
void skiff_rma_disconnect(void);
void skiff_rma_close(void);

/* rank is in MPI_COMM_WORLD. The endpoint is made once, and serves all windows. */
int skiff_rma_connect(int rank, const void *address, skiff_ep_t *ep);

int skiff_rma_expose(void *base, size_t size, skiff_exposed_t *exposed);
void skiff_rma_hide(skiff_exposed_t *exposed);

int skiff_rkey_unpack(skiff_ep_t ep, const void *packed, skiff_rkey_t *key);
void skiff_rkey_destroy(skiff_rkey_t key); /* NULL is allowed */

/*
 * Parcels are the messages between an origin and its target. They go by the main worker, as eager
 * active messages, so one whose sender has left MPI halfway holds up no other.
 */
enum skiff_parcel_kind {
    SKIFF_PARCEL_REQUEST = 1, /* 0 is the multicast broadcast's id */
    SKIFF_PARCEL_ANSWER
};

/* It runs within UCP's progress. The bytes need not be aligned. */
typedef void (*skiff_parcel_handler_t)(const char *bytes, size_t size);

int skiff_rma_listen(enum skiff_parcel_kind kind, skiff_parcel_handler_t handler);

/* ep is one of the main worker's. The send is over when the bytes may be changed. */
void skiff_rma_send(skiff_ep_t ep, enum skiff_parcel_kind kind, const void *bytes, size_t size,
                    skiff_batch_t *batch);

/* Makes all progress until the batch has at most so many transfers left. */
void skiff_batch_spin(const skiff_batch_t *batch, unsigned most);

/* The parts of the functions below that are not inline. */
void skiff_rma_completed(void *request, ucs_status_t status, void *batch);
SKIFF_COLD void skiff_rma_abort(ucs_status_t status) UCS_F_NORETURN;

static inline void skiff_batch_leave(skiff_batch_t *batch)
{
    if (--batch->pending == 0 && batch->done != NULL) {
        batch->done(batch);
    }
}

static UCS_F_ALWAYS_INLINE void skiff_batch_wait(const skiff_batch_t *batch)
{
    if (batch->pending != 0) {
        ucp_worker_progress(skiff_rma_worker);
        if (batch->pending != 0) {
            skiff_batch_spin(batch, 0);
        }
    }
}

static UCS_F_ALWAYS_INLINE void skiff_batch_param_init(ucp_request_param_t *param,
                                                       skiff_batch_t *batch)
{
    param->op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    param->cb.send = skiff_rma_completed;
    param->user_data = batch;
}

static UCS_F_ALWAYS_INLINE void skiff_batch_add(skiff_batch_t *batch, ucs_status_ptr_t started)
{
    if (started != NULL) {
        if (ucs_unlikely(UCS_PTR_IS_ERR(started))) {
            skiff_rma_abort(UCS_PTR_RAW_STATUS(started));
        }
        batch->pending++;
    }
}

/* A put is over when its bytes may be changed. Only a flush says that they have arrived. */
static UCS_F_ALWAYS_INLINE void skiff_rma_move(skiff_remote_t remote, void *bytes, size_t size,
                                               bool put, skiff_batch_t *batch)
{
    ucp_request_param_t param;

    skiff_batch_param_init(&param, batch);
    skiff_batch_add(batch,
                    put ? ucp_put_nbx(remote.ep, bytes, size, remote.address, remote.key, &param)
                        : ucp_get_nbx(remote.ep, bytes, size, remote.address, remote.key, &param));
}

/*
 * On an aligned 64-bit word. old gets its former value; if it is NULL, only a flush says that the
 * operation has been done. For a compare-and-swap, *old starts as the new value.
 */
static UCS_F_ALWAYS_INLINE void skiff_rma_atomic(skiff_remote_t remote, enum skiff_atomic op,
                                                 const void *operand, void *old,
                                                 skiff_batch_t *batch)
{
    ucp_request_param_t param;

    skiff_batch_param_init(&param, batch);
    param.op_attr_mask |=
        UCP_OP_ATTR_FIELD_DATATYPE | (old != NULL ? UCP_OP_ATTR_FIELD_REPLY_BUFFER : 0);
    param.datatype = ucp_dt_make_contig(sizeof(uint64_t));
    param.reply_buffer = old;
    skiff_batch_add(batch, ucp_atomic_op_nbx(remote.ep, (ucp_atomic_op_t)op, operand, 1,
                                             remote.address, remote.key, &param));
}

static UCS_F_ALWAYS_INLINE void skiff_rma_flush(skiff_ep_t ep, skiff_batch_t *batch)
{
    ucp_request_param_t param;

    skiff_batch_param_init(&param, batch);
    skiff_batch_add(batch, ucp_ep_flush_nbx(ep, &param));
}

#endif
