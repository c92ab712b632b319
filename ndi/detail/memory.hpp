// Domains, and what is made in them, as far as both fabrics agree.
#pragma once

#include <ndi/detail/nic.hpp>
#include <ndi/detail/work.hpp>

namespace ndcm::ndi::detail {

class Qp;
class Srq;

struct RegionSpec {
    std::span<std::byte> memory;
    Access access = Access::none;
    std::uint64_t remote_start = 0;
};

class Domain : public std::enable_shared_from_this<Domain>, Pinned {
public:
    virtual ~Domain() = default;

    [[nodiscard]] const std::shared_ptr<Nic>& nic() const { return nic_; }
    [[nodiscard]] Runtime& runtime() const { return nic_->runtime(); }

    [[nodiscard]] virtual std::shared_ptr<Region> create_region(const RegionSpec& spec) = 0;
    [[nodiscard]] virtual std::shared_ptr<Window> create_window() = 0;
    [[nodiscard]] virtual std::shared_ptr<Srq> create_srq(std::size_t depth,
                                                          std::size_t max_buffers) = 0;

protected:
    explicit Domain(std::shared_ptr<Nic> nic) : nic_{std::move(nic)} {}

private:
    std::shared_ptr<Nic> nic_;
};

/// A base for what lives in a Domain, and keeps it.
class InDomain : Pinned {
public:
    [[nodiscard]] Domain& domain() const { return *domain_; }

protected:
    explicit InDomain(Domain& domain) : domain_{domain.shared_from_this()} {}
    ~InDomain() = default;

private:
    std::shared_ptr<Domain> domain_;
};

/// A window is in its region's list and its QP's from when a bind is posted until it is known to be
/// closed. Whichever of them goes first revokes it, which devices demand.
class Window : public InDomain {
public:
    virtual ~Window() = default;

    [[nodiscard]] RemoteAddress remote() const { return remote_; }
    [[nodiscard]] bool is_bound_through(const Qp& qp) const
    {
        return qp_hook.is_linked() && qp_ == &qp;
    }

    /// The key for the next bind. Throws if the device has no room for the window.
    [[nodiscard]] virtual RemoteKey next_key() = 0;

    void on_bind_posted(const Qp& qp, RemoteAddress remote)
    {
        qp_ = &qp;
        remote_ = remote;
    }

    void on_closed()
    {
        region_hook.unlink();
        qp_hook.unlink();
        on_unbound();
    }

    /// Closes it now, without a request.
    void revoke()
    {
        close();
        on_closed();
    }

    using Hook = boost::intrusive::list_member_hook<AutoUnlink>;
    Hook region_hook;
    Hook qp_hook;

protected:
    using InDomain::InDomain;
    virtual void close() = 0;

    /// The device is known to have closed it.
    virtual void on_unbound() {}

private:
    const Qp* qp_ = nullptr;
    RemoteAddress remote_;
};

template <Window::Hook Window::* hook>
class WindowList
    : public boost::intrusive::list<Window,
                                    boost::intrusive::member_hook<Window, Window::Hook, hook>,
                                    boost::intrusive::constant_time_size<false>> {
public:
    void revoke_all()
    {
        while (!this->empty()) this->front().revoke();
    }
};

/// Its destructor must revoke its windows first.
class Region : public InDomain {
public:
    virtual ~Region() = default;

    [[nodiscard]] const RegionSpec& spec() const { return spec_; }
    [[nodiscard]] WindowList<&Window::region_hook>& windows() { return windows_; }

    /// They never change, and need no lock.
    [[nodiscard]] virtual LocalKey local_key() const = 0;
    [[nodiscard]] virtual RemoteKey remote_key() const = 0;

protected:
    Region(Domain& domain, const RegionSpec& spec) : InDomain{domain}, spec_{spec} {}

private:
    RegionSpec spec_;
    WindowList<&Window::region_hook> windows_;
};

} // namespace ndcm::ndi::detail
