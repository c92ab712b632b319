// The rdmacm fabric's domains, regions and windows.
#pragma once

#include <ndi/detail/memory.hpp>
#include <ndi/rdmacm/bounce.hpp>

namespace ndcm::ndi::rdmacm {

/// Whether the device reads a request's buffers, or fills them.
enum class Use : std::uint8_t { read, filled };

/// A request's buffers as the device sees them.
class Elements {
public:
    void add(const ibv_sge& element) { list_.push_back(element); }
    [[nodiscard]] int size() const { return static_cast<int>(list_.size()); }

    /// erdma and irdma read the first element even if there is none.
    [[nodiscard]] ibv_sge* data() { return list_.empty() ? &none_ : list_.data(); }

private:
    boost::container::static_vector<ibv_sge, detail::most_buffers> list_;
    ibv_sge none_{};
};

/// The verbs flags for the remote rights in `access`.
unsigned remote_flags(Access access);

class Domain final : public detail::Domain, Dependent {
public:
    explicit Domain(Hardware& hardware);
    ~Domain() override;

    std::shared_ptr<detail::Region> create_region(const detail::RegionSpec& spec) override;
    std::shared_ptr<detail::Window> create_window() override;
    std::shared_ptr<detail::Srq> create_srq(std::size_t depth, std::size_t max_buffers) override;

    [[nodiscard]] Hardware& hardware() const { return hardware_; }

    /// Null once the device is removed.
    [[nodiscard]] const std::shared_ptr<ibv_pd>& handle() const { return pd_; }

    /// Gives the unregistered parts of a request a place that the device can reach.
    /// Leaves `bounce` empty if there is no need.
    [[nodiscard]] error_code stage(std::span<const detail::Sge> buffers, Bounce& bounce);

    /// `buffers` as the device must see them.
    [[nodiscard]] Elements elements(std::span<const detail::Sge> buffers, const Bounce& bounce,
                                    Use use) const;

    void release(Bounce& bounce) { bounces_.give_back(bounce); }
    [[nodiscard]] BouncePool& bounces() { return bounces_; }

    /// Whether each registered one of `buffers` lies in its region, and that allows the `use`.
    /// For explaining a failure.
    [[nodiscard]] bool covers(std::span<const detail::Sge> buffers, Use use) const;

    /// Each region enters itself, and leaves when it goes.
    std::unordered_map<LocalKey, detail::RegionSpec> regions;

private:
    void on_removed(const Failure& cause) override;

    Hardware& hardware_;
    std::shared_ptr<ibv_pd> pd_;
    // With on-demand paging. A writable region faults each page in for writing, which fails for
    // constant data, so there are two.
    std::shared_ptr<ibv_mr> all_readable_;
    std::shared_ptr<ibv_mr> all_writable_;
    BouncePool bounces_;
    error_code removal_;
};

class Region final : public detail::Region, Dependent {
public:
    Region(Domain& domain, const detail::RegionSpec& spec);
    ~Region() override;

    [[nodiscard]] LocalKey local_key() const override { return local_key_; }
    [[nodiscard]] RemoteKey remote_key() const override { return remote_key_; }
    [[nodiscard]] ibv_mr* handle() const { return by_address_.get(); }

private:
    void on_removed(const Failure& cause) override;

    // A chosen address would hold for our own key too. It gets a second registration, so that a
    // real pointer can never be taken for an offset.
    std::shared_ptr<ibv_mr> by_address_;
    std::shared_ptr<ibv_mr> by_chosen_address_;
    LocalKey local_key_{};
    RemoteKey remote_key_{};
};

/// A window of type 2. Revoking it frees it, and the next bind makes a new one.
class Window final : public detail::Window, Dependent {
public:
    explicit Window(Domain& domain);

    RemoteKey next_key() override;

    /// Precedes a bind. Where a window is held only to its region's bounds, this registers a region
    /// of the window's own. Throws.
    void confine_to(const detail::Binding& binding);

    /// That region, to bind to in place of the caller's, or null.
    [[nodiscard]] ibv_mr* bounds() const { return bounds_.get(); }

    /// Null while it is revoked.
    [[nodiscard]] ibv_mw* handle() const { return mw_.get(); }

private:
    void open();
    void close() override { mw_.reset(); }
    void on_unbound() override { bounds_.reset(); }
    void on_removed(const Failure&) override { revoke(); }

    std::shared_ptr<ibv_mr> bounds_; // It cannot go while the window is bound to it.
    std::shared_ptr<ibv_mw> mw_;
    std::uint32_t latest_key_ = 0;
};

} // namespace ndcm::ndi::rdmacm
