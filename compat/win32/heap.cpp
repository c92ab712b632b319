// Heaps and aligned blocks. Both come from malloc, with a header that remembers the size.
#include <compat/win32/error.hpp>
#include <compat/win32/handle.hpp>
#include <compat/win32/no_destructor.hpp>

#include <windows.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <unordered_set>

using namespace ndcm::compat::win32;

namespace {

/// Stands just before a block.
struct alignas(MEMORY_ALLOCATION_ALIGNMENT) Header {
    void* allocation;
    std::size_t size;
};

const Header& header_of(const void* block)
{
    return static_cast<const Header*>(block)[-1];
}

void* allocate(std::size_t size, std::size_t alignment, bool zero)
{
    const std::size_t slack = std::max(alignment, sizeof(Header));
    std::size_t total = 0;
    if (__builtin_add_overflow(size, slack, &total) || total > PTRDIFF_MAX) return nullptr;
    void* allocation = zero ? calloc(1, total) : malloc(total);
    if (allocation == nullptr) return nullptr;

    void* block = static_cast<Header*>(allocation) + 1;
    std::size_t room = total - sizeof(Header);
    std::align(alignment, size, block, room);
    static_cast<Header*>(block)[-1] = {allocation, size};
    return block;
}

void deallocate(void* block)
{
    if (block != nullptr) free(header_of(block).allocation);
}

/// Moves the contents of `old` to `block` and frees it, unless `block` is null.
void* replace(void* old, void* block)
{
    if (old != nullptr && block != nullptr) {
        memcpy(block, old, std::min(header_of(old).size, header_of(block).size));
        deallocate(old);
    }
    return block;
}

/// Allocates in place of `old`, which may be null.
void* reallocate(void* old, DWORD flags, std::size_t size)
{
    return replace(old, allocate(size, alignof(Header), (flags & HEAP_ZERO_MEMORY) != 0));
}

/// A private heap. The process heap is never destroyed, and so needs no list of its blocks.
class Heap final : public Object {
public:
    explicit Heap(std::size_t maximum) : room_{maximum == 0 ? SIZE_MAX : maximum} {}

    ~Heap() override
    {
        for (void* block : blocks_) deallocate(block);
    }

    void* resize(void* old, DWORD flags, std::size_t size)
    {
        const std::lock_guard lock{mutex_};
        if (old != nullptr && !blocks_.contains(old)) return nullptr;
        const std::size_t room = room_ + (old ? header_of(old).size : 0);
        void* block = size <= room ? reallocate(old, flags, size) : nullptr;
        if (block != nullptr) {
            blocks_.erase(old);
            blocks_.insert(block);
            room_ = room - size;
        }
        return block;
    }

    bool release(void* block)
    {
        const std::lock_guard lock{mutex_};
        if (blocks_.erase(block) == 0) return false;
        room_ += header_of(block).size;
        deallocate(block);
        return true;
    }

private:
    Mutex mutex_;
    std::unordered_set<void*> blocks_;
    std::size_t room_;
};

struct ProcessHeap {
    HANDLE handle = add_handle(std::make_shared<Object>());

    void unload() const { CloseHandle(handle); }
};

void* resize(HANDLE heap, DWORD flags, void* old, std::size_t size)
{
    if (heap == GetProcessHeap()) return reallocate(old, flags, size);
    const auto found = find_handle<Heap>(heap);
    return found ? found->resize(old, flags, size) : nullptr;
}

} // namespace

HANDLE GetProcessHeap()
{
    return no_destructor<ProcessHeap>().handle;
}

HANDLE HeapCreate(DWORD, SIZE_T, SIZE_T maximum)
{
    return add_handle(std::make_shared<Heap>(maximum));
}

BOOL HeapDestroy(HANDLE heap)
{
    return find_handle<Heap>(heap) ? CloseHandle(heap) : fail(ERROR_INVALID_HANDLE);
}

LPVOID HeapAlloc(HANDLE heap, DWORD flags, SIZE_T size)
{
    return resize(heap, flags, nullptr, size);
}

LPVOID HeapReAlloc(HANDLE heap, DWORD flags, LPVOID block, SIZE_T size)
{
    return block ? resize(heap, flags, block, size) : nullptr;
}

BOOL HeapFree(HANDLE heap, DWORD, LPVOID block)
{
    if (heap == GetProcessHeap() || block == nullptr) {
        deallocate(block);
        return TRUE;
    }
    const auto found = find_handle<Heap>(heap);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    return found->release(block) ? TRUE : fail(ERROR_INVALID_PARAMETER);
}

SIZE_T HeapSize(HANDLE, DWORD, LPCVOID block)
{
    return block ? header_of(block).size : SIZE_MAX;
}

void* _aligned_malloc(size_t size, size_t alignment)
{
    const bool valid = std::has_single_bit(alignment);
    void* block = valid ? allocate(size, alignment, false) : nullptr;
    if (block == nullptr) errno = valid ? ENOMEM : EINVAL;
    return block;
}

void* _aligned_realloc(void* block, size_t size, size_t alignment)
{
    if (size > 0 || block == nullptr) return replace(block, _aligned_malloc(size, alignment));
    deallocate(block);
    return nullptr;
}

void _aligned_free(void* block)
{
    deallocate(block);
}
