#include <ndi/adapter_monitor.hpp>

#include <ndi/cm/monitor.hpp>
#include <ndi/detail/asio_operation.hpp>

namespace ndcm::ndi {

AdapterMonitor::AdapterMonitor(const Adapter& adapter)
    : executor_{adapter.get_executor()}, core_{os::within_memory("monitor an adapter", [&] {
          return std::make_shared<cm::Monitor>(detail::Handles::core(adapter), capacity);
      })}
{}

void AdapterMonitor::start_next(const AdapterMonitor& self, detail::Handler<AdapterEvent> done)
{
    const auto pending =
        detail::make_pending(self.core_->runtime(), self.executor_, std::move(done));
    Locked
    {
        *self.core_
    } -> next(pending);
}

void AdapterMonitor::cancel()
{
    Locked
    {
        *core_
    } -> cancel();
}

} // namespace ndcm::ndi
