#pragma once

#include <ndi/cm/id.hpp>
#include <ndi/rdmacm/provider.hpp>

namespace ndcm::ndi::rdmacm {

class QpBase;

/// An Endpoint between the kernel's connection manager and a QP that the kernel does not know.
/// The kernel's events are its messages, and its actions are calls on the id and the QP.
class Id final : public cm::Id {
public:
    /// `id` is bound, and on the Provider's channel.
    Id(Provider& provider, SourceAddress& source, cep::Side side, IdHandle id, const Address& peer,
       const Options& options);

    ~Id() override { release_id(); }

    std::error_code handle(const cep::Input& input) override;
    [[nodiscard]] const cep::EndpointState& endpoint() const override { return endpoint_; }
    [[nodiscard]] cep::Path ends() const override { return ends_; }

    [[nodiscard]] Successor hand_over(const Options& options) override;

    void on_event(const Event& event);

    /// Keeps these ids until the request is answered.
    void hold_listeners(std::vector<IdHandle> listeners) { listeners_ = std::move(listeners); }

    /// Why the Endpoint has rejected the request by itself.
    [[nodiscard]] Refusal refusal() const;

private:
    void on_drained() override;
    void on_address_error(int error);
    void resolve_route();
    void offload(std::function<int()> call, void (*on_error)(Id& self, int error));
    void on_route_resolved();
    void on_request(const Event& event);
    void on_established(const Event& event);
    void on_rejected(const Event& event);
    void on_unreachable();
    void on_disconnected(const Event& event);
    void receive(const cep::Message& message);

    void move_qp(const cep::QpAttributes& attributes);
    void resolve_address();
    [[nodiscard]] int send(const cep::Message& message, cep::State from);
    [[nodiscard]] int send_request(const cep::Req& req);
    [[nodiscard]] int send_reject(const cep::Rej& rej, cep::State from);
    [[nodiscard]] int send_disconnect();
    [[nodiscard]] Failure why_failed(std::string_view action, int error) const;
    void abort_on_path(Failure cause);
    void release_id();

    [[nodiscard]] bool has(Quirk quirk) const { return device_.has(quirk); }
    [[nodiscard]] cep::Depths peer_depths(const Event& event) const;
    [[nodiscard]] cep::Rep reply_in(const Event& event) const;
    [[nodiscard]] rdma_conn_param param_of(const auto& message) const;
    [[nodiscard]] cep::Mtu path_mtu() const;
    [[nodiscard]] bool has_reply() const;
    [[nodiscard]] QpBase& verbs_qp() const;

    Provider& provider_;
    SourceAddress& source_;
    Device& device_ = source_.device();
    IdHandle id_;
    std::vector<IdHandle> listeners_;
    cep::Path ends_;
    cep::Endpoint endpoint_;
    int resolving_ms_ = 0; // The tries for the peer's link address so far, added up.
    cep::Mtu requested_mtu_ = cep::Mtu::b256;
};

} // namespace ndcm::ndi::rdmacm
