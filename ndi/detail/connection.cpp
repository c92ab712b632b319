#include <ndi/detail/connection.hpp>

#include <cep/describe.hpp>
#include <ndi/detail/choice.hpp>
#include <ndi/detail/explain.hpp>
#include <ndi/detail/failure.hpp>

namespace ndcm::ndi::detail {

using cep::State;

namespace {

Failure cancelled(Phase phase)
{
    return failure(aborted(), phase, "cancelled or closed");
}

Failure not_connected()
{
    return failure(Errc::not_connected, Phase::setup, "no connection has been established");
}

} // namespace

Connection::Connection(Runtime& runtime, const Options& options, std::shared_ptr<Link> request)
    : runtime_{runtime}, options_{options}, deadline_{runtime, [this] { on_deadline(); }}
{
    if (!request) return;
    adopt(std::move(request));
    phase_ = Phase::accept;
}

Connection::~Connection()
{
    if (link_) link_->on_notice({});
}

// Before the handshake

void Connection::bind(const Address& source)
{
    if (closed_ || link_ || handshake_) throw Error{refusal("bind")};
    if (!source.ip.is_wildcard()) {
        auto device = open_device(runtime_, source, options_.fabric);
        if (qp_ && !device->shares_hardware_with(*qp_->device()))
            fail(Errc::bad_argument, "{} is not on the device of the attached QP", source.host());
        source_ = std::move(device);
    }
    source_port_ = source.port;
}

void Connection::attach(std::shared_ptr<Qp> qp)
{
    const bool in_time = !closed_ && !handshake_ && !(qp_ && qp_->was_used());
    if (!in_time) throw Error{refusal("attach a QP")};

    const std::shared_ptr<Device> settled = link_ ? link_->device() : source_;
    if (&qp->device()->runtime() != &runtime_ ||
        (settled && !settled->shares_hardware_with(*qp->device()))) {
        fail(Errc::bad_argument, "the QP is on another device, fabric or context than the "
                                 "connection; make it from the connector's adapter()");
    }
    if (qp->was_used()) fail(Errc::wrong_state, "a QP serves one connection; make a new one");
    if (!settled) source_ = qp->device();
    qp_ = std::move(qp);
    own_qp_ = false;
}

std::shared_ptr<Device> Connection::device() const
{
    if (link_) return link_->device();
    if (!source_) fail(Errc::wrong_state, "the adapter is not known before a bind or a connect");
    return source_;
}

std::shared_ptr<Qp> Connection::qp()
{
    if (!qp_) qp_ = device()->create_qp();
    // Whoever has seen the QP may have posted to it, so it is not ours to replace any more.
    own_qp_ = false;
    return qp_;
}

cep::Path Connection::ends() const
{
    if (link_) return link_->ends();
    return {.local = (source_ ? source_->address() : Address{}).with_port(source_port_)};
}

// The handshake

void Connection::complete(const Completion<>& done)
{
    if (state() == State::closed && phase_ == Phase::complete && !closed_)
        return finish(done, explain_ending(*link_, phase_, {}));
    if (state() != State::rep_rcvd) return finish(done, refusal("complete"));

    begin_handshake(done);
    link_->handle(cep::Complete{});
}

void Connection::accept(cep::Depths depths, cep::Bytes data, const Completion<>& done)
{
    if (state() == State::closed && phase_ == Phase::accept && !closed_)
        return finish(done, explain_ending(*link_, phase_, {}));
    if (state() != State::req_rcvd) return finish(done, refusal("accept"));

    begin_handshake(done);
    try {
        check_private_data(data, link_->endpoint().settings().max_data.reply, "reply");
        offer(cep::Accept{qp()->identity(), depths, data}, depths);
    } catch (const Error& error) {
        end_handshake(error.failure());
        // Shorter data may follow, but without a QP nothing will.
        if (!qp_ && error.code() != Errc::private_data_too_long) link_->handle(cep::Destroy{});
    }
}

void Connection::reject(cep::Bytes data)
{
    if (state() == State::closed && !was_established_ && !closed_) return;
    if (state() != State::req_rcvd && state() != State::rep_rcvd) throw Error{refusal("reject")};

    check_private_data(data, link_->endpoint().settings().max_data.reject, "reject");
    link_->handle(cep::Reject{data});
}

/// Gives Connect or Accept to the link.
void Connection::offer(const cep::Input& call, cep::Depths wish)
{
    if (qp_->was_used())
        fail(Errc::wrong_state, "the QP serves another connection; make a new one");
    wish_ = wish;
    qp_->join(link_);
    link_->use(qp_);
    std::shared_ptr
    {
        link_
    } -> handle(call);
}

void Connection::begin_handshake(const Completion<>& done)
{
    handshake_ = done;
    done->on_cancel(Cancel::terminal, [this] { abandon_handshake(); });
    start_deadline(options_.timeout);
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
    if (link_) link_->handle(cep::Destroy{});
}

// Ending

void Connection::disconnect(const Completion<>& done)
{
    if (!was_established_) return finish(done, not_connected());
    if (state() == State::closed) return finish(done);

    disconnects_.push_back(done);
    done->on_cancel(Cancel::terminal, [this] {
        finish_all(disconnects_, cancelled(phase_));
        link_->handle(cep::Destroy{});
    });
    if (std::exchange(phase_, Phase::disconnect) == Phase::disconnect) return;
    start_deadline(options_.disconnect_timeout);
    link_->handle(cep::Disconnect{});
}

void Connection::wait(const Completion<>& done)
{
    if (!was_established_) return finish(done, not_connected());
    if (state() == State::closed) return finish(done, outcome());

    waits_.push_back(done);
    done->on_cancel(Cancel::harmless, [this, weak = std::weak_ptr{done}] {
        const Completion<> cancelled_wait = weak.lock();
        std::erase(waits_, cancelled_wait);
        finish(cancelled_wait, cancelled(phase_));
    });
}

void Connection::cancel()
{
    const bool disconnecting = !disconnects_.empty();
    finish_all(waits_, cancelled(phase_));
    finish_all(disconnects_, cancelled(phase_));
    if (disconnecting) link_->handle(cep::Destroy{});
    abandon_handshake();
}

void Connection::close()
{
    closed_ = true;
    cancel();
    if (link_) link_->handle(cep::Destroy{});
}

/// How an established connection ended, for those who only watch: our own disconnect has done its
/// work even if the peer never answered.
Failure Connection::outcome() const
{
    const Failure failure = explain_ending(*link_, phase_, expired_after_);
    return phase_ == Phase::disconnect && failure.code == Errc::timed_out ? Failure{} : failure;
}

// What the link and the clock report

void Connection::adopt(std::shared_ptr<Link> link)
{
    if (link_) link_->on_notice({});
    link_ = std::move(link);
    if (link_) link_->on_notice([this](cep::Notice notice) { on_notice(notice); });
}

void Connection::on_notice(cep::Notice notice)
{
    switch (notice) {
    case cep::Notice::request: break;
    case cep::Notice::reply:
        phase_ = Phase::complete;
        if (dial_ && dial_->request.complete) {
            link_->handle(cep::Complete{});
        } else {
            end_handshake();
        }
        break;
    case cep::Notice::established:
        phase_ = Phase::connected;
        was_established_ = true;
        link_->remark([&] {
            const cep::Depths got = link_->endpoint().peer_data_and_depths().depths;
            return fmt::format("established: asked {}/{}, granted {}/{}", wish_.init_depth,
                               wish_.resp_res, got.init_depth, got.resp_res);
        });
        end_handshake();
        break;
    case cep::Notice::closed: on_closed(); break;
    }
}

void Connection::on_closed()
{
    const Failure failure = explain_ending(*link_, phase_, expired_after_);
    if (dial_ && dial_again(failure)) return;

    end_handshake(failure);
    finish_all(disconnects_, failure.code == Errc::timed_out ? failure : Failure{});
    finish_all(waits_, outcome());
}

void Connection::start_deadline(cep::Duration limit)
{
    const cep::Time start = now();
    const bool limited = limit > cep::Duration{} && limit < cep::Time::max() - start;
    deadline_.set(limited ? std::optional{start + limit} : std::nullopt);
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
    expired_after_ = was_established_ ? options_.disconnect_timeout : options_.timeout;
    std::shared_ptr
    {
        link_
    } -> handle(cep::Timeout{});
}

// Helpers

State Connection::state() const
{
    return link_ ? link_->endpoint().state() : State::idle;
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

void Connection::finish(const Completion<>& done, const Failure& failure)
{
    if (failure.code) failure_ = failure;
    done->finish(failure.code);
}

void Connection::finish_all(std::vector<Completion<>>& operations, const Failure& failure)
{
    for (const Completion<>& done : std::exchange(operations, {})) finish(done, failure);
}

} // namespace ndcm::ndi::detail
