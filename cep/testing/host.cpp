#include <cep/testing/host.hpp>

#include <cep/describe.hpp>
#include <cep/testing/network.hpp>

#include <memory>
#include <utility>

namespace ndcm::cep::testing {

Connection::Connection(Host& host, CommId id, LocalQp identity)
    : host_{&host}, id_{id}, qp_{.identity = identity}
{
    if (const auto view = host.manager_.find(id)) ends_ = view->ends;
}

std::error_code Connection::connect(Depths depths, std::string_view data)
{
    return handle(Connect{qp_.identity, depths, bytes_of(data)});
}

std::error_code Connection::accept(Depths depths, std::string_view data)
{
    return handle(Accept{qp_.identity, depths, bytes_of(data)});
}

std::error_code Connection::handle(const Input& input)
{
    Manager& manager = host_->manager_;
    const std::error_code error = manager.handle(host_->network_->now(), id_, input);
    if (std::holds_alternative<Destroy>(input)) {
        remains_ = endpoint();
        manager.release(host_->network_->now(), id_);
    }
    host_->drain();
    return error;
}

const EndpointState& Connection::endpoint() const
{
    const auto view = host_->manager_.find(id_);
    return view ? view->endpoint : remains_;
}

Host::Host(Network& network, std::size_t number, std::string name, const Config& config,
           std::uint64_t seed)
    : network_{&network},
      number_{number},
      name_{std::move(name)},
      config_{config},
      manager_{{.ca_guid = Guid{seed},
                .random = std::mt19937_64{seed},
                .max_endpoints = config.max_endpoints,
                .max_half_open = config.max_half_open}}
{}

std::error_code Host::listen(std::uint16_t port, std::size_t backlog)
{
    return manager_.listen({config_.ip, port}, backlog, config_.settings, config_.timing);
}

void Host::stop_listening(std::uint16_t port)
{
    manager_.stop_listening(network_->now(), {config_.ip, port});
    drain();
}

Connection* Host::take_request(std::uint16_t port)
{
    const std::optional<CommId> id = manager_.take_request({config_.ip, port});
    if (!id) return nullptr;
    Connection& connection = adopt(*id);
    connection.notices_.push_back(Notice::request);
    return &connection;
}

Path Host::path_to(const Host& peer) const
{
    // A host's number is the port of its datagrams, so that two hosts may have one address.
    return {{ip(), static_cast<std::uint16_t>(number_)},
            {peer.ip(), static_cast<std::uint16_t>(peer.number_)}};
}

Connection& Host::open(std::uint16_t port)
{
    const auto& hosts = network_->hosts_;
    return open(*hosts[number_ == 0 ? 1 % hosts.size() : 0], port);
}

Connection& Host::open(const Host& peer, std::uint16_t port)
{
    const Path path = path_to(peer);
    Path ends = path;
    ends.local.port = static_cast<std::uint16_t>(49152 + connections_.size() % 16384);
    ends.remote.port = port;
    const std::optional<CommId> id = manager_.open(ends, path, config_.settings, config_.timing);
    return adopt(id.value_or(CommId{}));
}

Connection& Host::adopt(CommId id)
{
    const LocalQp identity{Qpn{network_->next_qpn_++},
                           Psn{static_cast<std::uint32_t>(id) & 0xff'ffffU}};
    Connection& connection = connections_.emplace_back(Connection{*this, id, identity});
    by_id_[id] = &connection;
    return connection;
}

void Host::drain()
{
    if (std::exchange(draining_, true)) return;
    // A failed assertion in the handler may throw through here.
    const auto reset = [](bool* flag) { *flag = false; };
    const std::unique_ptr<bool, decltype(reset)> guard{&draining_, reset};

    for (;;) {
        while (const auto datagram = manager_.poll_datagram())
            network_->inject(*this, *network_->hosts_[datagram->path.remote.port], datagram->mad);
        const std::optional<Event> event = manager_.poll_event();
        if (!event) return;
        std::visit([this](const auto& alternative) { on_event(alternative); }, *event);
    }
}

void Host::on_event(const RequestWaiting& event)
{
    if (!handler_) return;
    if (Connection* connection = take_request(event.listener.port))
        handler_(*connection, Notice::request);
}

void Host::on_event(const MoveQp& event)
{
    Connection& connection = *by_id_[event.endpoint];
    RecordingQp& qp = connection.qp_;
    const QpState state = event.attributes.state;
    qp.moves.push_back(event.attributes);
    network_->remark(*this, describe(event.attributes));

    if (state == QpState::error || state == qp.stalls_at) return;
    connection.handle(state == qp.fails_at ? Input{QpFailed{}} : Input{QpMoved{}});
}

void Host::on_event(const Told& event)
{
    Connection& connection = *by_id_[event.endpoint];
    connection.notices_.push_back(event.notice);

    std::string text = describe(event.notice);
    if (event.notice == Notice::closed) text += ": " + describe(connection.ending());
    network_->remark(*this, text);
    if (handler_) handler_(connection, event.notice);
}

} // namespace ndcm::cep::testing
