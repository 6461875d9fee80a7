// Atomic operations.
