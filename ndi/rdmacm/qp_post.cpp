// From a QP's requests to the device's work requests.
//
// What is posted together reaches the device in chains. The last request of a chain is always
// signalled. So every request ends without a later post, which frees its place and its bounce
// buffer, and tells at a disconnect whether it had arrived.
#include <ndi/rdmacm/qp.hpp>

#include <ndi/rdmacm/work_request.hpp>

namespace ndcm::ndi::rdmacm {
namespace {

constexpr std::size_t longest_chain = 16;

} // namespace

error_code Qp::prepare(std::uint64_t serial)
{
    const Request& request = sends()[serial];
    if (goes_inline(request, own_inline_)) return {};

    // A device may page memory for reads, and not for atomics.
    Bounce& bounce = bounce_of(serial);
    const error_code error = request.is_atomic() ? pd_.stage_by_copy(request.buffers, bounce)
                                                 : pd_.stage(request.buffers, bounce);
    bounced_ += bounce.in_use() ? 1U : 0U;
    return error;
}

[[gnu::flatten]] void Qp::advance()
{
    while (submitted_ != sends().end() && !post_failure_) {
        Request& next = sends()[submitted_];
        if (next.options.fence && must_wait(next)) break;
        next.opcode == Opcode::bind ? submit_bind(next) : submit_chain(next);
    }
    if (submitted_ != sends().end() || holding_back_) hold_back_or_fail();
    if (has(Quirk::fails_without_notice)) schedule_poll();
}

/// A fence promises the bytes that the reads bring. Our copies are made on the CPU, where the
/// device's fence does not reach, so such a request is held back here.
[[gnu::noinline]] bool Qp::must_wait(const Request& request) const
{
    if (reads_ == 0) return false;
    return bounced_reads_ != 0 ||
           std::ranges::count(request.buffers, LocalKey::any, &Sge::key) != 0;
}

/// iWARP's completions come out of order, and do not tell of earlier requests.
bool Qp::may_go_unsignalled(const Request& request) const
{
    return request.is_silent_transfer() && !has(Quirk::runs_over_tcp);
}

/// Posts the next request, which is `first`, and those after it up to a fence or a bind.
void Qp::submit_chain(Request& first)
{
    std::array<ibv_send_wr, longest_chain> chain;
    std::array<ibv_sge, longest_chain * most_buffers> elements;
    ibv_sge* room = elements.data();
    ibv_send_wr* work = chain.data();
    const std::uint64_t limit = std::min(sends().end(), submitted_ + longest_chain);
    std::uint64_t serial = submitted_;

    for (Request* request = &first;; work = work->next) {
        work->wr_id = serial++;
        if (request->is_plain && request->opcode != Opcode::read) {
            has_sent_ = true;
            describe_plain(*request, *room++, *work);
        } else {
            room = describe(*request, *work, room);
        }
        if (serial == limit) break;
        Request& next = sends().after(*request);
        if (next.options.fence || next.opcode == Opcode::bind) break;

        if (may_go_unsignalled(*request)) {
            request->is_unsignalled = true;
            work->send_flags &= ~unsigned{IBV_SEND_SIGNALED};
        }
        work->next = work + 1;
        request = &next;
    }
    post_to_device(chain.front(), serial);
}

/// Fills in `work`, which has its id, with its elements at `room`. Returns the end of those.
[[gnu::noinline]] ibv_sge* Qp::describe(const Request& request, ibv_send_wr& work, ibv_sge* room)
{
    const Bounce& bounce = bounce_of(work.wr_id);
    if (request.is_read_or_atomic()) {
        ++reads_;
        bounced_reads_ += bounce.in_use() ? 1U : 0U;
    } else {
        has_sent_ = has_sent_ || !request.internal;
        if (bounce.in_use()) bounce.copy_in(request.buffers);
    }
    const std::span elements{room, std::max<std::size_t>(request.buffers.size(), 1)};
    pd_.write_elements(request.buffers, bounce, use_of(request), elements);
    work = work_request(work.wr_id, request, elements, driver_);
    if (goes_inline(request, own_inline_)) work.send_flags |= IBV_SEND_INLINE;
    return room + elements.size();
}

[[gnu::noinline]] void Qp::submit_bind(const Request& request)
{
    const std::lock_guard windows{device().mutex()};
    const auto* window = static_cast<const Mw*>(find_window(request.remote.key));
    // It, its region or the device may have gone since the post.
    if (window == nullptr || device().is_gone()) {
        post_failure_ = Status::window_bind;
        return;
    }

    ibv_send_wr work{.wr_id = submitted_};
    ibv_sge none{};
    static_cast<void>(describe(request, work, &none));
    work.bind_mw.mw = window->handle();
    work.bind_mw.bind_info.mr = window->bounds();
    post_to_device(work, submitted_ + 1);
    // Soft-RoCE takes a window's next bind under this key.
    if (!post_failure_) work.bind_mw.mw->rkey = work.bind_mw.rkey;
}

/// `end` is the serial number after the last of the chain.
void Qp::post_to_device(ibv_send_wr& first, std::uint64_t end)
{
    ibv_send_wr* refused = &first;
    const int result = ibv_post_send(handle().get(), &first, &refused);
    if (result != 0) return on_refused(*refused, std::abs(result));
    submitted_ = end;
}

/// The device has taken the requests before this one. It fails once they have ended.
[[gnu::noinline]] void Qp::on_refused(ibv_send_wr& refused, int error)
{
    // siw refuses requests while its connection closes.
    post_failure_ = error == ENOTCONN ? Status::flushed : Status::local_operation;
    for (const ibv_send_wr* work = &refused; work != nullptr; work = work->next) {
        if (!sends()[work->wr_id].is_read_or_atomic()) continue;
        --reads_;
        bounced_reads_ -= bounce_of(work->wr_id).in_use() ? 1U : 0U;
    }
    submitted_ = refused.wr_id;
    if (submitted_ == sends().first() || !sends()[submitted_ - 1].is_unsignalled) return;

    // The chain has lost its signalled end. An empty write gives the completion in its place.
    ibv_sge none{};
    ibv_send_wr stand_in =
        work_request(submitted_ - 1, {.opcode = Opcode::write}, {&none, 1}, driver_);
    ibv_send_wr* unused = nullptr;
    has_error_ = has_error_ || ibv_post_send(handle().get(), &stand_in, &unused) != 0;
}

/// Some requests are not with the device, or that was so until now.
[[gnu::noinline]] void Qp::hold_back_or_fail()
{
    if (post_failure_ && submitted_ == sends().first()) {
        retire_oldest(*post_failure_, 0);
        return *post_failure_ == Status::flushed ? on_stopped_by_device() : fail();
    }
    if (post_failure_ && has_error_) return on_stopped_by_device();

    // What is held back must leave even if the application never polls.
    const bool holding_back = submitted_ != sends().end();
    if (holding_back == std::exchange(holding_back_, holding_back)) return;
    if (!holding_back) return parts().send_cq->release_armed();
    parts().send_cq->keep_armed();
    parts().send_cq->collect();
}

/// An adapter signals a failed request as it does a solicited message. Where one does not, the
/// connection would outlive its peer for as long as the application does not poll.
[[gnu::noinline]] void Qp::schedule_poll()
{
    if (!sends().empty() && !timer().is_set())
        timer().set_at_latest(os::now() + std::chrono::milliseconds{100});
}

} // namespace ndcm::ndi::rdmacm
