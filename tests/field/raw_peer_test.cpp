// Packets that no ndcm would send, to a listener of the test's own on loopback.
#include "data_bench.hpp"
#include "heap.hpp"
#include "raw_peer.hpp"

#include <list>

namespace ndcm::tests {
namespace {

namespace wire = cep::wire;
using cep::CommId;

/// A RawPeer whose request has been accepted, and who has not yet sent its RTU.
struct Guest {
    explicit Guest(Bench& net) : raw_peer{net.address}, qp{net.adapter}
    {
        raw_peer.send(raw_peer.request(static_cast<std::uint32_t>(id)));
        host = net.next_request();
        host.attach(qp);
        host.async_accept({}, accepted);
        const std::optional<wire::Packet> reply = raw_peer.next_message();
        REQUIRE(reply);
        host_id = reply->local_id;
    }

    void send(const wire::Body& body) { raw_peer.send(wire::Packet{0, id, host_id, body}); }

    RawPeer raw_peer;
    QueuePair qp;
    Connector host;
    Outcome<> accepted;
    CommId id{77};
    CommId host_id{};
};

rc::Packet write_to(const QueuePair& qp, RemoteAddress to, std::uint32_t psn_offset = 0)
{
    return {.kind = rc::Kind::write,
            .dest_qpn = qp.number(),
            .psn = rc::to_psn(static_cast<std::uint32_t>(qp.query().rq_psn) + psn_offset),
            .remote = to,
            .message_length = 8};
}

/// Runs until the listener's socket has had `count` packets since `before`.
Counters after_packets(Bench& net, const Counters& before, std::uint64_t count)
{
    net.run_until(
        [&] { return net.adapter.counters().packets_received >= before.packets_received + count; });
    return net.adapter.counters();
}

TEST_CASE("data that overtakes the RTU is answered, and the late RTU changes nothing",
          "[roce][scenario-11]")
{
    Bench net;
    Guest guest{net};
    const Outcome<> answered;
    guest.qp.async_receive({}, [&](error_code error, const Completion&) {
        CHECK(!error);
        guest.qp.async_send({}, {}, answered);
    });
    const Counters before = net.adapter.counters();
    guest.raw_peer.send(rc::Packet{.dest_qpn = guest.qp.number(), .psn = guest.qp.query().rq_psn});
    CHECK(net.await(guest.accepted) == error_code{});
    net.run_until([&] { return net.adapter.counters().packets_sent > before.packets_sent; });

    guest.send(wire::Rtu{});
    guest.raw_peer.send(rc::Packet{.kind = rc::Kind::acknowledge,
                                   .dest_qpn = guest.qp.number(),
                                   .psn = guest.qp.query().sq_psn});
    CHECK(net.await(answered) == error_code{});
    CHECK(guest.host.is_connected());
    CHECK(net.adapter.counters().established == 1);
}

TEST_CASE("another sender changes nothing, though it knows every id, PSN and key", "[roce]")
{
    Bench net;
    Guest guest{net};
    guest.send(wire::Rtu{});
    REQUIRE(net.await(guest.accepted) == error_code{});
    const Registered memory{guest.qp, untouched(8), everything};
    posted(guest.qp.post_receive(1));
    posted(guest.qp.post_send(2));
    const cep::Qpn qpn = guest.qp.number();
    const rc::Packet write = write_to(guest.qp, memory.region.remote());

    RawPeer other{net.address, GENERATE("127.0.0.1", "127.0.0.2")};
    const Counters before = net.adapter.counters();
    other.send(write, pattern(8));
    other.send(rc::Packet{.dest_qpn = qpn, .psn = write.psn});
    for (const rc::Syndrome syndrome : {rc::Syndrome::ack, rc::Syndrome::access_error}) {
        other.send(rc::Packet{.kind = rc::Kind::acknowledge,
                              .dest_qpn = qpn,
                              .psn = guest.qp.query().sq_psn,
                              .syndrome = syndrome});
    }
    other.send(wire::Packet{0, guest.id, guest.host_id, wire::Dreq{qpn}});
    other.send(wire::Packet{0, guest.id, guest.host_id, wire::Rej{{cep::RejectReason::consumer}}});
    other.send_raw(pattern(100));

    const Counters::Drops dropped = after_packets(net, before, 7).dropped;
    CHECK(dropped.wrong_sender == 4);
    CHECK(dropped.no_connection == 2);
    CHECK(dropped.bad_icrc == 1);
    CHECK(same(memory.bytes, untouched(8)));
    CHECK(!guest.qp.completions().poll());
    CHECK(guest.host.is_connected());

    // So it was the sender alone that was wrong.
    guest.raw_peer.send(write, pattern(8));
    net.run_until([&] { return same(memory.bytes, pattern(8)); });
}

TEST_CASE("a peer's wrong QP number, PSN or key changes no memory, and ends no other connection",
          "[roce]")
{
    DataBench net;
    net.connect();
    Guest guest{net};
    guest.send(wire::Rtu{});
    REQUIRE(net.await(guest.accepted) == error_code{});
    const Registered memory{guest.qp, untouched(8), everything};
    const RemoteAddress good = memory.region.remote();

    const Counters before = net.adapter.counters();
    rc::Packet to_nobody = write_to(guest.qp, good);
    to_nobody.dest_qpn = cep::Qpn{0xff'ffff};
    guest.raw_peer.send(to_nobody, pattern(8));
    guest.raw_peer.send(write_to(net.b, good), pattern(8));
    for (const std::uint32_t offset : {1U, 0x7f'ffffU, 0x80'0000U, 0xff'ffffU})
        guest.raw_peer.send(write_to(guest.qp, good, offset), pattern(8));
    guest.send(wire::Dreq{net.b.number()});

    const Counters after = after_packets(net, before, 7);
    CHECK(after.dropped.no_connection == 2);
    CHECK(after.dropped.wrong_sender == 1);
    CHECK(after.dropped.out_of_sequence == 2);
    CHECK(after.data_duplicates == 2);
    CHECK(guest.host.is_connected());

    const auto wrong_key = static_cast<RemoteKey>(static_cast<std::uint32_t>(good.key) ^ 1U);
    guest.raw_peer.send(write_to(guest.qp, {good.address, wrong_key}), pattern(8));
    net.run_until([&] { return !guest.host.is_connected(); });
    CHECK(same(memory.bytes, untouched(8)));

    posted(net.b.post_receive(1));
    posted(net.a.post_send(2));
    net.succeeds(net.a, 2, Opcode::send);
}

TEST_CASE("a congestion notice is counted as that, and not as malformed", "[roce]")
{
    Bench net;
    const Counters before = net.adapter.counters();
    RawPeer{net.address}.send_congestion_notice();
    const Counters after = after_packets(net, before, 1);
    CHECK(after.dropped.malformed == 0);
    CHECK(after.congestion_notices == 1);
}

/// Sends `count` new requests, slowly enough for the socket's buffer.
void flood(Bench& net, RawPeer& raw_peer, std::uint32_t& next_id, std::uint32_t count)
{
    constexpr std::uint32_t batch = 50;
    for (std::uint32_t sent = 0; sent < count; sent += batch) {
        const Counters before = net.adapter.counters();
        for (std::uint32_t i = 0; i < batch; ++i) raw_peer.send(raw_peer.request(next_id++));
        after_packets(net, before, batch);
        net.io.poll();
    }
}

TEST_CASE("a flood that nobody collects stays within the backlog, and a client still gets in",
          "[roce]")
{
    Bench net{{.backlog = 100}};
    RawPeer raw_peer{net.address};
    std::uint32_t next_id = 2;
    flood(net, raw_peer, next_id, 500);
    const std::size_t full = heap_in_use();
    flood(net, raw_peer, next_id, 2000);
    CHECK(heap_in_use() < full + 10'000);
    CHECK(net.adapter.counters().dropped.listener_full == 2400);

    net.client.async_request(net.address, {.data = "real"}, net.requested);
    do {
        flood(net, raw_peer, next_id, 50);
        net.server = net.next_request();
        REQUIRE(next_id < 20'000);
    } while (peer_text(net.server) != "real");
    net.send_reply();
    net.complete();
}

TEST_CASE("a flood that is accepted and never completed stays within a fixed memory",
          "[roce][slow]")
{
    Bench net;
    const std::size_t before = heap_in_use();
    std::list<Connector> accepting;
    std::size_t given_up = 0;
    std::function<void(error_code, Connector)> on_request = [&](error_code error,
                                                                Connector request) {
        if (error) return;
        const auto entry = accepting.insert(accepting.end(), std::move(request));
        entry->attach(QueuePair{net.adapter, {.send_depth = 1, .receive_depth = 1}});
        entry->async_accept({}, [&, entry](error_code failed) {
            given_up += failed ? 1U : 0U;
            if (failed) accepting.erase(entry);
        });
        net.listener.async_get_request(on_request);
    };
    net.listener.async_get_request(on_request);

    constexpr std::uint32_t most_half_open = 16'384;
    RawPeer raw_peer{net.address};
    std::uint32_t next_id = 2;
    flood(net, raw_peer, next_id, most_half_open + 500);
    const std::size_t full = heap_in_use();
    flood(net, raw_peer, next_id, 2000);
    CHECK(accepting.size() <= most_half_open);
    CHECK(given_up >= 2000);
    // A connection with its QP is some 5 KB. Timewait, which has its own limit, keeps far less.
    CHECK(heap_in_use() < full + std::size_t{2000} * 1500);

    CHECK(net.await([&](auto done) { net.client.async_connect(net.address, {}, done); }) ==
          error_code{});

    // Nor was any of that a leak: this leaves room for 16 bytes a request.
    net.client = Connector{};
    net.listener.close();
    for (Connector& connector : accepting) connector.close();
    REQUIRE(net.runs_out_of_work());
    accepting.clear();
    CHECK(heap_in_use() < before + 300'000);
}

} // namespace
} // namespace ndcm::tests
