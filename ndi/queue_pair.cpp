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
            .max_inline = options.max_inline.value_or(default_max_inline),
            .context = options.context,
            .outlives_refusal = options.outlives_refusal};
}

/// Calls `post()` under the lock of `qp`, and again if the queue was full and may no longer be.
error_code with_room(verbs::Qp& qp, const auto& post)
{
    const auto attempt = [&] {
        const Locked held{qp};
        return post();
    };
    const error_code error = attempt();
    // On roce, the acknowledgements that make room may be waiting in a socket.
    if (!error || error != Errc::queue_full || !qp.context().progress(false)) return error;
    return attempt();
}

/// `work` is a Request or a Receive.
template <class Work>
error_code post_one(verbs::Qp& qp, const Work& work, const SgeList& buffers)
{
    return with_room(qp, [&] { return qp.post(Work{work}, buffers); });
}

/// Out of line, so that the short path need not set up its frame.
template <class Buffer>
[[gnu::noinline]] error_code post_any(verbs::Qp& qp, Opcode opcode, std::uint64_t context,
                                      std::span<const Buffer> buffers, const RemoteAddress& remote,
                                      const PostOptions& options)
{
    return post_one(qp, Request{opcode, context, options, remote}, SgeList{buffers});
}

/// Posts a send, a write or a read.
template <class Buffer>
error_code post_transfer(verbs::Qp& qp, Opcode opcode, std::uint64_t context,
                         std::span<const Buffer> buffers, const RemoteAddress& remote,
                         const PostOptions& options)
{
    if (PlainRequest::fits(opcode, buffers, options)) {
        const Locked held{qp};
        if (qp.try_enqueue({opcode, options.silent, context, sge_of(buffers[0]), remote})) {
            qp.start_enqueued();
            return {};
        }
    }
    return post_any(qp, opcode, context, buffers, remote, options);
}

/// Posts `request`, whose continuation finishes `operation`.
void start(verbs::Qp& qp, const Request& request, const SgeList& buffers, auto& operation)
{
    operation.on_cancel(Cancel::terminal, [&qp] { qp.fail("we cancelled a request on it"); });
    if (const error_code error = post_one(qp, request, buffers)) {
        const Locked held{qp};
        request.done->finish(error);
    }
}

/// Holds the buffer of an awaited atomic, and gives its value to the operation.
struct AtomicResult final : Continuation<> {
    explicit AtomicResult(Pending<std::uint64_t> its_operation)
        : operation{std::move(its_operation)}
    {}
    virtual ~AtomicResult() = default;

    void explain(const Failure& failure) noexcept override { operation->explain(failure); }
    void finish(error_code error) noexcept override { operation->finish(error, original[0]); }

    Pending<std::uint64_t> operation;
    std::array<std::uint64_t, 1> original{};
};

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
    return post_one(*core_, Receive{.context = context}, SgeList{buffers.list()});
}

[[gnu::flatten]] error_code QueuePair::post_send(std::uint64_t context, const Sources& buffers,
                                                 const PostOptions& options)
{
    return post_transfer(*core_, Opcode::send, context, buffers.list(), {}, options);
}

[[gnu::flatten]] error_code QueuePair::post_write(std::uint64_t context, const Sources& buffers,
                                                  RemoteAddress to, const PostOptions& options)
{
    return post_transfer(*core_, Opcode::write, context, buffers.list(), to, options);
}

[[gnu::flatten]] error_code QueuePair::post_read(std::uint64_t context, const Sinks& buffers,
                                                 RemoteAddress from, const PostOptions& options)
{
    return post_transfer(*core_, Opcode::read, context, buffers.list(), from, options);
}

error_code QueuePair::post_fetch_add(std::uint64_t context, RemoteAddress at, std::uint64_t add,
                                     const PostOptions& options)
{
    return post_one(*core_, Request{Opcode::fetch_add, context, options, at, {}, {add}}, {});
}

