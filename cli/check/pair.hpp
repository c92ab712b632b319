// A connection with both ends on the adapter. Whatever goes wrong on it fails the row.
#pragma once

#include <cli/check/trial.hpp>

#include <list>

namespace ndcm::cli::check {

/// What one end connects with.
struct EndOptions {
    ndi::Offer offer{};
    std::optional<ndi::QueuePairOptions> qp{}; ///< If empty, the connector makes its own.
};

/// What a completion must be.
struct Expected {
    std::uint64_t context = 0;
    ndi::Opcode opcode = ndi::Opcode::send;
    std::optional<std::size_t> length{};
    std::optional<std::uint32_t> immediate{};
};

class End {
public:
    End(Trial& trial, std::string_view name, const End& peer)
        : trial_{trial}, name_{name}, peer_{peer}
    {}

    /// Takes over `connector`, and gives it its QP.
    void open(ndi::Connector connector, const EndOptions& end_options);

    [[nodiscard]] std::string_view name() const { return name_; }
    [[nodiscard]] ndi::Connector& connector() { return connector_; }
    [[nodiscard]] ndi::QueuePair& qp() { return *qp_; }

    /// New memory in the QP's domain, which lasts until the connection has ended.
    Memory& memory(std::size_t size, ndi::Access access = ndi::Access::local_write);

    /// Fails if the post of `what` gave an error.
    void posted(const ndi::error_code& error, std::string_view what) const;
    /// Waits for the next completion, whatever its status.
    ndi::Completion next(std::string_view what);
    /// The same for one that must be a success, and as `expected`.
    ndi::Completion expect(const Expected& expected, std::string_view what);

private:
    /// What both connectors know of a failure, as the end of a message.
    [[nodiscard]] std::string causes() const;

    Trial& trial_;
    std::string_view name_;
    const End& peer_;
    std::list<Memory> memory_;
    std::optional<ndi::QueuePair> qp_;
    ndi::Connector connector_;
};

class Pair {
public:
    /// Returns once both ends are established.
    explicit Pair(Trial& trial, const EndOptions& initiators = {},
                  const EndOptions& acceptors = {});
    Pair(const Pair&) = delete;
    Pair& operator=(const Pair&) = delete;
    ~Pair() = default;

    /// Sends a message from the initiator, and so shows that its earlier writes have arrived.
    void synchronize();
    /// Sends such a message if the adapter requires the initiator to send first.
    void let_acceptor_send();
    /// Has `end` disconnect, and returns once both ends have seen that.
    void disconnect(End& end);

    End initiator;
    End acceptor;
    cep::PeerDataAndDepths request; ///< What the acceptor was told before it accepted.

private:
    Trial& trial_;
};

/// Sends `message`, which holds `bytes`, to a receive of all of `sink`, and checks both ends.
void send_and_check(End& from, const ndi::Sources& message, cep::Bytes bytes, End& to,
                    const ndi::MutableBuffer& sink, const ndi::PostOptions& options = {});

/// Reads `size` new bytes of `source` into `sink`, and checks them.
void read_and_check(End& reader, Memory& source, std::size_t size, const ndi::MutableBuffer& sink);

} // namespace ndcm::cli::check
