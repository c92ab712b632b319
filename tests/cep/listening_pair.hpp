// The fixture of most tests on the simulated pair.
#pragma once

#include "catch.hpp"

#include <cep/testing/catch2.hpp>

#include <utility>

namespace ndcm::tests {

using namespace cep;
using namespace std::chrono_literals;
using testing::Connection;
using Lines = std::vector<std::string>;
using Notices = std::vector<Notice>;

inline constexpr std::uint16_t port = 7471;

/// A pair whose server listens.
class ListeningPair : public testing::CatchPair {
public:
    explicit ListeningPair(const Config& config = {}) : CatchPair{config} { server().listen(port); }

    /// Sends a REQ, without running.
    Connection& send_request(Depths depths = {}, std::string_view data = {})
    {
        Connection& connection = client().open(port);
        REQUIRE(!connection.connect(depths, data));
        return connection;
    }

    /// The request that has arrived.
    Connection& take_request()
    {
        settle();
        Connection* connection = server().take_request(port);
        REQUIRE(connection != nullptr);
        return *connection;
    }

    struct Ends {
        Connection& active;
        Connection& passive;
    };

    /// Runs a handshake until the client has the REP.
    Ends reply()
    {
        const Ends ends{send_request(), take_request()};
        REQUIRE(!ends.passive.accept());
        settle();
        return ends;
    }

    /// Runs a whole handshake, and discards its transcript.
    Ends establish()
    {
        const Ends ends = reply();
        REQUIRE(!ends.active.complete());
        settle();
        take_transcript();
        return ends;
    }

    /// The transcript since the last call.
    Lines take_transcript()
    {
        const auto first = transcript().begin() + std::exchange(told_, std::ssize(transcript()));
        return {first, transcript().end()};
    }

    void check_nothing_is_left(std::initializer_list<Connection*> connections)
    {
        for (Connection* connection : connections) connection->destroy();
        CHECK(run_until_quiet());
        CHECK(client().manager().size() == 0);
        CHECK(server().manager().size() == 0);
    }

private:
    std::ptrdiff_t told_ = 0;
};

} // namespace ndcm::tests
