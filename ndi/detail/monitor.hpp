#pragma once

#include <ndi/detail/fabric.hpp>
#include <ndi/detail/operation.hpp>

#include <deque>

namespace ndcm::ndi::detail {

/// What is behind an AdapterMonitor. It hears from the device and from the kernel's IP stack.
class Monitor final : Observer, Dependent, Pinned {
public:
    /// Throws.
    Monitor(std::shared_ptr<Device> device, std::size_t capacity);
    virtual ~Monitor();

    [[nodiscard]] Runtime& runtime() const { return device_->runtime(); }

    // As AdapterMonitor's
    void next(const Pending<AdapterEvent>& done);
    void cancel();

private:
    void on_event(const AdapterEvent& event) override;
    void on_port(std::uint8_t number, bool is_up) override;
    void on_removed(const Failure& cause) override;
    void on_network_change();
    void compare_with_network();
    void watch_moves();
    void end(error_code error);
    void serve();

    std::shared_ptr<Device> device_;
    std::size_t capacity_;
    std::uint64_t forks_ = fork_count();
    Descriptor changes_ = open_network_changes();
    std::optional<Watch> watch_;
    std::unique_ptr<MoveWatch> moves_;
    AdapterInfo known_; // As of the last event.
    std::deque<AdapterEvent> events_;
    std::deque<Pending<AdapterEvent>> pending_;
    error_code ending_;
};

} // namespace ndcm::ndi::detail
