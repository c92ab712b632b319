#include <ndi/queue_pair.hpp>

#include <ndi/detail/asio_operation.hpp>
#include <ndi/detail/fabric.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/detail/handles.hpp>

namespace ndcm::ndi {

using detail::Handles;
using detail::Request;
using detail::SgeList;

namespace {

template <class Handle>
auto core_of(const std::optional<Handle>& handle)
{
    return handle ? Handles::core(*handle) : nullptr;
}

detail::QpParts parts_of(const QueuePairOptions& options, const Capabilities& can)
{
    using detail::fitted;
    const QueuePairOptions usual;
    return {.domain = core_of(options.domain),
            .send_cq = core_of(options.completions),
            .receive_cq = core_of(options.receive_completions),
            .srq = core_of(options.shared_receives),
            .send_depth = fitted(options.send_depth, usual.send_depth, can.max_depth_alone),
            .receive_depth =
                fitted(options.receive_depth, usual.receive_depth, can.max_depth_alone),
            .max_buffers = fitted(options.max_buffers, usual.max_buffers, can.max_buffers),
            .max_inline = options.max_inline,
            .context = options.context,
            .outlives_refusal = options.outlives_refusal};
}

error_code post(detail::Qp& qp, Request request, const SgeList& buffers)
{
    const auto held = qp.runtime().lock();
    return qp.post(std::move(request), buffers);
}

/// Posts `work`, a Request or a Receive, so that it ends in `handler`.
template <class... Results>
void start(const QueuePair& self, auto work, const SgeList& buffers,
           detail::Handler<Results...> handler)
{
    detail::Qp& qp = *Handles::core(self);
    const auto held = qp.runtime().lock();
    const auto done = make_pending(qp.runtime(), self.get_executor(), std::move(handler));
    done->on_cancel(detail::Cancel::terminal, [&qp, operation = done.get()] {
        operation->mark_cancelled();
        qp.fail("we cancelled a request on it");
    });
    work.done = done;
    if (const error_code error = qp.post(std::move(work), buffers))
        done->finish(error, Results{}...);
}

template <class Part>
std::shared_ptr<Part> ours(std::shared_ptr<Part> part)
{
    if (!part)
        detail::fail(Errc::not_supported,
                     "the QP is the caller's own, and so are its queues and domain");
    return part;
}

} // namespace

std::shared_ptr<detail::Qp> detail::make_qp(Device& device)
{
    return make_qp(device, parts_of({}, device.nic()->capabilities()));
}

QueuePair::QueuePair(const Adapter& adapter, const QueuePairOptions& options)
    : executor_{adapter.get_executor()}
{
    detail::Device& device = *Handles::core(adapter);
    const auto held = device.runtime().lock();
    core_ =
        device.runtime().share(make_qp(device, parts_of(options, device.nic()->capabilities())));
}

QueuePair::QueuePair(Executor executor, std::shared_ptr<detail::Qp> core)
    : executor_{std::move(executor)}, core_{std::move(core)}
{}

// Posting

error_code QueuePair::post_receive(std::uint64_t context, const Sinks& buffers)
{
    const SgeList list{buffers.list()};
    const auto held = core_->runtime().lock();
    return core_->post(detail::Receive{.context = context}, list);
}

error_code QueuePair::post_send(std::uint64_t context, const Sources& buffers,
                                const PostOptions& options)
{
    return post(*core_, {Opcode::send, context, options}, SgeList{buffers.list()});
}

error_code QueuePair::post_write(std::uint64_t context, const Sources& buffers, RemoteAddress to,
                                 const PostOptions& options)
{
    return post(*core_, {Opcode::write, context, options, to}, SgeList{buffers.list()});
}

error_code QueuePair::post_read(std::uint64_t context, const Sinks& buffers, RemoteAddress from,
                                const PostOptions& options)
{
    return post(*core_, {Opcode::read, context, options, from}, SgeList{buffers.list()});
}

error_code QueuePair::post_bind(std::uint64_t context, MemoryWindow& window,
                                const MemoryRegion& region, MutableBuffer part, Access access,
                                const PostOptions& options)
{
    Request request{Opcode::bind, context, options};
    request.binding = {Handles::core(window), Handles::core(region), part.bytes, access};
    return post(*core_, std::move(request), {});
}

error_code QueuePair::post_bind(std::uint64_t context, MemoryWindow& window,
                                const MemoryRegion& region, ConstBuffer part, ReadOnlyAccess access,
                                const PostOptions& options)
{
    return post_bind(context, window, region, detail::writable(part.bytes), access.get(), options);
}

error_code QueuePair::post_invalidate(std::uint64_t context, MemoryWindow& window,
                                      const PostOptions& options)
{
    Request request{Opcode::invalidate, context, options};
    request.binding.window = Handles::core(window);
    return post(*core_, std::move(request), {});
}

// Asynchronous requests

void QueuePair::start_receive(const QueuePair& self, const Into& buffers,
                              detail::Handler<Completion> done)
{
    start(self, detail::Receive{}, SgeList{std::span{buffers}}, std::move(done));
}

void QueuePair::start_send(const QueuePair& self, const From& buffers, const PostOptions& options,
                           Done done)
{
    start(self, Request{Opcode::send, 0, options}, SgeList{std::span{buffers}}, std::move(done));
}

void QueuePair::start_write(const QueuePair& self, const From& buffers, RemoteAddress to,
                            const PostOptions& options, Done done)
{
    start(self, Request{Opcode::write, 0, options, to}, SgeList{std::span{buffers}},
          std::move(done));
}

void QueuePair::start_read(const QueuePair& self, const Into& buffers, RemoteAddress from,
                           const PostOptions& options, Done done)
{
    start(self, Request{Opcode::read, 0, options, from}, SgeList{std::span{buffers}},
          std::move(done));
}

// The rest

void QueuePair::flush()
{
    const auto held = core_->runtime().lock();
    core_->fail("we flushed it");
}

void QueuePair::set_context(std::uint64_t context)
{
    const auto held = core_->runtime().lock();
    core_->set_context(context);
}

cep::Qpn QueuePair::number() const
{
    return core_->identity().qpn;
}

cep::QpAttributes QueuePair::query() const
{
    const auto held = core_->runtime().lock();
    return core_->query();
}

ProtectionDomain QueuePair::domain() const
{
    const auto held = core_->runtime().lock();
    return Handles::make<ProtectionDomain>(executor_,
                                           core_->runtime().share(ours(core_->parts().domain)));
}

CompletionQueue QueuePair::completions() const
{
    const auto held = core_->runtime().lock();
    return Handles::make<CompletionQueue>(executor_,
                                          core_->runtime().share(ours(core_->parts().send_cq)));
}

CompletionQueue QueuePair::receive_completions() const
{
    const auto held = core_->runtime().lock();
    return Handles::make<CompletionQueue>(executor_,
                                          core_->runtime().share(ours(core_->parts().receive_cq)));
}

} // namespace ndcm::ndi
