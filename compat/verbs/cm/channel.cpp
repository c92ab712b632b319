#include <compat/verbs/cm/channel.hpp>

#include <compat/verbs/cm/id.hpp>

#include <sys/socket.h>

namespace ndcm::compat::verbs::cm {

Channel::Channel(Library& its_library) : rdma_event_channel{}, library{its_library}
{
    std::array<int, 2> ends{};
    require_success(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
    readable_ = ndi::os::Descriptor{ends[0]};
    writable_ = ndi::os::Descriptor{ends[1]};
    fd = ends[0];
}

void Channel::add(std::unique_ptr<Event> event)
{
    events_.push_back(std::move(event));
    // Each event writes, for a program whose epoll is edge-triggered.
    if (!library.is_inherited()) send(writable_.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (events_.size() > 1) take_byte();
}

std::unique_ptr<Event> Channel::take()
{
    if (events_.empty()) return nullptr;
    std::unique_ptr<Event> oldest = std::move(events_.front());
    events_.pop_front();
    if (events_.empty()) take_byte();
    return oldest;
}

std::list<std::unique_ptr<Event>> Channel::withdraw(const Id& owner)
{
    std::list<std::unique_ptr<Event>> taken;
    for (auto next = events_.begin(); next != events_.end();) {
        const auto event = next++;
        if ((*event)->owner == &owner) taken.splice(taken.end(), events_, event);
    }
    if (!taken.empty() && events_.empty()) take_byte();
    return taken;
}

bool Channel::wait() const
{
    char byte = 0;
    return recv(readable_.get(), &byte, 1, MSG_PEEK) == 1;
}

void Channel::take_byte() const
{
    char byte = 0;
    if (!library.is_inherited()) recv(readable_.get(), &byte, 1, MSG_DONTWAIT);
}

} // namespace ndcm::compat::verbs::cm
