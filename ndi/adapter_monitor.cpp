#include <ndi/adapter_monitor.hpp>

#include <ndi/detail/asio_operation.hpp>
#include <ndi/detail/handles.hpp>
#include <ndi/detail/monitor.hpp>

namespace ndcm::ndi {

AdapterMonitor::AdapterMonitor(const Adapter& adapter) : executor_{adapter.get_executor()}
{
    detail::Device& device = *detail::Handles::core(adapter);
    const auto held = device.runtime().lock();
    core_ = detail::within_memory("monitor an adapter", [&] {
        return device.runtime().share(
            std::make_shared<detail::Monitor>(device.shared_from_this(), capacity));
    });
}

void AdapterMonitor::start_next(const AdapterMonitor& self, detail::Handler<AdapterEvent> done)
{
    detail::Runtime& runtime = self.core_->runtime();
    const auto held = runtime.lock();
    self.core_->next(make_pending(runtime, self.executor_, std::move(done)));
}

void AdapterMonitor::cancel()
{
    const auto held = core_->runtime().lock();
    core_->cancel();
}

} // namespace ndcm::ndi
