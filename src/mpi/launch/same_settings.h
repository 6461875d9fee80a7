/* Some settings must be the same on all ranks. Each rank compares its own with those of rank 0. */
#ifndef SKIFF_MPI_SAME_SETTINGS_H
#define SKIFF_MPI_SAME_SETTINGS_H

/* These come before and after skiff_launcher_exchange(). */
int skiff_settings_publish(void);
int skiff_settings_compare(void);

#endif
