/*
 * listener server|client IP PORT: a UCP client connects to a ucp_listener, and the server echoes
 * messages of growing sizes. Each side prints its lanes. The client checks every byte.
 */
#include <ucp/api/ucp.h>

#include <arpa/inet.h>
#include <error.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST   (1 << 18)
#define MAX_LANES 16

static ucp_worker_h worker;
static unsigned char buffer[LARGEST];

static void check(ucs_status_t status, const char *action)
{
    if (status != UCS_OK) {
        error(EXIT_FAILURE, 0, "cannot %s: %s", action, ucs_status_string(status));
    }
}

static ucs_status_t finish(ucs_status_ptr_t request)
{
    ucs_status_t status;

    if (!UCS_PTR_IS_PTR(request)) {
        return UCS_PTR_STATUS(request);
    }
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
        ucp_worker_progress(worker);
    }
    ucp_request_free(request);
    return status;
}

static void request_arrived(ucp_conn_request_h request, void *place)
{
    *(ucp_conn_request_h *)place = request;
}

static void peer_failed(void *gone, ucp_ep_h ep, ucs_status_t status)
{
    (void)ep;
    (void)status;
    *(bool *)gone = true;
}

static ucp_conn_request_h await_client(ucs_sock_addr_t address, ucp_listener_h *listener)
{
    ucp_conn_request_h request = NULL;
    ucp_listener_params_t params = {.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
                                                  UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
                                    .sockaddr = address,
                                    .conn_handler = {request_arrived, &request}};

    check(ucp_listener_create(worker, &params, listener), "listen");
    printf("listening\n");
    fflush(stdout);
    while (request == NULL) {
        ucp_worker_progress(worker);
    }
    return request;
}

static void exchange(ucp_ep_h ep, bool server, size_t length)
{
    static const ucp_request_param_t defaults;

    if (!server) {
        for (size_t i = 0; i < length; i++) {
            buffer[i] = (i + length) % 251;
        }
        check(finish(ucp_tag_send_nbx(ep, buffer, length, 0, &defaults)), "send");
        memset(buffer, 0xff, length);
    }
    check(finish(ucp_tag_recv_nbx(worker, buffer, length, 0, 0, &defaults)), "receive");
    for (size_t i = 0; i < length; i++) {
        if (buffer[i] != (i + length) % 251) {
            error(EXIT_FAILURE, 0, "byte %zu of %zu is wrong", i, length);
        }
    }
    if (server) {
        check(finish(ucp_tag_send_nbx(ep, buffer, length, 0, &defaults)), "send");
    }
}

static void print_lanes(ucp_ep_h ep, const char *role)
{
    ucp_transport_entry_t lanes[MAX_LANES];
    ucp_ep_attr_t attr = {.field_mask = UCP_EP_ATTR_FIELD_TRANSPORTS,
                          .transports = {lanes, MAX_LANES, sizeof(*lanes)}};

    check(ucp_ep_query(ep, &attr), "query the endpoint");
    for (unsigned i = 0; i < attr.transports.num_entries; i++) {
        printf("%s has a lane on %s\n", role, lanes[i].transport_name);
    }
}

static void converse(const char *role, ucs_sock_addr_t address)
{
    static const ucp_request_param_t with_flush;
    bool server = strcmp(role, "server") == 0;
    bool gone = false;
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_ERR_HANDLER |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE,
                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                              .err_handler = {peer_failed, &gone},
                              .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                              .sockaddr = address};
    ucp_listener_h listener = NULL;
    ucp_ep_h ep;

    if (server) {
        params.field_mask |= UCP_EP_PARAM_FIELD_CONN_REQUEST;
        params.conn_request = await_client(address, &listener);
    } else {
        params.field_mask |= UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR;
    }
    check(ucp_ep_create(worker, &params, &ep), "create an endpoint");
    for (size_t length = 1; length <= LARGEST; length *= 4) {
        exchange(ep, server, length);
    }
    print_lanes(ep, role);
    while (server && !gone) {
        ucp_worker_progress(worker);
    }
    finish(ucp_ep_close_nbx(ep, &with_flush)); /* the server's peer has left */
    if (server) {
        ucp_listener_destroy(listener);
    }
    printf("%s is done\n", role);
}

int main(int argc, char **argv)
{
    ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_worker_params_t defaults = {0};
    struct sockaddr_in address = {.sin_family = AF_INET};
    ucp_context_h context;

    if (argc != 4 || inet_pton(AF_INET, argv[2], &address.sin_addr) != 1) {
        error(EXIT_FAILURE, 0, "usage: listener server|client IP PORT");
    }
    address.sin_port = htons(strtoul(argv[3], NULL, 10));
    check(ucp_init(&features, NULL, &context), "start UCP");
    check(ucp_worker_create(context, &defaults, &worker), "create a worker");
    converse(argv[1], (ucs_sock_addr_t){(struct sockaddr *)&address, sizeof(address)});
    ucp_worker_destroy(worker);
    ucp_cleanup(context);
    return EXIT_SUCCESS;
}
