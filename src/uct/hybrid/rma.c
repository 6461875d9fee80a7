/* Puts, gets and atomics: each goes to the RC engine if it can, and otherwise over UD. */
#include "ep.h"
#include "origin.h"
#include "uct/verbs/atomics.h"

static ucs_status_t rma_route(uct_ep_h ep, const char *what, size_t length, size_t limit,
                              uct_ep_h *rc)
{
    return length <= limit ? skiff_hybrid_ep_route(skiff_hybrid_ep(ep), length, rc)
                           : skiff_refuse(what, length, limit);
}

static ssize_t done(uct_ep_h ep, ssize_t result)
{
    return skiff_hybrid_ep_done(skiff_hybrid_ep(ep), result);
}

static size_t segment_of(uct_ep_h ep)
{
    return skiff_hybrid_iface(ep->iface)->attr.cap.put.max_short;
}

static UCS_F_NOINLINE ucs_status_t put_short_routed(uct_ep_h ep, const void *data, unsigned length,
                                                    uint64_t address, uct_rkey_t rkey)
{
    uct_ep_h rc = NULL;
    ssize_t result = rma_route(ep, "a short put's length", length, segment_of(ep), &rc);

    if (result == UCS_OK) {
        result = done(ep, rc != NULL ? uct_ep_put_short(rc, data, length, address, rkey)
                                     : skiff_hybrid_put_by_ud(skiff_hybrid_ep(ep), NULL,
                                                              (struct iovec){(void *)data, length},
                                                              address, rkey));
    }
    return result >= 0 ? UCS_OK : (ucs_status_t)result;
}

static ucs_status_t put_short(uct_ep_h ep, const void *data, unsigned length, uint64_t address,
                              uct_rkey_t rkey)
{
    return skiff_hybrid_ep_is_on_rc(ep)
               ? uct_ep_put_short(skiff_hybrid_ep(ep)->rc, data, length, address, rkey)
               : put_short_routed(ep, data, length, address, rkey);
}

/* The endpoint for an operation that needs no check of its length here. */
static UCS_F_ALWAYS_INLINE ucs_status_t find_route(uct_ep_h ep, uct_ep_h *rc)
{
    *rc = skiff_hybrid_ep(ep)->rc;
    return skiff_hybrid_ep_is_on_rc(ep) ? UCS_OK
                                        : skiff_hybrid_ep_route(skiff_hybrid_ep(ep), 0, rc);
}

static ssize_t put_bcopy(uct_ep_h ep, uct_pack_callback_t pack, void *arg, uint64_t address,
                         uct_rkey_t rkey)
{
    uct_ep_h rc;

    return find_route(ep, &rc)
               ?: done(ep, rc != NULL
                               ? uct_ep_put_bcopy(rc, pack, arg, address, rkey)
                               : skiff_hybrid_put_by_ud(skiff_hybrid_ep(ep), pack,
                                                        (struct iovec){arg, 0}, address, rkey));
}

static ucs_status_t get_bcopy(uct_ep_h ep, uct_unpack_callback_t unpack, void *arg, size_t length,
                              uint64_t address, uct_rkey_t rkey, uct_completion_t *comp)
{
    uct_ep_h rc = skiff_hybrid_ep(ep)->rc;

    if (skiff_hybrid_ep_is_on_rc(ep)) {
        return uct_ep_get_bcopy(rc, unpack, arg, length, address, rkey, comp);
    }
    return rma_route(ep, "a buffered get's length", length, segment_of(ep), &rc)
               ?: done(ep,
                       rc != NULL
                           ? uct_ep_get_bcopy(rc, unpack, arg, length, address, rkey, comp)
                           : skiff_hybrid_get_by_ud(
                                 skiff_hybrid_ep(ep),
                                 (skiff_hybrid_sink_t){length, unpack, arg, comp}, address, rkey));
}

static ucs_status_t zero_copy_by_ud(uct_ep_h ep, bool get, const uct_iov_t *iov, size_t iovcnt,
                                    uint64_t address, uct_rkey_t rkey, uct_completion_t *comp)
{
    const uct_iface_attr_t *attr = &skiff_hybrid_iface(ep->iface)->attr;
    size_t max_iov = get ? attr->cap.get.max_iov : attr->cap.put.max_iov;
    size_t length = skiff_iov_total(iov, iovcnt);

    if (iovcnt > max_iov) {
        return skiff_refuse("the number of buffers", iovcnt, max_iov);
    }
    if (length > attr->cap.put.max_zcopy) {
        return skiff_refuse("a put's or get's length", length, attr->cap.put.max_zcopy);
    }
    return length != 0
               ? skiff_hybrid_transfer(skiff_hybrid_ep(ep), get, iov, iovcnt, address, rkey, comp)
               : UCS_OK;
}

