#pragma once

#include <cep/depths.hpp>
#include <cep/types.hpp>

#include <optional>
#include <string>

namespace ndcm::ndi {

/// What carries a connection.
enum class Fabric : std::uint8_t {
    automatic, ///< rdmacm where an RDMA device serves the address, else roce.
    rdmacm,    ///< The kernel's connection manager and a real adapter, through librdmacm.
    roce,      ///< RoCEv2 in user space, on UDP sockets.
};

/// "auto", "rdmacm" or "roce".
[[nodiscard]] std::string_view name(Fabric fabric);

/// The default sizes of a QP. The depth is just under 128: we and the device each add an entry, and
/// it rounds up to a power of two.
inline constexpr std::size_t default_queue_depth = 120;
/// @copydoc default_queue_depth
inline constexpr std::size_t default_max_buffers = 4;
/// Every adapter takes that many bytes inline, if need be by our own copy.
inline constexpr std::size_t default_max_inline = 64;

/// The tunables of a Connector or a Listener. A member that is left empty takes its default from
/// the protocol or the path. Times are rounded up to what the protocol can express.
///
/// An object that is given no Options has its context's default ones: from_environment(), read when
/// the context first needs them. Start from that to change a few and still honour the variables.
struct Options {
    /// Which fabric to use.
    Fabric fabric = Fabric::automatic;
    /// The deadline of a connect, over name, route and reply, and of an accept. Zero means none.
    cep::Duration timeout = std::chrono::seconds{60};
    /// How long a disconnect waits for its answer. Zero means as long as the retries last.
    cep::Duration disconnect_timeout = std::chrono::seconds{3};
    /// How many requests may wait uncollected at a listener. Further senders retry.
    std::size_t backlog = 1024;
    /// The most that `backlog` may be.
    static constexpr std::size_t max_backlog = 1'000'000;
    /// Lowers the adapter's own limits.
    cep::Depths max_depths{};

    /// The longest pause before a REQ, REP or DREQ is repeated. On rdmacm the kernel decides.
    std::optional<cep::Duration> cm_timeout{};
    /// How many such pauses may pass unanswered, 0 to 15. On rdmacm the kernel decides.
    std::optional<std::uint8_t> cm_retries{};

    /// How long a QP waits for an acknowledgement. The initiator's value holds for both.
    std::optional<cep::Duration> ack_timeout{};
    /// How often it then tries again, 0 to 7. The initiator's value holds for both.
    std::optional<std::uint8_t> retry_count{};
    /// How often a send is repeated when no receive awaits it, 0 to 7, where 7 is for ever. The
    /// lower of the two sides' values holds, but towards a shared receive queue, that side's.
    std::optional<std::uint8_t> rnr_retry{};
    /// How long the peer should wait between those.
    std::optional<cep::Duration> rnr_timer{};
    /// The largest path MTU. On roce an initiator lowers its path's MTU to this; in every other
    /// case a larger path is refused.
    cep::Mtu mtu = cep::Mtu::b4096;
    /// The IP type of service or traffic class. The initiator's value holds for both.
    std::optional<std::uint8_t> tos{};
    /// Where the initiator must send first, as on iWARP, has a connect do so at once: with a read
    /// of length zero, or a write if init_depth is 0, that neither application sees.
    bool peer_to_peer = false;
    /// When no request has completed for this long, sends a write of length zero that neither
    /// application sees. If that uses up its retries, the connection ends.
    /// Zero means never, and so it is for an ibv_qp of the caller's.
    cep::Duration keepalive{};
    /// While this Connector or Listener exists, its context goes on polling for so long after each
    /// event before it sleeps, which saves a wake-up and costs that processor time. The longest on
    /// a context holds. Zero means not at all.
    cep::Duration busy_poll{};
    /// The most that `busy_poll` may be.
    static constexpr cep::Duration max_busy_poll = std::chrono::seconds{1};

    /// @name The sizes of the QP that a connector makes itself
    /// They are as in QueuePairOptions, and do not affect a QP that is attached.
    /// @{
    std::size_t send_depth = default_queue_depth;
    std::size_t receive_depth = default_queue_depth;
    std::size_t max_buffers = default_max_buffers;
    std::size_t max_inline = default_max_inline;
    /// @}

    /// The defaults, changed by any NDCM_* variables that are set and not empty.
    /// @throws Error with Errc::bad_argument, naming the variable.
    [[nodiscard]] static Options from_environment();

    /// The same, with defaults of your own.
    [[nodiscard]] static Options from_environment(Options options);
};

/// One member of Options, for programs that offer them all as flags. The variable of "rnr-retry" is
/// NDCM_RNR_RETRY.
struct Tunable {
    std::string_view name;  ///< In the style of a flag: "rnr-retry".
    std::string_view value; ///< What it takes: "N", "SECONDS".
    std::string_view help;  ///< One line, with the default.
    /// Sets the member from text. Throws an Error with Errc::bad_argument.
    void (*set)(Options& options, std::string_view text);
};

/// Every member of Options.
[[nodiscard]] std::span<const Tunable> tunables();

} // namespace ndcm::ndi
