#include <ndi/roce/rc/keys.hpp>

#include <algorithm>
#include <atomic>

namespace ndcm::ndi::roce::rc {

using detail::Sge;

std::optional<std::span<std::byte>> Protection::open(const Grant& grant, std::uint64_t address,
                                                     std::size_t length, Access access) const
{
    const std::size_t size = grant.memory.size();
    const bool inside =
        address >= grant.start && length <= size && address - grant.start <= size - length;
    const bool ours = grant.domain == domain_ && grant.window_of.value_or(qpn_) == qpn_;
    if (!inside || !ours || (access != Access::none && !has(grant.access, access)))
        return std::nullopt;
    return grant.memory.subspan(address - grant.start, length);
}

bool Protection::allows(const Sge& sge, Access access) const
{
    if (sge.key == LocalKey::any) return true;
    const auto found = keys_->local.find(sge.key);
    return found != keys_->local.end() &&
           open(found->second, reinterpret_cast<std::uintptr_t>(sge.data), sge.size, access);
}

bool Protection::allows(std::span<const Sge> buffers, Access access) const
{
    return std::ranges::all_of(buffers, [&](const Sge& sge) { return allows(sge, access); });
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
        if (!allows(sge, access)) return false;

        const std::span piece{sge.data + skipped, std::min(sge.size - skipped, length - done)};
        copy(piece, done);
        done += piece.size();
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

std::optional<std::span<std::byte>> Protection::reach(RemoteAddress at, std::size_t length,
                                                      Access access) const
{
    if (length == 0) return std::span<std::byte>{};
    const auto found = keys_->remote.find(at.key);
    return found == keys_->remote.end() ? std::nullopt
                                        : open(found->second, at.address, length, access);
}

bool Protection::bind(RemoteAddress at, std::span<std::byte> memory, Access access)
{
    return keys_->remote.try_emplace(at.key, Grant{domain_, memory, at.address, access, qpn_})
        .second;
}

bool Protection::invalidate(RemoteKey key)
{
    const auto found = keys_->remote.find(key);
    if (found == keys_->remote.end() || found->second.window_of != qpn_) return false;
    keys_->remote.erase(found);
    return true;
}

void place(cep::Bytes from, std::span<std::byte> to)
{
    if (from.empty()) return;
    std::copy_n(from.data(), from.size() - 1, to.data());
    std::atomic_ref{to[from.size() - 1]}.store(from.back(), std::memory_order_release);
}

} // namespace ndcm::ndi::roce::rc
