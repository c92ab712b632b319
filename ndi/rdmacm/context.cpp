#include <ndi/rdmacm/context.hpp>

#include <ndi/os/machine.hpp>
#include <ndi/rdmacm/qp.hpp>

namespace ndcm::ndi::rdmacm {

Context::Context(os::Reactor& reactor, const std::shared_ptr<Device>& device, IdHandle sentinel)
    : verbs::Context{reactor, device},
      sentinel_{std::move(sentinel)},
      bounce_timer_{reactor, [this] {
                        if (this->device().free_bounces(&BouncePool::free_stale))
                            free_bounces_later();
                    }}
{
    const std::shared_ptr<ibv_context> open = device->context();
    channel_ = own(ibv_create_comp_channel(open.get()), ibv_destroy_comp_channel,
                   "create a completion channel", open);
    make_non_blocking(channel_->fd);
    completion_watcher_.emplace(reactor, channel_->fd, [this] { on_completion_events(); });
    event_watcher_.emplace(reactor, open->async_fd, [this] { this->device().read_events(); });
    const std::lock_guard held{device->mutex()};
    device->add(events_);
}

std::shared_ptr<verbs::Cq> Context::create_cq(const verbs::CqSpec& spec)
{
    return verbs::make_queue<Cq>(*this, spec);
}

std::shared_ptr<verbs::Srq> Context::create_srq(std::shared_ptr<verbs::Pd> pd, std::size_t depth,
                                                std::size_t max_buffers)
{
    return verbs::make_queue<Srq>(*this, std::move(pd), depth, max_buffers);
}

/// The data path makes no system call, but a program that only polls must see its connections end.
bool Context::progress(bool found_nothing)
{
    if (!found_nothing || os::now() - reactor().polled_at() < std::chrono::milliseconds{1})
        return false;
    reactor().try_poll();
    return true;
}

std::shared_ptr<ibv_comp_channel> Context::completion_channel()
{
    const auto table = lock_table();
    check_present();
    return channel_;
}

void Context::free_bounces_later()
{
    if (!bounce_timer_.is_set()) bounce_timer_.set(os::now() + std::chrono::seconds{1});
}

void Context::remove()
{
    if (removal() != nullptr) return;
    const auto keep_alive = shared_from_this();
    completion_watcher_.reset();
    event_watcher_.reset();
    events_call_.disable();
    bounce_timer_.disable();
    sentinel_.reset();
    device().remove();
    announce_removal(device().why_gone());
    device().leave(events_);
    const auto table = lock_table();
    channel_.reset();
}

void Context::on_completion_events()
{
    ibv_cq* signalled = nullptr;
    void* unused = nullptr;
    // So many at a time, so that a stream of completions does not starve the rest of the executor.
    for (int round = 0; round < 64 && ibv_get_cq_event(channel_.get(), &signalled, &unused) == 0;
         ++round) {
        const auto table = lock_table();
        ibv_ack_cq_events(signalled, 1); // Its address can be used again only after this.
        if (const auto cq = cqs.find(signalled); cq != cqs.end()) locked(*cq->second)->on_event();
    }
}

void Context::on_device_events()
{
    if (device().is_gone()) return remove();
    std::deque<ibv_async_event> taken;
    {
        const std::lock_guard held{device().mutex()};
        taken.swap(events_.events);
    }
    for (const ibv_async_event& event : taken) act_on(event);
}

void Context::act_on(const ibv_async_event& event)
{
    const ibv_event_type type = event.event_type;
    if (type != IBV_EVENT_PORT_ERR && type != IBV_EVENT_PORT_ACTIVE) {
        const AdapterEvent native{AdapterEvent::Kind::native,
                                  fmt::format("{}: {}", device().name(), ibv_event_type_str(type)),
                                  std::make_shared<ibv_async_event>(event)};
        for (verbs::Observer& observer : observers()) observer.on_adapter_event(native);
        return;
    }

    const bool is_up = type == IBV_EVENT_PORT_ACTIVE;
    for (verbs::Observer& observer : observers())
        observer.on_port(static_cast<std::uint8_t>(event.element.port_num), is_up);
    if (is_up || !device().has(Quirk::stops_qps_with_port)) return;
    const auto table = lock_table();
    for (verbs::Queue& queue : queues())
        if (auto* qp = dynamic_cast<Qp*>(&queue)) locked(*qp)->on_port_down();
}

AdapterInfo SourceAddress::info() const
{
    const DeviceTraits& traits = device().traits();
    const auto& firmware = traits.attributes.fw_ver;
    return {.fabric = fabric(),
            .address = address(),
            .interface = os::Machine::real()->interface_of(address()),
            .device = device().name(),
            .transport = std::string{port_.transport},
            .mtu = mtu(),
            .max_depths = device().settings().max_depths,
            .max_private_data = device().settings().max_data,
            .exact_private_data =
                device().has(Quirk::runs_over_tcp) && !device().has(Quirk::lengthens_private_data),
            .has_rtu = !device().has(Quirk::moves_qp_itself),
            .can = device().capabilities(),
            .port = port_.number,
            .port_state = device().is_gone()
                              ? "removed"
                              : ibv_port_state_str(device().port(port_.number).state),
            .gid = preferred_gid(),
            .driver = std::string{traits.driver.name()},
            .firmware = {firmware, strnlen(firmware, sizeof firmware)},
            .tells_closed_port = tells_closed_port()};
}

/// An address has an entry for each version of RoCE, and the kernel's default is the later.
Gid SourceAddress::preferred_gid() const
{
    std::optional<ibv_gid_entry> best;
    for (const ibv_gid_entry& entry : device().gids()) {
        const bool ours = entry.port_num == port_.number &&
                          std::ranges::equal(entry.gid.raw, port_.gid.raw) &&
                          (address().scope == 0 || address().scope == entry.ndev_ifindex);
        if (ours && (!best || entry.gid_type > best->gid_type)) best = entry;
    }
    return best ? to_gid(*best) : Gid{};
}

std::shared_ptr<verbs::Qp> SourceAddress::create_checked_qp(verbs::QpParts parts)
{
    return verbs::make_queue<Qp>(*this, std::move(parts));
}

std::shared_ptr<verbs::Qp> SourceAddress::wrap_qp(ibv_qp& qp)
{
    return verbs::make_queue<QpBase>(*this, qp);
}

} // namespace ndcm::ndi::rdmacm
