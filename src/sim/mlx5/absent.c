/* Takes the place of this folder in a build without mlx5dv.h. No object is ever direct there. */
#include "sim/sim.h"

SIM_EXPORT void skiff_sim_step(void) {}

void sim_mlx5_step(void) {}

void sim_mlx5_forget(void) {}

void sim_mlx5_arm_by_verbs(struct sim_cq *cq, bool solicited_only)
{
    (void)cq;
    (void)solicited_only;
}

void sim_mlx5_reset_qp(struct sim_qp *qp)
{
    (void)qp;
}

void sim_mlx5_release_qp(struct sim_qp *qp)
{
    (void)qp;
}

void sim_mlx5_release_srq(struct sim_srq *srq)
{
    (void)srq;
}

void sim_mlx5_release_cq(struct sim_cq *cq)
{
    (void)cq;
}

void sim_mlx5_release_td(struct sim_td *td)
{
    (void)td;
}
