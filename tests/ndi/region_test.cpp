// Registration, and what keys, domains, bounds and rights forbid.
#include "data_bench.hpp"
#include "mapping.hpp"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <future>

namespace ndcm::tests {
namespace {

Failure registering(DataBench& net, MutableBuffer memory, Access access,
                    std::optional<std::uint64_t> start = {})
{
    return thrown_by([&] { const MemoryRegion region{net.a.domain(), memory, access, start}; });
}

/// The same with 64 KiB of locked memory, as root too. The privilege is dropped on another thread,
/// because librdmacm's descriptors refuse a thread whose credentials have ever changed.
Failure registering_under_limit(DataBench& net, MutableBuffer memory)
{
    rlimit old{};
    getrlimit(RLIMIT_MEMLOCK, &old);
    const rlimit limit{64U << 10U, old.rlim_max};
    REQUIRE(setrlimit(RLIMIT_MEMLOCK, &limit) == 0);

    auto unprivileged = std::async(std::launch::async, [&] {
        __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
        const std::array<__user_cap_data_struct, 2> no_rights{};
        syscall(SYS_capset, &header, no_rights.data());
        return registering(net, memory, everything);
    });
    unprivileged.wait();
    setrlimit(RLIMIT_MEMLOCK, &old);
    return unprivileged.get();
}

TEST_CASE("a wrong remote key, domain, bound or right is refused, and no byte changes")
{
    DataBench net;
    net.connect();
    const bool writes = GENERATE(true, false);
    const std::string fault =
        GENERATE("key", "domain", "before", "after", "wrap", "right", "deregistered");
    CAPTURE(writes, fault);

    const std::size_t size = 3 * net.mtu;
    Data memory = untouched(size + 2);
    const Access other_right = writes ? Access::remote_read : Access::remote_write;
    MemoryRegion region{fault == "domain" ? ProtectionDomain{net.adapter} : net.b.domain(),
                        std::span{memory}.subspan(1, size),
                        fault == "right" ? other_right : everything};
    RemoteAddress target = region.remote();
    if (fault == "key")
        target.key = static_cast<RemoteKey>(static_cast<std::uint32_t>(target.key) ^ 0x40'0001U);
    if (fault == "before") --target.address;
    if (fault == "after") ++target.address;
    if (fault == "wrap") target.address = UINT64_MAX - 1;
    Registered local{net.a, pattern(size)};
    if (fault == "deregistered") region = {};

    posted(writes ? net.a.post_write(1, local.all(), target)
                  : net.a.post_read(1, local.all(), target));
    net.check_refused(Status::remote_access);
    CHECK((memory.front() == std::byte{0xee} && memory.back() == std::byte{0xee}));
    // iWARP checks a write segment by segment.
    if (net.can.acknowledged || fault != "after") CHECK(same(memory, untouched(size + 2)));
    CHECK(same(local.bytes, pattern(size)));
}

TEST_CASE("a wrong local key, domain or bound fails the send, and nothing arrives")
{
    DataBench net;
    net.connect();
    const std::string fault = GENERATE("key", "domain", "bound");
    CAPTURE(fault);
    const Data memory = pattern(2 * net.mtu);
    const MemoryRegion region{fault == "domain" ? ProtectionDomain{net.adapter} : net.a.domain(),
                              std::span{memory}.first(memory.size() - (fault == "bound" ? 1 : 0))};
    const auto key = static_cast<LocalKey>(static_cast<std::uint32_t>(region.key()) ^
                                           (fault == "key" ? 0x40'0001U : 0U));

    Data inbox = untouched(memory.size());
    posted(net.b.post_receive(1, inbox));
    posted(net.a.post_send(2, ConstBuffer{memory, key}));
    CHECK(error_code{net.next(net.a).status} == Status::local_protection);
    net.await_end();
    CHECK(net.next(net.b).status == Status::flushed);
    CHECK(same(inbox, untouched(memory.size())));
}

TEST_CASE("memory that may not be filled is not, by a receive or a read")
{
    DataBench net;
    net.connect();
    Registered remote{net.b, pattern(100), Access::remote_read};
    Registered read_only{net.a, untouched(100), Access::none};
    const bool by_read = GENERATE(true, false);
    if (by_read) {
        posted(net.a.post_read(1, read_only.all(), remote.region.remote()));
    } else {
        posted(net.a.post_receive(1, read_only.all()));
        posted(net.b.post_send(2, remote.all()));
    }
    const Status status = net.next(net.a).status;
    CHECK(status != Status::success);
    if (net.info.device.empty() || net.info.device.starts_with("siw") || (net.is_rxe() && !by_read))
        CHECK(error_code{status} == Status::local_protection);
    net.await_end();
    CHECK(same(read_only.bytes, untouched(100)));
}

TEST_CASE("a message that is too long for its receive fails both, and stays inside the buffer")
{
    DataBench net;
    net.connect();
    const std::size_t room = GENERATE(0U, 10U, 5000U);
    Registered inbox{net.b, untouched(room + 100)};
    const Data message = pattern(room + 1);
    posted(net.b.post_receive(1, GENERATE(true, false) ? inbox.part(0, room)
                                                       : std::span{inbox.bytes}.first(room)));
    posted(net.a.post_send(2, message));

    CHECK(error_code{net.next(net.b).status} == Status::local_length);
    if (net.is_rxe()) {
        // Soft-RoCE has one answer for all faults of a receive. It sends that after the receive's
        // completion, and not at all if the QP has been stopped in between.
        const Status status = net.next(net.a).status;
        if (status != Status::flushed) CHECK(error_code{status} == Status::remote_operation);
        net.await_end();
    } else {
        net.check_refused(Status::remote_invalid_request);
    }
    CHECK(same(std::span{inbox.bytes}.last(100), untouched(100)));
}

TEST_CASE("a region can be zero-based for the peer, and keeps its real addresses for us")
{
    DataBench net;
    net.connect();
    const Mapping memory{2 * page};
    const std::uint64_t start = GENERATE(std::uint64_t{0}, std::uint64_t{7} << 40U);
    if (!net.can.chosen_remote_address) {
        CHECK(registering(net, memory.bytes, everything, start).code == Errc::not_supported);
        return;
    }
    CHECK_THAT(registering(net, memory.bytes, everything, start + 1).message,
               mentions("offset in its page"));

    const MemoryRegion region{net.b.domain(), memory.bytes, everything, start};
    REQUIRE(region.remote().address == start);
    const Data message = pattern(200);
    posted(net.a.post_write(1, message, {start + page, region.remote().key}));
    net.succeeds(net.a, 1, Opcode::write);
    CHECK(same(memory.bytes.subspan(page, 200), message));

    Data inbox(200);
    posted(net.a.post_receive(2, inbox));
    posted(net.b.post_send(3, ConstBuffer{memory.bytes.subspan(page, 200), region.key()}));
    net.succeeds(net.a, 2, Opcode::receive);
    CHECK(same(inbox, message));
}

TEST_CASE("a region reaches past 4 GiB, or names the limit that stops it")
{
    DataBench net;
    net.connect();
    constexpr std::size_t offset = (std::size_t{4} << 30U) + 12'345;
    const Mapping memory{offset + 100'000};
    if (net.can.pins_memory) {
        // So that a device without a limit of its own does not pin it all.
        const bool too_large = memory.bytes.size() > net.can.max_region;
        CHECK_THAT(registering_under_limit(net, memory.bytes).message,
                   mentions(too_large
                                ? "limit for one region is " + std::to_string(net.can.max_region)
                                : "RLIMIT_MEMLOCK"));
        return;
    }

    const MemoryRegion region{net.b.domain(), memory.bytes, everything};
    const Data message = pattern(50'000);
    Data echo(message.size());
    posted(net.a.post_write(1, message, region.remote() + offset));
    posted(net.a.post_read(2, echo, region.remote() + offset));
    net.succeeds(net.a, 1, Opcode::write);
    net.succeeds(net.a, 2, Opcode::read);
    CHECK(same(memory.bytes.subspan(offset, message.size()), message));
    CHECK(same(echo, message));
    CHECK(same(memory.bytes.subspan(offset & 0xffff'ffffU, message.size()), Data(message.size())));
}

TEST_CASE("the limit on locked memory is named, with its value", "[scenario-18]")
{
    DataBench net;
    Data memory(1U << 20U);
    const Failure failure = registering_under_limit(net, memory);
    CHECK(failure.code == (net.can.pins_memory ? Errc::locked_memory_limit : error_code{}));
    if (net.can.pins_memory) CHECK_THAT(failure.message, mentions("RLIMIT_MEMLOCK allows 64 KiB"));
}

TEST_CASE("memory that cannot serve is refused at registration")
{
    DataBench net;
    const Mapping read_only{page, PROT_READ};
    const Mapping forbidden{page, PROT_NONE};
    CHECK(!registering(net, read_only.bytes, Access::remote_read).code);
    CHECK(registering(net, read_only.bytes, Access::remote_write).code == std::errc::bad_address);
    CHECK(registering(net, forbidden.bytes, Access::none).code == std::errc::bad_address);
    CHECK(registering(net, read_only.bytes.first(0), Access::none).code == Errc::bad_argument);
}

TEST_CASE("one bad page anywhere in a region is refused at registration")
{
    DataBench net;
    const Mapping memory{5 * page};
    const std::size_t bad = GENERATE(0U, 2U, 4U) * page;
    const std::string fault = GENERATE("read-only", "no access", "hole");
    CAPTURE(bad, fault);
    std::byte* const at = &memory.bytes[bad];
    const bool readable = fault == "read-only";
    REQUIRE((fault == "hole" ? munmap(at, page)
                             : mprotect(at, page, readable ? PROT_READ : PROT_NONE)) == 0);

    const Failure failure = registering(net, memory.bytes, everything);
    CHECK(failure.code == std::errc::bad_address);
    CHECK(bool{registering(net, memory.bytes, Access::remote_read).code} == !readable);
    if (!net.can.pins_memory) {
        const char* const cause = fault == "hole" ? "is not mapped" : "PROT_NONE";
        CHECK_THAT(failure.message, mentions(readable ? "is read-only" : cause) &&
                                        mentions("(offset " + std::to_string(bad) + ")"));
    }
    if (bad != 0) CHECK(!registering(net, memory.bytes.first(bad), everything).code);
}

TEST_CASE("a region may not reach past the end of a mapped file")
{
    DataBench net;
    const int file = memfd_create("short", 0);
    REQUIRE(ftruncate(file, page + 1) == 0);
    const Mapping memory{8 * page};
    // Good memory follows the file's, so that the region's own last page is sound.
    const void* const mapped = mmap(memory.bytes.data(), 6 * page, PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_FIXED, file, 0);
    close(file);
    REQUIRE(mapped != MAP_FAILED);

    CHECK(!registering(net, memory.bytes.first(2 * page), everything).code);
    const Failure failure = registering(net, memory.bytes, everything);
    CHECK(failure.code == std::errc::bad_address);
    if (!net.can.pins_memory)
        CHECK_THAT(failure.message, mentions("(offset 8192) lies past the end of the file"));
}

TEST_CASE("constant memory can be read by the peer")
{
    DataBench net;
    net.connect();
    const std::string text = "constant";
    const MemoryRegion region{net.b.domain(), text, Access::remote_read};
    std::string copy(text.size(), ' ');
    posted(net.a.post_read(1, copy, region.remote()));
    net.succeeds(net.a, 1, Opcode::read);
    CHECK(copy == text);
}

TEST_CASE("relaxed ordering is taken, and no-snoop is refused with the reason")
{
    DataBench net;
    Data memory(100);
    CHECK(!registering(net, memory, everything | Access::relaxed_ordering).code);
    const Failure failure = registering(net, memory, Access::no_snoop);
    CHECK(failure.code == std::errc::not_supported);
    CHECK_THAT(failure.message, mentions("verbs have no flag"));
}

} // namespace
} // namespace ndcm::tests
