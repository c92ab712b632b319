// Two RC transports on the simulated link, in virtual time.
#pragma once

#include "data_bench.hpp"

#include <cep/testing/link.hpp>
#include <ndi/rc/transport.hpp>

namespace ndcm::tests {

/// One QP: its queues, its keys, and what it has completed.
class RcSide final : rc::Owner {
public:
    explicit RcSide(const cep::QpAttributes& qp);

    /// Opens `memory` to the peer.
    RemoteAddress expose(std::span<std::byte> memory, Access access = everything);

    void post(Opcode opcode, cep::Bytes bytes, RemoteAddress remote = {},
              const PostOptions& options = {});
    void post_atomic(Opcode opcode, RemoteAddress remote, const Atomic& numbers,
                     const PostOptions& options = {});
    void post_receive(std::span<std::byte> bytes);

    rc::KeyTable keys;
    SendQueue sends{1024, 1, 0};
    ReceiveQueue receives{1024, 1};
    rc::PeerWindow peer;
    Statistics statistics;
    rc::Transport transport;
    std::vector<Status> done;
    std::vector<std::uint64_t> originals; // Of the atomics that succeeded.
    std::vector<Completion> received;

private:
    bool bind(const Request&) override { return false; }
    void on_request_done(Status status) override;
    void on_receive_done(ReceiveQueue::Slot slot, const Completion& completion,
                         bool solicited) override;
};

class RcPair {
public:
    struct Config {
        cep::Mtu mtu = cep::Mtu::b1024;
        std::uint8_t depth = 2;
        std::uint8_t retry_count = 7;
        std::uint8_t rnr_retry = 7;
        cep::Psn psn{100}; // A's first. B's is half the space away.
        std::size_t window = 16;
        cep::testing::Faults faults;
        std::uint64_t seed = 1;
        cep::Duration delay{}; // Of every packet.
    };

    explicit RcPair(const Config& config);

    /// Runs until nothing is in flight and no timer is set, or for `limit`.
    void run(cep::Duration limit = 1h);

    /// Hands B a packet that A's transport did not make, and lets B answer.
    void inject(rc::Packet packet, cep::Bytes payload = {});

    /// The transcript since the last call, such as "> write 100" and "< nak 101 (lost)".
    std::vector<std::string> take_transcript() { return std::exchange(transcript_, {}); }

    RcSide a;
    RcSide b;
    cep::testing::Link link;
    cep::Time now;
    /// Lines of the transcript whose packets are lost, once each.
    std::vector<std::string> to_lose;
    /// Sees each packet as it is sent.
    std::function<void(cep::Side, const rc::Packet&)> tap = [](cep::Side, const rc::Packet&) {};

private:
    void drain(cep::Side side);

    std::size_t window_;
    cep::Duration delay_;
    std::vector<std::string> transcript_;
};

} // namespace ndcm::tests
