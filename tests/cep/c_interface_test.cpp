// cep.h. examples/firmware uses it from C.
#include "allocations.hpp"
#include "capture.hpp"
#include "catch.hpp"

#include <cep/cep.h>

#include <cstring>
#include <random>

namespace ndcm::tests {
namespace {

constexpr ndcm_cep_address c_client{NDCM_CEP_IPV4(192, 0, 2, 3), 50'000};
constexpr ndcm_cep_address c_server{NDCM_CEP_IPV4(192, 0, 2, 2), 7001};

/// A manager in an arena of the least size, at an odd address, with nothing of ours after it.
struct CSide {
    explicit CSide(std::uint64_t seed, std::size_t endpoints = 1)
        : random{seed}, arena(1 + NDCM_CEP_ARENA_SIZE(endpoints, 1))
    {
        const ndcm_cep_config config{
            seed, [](void* self) -> std::uint64_t { return static_cast<CSide*>(self)->random(); },
            this, endpoints, 1};
        REQUIRE(ndcm_cep_init(&arena[1], arena.size() - 1, &config, &manager) == NDCM_CEP_OK);
    }

    [[nodiscard]] ndcm_cep_endpoint open(const ndcm_cep_path& ends = {c_client, c_server}) const
    {
        ndcm_cep_endpoint endpoint = 0;
        ndcm_cep_open(manager, &ends, nullptr, &settings, &endpoint);
        return endpoint;
    }

    [[nodiscard]] ndcm_cep_status status(ndcm_cep_endpoint endpoint) const
    {
        ndcm_cep_status found{};
        REQUIRE(ndcm_cep_query(manager, endpoint, &found) == NDCM_CEP_OK);
        return found;
    }

    /// Moves the QPs, and gives the kinds of the other events.
    std::vector<int> take_events()
    {
        std::vector<int> kinds;
        for (ndcm_cep_event event; ndcm_cep_poll_event(manager, &event);) {
            if (event.kind != NDCM_CEP_MOVE_QP) {
                kinds.push_back(event.kind);
            } else if (event.qp.state != NDCM_CEP_QP_ERROR) {
                qp = event.qp;
                ndcm_cep_qp_moved(manager, 0, event.endpoint);
            }
        }
        return kinds;
    }

    /// As UDP payloads. Gives the peer's events.
    std::vector<int> send_to(CSide& peer)
    {
        take_events();
        carry_to(peer, 0);
        return peer.take_events();
    }

    void carry_to(const CSide& peer, std::uint64_t now) const
    {
        for (ndcm_cep_datagram datagram; ndcm_cep_poll_datagram(manager, &datagram);) {
            std::array<std::uint8_t, NDCM_CEP_PAYLOAD_SIZE> payload{};
            ndcm_cep_write_payload(&datagram, nullptr, payload.data());
            const ndcm_cep_path path{datagram.path.remote, datagram.path.local};
            if (ndcm_cep_read_payload(payload.data(), payload.size(), &path, nullptr, &datagram))
                ndcm_cep_receive(peer.manager, now, &datagram);
        }
    }

    std::mt19937_64 random;
    std::vector<std::byte> arena;
    ndcm_cep_manager* manager = nullptr;
    ndcm_cep_settings settings = ndcm_cep_default_settings();
    ndcm_cep_qp qp{};
};

std::string text_in(const ndcm_cep_status& status)
{
    return reinterpret_cast<const char*>(status.data);
}

TEST_CASE("in C, a connection is made and ended")
{
    CSide client{1};
    CSide server{2};
    client.settings.mtu = 512;
    client.settings.traffic_class = 104;
    client.settings.ack_timeout = 14;
    client.settings.retry_count = 5;
    client.settings.rnr_retry = 3;
    server.settings.min_rnr_timer = 9;
    server.settings.max_resp_res = 4;
    REQUIRE(ndcm_cep_listen(server.manager, &c_server, 1, &server.settings) == NDCM_CEP_OK);

    const ndcm_cep_endpoint active = client.open();
    const ndcm_cep_offer hello{0x11, 0x1'000'111, false, 8, 2, "hello", 5};
    REQUIRE(ndcm_cep_connect(client.manager, 0, active, &hello) == NDCM_CEP_OK);
    REQUIRE(client.send_to(server) == std::vector<int>{NDCM_CEP_REQUEST});
    const ndcm_cep_endpoint passive = ndcm_cep_take_request(server.manager, &c_server);
    CHECK(ndcm_cep_take_request(server.manager, &c_server) == 0);
    CHECK(text_in(server.status(passive)) == "hello");
    CHECK(server.status(passive).ends.remote.port == c_client.port);

    const ndcm_cep_offer welcome{0x22, 0x222, false, 16, 16, "welcome", 7};
    REQUIRE(ndcm_cep_accept(server.manager, 0, passive, &welcome) == NDCM_CEP_OK);
    REQUIRE(server.send_to(client) == std::vector<int>{NDCM_CEP_REPLY});
    const ndcm_cep_status replied = client.status(active);
    CHECK(text_in(replied) == "welcome");
    CHECK(std::tuple{replied.state, replied.init_depth, replied.resp_res, replied.qpn,
                     replied.size} == std::tuple{NDCM_CEP_STATE_REP_RCVD, 4, 2, 0x11U, 196U});
    const ndcm_cep_qp& qp = server.qp;
    CHECK(std::tuple{qp.state, qp.dest_qpn, qp.sq_psn, qp.rq_psn, qp.path_mtu, qp.traffic_class} ==
          std::tuple{NDCM_CEP_QP_RTS, 0x11U, 0x111U, 0x222U, 512, 104});
    CHECK(std::tuple{qp.max_rd_atomic, qp.max_dest_rd_atomic, qp.timeout, qp.retry_cnt,
                     qp.rnr_retry, qp.min_rnr_timer} == std::tuple{2, 4, 14, 5, 3, 9});

    SECTION("by an RTU and a DREQ")
    {
        REQUIRE(ndcm_cep_complete(client.manager, 0, active) == NDCM_CEP_OK);
        REQUIRE(client.send_to(server) == std::vector<int>{NDCM_CEP_ESTABLISHED});
        REQUIRE(ndcm_cep_disconnect(server.manager, 0, passive) == NDCM_CEP_OK);
        REQUIRE(server.send_to(client) == std::vector<int>{NDCM_CEP_CLOSED});
        CHECK(ndcm_cep_ending_name(client.status(active).ending) ==
              std::string{"peer_disconnected"});
        CHECK(ndcm_cep_read_counters(client.manager).sent == 3);
    }
    SECTION("by first data and a failed QP")
    {
        ndcm_cep_first_data(server.manager, 0, passive);
        REQUIRE(server.take_events() == std::vector<int>{NDCM_CEP_ESTABLISHED});
        ndcm_cep_qp_failed(server.manager, 0, passive);
        CHECK(server.status(passive).ending == NDCM_CEP_ENDING_QP_FAILED);
    }
    SECTION("by a reject of the reply")
    {
        REQUIRE(ndcm_cep_reject(client.manager, 0, active, "no", 2) == NDCM_CEP_OK);
        REQUIRE(client.send_to(server) == std::vector<int>{NDCM_CEP_CLOSED});
        CHECK(server.status(passive).reject_reason == 28);
        CHECK(text_in(server.status(passive)) == "no");
    }
}

TEST_CASE("in C, the deadlines lead to a timeout")
{
    CSide client{1};
    client.settings.response_timeout = 10;
    client.settings.max_cm_retries = 2;
    CHECK(ndcm_cep_next_deadline(client.manager) == UINT64_MAX);
    const ndcm_cep_endpoint active = client.open();
    const ndcm_cep_offer offer{.qpn = 2};
    ndcm_cep_connect(client.manager, 0, active, &offer);

    std::uint64_t now = 0;
    while (client.take_events().empty()) {
        REQUIRE(ndcm_cep_next_deadline(client.manager) > now);
        ndcm_cep_advance(client.manager, now = ndcm_cep_next_deadline(client.manager));
    }
    CHECK(now == 12'583); // Three times 4.096 us * 2^10, rounded up.
    CHECK(client.status(active).ending == NDCM_CEP_ENDING_TIMED_OUT);
}

TEST_CASE("in C, each wrong call names its cause")
{
    CSide side{1};
    ndcm_cep_manager* other = nullptr;
    std::vector<std::byte> arena(NDCM_CEP_ARENA_SIZE(1, 0));
    const auto init = [&](ndcm_cep_config config) {
        return ndcm_cep_init(arena.data(), arena.size(), &config, &other);
    };
    const auto constant = [](void*) -> std::uint64_t { return 0; };
    CHECK(init({1, nullptr, nullptr, 1, 0}) == NDCM_CEP_BAD_ARGUMENT);
    CHECK(init({0, constant, nullptr, 1, 0}) == NDCM_CEP_BAD_ARGUMENT);
    CHECK(init({1, constant, nullptr, 0, 0}) == NDCM_CEP_BAD_ARGUMENT);
    CHECK(init({1, constant, nullptr, SIZE_MAX, 0}) == NDCM_CEP_BAD_ARGUMENT);
    CHECK(init({1, constant, nullptr, 1, 1}) == NDCM_CEP_ARENA_TOO_SMALL);
    CHECK(other == nullptr);

    CHECK(side.settings.mtu == 1024);
    std::array wrong{side.settings, side.settings, side.settings};
    wrong[0].mtu = 1500;
    wrong[1].first_retry_us = 0;
    wrong[2].answer_timeout_us = 0;
    for (const ndcm_cep_settings& settings : wrong)
        CHECK(ndcm_cep_listen(side.manager, &c_server, 1, &settings) == NDCM_CEP_BAD_ARGUMENT);
    CHECK(ndcm_cep_listen(side.manager, &c_server, 1, &side.settings) == NDCM_CEP_OK);
    CHECK(ndcm_cep_listen(side.manager, &c_server, 1, &side.settings) == NDCM_CEP_ADDRESS_IN_USE);
    CHECK(ndcm_cep_listen(side.manager, &c_client, 1, &side.settings) == NDCM_CEP_TABLE_FULL);
    ndcm_cep_stop_listening(side.manager, 0, &c_server);
    CHECK(ndcm_cep_listen(side.manager, &c_client, 1, &side.settings) == NDCM_CEP_OK);

    CHECK(side.open({c_client, {}}) == 0);
    CHECK(side.open({}) == 0);
    const ndcm_cep_endpoint endpoint = side.open();
    CHECK(side.open() == 0);
    const std::array<char, 57> data{};
    const auto connect = [&](ndcm_cep_offer offer) {
        return ndcm_cep_connect(side.manager, 0, endpoint, &offer);
    };
    CHECK(connect({.qpn = 1}) == NDCM_CEP_BAD_ARGUMENT);
    CHECK(connect({.qpn = 2, .data = data.data(), .size = 57}) == NDCM_CEP_PRIVATE_DATA_TOO_LONG);
    CHECK(ndcm_cep_complete(side.manager, 0, endpoint) == NDCM_CEP_WRONG_STATE);
    ndcm_cep_release(side.manager, 0, endpoint);
    CHECK(connect({.qpn = 2}) == NDCM_CEP_UNKNOWN_ENDPOINT);

    for (ndcm_cep_result result = NDCM_CEP_OK; result <= NDCM_CEP_EVENTS_WAITING; ++result)
        CHECK(std::string{ndcm_cep_result_text(result)} != ndcm_cep_result_text(-1));
}

TEST_CASE("in C, a frame from Linux is read, and its answer goes to the standard port")
{
    const std::vector<std::byte> linux_frame = read_capture("connect-disconnect").front().ethernet;
    ndcm_cep_link link{};
    ndcm_cep_datagram datagram{};
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(linux_frame.data());
    CHECK(!ndcm_cep_read_frame(bytes, linux_frame.size() - 1, nullptr, &link, &datagram));
    REQUIRE(ndcm_cep_read_frame(bytes, linux_frame.size(), nullptr, &link, &datagram));
    CHECK(datagram.path.remote.port == 4791);

    CSide server{2};
    ndcm_cep_listen(server.manager, &c_server, 1, &server.settings);
    ndcm_cep_receive(server.manager, 0, &datagram);
    CHECK(text_in(server.status(ndcm_cep_take_request(server.manager, &c_server))) == "hello");

    link.has_vlan = true;
    link.vlan = 100;
    std::array<std::uint8_t, NDCM_CEP_FRAME_SIZE> frame{};
    const std::size_t size = ndcm_cep_write_frame(&link, &datagram, nullptr, frame.data());
    CHECK(std::memcmp(frame.data(), bytes + 6, 6) == 0); // To the MAC that it came from.
    REQUIRE(ndcm_cep_read_frame(frame.data(), size, nullptr, &link, &datagram));
    CHECK(link.vlan == 100);
}

/// One call at random. Events and datagrams are often left untaken.
void call_at_random(CSide& side, const CSide& peer, std::span<ndcm_cep_endpoint> ids,
                    const ndcm_cep_path& ends, std::uint64_t now)
{
    ndcm_cep_manager* const manager = side.manager;
    ndcm_cep_endpoint& id = ids[side.random() % ids.size()];
    const ndcm_cep_offer offer{.qpn = static_cast<std::uint32_t>(2 + side.random() % 10'000)};
    ndcm_cep_status status{};
    ndcm_cep_event event{};
    const bool is_held = ndcm_cep_query(manager, id, &status) == NDCM_CEP_OK;
    switch (side.random() % 12) {
    case 0: id = is_held ? id : side.open(ends); break;
    case 1: id = is_held ? id : ndcm_cep_take_request(manager, &ends.local); break;
    case 2: ndcm_cep_connect(manager, now, id, &offer); break;
    case 3: ndcm_cep_accept(manager, now, id, &offer); break;
    case 4: ndcm_cep_complete(manager, now, id); break;
    case 5: side.carry_to(peer, now); break;
    case 6: ndcm_cep_advance(manager, now); break;
    case 7: side.random() % 8 == 0 ? ndcm_cep_release(manager, now, id) : void(); break;
    case 8: ndcm_cep_poll_event(manager, &event); break;
    default: ndcm_cep_qp_moved(manager, now, id); break;
    }
}

TEST_CASE("in C, no order of calls outgrows the arena or touches the heap")
{
    const std::size_t endpoints = GENERATE(1U, 3U, 33U);
    std::array sides{CSide{1, endpoints}, CSide{2, endpoints}};
    const std::array<ndcm_cep_path, 2> ends{{{c_client, c_server}, {c_server, c_client}}};
    std::array ids{std::vector<ndcm_cep_endpoint>(endpoints),
                   std::vector<ndcm_cep_endpoint>(endpoints)};
    for (const std::size_t i : {0U, 1U})
        ndcm_cep_listen(sides[i].manager, &ends[i].local, endpoints, &sides[i].settings);

    const std::size_t before = allocations();
    for (std::uint64_t step = 0; step < 100'000; ++step)
        call_at_random(sides[step % 2], sides[1 - step % 2], ids[step % 2], ends[step % 2],
                       1000 * step);
    const std::size_t after = allocations();
    CHECK(after == before);
    CHECK(ndcm_cep_read_counters(sides[0].manager).received > 100);
}

} // namespace
} // namespace ndcm::tests
