// ndcm ping, in the protocol of rping. One round:
//
//   the client sends where its data is    the server reads it, and sends a go-ahead
//   the client sends where to put it      the server writes it back up to its first zero, and sends
//                                         another
#include <cli/session.hpp>

#include <boost/endian/buffers.hpp>
#include <fmt/format.h>

namespace ndcm::cli {
namespace {

constexpr std::uint16_t rping_port = 7174;
constexpr std::uint64_t default_count = 10;
constexpr std::size_t default_size = 64;
constexpr std::size_t default_size_limit = std::size_t{64} << 20U;

/// Every message. In a go-ahead the content means nothing.
struct Descriptor {
    boost::endian::big_uint64_buf_t address{0};
    boost::endian::big_uint32_buf_t key{0};
    boost::endian::big_uint32_buf_t size{0};

    [[nodiscard]] ndi::RemoteAddress remote() const
    {
        return {address.value(), ndi::RemoteKey{key.value()}};
    }
};

[[noreturn]] void fail(ndi::error_code code, const std::string& why)
{
    throw ndi::Error{
        {.code = code, .phase = ndi::Phase::connected, .message = "ping failed: " + why}};
}

/// A connection's messages. One receive is always posted, as iWARP cannot wait for it.
class Mailbox {
public:
    explicit Mailbox(ndi::Connector& connector) : connector_{connector}, qp_{connector.queue_pair()}
    {
        check(qp_.post_receive(0, std::span{&inbox_, 1}));
    }
    Mailbox(const Mailbox&) = delete;
    Mailbox& operator=(const Mailbox&) = delete;
    ~Mailbox() { qp_.flush(); }

    /// Throws if a request on this connection has failed.
    void check(ndi::error_code error) const
    {
        if (error) fail(error, cause_of(error, connector_));
    }

    void send(const Descriptor& message = {})
    {
        outbox_ = message; // The last one has been answered.
        check(qp_.post_send(0, std::span{&outbox_, 1}, {.silent = true}));
    }

    /// Empty if the connection has ended.
    Task<std::optional<Descriptor>> receive()
    {
        ndi::CompletionQueue queue = qp_.completions();
        std::optional<ndi::Completion> done;
        while (!(done = queue.poll())) {
            const auto [error] = co_await queue.async_wait(ndi::Notify::any, no_throw);
            check(error);
        }
        if (done->status == ndi::Status::flushed) co_return std::nullopt;
        check(done->status);
        if (done->length != sizeof inbox_)
            fail(ndi::Status::bad_response,
                 fmt::format("a message of {} bytes is none of rping's", done->length));

        const Descriptor message = inbox_;
        check(qp_.post_receive(0, std::span{&inbox_, 1}));
        co_return message;
    }

private:
    const ndi::Connector& connector_;
    ndi::QueuePair qp_;
    Descriptor inbox_;
    Descriptor outbox_;
};

/// Bytes, and their registration.
struct Memory {
    Memory() = default;
    Memory(const ndi::QueuePair& qp, std::size_t size, ndi::Access access)
        : bytes(size), region{qp.domain(), bytes, access}
    {}

    [[nodiscard]] ndi::MutableBuffer first(std::size_t size)
    {
        return {std::span{bytes}.first(size), region.key()};
    }

    [[nodiscard]] Descriptor descriptor() const
    {
        Descriptor result;
        result.address = region.remote().address;
        result.key = static_cast<std::uint32_t>(region.remote().key);
        result.size = static_cast<std::uint32_t>(bytes.size());
        return result;
    }

