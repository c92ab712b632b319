// Catch2 2 or 3, and a Network whose ladder is printed with any assertion that fails.
#pragma once

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_message.hpp>
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <ndi/testing/network.hpp>

#include <deque>

namespace ndcm::ndi::testing {

namespace detail {

/// Keeps the seed and the last lines as Catch2's INFO messages. A base class, so that it precedes
/// the Network.
class CatchMessages {
protected:
    explicit CatchMessages(std::uint64_t seed) : seed_{info() << "seed " << seed} {}

    Network::Config reporting(Network::Config config)
    {
        config.on_line = [this, also = config.on_line](const std::string& line) {
            if (lines_.size() == Network::ladder_lines) lines_.pop_front();
            lines_.emplace_back(info() << line);
            if (also) also(line);
        };
        return config;
    }

private:
    static Catch::MessageBuilder info()
    {
        return {"INFO", {__FILE__, __LINE__}, Catch::ResultWas::Info};
    }

    Catch::ScopedMessage seed_;
    std::deque<Catch::ScopedMessage> lines_;
};

} // namespace detail

/// A Network for use inside a Catch2 test case.
class CatchNetwork : detail::CatchMessages, public Network {
public:
    /// As Network's.
    explicit CatchNetwork(const Config& config = {})
        : CatchMessages{config.seed}, Network{reporting(config)}
    {}
};

} // namespace ndcm::ndi::testing
