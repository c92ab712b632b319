// The part of describe.hpp that spells out a value for a failed test, member by member.
#include <cep/describe.hpp>

#include <cep/detail/overloaded.hpp>
#include <cep/detail/text.hpp>

#include <algorithm>
#include <utility>

namespace ndcm::cep {
namespace {

using detail::hex;
using std::to_string;

template <class Number>
std::string in_hex(Number number, unsigned digits)
{
    return "0x" + hex(static_cast<std::uint64_t>(number), digits);
}

std::string in_microseconds(Duration time)
{
    return to_string(std::chrono::duration_cast<std::chrono::microseconds>(time).count()) + " us";
}

template <class Code>
std::string coded_time(Code code)
{
    return in_microseconds(to_duration(code)) + " (code " + to_string(static_cast<unsigned>(code)) +
           ")";
}

/// "name {a 1, b 2}", from pairs of a member's name and its value.
class Members {
public:
    explicit Members(std::string_view name) : text_{name} {}

    template <class T>
    Members& add(std::string_view name, const T& value)
    {
        text_.append(std::exchange(separator_, ", ")).append(name).append(name.empty() ? "" : " ");
        if constexpr (std::same_as<T, bool>) {
            text_ += value ? "true" : "false";
        } else if constexpr (std::integral<T>) {
            text_ += to_string(value);
        } else if constexpr (std::same_as<T, Bytes>) {
            text_ += quote(value);
        } else if constexpr (std::same_as<T, Duration>) {
            text_ += in_microseconds(value);
        } else if constexpr (std::same_as<T, std::string>) {
            text_ += value;
        } else {
            text_ += describe(value);
        }
        return *this;
    }

    template <class T>
    Members& add(std::string_view name, const std::optional<T>& value)
    {
        return value ? add(name, *value) : *this;
    }