    std::vector<char> bytes;
    ndi::MemoryRegion region;
};

/// Text that differs from round to round, with its only zero at the end.
void fill(std::span<char> data, std::uint64_t round)
{
    const std::string title = fmt::format("rdma-ping-{}: ", round);
    for (std::size_t i = 0; i < data.size(); ++i)
        data[i] =
            i < title.size() ? title[i] : static_cast<char>('A' + (round + i - title.size()) % 58);
    data.back() = '\0';
}

Task<> fail_as_it_ended(ndi::Connector& connector, std::uint64_t rounds)
{
    const auto [error] = co_await connector.async_wait_disconnect(no_throw);
    if (error) fail(error, connector.failure().message);
    fail(ndi::Status::flushed, rounds == 0
                                   ? "the server disconnected in the first round, and why is not "
                                     "known; its own output may name its size limit or a shortage"
                                   : "the server disconnected");
}

/// Each side spends its time waiting for the other, whose host may have died.
ndi::Options with_keepalive(ndi::Options options)
{
    if (options.keepalive == cep::Duration{}) options.keepalive = std::chrono::seconds{1};
    return options;
}

/// Counts those that came back right in `rounds`.
Task<> send_pings(Session& session, ndi::Connector& connector, Mailbox& mailbox, Memory& source,
                  Memory& sink, std::uint64_t& rounds)
{
    while (rounds < session.args().count.value_or(default_count) && !session.is_stopping()) {
        fill(source.bytes, rounds);
        std::ranges::fill(sink.bytes, '?');
        for (const Memory* memory : {&source, &sink}) {
            mailbox.send(memory->descriptor());
            const std::optional<Descriptor> go_ahead = co_await mailbox.receive();
            if (!go_ahead && session.is_stopping()) co_return;
            if (!go_ahead) co_await fail_as_it_ended(connector, rounds);
        }
        const auto wrong = std::ranges::mismatch(source.bytes, sink.bytes).in1;
        if (wrong != source.bytes.end())
            fail(ndi::Status::bad_response, fmt::format("round {} came back wrong from byte {} on",
                                                        rounds, wrong - source.bytes.begin()));
        ++rounds;
    }
}

Task<> ping_client(Session& session, std::string address, std::optional<ndi::Address> local)
{
    ndi::Connector connector{session.executor(), with_keepalive(session.args().options)};
    if (local) connector.bind(*local);
    const ndi::Peer peer{address};
    const bool connected = co_await session.connect(connector, peer, ndi::Offer{{1, 1}});
    if (!connected) co_return session.set_status(Status::failed);

    const std::size_t size = session.args().size.value_or(default_size);
    const ndi::QueuePair qp = connector.queue_pair();
    Memory source{qp, size, ndi::Access::remote_read};
    Memory sink{qp, size, ndi::Access::remote_write};
    Mailbox mailbox{connector};

    std::uint64_t rounds = 0;
    const auto start = std::chrono::steady_clock::now();
    {
        const Session::OnStop on_stop{session, [&] { connector.close(); }};
        co_await send_pings(session, connector, mailbox, source, sink, rounds);
    }
    const auto elapsed = std::chrono::steady_clock::now() - start;
    co_await session.hold(connector, cep::Duration{});
    session.report().pinged(connector.peer_address(), rounds, size, elapsed);
}

/// Answers one round. False if the client has gone instead.
Task<bool> answer_ping(Session& session, ndi::QueuePair& qp, Mailbox& mailbox, Memory& memory)
{
    const std::optional<Descriptor> source = co_await mailbox.receive();
    if (!source) co_return false;
    const std::size_t size = source->size.value();
    const std::size_t limit = session.args().size.value_or(default_size_limit);
    if (size == 0 || size > limit)
        fail(ndi::Errc::message_too_long,
             fmt::format("a ping of {} bytes is not from 1 to {}; see --size", size, limit));
    if (size != memory.bytes.size()) {
        memory.region = {}; // Before its bytes go.
        memory = Memory{qp, size, ndi::Access::read_sink};
    }

    auto [error] = co_await qp.async_read(memory.first(size), source->remote(), {}, no_throw);
    if (error == ndi::Status::flushed) co_return false;
    mailbox.check(error);
    mailbox.send();

    const std::optional<Descriptor> sink = co_await mailbox.receive();
    if (!sink) co_return false;
    const std::size_t text = std::string_view{memory.bytes.data(), size - 1}.find('\0');
    const ndi::ConstBuffer echo = memory.first(std::min(text, size - 1) + 1);
    std::tie(error) = co_await qp.async_write(echo, sink->remote(), {}, no_throw);
    if (error == ndi::Status::flushed) co_return false;
    mailbox.check(error);
    mailbox.send();
    co_return true;
}

Task<> serve_pings(Session& session, std::uint64_t& total, ndi::Connector& connector)
{
    ndi::QueuePair qp = qp_in_own_domain(connector.adapter(), session.args().options);
    connector.attach(qp);
    Memory memory;
    Mailbox mailbox{connector};
    const bool accepted = co_await session.accept(connector, ndi::Offer{});
    if (!accepted) co_return;

    std::uint64_t rounds = 0;
    const auto start = std::chrono::steady_clock::now();
    const Session::OnStop on_stop{session, [&] { connector.close(); }};
    for (;; ++rounds, ++total) {
        const bool answered = co_await answer_ping(session, qp, mailbox, memory);
        if (!answered) break;
    }
    co_await session.hold(connector, std::nullopt); // Which reports how it ended.
    session.report().pinged(connector.peer_address(), rounds, memory.bytes.size(),
                            std::chrono::steady_clock::now() - start);
}

/// `address`, with rping's port if it has none.
std::string with_default_port(const std::string& address)
{
    const auto colons = std::ranges::count(address, ':');
    const bool only_digits = address.find_first_not_of("0123456789") == std::string::npos;
    if (only_digits || colons == 1 || address.find("]:") != std::string::npos) return address;
    return fmt::format("{}:{}",
                       colons == 0 || address.starts_with('[') ? address : "[" + address + "]",
                       rping_port);
}

} // namespace

Status run_ping(Session& session)
{
    need_depths(session.args().options, 1, 1);
    const Arguments& args = session.args();
    const std::string address = with_default_port(args.address);
    if (!args.listen) {
        session.spawn(ping_client(session, address, session.source()));
        return session.run();
    }

    ndi::Listener listener{session.executor(), address, with_keepalive(args.options)};
    session.report().listening(listener.local_address(), listener.fabric());
    std::uint64_t total = 0;
    session.spawn(session.take_requests(
        listener, std::bind_front(serve_pings, std::ref(session), std::ref(total)), [&] {
            if (args.count && total >= *args.count) session.stop();
        }));
    return session.run();
}

} // namespace ndcm::cli
