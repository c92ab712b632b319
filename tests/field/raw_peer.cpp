#include "raw_peer.hpp"

#include <cep/framing.hpp>
#include <ndi/os/network.hpp>

#include <sys/socket.h>

#include <algorithm>

namespace ndcm::tests {

using namespace ndi;

RawPeer::RawPeer(const Address& listener, std::string_view own_address)
    : socket_{os::udp_socket(listener)}, listener_{listener}
{
    os::bind_socket(socket_, Address::parse(own_address));
    own_ = os::local_address(socket_);
}

cep::wire::Packet RawPeer::request(std::uint32_t id) const
{
    const cep::wire::Req req{
        .terms = {.qp = {cep::Qpn{id}},
                  .depths = {0, 0},
                  .ack_timeout = cep::TimeoutCode{17},
                  .retry_count = 7},
        .service_id = cep::wire::service_id(listener_.port),
        .ca_guid = cep::Guid{own_.port},
        .remote_response_timeout = cep::TimeoutCode{20},
        .local_response_timeout = cep::TimeoutCode{20},
        .max_cm_retries = 15,
        .local_gid = own_.ip,
        .remote_gid = listener_.ip,
        .ip = {.source_port = own_.port, .source = own_.ip, .destination = listener_.ip}};
    return {.local_id = cep::CommId{id}, .body = req};
}

void RawPeer::send(const cep::wire::Packet& packet)
{
    cep::transport::CmPacket bytes = cep::transport::cm_packet(cep::wire::encode(packet), {});
    seal_and_send(bytes);
}

void RawPeer::send(const rc::Packet& packet, cep::Bytes payload)
{
    rc::PacketBuffer buffer;
    const rc::Encoded frame = rc::encode(packet, payload.size(), buffer);
    std::ranges::copy(payload, frame.payload.begin());
    seal_and_send(frame.whole);
}

void RawPeer::send_congestion_notice()
{
    std::array<std::byte, cep::transport::bth_size + 16 + cep::transport::icrc_size> packet{
        std::byte{0x81}};
    packet[2] = packet[3] = std::byte{0xff}; // The default partition.
    seal_and_send(packet);
}

void RawPeer::seal_and_send(std::span<std::byte> packet)
{
    cep::framing::seal(own_, listener_, packet);
    send_raw(packet);
}

void RawPeer::send_raw(cep::Bytes bytes)
{
    const sockaddr_storage to = listener_.to_sockaddr();
    sendto(socket_.get(), bytes.data(), bytes.size(), 0, reinterpret_cast<const sockaddr*>(&to),
           sizeof to);
}

std::optional<cep::wire::Packet> RawPeer::next_message()
{
    for (;;) {
        const ssize_t size = recv(socket_.get(), inbox_.data(), inbox_.size(), 0);
        if (size < 0) return std::nullopt;
        if (const auto mad =
                cep::transport::mad_in(cep::Bytes{inbox_}.first(static_cast<std::size_t>(size))))
            return cep::wire::decode(*mad);
    }
}

} // namespace ndcm::tests
