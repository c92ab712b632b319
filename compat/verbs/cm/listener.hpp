#pragma once

#include <compat/verbs/cm/library.hpp>

namespace ndcm::compat::verbs::cm {

/// Hands the requests for an address to the id that listens there.
class Listener final : ndi::cm::ListenId::Owner, ndi::Pinned {
public:
    /// Throws.
    Listener(Id& id, const ndi::Address& address, std::size_t backlog);
    virtual ~Listener() = default;

    /// Call it when the id has room again.
    void on_ready() override;

private:
    void on_refusal(ndi::Refusal refusal) override;

    Id& id_;
    std::unique_ptr<ndi::cm::ListenId> port_;
};

} // namespace ndcm::compat::verbs::cm
