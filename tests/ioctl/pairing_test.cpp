// Every ABI against every other. Depths are unequal powers of two: a swap shows, and a device's
// rounding does not.
#include "catch.hpp"
#include "client.hpp"

namespace ndcm::tests {
namespace {

struct Pair {
    std::uint32_t active_version;
    std::uint32_t passive_version;
    std::unique_ptr<Client> active = Client::of(active_version);
    std::unique_ptr<Client> passive = Client::of(passive_version);
};

/// Runs the test once for each.
Pair every_pairing()
{
    const std::uint32_t active = GENERATE(from_range(versions));
    const std::uint32_t passive = GENERATE(from_range(versions));
    return {active, passive};
}

void read_many(Client& reader, const Client& server)
{
    constexpr std::uint64_t count = 32;
    for (std::uint64_t i = 0; i < count; ++i) {
        const ndcm_sge sink = reader.piece(100 + i, 1);
        REQUIRE(Status{ndcm_post_read(reader.queue_pair, i, &sink, 1,
                                      address_of(server.memory.data()), server.tokens.remote, 0)} ==
                NDCM_STATUS_SUCCESS);
    }
    for (std::uint64_t i = 0; i < count; ++i) {
        const ndcm_completion done = reader.next_completion();
        REQUIRE(Status{done.status} == NDCM_STATUS_SUCCESS);
        REQUIRE(reader.memory[100 + done.context] == server.memory[0]);
    }
}

TEST_CASE("every pairing connects, obeys the depth contract, reads, and disconnects")
{
    const Pair pair = every_pairing();
    CAPTURE(pair.active_version, pair.passive_version);
    Client& active = *pair.active;
    Client& passive = *pair.passive;
    active.memory[0] = 'a';
    passive.memory[0] = 'p';

    // Version 6 cannot ask for 8/2, and offers the adapter's limits.
    const bool asks = pair.active_version != 6;
    const ndcm_nd_adapter_info limits = test_adapter().limits;
    const Depths most = asks ? Depths{2, 8}
                             : Depths{static_cast<std::uint8_t>(limits.max_outbound_read_limit),
                                      static_cast<std::uint8_t>(limits.max_inbound_read_limit)};
    const Depths granted = asks ? Depths{4, 2} : Depths{4, 16};

    const Call replied = send_request(active, passive, {8, 2}, "hello");
    CHECK(passive.peer_text() == "hello");
    CHECK(passive.peer_depths().value_or(most) == most);

    Call accepted = passive.accept({16, 4}, "welcome");
    active.succeed(replied);
    CHECK(active.peer_text() == "welcome");
    CHECK(active.peer_depths().value_or(granted) == granted);

    CHECK(active.complete().result<std::uint32_t>() == NDCM_QP_RTS);
    CHECK(accepted.result<std::uint32_t>() == NDCM_QP_RTS);
    CHECK(active.qp_depths() == granted);
    CHECK(passive.qp_depths() == Depths{granted.resp_res, granted.init_depth});

    read_many(active, passive);
    read_many(passive, active);

    REQUIRE(ndcm_post_receive(passive.queue_pair, 1, nullptr, 0) == NDCM_STATUS_SUCCESS);
    CHECK(active.disconnect().result<std::uint32_t>() == NDCM_QP_ERROR);
    CHECK(Status{passive.next_completion().status} == NDCM_STATUS_CANCELLED);
    CHECK(passive.disconnect().result<std::uint32_t>() == NDCM_QP_ERROR);
}

TEST_CASE("in every pairing the QPs agree, even where the driver picks the depths", "[iwarp]")
{
    const Pair pair = every_pairing();
    CAPTURE(pair.active_version, pair.passive_version);
    establish(*pair.active, *pair.passive, {8, 2}, {16, 4});
    CHECK(pair.active->qp_depths().init_depth <= pair.passive->qp_depths().resp_res);
    CHECK(pair.passive->qp_depths().init_depth <= pair.active->qp_depths().resp_res);
    read_many(*pair.active, *pair.passive);
    CHECK(pair.active->disconnect().status() == NDCM_STATUS_SUCCESS);
}

TEST_CASE("in every pairing, private data fills each field and zero depths mean zero")
{
    const Pair pair = every_pairing();
    CAPTURE(pair.active_version, pair.passive_version);
    const Call replied = send_request(*pair.active, *pair.passive, {4, 4}, std::string(56, 'q'));
    CHECK(pair.passive->peer_text() == std::string(56, 'q'));

    Call accepted = pair.passive->accept({0, 0}, std::string(148, 'p'));
    pair.active->succeed(replied);
    CHECK(pair.active->peer_text() == std::string(148, 'p'));
    pair.active->complete().succeed();
    accepted.succeed();

    for (const Client* side : {pair.active.get(), pair.passive.get()}) {
        CHECK(Status{ndcm_post_read(side->queue_pair, 0, nullptr, 0, 0, 0, 0)} ==
              NDCM_STATUS_INVALID_DEVICE_REQUEST);
        CHECK_THAT(ndcm_last_error(), mentions("init_depth"));
    }
}

TEST_CASE("in every pairing, a reject's data can be read and the same QP can try again")
{
    const Pair pair = every_pairing();
    CAPTURE(pair.active_version, pair.passive_version);
    Client& active = *pair.active;
    const ndcm_sge sink = active.piece(0, 8);
    REQUIRE(ndcm_post_receive(active.queue_pair, 5, &sink, 1) == NDCM_STATUS_SUCCESS);

    Call replied = send_request(active, *pair.passive);
    pair.passive->reject(std::string(148, 'r')).succeed();
    CHECK(replied.status() == NDCM_STATUS_CONNECTION_REFUSED);
    CHECK(active.peer_text() == std::string(148, 'r'));
    const auto failure =
        active.file.get<ndcm_failure_info>(NDCM_QUERY_FAILURE, ndcm_handle_query{active.qp});
    CHECK(failure.reject_reason == 28);
    CHECK_THAT(failure.text, mentions("rejected by"));

    const auto second = Client::of(pair.passive_version);
    establish(active, *second);
    CHECK(active.file.get<ndcm_failure_info>(NDCM_QUERY_FAILURE, ndcm_handle_query{active.qp})
              .reject_reason == 0);
    REQUIRE(ndcm_post_send(second->queue_pair, 0, nullptr, 0, 0) == NDCM_STATUS_SUCCESS);
    const ndcm_completion received = active.next_completion();
    CHECK(Status{received.status} == NDCM_STATUS_SUCCESS);
    CHECK(received.context == 5);
}

TEST_CASE("in every ABI, nobody listening is a refusal that says so")
{
    const auto active = Client::of(GENERATE(from_range(versions)));
    const std::uint16_t closed_port = NdClient{}.listen();
    CHECK(active->connect(test_address(closed_port), {}, {}).status() ==
          NDCM_STATUS_CONNECTION_REFUSED);
    CHECK_THAT(ndcm_last_error(), mentions("nobody listens"));
    CHECK(active->file.get<ndcm_failure_info>(NDCM_QUERY_FAILURE, ndcm_handle_query{active->qp})
              .reject_reason == 8);
}

// harness/device.py starts the peer, with depths 16/4 and the text "welcome".
TEST_CASE("every ABI connects to ndcm listen", "[.listen]")
{
    const std::uint32_t version = GENERATE(from_range(versions));
    const auto active = Client::of(version);
    active->succeed(
        active->connect(parsed(std::getenv("NDCM_TEST_PEER")), {8, 2}, std::to_string(version)));
    CHECK(active->peer_text() == "welcome");
    active->complete().succeed();
    CHECK(active->qp_depths() == Depths{4, version == 6 ? std::uint8_t{16} : std::uint8_t{2}});
    active->disconnect().succeed();
}

} // namespace
} // namespace ndcm::tests
