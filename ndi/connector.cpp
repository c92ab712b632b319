#include <ndi/connector.hpp>

#include <ndi/cm/connection.hpp>
#include <ndi/detail/asio_operation.hpp>

namespace ndcm::ndi {

using cm::Connection;
using detail::Handles;

namespace {

/// Calls `begin(args..., operation)` on `connection`, under its lock.
void start(Connection& connection, detail::Handler<>&& handler, auto begin, auto&&... args)
{
    const auto done =
        detail::make_pending(connection.runtime(), connection.executor(), std::move(handler));
    const Locked held{connection};
    (connection.*begin)(std::forward<decltype(args)>(args)..., done);
}

/// With no `options`, it has the context's.
std::shared_ptr<Connection> make_connection(const Executor& executor, const Options* options)
{
    cm::Runtime& runtime = detail::runtime_of(executor);
    return os::within_memory("create a connector", [&] {
        return std::make_shared<Connection>(
            runtime, executor, options != nullptr ? *options : runtime.default_options());
    });
}

} // namespace

Connector::Connector(const Executor& executor) : core_{make_connection(executor, nullptr)} {}

Connector::Connector(const Executor& executor, const Options& options)
    : core_{make_connection(executor, &options)}
{}

Connector& Connector::operator=(Connector&& other) noexcept
{
    if (this == &other) return *this;
    close();
    core_ = std::move(other.core_);
    return *this;
}

const Connector::Core& Connector::core() const
{
    if (!core_) fail(Errc::wrong_state, "the connector is empty, or was moved from");
    return core_;
}

Connector::Data Connector::copy(const OfferData& data)
{
    // The connection refuses that many bytes, whatever they are, and names its own limit.
    if (!data.is_kept()) return Data(data.size());
    return {data.begin(), data.end()};
}

void Connector::start_connect(const Core& core, Peer peer, Depths depths, Data data, bool complete,
                              Done done)
{
    start(*core, std::move(done), &Connection::connect,
          Connection::Request{std::move(peer.value_), depths, std::move(data), complete});
}

void Connector::start_complete(const Core& core, std::uint32_t init_depth, Done done)
{
    start(*core, std::move(done), &Connection::complete, cep::Complete{init_depth});
}

void Connector::start_accept(const Core& core, Depths depths, const Data& data, Done done)
{
    start(*core, std::move(done), &Connection::accept, depths, data);
}

void Connector::start_disconnect(const Core& core, Done done)
{
    start(*core, std::move(done), &Connection::disconnect);
}

void Connector::start_wait(const Core& core, Done done)
{
    start(*core, std::move(done), &Connection::wait);
}

void Connector::bind(const Address& source)
{
    locked(*core())->bind(source);
}

void Connector::attach(const QueuePair& qp)
{
    locked(*core())->attach(Handles::core(qp));
}

void Connector::move_to(const Executor& executor)
{
    core_ = Connection::move(core(), detail::runtime_of(executor), executor);
}

error_code Connector::post_receive(std::uint64_t context, const Sinks& buffers)
{
    return locked(*core())->post_receive(context, SgeList{buffers.list()});
}

QpCounters Connector::counters() const
{
    return locked(*core())->counters();
}

bool Connector::reject(Bytes data)
{
    return locked(*core())->reject(data);
}

void Connector::cancel()
{
    locked(*core())->cancel();
}

void Connector::close() noexcept
{
    if (core_) locked(*core_)->close();
}

cep::PeerDataAndDepths Connector::peer_data_and_depths() const
{
    return locked(*core())->peer_data_and_depths();
}

Address Connector::local_address() const
{
    return locked(*core())->ends().local;
}

Address Connector::peer_address() const
{
    return locked(*core())->ends().remote;
}

cep::State Connector::state() const
{
    return locked(*core())->state();
}

Failure Connector::failure() const
{
    return locked(*core())->last_failure();
}

Adapter Connector::adapter() const
{
    return Handles::make<Adapter>(get_executor(), locked(*core())->source());
}

QueuePair Connector::queue_pair()
{
    return Handles::make<QueuePair>(get_executor(), locked(*core())->qp());
}

const Executor& Connector::get_executor() const
{
    return core()->executor();
}

} // namespace ndcm::ndi
