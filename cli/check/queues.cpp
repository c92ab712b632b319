// The claims about shared queues, completion queues and the sizes of a QP.
#include <cli/check/claims.hpp>

#include <cli/check/pair.hpp>

#include <set>

namespace ndcm::cli::check {
namespace {

constexpr std::size_t message_size = 100;

/// Returns its bytes once the send has completed.
std::vector<std::byte> send_one(End& from, Memory& source)
{
    const ndi::MutableBuffer message = source.fill(message_size);
    from.posted(from.qp().post_send(0, message), "a send");
    from.expect({0, ndi::Opcode::send}, "a send");
    return {message.bytes.begin(), message.bytes.end()};
}

/// A shared queue that is full of receives, and knows which of them have yet to complete.
class SharedReceives {
public:
    explicit SharedReceives(const ndi::ProtectionDomain& domain)
        : sinks_{domain, depth * message_size, ndi::Access::local_write}, queue_{domain, depth}
    {
        for (std::size_t index = 0; index < depth; ++index) {
            if (const ndi::error_code error = queue_.post_receive(index, sink(index)))
                fail("cannot post a shared receive: {}", error.message());
            left_.insert(index);
        }
    }

    [[nodiscard]] std::size_t left() const { return left_.size(); }

    [[nodiscard]] EndOptions end_options(std::uint64_t qp_context) const
    {
        ndi::QueuePairOptions options;
        options.shared_receives = queue_;
        options.context = qp_context;
        return {.qp = options};
    }

    /// Checks that `done` is one of them, and that it holds `sent` unless it was flushed.
    void account_for(const ndi::Completion& done, std::uint64_t qp_context, cep::Bytes sent)
    {
        if (left_.erase(done.context) == 0) fail("a shared receive completed twice");
        if (done.qp_context != qp_context) fail("a shared receive completed for the wrong QP");
        if (done.status == ndi::Status::flushed) return;
        if (done.status != ndi::Status::success)
            fail("a shared receive failed: {}", make_error_code(done.status).message());
        if (done.length != sent.size())
            fail("a shared receive has {} bytes instead of {}", done.length, sent.size());
        expect_bytes(sink(done.context).bytes, sent, "a shared receive");
    }

    void deliver(Pair& pair, Memory& source, std::uint64_t qp_context)
    {
        const std::vector<std::byte> sent = send_one(pair.initiator, source);
        const ndi::Completion done = pair.acceptor.next("a shared receive");
        if (done.status == ndi::Status::flushed)
            fail("a shared receive was flushed: {}", pair.acceptor.connector().failure().message);
        account_for(done, qp_context, sent);
    }

    void expect_size() const
    {
        if (queue_.size() != left())
            fail("the queue counts {} receives instead of {}", queue_.size(), left());
    }

private:
    static constexpr std::size_t depth = 8;

    ndi::MutableBuffer sink(std::size_t index)
    {
        return sinks_.part(index * message_size, message_size);
    }

    Memory sinks_;
    ndi::SharedReceiveQueue queue_;
    std::set<std::uint64_t> left_;
};

/// Buffers that do not adjoin, so that each needs an element of its own.
class Scattered {
public:
    Scattered(End& end, std::size_t count, ndi::Access access)
    {
        Memory& memory = end.memory(2 * count * each, access);
        memory.fill(2 * count * each);
        for (std::size_t index = 0; index < count; ++index)
            buffers_.push_back(memory.part(2 * index * each, each));
    }

    [[nodiscard]] std::size_t size() const { return buffers_.size() * each; }
    [[nodiscard]] const std::vector<ndi::MutableBuffer>& sinks() const { return buffers_; }
    [[nodiscard]] std::vector<ndi::ConstBuffer> sources() const
    {
        return {buffers_.begin(), buffers_.end()};
    }

