// How transports and drivers differ, where no query of the verbs says so.
#pragma once

#include <ndi/adapter_info.hpp>

#include <infiniband/verbs.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace ndcm::ndi::rdmacm {

/// quirks.cpp says who has each, and where that was read.
enum class Quirk : std::uint8_t {
    // Connecting
    /// There is no RTU. The driver moves the QP to RTS, and there is no way back to RESET.
    moves_qp_itself,
    /// TCP carries the connection. There is no path MTU and no GID table, a request completes once
    /// TCP has it, and a disconnect flushes before its event comes.
    runs_over_tcp,
    /// Connecting may block, and so may destroying an id or a QP while that pends.
    connect_blocks,
    /// Resolving a route may block.
    route_blocks,
    /// A request's event does not have the initiator's depths.
    hides_peer_depths,
    /// The event of an established connection has its depths the other way round.
    swaps_settled_depths,
    /// Neither side learns the other's depths, and that event has none.
    exchanges_no_depths,
    /// Up to 4 bytes of any value follow a peer's private data.
    lengthens_private_data,
    /// Destroying a listener resets the requests that it has handed out and that await an answer.
    listener_owns_requests,
    /// ECONNRESET comes from TCP, as for a closed port, and never from a program's reject.
    reset_means_closed_port,
    /// ECONNRESET may be either.
    reset_may_be_closed_port,

    // Limits and attributes
    /// Queues are the kernel's plain memory. They lock none, and have no limit in bytes.
    software_queues,
    /// It claims no limit on a region, pins all the pages, and fails above 1 GiB.
    overstates_region_size,
    /// It doubles the size that a completion queue asks for, and holds that to the advertised
    /// limit.
    doubles_completions,
    /// A resize that fails frees the memory of the completion queue that is still in use.
    unsafe_resize,
    /// A window is at most 2 GiB, though a region may be larger.
    small_windows,
    /// A retry count of 7 means for ever.
    retries_for_ever,
    /// ibv_query_qp() has the two depths the other way round.
    swaps_queried_depths,
    /// ibv_query_port() gives the state from before a change that is under way.
    stale_port_state,
    /// It cannot make a queue that the kernel maps at offset 0x90000 of its context.
    refuses_one_offset,

    // Posting
    /// It grants an inline size, and then takes the buffers by their keys all the same.
    ignores_inline,
    /// A read fills only memory that the peer may write.
    read_needs_remote_write,
    /// A read or write of no bytes needs a key other than 0.
    empty_request_needs_key,
    /// A request of no bytes needs one element.
    empty_request_needs_element,
    /// And so does a receive.
    empty_receive_needs_element,
    /// A region's remote address must be its own.
    ignores_iova,
    /// A window is held only to the bounds of its region.
    ignores_window_bounds,

    // Completing
    /// Waiting for solicited messages wakes for all.
    ignores_solicited,
    /// Flushing an empty queue leaves an entry that ends a poll early, whatever is behind it.
    flush_ends_poll,
    /// A failed request does not wake a queue that is armed for solicited messages.
    fails_without_notice,
    /// A bad local key shows as a flush or a QP operation error. In a receive, so does lack of
    /// room.
    bad_key_shows_as_flush,
    /// A bad local key shows as a general or a QP operation error. With good keys, the latter means
    /// that TCP refused the request.
    bad_key_shows_as_general_error,

    // Failing
    /// It stops a QP that refuses a peer's request, and raises no event.
    refuses_without_event,
    /// It raises QP_REQ_ERR whenever it cannot send the answer to a read.
    blames_peer_for_unanswered_read,
    /// It stops every QP when the port goes down. An adapter's outlast a short break.
    stops_qps_with_port,
    /// It does not flush a shared receive that a QP had taken. See complete_taken_receive().
    keeps_taken_receive,
};

/// "InfiniBand", "RoCE" or "iWARP".
std::string_view transport_of(const ibv_device& device, const ibv_port_attr& port);

/// The driver of one device.
class Driver {
public:
    /// Knows it by the vendor in `attributes`. It has the quirks of each of its `ports`.
    Driver(const ibv_device& device, const ibv_device_attr& attributes,
           std::span<const ibv_port_attr> ports);

    /// As the kernel calls it, or "unknown".
    [[nodiscard]] std::string_view name() const { return name_; }

    [[nodiscard]] bool has(Quirk quirk) const { return (quirks_ & bit(quirk)) != 0; }

private:
    static std::uint64_t bit(Quirk quirk) { return 1ULL << static_cast<unsigned>(quirk); }

    std::string_view name_;
    std::uint64_t quirks_ = 0;
};

struct DeviceTraits {
    Driver driver;
    ibv_device_attr attributes;
    Capabilities can;
    /// What the device itself takes inline. ndcm copies the rest of Capabilities::max_inline.
    std::size_t own_inline = 0;
};

/// Asks the device, and tries what it does not say. Throws if it cannot make the simplest things.
DeviceTraits probe_traits(ibv_context& context, bool wants_paging);

/// What to ask of the device for a QP. It has room for one request more, which is ours.
ibv_qp_cap sizes_of_qp(std::size_t sends, std::size_t receives, std::size_t buffers,
                       std::size_t inlined);

/// One region for the whole address space, by implicit on-demand paging, with these local rights.
/// Null if the device refuses.
ibv_mr* register_everything(ibv_pd& pd, unsigned access);

} // namespace ndcm::ndi::rdmacm
