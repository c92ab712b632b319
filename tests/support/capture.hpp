// Reads the pcap files in tests/captures.
#pragma once

#include <cep/address.hpp>
#include <cep/types.hpp>

#include <string>
#include <vector>

namespace ndcm::tests {

struct Frame {
    cep::Address source;
    cep::Address destination;
    std::vector<std::byte> payload; // Of the UDP datagram: from the BTH to the ICRC.
    std::vector<std::byte> ethernet;

    [[nodiscard]] bool is_cm() const { return payload.front() == std::byte{0x64}; }
    [[nodiscard]] cep::Bytes mad() const { return cep::Bytes{payload}.subspan(20, 256); }
};

inline const std::vector<std::string> capture_names{
    "connect-disconnect", "rejected-by-peer", "no-listener", "ipv6", "slow-accept", "rping",
    "greedy-reply",
};

std::vector<Frame> read_capture(const std::string& name);

} // namespace ndcm::tests
