// The claims about memory that is not registered, inline data among them.
#include <cli/check/claims.hpp>

#include <cli/check/pair.hpp>
#include <cli/shortage.hpp>

#include <sys/mman.h>

namespace ndcm::cli::check {
namespace {

/// Small enough to go inline, too large for that, and several pages.
constexpr std::array<std::size_t, 3> unregistered_sizes{16, 200, 12'345};
constexpr std::size_t unregistered_room = unregistered_sizes.back() + 64;

/// The inline size that a default QP has.
constexpr std::size_t default_inline = 64;

/// Pages that hold a pattern, and cannot be written.
class ReadOnlyPages {
public:
    explicit ReadOnlyPages(std::size_t size)
    {
        void* start =
            mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED) throw ndi::Error{cannot("map memory", errno)};
        pages_ = {static_cast<std::byte*>(start), [size](std::byte* at) { munmap(at, size); }};
        std::ranges::copy(pattern(size), pages_.get());
        if (mprotect(start, size, PROT_READ) != 0)
            throw ndi::Error{cannot("make memory read-only", errno)};
    }

    [[nodiscard]] cep::Bytes first(std::size_t size) const { return {pages_.get(), size}; }

private:
    std::shared_ptr<std::byte> pages_;
};

/// Every size to just above the default, and then steps to `limit` and just above that.
std::vector<std::size_t> sizes_around(std::size_t limit)
{
    std::vector<std::size_t> sizes;
    for (std::size_t size = 1; size <= default_inline + 1; ++size) sizes.push_back(size);
    for (std::size_t size = default_inline + 31; size < limit; size += 31) sizes.push_back(size);
    if (limit > sizes.back()) sizes.push_back(limit);
    if (limit == sizes.back()) sizes.push_back(limit + 1);
    return sizes;
}

/// Sends unregistered messages of many sizes, several at a time.
class InlineSends {
public:
    InlineSends(Trial& trial, const EndOptions& end_options, std::size_t limit)
        : limit_{limit},
          slot_{sizes_around(limit).back()},
          sources_(batch * slot_),
          pair_{trial, end_options},
          sinks_{pair_.acceptor.memory(batch * slot_)}
    {}

    void send_each_size()
    {
        std::vector<std::size_t> sizes = sizes_around(limit_);
        send_all(sizes, false);
        std::erase_if(sizes, [&](std::size_t size) { return size > limit_; });
        with_variant("with inline_data", [&] { send_all(sizes, true); });
    }

    void expect_refusal_above_limit()
    {
        const ndi::error_code error = pair_.initiator.qp().post_send(
            0, std::span{sources_}.first(limit_ + 1), {.inline_data = true});
        if (error != ndi::Errc::message_too_long)
            fail("a send of {} bytes with inline_data was not refused as too long", limit_ + 1);
    }

private:
    static constexpr std::size_t batch = 16;

    void send_all(std::span<const std::size_t> sizes, bool inline_data)
    {
        for (std::size_t at = 0; at < sizes.size(); at += batch)
            send_batch(sizes.subspan(at, std::min(batch, sizes.size() - at)), inline_data);
    }

    void send_batch(std::span<const std::size_t> sizes, bool inline_data)
    {
        End& from = pair_.initiator;
        End& to = pair_.acceptor;
        const std::vector<std::byte> sent = pattern(sources_.size());
        std::ranges::copy(sent, sources_.begin());
        sinks_.clear();

        std::vector<std::string> names;
        for (std::size_t index = 0; index < sizes.size(); ++index) {
            names.push_back(fmt::format("an unregistered send of {} bytes", sizes[index]));
            to.posted(to.qp().post_receive(index, sinks_.part(index * slot_, slot_)), "a receive");
        }
        for (std::size_t index = 0; index < sizes.size(); ++index) {
            const std::span message = std::span{sources_}.subspan(index * slot_, sizes[index]);
            from.posted(from.qp().post_send(index, message, {.inline_data = inline_data}),
                        names[index]);
            // The call must have copied them.
            if (inline_data) std::ranges::fill(message, std::byte{});
        }
        for (std::size_t index = 0; index < sizes.size(); ++index)
            from.expect({index, ndi::Opcode::send}, names[index]);
        for (std::size_t index = 0; index < sizes.size(); ++index) {
            const std::string what = "the receive for " + names[index];
            to.expect({index, ndi::Opcode::receive, sizes[index]}, what);
            expect_bytes(sinks_.bytes().subspan(index * slot_, slot_),
                         std::span{sent}.subspan(index * slot_, sizes[index]), what);
        }
    }

    std::size_t limit_;
    std::size_t slot_; // The room for each message.
    std::vector<std::byte> sources_;
    Pair pair_;
    Memory& sinks_;
};

} // namespace

void try_unregistered_send(Trial& trial)
{
    static constexpr std::string_view literal =
        "A string literal lies in read-only pages, and this one is too long to be sent inline.";
    static_assert(literal.size() > default_inline);
    const ReadOnlyPages pages{unregistered_room};
    Pair pair{trial};
    Memory& sink = pair.acceptor.memory(unregistered_room);
    const auto send = [&](cep::Bytes bytes) {
        send_and_check(pair.initiator, bytes, bytes, pair.acceptor, sink.all());
    };
    with_variant("from a string literal", [&] { send(std::as_bytes(std::span{literal})); });
    with_variant("from a read-only mapping", [&] {
        for (const std::size_t size : unregistered_sizes) send(pages.first(size));
    });
}

void try_unregistered_receive(Trial& trial)
{
    std::vector<std::byte> sink(unregistered_room);
    Pair pair{trial};
    Memory& source = pair.initiator.memory(unregistered_room);
    for (const std::size_t size : unregistered_sizes) {
        const ndi::MutableBuffer message = source.fill(size);
        send_and_check(pair.initiator, message, message.bytes, pair.acceptor,
                       std::span{sink}.first(size + 1));
    }
}

void try_unregistered_read(Trial& trial)
{
    if (!trial.has_reads()) throw Skipped{"the depths are limited to 0"};
    std::vector<std::byte> sink(unregistered_room);
    Pair pair{trial};
    Memory& source = pair.acceptor.memory(unregistered_room, ndi::Access::remote_read);
    for (const std::size_t size : unregistered_sizes)
        read_and_check(pair.initiator, source, size, sink);
}

void try_inline_default(Trial& trial)
{
    InlineSends{trial, {}, default_inline}.send_each_size();
}

void try_inline_limit(Trial& trial)
{
    ndi::QueuePairOptions options;
    options.max_inline = trial.can().max_inline;
    InlineSends sends{trial, {.qp = options}, trial.can().max_inline};
    sends.send_each_size();
    sends.expect_refusal_above_limit();
}

} // namespace ndcm::cli::check
