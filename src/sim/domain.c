/* Protection domains, thread domains, and the parent domains that join the two. */
#include "sim.h"

#include <stdlib.h>

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    struct sim_pd *pd = calloc(1, sizeof(*pd));

    if (pd == NULL) {
        return NULL;
    }
    pd->ibv.context = context;
    sim_lock(&sim_fabric->lock);
    pd->ibv.handle = ++sim_fabric->next_pd;
    sim_unlock(&sim_fabric->lock);
    return &pd->ibv;
}

struct ibv_pd *sim_alloc_parent_domain(struct ibv_context *context,
                                       struct ibv_parent_domain_init_attr *attr)
{
    struct sim_pd *pd = attr->comp_mask != 0 ? sim_refuse(EOPNOTSUPP) : calloc(1, sizeof(*pd));

    if (pd == NULL) {
        return NULL;
    }
    pd->ibv = (struct ibv_pd){context, attr->pd->handle};
    pd->base = sim_pd_base(attr->pd);
    pd->base->users++;
    pd->td = (struct sim_td *)attr->td;
    if (pd->td != NULL) {
        pd->td->users++;
    }
    return &pd->ibv;
}

int ibv_dealloc_pd(struct ibv_pd *ibv_pd)
{
    struct sim_pd *pd = (struct sim_pd *)ibv_pd;
    unsigned users = pd->users;

    if (users != 0) {
        return sim_rule(EBUSY, "a protection domain must outlive its objects, and %u remain",
                        users);
    }
    if (pd->base != NULL) {
        pd->base->users--;
    }
    if (pd->td != NULL) {
        pd->td->users--;
    }
    free(pd);
    return 0;
}

struct ibv_td *sim_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
    struct sim_td *td = attr->comp_mask != 0 ? sim_refuse(EINVAL) : calloc(1, sizeof(*td));

    if (td == NULL) {
        return NULL;
    }
    td->ibv.context = context;
    return &td->ibv;
}

int sim_dealloc_td(struct ibv_td *td)
{
    if (((struct sim_td *)td)->users != 0) {
        return sim_rule(EBUSY, "a thread domain must outlive its parent domains");
    }
    sim_mlx5_release_td((struct sim_td *)td);
    free(td);
    return 0;
}
