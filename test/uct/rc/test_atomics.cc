// Atomic operations. The ordering tests bite on a device that places writes late, or reads slowly.
#include "fixture.h"

#include <algorithm>
#include <sys/mman.h>

namespace
{

constexpr uct_atomic_op_t ADD = UCT_ATOMIC_OP_ADD;
constexpr uct_atomic_op_t AND = UCT_ATOMIC_OP_AND;
constexpr uct_atomic_op_t OR = UCT_ATOMIC_OP_OR;
constexpr uct_atomic_op_t XOR = UCT_ATOMIC_OP_XOR;
constexpr uct_atomic_op_t SWAP = UCT_ATOMIC_OP_SWAP;
constexpr uct_atomic_op_t CSWAP = UCT_ATOMIC_OP_CSWAP;
constexpr uint64_t UNTOUCHED = 0x5a5a5a5a5a5a5a5a;

// One operation. Without a fetch, result and completion stay as they are.
struct Atomic {
    uct_atomic_op_t opcode;
    uint64_t operand;
    bool fetches = true;
    size_t word = 0;
    uint64_t compare = 0;
    uint64_t result = UNTOUCHED;
    Completion completion = {};

    ucs_status_t start(uct_ep_h ep, const Region &region)
    {
        uint64_t address = region.address(word * sizeof(uint64_t));

        if (opcode == CSWAP) {
            return uct_ep_atomic_cswap64(ep, compare, operand, address, region.rkey, &result,
                                         &completion);
        }
        return fetches ? uct_ep_atomic64_fetch(ep, opcode, operand, &result, address, region.rkey,
                                               &completion)
                       : uct_ep_atomic64_post(ep, opcode, operand, address, region.rkey);
    }

    uint64_t applied_to(uint64_t old) const
    {
        switch (opcode) {
        case ADD:
            return old + operand;
        case AND:
            return old & operand;
        case OR:
            return old | operand;
        case XOR:
            return old ^ operand;
        default:
            return opcode == SWAP || old == compare ? operand : old;
        }
    }
};

// A device with or without atomics.
class AtomicsOffer : public RcTest
{
protected:
    static constexpr size_t ROUNDS = 100;

    bool has_atomics() const { return !device.iwarp && device.attr.atomic_cap != IBV_ATOMIC_NONE; }

    uint64_t &word(size_t index = 0) const
    {
        return reinterpret_cast<uint64_t *>(remote.data)[index];
    }

    // It returns at the call that is accepted, so nothing has progressed since.
    void start(Atomic &atomic, uct_ep_h on)
    {
        ASSERT_EQ(retry([&] { return atomic.start(on, remote); }),
                  atomic.fetches ? UCS_INPROGRESS : UCS_OK);
    }

    void start(Atomic &&atomic) { start(atomic, ep); }

    void put(const Bytes &data, size_t offset)
    {
        ASSERT_EQ(UCS_OK, retry([&] {
                      return uct_ep_put_short(ep, data.data(), data.size(), remote.address(offset),
                                              remote.rkey);
                  }));
    }

    Node &a = add();
    Node &b = add({{"RING_IDLE", "1000s"}});
    uct_ep_h ep = a.connect(b);
    Region remote = b.allocate(4096, UCT_MD_MEM_ACCESS_ALL);
};

class Atomics : public AtomicsOffer
{
protected:
    void SetUp() override
    {
        AtomicsOffer::SetUp();
        if (!has_atomics()) {
            GTEST_SKIP() << "the device has no atomics";
        }
    }

    // Whoever sees the atomic's value must see the put before it.
    void expect_atomics_behind_puts()
    {
        for (uint64_t round = 1; round <= ROUNDS; round++) {
            put(pattern(64, round), 64);
            ASSERT_EQ(uct_ep_fence(ep, 0), UCS_OK);
            start({ADD, 1, false});
            progress_until([&] { return __atomic_load_n(&word(), __ATOMIC_ACQUIRE) == round; });
            ASSERT_EQ(remote.contents(64, 64), pattern(64, round));
        }
    }
};

using PassiveTarget = AtomicsOffer;

} // namespace

