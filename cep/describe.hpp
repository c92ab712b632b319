// The protocol's values as text for people. All of it is printable ASCII, whatever a peer sent.
#pragma once

#include <cep/framing.hpp>
#include <cep/ladder.hpp>
#include <cep/manager.hpp>
#include <cep/side_channel.hpp>

#include <iosfwd>
#include <string>

namespace ndcm::cep {

/// @name An enumerator's name: "req_sent", "peer_rejected". It is a string literal.
/// @{
[[nodiscard]] std::string_view name(State state);
[[nodiscard]] std::string_view name(Ending ending);
[[nodiscard]] std::string_view name(Notice notice);
[[nodiscard]] std::string_view name(Side side);
[[nodiscard]] std::string_view name(Handshake handshake);
[[nodiscard]] std::string_view name(wire::Subject subject);
[[nodiscard]] std::string_view name(transport::Kind kind);
/// @}

/// @name The name that the field uses: "RTR", "REQ", "RNR NAK", "RoCE v2".
/// @{
[[nodiscard]] std::string_view name(QpState state);
[[nodiscard]] std::string_view name(const wire::Body& body);
[[nodiscard]] std::string_view name(transport::Syndrome syndrome);
[[nodiscard]] std::string_view name(framing::Protocol protocol);
/// @}

/// `data` in double quotes, without its trailing zeros, and with \xNN for what is not printable.
[[nodiscard]] std::string quote(Bytes data);

/// "init_depth 4, resp_res 2".
[[nodiscard]] std::string describe(Depths depths);
/// "nobody listens on that port (reason 8)".
[[nodiscard]] std::string describe(RejectReason reason);
/// The state, and the chief attributes that a move to it applies.
[[nodiscard]] std::string describe(const QpAttributes& qp);
/// Every attribute.
[[nodiscard]] std::string describe_fully(const QpAttributes& qp);
/// The message's name, with its depths and private data.
[[nodiscard]] std::string describe(const Message& message);
/// @copydoc describe(const Message&)
[[nodiscard]] std::string describe(const wire::Packet& packet);

/// @name A number in hex, an MTU in bytes, a code with its time, an address as it is typed.
/// @{
[[nodiscard]] std::string describe(Qpn qpn);
[[nodiscard]] std::string describe(Psn psn);
[[nodiscard]] std::string describe(Guid guid);
[[nodiscard]] std::string describe(CommId id);
[[nodiscard]] std::string describe(RemoteKey key);
[[nodiscard]] std::string describe(Mtu mtu);
[[nodiscard]] std::string describe(TimeoutCode code);
[[nodiscard]] std::string describe(RnrTimer timer);
[[nodiscard]] std::string describe(const IpAddress& ip);
[[nodiscard]] std::string describe(const Address& address);
[[nodiscard]] std::string describe(const Path& path);
/// @}

/// @name The value, member by member. The wording may change.
/// @{
[[nodiscard]] std::string describe(Errc errc);
[[nodiscard]] std::string describe(const RemoteAddress& remote);
[[nodiscard]] std::string describe(const LocalQp& qp);
[[nodiscard]] std::string describe(const PrivateData& data);
[[nodiscard]] std::string describe(const PeerDataAndDepths& peer);
[[nodiscard]] std::string describe(const DataLimits& limits);
[[nodiscard]] std::string describe(const Settings& settings);
[[nodiscard]] std::string describe(const Timing& timing);
[[nodiscard]] std::string describe(const EndpointState& endpoint);
[[nodiscard]] std::string describe(const Input& input);
[[nodiscard]] std::string describe(const Actions& actions);
[[nodiscard]] std::string describe(const Event& event);
[[nodiscard]] std::string describe(const Datagram& datagram);
[[nodiscard]] std::string describe(const Manager::Refusal& refusal);
[[nodiscard]] std::string describe(const RejectCounts& counts);
[[nodiscard]] std::string describe(const Counters& counters);
[[nodiscard]] std::string describe(const Rung& rung);
[[nodiscard]] std::string describe(const wire::IpHeader& header);
[[nodiscard]] std::string describe(const side_channel::Port& port);
[[nodiscard]] std::string describe(const side_channel::Contents& contents);
[[nodiscard]] std::string describe(const transport::Packet& packet);
[[nodiscard]] std::string describe(const transport::Headers& headers);
[[nodiscard]] std::string describe(const framing::Route& route);
[[nodiscard]] std::string describe(const framing::Frame& frame);
/// @}

namespace detail {

template <class T, class Variant>
inline constexpr bool is_alternative = false;
template <class T, class... All>
inline constexpr bool is_alternative<T, std::variant<All...>> = (std::same_as<T, All> || ...);

// These take no conversion, so that a type which derives from one of ours prints its own way.
template <class T>
concept Named = requires { static_cast<std::string_view (*)(T)>(name); };
template <class T>
concept Described = requires { static_cast<std::string (*)(T)>(describe); } ||
                    requires { static_cast<std::string (*)(const T&)>(describe); };
template <class T>
concept Printable =
    Named<T> || Described<T> || is_alternative<T, Input> || is_alternative<T, Event> ||
    is_alternative<T, wire::Body> || std::same_as<T, wire::Body> || std::same_as<T, Endpoint>;

} // namespace detail

/// An enumerator's name().
template <detail::Named T>
[[nodiscard]] std::string describe(T value)
{
    return std::string{name(value)};
}

/// Prints any of these values, or an alternative of one, so that test frameworks show it.
template <detail::Printable T>
std::ostream& operator<<(std::ostream& out, const T& value)
{
    if constexpr (std::same_as<T, QpAttributes>) {
        return out << describe_fully(value);
    } else if constexpr (detail::is_alternative<T, Input>) {
        return out << describe(Input{value});
    } else if constexpr (std::is_constructible_v<wire::Body, T>) {
        return out << describe(wire::Packet{.body = value});
    } else {
        return out << describe(value);
    }
}

/// Likewise, or "none".
template <detail::Printable T>
std::ostream& operator<<(std::ostream& out, const std::optional<T>& value)
{
    return value ? out << *value : out << std::string_view{"none"};
}

// A framework finds an operator only in the value's own namespace.
// clang-format off
namespace framing { using cep::operator<<; }
namespace side_channel { using cep::operator<<; }
namespace transport { using cep::operator<<; }
namespace wire { using cep::operator<<; }
// clang-format on

} // namespace ndcm::cep
