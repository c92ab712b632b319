#pragma once

#include <compat/verbs/cm/library.hpp>

namespace ndcm::compat::verbs::cm {

/// Hands the requests for a port to the ids that listen there. An IPv6 wildcard that takes no IPv4
/// shares one with the IPv4 wildcard, as they share a socket.
class Listener final : ndi::cm::ListenId::Owner, ndi::Pinned {
public:
    /// Throws.
    Listener(Library& library, const ndi::Address& address, std::size_t backlog);
    virtual ~Listener() = default;

    /// Call it when an id has joined, or has room again.
    void on_ready() override;

    std::vector<Id*> ids;

private:
    void on_refusal(ndi::Refusal refusal) override;

    Library& library_;
    std::unique_ptr<ndi::cm::ListenId> port_;
};

} // namespace ndcm::compat::verbs::cm
