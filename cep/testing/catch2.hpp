// Catch2 2 or 3, and a Pair whose ladder is printed with any assertion that fails.
#pragma once

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_message.hpp>
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <cep/testing/pair.hpp>

#include <deque>

namespace ndcm::cep::testing {

namespace detail {

/// Keeps each line as one of Catch2's INFO messages. A base class, so that it precedes the Pair.
class CatchMessages {
protected:
    Pair::Config reporting(Pair::Config config)
    {
        config.on_line = [this, also = config.on_line](const std::string& line) {
            messages_.emplace_back(
                Catch::MessageBuilder{"INFO", {__FILE__, __LINE__}, Catch::ResultWas::Info}
                << line);
            if (also) also(line);
        };
        return config;
    }

private:
    std::deque<Catch::ScopedMessage> messages_;
};

} // namespace detail

/// A Pair for use inside a Catch2 test case.
class CatchPair : detail::CatchMessages, public Pair {
public:
    /// As Pair's.
    explicit CatchPair(const Config& config = {}) : Pair{reporting(config)} {}
};

} // namespace ndcm::cep::testing
