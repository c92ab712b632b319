#pragma once

#include <ndi/base/pinned.hpp>
#include <ndi/rc/keys.hpp>

namespace ndcm::ndi::roce {

class Pd;

/// A domain's memory windows as the verbs have them, for QPs with QpParts::follows_verbs. A window
/// owns the 256 keys that share their upper 24 bits, and each bind chooses one of them. Unlike a
/// verbs::Mw's, a bind is checked only when its turn comes, so it may follow an invalidate at once.
///
/// The members take the device lock and the keys' themselves, unless they say otherwise.
class KeyedWindows : Pinned {
public:
    enum class Type : std::uint8_t {
        one, ///< Any QP of the domain serves it. A bind replaces the last, and 0 bytes close it.
        two, ///< Only the QP that bound it does. It must be invalidated before the next bind.
    };

    explicit KeyedWindows(Pd& pd) : pd_{pd} {}

    /// A new window, which is closed, by one of its keys.
    [[nodiscard]] RemoteKey add(Type type);
    void remove(RemoteKey key);

    /// Carries out a bind on the QP `qpn`. False, and no change, if it is not allowed.
    [[nodiscard]] bool bind(const Request& request, cep::Qpn qpn);

    void close_those_of(cep::Qpn qpn);
    [[nodiscard]] bool any_open_on(LocalKey region) const;

    // These two need the device lock, and the second the keys' too.
    [[nodiscard]] bool reserves(RemoteKey key) const { return windows_.contains(index_of(key)); }
    void on_region_gone(LocalKey region);

private:
    struct Window {
        Type type = Type::one;
        RemoteKey key{};   // Of its latest bind. It is open while the KeyTable has that.
        LocalKey region{}; // Likewise.
    };

    static std::uint32_t index_of(RemoteKey key) { return static_cast<std::uint32_t>(key) >> 8U; }
    [[nodiscard]] bool is_unused(std::uint32_t index) const;
    [[nodiscard]] std::optional<rc::Grant> grant_for(const Request& bind) const;

    Pd& pd_;
    std::unordered_map<std::uint32_t, Window> windows_; // By index.
};

} // namespace ndcm::ndi::roce
