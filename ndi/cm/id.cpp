#include <ndi/cm/id.hpp>

#include <cep/describe.hpp>
#include <ndi/os/errors.hpp>

namespace ndcm::ndi::cm {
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

std::string path_of(verbs::Qp& qp)
{
    const Locked held{qp};
    const cep::QpAttributes attributes = qp.query();
    const auto ours = static_cast<std::uint32_t>(qp.identity().qpn);
    const auto theirs = static_cast<std::uint32_t>(attributes.dest_qpn);
    if (theirs == 0) return fmt::format("path: QP {:#08x}, over TCP", ours); // As on iWARP.
    return fmt::format("path: QP {:#08x} to {:#08x}{}, MTU {}, TOS {}", ours, theirs,
                       describe(qp.gid()), to_bytes(attributes.path_mtu), attributes.traffic_class);
}

} // namespace

Id::Id(verbs::SourceAddress& source, cep::Side side, Phase phase)
    : source_{source.shared_from_this()}, side_{side}, phase_{phase}
{
    source.context().add(*this);
}

Id::~Id()
{
    if (qp_) locked(*qp_)->stop_reporting_to(qp_channel_);
}

bool Id::use(const std::shared_ptr<verbs::Qp>& qp)
{
    if (!locked(*qp)->use(qp_channel_, ends().remote)) return false;
    qp_ = qp;
    trace(TraceCode::path, [&] { return path_of(source_->info()); });
    if (runtime_.has_faults())
        trace(TraceCode::path, [] { return std::string{"faults are being injected"}; });
    return true;
}

void Id::disconnect()
{
    if (std::exchange(phase_, Phase::disconnect) != Phase::disconnect) handle(cep::Disconnect{});
}

void Id::read_qp_events()
{
    if (!qp_ || !qp_channel_.has_events) return;
    verbs::QpEvents events;
    {
        const Locked held{*qp_};
        qp_channel_.call.stop();
        qp_channel_.has_events = false;
        std::swap(events, qp_channel_.events);
    }
    const auto keep_alive = shared_from_this();
    if (events.first_data) handle(cep::FirstData{});
    if (events.drained) on_drained();

    // Once our DREQ has left, we were leaving anyway.
    if (events.cause && !cause_ && state() != cep::State::dreq_sent &&
        state() != cep::State::closed) {
        if (events.cause->code == Status::retry_exceeded) ++counters().peers_lost;
        events.cause->phase = phase_;
        set_cause(std::move(*events.cause));
    }
    if (!events.stopped) return;
    // If the peer has stopped acknowledging, or our port is down, no DREQ would be answered.
    const bool is_cut_off =
        cause_ && (cause_->code == Status::retry_exceeded || cause_->code == Errc::device_unusable);
    is_cut_off ? handle(cep::Destroy{}) : handle(cep::QpFailed{});
}

void Id::notify(cep::Notice notice)
{
    if (notice == cep::Notice::reply) phase_ = Phase::complete;
    if (notice == cep::Notice::established) {
        phase_ = Phase::connected;
        ++counters().established;
        ++counters().open_connections;
    }
    if (notice == cep::Notice::closed && was_established()) --counters().open_connections;
    if (owner_ != nullptr) owner_->on_notice(notice);
    if (notice == cep::Notice::closed) work_.reset();
}

void Id::set_cause(Failure cause)
{
    if (cause_ || state() == cep::State::closed) return;
    cause_ = std::move(cause);
    if (qp_) locked(*qp_)->explain(*cause_);
    if (owner_ != nullptr) owner_->on_cause();
}

void Id::abort(Failure cause)
{
    set_cause(std::move(cause));
    handle(cep::Destroy{});
}

void Id::on_removed(const Failure& cause)
{
    Failure ours = copy_of(cause);
    ours.phase = phase_;
    abort(std::move(ours));
}

Failure Id::lost_peer(std::string_view why) const
{
    ++counters().peers_lost;
    return failure(Status::retry_exceeded, Phase::connected, "lost {}: {}", Address{ends().remote},
                   why);
}

void Id::start_sending()
{
    if (!locked(*qp_)->is_sending()) trace(TraceCode::path, [&] { return path_of(*qp_); });
    locked(*qp_)->start_sending(endpoint().peer_data_and_depths().depths.init_depth);
}

void Id::on_moved(cep::QpState state)
{
    trace(TraceCode::qp_moved, [&] { return cep::describe(locked(*qp_)->query()); });
    if (state == cep::QpState::rts) trace(TraceCode::path, [&] { return path_of(*qp_); });
    if (state != cep::QpState::error) handle(cep::QpMoved{});
}

} // namespace ndcm::ndi::cm
