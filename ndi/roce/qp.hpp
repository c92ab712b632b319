#pragma once

#include <ndi/rc/transport.hpp>
#include <ndi/roce/memory.hpp>
#include <ndi/roce/peer.hpp>
#include <ndi/roce/wire.hpp>
#include <ndi/verbs/qp.hpp>

namespace ndcm::ndi::roce {

class Context;

inline constexpr const char* gid_type = "RoCE v2";

/// Runs an rc::Transport on a socket and a timer.
class Qp final : public verbs::Qp, rc::Owner {
public:
    Qp(verbs::SourceAddress& source, verbs::QpParts parts);
    ~Qp() override;

    [[nodiscard]] cep::QpAttributes query() const override { return attributes_; }
    [[nodiscard]] Gid gid() const override { return {.type = gid_type}; }

    /// Moves it. False if it is in error already. A move to RTR takes the `route` and the `peer`.
    /// The caller keeps both until the QP has stopped, as they must not go on a thread that posts.
    bool modify(const cep::QpAttributes& attributes, const AddressVector& route, Peer* peer);

    /// The verbs' move to RESET, from any state. It is then as new, with the same number.
    void reset();

    /// Needs the context lock too. Call send_due() before the QP is unlocked.
    void on_packet(const cep::Path& path, const rc::Packet& packet);

    /// Sends what the transport has, as far as the peer's window allows.
    void send_due();

    /// As rc::Transport's.
    void stop_receiving()
    {
        if (connected_) connected_->transport.stop_receiving();
    }

private:
    /// What it has in RTR and RTS.
    struct Connected {
        Connected(Qp& qp, AddressVector its_route, Peer& its_peer);

        AddressVector route;
        Peer& peer;
        std::size_t charged = 0; // What it has of the peer's window.
        rc::Transport transport;
    };

    void on_open() override;
    void on_close() override;
    void on_timer() override;
    void advance() override { send_due(); }
    void halt() override;
    [[nodiscard]] std::string why_silent() const override;
    void fail_for_mtu();
    void charge(std::size_t packets);
    [[nodiscard]] rc::Protection protection() const;

    bool bind(const Request& request) override;
    void on_request_done(Status status) override
    {
        status == Status::success ? retire_succeeded() : retire(status);
    }
    void on_receive_done(ReceiveQueue::Slot slot, const Completion& completion,
                         bool solicited) override
    {
        retire(slot, completion, solicited);
    }

    Context& context_;
    cep::QpAttributes attributes_{.state = cep::QpState::init};
    std::optional<Connected> connected_;
    Peer::Waiter waiter_{{}, timer()};
};

} // namespace ndcm::ndi::roce
