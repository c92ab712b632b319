#pragma once

#include <ndi/os/reactor.hpp>
#include <ndi/trace.hpp>

#include <list>

namespace ndcm::ndi::cm {

/// A context's trace. Entries are made under the context lock, and wait here. The thread that made
/// the first of them delivers them all, once it has let go of the lock.
class Tracing : Pinned {
public:
    /// `schedule` must have deliver() called after the lock is released.
    Tracing(os::Reactor& reactor, std::function<void()> schedule)
        : reactor_{reactor}, schedule_{std::move(schedule)}
    {}

    /// As set_tracer(). It takes the lock.
    void set(Tracer tracer, TraceLevel least);

    /// Follows NDCM_TRACE, unless set() was called. Throws.
    void apply_environment();

    [[nodiscard]] bool wants(TraceCode code) const
    {
        return (tracer_ || is_simulated_) && wants_level(code);
    }

    /// Adds an entry about our `side` of a connection. `text()` is called only if it is wanted.
    void add(TraceCode code, cep::Side side, const cep::Path& ends, const auto& text,
             error_code error = {}) noexcept
    try {
        if (wants(code)) push(code, side, ends, text(), error);
    } catch (const std::exception&) {
        ++lost_;
    }

    /// Call it without the lock.
    void deliver();

    /// In the child of a fork(), where the thread that was delivering does not exist.
    void on_fork();

private:
    [[nodiscard]] bool wants_level(TraceCode code) const;
    void push(TraceCode code, cep::Side side, const cep::Path& ends, std::string text,
              error_code error);

    os::Reactor& reactor_;
    bool is_simulated_ = reactor_.machine().is_simulated();
    std::function<void()> schedule_;
    std::shared_ptr<const Tracer> tracer_;
    TraceLevel least_ = TraceLevel::debug;
    bool is_chosen_ = false;
    std::list<TraceEvent> waiting_;
    std::size_t lost_ = 0;
    bool is_delivering_ = false;
    std::atomic<const Tracer*> running_ = nullptr;
};

} // namespace ndcm::ndi::cm
