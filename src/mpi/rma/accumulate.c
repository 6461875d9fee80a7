#include "accumulate.h"

#include "drain.h"
#include "mpi/base/scratch.h"
#include "mpi/datatype/reducers.h"
#include "mpi/request/request.h"
#include "queue.h"

/* The data goes in pieces that stay in the cache. The size of every element divides this one's. */
#define SKIFF_PIECE (960UL * 256)

/* A call that has been checked. */
typedef struct {
    skiff_extent_t extent;
    skiff_buffer_t origin; /* its size is 0 with MPI_NO_OP */
    skiff_buffer_t result; /* its type is NULL unless the call fetches */
    MPI_Op op;
    skiff_reducer_t reducer; /* NULL for MPI_REPLACE and MPI_NO_OP */
    const void *compare;
    size_t size; /* packed bytes at the target */
} update_t;

static int operator_check(update_t *update)
{
    enum skiff_element element = update->extent.layout.type->element;
    MPI_Op op = update->op;

    update->reducer = skiff_reducer_find(op, element);
    if (op == MPI_NO_OP && update->result.type == NULL) {
        return skiff_error(MPI_ERR_OP, "MPI_NO_OP is only for the calls that fetch");
    }
    if (op != MPI_NO_OP && op != MPI_REPLACE && update->reducer == NULL &&
        (op < MPI_MAX || op > MPI_MAXLOC || update->extent.layout.size != 0)) {
        return skiff_error(MPI_ERR_OP,
                           "an accumulate takes a predefined operator that is defined for "
                           "the target's one basic type, and 0x%x is none",
                           op);
    }
    if (update->origin.size != 0 && update->extent.layout.size != 0 &&
        update->origin.type->element != element) {
        return skiff_error(MPI_ERR_TYPE, "the origin and the target must have the same basic type");
    }
    return MPI_SUCCESS;
}

static int compare_check(const skiff_accumulate_t *call, const skiff_type_t *type)
{
    if (type->handle == 0 || type->element < SKIFF_ELEMENT_BITS ||
        type->element > SKIFF_ELEMENT_U64) {
        return skiff_error(MPI_ERR_TYPE,
                           "a compare-and-swap takes a predefined integer, logical or byte type");
    }
    return call->compare != NULL ? MPI_SUCCESS : skiff_null_argument("compare_addr");
}

static int update_check(update_t *update, skiff_win_t *win, const skiff_accumulate_t *call)
{
    const skiff_origin_t *origin = &call->origin;
    const skiff_origin_t *result = &call->result;
    int error = MPI_SUCCESS;

    *update = (update_t){.op = call->op, .compare = call->compare};
    if (call->op != MPI_NO_OP) {
        error =
            skiff_buffer_check(origin->address, origin->count, origin->datatype, &update->origin);
    }
    if (error == MPI_SUCCESS && call->fetches) {
        error =
            skiff_buffer_check(result->address, result->count, result->datatype, &update->result);
    }
    if (error == MPI_SUCCESS) {
        error = skiff_extent_open(win, &call->aim, &update->extent);
    }
    if (error == MPI_SUCCESS) {
        error = call->compares ? compare_check(call, update->extent.layout.type)
                               : operator_check(update);
    }
    if (error != MPI_SUCCESS || update->extent.target == NULL) {
        return error;
    }
    update->size = call->fetches ? update->extent.layout.size : update->origin.size;
    if (update->origin.size > update->extent.layout.size ||
        (call->fetches && update->size > update->result.size)) {
        return skiff_error(MPI_ERR_TRUNCATE,
                           "the origin's data must fit in the target's, and that in the "
                           "result: check the counts and datatypes");
    }
    return MPI_SUCCESS;
}

/* Of those packed bytes, how many the origin has operands for. The rest is only fetched. */
static size_t operands_in(const update_t *update, size_t position, size_t length)
{
    return ucs_min(length, update->origin.size - ucs_min(position, update->origin.size));
}

