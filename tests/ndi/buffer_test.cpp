// What a buffer, an offer and a region make of their arguments, and which they refuse to compile.
#include "data_bench.hpp"

namespace ndcm::tests {
namespace {

// NOLINTBEGIN(*-avoid-c-arrays)

template <Access access>
concept AllowedOnConstants =
    requires { typename std::integral_constant<Access, ReadOnlyAccess{access}.get()>; };

static_assert(AllowedOnConstants<Access::none>);
static_assert(AllowedOnConstants < Access::remote_read | Access::bind_windows >);
static_assert(!AllowedOnConstants<Access::local_write>);
static_assert(!AllowedOnConstants<Access::read_sink>);
static_assert(!AllowedOnConstants < Access::remote_read | Access::remote_write >);

/// Converts to Access and so to nothing else, which shows whether that overload takes the memory.
struct AnyAccess {
    operator Access() const;
};

template <class Memory>
concept TakesAnyAccess = std::constructible_from<MemoryRegion, ProtectionDomain, Memory, AnyAccess>;

static_assert(TakesAnyAccess<std::string&> && TakesAnyAccess<MutableBuffer>);
static_assert(!TakesAnyAccess<const std::string&> && !TakesAnyAccess<ConstBuffer>);
static_assert(!TakesAnyAccess<std::span<const std::byte>> && !TakesAnyAccess<std::string_view>);

template <class Memory>
concept BindsWithAnyAccess =
    requires(QueuePair qp, MemoryWindow window, MemoryRegion region, Memory part) {
        qp.post_bind(0, window, region, part, AnyAccess{});
    };

static_assert(BindsWithAnyAccess<MutableBuffer> && !BindsWithAnyAccess<ConstBuffer>);

// A constant array of char is a literal, or does not compile: it never loses a byte of data.
char changing[4] = {};
template <const char (&chars)[4]>
concept Sendable = requires { typename std::bool_constant<(Sources{chars}, true)>; };
constexpr char constant[4] = "abc";
constexpr char not_text[4] = {1, 2, 3, 0};
static_assert(Sendable<constant> && !Sendable<changing> && !Sendable<not_text>);
static_assert(!std::constructible_from<ConstBuffer, const char (&)[4]>);
static_assert(!std::constructible_from<Sinks, const char (&)[4]>);

static_assert(std::is_trivially_destructible_v<Offer>, "or g++ 12 miscompiles it in a co_await");

TEST_CASE("a literal is sent without its terminator, and a buffer of char whole")
{
    DataBench net;
    net.connect();
    char inbox[8] = {};
    const auto length_of = [&](const Sources& message) {
        posted(net.b.post_receive(1, inbox));
        posted(net.a.post_send(2, message, {.silent = true}));
        return net.succeeds(net.b, 1, Opcode::receive).length;
    };

    char zeros[8] = {};
    const char fixed[3] = {'a', 0, 0};
    CHECK(length_of("hi") == 2);
    CHECK(std::string_view{inbox} == "hi");
    CHECK(length_of("") == 0);
    CHECK(length_of(std::span{"hi"}) == 3);
    CHECK(length_of(zeros) == 8);
    CHECK(length_of(std::span{fixed}) == 3);

    Outcome<Completion> received;
    net.b.async_receive(inbox, received);
    net.a.async_send("hi", {}, Outcome<>{});
    CHECK(net.await(received) == error_code{});
    CHECK(received.value().length == 2);
}

// NOLINTEND(*-avoid-c-arrays)

TEST_CASE("an offer keeps its data after the source has gone")
{
    const std::string text(40, 'a');
    std::string source = text;
    const Offer from_temporary{.data = std::string(40, 'a')};
    const Offer from_variable{.data = source};
    std::ranges::fill(source, 'b');

    Bench net;
    net.send_request(from_temporary);
    CHECK(peer_text(net.server) == text);
    net.send_reply(from_variable);
    CHECK(peer_text(net.client) == text);
}

TEST_CASE("an offer of more than any message carries is not cut")
{
    const Offer offer{.data = std::string(100'000, 'a')};
    CHECK(offer.data.size() == 100'000);
    const Failure failure = thrown_by([&] { static_cast<void>(offer.data.begin()); });
    CHECK(failure.code == Errc::private_data_too_long);
    CHECK_THAT(failure.message, mentions("100000 bytes") && mentions("255"));

    Bench net;
    CHECK(net.await([&](auto done) { net.client.async_connect(net.address, offer, done); }) ==
          Errc::private_data_too_long);
    CHECK_THAT(net.client.failure().message,
               mentions("100000 bytes") &&
                   mentions("at most " + std::to_string(net.info.max_private_data.request)));
}

} // namespace
} // namespace ndcm::tests
