#include <ndi/detail/connection.hpp>

#include <cep/describe.hpp>
#include <ndi/detail/choice.hpp>
#include <ndi/detail/explain.hpp>
#include <ndi/detail/failure.hpp>

namespace ndcm::ndi::detail {

using cep::State;

namespace {

/// It needs no memory, as a close must not fail.
Failure cancelled(Phase phase)
{
    return {aborted(), phase, "cancelled"};
}

std::string summary(cep::Depths wish, cep::Depths granted)
{
    const auto text = [](std::uint32_t depth) {
        return depth >= cep::max_depth ? "max" : std::to_string(depth);
    };
    return fmt::format("established: asked {}/{}, granted {}/{}", text(wish.init_depth),
                       text(wish.resp_res), granted.init_depth, granted.resp_res);
}

/// Empty for no time at all, which means never.
std::optional<cep::Time> after(cep::Duration time)
{
    const cep::Time start = now();
    const bool comes = time > cep::Duration{} && time < cep::Time::max() - start;
    return comes ? std::optional{start + time} : std::nullopt;
}

Failure not_connected()
{
    return failure(Errc::not_connected, Phase::setup, "no connection has been established");
}

} // namespace

Connection::Connection(Runtime& runtime, const Options& options, std::shared_ptr<Link> request)
    : runtime_{runtime},
      options_{options},
      deadline_{runtime, [this] { on_deadline(); }},
      keepalive_{runtime, [this] { keep_alive(); }}
{
    if (!request) return;
    adopt(std::move(request));
    phase_ = Phase::accept;
}

Connection::~Connection()
{
    adopt(nullptr);
}

// Before the handshake

void Connection::bind(const Address& source)
{
    if (closed_ || link_ || handshake_) throw Error{refusal("bind")};
    if (!source.ip.is_wildcard()) {
        auto device = open_device(runtime_, source, options_.fabric);
        if (qp_ && device->nic() != qp_->device()->nic())
            fail(Errc::bad_argument, "{} is not on the device of the attached QP", source.host());
        source_ = std::move(device);
    }
    source_port_ = source.port;
}

void Connection::attach(std::shared_ptr<Qp> qp)
{
    check_can_attach();

    const std::shared_ptr<Device> settled = link_ ? link_->device() : source_;
    if (&qp->device()->runtime() != &runtime_ ||
        (settled && settled->nic() != qp->device()->nic())) {
        fail(Errc::bad_argument, "the QP is on another device, fabric or context than the "
                                 "connection; make it from the connector's adapter()");
    }
    if (qp->was_used()) fail(Errc::wrong_state, "a QP serves one connection; make a new one");
    if (!settled) source_ = qp->device();
    qp_ = std::move(qp);
    qp_owner_ = QpOwner::caller;
}

void Connection::attach_made_by(std::function<std::shared_ptr<Qp>(Device&)> make)
{
    check_can_attach();
    if (link_ || source_) return attach(make(*device()));
    make_attached_qp_ = std::move(make);
    qp_owner_ = QpOwner::caller;
}

void Connection::check_can_attach() const
{
    if (closed_ || handshake_ || (link_ && state() != State::req_rcvd))
        throw Error{refusal("attach a QP")};
}

std::shared_ptr<Device> Connection::device() const
{
    if (link_) return link_->device();
    if (!source_) fail(Errc::wrong_state, "the adapter is not known before a bind or a connect");
    return source_;
}

std::shared_ptr<Qp> Connection::qp()
{
    if (!qp_) {
        const std::shared_ptr<Device> ours = device();
        lacked_resources_ = true;
        ensure_qp(*ours);
        lacked_resources_ = false;
    }
    if (qp_owner_ == QpOwner::us) qp_owner_ = QpOwner::us_and_seen;
    return qp_;
}

void Connection::ensure_qp(Device& device)
{
    if (qp_owner_ == QpOwner::us) qp_ = make_qp(device);
    if (!qp_) qp_ = make_attached_qp_(device);
}

/// Our QP will serve no other connection, so its receives must end even if it was never moved.
void Connection::flush_own_qp()
{
    if (qp_ && qp_owner_ != QpOwner::caller) qp_->stop();
}

cep::Path Connection::ends() const
{
    if (link_) return link_->ends();
    return {.local = (source_ ? source_->address() : Address{}).with_port(source_port_)};
}

// The handshake

void Connection::complete(cep::Complete call, const Pending<>& done)
{
    if (state() == State::closed && phase_ == Phase::complete && !closed_)
        return finish(done, ending());
    if (state() != State::rep_rcvd) return finish(done, refusal("complete"));

    begin_handshake(done);
    give(call);
}

void Connection::accept(cep::Depths depths, cep::Bytes data, const Pending<>& done)
{
    if (state() == State::closed && phase_ == Phase::accept && !closed_)
        return finish(done, ending());
    if (state() != State::req_rcvd) return finish(done, refusal("accept"));

    begin_handshake(done);
    try {
        check_private_data(data, link_->endpoint().settings().max_data.reply, "reply");
        offer(cep::Accept{qp()->identity(), depths, data}, depths);
    } catch (const Error& error) {
        end_handshake(error.failure());
        // Shorter data may follow, but without a QP nothing will.
        if (!qp_ && error.code() != Errc::private_data_too_long)
            give(cep::QpFailed{cep::RejectReason::no_resources});
    }
}

bool Connection::reject(cep::Bytes data)
{
    if (state() == State::closed && !was_established_ && !closed_) {
        failure_ = ending();
        return false;
    }
    if (state() != State::req_rcvd && state() != State::rep_rcvd) throw Error{refusal("reject")};

    check_private_data(data, link_->endpoint().settings().max_data.reject, "reject");
    give(cep::Reject{data});
    if (link_->cause()) failure_ = *link_->cause();
    return !link_->cause();
}

void Connection::give(const cep::Input& input)
{
    const std::shared_ptr<Link> link = link_; // A notice may replace it.
    link->handle(input);
}

/// Gives Connect or Accept to the link.
void Connection::offer(const cep::Input& call, cep::Depths wish)
{
    if (qp_->was_used())
        fail(Errc::wrong_state, "the QP serves another connection; make a new one");
    wish_ = wish;
    link_->use(qp_);
    qp_->join(link_);
    give(call);
}

void Connection::begin_handshake(const Pending<>& done)
{
    done->on_cancel(Cancel::terminal, [this] { abandon_handshake(); });
    handshake_ = done;
    deadline_.set(after(options_.timeout));
}

void Connection::end_handshake(const Failure& failure)
{
    deadline_.stop();
    dial_.reset();
    if (handshake_) finish(std::exchange(handshake_, nullptr), failure);
}

void Connection::abandon_handshake()
{
    if (!handshake_) return;
    end_handshake(cancelled(phase_));
    if (link_) give(cep::Destroy{});
}

// Ending

void Connection::disconnect(const Pending<>& done)
{
    if (!was_established_) return finish(done, not_connected());
    if (state() == State::closed) return finish(done);

    disconnects_.push_back(done);
    done->on_cancel(Cancel::terminal, [this] {
        finish_all(disconnects_, cancelled(phase_));
        give(cep::Destroy{});
    });
    if (std::exchange(phase_, Phase::disconnect) == Phase::disconnect) return;
    if (!deadline_.is_linked()) deadline_.set(after(options_.disconnect_timeout));
    give(cep::Disconnect{});
}

void Connection::wait(const Pending<>& done)
{
    if (!was_established_) return finish(done, not_connected());

    done->on_cancel(Cancel::harmless, [this, weak = std::weak_ptr{done}] {
        const Pending<> cancelled_wait = weak.lock();
        std::erase(waits_, cancelled_wait);
        finish(cancelled_wait, cancelled(phase_));
    });
    waits_.push_back(done);
    if (state() == State::closed) finish_waits(ending());
}

void Connection::cancel()
{
    const bool disconnecting = !disconnects_.empty();
    finish_all(waits_, cancelled(phase_));
    finish_all(disconnects_, cancelled(phase_));
    if (disconnecting) give(cep::Destroy{});
    abandon_handshake();
}

void Connection::close()
{
    closed_ = true;
    cancel();
    // The peer must not take a shortage here for the application's answer.
    if (lacked_resources_ && state() == State::req_rcvd)
        give(cep::QpFailed{cep::RejectReason::no_resources});
    if (link_) give(cep::Destroy{});
    flush_own_qp();
}

/// Why the link has closed.
Failure Connection::ending() const noexcept
try {
    return explain_ending(*link_, phase_, expired_after_);
} catch (const std::exception&) {
    return out_of_memory(phase_, "explain why the connection ended");
}

/// For those who only watch, our own disconnect has done its work even if the peer never answered.
void Connection::finish_waits(const Failure& ending)
{
    const bool is_orderly = phase_ == Phase::disconnect && ending.code == Errc::timed_out;
    is_orderly ? finish_all(waits_) : finish_all(waits_, ending);
}

// What the link and the clock report

void Connection::adopt(std::shared_ptr<Link> link)
{
    if (link_) link_->on_notice({});
    if (link_) link_->on_cause({});
    link_ = std::move(link);
    if (link_) link_->on_notice([this](cep::Notice notice) { on_notice(notice); });
    if (link_) link_->on_cause([this] { on_cause(); });
}

/// The connection has failed, and the link is disconnecting by itself.
void Connection::on_cause()
{
    if (!was_established_) return;
    failure_ = copy_of(*link_->cause());
    if (!deadline_.is_linked()) deadline_.set(after(options_.disconnect_timeout));
}

void Connection::on_notice(cep::Notice notice)
{
    switch (notice) {
    case cep::Notice::request: break;
    case cep::Notice::reply:
        phase_ = Phase::complete;
        if (dial_ && dial_->request.complete) {
            give(cep::Complete{});
        } else {
            end_handshake();
        }
        break;
    case cep::Notice::established: on_established(); break;
    case cep::Notice::closed: on_closed(); break;
    }
}

void Connection::on_established()
{
    phase_ = Phase::connected;
    was_established_ = true;
    link_->remark([&] { return summary(wish_, link_->endpoint().peer_data_and_depths().depths); });
    if (options_.peer_to_peer && link_->side() == cep::Side::active) send_first_message();
    keepalive_.set(after(options_.keepalive));
    end_handshake();
}

/// Where the acceptor may not send before it has heard from us, it hears from us now.
void Connection::send_first_message()
{
    if (!link_->device()->nic()->capabilities().initiator_sends_first) return;
    const bool may_read = link_->endpoint().peer_data_and_depths().depths.init_depth != 0;
    // A QP of the caller's refuses, and is left to send for itself.
    static_cast<void>(qp_->post(
        detail::Request{.opcode = may_read ? Opcode::read : Opcode::write, .internal = true}, {}));
}

void Connection::keep_alive()
{
    if (state() != State::established) return;
    keepalive_.set(after(options_.keepalive));
    const bool must_wait = link_->device()->nic()->capabilities().initiator_sends_first &&
                           link_->side() == cep::Side::passive && !qp_->has_seen_data();
    if (!must_wait) qp_->keep_alive();
}

void Connection::on_closed()
{
    const Failure failure = ending();
    if (failure.code) link_->remark([&] { return failure.message; });
    keepalive_.stop();
    flush_own_qp();
    if (dial_ && dial_again(failure)) return;

    end_handshake(failure);
    const bool has_failed = link_->cause() || link_->endpoint().reject_reason();
    if (was_established_ && has_failed) failure_ = copy_of(failure);
    failure.code == Errc::timed_out ? finish_all(disconnects_, failure) : finish_all(disconnects_);
    finish_waits(failure);
}

void Connection::on_deadline()
{
    if (!link_) {
        end_handshake(detail::failure(Errc::timed_out, phase_,
                                      "timed out after {}: the lookup of {} has not ended; check "
                                      "the name server, or give an address",
                                      seconds(options_.timeout),
                                      quoted(std::get<std::string>(dial_->request.peer))));
        return;
    }
    if (was_established_) {
        const cep::Time due = link_->disconnect_waits_since() + options_.disconnect_timeout;
        if (due > now()) return deadline_.set(due);
    }
    expired_after_ = was_established_ ? options_.disconnect_timeout : options_.timeout;
    give(cep::Timeout{});
}

// Helpers

State Connection::state() const
{
    if (link_) return link_->endpoint().state();
    if (closed_) return State::closed;
    return handshake_ ? State::req_pending : State::idle;
}

Failure Connection::refusal(std::string_view call) const
{
    const bool over = closed_ || state() == State::closed;
    return detail::failure(Errc::wrong_state, Phase::setup, "cannot {}: {}", call,
                           over ? "the connector is closed; make a new one"
                           : handshake_
                               ? "a connect or an accept is in progress"
                               : fmt::format("the connection's state is {}", name(state())));
}

void Connection::finish(const Pending<>& done, const Failure& failure)
{
    if (failure.code) failure_ = copy_of(failure);
    if (failure.code) done->explain(failure);
    done->finish(failure.code);
}

void Connection::finish_all(std::vector<Pending<>>& operations, const Failure& failure)
{
    for (const Pending<>& done : std::exchange(operations, {})) finish(done, failure);
}

} // namespace ndcm::ndi::detail
