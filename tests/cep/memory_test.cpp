// What a Manager takes from its memory resource.
#include "allocations.hpp"
#include "catch.hpp"
#include "wire_pair.hpp"

namespace ndcm::tests {
namespace {

using cli::WirePair;

TEST_CASE("an established endpoint costs at most 512 bytes")
{
    // A 64th of a million fills the tables, which double, just as a million does.
    constexpr std::size_t count = 1'000'000 / 64;
    WirePair pair;
    pair.connect();
    const std::size_t client_before = pair.client.memory.bytes();
    const std::size_t server_before = pair.server.memory.bytes();
    for (std::size_t i = 0; i < count; ++i) pair.connect();

    REQUIRE(pair.established == 2 * (count + 1));
    CHECK(pair.client.memory.bytes() - client_before <= 512 * count);
    CHECK(pair.server.memory.bytes() - server_before <= 512 * count);
}

TEST_CASE("a warm Manager does not allocate")
{
    constexpr std::size_t timewait = 100;
    WirePair pair{timewait};
    const auto allocations_after = [&](std::size_t cycles) {
        for (std::size_t i = 0; i < cycles; ++i) pair.disconnect(pair.connect());
        return pair.client.memory.allocations() + pair.server.memory.allocations();
    };
    // It must not allocate from the global heap either.
    auto* const usual = std::pmr::set_default_resource(std::pmr::null_memory_resource());
    const std::size_t warm = allocations_after(3 * timewait);
    const std::size_t later = allocations_after(3000);
    std::pmr::set_default_resource(usual);

    CHECK(later == warm);
    CHECK(pair.closed == 2 * (3 * timewait + 3000));
}

/// A Manager that has nothing but its arena.
struct InArena {
    InArena(std::uint64_t seed, std::size_t endpoints)
        : memory(cep::Manager::arena_size(endpoints)),
          manager{{.ca_guid = cep::Guid{seed},
                   .random = [seed]() mutable { return seed *= 0x9e37'79b9'7f4a'7c15U; },
                   .memory = &arena,
                   .max_endpoints = endpoints,
                   .max_in_flight = endpoints}}
    {}

    /// Moves the QPs, takes the replies, and gives each datagram to `peer`, if any.
    void work(cep::Time now, InArena* peer)
    {
        while (const auto event = manager.poll_event()) {
            if (const auto* move = std::get_if<cep::MoveQp>(&*event))
                manager.handle(now, move->endpoint, cep::QpMoved{});
            const auto* told = std::get_if<cep::Told>(&*event);
            if (told == nullptr) continue;
            if (told->notice == cep::Notice::reply)
                manager.handle(now, told->endpoint, cep::Complete{});
            if (told->notice == cep::Notice::established) ++established;
            if (told->notice != cep::Notice::closed) continue;
            const auto view = manager.find(told->endpoint);
            if (view && view->endpoint.reject_reason() == cep::RejectReason::no_resources)
                ++refused;
            manager.release(now, told->endpoint);
        }
        while (const auto datagram = manager.poll_datagram()) {
            if (peer != nullptr)
                peer->manager.receive(now, {datagram->path.remote, datagram->path.local},
                                      datagram->mad);
        }
    }

    std::vector<std::byte> memory;
    std::pmr::monotonic_buffer_resource arena{memory.data(), memory.size(),
                                              std::pmr::null_memory_resource()};
    cep::Manager manager;
    std::size_t established = 0;
    std::size_t refused = 0;
};

TEST_CASE("in a fixed arena a Manager never touches the heap, and a full table rejects")
{
    const std::size_t room = GENERATE(1U, 2U, 8U, 33U, 1025U);
    const bool silent = GENERATE(false, true); // Then all retry, and time out, at once.
    constexpr cep::Address listener{cep::IpAddress::v4(198, 51, 100, 2), 7471};
    InArena client{1, room + 5};
    InArena server{3, room};
    const std::size_t before = allocations();
    server.manager.listen(listener, 2 * room);

    cep::Time now;
    std::uint32_t opened = 0;
    for (;; ++opened) {
        // Each from an address of its own, so that the server has a window for each.
        const cep::Path path{{cep::IpAddress::v4(10, 0, static_cast<std::uint8_t>(opened >> 8U),
                                                 static_cast<std::uint8_t>(opened)),
                              1},
                             listener};
        const auto id = client.manager.open(path, path);
        if (!id) break;
        client.manager.handle(now, *id, cep::Connect{{cep::Qpn{2 + opened}}});
        client.work(now, &server);
    }
    for (std::uint32_t qp = 2; const auto id = server.manager.take_request(listener); ++qp)
        server.manager.handle(now, *id, cep::Accept{{cep::Qpn{qp}}});
    for (int round = 0; round < 30; ++round, now += std::chrono::seconds{1}) {
        for (InArena* side : {&server, &client}) {
            InArena* const other = side == &server ? &client : &server;
            side->work(now, silent ? nullptr : other);
            side->manager.advance(now);
        }
    }
    const std::size_t after = allocations();

    CHECK(after == before);
    CHECK(opened == room + 5);
    CHECK(server.established == (silent ? 0 : room));
    CHECK(server.manager.counters().rejects_sent[cep::RejectReason::no_resources] >= 5);
    CHECK(client.refused == (silent ? 0 : 5));
}

static_assert(cep::Manager::arena_size(1) <= 8 * std::size_t{1024});
static_assert(cep::Manager::arena_size(8) <= 32 * std::size_t{1024});

TEST_CASE("a flood that nobody takes the answers to stays within the arena")
{
    const std::size_t room = GENERATE(1U, 8U);
    constexpr cep::Path path{{cep::IpAddress::v4(198, 51, 100, 2), 7471},
                             {cep::IpAddress::v4(198, 51, 100, 1), 1}};
    InArena server{3, room};
    for (int turn = 0; turn < 100; ++turn) { // A listener that has stopped costs nothing more.
        server.manager.stop_listening({}, path.local);
        REQUIRE(!server.manager.listen(path.local, 1000));
    }

    // Each request is withdrawn, which makes room in the table for the next.
    for (std::uint32_t id = 2; id < 1000; ++id) {
        const cep::wire::Req req{.terms = {.qp = {cep::Qpn{id}}},
                                 .service_id = cep::wire::service_id(path.local.port),
                                 .local_gid = path.remote.ip,
                                 .remote_gid = path.local.ip,
                                 .ip = {.source = path.remote.ip, .destination = path.local.ip}};
        for (const cep::wire::Body& body :
             {cep::wire::Body{req}, cep::wire::Body{cep::wire::Rej{}}})
            server.manager.receive({}, path, cep::wire::encode({0, cep::CommId{id}, {}, body}));
    }
    const cep::Counters& counters = server.manager.counters();
    CHECK(counters.sent == 2 * room + 2);
    CHECK(counters.sent + counters.queue_full == counters.backlog_full);
    CHECK(counters.backlog_full == 998 - (3 * room + 1));
}

TEST_CASE("a copy of a Manager takes nothing from the original's arena")
{
    InArena original{3, 1};
    const cep::CommId id = original.manager.open({}, {}).value();
    for (int copies = 0; copies < 100; ++copies) REQUIRE(cep::Manager{original.manager}.find(id));
}

} // namespace
} // namespace ndcm::tests
