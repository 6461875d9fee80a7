/* Multicast groups: the queue pairs that are attached to each address. */
#include "sim.h"

#include <string.h>

#define SIM_FIRST_MULTICAST_LID 0xc000

static bool is_group_address(const union ibv_gid *gid, uint16_t lid)
{
    static const uint8_t ipv4[12] = {[10] = 0xff, [11] = 0xff};

    if (!sim_profile()->ethernet) {
        return gid->raw[0] == 0xff && lid >= SIM_FIRST_MULTICAST_LID && lid != UINT16_MAX;
    }
    return gid->raw[0] == 0xff ||
           (memcmp(gid->raw, ipv4, sizeof(ipv4)) == 0 && gid->raw[12] >> 4 == 0xe);
}

/* The caller holds the groups' lock. A group with no members does not exist. */
static struct sim_group *group_find(const union ibv_gid *gid, uint16_t lid)
{
    for (struct sim_group *group = sim_fabric->groups; group < sim_fabric->groups + SIM_MAX_GROUPS;
         group++) {
        if (group->count != 0 && memcmp(group->gid, gid, sizeof(*gid)) == 0 &&
            (sim_profile()->ethernet || group->lid == lid)) {
            return group;
        }
    }
    return NULL;
}

static struct sim_group *group_create(const union ibv_gid *gid, uint16_t lid)
{
    for (struct sim_group *group = sim_fabric->groups; group < sim_fabric->groups + SIM_MAX_GROUPS;
         group++) {
        if (group->count == 0) {
            memcpy(group->gid, gid, sizeof(*gid));
            group->lid = lid;
            return group;
        }
    }
    return NULL;
}

int ibv_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
    struct sim_group *group;
    int error = 0;

    if (sim_profile()->efa) {
        return EOPNOTSUPP;
    }
    if (qp->qp_type != IBV_QPT_UD || !is_group_address(gid, lid)) {
        return sim_rule(EINVAL, "attaching takes a UD queue pair, a multicast GID and, on "
                                "InfiniBand, a multicast LID");
    }
    sim_lock(&sim_fabric->groups_lock);
    group = group_find(gid, lid);
    group = group != NULL ? group : group_create(gid, lid);

    /* Attaching twice is attaching once. */
    if (group != NULL && sim_group_remove(group, qp->qp_num)) {
        ((struct sim_qp *)qp)->groups--;
    }
    if (group == NULL || group->count == SIM_MAX_MEMBERS) {
        error = ENOMEM;
    } else {
        group->members[group->count++] = qp->qp_num;
        ((struct sim_qp *)qp)->groups++;
    }
    sim_unlock(&sim_fabric->groups_lock);
    return error;
}

int ibv_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
    struct sim_group *group;
    bool attached;

    sim_lock(&sim_fabric->groups_lock);
    group = group_find(gid, lid);
    attached = group != NULL && sim_group_remove(group, qp->qp_num);
    ((struct sim_qp *)qp)->groups -= attached;
    sim_unlock(&sim_fabric->groups_lock);
    return attached ? 0 : sim_rule(EINVAL, "a queue pair detaches only from a group that it is in");
}

unsigned sim_group_members(const struct ibv_ah_attr *address, uint32_t *members)
{
    const struct sim_group *group;
    unsigned count = 0;

    if (!address->is_global || !is_group_address(&address->grh.dgid, address->dlid)) {
        return sim_rule(0, "a multicast needs a global route to a group's address: dropped");
    }
    sim_lock(&sim_fabric->groups_lock);
    group = group_find(&address->grh.dgid, address->dlid);
    if (group != NULL) {
        count = group->count;
        memcpy(members, group->members, count * sizeof(*members));
    }
    sim_unlock(&sim_fabric->groups_lock);
    return count;
}
