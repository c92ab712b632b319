// A QP's life, and the end of its requests.
#include <ndi/verbs/qp.hpp>

#include <ndi/os/errors.hpp>

namespace ndcm::ndi::verbs {

Qp::Qp(SourceAddress& source, QpParts parts)
    : Queue{source.context(), parts.queues()},
      source_{source.shared_from_this()},
      parts_{std::move(parts)},
      // One request is ndcm's own.
      sends_{parts_.send_depth + 1, parts_.max_buffers, parts_.max_inline,
             context().queue_memory()},
      own_receives_{parts_.receive_depth, parts_.max_buffers, context().queue_memory()}
{}

void Qp::on_open()
{
    if (!parts_.pd) return;
    parts_.receive_cq->add(*this);
    parts_.send_cq->add(*this);
    if (parts_.srq) parts_.srq->add(*parts_.receive_cq);
    is_on_srq_ = parts_.srq != nullptr;
}

void Qp::on_close()
{
    hold_flushed(false);
    publish_counters();
    if (!parts_.pd) return;
    if (is_on_srq_) parts_.srq->remove(*parts_.receive_cq);
    parts_.send_cq->remove(*this);
    parts_.receive_cq->remove(*this);
}

void Qp::start_sending(std::uint32_t init_depth)
{
    init_depth_ = init_depth;
    if (parts_.pd && !stopped_) longest_plain_ = context().capabilities().max_message;
}

// Events

bool Qp::use(QpEventChannel& channel, const Address& peer)
{
    if (was_used()) return false;
    channel_ = &channel;
    peer_ = peer;
    return true;
}

void Qp::stop_reporting_to(const QpEventChannel& channel)
{
    if (channel_ == &channel) channel_ = nullptr;
}

void Qp::report(bool QpEvents::* event)
{
    if (channel_ == nullptr) return;
    channel_->events.*event = true;
    channel_->announce();
}

void Qp::report_first_data()
{
    if (!std::exchange(has_seen_data_, true)) report(&QpEvents::first_data);
}

void Qp::report_cause(const std::function<Failure()>& make) noexcept
{
    if (cause_) return;
    try {
        cause_ = make();
    } catch (const std::exception&) {
        os::release_reserve();
        cause_ = {Errc::qp_failed, Phase::connected};
    }
    if (channel_ == nullptr) return;
    channel_->events.cause = copy_of(*cause_);
    channel_->announce();
}

void Qp::explain(const Failure& cause) noexcept
{
    if (!cause_) cause_ = copy_of(cause);
}

void Qp::keep_alive()
{
    if (std::exchange(was_answered_, false) || internal_requests_ != 0) return;
    // A wrapped ibv_qp refuses the post, which is harmless.
    static_cast<void>(post(Request{.opcode = Opcode::write, .internal = true}, {}));
}

// Stopping

void Qp::stop(Status oldest)
{
    if (std::exchange(stopped_, true)) return;
    longest_plain_ = 0;
    halt();
    if (has_bound_windows_) {
        const std::lock_guard held{context().device().mutex()};
        windows_.revoke_all();
    }
    if (!sends_.empty()) retire(oldest);
    flush();
    free_cancelled_buffers();
    publish_counters(); // Its Context may have been removed, and is then never asked again.
}

void Qp::reset_or_stop()
{
    if (!parts_.outlives_refusal || is_sending()) return stop();
    channel_ = nullptr;
    peer_.reset();
    if (!stopped_) cause_.reset();
}

void Qp::start_over()
{
    hold_flushed(true);
    stop();
    send_places_ -= std::exchange(flushed_sends_, {}).size();
    const std::size_t receives = std::exchange(flushed_receives_, {}).size();
    if (!parts_.srq) receive_places_ -= receives;
    parts_.send_cq->purge(parts_.context);
    if (parts_.receive_cq != parts_.send_cq) parts_.receive_cq->purge(parts_.context);

    channel_ = nullptr;
    peer_.reset();
    init_depth_.reset();
    cause_.reset();
    first_failure_ = Status::success;
    holds_flushed_ = has_seen_data_ = false;
    stopped_ = context().removal() != nullptr;
}

void Qp::on_removed(const Failure&)
{
    hold_flushed(false);
    stop();
}

void Qp::fail(Status cause)
{
    hold_flushed(false);
    if (stopped_) return;
    note_fault(cause, 0, false);
    stop();
    report_cause([this] { return failed("the device stopped it, and the cause is not known"); });
    if (channel_ != nullptr) channel_->events.fault = cause;
    report(&QpEvents::stopped);
}

void Qp::fail(std::string_view why)
{
    if (!stopped_) report_cause([&] { return failed(why); });
    fail();
}

Failure Qp::failed(std::string_view why) const
{
    return peer_
               ? failure(Errc::qp_failed, Phase::connected, "the QP to {} failed: {}", *peer_, why)
               : failure(Errc::qp_failed, Phase::connected, "the QP failed: {}", why);
}

std::string Qp::why_silent() const
{
    return "the cause is not known: it may be dead, cut off or stalled";
}

/// The first failure other than a flush is the QP's cause.
void Qp::note_fault(Status status, std::uint32_t vendor_error, bool of_own_request)
{
    if (status == Status::success || status == Status::flushed || cause_) return;
    if (status == Status::local_access) ++context().statistics().access_violations;
    const auto describe = [&] {
        const std::string code =
            vendor_error == 0 ? "" : fmt::format(" (vendor code {:#x})", vendor_error);
        if (status == Status::retry_exceeded) {
            return failure(status, Phase::connected, "lost {}: it stopped acknowledging{}; {}",
                           peer(), code, why_silent());
        }
        if (status == Status::local_access) {
            return failed("access violation: the peer used a key, range or right that it was not "
                          "given" +
                          code);
        }
        if (status == Status::remote_invalid_request && !of_own_request)
            return failed("the peer sent a request that is malformed, or that we do not serve" +
                          code);
        return failed(make_error_code(status).message() + code);
    };
    report_cause(std::cref(describe));
}

// Completing

Failure Qp::cause_or_none() const noexcept
{
    return cause_ ? copy_of(*cause_) : Failure{.phase = Phase::connected};
}

void Qp::flush()
{
    while (!sends_.empty()) retire(Status::flushed);
    while (const auto slot = own_receives_.take())
        retire(*slot, {.opcode = Opcode::receive, .status = Status::flushed}, false);
}

void Qp::hold_flushed(bool hold)
{
    if (hold) {
        holds_flushed_ = holds_flushed_ || !stopped_;
        return;
    }
    if (!std::exchange(holds_flushed_, false)) return;
    send_places_ -= flushed_sends_.size();
    if (!parts_.srq) receive_places_ -= flushed_receives_.size();
    for (const Completion& held : std::exchange(flushed_sends_, {}))
        parts_.send_cq->push(held, false);
    for (const Completion& held : std::exchange(flushed_receives_, {}))
        parts_.receive_cq->push(held, false);
}

/// Whether `completion` has gone into `held`, and so keeps its place.
bool Qp::holds_back(const Completion& completion, std::vector<Completion>& held)
{
    if (!holds_flushed_ || completion.status == Status::success) return false;
    try {
        if (completion.status == Status::flushed) {
            held.push_back(completion);
            return true;
        }
    } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch)
        // It is better delivered early than lost.
    }
    hold_flushed(false);
    return false;
}

