// cm/ is librdmacm. An Id keeps what the kernel and the library would between them: its addresses,
// its options and its events. The handshake is an ndi::cm::Id's, whose Endpoint is set to behave as
// Linux does, and QPs are moved by ibv_modify_qp().
//
// Threading: everything here needs the context lock, unless it says otherwise. The ibv_ calls are
// made without it.
#pragma once

#include <compat/verbs/origin.hpp>
#include <compat/verbs/stack.hpp>

#include <infiniband/verbs.h>

#include <condition_variable>

namespace ndcm::compat::verbs::cm {

class Id;

/// What the ids of a process share.
class Library : public Origin, ndi::Pinned {
public:
    /// It starts on first use, and anew in the child of a fork(). It needs no lock. Throws.
    static Library& get();

    void lock() { stack.runtime().lock(); }
    void unlock() { stack.runtime().unlock(); }

    Stack& stack = Stack::get();
    ibv_context* const verbs = open_device(); // These two last as long as the process.
    ibv_pd* const pd = default_domain();
    ndi::os::Random random{stack.runtime().machine()};
    ndi::List<Id> ids;
    std::multimap<std::uint16_t, const Id*> ports; // Of the ids that the program has bound.
    std::condition_variable_any acknowledged;

private:
    Library();
    static ibv_context* open_device();
    [[nodiscard]] ibv_pd* default_domain() const;
};

} // namespace ndcm::compat::verbs::cm
