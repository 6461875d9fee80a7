/*
 * 64-bit atomics. Verbs has fetch-add and compare-and-swap. And, or, xor and swap are a loop of
 * compare-and-swap, which progress drives. The connection posts nothing else until a loop has
 * ended, so no later operation overtakes it.
 */
#include "ep.h"
#include "post.h"
#include "uct/verbs/memh.h"

#include <inttypes.h>

/* What the caller has asked for. result and comp are NULL if it fetches nothing. */
typedef struct {
    uint64_t address;
    uct_rkey_t rkey;
    uint64_t *result;
    uct_completion_t *comp;
} atomic_call_t;

static UCS_F_NOINLINE ucs_status_t refuse(const skiff_rc_iface_t *iface, uint64_t address)
{
    if (!iface->atomics) {
        ucs_error("skiff: %s has no atomics: set UCX_ATOMIC_MODE=cpu in all processes, so that UCP "
                  "emulates them",
                  iface->super.port.name);
        return UCS_ERR_UNSUPPORTED;
    }
    if (address % sizeof(uint64_t) != 0) {
        ucs_error("skiff: an atomic needs an address that is a multiple of 8, not 0x%" PRIx64,
                  address);
        return UCS_ERR_INVALID_PARAM;
    }
    ucs_error("skiff: the key for 0x%" PRIx64 " allows no atomics: its owner must register "
              "writable memory with UCT_MD_MEM_ACCESS_REMOTE_ATOMIC, on a device that has them",
              address);
    return UCS_ERR_UNSUPPORTED;
}

static void store_result(void *result, const void *reply, size_t length)
{
    (void)length;
    memcpy(result, reply, sizeof(uint64_t));
}

/* Posts one of the two atomics of verbs. */
static UCS_F_ALWAYS_INLINE ucs_status_t post_atomic(uct_ep_h uct_ep, enum ibv_wr_opcode opcode,
                                                    uint64_t compare_add, uint64_t swap,
                                                    atomic_call_t call)
{
    skiff_rc_iface_t *iface = skiff_rc_iface(uct_ep->iface);
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);
    bool clear = skiff_rc_ep_can_fetch(ep);
    ucs_status_t status;
    skiff_rc_op_t *op;

    /* The peer's device would answer the last two of these by ending the connection. */
    if (ucs_unlikely(!iface->atomics || call.address % sizeof(uint64_t) != 0 ||
                     skiff_atomic_rkey(call.rkey) == SKIFF_NO_RKEY)) {
        return refuse(iface, call.address);
    }
    if (ucs_unlikely(!clear) && (status = skiff_rc_ep_begin_fetch(ep)) != UCS_OK) {
        return status;
    }

    op = skiff_rc_op_take(iface, uct_ep, call.comp);
    op->unpack = call.result != NULL ? store_result : NULL;
    op->unpack_arg = call.result;
    iface->counters.atomics++;
    return skiff_rc_post_fetch(ep->conn, op,
                               (skiff_rc_transfer_t){.opcode = opcode,
                                                     .clear = clear,
                                                     .size = sizeof(uint64_t),
                                                     .address = call.address,
                                                     .rkey = skiff_atomic_rkey(call.rkey),
                                                     .compare_add = compare_add,
                                                     .swap = swap});
}

ucs_status_t skiff_rc_ep_atomic_cswap(uct_ep_h ep, uint64_t compare, uint64_t swap,
                                      uint64_t address, uct_rkey_t rkey, uint64_t *result,
                                      uct_completion_t *comp)
{
    ucs_status_t status = post_atomic(ep, IBV_WR_ATOMIC_CMP_AND_SWP, compare, swap,
                                      (atomic_call_t){address, rkey, result, comp});

    return status == UCS_OK ? UCS_INPROGRESS : status;
}

/* What the operation makes of a word. */
static uint64_t loop_apply(const skiff_rc_loop_t *loop, uint64_t word)
{
    switch (loop->opcode) {
    case UCT_ATOMIC_OP_AND:
        return word & loop->operand;
    case UCT_ATOMIC_OP_OR:
        return word | loop->operand;
    case UCT_ATOMIC_OP_XOR:
        return word ^ loop->operand;
    default:
        return loop->operand;
    }
}

