// The claims about requests on registered memory.
#include <cli/check/claims.hpp>

#include <cli/check/pair.hpp>

#include <cstring>

namespace ndcm::cli::check {
namespace {

using ndi::Access;
using ndi::Opcode;

/// One byte, part of a packet, and several packets and pages.
constexpr std::array<std::size_t, 3> registered_sizes{1, 200, 9001};
/// With some to spare, which must stay zero.
constexpr std::size_t registered_room = registered_sizes.back() + 64;

void write_and_check(Pair& pair, const ndi::MutableBuffer& data, ndi::RemoteAddress to,
                     std::span<std::byte> target)
{
    const std::string what = fmt::format("a write of {} bytes", data.bytes.size());
    std::ranges::fill(target, std::byte{});
    pair.initiator.posted(pair.initiator.qp().post_write(4, data, to), what);
    pair.initiator.expect({4, Opcode::write}, what);
    pair.synchronize();
    expect_bytes(target, data.bytes, "the target of " + what);
}

/// This ends the connection.
void expect_closed(Trial& trial, Pair& pair, ndi::RemoteAddress window, Memory& behind)
{
    constexpr std::string_view what = "a write through a window that was invalidated";
    behind.clear();
    const Operation ended;
    pair.initiator.connector().async_wait_disconnect(ended.handler());
    const ndi::MutableBuffer data = pair.initiator.memory(8).fill(8);
    pair.initiator.posted(pair.initiator.qp().post_write(5, data, window), what);
    if (pair.initiator.next(what).status == ndi::Status::success && trial.can().acknowledged)
        fail("{} succeeded", what);
    trial.wait(ended, fmt::format("the refusal of {}", what));
    expect_bytes(behind.bytes(), {}, fmt::format("the target of {}", what));
}

} // namespace

void try_send(Trial& trial)
{
    Pair pair{trial};
    for (const auto& [from, to] :
         {std::pair{&pair.initiator, &pair.acceptor}, std::pair{&pair.acceptor, &pair.initiator}}) {
        Memory& source = from->memory(registered_room, Access::none);
        Memory& sink = to->memory(registered_room);
        for (const std::size_t size : registered_sizes) {
            const ndi::MutableBuffer message = source.fill(size);
            send_and_check(*from, message, message.bytes, *to, sink.all());
        }
    }
}

void try_write(Trial& trial)
{
    Pair pair{trial};
    Memory& source = pair.initiator.memory(registered_room, Access::none);
    Memory& target = pair.acceptor.memory(registered_room, Access::remote_write);
    for (const std::size_t size : registered_sizes)
        write_and_check(pair, source.fill(size), target.region().remote(), target.bytes());
}

void try_read(Trial& trial)
{
    if (!trial.has_reads()) throw Skipped{"the depths are limited to 0"};
    Pair pair{trial};
    Memory& source = pair.acceptor.memory(registered_room, Access::remote_read);
    Memory& sink = pair.initiator.memory(registered_room, Access::read_sink);
    for (const std::size_t size : registered_sizes)
        read_and_check(pair.initiator, source, size, sink.all());
}

void try_atomics(Trial& trial)
{
    if (!trial.has_reads()) throw Skipped{"the depths are limited to 0"};
    // No two bytes are alike, and the addition carries, so a wrong byte order shows.
    constexpr std::uint64_t first = 0x0102'0304'f5f6'f7f8;
    constexpr std::uint64_t add = 0x1020'3040'5060'7080;
    constexpr std::uint64_t last = 0x8182'8384'8586'8788;
    Pair pair{trial};
    End& from = pair.initiator;
    Memory& target = pair.acceptor.memory(2 * sizeof first, Access::remote_atomic);
    const ndi::RemoteAddress word = target.region().remote();
    std::memcpy(target.bytes().data(), &first, sizeof first);

    const auto expect = [&](ndi::error_code posted, Opcode opcode, std::uint64_t before,
                            std::uint64_t after, std::string_view what) {
        from.posted(posted, what);
        const std::uint64_t original = from.expect({1, opcode, sizeof first}, what).original;
        if (original != before) fail("{} gave {:#x} instead of {:#x}", what, original, before);
        expect_bytes(target.bytes(), std::as_bytes(std::span{&after, 1}),
                     fmt::format("the target of {}", what));
    };
    expect(from.qp().post_fetch_add(1, word, add), Opcode::fetch_add, first, first + add,
           "a fetch-and-add");
    expect(from.qp().post_compare_swap(1, word, first, last), Opcode::compare_swap, first + add,
           first + add, "a compare-and-swap that finds another value");
    expect(from.qp().post_compare_swap(1, word, first + add, last), Opcode::compare_swap,
           first + add, last, "a compare-and-swap");
}

void try_zero_lengths(Trial& trial)
{
    Pair pair{trial};
    End& initiator = pair.initiator;
    Memory& source = initiator.memory(8);
    with_variant("with no buffers", [&] { send_and_check(initiator, {}, {}, pair.acceptor, {}); });
    with_variant("with an empty buffer", [&] {
        send_and_check(initiator, source.part(0, 0), {}, pair.acceptor,
                       pair.acceptor.memory(8).all());
    });

    initiator.posted(initiator.qp().post_write(1, {}, {}), "a write of 0 bytes");
    initiator.expect({1, Opcode::write, 0}, "a write of 0 bytes");
    if (trial.has_reads()) {
        initiator.posted(initiator.qp().post_read(2, {}, {}), "a read of 0 bytes");
        initiator.expect({2, Opcode::read, 0}, "a read of 0 bytes");
    }
    with_variant("after the empty requests", [&] { pair.synchronize(); });
}

void try_immediate_data(Trial& trial)
{
    constexpr std::uint32_t number = 0x8102'0304; // Shows a wrong byte order.
    constexpr std::size_t size = 200;
    Pair pair{trial};
    End& from = pair.initiator;
    End& to = pair.acceptor;
    Memory& source = from.memory(size);
    Memory& target = to.memory(size, Access::remote_write);
    const ndi::MutableBuffer message = source.fill(size);
    send_and_check(from, message, message.bytes, to, target.all(), {.immediate = number});

    for (const std::size_t length : {size, std::size_t{0}}) {
        const std::string what = fmt::format("a write of {} bytes with immediate data", length);
        const ndi::MutableBuffer data = source.fill(length);
        target.clear();
        to.posted(to.qp().post_receive(1), "the receive for " + what);
        from.posted(from.qp().post_write(2, data, target.region().remote(), {.immediate = ~number}),
                    what);
        from.expect({2, Opcode::write}, what);
        to.expect({1, Opcode::receive_write, length, ~number}, "the receive for " + what);
        expect_bytes(target.bytes(), data.bytes, "the target of " + what);
    }
}

void try_windows(Trial& trial)
{
    constexpr std::size_t size = 256;
    Pair pair{trial};
    End& owner = pair.acceptor;
    End& user = pair.initiator;
    Memory& behind = owner.memory(3 * size, Access::local_write | Access::bind_windows);
    Memory& source = user.memory(size);
    const ndi::MutableBuffer part = behind.part(size, size);
    ndi::MemoryWindow window{owner.qp().domain()};
    pair.let_acceptor_send();

    const auto bind_and_write = [&] {
        owner.posted(owner.qp().post_bind(1, window, behind.region(), part,
                                          Access::remote_read | Access::remote_write),
                     "a bind");
        owner.expect({1, Opcode::bind}, "a bind");
        write_and_check(pair, source.fill(size), window.remote(), behind.bytes().subspan(size));
    };
    bind_and_write();
    if (trial.has_reads()) {
        constexpr std::string_view what = "a read through the window";
        Memory& sink = user.memory(size, Access::read_sink);
        user.posted(user.qp().post_read(2, sink.all(), window.remote()), what);
        user.expect({2, Opcode::read, size}, what);
        expect_bytes(sink.bytes(), part.bytes, what);
    }
    owner.posted(owner.qp().post_invalidate(3, window), "an invalidate");
    owner.expect({3, Opcode::invalidate}, "an invalidate");
    if (window.is_open()) fail("the window is open after its invalidate");

    with_variant("bound again", bind_and_write);
    const ndi::RemoteAddress remote = window.remote();
    with_variant("with invalidate", [&] {
        const ndi::MutableBuffer message = source.fill(size);
        send_and_check(user, message, message.bytes, owner, owner.memory(size).all(),
                       {.invalidate = remote.key});
    });
    if (window.is_open()) fail("the window is open after the peer's send with invalidate");
    expect_closed(trial, pair, remote, behind);
}

} // namespace ndcm::cli::check
