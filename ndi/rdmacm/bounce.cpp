#include <ndi/rdmacm/bounce.hpp>

#include <ndi/detail/failure.hpp>

#include <bit>

namespace ndcm::ndi::rdmacm {
namespace {

constexpr std::size_t smallest = 256;
/// Small buffers are registered in slabs of this size.
constexpr std::size_t slab_size = std::size_t{16} << 10U;

std::size_t class_of(std::size_t size)
{
    return static_cast<std::size_t>(std::countr_zero(size));
}

} // namespace

void Bounce::copy_in(std::span<const detail::Sge> buffers) const
{
    std::byte* out = memory.data();
    for (const detail::Sge& sge : buffers) {
        if (in_use() && sge.key == LocalKey::any) out = std::copy_n(sge.data, sge.size, out);
    }
}

void Bounce::copy_out(std::span<const detail::Sge> buffers, std::size_t length) const
{
    const std::byte* in = memory.data();
    for (const detail::Sge& sge : buffers) {
        const std::size_t size = std::min(sge.size, length);
        length -= size;
        if (in_use() && sge.key == LocalKey::any)
            std::copy_n(std::exchange(in, in + sge.size), size, sge.data);
    }
}

error_code BouncePool::take(const std::shared_ptr<ibv_pd>& pd, std::size_t size, Bounce& bounce)
{
    size = std::bit_ceil(std::max(size, smallest));
    std::vector<Bounce>& free = classes_[class_of(size)].free;
    try {
        if (free.empty()) detail::within_memory("make a bounce buffer", [&] { grow(pd, size); });
    } catch (const Error& error) {
        return error.code();
    }
    bounce = free.back();
    free.pop_back();
    return {};
}

void BouncePool::give_back(Bounce& bounce)
{
    if (bounce.in_use()) classes_[class_of(bounce.memory.size())].free.push_back(bounce);
    bounce = {};
}

void BouncePool::grow(const std::shared_ptr<ibv_pd>& pd, std::size_t size)
{
    const std::size_t total = std::max(size, slab_size);
    Slab slab{std::make_unique<std::byte[]>(total)};
    constexpr std::string_view action = "register a bounce buffer";
    ibv_mr* region =
        ibv_reg_mr(pd.get(), slab.memory.get(), total, unsigned{IBV_ACCESS_LOCAL_WRITE});
    if (region == nullptr) fail_in_verbs(action, locked_by({slab.memory.get(), total}));
    slab.region = own(region, ibv_dereg_mr, action, pd);

    SizeClass& size_class = classes_[class_of(size)];
    size_class.total += total / size;
    size_class.free.reserve(
        std::bit_ceil(size_class.total)); // So that giving back never allocates.
    const Slab& kept = slabs_.emplace_back(std::move(slab));
    for (std::size_t offset = 0; offset < total; offset += size)
        size_class.free.push_back({{&kept.memory[offset], size}, kept.region->lkey});
}

void BouncePool::deregister()
{
    for (Slab& slab : slabs_) slab.region.reset();
}

} // namespace ndcm::ndi::rdmacm
