// The functions of uapi/queue.h.
#include <uapi/queue.h>

#include <ioctl/address.hpp>
#include <ioctl/file.hpp>
#include <ioctl/objects/memory.hpp>
#include <ioctl/objects/qp.hpp>
#include <ioctl/session.hpp>

#include <boost/container/static_vector.hpp>

using namespace ndcm;
using namespace ndcm::ioctl;

namespace {

constexpr std::uint32_t any_request = NDCM_OP_SILENT | NDCM_OP_FENCE;
constexpr std::uint32_t any_write = any_request | NDCM_OP_INLINE;
constexpr std::uint32_t any_send = any_write | NDCM_OP_SOLICIT;
constexpr std::uint32_t any_bind = any_request | NDCM_OP_ALLOW_READ | NDCM_OP_ALLOW_WRITE;

template <class T>
T* pointer_for(ndcm_file file, std::uint64_t handle)
{
    T* object = nullptr;
    enter([&](DeviceLock&) {
        const std::shared_ptr<Session> session = get_file(file)->session();
        object = &as<T>(session ? session->find(handle) : nullptr);
    });
    return object;
}

[[gnu::noinline]] void check_inherited(Engine& engine)
{
    require(!in_callback, NDCM_STATUS_INVALID_HANDLE,
            "this process inherited the queue through fork()");
    const DeviceLock lock;
    require_own(engine);
}

/// The object behind a pointer. @throws StatusError as require_own().
template <class T>
T& object_of(auto* pointer)
{
    T& object = *static_cast<T*>(pointer);
    Engine& engine = object.adapter().engine();
    if (engine.is_inherited()) check_inherited(engine);
    return object;
}

template <class T>
auto& queue_of(auto* pointer)
{
    return object_of<T>(pointer).queue();
}

/// `options`, with `flags` added.
ndi::PostOptions options_of(std::uint32_t flags, ndi::PostOptions options = {})
{
    options.silent = (flags & NDCM_OP_SILENT) != 0;
    options.solicited = (flags & NDCM_OP_SOLICIT) != 0;
    options.fence = (flags & NDCM_OP_FENCE) != 0;
    options.inline_data = (flags & NDCM_OP_INLINE) != 0;
    return options;
}

ndi::RemoteKey key_of(std::uint32_t token)
{
    return ndi::RemoteKey{swap_network(token)};
}

/// Fixed texts, since a full queue is no rare event.
const char* cause_of(ndcm_status status)
{
    switch (status) {
    case NDCM_STATUS_CONNECTION_INVALID:
        return "the QP is not connected, and so takes only receives";
    case NDCM_STATUS_NO_MORE_ENTRIES: return "the queue is full; poll, and post again";
    case NDCM_STATUS_DATA_OVERRUN:
        return "the request has more elements than its queue was made for";
    case NDCM_STATUS_BUFFER_OVERFLOW:
        return "the request has more bytes than it may, inline or at all";
    case NDCM_STATUS_INVALID_PARAMETER: return "a pointer is null, or a flag or a range is wrong";
    case NDCM_STATUS_INVALID_DEVICE_REQUEST:
        return "a read needs an init_depth above 0, and an invalidate a window that is bound "
               "through its QP";
    case NDCM_STATUS_INVALID_DEVICE_STATE:
        return "the window is already bound, or the QP has a shared receive queue";
    case NDCM_STATUS_ACCESS_VIOLATION:
        return "the memory must be registered, and for a writable window with local write";
    case NDCM_STATUS_INVALID_HANDLE: return "this process inherited the queue through fork()";
    default: return ndcm_status_name(status);
    }
}

/// Calls `action()`, if the arguments are `valid`.
ndcm_status checked(bool valid, const auto& action) noexcept
{
    return guarded([&] {
        const ndcm_status status = valid ? action() : NDCM_STATUS_INVALID_PARAMETER;
        if (status != NDCM_STATUS_SUCCESS) set_last_error(cause_of(status));
        return status;
    });
}

ndcm_status status_of_post(const ndi::error_code& error)
{
    return error ? status_of(error) : NDCM_STATUS_SUCCESS;
}

/// Calls `post(buffers)`, if the arguments are `valid`.
template <class Buffer>
ndcm_status with(bool valid, const ndcm_sge* sge, std::uint32_t count, const auto& post) noexcept
{
    return checked(valid && (sge != nullptr || count == 0), [&] {
        const auto buffer_of = [](const ndcm_sge& piece) {
            return Buffer{memory_at(piece.address, piece.length), ndi::LocalKey{piece.token}};
        };
        if (count > NDCM_MAX_SGE) return NDCM_STATUS_DATA_OVERRUN;
        if (count == 1) return status_of_post(post(buffer_of(*sge)));

        boost::container::static_vector<Buffer, NDCM_MAX_SGE> buffers;
        for (const ndcm_sge& piece : std::span{sge, count}) buffers.push_back(buffer_of(piece));
        return status_of_post(post(std::span<const Buffer>{buffers.data(), buffers.size()}));
    });
}

bool only(std::uint32_t allowed, std::uint32_t flags)
{
    return (flags & ~allowed) == 0;
}

ndcm_status send(ndcm_qp* qp, std::uint64_t context, const ndcm_sge* sge, std::uint32_t count,
                 std::uint32_t flags, const ndi::PostOptions& extra = {})
{
    const bool valid = qp != nullptr && only(any_send, flags);
    return with<ndi::ConstBuffer>(valid, sge, count, [&](auto buffers) {
        return queue_of<Qp>(qp).post_send(context, buffers, options_of(flags, extra));
    });
}

ndcm_status write(ndcm_qp* qp, std::uint64_t context, const ndcm_sge* sge, std::uint32_t count,
                  ndi::RemoteAddress to, std::uint32_t flags, const ndi::PostOptions& extra = {})
{
    const bool valid = qp != nullptr && only(extra.immediate ? any_send : any_write, flags);
    return with<ndi::ConstBuffer>(valid, sge, count, [&](auto buffers) {
        return queue_of<Qp>(qp).post_write(context, buffers, to, options_of(flags, extra));
    });
}

/// A thread that spins on an empty queue may be keeping the peer, or the device's thread, off its
/// core.
void yield_if_spinning(bool found_nothing)
{
    thread_local unsigned empty_polls = 0;
    empty_polls = found_nothing ? empty_polls + 1 : 0;
    if (found_nothing && empty_polls % 8 == 0) std::this_thread::yield();
}

std::uint8_t type_of(const ndi::Completion& completion)
{
    if (completion.status == ndi::Status::queue_overflow) return NDCM_REQUEST_NONE;
    switch (completion.opcode) {
    case ndi::Opcode::send: return NDCM_REQUEST_SEND;
    case ndi::Opcode::write: return NDCM_REQUEST_WRITE;
    case ndi::Opcode::read: return NDCM_REQUEST_READ;
    case ndi::Opcode::bind: return NDCM_REQUEST_BIND;
    case ndi::Opcode::invalidate: return NDCM_REQUEST_INVALIDATE;
    case ndi::Opcode::receive: return NDCM_REQUEST_RECEIVE;
    case ndi::Opcode::receive_write: return NDCM_REQUEST_RECEIVE_WRITE;
    case ndi::Opcode::fetch_add:
    case ndi::Opcode::compare_swap: break; // No ABI can post them.
    }
    return NDCM_REQUEST_NONE;
}

ndcm_completion to_abi(const ndi::Completion& completion)
{
    ndcm_completion result{.context = completion.context,
                           .qp_context = completion.qp_context,
                           .bytes = static_cast<std::uint32_t>(completion.length),
                           .vendor_error = completion.vendor_error,
                           .type = type_of(completion)};
    if (completion.status != ndi::Status::success) result.status = status_of(completion.status);
    if (completion.immediate) {
        result.word = *completion.immediate;
        result.word_kind = NDCM_WORD_IMMEDIATE;
    } else if (completion.invalidated) {
        result.word = swap_network(static_cast<std::uint32_t>(*completion.invalidated));
        result.word_kind = NDCM_WORD_INVALIDATED;
    }
    return result;
}

template <std::size_t batch_size>
std::uint32_t poll_in_batches(ndi::CompletionQueue& queue, std::span<ndcm_completion> out)
{
    std::array<ndi::Completion, batch_size> batch;
    std::uint32_t done = 0;
    while (done < out.size()) {
        const std::size_t asked = std::min(out.size() - done, batch_size);
        const std::size_t got = queue.poll({batch.data(), asked});
        for (std::size_t i = 0; i < got; ++i) out[done++] = to_abi(batch[i]);
        if (got < asked) break;
    }
    return done;
}

} // namespace

