/* Put and get. */
#include "ep.h"
#include "post.h"
#include "uct/verbs/memh.h"

size_t skiff_rc_rma_max_length(const skiff_rc_iface_t *iface)
{
    return ucs_min((size_t)iface->super.port.attr.max_msg_sz, iface->fabric->max_rma);
}

size_t skiff_rc_get_max_iov(const skiff_rc_iface_t *iface)
{
    /* Some devices leave the limit for reads at 0, and all can read into one buffer. */
    unsigned limit = ucs_max(iface->super.port.md->attr.max_sge_rd, 1);

    return ucs_min(limit, iface->tx.max_sge);
}

static UCS_F_ALWAYS_INLINE void put_count(skiff_rc_ep_t *ep, skiff_rc_conn_t *conn)
{
    skiff_rc_order_t *order = &conn->tx.order;

    ep->has_put = true;
    skiff_rc_tx_set_condition(conn, SKIFF_RC_AFTER_PUT);
    order->put_before_read = true;
    order->flush_reads |= order->puts_need_read;
    order->puts++;
    conn->iface->counters.puts++;
}

/*
 * A program tends to flush after as many puts as it did the last time. If the last of them is
 * signalled, the flush needs no request of its own.
 */
static UCS_F_ALWAYS_INLINE bool put_ends_batch(const skiff_rc_conn_t *conn)
{
    return conn->tx.order.puts == conn->tx.order.batch;
}

static ucs_status_t put_begin(skiff_rc_ep_t *ep, uct_rkey_t rkey)
{
    ucs_status_t status = skiff_rc_ep_begin(ep);
    skiff_rc_conn_t *conn = ep->conn;

    if (status != UCS_OK) {
        return status;
    }

    /* Verbs can fence a request only against reads, so put a read behind the earlier puts. */
    if (ucs_unlikely(conn->tx.order.fence_puts)) {
        conn->tx.order.fence_puts = false;
        status = skiff_rc_tx_probe(conn);
        if (status != UCS_OK) {
            return status;
        }
        conn->iface->fabric->fence_reads(conn);
        if (!skiff_rc_tx_has_slots(conn)) {
            return UCS_ERR_NO_RESOURCE;
        }
    }
    put_count(ep, conn);

    /* With relaxed ordering, even a put that follows this one's completion could pass it. */
    conn->tx.order.flush_reads |=
        conn->iface->super.port.md->relaxed_ordering && !skiff_rkey_is_strict(rkey);
    return UCS_OK;
}

static ssize_t put_copy(skiff_rc_ep_t *ep, uct_pack_callback_t pack, void *arg, uint64_t address,
                        uct_rkey_t rkey)
{
    ucs_status_t status = put_begin(ep, rkey);
    skiff_rc_buffer_t *buffer;
    size_t length;

    if (status != UCS_OK) {
        return status;
    }
    buffer = skiff_send_pool_get(&ep->conn->iface->tx.buffers);
    length = pack(buffer->payload, arg);
    if (length == 0) {
        skiff_send_pool_put(&ep->conn->iface->tx.buffers, buffer);
        return 0;
    }
    status = skiff_rc_post_buffer(ep->conn, buffer,
                                  (skiff_rc_transfer_t){.opcode = IBV_WR_RDMA_WRITE,
                                                        .kind = SKIFF_RC_KIND_RMA,
                                                        .signal = put_ends_batch(ep->conn),
                                                        .data = buffer->payload,
                                                        .size = length,
                                                        .address = address,
                                                        .rkey = (uint32_t)rkey});
    return status == UCS_OK ? (ssize_t)length : status;
}

static size_t pack_bytes(void *buffer, void *arg)
{
    const struct iovec *bytes = arg;

    memcpy(buffer, bytes->iov_base, bytes->iov_len);
    return bytes->iov_len;
}

/* Any put_short() can go this way. */
static UCS_F_NOINLINE ucs_status_t put_buffered(uct_ep_h ep, const void *data, unsigned length,
                                                uint64_t address, uct_rkey_t rkey)
{
    size_t limit = skiff_rc_iface(ep->iface)->config.segment_size;
    struct iovec bytes = {(void *)data, length};
    ssize_t result;

    if (length > limit) {
        return skiff_refuse("a short put's length", length, limit);
    }
    result = length != 0 ? put_copy(skiff_rc_ep(ep), pack_bytes, &bytes, address, rkey) : 0;
    return result >= 0 ? UCS_OK : (ucs_status_t)result;
}

