#pragma once

#include <ndi/roce/stack.hpp>

namespace ndcm::ndi::roce {

/// One of the Manager's endpoints.
///
/// An ndcm listener has its own UDP port, while Linux and adapters have only the standard one, and
/// we cannot know which kind the peer is. So if the listener's port refuses a REQ or is silent,
/// the REQ also goes from the standard port to the standard port, and the reply decides.
class Link final : public detail::Link, detail::Dependent, Liveness::Connection {
public:
    /// Takes over `id` from the Stack's Manager.
    Link(Stack& stack, std::shared_ptr<detail::Device> device, cep::Side side, cep::CommId id);
    ~Link() override;

    std::error_code handle(const cep::Input& input) override;
    [[nodiscard]] const cep::EndpointState& endpoint() const override { return view_.endpoint; }
    [[nodiscard]] cep::Path ends() const override { return view_.ends; }
    [[nodiscard]] cep::Time disconnect_waits_since() const override;

    // From the Stack
    /// The Manager has taken `packet` for this endpoint, and its events are yet to come.
    void on_received(const cep::wire::Packet& packet);
    void on_fork();
    [[nodiscard]] bool is_established() const { return is_established_; }
    void transmit(const cep::Datagram& datagram);
    void on_event(const cep::MoveQp& event);
    void on_event(const cep::Told& event);
    void on_undelivered(const cep::Path& path, const cep::wire::Packet& packet, int error);
    [[nodiscard]] bool disregards(const cep::Path& path, const cep::wire::Packet& packet);

private:
    /// Finding the peer's kind. It ends with the reply.
    struct Search {
        int requests_sent = 0;
        int doubtful_rejects = 0;
        bool own_port_refused = false;
        std::shared_ptr<Socket> standard_socket;
    };

    void on_removed(const Failure& cause) override;
    void on_port_unreachable() override;
    [[nodiscard]] std::string why_silent() const override;
    void on_established();
    void on_disconnecting();
    void close_silently();

    [[nodiscard]] cep::Path standard_path() const;
    [[nodiscard]] std::uint8_t traffic_class() const;
    bool check_way_back(cep::Mtu mtu);
    bool try_standard_port();
    void on_request_refused(const cep::Path& path, const cep::wire::Packet& request);

    Stack& stack_;
    cep::CommId id_;
    cep::Manager::View view_;
    std::shared_ptr<Socket> socket_;
    std::optional<Search> search_;
    bool is_established_ = false; // As far as the events have told.
    bool is_disconnecting_ = false;
    std::optional<cep::Time> dreq_left_at_;
};

} // namespace ndcm::ndi::roce
