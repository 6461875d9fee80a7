#include "parts.h"

#include <stdlib.h>

typedef struct skiff_ud_assembly {
    uint64_t sender; /* 0 while the one that is kept is free */
    size_t length;
    size_t total;
    char data[];
} assembly_t;

KHASH_IMPL(skiff_ud_assemblies, uint64_t, assembly_t *, 1, kh_int64_hash_func, kh_int64_hash_equal)

static size_t longest_message(const skiff_ud_iface_t *iface)
{
    return ucs_max(iface->max_message, SKIFF_UD_MAX_MESSAGE);
}

static assembly_t *assembly_find(skiff_ud_iface_t *iface, uint64_t sender)
{
    khash_t(skiff_ud_assemblies) *table = &iface->assemblies;
    khiter_t slot;

    if (iface->kept_assembly != NULL && iface->kept_assembly->sender == sender) {
        return iface->kept_assembly;
    }
    slot = kh_size(table) != 0 ? kh_get(skiff_ud_assemblies, table, sender) : kh_end(table);
    return slot != kh_end(table) ? kh_value(table, slot) : NULL;
}

/* The parts of a message mostly come together, so one assembly is kept. NULL if memory is short. */
static assembly_t *assembly_start(skiff_ud_iface_t *iface, uint64_t sender, size_t total)
{
    assembly_t *assembly = iface->kept_assembly;
    int result;
    khiter_t slot;

    if (assembly == NULL) {
        assembly = iface->kept_assembly = malloc(sizeof(*assembly) + longest_message(iface));
    } else if (assembly->sender != 0 && (assembly = malloc(sizeof(*assembly) + total)) != NULL) {
        slot = kh_put(skiff_ud_assemblies, &iface->assemblies, sender, &result);
        if (result == UCS_KH_PUT_FAILED) {
            free(assembly);
            return NULL;
        }
        kh_value(&iface->assemblies, slot) = assembly;
    }
    if (assembly != NULL) {
        *assembly = (assembly_t){.sender = sender, .total = total};
    }
    return assembly;
}

static void assembly_end(skiff_ud_iface_t *iface, assembly_t *assembly)
{
    khash_t(skiff_ud_assemblies) *table = &iface->assemblies;

    if (assembly == iface->kept_assembly) {
        assembly->sender = 0;
    } else {
        kh_del(skiff_ud_assemblies, table, kh_get(skiff_ud_assemblies, table, assembly->sender));
        free(assembly);
    }
}

void skiff_ud_parts_take(skiff_ud_iface_t *iface, const skiff_ud_header_t *header, size_t length)
{
    const skiff_ud_part_t *part = (const skiff_ud_part_t *)(header + 1);
    uint64_t sender = skiff_ud_sender(header, iface->link_key);
    assembly_t *assembly = NULL;

    if (length == 0) { /* it only checks that we live */
        return;
    }
    if (length >= sizeof(*part) && part->total <= longest_message(iface) && sender != 0) {
        assembly = assembly_find(iface, sender) ?: assembly_start(iface, sender, part->total);
    }
    if (assembly == NULL || part->total != assembly->total || part->offset != assembly->length ||
        part->offset + length - sizeof(*part) > part->total) {
        skiff_ud_lock(iface);
        skiff_ud_peer_refuse(iface, sender);
        skiff_ud_unlock(iface);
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
    if (assembly != NULL) {
        assembly_end(iface, assembly);
    }
}

static void assembly_end_if_orphaned(skiff_ud_iface_t *iface, assembly_t *assembly)
{
    const skiff_ud_peer_t *peer = skiff_ud_peer_find(&iface->peers, assembly->sender);

    if (peer == NULL || peer->status != UCS_OK) {
        assembly_end(iface, assembly);
    }
}

void skiff_ud_parts_sweep(skiff_ud_iface_t *iface)
{
    assembly_t *assembly = iface->kept_assembly;

    /* The rest of a message may have come before its sender left, and be waiting still. */
    if (assembly == NULL || iface->rx.ready != NULL) {
        return;
    }
    if (assembly->sender != 0) {
        assembly_end_if_orphaned(iface, assembly);
    }
    if (kh_size(&iface->assemblies) != 0) {
        kh_foreach_value(&iface->assemblies, assembly, assembly_end_if_orphaned(iface, assembly));
    }
}

void skiff_ud_parts_cleanup(skiff_ud_iface_t *iface)
{
    assembly_t *assembly;

    kh_foreach_value(&iface->assemblies, assembly, free(assembly));
    kh_destroy_inplace(skiff_ud_assemblies, &iface->assemblies);
    free(iface->kept_assembly);
}
