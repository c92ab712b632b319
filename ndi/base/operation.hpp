// Pending operations, as the code that finishes them sees them. An operation is used only under
// the lock of the object that it was started on.
#pragma once

#include <ndi/base/failure.hpp>
#include <ndi/base/pinned.hpp>

#include <algorithm>
#include <functional>
#include <list>
#include <memory>

namespace ndcm::ndi::inline base {

/// Whether giving up leaves the object as it was. If not, only terminal cancellation is honoured.
enum class Cancel : std::uint8_t { harmless, terminal };

/// Takes the result of an awaited request.
template <class... Results>
class Continuation : Pinned {
public:
    /// Gives the message of the failure that follows, for a token that throws it.
    virtual void explain(const Failure& failure) noexcept = 0;

    /// Later calls do nothing.
    virtual void finish(error_code error, Results... results) noexcept = 0;

protected:
    Continuation() = default;
    ~Continuation() = default;
};

/// A Continuation that posts a handler of the application's.
template <class... Results>
class Operation : public Continuation<Results...> {
public:
    [[nodiscard]] virtual bool is_cancellable() const = 0;

    /// If the operation is cancelled while it pends, `react` runs under the lock and must finish
    /// it. Whatever the error then, the handler gets operation_aborted.
    virtual void on_cancel(Cancel kind, std::function<void()> react) = 0;

    /// If it is cancelled after it has succeeded and before its handler runs, `take_back` gets the
    /// results, under the lock. If it returns true, the handler gets operation_aborted instead.
    virtual void on_late_cancel(std::function<bool(Results&...)> take_back) = 0;

protected:
    Operation() = default;
    ~Operation() = default;
};

template <class... Results>
using Pending = std::shared_ptr<Operation<Results...>>;

/// Operations that wait on one object, oldest first, each for its own `Condition`. Cancelling one
/// leaves the object as it was.
template <class Condition, class... Results>
class WaitList : Pinned {
public:
    [[nodiscard]] bool empty() const { return waiters_.empty(); }
    [[nodiscard]] bool waits_for(Condition condition) const
    {
        return std::ranges::count(waiters_, condition, &Waiter::condition) != 0;
    }

    void add(const Pending<Results...>& done, Condition condition = {})
    {
        if (spare_.empty()) spare_.emplace_back();
        done->on_cancel(Cancel::harmless, [this, place = spare_.begin()] {
            place->done->finish(aborted(), Results{}...);
            waiters_.erase(place);
        });
        spare_.front() = {condition, done};
        waiters_.splice(waiters_.end(), spare_);
    }

    /// Has `take_back` keep the results of `done`, if that is cancelled too late while this list
    /// takes them. Otherwise, in `operation || timer`, they would be dropped unseen.
    void keep_late_results(const Pending<Results...>& done, auto take_back)
    {
        if (!done->is_cancellable()) return;
        if (!takes_back_) takes_back_ = std::make_shared<char>();
        done->on_late_cancel([wanted = std::weak_ptr{takes_back_}, take_back](Results&... results) {
            if (wanted.expired()) return false;
            try {
                take_back(results...);
                return true;
            } catch (const std::bad_alloc&) {
                return false;
            }
        });
    }

    /// Ends that for every operation so far. Call it before the list's owner is destroyed.
    void stop_taking_back() { takes_back_.reset(); }

    void finish_oldest(Results... results)
    {
        waiters_.front().done->finish({}, std::move(results)...);
        waiters_.front().done.reset();
        spare_.empty() ? spare_.splice(spare_.end(), waiters_, waiters_.begin())
                       : waiters_.pop_front();
    }

    /// Ends those whose condition `holds`.
    void finish_if(const auto& holds, const Failure& failure)
    {
        std::erase_if(waiters_, [&](const Waiter& waiter) {
            if (!holds(waiter.condition)) return false;
            if (failure.code) waiter.done->explain(failure);
            waiter.done->finish(failure.code, Results{}...);
            return true;
        });
    }

    void finish_all(const Failure& failure)
    {
        finish_if([](Condition) { return true; }, failure);
    }

    void cancel() { finish_all({aborted()}); }

private:
    struct Waiter {
        Condition condition{};
        Pending<Results...> done;
    };

    std::list<Waiter> waiters_;
    std::list<Waiter> spare_; // At most one, for the next add().
    std::shared_ptr<void> takes_back_;
};

/// For a WaitList whose operations all wait for the same thing.
enum class Unconditional : std::uint8_t {};

} // namespace ndcm::ndi::inline base
