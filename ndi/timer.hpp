// Time as an execution context has it: the steady clock, or a simulation's.
#pragma once

#include <cep/types.hpp>
#include <ndi/async.hpp>

#include <memory>

namespace ndcm::ndi {

/// The time on `executor`'s context. Outside a simulation it is std::chrono::steady_clock's.
[[nodiscard]] cep::Time now(const Executor& executor);

/// Like Asio's steady_timer, but on the clock of now(), so that code which uses it runs unchanged
/// on a testing::Network. Copies share the timer, and any thread may use them. Destroying the last
/// one cancels its waits.
class Timer {
public:
    /// A timer that expires `after` that time from now. @throws Error for a shortage.
    explicit Timer(const Executor& executor, cep::Duration after = {});

    /// Cancels every pending wait, and sets the expiry.
    void expires_at(cep::Time expiry);

    /// The same, for a time from now.
    void expires_after(cep::Duration time);

    /// When it expires, or has expired.
    [[nodiscard]] cep::Time expiry() const;

    /// Waits until it has expired. Cancelling it ends only this wait.
    template <TokenFor Token = DefaultToken>
    auto async_wait(Token&& token = {})
    {
        return detail::initiate(std::forward<Token>(token), &start_wait, *this);
    }

    /// Cancels every pending wait.
    void cancel();

    /// The executor that its operations complete on.
    [[nodiscard]] const Executor& get_executor() const { return executor_; }

private:
    struct Core;
    static void start_wait(const Timer& self, detail::Handler<> done);

    Executor executor_;
    std::shared_ptr<Core> core_;
};

} // namespace ndcm::ndi
