// The protocol's values as text for people. All of it is printable ASCII, whatever a peer sent.
#pragma once

#include <cep/endpoint.hpp>
#include <cep/wire.hpp>

#include <iosfwd>
#include <string>

namespace ndcm::cep {

/// The enumerator's name: "req_sent", "peer_rejected", "established".
[[nodiscard]] std::string_view name(State state);
/// @copydoc name(State)
[[nodiscard]] std::string_view name(Ending ending);
/// @copydoc name(State)
[[nodiscard]] std::string_view name(Notice notice);
/// The verbs name: "INIT", "RTR".
[[nodiscard]] std::string_view name(QpState state);
/// The protocol's name: "REQ", "MRA".
[[nodiscard]] std::string_view name(const wire::Body& body);

/// `data` in double quotes, without its trailing zeros, and with \xNN for what is not printable.
[[nodiscard]] std::string quote(Bytes data);

/// "init_depth 4, resp_res 2".
[[nodiscard]] std::string describe(Depths depths);
/// "nobody listens on that port (reason 8)".
[[nodiscard]] std::string describe(RejectReason reason);
/// The state, and the attributes that a move to it applies.
[[nodiscard]] std::string describe(const QpAttributes& qp);
/// The message's name, with its depths and private data.
[[nodiscard]] std::string describe(const Message& message);
/// @copydoc describe(const Message&)
[[nodiscard]] std::string describe(const wire::Packet& packet);

/// Prints what name() or describe() gives, so that test frameworks show values.
std::ostream& operator<<(std::ostream& out, State state);
/// @copydoc operator<<(std::ostream&, State)
std::ostream& operator<<(std::ostream& out, Ending ending);
/// @copydoc operator<<(std::ostream&, State)
std::ostream& operator<<(std::ostream& out, Notice notice);
/// @copydoc operator<<(std::ostream&, State)
std::ostream& operator<<(std::ostream& out, QpState state);
/// @copydoc operator<<(std::ostream&, State)
std::ostream& operator<<(std::ostream& out, Depths depths);

} // namespace ndcm::cep
