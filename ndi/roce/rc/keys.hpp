// Which memory each key opens, and to whom. Every byte that the transport touches is checked here.
#pragma once

#include <cep/types.hpp>
#include <ndi/detail/work.hpp>

#include <memory_resource>
#include <unordered_map>

namespace ndcm::ndi::roce::rc {

enum class DomainId : std::uint64_t {};

struct Grant {
    DomainId domain{};
    std::span<std::byte> memory;
    std::uint64_t start = 0; // The address by which the key's holder names the first byte.
    Access access = Access::none;
    std::optional<cep::Qpn> window_of; // A window works only through the QP that bound it.
};

/// A local key is of no use to a peer, even if it has a remote key's number.
struct KeyTable {
    std::pmr::unsynchronized_pool_resource memory;
    std::pmr::unordered_map<LocalKey, Grant> local{&memory};
    std::pmr::unordered_map<RemoteKey, Grant> remote{&memory};
};

/// One QP's view of the keys. They are looked up for each packet, so revoking one stops a transfer.
class Protection {
public:
    Protection(KeyTable& keys, DomainId domain, cep::Qpn qpn)
        : keys_{&keys}, domain_{domain}, qpn_{qpn}
    {}

    /// Whether we may use all of `buffers` with `access`.
    [[nodiscard]] bool allows(std::span<const detail::Sge> buffers, Access access) const;

    /// Copy from and to the bytes of `buffers` at `offset`, which must be inside them. False if a
    /// key does not allow it.
    [[nodiscard]] bool gather(std::span<const detail::Sge> buffers, std::size_t offset,
                              std::span<std::byte> out) const;
    [[nodiscard]] bool scatter(std::span<const detail::Sge> buffers, std::size_t offset,
                               cep::Bytes in) const;

    /// The memory that the peer names, if it may have all of it. No bytes need no key.
    [[nodiscard]] std::optional<std::span<std::byte>> reach(RemoteAddress at, std::size_t length,
                                                            Access access) const;

    /// Opens a window. False if the key is taken.
    [[nodiscard]] bool bind(RemoteAddress at, std::span<std::byte> memory, Access access);

    /// Closes one. False unless `key` is a window of this QP.
    [[nodiscard]] bool invalidate(RemoteKey key);

private:
    [[nodiscard]] bool allows(const detail::Sge& sge, Access access) const;
    [[nodiscard]] std::optional<std::span<std::byte>>
    open(const Grant& grant, std::uint64_t address, std::size_t length, Access access) const;
    bool for_each_piece(std::span<const detail::Sge> buffers, std::size_t offset,
                        std::size_t length, Access access, const auto& copy) const;

    KeyTable* keys_;
    DomainId domain_;
    cep::Qpn qpn_;
};

/// Copies `from` to `to`, and stores the last byte last and once: programs wait for a write by
/// watching that byte.
void place(cep::Bytes from, std::span<std::byte> to);

} // namespace ndcm::ndi::roce::rc
