#pragma once

#include <ndi/cm/id.hpp>
#include <ndi/roce/agent.hpp>
#include <ndi/roce/qp.hpp>

namespace ndcm::ndi::roce {

/// One of the Manager's endpoints.
///
/// An ndcm listener has its own UDP port, while Linux and adapters have only the standard one, and
/// we cannot know which kind the peer is. So if the listener's port refuses a REQ or is silent,
/// the REQ also goes from the standard port to the standard port, and the reply decides.
class Id final : public cm::Id, Liveness::Member {
public:
    /// As cm::Provider::create_id().
    static std::shared_ptr<Id> create(Agent& agent, verbs::SourceAddress& source,
                                      std::uint16_t port, const Address& peer,
                                      const Options& options);

    /// Takes over `id` from the Agent's Manager.
    Id(Agent& agent, verbs::SourceAddress& source, cep::Side side, cep::CommId id);
    ~Id() override;

    std::error_code handle(const cep::Input& input) override;
    [[nodiscard]] const cep::EndpointState& endpoint() const override { return view_.endpoint; }
    [[nodiscard]] cep::Path ends() const override { return view_.ends; }
    [[nodiscard]] bool has_heard_peer() const override { return has_heard_peer_; }
    [[nodiscard]] cep::Time disconnect_waits_since() const override;

    [[nodiscard]] Successor hand_over(const Options& options) override;

    /// Where its QP's packets go, from the request or the reply until it closes.
    [[nodiscard]] AddressVector route() const { return {socket_, view_.path, traffic_class()}; }

    // From the Agent
    /// The Manager has taken `packet` for this endpoint, and its events are yet to come.
    void on_received(const cep::wire::Packet& packet);
    void on_fork();
    [[nodiscard]] bool is_probed() const { return liveness_ != nullptr; }
    void transmit(const cep::Datagram& datagram);
    void on_event(const cep::MoveQp& event);
    void on_event(const cep::Told& event);
    void on_undelivered(const cep::Path& path, const cep::wire::Packet& packet, int error);
    [[nodiscard]] bool disregards(const cep::Path& path, const cep::wire::Packet& packet);

private:
    /// Finding the UDP port on which the peer answers. It ends with the reply.
    struct PortSearch {
        int requests_sent = 0;
        int doubtful_rejects = 0;
        bool own_port_refused = false;
        Socket standard_socket;
    };

    static std::shared_ptr<Id> adopt(cm::Runtime& runtime, cep::Manager::Request request,
                                     const cep::Address& origin);
    static std::shared_ptr<Id> take(Agent& agent, verbs::SourceAddress& source, cep::Side side,
                                    std::optional<cep::CommId> id);

    void on_port_unreachable() override;
    void start_probing();
    void release_route();
    void close_silently();
    void stop_qp_for_lost_peer();
    void stop_receiving();

    [[nodiscard]] Qp& roce_qp() const { return static_cast<Qp&>(*qp()); }
    [[nodiscard]] cep::Path standard_path() const;
    [[nodiscard]] std::uint8_t traffic_class() const
    {
        return endpoint().qp_attributes().traffic_class;
    }

    bool check_return_route(cep::Mtu mtu);
    bool try_standard_port();
    void on_request_refused(const cep::Path& path, const cep::wire::Packet& request);

    Agent& agent_;
    cep::Manager::View view_;
    Socket socket_;
    std::shared_ptr<Peer> peer_;   // From RTR on.
    Liveness* liveness_ = nullptr; // While it is established.
    std::optional<PortSearch> search_;
    std::shared_ptr<Relay> relay_; // If its request came to another context.
    bool has_heard_peer_ = false;
    std::optional<cep::Time> dreq_left_at_;
};

} // namespace ndcm::ndi::roce
