#pragma once

#include <cep/testing/network.hpp>

namespace ndcm::cep::testing {

/// A Network of two machines, with a ladder of two rails. Its transcript has "> REQ" for a message
/// from the client and "< REP" for one from the server. Either of them may listen or connect.
class Pair : public Network {
public:
    /// What the two machines and their link are like.
    struct Config {
        Host::Config client{.ip = IpAddress::v4(198, 51, 100, 1)};
        Host::Config server{.ip = IpAddress::v4(198, 51, 100, 2)};
        Faults faults{};
        std::uint64_t seed = 1; ///< Decides the faults, the ids and the jitter.
        /// Called with each new line of the ladder.
        std::function<void(const std::string&)> on_line{};
    };

    /// Two default machines on a faultless link.
    Pair() : Pair{Config{}} {}

    /// The machines and the link of `config`.
    explicit Pair(const Config& config);

    /// The machine on the left of the ladder.
    [[nodiscard]] Host& client() { return *client_; }
    /// The machine on the right.
    [[nodiscard]] Host& server() { return *server_; }
    /// The link, to change its faults.
    [[nodiscard]] Link& link() { return Network::link(*client_, *server_); }

    /// Sends any bytes, as if the Manager on side `from` had.
    void inject(Side from, Bytes bytes);

private:
    using Network::add_host;

    [[nodiscard]] Side side_of(const Host& host) const;
    [[nodiscard]] std::string label(const Host& from, const Host* to) const override;
    [[nodiscard]] std::string line(const Host& from, const Host* to,
                                   const std::string& text) const override;

    Host* client_;
    Host* server_;
};

} // namespace ndcm::cep::testing
