#pragma once

#include <ndi/detail/operation.hpp>

#include <algorithm>
#include <vector>

namespace ndcm::ndi::detail {

/// Operations that each wait for a `Condition` of one object, and can be cancelled without harm.
template <class Condition>
class WaitList : Pinned {
public:
    WaitList() = default;
    ~WaitList() { cancel(); }

    [[nodiscard]] bool empty() const { return waiters_.empty(); }
    [[nodiscard]] bool waits_for(Condition condition) const
    {
        return std::ranges::count(waiters_, condition, &Waiter::condition) != 0;
    }

    void add(Condition condition, const Pending<>& done)
    {
        waiters_.push_back({condition, done});
        done->on_cancel(Cancel::harmless, [this, operation = done.get()] {
            operation->finish(cancelled());
            std::erase_if(waiters_, [&](const Waiter& w) { return w.done.get() == operation; });
        });
    }

    /// Ends, with `error`, those whose condition `holds`.
    void finish_if(const auto& holds, error_code error)
    {
        std::erase_if(waiters_, [&](const Waiter& waiter) {
            const bool ready = holds(waiter.condition);
            if (ready) waiter.done->finish(error);
            return ready;
        });
    }

    void cancel()
    {
        finish_if([](Condition) { return true; }, cancelled());
    }

private:
    struct Waiter {
        Condition condition;
        Pending<> done;
    };

    static error_code cancelled() { return {ECANCELED, boost::system::system_category()}; }

    std::vector<Waiter> waiters_;
};

} // namespace ndcm::ndi::detail
