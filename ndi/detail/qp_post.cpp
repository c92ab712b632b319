// What a QP checks before it takes a request. It is the same on every fabric.
#include <ndi/detail/qp.hpp>

namespace ndcm::ndi::detail {
namespace {

error_code check_options(const Request& request, const Capabilities& can)
{
    const PostOptions& options = request.options;
    const bool is_send = request.opcode == Opcode::send;
    const bool has_payload = is_send || request.opcode == Opcode::write;

    if ((options.inline_data || options.immediate) && !has_payload) return Errc::bad_argument;
    if (options.invalidate && (!is_send || options.immediate)) return Errc::bad_argument;
    if (options.solicited && !is_send && !options.immediate) return Errc::bad_argument;
    if (options.immediate && !can.immediate_data) return Errc::not_supported;
    if (options.invalidate && !can.memory_windows) return Errc::not_supported;
    return {};
}

error_code check_receive(const ReceiveQueue& queue, const SgeList& buffers, const Domain& domain)
{
    if (const error_code error = queue.check(buffers)) return error;
    const bool reachable = buffers.unregistered <= domain.nic()->capabilities().max_unregistered;
    return reachable ? error_code{} : Errc::needs_registration;
}

} // namespace

error_code Qp::post(Request request, const SgeList& buffers)
{
    if (!parts_.domain) return Errc::not_supported;
    if (const error_code error = check(request, buffers)) return error;

    const auto is_full = [&] {
        return sends_.size() - internal_requests_ >= parts_.send_depth || !has_room_to_complete();
    };
    if (!request.internal && is_full()) {
        parts_.send_cq->collect(); // Silent requests make room only so.
        if (is_full()) return Errc::queue_full;
    }
    if (!stopped_ && !request.internal && !parts_.send_cq->can_take(request.is_counted()))
        return Errc::queue_full;
    if (const error_code error =
            request.is_local() && !stopped_ ? check_window(request) : error_code{})
        return error;
    if (buffers.length == 0 && !request.is_local()) request.remote = {};

    const std::uint64_t serial = sends_.end();
    sends_.push(std::move(request), buffers);
    if (const error_code error = stopped_ ? error_code{} : prepare(serial)) {
        sends_.take_back();
        return error;
    }

    const Request& posted = sends_[serial];
    parts_.send_cq->add_request(posted.is_counted());
    if (posted.internal) ++internal_requests_;
    if (posted.is_awaited()) parts_.send_cq->add_interest();
    if (stopped_) {
        flush();
        return {};
    }
    if (posted.opcode == Opcode::bind) {
        Window& window = *posted.binding.window.lock();
        window.on_bind_posted(*this, posted.remote);
        posted.binding.region.lock()->windows().push_back(window);
        windows_.push_back(window);
    }
    advance();
    return {};
}

error_code Qp::post(Receive receive, const SgeList& buffers)
{
    if (!parts_.domain) return Errc::not_supported;
    if (parts_.srq) return Errc::wrong_state;
    if (const error_code error = check_receive(own_receives_, buffers, *parts_.domain))
        return error;
    if (parts_.receive_cq == parts_.send_cq && !has_room_to_complete()) return Errc::queue_full;

    const bool asynchronous = receive.done != nullptr;
    if (!stopped_ && !parts_.receive_cq->can_take(!asynchronous)) return Errc::queue_full;

    parts_.receive_cq->add_request(!asynchronous);
    if (asynchronous) parts_.receive_cq->add_interest();
    const ReceiveQueue::Slot slot = own_receives_.push(std::move(receive), buffers);
    if (stopped_) {
        flush();
        return {};
    }
    const error_code error = submit(slot);
    if (!error) return {};
    own_receives_.take_back();
    parts_.receive_cq->drop_request(!asynchronous);
    if (asynchronous) parts_.receive_cq->drop_interest();
    return error;
}

error_code Srq::post(Receive receive, const SgeList& buffers)
{
    if (const error_code error = check_receive(queue_, buffers, domain())) return error;
    const error_code error = submit(queue_.push(std::move(receive), buffers));
    if (error) queue_.take_back();
    return error;
}

error_code Qp::check(const Request& request, const SgeList& buffers) const
{
    const Capabilities& can = parts_.domain->nic()->capabilities();
    if (buffers.error) return buffers.error;
    if (const error_code error = check_options(request, can)) return error;
    if (!init_depth_ && !stopped_) return Errc::not_connected;
    if (request.options.inline_data)
        return buffers.length > *parts_.max_inline ? Errc::message_too_long : error_code{};

    if (buffers.length > can.max_message) return Errc::message_too_long;
    if (buffers.elements.size() > parts_.max_buffers) return Errc::too_many_buffers;
    if (buffers.unregistered > can.max_unregistered) return Errc::needs_registration;
    if (request.opcode != Opcode::read) return {};

    if (init_depth_ == 0U) return Errc::no_read_depth;
    if (buffers.elements.size() > can.max_read_buffers) return Errc::too_many_buffers;
    if (buffers.unregistered != 0 && !can.unregistered_reads) return Errc::needs_registration;
    return {};
}

/// Also gives the request the window's key.
error_code Qp::check_window(Request& request) const
{
    const Binding& binding = request.binding;
    const std::shared_ptr<Window> window = binding.window.lock();
    if (!window || &window->domain() != parts_.domain.get()) return Status::window_bind;
    if (request.opcode == Opcode::invalidate) {
        request.remote = window->remote();
        return window->is_bound_through(*this) ? error_code{} : Status::window_bind;
    }

    const std::shared_ptr<Region> region = binding.region.lock();
    const bool allowed = region && &region->domain() == parts_.domain.get() &&
                         has(region->spec().access, Access::bind_windows) &&
                         (has(region->spec().access, Access::local_write) ||
                          !has(binding.access, Access::remote_write)) &&
                         !binding.memory.empty() &&
                         binding.memory.size() <= parts_.domain->nic()->capabilities().max_window &&
                         contains(region->spec().memory, binding.memory) &&
                         !window->qp_hook.is_linked();
    if (!allowed) return Status::window_bind;
    try {
        request.remote = {reinterpret_cast<std::uintptr_t>(binding.memory.data()),
                          window->next_key()};
    } catch (const Error& error) {
        return error.code();
    }
    return {};
}

/// A queue that was made for us counts as part of ours until it is polled, so it cannot overflow.
bool Qp::has_room_to_complete() const
{
    const Cq& cq = *parts_.send_cq;
    const std::size_t expected = parts_.srq ? parts_.srq->queue().depth() : own_receives_.size();
    const std::size_t receives = parts_.receive_cq == parts_.send_cq ? expected : 0;
    return !parts_.owns_cq ||
           cq.size() + sends_.size() - internal_requests_ + receives < cq.capacity();
}

} // namespace ndcm::ndi::detail
