#include "atomics.h"

#include <inttypes.h>

ucs_status_t skiff_atomic_refuse(unsigned opcode)
{
    ucs_error("skiff: this call has no atomic operation %u; uct_iface_query() gives them", opcode);
    return UCS_ERR_UNSUPPORTED;
}

ucs_status_t skiff_atomic_check(const skiff_port_t *port, uint64_t address, uct_rkey_t rkey)
{
    if (!skiff_md_has_atomics(port->md)) {
        ucs_error("skiff: %s has no atomics: set UCX_ATOMIC_MODE=cpu in all processes, so that UCP "
                  "emulates them",
                  port->name);
        return UCS_ERR_UNSUPPORTED;
    }
    if (address % sizeof(uint64_t) != 0) {
        ucs_error("skiff: an atomic needs an address that is a multiple of 8, not 0x%" PRIx64,
                  address);
        return UCS_ERR_INVALID_PARAM;
    }
    if (skiff_atomic_rkey(rkey) == SKIFF_NO_RKEY) {
        ucs_error("skiff: the key for 0x%" PRIx64 " allows no atomics: its owner must register "
                  "writable memory with UCT_MD_MEM_ACCESS_REMOTE_ATOMIC, on a device that has them",
                  address);
        return UCS_ERR_UNSUPPORTED;
    }
    return UCS_OK;
}
