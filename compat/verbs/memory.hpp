// Domains, regions and windows.
#pragma once

#include <compat/verbs/context.hpp>
#include <ndi/roce/memory.hpp>

namespace ndcm::compat::verbs {

/// The rights among a region's or a window's `flags`.
[[nodiscard]] ndi::Access to_access(unsigned flags);

/// The program's lkey. To ndi one value means any memory, and that one becomes a key of no region.
[[nodiscard]] inline ndi::LocalKey to_local_key(std::uint32_t lkey)
{
    const ndi::LocalKey key{lkey};
    return key == ndi::LocalKey::any ? ndi::LocalKey{} : key;
}

class Pd final : public ibv_pd, public Object {
public:
    explicit Pd(Context& owner);

    static Pd& of(ibv_pd* pd) { return static_cast<Pd&>(required(pd)); }

    [[nodiscard]] const std::shared_ptr<ndi::verbs::Pd>& core() const { return core_; }
    [[nodiscard]] ndi::roce::Pd& roce() const { return static_cast<ndi::roce::Pd&>(*core_); }
    [[nodiscard]] ndi::roce::KeyedWindows& windows() const { return roce().windows; }

private:
    std::shared_ptr<ndi::verbs::Pd> core_;
};

class Mr final : public ibv_mr, public Object {
public:
    Mr(Context& owner, Pd& domain, const ndi::verbs::RegionSpec& spec);

    static Mr& of(ibv_mr* mr) { return static_cast<Mr&>(required(mr)); }

    [[nodiscard]] const ndi::verbs::RegionSpec& spec() const { return core_->spec; }

    /// Registers it anew, and keeps its keys as drivers do. If that throws, it is as it was.
    void replace(Pd& domain, const ndi::verbs::RegionSpec& spec);

    /// Throws EBUSY if a window is open on it.
    void check_no_windows() const;

private:
    std::optional<Use<Pd>> domain_;
    std::shared_ptr<ndi::verbs::Mr> core_;
};

class Mw final : public ibv_mw, public Object {
public:
    Mw(Context& owner, Pd& domain, ibv_mw_type its_type);
    ~Mw() override { domain_->windows().remove(first_key_); }

    static Mw& of(ibv_mw* mw) { return static_cast<Mw&>(required(mw)); }

    /// A program chooses only the low byte of a window's key.
    [[nodiscard]] cep::RemoteKey key_like(std::uint32_t wish) const
    {
        return cep::RemoteKey{(static_cast<std::uint32_t>(first_key_) & ~0xffU) | (wish & 0xffU)};
    }

private:
    Use<Pd> domain_;
    cep::RemoteKey first_key_;
};

} // namespace ndcm::compat::verbs