ndcm_qp* ndcm_qp_of(ndcm_file file, uint64_t handle)
{
    return pointer_for<Qp>(file, handle);
}

ndcm_cq* ndcm_cq_of(ndcm_file file, uint64_t handle)
{
    return pointer_for<Cq>(file, handle);
}

ndcm_srq* ndcm_srq_of(ndcm_file file, uint64_t handle)
{
    return pointer_for<Srq>(file, handle);
}

ndcm_mr* ndcm_mr_of(ndcm_file file, uint64_t handle)
{
    return pointer_for<Mr>(file, handle);
}

ndcm_mw* ndcm_mw_of(ndcm_file file, uint64_t handle)
{
    return pointer_for<Mw>(file, handle);
}

[[gnu::flatten]] uint32_t ndcm_poll(ndcm_cq* cq, ndcm_completion* out, uint32_t count)
{
    std::uint32_t done = 0;
    checked(cq != nullptr && out != nullptr, [&] {
        ndi::CompletionQueue& queue = queue_of<Cq>(cq);
        done = count == 1 ? poll_in_batches<1>(queue, {out, 1})
                          : poll_in_batches<16>(queue, {out, count});
        yield_if_spinning(done == 0);
        return NDCM_STATUS_SUCCESS;
    });
    return done;
}

