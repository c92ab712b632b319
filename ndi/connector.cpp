#include <ndi/connector.hpp>

#include <ndi/cm/connection.hpp>
#include <ndi/detail/asio_operation.hpp>

namespace ndcm::ndi {

using detail::Handles;

namespace {

Pending<> pending_on(cm::Connection& connection, detail::Handler<> handler)
{
    return detail::make_pending(connection.runtime(), connection.executor(), std::move(handler));
}

} // namespace

Connector::Connector(const Executor& executor, const Options& options)
{
    cm::Runtime& runtime = detail::runtime_of(executor);
    core_ = os::within_memory("create a connector", [&] {
        return std::make_shared<cm::Connection>(runtime, executor, options);
    });
}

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
    const Pending<> pending = pending_on(*core, std::move(done));
    Locked
    {
        *core
    } -> connect({std::move(peer.value_), depths, std::move(data), complete}, pending);
}

void Connector::start_complete(const Core& core, std::uint32_t init_depth, Done done)
{
    const Pending<> pending = pending_on(*core, std::move(done));
    Locked
    {
        *core
    } -> complete({init_depth}, pending);
}

void Connector::start_accept(const Core& core, Depths depths, const Data& data, Done done)
{
    const Pending<> pending = pending_on(*core, std::move(done));
    Locked
    {
        *core
    } -> accept(depths, data, pending);
}

void Connector::start_disconnect(const Core& core, Done done)
{
    const Pending<> pending = pending_on(*core, std::move(done));
    Locked
    {
        *core
    } -> disconnect(pending);
}

void Connector::start_wait(const Core& core, Done done)
{
    const Pending<> pending = pending_on(*core, std::move(done));
    Locked
    {
        *core
    } -> wait(pending);
}

void Connector::bind(const Address& source)
{
    Locked
    {
        *core()
    } -> bind(source);
}

void Connector::attach(const QueuePair& qp)
{
    Locked
    {
        *core()
    } -> attach(Handles::core(qp));
}

bool Connector::reject(Bytes data)
{
    return Locked
    {
        *core()
    } -> reject(data);
}

void Connector::cancel()
{
    Locked
    {
        *core()
    } -> cancel();
}

void Connector::close() noexcept
{
    if (core_) Locked
        {
            *core_
        } -> close();
}

cep::PeerDataAndDepths Connector::peer_data_and_depths() const
{
    return Locked
    {
        *core()
    } -> peer_data_and_depths();
}

Address Connector::local_address() const
{
    return Locked
    {
        *core()
    } -> ends().local;
}

Address Connector::peer_address() const
{
    return Locked
    {
        *core()
    } -> ends().remote;
}

cep::State Connector::state() const
{
    return Locked
    {
        *core()
    } -> state();
}

Failure Connector::failure() const
{
    return Locked
    {
        *core()
    } -> last_failure();
}

Adapter Connector::adapter() const
{
    return Handles::make<Adapter>(get_executor(), Locked { *core() } -> source());
}

QueuePair Connector::queue_pair()
{
    return Handles::make<QueuePair>(get_executor(), Locked { *core() } -> qp());
}

const Executor& Connector::get_executor() const
{
    return core()->executor();
}

} // namespace ndcm::ndi
