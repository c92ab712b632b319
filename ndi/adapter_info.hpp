// What an adapter is, what it can do, and what can happen to it.
#pragma once

#include <cep/private_data.hpp>
#include <ndi/address.hpp>
#include <ndi/options.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

struct ibv_async_event;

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

    /// Fetch-and-add and compare-and-swap, with Access::remote_atomic.
    bool atomics = true;
    /// A CompletionQueue's vector is below this.
    std::size_t completion_vectors = 1;
};

/// The entry of a port's GID table that packets leave under.
struct Gid {
    std::optional<unsigned> index; ///< Empty where there is no table: on roce and iWARP.
    std::string type;              ///< "IB", "RoCE v1" or "RoCE v2". Empty on iWARP.
};

/// What an adapter is, and what it can do. Ask these rather than which fabric it is on.
struct AdapterInfo {
    Fabric fabric = Fabric::roce;  ///< Never Fabric::automatic.
    Address address;               ///< With port 0.
    std::string interface;         ///< The network interface that has the address.
    std::string device;            ///< The RDMA device, such as "mlx5_0". Empty on roce.
    std::string transport;         ///< "InfiniBand", "RoCE" or "iWARP".
    cep::Mtu mtu = cep::Mtu::b256; ///< The largest path MTU of its port.

    cep::Depths max_depths;           ///< What wishes are lowered to.
    cep::DataLimits max_private_data; ///< More is an error.
    /// Whether private data arrives with its own length. If not, more follows: zeros up to the
    /// limit, or on iWARP up to 4 bytes of any value.
    bool exact_private_data = false;
    /// Whether an accept waits for the initiator to complete, so that it can still reject. If
    /// not, as on iWARP, completing does nothing and rejecting the reply is a disconnect.
    bool has_rtu = true;

    Capabilities can; ///< Of its data path.

    std::uint8_t port = 1;  ///< Of the device.
    std::string port_state; ///< As of now: "active", "down", "removed".
    /// The one that the kernel prefers for the address. A trace shows the one that a QP got.
    Gid gid;

    /// The kernel's driver, such as "mlx5" or "rxe". "unknown" for one that ndcm has no facts
    /// about, and treats with caution. "ndcm" on roce.
    std::string driver;
    std::string firmware; ///< Its version as the device gives it. Empty on roce.

    /// Whether it can tell a closed port from a reject that has no private data. If not, both give
    /// Errc::rejected, and a host name's next address is tried after either.
    bool tells_closed_port = true;
};

/// Something that has happened to an adapter. An AdapterMonitor reports it.
struct AdapterEvent {
    /// What it was.
    enum class Kind : std::uint8_t {
        port_up,   ///< The adapter's port is active again.
        port_down, ///< It is not active. On roce, its interface is down or has no carrier.
        /// The adapter's address has gone, has come back, or has moved to another interface or
        /// port.
        address_changed,
        removed, ///< The device has gone. No event follows.
        native,  ///< Any other event of the verbs that is not of an object of ndcm's.
    };

    Kind kind = Kind::native; ///< See Kind.
    std::string message;      ///< One line of printable text.

    /// For Kind::native, the event as libibverbs gave it. ndcm has acknowledged it, so an object
    /// that it names may have been destroyed since: compare the pointer before you follow it.
    std::shared_ptr<const ibv_async_event> native{};

    /// How many events just before this one were dropped, because the monitor was full.
    std::size_t missed = 0;
};

} // namespace ndcm::ndi
