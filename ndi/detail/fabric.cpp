#include <ndi/detail/fabric.hpp>

#include <cep/describe.hpp>
#include <ndi/detail/failure.hpp>

namespace ndcm::ndi::detail {
namespace {

/// With a comma before it, if there is anything to say.
std::string describe(const Gid& gid)
{
    if (gid.index) return fmt::format(", GID {} ({})", *gid.index, gid.type);
    return gid.type.empty() ? "" : ", " + gid.type;
}

std::string path_of(const AdapterInfo& info)
{
    const std::string device =
        info.device.empty() ? "user space" : fmt::format("{} port {}", info.device, info.port);
    return fmt::format("path: {}, {} on {}{}", device, info.port_state, info.interface,
                       describe(info.gid));
}

std::string path_of(const Qp& qp)
{
    const cep::QpAttributes attributes = qp.query();
    const auto ours = static_cast<std::uint32_t>(qp.identity().qpn);
    const auto theirs = static_cast<std::uint32_t>(attributes.dest_qpn);
    if (theirs == 0) return fmt::format("path: QP {:#08x}, over TCP", ours); // As on iWARP.
    return fmt::format("path: QP {:#08x} to {:#08x}{}, MTU {}, TOS {}", ours, theirs,
                       describe(qp.gid()), to_bytes(attributes.path_mtu), attributes.traffic_class);
}

std::string vendor_code(const Qp::Fault& fault)
{
    return fault.vendor_error == 0 ? "" : fmt::format(" (vendor code {:#x})", fault.vendor_error);
}

} // namespace

Link::Link(std::shared_ptr<Device> device, cep::Side side)
    : runtime_{device->runtime()}, device_{std::move(device)}, side_{side}, hold_{runtime_}
{}

void Link::use(std::shared_ptr<Qp> qp)
{
    qp_ = std::move(qp);
    remark([&] { return path_of(device_->info()); });
    if (runtime_.has_faults()) remark([] { return std::string{"faults are being injected"}; });
}

Failure Link::qp_failure(std::string_view given) const
{
    const Address peer = ends().remote;
    const auto failed = [&](std::string_view why) {
        return failure(Errc::qp_failed, Phase::connected, "the QP to {} failed: {}", peer, why);
    };
    if (!given.empty()) return failed(given);
    if (!qp_->fault()) return failed("the device stopped it, and the cause is not known");

    const Qp::Fault& fault = *qp_->fault();
    const std::string code = vendor_code(fault);
    if (fault.status == Status::retry_exceeded)
        return lost_peer("it stopped acknowledging" + code + why_silent());
    if (fault.status == Status::local_access) {
        return failed("access violation: the peer used a key, range or right that it was not "
                      "given" +
                      code);
    }
    if (fault.status == Status::remote_invalid_request && !fault.of_own_request)
        return failed("the peer sent a request that is malformed, or that we do not serve" + code);
    return failed(make_error_code(fault.status).message() + code);
}

std::string Link::why_silent() const
{
    return "; the cause is not known: it may be dead, cut off or stalled";
}

void Link::explain_qp_failure(std::string_view why) noexcept
try {
    if (!cause_ && endpoint().state() == cep::State::established) set_cause(qp_failure(why));
} catch (const std::exception&) {
    release_reserve(); // The Ending still says that the QP failed.
}

void Link::on_qp_failed()
{
    explain_qp_failure();
    // A peer that has stopped acknowledging will not answer a DREQ either.
    const bool peer_is_lost = cause_ && cause_->code == Status::retry_exceeded;
    peer_is_lost ? handle(cep::Destroy{}) : handle(cep::QpFailed{});
}

void Link::trace(cep::Rung rung, bool received) const
{
    const cep::Path path = ends();
    runtime_.tracer()({std::move(rung), received, path.local, path.remote});
}

void Link::tell(cep::Notice notice)
{
    if (notice == cep::Notice::established) ++device_->nic()->counters.established;
    if (on_notice_) std::function{on_notice_}(notice);
    if (notice == cep::Notice::closed) hold_.reset();
}

void Link::set_cause(Failure cause)
{
    if (cause_ || endpoint().state() == cep::State::closed) return;
    cause_ = std::move(cause);
    if (on_cause_) on_cause_();
}

void Link::abort(Failure cause)
{
    set_cause(std::move(cause));
    handle(cep::Destroy{});
}

Failure Link::lost_peer(std::string_view why) const
{
    ++device_->nic()->counters.peers_lost;
    return failure(Status::retry_exceeded, Phase::connected, "lost {}: {}", Address{ends().remote},
                   why);
}

void Link::start_qp()
{
    if (!qp_->is_started()) remark([&] { return path_of(*qp_); });
    qp_->start(endpoint().peer_data_and_depths().depths.init_depth);
}

void Link::on_moved(cep::QpState state)
{
    remark([&] { return cep::describe(qp_->query()); });
    if (state == cep::QpState::rts) start_qp();
    if (state != cep::QpState::error) handle(cep::QpMoved{});
}

} // namespace ndcm::ndi::detail
