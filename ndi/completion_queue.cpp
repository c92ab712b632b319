#include <ndi/completion_queue.hpp>

#include <ndi/detail/asio_operation.hpp>
#include <ndi/detail/cq.hpp>
#include <ndi/detail/fabric.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/detail/handles.hpp>

namespace ndcm::ndi {

CompletionQueue::CompletionQueue(const Adapter& adapter, std::size_t capacity)
    : executor_{adapter.get_executor()}
{
    detail::Nic& nic = *detail::Handles::core(adapter)->nic();
    detail::check_size("a completion queue's capacity", capacity, 1,
                       nic.capabilities().max_completions);
    const auto held = nic.runtime().lock();
    core_ = detail::within_memory("create a completion queue", [&] {
        return nic.runtime().share(nic.create_cq(capacity, true));
    });
}

CompletionQueue::CompletionQueue(Executor executor, std::shared_ptr<detail::Cq> core)
    : executor_{std::move(executor)}, core_{std::move(core)}
{}

std::size_t CompletionQueue::poll(std::span<Completion> out)
{
    const auto held = core_->runtime().lock();
    return core_->poll(out);
}

std::optional<Completion> CompletionQueue::poll()
{
    Completion completion;
    return poll({&completion, 1}) == 1 ? std::optional{completion} : std::nullopt;
}

void CompletionQueue::start_wait(const CompletionQueue& self, Notify kind, detail::Handler<> done)
{
    detail::Runtime& runtime = self.core_->runtime();
    const auto held = runtime.lock();
    self.core_->wait(kind, make_pending(runtime, self.executor_, std::move(done)));
}

void CompletionQueue::cancel()
{
    const auto held = core_->runtime().lock();
    core_->cancel();
}

void CompletionQueue::resize(std::size_t capacity)
{
    const auto held = core_->runtime().lock();
    detail::within_memory("resize a completion queue", [&] { core_->resize(capacity); });
}

std::size_t CompletionQueue::size() const
{
    const auto held = core_->runtime().lock();
    core_->collect();
    return core_->size();
}

std::size_t CompletionQueue::capacity() const
{
    const auto held = core_->runtime().lock();
    return core_->capacity();
}

} // namespace ndcm::ndi
