#include <ndi/rdmacm/bounce.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/rdmacm/memory.hpp>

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

void Bounce::copy_in(std::span<const Sge> buffers) const
{
    std::byte* out = memory.data();
    for (const Sge& sge : buffers) {
        if (in_use() && sge.key == LocalKey::any) out = std::copy_n(sge.data, sge.size, out);
    }
}

void Bounce::copy_out(std::span<const Sge> buffers, std::size_t length) const
{
    const std::byte* in = memory.data();
    for (const Sge& sge : buffers) {
        const std::size_t size = std::min(sge.size, length);
        length -= size;
        if (in_use() && sge.key == LocalKey::any)
            std::copy_n(std::exchange(in, in + sge.size), size, sge.data);
    }
}

error_code BouncePool::take(std::size_t size, Bounce& bounce)
{
    size = std::bit_ceil(std::max(size, smallest));
    std::vector<Bounce>& free = classes_[class_of(size)].free;
    std::unique_lock held{pd_.device().mutex()};
    try {
        if (free.empty()) {
            os::within_memory("make a bounce buffer", [&] {
                held.unlock();
                Slab slab = register_slab(size);
                held.lock();
                add(std::move(slab), size);
            });
        }
    } catch (const Error& error) {
        return error.code();
    }
    bounce = free.back();
    free.pop_back();
    ++slabs_[bounce.slab].out;
    slabs_[bounce.slab].was_used = true;
    return {};
}

bool BouncePool::give_back(Bounce& bounce)
{
    const std::lock_guard held{pd_.device().mutex()};
    classes_[class_of(bounce.memory.size())].free.push_back(bounce);
    return --slabs_[std::exchange(bounce, {}).slab].out == 0;
}

BouncePool::Slab BouncePool::register_slab(std::size_t size) const
{
    const std::size_t total = std::max(size, slab_size);
    Slab slab{.memory = std::make_unique<std::byte[]>(total)};
    const std::span memory{slab.memory.get(), total};
    slab.region = pd_.register_memory(memory, reinterpret_cast<std::uintptr_t>(memory.data()),
                                      IBV_ACCESS_LOCAL_WRITE, "a bounce buffer");
    return slab;
}

/// `size` is that of its buffers.
void BouncePool::add(Slab slab, std::size_t size)
{
    if (pd_.device().is_gone()) throw Error{pd_.device().why_gone()};
    const std::size_t total = std::max(size, slab_size);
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

bool BouncePool::free_stale()
{
    free_slabs([](const Slab& slab) { return slab.is_idle() && !slab.was_used; });
    for (Slab& slab : slabs_) slab.was_used = false;
    return std::ranges::any_of(slabs_, &Slab::is_idle);
}

void BouncePool::deregister()
{
    for (Slab& slab : slabs_) slab.region.reset();
}

} // namespace ndcm::ndi::rdmacm
