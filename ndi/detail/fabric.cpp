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

void Link::on_qp_failed()
{
    const std::optional<Qp::Fault>& fault = qp_->fault();
    if (fault && endpoint().state() == cep::State::established) {
        if (fault->status == Status::retry_exceeded)
            return lose_peer("it stopped acknowledging, so it is dead, cut off or stalled" +
                             vendor_code(*fault));
        set_cause(failure(Errc::qp_failed, Phase::connected, "the QP to {} failed: {}{}",
                          Address{ends().remote}, make_error_code(fault->status).message(),
                          vendor_code(*fault)));
    }
    handle(cep::QpFailed{});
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
    if (!cause_ && endpoint().state() != cep::State::closed) cause_ = std::move(cause);
}

void Link::abort(Failure cause)
{
    set_cause(std::move(cause));
    handle(cep::Destroy{});
}

void Link::lose_peer(std::string_view why)
{
    ++device_->nic()->counters.peers_lost;
    abort(failure(Status::retry_exceeded, Phase::connected, "lost {}: {}", Address{ends().remote},
                  why));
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