static ucs_status_t put_zcopy(uct_ep_h ep, const uct_iov_t *iov, size_t iovcnt, uint64_t address,
                              uct_rkey_t rkey, uct_completion_t *comp)
{
    uct_ep_h rc;

    return find_route(ep, &rc)
               ?: done(ep, rc != NULL
                               ? uct_ep_put_zcopy(rc, iov, iovcnt, address, rkey, comp)
                               : zero_copy_by_ud(ep, false, iov, iovcnt, address, rkey, comp));
}

static ucs_status_t get_zcopy(uct_ep_h ep, const uct_iov_t *iov, size_t iovcnt, uint64_t address,
                              uct_rkey_t rkey, uct_completion_t *comp)
{
    uct_ep_h rc;

    return find_route(ep, &rc)
               ?: done(ep, rc != NULL
                               ? uct_ep_get_zcopy(rc, iov, iovcnt, address, rkey, comp)
                               : zero_copy_by_ud(ep, true, iov, iovcnt, address, rkey, comp));
}

/* result is NULL for one that fetches nothing. */
static UCS_F_NOINLINE ucs_status_t atomic_routed(uct_ep_h ep, skiff_hybrid_request_t request,
                                                 uct_rkey_t rkey, uint64_t *result,
                                                 uct_completion_t *comp)
{
    skiff_hybrid_sink_t sink = {result != NULL ? sizeof(*result) : 0, NULL, result, comp};
    uint64_t address = request.header.address;
    uct_ep_h rc;
    ucs_status_t status = skiff_hybrid_ep_route(skiff_hybrid_ep(ep), 0, &rc);

    if (status != UCS_OK) {
        return status;
    }
    if (rc == NULL) {
        status = skiff_hybrid_atomic_by_ud(skiff_hybrid_ep(ep), sink, request, rkey);
    } else if (result == NULL) {
        status = uct_ep_atomic64_post(rc, request.opcode, request.operand, address, rkey);
    } else if (request.opcode == UCT_ATOMIC_OP_CSWAP) {
        status = uct_ep_atomic_cswap64(rc, request.compare, request.operand, address, rkey, result,
                                       comp);
    } else {
        status =
            uct_ep_atomic64_fetch(rc, request.opcode, request.operand, result, address, rkey, comp);
    }
    return done(ep, status);
}

static skiff_hybrid_request_t atomic_request(unsigned opcode, uint64_t operand, uint64_t compare,
                                             uint64_t address)
{
    return (skiff_hybrid_request_t){
        .header.address = address, .operand = operand, .compare = compare, .opcode = opcode};
}

static ucs_status_t unary_routed(uct_ep_h ep, unsigned opcode, uint64_t value, uint64_t *result,
                                 uint64_t address, uct_rkey_t rkey, uct_completion_t *comp)
{
    return opcode < UCT_ATOMIC_OP_LAST && opcode != UCT_ATOMIC_OP_CSWAP
               ? atomic_routed(ep, atomic_request(opcode, value, 0, address), rkey, result, comp)
               : skiff_atomic_refuse(opcode);
}

static ucs_status_t atomic_post(uct_ep_h ep, unsigned opcode, uint64_t value, uint64_t address,
                                uct_rkey_t rkey)
{
    return skiff_hybrid_ep_is_on_rc(ep)
               ? uct_ep_atomic64_post(skiff_hybrid_ep(ep)->rc, opcode, value, address, rkey)
               : unary_routed(ep, opcode, value, NULL, address, rkey, NULL);
}

static ucs_status_t atomic_fetch(uct_ep_h ep, uct_atomic_op_t opcode, uint64_t value,
                                 uint64_t *result, uint64_t address, uct_rkey_t rkey,
                                 uct_completion_t *comp)
{
    return skiff_hybrid_ep_is_on_rc(ep)
               ? uct_ep_atomic64_fetch(skiff_hybrid_ep(ep)->rc, opcode, value, result, address,
                                       rkey, comp)
               : unary_routed(ep, opcode, value, result, address, rkey, comp);
}

static ucs_status_t atomic_cswap(uct_ep_h ep, uint64_t compare, uint64_t swap, uint64_t address,
                                 uct_rkey_t rkey, uint64_t *result, uct_completion_t *comp)
{
    return skiff_hybrid_ep_is_on_rc(ep)
               ? uct_ep_atomic_cswap64(skiff_hybrid_ep(ep)->rc, compare, swap, address, rkey,
                                       result, comp)
               : atomic_routed(ep, atomic_request(UCT_ATOMIC_OP_CSWAP, swap, compare, address),
                               rkey, result, comp);
}

void skiff_hybrid_set_rma_ops(uct_iface_ops_t *ops)
{
    ops->ep_put_short = put_short;
    ops->ep_put_bcopy = put_bcopy;
    ops->ep_put_zcopy = put_zcopy;
    ops->ep_get_bcopy = get_bcopy;
    ops->ep_get_zcopy = get_zcopy;
    ops->ep_atomic64_post = atomic_post;
    ops->ep_atomic64_fetch = atomic_fetch;
    ops->ep_atomic_cswap64 = atomic_cswap;
}
