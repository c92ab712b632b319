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
        if (free.empty()) os::within_memory("make a bounce buffer", [&] { grow(size, held); });
    } catch (const Error& error) {
        return error.code();
    }
    bounce = free.back();
    free.pop_back();
    ++bounce.slab->out;
    bounce.slab->was_used = true;
    return {};
}

bool BouncePool::give_back(Bounce& bounce)
{
    const std::lock_guard held{pd_.device().mutex()};
    classes_[class_of(bounce.memory.size())].free.push_back(bounce);
    return --std::exchange(bounce, {}).slab->out == 0;
}

/// Adds buffers of `size`. It lets go of the device lock while it registers them.
void BouncePool::grow(std::size_t size, std::unique_lock<os::Mutex>& held)
{
    held.unlock();
    const std::size_t total = std::max(size, slab_size);
    std::list<Slab> added(1);
    Slab& slab = added.front();
    slab.memory = std::make_unique<std::byte[]>(total);
    slab.region = pd_.register_memory({slab.memory.get(), total}, {}, IBV_ACCESS_LOCAL_WRITE,
                                      "a bounce buffer");
    held.lock();
    if (pd_.device().is_gone()) throw Error{pd_.device().why_gone()};

    // Room is made now, so that giving back never allocates.
    SizeClass& size_class = classes_[class_of(size)];
    size_class.free.reserve(std::bit_ceil(size_class.total + total / size));
    size_class.total += total / size;
    for (std::size_t offset = 0; offset < total; offset += size)
        size_class.free.push_back({{&slab.memory[offset], size}, slab.region->lkey, &slab});
    slabs_.splice(slabs_.end(), added);
}

bool BouncePool::free_slabs(bool (*is_spare)(const Slab&))
{
    for (auto& [free, total] : classes_)
        total -= std::erase_if(free, [&](const Bounce& bounce) { return is_spare(*bounce.slab); });
    return std::erase_if(slabs_, is_spare) != 0;
}

bool BouncePool::free_stale()
{
    free_slabs([](const Slab& slab) { return slab.out == 0 && !slab.was_used; });
    for (Slab& slab : slabs_) slab.was_used = false;
    return std::ranges::count(slabs_, 0U, &Slab::out) != 0;
}

void BouncePool::deregister()
{
    for (Slab& slab : slabs_) slab.region.reset();
}

} // namespace ndcm::ndi::rdmacm