    [[nodiscard]] std::vector<std::byte> joined() const
    {
        std::vector<std::byte> bytes;
        for (const ndi::MutableBuffer& buffer : buffers_)
            bytes.insert(bytes.end(), buffer.bytes.begin(), buffer.bytes.end());
        return bytes;
    }

private:
    static constexpr std::size_t each = 50;
    std::vector<ndi::MutableBuffer> buffers_;
};

void use_limits(Trial& trial)
{
    const ndi::Capabilities& can = trial.can();
    ndi::QueuePairOptions options;
    options.send_depth = can.max_queue_depth;
    options.receive_depth = can.max_queue_depth;
    options.max_buffers = can.max_buffers;
    options.max_inline = can.max_inline;
    const std::vector<std::byte> inline_data = pattern(can.max_inline);
    Pair pair{trial, {.qp = options}};
    End& large = pair.initiator;
    End& peer = pair.acceptor;

    const Scattered list{large, can.max_buffers, ndi::Access::local_write};
    Memory& whole = peer.memory(std::max(list.size(), can.max_inline),
                                ndi::Access::local_write | ndi::Access::remote_read);
    send_and_check(large, list.sources(), list.joined(), peer, whole.all());
    send_and_check(large, inline_data, inline_data, peer, whole.all(), {.inline_data = true});

    constexpr std::string_view receive = "a receive into max_buffers buffers";
    const ndi::MutableBuffer message = whole.fill(list.size());
    large.posted(large.qp().post_receive(1, list.sinks()), receive);
    peer.posted(peer.qp().post_send(2, message), "a send");
    peer.expect({2, ndi::Opcode::send}, "a send");
    large.expect({1, ndi::Opcode::receive, list.size()}, receive);
    expect_bytes(list.joined(), message.bytes, receive);

    if (!trial.has_reads()) return;
    constexpr std::string_view read = "a read into max_read_buffers buffers";
    const Scattered sinks{large, can.max_read_buffers, ndi::Access::read_sink};
    if (sinks.size() == 0) fail("max_read_buffers is 0, so no read can bring anything");
    const cep::Bytes source = whole.fill(sinks.size()).bytes;
    large.posted(large.qp().post_read(3, sinks.sinks(), whole.region().remote()), read);
    large.expect({3, ndi::Opcode::read, sinks.size()}, read);
    expect_bytes(sinks.joined(), source, read);
}

/// A user's limit on locked memory says nothing of the adapter.
[[noreturn]] void end_for_limits(std::string_view sizes, const ndi::Error& error)
{
    const std::string message = fmt::format("{}: {}", sizes, error.what());
    if (error.code() == ndi::Errc::locked_memory_limit) throw Skipped{message};
    fail("{}", message);
}

} // namespace

void try_shared_queue(Trial& trial)
{
    constexpr std::uint64_t leaving_qp = 1;
    constexpr std::uint64_t staying_qp = 2;
    const auto domain = ndi::ProtectionDomain::default_of(trial.adapter());
    Memory source{domain, message_size, ndi::Access::none};
    SharedReceives receives{domain};
    Pair leaving{trial, {}, receives.end_options(leaving_qp)};
    Pair staying{trial, {}, receives.end_options(staying_qp)};
    receives.deliver(leaving, source, leaving_qp);
    receives.deliver(staying, source, staying_qp);

    std::array<std::vector<std::byte>, 3> unpolled;
    for (std::vector<std::byte>& sent : unpolled) sent = send_one(leaving.initiator, source);
    // Without acknowledgements, only the sender's disconnect shows that they have arrived.
    leaving.disconnect(trial.can().acknowledged ? leaving.acceptor : leaving.initiator);

    with_variant("after one connection ended", [&] {
        ndi::CompletionQueue completions = leaving.acceptor.qp().completions();
        for (const std::vector<std::byte>& sent : unpolled) {
            const std::optional<ndi::Completion> done = completions.poll();
            if (!done) fail("a shared receive is lost: a message took it, and it did not complete");
            receives.account_for(*done, leaving_qp, sent);
        }
        // A device may have taken more in advance.
        while (const std::optional<ndi::Completion> done = completions.poll())
            receives.account_for(*done, leaving_qp, {});
        receives.expect_size();
        while (receives.left() != 0) receives.deliver(staying, source, staying_qp);
    });
}

void try_resize_completions(Trial& trial)
{
    constexpr std::size_t small = 4;
    constexpr std::size_t messages = 3 * small;
    // More than the spare room that ndi gives the device's queue, so that the device must resize.
    const std::size_t large = std::min<std::size_t>(2048, trial.can().max_completions);
    ndi::CompletionQueue queue{trial.adapter(), small};
    ndi::QueuePairOptions options;
    options.completions = queue;
    Pair pair{trial, {}, {.qp = options}};
    End& to = pair.acceptor;
    Memory& source = pair.initiator.memory(message_size);
    Memory& sinks = to.memory(messages * message_size);

    std::vector<std::byte> sent;
    for (std::size_t index = 0; index < messages; ++index) {
        if (index == small - 1) queue.resize(large); // With completions in it.
        to.posted(to.qp().post_receive(index, sinks.part(index * message_size, message_size)),
                  "a receive");
        std::ranges::copy(send_one(pair.initiator, source), std::back_inserter(sent));
    }
    if (queue.capacity() < large)
        fail("the queue holds {} completions instead of {}", queue.capacity(), large);
    for (std::size_t index = 0; index < messages; ++index)
        to.expect({index, ndi::Opcode::receive, message_size}, fmt::format("receive {}", index));
    expect_bytes(sinks.bytes(), sent, "the memory of the receives");
}

void try_completion_limit(Trial& trial)
{
    const std::size_t capacity = trial.can().max_completions;
    try {
        ndi::QueuePairOptions options;
        options.completions = ndi::CompletionQueue{trial.adapter(), capacity};
        Pair{trial, {.qp = options}}.synchronize();
    } catch (const ndi::Error& error) {
        end_for_limits(fmt::format("with a capacity of {}", capacity), error);
    }
}

void try_limits(Trial& trial)
{
    const ndi::Capabilities& can = trial.can();
    try {
        use_limits(trial);
    } catch (const ndi::Error& error) {
        end_for_limits(fmt::format("with depths of {}, {} buffers and {} bytes inline",
                                   can.max_queue_depth, can.max_buffers, can.max_inline),
                       error);
    }
}

} // namespace ndcm::cli::check