    [[nodiscard]] std::string text() const { return text_ + (*separator_ == ',' ? "}" : ""); }

private:
    std::string text_;
    const char* separator_ = " {";
};

std::string offer(std::string_view name, const auto& call)
{
    return Members{name}.add("", call.qp).add("", call.depths).add("data", call.data).text();
}

} // namespace

// Numbers and addresses

// clang-format off
std::string describe(Qpn qpn) { return in_hex(qpn, 6); }
std::string describe(Psn psn) { return in_hex(psn, 6); }
std::string describe(Guid guid) { return in_hex(guid, 16); }
std::string describe(CommId id) { return in_hex(id, 8); }
std::string describe(RemoteKey key) { return in_hex(key, 8); }
std::string describe(TimeoutCode code) { return coded_time(code); }
std::string describe(RnrTimer timer) { return coded_time(timer); }
std::string describe(Errc errc) { return make_error_code(errc).message(); }
// clang-format on

std::string describe(Mtu mtu)
{
    if (mtu >= Mtu::b256 && mtu <= Mtu::b4096) return to_string(to_bytes(mtu));
    return "no MTU (code " + to_string(static_cast<unsigned>(mtu)) + ")";
}

std::string describe(const RemoteAddress& remote)
{
    return in_hex(remote.address, 16) + " with key " + describe(remote.key);
}

/// As RFC 5952 has it.
std::string describe(const IpAddress& ip)
{
    std::string text;
    if (ip.is_v4()) {
        for (const std::uint8_t byte : ip.on_wire()) text += to_string(byte) + '.';
        return text.substr(0, text.size() - 1);
    }
    for (std::size_t i = 0; i < ip.bytes.size(); i += 2) {
        const std::string group = hex(ip.bytes[i] * 256U + ip.bytes[i + 1], 4);
        text += ':' + group.substr(std::min<std::size_t>(group.find_first_not_of('0'), 3));
    }
    text += ':';
    for (std::string_view zeros = ":0:0:0:0:0:0:0:0:"; zeros.size() >= 5; zeros.remove_suffix(2)) {
        const std::size_t at = text.find(zeros);
        if (at == std::string::npos) continue;
        text.replace(at, zeros.size(), "::");
        break;
    }
    if (!text.ends_with("::")) text.pop_back();
    return text.starts_with("::") ? text : text.substr(1);
}

std::string describe(const Address& address)
{
    std::string host = describe(address.ip);
    if (address.scope != 0 && address.scope != Address::ipv6_only)
        host += '%' + to_string(address.scope);
    return (address.ip.is_v4() ? host : '[' + host + ']') + ':' + to_string(address.port);
}

std::string describe(const Path& path)
{
    return describe(path.local) + " to " + describe(path.remote);
}

// What an Endpoint is made with, and holds

std::string describe(const LocalQp& qp)
{
    return Members{"QP"}.add("qpn", qp.qpn).add("psn", qp.psn).add("srq", qp.srq).text();
}

std::string describe(const PrivateData& data)
{
    return quote(data.bytes());
}

std::string describe(const PeerDataAndDepths& peer)
{
    return describe(peer.data) + ", " + describe(peer.depths);
}

std::string describe(const DataLimits& limits)
{
    return Members{"DataLimits"}
        .add("request", limits.request)
        .add("reply", limits.reply)
        .add("reject", limits.reject)
        .text();
}

std::string describe(const Settings& settings)
{
    return Members{"Settings"}
               .add("handshake", settings.handshake)
               .add("at most", settings.max_depths)
               .add("", settings.max_data)
               .add("mtu", settings.mtu)
               .add("traffic_class", settings.traffic_class)
               .add("ack_timeout", settings.ack_timeout)
               .add("retry_count", settings.retry_count)
               .add("rnr_retry", settings.rnr_retry)
               .add("min_rnr_timer", settings.min_rnr_timer)
               .text() +
           (settings.as_linux ? " as Linux" : "");
}

std::string describe(const Timing& timing)
{
    return Members{"Timing"}
        .add("first_retry", timing.first_retry)
        .add("response_timeout", timing.response_timeout)
        .add("max_retries", timing.max_retries)
        .add("answer_timeout", timing.answer_timeout)
        .text();
}

std::string describe_fully(const QpAttributes& qp)
{
    return Members{name(qp.state)}
        .add("remote_write", qp.remote_write)
        .add("remote_read", qp.remote_read)
        .add("remote_atomic", qp.remote_atomic)
        .add("dest_qpn", qp.dest_qpn)
        .add("rq_psn", qp.rq_psn)
        .add("path_mtu", qp.path_mtu)
        .add("traffic_class", qp.traffic_class)
        .add("max_dest_rd_atomic", qp.max_dest_rd_atomic)
        .add("min_rnr_timer", qp.min_rnr_timer)
        .add("sq_psn", qp.sq_psn)
        .add("max_rd_atomic", qp.max_rd_atomic)
        .add("timeout", qp.timeout)
        .add("retry_cnt", qp.retry_cnt)
        .add("rnr_retry", qp.rnr_retry)
        .text();
}

std::string describe(const EndpointState& endpoint)
{
    return Members{name(endpoint.state())}
        .add("ending", endpoint.ending())
        .add("reject_reason", endpoint.reject_reason())
        .add("peer's data", endpoint.peer_data_and_depths())
        .text();
}

// Its inputs and actions

std::string describe(const Input& input)
{
    return std::visit(
        detail::Overloaded{
            [](const Connect& call) { return offer("Connect", call); },
            [](const Accept& call) { return offer("Accept", call); },
            [](const Complete& call) {
                return Members{"Complete"}.add("init_depth", call.init_depth).text();
            },
            [](const Reject& call) { return Members{"Reject"}.add("data", call.data).text(); },
            [](const Disconnect&) { return std::string{"Disconnect"}; },
            [](const Destroy&) { return std::string{"Destroy"}; },
            [](const Timeout&) { return std::string{"Timeout"}; },
            [](const FirstData&) { return std::string{"FirstData"}; },
            [](const QpMoved&) { return std::string{"QpMoved"}; },
            [](const QpFailed& report) {
                return Members{"QpFailed"}.add("", report.reason).text();
            },
            [](const auto& message) { return describe(Message{message}); },
        },
        input);
}

std::string describe(const Actions& actions)
{
    Members members{"Actions"};
    if (actions.error) members.add("error", actions.error.message());
    members.add("", actions.move_qp).add("send", actions.send);
    for (const Notice notice : actions.tell) members.add("tell", notice);
    return members.text();
}

// A Manager's

std::string describe(const Event& event)
{
    return std::visit(
        detail::Overloaded{
            [](const RequestWaiting& waiting) {
                return Members{"RequestWaiting"}.add("listener", waiting.listener).text();
            },
            [](const MoveQp& move) {
                return Members{"MoveQp"}
                    .add("endpoint", move.endpoint)
                    .add("", describe_fully(move.attributes))
                    .text();
            },
            [](const Told& told) {
                return Members{"Told"}.add("endpoint", told.endpoint).add("", told.notice).text();
            },
        },
        event);
}

std::string describe(const Datagram& datagram)
{
    return Members{"Datagram"}
        .add("endpoint", datagram.endpoint)
        .add("", datagram.path)
        .add("", wire::decode(datagram.mad))
        .text();
}

std::string describe(const Manager::Refusal& refusal)
{
    return Members{"Refusal"}
        .add("", refusal.ends)
        .add("", refusal.reason)
        .add("mtu", refusal.mtu)
        .text();
}

std::string describe(const RejectCounts& counts)
{
    Members members{"RejectCounts"};
    for (std::size_t reason = 0; reason < counts.by_number.size(); ++reason) {
        if (counts.by_number[reason] != 0)
            members.add("reason " + to_string(reason) + ':', counts.by_number[reason]);
    }
    return members.text();
}

std::string describe(const Counters& counters)
{
    return Members{"Counters"}
        .add("received", counters.received)
        .add("malformed", counters.malformed)
        .add("unmatched", counters.unmatched)
        .add("backlog_full", counters.backlog_full)
        .add("duplicates", counters.duplicates)
        .add("refused", counters.refused)
        .add("sent", counters.sent)
        .add("retries", counters.retries)
        .add("paced", counters.paced)
        .add("queue_full", counters.queue_full)
        .add("timeouts", counters.timeouts)
        .add("half_open_evicted", counters.half_open_evicted)
        .add("timewait_evicted", counters.timewait_evicted)
        .add("sent", counters.rejects_sent)
        .add("received", counters.rejects_received)
        .text();
}

// What carries the messages

std::string describe(const Rung& rung)
{
    return describe(rung.side) + (rung.kind == Rung::Kind::message ? " sends " : ": ") +
           quote(bytes_of(rung.text));
}

std::string describe(const wire::IpHeader& header)
{
    return Members{"IpHeader"}
        .add("version", header.version)
        .add("ip_version", header.ip_version)
        .add("source", Address{header.source, header.source_port})
        .add("destination", header.destination)
        .text();
}

std::string describe(const side_channel::Port& port)
{
    return Members{"Port"}.add("gid", port.gid).add("lid", port.lid).text();
}

std::string describe(const side_channel::Contents& contents)
{
    return describe(contents.message) + " from " + describe(contents.sender);
}

std::string describe(const transport::Packet& packet)
{
    Members members{name(packet.kind)};
    members.add("dest_qpn", packet.dest_qpn).add("psn", packet.psn);
    if (packet.is_response()) members.add("", packet.syndrome);
    return members.add("payload bytes", packet.payload.size()).text();
}

std::string describe(const transport::Headers& headers)
{
    return Members{"Headers"}.add("", headers.packet).add("overhead", headers.overhead).text();
}

std::string describe(const framing::Route& route)
{
    const auto mac = [](const framing::Mac& bytes) {
        std::string text;
        for (const std::uint8_t byte : bytes) text += ':' + hex(byte, 2);
        return text.substr(1);
    };
    return Members{describe(Path{route.source, route.destination})}
        .add("source_mac", mac(route.source_mac))
        .add("destination_mac", mac(route.destination_mac))
        .add("vlan", route.vlan)
        .add("traffic_class", route.traffic_class)
        .text();
}

std::string describe(const framing::Frame& frame)
{
    return Members{name(frame.protocol)}.add("", frame.route).add("bytes", frame.size).text();
}

} // namespace ndcm::cep
