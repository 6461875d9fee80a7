/* What the atomics of all transports have in common. */
#ifndef SKIFF_VERBS_ATOMICS_H
#define SKIFF_VERBS_ATOMICS_H

#include "memh.h"
#include "port.h"

/* Logs and refuses an atomic that the peer's device would answer by ending the connection. */
ucs_status_t skiff_atomic_check(const skiff_port_t *port, uint64_t address, uct_rkey_t rkey);

/* What an operation that verbs lacks makes of a word: and, or, xor or swap. */
static inline uint64_t skiff_atomic_apply(unsigned opcode, uint64_t word, uint64_t operand)
{
    switch (opcode) {
    case UCT_ATOMIC_OP_AND:
        return word & operand;
    case UCT_ATOMIC_OP_OR:
        return word | operand;
    case UCT_ATOMIC_OP_XOR:
        return word ^ operand;
    default:
        return operand;
    }
}

/* Logs it, and returns UCS_ERR_UNSUPPORTED. */
ucs_status_t skiff_atomic_refuse(unsigned opcode);

#endif
