#include <ioctl/objects/connector.hpp>

namespace ndcm::ioctl {

using enum Connector::State;

namespace {

void check_private_data(std::size_t size, std::size_t limit)
{
    if (size <= limit) return;
    fail(NDCM_STATUS_INVALID_BUFFER_SIZE, std::to_string(size) +
                                              " bytes of private data are too many: the limit is " +
                                              std::to_string(limit));
}

const char* name(Connector::State state)
{
    switch (state) {
    case idle: return "not bound";
    case bound: return "not connected";
    case connecting: return "waiting for a reply";
    case replied: return "holding a reply";
    case completing: return "completing";
    case waiting: return "waiting for a request";
    case requested: return "holding a request";
    case accepting: return "accepting";
    case connected: return "connected";
    case closing: return "disconnecting";
    case closed: break;
    }
    return "closed";
}

/// False if the attempt has ended, or the QP serves another.
bool try_attach(ndi::Connector& attempt, Qp& qp)
{
    try {
        attempt.attach(qp.queue());
        return true;
    } catch (const ndi::Error& error) {
        if (error.code() != ndi::Errc::wrong_state) throw;
        return false;
    }
}

/// `attempt` is fresh.
void attach(ndi::Connector& attempt, Qp& qp)
{
    require(try_attach(attempt, qp), NDCM_STATUS_CONNECTION_ACTIVE,
            "the QP has been used, or is in use; make a new one");
}

/// For right after async_accept(), within which ndi sends the REP. A closed attempt has either
/// failed before that, or been answered already: by a REJ, or by an RTU and a DREQ.
bool has_sent_reply(const ndi::Connector& attempt)
{
    const cep::State state = attempt.state();
    if (state != cep::State::closed) return state != cep::State::req_rcvd;
    const ndi::Failure failure = attempt.failure();
    return !failure.code || failure.reason;
}

} // namespace

Connector::State Connector::state() const
{
    if (is_closed_) return closed;
    if (step_) return *step_;
    if (!attempt_) return bound_ ? bound : idle;

    const cep::State state = attempt_->state();
    if (state == cep::State::req_rcvd) return requested;
    if (state == cep::State::rep_rcvd) return replied;
    if (state != cep::State::closed || has_answered_) return connected;
    return peer_message_ == Message::request ? requested : replied;
}

// The active side

void Connector::bind(const ndi::Address& local)
{
    if (state() != idle) fail_in_state(NDCM_STATUS_ADDRESS_ALREADY_ASSOCIATED, "bind");
    bound_ = port_.emplace(*adapter_, adapter_->own(local)).address();
}

void Connector::connect(Qp& qp, const ndi::Address& peer, const ndi::Offer& offer, Call& call,
                        std::optional<ndi::Address> local)
{
    if (is_closed_ || step_ == waiting) fail_in_state(NDCM_STATUS_INVALID_DEVICE_STATE, "connect");
    if (attempt_) fail_in_state(NDCM_STATUS_CONNECTION_ACTIVE, "connect");
    if (!local) local = bound_;
    if (!local) fail_in_state(NDCM_STATUS_ADDRESS_NOT_ASSOCIATED, "connect");
    check_private_data(offer.data.size(), max_caller_data);
    check_adapter(qp);
    require(!peer.ip.is_wildcard(), NDCM_STATUS_BAD_NETWORK_NAME,
            "the destination is the wildcard; name a host");

    const Adapter& adapter = adapter_ ? *adapter_ : qp.adapter();
    const ndi::Address source = adapter.own(*local);
    // As on Windows, "this host" means the adapter's own address.
    const bool to_self = peer.ip.is_loopback() && !source.ip.is_loopback();
    ndi::Address destination = to_self ? source.with_port(peer.port) : peer;
    if (destination.ip.is_link_local() && destination.scope == 0) destination.scope = source.scope;

    // The lower of the two sides' counts holds, so the initiator's is enough.
    ndi::Options options = adapter.options();
    if (quirks_.finite_rnr_retry && !qp.has_srq())
        options.rnr_retry = options.rnr_retry.value_or(6);
    if (quirks_.finite_rnr_retry) options.rnr_timer = options.rnr_timer.value_or(finite_rnr_timer);

    ndi::Connector attempt{adapter.device().get_executor(), options};
    attempt.bind(source);
    attach(attempt, qp);
    attempt.async_request(destination, offer, then(&Connector::on_reply));

    attempt_ = std::move(attempt);
    bound_ = source;
    peer_message_ = Message::none;
    failure_ = {};
    qp_ = share(qp);
    qp.set_connector(*this);
    begin(connecting, call);
}

void Connector::on_reply(ndi::error_code error)
{
    if (error) {
        return end_with_failure(attempt_->failure().has_no_route ? NDCM_STATUS_NETWORK_UNREACHABLE
                                                                 : status_of(error));
    }
    store_peer_message(Message::reply);
    end_step();
}

void Connector::complete(std::uint32_t init_depth, Call& call)
{
    if (is_closed_) fail_in_state(NDCM_STATUS_CONNECTION_ABORTED, "complete");
    if (state() != replied) fail_in_state(NDCM_STATUS_CONNECTION_INVALID, "complete");
    attempt_->async_complete_with(init_depth, then(&Connector::on_established));
    begin(completing, call);
    // Clients post or disconnect as soon as this call returns.
    if (attempt_->is_connected()) on_established({});
}

// The passive side

void Connector::start_waiting(Call& call)
{
    if (state() != idle) fail_in_state(NDCM_STATUS_CONNECTION_ACTIVE, "get a request");
    begin(waiting, call);
}

void Connector::take(ndi::Connector request)
{
    unlink();
    attempt_ = std::move(request);
    store_peer_message(Message::request);
    end_step();
}

void Connector::accept(Qp& qp, const ndi::Offer& offer, Call& call)
{
    if (is_closed_) fail_in_state(NDCM_STATUS_CONNECTION_ABORTED, "accept");
    if (state() != requested) fail_in_state(NDCM_STATUS_CONNECTION_ACTIVE, "accept");
    check_private_data(offer.data.size(), max_callee_data);
    check_adapter(qp);
    const bool is_attached = try_attach(*attempt_, qp);
    if (!is_attached) {
        // Unless the QP is at fault, the initiator has given up, and the accept will say so.
        ndi::Connector probe{attempt_->get_executor(), qp.adapter().options()};
        attach(probe, qp);
    }
    attempt_->async_accept(offer, then(&Connector::on_established));
    // Without an RTU, as on iWARP, only the accept's result shows that the reply was sent.
    has_answered_ = is_attached && qp.adapter().info().has_rtu && has_sent_reply(*attempt_);

    qp_ = share(qp);
    qp.set_connector(*this);
    begin(accepting, call);
    if (has_answered_ && quirks_.accepts_early) finish_all(step_call_, NDCM_STATUS_SUCCESS);
}

// Either side

void Connector::on_established(ndi::error_code error)
{
    if (step_ != accepting && step_ != completing) return;
    if (error == ndi::Errc::timed_out || error == ndi::Errc::device_removed)
        return end_with_failure(status_of(error));
    if (error) {
        const bool refused = has_answered_ && error != ndi::Errc::qp_failed;
        return end_with_failure(refused ? NDCM_STATUS_CONNECTION_REFUSED
                                        : NDCM_STATUS_CONNECTION_ABORTED);
    }
    has_answered_ = true;
    end_step();
    watch();
}

void Connector::reject(cep::Bytes data)
{
    if (is_closed_) fail_in_state(NDCM_STATUS_CONNECTION_INVALID, "reject");
    if (!holds_offer()) fail_in_state(NDCM_STATUS_INVALID_DEVICE_STATE, "reject");
    check_private_data(data.size(), max_callee_data);
    attempt_->reject(data);
    end(NDCM_STATUS_SUCCESS);
}

void Connector::notify_disconnect(Call& call)
{
    if (has_disconnected_) return call.finish(NDCM_STATUS_CONNECTION_DISCONNECTED);
    if (is_closed_ && has_answered_) return call.finish(NDCM_STATUS_SUCCESS);
    if (step_ != accepting && state() != connected)
        fail_in_state(NDCM_STATUS_INVALID_DEVICE_STATE, "wait for a disconnect");
    call.on_cancel([this, &call] {
        call.unlink();
        update_hold();
        call.finish(NDCM_STATUS_CANCELLED);
    });
    watchers_.push_back(call);
    update_hold();
    watch();
}

void Connector::update_hold()
{
    if (!quirks_.watcher_holds_flush) return;
    qp_->hold_flushed(!has_disconnected_ && (has_told_ || !watchers_.empty()));
}

void Connector::watch()
{
    if (step_ || watchers_.empty() || std::exchange(is_watching_, true)) return;
    attempt_->async_wait_disconnect(then(&Connector::on_peer_gone));
}

void Connector::on_peer_gone(ndi::error_code error)
{
    is_watching_ = false;
    if (error) failure_ = attempt_->failure();
    has_told_ = has_told_ || !watchers_.empty();
    finish_all(watchers_,
               error == ndi::Errc::device_removed ? status_of(error) : NDCM_STATUS_SUCCESS);
}

void Connector::disconnect(Call& call)
{
    if (step_ == accepting && (quirks_.accepts_early || attempt_->is_connected())) {
        // Either the RTU has come and its handler is on the way, or this withdraws the REP.
        attempt_->cancel();
        on_established(attempt_->failure().code);
    }
    // A client whose accept ended early cannot know that no connection came of it.
    if (is_closed_ && has_answered_ && !has_disconnected_ && quirks_.accepts_early) {
        output_qp_state(call);
        return call.finish(NDCM_STATUS_SUCCESS);
    }
    if (step_ == closing) fail_in_state(NDCM_STATUS_INVALID_DEVICE_STATE, "disconnect");
    if (state() != connected) fail_in_state(NDCM_STATUS_CONNECTION_INVALID, "disconnect");

    const bool peer_went_first = !attempt_->is_connected();
    attempt_->async_disconnect(then(&Connector::on_disconnected));
    has_disconnected_ = true;
    update_hold();
    finish_all(watchers_,
               peer_went_first ? NDCM_STATUS_SUCCESS : NDCM_STATUS_CONNECTION_DISCONNECTED);
    begin(closing, call);
    if (peer_went_first) end(NDCM_STATUS_SUCCESS);
}

void Connector::on_disconnected(ndi::error_code error)
{
    if (!error) return end(NDCM_STATUS_SUCCESS);
    end_with_failure(error == ndi::Errc::timed_out ? NDCM_STATUS_TIMEOUT : status_of(error));
}

void Connector::cancel()
{
    const auto self = shared_from_this();
    if (!step_call_.empty()) step_call_.front().cancel();
    while (!watchers_.empty()) watchers_.front().cancel();
}

void Connector::close()
{
    const auto self = shared_from_this();
    end(NDCM_STATUS_CANCELLED);
    is_closed_ = has_disconnected_ = true;
    port_.reset();
    qp_.reset();
}

// Queries

cep::Depths Connector::depths() const
{
    if (peer_message_ != Message::request && peer_message_ != Message::reply) return {0, 0};
    return attempt_->peer_data_and_depths().depths;
}

ndi::Address Connector::local_address() const
{
    if (attempt_) return attempt_->local_address();
    if (!bound_) fail_in_state(NDCM_STATUS_ADDRESS_NOT_ASSOCIATED, "give its address");
    return *bound_;
}

ndi::Address Connector::peer_address() const
{
    if (!attempt_) fail_in_state(NDCM_STATUS_CONNECTION_INVALID, "name its peer");
    return attempt_->peer_address();
}

// Helpers

void Connector::fail_in_state(ndcm_status status, const char* action) const
{
    fail(status, std::string{"cannot "} + action + ": the connector is " + name(state()));
}

/// Some devices would take a QP of another of their addresses, and others would not.
void Connector::check_adapter(const Qp& qp) const
{
    require(!adapter_ || adapter_->info().address == qp.adapter().info().address,
            NDCM_STATUS_INVALID_PARAMETER, "the QP is of another adapter than the connector");
}

void Connector::begin(State step, Call& call)
{
    step_ = step;
    step_call_.push_back(call);
    if (step != waiting && step != connecting) output_qp_state(call);
    call.on_cancel([this] { share(*this)->end(NDCM_STATUS_CANCELLED); });
}

void Connector::end_step()
{
    step_.reset();
    finish_all(step_call_, NDCM_STATUS_SUCCESS);
}

void Connector::output_qp_state(Call& call)
{
    call.on_success([this](Output& output) { output.write_word(qp_->state()); });
}

void Connector::store_peer_message(Message message)
{
    peer_message_ = message;
    peer_data_ = attempt_->peer_data_and_depths().data;
}

/// Closes the attempt, and ends every call. After a connect or a wait for a request, the client may
/// try again. Otherwise the connector is closed.
void Connector::end(ndcm_status status, std::string_view cause)
{
    drop_handlers();
    unlink();
    // After an earlier end, the QP may be serving another connector.
    if (!is_closed_ && attempt_ && qp_) qp_->hold_flushed(false);
    if (attempt_) attempt_->close();
    is_closed_ = step_ != waiting && step_ != connecting;
    if (is_closed_) port_.reset();
    if (!is_closed_) attempt_.reset();
    step_.reset();
    finish_all(step_call_, status, cause);
    finish_all(watchers_, status == NDCM_STATUS_CANCELLED ? status : NDCM_STATUS_SUCCESS);
}

void Connector::end_with_failure(ndcm_status status)
{
    failure_ = attempt_->failure();
    if (failure_.code == ndi::Errc::rejected) store_peer_message(Message::reject);
    end(status, failure_.message);
}

} // namespace ndcm::ioctl
