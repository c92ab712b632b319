// Sends, writes and reads that succeed.
#include "data_bench.hpp"

#include <boost/asio/buffer.hpp>
#include <sys/uio.h>

namespace ndcm::tests {
namespace {

// What would send pointers, or memory that is gone, does not compile.
static_assert(std::convertible_to<std::string&, Sources> &&
              !std::convertible_to<std::string, Sources>);
static_assert(!std::convertible_to<std::array<std::string_view, 2>&, Sources>);
static_assert(!std::convertible_to<std::array<std::span<char>, 2>&, Sinks>);
static_assert(!std::convertible_to<std::array<asio::const_buffer, 2>&, Sources>);
static_assert(!std::convertible_to<std::array<iovec, 2>&, Sinks>);
static_assert(!std::convertible_to<const std::string&, Sinks>);

TEST_CASE("sends, writes and reads of any size arrive whole, and touch nothing beside")
{
    DataBench net;
    net.connect();
    const std::size_t mtu = net.mtu;
    const std::size_t largest = net.can.pins_memory ? 1U << 20U : 64U << 20U;
    Registered source{net.a, pattern(largest + 1), Access::none};
    Registered remote{net.b, untouched(largest + 2), everything};
    Registered sink{net.a, untouched(largest + 2)};

    for (const std::size_t size :
         {std::size_t{0}, std::size_t{1}, std::size_t{2}, std::size_t{3}, mtu - 1, mtu, mtu + 1,
          2 * mtu, 2 * mtu + 1, 100 * mtu + 7, largest}) {
        CAPTURE(size);
        const auto check = [&](Data& target, std::size_t from) {
            CHECK(same(std::span{target}.subspan(1, size),
                       std::span{source.bytes}.subspan(from, size)));
            CHECK((target[0] == std::byte{0xee} && target[size + 1] == std::byte{0xee}));
        };

        posted(net.b.post_receive(1, remote.part(1, largest + 1)));
        posted(net.a.post_send(2, source.part(0, size)));
        CHECK(net.succeeds(net.b, 1, Opcode::receive).length == size);
        CHECK(net.succeeds(net.a, 2, Opcode::send).length == size);
        check(remote.bytes, 0);

        // The read proves that the write before it has landed.
        posted(net.a.post_write(3, source.part(1, size), remote.region.remote() + 1));
        posted(net.a.post_read(4, sink.part(1, size), remote.region.remote() + 1));
        net.succeeds(net.a, 3, Opcode::write);
        CHECK(net.succeeds(net.a, 4, Opcode::read).length == size);
        check(remote.bytes, 1);
        check(sink.bytes, 1);
    }
}

TEST_CASE("requests of length zero need no buffer, key or address, and read no memory",
          "[scenario-19]")
{
    DataBench net;
    net.connect();
    const MutableBuffer wild{std::span{reinterpret_cast<std::byte*>(8), std::size_t{0}},
                             LocalKey{0}}; // NOLINT(*-int-to-ptr)
    const std::vector<MutableBuffer> sinks(GENERATE(0U, 1U, 40U), wild);
    const std::vector<ConstBuffer> sources{sinks.begin(), sinks.end()};

    posted(net.b.post_receive(1, sinks));
    posted(net.a.post_send(2, sources));
    posted(net.a.post_write(3, sources, {}));
    posted(net.a.post_read(4, sinks, {}));
    posted(net.a.post_read(5, sinks, {0xdead, RemoteKey{0xbeef}}));
    CHECK(net.succeeds(net.b, 1, Opcode::receive).length == 0);
    net.succeeds(net.a, 2, Opcode::send);
    net.succeeds(net.a, 3, Opcode::write);
    net.succeeds(net.a, 4, Opcode::read);
    CHECK(net.succeeds(net.a, 5, Opcode::read).length == 0);
}

TEST_CASE("a read of length zero inherits nothing from the request that had its place before")
{
    DataBench net;
    net.a = QueuePair{net.adapter, {.send_depth = 1}};
    net.connect();
    Registered remote{net.b, Data(100), everything};
    Registered local{net.a, pattern(100)};
    for (std::uint64_t i = 0; i < 12; ++i) {
        posted(
            net.a.post_read(i, i % 3 == 2 ? MutableBuffer{} : local.all(), remote.region.remote()));
        net.succeeds(net.a, i, Opcode::read);
    }
}

TEST_CASE("a list gathers and scatters, over registered and unregistered buffers")
{
    DataBench net;
    net.connect();
    const Data message = pattern(3 * net.mtu);
    const std::span all{message};
    Registered middle{net.a, {message.begin() + 5, message.end() - 700}};
    const std::array<ConstBuffer, 4> from{all.first(5), {}, middle.all(), all.last(700)};

    Data head = untouched(net.mtu + 1);
    Registered body{net.b, untouched(3)};
    Data tail = untouched(2 * net.mtu);
    const std::array<MutableBuffer, 3> into{head, body.all(), tail};
    posted(net.b.post_receive(1, into));
    posted(net.a.post_send(2, from));

    CHECK(net.succeeds(net.b, 1, Opcode::receive).length == message.size());
    CHECK(same(head, all.first(head.size())));
    CHECK(same(body.bytes, all.subspan(head.size(), 3)));
    CHECK(same(std::span{tail}.first(tail.size() - 4), all.last(tail.size() - 4)));
    CHECK(same(std::span{tail}.last(4), untouched(4)));
    net.succeeds(net.a, 2, Opcode::send);

    Registered remote{net.b, message, everything};
    Data left(7);
    Data right(message.size() - 7);
    const error_code error =
        net.a.post_read(3, std::array<MutableBuffer, 2>{left, right}, remote.region.remote());
    REQUIRE(error == (net.can.max_read_buffers > 1 ? error_code{} : Errc::too_many_buffers));
    if (error) return;
    net.succeeds(net.a, 3, Opcode::read);
    CHECK((same(left, all.first(7)) && same(right, all.subspan(7))));
}

TEST_CASE("inline data is copied by the call, whatever its keys")
{
    DataBench net;
    net.connect();
    Data inbox(64);
    Data message = pattern(64);
    posted(net.b.post_receive(1, inbox));

    std::vector<ConstBuffer> bytes; // More than max_buffers.
    for (std::size_t at = 0; at < 64; at += 8)
        bytes.emplace_back(std::span{message}.subspan(at, 8), LocalKey{7});
    posted(net.a.post_send(2, bytes, {.inline_data = true}));
    std::ranges::fill(message, std::byte{});
    net.succeeds(net.b, 1, Opcode::receive);
    CHECK(same(inbox, pattern(64)));
    message.resize(65);
    CHECK(net.a.post_send(3, message, {.inline_data = true}) == Errc::message_too_long);
}

TEST_CASE("immediate data comes with a send, or with a write that takes a receive")
{
    DataBench net;
    net.connect();
    const Data message = pattern(net.mtu + 1);
    Data inbox = untouched(message.size());
    Registered remote{net.b, Data(message.size()), everything};
    posted(net.b.post_receive(1, inbox));
    posted(net.b.post_receive(2));

    const error_code error =
        net.a.post_write(3, message, remote.region.remote(), {.immediate = 0x01020304});
    REQUIRE(error == (net.can.immediate_data ? error_code{} : Errc::not_supported));
    REQUIRE(net.a.post_send(4, {}, {.immediate = 0}) == error);
    if (error) return;

    const Completion written = net.succeeds(net.b, 1, Opcode::receive_write);
    CHECK(written.immediate == 0x01020304);
    CHECK(written.length == message.size());
    CHECK(same(remote.bytes, message));
    CHECK(same(inbox, untouched(message.size())));
    CHECK(net.succeeds(net.b, 2, Opcode::receive).immediate == 0);
}

TEST_CASE("silent requests leave no completion, and never clog the queue")
{
    DataBench net;
    net.a = QueuePair{net.adapter, {.send_depth = 8}};
    net.connect();
    Registered source{net.a, pattern(100)};
    Registered remote{net.b, Data(100), everything};
    for (std::size_t i = 0; i < 100; ++i) {
        net.run_until([&] {
            return net.a.post_write(i, source.part(i, 1), remote.region.remote() + i,
                                    {.silent = true}) != Errc::queue_full;
        });
    }
    net.run_until([&] { return !net.a.post_read(100, {}, {}); });
    net.succeeds(net.a, 100, Opcode::read);
    CHECK(same(remote.bytes, source.bytes));
}

TEST_CASE("with depths of 2, a hundred reads wait their turn and complete in order")
{
    DataBench net;
    net.connect({2, 2});
    constexpr std::size_t size = 3000;
    Registered remote{net.b, pattern(100 * size), Access::remote_read};
    Registered sink{net.a, Data(100 * size)};
    for (std::size_t i = 0; i < 100; ++i)
        posted(net.a.post_read(i, sink.part(i * size, size), remote.region.remote() + i * size));
    for (std::size_t i = 0; i < 100; ++i) net.succeeds(net.a, i, Opcode::read);
    CHECK(same(sink.bytes, remote.bytes));
}

TEST_CASE("with init_depth 0 a send works, and a read fails at once and says why")
{
    DataBench net;
    posted(net.b.post_receive(1)); // Before there is a connection.
    CHECK(net.a.post_send(0) == Errc::not_connected);
    net.connect({0, 1});

    const error_code error = net.a.post_read(2, {}, {});
    CHECK(error == Errc::no_read_depth);
    CHECK_THAT(error.message(), mentions("init_depth is 0"));
    posted(net.a.post_send(3));
    net.succeeds(net.a, 3, Opcode::send);
    net.succeeds(net.b, 1, Opcode::receive);
}

TEST_CASE("a fenced send carries what the read before it brought, with or without a poll")
{
    DataBench net;
    net.connect();
    const std::size_t size = GENERATE(16U, 100'000U);
    Registered remote{net.b, pattern(size), Access::remote_read};
    Registered relay{net.a, Data(size)};
    const auto buffer = [&](bool registered) {
        return registered ? relay.all() : MutableBuffer{relay.bytes};
    };
    Data inbox(size);
    const Outcome<Completion> received;
    net.b.async_receive(inbox, received);

    posted(net.a.post_read(1, buffer(GENERATE(true, false)), remote.region.remote(),
                           {.silent = true}));
    posted(net.a.post_send(2, buffer(GENERATE(true, false)), {.fence = true}));
    REQUIRE(net.await(received) == error_code{});
    CHECK(same(inbox, remote.bytes));
}

TEST_CASE("a send waits for its receive, where the adapter can")
{
    DataBench net;
    const bool patient = GENERATE(true, false);
    net.client = Connector{net.executor,
                           with([&](Options& options) { options.rnr_retry = patient ? 7 : 1; })};
    net.connect();
    posted(net.a.post_send(1, "early"));
    if (!patient || !net.can.waits_for_receives)
        return net.check_refused(Status::rnr_retry_exceeded);

    net.io.run_for(20ms);
    CHECK(!net.a.completions().poll());
    std::array<char, 6> inbox{};
    posted(net.b.post_receive(2, inbox));
    net.succeeds(net.b, 2, Opcode::receive);
    net.succeeds(net.a, 1, Opcode::send);
    CHECK(std::string_view{inbox.data()} == "early");
}

TEST_CASE("with the peer-to-peer option the acceptor starts, and neither side sees anything else")
{
    DataBench net;
    net.client =
        Connector{net.executor, with([](Options& options) { options.peer_to_peer = true; })};
    net.a = QueuePair{net.adapter, {.send_depth = 1}};
    posted(net.a.post_receive(1));
    net.connect({GENERATE(0U, 1U), 1});
    posted(net.a.post_write(2, {}, {})); // The one place is still the application's.
    net.succeeds(net.a, 2, Opcode::write);

    posted(net.b.post_send(3));
    net.succeeds(net.a, 1, Opcode::receive);
    net.succeeds(net.b, 3, Opcode::send);
    CHECK((!net.a.completions().poll() && !net.b.completions().poll()));
}

} // namespace
} // namespace ndcm::tests
