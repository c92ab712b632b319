// A QP's life, and what the device reports of it.
#include <ndi/rdmacm/qp.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/rdmacm/receives.hpp>
#include <ndi/rdmacm/work_request.hpp>

namespace ndcm::ndi::rdmacm {
namespace {

[[noreturn]] void fail_to_create(const Device& device, const verbs::QpParts& asked)
{
    const std::size_t depth = std::max(asked.send_depth, asked.receive_depth);
    const std::size_t assured = device.capabilities().max_queue_depth;
    if (errno == EINVAL && depth > assured) {
        base::fail(Errc::bad_argument,
                   "the device refuses a QP of depth {} with {} buffers and {} bytes inline; "
                   "lower those, or the depth to {}",
                   depth, asked.max_buffers, asked.max_inline, assured);
    }
    fail_in_verbs("create a QP", device.locked_by_queue(asked.send_depth + asked.receive_depth));
}

} // namespace

Qp::Qp(SourceAddress& source, verbs::QpParts parts)
    : QpBase{source, std::move(parts)},
      pd_{static_cast<Pd&>(*this->parts().pd)},
      own_receives_{context(), pd_, receives()},
      bounces_(sends().depth()),
      port_number_{source.port_number()}
{
    create();
    // INIT at once, so that receives can be posted. The handshake repeats it with the real path.
    ibv_qp_attr init{.qp_state = IBV_QPS_INIT, .port_num = port_number_};
    const int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    if (errno = ibv_modify_qp(handle().get(), &init, mask); errno != 0)
        fail_in_verbs("move a QP to INIT");
}

Qp::~Qp()
{
    {
        const Locked held{*this};
        stop();
        send_cq().drop_flushed_queue();
        receive_cq().drop_flushed_queue();
    }
    close();
}

void Qp::on_close()
{
    TaggedHook<Cq>::unlink();
    QpBase::on_close();
}

void Qp::create()
{
    const verbs::QpParts& asked = parts();
    std::unique_lock held{*this};
    context().check_present();
    const std::shared_ptr<ibv_cq> sends_to = send_cq().handle();
    const std::shared_ptr<ibv_cq> receives_to = receive_cq().handle();
    const auto srq = asked.srq ? static_cast<Srq&>(*asked.srq).handle() : nullptr;
    held.unlock();

    const std::shared_ptr<ibv_pd> pd = pd_.handle();
    const std::size_t receives = srq ? 0 : std::max<std::size_t>(asked.receive_depth, 1);
    const std::size_t inlined = std::min(asked.max_inline, device().traits().own_inline);

    ibv_qp_init_attr granted{};
    ibv_qp* qp = device().with_locked_memory([&] {
        granted = {.qp_context = own_tag(),
                   .send_cq = sends_to.get(),
                   .recv_cq = receives_to.get(),
                   .srq = srq.get(),
                   .cap = sizes_of_qp(asked.send_depth, receives, asked.max_buffers, inlined),
                   .qp_type = IBV_QPT_RC};
        return ibv_create_qp(pd.get(), &granted);
    });
    if (qp == nullptr) fail_to_create(device(), asked);
    own_inline_ = std::min<std::size_t>(inlined, granted.cap.max_inline_data);
    adopt(own(qp, ibv_destroy_qp, {}, pd, sends_to, receives_to, srq));
}

void Qp::on_timer()
{
    act_on_events();
    if (!has(Quirk::fails_without_notice)) return;
    send_cq().collect();
    schedule_poll();
}

// Completing

[[gnu::noinline]] bool Qp::on_any_completion(const ibv_wc& entry)
{
    const bool is_receive = (entry.wr_id & receive_mark) != 0;
    // halt() has flushed this QP's own requests, but no shared receive.
    if (halted_ && !(is_receive && parts().srq)) return false;

    is_receive ? on_receive_done(entry) : on_request_done(entry);
    has_error_ = has_error_ || entry.status != IBV_WC_SUCCESS;
    return has_error_ || holding_back_ || is_draining_ || (has_received_ && !has_seen_data());
}

void Qp::on_request_done(const ibv_wc& entry)
{
    if (entry.wr_id < sends().first() || entry.wr_id >= submitted_) return;
    // siw completes a send or a write once TCP has it, even before the answer to an earlier read.
    const auto is_read = [&](std::uint64_t serial) { return sends()[serial].is_read_or_atomic(); };
    if (entry.status == IBV_WC_SUCCESS && is_read(sends().first()) && !is_read(entry.wr_id)) {
        sent_ = entry.wr_id + 1;
        return;
    }

    // An unsignalled request before it has succeeded, since one that fails or is flushed has an
    // entry. A failing device may pass over a signalled one; then nothing is known of the rest.
    for (bool succeeded = !has_failed_request_; sends().first() != entry.wr_id;) {
        succeeded = succeeded && sends().front().is_unsignalled;
        retire_oldest(succeeded ? Status::success : Status::flushed, 0);
    }
    const Status status = true_status(sends()[entry.wr_id], status_of(entry));
    has_failed_request_ = has_failed_request_ || status != Status::success;
    retire_oldest(status, entry.status == IBV_WC_SUCCESS ? 0 : entry.vendor_err);
    while (!has_failed_request_ && sends().first() < sent_ && !is_read(sends().first()))
        retire_oldest(Status::success, 0);
}

/// The software drivers report a bad local key as something vaguer.
Status Qp::true_status(const Request& request, Status reported) const
{
    const bool as_flush = has(Quirk::bad_key_shows_as_flush);
    const bool as_general = has(Quirk::bad_key_shows_as_general_error);
    const bool vague = reported == Status::local_operation ||
                       reported == (as_flush ? Status::flushed : Status::fatal);
    if (!vague || (!as_flush && !as_general)) return reported;

    const bool stopped_the_qp =
        !has_failed_request_ && (!is_stopped() || reported != Status::flushed);
    if (stopped_the_qp && !pd_.covers(request.buffers, use_of(request)))
        return Status::local_protection;
    return as_general && reported == Status::local_operation ? Status::flushed : reported;
}

void Qp::retire_oldest(Status status, std::uint32_t vendor_error)
{
    const Request& request = sends().front();
    Bounce& bounce = bounce_of(sends().first());
    if (request.is_read_or_atomic() && sends().first() < submitted_) {
        --reads_;
        bounced_reads_ -= bounce.in_use() ? 1U : 0U;
        if (status == Status::success) bounce.copy_out(request.buffers, request.length);
    }
    bounced_ -= bounce.in_use() ? 1U : 0U;
    pd_.unstage(bounce, context());
    retire(status, vendor_error);
}

void Qp::on_receive_done(const ibv_wc& entry)
{
    const auto slot = static_cast<Receives::Slot>(entry.wr_id);
    Completion completion = receive_completion(entry);
    if (halted_ && has(Quirk::keeps_taken_receive) && entry.status != IBV_WC_SUCCESS) {
        completion = {.opcode = Opcode::receive, .status = Status::flushed}; // See reset().
    } else if (has(Quirk::bad_key_shows_as_flush) && completion.status == Status::local_operation) {
        const bool has_keys = pd_.covers(receives()[slot].buffers, Use::filled);
        completion.status = has_keys ? Status::local_length : Status::local_protection;
    } else if (has(Quirk::bad_key_shows_as_general_error) && completion.status == Status::fatal &&
               !pd_.covers(receives()[slot].buffers, Use::filled)) {
        completion.status = Status::local_protection;
    }
    const std::size_t filled = completion.opcode == Opcode::receive ? completion.length : 0;
    (parts().srq ? static_cast<Srq&>(*parts().srq).receives() : own_receives_).finish(slot, filled);

    retire(slot, completion, false);
    has_received_ = has_received_ || entry.status == IBV_WC_SUCCESS;
}

void Qp::act_on_completions()
{
    if (has_received_) report_first_data();
    if (has_error_) return on_stopped_by_device();
    if (holding_back_ && !is_stopped()) advance();
    if (!is_draining_ || is_stopped() || drain_sends()) return;
    is_draining_ = false;
    report(&verbs::QpEvents::drained);
}

/// A peer answers a read only after it has placed all that came before.
bool Qp::drain_sends()
{
    if (is_stopped()) return false;
    // The queue has one place for a request of ours, and a keepalive may hold it.
    for (std::uint64_t serial = sends().first(); serial != sends().end(); ++serial) {
        if (sends()[serial].internal) return is_draining_ = true;
    }
    if (!has_sent_ || std::exchange(has_asked_, true)) return false;
    is_draining_ = true; // Already, since posting may collect the answer.
    return !post(Request{.opcode = Opcode::read, .internal = true}, {});
}

// Failing

void Qp::on_stopped_by_device()
{
    if (is_stopped()) return;
    // An event, or a completion on its other queue, may have the cause.
    read_last_events();
    if (device().is_gone()) return stop(); // The Context is about to end the connection for that.
    act_on_events();
    if (is_stopped()) return;
    poll_cqs();

    if (send_cq().was_overrun() || receive_cq().was_overrun()) return fail(Status::queue_overflow);
    // This may be a disconnect, whose event follows.
    if (has(Quirk::runs_over_tcp)) return has_cause() ? fail() : stop();
    if (device().is_port_down(port_number_)) return fail_for_port();

    // With no request of ours under way, only the refusal of a peer's can have stopped it.
    const bool was_only_serving = is_sending() && !has_failed_request_ && sends().empty();
    if (has(Quirk::refuses_without_event) && was_only_serving)
        return fail_for(Status::local_access);
    fail_unexplained("a request could not be carried out");
}

void Qp::on_error_event(ibv_event_type type)
{
    if (type == IBV_EVENT_QP_ACCESS_ERR) return fail_for(Status::local_access);
    if (type != IBV_EVENT_QP_REQ_ERR) return fail_unexplained("a request could not be carried out");
    if (has(Quirk::blames_peer_for_unanswered_read))
        return fail_unexplained("the TCP connection broke while we answered its read");
    fail_for(Status::remote_invalid_request);
}

void Qp::on_port_down()
{
    if (!is_stopped() && is_in_error()) fail_for_port();
}

void Qp::look_for_failure()
{
    if (is_stopped()) return;
    poll_cqs();
    const bool has_failed = has_error_ || (has(Quirk::refuses_without_event) && is_in_error());
    if (has_failed) return on_stopped_by_device();
    read_last_events();
    act_on_events();
}

/// For a QP that is about to stop.
void Qp::read_last_events()
{
    // The driver may be raising its event just now. Moving the QP waits for that.
    if (has(Quirk::blames_peer_for_unanswered_read)) force(IBV_QPS_ERR);
    device().read_events();
}

/// Here and below, a request that has failed with a cause of its own comes first.
void Qp::fail_for(Status cause)
{
    if (!is_stopped()) poll_cqs();
    fail(cause);
}

void Qp::fail_for_port()
{
    poll_cqs();
    report_cause([&] {
        return failure(Errc::device_unusable, Phase::connected,
                       "lost {}: port {} of our RDMA device {} went down; check the cable, "
                       "`ip link` and `rdma link`",
                       peer(), port_number_, device().name());
    });
    fail();
}

void Qp::fail_unexplained(std::string_view guess)
{
    poll_cqs();
    report_cause([&] {
        return failure(Errc::qp_failed, Phase::connected,
                       "the QP to {} failed, and the driver does not say why: either an access "
                       "violation by the peer, or {}",
                       peer(), guess);
    });
    fail();
}

// Stopping

/// The flush is done by the base class and not left to the device, since drivers differ in when
/// they flush and in what they do with later requests.
void Qp::halt()
{
    force(IBV_QPS_ERR);
    send_cq().add_flushed_queue();
    receive_cq().add_flushed_queue();
    poll_cqs();
    // An error state may still be finishing a packet. iWARP's is not, and has no way back.
    has(Quirk::moves_qp_itself) ? poll_cqs() : reset();

    halted_ = true;
    poll_cqs();
    if (std::exchange(holding_back_, false)) parts().send_cq->release_armed();
    if (std::exchange(bounced_, 0) != 0) {
        for (Bounce& bounce : bounces_) pd_.unstage(bounce, context());
    }
    own_receives_.release_all();
}

void Qp::reset()
{
    const bool may_hold_receive = parts().srq && is_sending() && !device().is_gone();
    // RESET deletes the completions that have not been polled, and shared receives would be lost.
    if (may_hold_receive) {
        device().await_last_wqe(events());
        poll_cqs();
    }

    const bool keeps_receive = may_hold_receive && has(Quirk::keeps_taken_receive);
    const auto last = keeps_receive ? ask(IBV_QP_AV | IBV_QP_RQ_PSN) : std::nullopt;
    force(IBV_QPS_RESET);
    poll_cqs();
    if (last && receives().size() != 0) complete_taken_receive(*handle(), *last);
}

void Qp::poll_cqs()
{
    send_cq().drain();
    receive_cq().drain();
}

} // namespace ndcm::ndi::rdmacm
