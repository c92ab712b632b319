#pragma once

#include <ndi/os/reactor.hpp>

namespace ndcm::ndi::os {

/// A descriptor for an event loop that is not Asio's. It is readable while its flag is set, and
/// while its Reactor has work for a poll. One thread at a time may use it.
class Readiness : Pinned {
public:
    /// Throws.
    explicit Readiness(Reactor& reactor);

    [[nodiscard]] int descriptor() const { return epoll_.get(); }

    /// In the child of a fork() it does nothing, as the flag is the parent's.
    void set(bool is_set);

private:
    Descriptor epoll_;
    Descriptor flag_; // An eventfd.
    bool is_set_ = false;
    std::uint64_t forks_ = fork_count();
};

} // namespace ndcm::ndi::os