ndcm_status ndcm_set_qp_context(ndcm_qp* qp, uint64_t context)
{
    return checked(qp != nullptr, [&] {
        queue_of<Qp>(qp).set_context(context);
        return NDCM_STATUS_SUCCESS;
    });
}

ndcm_status ndcm_abandon_qp(ndcm_qp* qp)
{
    return checked(qp != nullptr, [&] {
        object_of<Qp>(qp).abandon();
        return NDCM_STATUS_SUCCESS;
    });
}

[[gnu::flatten]] ndcm_status ndcm_post_receive(ndcm_qp* qp, uint64_t context, const ndcm_sge* sge,
                                               uint32_t count)
{
    return with<ndi::MutableBuffer>(qp != nullptr, sge, count, [&](auto buffers) {
        return queue_of<Qp>(qp).post_receive(context, buffers);
    });
}

ndcm_status ndcm_post_shared_receive(ndcm_srq* srq, uint64_t context, const ndcm_sge* sge,
                                     uint32_t count)
{
    return with<ndi::MutableBuffer>(srq != nullptr, sge, count, [&](auto buffers) {
        return queue_of<Srq>(srq).post_receive(context, buffers);
    });
}

[[gnu::flatten]] ndcm_status ndcm_post_send(ndcm_qp* qp, uint64_t context, const ndcm_sge* sge,
                                            uint32_t count, uint32_t flags)
{
    return send(qp, context, sge, count, flags);
}

ndcm_status ndcm_post_send_immediate(ndcm_qp* qp, uint64_t context, const ndcm_sge* sge,
                                     uint32_t count, uint32_t immediate, uint32_t flags)
{
    return send(qp, context, sge, count, flags, {.immediate = immediate});
}

ndcm_status ndcm_post_send_invalidate(ndcm_qp* qp, uint64_t context, const ndcm_sge* sge,
                                      uint32_t count, uint32_t remote_token, uint32_t flags)
{
    return send(qp, context, sge, count, flags, {.invalidate = key_of(remote_token)});
}

[[gnu::flatten]] ndcm_status ndcm_post_write(ndcm_qp* qp, uint64_t context, const ndcm_sge* sge,
                                             uint32_t count, uint64_t remote_address,
                                             uint32_t remote_token, uint32_t flags)
{
    return write(qp, context, sge, count, {remote_address, key_of(remote_token)}, flags);
}

ndcm_status ndcm_post_write_immediate(ndcm_qp* qp, uint64_t context, const ndcm_sge* sge,
                                      uint32_t count, uint64_t remote_address,
                                      uint32_t remote_token, uint32_t immediate, uint32_t flags)
{
    return write(qp, context, sge, count, {remote_address, key_of(remote_token)}, flags,
                 {.immediate = immediate});
}

[[gnu::flatten]] ndcm_status ndcm_post_read(ndcm_qp* qp, uint64_t context, const ndcm_sge* sge,
                                            uint32_t count, uint64_t remote_address,
                                            uint32_t remote_token, uint32_t flags)
{
    const bool valid = qp != nullptr && only(any_request, flags);
    return with<ndi::MutableBuffer>(valid, sge, count, [&](auto buffers) {
        return queue_of<Qp>(qp).post_read(context, buffers, {remote_address, key_of(remote_token)},
                                          options_of(flags));
    });
}

ndcm_status ndcm_post_bind(ndcm_qp* qp, uint64_t context, ndcm_mr* mr, ndcm_mw* mw,
                           uint64_t address, uint64_t length, uint32_t flags,
                           uint32_t* remote_token)
{
    const bool valid = qp != nullptr && mr != nullptr && mw != nullptr && remote_token != nullptr &&
                       only(any_bind, flags) && length <= PTRDIFF_MAX;
    return checked(valid, [&] {
        using enum ndi::Access;
        const ndi::Access access = ((flags & NDCM_OP_ALLOW_READ) != 0 ? remote_read : none) |
                                   ((flags & NDCM_OP_ALLOW_WRITE) != 0 ? remote_write : none);
        return static_cast<Mw*>(mw)->bind(queue_of<Qp>(qp), context, *static_cast<Mr*>(mr),
                                          memory_at(address, length), access, options_of(flags),
                                          *remote_token);
    });
}

ndcm_status ndcm_post_invalidate(ndcm_qp* qp, uint64_t context, ndcm_mw* mw, uint32_t flags)
{
    return checked(qp != nullptr && mw != nullptr && only(any_request, flags), [&] {
        return static_cast<Mw*>(mw)->invalidate(queue_of<Qp>(qp), context, options_of(flags));
    });
}
