// The roce fabric's domains and queues.
#pragma once

#include <ndi/detail/srq.hpp>
#include <ndi/roce/rc/keys.hpp>

namespace ndcm::ndi::roce {

class Stack;

class Nic final : public detail::Nic {
public:
    explicit Nic(Stack& stack);

    [[nodiscard]] const Capabilities& capabilities() const override;
    std::shared_ptr<detail::Domain> create_domain() override;
    std::shared_ptr<detail::Cq> create_cq(std::size_t capacity, bool shared) override;

    /// Fails all that was made on it.
    void remove() { on_removed("the roce device (an injected fault)"); }

    [[nodiscard]] rc::KeyTable& keys() { return keys_; }

    /// Keys that are random and not in use.
    [[nodiscard]] LocalKey new_local_key();
    [[nodiscard]] RemoteKey new_remote_key();

private:
    Stack& stack_;
    rc::KeyTable keys_;
    std::uint64_t domains_made_ = 0;
};

class Domain final : public detail::Domain {
public:
    Domain(Nic& nic, rc::DomainId id) : detail::Domain{nic.shared_from_this()}, nic_{nic}, id_{id}
    {}

    std::shared_ptr<detail::Region> create_region(const detail::RegionSpec& spec) override;
    std::shared_ptr<detail::Window> create_window() override;
    std::shared_ptr<detail::Srq> create_srq(std::size_t depth, std::size_t max_buffers) override;

    [[nodiscard]] rc::Protection protection_for(cep::Qpn qpn) const
    {
        return {nic_.keys(), id_, qpn};
    }

    /// Carries out a bind. False if its window or region has gone since it was posted.
    [[nodiscard]] bool bind(const detail::Request& request, cep::Qpn qpn) const;

private:
    Nic& nic_;
    rc::DomainId id_;
};

} // namespace ndcm::ndi::roce
