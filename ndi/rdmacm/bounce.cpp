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

BouncePool::BouncePool(Hardware& hardware)
    : hardware_{hardware}, look_{hardware.runtime(), [this] { look(); }}
{}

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
    ++slabs_[bounce.slab].out;
    slabs_[bounce.slab].was_used = true;
    return {};
}

void BouncePool::give_back(Bounce& bounce)
{
    if (!bounce.in_use()) return;
    classes_[class_of(bounce.memory.size())].free.push_back(bounce);
    if (--slabs_[bounce.slab].out == 0) look_later();
    bounce = {};
}

void BouncePool::grow(const std::shared_ptr<ibv_pd>& pd, std::size_t size)
{
    const std::size_t total = std::max(size, slab_size);
    Slab slab{.memory = std::make_unique<std::byte[]>(total)};
    constexpr std::string_view action = "register a bounce buffer";
    ibv_mr* region = hardware_.with_locked_memory([&] {
        return ibv_reg_mr(pd.get(), slab.memory.get(), total, unsigned{IBV_ACCESS_LOCAL_WRITE});
    });
    if (region == nullptr) fail_in_verbs(action, locked_by({slab.memory.get(), total}));
    slab.region = own(region, ibv_dereg_mr, action, pd);

    // Room is made now, so that giving back and freeing never allocate.
    SizeClass& size_class = classes_[class_of(size)];
    size_class.free.reserve(std::bit_ceil(size_class.total + total / size));
    if (vacant_.empty()) {
        vacant_.reserve(std::bit_ceil(slabs_.size() + 1));
        slabs_.emplace_back();
        vacant_.push_back(static_cast<std::uint32_t>(slabs_.size() - 1));
    }

    const std::uint32_t index = vacant_.back();
    vacant_.pop_back();
    const Slab& kept = slabs_[index] = std::move(slab);
    size_class.total += total / size;
    for (std::size_t offset = 0; offset < total; offset += size)
        size_class.free.push_back({{&kept.memory[offset], size}, kept.region->lkey, index});
}

bool BouncePool::free_idle()
{
    return free_slabs([](const Slab& slab) { return slab.is_idle(); });
}

bool BouncePool::free_slabs(bool (*is_spare)(const Slab&))
{
    for (SizeClass& size_class : classes_) {
        size_class.total -= std::erase_if(
            size_class.free, [&](const Bounce& bounce) { return is_spare(slabs_[bounce.slab]); });
    }
    const std::size_t before = vacant_.size();
    for (std::uint32_t index = 0; index < slabs_.size(); ++index) {
        if (!is_spare(slabs_[index])) continue;
        slabs_[index].region.reset();
        slabs_[index].memory.reset();
        vacant_.push_back(index);
    }
    return vacant_.size() != before;
}

void BouncePool::look_later()
{
    if (!look_.is_linked()) look_.set(detail::now() + std::chrono::seconds{1});
}

void BouncePool::look()
{
    free_slabs([](const Slab& slab) { return slab.is_idle() && !slab.was_used; });
    for (Slab& slab : slabs_) slab.was_used = false;
    if (std::ranges::any_of(slabs_, &Slab::is_idle)) look_later();
}

void BouncePool::deregister()
{
    for (Slab& slab : slabs_) slab.region.reset();
}

} // namespace ndcm::ndi::rdmacm
