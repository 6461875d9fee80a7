/*
 * 64-bit atomics. Verbs has fetch-add and compare-and-swap. And, or, xor and swap are a loop of
 * compare-and-swap, which progress drives. The connection posts nothing else until a loop has
 * ended, so no later operation overtakes it.
 */
#include "ep.h"
#include "post.h"
#include "uct/verbs/atomics.h"

/* What the caller has asked for. result and comp are NULL if it fetches nothing. */
typedef struct {
    enum ibv_wr_opcode opcode;
    uint64_t compare_add;
    uint64_t swap;
    uint64_t address;
    uct_rkey_t rkey;
    uint64_t *result;
    uct_completion_t *comp;
} atomic_call_t;

static void store_result(void *result, const void *reply, size_t length)
{
    (void)length;
    memcpy(result, reply, sizeof(uint64_t));
}

static UCS_F_ALWAYS_INLINE skiff_rc_transfer_t transfer_of(enum ibv_wr_opcode opcode,
                                                           uint64_t address, uint32_t rkey,
                                                           uint64_t compare_add, uint64_t swap)
{
    return (skiff_rc_transfer_t){.opcode = opcode,
                                 .kind = SKIFF_RC_KIND_RMA,
                                 .size = sizeof(uint64_t),
                                 .address = address,
                                 .rkey = rkey,
                                 .compare_add = compare_add,
                                 .swap = swap};
}

static UCS_F_NOINLINE ucs_status_t add_post(skiff_rc_conn_t *conn, skiff_rc_op_t *op,
                                            uint64_t addend, uint32_t rkey, uint64_t address)
{
    return skiff_rc_post_fetch(conn, op,
                               transfer_of(IBV_WR_ATOMIC_FETCH_AND_ADD, address, rkey, addend, 0));
}

static UCS_F_NOINLINE ucs_status_t cswap_post(skiff_rc_conn_t *conn, skiff_rc_op_t *op,
                                              uint64_t swap, uint64_t address, uint32_t rkey,
                                              uint64_t compare)
{
    return skiff_rc_post_fetch(
        conn, op, transfer_of(IBV_WR_ATOMIC_CMP_AND_SWP, address, rkey, compare, swap));
}

/* The endpoint may fetch now, and the call is valid. */
static UCS_F_ALWAYS_INLINE ucs_status_t call_post(uct_ep_h ep, const atomic_call_t *call)
{
    skiff_rc_conn_t *conn = skiff_rc_ep(ep)->usable_conn;
    skiff_rc_op_t *op = skiff_rc_op_take(conn->iface, ep, call->comp);
    uint32_t rkey = skiff_atomic_rkey(call->rkey);

    op->unpack = call->result != NULL ? store_result : NULL;
    op->unpack_arg = call->result;
    conn->iface->counters.atomics++;
    return call->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD
               ? add_post(conn, op, call->compare_add, rkey, call->address)
               : cswap_post(conn, op, call->swap, call->address, rkey, call->compare_add);
}

static UCS_F_NOINLINE ucs_status_t call_with_checks(uct_ep_h ep, const atomic_call_t *call)
{
    ucs_status_t status =
        skiff_atomic_check(&skiff_iface(ep->iface)->port, call->address, call->rkey);

    if (status == UCS_OK) {
        status = skiff_rc_ep_begin_fetch(skiff_rc_ep(ep));
    }
    return status == UCS_OK ? call_post(ep, call) : status;
}

/* Starts one of the two atomics of verbs, and returns UCS_INPROGRESS or an error. */
static UCS_F_ALWAYS_INLINE ucs_status_t call_start(uct_ep_h ep, atomic_call_t call)
{
    const skiff_rc_conn_t *conn = skiff_rc_ep(ep)->usable_conn;

    if (ucs_unlikely(!skiff_rc_tx_can_fetch(conn) || !conn->iface->atomics ||
                     call.address % sizeof(uint64_t) != 0 ||
                     skiff_atomic_rkey(call.rkey) == SKIFF_NO_RKEY)) {
        atomic_call_t copy = call; /* or the other case would have to store it too */

        return call_with_checks(ep, &copy);
    }
    return call_post(ep, &call);
}