void Qp::retire(Status status, std::uint32_t vendor_error)
{
    const Request& request = sends_.front();
    const bool succeeded = status == Status::success;
    if (succeeded && request.opcode == Opcode::invalidate) on_window_closed(request.remote.key);
    if (!succeeded) note_fault(status, vendor_error, true);

    parts_.send_cq->drop_request(request.is_signaled());
    if (request.is_awaited()) parts_.send_cq->release_armed();
    request.internal ? void(--internal_requests_) : complete(request, status, vendor_error);
    sends_.pop();
    if (is_armed_for_drains_) finish_drains();
}

/// Tells the application that its `request` has ended.
void Qp::complete(const Request& request, Status status, std::uint32_t vendor_error)
{
    const bool succeeded = status == Status::success;
    if (!request.is_local()) was_answered_ = true;
    count(status, request.is_read_or_atomic() ? counters_.bytes_received : counters_.bytes_sent,
          request.length);
    if (first_failure_ == Status::success) first_failure_ = status;

    if (request.done) {
        if (!succeeded) request.done->explain(cause_or_none());
        request.done->finish(status);
    } else if (!succeeded || !request.options.silent) {
        const Completion completion{.context = request.context,
                                    .qp_context = parts_.context,
                                    .opcode = request.opcode,
                                    .status = status,
                                    .vendor_error = vendor_error,
                                    .length = succeeded ? request.length : 0,
                                    .original = request.atomic.original};
        if (holds_back(completion, flushed_sends_)) return;
        parts_.send_cq->push(completion, false);
    }
    --send_places_;
}

