#include <ndi/rc/keys.hpp>

#include <algorithm>
#include <atomic>
#include <mutex>

namespace ndcm::ndi::rc {
namespace {

/// Copies `from` to `to`, and stores the last byte last and once: programs wait for a write by
/// watching that byte.
void place(cep::Bytes from, std::span<std::byte> to)
{
    if (from.empty()) return;
    std::copy_n(from.data(), from.size() - 1, to.data());
    std::atomic_ref{to[from.size() - 1]}.store(from.back(), std::memory_order_release);
}

} // namespace

bool Protection::opens(const Grant& grant, std::uint64_t address, std::size_t length,
                       Access access) const
{
    const std::size_t size = grant.memory.size();
    return address >= grant.start && length <= size && address - grant.start <= size - length &&
           grant.window_of.value_or(qpn_) == qpn_ &&
           (access == Access::none || has(grant.access, access));
}

/// Calls `use(data)` if the key allows it, and keeps the key valid meanwhile.
bool Protection::with_local(const Sge& sge, Access access, const auto& use) const
{
    std::shared_lock held{keys_->mutex, std::defer_lock};
    std::byte* data = sge.data;
    if (sge.key != LocalKey::any) {
        held.lock();
        const auto found = keys_->local.find(sge.key);
        const auto address = reinterpret_cast<std::uintptr_t>(sge.data);
        if (found == keys_->local.end() || !opens(found->second, address, sge.size, access))
            return false;
        data = found->second.memory.data() + (address - found->second.start);
    }
    use(data);
    return true;
}

/// The same with `use(memory)`.
bool Protection::with_remote(RemoteAddress at, std::size_t length, Access access,
                             const auto& use) const
{
    if (length == 0) return true;
    const std::shared_lock held{keys_->mutex};
    const auto found = keys_->remote.find(at.key);
    if (found == keys_->remote.end()) return false;

    const Grant& grant = found->second;
    const std::uint64_t offset = at.address - reinterpret_cast<std::uintptr_t>(grant.memory.data());
    if (grant.takes_pointers && offset < grant.memory.size()) at.address = grant.start + offset;
    if (!opens(grant, at.address, length, access)) return false;
    use(grant.memory.subspan(at.address - grant.start, length));
    return true;
}

bool Protection::allows(std::span<const Sge> buffers, Access access) const
{
    return std::ranges::all_of(
        buffers, [&](const Sge& sge) { return with_local(sge, access, [](std::byte*) {}); });
}

/// Calls `copy(piece, done)` for the parts of `buffers` from `offset` on, with the bytes before
/// each.
bool Protection::for_each_piece(std::span<const Sge> buffers, std::size_t offset,
                                std::size_t length, Access access, const auto& copy) const
{
    std::size_t done = 0;
    for (const Sge& sge : buffers) {
        if (done == length) break;
        const std::size_t skipped = std::min(offset, sge.size);
        offset -= skipped;
        if (skipped == sge.size) continue;

        const std::size_t size = std::min(sge.size - skipped, length - done);
        const auto use = [&](std::byte* data) { copy(std::span{data + skipped, size}, done); };
        if (!with_local(sge, access, use)) return false;
        done += size;
    }
    return true;
}

bool Protection::gather(std::span<const Sge> buffers, std::size_t offset,
                        std::span<std::byte> out) const
{
    return for_each_piece(buffers, offset, out.size(), Access::none,
                          [&](cep::Bytes piece, std::size_t done) {
                              std::copy_n(piece.data(), piece.size(), out.subspan(done).data());
                          });
}

bool Protection::scatter(std::span<const Sge> buffers, std::size_t offset, cep::Bytes in) const
{
    return for_each_piece(buffers, offset, in.size(), Access::local_write,
                          [&](std::span<std::byte> piece, std::size_t done) {
                              place(in.subspan(done, piece.size()), piece);
                          });
}

bool Protection::peer_may_read(RemoteAddress at, std::size_t length) const
{
    return with_remote(at, length, Access::remote_read, [](cep::Bytes) {});
}

bool Protection::read_for_peer(RemoteAddress at, std::span<std::byte> out) const
{
    return with_remote(at, out.size(), Access::remote_read, [&](cep::Bytes memory) {
        std::copy_n(memory.data(), memory.size(), out.data());
    });
}

bool Protection::write_for_peer(RemoteAddress at, std::size_t length, cep::Bytes in) const
{
    return with_remote(at, length, Access::remote_write,
                       [&](std::span<std::byte> memory) { place(in, memory); });
}

/// Returns `use(word)`. A remote address has its memory's alignment.
std::optional<std::uint64_t> Protection::with_word(RemoteAddress at, const auto& use) const
{
    std::optional<std::uint64_t> original;
    with_remote(at, sizeof(std::uint64_t), Access::remote_atomic, [&](std::span<std::byte> memory) {
        original = use(std::atomic_ref{*reinterpret_cast<std::uint64_t*>(memory.data())});
    });
    return original;
}

std::optional<std::uint64_t> Protection::fetch_add(RemoteAddress at, std::uint64_t add) const
{
    return with_word(at, [&](std::atomic_ref<std::uint64_t> word) { return word.fetch_add(add); });
}

std::optional<std::uint64_t> Protection::compare_swap(RemoteAddress at, std::uint64_t compare,
                                                      std::uint64_t swap) const
{
    return with_word(at, [&](std::atomic_ref<std::uint64_t> word) {
        word.compare_exchange_strong(compare, swap); // If it fails, `compare` gets the value.
        return compare;
    });
}

bool Protection::bind(RemoteAddress at, std::span<std::byte> memory, Access access)
{
    const std::lock_guard held{keys_->mutex};
    return keys_->remote.try_emplace(at.key, Grant{memory, at.address, access, qpn_, true}).second;
}

bool Protection::invalidate(RemoteKey key)
{
    const std::lock_guard held{keys_->mutex};
    const auto found = keys_->remote.find(key);
    if (found == keys_->remote.end() || found->second.window_of != qpn_) return false;
    keys_->remote.erase(found);
    return true;
}

} // namespace ndcm::ndi::rc
