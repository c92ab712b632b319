// The device across fork() and exit().
#include "catch.hpp"
#include "client.hpp"
#include "forked.hpp"
#include "held_registration.hpp"
#include "lone_region.hpp"

#include <poll.h>

#include <atomic>
#include <thread>

namespace ndcm::tests {
namespace {

bool names_fork(ndcm_status status)
{
    return status == NDCM_STATUS_INVALID_HANDLE &&
           std::string_view{ndcm_last_error()}.find("fork()") != std::string_view::npos;
}

void send_one(Client& from)
{
    const ndcm_sge piece = from.piece(0, 8);
    expect(ndcm_post_send(from.queue_pair, 1, &piece, 1, 0) == NDCM_STATUS_SUCCESS);
    expect(from.next_completion().status == NDCM_STATUS_SUCCESS);
}

void post_receive(Client& to)
{
    const ndcm_sge piece = to.piece(0, 8);
    expect(ndcm_post_receive(to.queue_pair, 2, &piece, 1) == NDCM_STATUS_SUCCESS);
}

void pass_message(Client& from, Client& to)
{
    post_receive(to);
    send_one(from);
    expect(to.next_completion().bytes == 8);
}

void use_the_device_anew()
{
    NdClient active;
    NdClient passive;
    establish(active, passive);
    pass_message(active, passive);
}

/// Threads that are always inside the device: one blocked, one under its lock, and one polling.
class Occupants {
public:
    Occupants()
    {
        start([this] {
            ndcm_result result{};
            ndcm_wait(client.file.id, NDCM_ANY_TAG, NDCM_FOREVER, &result);
        });
        start([this] { ndcm_qp_of(client.file.id, client.qp); });
        start([this] {
            ndcm_completion completion{};
            ndcm_poll(client.completions, &completion, 1);
        });
        while (started_ != threads_.size()) std::this_thread::yield();
    }

    Occupants(const Occupants&) = delete;
    Occupants& operator=(const Occupants&) = delete;

    ~Occupants()
    {
        is_over_ = true;
        for (std::size_t i = threads_.size(); i-- > 1;) threads_[i].join();
        ndcm_close(client.file.id);
        threads_.front().join();
    }

    NdClient client;

private:
    void start(const std::function<void()>& step)
    {
        threads_.emplace_back([this, step] {
            for (++started_; !is_over_;) step();
        });
    }

    std::atomic<bool> is_over_ = false;
    std::atomic<std::size_t> started_ = 0;
    std::vector<std::thread> threads_;
};

TEST_CASE("a child's calls on what it inherited name fork, and the parent notices nothing")
{
    const std::uint32_t version = GENERATE(1U, 13U);
    const bool closes = GENERATE(true, false);
    CAPTURE(version, closes);
    const auto active = Client::of(version);
    const auto passive = Client::of(version);
    establish(*active, *passive);
    NdClient server;
    const std::uint16_t port = server.listen();
    Call request = server.get_request();

    CHECK(in_child([&] {
              const ndcm_sge piece = active->piece(0, 8);
              ndcm_result result{};
              ndcm_completion completion{};
              expect(names_fork(ndcm_post_send(active->queue_pair, 1, &piece, 1, 0)));
              expect(names_fork(ndcm_post_receive(active->queue_pair, 1, &piece, 1)));
              expect(names_fork(active->disconnect().returned().value));
              expect(names_fork(server.get_request().returned().value));
              expect(names_fork(ndcm_wait(server.file.id, request.tag(), NDCM_FOREVER, &result)));
              expect(names_fork(ndcm_cancel(server.file.id, NDCM_ANY_TAG)));
              expect(ndcm_qp_of(active->file.id, active->qp) == nullptr);
              expect(ndcm_cancel(0, 0) == NDCM_STATUS_INVALID_HANDLE); // Another last error.
              expect(ndcm_poll(passive->completions, &completion, 1) == 0);
              expect(names_fork(NDCM_STATUS_INVALID_HANDLE));
              use_the_device_anew();
              if (!closes) return;
              server.on(NDCM_ND_LISTENER_FREE, server.listener).succeed();
              for (const Client* client : {active.get(), passive.get()})
                  expect(ndcm_close(client->file.id) == NDCM_STATUS_SUCCESS);
              expect(ndcm_close(server.file.id) == NDCM_STATUS_SUCCESS);
          }) == "ok");

    pass_message(*active, *passive);
    pass_message(*passive, *active);
    NdClient late;
    late.connect(test_address(port), {}, {});
    CHECK(request.status() == NDCM_STATUS_SUCCESS);
}

TEST_CASE("a child that closes a file does not make the parent's descriptor readable")
{
    NdClient client;
    client.notify();
    pollfd watched{.events = POLLIN};
    REQUIRE(Status{ndcm_descriptor(client.file.id, &watched.fd)} == NDCM_STATUS_SUCCESS);
    CHECK(in_child([&] {
              expect(poll(&watched, 1, 0) == 1); // So that it comes to ask, and is told.
              expect(ndcm_close(client.file.id) == NDCM_STATUS_SUCCESS);
          }) == "ok");
    CHECK(poll(&watched, 1, 0) == 0);
}

TEST_CASE("a child can close and open files though other threads were inside the device")
{
    const Occupants occupants;
    for (int i = 0; i < 10; ++i) {
        REQUIRE(in_child([&] {
                    ndcm_completion completion{};
                    expect(ndcm_poll(occupants.client.completions, &completion, 1) == 0);
                    expect(ndcm_close(occupants.client.file.id) == NDCM_STATUS_SUCCESS);
                    use_the_device_anew();
                }) == "ok");
    }
}

TEST_CASE_METHOD(LoneRegion,
                 "a fork during another thread's registration waits for nothing, and both go on")
{
    HeldRegistration held{[&] { status = {register_memory()}; }};
    CHECK(in_child([&] {
              expect(ndcm_close(file.id) == NDCM_STATUS_SUCCESS);
              use_the_device_anew();
          }) == "ok");
    CHECK(held.release());
    CHECK(status == NDCM_STATUS_SUCCESS);
}

TEST_CASE("a listener that is carried into a daemon serves")
{
    const std::uint32_t version = GENERATE(1U, 13U);
    const int forks = GENERATE(1, 2);
    CAPTURE(version, forks);
    const Forked background{[&](const Forked& self) {
        const auto server = Client::of(version);
        const std::uint16_t port = server->listen();
        NdClient other;
        Call early = other.notify();
        for (int i = 0; i < forks; ++i) Forked::become_daemon();
        self.send(port);

        expect(names_fork(early.status().value));
        post_receive(*server);
        server->succeed(server->get_request());
        server->accept({}, {}).succeed();
        expect(server->next_completion().bytes == 8);
    }};

    NdClient client;
    client.succeed(client.connect(test_address(background.receive()), {}, {}));
    client.complete().succeed();
    send_one(client);
    CHECK(background.verdict() == "ok");
}

TEST_CASE("exit() with files open and threads inside the device ends the process cleanly")
{
    for (int i = 0; i < 5; ++i) {
        REQUIRE(in_child([] {
                    // This runs after the destructors of statics that are made from here on.
                    std::atexit([] { std::this_thread::sleep_for(std::chrono::milliseconds{10}); });
                    static auto& occupants = *std::make_unique<Occupants>().release();
                    static auto& peer = *std::make_unique<NdClient>().release();
                    static NdClient destroyed_by_exit;
                    establish(destroyed_by_exit, peer);
                    occupants.client.listen();
                }) == "ok");
    }
}

} // namespace
} // namespace ndcm::tests