error_code QueuePair::post_compare_swap(std::uint64_t context, RemoteAddress at,
                                        std::uint64_t expected, std::uint64_t desired,
                                        const PostOptions& options)
{
    return post_one(
        *core_, Request{Opcode::compare_swap, context, options, at, {}, {desired, expected}}, {});
}

[[gnu::flatten]] Posted QueuePair::post(std::span<const WorkRequest> requests)
{
    verbs::Qp& qp = *core_;
    const auto try_enqueue = [&](const WorkRequest& request) {
        const std::span buffers = request.buffers();
        return PlainRequest::fits(request.opcode_, buffers, request.options_) &&
               qp.try_enqueue({request.opcode_, request.options_.silent, request.context_,
                               sge_of(buffers[0]), request.remote_});
    };
    auto next = requests.begin();
    const error_code error = with_room(qp, [&] {
        error_code refusal;
        while (next != requests.end() && (try_enqueue(*next) || !(refusal = enqueue(*next))))
            ++next;
        qp.start_enqueued();
        return refusal;
    });
    return {static_cast<std::size_t>(next - requests.begin()), error};
}

/// Needs the lock.
[[gnu::noinline]] error_code QueuePair::enqueue(const WorkRequest& request)
{
    const SgeList buffers{request.buffers()};
    if (request.opcode_ == Opcode::receive)
        return core_->post(Receive{.context = request.context_}, buffers);
    return core_->enqueue({.opcode = request.opcode_,
                           .context = request.context_,
                           .options = request.options_,
                           .remote = request.remote_,
                           .atomic = {request.swap_or_add_, request.compare_}},
                          buffers);
}

error_code QueuePair::post_bind(std::uint64_t context, MemoryWindow& window,
                                const MemoryRegion& region, MutableBuffer part, Access access,
                                const PostOptions& options)
{
    const Binding binding{Handles::core(window).get(), Handles::core(region).get(), part.bytes,
                          access};
    return post_one(*core_, Request{Opcode::bind, context, options, {}, binding}, {});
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
    return post_one(*core_, Request{Opcode::invalidate, context, options, {}, binding}, {});
}

void QueuePair::start_receive(const QueuePair& self, const Buffers& buffers,
                              detail::Handler<Completion> done)
{
    verbs::Qp& qp = *self.core_;
    const auto operation = detail::make_pending(qp, self.executor_, std::move(done));
    const SgeList list{std::span{buffers}};
    if (const error_code error = with_room(qp, [&] { return qp.receive(list, operation); })) {
        const Locked held{qp};
        operation->finish(error, {});
    }
}

void QueuePair::start_request(const QueuePair& self, Opcode opcode, const Buffers& buffers,
                              RemoteAddress remote, const PostOptions& options,
                              detail::Handler<> done)
{
    const auto operation = detail::make_pending(*self.core_, self.executor_, std::move(done));
    start(*self.core_, {.opcode = opcode, .options = options, .remote = remote, .done = operation},
          SgeList{std::span{buffers}}, *operation);
}

void QueuePair::start_atomic(const QueuePair& self, const WorkRequest& request,
                             detail::Handler<std::uint64_t> done)
{
    const auto result = std::make_shared<AtomicResult>(
        detail::make_pending(*self.core_, self.executor_, std::move(done)));
    start(*self.core_,
          {.opcode = request.opcode_,
           .options = request.options_,
           .remote = request.remote_,
           .atomic = {request.swap_or_add_, request.compare_},
           .done = result},
          SgeList{Sinks{result->original}.list()}, *result->operation);
}

void QueuePair::start_drain(const QueuePair& self, detail::Handler<> done)
{
    const auto operation = detail::make_pending(*self.core_, self.executor_, std::move(done));
    const Locked qp{*self.core_};
    qp->parts().pd ? qp->drain(operation) : operation->finish(Errc::not_supported);
}

void QueuePair::hold_flushed(bool hold)
{
    locked(*core_)->hold_flushed(hold);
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

QpCounters QueuePair::counters() const
{
    return locked(*core_)->counters();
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
