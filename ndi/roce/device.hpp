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
    std::shared_ptr<detail::Qp> create_qp(detail::QpParts parts) override;
    std::shared_ptr<detail::Link> create_link(std::uint16_t source_port, const Address& peer,
                                              const Options& options) override;

private:
    Stack& stack_;
};

class Port final : public detail::Port {
public:
    Port(Stack& stack, const Address& address, const Options& options);
    ~Port() override;

    [[nodiscard]] Address address() const override { return address_; }
    std::shared_ptr<detail::Link> take_request() override;

    void on_request() const { signal_ready(); }

private:
    Stack& stack_;
    std::shared_ptr<Socket> socket_;
    std::shared_ptr<Socket> standard_socket_; // For Linux peers and adapters.
    Address address_;
};

} // namespace ndcm::ndi::roce
