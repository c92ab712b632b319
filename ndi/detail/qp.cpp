// A QP's life, and the end of its requests.
#include <ndi/detail/qp.hpp>

#include <ndi/detail/fabric.hpp>
#include <ndi/detail/failure.hpp>

namespace ndcm::ndi::detail {

namespace {

QpParts completed(Nic& nic, QpParts parts)
{
    nic.check_present();
    const Capabilities& can = nic.capabilities();
    parts.max_inline = parts.max_inline.value_or(default_inline);
    if (parts.srq) parts.receive_depth = 0;
    check_size("a QP's send depth", parts.send_depth, 1, can.max_depth_alone);
    check_size("a QP's receive depth", parts.receive_depth, 0, can.max_depth_alone);
    check_size("the number of buffers", parts.max_buffers, 1, can.max_buffers);
    check_size("the inline size", *parts.max_inline, 0, can.max_inline);

    if (!parts.domain)
        parts.domain = parts.srq ? parts.srq->domain().shared_from_this() : nic.default_domain();
    if (!parts.send_cq) {
        const std::size_t receives = parts.srq ? parts.srq->queue().depth() : parts.receive_depth;
        parts.send_cq =
            nic.create_cq(std::min(parts.send_depth + receives, can.max_completions), false);
        parts.owns_cq = true;
    }
    if (!parts.receive_cq) parts.receive_cq = parts.send_cq;

    for (const auto& maker : {parts.domain->nic(), parts.send_cq->nic(), parts.receive_cq->nic()}) {
        if (maker.get() != &nic)
            fail(Errc::bad_argument,
                 "a QP's domain and queues must be from its own device and context");
    }
    if (parts.srq && &parts.srq->domain() != parts.domain.get())
        fail(Errc::bad_argument, "a QP and its shared receive queue must be in one domain");
    return parts;
}

} // namespace

std::shared_ptr<Qp> make_qp(Device& device, QpParts parts)
{
    return within_memory("create a QP", [&] {
        return device.create_qp(completed(*device.nic(), std::move(parts)));
    });
}

Qp::Qp(std::shared_ptr<Device> device, QpParts parts)
    : device_{std::move(device)},
      parts_{std::move(parts)},
      sends_{parts_.send_depth + 1, parts_.max_buffers,
             parts_.max_inline.value_or(0)}, // One is ours.
      own_receives_{parts_.receive_depth, parts_.max_buffers}
{
    if (!parts_.domain) return;
    parts_.receive_cq->check_usable();
    parts_.send_cq->check_usable();
    parts_.receive_cq->add(*this);
    parts_.send_cq->add(*this);
    if (parts_.srq) parts_.srq->add(*parts_.receive_cq);
}

Qp::~Qp()
{
    if (!parts_.domain) return;
    if (parts_.srq) parts_.srq->remove(*parts_.receive_cq);
    parts_.send_cq->remove(*this);
    parts_.receive_cq->remove(*this);
}

Runtime& Qp::runtime() const
{
    return device_->runtime();
}

// Its connection

void Qp::join(const std::shared_ptr<Link>& link)
{
    link_ = link;
    used_ = true;
}

void Qp::leave()
{
    if (!parts_.outlives_refusal || init_depth_) return stop();
    link_.reset();
    used_ = false;
}

void Qp::report_data()
{
    if (std::exchange(has_seen_data_, true)) return;
    if (const auto link = link_.lock()) link->handle(cep::FirstData{});
}

void Qp::keep_alive()
{
    if (std::exchange(was_answered_, false) || internal_requests_ != 0) return;
    // A QP of the caller's refuses.
    static_cast<void>(post(Request{.opcode = Opcode::write, .internal = true}, {}));
}

void Qp::fail(Status cause)
{
    if (stopped_) return;
    note_fault({cause, 0, false});
    stop();
    if (const auto link = link_.lock()) link->on_qp_failed();
}

void Qp::fail(std::string_view why)
{
    if (stopped_) return;
    if (const auto link = link_.lock()) link->explain_qp_failure(why);
    fail();
}

void Qp::stop(Status oldest)
{
    if (std::exchange(stopped_, true)) return;
    halt();
    windows_.revoke_all();
    if (!sends_.empty()) retire(oldest);
    flush();
}

// Completing

void Qp::explain(auto& operation, Status status) const
{
    if (status == Status::success) return;
    const auto link = link_.lock();
    operation.explain(link && link->cause() ? copy_of(*link->cause())
                                            : Failure{.phase = Phase::connected});
}

void Qp::flush()
{
    while (!sends_.empty()) retire(Status::flushed);
    while (const auto slot = own_receives_.take())
        retire(*slot, {.opcode = Opcode::receive, .status = Status::flushed}, false);
}

void Qp::retire(Status status, std::uint32_t vendor_error)
{
    const Request request = sends_.pop();
    const bool succeeded = status == Status::success;
    if (succeeded && request.opcode == Opcode::invalidate) on_window_closed(request.remote.key);

    if (!request.internal && !request.is_local()) was_answered_ = true;
    note_fault({status, vendor_error, true});

    parts_.send_cq->drop_request(request.is_counted());
    if (request.is_awaited()) parts_.send_cq->drop_interest();
    if (request.internal) {
        --internal_requests_;
    } else if (request.done) {
        explain(*request.done, status);
        request.done->finish(status);
    } else if (!succeeded || !request.options.silent) {
        parts_.send_cq->push({.context = request.context,
                              .qp_context = parts_.context,
                              .opcode = request.opcode,
                              .status = status,
                              .vendor_error = vendor_error,
                              .length = succeeded ? request.length : 0},
                             false);
    }
}

void Qp::retire(ReceiveQueue::Slot slot, Completion completion, bool solicited)
{
    const Receive receive = receives().finish(slot);
    completion.context = receive.context;
    completion.qp_context = parts_.context;
    if (completion.invalidated) on_window_closed(*completion.invalidated);
    note_fault({completion.status, completion.vendor_error, false});

    if (!parts_.srq) parts_.receive_cq->drop_request(!receive.done);
    if (receive.done) {
        parts_.receive_cq->drop_interest();
        explain(*receive.done, completion.status);
        receive.done->finish(completion.status, completion);
    } else {
        parts_.receive_cq->push(completion, solicited);
    }
    if (parts_.srq) parts_.srq->on_receive_done();
}

void Qp::note_fault(const Fault& fault)
{
    if (fault_ || fault.status == Status::success || fault.status == Status::flushed) return;
    fault_ = fault;
    if (fault.status == Status::local_access) ++device_->nic()->counters.access_violations;
    if (const auto link = link_.lock()) link->explain_qp_failure();
}

void Qp::on_window_closed(RemoteKey key)
{
    const auto window =
        std::ranges::find(windows_, key, [](const Window& w) { return w.remote().key; });
    if (window != windows_.end()) window->on_closed();
}

} // namespace ndcm::ndi::detail
