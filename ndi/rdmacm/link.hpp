#pragma once

#include <ndi/rdmacm/provider.hpp>

namespace ndcm::ndi::rdmacm {

/// An Endpoint between the kernel's connection manager and a QP that the kernel does not know.
/// The kernel's events are its messages, and its actions are calls on the id and the QP.
class Link final : public detail::Link, Dependent {
public:
    /// `id` is bound, and on the Provider's channel.
    Link(const std::shared_ptr<Device>& device, cep::Side side, Id id, const Address& peer,
         const Options& options);
    ~Link() override;

    std::error_code handle(const cep::Input& input) override;
    [[nodiscard]] const cep::EndpointState& endpoint() const override { return endpoint_; }
    [[nodiscard]] cep::Path ends() const override { return ends_; }

    void on_event(const Event& event);

private:
    void on_removed(const Failure& cause) override;
    void on_route_resolved();
    void on_request(const Event& event);
    void on_established(const Event& event);
    void on_rejected(const Event& event);
    void on_disconnected(const Event& event);
    void receive(const cep::Message& message);

    void move_qp(const cep::QpAttributes& attributes);
    void resolve_address();
    [[nodiscard]] int send(const cep::Message& message);
    [[nodiscard]] int send_request(const cep::Req& req);
    [[nodiscard]] int send_reject(const cep::Rej& rej);
    [[nodiscard]] int send_disconnect();
    [[nodiscard]] Failure gave_up() const;
    void on_call_failed(std::string_view action, int error);
    void release_id();

    [[nodiscard]] cep::Mtu path_mtu() const;

    Provider& provider_;
    Hardware& hardware_;
    Id id_;
    cep::Path ends_;
    cep::Endpoint endpoint_;
    Phase phase_;
};

} // namespace ndcm::ndi::rdmacm
