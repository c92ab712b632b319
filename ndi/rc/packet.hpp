// cep's packets under rc's name, and their sequence numbers.
#pragma once

#include <cep/transport.hpp>
#include <ndi/buffer.hpp>

namespace ndcm::ndi::rc {

using namespace cep::transport;

using PacketBuffer = std::array<std::byte, largest_packet>;

/// A PSN that never wraps. Only its low 24 bits travel.
using Sequence = std::uint64_t;

constexpr cep::Psn to_psn(Sequence sequence)
{
    return static_cast<cep::Psn>(sequence & 0xff'ffffU);
}

/// The sequence nearest to `near` that has this PSN. The default leaves room below for duplicates.
constexpr Sequence to_sequence(cep::Psn psn, Sequence near = Sequence{1} << 32U)
{
    constexpr Sequence half = 0x80'0000;
    return near - half + ((static_cast<Sequence>(psn) - near + half) & 0xff'ffffU);
}

} // namespace ndcm::ndi::rc
