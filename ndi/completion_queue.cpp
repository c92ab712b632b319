#include <ndi/completion_queue.hpp>

#include <ndi/detail/asio_operation.hpp>
#include <ndi/verbs/cq.hpp>

namespace ndcm::ndi {

CompletionQueue::CompletionQueue(const Adapter& adapter, std::size_t capacity, std::size_t vector)
    : executor_{adapter.get_executor()}
{
    verbs::Context& context = detail::Handles::core(adapter)->context();
    check_size("a completion queue's capacity", capacity, 1,
               context.capabilities().max_completions);
    check_size("a completion vector", vector, 0, context.capabilities().completion_vectors - 1);
    context.check_present();
    core_ = os::within_memory("create a completion queue", [&] {
        return context.create_cq({.capacity = capacity, .vector = vector});
    });
}

[[gnu::flatten]] std::size_t CompletionQueue::poll(std::span<Completion> out)
{
    const std::size_t count = locked(*core_)->poll(out);
    if (count == out.size() || !core_->progress(count == 0)) return count;
    return count + locked(*core_)->poll(out.subspan(count));
}

std::optional<Completion> CompletionQueue::poll()
{
    Completion completion;
    return poll({&completion, 1}) == 1 ? std::optional{completion} : std::nullopt;
}

void CompletionQueue::start_wait(const CompletionQueue& self, Notify kind, detail::Handler<> done)
{
    const Pending<> pending = detail::make_pending(*self.core_, self.executor_, std::move(done));
    locked(*self.core_)->wait(kind, pending);
}

void CompletionQueue::cancel()
{
    locked(*core_)->cancel();
}

int CompletionQueue::descriptor()
{
    return os::within_memory("make a completion queue's descriptor",
                             [&] { return locked(*core_)->descriptor(); });
}

void CompletionQueue::resize(std::size_t capacity)
{
    core_->context().progress(false);
    os::within_memory("resize a completion queue", [&] { locked(*core_)->resize(capacity); });
}

std::size_t CompletionQueue::size() const
{
    core_->context().progress(false);
    const Locked cq{*core_};
    cq->collect();
    return cq->size();
}

std::size_t CompletionQueue::capacity() const
{
    return locked(*core_)->capacity();
}

} // namespace ndcm::ndi
