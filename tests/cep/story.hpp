// The opening of most tests on the simulated pair.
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
class Story : public testing::CatchPair {
public:
    explicit Story(const Config& config = {}) : CatchPair{config} { server().listen(port); }

    /// Sends a REQ, without running.
    Connection& dial(Depths depths = {}, std::string_view data = {})
    {
        Connection& connection = client().open(port);
        REQUIRE(!connection.connect(depths, data));
        return connection;
    }

    /// The request that has arrived.
    Connection& pick_up()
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
        const Ends ends{dial(), pick_up()};
        REQUIRE(!ends.passive.accept());
        settle();
        return ends;
    }

    /// Runs a whole handshake, and starts news() afresh.
    Ends establish()
    {
        const Ends ends = reply();
        REQUIRE(!ends.active.complete());
        settle();
        news();
        return ends;
    }

    /// The transcript since the last call.
    Lines news()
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
