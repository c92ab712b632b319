#include <cli/explain/message.hpp>

#include <cep/describe.hpp>

namespace ndcm::cli::explain {
namespace {

namespace wire = cep::wire;

/// Copies the fields of `body` that `other` has alike.
template <class Body>
void take_fields(Message& message, const Body& body, const Body& other)
{
    const auto alike = [](const auto& a, const auto& b) {
        return a == b ? std::optional{a} : std::nullopt;
    };
    if constexpr (requires { body.terms.qp; }) {
        message.qpn = alike(body.terms.qp.qpn, other.terms.qp.qpn);
        message.psn = alike(body.terms.qp.psn, other.terms.qp.psn);
        message.depths = alike(body.terms.depths, other.terms.depths);
        message.rnr_retry = alike(body.terms.rnr_retry, other.terms.rnr_retry);
        message.ca_guid = alike(body.ca_guid, other.ca_guid);
    }
    if constexpr (requires { body.terms.data; }) {
        const auto end = std::ranges::mismatch(body.terms.data, other.terms.data).in1;
        if (end != body.terms.data.begin()) message.data.emplace(body.terms.data.begin(), end);
    }
    if constexpr (std::same_as<Body, wire::Req>) {
        message.service_id = alike(body.service_id, other.service_id);
        message.mtu = alike(body.terms.mtu, other.terms.mtu);
        message.retry_count = alike(body.terms.retry_count, other.terms.retry_count);
        message.ack_timeout = alike(body.terms.ack_timeout, other.terms.ack_timeout);
        // Other services have no IP header, and lay out their private data their own way.
        if (message.port() && body.ip.destination == other.ip.destination) message.ip = body.ip;
        if (!message.port()) message.data.reset();
    }
    if constexpr (requires { body.subject; }) message.subject = alike(body.subject, other.subject);
    if constexpr (std::same_as<Body, wire::Rej>)
        message.reason = alike(body.terms.reason, other.terms.reason);
    if constexpr (std::same_as<Body, wire::Dreq>)
        message.qpn = alike(body.remote_qpn, other.remote_qpn);
}

} // namespace

std::optional<std::uint16_t> Message::port() const
{
    constexpr std::uint64_t any_port_space = 0xff'ffff;
    if (!service_id || (*service_id | any_port_space) != (wire::service_id(0) | any_port_space))
        return std::nullopt;
    return static_cast<std::uint16_t>(*service_id);
}

std::optional<Message> read_message(cep::Bytes head)
{
    if (head.size() < shortest_message) return std::nullopt;

    // What was cut off is read as zeros, and again as ones. A field that differs was not seen.
    wire::Mad zeros{};
    wire::Mad ones;
    ones.fill(std::byte{0xff});
    std::ranges::copy(head, zeros.begin());
    std::ranges::copy(head, ones.begin());
    std::optional<wire::Packet> packet = wire::decode(zeros);
    if (!packet) return std::nullopt;
    const wire::Body other = wire::decode(ones).value().body;

    Message message{.kind = static_cast<Kind>(packet->body.index()),
                    .tid = packet->tid,
                    .local_id = packet->local_id,
                    .remote_id = packet->remote_id,
                    .is_whole = head.size() == zeros.size()};
    std::visit(
        [&]<class Body>(Body& body) {
            take_fields(message, body, std::get<Body>(other));
            if constexpr (requires { body.terms.data; }) {
                if (!message.data) body.terms.data = {};
            }
        },
        packet->body);
    message.text = message.depths || message.reason ? cep::describe(*packet)
                                                    : std::string{cep::name(packet->body)};
    return message;
}

} // namespace ndcm::cli::explain
