#include <ndi/queue_pair.hpp>

#include <ndi/detail/asio_operation.hpp>
#include <ndi/verbs/qp.hpp>

namespace ndcm::ndi {

using detail::Handles;

namespace {

auto core_of(const auto& handle)
{
    return handle ? Handles::core(*handle) : nullptr;
}

verbs::QpParts parts_of(const QueuePairOptions& options)
{
    return {.pd = core_of(options.domain),
            .send_cq = core_of(options.completions),
            .receive_cq = core_of(options.receive_completions),
            .srq = core_of(options.shared_receives),
            .send_depth = options.send_depth,
            .receive_depth = options.receive_depth,
            .max_buffers = options.max_buffers,
            .max_inline = options.max_inline.value_or(default_inline),
            .context = options.context,
            .outlives_refusal = options.outlives_refusal};
}

/// `work` is a Request or a Receive.
error_code post(verbs::Qp& qp, const auto& work, const SgeList& buffers)
{
    const error_code error = locked(qp)->post(work, buffers);
    // On roce, the acknowledgements that make room may be waiting in a socket.
    if (!error || error != Errc::queue_full || !qp.context().progress(false)) return error;
    return locked(qp)->post(work, buffers);
}

/// Posts `work` so that it ends in `handler`.
template <class... Results>
void start(const QueuePair& self, auto work, const SgeList& buffers,
           detail::Handler<Results...> handler)
{
    verbs::Qp& qp = *Handles::core(self);
    work.done = detail::make_pending(qp, self.get_executor(), std::move(handler));
    work.done->on_cancel(Cancel::terminal, [&qp] { qp.fail("we cancelled a request on it"); });
    if (const error_code error = post(qp, work, buffers)) {
        const Locked held{qp};
        work.done->finish(error, Results{}...);
    }
}

auto ours(const auto& part)
{
    if (!part)
        fail(Errc::not_supported, "the QP is the caller's own, and so are its queues and domain");
    return part;
}

} // namespace

QueuePair::QueuePair(const Adapter& adapter, const QueuePairOptions& options)
    : QueuePair{adapter.get_executor(), Handles::core(adapter)->create_qp(parts_of(options))}
{}

error_code QueuePair::post_receive(std::uint64_t context, const Sinks& buffers)
{
    return post(*core_, Receive{.context = context}, SgeList{buffers.list()});
}

error_code QueuePair::post_send(std::uint64_t context, const Sources& buffers,
                                const PostOptions& options)
{
    return post(*core_, Request{Opcode::send, context, options}, SgeList{buffers.list()});
}

error_code QueuePair::post_write(std::uint64_t context, const Sources& buffers, RemoteAddress to,
                                 const PostOptions& options)
{
    return post(*core_, Request{Opcode::write, context, options, to}, SgeList{buffers.list()});
}

error_code QueuePair::post_read(std::uint64_t context, const Sinks& buffers, RemoteAddress from,
                                const PostOptions& options)
{
    return post(*core_, Request{Opcode::read, context, options, from}, SgeList{buffers.list()});
}

error_code QueuePair::post_bind(std::uint64_t context, MemoryWindow& window,
                                const MemoryRegion& region, MutableBuffer part, Access access,
                                const PostOptions& options)
{
    const Binding binding{Handles::core(window).get(), Handles::core(region).get(), part.bytes,
                          access};
    return post(*core_, Request{Opcode::bind, context, options, {}, binding}, {});
}

error_code QueuePair::post_bind(std::uint64_t context, MemoryWindow& window,
                                const MemoryRegion& region, ConstBuffer part, ReadOnlyAccess access,
                                const PostOptions& options)
{
    return post_bind(context, window, region, writable(part.bytes), access.get(), options);
}

error_code QueuePair::post_invalidate(std::uint64_t context, MemoryWindow& window,
                                      const PostOptions& options)
{
    const Binding binding{Handles::core(window).get()};
    return post(*core_, Request{Opcode::invalidate, context, options, {}, binding}, {});
}

void QueuePair::start_receive(const QueuePair& self, const Buffers& buffers,
                              detail::Handler<Completion> done)
{
    start(self, Receive{}, SgeList{std::span{buffers}}, std::move(done));
}

void QueuePair::start_request(const QueuePair& self, Opcode opcode, const Buffers& buffers,
                              RemoteAddress remote, const PostOptions& options,
                              detail::Handler<> done)
{
    start(self, Request{opcode, 0, options, remote}, SgeList{std::span{buffers}}, std::move(done));
}

void QueuePair::flush()
{
    locked(*core_)->fail("we flushed it");
    // So that its connection ends now, even if the context does not run.
    locked(core_->context().reactor())->run_deferred();
}

void QueuePair::set_context(std::uint64_t context)
{
    locked(*core_)->set_context(context);
}

cep::Qpn QueuePair::number() const
{
    return core_->identity().qpn;
}

cep::QpAttributes QueuePair::query() const
{
    return locked(*core_)->query();
}

ProtectionDomain QueuePair::domain() const
{
    return Handles::make<ProtectionDomain>(Handles::make<Adapter>(executor_, core_->source()),
                                           ours(core_->parts().pd));
}

CompletionQueue QueuePair::completions() const
{
    return Handles::make<CompletionQueue>(executor_, ours(core_->parts().send_cq));
}

CompletionQueue QueuePair::receive_completions() const
{
    return Handles::make<CompletionQueue>(executor_, ours(core_->parts().receive_cq));
}

} // namespace ndcm::ndi