TEST_F(AtomicsOffer, IsAllThatUcpAsksOf64BitsWhereTheDeviceHasAtomicsAndElseNothing)
{
    const uint64_t posts = UCS_BIT(ADD) | UCS_BIT(AND) | UCS_BIT(OR) | UCS_BIT(XOR);

    EXPECT_EQ(a.attr.cap.flags & (UCT_IFACE_FLAG_ATOMIC_DEVICE | UCT_IFACE_FLAG_ATOMIC_CPU),
              has_atomics() ? UCT_IFACE_FLAG_ATOMIC_DEVICE : 0);
    EXPECT_EQ(a.attr.cap.atomic64.op_flags, has_atomics() ? posts : 0);
    EXPECT_EQ(a.attr.cap.atomic64.fop_flags,
              has_atomics() ? posts | UCS_BIT(SWAP) | UCS_BIT(CSWAP) : 0);
    EXPECT_EQ(a.attr.cap.atomic32.op_flags | a.attr.cap.atomic32.fop_flags, 0U);
    if (!has_atomics()) {
        EXPECT_EQ((Atomic{XOR, 1}.start(ep, remote)), UCS_ERR_UNSUPPORTED);
        EXPECT_TRUE(contains(logged(), "has no atomics: set UCX_ATOMIC_MODE=cpu"));
    }
}

// None is waited for, so this also shows that nothing overtakes a loop.
TEST_F(Atomics, EveryOperationAgreesWithAModelInTheOrderOfItsCall)
{
    const uct_atomic_op_t opcodes[] = {ADD, ADD, AND, OR, XOR, SWAP, CSWAP};
    std::deque<Atomic> atomics;
    std::vector<uint64_t> results;
    uint64_t model[3] = {};
    Random random;

    while (atomics.size() < 600) {
        Atomic &atomic = atomics.emplace_back(Atomic{opcodes[random.between(0, 6)], 0});

        atomic.operand = random.between(0, UINT32_MAX) << 32 | random.between(0, UINT32_MAX);
        atomic.fetches =
            atomic.opcode == SWAP || atomic.opcode == CSWAP || random.between(0, 1) != 0;
        atomic.word = random.between(0, 2);
        atomic.compare = model[atomic.word] + random.between(0, 1);
        results.push_back(atomic.fetches ? model[atomic.word] : UNTOUCHED);
        model[atomic.word] = atomic.applied_to(model[atomic.word]);
        start(atomic, ep);
    }
    ASSERT_EQ(flush(ep), UCS_OK);
    for (size_t i = 0; i < atomics.size(); i++) {
        ASSERT_EQ(atomics[i].result, results[i]) << "operation " << i;
        ASSERT_EQ(atomics[i].completion.done(), atomics[i].fetches) << "operation " << i;
    }
    EXPECT_TRUE(std::equal(model, model + 3, &word()));
    EXPECT_EQ(word(3), 0U);
    EXPECT_EQ(a.counters().atomics, atomics.size());
}

TEST_F(Atomics, MoreAddsThanThereAreBuffersOrSlotsAllArrive)
{
    for (int count = 0; count < 1000; count++) {
        start({ADD, 3, false});
    }
    ASSERT_EQ(flush(ep), UCS_OK);
    EXPECT_EQ(word(), 3000U);
}

// Word 0 is a counter under bits that each node flips. Word 1 passes tokens round by swap.
TEST_F(Atomics, NothingIsLostWhenSeveralNodesAndTheTargetItselfContend)
{
    const std::vector<Node *> peers = {&a, &b, &add(), &add()};
    const size_t rounds = 51;
    std::vector<uct_ep_h> eps(peers.size());
    std::deque<Atomic> swaps;
    uint64_t retries = 0;

    std::transform(peers.begin(), peers.end(), eps.begin(),
                   [&](Node *peer) { return peer->connect(b); });
    for (size_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < eps.size(); i++) {
            Atomic flip{XOR, UCS_BIT(60 + i), false};

            start(flip, eps[i]);
        }
        for (uct_ep_h each : eps) {
            Atomic count{ADD, 1, false};

            start(count, each);
            start(swaps.emplace_back(Atomic{SWAP, swaps.size() + 1, true, 1}), each);
        }
    }
    for (size_t i = 0; i < eps.size(); i++) {
        ASSERT_EQ(flush(eps[i]), UCS_OK);
        retries += peers[i]->counters().atomic_retries;
    }

    std::vector<uint64_t> tokens = {word(1)};
    for (const Atomic &swap : swaps) {
        tokens.push_back(swap.result);
    }
    std::sort(tokens.begin(), tokens.end());
    for (size_t token = 0; token < tokens.size(); token++) {
        ASSERT_EQ(tokens[token], token);
    }
    EXPECT_EQ(word(), 0xf000000000000000 + rounds * eps.size());
    EXPECT_GT(retries, rounds);
}

