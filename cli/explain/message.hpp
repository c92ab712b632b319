// A CM message in a capture, which may have kept only its first bytes.
#pragma once

#include <cep/wire.hpp>

#include <string>
#include <vector>

namespace ndcm::cli::explain {

/// In the order of wire::Body.
enum class Kind : std::uint8_t { req, mra, rej, rep, rtu, dreq, drep };
inline constexpr std::size_t kinds = std::variant_size_v<cep::wire::Body>;

/// A member is empty if this kind has none, or if it was cut off.
struct Message {
    Kind kind = Kind::req;
    std::uint64_t tid = 0;
    cep::CommId local_id{};
    cep::CommId remote_id{};
    std::string text; // For the ladder.
    bool is_whole = true;

    std::optional<cep::Qpn> qpn; // The sender's, but in a DREQ the receiver's.
    std::optional<cep::Psn> psn;
    std::optional<cep::Depths> depths;
    std::optional<cep::Guid> ca_guid;
    std::optional<std::uint8_t> rnr_retry;
    std::optional<std::vector<std::byte>> data;

    // Of a REQ
    std::optional<std::uint64_t> service_id;
    std::optional<cep::Mtu> mtu;
    std::optional<std::uint8_t> retry_count;
    std::optional<cep::TimeoutCode> ack_timeout;
    std::optional<cep::wire::IpHeader> ip;

    // Of an MRA or a REJ
    std::optional<cep::wire::Subject> subject;
    std::optional<cep::RejectReason> reason;

    /// The listener's, if the service is one of librdmacm's.
    [[nodiscard]] std::optional<std::uint16_t> port() const;
};

/// A MAD must have this many bytes to show whose it is.
inline constexpr std::size_t shortest_message = 32;

/// Empty unless `head` is that long, and the start of one of the seven messages.
[[nodiscard]] std::optional<Message> read_message(cep::Bytes head);

} // namespace ndcm::cli::explain
