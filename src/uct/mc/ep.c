/* Making an endpoint joins a group, and destroying it leaves. */
#include "iface.h"

#include <stdlib.h>

static ucs_status_t member_get(skiff_mc_iface_t *iface, uint64_t group, skiff_mc_reason_t *reason,
                               skiff_mc_member_t **member_p)
{
    uint32_t address = iface->range.first + (uint32_t)(group % iface->range.count);
    skiff_mc_member_t *member;
    ucs_status_t status;

    ucs_list_for_each (member, &iface->members, link) {
        if (member->address.sin_addr.s_addr == htonl(address)) {
            member->users++;
            *member_p = member;
            return UCS_OK;
        }
    }
    status = skiff_mc_member_create(&iface->super.port, iface->udqp.qp, iface->config.join, address,
                                    reason, member_p);
    if (status == UCS_OK) {
        (*member_p)->users = 1;
        ucs_list_add_tail(&iface->members, &(*member_p)->link);
    }
    return status;
}

static void member_put(skiff_mc_iface_t *iface, skiff_mc_member_t *member)
{
    if (--member->users == 0) {
        skiff_mc_await_sends(iface); /* they use its address handle */
        ucs_list_del(&member->link);
        skiff_mc_member_destroy(member);
    }
}

static ucs_status_t ep_join(skiff_mc_ep_t *ep, skiff_mc_reason_t *reason)
{
    skiff_mc_iface_t *iface = skiff_mc_iface(ep->super.iface);
    ucs_status_t status = skiff_mc_iface_start(iface);
    khiter_t slot;
    int result;

    if (status != UCS_OK ||
        (status = member_get(iface, ep->group, reason, &ep->member)) != UCS_OK) {
        return status;
    }
    slot = kh_put(skiff_mc_groups, &iface->groups, ep->group, &result);
    if (result == UCS_KH_PUT_FAILED) {
        member_put(iface, ep->member);
        return UCS_ERR_NO_MEMORY;
    }
    kh_value(&iface->groups, slot) =
        1 + (result == UCS_KH_PUT_KEY_PRESENT ? kh_value(&iface->groups, slot) : 0);
    ucs_list_add_tail(&iface->eps, &ep->link);
    iface->counters.mc_joins++;
    return UCS_OK;
}

ucs_status_t skiff_mc_ep_create(const uct_ep_params_t *params, uct_ep_h *ep_p)
{
    skiff_mc_reason_t reason = {""};
    ucs_status_t status = UCS_ERR_NO_MEMORY;
    skiff_mc_ep_t *ep;

    if ((params->field_mask & UCT_EP_PARAM_FIELD_IFACE_ADDR) == 0) {
        ucs_error("skiff: an endpoint of skiff_mc needs a group: make it with skiff_mc_join()");
        return UCS_ERR_INVALID_PARAM;
    }
    ep = calloc(1, sizeof(*ep));
    if (ep != NULL) {
        ep->super.iface = params->iface;
        memcpy(&ep->group, params->iface_addr, sizeof(ep->group));
        status = ep_join(ep, &reason);
    }
    if (status == UCS_OK) {
        *ep_p = &ep->super;
        return UCS_OK;
    }

    free(ep);
    if (reason.text[0] == '\0') {
        snprintf(reason.text, sizeof(reason.text), "the queue pair of %s could not be set up: %s",
                 skiff_iface(params->iface)->port.name, ucs_status_string(status));
    }
    if ((params->field_mask & UCT_EP_PARAM_FIELD_USER_DATA) != 0 && params->user_data != NULL) {
        *(skiff_mc_reason_t *)params->user_data = reason;
    } else {
        ucs_error("skiff: cannot join a multicast group: %s", reason.text);
    }
    return status;
}

void skiff_mc_ep_destroy(uct_ep_h uct_ep)
{
    skiff_mc_iface_t *iface = skiff_mc_iface(uct_ep->iface);
    skiff_mc_ep_t *ep = skiff_mc_ep(uct_ep);
    khiter_t slot = kh_get(skiff_mc_groups, &iface->groups, ep->group);

    skiff_pending_abandon(&iface->pending, uct_ep);
    if (--kh_value(&iface->groups, slot) == 0) {
        kh_del(skiff_mc_groups, &iface->groups, slot);
    }
    member_put(iface, ep->member);
    ucs_list_del(&ep->link);
    free(ep);
}

int skiff_mc_ep_is_connected(uct_ep_h ep, const skiff_ucx_peer_params_t *params)
{
    return (params->field_mask & SKIFF_UCX_FIELD_IFACE_ADDR) != 0 &&
           memcmp(params->iface_addr, &skiff_mc_ep(ep)->group, sizeof(uint64_t)) == 0;
}
