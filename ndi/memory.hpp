// Protection domains, regions and windows. docs/data.md tells when each is needed.
#pragma once

#include <ndi/access.hpp>
#include <ndi/adapter.hpp>
#include <ndi/buffer.hpp>

namespace ndcm::ndi {

namespace verbs {
class Mr;
class Mw;
class Pd;
} // namespace verbs

/// A group of QPs and memory. A key works only on the QPs of its own domain, so give peers that
/// must not share keys a domain each. It belongs to the process: it serves QPs of its device on any
/// execution context. Copies share the domain, and any thread may use them.
class ProtectionDomain {
public:
    /// A new domain. @throws Error if the device refuses.
    explicit ProtectionDomain(const Adapter& adapter);

    /// The domain of all the process's QPs on `adapter`'s device that were given none.
    /// @throws Error likewise.
    [[nodiscard]] static ProtectionDomain default_of(const Adapter& adapter);

    /// Whether they are the same domain.
    friend bool operator==(const ProtectionDomain& a, const ProtectionDomain& b)
    {
        return a.core_ == b.core_;
    }

    /// The executor of the adapter that it came from.
    [[nodiscard]] const Executor& get_executor() const { return adapter_.get_executor(); }

private:
    friend detail::Handles;
    ProtectionDomain(Adapter adapter, std::shared_ptr<verbs::Pd> core)
        : adapter_{std::move(adapter)}, core_{std::move(core)}
    {}

    Adapter adapter_;
    std::shared_ptr<verbs::Pd> core_;
};

/// Registered memory: a start, a length and rights. It does not own the memory, which must stay
/// mapped while the region exists. When it is destroyed, its keys and its windows' stop working.
class MemoryRegion {
public:
    /// No region. Its keys work nowhere.
    MemoryRegion() = default;

    /// Registers `memory`, whose pages must be writable if `access` lets anything fill it.
    ///
    /// The peer knows its first byte by its address here, or by `remote_start` if that is given,
    /// such as 0. The two must have the same offset in their page. Our own requests use the real
    /// addresses either way.
    /// @throws Error that names the limit that was hit, or with Errc::not_supported.
    MemoryRegion(const ProtectionDomain& domain, MutableBuffer memory, Access access,
                 std::optional<std::uint64_t> remote_start = {});

    /// The same for memory that may be constant, with rights that let nothing fill it.
    MemoryRegion(const ProtectionDomain& domain, ConstBuffer memory, ReadOnlyAccess access = {},
                 std::optional<std::uint64_t> remote_start = {});

    /// Takes over `other`'s registration, and leaves it with none.
    MemoryRegion(MemoryRegion&& other) noexcept = default;
    /// @copydoc MemoryRegion(MemoryRegion&&)
    MemoryRegion& operator=(MemoryRegion&& other) noexcept = default;
    ~MemoryRegion() = default;

    /// The key for buffers that lie in it.
    [[nodiscard]] LocalKey key() const;

    /// Its first byte as the peer must name it. Send both members to the peer.
    [[nodiscard]] RemoteAddress remote() const;

    /// Whether a window is bound to it, or about to be.
    [[nodiscard]] bool has_windows() const;

private:
    friend detail::Handles;
    std::shared_ptr<verbs::Mr> core_;
};

/// Gives one connection's peer a part of a region, with rights of its own, for a while.
/// QueuePair::post_bind() opens it. It closes by post_invalidate(), by the peer's send with
/// invalidate, or when it, its region or its connection goes. Then it can be bound again.
class MemoryWindow {
public:
    /// An unbound window. @throws Error with Errc::not_supported, or if the device refuses.
    explicit MemoryWindow(const ProtectionDomain& domain);

    /// Takes over `other`, which can then only be assigned and destroyed.
    MemoryWindow(MemoryWindow&& other) noexcept = default;
    /// @copydoc MemoryWindow(MemoryWindow&&)
    MemoryWindow& operator=(MemoryWindow&& other) noexcept = default;
    ~MemoryWindow() = default;

    /// Its first byte and its key, which each bind changes. They are known as soon as the bind is
    /// posted, so the very next send can carry them.
    [[nodiscard]] RemoteAddress remote() const;

    /// Whether a bind was posted, and the window is not yet known to have closed.
    [[nodiscard]] bool is_open() const;

private:
    friend detail::Handles;
    std::shared_ptr<verbs::Mw> core_;
};

} // namespace ndcm::ndi