TEST_F(Atomics, ALoopTakesOneRoundTripIfTheWordIsAsItLeftItOrNeedNotChange)
{
    for (uint64_t round = 1; round <= 10; round++) {
        start({XOR, round, false});
    }
    word(1) = 7;
    start({OR, 2, false, 1});
    ASSERT_EQ(flush(ep), UCS_OK);
    EXPECT_EQ(a.counters().atomic_retries, 0U);
}

TEST_F(Atomics, EveryKindOfFlushWaitsForALoopThatHasToRepeat)
{
    const std::function<ucs_status_t(uct_completion_t *)> flushes[] = {
        [&](auto *comp) { return uct_ep_flush(ep, UCT_FLUSH_FLAG_LOCAL, comp); },
        [&](auto *comp) { return uct_ep_flush(ep, UCT_FLUSH_FLAG_REMOTE, comp); },
        [&](auto *comp) { return uct_iface_flush(a.iface, 0, comp); },
        [&](auto *) {
            progress_until([&] { return uct_ep_flush(ep, 0, nullptr) == UCS_OK; });
            return UCS_OK;
        },
        [&](auto *comp) { return uct_ep_flush(ep, UCT_FLUSH_FLAG_CANCEL, comp); }};
    uint64_t retries = 0;

    for (const auto &each : flushes) {
        word() = 0x100;
        start({OR, 1, false});
        ASSERT_EQ(finish(each), UCS_OK);
        EXPECT_EQ(word(), 0x101U);
        EXPECT_EQ(a.counters().atomic_retries, ++retries);

        // The adapter could still be at it, if the flush had not waited for the second completion.
        EXPECT_EQ(uct_iface_flush(a.iface, 0, nullptr), UCS_OK);
    }
    EXPECT_EQ((Atomic{ADD, 1}.start(ep, remote)), UCS_ERR_CANCELED);
}

TEST_F(Atomics, AMessageThatWaitsForALoopIsSentOnceThatHasEnded)
{
    PendingSend request(ep, pattern(16, 1));

    word() = 8;
    b.on_message = [&](const Bytes &) { word(1) = word(); };
    start({XOR, 1, false});
    ASSERT_EQ(try_short(ep, request.message), UCS_ERR_NO_RESOURCE);
    ASSERT_EQ(uct_ep_pending_add(ep, &request, 0), UCS_OK);
    progress_until([&] { return word(1) != 0; });
    EXPECT_EQ(word(1), 9U);
}

TEST_F(Atomics, LoopsThatStartEachOtherLeaveRoomForThePeersCredit)
{
    struct Chain : uct_completion_t {
        std::function<void()> next;
    } chain = {{[](uct_completion_t *self) { static_cast<Chain *>(self)->next(); }, 1, UCS_OK}, {}};
    uct_ep_h back = b.connect(a);
    uint64_t result;

    chain.next = [&] {
        chain.count = 1;
        EXPECT_EQ(uct_ep_atomic64_fetch(ep, XOR, 1, &result, remote.address(), remote.rkey, &chain),
                  UCS_INPROGRESS);
    };
    pass(ep, b);
    chain.next();
    for (int count = 0; count < 300; count++) { // more than any window
        pass(back, a, 5000);
    }
    chain.next = [] {};
    EXPECT_EQ(flush(ep), UCS_OK);
}

TEST_F(Atomics, ASleeperIsWokenForEachStepOfALoop)
{
    Atomic swap{SWAP, 5};

    word() = 4;
    start(swap, ep);
    arm(a);
    ASSERT_TRUE(sleeps_until(a, [&] { return swap.completion.done(); }));
    EXPECT_EQ(swap.result, 4U);
}

TEST_F(Atomics, AFencedAtomicNeverOvertakesAPut)
{
    expect_atomics_behind_puts();
}

