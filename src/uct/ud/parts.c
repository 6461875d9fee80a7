#include "parts.h"

#include <stdlib.h>

typedef struct skiff_ud_assembly {
    size_t length;
    size_t total;
    char data[];
} assembly_t;

KHASH_IMPL(skiff_ud_assemblies, uint64_t, assembly_t *, 1, kh_int64_hash_func, kh_int64_hash_equal)

/* Returns the table's end if memory is short. */
static khiter_t assembly_get(khash_t(skiff_ud_assemblies) * table, uint64_t sender, size_t total)
{
    int result;
    khiter_t slot = kh_put(skiff_ud_assemblies, table, sender, &result);

    if (result == UCS_KH_PUT_FAILED) {
        return kh_end(table);
    }
    if (result != UCS_KH_PUT_KEY_PRESENT) {
        assembly_t *assembly = kh_value(table, slot) = malloc(sizeof(*assembly) + total);

        if (assembly == NULL) {
            kh_del(skiff_ud_assemblies, table, slot);
            return kh_end(table);
        }
        *assembly = (assembly_t){.total = total};
    }
    return slot;
}

static void sender_fail(skiff_ud_iface_t *iface, uint64_t sender)
{
    skiff_ud_lock(iface);
    skiff_ud_peer_refuse(iface, sender);
    skiff_ud_unlock(iface);
}

void skiff_ud_parts_take(skiff_ud_iface_t *iface, const skiff_ud_header_t *header, size_t length)
{
    const skiff_ud_part_t *part = (const skiff_ud_part_t *)(header + 1);
    uint64_t sender = skiff_ud_sender(header, iface->link_key);
    assembly_t *assembly;
    khiter_t slot;

    if (length == 0) { /* it only checks that we live */
        return;
    }
    slot =
        length >= sizeof(*part) && part->total <= ucs_max(iface->max_message, SKIFF_UD_MAX_MESSAGE)
            ? assembly_get(&iface->assemblies, sender, part->total)
            : kh_end(&iface->assemblies);
    if (slot == kh_end(&iface->assemblies)) {
        sender_fail(iface, sender);
        return;
    }
    assembly = kh_value(&iface->assemblies, slot);
    if (part->total != assembly->total || part->offset != assembly->length ||
        part->offset + length - sizeof(*part) > part->total) {
        sender_fail(iface, sender);
    } else {
        memcpy(assembly->data + part->offset, part + 1, length - sizeof(*part));
        assembly->length += length - sizeof(*part);
        if (assembly->length < part->total) {
            return;
        }
        iface->counters.send_received++;
        skiff_iface_deliver(&iface->super, header->word & SKIFF_UD_AM_ID, assembly->data,
                            assembly->length);
    }
    kh_del(skiff_ud_assemblies, &iface->assemblies, slot);
    free(assembly);
}

void skiff_ud_parts_sweep(skiff_ud_iface_t *iface)
{
    khash_t(skiff_ud_assemblies) *table = &iface->assemblies;

    /* The rest of a message may have come before its sender left, and be waiting still. */
    if (kh_size(table) == 0 || iface->rx.ready != NULL) {
        return;
    }
    for (khiter_t slot = kh_begin(table); slot != kh_end(table); slot++) {
        if (kh_exist(table, slot)) {
            const skiff_ud_peer_t *peer = skiff_ud_peer_find(&iface->peers, kh_key(table, slot));

            if (peer == NULL || peer->status != UCS_OK) {
                free(kh_value(table, slot));
                kh_del(skiff_ud_assemblies, table, slot);
            }
        }
    }
}

void skiff_ud_parts_cleanup(skiff_ud_iface_t *iface)
{
    assembly_t *assembly;

    kh_foreach_value(&iface->assemblies, assembly, free(assembly));
    kh_destroy_inplace(skiff_ud_assemblies, &iface->assemblies);
}
