#pragma once

#include <ndi/rdmacm/provider.hpp>

namespace ndcm::ndi::rdmacm {

/// A listening id. It has a channel of its own, which is read only when a request is wanted: the
/// kernel's backlog counts just the requests that are still unread.
class ListenId final : public cm::ListenId, verbs::Observer {
public:
    ListenId(Provider& provider, const Address& address, const Options& options, Owner& owner);
    ~ListenId() override;

    [[nodiscard]] Address address() const override { return address_; }
    std::shared_ptr<cm::Id> take_request() override;

    void on_fork();

private:
    void listen();
    void listen_again();
    IdHandle bind_next(const Address& address);
    void on_removed(const Failure& cause) override { fail(cause.code); }
    std::shared_ptr<cm::Id> admit(const Event& request);
    void refuse(const IdHandle& id, const Address& peer, const Failure& cause);

    Provider& provider_;
    Options options_;
    Channel channel_;
    std::vector<IdHandle> ids_;
    Address address_;
    std::optional<os::Watcher> watcher_;
    os::Timer retry_;
    int tries_left_ = 0;
};

} // namespace ndcm::ndi::rdmacm
