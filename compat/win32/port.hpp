#pragma once

#include <compat/win32/dispatcher.hpp>
#include <compat/win32/handle.hpp>

#include <windows.h>

#include <deque>
#include <span>
#include <vector>

namespace ndcm::compat::win32 {

/// An I/O completion port: packets leave in the order in which they came.
class Port : public Object {
public:
    using Packet = OVERLAPPED_ENTRY;

    struct Taken {
        std::size_t count;
        DWORD error; ///< If the count is 0: WAIT_TIMEOUT, or ERROR_ABANDONED_WAIT_0.
    };

    /// Hands the packet to the thread that came last to wait, or queues it. A closed port drops it.
    void post(Dispatcher& dispatcher, const Packet& packet);

    /// Waits for a packet, and takes as many as are there and fit. `packets` is not empty.
    Taken take(std::span<Packet> packets, Deadline deadline);

    /// A request that will report here is about to start. No lock of this layer is held.
    virtual void expect_packet() {}

    /// Fails every wait, now and later.
    void close() override;

private:
    struct Waiter;

    std::deque<Packet> packets_;
    PerProcess<std::vector<Waiter*>> waiters_;
    bool closed_ = false;
};

} // namespace ndcm::compat::win32