/* Turns the target's old bytes into its new ones. Returns false if it is to keep the old. */
static bool piece_combine(const update_t *update, size_t position, char *data, char *spare,
                          size_t length)
{
    const char *operands = spare;

    if (update->compare != NULL && memcmp(data, update->compare, length) != 0) {
        return false;
    }
    if (update->reducer != NULL && skiff_buffer_is_run(&update->origin)) {
        operands = skiff_buffer_run(&update->origin) + position;
    } else {
        skiff_buffer_copy(&update->origin, position, update->reducer != NULL ? spare : data, length,
                          true);
    }
    if (update->reducer != NULL) {
        update->reducer(data, operands, data, length);
    }
    return true;
}

static bool update_reads(const update_t *update)
{
    return update->result.type != NULL || update->reducer != NULL;
}

/*
 * data has the target's old bytes, and spare has room for as many. Returns how many of them have
 * changed. The result is written last: a compare-and-swap may have it in the place of an operand.
 */
static size_t piece_apply(const update_t *update, size_t position, size_t length, char *data,
                          char *spare)
{
    size_t changed = operands_in(update, position, length);

    if (update->compare != NULL) {
        memcpy(spare, data, length);
    } else if (update->result.type != NULL) {
        skiff_buffer_copy(&update->result, position, data, length, false);
    }
    if (changed != 0 && !piece_combine(update, position, data, spare, changed)) {
        changed = 0;
    }
    if (update->compare != NULL) {
        memcpy(update->result.address, spare, length);
    }
    return changed;
}

/* Its put is left in the batch. */
static int piece_update(const update_t *update, size_t position, size_t length, char *data,
                        char *spare, skiff_batch_t *batch)
{
    const skiff_extent_t *extent = &update->extent;
    int error = update_reads(update)
                    ? skiff_extent_move(extent, position, data, length, false, batch)
                    : MPI_SUCCESS;

    skiff_batch_wait(batch);
    if (error == MPI_SUCCESS &&
        (length = piece_apply(update, position, length, data, spare)) != 0) {
        error = skiff_extent_move(extent, position, data, length, true, batch);
    }
    return error;
}

/* Where the processor can reach the target's one run, the operator works on that in place. */
static bool update_in_place(const update_t *update, size_t position, size_t length)
{
    const skiff_extent_t *extent = &update->extent;
    char *data;

    if (extent->target->mapped == NULL || update->reducer == NULL ||
        update->origin.size != update->size || !skiff_buffer_is_run(&extent->layout) ||
        !skiff_buffer_is_run(&update->origin)) {
        return false;
    }
    data = extent->target->mapped + extent->span.low + position;
    if (update->result.type != NULL) {
        skiff_buffer_copy(&update->result, position, data, length, false);
    }
    return piece_combine(update, position, data, NULL, length);
}

/* A replacement from one run needs no copy. */
static bool is_plain_put(const update_t *update)
{
    return update->op == MPI_REPLACE && update->result.type == NULL &&
           skiff_buffer_is_run(&update->origin);
}

/* Two buffers take turns, so that one piece's put runs beside the next one's get. */
static int pieces_update(const update_t *update, size_t position, size_t length,
                         skiff_batch_t *batch, char **scratch)
{
    size_t room = ucs_min(length, SKIFF_PIECE);
    int error = MPI_SUCCESS;

    *scratch = skiff_scratch_alloc(3 * room);
    if (*scratch == NULL) {
        return MPI_ERR_NO_MEM;
    }
    for (size_t done = 0; done < length && error == MPI_SUCCESS; done += room) {
        error = piece_update(update, position + done, ucs_min(room, length - done),
                             *scratch + done / room % 2 * room, *scratch + 2 * room, batch);
    }
    return error;
}

/* Updates those packed bytes, and waits until they have arrived. The mutex is held. */
static int bytes_update(const update_t *update, size_t position, size_t length)
{
    const skiff_target_t *target = update->extent.target;
    skiff_batch_t batch = {0};
    char *scratch = NULL;
    int error;

    if (length == 0 || update_in_place(update, position, length)) {
        return MPI_SUCCESS;
    }
    error = is_plain_put(update) ? skiff_extent_move(&update->extent, position,
                                                     skiff_buffer_run(&update->origin) + position,
                                                     length, true, &batch)
                                 : pieces_update(update, position, length, &batch, &scratch);
    if (target->mapped == NULL && update->origin.size != 0) {
        skiff_rma_flush(target->memory.ep, &batch);
    }
    skiff_batch_wait(&batch);
    if (scratch != NULL) {
        skiff_scratch_free(scratch);
    }
    return error;
}

