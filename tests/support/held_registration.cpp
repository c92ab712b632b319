#include "held_registration.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <cstdarg>
#include <cstdint>
#include <string_view>
#include <utility>

namespace ndcm::tests {
namespace {

struct HoldPoint {
    std::promise<void> reached;
    std::future<void> release;
    bool was_released = false;
};

thread_local HoldPoint* next_hold = nullptr;

void hold_if_asked()
{
    HoldPoint* const hold = std::exchange(next_hold, nullptr);
    if (hold == nullptr) return;
    hold->reached.set_value();
    hold->was_released =
        hold->release.wait_for(std::chrono::seconds{20}) == std::future_status::ready;
}

/// The definition that ours hides: a sanitizer's, a driver model's or the library's.
template <class Function>
Function* next_definition(Function& /*ours*/, const char* name)
{
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

} // namespace

HeldRegistration::HeldRegistration(std::function<void()> registers)
{
    HoldPoint point{.release = release_.get_future()};
    std::future<void> reached = point.reached.get_future();
    was_released_ = std::async(std::launch::async,
                               [run = std::move(registers), given = std::move(point)]() mutable {
                                   HoldPoint hold = std::move(given);
                                   next_hold = &hold;
                                   run();
                                   return hold.was_released;
                               });
    reached.get(); // A broken promise if the thread has ended first.
}

bool HeldRegistration::release()
{
    release_.set_value();
    return was_released_.get();
}

// These have other names in C++, so that they conflict with no declaration or macro of a header.
int held_open(const char* path, int flags, ...) __asm__("open");
int held_madvise(void* memory, std::size_t size, int advice) __asm__("madvise");
void* held_reg_mr(void* pd, void* memory, std::size_t size, std::uint64_t iova,
                  unsigned access) __asm__("ibv_reg_mr_iova2");

/// On roce, a small registration faults its pages in.
int held_madvise(void* memory, std::size_t size, int advice)
{
    if (advice == MADV_POPULATE_READ || advice == MADV_POPULATE_WRITE) hold_if_asked();
    return next_definition(held_madvise, "madvise")(memory, size, advice);
}

/// A large one reads the memory's protection.
int held_open(const char* path, int flags, ...)
{
    mode_t mode = 0;
    if ((flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE) {
        va_list arguments;
        va_start(arguments, flags);
        mode = va_arg(arguments, mode_t);
        va_end(arguments);
    }
    if (std::string_view{path} == "/proc/thread-self/maps") hold_if_asked();
    return next_definition(held_open, "open")(path, flags, mode);
}

/// On rdmacm, it pins the pages.
void* held_reg_mr(void* pd, void* memory, std::size_t size, std::uint64_t iova, unsigned access)
{
    hold_if_asked();
    return next_definition(held_reg_mr, "ibv_reg_mr_iova2")(pd, memory, size, iova, access);
}

} // namespace ndcm::tests
