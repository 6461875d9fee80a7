/* The calls into libmlx5, which the plugin finds at run time and is not linked to. */
#ifndef SKIFF_MLX5_PROVIDER_H
#define SKIFF_MLX5_PROVIDER_H

#include "mlx5.h"

#include <infiniband/mlx5dv.h>

/* mlx5dv_init_obj(), for an object of a device that has no obstacle. */
int skiff_mlx5_init_obj(struct mlx5dv_obj *obj, uint64_t type);

#endif
