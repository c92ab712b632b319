#include <cep/manager.hpp>

#include <cep/detail/manager_core.hpp>

namespace ndcm::cep {

using detail::ManagerCore;
using detail::to_error_code;

// NOLINTNEXTLINE(performance-unnecessary-value-param): it is moved, through the allocator.
Manager::Manager(Config config) : core_{nullptr, {config.memory}}
{
    std::pmr::polymorphic_allocator<> allocator{config.memory};
    core_.reset(allocator.new_object<ManagerCore>(std::move(config)));
}

Manager::Manager(const Manager& other)
    : core_{std::pmr::polymorphic_allocator<>{}.new_object<ManagerCore>(*other.core_),
            {std::pmr::get_default_resource()}}
{
    core_->config_.memory = core_.get_deleter().memory;
}

void Manager::Deleter::operator()(ManagerCore* core) const
{
    std::pmr::polymorphic_allocator<>{memory}.delete_object(core);
}

std::error_code Manager::listen(const Address& address, std::size_t backlog,
                                const Settings& settings, const Timing& timing)
{
    return to_error_code(core_->listen(address, backlog, settings, timing));
}

void Manager::stop_listening(Time now, const Address& address)
{
    core_->stop_listening(now, address);
}

std::optional<CommId> Manager::take_request(const Address& listener)
{
    return core_->take_request(listener);
}

std::optional<Manager::Request> Manager::request_of(CommId endpoint) const
{
    return core_->request_of(endpoint);
}

void Manager::hand_over(CommId endpoint)
{
    core_->hand_over(endpoint);
}

std::optional<CommId> Manager::adopt(Time now, const Request& request)
{
    return core_->adopt(now, request);
}

std::optional<CommId> Manager::open(const Path& ends, const Path& path, const Settings& settings,
                                    const Timing& timing)
{
    return core_->open(ends, path, settings, timing);
}

std::error_code Manager::handle(Time now, CommId endpoint, const Input& input)
{
    return to_error_code(core_->handle(now, endpoint, input));
}

void Manager::release(Time now, CommId endpoint)
{
    core_->release(now, endpoint);
}

CommId Manager::receive(Time now, const Path& path, Bytes mad)
{
    return core_->receive(now, path, mad);
}

const std::optional<Manager::Refusal>& Manager::last_refusal() const
{
    return core_->last_refusal_;
}

void Manager::advance(Time now)
{
    core_->advance(now);
}

std::optional<Time> Manager::next_deadline() const
{
    return core_->next_deadline();
}

std::optional<Manager::View> Manager::find(CommId endpoint) const
{
    return core_->find(endpoint);
}

bool Manager::is_resending(CommId endpoint) const
{
    return core_->is_resending(endpoint);
}

std::size_t Manager::size() const
{
    return core_->size();
}

std::optional<Event> Manager::poll_event()
{
    return core_->poll_event();
}

std::optional<Datagram> Manager::poll_datagram()
{
    return core_->poll_datagram();
}

const Counters& Manager::counters() const
{
    return core_->counters();
}

} // namespace ndcm::cep
