// Making intercommunicators, and point-to-point on them.