TEST_F(Atomics, NorDoesItWhereTheTargetsBuffersAreRelaxedOrdered)
{
    setenv("UCX_SKIFF_RELAXED_ORDERING", "y", 1);
    Node &relaxed = add();
    unsetenv("UCX_SKIFF_RELAXED_ORDERING");

    ep = a.connect(relaxed);
    remote = relaxed.allocate(4096, UCT_MD_MEM_ACCESS_ALL);
    EXPECT_NE(remote.rkey >> 32, remote.rkey & UINT32_MAX) << "puts have lost their relaxed key";
    expect_atomics_behind_puts();
}

TEST_F(Atomics, AFencedAtomicNeverOvertakesAGet)
{
    auto unpack = [](void *to, const void *data, size_t length) { memcpy(to, data, length); };

    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t got = UNTOUCHED;

        ASSERT_EQ(UCS_INPROGRESS, retry([&] {
                      return uct_ep_get_bcopy(ep, unpack, &got, sizeof(got), remote.address(),
                                              remote.rkey, nullptr);
                  }));
        ASSERT_EQ(round % 2 == 0 ? uct_ep_fence(ep, 0) : uct_iface_fence(a.iface, 0), UCS_OK);
        start(round % 4 < 2 ? Atomic{ADD, 1, false} : Atomic{XOR, round ^ (round + 1), false});
        ASSERT_EQ(flush(ep), UCS_OK);
        ASSERT_EQ(got, round);
    }
}

TEST_F(Atomics, AFencedPutOrMessageNeverOvertakesAnAtomic)
{
    earn_ring(ep, a, b);
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        const uint8_t flag = round;

        word() = round << 8;
        start({round % 4 < 2 ? ADD : OR, 1, false});
        ASSERT_EQ(uct_ep_fence(ep, 0), UCS_OK);
        if (round % 2 == 0) {
            pass(ep, b);
        } else {
            put({flag}, 64);
            progress_until(
                [&] { return __atomic_load_n(&remote.data[64], __ATOMIC_ACQUIRE) == flag; });
        }
        ASSERT_EQ(word(), round << 8 | 1);
    }
}

TEST_F(Atomics, ALoopEndsWhileItsInterfaceClosesIfNothingHasProgressedIt)
{
    word() = 0x10;
    start({OR, 1, false});
    remove(a);
    EXPECT_EQ(word(), 0x11U);
}

TEST_F(Atomics, DestroyingAnEndpointCancelsItsFetchAndLeavesItsNeighbourAtWork)
{
    for (uct_atomic_op_t opcode : {ADD, SWAP}) {
        uct_ep_h doomed = a.connect(b);
        Atomic atomic{opcode, 1};

        word() = 40;
        start(atomic, doomed);
        a.disconnect(doomed);
        EXPECT_TRUE(atomic.completion.done());
        EXPECT_EQ(atomic.completion.status, UCS_ERR_CANCELED);
        pass(ep, b);
        ASSERT_EQ(flush(ep), UCS_OK);
        EXPECT_EQ(atomic.result, UNTOUCHED);
    }
}

TEST_F(Atomics, BadCallsAreRefusedWithACauseAndTheConnectionLivesOn)
{
    static const uint64_t constant[1024] = {1};
    Region read_only = {reinterpret_cast<uint8_t *>(const_cast<uint64_t *>(constant)), nullptr, 0};

    EXPECT_EQ(uct_ep_atomic64_post(ep, XOR, 1, remote.address(4), remote.rkey),
              UCS_ERR_INVALID_PARAM);
    EXPECT_TRUE(contains(logged(), "a multiple of 8"));
    EXPECT_EQ(uct_ep_atomic64_post(ep, CSWAP, 1, remote.address(), remote.rkey),
              UCS_ERR_UNSUPPORTED);
    EXPECT_TRUE(contains(logged(), "no atomic operation"));

    ASSERT_EQ(uct_md_mem_reg(b.md, read_only.data, sizeof(constant), UCT_MD_MEM_ACCESS_ALL,
                             &read_only.memh),
              UCS_OK);
    read_only.rkey = b.key_of(read_only.memh);
    std::vector<Region> refusing = {read_only};

    // Under UCX 1.16, every writable region has all the rights.
    if (UCT_VERNO_MINOR > 16) {
        refusing.push_back(b.allocate(4096, UCT_MD_MEM_ACCESS_RMA));
    }
    for (const Region &region : refusing) {
        EXPECT_EQ((Atomic{ADD, 1}.start(ep, region)), UCS_ERR_UNSUPPORTED);
        EXPECT_TRUE(contains(logged(), "allows no atomics"));
    }
    EXPECT_EQ(uct_md_mem_dereg(b.md, read_only.memh), UCS_OK);
    pass(ep, b);
}

