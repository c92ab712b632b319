#include <cli/check/pair.hpp>

namespace ndcm::cli::check {

void End::open(ndi::Connector connector, const EndOptions& end_options)
{
    connector_ = std::move(connector);
    if (end_options.qp) connector_.attach(ndi::QueuePair{connector_.adapter(), *end_options.qp});
    qp_ = connector_.queue_pair();
}

Memory& End::memory(std::size_t size, ndi::Access access)
{
    return memory_.emplace_back(qp_->domain(), size, access);
}

std::string End::causes() const
{
    std::string text;
    for (const End* end : {this, &peer_}) {
        if (const ndi::Failure failure = end->connector_.failure(); failure.code)
            text += fmt::format("; the {} says: {}", end->name_, failure.message);
    }
    return text;
}

void End::posted(const ndi::error_code& error, std::string_view what) const
{
    if (error) fail("cannot post {}: {}{}", what, error.message(), causes());
}

ndi::Completion End::next(std::string_view what)
{
    ndi::CompletionQueue queue = qp_->completions();
    for (;;) {
        if (const std::optional<ndi::Completion> done = queue.poll()) return *done;
        const Operation wait;
        queue.async_wait(ndi::Notify::any, wait.handler());
        if (const ndi::error_code error = trial_.wait(wait, what))
            fail("cannot wait for {}: {}{}", what, error.message(), causes());
    }
}

ndi::Completion End::expect(const Expected& expected, std::string_view what)
{
    const ndi::Completion done = next(what);
    if (done.status != ndi::Status::success) {
        fail("{} failed: {}{}{}", what, make_error_code(done.status).message(),
             done.vendor_error == 0 ? "" : fmt::format(" (vendor error {:#x})", done.vendor_error),
             causes());
    }
    if (done.context != expected.context || done.opcode != expected.opcode)
        fail("{} completed with the context or the opcode of another request", what);
    if (expected.length && done.length != *expected.length)
        fail("{} completed with a length of {}", what, done.length);
    if (done.immediate != expected.immediate) {
        const auto text = [](std::optional<std::uint32_t> number) {
            return number ? fmt::format("{:#010x}", *number) : "none";
        };
        fail("the immediate data of {} is {} instead of {}", what, text(done.immediate),
             text(expected.immediate));
    }
    return done;
}

Pair::Pair(Trial& trial, const EndOptions& initiators, const EndOptions& acceptors)
    : initiator{trial, "initiator", acceptor}, acceptor{trial, "acceptor", initiator}, trial_{trial}
{
    ndi::Listener listener = trial.listener();
    initiator.open(trial.connector(), initiators);
    const Operation connect;
    initiator.connector().async_connect(listener.local_address(), initiators.offer,
                                        connect.handler());

    acceptor.open(trial.take_request(listener, initiator.connector(), connect), acceptors);
    listener.close(); // A request outlives its listener.
    request = acceptor.connector().peer_data_and_depths();
    const Operation accept;
    acceptor.connector().async_accept(acceptors.offer, accept.handler());

    // The end that fails first has the cause.
    trial.wait_until(
        [&] {
            return connect.error() || accept.error() || (connect.is_done() && accept.is_done());
        },
        "the handshake");
    if (connect.error()) fail("the connect failed: {}", initiator.connector().failure().message);
    if (accept.error()) fail("the accept failed: {}", acceptor.connector().failure().message);
}

void Pair::synchronize()
{
    constexpr std::size_t size = 8;
    const ndi::MutableBuffer message = initiator.memory(size).fill(size);
    send_and_check(initiator, message, message.bytes, acceptor, acceptor.memory(size).all());
}

void Pair::let_acceptor_send()
{
    if (trial_.can().initiator_sends_first) synchronize();
}

void Pair::disconnect(End& end)
{
    End& other = &end == &initiator ? acceptor : initiator;
    const Operation seen;
    other.connector().async_wait_disconnect(seen.handler());
    const Operation done;
    end.connector().async_disconnect(done.handler());

    if (trial_.wait(done, "the disconnect"))
        fail("the disconnect failed: {}", end.connector().failure().message);
    if (trial_.wait(seen, fmt::format("the {} to see the disconnect", other.name()))) {
        fail("the {} saw a failure instead of the disconnect: {}", other.name(),
             other.connector().failure().message);
    }
}

void send_and_check(End& from, const ndi::Sources& message, cep::Bytes bytes, End& to,
                    const ndi::MutableBuffer& sink, const ndi::PostOptions& options)
{
    const std::string send = fmt::format("the {}'s send of {} bytes", from.name(), bytes.size());
    const std::string receive = "the receive for " + send;
    std::ranges::fill(sink.bytes, std::byte{});
    to.posted(to.qp().post_receive(1, sink), receive);
    from.posted(from.qp().post_send(2, message, options), send);
    from.expect({2, ndi::Opcode::send}, send);
    to.expect({1, ndi::Opcode::receive, bytes.size(), options.immediate}, receive);
    expect_bytes(sink.bytes, bytes, receive);
}

void read_and_check(End& reader, Memory& source, std::size_t size, const ndi::MutableBuffer& sink)
{
    const std::string what = fmt::format("the {}'s read of {} bytes", reader.name(), size);
    const cep::Bytes bytes = source.fill(size).bytes;
    std::ranges::fill(sink.bytes, std::byte{});
    const ndi::MutableBuffer part{sink.bytes.first(size), sink.key};
    reader.posted(reader.qp().post_read(3, part, source.region().remote()), what);
    reader.expect({3, ndi::Opcode::read, size}, what);
    expect_bytes(sink.bytes, bytes, what);
}

} // namespace ndcm::cli::check
