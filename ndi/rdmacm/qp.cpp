#include <ndi/rdmacm/qp.hpp>

#include <ndi/detail/failure.hpp>
#include <ndi/rdmacm/link.hpp>
#include <ndi/rdmacm/shared_receive.hpp>
#include <ndi/rdmacm/work_request.hpp>

namespace ndcm::ndi::rdmacm {
namespace {

Use use_of(const detail::Request& request)
{
    return request.opcode == Opcode::read ? Use::filled : Use::read;
}

[[noreturn]] void fail_to_create(const Hardware& hardware, const detail::QpParts& asked)
{
    const std::size_t depth = std::max(asked.send_depth, asked.receive_depth);
    const std::size_t assured = hardware.capabilities().max_queue_depth;
    if (errno == EINVAL && depth > assured) {
        detail::fail(Errc::bad_argument,
                     "the device refuses a QP of depth {} with {} buffers and {} bytes inline; "
                     "lower those, or the depth to {}",
                     depth, asked.max_buffers, *asked.max_inline, assured);
    }
    fail_in_verbs("create a QP", hardware.locked_by_queue(asked.send_depth + asked.receive_depth));
}

} // namespace

Qp::Qp(const std::shared_ptr<Device>& device, detail::QpParts parts)
    : QpBase{device, std::move(parts)},
      domain_{static_cast<Domain&>(*this->parts().domain)},
      own_receives_{domain_, receives()},
      bounces_(sends().depth()),
      second_look_{runtime(),
                   [this] {
                       this->parts().send_cq->collect();
                       look_again_later();
                   }},
      port_number_{device->port_number()}
{
    create();
    // INIT at once, so that receives can be posted. The handshake repeats it with the real path.
    ibv_qp_attr init{.qp_state = IBV_QPS_INIT, .port_num = port_number_};
    const int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    if (errno = ibv_modify_qp(handle().get(), &init, mask); errno != 0)
        fail_in_verbs("move a QP to INIT");
    hardware().qps[handle()->qp_num] = this;
}

Qp::~Qp()
{
    stop();
    send_cq().drop_flushed_queue();
    receive_cq().drop_flushed_queue();
    hardware().async_events().forget(handle().get());
    hardware().qps.erase(static_cast<std::uint32_t>(identity().qpn));
}

void Qp::create()
{
    hardware().check_present();
    const detail::QpParts& asked = parts();
    const auto srq = asked.srq ? static_cast<Srq&>(*asked.srq).handle() : nullptr;
    const std::size_t receives = srq ? 0 : std::max<std::size_t>(asked.receive_depth, 1);
    const std::size_t inlined = std::min(*asked.max_inline, hardware().abilities().own_inline);

    ibv_qp_init_attr granted{};
    ibv_qp* qp = hardware().with_locked_memory([&] {
        granted = {.qp_context = our_mark(),
                   .send_cq = send_cq().handle().get(),
                   .recv_cq = receive_cq().handle().get(),
                   .srq = srq.get(),
                   .cap = sizes_of_qp(asked.send_depth, receives, asked.max_buffers, inlined),
                   .qp_type = IBV_QPT_RC};
        return ibv_create_qp(domain_.handle().get(), &granted);
    });
    if (qp == nullptr) fail_to_create(hardware(), asked);
    own_inline_ = std::min<std::size_t>(inlined, granted.cap.max_inline_data);
    adopt(own(qp, ibv_destroy_qp, {}, domain_.handle(), send_cq().handle(), receive_cq().handle(),
              srq));
}

// Posting

error_code Qp::prepare(std::uint64_t serial)
{
    const Request& request = sends()[serial];
    has_sent_ = has_sent_ || (!request.internal && request.opcode != Opcode::read);
    if (goes_inline(request, own_inline_)) return {};
    if (request.opcode != Opcode::bind) return domain_.stage(request.buffers, bounce_of(serial));

    try {
        detail::within_memory("bind a window", [&] {
            static_cast<Window&>(*request.binding.window.lock()).confine_to(request.binding);
        });
    } catch (const Error& error) {
        return error.code();
    }
    return {};
}

/// A fence promises the bytes that the reads bring. Our copies are made on the CPU, where the
/// device's fence does not reach, so such a request is held back here.
bool Qp::must_wait(const Request& request) const
{
    if (!request.options.fence || reads_ == 0) return false;
    return bounced_reads_ != 0 ||
           std::ranges::count(request.buffers, LocalKey::any, &detail::Sge::key) != 0;
}

void Qp::advance()
{
    while (submitted_ != sends().end() && !refusal_ && !must_wait(sends()[submitted_])) {
        if (const Status status = submit_next(sends()[submitted_]); status != Status::success)
            refusal_ = status;
    }
    if (refusal_ && submitted_ == sends().first()) {
        retire_oldest(*refusal_, 0);
        return *refusal_ == Status::flushed ? on_stopped_by_device() : fail();
    }

    look_again_later();

    // What is held back must leave even if the application never polls.
    const bool holding_back = submitted_ != sends().end();
    if (holding_back == std::exchange(holding_back_, holding_back)) return;
    if (!holding_back) return parts().send_cq->drop_interest();
    parts().send_cq->add_interest();
    parts().send_cq->collect();
}

/// An adapter signals a failed request as it does a solicited message. Where one does not, the
/// connection would outlive its peer for as long as the application does not poll.
void Qp::look_again_later()
{
    if (has(Quirk::fails_without_notice) && !sends().empty() && !second_look_.is_linked())
        second_look_.set(detail::now() + std::chrono::milliseconds{100});
}

Status Qp::submit_next(const Request& request)
{
    const Bounce& bounce = bounce_of(submitted_);
    const bool is_read = request.opcode == Opcode::read;
    if (!is_read) bounce.copy_in(request.buffers);

    Elements elements = domain_.elements(request.buffers, bounce, use_of(request));
    auto work = work_request(request, elements, hardware().abilities().driver);
    if (!work) return Status::window_bind;

    // Silent requests too, whose completions the base class drops. Otherwise we could not tell at a
    // disconnect which of them had arrived, nor when their places and bounce buffers are free.
    work->wr_id = submitted_;
    work->send_flags |= IBV_SEND_SIGNALED;
    if (goes_inline(request, own_inline_)) work->send_flags |= IBV_SEND_INLINE;

    ibv_send_wr* refused = nullptr;
    // siw refuses requests while its connection closes.
    if (const int result = ibv_post_send(handle().get(), &*work, &refused); result != 0)
        return std::abs(result) == ENOTCONN ? Status::flushed : Status::local_operation;
    // Soft-RoCE takes a window's next bind under this key.
    if (request.opcode == Opcode::bind) work->bind_mw.mw->rkey = work->bind_mw.rkey;

    reads_ += is_read ? 1 : 0;
    bounced_reads_ += is_read && bounce.in_use() ? 1U : 0U;
    ++submitted_;
    return Status::success;
}

// Completing

void Qp::on_completion(const ibv_wc& entry)
{
    const bool is_receive = (entry.wr_id & receive_mark) != 0;
    // What was ours is flushed already. A shared receive is not ours to flush.
    if (halted_ && !(is_receive && parts().srq)) return;

    is_receive ? on_receive_done(entry) : on_request_done(entry);
    has_error_ = has_error_ || entry.status != IBV_WC_SUCCESS;
    if (!Unsettled::is_linked()) hardware().unsettled.push_back(*this);
}

void Qp::on_request_done(const ibv_wc& entry)
{
    if (entry.wr_id < sends().first() || entry.wr_id >= submitted_) return;
    // A device that is failing may pass over requests.
    while (sends().first() != entry.wr_id) retire_oldest(Status::flushed, 0);
    const Status status = true_status(sends()[entry.wr_id], status_of(entry));
    has_failed_request_ = has_failed_request_ || status != Status::success;
    retire_oldest(status, entry.status == IBV_WC_SUCCESS ? 0 : entry.vendor_err);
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
    if (stopped_the_qp && !domain_.covers(request.buffers, use_of(request)))
        return Status::local_protection;
    return as_general && reported == Status::local_operation ? Status::flushed : reported;
}

void Qp::retire_oldest(Status status, std::uint32_t vendor_error)
{
    const Request& request = sends()[sends().first()];
    Bounce& bounce = bounce_of(sends().first());
    if (request.opcode == Opcode::read && sends().first() < submitted_) {
        --reads_;
        bounced_reads_ -= bounce.in_use() ? 1U : 0U;
        if (status == Status::success) bounce.copy_out(request.buffers, request.length);
    }
    domain_.release(bounce);
    retire(status, vendor_error);
}

void Qp::on_receive_done(const ibv_wc& entry)
{
    const auto slot = static_cast<Receives::Slot>(entry.wr_id);
    Completion completion = receive_completion(entry);
    if (halted_ && has(Quirk::keeps_taken_receive) && entry.status != IBV_WC_SUCCESS) {
        completion = {.opcode = Opcode::receive, .status = Status::flushed}; // See reset().
    } else if (has(Quirk::bad_key_shows_as_flush) && completion.status == Status::local_operation) {
        const bool has_keys = domain_.covers(receives()[slot].buffers, Use::filled);
        completion.status = has_keys ? Status::local_length : Status::local_protection;
    } else if (has(Quirk::bad_key_shows_as_general_error) && completion.status == Status::fatal &&
               !domain_.covers(receives()[slot].buffers, Use::filled)) {
        completion.status = Status::local_protection;
    }
    const std::size_t filled = completion.opcode == Opcode::receive ? completion.length : 0;
    (parts().srq ? static_cast<Srq&>(*parts().srq).receives() : own_receives_).finish(slot, filled);

    receives().take(); // The device has chosen which; this only keeps the count.
    retire(slot, completion, false);
    has_received_ = has_received_ || entry.status == IBV_WC_SUCCESS;
}

void Qp::settle()
{
    if (has_received_) report_data();
    if (has_error_) return on_stopped_by_device();
    if (holding_back_ && !is_stopped()) advance();
    if (!is_confirming_ || is_stopped() || confirm_delivery()) return;
    is_confirming_ = false;
    if (const std::shared_ptr<Link> served = link()) served->on_delivered();
}

/// A peer answers a read only after it has placed all that came before.
bool Qp::confirm_delivery()
{
    if (is_stopped()) return false;
    // The queue has one place for a request of ours, and a keepalive may hold it.
    for (std::uint64_t serial = sends().first(); serial != sends().end(); ++serial) {
        if (sends()[serial].internal) return is_confirming_ = true;
    }
    if (!has_sent_ || std::exchange(has_asked_, true)) return false;
    is_confirming_ = true; // Already, since posting may collect the answer.
    return !post(Request{.opcode = Opcode::read, .internal = true}, {});
}

// Failing

void Qp::on_stopped_by_device()
{
    if (is_stopped()) return;
    // An event, or a completion on its other queue, may have the cause.
    hardware().async_events().read();
    if (is_stopped()) return;
    drain();

    if (send_cq().was_overrun() || receive_cq().was_overrun()) return fail(Status::queue_overflow);
    // This may be a disconnect, whose event follows.
    if (has(Quirk::runs_over_tcp)) return fault() ? fail() : stop();
    if (hardware().is_port_down(port_number_)) return fail_for(Stoppage::port_down);

    // With no request of ours under way, only the refusal of a peer's can have stopped it.
    const bool was_only_serving = is_started() && !has_failed_request_ && sends().empty();
    if (has(Quirk::refuses_without_event) && was_only_serving)
        return fail_for(Status::local_access);
    fail_for(Stoppage::unexplained);
}

void Qp::on_error_event(ibv_event_type type)
{
    if (type == IBV_EVENT_QP_ACCESS_ERR) return fail_for(Status::local_access);
    if (type != IBV_EVENT_QP_REQ_ERR) return fail_for(Stoppage::unexplained);
    if (has(Quirk::blames_peer_for_unanswered_read)) return fail_for(Stoppage::unanswered_read);
    fail_for(Status::remote_invalid_request);
}

void Qp::on_port_down()
{
    if (is_in_error()) fail_for(Stoppage::port_down);
}

void Qp::look_for_failure()
{
    if (is_stopped()) return;
    drain();
    const bool has_failed = has_error_ || (has(Quirk::refuses_without_event) && is_in_error());
    has_failed ? on_stopped_by_device() : hardware().async_events().read();
}

/// Here and below, a request that has failed with a cause of its own comes first.
void Qp::fail_for(Status cause)
{
    if (!is_stopped()) drain();
    fail(cause);
}

void Qp::fail_for(Stoppage stoppage)
{
    if (is_stopped()) return;
    drain();
    const std::shared_ptr<Link> served = link();
    if (served && (!fault() || stoppage == Stoppage::port_down)) served->on_stoppage(stoppage);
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
    drain();
    // An error state may still be finishing a packet. iWARP's is not, and has no way back.
    has(Quirk::moves_qp_itself) ? drain() : reset();

    halted_ = true;
    drain();
    if (std::exchange(holding_back_, false)) parts().send_cq->drop_interest();
    for (Bounce& bounce : bounces_) domain_.release(bounce);
    own_receives_.release_all();
}

void Qp::reset()
{
    const bool may_hold_receive =
        parts().srq && is_started() && !hardware().was_removed() && !hardware().is_inherited();
    // RESET deletes the completions that have not been polled, and shared receives would be lost.
    if (may_hold_receive) {
        hardware().async_events().await_last_receive(has_last_receive_);
        drain();
    }

    ibv_qp_attr last{};
    ibv_qp_init_attr created{};
    const bool knows_path =
        may_hold_receive && has(Quirk::keeps_taken_receive) &&
        ibv_query_qp(handle().get(), &last, IBV_QP_AV | IBV_QP_RQ_PSN, &created) == 0;
    force(IBV_QPS_RESET);
    drain();
    if (knows_path && receives().size() != 0) complete_taken_receive(*handle(), last);
}

void Qp::drain()
{
    send_cq().drain();
    receive_cq().drain();
    hardware().settle_qps_soon(); // Those that share the queues.
}

} // namespace ndcm::ndi::rdmacm