ucs_status_t skiff_rc_ep_atomic_cswap(uct_ep_h ep, uint64_t compare, uint64_t swap,
                                      uint64_t address, uct_rkey_t rkey, uint64_t *result,
                                      uct_completion_t *comp)
{
    return call_start(
        ep, (atomic_call_t){IBV_WR_ATOMIC_CMP_AND_SWP, compare, swap, address, rkey, result, comp});
}

static uint64_t loop_apply(const skiff_rc_loop_t *loop, uint64_t word)
{
    return skiff_atomic_apply(loop->opcode, word, loop->operand);
}

/* It guesses that the word is as the last loop has left it, or else 0. */
static UCS_F_NOINLINE ucs_status_t loop_start(uct_ep_h uct_ep, uct_atomic_op_t opcode,
                                              uint64_t operand, uint64_t *result, uint64_t address,
                                              uct_rkey_t rkey, uct_completion_t *comp)
{
    skiff_rc_ep_t *ep = skiff_rc_ep(uct_ep);
    const skiff_rc_loop_t *last = &ep->usable_conn->tx.loop;
    skiff_rc_loop_t loop = {.address = address,
                            .expected = last->address == address ? last->expected : 0,
                            .operand = operand,
                            .rkey = skiff_atomic_rkey(rkey),
                            .opcode = opcode};
    ucs_status_t status;

    if (opcode != UCT_ATOMIC_OP_AND && opcode != UCT_ATOMIC_OP_OR && opcode != UCT_ATOMIC_OP_XOR &&
        opcode != UCT_ATOMIC_OP_SWAP) {
        return skiff_atomic_refuse(opcode);
    }
    status = skiff_rc_ep_atomic_cswap(uct_ep, loop.expected, loop_apply(&loop, loop.expected),
                                      address, rkey, result, comp);
    if (status != UCS_INPROGRESS) {
        return status;
    }
    loop.op = ucs_list_tail(&ep->conn->tx.held.ops, skiff_rc_op_t, link);
    ep->conn->tx.loop = loop;
    ep->conn->tx.order.read_limit = 0;
    return UCS_INPROGRESS;
}

/* It takes the slot that the last attempt has just given back, and that attempt's buffer. */
static ucs_status_t loop_post_again(skiff_rc_conn_t *conn)
{
    const skiff_rc_loop_t *loop = &conn->tx.loop;
    skiff_rc_transfer_t transfer = transfer_of(IBV_WR_ATOMIC_CMP_AND_SWP, loop->address, loop->rkey,
                                               loop->expected, loop_apply(loop, loop->expected));
    ucs_status_t status;

    transfer.data = loop->op->buffer;
    status = skiff_rc_post_pointer(conn, &transfer, IBV_SEND_SIGNALED);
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

    /* The completion may start the next loop, and the peer may be waiting for credit. */
    if (conn->qp != NULL) {
        skiff_rc_tx_send_owed(conn);
    }
    return false;
}

ucs_status_t skiff_rc_ep_atomic_fetch(uct_ep_h ep, uct_atomic_op_t opcode, uint64_t value,
                                      uint64_t *result, uint64_t address, uct_rkey_t rkey,
                                      uct_completion_t *comp)
{
    if (opcode != UCT_ATOMIC_OP_ADD) {
        return loop_start(ep, opcode, value, result, address, rkey, comp);
    }
    return call_start(
        ep, (atomic_call_t){IBV_WR_ATOMIC_FETCH_AND_ADD, value, 0, address, rkey, result, comp});
}

ucs_status_t skiff_rc_ep_atomic_post(uct_ep_h ep, unsigned opcode, uint64_t value, uint64_t address,
                                     uct_rkey_t rkey)
{
    ucs_status_t status = skiff_rc_ep_atomic_fetch(ep, opcode, value, NULL, address, rkey, NULL);

    return status == UCS_INPROGRESS ? UCS_OK : status;
}
