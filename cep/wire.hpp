// The InfiniBand CM's management datagrams (MADs), with the RDMA IP CM header.
#pragma once

#include <cep/address.hpp>
#include <cep/messages.hpp>

#include <array>

namespace ndcm::cep::wire {

/// Every message is exactly one MAD.
using Mad = std::array<std::byte, 256>;

/// The service id of a port in RDMA's TCP port space.
constexpr std::uint64_t service_id(std::uint16_t port)
{
    return 0x0106'0000U + port;
}

/// The message that an MRA acknowledges or a REJ refuses.
enum class Subject : std::uint8_t { req, rep, other };

/// The head of a REQ's private data, which names the connection's ends.
struct IpHeader {
    std::uint8_t version = 0;    ///< Only 0 is defined.
    std::uint8_t ip_version = 4; ///< 4 or 6.
    std::uint16_t source_port = 0;
    IpAddress source;
    IpAddress destination;
};

/// A REQ. Members with no comment are the specification's fields of that name. "Local" is the
/// sender, here and in every message. The defaults are what RoCE uses.
struct Req {
    cep::Req terms;
    std::uint64_t service_id = 0;
    Guid ca_guid{};
    TimeoutCode remote_response_timeout{}; ///< How long the passive side may take to answer.
    TimeoutCode local_response_timeout{};  ///< How long the active side may.
    std::uint8_t max_cm_retries = 0;
    std::uint8_t transport = 0; ///< 0 is the reliable connection.
    bool flow_control = false;
    std::uint16_t pkey = 0xffff;
    std::uint16_t local_lid = 0xffff;
    std::uint16_t remote_lid = 0xffff;
    IpAddress local_gid;
    IpAddress remote_gid;
    std::uint32_t flow_label = 0;
    std::uint8_t hop_limit = 64;
    std::uint8_t service_level = 0;
    std::uint16_t alternate_lid = 0; ///< Non-zero announces an alternate path.
    IpHeader ip;
};

/// A REP.
struct Rep {
    cep::Rep terms;
    Guid ca_guid{};
    TimeoutCode target_ack_delay{15};
    bool flow_control = false;
};

/// A message receipt acknowledgement: "I have your message, and need more time".
struct Mra {
    Subject subject = Subject::req;
    TimeoutCode service_timeout{};
};

/// A REJ.
struct Rej {
    cep::Rej terms;
    Subject subject = Subject::req;
    std::uint8_t info_length = 0; ///< Of the additional information.
    Guid ca_guid{};               ///< Its first 8 bytes: the sender's GUID, for reason "timeout".
};

/// An RTU. Its private data is neither sent nor read, as with DREQ and DREP.
struct Rtu {};

/// A DREQ.
struct Dreq {
    Qpn remote_qpn{}; ///< The receiver's QP.
};

/// A DREP.
struct Drep {};

/// What differs from message to message.
using Body = std::variant<Req, Mra, Rej, Rep, Rtu, Dreq, Drep>;

/// One whole message.
struct Packet {
    std::uint64_t tid = 0; ///< The transaction id: echoed, never compared.
    CommId local_id{};
    CommId remote_id{}; ///< A REQ has none.
    Body body;
};

/// `packet` as bytes. Numbers are cut to their fields' widths; private data must fit its field.
[[nodiscard]] Mad encode(const Packet& packet);

/// Reads one MAD. Empty unless it is 256 bytes long and one of the seven messages, in the version
/// that we speak. The result's private data points into `bytes`.
[[nodiscard]] std::optional<Packet> decode(Bytes bytes);

/// If `bytes` is a SIDR request, which looks up a datagram service, the reply that Linux sends when
/// nobody offers it: status 1, "unsupported".
[[nodiscard]] std::optional<Mad> refuse_sidr(Bytes bytes);

} // namespace ndcm::cep::wire
