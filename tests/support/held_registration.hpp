// Holds a registration of memory up, inside a call that only a registration makes.
#pragma once

#include <functional>
#include <future>

namespace ndcm::tests {

/// A registration that has begun on a thread of its own, and waits for release(). A watchdog
/// releases it after 20 s, so that a test which it blocks fails instead of hanging.
class HeldRegistration {
public:
    /// Returns once `registers()` is held. Throws if it ends without a registration.
    explicit HeldRegistration(std::function<void()> registers);

    /// Lets it go on, waits for its end, and throws what it threw. Returns whether it was still
    /// held: false if the watchdog came first. Call it at most once.
    [[nodiscard]] bool release();

private:
    std::future<bool> was_released_;
    std::promise<void> release_; // Destroyed first, which releases the thread too.
};

} // namespace ndcm::tests