/* Starts the atomic for one word. It returns MPI_ERR_OP, with no cause, if there is none for op. */
static int word_start(const update_t *update, uint64_t offset, MPI_Op op, const void *operand,
                      const void *compare, void *old)
{
    const skiff_extent_t *extent = &update->extent;
    size_t length = sizeof(uint64_t);
    skiff_remote_t remote;
    int error = skiff_extent_locate(extent, offset, &length, &remote);

    if (error == MPI_SUCCESS && length < sizeof(uint64_t)) {
        return skiff_error(MPI_ERR_RMA_RANGE, "the attached memory ends within the integer at %p",
                           (void *)offset);
    }
    if (error == MPI_SUCCESS &&
        !skiff_word_start(extent->target,
                          extent->win->is_local ? extent->target->mapped + offset : NULL, remote,
                          op, operand, compare, old)) {
        return MPI_ERR_OP;
    }
    return error;
}

/*
 * Any operator, by compare-and-swap. The first guess at the word costs no more than a read of it.
 */
static int word_update_by_loop(const update_t *update, uint64_t offset, uint64_t operand,
                               uint64_t *old)
{
    uint64_t expected;
    int error;

    *old = 0;
    do {
        uint64_t value = operand;

        expected = *old;
        if (update->reducer != NULL) {
            update->reducer(&value, &operand, &expected, sizeof(value));
        }
        error = word_start(update, offset, MPI_REPLACE, &value, &expected, old);
        skiff_batch_wait(&update->extent.target->batch);
    } while (error == MPI_SUCCESS && *old != expected);
    return error;
}

/* Updates the word at that offset, which has those packed bytes. One with no result is not waited
 * for. */
static int word_update(const update_t *update, uint64_t offset, size_t position)
{
    bool changes = operands_in(update, position, sizeof(uint64_t)) != 0;
    bool fetches = update->result.type != NULL;
    uint64_t operand = 0;
    uint64_t old;
    int error;

    if (changes) {
        skiff_buffer_copy(&update->origin, position, &operand, sizeof(operand), true);
    }
    error = word_start(update, offset, changes ? update->op : MPI_NO_OP, &operand, update->compare,
                       fetches || update->op == MPI_REPLACE ? &old : NULL);
    if (error == MPI_ERR_OP) {
        error = word_update_by_loop(update, offset, operand, &old);
    }
    skiff_batch_wait(&update->extent.target->batch);
    if (error == MPI_SUCCESS && fetches) {
        skiff_buffer_copy(&update->result, position, &old, sizeof(old), false);
    }
    return error;
}

static bool is_aligned(const skiff_target_t *target, uint64_t offset)
{
    return (target->memory.address + offset) % sizeof(uint64_t) == 0;
}

/* One run of 64-bit integers, of which some may be in the range of words. */
static int run_update(uintptr_t offset, size_t position, size_t length, void *arg)
{
    const update_t *update = arg;
    const skiff_target_t *target = update->extent.target;
    size_t plain =
        0; /* bytes before this one that are not in the range, and have yet to be updated */
    int error = MPI_SUCCESS;

    for (size_t done = 0; done < length && error == MPI_SUCCESS; done += sizeof(uint64_t)) {
        if (!is_aligned(target, offset) || !skiff_offsets_hold_word(target->words, offset + done)) {
            plain += sizeof(uint64_t);
            continue;
        }
        error = bytes_update(update, position + done - plain, plain);
        plain = 0;
        if (error == MPI_SUCCESS) {
            error = word_update(update, offset + done, position + done);
        }
    }
    return error == MPI_SUCCESS ? bytes_update(update, position + length - plain, plain) : error;
}

static void words_move(const skiff_extent_t *extent, skiff_offsets_t *words, bool put)
{
    skiff_control_move(extent->win, extent->target, offsetof(skiff_control_t, words), words,
                       sizeof(*words), put);
}

/*
 * The range grows by half as much again, so that a sweep over many words seldom has to claim one.
 */
