// One-sided communication in whole jobs.
