#include <ndi/base/reserve.hpp>

#include <array>
#include <atomic>
#include <memory>

namespace ndcm::ndi::inline base {
namespace {

class Reserve final : public std::pmr::memory_resource {
public:
    constexpr Reserve() = default;

    void hold()
    {
        if (block_.load(std::memory_order_relaxed) == nullptr)
            replace(std::make_unique_for_overwrite<Block>());
    }

    void release() { replace(nullptr); }

private:
    using Block = std::array<std::byte, std::size_t{256} << 10U>;

    void replace(std::unique_ptr<Block> block) { block.reset(block_.exchange(block.release())); }

    void* do_allocate(std::size_t size, std::size_t alignment) override
    try {
        return std::pmr::new_delete_resource()->allocate(size, alignment);
    } catch (const std::bad_alloc&) {
        release();
        return std::pmr::new_delete_resource()->allocate(size, alignment);
    }

    void do_deallocate(void* memory, std::size_t size, std::size_t alignment) override
    {
        std::pmr::new_delete_resource()->deallocate(memory, size, alignment);
    }

    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override
    {
        return this == &other;
    }

    std::atomic<Block*> block_ = nullptr;
};

/// Only the block is freed at exit or unloading: a context may outlive static objects.
union NoDestructor {
    constexpr NoDestructor() : reserve{} {}
    ~NoDestructor() { reserve.release(); }

    Reserve reserve;
};

constinit NoDestructor process;

} // namespace

void hold_reserve()
{
    process.reserve.hold();
}

void release_reserve() noexcept
{
    process.reserve.release();
}

std::pmr::memory_resource& heap_with_reserve()
{
    return process.reserve;
}

} // namespace ndcm::ndi::inline base
