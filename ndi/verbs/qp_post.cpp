// What a QP checks before it takes a request. It is the same on every fabric.
#include <ndi/verbs/qp.hpp>

#include <ndi/os/errors.hpp>

namespace ndcm::ndi::verbs {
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
    const bool needs_atomics =
        request.is_atomic() || has(request.binding.access, Access::remote_atomic);
    if (needs_atomics && !can.atomics) return Errc::not_supported;
    return {};
}

error_code check_receive(const ReceiveQueue& queue, const SgeList& buffers, const Capabilities& can)
{
    if (const error_code error = queue.check(buffers)) return error;
    return buffers.unregistered <= can.max_unregistered ? error_code{} : Errc::needs_registration;
}

} // namespace

error_code Qp::post(Request&& request, const SgeList& buffers)
{
    const error_code error = enqueue(std::move(request), buffers);
    if (!error) start_enqueued();
    return error;
}

error_code Qp::enqueue(Request&& request, const SgeList& buffers)
{
    if (!parts_.pd) return Errc::not_supported;
    if (const error_code error = check(request, buffers)) return error;

    if (!request.internal && !has_room_to_send()) {
        parts_.send_cq->collect(); // Only this frees the places of silent requests.
        if (!has_room_to_send()) return Errc::queue_full;
    }
    if (!stopped_ && !request.internal && !parts_.send_cq->can_take(request.is_signaled()))
        return Errc::queue_full;
    if (const error_code error =
            request.is_local() && !stopped_ ? check_window(request) : error_code{})
        return error;
    if (buffers.length == 0 && !request.is_local() && !request.is_atomic()) request.remote = {};

    const std::uint64_t serial = sends_.end();
    sends_.push(std::move(request), buffers);
    if (const error_code error = stopped_ ? error_code{} : prepare(serial)) {
        sends_.take_back();
        return error;
    }

    const Request& posted = sends_[serial];
    parts_.send_cq->add_request(posted.is_signaled());
    ++(posted.internal ? internal_requests_ : send_places_);
    if (posted.is_awaited()) parts_.send_cq->keep_armed();
    if (stopped_) {
        flush();
        return {};
    }
    if (posted.opcode == Opcode::bind) add_window(posted);
    return {};
}

error_code Qp::post(Receive&& receive, const SgeList& buffers)
{
    if (has_cancelled_receive()) return resume_receive({receive.context}, buffers);
    return post_new(std::move(receive), buffers);
}

error_code Qp::post_new(Receive&& receive, const SgeList& buffers)
{
    if (!parts_.pd) return Errc::not_supported;
    if (parts_.srq) return Errc::wrong_state;
    if (const error_code error = check_receive(own_receives_, buffers, context().capabilities()))
        return error;
    if (parts_.receive_cq == parts_.send_cq && !has_room_to_complete()) return Errc::queue_full;
    if (flushed_receives_.size() >= parts_.receive_depth) return Errc::queue_full;

    const bool is_awaited = receive.done != nullptr;
    if (!stopped_ && !parts_.receive_cq->can_take(!is_awaited)) return Errc::queue_full;

    parts_.receive_cq->add_request(!is_awaited);
    if (is_awaited) parts_.receive_cq->keep_armed();
    const ReceiveQueue::Slot slot = own_receives_.push(std::move(receive), buffers);
    ++receive_places_;
    if (stopped_) {
        flush();
        return {};
    }
    const error_code error = submit(slot);
    if (!error) return {};
    own_receives_.finish(slot);
    --receive_places_;
    parts_.receive_cq->drop_request(!is_awaited);
    if (is_awaited) parts_.receive_cq->release_armed();
    return error;
}

error_code Srq::post(Receive&& receive, const SgeList& buffers)
{
    if (const error_code error = check_receive(queue_, buffers, context().capabilities()))
        return error;
    if (error_) return error_;
    const ReceiveQueue::Slot slot = queue_.push(std::move(receive), buffers);
    const error_code error = submit(slot);
    if (error) queue_.finish(slot);
    return error;
}

error_code Qp::check(const Request& request, const SgeList& buffers) const
{
    const Capabilities& can = context().capabilities();
    if (buffers.error) return buffers.error;
    if (const error_code error = check_options(request, can)) return error;
    if (request.is_atomic() && request.remote.address % sizeof(std::uint64_t) != 0 &&
        !parts_.follows_verbs)
        return Errc::misaligned;
    if (!init_depth_ && !stopped_) return Errc::not_connected;
    if (request.options.inline_data)
        return buffers.length > parts_.max_inline ? Errc::message_too_long : error_code{};

    if (buffers.length > can.max_message) return Errc::message_too_long;
    if (buffers.elements.size() > parts_.max_buffers) return Errc::too_many_buffers;
    if (buffers.unregistered > can.max_unregistered) return Errc::needs_registration;
    if (!request.is_read_or_atomic()) return {};

    if (init_depth_ == 0U) return Errc::no_read_depth;
    if (request.is_atomic()) return {}; // Its buffer is ours.
    if (buffers.elements.size() > can.max_read_buffers) return Errc::too_many_buffers;
    if (buffers.unregistered != 0 && !can.unregistered_reads) return Errc::needs_registration;
    return {};
}

/// Also gives the request the window's key.
error_code Qp::check_window(Request& request) const
{
    if (parts_.follows_verbs) return {};
    const auto& [window, region, memory, access, region_key] = request.binding;
    if (window == nullptr || &window->pd() != parts_.pd.get()) return Status::window_bind;
    {
        const std::lock_guard held{context().device().mutex()};
        request.remote = window->remote;
        if (window->qp != (request.opcode == Opcode::bind ? nullptr : this))
            return Status::window_bind;
    }
    if (request.opcode == Opcode::invalidate) return {};

    const bool allowed = region != nullptr && &region->pd() == parts_.pd.get() &&
                         has(region->spec.access, Access::bind_windows) &&
                         (has(region->spec.access, Access::local_write) ||
                          !has(access, Access::remote_write | Access::remote_atomic)) &&
                         !memory.empty() && memory.size() <= context().capabilities().max_window &&
                         contains(region->spec.memory, memory);
    if (!allowed) return Status::window_bind;
    try {
        request.remote = {context().device().machine().remote_address_of(memory),
                          os::within_memory("bind a window", [&] {
                              return request.binding.window->prepare(request.binding);
                          })};
    } catch (const Error& error) {
        return error.code();
    }
    return {};
}

void Qp::add_window(const Request& bind)
{
    if (parts_.follows_verbs) return;
    Mw& window = *bind.binding.window;
    const std::lock_guard held{context().device().mutex()};
    // Another thread has bound it since the check. This bind will not find it, and fails in turn.
    if (window.qp != nullptr) return;
    window.remote = bind.remote;
    window.qp = this;
    window.region = bind.binding.region;
    bind.binding.region->windows.push_back(window);
    windows_.push_back(window);
    has_bound_windows_ = true;
}

} // namespace ndcm::ndi::verbs
