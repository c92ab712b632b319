// Deferred sends, such as an RTU or an ACK, leave before the application sees the event. So both
// sides agree even if the application never calls again.
#include "two_contexts.hpp"

#include <filesystem>

namespace ndcm::tests {
namespace {

std::ptrdiff_t thread_count()
{
    return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
}

TEST_CASE_METHOD(TwoContexts, "in a burst, an RTU has left before its handler runs")
{
    connect(GENERATE(1U, 50U, 200U));
    CHECK(all_accepted());
}

TEST_CASE_METHOD(TwoContexts, "in a burst, a close tells the peer without the context")
{
    connect(50);
    REQUIRE(all_accepted());
    for (Connector& client : clients) client.close();
    CHECK(within_patience([&] {
        passive.poll();
        return std::ranges::none_of(servers, &Connector::is_connected);
    }));
    CHECK(servers.front().adapter().counters().peers_lost == 0);
}

TEST_CASE_METHOD(TwoContexts,
                 "an echo starts no thread, and each ACK leaves before its message shows")
{
    establish(1);
    QueuePair a = clients.front().queue_pair();
    QueuePair b = servers.front().queue_pair();
    const auto threads = thread_count();

    for (int round = 0; round < 500; ++round) {
        for (auto [from, to] : {std::pair{&a, &b}, {&b, &a}}) {
            posted(to->post_receive(0));
            posted(from->post_send(0));
            REQUIRE(within_patience([&, receiver = to] { return receiver->completions().poll(); }));
            // The receiver makes no further call. On loopback a datagram is there once it is sent.
            REQUIRE(successes(*from) == 1);
        }
    }
    CHECK(thread_count() == threads);
}

TEST_CASE_METHOD(TwoContexts, "a silent message that has arrived is not flushed, however it ends")
{
    establish(1);
    QueuePair a = clients.front().queue_pair();
    QueuePair b = servers.front().queue_pair();
    posted(b.post_receive(0));
    posted(a.post_send(0, {}, {.silent = true}));
    REQUIRE(within_patience([&] { return b.completions().poll(); }));

    switch (GENERATE(0, 1, 2, 3)) {
    case 0: servers.front().close(); break;
    case 1: b.flush(); break;
    case 2: servers.front().async_disconnect(Outcome<>{}); break;
    default: clients.front().async_disconnect(Outcome<>{}); break;
    }
    REQUIRE(run_until([&] { return clients.front().state() == cep::State::closed; }));
    CHECK(a.counters().successful_completions == 1);
    CHECK(!a.completions().poll());
}

TEST_CASE_METHOD(TwoContexts, "a silent message succeeds though its receiver never runs again")
{
    establish(1);
    QueuePair a = clients.front().queue_pair();
    QueuePair b = servers.front().queue_pair();
    posted(b.post_receive(0));
    posted(a.post_send(0, {}, {.silent = true}));
    REQUIRE(within_patience([&] { return b.completions().poll(); }));
    CHECK(within_patience(
        [&] { return !a.completions().poll() && a.counters().successful_completions == 1; }));
}

TEST_CASE_METHOD(TwoContexts, "with no loss, both sides of a disconnect count the same messages")
{
    const bool sender_disconnects = GENERATE(false, true);
    const bool receiver_disconnects = !sender_disconnects || GENERATE(false, true);
    CAPTURE(sender_disconnects, receiver_disconnects);
    establish(1);
    QueuePair a = clients.front().queue_pair();
    QueuePair b = servers.front().queue_pair();
    for (int i = 0; i < 100; ++i) posted(b.post_receive(0));
    for (int i = 0; i < 10; ++i) posted(a.post_send(0));
    REQUIRE(within_patience([&] { return b.completions().size() == 10; }));
    for (int i = 10; i < 100; ++i) posted(a.post_send(0));

    std::array<Outcome<>, 2> ended;
    const auto end = [](Connector& side, bool disconnects, const Outcome<>& done) {
        disconnects ? side.async_disconnect(done) : side.async_wait_disconnect(done);
    };
    end(clients.front(), sender_disconnects, ended[0]);
    end(servers.front(), receiver_disconnects, ended[1]);
    passive.poll(); // It has its socket full of messages before the sender sees any DREQ.
    REQUIRE(run_until([&] { return ended[0].done() && ended[1].done(); }));

    const std::size_t received = successes(b);
    CHECK(received >= 10);
    CHECK(successes(a) == received);
}

} // namespace
} // namespace ndcm::tests
