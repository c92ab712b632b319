#include <ndi/rdmacm/qp.hpp>

#include <ndi/rdmacm/work_request.hpp>

namespace ndcm::ndi::rdmacm {
namespace {

std::shared_ptr<ibv_qp> create(const Domain& domain, const detail::QpParts& parts)
{
    domain.hardware().check_present();
    const auto& send_cq = static_cast<Cq&>(*parts.send_cq).handle();
    const auto& receive_cq = static_cast<Cq&>(*parts.receive_cq).handle();
    const auto srq = parts.srq ? static_cast<Srq&>(*parts.srq).handle() : nullptr;
    const auto narrow = [](std::size_t size) { return static_cast<std::uint32_t>(size); };

    ibv_qp_init_attr wanted{
        .send_cq = send_cq.get(),
        .recv_cq = receive_cq.get(),
        .srq = srq.get(),
        .cap = {.max_send_wr = narrow(parts.send_depth + 1),
                .max_recv_wr = narrow(srq ? 0 : std::max<std::size_t>(parts.receive_depth, 1)),
                .max_send_sge = narrow(parts.max_buffers),
                .max_recv_sge = narrow(parts.max_buffers),
                .max_inline_data = narrow(*parts.max_inline)},
        .qp_type = IBV_QPT_RC};
    return own(ibv_create_qp(domain.handle().get(), &wanted), ibv_destroy_qp, "create a QP",
               domain.handle(), send_cq, receive_cq, srq);
}

} // namespace

Qp::Qp(const std::shared_ptr<Device>& device, detail::QpParts parts)
    : QpBase{device, std::move(parts)},
      domain_{static_cast<Domain&>(*this->parts().domain)},
      own_receives_{domain_, receives()},
      bounces_(sends().depth()),
      second_look_{runtime(), [this] {
                       this->parts().send_cq->collect();
                       look_again_later();
                   }}
{
    adopt(create(domain_, this->parts()));
    // INIT at once, so that receives can be posted. The handshake repeats it with the real path.
    ibv_qp_attr init{.qp_state = IBV_QPS_INIT, .port_num = device->port_number()};
    const int mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    if (errno = ibv_modify_qp(handle().get(), &init, mask); errno != 0)
        fail_in_verbs("move a QP to INIT");
    hardware().qps[handle()->qp_num] = this;
    static_cast<Cq&>(*this->parts().send_cq).reserve(sends().depth());
}

Qp::~Qp()
{
    stop();
    static_cast<Cq&>(*parts().send_cq).unreserve(sends().depth());
    hardware().qps.erase(static_cast<std::uint32_t>(identity().qpn));
}

// Posting

error_code Qp::prepare(std::uint64_t serial)
{
    const Request& request = sends()[serial];
    if (goes_inline(request, *parts().max_inline)) return {};
    return domain_.stage(request.buffers, bounce_of(serial));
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
        return fail();
    }

    look_again_later();

    // What is held back must leave even if the application never polls.
    const bool holding_back = submitted_ != sends().end();
    if (holding_back == std::exchange(holding_back_, holding_back)) return;
    if (!holding_back) return parts().send_cq->drop_interest();
    parts().send_cq->add_interest();
    parts().send_cq->collect();
}

/// An adapter signals a failed request as it does a solicited message. Soft-RoCE does not, and the
/// connection would outlive its peer for as long as the application does not poll.
void Qp::look_again_later()
{
    if (hardware().driver() == Driver::rxe && !sends().empty() && !second_look_.is_linked())
        second_look_.set(detail::now() + std::chrono::milliseconds{100});
}

Status Qp::submit_next(const Request& request)
{
    const Bounce& bounce = bounce_of(submitted_);
    const bool is_read = request.opcode == Opcode::read;
    if (!is_read) bounce.copy_in(request.buffers);

    Elements elements = domain_.elements(request.buffers, bounce);
    std::optional<ibv_send_wr> work = work_request(request, elements, hardware().is_iwarp());
    if (!work) return Status::window_bind;

    // Silent requests too, whose completions the base class drops. Otherwise we could not tell at a
    // disconnect which of them had arrived, nor when their places and bounce buffers are free.
    work->wr_id = submitted_;
    work->send_flags |= IBV_SEND_SIGNALED;
    if (goes_inline(request, *parts().max_inline)) work->send_flags |= IBV_SEND_INLINE;

    ibv_send_wr* refused = nullptr;
    if (ibv_post_send(handle().get(), &*work, &refused) != 0) return Status::local_operation;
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
    has_cause_ =
        has_cause_ || (entry.status != IBV_WC_SUCCESS && entry.status != IBV_WC_WR_FLUSH_ERR);
    if (!Unsettled::is_linked()) hardware().unsettled.push_back(*this);
}

void Qp::on_request_done(const ibv_wc& entry)
{
    if (entry.wr_id < sends().first() || entry.wr_id >= submitted_) return;
    // A device that is failing may pass over requests.
    while (sends().first() != entry.wr_id) retire_oldest(Status::flushed, 0);
    Status status = status_of(entry);
    // The software drivers report a bad local key as something vaguer.
    const bool vague = (status == Status::flushed || status == Status::local_operation) &&
                       !is_stopped() && hardware().driver() != Driver::other;
    const Request& request = sends()[entry.wr_id];
    if (vague && !domain_.covers(request.buffers, request.opcode == Opcode::read))
        status = Status::local_protection;
    // Soft-RoCE has one answer for all faults of a receive, of which a short one is the usual.
    if (status == Status::remote_operation && hardware().driver() == Driver::rxe &&
        request.opcode == Opcode::send)
        status = Status::remote_invalid_request;
    retire_oldest(status, entry.status == IBV_WC_SUCCESS ? 0 : entry.vendor_err);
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
    if (completion.status == Status::local_operation && hardware().driver() == Driver::rxe) {
        const bool has_keys = domain_.covers(receives()[slot].buffers, true);
        completion.status = has_keys ? Status::local_length : Status::local_protection;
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
    // On iWARP a disconnect flushes first, and its event follows.
    if (has_error_) return hardware().is_iwarp() && !has_cause_ ? stop() : fail();
    if (holding_back_ && !is_stopped()) advance();
}

// Stopping

/// The flush is done by the base class and not left to the device, since drivers differ in when
/// they flush and in what they do with later requests.
void Qp::halt()
{
    force(IBV_QPS_ERR);
    drain();
    // An error state may still be finishing a packet. iWARP's is not, and has no way back.
    if (!hardware().is_iwarp()) force(IBV_QPS_RESET);
    drain();

    halted_ = true;
    if (std::exchange(holding_back_, false)) parts().send_cq->drop_interest();
    for (Bounce& bounce : bounces_) domain_.release(bounce);
    own_receives_.release_all();
}

void Qp::drain()
{
    static_cast<Cq&>(*parts().send_cq).drain();
    static_cast<Cq&>(*parts().receive_cq).drain();
    hardware().settle_qps_soon(); // Those that share the queues.
}

} // namespace ndcm::ndi::rdmacm
