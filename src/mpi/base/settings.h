/* The MPI library's settings. */
#ifndef SKIFF_MPI_SETTINGS_H
#define SKIFF_MPI_SETTINGS_H

#include "common/bcast_settings.h"
#include "common/job_settings.h"
#include "error.h"

extern SKIFF_HIDDEN skiff_bcast_config_t skiff_bcast_config;
extern skiff_job_config_t skiff_job_config;

/* Reads them, and checks those of the plugin too. */
int skiff_settings_read(void);

#endif
