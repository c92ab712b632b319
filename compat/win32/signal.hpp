#pragma once

#include <compat/win32/dispatcher.hpp>
#include <compat/win32/handle.hpp>

#include <optional>
#include <span>
#include <vector>

namespace ndcm::compat::win32 {

/// The state of something that can be waited for: a count, signalled while above 0.
/// A Dispatcher argument shows that the caller holds the lock.
class Signal {
public:
    /// Whether a wait that succeeds takes one from the count.
    enum class Reset { manual, automatic };

    explicit Signal(Reset reset, LONG count = 0) : reset_{reset}, count_{count} {}

    [[nodiscard]] LONG count(const Dispatcher&) const { return count_; }

    /// Sets the count, and releases the waits that this satisfies, oldest first.
    void set(Dispatcher& dispatcher, LONG count = 1);
    void clear(const Dispatcher&) { count_ = 0; }

    /// Has the effect of a wait that succeeds, if one would.
    void take(const Dispatcher&);

    /// Takes the first of the signals that is set and returns its index, or takes all and returns
    /// 0. Returns nothing at the deadline. The caller keeps the signals alive.
    static std::optional<DWORD> wait(std::span<Signal* const> signals, bool all, Deadline deadline);

private:
    struct Wait;

    Reset reset_;
    LONG count_;
    PerProcess<std::vector<Wait*>> waits_;
};

/// An object that is little more than its signal.
class Waitable : public Object {
public:
    explicit Waitable(Signal::Reset reset, LONG count = 0) : signal_{reset, count} {}
    Signal* signal() final { return &signal_; }

private:
    Signal signal_;
};

class Event final : public Waitable {
public:
    using Waitable::Waitable;
};

/// The kind that a Create function's `manual_reset` argument asks for.
inline Signal::Reset reset_kind(BOOL manual_reset)
{
    return manual_reset ? Signal::Reset::manual : Signal::Reset::automatic;
}

} // namespace ndcm::compat::win32
