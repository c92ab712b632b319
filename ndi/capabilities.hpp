#pragma once

#include <cstddef>
#include <cstdint>

namespace ndcm::ndi {

/// How an adapter reaches memory under LocalKey::any. The peer can never reach it that way.
enum class Unregistered : std::uint8_t {
    native,    ///< Directly: the transport runs in the process.
    on_demand, ///< Directly: the device follows the page tables. See set_on_demand_paging().
    copied,    ///< Inline, or by a copy through registered bounce buffers.
};

/// What an adapter's data path can do. Asking for more than a limit gives Errc::bad_argument or
/// the error named beside it, and using a feature that is false gives Errc::not_supported.
struct Capabilities {
    /// Requests in a send or a receive queue. A QP can have this many in both its queues
    /// together with max_buffers and max_inline.
    std::size_t max_queue_depth = 0;
    std::size_t max_completions = 0;  ///< Entries in a completion queue.
    std::size_t max_buffers = 0;      ///< In one request.
    std::size_t max_read_buffers = 0; ///< In one read. Errc::too_many_buffers.
    std::size_t max_inline = 0;       ///< Bytes.
    std::size_t max_message = 0;      ///< Bytes in one request. Errc::message_too_long.
    std::uint64_t max_region = 0;     ///< Bytes.
    std::uint64_t max_window = 0;     ///< Bytes. Status::window_bind.

    /// A QP's queue may be deeper than max_queue_depth, up to this, where its requests are small
    /// enough for the device.
    std::size_t max_depth_alone = 0;
    std::size_t max_shared_depth = 0;   ///< Receives in a shared queue.
    std::size_t max_shared_buffers = 0; ///< In one of those.

    Unregistered unregistered = Unregistered::native;
    std::size_t max_unregistered = 0; ///< Such bytes in one request. Errc::needs_registration.
    bool unregistered_reads = true;   ///< Whether a read may fill such memory too.

    bool immediate_data = true;
    bool memory_windows = true; ///< With bind, invalidate and send-with-invalidate.
    bool shared_receive_queues = true;
    bool resizable_completions = true; ///< Whether a completion queue can grow.
    bool chosen_remote_address = true; ///< For a region: the verbs' iova.
    bool relaxed_ordering = true;      ///< Whether Access::relaxed_ordering is passed on.
    bool no_snoop = false;             ///< No adapter has it on Linux.

    /// Whether registering locks the pages, and so counts against RLIMIT_MEMLOCK.
    bool pins_memory = false;
    /// Whether it tells solicited messages from others. If not, Notify::solicited acts as any.
    bool tells_solicited = true;
    /// Whether a send that finds no receive is repeated. If not, it ends the connection.
    bool waits_for_receives = true;
    /// Whether a send or a write completes only once the peer has taken it. If not, a completion
    /// means just that the buffers are free, and a refusal shows as a disconnect.
    bool acknowledged = true;
    /// Whether the acceptor must not send until something has arrived. See Options::peer_to_peer.
    bool initiator_sends_first = false;
};

} // namespace ndcm::ndi
