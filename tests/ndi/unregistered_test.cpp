// Memory that was never registered.
#include "data_bench.hpp"
#include "mapping.hpp"

#include <fcntl.h>
#include <unistd.h>

// Defined only under a sanitizer.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] void __sanitizer_set_death_callback(void (*)());

namespace ndcm::tests {
namespace {

/// Sends and writes `bytes`: few enough to go inline, and all of them.
void check_arrives(DataBench& net, cep::Bytes bytes)
{
    Registered inbox{net.b, Data(bytes.size()), everything};
    for (const cep::Bytes part : {bytes.last(16), bytes}) {
        posted(net.b.post_receive(1, inbox.all()));
        posted(net.a.post_send(2, part));
        net.succeeds(net.b, 1, Opcode::receive);
        net.succeeds(net.a, 2, Opcode::send);
        CHECK(same(std::span{inbox.bytes}.first(part.size()), part));

        std::ranges::fill(inbox.bytes, std::byte{});
        posted(net.a.post_write(3, part, inbox.region.remote(), {.silent = true}));
        posted(net.a.post_read(4, {}, {}));
        net.succeeds(net.a, 4, Opcode::read);
        CHECK(same(std::span{inbox.bytes}.first(part.size()), part));
    }
}

/// The highest free page, in an address space of 57 bits or of 48.
std::unique_ptr<Mapping> highest_page()
{
    // A sanitizer's shadow ends just below 47 bits.
    const bool sanitized = __sanitizer_set_death_callback != nullptr;
    for (const unsigned bits : {56U, 52U, 48U, 47U, 39U}) {
        if (sanitized && bits > 47) continue;
        for (std::uintptr_t below = sanitized ? 2 : 1; below <= 1U << 20U;
             below += 1 + below / 64) {
            const std::uintptr_t number = (std::uintptr_t{1} << bits) - below * page;
            auto* address = reinterpret_cast<std::byte*>(number); // NOLINT(*-int-to-ptr)
            if (auto mapping = std::make_unique<Mapping>(address, page); !mapping->bytes.empty())
                return mapping;
        }
    }
    return nullptr;
}

TEST_CASE("bytes from anywhere arrive intact without being registered")
{
    DataBench net;
    net.connect();

    std::array<std::byte, 5000> on_stack{};
    std::ranges::copy(pattern(on_stack.size(), 2), on_stack.begin());
    check_arrives(net, on_stack);

    check_arrives(net, pattern(300'000, 3));

    static constexpr std::array<char, 3000> read_only = [] {
        std::array<char, 3000> text{};
        for (std::size_t i = 0; i < text.size(); ++i) text[i] = static_cast<char>('a' + i % 23);
        return text;
    }();
    check_arrives(net, std::as_bytes(std::span{read_only}));

    const int program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    const Mapping file{3 * page, PROT_READ, program};
    close(program);
    check_arrives(net, file.bytes);

    const auto highest = highest_page();
    REQUIRE(highest);
    std::ranges::copy(pattern(page, 4), highest->bytes.begin());
    check_arrives(net, highest->bytes);
}

TEST_CASE("after a buffer is unmapped and another mapped in its place, the new bytes arrive")
{
    DataBench net;
    net.connect();
    std::byte* address = nullptr;
    for (const std::uint64_t seed : {5U, 6U, 7U}) {
        const Mapping mapping{address, 4 * page};
        REQUIRE(!mapping.bytes.empty());
        address = mapping.bytes.data();
        std::ranges::copy(pattern(4 * page, seed), address);

        static std::array<std::byte, 4 * page> inbox; // So that nothing else is mapped meanwhile.
        posted(net.b.post_receive(1, inbox));
        posted(net.a.post_send(2, mapping.bytes));
        net.succeeds(net.b, 1, Opcode::receive);
        net.succeeds(net.a, 2, Opcode::send);
        CHECK(same(inbox, pattern(4 * page, seed)));
    }
}

TEST_CASE("unregistered memory works up to the stated size, and more is refused")
{
    DataBench net;
    net.connect();
    const std::size_t size = std::min<std::size_t>(net.can.max_unregistered, 2U << 20U);
    const Data message = pattern(size);
    Data inbox(size);
    posted(net.b.post_receive(1, inbox));
    posted(net.a.post_send(2, message));
    net.succeeds(net.b, 1, Opcode::receive);
    CHECK(same(inbox, message));

    const Mapping more{net.can.max_unregistered + 1};
    const Errc refusal = net.can.unregistered == Unregistered::copied ? Errc::needs_registration
                                                                      : Errc::message_too_long;
    CHECK(net.a.post_send(3, more.bytes) == refusal);
    CHECK(net.b.post_receive(4, more.bytes) == refusal);
    CHECK(net.a.post_send(5, std::span{static_cast<std::byte*>(nullptr), 1}) == Errc::bad_argument);
}

TEST_CASE("the key for any memory opens nothing to the peer")
{
    DataBench net;
    net.connect();
    Data secret = untouched(100);
    posted(net.b.post_receive(1, secret)); // It is in use under that key.
    const RemoteAddress guess{reinterpret_cast<std::uintptr_t>(secret.data()),
                              static_cast<RemoteKey>(LocalKey::any)};
    const Data message = pattern(100);
    posted(net.a.post_write(2, message, guess));
    net.check_refused(Status::remote_access);
    CHECK(same(secret, untouched(100)));
}

} // namespace
} // namespace ndcm::tests
