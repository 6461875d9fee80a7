/*
 * Three processes update a fourth's memory through UCP, and it checks that nothing was lost.
 *
 * Usage: ucp_atomics WORD...
 *   32, 64   atomics of that width. With 32, the two halves of one word are updated separately.
 *   passive  the target only polls its memory. Otherwise it progresses, and contends too.
 *   puts     the first origin also puts, in batches with a flush behind each.
 */
#include <ucp/api/ucp.h>

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define ORIGINS      3
#define ROUNDS       201 /* odd, so that each process leaves its bit flipped */
#define BATCH        5
#define FIRST_BIT    24 /* of those that are flipped, above the count */
#define TIME_LIMIT_S 120

typedef struct {
    uint64_t whole;
    uint32_t halves[2];
    uint64_t batch[BATCH];
} memory_t;

/* The processes share this, but not the target's memory. */
static struct {
    char address[4096];
    char key[1024];
    atomic_bool posted;
    atomic_int started;
    atomic_int finished;
} * board;

static volatile memory_t memory; /* at the same address in each process */
static char **words;
static ucp_context_h context;
static ucp_worker_h worker;

static bool has(const char *word)
{
    for (char **given = words; *given != NULL; given++) {
        if (strcmp(*given, word) == 0) {
            return true;
        }
    }
    return false;
}

static void check(ucs_status_t status)
{
    if (status != UCS_OK) {
        fprintf(stderr, "ucp_atomics: %s\n", ucs_status_string(status));
        exit(EXIT_FAILURE);
    }
}

static void progress(void)
{
    if (ucp_worker_progress(worker) == 0) {
        sched_yield();
    }
}

static void finish(ucs_status_ptr_t request)
{
    ucs_status_t status = UCS_PTR_STATUS(request);

    if (UCS_PTR_IS_PTR(request)) {
        while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
            progress();
        }
        ucp_request_free(request);
    }
    check(status);
}

static void start(void)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_RMA | (has("32") ? UCP_FEATURE_AMO32 : 0) |
                                       (has("64") ? UCP_FEATURE_AMO64 : 0)};

    alarm(TIME_LIMIT_S);
    check(ucp_init(&params, NULL, &context));
    check(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker));
}

/* Adds 1 with a fetch, and flips the process's own bit without. The host is little-endian. */
static void update(ucp_ep_h ep, ucp_rkey_h rkey, const volatile void *word, size_t size, int index)
{
    uint64_t operands[] = {1, 1ULL << (FIRST_BIT + index)};
    uint64_t old;
    ucp_request_param_t post = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE,
                                .datatype = ucp_dt_make_contig(size)};
    ucp_request_param_t fetch = post;

    fetch.op_attr_mask |= UCP_OP_ATTR_FIELD_REPLY_BUFFER;
    fetch.reply_buffer = &old;
    finish(
        ucp_atomic_op_nbx(ep, UCP_ATOMIC_OP_ADD, &operands[0], 1, (uintptr_t)word, rkey, &fetch));
    finish(ucp_atomic_op_nbx(ep, UCP_ATOMIC_OP_XOR, &operands[1], 1, (uintptr_t)word, rkey, &post));
}

static void put_batch(ucp_ep_h ep, ucp_rkey_h rkey, uint64_t value)
{
    const ucp_request_param_t plain = {0};

    for (int i = 0; i < BATCH; i++) {
        finish(ucp_put_nbx(ep, &value, sizeof(value), (uintptr_t)&memory.batch[i], rkey, &plain));
    }
    finish(ucp_ep_flush_nbx(ep, &plain));
}

static void contend(int index)
{
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                              .address = (const ucp_address_t *)board->address};
    ucp_rkey_h rkey;
    ucp_ep_h ep;

    while (!board->posted) {
        sched_yield();
    }
    check(ucp_ep_create(worker, &params, &ep));
    check(ucp_ep_rkey_unpack(ep, board->key, &rkey));
    for (board->started++; board->started < ORIGINS;) {
        progress();
    }
    for (int round = 1; round <= ROUNDS; round++) {
        if (has("64")) {
            update(ep, rkey, &memory.whole, sizeof(uint64_t), index);
        }
        for (int half = 0; has("32") && half < 2; half++) {
            update(ep, rkey, &memory.halves[half], sizeof(uint32_t), index);
        }
        if (has("puts") && index == 0) {
            put_batch(ep, rkey, round);
        }
    }
    finish(ucp_ep_flush_nbx(ep, &(ucp_request_param_t){0}));
    ucp_rkey_destroy(rkey);
    board->finished++;
}

static void publish(void)
{
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                   .address = (void *)&memory,
                                   .length = sizeof(memory)};
    ucp_address_t *address;
    ucp_mem_h memh;
    size_t size;
    void *key;

    check(ucp_worker_get_address(worker, &address, &size));
    check(size <= sizeof(board->address) ? UCS_OK : UCS_ERR_BUFFER_TOO_SMALL);
    memcpy(board->address, address, size);
    check(ucp_mem_map(context, &params, &memh));
    check(ucp_rkey_pack(context, memh, &key, &size));
    check(size <= sizeof(board->key) ? UCS_OK : UCS_ERR_BUFFER_TOO_SMALL);
    memcpy(board->key, key, size);
    board->posted = true;
}

static bool is_complete(int processes)
{
    uint64_t total = ((1ULL << processes) - 1) << FIRST_BIT | (uint64_t)processes * ROUNDS;
    uint64_t half = has("32") ? total : 0;

    return memory.whole == (has("64") ? total : 0) && memory.halves[0] == half &&
           memory.halves[1] == half && memory.batch[BATCH - 1] == (has("puts") ? ROUNDS : 0);
}

static int serve(void)
{
    int processes = ORIGINS + !has("passive");

    publish();
    if (has("passive")) {
        while (!is_complete(processes) && board->finished < processes) {
            usleep(1000);
        }
    } else {
        contend(ORIGINS);
        while (board->finished < processes) {
            progress();
        }
    }
    return processes;
}

/* No process closes anything, so that none leaves while another still needs it. */
int main(int argc, char **argv)
{
    bool complete;

    (void)argc;
    words = argv + 1;
    board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    check(board != MAP_FAILED ? UCS_OK : UCS_ERR_NO_MEMORY);
    for (int index = 0; index < ORIGINS; index++) {
        if (fork() == 0) {
            start();
            contend(index);
            while (board->posted) {
                progress();
            }
            _exit(EXIT_SUCCESS);
        }
    }

    start();
    complete = is_complete(serve());
    while (board->finished < ORIGINS) {
        usleep(1000);
    }
    board->posted = false;
    while (wait(NULL) > 0) {
    }
    printf("%s\n", complete ? "Nothing was lost." : "Updates were lost.");
    fflush(stdout);
    _exit(complete ? EXIT_SUCCESS : EXIT_FAILURE);
}
