#include <ndi/detail/monitor.hpp>

#include <ndi/detail/failure.hpp>
#include <ndi/detail/text.hpp>

namespace ndcm::ndi::detail {

Monitor::Monitor(std::shared_ptr<Device> device, std::size_t capacity)
    : device_{std::move(device)}, capacity_{capacity}, known_{device_->info()}
{
    device_->nic()->check_present();
    watch_.emplace(runtime(), changes_.get(), [this] { on_network_change(); });
    device_->nic()->add_observer(*this);
    device_->nic()->add_resource(*this);
    watch_moves();
    if (ending_) fail(ending_, "cannot monitor an adapter: {}", ending_.message());
}

Monitor::~Monitor()
{
    cancel();
}

void Monitor::next(const Pending<AdapterEvent>& done)
{
    if (forks_ != fork_count()) end(Errc::forked);
    pending_.push_back(done);
    done->on_cancel(Cancel::harmless, [this, operation = done.get()] {
        operation->finish(aborted(), {});
        std::erase_if(pending_, [&](const auto& pending) { return pending.get() == operation; });
    });
    serve();
}

void Monitor::cancel()
{
    for (; !pending_.empty(); pending_.pop_front()) pending_.front()->finish(aborted(), {});
}

void Monitor::serve()
{
    for (; !pending_.empty() && !events_.empty(); pending_.pop_front(), events_.pop_front())
        pending_.front()->finish({}, std::move(events_.front()));
    for (; !pending_.empty() && ending_; pending_.pop_front())
        pending_.front()->finish(ending_, {});
}

void Monitor::on_event(const AdapterEvent& event)
{
    events_.push_back(event);
    if (events_.size() > capacity_) {
        events_[1].missed = events_.front().missed + 1;
        events_.pop_front();
    }
    serve();
}

/// The device and the IP stack may both tell of one change.
void Monitor::on_port(std::uint8_t number, bool is_up)
{
    if (number != known_.port || is_up == (known_.port_state == "active")) return;
    known_.port_state = is_up ? "active" : "down";
    const std::string port = known_.device.empty()
                                 ? "the interface of " + known_.address.host()
                                 : fmt::format("port {} of {}", number, known_.device);
    on_event({is_up ? AdapterEvent::Kind::port_up : AdapterEvent::Kind::port_down,
              port + (is_up ? " is up" : " is down")});
}

void Monitor::on_removed(const Failure& cause)
{
    if (cause.code == Errc::device_removed) on_event({AdapterEvent::Kind::removed, cause.message});
    end(cause.code);
}

void Monitor::on_network_change()
{
    if (forks_ != fork_count()) return end(Errc::forked); // What the socket has is the parent's.
    discard_network_changes(changes_);
    try {
        within_memory("monitor an adapter", [this] { compare_with_network(); });
    } catch (const Error& error) {
        end(error.code());
    }
}

void Monitor::compare_with_network()
{
    const AdapterInfo found = device_->info();
    if (found.interface != known_.interface) {
        known_.interface = found.interface;
        on_event({AdapterEvent::Kind::address_changed,
                  found.address.host() + (found.interface.empty()
                                              ? " is no longer an address of this machine"
                                              : " is now on " + quoted(found.interface))});
    }
    if (found.interface.empty()) return;
    on_port(found.port, found.port_state == "active");
    if (!moves_) watch_moves();
}

void Monitor::watch_moves()
{
    try {
        moves_.reset();
        moves_ = device_->watch_moves([this] {
            on_event({AdapterEvent::Kind::address_changed,
                      known_.address.host() + " has moved to another port, as when a bond fails "
                                              "over; open the adapter anew"});
            watch_moves();
        });
    } catch (const Error& error) {
        // No device serves the address just now. The next change may mend that.
        if (error.code().category() == boost::system::system_category()) end(error.code());
    }
}

void Monitor::end(error_code error)
{
    if (!ending_) ending_ = error;
    if (error == Errc::forked) events_.clear();
    Observer::unlink();
    Dependent::unlink();
    moves_.reset();
    watch_.reset();
    changes_ = Descriptor{};
    serve();
}

} // namespace ndcm::ndi::detail
