#pragma once

#include <ndi/roce/rc/transport.hpp>
#include <ndi/roce/stack.hpp>

namespace ndcm::ndi::roce {

/// Runs an rc::Transport on a socket and a timer.
class Qp final : public detail::Qp, rc::Owner, detail::Dependent, Sender {
public:
    Qp(Stack& stack, std::shared_ptr<detail::Device> device, detail::QpParts parts);
    ~Qp() override;

    [[nodiscard]] cep::LocalQp identity() const override { return identity_; }
    [[nodiscard]] cep::QpAttributes query() const override { return attributes_; }
    [[nodiscard]] Gid gid() const override { return {.type = gid_type}; }

    /// False if the QP is in error already. From RTS on, its packets take `path` through `socket`.
    bool move(const cep::QpAttributes& attributes, std::shared_ptr<Socket> socket,
              const cep::Path& path);

    /// Call send_due() soon after.
    void on_packet(const cep::Path& path, const rc::Packet& packet);

    void send_due() { send(false); }

    /// As rc::Transport's.
    void stop_receiving();

private:
    /// What it has while it is in RTS.
    struct Running {
        Running(Stack& stack, Way its_way, Qp& qp);

        Way way;
        std::shared_ptr<Peer> peer;
        std::size_t charged = 0; // What it has of the peer's window.
        rc::Transport transport;
    };

    void take_turn() override { send(true); }
    void send(bool has_turn);
    void fail_for_mtu();
    void charge(std::size_t packets);
    void advance() override;
    void halt() override;
    void on_timer();
    void on_removed(const Failure&) override { stop(); }
    void count(const rc::Tally& tally);

    bool bind(const detail::Request& request) override;
    void on_request_done(Status status) override { retire(status); }
    void on_receive_done(detail::ReceiveQueue::Slot slot, const Completion& completion,
                         bool solicited) override
    {
        retire(slot, completion, solicited);
    }

    [[nodiscard]] const Domain& domain() const
    {
        return static_cast<const Domain&>(*parts().domain);
    }

    Stack& stack_;
    cep::LocalQp identity_;
    cep::QpAttributes attributes_{.state = cep::QpState::init};
    std::unique_ptr<Running> running_;
    detail::Timer timer_;
};

} // namespace ndcm::ndi::roce
