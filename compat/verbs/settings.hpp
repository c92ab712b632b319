#pragma once

#include <ndi/address.hpp>
#include <ndi/options.hpp>

namespace ndcm::compat::verbs {

inline constexpr std::string_view device_name = "ndcm0";
inline constexpr std::uint8_t only_port = 1;

/// What the environment says. Reading it starts nothing.
struct Settings {
    /// As it was at the first call that succeeded. It prints what is wrong, and throws ndi::Error.
    static const Settings& get();

    Settings();

    /// The network interface that has `address`, or nothing.
    [[nodiscard]] std::string interface() const;

    /// How many reads and atomics a QP may have in flight, and may serve.
    [[nodiscard]] cep::Depths max_depths() const;

    ndi::Options options; // Without ack_timeout, which is the program's to choose.
    std::optional<cep::Duration> least_ack_timeout;           // NDCM_ACK_TIMEOUT
    ndi::Address address{{cep::IpAddress::v4(127, 0, 0, 1)}}; // NDCM_ADDRESS: GID 0.
    std::string capture;                                      // NDCM_PCAP

    /// NDCM_REQUIRE_GRH. Without it, an address vector that has no GRH means this machine.
    bool requires_grh = false;

    /// NDCM_STANDARD_PORT: no QP number of another machine names a UDP port, as an adapter's do
    /// not.
    bool uses_standard_port = false;
};

} // namespace ndcm::compat::verbs
