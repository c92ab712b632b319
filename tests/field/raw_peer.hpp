#pragma once

#include <cep/framing.hpp>
#include <ndi/address.hpp>
#include <ndi/os/system.hpp>
#include <ndi/rc/packet.hpp>

namespace ndcm::tests {

/// A UDP socket on loopback that sends a roce listener whatever packets a test makes up.
class RawPeer {
public:
    RawPeer(const ndi::Address& listener, std::string_view own_address = "127.0.0.1");

    /// A good REQ, whose id and QP number are `id`.
    [[nodiscard]] cep::wire::Packet request(std::uint32_t id) const;

    void send(const cep::wire::Packet& packet);
    void send(const ndi::rc::Packet& packet, cep::Bytes payload = {});
    /// As an adapter does when the network has marked a packet.
    void send_congestion_notice();
    /// Leaves the ICRC as it is.
    void send_raw(cep::Bytes bytes);

    /// The next message that has arrived, passing over data. Valid until the next call.
    [[nodiscard]] std::optional<cep::wire::Packet> next_message();

private:
    void seal_and_send(std::span<std::byte> packet);

    ndi::os::Descriptor socket_;
    ndi::Address own_;
    ndi::Address listener_;
    ndi::rc::PacketBuffer inbox_{};
};

} // namespace ndcm::tests
