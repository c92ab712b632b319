// usage: fault_captures FOLDER
//
// Plays each fault on the simulated network, and writes what both hosts saw of it to
// FOLDER/NAME-client.pcap and NAME-server.pcap, for test_explain_faults.py.
#include <ndi/context.hpp>
#include <ndi/listener.hpp>
#include <ndi/memory.hpp>
#include <ndi/queue_pair.hpp>
#include <ndi/testing/network.hpp>

#include <iostream>

namespace {

using namespace ndcm::ndi;
using namespace std::chrono_literals;
using testing::Kind;

constexpr auto ignored = [](error_code) {};

struct Scene {
    explicit Scene(const std::string& prefix)
    {
        start_capture(laptop.executor(), prefix + "-client.pcap");
        start_capture(host.executor(), prefix + "-server.pcap");
    }

    void listen(const Options& options = {})
    {
        listener.emplace(host.executor(), host.address(7471), options);
    }

    void request(const Options& options = {})
    {
        client = Connector{laptop.executor(), options};
        client.async_connect(host.address(7471), {}, ignored);
    }

    void take_request()
    {
        bool has_come = false;
        listener->async_get_request([&](error_code, Connector request) {
            server = std::move(request);
            has_come = true;
        });
        if (!net.run_until([&] { return has_come; })) throw std::runtime_error{"no request came"};
    }

    void connect(const Options& options = {}, ndcm::cep::Duration delay = {})
    {
        listen();
        request(options);
        take_request();
        net.run_for(delay);
        server.async_accept({}, ignored);
        net.run_for(1s);
    }

    void send(std::size_t size)
    {
        std::ignore = client.queue_pair().post_send(1, std::span{outbox}.first(size));
        net.run_for(10ms);
    }

    void receive(std::size_t size)
    {
        std::ignore = server.queue_pair().post_receive(1, std::span{inbox}.first(size));
    }

    void lose(const std::function<bool(const testing::Packet&)>& is_lost)
    {
        net.set_filter([is_lost](const testing::Packet& packet) {
            return testing::Fate{.copies = is_lost(packet) ? 0U : 1U};
        });
    }

    void disconnect()
    {
        net.run_for(10s);
        client.async_disconnect(ignored);
    }

    testing::Network net;
    testing::Host& laptop = net.add_host("laptop");
    testing::Host& host = net.add_host("server");
    std::vector<std::byte> outbox{20'000};
    std::vector<std::byte> inbox{20'000};
    std::optional<Listener> listener;
    Connector client;
    Connector server;
};

// clang-format off
const std::vector<std::pair<std::string, void (*)(Scene&)>> faults{
    {"none", [](Scene& s) { s.connect(); s.receive(20'000); s.send(20'000); s.disconnect(); }},
    {"idle", [](Scene& s) { s.connect(); }},
    {"silence", [](Scene& s) { s.host.crash(); s.request(); }},
    {"reject", [](Scene& s) { s.listen(); s.request(); s.take_request(); s.server.reject("\x1b[2J"); }},
    {"small_mtu", [](Scene& s) { s.listen({.mtu = ndcm::cep::Mtu::b256}); s.request(); }},
    {"no_accept", [](Scene& s) { s.listen(); s.request({.timeout = 5s}); s.take_request(); }},
    {"slow_accept", [](Scene& s) { s.connect({}, 3s); }},
    {"lost_rep", [](Scene& s) { s.net.lose_next(Kind::rep); s.connect(); }},
    {"lost_rtu", [](Scene& s) { s.net.lose_next(Kind::rtu); s.connect(); }},
    {"no_way_back", [](Scene& s) { s.net.partition_one_way(s.host, s.laptop); s.connect(); }},
    {"lost_drep", [](Scene& s) { s.connect(); s.net.lose_next(Kind::drep, 100); s.disconnect(); }},
    {"forgotten", [](Scene& s) {
        s.connect();
        s.lose([](const auto& packet) { return packet.kind == Kind::dreq; });
        s.server.close();
    }},
    {"lost_data", [](Scene& s) { s.connect(); s.net.lose_next(Kind::send); s.receive(20'000); s.send(20'000); }},
    {"dead_peer", [](Scene& s) { s.connect(); s.net.partition(s.laptop, s.host); s.send(100); }},
    {"small_switch", [](Scene& s) {
        s.connect();
        s.lose([](const auto& packet) { return packet.payload.size() > 1024; });
        s.receive(5000);
        s.send(5000);
    }},
    {"late_receive", [](Scene& s) { s.connect(); s.send(100); s.receive(100); }},
    {"no_receive", [](Scene& s) { s.connect({.rnr_retry = 2}); s.send(100); }},
    {"short_receive", [](Scene& s) { s.connect(); s.receive(10); s.send(100); }},
    {"bad_key", [](Scene& s) {
        s.connect();
        std::ignore = s.client.queue_pair().post_write(1, s.outbox, {0x1000, RemoteKey{0x1234}});
    }},
};
// clang-format on

} // namespace

int main(int argc, char** argv)
try {
    if (argc != 2) throw std::runtime_error{"usage: fault_captures FOLDER"};
    for (const auto& [name, play] : faults) {
        Scene scene{argv[1] + ('/' + name)};
        play(scene);
        scene.net.run_for(30s);
        for (testing::Host* host : {&scene.laptop, &scene.host}) {
            if (host->is_up()) stop_capture(host->executor());
        }
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
