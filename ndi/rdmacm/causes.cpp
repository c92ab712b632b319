#include <ndi/rdmacm/causes.hpp>

#include <ndi/os/errors.hpp>

namespace ndcm::ndi::rdmacm {

namespace {

/// iWARP has no reject reasons, so we give the likeliest.
Failure refused_by(const Address& peer, Errc code, std::string_view how, std::string_view why)
{
    const auto reason = code == Errc::no_listener ? cep::RejectReason::invalid_service_id
                                                  : cep::RejectReason::consumer;
    return {code, Phase::reply, fmt::format("{} by {}: {} does not say which", how, peer, why),
            reason};
}

bool is_routing_error(int error)
{
    return error == ENETUNREACH || error == EHOSTUNREACH || error == ENETDOWN || error == EHOSTDOWN;
}

} // namespace

Failure why_unresolved(Phase phase, const Address& peer, int error)
{
    if (os::is_shortage(error) || error == EACCES)
        return why_call_failed(phase, "find the way to " + peer.to_string(), error);
    if (is_routing_error(error)) return os::unreachable(phase, peer, error);

    const auto because = [&](std::string_view why) {
        return failure(Errc::unreachable, phase, "cannot reach {}: {}", peer, why);
    };
    if (error == ETIMEDOUT && phase == Phase::address) {
        return because("neither it nor a router to it answers on the link; check that it is up, "
                       "and see `ip neighbour`");
    }
    if (error == ETIMEDOUT) return because("the subnet manager does not answer; see `sminfo`");
    if (error == ENODEV) {
        return because("the route to it does not leave by the RDMA device of our address; see "
                       "`ip route get` and `rdma link`");
    }
    return because(fmt::format("the kernel found no {} ({}), and does not say why",
                               phase == Phase::address ? "link address" : "path",
                               from_errno(error).message()));
}

Failure why_no_iwarp_reply(const Address& peer, int error)
{
    constexpr Phase phase = Phase::reply;
    if (error == ECONNRESET || error == ECONNREFUSED)
        return refused_by(peer, Errc::rejected, "rejected",
                          "its application refused, or it closed the TCP connection; iWARP");
    if (error == ETIMEDOUT) {
        return failure(Errc::timed_out, phase,
                       "timed out: no reply from {} within the iWARP driver's own limit, which no "
                       "option raises; check that it is up and accepts sooner",
                       peer);
    }
    if (os::is_shortage(error))
        return why_call_failed(phase, "connect to " + peer.to_string(), error);
    if (is_routing_error(error)) return os::unreachable(phase, peer, error);
    return failure(Errc::unreachable, phase,
                   "the iWARP handshake with {} failed ({}), and the driver does not say why; "
                   "check that the port is an iWARP listener's and no other TCP server's",
                   peer, from_errno(error).message());
}

Failure reset_by(const Address& peer)
{
    return refused_by(
        peer, Errc::no_listener, "reset",
        "nobody listens on that port, or its listener closed before it answered; the iWARP driver");
}

Failure reset_or_rejected_by(const Address& peer)
{
    return refused_by(peer, Errc::rejected, "rejected",
                      "nobody listens on that port, or its application refused; the iWARP driver");
}

Failure address_moved(Phase phase, const Address& local)
{
    return failure(Errc::address_moved, phase,
                   "our address {} has moved to another port, as when a bond fails over; open the "
                   "adapter anew, and connect again",
                   local.host());
}

Failure why_not_moved(Phase phase, const Address& peer, std::string_view state, int error)
{
    // On RoCE the move to RTR looks up the peer's link address once more.
    if (error == ETIMEDOUT || is_routing_error(error)) {
        Failure result = why_unresolved(Phase::address, peer, error);
        result.phase = phase;
        return result;
    }
    return failure(Errc::qp_failed, phase, "cannot move the QP to {}: {}{}", state,
                   from_errno(error).message(),
                   error == EINVAL ? "; the device does not say which attribute it refuses" : "");
}

Failure why_call_failed(Phase phase, std::string_view action, int error)
{
    // ucma_get_ctx() of Linux's ucma.c gives this once the id's device has gone.
    if (error == ENXIO)
        return failure(Errc::device_removed, phase, "cannot {}: device removed", action);

    Failure result = os::system_failure(phase, action, error);
    if (error == EACCES) {
        result.message += "; Linux takes no call on an RDMA channel once the process has changed "
                          "its user or capabilities, so change them first";
    }
    return result;
}

Failure port_is_down(Phase phase, std::string_view device, unsigned port)
{
    return failure(Errc::device_unusable, phase,
                   "the RDMA device {} is present but its port {} is down; check the cable, "
                   "`ip link` and `rdma link`",
                   device, port);
}

} // namespace ndcm::ndi::rdmacm
