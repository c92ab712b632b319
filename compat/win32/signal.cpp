#include <compat/win32/signal.hpp>

#include <algorithm>

namespace ndcm::compat::win32 {

struct Signal::Wait : Sleeper {
    std::span<Signal* const> signals;
    bool all;
    std::optional<DWORD> result;

    bool try_take(const Dispatcher& dispatcher)
    {
        const auto is_set = [](const Signal* signal) { return signal->count_ > 0; };
        if (all) {
            if (!std::ranges::all_of(signals, is_set)) return false;
            for (Signal* signal : signals) signal->take(dispatcher);
            result = 0;
        } else {
            const auto first = std::ranges::find_if(signals, is_set);
            if (first == signals.end()) return false;
            (*first)->take(dispatcher);
            result = static_cast<DWORD>(first - signals.begin());
        }
        return true;
    }

    void withdraw()
    {
        for (Signal* signal : signals) std::erase(*signal->waits_, this);
    }
};

void Signal::set(Dispatcher& dispatcher, LONG count)
{
    count_ = count;
    for (std::size_t next = 0; next < waits_->size() && count_ > 0;) {
        Wait& wait = *(*waits_)[next];
        if (wait.try_take(dispatcher)) {
            wait.withdraw();
            dispatcher.wake(wait);
        } else {
            ++next;
        }
    }
}

void Signal::take(const Dispatcher&)
{
    if (reset_ == Reset::automatic && count_ > 0) --count_;
}

std::optional<DWORD> Signal::wait(std::span<Signal* const> signals, bool all, Deadline deadline)
{
    Wait wait{{}, signals, all, {}};
    Dispatcher dispatcher;
    if (wait.try_take(dispatcher) || deadline == at_once) return wait.result;

    for (Signal* signal : signals) signal->waits_->push_back(&wait);
    dispatcher.sleep(wait, deadline, [&] {
        wait.withdraw();
        return !wait.result;
    });
    return wait.result;
}

} // namespace ndcm::compat::win32
