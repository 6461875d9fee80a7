// UCP's peer-failure mode, with peers that are processes and are killed.
#include "fixture.h"

#include <ucp/api/ucp.h>

#include <atomic>
#include <csignal>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace
{

constexpr size_t LONG = 4 << 20;

enum Name {
    SURVIVOR,
    VICTIM,
    BYSTANDER,
    NAMES
};

// Shared by the three processes.
struct Board {
    std::atomic<bool> posted[NAMES];
    char addresses[NAMES][1024];
    std::atomic<int> connected;

    // A first endpoint registers buffers, which in a guest can take longer than the time-outs.
    void wait_until_all_have_connected()
    {
        connected++;
        wait_until([&] { return connected == NAMES; });
    }
};

class Worker
{
public:
    Worker(const std::string &transport, Name name, Board &board) : name_(name), board_(board)
    {
        ucp_params_t params = {};
        ucp_worker_params_t worker_params = {};
        ucp_config_t *config;
        ucp_address_t *address;
        size_t length;

        params.field_mask = UCP_PARAM_FIELD_FEATURES;
        params.features = UCP_FEATURE_TAG;
        check(ucp_config_read(nullptr, nullptr, &config));
        check(ucp_config_modify(config, "TLS", transport.c_str()));
        check(ucp_config_modify(config, "KEEPALIVE_INTERVAL", "100ms"));

        // UCP never ends a receive that has part of an eager message, on any transport.
        check(ucp_config_modify(config, "RNDV_THRESH", "4k"));
        check(ucp_init(&params, config, &context_));
        ucp_config_release(config);
        check(ucp_worker_create(context_, &worker_params, &worker_));
        check(ucp_worker_get_address(worker_, &address, &length));
        memcpy(board.addresses[name], address, length);
        ucp_worker_release_address(worker_, address);
        board.posted[name] = true;
    }

    ~Worker()
    {
        ucp_request_param_t force = {};

        force.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
        force.flags = UCP_EP_CLOSE_FLAG_FORCE;
        for (ucp_ep_h ep : eps_) {
            void *request = ep != nullptr ? ucp_ep_close_nbx(ep, &force) : nullptr;

            if (UCS_PTR_IS_PTR(request)) {
                ucp_request_free(request);
            }
        }
        ucp_worker_progress(worker_);
        ucp_worker_destroy(worker_);
        ucp_cleanup(context_);
    }

    Worker(const Worker &) = delete;
    Worker &operator=(const Worker &) = delete;

    void connect(Name peer)
    {
        ucp_ep_params_t params = {};

        wait_until([&] { return board_.posted[peer].load(); });
        params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLER |
                            UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE;
        params.address = reinterpret_cast<ucp_address_t *>(board_.addresses[peer]);
        params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
        params.err_handler = {
            [](void *count, ucp_ep_h, ucs_status_t) { ++*static_cast<int *>(count); },
            &failures[peer]};
        check(ucp_ep_create(worker_, &params, &eps_[peer]));
    }

    void *send(Name to, const Bytes &message)
    {
        return ucp_tag_send_nbx(eps_[to], message.data(), message.size(), name_, &plain_);
    }

    void *receive(Name from, Bytes &message)
    {
        return ucp_tag_recv_nbx(worker_, message.data(), message.size(), from, ~0UL, &plain_);
    }

    template <typename Condition> void progress_until(Condition done)
    {
        wait_until([&] { return done() || (ucp_worker_progress(worker_), false); });
    }

    ucs_status_t finish(void *request)
    {
        ucs_status_t status = UCS_PTR_STATUS(request);

        if (UCS_PTR_IS_PTR(request)) {
            progress_until(
                [&] { return (status = ucp_request_check_status(request)) != UCS_INPROGRESS; });
            ucp_request_free(request);
        }
        return status;
    }

    void echo(size_t count)
    {
        for (Bytes message(64); count != 0; count--) {
            check(finish(receive(SURVIVOR, message)));
            check(finish(send(SURVIVOR, message)));
        }
    }

    void expect_echoes(Name peer, size_t count)
    {
        for (Bytes answer(64); count != 0; count--) {
            ASSERT_EQ(finish(send(peer, pattern(64, count))), UCS_OK);
            ASSERT_EQ(finish(receive(peer, answer)), UCS_OK);
            ASSERT_EQ(answer, pattern(64, count));
        }
    }

    int failures[NAMES] = {};

private:
    static void check(ucs_status_t status)
    {
        if (status != UCS_OK) {
            throw UctError(status);
        }
    }

    const ucp_request_param_t plain_ = {};
    Name name_;
    Board &board_;
    ucp_context_h context_ = nullptr;
    ucp_worker_h worker_ = nullptr;
    ucp_ep_h eps_[NAMES] = {};
};

class Killed : public FaultTest
{
protected:
    // The victim lives out its part. The children start before this process has a worker.
    void start(const std::function<void(Worker &)> &part)
    {
        for (const auto &[name, value] : timeouts_) {
            setenv(name, value, 1);
        }
        victim = spawn(VICTIM, part);
        bystander_ = spawn(BYSTANDER, [](Worker &self) { self.echo(SIZE_MAX); });
        survivor = std::make_unique<Worker>(transport(), SURVIVOR, *board_);
        survivor->connect(BYSTANDER);
        board_->wait_until_all_have_connected();
        survivor->expect_echoes(BYSTANDER, 1);
    }

    void kill_victim()
    {
        kill(victim, SIGKILL);
        waitpid(std::exchange(victim, 0), nullptr, 0);
    }

    // The callback runs once, a line gives the cause, and the other peer carries on.
    void expect_survival()
    {
        survivor->progress_until([&] { return survivor->failures[VICTIM] != 0; });
        EXPECT_NE(survivor->finish(survivor->send(VICTIM, Bytes(8))), UCS_OK);
        survivor->expect_echoes(BYSTANDER, 40);
        EXPECT_EQ(survivor->failures[VICTIM], 1);
        EXPECT_EQ(survivor->failures[BYSTANDER], 0);
        EXPECT_TRUE(contains(logged(), "has ended"));
    }

    void TearDown() override
    {
        survivor.reset();
        for (pid_t child : {victim, bystander_}) {
            if (child > 0) {
                kill(child, SIGKILL);
                waitpid(child, nullptr, 0);
            }
        }
        for (const auto &[name, value] : timeouts_) {
            unsetenv(name);
        }
        munmap(board_, sizeof(Board));
        FaultTest::TearDown();
    }

    std::unique_ptr<Worker> survivor;
    pid_t victim = 0;

private:
    pid_t spawn(Name name, const std::function<void(Worker &)> &part)
    {
        pid_t child = fork();

        if (child == 0) {
            try {
                prctl(PR_SET_PDEATHSIG, SIGKILL);

                Worker self(transport(), name, *board_);
                self.connect(SURVIVOR);
                board_->wait_until_all_have_connected();
                part(self);
                raise(SIGKILL);
            } catch (const std::exception &) { // the survivor has left, or will fail for lack of it
                pause();
            }
            _exit(1);
        }
        return child;
    }

    const std::map<const char *, const char *> timeouts_ = {{"UCX_SKIFF_RC_TIMEOUT", "100ms"},
                                                            {"UCX_SKIFF_RC_CONNECT_TIMEOUT", "2s"},
                                                            {"UCX_SKIFF_UD_TIMEOUT", "1s"}};
    Board *board_ = static_cast<Board *>(
        mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    pid_t bystander_ = 0;
};

} // namespace

TEST_P(Killed, InTheHandshakeFailsWhatWaitedForIt)
{
    Bytes message(LONG);

    start([](Worker &) { pause(); });
    kill(victim, SIGSTOP);
    waitpid(victim, nullptr, WUNTRACED);
    survivor->connect(VICTIM);

    void *request = survivor->send(VICTIM, message);
    survivor->expect_echoes(BYSTANDER, 5);
    kill_victim();
    EXPECT_NE(survivor->finish(request), UCS_OK);
    expect_survival();
}

TEST_P(Killed, WhileItReceivesAMessageFailsTheSend)
{
    Bytes message(LONG, 1);

    start([](Worker &self) {
        Bytes arriving(LONG);

        self.receive(SURVIVOR, arriving);
        self.progress_until([&] { return arriving.front() == 1; });
    });
    survivor->connect(VICTIM);
    EXPECT_NE(survivor->finish(survivor->send(VICTIM, message)), UCS_OK);
    expect_survival();

    // Before 1.18, UCP keeps the registration of a failed rendezvous that it sent as copies.
    if (UCT_VERNO_MINOR < 18 && GetParam() == "ud") {
        survivor.reset();
        EXPECT_TRUE(contains(logged(), "destroying inuse region"));
    }
}

TEST_P(Killed, WhileItSendsAMessageFailsTheReceive)
{
    Bytes arriving(LONG);

    start([](Worker &self) {
        Bytes message(LONG, 1);

        self.echo(1);
        self.finish(self.send(SURVIVOR, message));
    });
    survivor->connect(VICTIM);
    survivor->expect_echoes(VICTIM, 1);

    void *request = survivor->receive(VICTIM, arriving);
    survivor->progress_until([&] { return arriving.front() == 1; });
    kill_victim();
    EXPECT_NE(survivor->finish(request), UCS_OK);
    expect_survival();
}

TEST_P(Killed, WhileItIsIdleAndHoldsARingIsNoticedWithNothingSent)
{
    start([](Worker &self) { self.echo(SIZE_MAX); });
    survivor->connect(VICTIM);
    survivor->expect_echoes(VICTIM, 60);
    kill_victim();
    expect_survival();
}

SKIFF_ON_ALL_TRANSPORTS(Killed);