static UCS_F_ALWAYS_INLINE ucs_status_t put_inline(uct_ep_h ep, skiff_rc_inline_t how,
                                                   const void *data, unsigned length,
                                                   uint64_t address, uct_rkey_t rkey)
{
    skiff_rc_conn_t *conn = skiff_rc_ep(ep)->usable_conn;

    put_count(skiff_rc_ep(ep), conn);
    return skiff_rc_post_inline_write(conn, how,
                                      &(skiff_rc_transfer_t){.opcode = IBV_WR_RDMA_WRITE,
                                                             .kind = SKIFF_RC_KIND_RMA,
                                                             .signal = put_ends_batch(conn),
                                                             .data = data,
                                                             .size = length,
                                                             .address = address,
                                                             .rkey = (uint32_t)rkey});
}

/* Each case has a function of its own, so that it saves only the registers that it needs. */
static UCS_F_NOINLINE ucs_status_t put_by_verbs(uct_ep_h ep, const void *data, unsigned length,
                                                uint64_t address, uct_rkey_t rkey)
{
    return put_inline(ep, (skiff_rc_inline_t){false, true, false}, data, length, address, rkey);
}

static UCS_F_NOINLINE ucs_status_t put_block_direct(uct_ep_h ep, const void *data, unsigned length,
                                                    uint64_t address, uct_rkey_t rkey)
{
    return put_inline(ep, (skiff_rc_inline_t){true, true, true}, data, length, address, rkey);
}

static UCS_F_NOINLINE ucs_status_t put_more_direct(uct_ep_h ep, const void *data, unsigned length,
                                                   uint64_t address, uct_rkey_t rkey)
{
    return put_inline(ep, (skiff_rc_inline_t){true, true, false}, data, length, address, rkey);
}

ucs_status_t skiff_rc_ep_put_short(uct_ep_h ep, const void *data, unsigned length, uint64_t address,
                                   uct_rkey_t rkey)
{
    const skiff_rc_conn_t *conn = skiff_rc_ep(ep)->usable_conn;

    if (ucs_unlikely(!skiff_rc_tx_is_clear_for_rma(conn) || conn->tx.order.fence_puts ||
                     conn->tx.order.fence_next || length == 0 ||
                     length > conn->iface->tx.max_inline)) {
        return put_buffered(ep, data, length, address, rkey);
    }
    if (!conn->iface->direct) {
        return put_by_verbs(ep, data, length, address, rkey);
    }
    if (length <= SKIFF_MLX5_BLOCK_INLINE) {
        return put_block_direct(ep, data, length, address, rkey);
    }
    return put_more_direct(ep, data, length, address, rkey);
}

/*
 * Relaxed ordering gains an inline put nothing, and through the key for atomics it needs no read.
 */
ucs_status_t skiff_rc_ep_put_short_relaxed(uct_ep_h ep, const void *data, unsigned length,
                                           uint64_t address, uct_rkey_t rkey)
{
    uct_rkey_t strict = skiff_atomic_rkey(rkey);

    if (strict == SKIFF_NO_RKEY || length > skiff_rc_iface(ep->iface)->tx.max_inline) {
        return put_buffered(ep, data, length, address, rkey);
    }
    return skiff_rc_ep_put_short(ep, data, length, address, strict << 32 | strict);
}

ssize_t skiff_rc_ep_put_bcopy(uct_ep_h ep, uct_pack_callback_t pack, void *arg, uint64_t address,
                              uct_rkey_t rkey)
{
    return put_copy(skiff_rc_ep(ep), pack, arg, address, rkey);
}

static ucs_status_t rma_zero_copy(skiff_rc_ep_t *ep, enum ibv_wr_opcode opcode,
                                  const uct_iov_t *iov, size_t iovcnt, uint64_t address,
                                  uct_rkey_t rkey, uct_completion_t *comp)
{
    struct ibv_send_wr wr = {.opcode = opcode, .wr.rdma = {address, (uint32_t)rkey}};
    skiff_rc_iface_t *iface = skiff_rc_iface(ep->super.iface);
    bool get = opcode == IBV_WR_RDMA_READ;
    size_t max_iov = get ? skiff_rc_get_max_iov(iface) : iface->tx.max_sge;
    struct ibv_sge sge[SKIFF_RC_MAX_SGE];
    ucs_status_t status;
    skiff_rc_op_t *op;
    size_t length = skiff_iov_total(iov, iovcnt);

    if (iovcnt > max_iov) {
        return skiff_refuse("the number of buffers", iovcnt, max_iov);
    }
    if (length > skiff_rc_rma_max_length(iface)) {
        return skiff_refuse("a put's or get's length", length, skiff_rc_rma_max_length(iface));
    }
    if (length == 0) {
        return UCS_OK;
    }

    wr.sg_list = sge;
    wr.num_sge = skiff_rc_ep_gather(sge, iov, iovcnt, get);
    status = get || wr.num_sge < 0 ? skiff_rc_ep_begin(ep) : put_begin(ep, rkey);
    if (status != UCS_OK) {
        return status;
    }
    if (ucs_unlikely(wr.num_sge < 0 || (get && length < iface->fabric->min_read))) {
        return skiff_rc_ep_bounce(ep, &wr, iov, iovcnt, comp);
    }
    op = skiff_rc_op_create(iface, &ep->super, comp);
    if (op == NULL) {
        return UCS_ERR_NO_MEMORY;
    }
    op->zero_copy = true;
    iface->counters.gets += get;
    ep->conn->tx.zero_copy_bytes += length;
    status = skiff_rc_tx_post(ep->conn, &wr, SKIFF_RC_KIND_RMA, op);
    return status == UCS_OK ? UCS_INPROGRESS : status;
}

