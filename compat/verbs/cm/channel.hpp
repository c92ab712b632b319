#pragma once

#include <compat/verbs/cm/library.hpp>

#include <rdma/rdma_cma.h>

#include <list>

namespace ndcm::compat::verbs::cm {

struct Event : rdma_cm_event {
    Id* owner = nullptr;         // Whom it counts against: for a request, the listener.
    std::unique_ptr<Id> request; // Until the program has fetched the event.
    cep::PrivateData data;
};

/// The events that wait to be fetched. Ids share it, so that it may be destroyed before them.
class Channel final : public rdma_event_channel, public std::enable_shared_from_this<Channel> {
public:
    /// It needs no lock. Throws.
    explicit Channel(Library& its_library);

    void add(std::unique_ptr<Event> event);

    /// The oldest, or null.
    [[nodiscard]] std::unique_ptr<Event> take();

    /// Takes out those of `owner`.
    [[nodiscard]] std::list<std::unique_ptr<Event>> withdraw(const Id& owner);

    /// Returns once there may be an event. It needs no lock. False, with errno, if `fd` does not
    /// block or a signal interrupts it. The thread can be cancelled meanwhile.
    [[nodiscard]] bool wait() const;

    Library& library;
    std::shared_ptr<Channel> programs; // Itself, until the program destroys it.

private:
    void take_byte() const;

    std::list<std::unique_ptr<Event>> events_;
    // A socket pair, with one byte in it while there is an event. A peek at that blocks, fails and
    // restarts as the kernel's own descriptor does. The child of a fork() must leave it alone.
    ndi::os::Descriptor readable_;
    ndi::os::Descriptor writable_;
};

} // namespace ndcm::compat::verbs::cm
