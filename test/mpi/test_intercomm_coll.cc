// Collectives on intercommunicators.
