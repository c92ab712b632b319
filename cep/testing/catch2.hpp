// Catch2 2 or 3, and a Pair and a Network whose ladder is printed with any assertion that fails.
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

/// Keeps each line as one of Catch2's INFO messages. A base class, so that it precedes the other.
class CatchMessages {
protected:
    template <class Config>
    Config reporting(Config config)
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

/// A Pair or a Network for use inside a Catch2 test case.
template <class Net>
class WithCatch : detail::CatchMessages, public Net {
public:
    /// As `Net`'s.
    explicit WithCatch(const typename Net::Config& config = {}) : Net{reporting(config)} {}
};

/// Two machines.
class CatchPair : public WithCatch<Pair> {
public:
    using WithCatch::WithCatch;
};

/// Any number.
class CatchNetwork : public WithCatch<Network> {
public:
    using WithCatch::WithCatch;
};

} // namespace ndcm::cep::testing
