#pragma once

#include <ndi/rdmacm/provider.hpp>

namespace ndcm::ndi::rdmacm {

/// A listening id. It has a channel of its own, which is read only when a request is wanted: the
/// kernel's backlog counts just the requests that are still unread.
class Port final : public detail::Port, Dependent {
public:
    Port(Provider& provider, const Address& address, const Options& options);
    ~Port() override;

    [[nodiscard]] Address address() const override { return address_; }
    std::shared_ptr<detail::Link> take_request() override;

    void on_fork();

private:
    void listen();
    void listen_again();
    Id bind_next(const Address& address);
    void on_removed(const Failure& cause) override { fail(cause.code); }
    std::shared_ptr<detail::Link> admit(const Event& request);
    void refuse(const Id& id, const Address& peer, const Failure& cause);

    Provider& provider_;
    Options options_;
    Channel channel_;
    std::vector<Id> ids_;
    Address address_;
    std::optional<detail::Watch> watch_;
    detail::Timer retry_;
    int tries_left_ = 0;
};

} // namespace ndcm::ndi::rdmacm
