#include <ndi/connector.hpp>

#include <ndi/detail/asio_operation.hpp>
#include <ndi/detail/connection.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/detail/handles.hpp>

namespace ndcm::ndi {

using detail::Connection;
using detail::Handles;

namespace {

/// Calls `action(connection)` under the lock.
auto locked(const auto& self, const auto& action)
{
    const auto held = self.core->runtime().lock();
    return action(*self.core);
}

/// Calls `begin(connection, completion)` under the lock.
void start(const auto& self, detail::Handler<> handler, const auto& begin)
{
    locked(self, [&](Connection& connection) {
        begin(connection, make_pending(connection.runtime(), self.executor, std::move(handler)));
    });
}

} // namespace

Connector::Connector(const Executor& executor, const Options& options) : self_{executor}
{
    const auto runtime = detail::Runtime::of(executor);
    const auto held = runtime->lock();
    self_.core = detail::within_memory("create a connector", [&] {
        return runtime->share(std::make_shared<Connection>(*runtime, options));
    });
}

Connector::Connector(Executor executor, std::shared_ptr<Connection> core)
    : self_{std::move(executor), std::move(core)}
{}

Connector& Connector::operator=(Connector&& other) noexcept
{
    if (this == &other) return *this;
    close();
    self_ = std::move(other.self_);
    return *this;
}

const Connector::Self& Connector::self() const
{
    if (!self_.core) detail::fail(Errc::wrong_state, "the connector is empty, or was moved from");
    return self_;
}

Connector::Data Connector::copy(const OfferData& data)
{
    // The connection refuses that many bytes, whatever they are, and names its own limit.
    if (!data.is_kept()) return Data(data.size());
    return {data.begin(), data.end()};
}

void Connector::start_connect(const Self& self, Peer peer, Depths depths, Data data, bool complete,
                              Done done)
{
    start(self, std::move(done), [&](Connection& connection, const auto& completion) {
        connection.connect({std::move(peer.value_), depths, std::move(data), complete}, completion);
    });
}

void Connector::start_complete(const Self& self, std::uint32_t init_depth, Done done)
{
    start(self, std::move(done), [&](Connection& connection, const auto& completion) {
        connection.complete({init_depth}, completion);
    });
}

void Connector::start_accept(const Self& self, Depths depths, const Data& data, Done done)
{
    start(self, std::move(done), [&](Connection& connection, const auto& completion) {
        connection.accept(depths, data, completion);
    });
}

void Connector::start_disconnect(const Self& self, Done done)
{
    start(self, std::move(done), std::mem_fn(&Connection::disconnect));
}

void Connector::start_wait(const Self& self, Done done)
{
    start(self, std::move(done), std::mem_fn(&Connection::wait));
}

void Connector::bind(const Address& source)
{
    locked(self(), [&](Connection& connection) { connection.bind(source); });
}

void Connector::attach(const QueuePair& qp)
{
    locked(self(), [&](Connection& connection) { connection.attach(Handles::core(qp)); });
}

bool Connector::reject(Bytes data)
{
    return locked(self(), [&](Connection& connection) { return connection.reject(data); });
}

void Connector::cancel()
{
    locked(self(), std::mem_fn(&Connection::cancel));
}

void Connector::close() noexcept
{
    if (self_.core) locked(self_, std::mem_fn(&Connection::close));
}

cep::PeerDataAndDepths Connector::peer_data_and_depths() const
{
    return locked(self(), [](const Connection& connection) {
        const detail::Link* link = connection.link();
        return link == nullptr ? cep::PeerDataAndDepths{} : link->endpoint().peer_data_and_depths();
    });
}

Address Connector::local_address() const
{
    return locked(self(), std::mem_fn(&Connection::ends)).local;
}

Address Connector::peer_address() const
{
    return locked(self(), std::mem_fn(&Connection::ends)).remote;
}

cep::State Connector::state() const
{
    return locked(self(), std::mem_fn(&Connection::state));
}

bool Connector::is_connected() const
{
    return state() == cep::State::established;
}

Failure Connector::failure() const
{
    return locked(self(), std::mem_fn(&Connection::failure));
}

Adapter Connector::adapter() const
{
    return locked(self(), [&](const Connection& connection) {
        return Handles::make<Adapter>(self_.executor,
                                      connection.runtime().share(connection.device()));
    });
}

QueuePair Connector::queue_pair()
{
    return locked(self(), [&](Connection& connection) {
        return Handles::make<QueuePair>(self_.executor,
                                        connection.runtime().share(connection.qp()));
    });
}

} // namespace ndcm::ndi