ucs_status_t skiff_rc_ep_put_zcopy(uct_ep_h ep, const uct_iov_t *iov, size_t iovcnt,
                                   uint64_t address, uct_rkey_t rkey, uct_completion_t *comp)
{
    return rma_zero_copy(skiff_rc_ep(ep), IBV_WR_RDMA_WRITE, iov, iovcnt, address, rkey, comp);
}

ucs_status_t skiff_rc_ep_get_zcopy(uct_ep_h ep, const uct_iov_t *iov, size_t iovcnt,
                                   uint64_t address, uct_rkey_t rkey, uct_completion_t *comp)
{
    return rma_zero_copy(skiff_rc_ep(ep), IBV_WR_RDMA_READ, iov, iovcnt, address, rkey, comp);
}

static UCS_F_NOINLINE ucs_status_t get_post(skiff_rc_conn_t *conn, skiff_rc_op_t *op, size_t size,
                                            uint64_t address, uint32_t rkey)
{
    conn->iface->counters.gets++;
    return skiff_rc_post_fetch(
        conn, op,
        (skiff_rc_transfer_t){
            .opcode = IBV_WR_RDMA_READ, .size = size, .address = address, .rkey = rkey});
}

/* The endpoint may fetch now, and the length is valid. The read covers whole aligned blocks. */
static UCS_F_ALWAYS_INLINE ucs_status_t get_start(uct_ep_h ep, uct_unpack_callback_t unpack,
                                                  void *arg, size_t length, uint64_t address,
                                                  uct_rkey_t rkey, uct_completion_t *comp,
                                                  size_t block)
{
    skiff_rc_conn_t *conn = skiff_rc_ep(ep)->usable_conn;
    skiff_rc_op_t *op = skiff_rc_op_take(conn->iface, ep, comp);
    size_t skip = address % block;

    op->unpack = unpack;
    op->unpack_arg = arg;
    op->skip = skip;
    op->length = length;
    return get_post(conn, op, skiff_align_up(skip + length, block), address - skip, (uint32_t)rkey);
}

static UCS_F_NOINLINE ucs_status_t get_with_checks(uct_ep_h ep, uct_unpack_callback_t unpack,
                                                   void *arg, size_t length, uint64_t address,
                                                   uct_rkey_t rkey, uct_completion_t *comp)
{
    const skiff_rc_iface_t *iface = skiff_rc_iface(ep->iface);
    size_t block = length < iface->fabric->min_read ? SKIFF_IWARP_READ_BLOCK : 1;
    size_t limit = iface->config.segment_size;
    ucs_status_t status;

    if (length > limit) {
        return skiff_refuse("a buffered get's length", length, limit);
    }
    if (length == 0) {
        return UCS_OK;
    }
    status = skiff_rc_ep_begin_fetch(skiff_rc_ep(ep));
    return status == UCS_OK ? get_start(ep, unpack, arg, length, address, rkey, comp, block)
                            : status;
}

ucs_status_t skiff_rc_ep_get_bcopy(uct_ep_h ep, uct_unpack_callback_t unpack, void *arg,
                                   size_t length, uint64_t address, uct_rkey_t rkey,
                                   uct_completion_t *comp)
{
    const skiff_rc_conn_t *conn = skiff_rc_ep(ep)->usable_conn;

    if (ucs_unlikely(!skiff_rc_tx_can_fetch(conn) || length < conn->iface->fabric->min_read ||
                     length - 1 >= conn->iface->config.segment_size)) {
        return get_with_checks(ep, unpack, arg, length, address, rkey, comp);
    }
    return get_start(ep, unpack, arg, length, address, rkey, comp, 1);
}