TEST_F(Atomics, MemoryThatHasBecomeWritableGetsAKeyForThem)
{
    void *page = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    remote.data = static_cast<uint8_t *>(page);
    ASSERT_EQ(uct_md_mem_reg(b.md, page, 4096, UCT_MD_MEM_ACCESS_REMOTE_ATOMIC, &remote.memh),
              UCS_OK);
    ASSERT_EQ(mprotect(page, 4096, PROT_READ | PROT_WRITE), 0);
    remote.rkey = b.key_of(remote.memh);
    start({ADD, 5, false});
    EXPECT_EQ(flush(ep), UCS_OK);
    EXPECT_EQ(word(), 5U);
    EXPECT_EQ(uct_md_mem_dereg(b.md, remote.memh), UCS_OK);
    munmap(page, 4096);
}

TEST_F(Atomics, OneOutsideItsRegionFailsWithItsFlushAndFetchesNothing)
{
    for (uct_atomic_op_t opcode : {ADD, CSWAP, XOR}) {
        Node &node = add();
        uct_ep_h failing = node.connect(b);
        Atomic atomic{opcode, 1, true, 4096};

        start(atomic, failing);
        EXPECT_EQ(flush(failing), UCS_ERR_CONNECTION_RESET);
        EXPECT_TRUE(atomic.completion.done());
        EXPECT_EQ(atomic.completion.status, UCS_ERR_CONNECTION_RESET);
        EXPECT_EQ(atomic.result, UNTOUCHED);
        progress_until([&] { return node.errors.count(failing) == 1; });
        EXPECT_TRUE(contains(logged(), "remote access error"));
    }
}

TEST_F(Atomics, ALoopWhoseTargetClosesMidwayIsReportedAsLost)
{
    Node &target = add({{"LINGER", "100ms"}});
    Node &node = add({{"TIMEOUT", "10ms"}, {"RETRY_COUNT", "1"}});

    ep = node.connect(target);
    remote = target.allocate(4096, UCT_MD_MEM_ACCESS_ALL);
    word() = 2;
    start({XOR, 1, false});
    remove(target);
    EXPECT_NE(flush(ep), UCS_OK);
    progress_until([&] { return node.errors.count(ep) == 1; });
    EXPECT_TRUE(contains(logged(), "has failed"));
}

// Far more operations than it has receives, credits or CQEs, from peers that it has never met.
TEST_F(PassiveTarget, ServesPutsGetsAtomicsAndFlushesWithNoProgressCall)
{
    auto unpack = [](void *to, const void *data, size_t length) { memcpy(to, data, length); };
    const uint64_t rounds = 400;

    for (Node *origin : {&a, &add()}) {
        uct_ep_h to_b = origin->connect(b);
        auto drive = [&](auto operation) {
            ucs_status_t status;

            wait_until(
                [&] { return origin->progress(), (status = operation()) != UCS_ERR_NO_RESOURCE; });
            ASSERT_FALSE(UCS_STATUS_IS_ERR(status));
        };

        for (uint64_t round = 1; round <= rounds && !HasFailure(); round++) {
            uint64_t got[8] = {};

            drive(
                [&] { return uct_ep_put_short(to_b, &round, 8, remote.address(64), remote.rkey); });
            if (has_atomics()) {
                drive([&] { return Atomic{ADD, 1, false}.start(to_b, remote); });
                drive([&] { return Atomic{XOR, UCS_BIT(63), false}.start(to_b, remote); });
            }
            drive([&] {
                return uct_ep_get_bcopy(to_b, unpack, got, sizeof(got), remote.address(64),
                                        remote.rkey, nullptr);
            });
            wait_until(
                [&] { return origin->progress(), uct_ep_flush(to_b, 0, nullptr) == UCS_OK; });
            ASSERT_EQ(got[0], round);
        }
    }
    EXPECT_EQ(word(), has_atomics() ? 2 * rounds : 0);
    pass(b.connect(a), a);
}
