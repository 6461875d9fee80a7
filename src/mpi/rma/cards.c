#include "cards.h"

#include "mpi/base/array.h"
#include "mpi/coll/internal.h"

#include <stdlib.h>

/* The worker's address follows, then the key of the control block, and then that of the memory. */
typedef struct {
    uint64_t memory;
    uint64_t control;
    uint32_t address_length;
    uint32_t control_key_length;
    char bytes[];
} card_t;

static skiff_blob_t worker_address;

int skiff_card_prepare(skiff_win_t *win, size_t control_size)
{
    int error = skiff_rma_hold(&worker_address);

    win->uses_network = error == MPI_SUCCESS;
    if (error == MPI_SUCCESS) {
        error = skiff_rma_expose(win->control, control_size, &win->exposed_control);
    }
    return error == MPI_SUCCESS ? skiff_rma_expose(win->base, win->size, &win->exposed) : error;
}

size_t skiff_card_size(const skiff_win_t *win)
{
    return skiff_round_up(sizeof(card_t) + worker_address.length + win->exposed_control.key.length +
                              win->exposed.key.length,
                          sizeof(uint64_t));
}

static card_t *card_of(const skiff_win_t *win, int rank)
{
    return (card_t *)(win->cards + rank * win->card_size);
}

static char *blob_append(char *to, skiff_blob_t blob)
{
    skiff_copy(to, blob.bytes, blob.length);
    return to + blob.length;
}

int skiff_cards_exchange(skiff_win_t *win, size_t card_size)
{
    card_t *own;
    char *end;

    win->card_size = card_size;
    win->cards = calloc(win->ranks + 1, card_size);
    if (win->cards == NULL) {
        return skiff_out_of_memory();
    }
    own = card_of(win, win->ranks);
    *own = (card_t){(uintptr_t)win->base, (uintptr_t)win->control, worker_address.length,
                    win->exposed_control.key.length};
    end = blob_append(own->bytes, worker_address);
    end = blob_append(end, win->exposed_control.key);
    blob_append(end, win->exposed.key);
    return skiff_comm_allgather(win->comm, own, win->cards, card_size);
}

int skiff_target_connect(const skiff_win_t *win, skiff_target_t *target)
{
    int rank = skiff_target_rank(win, target);
    const card_t *card;
    const char *key;
    int error;

    if (win->is_local || target->connected) {
        return MPI_SUCCESS;
    }
    card = card_of(win, rank);
    key = card->bytes + card->address_length;
    error = skiff_rma_connect(skiff_group_world_rank(win->comm->group, rank), card->bytes,
                              &target->control.ep);
    if (error == MPI_SUCCESS && target->control.key == NULL) {
        error = skiff_rkey_unpack(target->control.ep, key, &target->control.key);
    }
    if (error == MPI_SUCCESS && target->size != 0) {
        error = skiff_rkey_unpack(target->control.ep, key + card->control_key_length,
                                  &target->memory.key);
    }
    target->control.address = card->control;
    target->memory.address = card->memory;
    target->memory.ep = target->control.ep;
    target->connected = error == MPI_SUCCESS;
    return error;
}

void skiff_cards_cleanup(skiff_win_t *win)
{
    if (!win->uses_network) {
        return;
    }
    for (int rank = 0; rank < win->ranks; rank++) {
        skiff_rkey_destroy(win->targets[rank].control.key);
        skiff_rkey_destroy(win->targets[rank].memory.key);
    }
    skiff_rma_hide(&win->exposed);
    skiff_rma_hide(&win->exposed_control);
    free(win->cards);
    skiff_rma_release();
}
