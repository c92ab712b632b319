// The messages between two Endpoints, as values. Depths are in the sender's view, as on the
// wire, and `data` is borrowed.
#pragma once

#include <cep/depths.hpp>
#include <cep/qp.hpp>

#include <optional>
#include <variant>

namespace ndcm::cep {

/// Why a REJ was sent, in its sender's view. A peer may send any other number too.
enum class RejectReason : std::uint16_t {
    no_qp = 1,                  ///< Its QP could not be moved.
    no_resources = 3,           ///< Its table or its memory is full.
    timeout = 4,                ///< It gave up waiting, or was destroyed.
    invalid_comm_id = 6,        ///< It knows no such connection.
    invalid_service_id = 8,     ///< Nobody listens on that port.
    invalid_transport = 9,      ///< The request is not for a reliable connection.
    stale_connection = 10,      ///< It still has a connection to that QP.
    invalid_gid = 12,           ///< The request's addresses are not the datagram's.
    invalid_alternate_gid = 18, ///< It takes no alternate path.
    invalid_mtu = 26,           ///< The path MTU is above its own.
    insufficient_resp_res = 27, ///< The reply takes more reads than it can serve.
    consumer = 28,              ///< Its application refused. Linux sends this for most causes.
};

/// The request for a connection.
struct Req {
    LocalQp qp;
    Depths depths;
    Mtu mtu = Mtu::b1024;           ///< Binds both directions.
    std::uint8_t traffic_class = 0; ///< Binds both directions.
    TimeoutCode ack_timeout{};      ///< For both QPs.
    std::uint8_t retry_count = 0;   ///< For both QPs.
    std::uint8_t rnr_retry = 0;     ///< For the receiver's QP.
    Bytes data;
};

/// The reply that accepts a request.
struct Rep {
    LocalQp qp;
    Depths depths;
    std::uint8_t rnr_retry = 0; ///< For the receiver's QP.
    Bytes data;
};

/// Ready to use: the initiator takes the reply.
struct Rtu {
    /// iWARP has no RTU. There this stands for the driver's report that the accept is done, and
    /// holds the depths that the driver chose, in the view of the absent sender.
    std::optional<Depths> depths;
};

/// The refusal of a request or a reply.
struct Rej {
    RejectReason reason = RejectReason::consumer;
    Bytes data;
};

/// The request to disconnect.
struct Dreq {};

/// The answer to a DREQ.
struct Drep {};

/// Any of them.
using Message = std::variant<Req, Rep, Rtu, Rej, Dreq, Drep>;

} // namespace ndcm::cep
