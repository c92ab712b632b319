// Domains, regions and windows.
#pragma once

#include <ndi/base/work.hpp>
#include <ndi/verbs/device.hpp>

struct ibv_pd;

namespace ndcm::ndi::verbs {

struct RegionSpec {
    std::span<std::byte> memory;
    Access access = Access::none;
    std::uint64_t remote_start = 0;
    bool is_start_chosen = false; // By the application.
    bool is_start_local = false;  // Local buffers use those addresses too, as in the verbs.
};

/// A protection domain.
class Pd : public std::enable_shared_from_this<Pd>, Pinned {
public:
    virtual ~Pd() = default;

    [[nodiscard]] Device& device() const { return *device_; }

    [[nodiscard]] virtual std::shared_ptr<Mr> create_mr(const RegionSpec& spec) = 0;
    [[nodiscard]] virtual std::shared_ptr<Mw> create_mw() = 0;

    /// As native::handle().
    [[nodiscard]] virtual ibv_pd* native() const { return nullptr; }

protected:
    explicit Pd(Device& device) : device_{device.shared_from_this()} {}

private:
    std::shared_ptr<Device> device_;
};

/// A memory window. It is in its region's list and its QP's from when a bind is posted until it is
/// known to be closed. Whichever of the three goes first revokes it, which devices demand.
///
/// The members from `remote` on need the device lock.
class Mw : Pinned {
public:
    virtual ~Mw() = default;

    [[nodiscard]] Pd& pd() const { return *pd_; }

    /// Readies it for `binding`, and gives the key that it will have. It is not bound. Throws.
    [[nodiscard]] virtual RemoteKey prepare(const Binding& binding) = 0;

    RemoteAddress remote;       // Of its latest bind.
    const Qp* qp = nullptr;     // Null unless it is bound,
    const Mr* region = nullptr; // and likewise.
    using Hook = boost::intrusive::list_member_hook<AutoUnlink>;
    Hook region_hook;
    Hook qp_hook;

    /// The device is known to have closed it.
    virtual void on_closed()
    {
        region_hook.unlink();
        qp_hook.unlink();
        qp = nullptr;
        region = nullptr;
    }

    /// Closes it now, without a request.
    virtual void revoke() = 0;

protected:
    explicit Mw(Pd& pd) : pd_{pd.shared_from_this()} {}

private:
    std::shared_ptr<Pd> pd_;
};

/// It needs the device lock.
template <Mw::Hook Mw::* hook>
class WindowList
    : public boost::intrusive::list<Mw, boost::intrusive::member_hook<Mw, Mw::Hook, hook>,
                                    boost::intrusive::constant_time_size<false>> {
public:
    void revoke_all()
    {
        while (!this->empty()) this->front().revoke();
    }
};

/// A memory region. Its most derived destructor revokes its windows first.
class Mr : Pinned {
public:
    virtual ~Mr() = default;

    [[nodiscard]] Pd& pd() const { return *pd_; }

    const RegionSpec spec;
    LocalKey local_key{}; // The constructor sets these two.
    RemoteKey remote_key{};
    WindowList<&Mw::region_hook> windows;

protected:
    Mr(Pd& pd, const RegionSpec& its_spec) : spec{its_spec}, pd_{pd.shared_from_this()} {}

private:
    std::shared_ptr<Pd> pd_;
};

} // namespace ndcm::ndi::verbs
