// What follows from running on shared UDP sockets.
#include "data_bench.hpp"

#include <cep/framing.hpp>
#include <ndi/context.hpp>
#include <ndi/rc/packet.hpp>

#include <boost/asio/ip/udp.hpp>

#include <sys/syscall.h>

#include <atomic>
#include <list>

namespace {

std::atomic<std::size_t> socket_reads = 0;

} // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int recvmmsg(int fd, mmsghdr* messages, unsigned count, int flags, timespec* timeout)
{
    ++socket_reads;
    return static_cast<int>(syscall(SYS_recvmmsg, fd, messages, count, flags, timeout));
}

namespace ndcm::tests {
namespace {

using asio::ip::udp;

udp::endpoint endpoint_of(const Address& address)
{
    return {asio::ip::make_address(address.host()), address.port};
}

TEST_CASE("refusals of other requests do not cost a connection its datagrams")
{
    Bench net;
    const Address closed = Listener{net.executor, test_address()}.local_address();
    std::vector<Connector> refused;
    const std::array<Outcome<>, 20> outcomes;
    for (const Outcome<>& outcome : outcomes)
        refused.emplace_back(net.executor).async_connect(closed, {}, outcome);

    int requests = 0;
    set_tracer(net.executor, [&](const TraceEvent& event) {
        requests += static_cast<int>(event.received && event.rung.text.starts_with("REQ"));
    });
    net.client.async_request(net.address, {}, net.requested);
    net.io.poll(); // Too soon for a retry.
    set_tracer(net.executor, {});
    CHECK(requests >= 1);
    for (const Outcome<>& outcome : outcomes) CHECK(net.await(outcome) == Errc::no_listener);
}

TEST_CASE("garbage of any length leaves a listener working")
{
    Bench net;
    udp::socket raw_socket{net.io, udp::v4()};
    for (const std::size_t size : {0U, 1U, 15U, 16U, 280U, 9000U})
        raw_socket.send_to(asio::buffer(std::string(size, '\x64')), endpoint_of(net.address));
    net.establish();
}

TEST_CASE("connections share their sockets")
{
    Bench net;
    net.establish();
    const auto before = open_descriptors();
    std::vector<Connector> kept;
    for (int i = 0; i < 50; ++i) {
        kept.push_back(std::exchange(net.client, Connector{net.executor}));
        kept.push_back(std::move(net.server));
        net.establish();
    }
    CHECK(open_descriptors() == before);
    CHECK(kept.front().local_address() != net.client.local_address());
}

TEST_CASE("a poll reads only the sockets that have something")
{
    DataBench net;
    net.connect();
    std::list<Listener> idle;
    for (int i = 0; i < 64; ++i) idle.emplace_back(net.executor, test_address());

    const std::size_t before = socket_reads;
    CHECK(!net.a.completions().poll());
    CHECK(socket_reads == before);
    posted(net.a.post_write(1, {}, {}));
    net.succeeds(net.a, 1, Opcode::write);
    CHECK(socket_reads - before == 2); // The request and the ACK.
}

TEST_CASE("a packet from another socket, with the right QP and PSN, is not taken")
{
    DataBench net;
    net.connect();
    posted(net.b.post_receive(1));
    udp::socket raw_socket{net.io, endpoint_of(test_address())};
    rc::PacketBuffer buffer;
    const auto packet =
        rc::encode({.dest_qpn = net.b.number(), .psn = net.b.query().rq_psn, .immediate = 666}, 0,
                   buffer)
            .whole;
    cep::framing::seal(test_address().with_port(raw_socket.local_endpoint().port()), net.address,
                       packet);
    raw_socket.send_to(asio::buffer(packet.data(), packet.size()), endpoint_of(net.address));

    posted(net.a.post_send(2, {}, {.immediate = 1}));
    CHECK(net.succeeds(net.b, 1, Opcode::receive).immediate == 1);
}

TEST_CASE("a closed connection keeps its socket until its DREQ is answered")
{
    Bench net;
    net.establish();
    const auto before = open_descriptors();
    net.client.close();
    CHECK(open_descriptors() == before);
    net.run_until([&] { return open_descriptors() < before; });
    CHECK(!net.server.is_connected());
}

TEST_CASE("the mtu option lowers the path's, and a listener refuses a larger one")
{
    Bench net{{.mtu = cep::Mtu::b1024}};
    CHECK(net.await([&](auto done) { net.client.async_connect(net.address, {}, done); }) ==
          Errc::rejected);
    CHECK_THAT(net.client.failure().message, mentions("lower ours with the mtu option"));

    net.client = Connector{net.executor, {.mtu = cep::Mtu::b512}};
    net.establish();
    CHECK(net.server.queue_pair().query().path_mtu == cep::Mtu::b512);
}

} // namespace
} // namespace ndcm::tests
