#include <ndi/rdmacm/provider.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/rdmacm/causes.hpp>
#include <ndi/rdmacm/fabric.hpp>
#include <ndi/rdmacm/id.hpp>
#include <ndi/rdmacm/listen_id.hpp>

namespace ndcm::ndi::rdmacm {

std::unique_ptr<cm::Provider> start(cm::Runtime& runtime)
{
    return std::make_unique<Provider>(runtime);
}

Provider::Provider(cm::Runtime& runtime) : runtime_{runtime}
{
    channel();
}

const Channel& Provider::channel()
{
    if (channel_) return channel_;
    Channel opened = open_channel();
    watcher_.emplace(runtime_, opened->fd, [this] { on_events(); });
    return channel_ = std::move(opened);
}

/// Linux takes no call on an inherited channel. Our copies of the descriptors are closed, so that
/// the parent's ports and connections end when the parent does.
void Provider::on_fork()
{
    watcher_.reset();
    channel_.reset();
    ports_.forget();
    while (!listen_ids.empty()) listen_ids.extract(listen_ids.begin()).mapped()->on_fork();
    for (const auto& context : std::exchange(contexts_, {})) context->remove();
}

void Provider::on_events()
{
    // So many at a time, so that a flood does not starve the rest of the executor.
    for (int round = 0; round < 64; ++round) {
        const std::optional<Event> event = next_event(channel_);
        if (!event) return;

        if (event->type == RDMA_CM_EVENT_ADDR_CHANGE) on_address_moved();
        if (const auto id = ids.find(event->id); id != ids.end()) {
            id->second->on_event(*event);
        } else if (event->type == RDMA_CM_EVENT_DEVICE_REMOVAL) {
            const auto watched = std::ranges::find_if(
                contexts_, [&](const auto& context) { return context->is_watched_by(event->id); });
            if (watched != contexts_.end()) (*watched)->remove();
        }
    }
}

std::shared_ptr<verbs::SourceAddress> Provider::open(const Address& local)
{
    return cached({local.with_port(0), nullptr, 0}, [&] {
        const IdHandle id = open_id(channel());
        bind_id(id, local.with_port(0));
        return port_of(id);
    });
}

std::shared_ptr<SourceAddress> Provider::source_of(const IdHandle& id)
{
    return cached({local_address(id).with_port(0), id->verbs, id->port_num},
                  [&] { return port_of(id); });
}

std::shared_ptr<SourceAddress> Provider::cached(const PortKey& key,
                                                const std::function<Port()>& find)
{
    if (std::ranges::any_of(contexts_, [](auto& context) { return context->device().is_gone(); }))
        ports_.forget();
    return std::make_shared<SourceAddress>(ports_.get(os::now(), key, find));
}

Port Provider::port_of(const IdHandle& id)
{
    Port port{.context = context_of(id),
              .address = local_address(id),
              .number = id->port_num,
              .gid = id->route.addr.addr.ibaddr.sgid};
    const Device& device = port.context->device();
    port.attributes = device.port(port.number);
    port.transport = transport_of(*id->verbs->device, port.attributes);
    if (port.attributes.state != IBV_PORT_ACTIVE)
        throw Error{port_is_down(Phase::setup, device.name(), port.number)};
    return port;
}

std::shared_ptr<Context> Provider::context_of(const IdHandle& id)
{
    const auto is_removed = [](const auto& context) { return context->removal() != nullptr; };
    if (std::erase_if(contexts_, is_removed) != 0) ports_.forget();
    for (const auto& context : contexts_) {
        if (context->device().is(id->verbs->device)) return context;
    }
    IdHandle sentinel = open_id(channel());
    sockaddr_storage local = local_address(id).with_port(0).to_sockaddr();
    // A request may have come in on a device that does not have its address.
    if (rdma_bind_addr(sentinel.get(), reinterpret_cast<sockaddr*>(&local)) != 0 ||
        sentinel->verbs != id->verbs)
        sentinel.reset();
    return contexts_.emplace_back(std::make_shared<Context>(
        runtime_, Device::of(*id->verbs, runtime_.wants_paging()), std::move(sentinel)));
}

std::shared_ptr<void> Provider::watch_address(const Address& local,
                                              const std::function<void()>& on_moved)
{
    struct Watched {
        Channel channel = open_channel();
        IdHandle id = open_id(channel);
        std::optional<os::Watcher> watcher;
    };
    auto watched = std::make_shared<Watched>();
    bind_id(watched->id, local);
    watched->watcher.emplace(runtime_, watched->channel->fd,
                             [&channel = watched->channel, on_moved] {
                                 const std::optional<Event> event = next_event(channel);
                                 if (event && event->type == RDMA_CM_EVENT_ADDR_CHANGE) on_moved();
                             });
    return watched;
}

std::unique_ptr<cm::ListenId> Provider::listen(const Address& local, const Options& options,
                                               cm::ListenId::Owner& owner)
{
    return std::make_unique<ListenId>(*this, local, options, owner);
}

/// The kernel lets initiators share a port with each other, but never with a listener.
bool Provider::is_listening_on(const Address& local) const
{
    return std::ranges::any_of(listen_ids,
                               [&](const auto& entry) { return entry.first.covers(local); });
}

std::shared_ptr<void> Provider::reserve_port(const Address& local, bool must_be_unused)
{
    if (!must_be_unused && is_listening_on(local)) return nullptr;
    const IdHandle id = open_id(channel());
    // Linux's rdma_set_reuseaddr() also turns sharing on for an id that is bound already.
    if (must_be_unused) bind_id(id, local);
    set_option(id, RDMA_OPTION_ID_REUSEADDR, 1);
    if (!must_be_unused) bind_id(id, local);
    return id;
}

std::shared_ptr<cm::Id> Provider::create_id(verbs::SourceAddress& source, std::uint16_t port,
                                            const Address& peer, const Options& options)
{
    auto& ours = static_cast<SourceAddress&>(source);
    const Address& local = source.address();
    source.context().check_present();
    static_cast<void>(runtime_.route_to(peer, local)); // The kernel's own errors say less.

    IdHandle id = open_id(channel());
    if (options.tos) set_option(id, RDMA_OPTION_ID_TOS, *options.tos);
    if (options.ack_timeout)
        set_option(id, RDMA_OPTION_ID_ACK_TIMEOUT,
                   static_cast<std::uint8_t>(cep::timeout_code(*options.ack_timeout)));
    const bool listening = is_listening_on(local.with_port(port));
    if (port != 0 && !listening) set_option(id, RDMA_OPTION_ID_REUSEADDR, 1);
    bind_id(id, local.with_port(listening ? 0 : port));
    if (!ours.device().is(id->verbs->device)) throw Error{address_moved(Phase::address, local)};
    return std::make_shared<Id>(*this, ours, cep::Side::active, std::move(id), peer, options);
}

} // namespace ndcm::ndi::rdmacm
