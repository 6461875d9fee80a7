#include "calls.h"

#include <gtest/gtest.h>
#include <rdma/rdma_cma.h>

#ifdef HAVE_MLX5DV
#include <infiniband/mlx5dv.h>
#endif

#include <atomic>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <utility>

#undef ibv_query_port
#undef ibv_reg_mr

Doorbell broken_doorbell = Doorbell::NONE;

namespace
{

std::atomic<long> calls_to_go;
std::atomic<const char *> failed{""};
std::atomic<int> post_error{ENOMEM};
std::atomic<long> reads;
std::atomic<size_t> read_length;
std::atomic<long> objects;
ibv_context_ops device_ops;
verbs_context extended_ops;

// Only the plugin's own calls count, not those that librdmacm or the device makes for it.
thread_local bool inside;
thread_local long region_calls;

bool must_fail(const char *name)
{
    if (inside || --calls_to_go != 0) {
        return false;
    }
    failed = name;
    errno = ENOMEM;
    return true;
}

template <typename Result, typename... Args> Result call_next(const char *name, Args... args)
{
    bool outer = std::exchange(inside, true);
    Result result = reinterpret_cast<Result (*)(Args...)>(dlsym(RTLD_NEXT, name))(args...);

    inside = outer;
    return result;
}

// Returns failure in place of the call whose turn it is. Otherwise a success adds to the objects.
template <typename Result, typename... Args>
Result forward(const char *name, Result failure, int added, Args... args)
{
    if (added >= 0 && must_fail(name)) {
        return failure;
    }

    Result result = call_next<Result>(name, args...);
    objects += !inside && (result == Result{}) != std::is_pointer_v<Result> ? added : 0;
    return result;
}

template <auto ibv_context_ops::*op, typename Queue, typename Request>
int post(Queue *queue, Request *wr, Request **bad)
{
    *bad = wr;
    if constexpr (std::is_same_v<Request, ibv_send_wr>) {
        if (wr->opcode == IBV_WR_RDMA_READ) {
            reads++;
            read_length = wr->sg_list->length;
        }
    }
    return must_fail("a post") ? post_error.load() : (device_ops.*op)(queue, wr, bad);
}

int notify(ibv_cq *cq, int solicited)
{
    return must_fail("ibv_req_notify_cq") ? ENOMEM : device_ops.req_notify_cq(cq, solicited);
}

template <auto verbs_context::*op, typename Object, typename Attr>
Object *allocate_domain(ibv_context *context, Attr *attr)
{
    Object *object = must_fail("a domain") ? nullptr : (extended_ops.*op)(context, attr);

    objects += object != nullptr;
    return object;
}

int free_thread_domain(ibv_td *td)
{
    int error = extended_ops.dealloc_td(td);

    objects -= error == 0;
    return error;
}

void watch_domains(verbs_context *verbs)
{
    if (verbs != nullptr && verbs->alloc_td != nullptr) {
        extended_ops = *verbs;
        verbs->alloc_td = allocate_domain<&verbs_context::alloc_td>;
        verbs->alloc_parent_domain = allocate_domain<&verbs_context::alloc_parent_domain>;
        verbs->dealloc_td = free_thread_domain;
    }
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists
#define CALL(result, name, failure, added, parameters, ...)                                        \
    extern "C" __attribute__((visibility("default"))) result name parameters                       \
    {                                                                                              \
        return forward<result>(#name, failure, added, __VA_ARGS__);                                \
    }
#define CREATE(type, name, parameters, ...) CALL(type *, name, nullptr, 1, parameters, __VA_ARGS__)
#define DESTROY(name, type)                 CALL(int, name, 0, -1, (type * object), object)
#define ASK(name, failure, parameters, ...) CALL(int, name, failure, 0, parameters, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
CREATE(ibv_pd, ibv_alloc_pd, (ibv_context *context), context)
CREATE(ibv_comp_channel, ibv_create_comp_channel, (ibv_context *context), context)
CREATE(ibv_cq, ibv_create_cq, (ibv_context *a, int b, void *c, ibv_comp_channel *d, int e), a, b, c, d, e)
CREATE(ibv_srq, ibv_create_srq, (ibv_pd *pd, ibv_srq_init_attr *init), pd, init)
CREATE(ibv_qp, ibv_create_qp, (ibv_pd *pd, ibv_qp_init_attr *init), pd, init)
CREATE(ibv_ah, ibv_create_ah, (ibv_pd *pd, ibv_ah_attr *attr), pd, attr)
DESTROY(ibv_close_device, ibv_context)
DESTROY(ibv_dealloc_pd, ibv_pd)
DESTROY(ibv_destroy_comp_channel, ibv_comp_channel)
DESTROY(ibv_destroy_cq, ibv_cq)
DESTROY(ibv_destroy_srq, ibv_srq)
DESTROY(ibv_destroy_qp, ibv_qp)
DESTROY(ibv_destroy_ah, ibv_ah)
ASK(ibv_query_device, ENOMEM, (ibv_context *context, ibv_device_attr *attr), context, attr)
ASK(ibv_query_port, ENOMEM, (ibv_context *a, uint8_t b, _compat_ibv_port_attr *c), a, b, c)
ASK(ibv_modify_qp, ENOMEM, (ibv_qp *qp, ibv_qp_attr *attr, int mask), qp, attr, mask)
ASK(ibv_attach_mcast, ENOMEM, (ibv_qp *qp, const ibv_gid *gid, uint16_t lid), qp, gid, lid)
DESTROY(rdma_destroy_id, rdma_cm_id)
CALL(int, rdma_create_id, -1, 1, (rdma_event_channel *a, rdma_cm_id **b, void *c, rdma_port_space d), a, b, c, d)
ASK(rdma_bind_addr, -1, (rdma_cm_id *id, sockaddr *address), id, address)
ASK(rdma_listen, -1, (rdma_cm_id *id, int backlog), id, backlog)
ASK(rdma_resolve_addr, -1, (rdma_cm_id *a, sockaddr *b, sockaddr *c, int d), a, b, c, d)
ASK(rdma_resolve_route, -1, (rdma_cm_id *id, int timeout), id, timeout)
ASK(rdma_init_qp_attr, -1, (rdma_cm_id *id, ibv_qp_attr *attr, int *mask), id, attr, mask)
ASK(rdma_connect, -1, (rdma_cm_id *id, rdma_conn_param *param), id, param)
ASK(rdma_accept, -1, (rdma_cm_id *id, rdma_conn_param *param), id, param)
ASK(rdma_establish, -1, (rdma_cm_id *id), id)
ASK(rdma_join_multicast, -1, (rdma_cm_id *id, sockaddr *address, void *arg), id, address, arg)
// clang-format on

#ifdef HAVE_MLX5DV
// clang-format off
CREATE(ibv_cq_ex, mlx5dv_create_cq, (ibv_context *a, ibv_cq_init_attr_ex *b, mlx5dv_cq_init_attr *c), a, b, c)
CREATE(ibv_qp, mlx5dv_create_qp, (ibv_context *a, ibv_qp_init_attr_ex *b, mlx5dv_qp_init_attr *c), a, b, c)
// clang-format on

extern "C" __attribute__((visibility("default"))) int mlx5dv_init_obj(mlx5dv_obj *obj,
                                                                      uint64_t obj_type)
{
    alignas(512) static char nowhere[512];
    int error = forward<int>("mlx5dv_init_obj", ENOMEM, 0, obj, obj_type);

    if (error == 0 && obj_type == MLX5DV_OBJ_QP && broken_doorbell == Doorbell::OF_QPS) {
        obj->qp.out->bf.reg = nowhere;
        obj->qp.out->dbrec = reinterpret_cast<__be32 *>(nowhere);
    } else if (error == 0 && obj_type == MLX5DV_OBJ_CQ && broken_doorbell == Doorbell::OF_CQS) {
        obj->cq.out->cq_uar = nowhere;
    }
    return error;
}
#endif

#pragma GCC visibility push(default)

extern "C" ibv_context *ibv_open_device(ibv_device *device)
{
    auto *context = forward<ibv_context *>("ibv_open_device", nullptr, 1, device);

    if (context != nullptr && !inside) {
        device_ops = context->ops;
        context->ops.post_send = post<&ibv_context_ops::post_send>;
        context->ops.post_recv = post<&ibv_context_ops::post_recv>;
        context->ops.post_srq_recv = post<&ibv_context_ops::post_srq_recv>;
        context->ops.req_notify_cq = notify;
        watch_domains(verbs_get_ctx(context));
    }
    return context;
}

extern "C" rdma_event_channel *rdma_create_event_channel()
{
    return forward<rdma_event_channel *>("rdma_create_event_channel", nullptr, 0);
}

// A request brings a new identifier.
extern "C" int rdma_get_cm_event(rdma_event_channel *channel, rdma_cm_event **event)
{
    int result = call_next<int>("rdma_get_cm_event", channel, event);

    objects += result == 0 && (*event)->event == RDMA_CM_EVENT_CONNECT_REQUEST;
    return result;
}

extern "C" ibv_mr *ibv_reg_mr_iova2(ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                    unsigned access)
{
    region_calls++;
    return forward<ibv_mr *>("ibv_reg_mr_iova2", nullptr, 1, pd, addr, length, iova, access);
}

extern "C" ibv_mr *ibv_reg_mr(ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, reinterpret_cast<uintptr_t>(addr), access);
}

extern "C" int ibv_dereg_mr(ibv_mr *mr)
{
    region_calls++;
    return forward("ibv_dereg_mr", 0, -1, mr);
}

#pragma GCC visibility pop

void fail_call(long number, int error_of_post)
{
    post_error = error_of_post;
    failed = "";
    calls_to_go = number;
}

std::string failed_call()
{
    return failed.load();
}

long region_calls_of_this_thread()
{
    return region_calls;
}

long reads_posted()
{
    return reads;
}

size_t last_read_length()
{
    return read_length;
}

Holdings holdings()
{
    Holdings now = {objects,
                    std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}), 0};
    std::ifstream maps("/proc/self/smaps");
    long size = 0;

    // The plugin's own regions are those that a child does not get.
    for (std::string line; std::getline(maps, line);) {
        size = line.rfind("Size:", 0) == 0 ? std::stol(line.substr(5)) : size;
        now.pages +=
            line.rfind("VmFlags:", 0) == 0 && line.find(" dc") != std::string::npos ? size / 4 : 0;
    }
    return now;
}

void expect_no_leak(const Holdings &before)
{
    Holdings now = holdings();

    EXPECT_EQ(now.objects, before.objects);
    EXPECT_LE(now.descriptors, before.descriptors);
    EXPECT_LE(now.pages, before.pages);
}
