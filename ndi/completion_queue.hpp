#pragma once

#include <ndi/adapter.hpp>
#include <ndi/completion.hpp>

namespace ndcm::ndi {

namespace verbs {
class Cq;
} // namespace verbs

/// Where posted requests end. Many QPs may share one. Copies share the queue, and any thread may
/// use them.
///
/// If more completions come than it holds, it has overflowed for good: its QPs fail, waits end with
/// Status::queue_overflow, and poll() gives one entry with that status after those that fitted.
class CompletionQueue {
public:
    /// A queue for `capacity` completions. The device signals it by its interrupt `vector`, which
    /// is below Capabilities::completion_vectors. Give each thread a different one.
    /// @throws Error if the capacity is 0, or either number is above its limit.
    CompletionQueue(const Adapter& adapter, std::size_t capacity, std::size_t vector = 0);

    /// Moves the oldest completions into `out`, and returns how many. It never blocks, allocates
    /// nothing, and needs no running context: on roce it moves the data itself.
    [[nodiscard]] std::size_t poll(std::span<Completion> out);

    /// The same, for one.
    [[nodiscard]] std::optional<Completion> poll();

    /// Arms the queue, and waits until it holds a completion of that `kind`. It ends at once if it
    /// already does, so nothing is missed between a poll and a wait. It may also end early: poll,
    /// and wait again. Cancelling it changes nothing.
    template <TokenFor Token = DefaultToken>
    auto async_wait(Notify kind = Notify::any, Token&& token = {})
    {
        return detail::initiate(std::forward<Token>(token), &start_wait, *this, kind);
    }

    /// Cancels every pending wait.
    void cancel();

    /// A descriptor for an event loop that is not Asio's, so that the context need not run. It is
    /// readable while poll() has work, which need not bring a completion. Wait for it
    /// level-triggered, and then poll until that gives nothing. There is nothing to arm or read.
    /// The queue owns it, and makes it on the first call.
    /// @throws Error if descriptors have run out, or with Errc::not_supported on a simulated host.
    [[nodiscard]] int descriptor();

    /// Changes the capacity, and keeps the completions.
    /// @throws Error if they would not fit, or with Errc::not_supported.
    void resize(std::size_t capacity);

    /// How many completions it holds now.
    [[nodiscard]] std::size_t size() const;

    /// How many it can hold.
    [[nodiscard]] std::size_t capacity() const;

    /// The executor that its operations complete on.
    [[nodiscard]] const Executor& get_executor() const { return executor_; }

private:
    friend detail::Handles;
    CompletionQueue(Executor executor, std::shared_ptr<verbs::Cq> core)
        : executor_{std::move(executor)}, core_{std::move(core)}
    {}
    static void start_wait(const CompletionQueue& self, Notify kind, detail::Handler<> done);

    Executor executor_;
    std::shared_ptr<verbs::Cq> core_;
};

} // namespace ndcm::ndi
