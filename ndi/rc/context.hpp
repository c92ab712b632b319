#pragma once

#include <cep/qp.hpp>
#include <ndi/base/receive_queue.hpp>
#include <ndi/base/ring.hpp>
#include <ndi/base/send_queue.hpp>
#include <ndi/base/statistics.hpp>
#include <ndi/rc/keys.hpp>
#include <ndi/rc/peer_window.hpp>

#include <utility>

namespace ndcm::ndi::rc {

/// Takes the transport's results. It must not call back into the transport.
class Owner {
public:
    /// Opens the window of a bind whose turn has come. False if it cannot.
    virtual bool bind(const Request& request) = 0;

    /// The oldest request has ended, and must be popped.
    virtual void on_request_done(Status status) = 0;

    /// A receive that was taken has ended. `completion` lacks only the contexts.
    virtual void on_receive_done(ReceiveQueue::Slot slot, const Completion& completion,
                                 bool solicited) = 0;

protected:
    ~Owner() = default;
};

/// What both halves of a transport work on.
struct Context {
    cep::QpAttributes qp;
    SendQueue& sends;
    ReceiveQueue& receives;
    Protection protection;
    PeerWindow& peer;
    Owner& owner;
    Statistics& statistics;
    std::pmr::memory_resource& memory = *std::pmr::get_default_resource();

    [[nodiscard]] std::size_t mtu() const { return to_bytes(qp.path_mtu); }
};

} // namespace ndcm::ndi::rc
