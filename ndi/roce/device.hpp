// The roce fabric's adapters and listeners, which are views of its Stack.
#pragma once

#include <ndi/roce/stack.hpp>

namespace ndcm::ndi::roce {

class Device final : public detail::Device {
public:
    Device(Stack& stack, const Address& address)
        : detail::Device{stack.nic(), address}, stack_{stack}
    {}

    [[nodiscard]] Fabric fabric() const override { return Fabric::roce; }
    [[nodiscard]] AdapterInfo info() const override;
    [[nodiscard]] Counters counters() const override { return stack_.all_counters(); }
    std::shared_ptr<detail::Qp> create_qp(detail::QpParts parts) override;
    std::shared_ptr<detail::Link> create_link(std::uint16_t source_port, const Address& peer,
                                              const Options& options) override;

private:
    Stack& stack_;
};

class Port final : public detail::Port, detail::Dependent {
public:
    Port(Stack& stack, const Address& address, const Options& options);
    ~Port() override;

    [[nodiscard]] Address address() const override { return address_; }
    std::shared_ptr<detail::Link> take_request() override;

    /// In the child of a fork() it rests until the parent has closed it or ended, or until the
    /// child asks for a request. A call that it merely inherited must not take the parent's
    /// packets.
    void on_fork() { wait_for_parent_.set(detail::now()); }
    void on_asked() override;

    /// False if another listener has the port.
    bool listen_on(cep::Manager& manager) const;

    void on_request() const { signal_ready(); }
    void on_refused(const cep::Manager::Refusal& refusal) const;

private:
    void on_removed(const Failure& cause) override { fail(cause.code); }
    void look_for_parent();

    Stack& stack_;
    std::shared_ptr<Socket> socket_;
    std::shared_ptr<Socket> standard_socket_; // For Linux peers and adapters.
    Address address_;
    Options options_;
    detail::Timer wait_for_parent_{stack_.runtime(), [this] { look_for_parent(); }};
};

} // namespace ndcm::ndi::roce
