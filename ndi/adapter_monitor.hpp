#pragma once

#include <ndi/adapter.hpp>
#include <ndi/adapter_info.hpp>

namespace ndcm::ndi {

namespace cm {
class Monitor;
} // namespace cm

/// The events of one adapter, in order, from when the monitor is made. Each monitor gets them all.
/// A change of an interface or an address that is undone before the context looks gives no event.
/// It does not keep the context running unless a wait pends. Copies share the monitor, and any
/// thread may use them.
class AdapterMonitor {
public:
    /// So many events wait to be collected. Beyond that the oldest is dropped.
    static constexpr std::size_t capacity = 1024;

    /// Starts to watch `adapter`. @throws Error with Errc::device_removed, or for a shortage.
    explicit AdapterMonitor(const Adapter& adapter);

    /// Waits for the oldest event that has not been collected. After the event of a removal it
    /// gives Errc::device_removed, and in the child of a fork() Errc::forked. Cancelling it loses
    /// no event.
    template <TokenFor<AdapterEvent> Token = DefaultToken>
    auto async_next(Token&& token = {})
    {
        return detail::initiate<AdapterEvent>(std::forward<Token>(token), &start_next, *this);
    }

    /// Cancels every pending wait. So does destroying the last copy.
    void cancel();

    /// The executor that its operations complete on.
    [[nodiscard]] const Executor& get_executor() const { return executor_; }

private:
    static void start_next(const AdapterMonitor& self, detail::Handler<AdapterEvent> done);

    Executor executor_;
    std::shared_ptr<cm::Monitor> core_;
};

} // namespace ndcm::ndi
