#include <ndi/cm/explain.hpp>

#include <cep/describe.hpp>
#include <ndi/base/text.hpp>
#include <ndi/os/errors.hpp>

namespace ndcm::ndi::cm {
namespace {

using cep::RejectReason;

constexpr std::string_view statement_start = "ndcm: ";
constexpr std::string_view number_start = "(reason ";

/// The reason in a reject's `data`, if that is a text from state_reason().
std::optional<cep::RejectReason> stated_reason(const cep::PrivateData& data)
{
    const std::string_view text = data.text();
    const std::size_t at = text.rfind(number_start);
    if (!text.starts_with(statement_start) || at == std::string_view::npos) return std::nullopt;

    // A driver may add bytes of its own.
    const std::string_view rest = text.substr(at + number_start.size());
    const auto number = to_number<std::uint16_t>(rest.substr(0, rest.find(')')));
    return number ? std::optional{RejectReason{*number}} : std::nullopt;
}

/// An established connection keeps the data of its request or reply.
cep::PrivateData reject_data(const Id& id)
{
    if (id.phase() == Phase::connected) return {};
    return id.endpoint().peer_data_and_depths().data;
}

std::string advice_for(RejectReason reason, const Id& id)
{
    const Fabric fabric = id.source()->fabric();
    if (reason == RejectReason::invalid_service_id)
        return fmt::format("; check the port, and that the server runs on the {} fabric",
                           name(fabric));
    if (reason == RejectReason::invalid_mtu) {
        return fabric == Fabric::roce ? "; lower ours with the mtu option"
                                      : "; lower our interface's MTU to the peer's";
    }
    // Private data comes only from an application.
    const cep::PrivateData data = reject_data(id);
    if (reason == RejectReason::consumer &&
        std::ranges::count(data.bytes(), std::byte{}) == std::ssize(data.bytes()))
        return "; the cause is not known: its program refused, closed, or ran out of something";
    if (reason == RejectReason::invalid_gid) return "; NAT between the hosts is the usual cause";
    if (reason == RejectReason::stale_connection) return "; that one is ending, so try again";
    if (reason == RejectReason::insufficient_resp_res) return "; lower our init_depth";
    return {};
}

Failure rejection(const Id& id, Phase phase, RejectReason reason)
{
    if (reason == RejectReason::consumer) reason = stated_reason(reject_data(id)).value_or(reason);

    const Address peer = id.ends().remote;
    Failure result = failure(Errc::rejected, phase, "rejected by {}: {}{}", peer, describe(reason),
                             advice_for(reason, id));
    if (reason == RejectReason::invalid_service_id) result.code = Errc::no_listener;
    if (reason == RejectReason::timeout || reason == RejectReason::invalid_comm_id)
        result.code = Errc::peer_gave_up;
    result.reason = reason;
    return result;
}

Failure timeout(const Id& id, Phase phase, std::optional<cep::Duration> deadline)
{
    const Address peer = id.ends().remote;
    const std::string when = deadline ? "timed out after " + seconds(*deadline)
                                      : std::string{"timed out with every retry used"};
    if (phase == Phase::disconnect) {
        return failure(
            Errc::timed_out, phase,
            "{}: {} did not answer the disconnect; the connection is closed all the same", when,
            peer);
    }
    if (phase == Phase::accept || phase == Phase::complete)
        return failure(Errc::timed_out, phase, "{}: the handshake with {} was not finished", when,
                       peer);
    if (id.has_heard_peer()) {
        return failure(
            Errc::timed_out, phase,
            "{}: no reply from {}, which has the request but has not accepted it; it may "
            "be slow, or have a full backlog",
            when, peer);
    }
    if (Runtime::of(id.source()->context()).has_faults()) {
        return failure(Errc::timed_out, phase, "{}: no reply from {}; faults are being injected",
                       when, peer);
    }
    return failure(
        Errc::timed_out, phase,
        "{}: no reply from {}; the cause is not known: check that it is up and accepting, that no "
        "firewall drops {}, and that both sides use the same fabric",
        when, peer, id.endpoint().settings().handshake == cep::Handshake::iwarp ? "TCP" : "UDP");
}

} // namespace

Failure explain_ending(const Id& id, std::optional<cep::Duration> deadline)
{
    if (id.cause()) return *id.cause();

    const Phase phase = id.phase();
    const cep::EndpointState& endpoint = id.endpoint();
    const Address peer = id.ends().remote;
    switch (endpoint.ending()) {
    case cep::Ending::none:
    case cep::Ending::disconnected: break;
    case cep::Ending::peer_disconnected:
        if (phase != Phase::complete) break;
        return failure(Errc::peer_gave_up, phase, "{} disconnected before we completed", peer);
    case cep::Ending::peer_rejected: return rejection(id, phase, *endpoint.reject_reason());
    case cep::Ending::timed_out: return timeout(id, phase, deadline);
    case cep::Ending::reply_too_greedy:
        return failure(Errc::depth_mismatch, phase,
                       "we rejected the reply of {}: it would have {} reads in flight, and we can "
                       "serve {}; lower its init_depth",
                       peer, endpoint.peer_wish().init_depth,
                       endpoint.settings().max_depths.resp_res);
    case cep::Ending::qp_failed:
        return failure(Errc::qp_failed, phase, "the QP to {} has stopped, and cannot be used",
                       peer);
    case cep::Ending::mtu_too_large:
    case cep::Ending::rejected: return failure(Errc::wrong_state, phase, "we rejected {}", peer);
    case cep::Ending::destroyed: return {aborted(), phase, "closed"};
    }
    return {};
}

void check_private_data(cep::Bytes data, std::size_t limit, std::string_view message)
{
    if (data.size() <= limit) return;
    fail(Errc::private_data_too_long,
         "{} bytes of private data are too many: a {} carries at most {}; send the rest once "
         "connected",
         data.size(), message, limit);
}

std::string seconds(cep::Duration duration)
{
    return fmt::format("{:g} s", std::chrono::duration<double>{duration}.count());
}

cep::PrivateData state_reason(cep::RejectReason reason) noexcept
try {
    return cep::PrivateData{cep::bytes_of(std::string{statement_start} + cep::describe(reason))};
} catch (const std::exception&) {
    return cep::PrivateData{cep::bytes_of("ndcm: it is out of memory (reason 3)")};
}

} // namespace ndcm::ndi::cm
