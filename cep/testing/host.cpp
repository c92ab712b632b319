#include <cep/testing/host.hpp>

#include <cep/describe.hpp>
#include <cep/testing/pair.hpp>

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
    const std::error_code error = manager.handle(host_->pair_->now(), id_, input);
    if (std::holds_alternative<Destroy>(input)) {
        remains_ = endpoint();
        manager.release(host_->pair_->now(), id_);
    }
    host_->drain();
    return error;
}

const EndpointState& Connection::endpoint() const
{
    const auto view = host_->manager_.find(id_);
    return view ? view->endpoint : remains_;
}

Host::Host(Pair& pair, Side side, const Config& config, std::uint64_t seed)
    : pair_{&pair},
      side_{side},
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
    manager_.stop_listening(pair_->now(), {config_.ip, port});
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

Connection& Host::open(std::uint16_t port)
{
    const Path path = pair_->path_from(side_);
    Path ends = path;
    ends.local.port = static_cast<std::uint16_t>(49152 + connections_.size() % 16384);
    ends.remote.port = port;
    const std::optional<CommId> id = manager_.open(ends, path, config_.settings, config_.timing);
    return adopt(id.value_or(CommId{}));
}

Connection& Host::adopt(CommId id)
{
    // The sides' numbers differ, so that a test notices if they are mixed up.
    const auto serial =
        static_cast<std::uint32_t>(2 * connections_.size()) + static_cast<std::uint32_t>(side_);
    const LocalQp identity{Qpn{0x10 + serial}, Psn{static_cast<std::uint32_t>(id) & 0xff'ffffU}};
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
        while (const auto datagram = manager_.poll_datagram()) pair_->carry(side_, datagram->mad);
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
    pair_->record({Rung::Kind::remark, side_, describe(event.attributes)});

    if (state == QpState::error || state == qp.stalls_at) return;
    connection.handle(state == qp.fails_at ? Input{QpFailed{}} : Input{QpMoved{}});
}

void Host::on_event(const Told& event)
{
    Connection& connection = *by_id_[event.endpoint];
    connection.notices_.push_back(event.notice);

    std::string text{name(event.notice)};
    if (event.notice == Notice::closed) text += ": " + std::string{name(connection.ending())};
    pair_->record({Rung::Kind::remark, side_, text});
    if (handler_) handler_(connection, event.notice);
}

} // namespace ndcm::cep::testing
