// The core alone, in a plain poll() loop. The application brings the transport, the QP, the clock
// and the memory. Here both ends are in one process, with a socket pair between them.
#include <cep/describe.hpp>
#include <cep/manager.hpp>

#include <poll.h>
#include <sys/socket.h>

#include <iostream>
#include <random>

using namespace ndcm::cep;

namespace {

constexpr Address client_address{IpAddress::v4(198, 51, 100, 1), 50'000};
constexpr Address server_address{IpAddress::v4(198, 51, 100, 2), 7471};

Time now()
{
    return std::chrono::steady_clock::now();
}

class Station {
public:
    Station(std::string_view name, int fd, const Path& path) : name_{name}, fd_{fd}, path_{path} {}

    void listen() { manager_.listen(path_.local, 16); }

    void connect()
    {
        const CommId id = manager_.open(path_, path_).value();
        manager_.handle(now(), id,
                        Connect{qp_, {.init_depth = 8, .resp_res = 2}, bytes_of("hello")});
    }

    /// Takes what has arrived, and carries out what follows from that and from the time.
    void serve()
    {
        for (wire::Mad mad; recv(fd_, mad.data(), mad.size(), MSG_DONTWAIT) == sizeof mad;)
            manager_.receive(now(), path_, mad);
        manager_.advance(now());

        while (const auto event = manager_.poll_event())
            std::visit([this](const auto& one) { on(one); }, *event);
        while (const auto datagram = manager_.poll_datagram())
            send(fd_, datagram->mad.data(), datagram->mad.size(), 0); // A loss is made good.
    }

    [[nodiscard]] Time deadline() const { return manager_.next_deadline().value_or(Time::max()); }
    [[nodiscard]] bool is_done() const { return done_; }

private:
    void on(const RequestWaiting& waiting)
    {
        if (const auto id = manager_.take_request(waiting.listener))
            manager_.handle(now(), *id,
                            Accept{qp_, {.init_depth = 16, .resp_res = 4}, bytes_of("welcome")});
    }

    /// This is where ibv_modify_qp() goes, or your own device's call.
    void on(const MoveQp& move)
    {
        std::cout << name_ << ": " << describe(move.attributes) << '\n';
        if (move.attributes.state != QpState::error)
            manager_.handle(now(), move.endpoint, QpMoved{});
    }

    void on(const Told& told)
    {
        if (told.notice == Notice::reply) manager_.handle(now(), told.endpoint, Complete{});
        if (told.notice == Notice::established) {
            const auto& [data, depths] =
                manager_.find(told.endpoint)->endpoint.peer_data_and_depths();
            std::cout << name_ << ": " << quote(data.bytes()) << ", " << describe(depths) << '\n';
            if (path_.local == server_address) manager_.handle(now(), told.endpoint, Disconnect{});
        }
        if (told.notice == Notice::closed) {
            manager_.release(now(), told.endpoint);
            done_ = true;
        }
    }

    std::uint64_t random() { return std::uniform_int_distribution<std::uint64_t>{}(entropy_); }

    static constexpr std::size_t most_connections = 16;

    std::string_view name_;
    int fd_;
    Path path_;
    std::random_device entropy_;
    LocalQp qp_{.qpn = Qpn{0x100}, .psn = static_cast<Psn>(random() & 0xff'ffffU)};
    std::array<std::byte, Manager::arena_size(most_connections)> memory_;
    std::pmr::monotonic_buffer_resource arena_{memory_.data(), memory_.size(),
                                               std::pmr::null_memory_resource()};
    Manager manager_{{.ca_guid = Guid{random()},
                      .random = [this] { return random(); },
                      .memory = &arena_,
                      .max_endpoints = most_connections}};
    bool done_ = false;
};

} // namespace

int main() // NOLINT(bugprone-exception-escape)
{
    std::array<int, 2> fds{};
    if (socketpair(AF_UNIX, SOCK_DGRAM, 0, fds.data()) != 0) return 1;
    Station client{"client", fds[0], {client_address, server_address}};
    Station server{"server", fds[1], {server_address, client_address}};
    server.listen();
    client.connect();

    for (;;) {
        client.serve();
        server.serve();
        if (client.is_done() && server.is_done()) return 0;

        std::array watched{pollfd{fds[0], POLLIN, 0}, pollfd{fds[1], POLLIN, 0}};
        const Time start = now();
        const Time wake = std::clamp(std::min(client.deadline(), server.deadline()), start,
                                     start + std::chrono::seconds{1});
        poll(watched.data(), watched.size(),
             static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(wake - start).count()));
    }
}