static void word_claim(const skiff_extent_t *extent)
{
    skiff_offsets_t word = extent->span;
    skiff_offsets_t words;
    uint64_t more;

    skiff_mutex_acquire(extent->win, extent->target);
    words_move(extent, &words, false);
    more = (words.high - words.low) / 2;
    if (!skiff_offsets_hold_word(words, word.low)) {
        if (words.high == 0) {
            words = word;
        }
        words.low = word.low < words.low ? ucs_min(word.low, words.low - ucs_min(more, words.low))
                                         : words.low;
        words.high = word.high > words.high ? ucs_max(word.high, words.high + more) : words.high;
        words_move(extent, &words, true);
    }
    extent->target->words = words;
    skiff_mutex_release(extent->win, extent->target);
}

static int update_under_mutex(update_t *update, bool has_words)
{
    const skiff_extent_t *extent = &update->extent;
    skiff_offsets_t words = {0};
    int error;

    skiff_update_begin(extent->win, extent->target);
    if (has_words) {
        words_move(extent, &words, false);
        extent->target->words = words;
    }
    error = words.low < extent->span.high && extent->span.low < words.high
                ? skiff_buffer_visit(&extent->layout, 0, update->size, run_update, update)
                : bytes_update(update, 0, update->size);
    skiff_update_end(extent->win, extent->target);
    return error;
}

/* Whether it is remote and short, each buffer is one run, and each byte has an operand. */
static bool update_can_wait(const update_t *update)
{
    return skiff_win_delegates(update->extent.win) && update->extent.target->mapped == NULL &&
           update->size <= SKIFF_MOST_QUEUED_SIZE && skiff_buffer_is_run(&update->extent.layout) &&
           (update->op == MPI_NO_OP ||
            (update->origin.size == update->size && skiff_buffer_is_run(&update->origin))) &&
           (update->result.type == NULL || skiff_buffer_is_run(&update->result));
}

/*
 * A call with a request does not leave its record waiting. Nor does any with MPI_THREAD_MULTIPLE,
 * where a flush could miss a queue that another thread is draining.
 */
static int update_queue(const update_t *update, bool has_request)
{
    const skiff_extent_t *extent = &update->extent;
    skiff_target_t *target = extent->target;
    skiff_record_t record = {
        .offset = extent->span.low,
        .result = update->result.type != NULL ? skiff_buffer_run(&update->result) : NULL,
        .op = update->op,
        .size = update->size,
        .element = extent->layout.type->element,
        .compares = update->compare != NULL};
    int error;

    if (target->queue != NULL && !skiff_queue_can_take(target->queue, update->size)) {
        skiff_queue_drain(extent->win, target);
    }
    error = skiff_queue_add(&target->queue, record,
                            update->op != MPI_NO_OP ? skiff_buffer_run(&update->origin) : NULL,
                            update->compare);
    if (error == MPI_SUCCESS && target->queue->count == 1) {
        skiff_queue_schedule(extent->win, target);
    }
    if (has_request || skiff_threaded) {
        skiff_target_drain(extent->win, target);
    }
    return error;
}

int skiff_win_accumulate_any(skiff_win_t *win, const skiff_accumulate_t *call, MPI_Request *handle)
{
    update_t update;
    const skiff_extent_t *extent = &update.extent;
    int error = update_check(&update, win, call);
    bool has_words;

    if (error == MPI_SUCCESS && handle != NULL) {
        *handle = SKIFF_REQUEST_SENT;
    }
    if (error != MPI_SUCCESS || update.size == 0) {
        return error;
    }
    has_words = skiff_element_is_word(extent->layout.type->element);
    if (!has_words && update_can_wait(&update)) {
        return update_queue(&update, handle != NULL);
    }
    skiff_target_drain(win, extent->target);
    if (!has_words || extent->layout.size != sizeof(uint64_t) ||
        !is_aligned(extent->target, extent->span.low)) {
        return update_under_mutex(&update, has_words);
    }
    if (!skiff_offsets_hold_word(extent->target->words, extent->span.low)) {
        word_claim(extent);
    }
    return word_update(&update, extent->span.low, 0);
}
