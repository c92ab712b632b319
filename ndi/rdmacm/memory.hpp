// The rdmacm fabric's domains, regions and windows.
#pragma once

#include <ndi/rdmacm/bounce.hpp>
#include <ndi/rdmacm/context.hpp>
#include <ndi/verbs/memory.hpp>

namespace ndcm::ndi::rdmacm {

/// Whether the device reads a request's buffers, or fills them.
enum class Use : std::uint8_t { read, filled };

inline Use use_of(const Request& request)
{
    return request.is_read_or_atomic() ? Use::filled : Use::read;
}

/// A registered buffer as the device sees it.
inline ibv_sge element_of(const Sge& sge)
{
    return {reinterpret_cast<std::uintptr_t>(sge.data), static_cast<std::uint32_t>(sge.size),
            static_cast<std::uint32_t>(sge.key)};
}

/// The verbs flags for the remote rights in `access`.
unsigned remote_flags(Access access);

class Pd final : public verbs::Pd, public Resource {
public:
    explicit Pd(Device& device);
    ~Pd() override;

    std::shared_ptr<verbs::Mr> create_mr(const verbs::RegionSpec& spec) override;
    std::shared_ptr<verbs::Mw> create_mw() override;
    [[nodiscard]] ibv_pd* native() const override;

    [[nodiscard]] Device& device() const { return static_cast<Device&>(verbs::Pd::device()); }

    /// Throws once the device is gone.
    [[nodiscard]] std::shared_ptr<ibv_pd> handle() const;

    /// `iova` is its own address by default. Throws an error that names `what`, or else the size.
    [[nodiscard]] std::shared_ptr<ibv_mr> register_memory(std::span<std::byte> memory,
                                                          std::optional<std::uint64_t> iova,
                                                          unsigned flags,
                                                          std::string_view what = {}) const;

    /// Gives the unregistered parts of a request a place that the device can reach.
    /// Leaves `bounce` empty if there is no need.
    [[nodiscard]] error_code stage(std::span<const Sge> buffers, Bounce& bounce);

    /// The same, even where the device could page them.
    [[nodiscard]] error_code stage_by_copy(std::span<const Sge> buffers, Bounce& bounce);

    /// Gives that place back, if there is one. `context` frees it if it stays idle.
    void unstage(Bounce& bounce, Context& context)
    {
        if (bounce.in_use() && bounces_.give_back(bounce)) context.free_bounces_later();
    }

    /// Writes `buffers` to `room` as the device must see them. If there are none it writes an empty
    /// element, since erdma and irdma read the first in any case.
    void write_elements(std::span<const Sge> buffers, const Bounce& bounce, Use use,
                        std::span<ibv_sge> room) const;

    [[nodiscard]] BouncePool& bounces() { return bounces_; }

    /// Whether each registered one of `buffers` lies in its region, and that allows the `use`.
    /// For explaining a failure.
    [[nodiscard]] bool covers(std::span<const Sge> buffers, Use use) const;

    /// Under the device lock. Each region enters itself, and leaves when it goes.
    std::unordered_map<LocalKey, verbs::RegionSpec> regions;

private:
    void release() override;

    std::shared_ptr<ibv_pd> pd_;
    // With on-demand paging, by Use. A writable region faults each page in for writing, which fails
    // for constant data, so there are two.
    std::array<std::shared_ptr<ibv_mr>, 2> address_space_;
    std::optional<std::array<std::uint32_t, 2>> address_space_keys_;
    BouncePool bounces_{*this};
};

class Mr final : public verbs::Mr, Resource {
public:
    Mr(Pd& pd, const verbs::RegionSpec& its_spec);
    ~Mr() override;

    /// Needs the device lock.
    [[nodiscard]] ibv_mr* handle() const { return by_address_.get(); }

private:
    void release() override;

    // A chosen address would hold for our own key too. It gets a second registration, so that a
    // real pointer can never be taken for an offset.
    std::shared_ptr<ibv_mr> by_address_;
    std::shared_ptr<ibv_mr> by_chosen_address_;
};

/// A window of type 2. Revoking it frees it, and the next bind makes a new one.
class Mw final : public verbs::Mw, Resource {
public:
    explicit Mw(Pd& pd);
    ~Mw() override;

    RemoteKey prepare(const Binding& binding) override;
    void on_closed() override;
    void revoke() override;

    /// While it is bound: the window, and the region to bind it to. They need the device lock.
    [[nodiscard]] ibv_mw* handle() const { return mw_.get(); }

    [[nodiscard]] ibv_mr* bounds() const
    {
        return bounds_ ? bounds_.get() : static_cast<const Mr*>(region)->handle();
    }

private:
    [[nodiscard]] std::shared_ptr<ibv_mw> allocate() const;
    void release() override { revoke(); }

    Pd& pd_;
    // Where a window is held only to its region's bounds, it gets a region of its own. That cannot
    // go while the window is bound to it.
    std::shared_ptr<ibv_mr> bounds_;
    std::shared_ptr<ibv_mw> mw_ = allocate();
    std::uint32_t latest_key_ = mw_->rkey;
};

} // namespace ndcm::ndi::rdmacm
