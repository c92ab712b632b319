#pragma once

#include <ndi/detail/runtime.hpp>

#include <infiniband/verbs.h>

#include <deque>

namespace ndcm::ndi::rdmacm {

class Hardware;

/// The user context of every QP, CQ and SRQ of ours. An object without it is the caller's.
void* our_mark();

/// A context's one stream of asynchronous events. Those of our objects go to these, and the rest to
/// the device's observers.
class AsyncEvents : detail::Pinned {
public:
    /// Throws.
    AsyncEvents(Hardware& hardware, ibv_context& context);

    /// Acts on all that have come. They may explain a flush or a disconnect.
    void read();

    /// Waits up to 100 ms until a QP's on_last_receive() has set `has_come`. Other events are kept,
    /// and acted on soon after.
    void await_last_receive(const bool& has_come);

    /// The object is going, and its address may be used again.
    void forget(const ibv_qp* qp);
    void forget(const ibv_cq* cq);

    /// The context is closing.
    void close();

private:
    struct Kept {
        ibv_async_event event;
        bool is_ours = false;
        std::uint32_t qp_number = 0;
    };

    bool take_one();
    void act_on(const Kept& kept);
    void act_on_qp(const Kept& kept);

    Hardware& hardware_;
    ibv_context* context_; // Null once it is closed.
    std::deque<Kept> kept_;
    bool has_seen_last_receive_ = false;
    bool has_waited_in_vain_ = false;
    detail::Timer read_soon_;
    std::optional<detail::Watch> watch_;
};

} // namespace ndcm::ndi::rdmacm
