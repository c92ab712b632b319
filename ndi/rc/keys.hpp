// Which memory each key opens, and to whom. Every byte that the transport touches is checked here.
#pragma once

#include <cep/types.hpp>
#include <ndi/base/work.hpp>

#include <shared_mutex>
#include <unordered_map>

namespace ndcm::ndi::rc {

struct Grant {
    std::span<std::byte> memory;
    std::uint64_t start = 0; // The address by which the key's holder names the first byte.
    Access access = Access::none;
    std::optional<cep::Qpn> window_of; // A window works only through the QP that bound it.
    bool takes_pointers = false; // Its real addresses work too. A simulation makes up `start`.
};

/// The keys of one domain. A local key is of no use to a peer, even with a remote key's number.
///
/// QPs on many threads share the mutex while they copy one packet, so memory is not touched once
/// its key is erased. Take it only under a queue's or the device's lock, which fork() holds.
struct KeyTable {
    std::shared_mutex mutex;
    std::unordered_map<LocalKey, Grant> local;
    std::unordered_map<RemoteKey, Grant> remote;
};

/// One QP's view of the keys. They are looked up for each packet, so revoking one stops a transfer.
/// Each call gives false, and changes nothing more, at a key that does not allow it.
class Protection {
public:
    Protection(KeyTable& keys, cep::Qpn qpn) : keys_{&keys}, qpn_{qpn} {}

    /// Whether we may use all of `buffers` with `access`.
    [[nodiscard]] bool allows(std::span<const Sge> buffers, Access access) const;

    /// Copy from and to the bytes of `buffers` at `offset`, which must be inside them.
    [[nodiscard]] bool gather(std::span<const Sge> buffers, std::size_t offset,
                              std::span<std::byte> out) const;
    [[nodiscard]] bool scatter(std::span<const Sge> buffers, std::size_t offset,
                               cep::Bytes in) const;

    /// Whether the peer may read all of that memory. No bytes need no key, here and below.
    [[nodiscard]] bool peer_may_read(RemoteAddress at, std::size_t length) const;

    /// Copies the memory that the peer names into `out`.
    [[nodiscard]] bool read_for_peer(RemoteAddress at, std::span<std::byte> out) const;

    /// Copies `in` to the memory that the peer names, if it may write `length` bytes there.
    [[nodiscard]] bool write_for_peer(RemoteAddress at, std::size_t length, cep::Bytes in) const;

    /// Carry out the peer's atomic, and give the earlier value. The address must be a multiple
    /// of 8.
    [[nodiscard]] std::optional<std::uint64_t> fetch_add(RemoteAddress at, std::uint64_t add) const;
    [[nodiscard]] std::optional<std::uint64_t> compare_swap(RemoteAddress at, std::uint64_t compare,
                                                            std::uint64_t swap) const;

    /// Opens a window. False if the key is taken.
    [[nodiscard]] bool bind(RemoteAddress at, std::span<std::byte> memory, Access access);

    /// Closes one. False unless `key` is a window of this QP.
    [[nodiscard]] bool invalidate(RemoteKey key);

private:
    bool with_local(const Sge& sge, Access access, const auto& use) const;
    bool with_remote(RemoteAddress at, std::size_t length, Access access, const auto& use) const;
    std::optional<std::uint64_t> with_word(RemoteAddress at, const auto& use) const;
    [[nodiscard]] bool opens(const Grant& grant, std::uint64_t address, std::size_t length,
                             Access access) const;
    bool for_each_piece(std::span<const Sge> buffers, std::size_t offset, std::size_t length,
                        Access access, const auto& copy) const;

    KeyTable* keys_;
    cep::Qpn qpn_;
};

} // namespace ndcm::ndi::rc