/* It guesses that the word is as the last loop has left it, or else 0. */
static UCS_F_NOINLINE ucs_status_t loop_start(uct_ep_h uct_ep, uct_atomic_op_t opcode,
                                              uint64_t operand, atomic_call_t call)
{
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);
    const skiff_rc_loop_t *last = &ep->usable_conn->tx.loop;
    skiff_rc_loop_t loop = {.address = call.address,
                            .expected = last->address == call.address ? last->expected : 0,
                            .operand = operand,
                            .rkey = skiff_atomic_rkey(call.rkey),
                            .opcode = opcode};
    ucs_status_t status;

    if (opcode != UCT_ATOMIC_OP_AND && opcode != UCT_ATOMIC_OP_OR && opcode != UCT_ATOMIC_OP_XOR &&
        opcode != UCT_ATOMIC_OP_SWAP) {
        ucs_error("skiff: this call has no atomic operation %d; uct_iface_query() gives them",
                  (int)opcode);
        return UCS_ERR_UNSUPPORTED;
    }
    status = skiff_rc_ep_atomic_cswap(uct_ep, loop.expected, loop_apply(&loop, loop.expected),
                                      call.address, call.rkey, call.result, call.comp);
    if (status != UCS_INPROGRESS) {
        return status;
    }
    loop.op = ucs_list_tail(&ep->conn->tx.held.ops, skiff_rc_op_t, link);
    ep->conn->tx.loop = loop;
    ep->conn->tx.order.read_limit = 0;
    return UCS_OK;
}

/* It takes the slot that the last attempt has just given back, and that attempt's buffer. */
static ucs_status_t loop_post_again(skiff_rc_conn_t *conn)
{
    const skiff_rc_loop_t *loop = &conn->tx.loop;
    skiff_rc_transfer_t transfer = {.opcode = IBV_WR_ATOMIC_CMP_AND_SWP,
                                    .kind = SKIFF_RC_KIND_RMA,
                                    .data = loop->op->buffer,
                                    .size = sizeof(uint64_t),
                                    .address = loop->address,
                                    .rkey = loop->rkey,
                                    .compare_add = loop->expected,
                                    .swap = loop_apply(loop, loop->expected)};
    ucs_status_t status = skiff_rc_post_pointer(conn, &transfer, IBV_SEND_SIGNALED);

    if (status != UCS_OK) {
        return status;
    }
    skiff_rc_fetch_posted(conn, transfer.opcode);
    if (conn->flush.target == loop->op->number) { /* the interface's flush waits for the loop */
        conn->flush.target = conn->tx.sq.posted;
    }
    loop->op->number = conn->tx.sq.posted;
    conn->iface->counters.atomic_retries++;
    return UCS_OK;
}

bool skiff_rc_loop_repeat(skiff_rc_conn_t *conn)
{
    skiff_rc_loop_t *loop = &conn->tx.loop;
    uint64_t found = *(const skiff_word_t *)loop->op->buffer;

    /* An operation that would not change the word is done once it has read it. */
    bool done = found == loop->expected || loop_apply(loop, found) == found;

    if (!done && !conn->ops_fail && conn->qp != NULL) {
        loop->expected = found;
        if (conn->state == SKIFF_RC_CONN_READY && loop_post_again(conn) == UCS_OK) {
            return true;
        }
        conn->ops_fail = true;
        skiff_rc_conn_lose(conn);
    }
    loop->op = NULL;
    loop->expected = loop_apply(loop, found);
    conn->tx.order.read_limit = UINT_MAX; /* only iWARP has one, and it has no atomics */
    return false;
}

static UCS_F_ALWAYS_INLINE ucs_status_t start(uct_ep_h ep, uct_atomic_op_t opcode, uint64_t value,
                                              atomic_call_t call)
{
    return opcode == UCT_ATOMIC_OP_ADD
               ? post_atomic(ep, IBV_WR_ATOMIC_FETCH_AND_ADD, value, 0, call)
               : loop_start(ep, opcode, value, call);
}

ucs_status_t skiff_rc_ep_atomic_post(uct_ep_h ep, unsigned opcode, uint64_t value, uint64_t address,
                                     uct_rkey_t rkey)
{
    return start(ep, opcode, value, (atomic_call_t){address, rkey, NULL, NULL});
}

ucs_status_t skiff_rc_ep_atomic_fetch(uct_ep_h ep, uct_atomic_op_t opcode, uint64_t value,
                                      uint64_t *result, uint64_t address, uct_rkey_t rkey,
                                      uct_completion_t *comp)
{
    ucs_status_t status = start(ep, opcode, value, (atomic_call_t){address, rkey, result, comp});

    return status == UCS_OK ? UCS_INPROGRESS : status;
}
