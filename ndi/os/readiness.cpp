#include <ndi/os/readiness.hpp>

#include <ndi/os/errors.hpp>

#include <sys/epoll.h>
#include <sys/eventfd.h>

namespace ndcm::ndi::os {

Readiness::Readiness(Reactor& reactor)
{
    const auto checked = [](int result) {
        if (result < 0) fail_with_errno("make a completion queue's descriptor");
        return result;
    };
    const int polled = reactor.open_descriptor();
    epoll_ = Descriptor{checked(epoll_create1(EPOLL_CLOEXEC))};
    flag_ = Descriptor{checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))};
    for (const int fd : {polled, flag_.get()}) {
        epoll_event event{.events = EPOLLIN};
        checked(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event));
    }
}

void Readiness::set(bool is_set)
{
    if (std::exchange(is_set_, is_set) == is_set || forks_ != fork_count()) return;
    eventfd_t count = 0;
    is_set ? eventfd_write(flag_.get(), 1) : eventfd_read(flag_.get(), &count);
}

} // namespace ndcm::ndi::os
