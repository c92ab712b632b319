#pragma once

#include <ndi/base/operation.hpp>
#include <ndi/cm/runtime.hpp>

#include <deque>

namespace ndcm::ndi::cm {

/// What is behind an AdapterMonitor. It hears from the device and from the kernel's IP stack.
///
/// Only handles own it, and never let go under a lock. Its constructor and destructor take the
/// context lock.
class Monitor final : verbs::Observer, Pinned {
public:
    /// Throws.
    Monitor(std::shared_ptr<verbs::SourceAddress> source, std::size_t capacity);
    virtual ~Monitor();

    // These three need no lock.
    void lock() { runtime().lock(); }
    void unlock() { runtime().unlock(); }
    [[nodiscard]] Runtime& runtime() const { return Runtime::of(source_->context()); }

    // As AdapterMonitor's
    void next(const Pending<AdapterEvent>& done);
    void cancel() { pending_.cancel(); }

private:
    void on_event(const AdapterEvent& event) override;
    void on_port(std::uint8_t number, bool is_up) override;
    void on_removed(const Failure& cause) override;
    void on_network_change();
    void compare_with_network();
    void watch_address();
    void end(error_code error);
    void serve();

    std::shared_ptr<verbs::SourceAddress> source_;
    std::size_t capacity_;
    std::uint64_t forks_ = os::fork_count();
    os::Descriptor changes_ = os::open_network_changes();
    std::optional<os::Watcher> watcher_;
    std::shared_ptr<void> address_watcher_;
    AdapterInfo known_; // As of the last event.
    std::deque<AdapterEvent> events_;
    WaitList<Unconditional, AdapterEvent> pending_;
    error_code ending_;
};

} // namespace ndcm::ndi::cm
