// The connector's own QP, and what can be said before there is one.
#include "data_bench.hpp"

namespace ndcm::tests {
namespace {

TEST_CASE("options size the QP that a connector makes, on both sides")
{
    const Options small = with([](Options& options) {
        options.receive_depth = 2;
        options.send_depth = 1;
        options.max_buffers = 1;
        options.max_inline = 8;
    });
    Bench net{small};
    net.client = Connector{net.executor, small};
    net.establish();
    for (Connector* side : {&net.client, &net.server}) {
        QueuePair qp = side->queue_pair();
        CHECK(qp.completions().capacity() == 3);
        std::array<std::byte, 9> bytes{};
        const std::array<MutableBuffer, 2> two{bytes, bytes};
        CHECK(qp.post_receive(0, two) == Errc::too_many_buffers);
        CHECK(qp.post_send(0, bytes, {.inline_data = true}) == Errc::message_too_long);
        posted(qp.post_receive(0));
        posted(qp.post_receive(0));
        CHECK(qp.post_receive(0) == Errc::queue_full);
    }
}

TEST_CASE("a size that the device lacks fails the connect, and names the limit")
{
    Bench net;
    net.client =
        Connector{net.executor, with([](Options& options) { options.send_depth = UINT32_MAX; })};
    CHECK(net.await([&](auto done) { net.client.async_connect(net.address, {}, done); }) ==
          Errc::bad_argument);
    CHECK_THAT(net.client.failure().message, mentions("send depth must be from 1 to"));
}

TEST_CASE("a listener refuses sizes that would fail every accept")
{
    Bench net;
    const auto refusal = [&](const Address& address, std::size_t depth) {
        const Options options = with([&](Options& wanted) { wanted.send_depth = depth; });
        return thrown_by([&] { const Listener listener{net.executor, address, options}; }).message;
    };
    CHECK_THAT(refusal(test_address(), 99'999'999), mentions("send depth must be from 1 to"));
    CHECK_THAT(refusal(Address{}, 0), mentions("send depth must be from 1 to"));
}

TEST_CASE("receives that are posted before a connect take the first messages")
{
    std::array<std::string, 2> texts{"     ", "     "};
    DataBench net;
    net.client = Connector{net.executor, with([](Options& options) {
                               options.receive_depth = 2;
                               options.peer_to_peer = true;
                           })};
    posted(net.client.post_receive(7, texts[0]));
    posted(net.client.post_receive(8, texts[1]));
    CHECK(net.client.post_receive(9) == Errc::queue_full);
    CHECK(net.client.counters().successful_completions == 0);

    enum class Then : std::uint8_t { nothing, failed_connect, attach, bind };
    const Then then = GENERATE(Then::nothing, Then::failed_connect, Then::attach, Then::bind);
    CAPTURE(then);
    if (then == Then::failed_connect) {
        CHECK(net.await([&](auto done) { net.client.async_connect(test_address(), {}, done); }) ==
              Errc::bad_address);
    }
    if (then == Then::attach) net.client.attach(net.a);
    if (then == Then::bind) net.client.bind(test_address());

    net.establish();
    posted(net.server.queue_pair().post_send(1, "first"));
    posted(net.server.queue_pair().post_send(2, "again"));
    net.succeeds(net.client.queue_pair(), 7, Opcode::receive);
    net.succeeds(net.client.queue_pair(), 8, Opcode::receive);
    CHECK(texts == std::array<std::string, 2>{"first", "again"});
    CHECK(net.client.counters().bytes_received == 10);
    CHECK(!net.client.queue_pair().completions().poll());
}

TEST_CASE("an early receive is flushed once when the connect is rejected")
{
    DataBench net;
    posted(net.client.post_receive(7));
    net.send_request();
    net.server.reject("no");
    CHECK(net.await(net.requested) == Errc::rejected);
    const Completion flushed = net.next(net.client.queue_pair());
    CHECK(flushed.context == 7);
    CHECK(flushed.status == Status::flushed);
    CHECK(!net.client.queue_pair().completions().poll());
}

struct Greeting {
    std::uint32_t version = 0;
    RemoteKey key{};
    std::uint64_t address = 0;

    friend bool operator==(const Greeting&, const Greeting&) = default;
};

struct Oversized {
    std::array<std::uint8_t, 255> bytes{};
};

TEST_CASE("a plain struct travels as private data, and its size is checked on both sides")
{
    Bench net;
    const Greeting asked{1, RemoteKey{2}, 3};
    const Greeting answer{4, RemoteKey{5}, UINT64_MAX};
    CHECK(!net.client.peer_data_and_depths().data.as<Greeting>());
    if (net.info.max_private_data.request < sizeof(Oversized)) {
        CHECK(net.await([&](auto done) {
            net.client.async_connect(net.address, {.data = Oversized{}}, done);
        }) == Errc::private_data_too_long);
    }

    net.send_request({.data = asked});
    CHECK(net.server.peer_data_and_depths().data.as<Greeting>() == asked);
    CHECK(!net.server.peer_data_and_depths().data.as<Oversized>());
    SECTION("in a reply")
    {
        net.send_reply({.data = answer});
    }
    SECTION("in a reject")
    {
        net.server.reject(answer);
        CHECK(net.await(net.requested) == Errc::rejected);
    }
    CHECK(net.client.peer_data_and_depths().data.as<Greeting>() == answer);
}

} // namespace
} // namespace ndcm::tests
