#pragma once

#include <ndi/base/operation.hpp>
#include <ndi/base/text.hpp>
#include <ndi/cm/runtime.hpp>
#include <ndi/os/errors.hpp>

#include <deque>

namespace ndcm::ndi::cm {

/// What is behind an AdapterMonitor. It hears from the device and from the kernel's IP stack.
///
/// Only handles own it, and never let go under a lock. Its constructor and destructor take the
/// context lock.
class Monitor final : verbs::Observer, Pinned {
public:
    /// Throws.
    Monitor(std::shared_ptr<verbs::SourceAddress> source, std::size_t capacity)
        : source_{std::move(source)}, capacity_{capacity}, known_{source_->info()}
    {
        const Locked held{*this};
        source_->context().check_present();
        try {
            if (!runtime().machine().is_simulated()) { // There, no interface ever changes.
                changes_ = os::open_network_changes();
                watcher_.emplace(runtime(), changes_.get(), [this] { on_network_change(); });
            }
            source_->context().add(*this);
            watch_address();
            if (ending_) fail(ending_, "cannot monitor an adapter: {}", ending_.message());
        } catch (...) {
            end(aborted()); // The members would be destroyed without the lock.
            throw;
        }
    }

    virtual ~Monitor()
    {
        const Locked held{*this};
        pending_.stop_taking_back();
        cancel();
        end(aborted());
    }

    // These three need no lock.
    void lock() { runtime().lock(); }
    void unlock() { runtime().unlock(); }
    [[nodiscard]] Runtime& runtime() const { return Runtime::of(source_->context()); }

    // As AdapterMonitor's

    void next(const Pending<AdapterEvent>& done)
    {
        if (forks_ != os::fork_count()) end(Errc::forked);
        pending_.keep_late_results(done, [this](AdapterEvent& event) {
            events_.push_front(std::move(event));
            serve();
        });
        pending_.add(done);
        serve();
    }

    void cancel() { pending_.cancel(); }

private:
    void on_adapter_event(const AdapterEvent& event) override
    {
        events_.push_back(event);
        if (events_.size() > capacity_) {
            events_[1].missed = events_.front().missed + 1;
            events_.pop_front();
        }
        serve();
    }

    /// The device and the IP stack may both tell of one change.
    void on_port(std::uint8_t number, bool is_up) override
    {
        if (number != known_.port || is_up == (known_.port_state == "active")) return;
        known_.port_state = is_up ? "active" : "down";
        const std::string port = known_.device.empty()
                                     ? "the interface of " + known_.address.host()
                                     : fmt::format("port {} of {}", number, known_.device);
        on_adapter_event({is_up ? AdapterEvent::Kind::port_up : AdapterEvent::Kind::port_down,
                          port + (is_up ? " is up" : " is down")});
    }

    void on_removed(const Failure& cause) override
    {
        if (cause.code == Errc::device_removed)
            on_adapter_event({AdapterEvent::Kind::removed, cause.message});
        end(cause.code);
    }

    void on_network_change()
    {
        if (forks_ != os::fork_count()) return end(Errc::forked); // The socket is the parent's.
        os::discard_network_changes(changes_);
        try {
            os::within_memory("monitor an adapter", [this] { compare_with_network(); });
        } catch (const Error& error) {
            end(error.code());
        }
    }

    void compare_with_network()
    {
        const AdapterInfo found = source_->info();
        if (found.interface != known_.interface) {
            known_.interface = found.interface;
            on_adapter_event(
                {AdapterEvent::Kind::address_changed,
                 found.address.host() + (found.interface.empty()
                                             ? " is no longer an address of this machine"
                                             : " is now on " + quoted(found.interface))});
        }
        if (found.interface.empty()) return;
        on_port(found.port, found.port_state == "active");
        if (!address_watcher_) watch_address();
    }

    void watch_address()
    {
        try {
            address_watcher_.reset();
            address_watcher_ =
                runtime().provider(source_->fabric()).watch_address(source_->address(), [this] {
                    on_adapter_event({AdapterEvent::Kind::address_changed,
                                      known_.address.host() +
                                          " has moved to another port, as when a bond fails "
                                          "over; open the adapter anew"});
                    watch_address();
                });
        } catch (const Error& error) {
            // No device serves the address just now. The next change may mend that.
            if (error.code().category() == boost::system::system_category()) end(error.code());
        }
    }

    void end(error_code error)
    {
        if (!ending_) ending_ = error;
        if (error == Errc::forked) events_.clear();
        unlink();
        address_watcher_.reset();
        watcher_.reset();
        changes_ = os::Descriptor{};
        serve();
    }

    void serve()
    {
        for (; !pending_.empty() && !events_.empty(); events_.pop_front())
            pending_.finish_oldest(std::move(events_.front()));
        if (ending_) pending_.finish_all({ending_});
    }

    std::shared_ptr<verbs::SourceAddress> source_;
    std::size_t capacity_;
    std::uint64_t forks_ = os::fork_count();
    os::Descriptor changes_;
    std::optional<os::Watcher> watcher_;
    std::shared_ptr<void> address_watcher_;
    AdapterInfo known_; // As of the last event.
    std::deque<AdapterEvent> events_;
    WaitList<Unconditional, AdapterEvent> pending_;
    error_code ending_;
};

} // namespace ndcm::ndi::cm
