#include "operands.h"

static void refuse_size(skiff_coll_t *call)
{
    skiff_schedule_fail(&call->schedule,
                        skiff_error(MPI_ERR_COUNT, "the counts or displacements are too large for "
                                                   "an address space"));
}

static bool has_failed(const skiff_coll_t *call)
{
    return ucs_unlikely(call->schedule.error != MPI_SUCCESS);
}

static bool passes(skiff_coll_t *call, int error)
{
    if (ucs_unlikely(error != MPI_SUCCESS)) {
        skiff_schedule_fail(&call->schedule, error);
    }
    return error == MPI_SUCCESS;
}

static skiff_span_t span_open(skiff_coll_t *call, const void *address, MPI_Count count,
                              MPI_Datatype datatype, unsigned access)
{
    skiff_buffer_t buffer;

    if (!passes(call, skiff_buffer_check(address, count, datatype, &buffer))) {
        return (skiff_span_t){0};
    }
    return skiff_coll_stage(call, &buffer, access);
}

void skiff_side_open_any(skiff_coll_t *call, skiff_side_t *side, const void *buffer,
                         MPI_Count count, MPI_Datatype datatype, int blocks, unsigned access)
{
    if (has_failed(call) || !passes(call, skiff_check_count(count))) {
        return;
    }
    if (__builtin_mul_overflow(count, blocks, &count)) {
        refuse_size(call);
        return;
    }
    *side = (skiff_side_t){span_open(call, buffer, count, datatype, access), NULL};
    if (blocks != 1) {
        side->first.size /= blocks;
    }
}

/* Returns NULL after a failure. stays says that the call will not be moved. */
static UCS_F_ALWAYS_INLINE skiff_span_t *blocks_create(skiff_coll_t *call, skiff_side_t *side,
                                                       int count, bool has_arrays, bool stays)
{
    size_t size = count * sizeof(skiff_span_t);

    if (has_failed(call)) {
        return NULL;
    }
    if (!has_arrays) {
        passes(call, skiff_null_argument("an array of counts, displacements or datatypes"));
        return NULL;
    }
    side->blocks = stays && size <= sizeof(call->few_blocks[0])
                       ? call->few_blocks[side == &call->recv]
                       : (skiff_span_t *)skiff_schedule_scratch(&call->schedule, size).data;
    return side->blocks;
}

void skiff_operand_open_uneven(skiff_coll_t *call, const void *buffer, skiff_array_t counts,
                               MPI_Datatype datatype, int ranks)
{
    skiff_span_t *blocks = blocks_create(call, &call->send, ranks, counts.values != NULL, false);
    MPI_Count total = 0;
    char *next;

    if (blocks == NULL) {
        return;
    }
    for (int i = 0; i < ranks; i++) {
        MPI_Count count = skiff_array_at(&counts, i);

        if (!passes(call, skiff_check_count(count))) {
            return;
        }
        if (__builtin_add_overflow(total, count, &total)) {
            refuse_size(call);
            return;
        }
    }
    next = span_open(call, buffer, total, datatype, SKIFF_READS).data;
    for (int i = 0; i < ranks && !has_failed(call); i++) {
        blocks[i] = (skiff_span_t){next, skiff_array_at(&counts, i) * call->reduction.type->size};
        next = skiff_address(next, (MPI_Aint)blocks[i].size);
    }
}

/* Programs leave the type and the place of an empty block unset. */
static UCS_F_NOINLINE skiff_span_t block_open(skiff_coll_t *call, const skiff_placed_t *placed,
                                              int index, const MPI_Datatype *datatypes,
                                              unsigned access)
{
    MPI_Datatype datatype = datatypes != NULL ? datatypes[index] : placed->datatype;
    MPI_Count count = skiff_array_at(&placed->counts, index);
    MPI_Aint offset = skiff_array_at(&placed->displacements, index);
    const void *address = placed->buffer;
    skiff_buffer_t base;

    if (count == 0 || has_failed(call)) {
        return (skiff_span_t){0};
    }

    /* In a v form the buffer itself must be valid, whatever is added to it. */
    if (datatypes == NULL) {
        if (!passes(call, skiff_buffer_check(address, count, datatype, &base))) {
            return (skiff_span_t){0};
        }
        if (__builtin_mul_overflow(offset, base.type->bounds.extent, &offset)) {
            refuse_size(call);
            return (skiff_span_t){0};
        }
    }
    if (address != MPI_IN_PLACE) {
        address = skiff_address(address, offset);
    }
    return span_open(call, address, count, datatype, access);
}

static bool has_arrays(const skiff_placed_t *placed)
{
    return placed->counts.values != NULL && placed->displacements.values != NULL;
}

static inline bool is_absent(skiff_peers_t peers, int index)
{
    return peers.ranks != NULL && peers.ranks[index] == MPI_PROC_NULL;
}

static void blocks_open(skiff_coll_t *call, skiff_span_t *blocks, const skiff_placed_t *placed,
                        skiff_peers_t peers, unsigned access)
{
    for (int i = 0; i < peers.count; i++) {
        blocks[i] =
            is_absent(peers, i) ? (skiff_span_t){0} : block_open(call, placed, i, NULL, access);
    }
}