void Qp::drain(const Pending<>& done)
{
    drains_.add(done, sends_.end());
    if (!std::exchange(is_armed_for_drains_, true)) parts_.send_cq->keep_armed();
    parts_.send_cq->collect();
    finish_drains();
}

void Qp::finish_drains()
{
    if (!is_armed_for_drains_) return;
    Failure failure;
    if (first_failure_ != Status::success) failure = cause_or_none();
    failure.code = first_failure_;
    drains_.finish_if([&](std::uint64_t end) { return end <= sends_.first(); }, failure);
    if (!drains_.empty()) return;
    is_armed_for_drains_ = false;
    parts_.send_cq->release_armed();
}

void Qp::publish_counters()
{
    // Each request that ends is counted as one of these three.
    const auto ended = [](const QpCounters& c) {
        return c.successful_completions + c.failed_completions + c.flushed_completions;
    };
    if (ended(counters_) == ended(published_)) return;
    context().statistics().add(std::exchange(published_, counters_), counters_);
}

void Qp::retire(ReceiveQueue::Slot slot, Completion completion, bool solicited)
{
    const Receive receive = receives().finish(slot);
    completion.context = receive.context;
    completion.qp_context = parts_.context;
    if (completion.invalidated) on_window_closed(*completion.invalidated);
    if (completion.status != Status::success)
        note_fault(completion.status, completion.vendor_error, false);
    count(completion.status, counters_.bytes_received, completion.length);

    if (!parts_.srq) parts_.receive_cq->drop_request(!receive.done);
    if (receive.done) {
        parts_.receive_cq->release_armed();
        if (completion.status != Status::success) receive.done->explain(cause_or_none());
        receive.done->finish(completion.status, completion);
    }
    const bool is_held = !receive.done && holds_back(completion, flushed_receives_);
    if (!receive.done && !is_held) parts_.receive_cq->push(completion, solicited);
    if (parts_.srq) return parts_.srq->on_receive_done();
    if (!is_held) --receive_places_;
}

Mw* Qp::find_window(RemoteKey key)
{
    // From both ends, since a bind wants the newest and an invalidate mostly the oldest.
    if (!windows_.empty() && windows_.back().remote.key == key) return &windows_.back();
    const auto found = std::ranges::find(windows_, key, [](const Mw& w) { return w.remote.key; });
    return found == windows_.end() ? nullptr : &*found;
}

void Qp::on_window_closed(RemoteKey key)
{
    const std::lock_guard held{context().device().mutex()};
    if (Mw* window = find_window(key)) window->on_closed();
}

} // namespace ndcm::ndi::verbs
