#include <ndi/cm/connection.hpp>

#include <cep/describe.hpp>
#include <ndi/base/text.hpp>
#include <ndi/cm/explain.hpp>
#include <ndi/os/errors.hpp>

namespace ndcm::ndi::cm {

using cep::State;

namespace {

std::string summary(cep::Depths wish, cep::Depths granted)
{
    const auto text = [](std::uint32_t depth) {
        return depth >= cep::max_depth ? "max" : std::to_string(depth);
    };
    return fmt::format("established: asked {}/{}, granted {}/{}", text(wish.init_depth),
                       text(wish.resp_res), granted.init_depth, granted.resp_res);
}

Failure not_connected()
{
    return failure(Errc::not_connected, Phase::setup, "no connection has been established");
}

} // namespace

Connection::Connection(Runtime& runtime, Executor executor, const Options& options,
                       std::shared_ptr<Id> request)
    : runtime_{runtime.shared()}, executor_{std::move(executor)}, options_{options}
{
    adopt(std::move(request));
}

Connection::~Connection() // NOLINT(bugprone-exception-escape): a close reports what it meets.
{
    const Locked held{*this};
    close();
    adopt(nullptr);
    deadline_.stop();
    keepalive_.stop();
}

void Connection::lock()
{
    std::unique_lock held{*runtime_};
    if (id_) id_->read_qp_events();
    held.release();
}

// Queries

State Connection::state() const
{
    if (id_) return id_->state();
    if (closed_) return State::closed;
    return handshake_ ? State::req_pending : State::idle;
}

/// Whether it has closed in that phase, other than by our own close().
bool Connection::has_ended_in(Phase ended) const
{
    return !closed_ && state() == State::closed && phase() == ended;
}

cep::Path Connection::ends() const
{
    if (id_) return id_->ends();
    return {.local = (source_ ? source_->address() : Address{}).with_port(source_port_)};
}

cep::PeerDataAndDepths Connection::peer_data_and_depths() const
{
    return id_ ? id_->endpoint().peer_data_and_depths() : cep::PeerDataAndDepths{};
}

std::shared_ptr<verbs::SourceAddress> Connection::source() const
{
    if (id_) return id_->source();
    if (!source_) fail(Errc::wrong_state, "the adapter is not known before a bind or a connect");
    return source_;
}

// Before the handshake

void Connection::bind(const Address& local)
{
    if (state() != State::idle || id_) throw Error{wrong_state("bind")};
    if (!local.ip.is_wildcard()) {
        auto opened = runtime_->open(local, options_.fabric);
        if (qp_ && &opened->context() != &qp_->context())
            fail(Errc::bad_argument, "{} is not on the device of the attached QP", local.host());
        source_ = std::move(opened);
    }
    source_port_ = local.port;
}

void Connection::attach(std::shared_ptr<verbs::Qp> qp)
{
    check_can_attach();
    const std::shared_ptr<verbs::SourceAddress> settled = id_ ? id_->source() : source_;
    if (&qp->context().reactor() != runtime_.get() ||
        (settled && &settled->context() != &qp->context())) {
        fail(Errc::bad_argument, "the QP is on another device, fabric or context than the "
                                 "connection; make it from the connector's adapter()");
    }
    if (locked(*qp)->was_used())
        fail(Errc::wrong_state, "a QP serves one connection; make a new one");
    post_early_receives(*qp);
    early_receives_.clear();
    if (!settled) source_ = qp->source();
    qp_ = std::move(qp);
    qp_owner_ = QpOwner::caller;
}

void Connection::attach_made_by(MakeQp make)
{
    check_can_attach();
    if (id_ || source_) return attach(make(*source()));
    make_attached_qp_ = std::move(make);
    qp_owner_ = QpOwner::caller;
}

void Connection::check_can_attach() const
{
    if (closed_ || handshake_ || (id_ && state() != State::req_rcvd))
        throw Error{wrong_state("attach a QP")};
}

std::shared_ptr<verbs::Qp> Connection::qp()
{
    if (!qp_) {
        const std::shared_ptr<verbs::SourceAddress> ours = source();
        lacked_resources_ = true;
        ensure_qp(*ours);
        lacked_resources_ = false;
    }
    if (qp_owner_ == QpOwner::us) qp_owner_ = QpOwner::us_and_seen;
    early_receives_.clear();
    return qp_;
}

verbs::QpParts qp_parts(const Options& options)
{
    return {.send_depth = options.send_depth,
            .receive_depth = options.receive_depth,
            .max_buffers = options.max_buffers,
            .max_inline = options.max_inline};
}

void Connection::ensure_qp(verbs::SourceAddress& source)
{
    if (qp_ && qp_owner_ != QpOwner::us) return;
    auto made = qp_owner_ == QpOwner::caller ? make_attached_qp_(source)
                                             : source.create_qp(qp_parts(options_));
    post_early_receives(*made);
    qp_ = std::move(made);
}

error_code Connection::post_receive(std::uint64_t context, const SgeList& buffers)
{
    if (qp_ || id_ || source_) {
        try {
            return locked(*qp())->post(Receive{.context = context}, buffers);
        } catch (const Error& error) {
            failure_ = error.failure();
            return error.code();
        }
    }
    if (closed_) return Errc::wrong_state;
    if (buffers.error) return buffers.error;
    if (buffers.elements.size() > options_.max_buffers) return Errc::too_many_buffers;
    if (early_receives_.size() >= options_.receive_depth) return Errc::queue_full;
    early_receives_.emplace_back(context, buffers);
    return {};
}

/// They are kept, since each of a name's addresses gets a new QP.
void Connection::post_early_receives(verbs::Qp& qp)
{
    for (const auto& [context, buffers] : early_receives_) {
        if (const error_code error = locked(qp)->post(Receive{.context = context}, buffers))
            fail(error, "cannot post the receives that came before the QP: {}", error.message());
    }
}

QpCounters Connection::counters() const
{
    return qp_ ? locked(*qp_)->counters() : QpCounters{};
}

/// Our QP will serve no other connection, so its receives must end even if it was never moved.
void Connection::flush_own_qp()
{
    if (qp_ && qp_owner_ != QpOwner::caller) locked(*qp_)->stop();
}

// The handshake

void Connection::complete(cep::Complete call, const Pending<>& done)
{
    if (has_ended_in(Phase::complete)) return finish(done, ending());
    if (state() != State::rep_rcvd) return finish(done, wrong_state("complete"));

    begin_handshake(done);
    handle(call);
}

void Connection::accept(cep::Depths depths, cep::Bytes data, const Pending<>& done)
{
    if (has_ended_in(Phase::accept)) return finish(done, ending());
    if (state() != State::req_rcvd) return finish(done, wrong_state("accept"));

    begin_handshake(done);
    try {
        check_private_data(data, id_->endpoint().settings().max_data.reply, "reply");
        offer(cep::Accept{qp()->identity(), depths, data}, depths);
    } catch (const Error& error) {
        end_handshake(error.failure());
        // The caller may try again with shorter data, but not without a QP.
        if (!qp_ && error.code() != Errc::private_data_too_long)
            handle(cep::QpFailed{cep::RejectReason::no_resources});
    }
}

bool Connection::reject(cep::Bytes data)
{
    if (has_ended_in(phase()) && !was_established()) {
        failure_ = ending();
        return false;
    }
    if (state() != State::req_rcvd && state() != State::rep_rcvd)
        throw Error{wrong_state("reject")};

    check_private_data(data, id_->endpoint().settings().max_data.reject, "reject");
    handle(cep::Reject{data});
    if (id_->cause()) failure_ = *id_->cause();
    return !id_->cause();
}

void Connection::handle(const cep::Input& input)
{
    const std::shared_ptr<Id> id = id_; // A notice may replace it.
    id->handle(input);
}

/// Gives Connect or Accept to the id.
void Connection::offer(const cep::Input& call, cep::Depths wish)
{
    if (!id_->use(qp_)) fail(Errc::wrong_state, "the QP serves another connection; make a new one");
    wish_ = wish;
    handle(call);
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
    if (connect_ && !id_ && failure.code) trace_ending(failure); // An Id's is traced as it closes.
    connect_.reset();
    if (handshake_) finish(std::exchange(handshake_, nullptr), failure);
}

void Connection::abandon_handshake()
{
    if (!handshake_) return;
    end_handshake(cancelled());
    if (id_) handle(cep::Destroy{});
}

// Ending

void Connection::disconnect(const Pending<>& done)
{
    if (!was_established()) return finish(done, not_connected());
    if (state() == State::closed) return finish(done);

    done->on_cancel(Cancel::terminal, [this] {
        finish_disconnects(cancelled());
        handle(cep::Destroy{});
    });
    disconnects_.push_back(done);
    if (!deadline_.is_set()) deadline_.set(after(options_.disconnect_timeout));
    id_->disconnect();
}

void Connection::wait(const Pending<>& done)
{
    if (!was_established()) return finish(done, not_connected());
    waits_.add(done);
    if (state() == State::closed) finish_waits(ending());
}

void Connection::cancel()
{
    if (!waits_.empty()) {
        failure_ = cancelled();
        waits_.finish_all(cancelled());
    }
    if (!disconnects_.empty()) {
        finish_disconnects(cancelled());
        handle(cep::Destroy{});
    }
    abandon_handshake();
}

void Connection::close()
{
    closed_ = true;
    cancel();
    // The peer must not take a shortage here for the application's answer.
    if (lacked_resources_ && state() == State::req_rcvd)
        handle(cep::QpFailed{cep::RejectReason::no_resources});
    if (id_) handle(cep::Destroy{});
    flush_own_qp();
}

/// Why the id has closed.
Failure Connection::ending() const noexcept
try {
    return explain_ending(*id_, expired_after_);
} catch (const std::exception&) {
    return os::out_of_memory(phase(), "explain why the connection ended");
}

// What the id and the timers report

void Connection::adopt(std::shared_ptr<Id> id)
{
    if (id_) id_->set_owner(nullptr);
    id_ = std::move(id);
    if (id_) id_->set_owner(this);
}

/// The connection has failed, and the id is disconnecting by itself.
void Connection::on_cause()
{
    if (!was_established()) return;
    failure_ = copy_of(*id_->cause());
    if (!deadline_.is_set()) deadline_.set(after(options_.disconnect_timeout));
}

void Connection::on_notice(cep::Notice notice)
{
    switch (notice) {
    case cep::Notice::request:
    case cep::Notice::disconnect: break;
    case cep::Notice::reply:
        connect_ && connect_->request.complete ? handle(cep::Complete{}) : end_handshake();
        break;
    case cep::Notice::established: on_established(); break;
    case cep::Notice::closed: on_closed(); break;
    }
}

void Connection::on_established()
{
    const cep::Depths depths = id_->endpoint().peer_data_and_depths().depths;
    id_->trace(TraceCode::established, [&] { return summary(wish_, depths); });
    if (options_.peer_to_peer && id_->side() == cep::Side::active &&
        qp_->context().capabilities().initiator_sends_first) {
        // The acceptor may not send until something has arrived. A QP of the caller's refuses this
        // request, and is left to send for itself.
        const Opcode opcode = depths.init_depth != 0 ? Opcode::read : Opcode::write;
        static_cast<void>(
            locked(*qp_)->post(base::Request{.opcode = opcode, .internal = true}, {}));
    }
    keepalive_.set(after(options_.keepalive));
    early_receives_ = decltype(early_receives_){};
    end_handshake();
}

void Connection::keep_alive()
{
    if (state() != State::established) return;
    keepalive_.set(after(options_.keepalive));
    const Locked qp{*qp_};
    const bool must_wait = qp->context().capabilities().initiator_sends_first &&
                           id_->side() == cep::Side::passive && !qp->has_seen_data();
    if (!must_wait) qp->keep_alive();
}

void Connection::on_closed()
{
    const Failure failure = ending();
    trace_ending(failure);
    keepalive_.stop();
    flush_own_qp();
    if (connect_ && try_again(failure)) return;

    end_handshake(failure);
    const bool has_failed = id_->cause() || id_->endpoint().reject_reason();
    if (was_established() && has_failed) failure_ = copy_of(failure);
    failure.code == Errc::timed_out ? finish_disconnects(failure) : finish_disconnects({});
    finish_waits(failure);
}

void Connection::trace_ending(const Failure& ending)
{
    const bool is_orderly =
        !ending.code || ending.code == aborted() ||
        (id_ && id_->endpoint().ending() == cep::Ending::rejected && !id_->cause());
    const TraceCode if_failed =
        was_established() ? TraceCode::connection_failed : TraceCode::handshake_failed;
    runtime_->tracing().add(
        is_orderly ? TraceCode::closed : if_failed, id_ ? id_->side() : cep::Side::active, ends(),
        [&] { return ending.code ? ending.message : "disconnected"; },
        is_orderly ? error_code{} : ending.code);
}

/// Empty for no time at all, which means never.
std::optional<cep::Time> Connection::after(cep::Duration time) const
{
    const cep::Time start = runtime_->now();
    const bool comes = time > cep::Duration{} && time < cep::Time::max() - start;
    return comes ? std::optional{start + time} : std::nullopt;
}

void Connection::on_deadline()
{
    if (!id_) {
        return end_handshake(failure(Errc::timed_out, phase(),
                                     "timed out after {}: the lookup of {} has not ended; check "
                                     "the name server, or give an address",
                                     seconds(options_.timeout),
                                     quoted(std::get<std::string>(connect_->request.peer))));
    }
    if (was_established()) {
        const cep::Time due = id_->disconnect_waits_since() + options_.disconnect_timeout;
        if (due > runtime_->now()) return deadline_.set(due);
    }
    expired_after_ = was_established() ? options_.disconnect_timeout : options_.timeout;
    handle(cep::Timeout{});
}

// Finishing operations

Failure Connection::wrong_state(std::string_view call) const
{
    std::string why = fmt::format("the connection's state is {}", name(state()));
    if (handshake_) why = "a connect or an accept is in progress";
    if (state() == State::closed) why = "the connector is closed; make a new one";
    return failure(Errc::wrong_state, Phase::setup, "cannot {}: {}", call, why);
}

void Connection::finish(const Pending<>& done, const Failure& failure)
{
    if (failure.code) failure_ = copy_of(failure);
    if (failure.code) done->explain(failure);
    done->finish(failure.code);
}

void Connection::finish_disconnects(const Failure& failure)
{
    for (const Pending<>& done : disconnects_) finish(done, failure);
    disconnects_.clear();
}

/// For those who only wait, our own disconnect has succeeded even if the peer never answered.
void Connection::finish_waits(const Failure& ending)
{
    if (waits_.empty()) return;
    if (!ending.code || (phase() == Phase::disconnect && ending.code == Errc::timed_out))
        return waits_.finish_all({});
    failure_ = copy_of(ending);
    waits_.finish_all(ending);
}

} // namespace ndcm::ndi::cm