/* Returns false if a count or a displacement is negative or huge. */
static UCS_F_ALWAYS_INLINE bool blocks_place(skiff_span_t *blocks, int ranks,
                                             const skiff_placed_t *placed, size_t unit,
                                             unsigned width)
{
    skiff_array_t counts = {placed->counts.values, width, false};
    skiff_array_t displacements = {placed->displacements.values, width, false};
    const void *buffer = placed->buffer;
    uint64_t all_bits = 0;

    for (int i = 0; i < ranks; i++) {
        uint64_t count = skiff_array_at(&counts, i);
        uint64_t displacement = skiff_array_at(&displacements, i);

        all_bits |= count | displacement;
        blocks[i] =
            (skiff_span_t){skiff_address(buffer, (MPI_Aint)(displacement * unit)), count * unit};
    }
    return all_bits <= INT_MAX;
}

/* The usual case of a v form, which returns false for any other. */
static UCS_F_ALWAYS_INLINE bool blocks_open_plain(skiff_span_t *blocks, int ranks,
                                                  const skiff_placed_t *placed)
{
    size_t unit;

    return skiff_buffer_is_plain(placed->buffer, 1, placed->datatype, &unit) &&
           (placed->counts.width == sizeof(int)
                ? blocks_place(blocks, ranks, placed, unit, sizeof(int))
                : blocks_place(blocks, ranks, placed, unit, sizeof(MPI_Count)));
}

static UCS_F_ALWAYS_INLINE void open_w(skiff_coll_t *call, skiff_side_t *side,
                                       const skiff_placed_t *placed, const MPI_Datatype *datatypes,
                                       skiff_peers_t peers, unsigned access, bool stays)
{
    skiff_span_t *blocks =
        blocks_create(call, side, peers.count, has_arrays(placed) && datatypes != NULL, stays);

    for (int i = 0; blocks != NULL && i < peers.count; i++) {
        char *address = skiff_address(placed->buffer, skiff_array_at(&placed->displacements, i));
        size_t size = 0;

        if (is_absent(peers, i) ||
            (placed->buffer != MPI_IN_PLACE &&
             skiff_buffer_is_plain(address, skiff_array_at(&placed->counts, i), datatypes[i],
                                   &size))) {
            blocks[i] = (skiff_span_t){address, size};
        } else {
            blocks[i] = block_open(call, placed, i, datatypes, access);
        }
    }
}

static inline skiff_peers_t all_ranks(const skiff_coll_t *call)
{
    return (skiff_peers_t){NULL, call->schedule.comm->size};
}

static UCS_F_NOINLINE void blocks_open_all(skiff_coll_t *call, skiff_span_t *blocks,
                                           const skiff_placed_t *placed, unsigned access)
{
    blocks_open(call, blocks, placed, all_ranks(call), access);
}

void skiff_side_open_v(skiff_coll_t *call, skiff_side_t *side, const skiff_placed_t *placed,
                       unsigned access, enum skiff_form form)
{
    skiff_span_t *blocks = blocks_create(call, side, call->schedule.comm->size, has_arrays(placed),
                                         form == SKIFF_BLOCKING);

    if (blocks != NULL && !blocks_open_plain(blocks, call->schedule.comm->size, placed)) {
        blocks_open_all(call, blocks, placed, access);
    }
}

void skiff_side_open_w(skiff_coll_t *call, skiff_side_t *side, const skiff_placed_t *placed,
                       const MPI_Datatype *datatypes, unsigned access)
{
    open_w(call, side, placed, datatypes, all_ranks(call), access, false);
}

/* Even blocks have one packed copy, so that of an absent peer must be in it to stay as it is. */
static void open_even(skiff_coll_t *call, skiff_side_t *side, const skiff_layout_t *layout,
                      skiff_peers_t peers, unsigned access)
{
    for (int i = 0; i < peers.count; i++) {
        access |= is_absent(peers, i) ? SKIFF_READS : 0;
    }
    skiff_side_open(call, side, layout->buffer, layout->count, layout->datatype, peers.count,
                    access);
}

void skiff_side_open_layout(skiff_coll_t *call, skiff_side_t *side, const skiff_layout_t *layout,
                            skiff_peers_t peers, unsigned access, enum skiff_form form)
{
    if (peers.count == 0) {
        *side = (skiff_side_t){0};
    } else if (layout->kind == SKIFF_EVEN) {
        open_even(call, side, layout, peers, access);
    } else if (layout->kind == SKIFF_W_FORM) {
        open_w(call, side, layout->placed, layout->datatypes, peers, access,
               form == SKIFF_BLOCKING);
    } else if (blocks_create(call, side, peers.count, has_arrays(layout->placed),
                             form == SKIFF_BLOCKING) != NULL &&
               !blocks_open_plain(side->blocks, peers.count, layout->placed)) {
        blocks_open(call, side->blocks, layout->placed, peers, access);
    }
}
