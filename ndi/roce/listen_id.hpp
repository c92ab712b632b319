#pragma once

#include <ndi/roce/agent.hpp>

namespace ndcm::ndi::roce {

/// One of the Manager's listeners, with its sockets.
class ListenId final : public cm::ListenId, verbs::Observer {
public:
    ListenId(Agent& agent, verbs::Context& context, const Address& address, const Options& options,
             Owner& owner);
    ~ListenId() override;

    [[nodiscard]] Address address() const override { return address_; }
    std::shared_ptr<cm::Id> take_request() override;

    /// In the child of a fork() it rests until the parent has closed it or ended, or until the
    /// child asks for a request. A call that it merely inherited must not take the parent's
    /// packets.
    void on_fork() { wait_for_parent_.set(os::now()); }
    void on_asked() override;

    /// False if another listener has the port.
    bool listen_on(cep::Manager& manager) const;

    void on_request() const { owner().on_ready(); }
    void on_refused(const cep::Manager::Refusal& refusal) const;

private:
    void on_removed(const Failure& cause) override { fail(cause.code); }
    void look_for_parent();

    Agent& agent_;
    std::shared_ptr<verbs::Context> context_;
    Socket socket_;
    Socket standard_socket_; // For Linux peers and adapters.
    Address address_;
    Options options_;
    os::Timer wait_for_parent_{context_->reactor(), [this] { look_for_parent(); }};
};

} // namespace ndcm::ndi::roce
